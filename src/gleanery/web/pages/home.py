"""The first page, and what belongs to the app as a whole."""

from pathlib import Path

from fastapi import Request
from fastapi.responses import FileResponse, RedirectResponse, Response

from gleanery.model.errors import NotFoundError
from gleanery.server import metrics, run_details
from gleanery.web import api
from gleanery.web.rendering import render
from gleanery.web.routing import SupervisorDep, page_router

RECENT_RUNS = 5

_SCRIPTS = {path.name: path for path in (Path(__file__).parent.parent / "scripts").glob("*.js")}

router = page_router()


@router.get("/")
def home(request: Request, supervisor: SupervisorDep) -> Response:
    """Ask what the user wants to do, and show what needs attention. A ?spec= link goes to the archives."""
    if "spec" in request.query_params:
        return RedirectResponse(f"/archives?{request.url.query}")
    runs = run_details.list_runs(supervisor.workspace, limit=RECENT_RUNS)
    return render(request, "home.html", runs=runs, attention=api.health.list_attention(supervisor))


@router.api_route("/health", methods=["GET", "HEAD"])
def health_check() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/metrics")
def prometheus(supervisor: SupervisorDep) -> Response:
    return Response(metrics.exposition(supervisor), media_type="text/plain; version=0.0.4; charset=utf-8")


@router.get("/scripts/{name}")
def script(name: str) -> Response:
    if name not in _SCRIPTS:
        raise NotFoundError("there is no such script.")
    return FileResponse(_SCRIPTS[name], media_type="text/javascript")


@router.get("/api/")
def api_page(request: Request) -> Response:
    return render(request, "api.html", openapi=request.app.openapi())
