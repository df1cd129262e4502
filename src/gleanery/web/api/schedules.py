"""The API's routes for schedules."""

import time

from fastapi import Response
from pydantic import Field

from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.server import health, run_details, saved_definitions, schedule_editing
from gleanery.server.names import Name
from gleanery.server.schedule_spec import NIGHTLY, ScheduleSpec
from gleanery.server.submissions import AnySubmission
from gleanery.server.supervisor import Supervisor
from gleanery.store import definitions as stored_definitions
from gleanery.store import runs, schedules
from gleanery.web.api import definitions
from gleanery.web.api.runs import Run, started
from gleanery.web.routing import AuthorDep, SupervisorDep, api_router

router = api_router("schedules")


class NamedPlan(ScheduleSpec):
    """A schedule, with the name that identifies it."""

    name: Name
    replace: bool | None = Field(
        None, description="Whether it may replace one of that name. By default, only one of the same job."
    )


class ScheduleChange(Model):
    """The parts of a schedule that change. The others stay."""

    name: Name | None = None
    order: AnySubmission | None = None
    definition: str | None = None
    at: str | None = None
    timezone: str | None = None
    days: int | None = None


@router.get("/schedules")
def list_schedules(supervisor: SupervisorDep) -> list[Json]:
    """Return the schedules, each with its next start, its last runs and its problems."""
    with supervisor.workspace.store.read() as db:
        rows = [schedule_editing.describe(db, one, time.time()) for one in schedules.list_all(db).values()]
    return [_with_summaries(supervisor, row) for row in rows]


@router.post("/schedules", status_code=201)
def save_schedule(supervisor: SupervisorDep, plan: NamedPlan) -> Json:
    """Save a schedule. A name that is taken by one that it may not replace is answered with 409."""
    if plan.order:
        supervisor.check(plan.order)
    with supervisor.workspace.store.write() as db:
        schedule_editing.create(db, plan.name, plan, time.time(), replace=plan.replace)
    return get_schedule(supervisor, plan.name)


@router.get("/schedules/{name}")
def get_schedule(supervisor: SupervisorDep, name: str) -> Json:
    """Return a schedule with the order that it would start now, and its last 20 runs."""
    with supervisor.workspace.store.read() as db:
        row = schedule_editing.describe(
            db, schedule_editing.find(db, name), time.time(), definitions.SHOWN_RUNS
        )
    return _with_summaries(supervisor, row)


@router.put("/schedules/{name}")
def change_schedule(supervisor: SupervisorDep, name: str, change: ScheduleChange) -> Json:
    """Change a schedule's name, its times, or what it starts. It keeps its runs."""
    given = change.model_dump(exclude={"name"}, exclude_none=True)
    if change.order:
        supervisor.check(change.order)
    with supervisor.workspace.store.write() as db:
        old = schedule_editing.spec_of(schedule_editing.find(db, name))
        kept = old.model_dump(exclude={"order", "definition"} if change.order or change.definition else None)
        schedule_editing.update(db, name, ScheduleSpec.model_validate(kept | given), time.time())
        schedule_editing.rename(db, name, change.name or name)
    return get_schedule(supervisor, change.name or name)


@router.delete("/schedules/{name}", status_code=204)
def remove_schedule(supervisor: SupervisorDep, name: str) -> None:
    """Remove a schedule. The runs that it started stay."""
    if name == NIGHTLY and supervisor.server_config.project:
        raise InputError("this schedule is the project's. Give its regions 'start: never'.")
    with supervisor.workspace.store.write() as db:
        schedule_editing.remove(db, name)


@router.post("/schedules/{name}/runs", status_code=201, response_model=Run)
def start_schedule(supervisor: SupervisorDep, name: str, response: Response) -> Json:
    """Start a run of a schedule now. Its usual starts stay as they are."""
    return started(supervisor, supervisor.start_schedule(name), response)


@router.post("/schedules/{name}/definition")
def save_order_as_definition(supervisor: SupervisorDep, author: AuthorDep, name: str) -> Json:
    """Save a schedule's own order as a definition, which it then refers to, and return that."""
    with supervisor.workspace.store.write() as db:
        schedule_editing.spec_of(schedule := schedule_editing.find(db, name))  # refuses the project's
        saved = saved_definitions.adopt(db, schedule, author)
    return definitions.get_definition(supervisor, saved.name)


def _with_summaries(supervisor: Supervisor, row: Json) -> Json:
    with supervisor.workspace.store.read() as db:
        last = [runs.get(db, number) for number in row["runs"]]
        of_definition = stored_definitions.last_runs(db, row.get("definition") or "", health.HISTORY)
        ended = [run for number in of_definition if (run := runs.get(db, number)).state.has_ended]
    # Its definition may have been run since, by hand, and have been found broken or mended then.
    newest = run_details.summaries(supervisor.workspace, ended[:1])
    return row | {
        "last_runs": run_details.summaries(supervisor.workspace, last),
        "definition_run": next(iter(newest), None),
    }
