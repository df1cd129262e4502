"""The API's routes for saved definitions, and for mending them."""

from fastapi import Response
from pydantic import Field

from gleanery.jobs.submission import Model, Submission
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server import mendings, run_details, saved_definitions, submissions
from gleanery.server.names import Name
from gleanery.server.saved_definitions import Revision
from gleanery.server.submissions import AnySubmission
from gleanery.server.supervisor import OPEN_TIMEOUT, Supervisor
from gleanery.store import definitions, runs
from gleanery.store.database import Db
from gleanery.store.definitions import Definition
from gleanery.web.api.runs import Run, started
from gleanery.web.routing import AuthorDep, RunId, SlowHelperDep, SupervisorDep, api_router

MAX_NOTE = 500  # characters
SHOWN_RUNS = 20

router = api_router("definitions")


class NewDefinition(Model):
    """A submission that is saved under a name."""

    name: Name
    order: AnySubmission
    note: str = Field(default="", max_length=MAX_NOTE)


class DefinitionChange(Model):
    """A new version of a definition, a new name for it, or both."""

    order: AnySubmission | None = None
    restore: int | None = Field(
        default=None, ge=1, lt=2**31, description="An old version to save anew, as the order."
    )
    name: Name | None = None
    note: str = Field(default="", max_length=MAX_NOTE)
    version: int | None = Field(
        default=None, description="The version that was edited. It must still be the newest."
    )


class NewTexts(Model):
    """New texts for a run's definitions."""

    files: dict[str, str] = Field(min_length=1, description="By the file names that its mending gives.")
    name: Name | None = Field(default=None, description="For the definition, if the run has none yet.")
    note: str = Field(default="", max_length=MAX_NOTE)
    start: bool = Field(default=False, description="Whether to start a run of the new version.")


@router.get("/definitions")
def list_definitions(supervisor: SupervisorDep) -> list[Json]:
    """Return the newest version of each saved definition, with its schedules and its last run."""
    with supervisor.workspace.store.read() as db:
        rows = [_describe(db, saved, 1) for saved in definitions.list_newest(db)]
    return [_with_summaries(supervisor, row) for row in rows]


@router.post("/definitions", status_code=201)
def create_definition(supervisor: SupervisorDep, author: AuthorDep, body: NewDefinition) -> Json:
    """Check a submission and save it as version 1. A name that is taken is answered with 409."""
    supervisor.check(body.order)
    with supervisor.workspace.store.write() as db:
        saved_definitions.create(db, body.name, Revision(body.order, body.note, author))
    return get_definition(supervisor, body.name)


@router.get("/definitions/{name}")
def get_definition(supervisor: SupervisorDep, name: str) -> Json:
    """Return a definition with all its versions, its schedules and its last runs."""
    with supervisor.workspace.store.read() as db:
        row = _describe(db, submissions.find_definition(db, name), SHOWN_RUNS)
        versions = list(map(_version, definitions.versions(db, name)))
    return _with_summaries(supervisor, row) | {"versions": versions}


@router.put("/definitions/{name}")
def change_definition(
    supervisor: SupervisorDep, author: AuthorDep, name: str, body: DefinitionChange
) -> Json:
    """Save a new version of a definition, which its schedules then start, or rename it."""
    order: Submission | None = body.order
    note = body.note
    if body.restore:
        with supervisor.workspace.store.read() as db:
            order = submissions.parse(submissions.find_definition(db, name, body.restore).order)
        note = note or f"Back to version {body.restore}"
    if order:
        supervisor.check(order)
    with supervisor.workspace.store.write() as db:
        submissions.find_definition(db, name)
        if order:
            saved_definitions.update(db, name, Revision(order, note, author), body.version)
        saved_definitions.rename(db, name, body.name or name)
    return get_definition(supervisor, body.name or name)


@router.delete("/definitions/{name}", status_code=204)
def remove_definition(supervisor: SupervisorDep, name: str) -> None:
    """Remove a definition with its versions. Its runs stay."""
    with supervisor.workspace.store.write() as db:
        saved_definitions.remove(db, name)


@router.post("/definitions/{name}/runs", status_code=201, response_model=Run)
def start_definition(supervisor: SupervisorDep, name: str, response: Response) -> Json:
    """Start a run of a definition's newest version."""
    return started(supervisor, start(supervisor, name), response)


@router.get("/runs/{run}/mending")
def mend_run(supervisor: SupervisorDep, helper: SlowHelperDep, run: RunId) -> list[Json]:
    """Return a scrape's definitions as mended from earlier runs, with values before and after."""
    return helper.call(mendings.TIMEOUT, mendings.of_run, supervisor.server_config.folder, run)


@router.get("/regions/{region}/mending")
def mend_region(supervisor: SupervisorDep, helper: SlowHelperDep, region: str) -> list[Json]:
    """Return a region's text as mended from its last good night, with values before and after."""
    return helper.call(mendings.TIMEOUT, mendings.of_region, supervisor.server_config.folder, region)


@router.post("/runs/{run}/definition")
def save_texts(supervisor: SupervisorDep, author: AuthorDep, run: RunId, body: NewTexts) -> Json:
    """Save mended or edited texts as a new version of a run's definition, which its schedule then starts."""
    arguments = (supervisor.server_config, run, body.files, body.name, body.note, author)
    saved = supervisor.helper.call(OPEN_TIMEOUT, saved_definitions.save_texts, *arguments)
    return saved_and_started(supervisor, saved.name, is_started=body.start)


def start(supervisor: Supervisor, name: str) -> int:
    """Start a run of a definition's newest version, and return its id."""
    with supervisor.workspace.store.read() as db:
        order = submissions.of_definition(db, name)
    return supervisor.submit(order)


def saved_and_started(supervisor: Supervisor, name: str, *, is_started: bool) -> Json:
    """Return a definition that was just saved, with the id of the run that is started of it, if one is."""
    number = start(supervisor, name) if is_started else None
    return get_definition(supervisor, name) | {"run": number}


def _version(saved: Definition) -> Json:
    return saved._asdict() | {"saved": iso(saved.saved)}


def _describe(db: Db, saved: Definition, last_runs: int) -> Json:
    return _version(saved) | {
        "job": saved.order["job"],
        "region": submissions.region_defined_by(saved.order) or None,
        "schedules": [schedule.name for schedule in saved_definitions.schedules_of(db, saved.name)],
        "runs": [runs.get(db, run) for run in definitions.last_runs(db, saved.name, last_runs)],
    }


def _with_summaries(supervisor: Supervisor, row: Json) -> Json:
    return row | {"runs": run_details.summaries(supervisor.workspace, row["runs"])}
