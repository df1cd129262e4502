"""The API's routes for runs and their results."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from gleanery.jobs import driver, exports
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.page.text import languages
from gleanery.server import run_details
from gleanery.server.submissions import AnySubmission, Order
from gleanery.server.supervisor import Supervisor
from gleanery.store import runs
from gleanery.web.api import downloads
from gleanery.web.routing import Cursor, Limit, Offset, RunId, SupervisorDep, api_router

router = api_router("runs")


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
    title: str = Field(description="The name of its definition or its schedule, or else words for its work.")
    warnings: list[str] = Field(description="The signs of a broken definition, such as an emptied column.")


class Download(Model):
    """The options of an export."""

    format: Literal["jsonl", "csv", "xlsx", "parquet"] = "jsonl"
    region: str | None = Field(None, description="This and `entity` apply only to an ingest.")
    entity: str | None = None
    present: bool = Field(False, description="Whether to leave out what an ingest's site no longer lists.")
    private: Literal["keep", "drop", "pseudonymise"] | None = Field(
        None, description="What becomes of an ingest's private fields. By default they are kept."
    )
    changes: bool = Field(False, description="Only what an ingest or a crawl's refresh has changed.")
    include_failed: bool = Field(False, description="This, `bom` and XLSX apply only to a scrape.")
    bom: bool = Field(False, description="Whether a CSV starts with the byte order mark that Excel needs.")
    markdown: bool = Field(False, description="This and the options after it apply only to a crawl.")
    language: str | None = Field(
        None, description="The languages whose paragraphs are kept, such as `ca,Spanish`."
    )
    drop_repeated_lines: bool = False
    drop_duplicates: bool = False
    include_reserved: bool = False


def started(supervisor: Supervisor, number: int, response: Response) -> Json:
    """Return the reply for a run that has just been started."""
    response.headers["Location"] = f"/api/runs/{number}"
    return run_details.describe_run(supervisor.workspace, number)


@router.get("/runs", response_model=list[Run])
def list_runs(supervisor: SupervisorDep, before: Cursor = 0, job: str | None = None) -> list[Json]:
    """Return the newest 50 runs, or the 50 before the id `before`."""
    return run_details.list_runs(supervisor.workspace, before, job)


@router.post("/runs", status_code=201, response_model=Run)
def start_run(supervisor: SupervisorDep, submission: AnySubmission, response: Response) -> Json:
    """Start a run, and return it without waiting for its end."""
    return started(supervisor, supervisor.submit(Order(submission)), response)


@router.get("/runs/{run}", response_model=Run)
def get_run(supervisor: SupervisorDep, run: RunId) -> Json:
    """Return a run with its rates, its last failures, and its harvest, its nights or its resources."""
    return run_details.describe_run(supervisor.workspace, run)


@router.post("/runs/{run}/repeat", status_code=201, response_model=Run)
def repeat_run(supervisor: SupervisorDep, run: RunId, response: Response) -> Json:
    """Start a run that does the same work, by the newest version of its definition if it has one."""
    return started(supervisor, supervisor.repeat(run), response)


@router.post("/runs/{run}/retry", response_model=Run)
def retry_run(supervisor: SupervisorDep, run: RunId) -> Json:
    """Try what failed again. A scrape or a crawl goes on, and an ingest or an archive gets a new run."""
    return get_run(supervisor, supervisor.retry(run))


@router.post("/runs/{run}/{action}", response_model=Run)
def steer_run(supervisor: SupervisorDep, run: RunId, action: Literal["pause", "resume", "stop"]) -> Json:
    """Pause, resume or stop a run."""
    run_details.job_name(supervisor.workspace, run)  # so that an unknown run is answered with 404
    if action == "resume":
        supervisor.resume(run)
    else:
        driver.halt(supervisor.workspace, run, runs.State.PAUSED if action == "pause" else runs.State.STOPPED)
    return get_run(supervisor, run)


@router.get("/runs/{run}/results")
def list_results(supervisor: SupervisorDep, run: RunId, after: Cursor = 0) -> list[Json]:
    """Return a scrape's results, 50 at a time."""
    return run_details.list_results(supervisor.workspace, run, after)


@router.get("/runs/{run}/table")
def read_table(supervisor: SupervisorDep, run: RunId, offset: Offset = 0, limit: Limit = 50) -> Json:
    """Return some rows of a scrape's table, with the capture behind each value."""
    return run_details.read_table(supervisor.workspace, run, offset, limit)


@router.get("/runs/{run}/failures", **downloads.described("csv", "xlsx"))
def export_failures(supervisor: SupervisorDep, run: RunId, format: downloads.TableFormat = "csv") -> Response:
    """Return a table of every URL that failed in a run, with the reason."""
    rows = ([one["url"], one["reason"]] for one in run_details.list_failures(supervisor.workspace, run))
    return downloads.of_table(f"failures-{run}", format, ["url", "reason"], rows)


@router.get("/runs/{run}/export", **downloads.described(*downloads.MEDIA_TYPES))
def export_run(supervisor: SupervisorDep, run: RunId, download: Annotated[Download, Query()]) -> Response:
    """Return a run's results in one file, as the export command writes it.

    What that command would warn of is in the header `Gleanery-Warnings`, as a JSON list.
    """
    job = run_details.job_name(supervisor.workspace, run)
    choices = download.model_dump(exclude={"format", "region", "language"})
    choices["region"] = (download.region,) if download.region else None
    names = filter(None, map(str.strip, (download.language or "").split(",")))
    choices["language"] = tuple(languages.code_of(name) or name for name in names) or None
    choices["entity"] = download.entity or None

    def write(file: Path) -> None:
        exports.export(supervisor.workspace, job, run, download.format, file, **choices)
        if not file.is_file():
            kind = "CSV" if download.format == "csv" else "Parquet"
            raise InputError(f"{kind} holds one table. Choose it with entity=NAME.")

    return downloads.of_file(f"{job}-{run}{'-changes' if download.changes else ''}", download.format, write)


@router.get("/runs/{run}/sites")
def list_sites(supervisor: SupervisorDep, run: RunId, start: str = "") -> list[Json]:
    """Return a run's sites in order of name, from `start` on, each with the scout's verdict."""
    return run_details.list_sites(supervisor.workspace, run, start)


@router.get("/runs/{run}/sites/{site}")
def list_documents(supervisor: SupervisorDep, run: RunId, site: str, after: Cursor = 0) -> list[Json]:
    """Return the documents that a crawl kept from a site, 50 at a time."""
    return run_details.list_documents(supervisor.workspace, run, site, after)
