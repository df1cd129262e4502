"""The HTTP server, for the web app and for the replay of archives by itself."""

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
    """Return a listening socket. Raise InputError if the address cannot be used."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(
            f"{host}, port {port}, cannot be used: {error.strerror}. Choose another with --port."
        ) from None


def address(listener: socket.socket) -> str:
    """Return the URL at which a browser on this machine reaches a listening socket."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve an app until it is interrupted. Requests are not logged, since a sign-in link holds a token."""
    config = uvicorn.Config(
        app, log_level="error", access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])


def replay_app(version_store: VersionStore) -> FastAPI:
    """Return an app that only replays archives. It has no sign-in, so it is only for this machine."""
    app = FastAPI(openapi_url=None, exception_handlers={GleaneryError: _error_response})
    # The check of the Host header prevents DNS rebinding.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.get("/")(lambda: RedirectResponse("/archives/"))
    app.get("/archives/")(lambda: HTMLResponse(site.render_index(version_store.entries())))
    app.include_router(replay.routes(version_store))
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 500, replay.SANDBOXED)
