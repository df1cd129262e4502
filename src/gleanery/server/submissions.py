"""The runs that a server opens: for a submission that comes through the API, or for a schedule."""

import functools
import operator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from gleanery.jobs import registry
from gleanery.jobs.driver import Opener
from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import WorkerError
from gleanery.runners import placement
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

MAX_RUNS = 20  # running at once, beyond which only schedules open more

if TYPE_CHECKING:
    AnySubmission = Submission
else:
    _models = (registry.job(name).submission_type() for name in registry.names())
    AnySubmission = Annotated[functools.reduce(operator.or_, _models), Field(discriminator="job")]


def submit(server_config: ServerConfig, submission: Submission) -> int:
    """Check a submission, open its run, and return the run's number."""
    with Workspace(server_config.folder) as workspace:
        opener = submission.prepare(workspace, server_config)
        with workspace.store.write() as db:
            check_room(db)
            return open_run(workspace, db, submission, opener, server_config)


def check(server_config: ServerConfig, submission: Submission) -> None:
    """Raise InputError if a submission could not be started."""
    with Workspace(server_config.folder) as workspace:
        submission.prepare(workspace, server_config)


def open_run(
    workspace: Workspace,
    db: Db,
    submission: Submission,
    opener: Opener,
    server_config: ServerConfig,
    *,
    is_scheduled: bool = False,
) -> int:
    """Open a run as a managed one, for which a server or the cluster keeps a process going."""
    run = opener(db)
    runs.set_managed(db, run.id, submission.restrict(run.settings, server_config, is_scheduled=is_scheduled))
    if server_config.cluster:
        placement.place(workspace, db, run.id)
    return run.id


def check_room(db: Db) -> None:
    """Raise WorkerError if no more managed runs may be under way."""
    if sum(run.managed and run.state is runs.State.RUNNING for run in runs.unfinished(db)) >= MAX_RUNS:
        raise WorkerError(f"{MAX_RUNS} runs are under way already. Wait for one to end, or stop one.")
