"""The FastAPI application, and how it answers errors."""

import contextlib
import re
from collections.abc import AsyncIterator

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import (
    ConflictError,
    ContentError,
    GleaneryError,
    InputError,
    NotFoundError,
    ServiceError,
    UnavailableError,
    WorkerError,
)
from gleanery.model.version import VERSION
from gleanery.runners.helper_process import HelperProcess
from gleanery.server.drafts import Drafts
from gleanery.server.supervisor import Supervisor
from gleanery.server.wording import without_commands
from gleanery.web import api, pages, replay
from gleanery.web.access_control import AccessControl
from gleanery.web.rendering import is_navigation, render, validation_message

_STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    InputError: 422,
    ContentError: 422,
    ServiceError: 502,
    WorkerError: 503,
    UnavailableError: 503,
    GleaneryError: 500,
}


def create(supervisor: Supervisor, archives_url: str = "") -> FastAPI:
    """Return the web app for a supervisor's workspace. `archives_url` is the base URL of its archives."""
    app = FastAPI(
        title="gleanery",
        version=VERSION,
        description='An error is answered as {"error": "its cause and its fix"}.',
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (GleaneryError, RequestValidationError, ValidationError, HTTPException, UnicodeError),
            _error_response,
        ),
    )
    app.state.supervisor = supervisor
    app.state.version_store = VersionStore(supervisor.workspace)
    app.state.archives_url = archives_url or f"{supervisor.server_config.url}/archives/"
    app.state.workbench_helper = HelperProcess()
    app.state.slow_helper = HelperProcess()  # for long work, which must not keep runs from starting
    app.state.drafts = Drafts(supervisor.workspace, supervisor.server_config)
    for router in (
        api.router,
        pages.router,
        replay.routes(app.state.version_store, supervisor.server_config.url),
    ):
        app.include_router(router)
    app.add_middleware(AccessControl, workspace=supervisor.workspace)
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.drafts.close()


async def _error_response(request: Request, error: Exception) -> Response:
    """Return an error as a page for a signed-in browser, or else as JSON."""
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    message = str(error)
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        message = "there is no such page." if status == 404 else f"{error.detail.lower()}."
    elif isinstance(error, RequestValidationError):  # whose places begin with "body" or "query"
        message = validation_message((problem["loc"][1:], problem["msg"]) for problem in error.errors())
    elif isinstance(error, ValidationError):
        message = validation_message((problem["loc"], problem["msg"]) for problem in error.errors())
    elif isinstance(error, UnicodeError):
        message = "the request holds half of a surrogate pair. Send whole characters."
    # The server's paths and commands are of no use to a client.
    folder = re.escape(f"{request.app.state.supervisor.workspace.folder}: ")
    message = (
        without_commands(re.sub(f"^{folder}", "the workspace ", message)).encode(errors="replace").decode()
    )
    is_for_a_program = request.scope["path"].startswith("/api/") and not is_navigation(request)
    if is_for_a_program or request.state.token is None:
        return JSONResponse({"error": message}, status, headers)
    page = render(request, "error.html", status, message=message)
    page.headers.update(headers)
    return page
