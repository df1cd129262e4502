"""Listening, for the web app and for replay alone."""

import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from gleanery.jobs.archive.exports import site
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import GleaneryError, InputError
from gleanery.web import replay


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(
            f"{host}, port {port}, cannot be used: {error.strerror}. Choose another with --port."
        ) from None


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until it is interrupted. Requests are not logged, since a sign-in link holds a token."""
    config = uvicorn.Config(
        app, log_level="error", access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])


def replay_app(shelf: VersionStore) -> FastAPI:
    """The archives alone, with no sign-in, for this machine."""
    app = FastAPI(openapi_url=None, exception_handlers={GleaneryError: _explain})
    app.add_middleware(
        TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]
    )  # against DNS rebinding
    app.get("/")(lambda: RedirectResponse("/archives/"))
    app.get("/archives/")(lambda: HTMLResponse(site.listing(shelf.entries())))
    app.include_router(replay.routes(shelf))
    return app


async def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 500, replay.SANDBOXED)
