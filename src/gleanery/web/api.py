"""The JSON API. The pages show what it returns, and their forms post to it."""

import contextlib
import json
import logging
import pathlib
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, field_validator
from starlette.background import BackgroundTask

from gleanery.jobs import driver, exports
from gleanery.jobs.ingest import corrections
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server import capture_viewer, health, run_details, submissions, workbench
from gleanery.server.schedule import NIGHTLY, ScheduleSpec, next_start, save_schedule_spec
from gleanery.server.submissions import AnySubmission
from gleanery.server.supervisor import OPEN_TIMEOUT
from gleanery.store import runs, schedules, tokens
from gleanery.web import archive_api
from gleanery.web.routing import Cursor, PageNumber, RunId, SupervisorDep, WorkbenchDep, api_router

router = api_router()
_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


class Run(BaseModel, extra="allow"):
    """A run's summary. Some routes add details to it."""

    id: int
    job: str
    name: str
    state: Literal["running", "interrupted", "paused", "stopped", "incomplete", "done"]
    reason: str
    started: str
    ended: str | None
    deadline: str | None
    requests: int
    waiting: int


class Download(Model):
    """The options of an export."""

    format: Literal["jsonl", "csv", "xlsx", "parquet"] = "jsonl"
    region: str | None = Field(None, description="This and `entity` apply only to an ingest.")
    entity: str | None = None
    changes: bool = Field(False, description="Only what an ingest or a crawl's refresh has changed.")
    include_failed: bool = Field(False, description="This, `bom` and XLSX apply only to a scrape.")
    bom: bool = Field(False, description="Whether a CSV starts with the byte order mark that Excel needs.")
    markdown: bool = Field(False, description="This and the options after it apply only to a crawl.")
    language: str | None = Field(
        None, description="The languages whose paragraphs are kept, such as `ca,es`."
    )
    drop_repeated_lines: bool = False
    drop_duplicates: bool = False
    include_reserved: bool = False


class Acceptance(Model):
    """The run whose doubtful night is accepted."""

    run: int | None = Field(None, ge=1, lt=2**31)


class Decision(Model):
    """The decision about a held match. Give exactly one of its keys."""

    same_as: str | None = Field(None, description="The id of the candidate that is the same record.")
    new: bool = Field(False, description="Whether the record is none of the candidates.")
    undo: bool = Field(False, description="Whether to take back a decision, and hold the match again.")


class NamedPlan(ScheduleSpec):
    """A schedule, with the name that identifies it."""

    name: str = Field(max_length=80)

    @field_validator("name")
    @classmethod
    def _fits_a_path(cls, name: str) -> str:
        if not (name := name.strip()).strip(".") or "/" in name or not name.isprintable():
            raise ValueError("must be one line of text with no slash")
        return name


class Edited(Model):
    """The texts of the workbench's definitions, by file name."""

    files: dict[str, str]


class Pointed(Model):
    """The element of a page for which the workbench suggests selectors."""

    place: int | None = Field(None, description="The element's index, in document order.")
    words: str = Field("", description="Some of the element's text, if no place is given.")


class NewToken(Model):
    """The name and the rights of a token that is to be made."""

    name: str = Field(min_length=1, max_length=100)
    read_only: bool = False


@router.get("/runs", tags=["runs"], response_model=list[Run])
def list_runs(supervisor: SupervisorDep, before: Cursor = 0, job: str | None = None) -> list[Json]:
    """Return the newest 50 runs, or the 50 before the id `before`."""
    return run_details.list_runs(supervisor.workspace, before, job)


@router.post("/runs", tags=["runs"], status_code=201, response_model=Run)
def start_run(supervisor: SupervisorDep, submission: AnySubmission, response: Response) -> Json:
    """Start a run, and return it without waiting for its end."""
    number = supervisor.submit(submission)
    response.headers["Location"] = f"/api/runs/{number}"
    return run_details.describe_run(supervisor.workspace, number)


@router.get("/runs/{run}", tags=["runs"], response_model=Run)
def get_run(supervisor: SupervisorDep, run: RunId) -> Json:
    """Return a run with its rates, its last failures, and its harvest, its nights or its resources."""
    return run_details.describe_run(supervisor.workspace, run)


@router.post("/runs/{run}/{action}", tags=["runs"], response_model=Run)
def steer_run(supervisor: SupervisorDep, run: RunId, action: Literal["pause", "resume", "stop"]) -> Json:
    """Pause, resume or stop a run."""
    run_details.job_name(supervisor.workspace, run)  # so that an unknown run is answered with 404
    if action == "resume":
        supervisor.resume(run)
    else:
        driver.halt(supervisor.workspace, run, runs.State.PAUSED if action == "pause" else runs.State.STOPPED)
    return get_run(supervisor, run)


@router.get("/runs/{run}/results", tags=["runs"])
def list_results(supervisor: SupervisorDep, run: RunId, after: Cursor = 0) -> list[Json]:
    """Return a scrape's results, 50 at a time."""
    return run_details.list_results(supervisor.workspace, run, after)


@router.get(
    "/runs/{run}/export",
    tags=["runs"],
    response_class=FileResponse,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
)
def export_run(supervisor: SupervisorDep, run: RunId, download: Annotated[Download, Query()]) -> Response:
    """Return a run's results in one file, as the export command writes it.

    What that command would warn of is in the header `Gleanery-Warnings`, as a JSON list.
    """
    job = run_details.job_name(supervisor.workspace, run)
    folder = tempfile.TemporaryDirectory()
    file = pathlib.Path(folder.name, "export")
    choices = download.model_dump(exclude={"format", "region", "language"})
    regions = (download.region,) if download.region else None
    choices["language"] = None if download.language is None else (download.language,)
    with _warnings() as warnings:
        exports.export(supervisor.workspace, job, run, download.format, file, region=regions, **choices)
    if not file.is_file():
        raise InputError(
            f"{'CSV' if download.format == 'csv' else 'Parquet'} holds one table. Choose it with entity=NAME."
        )
    name = f"{job}-{run}{'-changes' if download.changes else ''}.{download.format}"
    return FileResponse(
        file,
        media_type=_MEDIA_TYPES[download.format],
        filename=name,
        headers={"Gleanery-Warnings": json.dumps(warnings)} if warnings else None,
        background=BackgroundTask(folder.cleanup),
    )


@router.get("/runs/{run}/sites", tags=["runs"])
def list_sites(supervisor: SupervisorDep, run: RunId, start: str = "") -> list[Json]:
    """Return a run's sites in order of name, from `start` on, each with the scout's verdict."""
    return run_details.list_sites(supervisor.workspace, run, start)


@router.get("/runs/{run}/sites/{site}", tags=["runs"])
def list_documents(supervisor: SupervisorDep, run: RunId, site: str, after: Cursor = 0) -> list[Json]:
    """Return the documents that a crawl kept from a site, 50 at a time."""
    return run_details.list_documents(supervisor.workspace, run, site, after)


@router.get("/why", tags=["evidence"])
def explain_url(supervisor: SupervisorDep, url: str) -> list[Json]:
    """Return what each run made of a URL, newest first."""
    return run_details.why(supervisor.workspace, url)


@router.get("/captures/{capture}", tags=["evidence"])
def get_capture(supervisor: SupervisorDep, capture: str) -> Json:
    """Return a capture's URL, date, response headers and place in the WARC files."""
    return capture_viewer.describe(supervisor.workspace, capture)


# These two routes serve only the workbench's page and change with it, so OpenAPI leaves them out.
@router.post("/workbench/{capture}/values", include_in_schema=False)
def try_definition(supervisor: SupervisorDep, helper: WorkbenchDep, capture: str, edited: Edited) -> Json:
    """Return the values that a scraperJSON text, or an ingest's changed YAML files, read from a capture."""
    return helper.call(
        workbench.TIMEOUT, workbench.evaluate, supervisor.server_config.folder, capture, edited.files
    )


@router.post("/workbench/{capture}/selectors", include_in_schema=False)
def suggest_selectors(
    supervisor: SupervisorDep, helper: WorkbenchDep, capture: str, element: Pointed
) -> Json:
    """Return selectors for an element of a captured page."""
    return helper.call(
        workbench.TIMEOUT,
        workbench.suggest,
        supervisor.server_config.folder,
        capture,
        element.place,
        element.words,
    )


@router.get("/regions", tags=["health"])
def list_regions(supervisor: SupervisorDep, q: str = "", state: str = "", page: PageNumber = 1) -> Json:
    """Return the regions, the worst first and 100 to a page, each with its last 14 nights."""
    return health.overview(supervisor.workspace, supervisor.scheduler.timetable, time.time(), q, state, page)


@router.get("/regions/{region}", tags=["health"])
def get_region(supervisor: SupervisorDep, region: str) -> Json:
    """Return a region's last 60 nights, and how often each field was filled."""
    return health.region(supervisor.workspace, region)


@router.get("/regions/{region}/records", tags=["health"])
def list_records(supervisor: SupervisorDep, region: str, q: str = "", after: str = "") -> list[Json]:
    """Return a region's records, 50 at a time, or the first 50 that hold all the words of `q`."""
    return health.list_records(supervisor.workspace, region, q, after)


@router.post("/regions/{region}/accept", tags=["health"])
def accept_night(supervisor: SupervisorDep, region: str, body: Acceptance) -> list[Json]:
    """Accept a region's doubtful night, and write its records."""
    return [asdict(night) for night in corrections.accept(supervisor.workspace, [region], body.run)]


@router.get("/records/{record}", tags=["health"])
def get_record(supervisor: SupervisorDep, record: str) -> Json:
    """Return a record with its history, and the capture behind each value."""
    return health.record(supervisor.workspace, record)


@router.get("/reviews", tags=["health"])
def list_reviews(supervisor: SupervisorDep) -> list[Json]:
    """Return the first 100 matches that are held for review."""
    return health.list_reviews(supervisor.workspace)


@router.get("/decisions", tags=["health"])
def list_decisions(supervisor: SupervisorDep) -> list[Json]:
    """Return the 100 newest decisions about held matches."""
    return health.list_decisions(supervisor.workspace)


@router.post("/reviews/{match}", tags=["health"])
def settle_review(supervisor: SupervisorDep, match: str, decision: Decision) -> Json:
    """Decide a held match, or undo the decision."""
    if [bool(decision.same_as), decision.new, decision.undo].count(True) != 1:
        raise InputError("to settle a match, give either same_as or new, or else undo.")
    if decision.undo:
        corrections.undo(supervisor.workspace, match)
        return {"record": None}
    return {"record": corrections.decide(supervisor.workspace, match, decision.same_as or None).id}


router.routes.extend(archive_api.router.routes)


@router.get("/schedules", tags=["schedules"])
def list_schedules(supervisor: SupervisorDep) -> list[Json]:
    """Return the schedules, each with its next start, its last runs and its problems."""
    rows = []
    with supervisor.workspace.store.read() as db:
        for schedule in schedules.list_all(db).values():
            due = None if schedule.name == NIGHTLY else iso(next_start(db, schedule, time.time()))
            last = schedules.last_runs(db, schedule.name, 5)
            rows.append(
                {
                    "name": schedule.name,
                    **schedule.plan,
                    "next": due,
                    "runs": last,
                    "problems": schedule.problems,
                }
            )
    return rows


@router.post("/schedules", tags=["schedules"], status_code=201)
def save_schedule(supervisor: SupervisorDep, plan: NamedPlan) -> Json:
    """Save a schedule, in place of any that has the same name."""
    if plan.name == NIGHTLY:
        raise InputError(f"{NIGHTLY} is the schedule of the project's regions. Choose another name.")
    supervisor.helper.call(OPEN_TIMEOUT, submissions.check, supervisor.server_config, plan.order)
    with supervisor.workspace.store.write() as db:
        save_schedule_spec(db, plan.name, plan, time.time())
    return next(schedule for schedule in list_schedules(supervisor) if schedule["name"] == plan.name)


@router.delete("/schedules/{name}", tags=["schedules"], status_code=204)
def remove_schedule(supervisor: SupervisorDep, name: str) -> None:
    """Remove a schedule. The runs that it started stay."""
    if name == NIGHTLY and supervisor.server_config.project:
        raise InputError("this schedule is the project's. Give its regions 'start: never'.")
    with supervisor.workspace.store.write() as db:
        if not schedules.remove(db, name):
            raise NotFoundError(f"there is no schedule {name}.")


@router.get("/tokens", tags=["tokens"])
def list_tokens(supervisor: SupervisorDep) -> list[Json]:
    """Return the tokens, without their secrets."""
    with supervisor.workspace.store.read() as db:
        return [
            {
                "id": token.id,
                "name": token.name,
                "read_only": not token.may_write,
                "created": iso(token.created),
            }
            for token in tokens.list_all(db)
        ]


@router.post("/tokens", tags=["tokens"], status_code=201)
def create_token(supervisor: SupervisorDep, body: NewToken) -> Json:
    """Make a token and its sign-in link. They are shown only in this response."""
    with supervisor.workspace.store.write() as db:
        secret = tokens.create(db, body.name, may_write=not body.read_only)
    return {
        "id": secret.partition("_")[0],
        "token": secret,
        "link": f"{supervisor.server_config.url}/signin?token={secret}",
    }


@router.delete("/tokens/{token}", tags=["tokens"], status_code=204)
def revoke_token(supervisor: SupervisorDep, token: str) -> None:
    """Revoke the token with this id."""
    with supervisor.workspace.store.write() as db:
        if not tokens.revoke(db, token):
            raise NotFoundError(f"there is no token {token}.")


@contextlib.contextmanager
def _warnings() -> Iterator[list[str]]:
    """Yield a list that gathers this thread's last warnings, cut so that they fit in a header."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def gather(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            warnings[:] = [*warnings[-5:], record.getMessage()[:300]]
        return True

    log.addFilter(gather)
    try:
        yield warnings
    finally:
        log.removeFilter(gather)
