"""The web app, put together."""

import re

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import (
    ContentError,
    GleaneryError,
    InputError,
    NotFoundError,
    ServiceError,
    UnavailableError,
    WorkerError,
)
from gleanery.model.version import VERSION
from gleanery.server.helper_process import HelperProcess
from gleanery.server.supervisor import Supervisor
from gleanery.web import api, pages, replay
from gleanery.web.access_control import AccessControl

_STATUSES = {
    NotFoundError: 404,
    InputError: 422,
    ContentError: 422,
    ServiceError: 502,
    WorkerError: 503,
    UnavailableError: 503,
    GleaneryError: 500,
}


def create(supervisor: Supervisor) -> FastAPI:
    app = FastAPI(
        title="gleanery",
        version=VERSION,
        description='An error is answered as {"error": "its cause and its fix"}.',
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (GleaneryError, RequestValidationError, HTTPException, UnicodeError), _explain
        ),
    )
    app.state.supervisor, app.state.shelf, app.state.bench = (
        supervisor,
        VersionStore(supervisor.workspace),
        HelperProcess(),
    )
    app.state.proposer = HelperProcess()  # it waits for sites, which must not keep runs from starting
    for router in (api.router, pages.router, replay.routes(app.state.shelf, supervisor.policy.url)):
        app.include_router(router)
    app.add_middleware(AccessControl, workspace=supervisor.workspace)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    said, headers = str(error), dict[str, str]()
    if isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        said = "there is no such page." if status == 404 else f"{error.detail.lower()}."
    elif isinstance(error, RequestValidationError):
        lines = (
            f"{'.'.join(map(str, one['loc'][1:])) or 'the request'}: {one['msg']}."
            for one in error.errors()[:20]
        )
        said = "\n".join(lines).replace("Value error, ", "")
    elif isinstance(error, UnicodeError):
        said = "the request holds half of a surrogate pair. Send whole characters."
    if said.startswith(folder := f"{request.app.state.supervisor.workspace.folder}: "):  # as for a terminal
        said = "the workspace " + re.sub(r" See [\w ]*gleanery \w+\.$", "", said.removeprefix(folder))
    said = said.encode(errors="replace").decode()
    if request.scope["path"].startswith("/api/") or request.state.token is None:
        return JSONResponse({"error": said}, status, headers)
    page = pages.render(request, "error.html", status, message=said)
    page.headers.update(headers)
    return page
