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
from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.exports import copies, names, site, wacz
from gleanery.jobs.archive.exports.site import FILES, WACZ, StaticSite
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of
from gleanery.jobs.archive.version import request_key
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.request import fingerprint
from gleanery.model.units import MB
from gleanery.page.replay.rewrite import CONTENT_SECURITY_POLICY, EMPTY_URL, UrlUse
from gleanery.store.archives import ArchiveEntry
from gleanery.web import archive_search

MAX_BODY = 10 * MB

_FOLLOWS_TARGETS = "allow-popups allow-top-navigation-by-user-activation"  # for links with a `target`
SANDBOXED = {
    "Content-Security-Policy": f"sandbox {_FOLLOWS_TARGETS} allow-downloads; {CONTENT_SECURITY_POLICY}",
    "Referrer-Policy": "no-referrer",
}
# A sandboxed page has no origin, so its fonts and masks need CORS. So does a WACZ that a replay tool reads.
_CORS = {"Access-Control-Allow-Origin": "*"}
# No browser shows such a reply to a request that had a cookie, and the preflight does not admit a token.
_WACZ_CORS = _CORS | {"Access-Control-Expose-Headers": "Accept-Ranges, Content-Length, Content-Range, ETag"}
_WACZ_PREFLIGHT = _CORS | {
    "Access-Control-Allow-Methods": "GET, HEAD",
    "Access-Control-Allow-Headers": "Range, If-Range",
    "Access-Control-Max-Age": "7200",
}
_LINK_FORMAT = "application/link-format"


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            break  # nothing so long is archived
    return body


def routes(version_store: VersionStore, public_url: str = "") -> APIRouter:
    """Return the routes that replay a workspace's archives. `public_url` is the server's public address."""
    router = APIRouter(include_in_schema=False)
    replay = _Replay(version_store, public_url)
    router.options(f"/archives/{{archive}}/{WACZ}")(lambda: Response(None, 204, _WACZ_PREFLIGHT))
    router.routes.extend(archive_search.routes(version_store).routes)
    for path, endpoint, methods in (
        ("/archives/{archive}/{path:path}", replay.file, ()),
        ("/web/{timestamp}/{url:path}", replay.memento, ("POST",)),
        ("/timegate/{url:path}", replay.timegate, ()),
        ("/timemap/link/{url:path}", replay.timemap, ()),
    ):
        router.add_api_route(path, endpoint, methods=["GET", "HEAD", *methods])
    return router


class _Replay:
    def __init__(self, version_store: VersionStore, public_url: str) -> None:
        self._public_url = public_url
        self._version_store = version_store
        self._wacz_folder = tempfile.TemporaryDirectory()
        self._wacz_lock = threading.Lock()
        self._site = functools.lru_cache(maxsize=8)(
            lambda archive, url, number: StaticSite(version_store, version_store.find(archive), url)
        )

    def file(self, request: Request, archive: str, path: str) -> Response:
        """Serve a file of a version's static site, or its WACZ."""
        entry = self._version_store.entry(archive)
        if entry and path == WACZ:
            return FileResponse(self._wacz_file(entry), media_type="application/wacz", headers=_WACZ_CORS)
        url = entry.links["url"] if entry else ""
        if url and not self._public_url and addresses.is_loopback(url):  # gleanery replay, on any port
            url = f"{self._origin(request)}/archives/{archive}/"
        if entry and not path:
            return archive_search.report(request, self._site(archive, url, entry.number).report())
        if not entry or not (shown := self._site(archive, url, entry.number).read(path)):
            return PlainTextResponse("No archive here has such a file.", 404, SANDBOXED)
        headers = SANDBOXED | _CORS if path.startswith(FILES) else {}
        headers |= self._site(archive, url, entry.number).headers(path)
        return StreamingResponse(shown.chunks, headers=headers | {"Content-Type": shown.type})

    def memento(self, request: Request, timestamp: str, body: Annotated[bytes, Depends(_body)]) -> Response:
        """Serve the capture of a URL that is nearest to a timestamp, or redirect to its exact time."""
        url = _target(request, 3)
        method = request.method.replace("HEAD", "GET")
        try:
            wanted_time = time_of(timestamp)
        except ValueError:
            return PlainTextResponse("The time must be like 20171025120000.", 400, SANDBOXED)
        key = fingerprint(url, method, body)
        if not (by_time := self._version_store.ids_by_capture_time(key)):
            return _not_archived(url)
        time = min(by_time, key=lambda time: (abs(int(time) - wanted_time), -time))
        headers = SANDBOXED | {"Link": ", ".join(_relations(self._origin(request), url))}
        if timestamp != timestamp_of(time):
            return RedirectResponse(
                _memento_path(request, time, url), 302 if method == "GET" else 307, headers
            )
        version = self._version_store.version(by_time[time])
        archived = version.responses[request_key(key)]

        def link(target: str, use: UrlUse) -> str:
            linked = version.responses.get(request_key(fingerprint(target)))
            if linked:
                return _memento_path(request, linked.time, target)
            return _memento_path(request, time, target) if use is UrlUse.LINK else EMPTY_URL

        headers |= {"Memento-Datetime": _date(time)}
        if archived.location:
            status = archived.status if 300 <= archived.status < 400 else 302  # a refresh came with 200
            return RedirectResponse(link(archived.location, UrlUse.LINK), status, headers)
        capture = (method == "GET" and version.capture_to_show(url)) or archived
        shown = copies.render_capture(self._version_store, version, capture, link, f"/archives/{version.id}/")
        headers |= names.saving_headers(self._version_store, capture)
        is_readable = archived.mime.startswith("text/") or archived.mime.endswith(
            ("json", "xhtml+xml", "pdf")
        )
        headers |= {"Content-Type": shown.type} | ({} if is_readable else _CORS)
        return StreamingResponse(shown.chunks, archived.status, headers)

    def timegate(self, request: Request) -> Response:
        """Redirect to the memento that is nearest to Accept-Datetime, or else to the latest."""
        url = _target(request, 2)
        wanted = request.headers.get("accept-datetime")
        origin = self._origin(request)
        headers = SANDBOXED | {"Vary": "accept-datetime", "Link": ", ".join(_relations(origin, url))}
        if not (by_time := self._version_store.ids_by_capture_time(fingerprint(url))):
            return _not_archived(url)
        try:
            moment = parsedate_to_datetime(wanted) if wanted else None
        except ValueError:
            return PlainTextResponse(
                "Accept-Datetime must be like Mon, 04 Mar 2024 09:30:00 GMT.", 400, headers
            )
        wanted_time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else max(by_time)
        time = min(by_time, key=lambda time: abs(int(time) - wanted_time))
        return RedirectResponse(origin + _memento_path(request, time, url), 302, headers)

    def timemap(self, request: Request) -> Response:
        """List all the mementos of a URL, in link format."""
        url = _target(request, 3)
        origin = self._origin(request)
        if not (
            times := sorted({int(time) for time in self._version_store.ids_by_capture_time(fingerprint(url))})
        ):
            return _not_archived(url)
        lines = _relations(origin, url, "self")
        lines[-1] += f'; from="{_date(times[0])}"; until="{_date(times[-1])}"'
        for time in times:
            relation = "last memento" if time == times[-1] else "memento"
            if time == times[0]:
                relation = f"first {relation}"
            address = origin + _memento_path(request, time, url)
            lines.append(f'<{address}>; rel="{relation}"; datetime="{_date(time)}"')
        return Response(",\n".join(lines) + "\n", headers=SANDBOXED, media_type=_LINK_FORMAT)

    def _origin(self, request: Request) -> str:
        """Return the origin for links. An https address is a proxy's, which the request may not show."""
        if self._public_url.startswith("https:"):
            return self._public_url
        return f"{request.url.scheme}://{request.url.netloc}"

    def _wacz_file(self, entry: ArchiveEntry) -> Path:
        """Return the path of a version's WACZ. It is written once, since replay tools read it in ranges."""
        with self._wacz_lock:
            if not (path := Path(self._wacz_folder.name, entry.id)).exists():
                with replacing(path) as file:
                    wacz.write(self._version_store, self._version_store.version(entry.id), file)
        return path


def _target(request: Request, slashes: int) -> str:
    """Return the URL that follows so many slashes in the raw path, where its escapes are intact."""
    slashes += request.scope["root_path"].count("/")
    path, query = request.scope["raw_path"].split(b"/", slashes)[-1], request.scope["query_string"]
    return urls.fetchable(urls.escape_bytes(path + b"?" + query if query else path)) or ""


def _memento_path(request: Request, time: float, url: str) -> str:
    return f"{request.scope['root_path']}/web/{timestamp_of(time)}/{url}"


def _date(time: float) -> str:
    return formatdate(time, usegmt=True)


def _relations(origin: str, url: str, timemap: str = "timemap") -> list[str]:
    return [
        f'<{url}>; rel="original"',
        f'<{origin}/timegate/{url}>; rel="timegate"',
        f'<{origin}/timemap/link/{url}>; rel="{timemap}"; type="{_LINK_FORMAT}"',
    ]


def _not_archived(url: str) -> Response:
    page = site.templates.get_template("outside.html").render(
        links={url: 1} if url else {}, report="/archives/"
    )
    return HTMLResponse(page, 404, SANDBOXED)
