"""The runs that a server opens: for a submission, for a saved definition, or to repeat an earlier run."""

import functools
import operator
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from gleanery.jobs import registry
from gleanery.jobs.driver import Opener
from gleanery.jobs.ingest.definitions.project import REGIONS, Project
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import InputError, NotFoundError, WorkerError
from gleanery.model.request import Json
from gleanery.runners import placement
from gleanery.store import definitions, runs
from gleanery.store.database import Db
from gleanery.store.definitions import Definition, Source
from gleanery.workspace.folder import Workspace

MAX_RUNS = 20  # running at once, beyond which only schedules open more

if TYPE_CHECKING:
    AnySubmission = Submission
else:
    _models = (registry.job(name).submission_type() for name in registry.names())
    AnySubmission = Annotated[functools.reduce(operator.or_, _models), Field(discriminator="job")]

parse = TypeAdapter(AnySubmission).validate_python


class Order(NamedTuple):
    """A submission, with the version of a saved definition that it is, if it is one."""

    submission: Submission
    source: Source | None = None


def find_definition(db: Db, name: str, version: int | None = None) -> Definition:
    """Return a version of a saved definition, by default the newest. Raise NotFoundError."""
    if found := definitions.get(db, name, version):
        return found
    raise NotFoundError(f"there is no definition {name}{f' with a version {version}' if version else ''}.")


def of_definition(db: Db, name: str) -> Order:
    """Return the order for the newest version of a saved definition. Raise NotFoundError."""
    saved = find_definition(db, name)
    return Order(parse(saved.order), saved.source)


def of_run(db: Db, run: runs.Run, server_config: ServerConfig, *, only_failed: bool = False) -> Order:
    """Return the order that repeats a run, by the newest version of its definition if it has one."""
    if source := definitions.sources(db, [run.id]).get(run.id):
        order = of_definition(db, source.name)
        if only_failed and isinstance(order.submission, Ingest) and not order.submission.definition:
            failed = Ingest.of_run(db, run, server_config, only_failed=True).regions
            return order._replace(submission=order.submission.model_copy(update={"regions": failed}))
        return order
    model = registry.job(run.job).submission_type()
    if reason := model.why_unrepeatable(run):
        raise InputError(f"run {run.id} can be repeated only by its own command, since {reason}.")
    return resolve(db, server_config, Order(model.of_run(db, run, server_config, only_failed=only_failed)))


def region_defined_by(order: Json) -> str:
    """Return the code of the region whose text a stored submission holds, or "" if it holds none."""
    return order["regions"][0].lower() if order["job"] == "ingest" and order["definition"] else ""


def saved_regions(db: Db) -> dict[str, Definition]:
    """Return the newest version of each saved definition that holds a region's text, by the region's code."""
    return {code: saved for saved in definitions.list_newest(db) if (code := region_defined_by(saved.order))}


def resolve(db: Db, server_config: ServerConfig, order: Order) -> Order:
    """Return an order with the text of the region that it only names, unless that is one of the project's.

    The text is that of its saved definition, or else the one that its last night was read with.
    """
    asked = order.submission
    if not isinstance(asked, Ingest) or asked.definition or len(asked.regions) != 1:
        return order
    code = asked.regions[0].lower()
    if server_config.project and code in Project.open(server_config.project).names(REGIONS):
        return order
    if saved := saved_regions(db).get(code):
        known = {"definition": saved.order["definition"], "contact": asked.contact or saved.order["contact"]}
        return Order(asked.model_copy(update=known), order.source or saved.source)
    return order._replace(submission=asked.with_last_text(db))


def submit(server_config: ServerConfig, order: Order) -> int:
    """Check an order, open its run, and return the run's number."""
    with Workspace(server_config.folder) as workspace:
        order, opener = prepare(workspace, server_config, order)
        with workspace.store.write() as db:
            check_room(db)
            return open_run(workspace, db, order, opener, server_config)


def check(server_config: ServerConfig, submission: Submission) -> None:
    """Raise InputError if a submission could not be started."""
    with Workspace(server_config.folder) as workspace:
        prepare(workspace, server_config, Order(submission))


def prepare(workspace: Workspace, server_config: ServerConfig, order: Order) -> tuple[Order, Opener]:
    """Return an order as it will be run, and the function that opens its run. Raise InputError."""
    with workspace.store.read() as db:
        order = resolve(db, server_config, order)
    return order, order.submission.prepare(workspace, server_config)


def open_run(
    workspace: Workspace,
    db: Db,
    order: Order,
    opener: Opener,
    server_config: ServerConfig,
    *,
    is_scheduled: bool = False,
) -> int:
    """Open a run as a managed one, for which a server or the cluster keeps a process going."""
    run = opener(db)
    settings = order.submission.restrict(run.settings, server_config, is_scheduled=is_scheduled)
    runs.set_managed(db, run.id, settings)
    if order.source:
        definitions.set_source(db, run.id, order.source)
    if server_config.cluster:
        placement.place(workspace, db, run.id)
    return run.id


def check_room(db: Db) -> None:
    """Raise WorkerError if no more managed runs may be under way."""
    if sum(run.managed and run.state is runs.State.RUNNING for run in runs.unfinished(db)) >= MAX_RUNS:
        raise WorkerError(f"{MAX_RUNS} runs are under way already. Wait for one to end, or stop one.")
