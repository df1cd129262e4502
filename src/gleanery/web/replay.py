"""A workspace's archives over HTTP: each version's own files, and Memento (RFC 7089) across all of them."""

import functools
import tempfile
import threading
from datetime import UTC
from email.utils import formatdate, parsedate_to_datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import (
    FileResponse,
    HTMLResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
    StreamingResponse,
)

from gleanery.export.options import replacing
from gleanery.jobs.archive.exports import site, wacz
from gleanery.jobs.archive.exports.site import FILES, INDEX, WACZ, StaticSite
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of
from gleanery.jobs.archive.version import request_key
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.request import fingerprint
from gleanery.model.units import MB
from gleanery.page.rewrite import NOTHING, POLICY, Use
from gleanery.store.archives import ArchiveEntry

MAX_BODY = 10 * MB

SANDBOXED = {"Content-Security-Policy": f"sandbox; {POLICY}", "Referrer-Policy": "no-referrer"}
# A sandboxed page has no origin, so its fonts and masks come from another. So does a WACZ for a replay tool.
_SHARED = {"Access-Control-Allow-Origin": "*"}
_LINK_FORMAT = "application/link-format"


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            break  # nothing so long is archived
    return body


def routes(shelf: VersionStore, server: str = "") -> APIRouter:
    """`server` is its address for others."""
    router, replay = APIRouter(include_in_schema=False), _Replay(shelf, server)
    for path, answer, methods in (
        ("/archives/{archive}/{path:path}", replay.file, ()),
        ("/web/{timestamp}/{url:path}", replay.memento, ("POST",)),
        ("/timegate/{url:path}", replay.timegate, ()),
        ("/timemap/link/{url:path}", replay.timemap, ()),
    ):
        router.add_api_route(path, answer, methods=["GET", "HEAD", *methods])
    return router


class _Replay:
    def __init__(self, shelf: VersionStore, server: str) -> None:
        self._server = server
        self._shelf, self._packages, self._packing = shelf, tempfile.TemporaryDirectory(), threading.Lock()
        self._site = functools.lru_cache(maxsize=8)(
            lambda archive, url: StaticSite(shelf, shelf.find(archive), url)
        )

    def file(self, archive: str, path: str) -> Response:
        entry = self._shelf.entry(archive)
        if entry and path == WACZ:
            return FileResponse(self._package(entry), media_type="application/wacz", headers=_SHARED)
        if not entry or not (shown := self._site(archive, entry.links["url"]).read(path or INDEX)):
            return PlainTextResponse("No archive here has such a file.", 404, SANDBOXED)
        headers = SANDBOXED | _SHARED if path.startswith(FILES) else {}
        return StreamingResponse(shown.chunks, headers=headers | {"Content-Type": shown.type})

    def memento(self, request: Request, timestamp: str, body: Annotated[bytes, Depends(_body)]) -> Response:
        url, method = _target(request, 3), request.method.replace("HEAD", "GET")
        try:
            asked = time_of(timestamp)
        except ValueError:
            return PlainTextResponse("The time must be like 20171025120000.", 400, SANDBOXED)
        if not (holding := self._shelf.holding(key := fingerprint(url, method, body))):
            return _absent(url)
        time = min(holding, key=lambda time: (abs(int(time) - asked), -time))
        headers = SANDBOXED | {"Link": ", ".join(_relations(self._origin(request), url))}
        if timestamp != timestamp_of(time):
            return RedirectResponse(_address(request, time, url), 302 if method == "GET" else 307, headers)
        version = self._shelf.version(holding[time])
        kept = version.answers[request_key(key)]

        def link(target: str, use: Use) -> str:
            own = version.answers.get(request_key(fingerprint(target)))
            return _address(request, own.time if own else time, target) if own or use is Use.LINK else NOTHING

        headers |= {"Memento-Datetime": _date(time)}
        if kept.location:
            status = kept.status if 300 <= kept.status < 400 else 302  # a refresh came with 200
            return RedirectResponse(link(kept.location, Use.LINK), status, headers)
        shown = site.present(self._shelf, version, (method == "GET" and version.shown(url)) or kept, link)
        is_readable = kept.mime.startswith("text/") or kept.mime.endswith(("json", "xhtml+xml", "pdf"))
        headers |= {"Content-Type": shown.type} | ({} if is_readable else _SHARED)
        return StreamingResponse(shown.chunks, kept.status, headers)

    def timegate(self, request: Request) -> Response:
        url, wanted = _target(request, 2), request.headers.get("accept-datetime")
        origin = self._origin(request)
        headers = SANDBOXED | {"Vary": "accept-datetime", "Link": ", ".join(_relations(origin, url))}
        if not (holding := self._shelf.holding(fingerprint(url))):
            return _absent(url)
        try:
            moment = parsedate_to_datetime(wanted) if wanted else None
        except ValueError:
            return PlainTextResponse(
                "Accept-Datetime must be like Mon, 04 Mar 2024 09:30:00 GMT.", 400, headers
            )
        asked = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else max(holding)
        time = min(holding, key=lambda time: abs(int(time) - asked))
        return RedirectResponse(origin + _address(request, time, url), 302, headers)

    def timemap(self, request: Request) -> Response:
        url, origin = _target(request, 3), self._origin(request)
        if not (times := sorted({int(time) for time in self._shelf.holding(fingerprint(url))})):
            return _absent(url)
        lines = _relations(origin, url, "self")
        lines[-1] += f'; from="{_date(times[0])}"; until="{_date(times[-1])}"'
        for time in times:
            relation = "first " * (time == times[0]) + "last " * (time == times[-1]) + "memento"
            address = origin + _address(request, time, url)
            lines.append(f'<{address}>; rel="{relation}"; datetime="{_date(time)}"')
        return Response(",\n".join(lines) + "\n", headers=SANDBOXED, media_type=_LINK_FORMAT)

    def _origin(self, request: Request) -> str:
        """We have no TLS, so an https address is a proxy's, which the request may not show."""
        if self._server.startswith("https:"):
            return self._server
        return f"{request.url.scheme}://{request.url.netloc}"

    def _package(self, entry: ArchiveEntry) -> Path:
        """Made once, since replay tools read it in ranges."""
        with self._packing:
            if not (path := Path(self._packages.name, entry.id)).exists():
                with replacing(path) as file:
                    wacz.write(self._shelf, self._shelf.version(entry.id), file)
        return path


def _target(request: Request, slashes: int) -> str:
    """As it was sent, since the router undoes its escapes."""
    slashes += request.scope["root_path"].count("/")
    path, query = request.scope["raw_path"].split(b"/", slashes)[-1], request.scope["query_string"]
    return urls.fetchable(urls.escape_bytes(path + b"?" * bool(query) + query)) or ""


def _address(request: Request, time: float, url: str) -> str:
    return f"{request.scope['root_path']}/web/{timestamp_of(time)}/{url}"


def _date(time: float) -> str:
    return formatdate(time, usegmt=True)


def _relations(origin: str, url: str, timemap: str = "timemap") -> list[str]:
    return [
        f'<{url}>; rel="original"',
        f'<{origin}/timegate/{url}>; rel="timegate"',
        f'<{origin}/timemap/link/{url}>; rel="{timemap}"; type="{_LINK_FORMAT}"',
    ]


def _absent(url: str) -> Response:
    page = site.templates.get_template("outside.html").render(
        links={url: 1} if url else {}, report="/archives/"
    )
    return HTMLResponse(page, 404, SANDBOXED)
