"""What every request passes first. All is denied unless it is named here as open.

A replayed page is sandboxed, so it has no origin and its browser sends no cookie for its parts. A
signed-in browser is therefore sent on to a path with a ticket, which opens that archive alone for a while.
"""

import hashlib
import hmac
import re
import time
from collections import OrderedDict
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gleanery.model.errors import UnavailableError
from gleanery.model.units import MB, size
from gleanery.store import archives, tokens
from gleanery.store.tokens import Token
from gleanery.workspace.folder import Workspace

MAX_BODY = 20 * MB
RATE, BURST = 50, 1000  # requests a second, and at once, for each token or address
MOST_CALLERS = 10_000
TICKET_LIFE = 12 * 3600

OPEN = ("/health", "/signin")
_ARCHIVE = re.compile(r"/archives/([0-9a-f]{64})(?:/|$)")
_MEMENTO = re.compile(r"/(web|timegate|timemap)/")
_TICKETED = re.compile(r"/replay/(\w+)\.([0-9]{1,12})\.([0-9a-f]{32})(?=/)")
_READS = re.compile(r"/signout$|/api/workbench/|/web/")  # by POST
_POLICY = (
    "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
)
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def cookie_name(workspace: Workspace) -> str:
    """Cookies know no ports, and two workspaces may be served from one host."""
    return f"gleanery_{hashlib.sha256(bytes(workspace.folder)).hexdigest()[:8]}"


class AccessControl:
    def __init__(self, app: ASGIApp, workspace: Workspace) -> None:
        self._app, self._workspace = app, workspace
        self._allowances: OrderedDict[str, tuple[float, float]] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send) if scope["type"] == "lifespan" else None

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            token, refusal = await run_in_threadpool(self._judge, request)
        except UnavailableError:
            token, refusal = None, _refuse(503, "the store is away. Try again soon.", {"Retry-After": "5"})
        scope["state"] = {**scope.get("state", {}), "token": token}
        caller = token.id if token else request.client.host if request.client else ""
        answer = self._limit(caller) or refusal or await _read(request)
        if isinstance(answer, Response):
            return await answer(scope, receive, send_guarded)
        waiting = [{"type": "http.request", "body": answer, "more_body": False}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send_guarded)

    def _judge(self, request: Request) -> tuple[Token | None, Response | None]:
        path, is_safe = request.scope["path"], request.method in ("GET", "HEAD")
        kind, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = bearer.strip() if kind.lower() == "bearer" else ""
        with self._workspace.store.read() as db:
            token = tokens.check(db, secret or request.cookies.get(cookie_name(self._workspace), ""))
            if ticket := _TICKETED.match(path):
                owner, rest = tokens.get(db, ticket[1]), path[ticket.end() :]
                if (
                    owner
                    and _area(rest)
                    and hmac.compare_digest(ticket[0], _ticket(owner, rest, int(ticket[2])))
                ):
                    if int(ticket[2]) < time.time():
                        return None, RedirectResponse(_sent(request).removeprefix(ticket[0]), 307)
                    request.scope["root_path"] = ticket[0]
                    return None, None
            archive = _ARCHIVE.match(path)
            entry = archives.get(db, archive[1]) if archive else None
        if not is_safe and not secret and (token or path in OPEN) and not _is_ours(request):
            return token, _refuse(
                403, "this request came from another site. With a program, send a bearer token."
            )
        if path in OPEN or (is_safe and entry and entry.links.get("published")):
            return token, None
        if token is None:
            if is_safe and "text/html" in request.headers.get("accept", "") and not path.startswith("/api/"):
                return None, RedirectResponse(f"/signin?next={quote(_sent(request), safe='')}", 303)
            return None, _refuse(
                401, "sign in, or send 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"}
            )
        if not token.may_write and (
            path.startswith(("/api/tokens", "/tokens")) or not (is_safe or _READS.match(path))
        ):
            return token, _refuse(403, "this token may only read.")
        if not secret and (_MEMENTO.match(path) or (archive and path.startswith("files/", archive.end()))):
            return token, RedirectResponse(
                _ticket(token, path, int(time.time()) + TICKET_LIFE) + _sent(request), 307
            )
        return token, None

    def _limit(self, caller: str) -> Response | None:
        now = time.monotonic()
        left, since = self._allowances.pop(caller, (BURST, now))
        left = min(left + (now - since) * RATE, BURST)
        self._allowances[caller] = left - (left >= 1), now
        if len(self._allowances) > MOST_CALLERS:
            self._allowances.popitem(last=False)
        return (
            None
            if left >= 1
            else _refuse(429, f"the limit is {RATE} requests a second. Slow down.", {"Retry-After": "1"})
        )


async def _read(request: Request) -> bytes | Response:
    """Strangers have nothing long to say."""
    limit, body = MAX_BODY if request.state.token else 10_000, bytearray()
    refusal = _refuse(413, f"the request is over the limit of {size(limit)}.", {"Connection": "close"})
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            return refusal
        if not message.get("more_body"):
            return bytes(body)
    return _refuse(400, "the request broke off.")


def _is_ours(request: Request) -> bool:
    """Browsers say where a request comes from, and a page cannot make them lie."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host", "?")


def _area(path: str) -> str:
    """What a ticket for this path opens."""
    return archive[1] if (archive := _ARCHIVE.match(path)) else "mementos" if _MEMENTO.match(path) else ""


def _ticket(token: Token, path: str, until: int) -> str:
    signature = hmac.digest(token.hash.encode(), f"{_area(path)} {until}".encode(), "sha256")
    return f"/replay/{token.id}.{until}.{signature.hex()[:32]}"


def _sent(request: Request) -> str:
    query = request.scope["query_string"]
    return str((request.scope["raw_path"] + b"?" * bool(query) + query).decode("latin-1"))


def _refuse(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": reason}, status, headers)
