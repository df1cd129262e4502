"""The API. The pages show what it gives, and their forms post to it."""

import pathlib
import tempfile
import time
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, field_validator
from starlette.background import BackgroundTask

from gleanery.jobs import driver, exports
from gleanery.jobs.archive import diff
from gleanery.jobs.archive import submission as archive_submission
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.jobs.ingest import corrections
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.units import iso
from gleanery.server import capture_viewer, health, run_details, submissions, workbench
from gleanery.server.helper_process import HelperProcess
from gleanery.server.schedule import NIGHTLY, ScheduleSpec, next_start, save_plan
from gleanery.server.submissions import AnySubmission
from gleanery.server.supervisor import OPEN_WITHIN, Supervisor
from gleanery.store import archives, runs, schedules, tokens

Object = dict[str, Any]


def _keeper(request: Request) -> Supervisor:
    return request.app.state.supervisor  # type: ignore[no-any-return]


def _shelf(request: Request) -> VersionStore:
    return request.app.state.shelf  # type: ignore[no-any-return]


def _bench(request: Request) -> HelperProcess:
    return request.app.state.bench  # type: ignore[no-any-return]


Kept = Annotated[Supervisor, Depends(_keeper)]
Shelved = Annotated[VersionStore, Depends(_shelf)]
Bench = Annotated[HelperProcess, Depends(_bench)]
Number = Annotated[int, Path(ge=1, lt=2**31)]
Place = Annotated[int, Query(ge=0, lt=2**63, description="The last `place` or id of the page before.")]
Page = Annotated[int, Query(ge=1, le=100_000)]


class Refusal(BaseModel):
    error: str = Field(description="Its cause and its fix.")


router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # to be described; the guard has checked it
    responses={
        "4XX": {"model": Refusal, "description": "The request is refused."},
        "5XX": {"model": Refusal, "description": "The server, or a service that it needs, has failed."},
    },
)
_EXPORTS = {"jsonl": "application/jsonl", "csv": "text/csv"}


class Run(BaseModel, extra="allow"):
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
    format: Literal["jsonl", "csv"] = "jsonl"
    region: str | None = Field(None, description="This and the rest are for an ingest.")
    entity: str | None = None
    changes: bool = False


class Seed(Model):
    spec: str = Field(description="A URL, or a ?spec= link.")


class Publication(Model):
    published: bool


class Acceptance(Model):
    run: int | None = Field(None, ge=1, lt=2**31)


class Decision(Model):
    same_as: str | None = Field(None, description="It is the candidate with this id.")
    new: bool = Field(False, description="Or it is none of them.")
    undo: bool = Field(False, description="Or an earlier decision is taken back, and it is held again.")


class NamedPlan(ScheduleSpec):
    name: str = Field(max_length=80)

    @field_validator("name")
    @classmethod
    def _fits_a_path(cls, name: str) -> str:
        if not (name := name.strip()).strip(".") or "/" in name or not name.isprintable():
            raise ValueError("must be one line of text with no slash")
        return name


class Edited(Model):
    files: dict[str, str]


class Pointed(Model):
    place: int | None = Field(None, description="The element's place among all, in the order of the page.")
    words: str = Field("", description="Or some of its text.")


class NewToken(Model):
    name: str = Field(min_length=1, max_length=100)
    read_only: bool = False


@router.get("/runs", tags=["runs"], response_model=list[Run])
def list_runs(supervisor: Kept, before: Place = 0, job: str | None = None) -> list[Object]:
    """The newest 50, or those before this id."""
    return run_details.listed(supervisor.workspace, before, job)


@router.post("/runs", tags=["runs"], status_code=201, response_model=Run)
def start_run(supervisor: Kept, order: AnySubmission, response: Response) -> Object:
    response.headers["Location"] = f"/api/runs/{(number := supervisor.submit(order))}"
    return run_details.detailed(supervisor.workspace, number)


@router.get("/runs/{run}", tags=["runs"], response_model=Run)
def get_run(supervisor: Kept, run: Number) -> Object:
    """With its rates, its last failures, and its harvest, its nights or its resources."""
    return run_details.detailed(supervisor.workspace, run)


@router.post("/runs/{run}/{action}", tags=["runs"], response_model=Run)
def steer_run(supervisor: Kept, run: Number, action: Literal["pause", "resume", "stop"]) -> Object:
    """Pause, resume or stop it."""
    run_details.job_of(supervisor.workspace, run)  # or a run that never was would count as one that has ended
    if action == "resume":
        supervisor.resume(run)
    else:
        driver.halt(supervisor.workspace, run, runs.State.PAUSED if action == "pause" else runs.State.STOPPED)
    return get_run(supervisor, run)


@router.get("/runs/{run}/results", tags=["runs"])
def list_results(supervisor: Kept, run: Number, after: Place = 0) -> list[Object]:
    """Of a scrape, 50 at a time."""
    return run_details.scraped(supervisor.workspace, run, after)


@router.get(
    "/runs/{run}/export",
    tags=["runs"],
    response_class=FileResponse,
    responses={200: {"content": {kind: {} for kind in _EXPORTS.values()}}},
)
def export_run(supervisor: Kept, run: Number, asked: Annotated[Download, Query()]) -> Response:
    """Its results in one file, as the export command writes it."""
    job, folder = run_details.job_of(supervisor.workspace, run), tempfile.TemporaryDirectory()
    file, choices = pathlib.Path(folder.name, "export"), asked.model_dump(exclude={"format", "region"})
    regions = (asked.region,) if asked.region else None
    exports.export(supervisor.workspace, job, run, asked.format, file, region=regions, **choices)
    if not file.is_file():
        raise InputError("CSV holds one table. Choose it with entity=NAME.")
    name = f"{job}-{run}{'-changes' * asked.changes}.{asked.format}"
    return FileResponse(
        file, media_type=_EXPORTS[asked.format], filename=name, background=BackgroundTask(folder.cleanup)
    )


@router.get("/runs/{run}/sites", tags=["runs"])
def list_sites(supervisor: Kept, run: Number, start: str = "") -> list[Object]:
    """By name, from a start on, each with the scout's verdict."""
    return run_details.sites(supervisor.workspace, run, start)


@router.get("/runs/{run}/sites/{site}", tags=["runs"])
def list_documents(supervisor: Kept, run: Number, site: str, after: Place = 0) -> list[Object]:
    return run_details.documents(supervisor.workspace, run, site, after)


@router.get("/why", tags=["evidence"])
def explain_url(supervisor: Kept, url: str) -> list[Object]:
    """What each run made of it, newest first."""
    return run_details.why(supervisor.workspace, url)


@router.get("/captures/{capture}", tags=["evidence"])
def get_capture(supervisor: Kept, capture: str) -> Object:
    return capture_viewer.described(supervisor.workspace, capture)


# These two serve the workbench's page alone, and change with it.
@router.post("/workbench/{capture}/values", include_in_schema=False)
def try_definition(supervisor: Kept, bench: Bench, capture: str, edited: Edited) -> Object:
    """It takes one scraperJSON text or, for an ingest's page, the YAML files that are changed."""
    return bench.call(workbench.SECONDS, workbench.evaluate, supervisor.policy.folder, capture, edited.files)


@router.post("/workbench/{capture}/selectors", include_in_schema=False)
def suggest_selectors(supervisor: Kept, bench: Bench, capture: str, at: Pointed) -> Object:
    return bench.call(
        workbench.SECONDS, workbench.suggest, supervisor.policy.folder, capture, at.place, at.words
    )


@router.get("/regions", tags=["health"])
def list_regions(supervisor: Kept, q: str = "", state: str = "", page: Page = 1) -> Object:
    """The worst first, 100 to a page, each with its last 14 nights."""
    return health.overview(supervisor.workspace, supervisor.scheduler.timetable, time.time(), q, state, page)


@router.get("/regions/{region}", tags=["health"])
def get_region(supervisor: Kept, region: str) -> Object:
    return health.region(supervisor.workspace, region)


@router.get("/regions/{region}/records", tags=["health"])
def list_records(supervisor: Kept, region: str, q: str = "", after: str = "") -> list[Object]:
    return health.listed(supervisor.workspace, region, q, after)


@router.post("/regions/{region}/accept", tags=["health"])
def accept_night(supervisor: Kept, region: str, given: Acceptance) -> list[Object]:
    return [asdict(night) for night in corrections.accept(supervisor.workspace, [region], given.run)]


@router.get("/records/{record}", tags=["health"])
def get_record(supervisor: Kept, record: str) -> Object:
    return health.record(supervisor.workspace, record)


@router.get("/reviews", tags=["health"])
def list_reviews(supervisor: Kept) -> list[Object]:
    return health.reviews(supervisor.workspace)


@router.get("/decisions", tags=["health"])
def list_decisions(supervisor: Kept) -> list[Object]:
    """The 100 newest decisions about held matches."""
    return health.decisions(supervisor.workspace)


@router.post("/reviews/{match}", tags=["health"])
def settle_review(supervisor: Kept, match: str, decision: Decision) -> Object:
    if bool(decision.same_as) + decision.new + decision.undo != 1:
        raise InputError("to settle a match, give either same_as or new, or else undo.")
    if decision.undo:
        corrections.undo(supervisor.workspace, match)
        return {"record": None}
    return {"record": corrections.decide(supervisor.workspace, match, decision.same_as or None).id}


@router.post("/specs", tags=["archives"])
def suggest_spec(request: Request, supervisor: Kept, seed: Seed) -> Object:
    proposer: HelperProcess = request.app.state.proposer
    return {"spec": proposer.call(OPEN_WITHIN, archive_submission.propose, supervisor.policy, seed.spec)}


@router.get("/archives", tags=["archives"])
def list_archives(shelf: Shelved) -> list[Object]:
    return list(map(_archive, reversed(shelf.entries())))


@router.get("/archives/{archive}", tags=["archives"])
def get_archive(shelf: Shelved, archive: str) -> Object:
    entry = shelf.find(archive)
    version = shelf.version(entry.id)
    return _archive(entry) | {"spec": str(version.spec), "analysis": version.analysis}


@router.post("/archives/{archive}", tags=["archives"])
def publish_archive(shelf: Shelved, archive: str, given: Publication) -> Object:
    """A published version's report, pages and files are open to anyone."""
    number = shelf.find(archive).id
    with shelf.workspace.store.write() as db:
        if entry := archives.get(db, number):
            archives.set_links(db, number, entry.links | given.model_dump())
    return _archive(shelf.find(number))


@router.get("/archives/{archive}/diff", tags=["archives"])
def diff_archives(shelf: Shelved, archive: str, since: str | None = None) -> Object:
    """From another version, or the one before, to this one."""
    old, new = diff.choose(shelf, since, archive) if since else diff.choose(shelf, archive, None)
    changes = diff.changes(shelf, shelf.version(old.id), shelf.version(new.id))
    return {"old": _archive(old), "new": _archive(new), "changes": [change._asdict() for change in changes]}


@router.get("/schedules", tags=["schedules"])
def list_schedules(supervisor: Kept) -> list[Object]:
    found = []
    with supervisor.workspace.store.read() as db:
        for one in schedules.every(db).values():
            due = None if one.name == NIGHTLY else iso(next_start(db, one, time.time()))
            last = schedules.last_runs(db, one.name, 5)
            found.append({"name": one.name, **one.plan, "next": due, "runs": last, "problems": one.problems})
    return found


@router.post("/schedules", tags=["schedules"], status_code=201)
def save_schedule(supervisor: Kept, plan: NamedPlan) -> Object:
    """It replaces one of the same name."""
    if plan.name == NIGHTLY:
        raise InputError(f"{NIGHTLY} is the schedule of the project's regions. Choose another name.")
    supervisor.helper.call(OPEN_WITHIN, submissions.check, supervisor.policy, plan.order)
    with supervisor.workspace.store.write() as db:
        save_plan(db, plan.name, plan, time.time())
    return next(one for one in list_schedules(supervisor) if one["name"] == plan.name)


@router.delete("/schedules/{name}", tags=["schedules"], status_code=204)
def remove_schedule(supervisor: Kept, name: str) -> None:
    if name == NIGHTLY and supervisor.policy.project:
        raise InputError("this schedule is the project's. Give its regions 'start: never'.")
    with supervisor.workspace.store.write() as db:
        if not schedules.remove(db, name):
            raise NotFoundError(f"there is no schedule {name}.")


@router.get("/tokens", tags=["tokens"])
def list_tokens(supervisor: Kept) -> list[Object]:
    with supervisor.workspace.store.read() as db:
        return [
            {"id": t.id, "name": t.name, "read_only": not t.may_write, "created": iso(t.created)}
            for t in tokens.every(db)
        ]


@router.post("/tokens", tags=["tokens"], status_code=201)
def create_token(supervisor: Kept, given: NewToken) -> Object:
    """The token is shown only here."""
    with supervisor.workspace.store.write() as db:
        secret = tokens.create(db, given.name, may_write=not given.read_only)
    return {
        "id": secret.partition("_")[0],
        "token": secret,
        "link": f"{supervisor.policy.url}/signin?token={secret}",
    }


@router.delete("/tokens/{token}", tags=["tokens"], status_code=204)
def revoke_token(supervisor: Kept, token: str) -> None:
    with supervisor.workspace.store.write() as db:
        if not tokens.revoke(db, token):
            raise NotFoundError(f"there is no token {token}.")


def _archive(entry: archives.ArchiveEntry) -> Object:
    shown = {name: value for name, value in entry._asdict().items() if name not in ("links", "source")}
    return shown | {"url": entry.links["url"], "published": bool(entry.links.get("published"))}
