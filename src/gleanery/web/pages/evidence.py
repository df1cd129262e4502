"""The pages that show captures: the evidence for a value, what became of a URL, and the workbench."""

from urllib.parse import quote

from fastapi import Request
from fastapi.responses import Response, StreamingResponse

from gleanery.export import file_names
from gleanery.model.errors import InputError
from gleanery.page.replay.value_marks import Wanted
from gleanery.server import capture_viewer, run_details, workbench
from gleanery.web import api
from gleanery.web.rendering import render
from gleanery.web.routing import SupervisorDep, WorkbenchDep, page_router

_CAPTURE_CSP = (
    "default-src data: 'unsafe-inline'; script-src 'none'; form-action 'none'; frame-ancestors 'self'"
)

router = page_router()


@router.get("/why")
def why(request: Request, supervisor: SupervisorDep, url: str = "") -> Response:
    problem = ""
    try:
        histories = api.evidence.explain_url(supervisor, url) if url else []
    except InputError as error:
        histories, problem = [], str(error)
    return render(
        request,
        "evidence/why.html",
        url=url,
        histories=histories,
        problem=problem,
        recent=capture_viewer.recent(supervisor.workspace),
    )


@router.get("/evidence/{capture}")
def capture(request: Request, supervisor: SupervisorDep, capture: str) -> Response:
    """Show a capture. The query, which may name a value, is passed on to its frame."""
    details = api.evidence.get_capture(supervisor, capture)
    is_viewable = capture_viewer.is_viewable(details.get("type", ""))
    return render(request, "evidence/capture.html", capture=details, is_viewable=is_viewable)


@router.get("/evidence/{capture}/page")
def capture_frame(
    supervisor: SupervisorDep,
    helper: WorkbenchDep,
    capture: str,
    value: str = "",
    near: str = "",
    place: str = "",
) -> Response:
    """Serve a capture with a value marked. The last three parameters are those of `Wanted`."""
    folder, wanted = supervisor.server_config.folder, Wanted(value, near, place)
    return framed(*helper.call(capture_viewer.TIMEOUT, capture_viewer.read_marked, folder, capture, wanted))


def framed(content_type: str, content: bytes) -> Response:
    """Return a capture for an iframe. It runs no script and loads nothing, but the app can see into it."""
    sandbox = "sandbox allow-same-origin" if content_type.startswith("text/html") else "sandbox"
    headers = {"Content-Type": content_type, "Content-Security-Policy": f"{sandbox}; {_CAPTURE_CSP}"}
    return Response(content, headers=headers | {"X-Content-Type-Options": "nosniff"})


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
        return render(request, "evidence/pick.html", recent=capture_viewer.recent(supervisor.workspace))
    details, files = (
        api.evidence.get_capture(supervisor, capture),
        workbench.files(supervisor.workspace, capture),
    )
    run = run_details.describe_run(supervisor.workspace, details["run"])
    return render(request, "evidence/workbench.html", capture=details, files=files, run=run)
