"""The middleware that checks every request's token, origin, rate and size. Paths are closed by default.

A replayed page is sandboxed, so it has no origin and its browser sends no cookie for its resources.
A signed-in browser is therefore redirected to a path with a ticket: a signature that opens only that
archive, for a limited time, and until that archive is withdrawn.
"""

import hashlib
import hmac
import re
import time
from collections import OrderedDict
from typing import NamedTuple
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
from gleanery.web.rendering import is_navigation, render
from gleanery.workspace.folder import Workspace

MAX_BODY = 20 * MB
MAX_ANONYMOUS_BODY = 10_000
RATE = 50  # requests a second, for each token or address
BURST = 1000  # requests at once
MAX_CALLERS = 10_000
TICKET_LIFETIME = 12 * 3600  # seconds

OPEN_PATHS = ("/health", "/signin")
_ARCHIVE = re.compile(r"/archives/([0-9a-f]{64})(?:/|$)")
_MEMENTO = re.compile(r"/(web|timegate|timemap)/")
_TICKETED = re.compile(r"/replay/(\w+)\.([0-9]{1,12})\.([0-9]{1,12})\.([0-9a-f]{32})(?=/)")
_READ_ONLY_POSTS = re.compile(r"/signout$|/api/workbench/|/web/")  # POSTs that change nothing
_FOR_WRITERS = re.compile(
    r"(/api)?/(tokens|drafts)|/runs/new$|/definitions/[^/]+/schedule$"
)  # even to look at
_CSP = (
    "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
)
_HEADERS = {
    "Content-Security-Policy": f"{_CSP}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Refusal(NamedTuple):
    """Why a request is not let through."""

    status: int
    reason: str
    headers: dict[str, str] | None = None
    template: str = "error.html"

    def response(self, request: Request) -> Response:
        """Return the refusal as a page for a browser that would show it, or else as JSON."""
        if is_navigation(request):
            page = render(request, self.template, self.status, message=self.reason)
            page.headers.update(self.headers or {})
            return page
        return JSONResponse({"error": self.reason}, self.status, self.headers)


def cookie_name(workspace: Workspace) -> str:
    """Return the name of a workspace's sign-in cookie. Names differ, since cookies ignore ports."""
    return f"gleanery_{hashlib.sha256(bytes(workspace.folder)).hexdigest()[:8]}"


def new_ticket(token: Token, path: str, withdrawals: int) -> str:
    """Return a prefix that opens a path's archive without a token, given how often that was withdrawn."""
    return _ticket(token, path, int(time.time()) + TICKET_LIFETIME, withdrawals)


class AccessControl:
    """ASGI middleware that refuses what is not allowed, and sets `request.state.token` for the rest."""

    def __init__(self, app: ASGIApp, workspace: Workspace) -> None:
        self._app = app
        self._workspace = workspace
        self._allowances: OrderedDict[str, tuple[float, float]] = OrderedDict()  # requests left, and when

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            token, refusal = await run_in_threadpool(self._authorize, request)
        except UnavailableError:
            token, refusal = None, _Refusal(503, "the store is away. Try again soon.", {"Retry-After": "5"})
        scope["state"] = {**scope.get("state", {}), "token": token}
        caller = token.id if token else request.client.host if request.client else ""
        answer = self._rate_limit(caller) or refusal or await _read_body(request)
        if not isinstance(answer, bytes):
            response = answer.response(request) if isinstance(answer, _Refusal) else answer
            await response(scope, receive, send_with_headers)
            return
        unread = [{"type": "http.request", "body": answer, "more_body": False}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_with_headers)

    def _authorize(self, request: Request) -> tuple[Token | None, _Refusal | Response | None]:
        """Return the request's token, if any, and the refusal or redirect to answer with, if any."""
        path = request.scope["path"]
        is_safe = request.method in ("GET", "HEAD")
        kind, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = bearer.strip() if kind.lower() == "bearer" else ""
        with self._workspace.store.read() as db:
            session = request.cookies.get(cookie_name(self._workspace), "")
            token = tokens.authenticate(db, secret) if secret else tokens.of_session(db, session)
            if ticket := _TICKETED.match(path):
                owner = tokens.get(db, ticket[1])
                rest = path[ticket.end() :]
                area, until, withdrawals = _ticket_area(rest), int(ticket[2]), int(ticket[3])
                if (
                    owner
                    and area
                    and hmac.compare_digest(ticket[0], _ticket(owner, rest, until, withdrawals))
                ):
                    if until < time.time() or withdrawals != archives.withdrawals(db, area):
                        return None, RedirectResponse(_raw_target(request).removeprefix(ticket[0]), 307)
                    request.scope["root_path"] = ticket[0]
                    return None, None
            archive = _ARCHIVE.match(path)
            entry = archives.get(db, archive[1]) if archive else None
            withdrawals = archives.withdrawals(db, area) if (area := _ticket_area(path)) else 0
        if not is_safe and not secret and (token or path in OPEN_PATHS) and not _is_same_origin(request):
            return token, _Refusal(
                403, "this request came from another site. With a program, send a bearer token."
            )
        if path in OPEN_PATHS or ((is_safe or request.method == "OPTIONS") and entry and entry.is_published):
            return token, None
        if token is None:
            # The reader of a citation has no token, and is not told whether the version exists.
            if is_safe and not archive and is_navigation(request):
                return None, RedirectResponse(f"/signin?next={quote(_raw_target(request), safe='')}", 303)
            reason, challenge = (
                "sign in, or send 'Authorization: Bearer TOKEN'.",
                {"WWW-Authenticate": "Bearer"},
            )
            template = "archives/not_public.html" if archive else "access/signed_out.html"
            return None, _Refusal(401, reason, challenge, template)
        if not token.may_write and (
            _FOR_WRITERS.match(path) or not (is_safe or _READ_ONLY_POSTS.match(path))
        ):
            return token, _Refusal(403, "this token may only read.", None, "access/read_only.html")
        if not secret and (_MEMENTO.match(path) or (archive and path.startswith("files/", archive.end()))):
            return token, RedirectResponse(new_ticket(token, path, withdrawals) + _raw_target(request), 307)
        return token, None

    def _rate_limit(self, caller: str) -> _Refusal | None:
        """Count a request against its caller's allowance, and return a refusal if that is used up."""
        now = time.monotonic()
        left, since = self._allowances.pop(caller, (BURST, now))
        left = min(left + (now - since) * RATE, BURST)
        self._allowances[caller] = (left - 1 if left >= 1 else left), now
        if len(self._allowances) > MAX_CALLERS:
            self._allowances.popitem(last=False)
        if left >= 1:
            return None
        # A replay tool on another origin waits and tries again, but only if it may see the status.
        headers = {"Retry-After": "1", "Access-Control-Allow-Origin": "*"}
        return _Refusal(429, f"the limit is {RATE} requests a second. Slow down.", headers)


async def _read_body(request: Request) -> bytes | _Refusal:
    """Return a request's body, or a refusal if it is too large or cut short."""
    limit = MAX_BODY if request.state.token else MAX_ANONYMOUS_BODY
    body = bytearray()
    refusal = _Refusal(413, f"the request is over the limit of {size(limit)}.", {"Connection": "close"})
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            return refusal
        if not message.get("more_body"):
            return bytes(body)
    return _Refusal(400, "the request broke off.")


def _is_same_origin(request: Request) -> bool:
    """Return whether a request came from this app's pages, by headers that a page cannot forge."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host", "?")


def _ticket_area(path: str) -> str:
    """Return what a ticket for this path opens: one archive, all mementos, or "" for nothing."""
    if archive := _ARCHIVE.match(path):
        return archive[1]
    return archives.ALL_VERSIONS if _MEMENTO.match(path) else ""


def _ticket(token: Token, path: str, until: int, withdrawals: int = 0) -> str:
    """Return the signed path prefix that opens the area of `path` until a time, or its next withdrawal."""
    terms = f"{until}.{withdrawals}"
    signature = hmac.digest(token.hash.encode(), f"{_ticket_area(path)} {terms}".encode(), "sha256")
    return f"/replay/{token.id}.{terms}.{signature.hex()[:32]}"


def _raw_target(request: Request) -> str:
    """Return a request's path and query as they were sent, with their escapes."""
    path, query = request.scope["raw_path"], request.scope["query_string"]
    return str((path + b"?" + query if query else path).decode("latin-1"))
