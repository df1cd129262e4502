"""The copies of a version's captures that readers get, with their links rewritten to each other."""

import base64
import functools
from collections.abc import Callable
from urllib.parse import quote

from gleanery.engine import safe_display
from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.jobs.archive.exports import banner, names, templating
from gleanery.jobs.archive.exports.names import SVG
from gleanery.jobs.archive.version import Kind, Version, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import ContentError
from gleanery.page.replay.rewrite import EMPTY_URL, UrlRewriter, UrlUse

INDEX, FILES = "index.html", "files"
PLAIN = "text/plain; charset=utf-8"

Observer = Callable[[str, UrlUse], object]  # is told each URL that a copy names

_REPORT = f"../{INDEX}"
_USES = {Kind.PAGE: UrlUse.FRAME, Kind.RENDERING: UrlUse.FRAME, Kind.STYLE: UrlUse.STYLE}


def render_capture(
    versions: VersionStore,
    version: Version,
    capture: VersionCapture,
    link: UrlRewriter,
    report: str,
    observe: Observer = lambda url, use: None,
) -> SafeContent:
    """Return a capture made safe to display. `link` rewrites each URL in it, but SVG sprites are inlined.

    A page that readers open gets a banner, which leads to the URL `report`.
    """

    def rewritten(url: str, use: UrlUse) -> str:
        observe(url, use)
        if use is UrlUse.SPRITE:
            return versions.text(version.response(url)) or ""
        framed = version.capture_to_show(url) if use is UrlUse.FRAME else None
        return link(url, use) + (f"#{banner.HIDDEN}" if framed and _has_banner(version, framed) else "")

    try:
        shown = safe_display.show(
            versions.load(capture), _USES.get(Kind(capture.kind), UrlUse.OTHER), rewritten, capture.encoding
        )
    except ContentError as error:
        return SafeContent(PLAIN, [f"{capture.url} cannot be shown: {error}.".encode()])
    if not _has_banner(version, capture):
        return shown
    # A rendering that has not changed is an earlier version's, so the date is that of the response.
    time = (version.response(capture.url) or capture).time
    return SafeContent(HTML, [banner.add(b"".join(shown.chunks), capture.url, time, report)])


def copy_screenshot_path(digest: str) -> str:
    """Return the path of the screenshot that a check took of a copy, given its digest."""
    return f"{FILES}/{digest}.png"


class Copies:
    """The folder `files` of a version's site. The version need not be saved yet."""

    def __init__(self, versions: VersionStore, version: Version) -> None:
        self._versions, self._version = versions, version
        self._names: dict[str, str] = {}

    def path(self, capture: VersionCapture) -> str:
        """Return a capture's path in the site."""
        return f"{FILES}/{self._name(capture)}"

    def url(self, capture: VersionCapture) -> str:
        """Return a capture's URL, relative to the report."""
        return quote(self.path(capture))

    def links_path(self, capture: VersionCapture) -> str:
        """Return the path of the page that `outside_links` makes."""
        return f"{FILES}/{_links_name(capture)}"

    @functools.cached_property
    def by_path(self) -> dict[str, VersionCapture]:
        """The capture at each path. A file with its own name is also at the plain one, which may be cited."""
        good = [capture for capture in self._version.captures if capture.is_good]
        plain = {f"{FILES}/{names.plain_name(capture)}": capture for capture in good}
        return plain | {self.path(capture): capture for capture in good}

    def read(self, capture: VersionCapture, observe: Observer = lambda url, use: None) -> SafeContent:
        """Return a capture's copy."""
        if capture.mime == SVG:  # on its own it could run scripts, and as a picture it cannot
            is_opened = capture.id in self._version.documents
            shown = templating.page("picture.html", url=capture.url, data=self._data_url(capture))
            html = b"".join(shown.chunks)
            return SafeContent(
                HTML, [banner.add(html, capture.url, capture.time, _REPORT) if is_opened else html]
            )
        is_text = names.plain_name(capture).endswith(".txt") and self._versions.load(capture).head.charset
        if is_text and (text := self._versions.text(capture)) and not text.isascii():
            return SafeContent(PLAIN, [text.encode("utf-8-sig")])  # a host does not know its encoding
        return self._rewritten(capture, {}, observe)

    def outside_links(self, capture: VersionCapture) -> SafeContent:
        """Return the page that lists the links by which a captured page leaves the archive."""
        outside: dict[str, int] = {}
        self._rewritten(capture, outside, lambda url, use: None)
        return templating.page("outside.html", links=outside, report=_REPORT)

    def _rewritten(self, capture: VersionCapture, outside: dict[str, int], observe: Observer) -> SafeContent:
        """Return a capture with its links rewritten, and number in `outside` those that leave the archive."""

        def link(url: str, use: UrlUse) -> str:
            if target := self._version.capture_to_show(url):
                is_inlined = target.mime == SVG and use is not UrlUse.LINK
                return self._data_url(target) if is_inlined else quote(self._name(target))
            if use is not UrlUse.LINK:
                return EMPTY_URL
            return f"{_links_name(capture)}#{outside.setdefault(url, len(outside) + 1)}"

        return render_capture(self._versions, self._version, capture, link, _REPORT, observe)

    def _name(self, capture: VersionCapture) -> str:
        if capture.kind != Kind.FILE or capture.mime == SVG or capture.id not in self._version.documents:
            return names.plain_name(capture)
        if capture.id not in self._names:
            self._names[capture.id] = names.named_path(capture, names.own_name(self._versions, capture))
        return self._names[capture.id]

    def _data_url(self, capture: VersionCapture) -> str:
        try:
            content = safe_display.content_of(self._versions.load(capture))
            return f"data:{SVG};base64,{base64.b64encode(content).decode()}"
        except ContentError:
            return EMPTY_URL


def _has_banner(version: Version, capture: VersionCapture) -> bool:
    return capture.is_html and capture.id in version.documents


def _links_name(capture: VersionCapture) -> str:
    return names.plain_name(capture).replace(".html", ".links.html")
