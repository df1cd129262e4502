"""The pages. Each shows what the API gives."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlencode

import jinja2
from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.concurrency import run_in_threadpool

from gleanery.jobs.archive.exports import site
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.submission import read_spec
from gleanery.jobs.scrape import downloads
from gleanery.model.errors import InputError
from gleanery.model.units import duration
from gleanery.server import capture_viewer, metrics, workbench
from gleanery.store import tokens
from gleanery.web import api, charts
from gleanery.web.access_control import cookie_name
from gleanery.web.api import Kept, Number, Page, Place, Shelved

STAY_SIGNED_IN = 30 * 86_400

_HERE = Path(__file__).parent
_SEALED = "default-src data: 'unsafe-inline'; script-src 'none'; form-action 'none'; frame-ancestors 'self'"

# Ours come first, so that an archive's own report is shown within the app.
templates = site.templates.overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.FileSystemLoader(_HERE / "templates"), site.templates.loader or jinja2.BaseLoader()]
    )
)
templates.filters = templates.filters | {
    "n": lambda number: "" if number is None else f"{number:,}",
    "duration": duration,
    "moment": lambda text: text[:16].replace("T", " "),
    "line": charts.line,
}
router = APIRouter(include_in_schema=False)


def render(
    request: Request, name: str | list[str | jinja2.Template], status: int = 200, **values: Any
) -> Response:
    def here(**changes: object) -> str:
        """This page, with other parameters."""
        return "?" + urlencode(
            {key: value for key, value in (dict(request.query_params) | changes).items() if value}
        )

    token, supervisor = request.state.token, request.app.state.supervisor
    around = {
        "token": token,
        "may_write": token and token.may_write,
        "policy": supervisor.policy,
        "here": here,
    }
    return HTMLResponse(
        templates.get_or_select_template(name).render(around | values, query=request.query_params), status
    )


@router.api_route("/health", methods=["GET", "HEAD"])
def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/metrics")
def prometheus(supervisor: Kept) -> Response:
    return Response(metrics.exposition(supervisor), media_type="text/plain; version=0.0.4; charset=utf-8")


@router.get("/app.js")
def script() -> Response:
    return FileResponse(_HERE / "app.js", media_type="text/javascript")


@router.api_route("/signin", methods=["GET", "POST"])
async def sign_in(request: Request, supervisor: Kept) -> Response:
    given = dict(request.query_params) | dict(parse_qsl((await request.body()).decode("latin-1")))
    secret = given.get("token", "").strip().rpartition("token=")[2]

    def check() -> bool:
        with supervisor.workspace.store.read() as db:
            return tokens.check(db, secret) is not None

    if not await run_in_threadpool(check):
        return render(
            request, "signin.html", 401 if secret else 200, is_wrong=bool(secret), next=given.get("next", "")
        )
    onward = given.get("next", "")
    response = RedirectResponse(onward if re.fullmatch(r"/(?![/\\])[!-~]*", onward) else "/", 303)
    is_secure = supervisor.policy.url.startswith("https:")
    response.set_cookie(
        cookie_name(supervisor.workspace), secret, STAY_SIGNED_IN, secure=is_secure, httponly=True
    )
    return response


@router.post("/signout")
def sign_out(supervisor: Kept) -> Response:
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(cookie_name(supervisor.workspace))
    return response


@router.get("/")
def home(request: Request, supervisor: Kept) -> Response:
    """Where the workspace's last run belongs."""
    if "spec" in request.query_params:
        return RedirectResponse(f"/archives?{request.url.query}")
    last = api.list_runs(supervisor)
    job = last[0]["job"] if last else "ingest" if supervisor.policy.project else "archive"
    return RedirectResponse({"ingest": "/regions", "archive": "/archives"}.get(job, "/runs"))


@router.get("/archives")
def archives(request: Request, shelf: Shelved, page: Page = 1, again: str = "") -> Response:
    """A link fills the form in, or opens a version. Only the reader's own click starts a run."""
    text, problem = shelf.version(shelf.find(again).id).unenriched() if again else "", ""
    try:
        if carried := links.read_link(f"?{request.url.query}"):
            order = read_spec(carried.value)
            stamp, wanted = carried.timestamp or order.timestamp, set(order.urls)
            for entry in (
                one for one in shelf.entries() if stamp and time_of(one.timestamp) == time_of(stamp)
            ):
                if (
                    entry.source == order.source != ""
                    or {one.url for one in shelf.version(entry.id).held} == wanted
                ):
                    return RedirectResponse(f"/archives/{entry.id}/")
            body = re.sub(r"^@\d+\n", "", order.text or order.source)
            text = f"@{stamp}\n{body}" if stamp else body
    except InputError as error:
        text, problem = request.query_params.get("spec", ""), str(error)
    newest = {one["series"]: one for one in reversed(api.list_archives(shelf))}
    series = sorted(newest.values(), key=lambda one: one["run"], reverse=True)
    return render(request, "archives.html", text=text, problem=problem, series=series, page=page)


@router.get("/archives/")
def to_archives() -> Response:
    return RedirectResponse("/archives")


@router.get("/archives/{archive}")
def to_report(shelf: Shelved, archive: str) -> Response:
    """A cited link often loses its last slash."""
    return RedirectResponse(f"/archives/{shelf.find(archive).id}/")


@router.get("/archives/{archive}/")
def report(request: Request, shelf: Shelved, archive: str) -> Response:
    entry = shelf.find(archive)
    if entry.id != archive:
        return RedirectResponse(f"/archives/{entry.id}/")
    values = site.StaticSite(shelf, entry).report()
    if request.state.token is None:
        return HTMLResponse(site.templates.get_template("report.html").render(values))
    return render(
        request,
        "report.html",
        versions=[one for one in shelf.entries() if one.series == entry.series],
        **values,
    )


@router.get("/diff/{archive}")
def diff(request: Request, shelf: Shelved, archive: str, since: str | None = None) -> Response:
    found = api.diff_archives(shelf, archive, since)
    versions = [one for one in shelf.entries() if one.series == found["new"]["series"]]
    return render(request, "diff.html", versions=versions, **found)


@router.get("/runs")
def runs(request: Request, supervisor: Kept, before: Place = 0, job: str | None = None) -> Response:
    return render(request, "runs.html", runs=api.list_runs(supervisor, before, job))


@router.get("/runs/new")
def new_run(
    request: Request, job: Annotated[str, Query(pattern="^(scrape|crawl|ingest)$")] = "scrape"
) -> Response:
    return render(request, "new.html", job=job)


@router.get("/runs/{run}")
def run(request: Request, supervisor: Kept, run: Number, start: str = "", after: Place = 0) -> Response:
    found = api.get_run(supervisor, run)
    return render(
        request,
        [f"jobs/{found['job']}.html", "run.html"],
        run=found,
        list_sites=lambda: api.list_sites(supervisor, run, start),
        list_results=lambda: api.list_results(supervisor, run, after),
    )


@router.get("/runs/{run}/sites/{name}")
def documents(request: Request, supervisor: Kept, run: Number, name: str, after: Place = 0) -> Response:
    return render(
        request,
        "documents.html",
        run=run,
        site=name,
        documents=api.list_documents(supervisor, run, name, after),
    )


@router.get("/why")
def why(request: Request, supervisor: Kept, url: str = "") -> Response:
    try:
        stories, problem = api.explain_url(supervisor, url) if url else [], ""
    except InputError as error:
        stories, problem = [], str(error)
    return render(
        request,
        "why.html",
        url=url,
        stories=stories,
        problem=problem,
        recent=capture_viewer.recent(supervisor.workspace),
    )


@router.get("/regions")
def regions(request: Request, supervisor: Kept, q: str = "", state: str = "", page: Page = 1) -> Response:
    return render(request, "regions.html", page=page, **api.list_regions(supervisor, q, state, page))


@router.get("/regions/{region}")
def region(request: Request, supervisor: Kept, region: str, q: str = "", after: str = "") -> Response:
    return render(
        request,
        "region.html",
        **api.get_region(supervisor, region),
        records=api.list_records(supervisor, region, q, after),
    )


@router.get("/records/{record}")
def record(request: Request, supervisor: Kept, record: str) -> Response:
    return render(request, "record.html", record=api.get_record(supervisor, record))


@router.get("/reviews")
def reviews(request: Request, supervisor: Kept) -> Response:
    return render(
        request,
        "reviews.html",
        reviews=api.list_reviews(supervisor),
        decisions=api.list_decisions(supervisor),
    )


@router.get("/evidence/{capture}")
def capture(request: Request, supervisor: Kept, capture: str) -> Response:
    return render(request, "evidence.html", capture=api.get_capture(supervisor, capture))


@router.get("/evidence/{capture}/page")
def sealed(supervisor: Kept, capture: str) -> Response:
    """The app may look into it, to follow a click. It runs nothing, and can request nothing of anyone."""
    shown = capture_viewer.sealed(supervisor.workspace, capture)
    sandbox = "sandbox allow-same-origin" if shown.type.startswith("text/html") else "sandbox"
    headers = {"Content-Type": shown.type, "Content-Security-Policy": f"{sandbox}; {_SEALED}"}
    return StreamingResponse(shown.chunks, headers=headers | {"X-Content-Type-Options": "nosniff"})


@router.get("/evidence/{capture}/body")
def body(supervisor: Kept, capture: str) -> Response:
    found = capture_viewer.load(supervisor.workspace, capture)
    for chunk in found.decoded(2**62):  # to its end, so that a broken body is refused in words
        found.content = found.content or chunk
    name = quote(downloads.safe_name(downloads.offered_name(found), set()))
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox",
    }
    return StreamingResponse(found.decoded(2**62), headers=headers, media_type="application/octet-stream")


@router.get("/workbench")
def bench(request: Request, supervisor: Kept, capture: str = "") -> Response:
    if not capture:
        return render(request, "pick.html", recent=capture_viewer.recent(supervisor.workspace))
    found = api.get_capture(supervisor, capture)
    return render(
        request, "workbench.html", capture=found, files=workbench.files(supervisor.workspace, capture)
    )


@router.get("/schedules")
def schedules(request: Request, supervisor: Kept) -> Response:
    timetable = supervisor.scheduler.timetable
    windows = Counter(timetable.hours.values() if timetable else ())
    return render(
        request,
        "schedules.html",
        schedules=api.list_schedules(supervisor),
        windows=windows,
        channels=supervisor.channels,
    )


@router.get("/tokens")
def access(request: Request, supervisor: Kept) -> Response:
    return render(request, "tokens.html", tokens=api.list_tokens(supervisor))


@router.get("/api/")
def reference(request: Request) -> Response:
    return render(request, "api.html", described=request.app.openapi())
