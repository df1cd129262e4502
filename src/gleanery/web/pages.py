"""The app's HTML pages. Each shows what the API returns."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from starlette.concurrency import run_in_threadpool

from gleanery.export import file_names
from gleanery.model.errors import InputError
from gleanery.server import capture_viewer, metrics, workbench
from gleanery.store import tokens
from gleanery.web import api, archive_pages
from gleanery.web.access_control import cookie_name
from gleanery.web.rendering import render
from gleanery.web.routing import Cursor, PageNumber, RunId, SupervisorDep

__all__ = ["render", "router"]

COOKIE_LIFETIME = 30 * 86_400  # seconds

_HERE = Path(__file__).parent
_CAPTURE_CSP = (
    "default-src data: 'unsafe-inline'; script-src 'none'; form-action 'none'; frame-ancestors 'self'"
)

router = APIRouter(include_in_schema=False)


@router.api_route("/health", methods=["GET", "HEAD"])
def health_check() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/metrics")
def prometheus(supervisor: SupervisorDep) -> Response:
    return Response(metrics.exposition(supervisor), media_type="text/plain; version=0.0.4; charset=utf-8")


@router.get("/app.js")
def script() -> Response:
    return FileResponse(_HERE / "app.js", media_type="text/javascript")


@router.api_route("/signin", methods=["GET", "POST"])
async def sign_in(request: Request, supervisor: SupervisorDep) -> Response:
    """Exchange a token or a sign-in link for a cookie, or else show the sign-in form."""
    parameters = dict(request.query_params) | dict(parse_qsl((await request.body()).decode("latin-1")))
    secret = parameters.get("token", "").strip().rpartition("token=")[2]

    def check() -> bool:
        with supervisor.workspace.store.read() as db:
            return tokens.authenticate(db, secret) is not None

    if not await run_in_threadpool(check):
        return render(
            request,
            "signin.html",
            401 if secret else 200,
            is_wrong=bool(secret),
            next=parameters.get("next", ""),
        )
    next_path = parameters.get("next", "")
    response = RedirectResponse(next_path if re.fullmatch(r"/(?![/\\])[!-~]*", next_path) else "/", 303)
    is_secure = supervisor.server_config.url.startswith("https:")
    response.set_cookie(
        cookie_name(supervisor.workspace), secret, COOKIE_LIFETIME, secure=is_secure, httponly=True
    )
    return response


@router.post("/signout")
def sign_out(supervisor: SupervisorDep) -> Response:
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(cookie_name(supervisor.workspace))
    return response


@router.get("/")
def home(request: Request, supervisor: SupervisorDep) -> Response:
    """Redirect to the section for the job of the workspace's last run."""
    if "spec" in request.query_params:
        return RedirectResponse(f"/archives?{request.url.query}")
    last = api.list_runs(supervisor)
    default = "ingest" if supervisor.server_config.project else "archive"
    job = last[0]["job"] if last else default
    return RedirectResponse({"ingest": "/regions", "archive": "/archives"}.get(job, "/runs"))


router.routes.extend(archive_pages.router.routes)


@router.get("/runs")
def runs(request: Request, supervisor: SupervisorDep, before: Cursor = 0, job: str | None = None) -> Response:
    return render(request, "runs.html", runs=api.list_runs(supervisor, before, job))


@router.get("/runs/new")
def new_run(
    request: Request, job: Annotated[str, Query(pattern="^(scrape|crawl|ingest)$")] = "scrape"
) -> Response:
    return render(request, "new.html", job=job)


@router.get("/runs/{run}")
def run(
    request: Request, supervisor: SupervisorDep, run: RunId, start: str = "", after: Cursor = 0
) -> Response:
    details = api.get_run(supervisor, run)
    return render(
        request,
        [f"jobs/{details['job']}.html", "run.html"],
        run=details,
        list_sites=lambda: api.list_sites(supervisor, run, start),
        list_results=lambda: api.list_results(supervisor, run, after),
    )


@router.get("/runs/{run}/sites/{name}")
def documents(
    request: Request, supervisor: SupervisorDep, run: RunId, name: str, after: Cursor = 0
) -> Response:
    return render(
        request,
        "documents.html",
        run=run,
        site=name,
        documents=api.list_documents(supervisor, run, name, after),
    )


@router.get("/why")
def why(request: Request, supervisor: SupervisorDep, url: str = "") -> Response:
    problem = ""
    try:
        histories = api.explain_url(supervisor, url) if url else []
    except InputError as error:
        histories, problem = [], str(error)
    return render(
        request,
        "why.html",
        url=url,
        histories=histories,
        problem=problem,
        recent=capture_viewer.recent(supervisor.workspace),
    )


@router.get("/regions")
def regions(
    request: Request, supervisor: SupervisorDep, q: str = "", state: str = "", page: PageNumber = 1
) -> Response:
    return render(request, "regions.html", page=page, **api.list_regions(supervisor, q, state, page))


@router.get("/regions/{region}")
def region(
    request: Request, supervisor: SupervisorDep, region: str, q: str = "", after: str = ""
) -> Response:
    return render(
        request,
        "region.html",
        **api.get_region(supervisor, region),
        records=api.list_records(supervisor, region, q, after),
    )


@router.get("/records/{record}")
def record(request: Request, supervisor: SupervisorDep, record: str) -> Response:
    return render(request, "record.html", record=api.get_record(supervisor, record))


@router.get("/reviews")
def reviews(request: Request, supervisor: SupervisorDep) -> Response:
    return render(
        request,
        "reviews.html",
        reviews=api.list_reviews(supervisor),
        decisions=api.list_decisions(supervisor),
    )


@router.get("/evidence/{capture}")
def capture(request: Request, supervisor: SupervisorDep, capture: str) -> Response:
    return render(request, "evidence.html", capture=api.get_capture(supervisor, capture))


@router.get("/evidence/{capture}/page")
def capture_frame(supervisor: SupervisorDep, capture: str) -> Response:
    """Serve a capture for an iframe. It runs no script and loads nothing, but the app can see its clicks."""
    shown = capture_viewer.self_contained(supervisor.workspace, capture)
    sandbox = "sandbox allow-same-origin" if shown.type.startswith("text/html") else "sandbox"
    headers = {"Content-Type": shown.type, "Content-Security-Policy": f"{sandbox}; {_CAPTURE_CSP}"}
    return StreamingResponse(shown.chunks, headers=headers | {"X-Content-Type-Options": "nosniff"})


@router.get("/evidence/{capture}/body")
def body(supervisor: SupervisorDep, capture: str) -> Response:
    """Serve a capture's decoded body as a download."""
    loaded = capture_viewer.load(supervisor.workspace, capture)
    for chunk in loaded.decoded(2**62):  # read it all first, so that a broken body gets an error page
        loaded.content = loaded.content or chunk
    name = quote(file_names.safe_name(file_names.offered_name(loaded), set()))
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox",
    }
    return StreamingResponse(loaded.decoded(2**62), headers=headers, media_type="application/octet-stream")


@router.get("/workbench")
def workbench_page(request: Request, supervisor: SupervisorDep, capture: str = "") -> Response:
    if not capture:
        return render(request, "pick.html", recent=capture_viewer.recent(supervisor.workspace))
    details = api.get_capture(supervisor, capture)
    return render(
        request, "workbench.html", capture=details, files=workbench.files(supervisor.workspace, capture)
    )


@router.get("/schedules")
def schedules(request: Request, supervisor: SupervisorDep) -> Response:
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
def tokens_page(request: Request, supervisor: SupervisorDep) -> Response:
    return render(request, "tokens.html", tokens=api.list_tokens(supervisor))


@router.get("/api/")
def api_page(request: Request) -> Response:
    return render(request, "api.html", openapi=request.app.openapi())
