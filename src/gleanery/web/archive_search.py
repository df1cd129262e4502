"""The page that searches a version, and the report with its search box, in the app and in replay alone.

The page lies under its version's path, so it is open to exactly those who may read that version.
"""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, Response

from gleanery.jobs.archive.search import results
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.web.rendering import public_templates, render
from gleanery.web.routing import PageNumber


def routes(version_store: VersionStore) -> APIRouter:
    """Return the route of the search page."""
    router = APIRouter(include_in_schema=False)

    @router.get("/archives/{archive}/search")
    def search(request: Request, archive: str, q: str = "", page: PageNumber = 1) -> Response:
        if not (entry := version_store.entry(archive)):
            return PlainTextResponse("No archive here has this id.", 404)
        found, problem = None, ""
        try:
            if q.strip():
                version = version_store.version(entry.id)
                found = results.search(version_store, version, q, (page - 1) * results.SHOWN, results.SHOWN)
        except InputError as error:
            problem = str(error)
        values = {"entry": entry, "q": q, "page": page, "found": found, "problem": problem}
        return _page(request, "archives/search.html", values, 422 if problem else 200)

    return router


def report(request: Request, values: Json) -> Response:
    """Return a version's report under a search box, which an exported site cannot have."""
    return _page(request, "archives/searchable_report.html", values | {"q": ""})


def _page(request: Request, name: str, values: Json, status: int = 200) -> Response:
    """Return a page within the app for someone who is signed in, or else by itself."""
    if getattr(request.state, "token", None):  # replay alone has no tokens
        return render(request, name, status, **values)
    return HTMLResponse(public_templates.get_template(name).render(values, token=None), status)
