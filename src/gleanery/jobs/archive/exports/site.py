"""A version as plain files: its report, and its pages rewritten. Any web host can serve them."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import jinja2

from gleanery.engine import safe_display
from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.exports import citations
from gleanery.jobs.archive.exports.wacz import MANIFEST
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Kind, ResourceResult, Version, VersionCapture
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model import urls
from gleanery.model.errors import ContentError
from gleanery.model.request import Json
from gleanery.model.units import count, distance, iso, size
from gleanery.page.replay.rewrite import EMPTY_URL, UrlRewriter, UrlUse
from gleanery.store.archives import ArchiveEntry

INDEX, WACZ, FILES = "index.html", "archive.wacz", "files"
PLAIN = "text/plain; charset=utf-8"

_SVG = "image/svg+xml"
_LINKS_SUFFIX = ".links.html"
_USES = {Kind.PAGE: UrlUse.FRAME, Kind.RENDERING: UrlUse.FRAME, Kind.STYLE: UrlUse.STYLE}
# A web host chooses a file's type by its extension, so only extensions that run no code are used.
_HARMLESS_EXTENSION = re.compile(
    r"png|jpe?g|gif|webp|avif|bmp|ico|woff2?|[ot]tf|pdf|mp[34]|webm|og[gv]|wav|vtt|csv|zip|gz|tgz|bz2|xz|whl|epub"
    r"|docx|xlsx|pptx|od[tsp]"
)

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
templates.filters |= {"size": size, "count_of": count, "distance": distance, "time_of": time_of}
templates.filters["date"] = lambda time: iso(time).replace("T", " ").replace("Z", " UTC")


def render_index(entries: Iterable[ArchiveEntry]) -> str:
    """Return the HTML page that lists these versions, last first."""
    return templates.get_template("list.html").render(entries=list(entries)[::-1], short=SHORT)


def render_capture(
    versions: VersionStore, version: Version, capture: VersionCapture, link: UrlRewriter
) -> SafeContent:
    """Return a capture made safe to display. `link` rewrites each URL in it, but SVG sprites are inlined."""

    def with_sprites(url: str, use: UrlUse) -> str:
        return versions.text(version.response(url)) or "" if use is UrlUse.SPRITE else link(url, use)

    try:
        return safe_display.show(
            versions.load(capture),
            _USES.get(Kind(capture.kind), UrlUse.OTHER),
            with_sprites,
            capture.encoding,
        )
    except ContentError as error:
        return SafeContent(PLAIN, [f"{capture.url} cannot be shown: {error}.".encode()])


class StaticSite:
    """The files of one version, each made when it is read. `url` says where they are served."""

    def __init__(self, versions: VersionStore, entry: ArchiveEntry, url: str = "") -> None:
        self._versions, self._entry = versions, entry
        self.version = versions.version(entry.id)
        self.url = addresses.cited_url(entry, url)
        url = url or self.url
        self._base = url if url.endswith(f"/{entry.id}/") else ""  # a DOI leads to a deposit

    @functools.cached_property
    def cited(self) -> citations.Cited:
        """What a citation of this version needs."""
        views = {
            result.url: self._view_url(result, self._base) or self.url for result in self.version.results
        }
        return citations.Cited(self.version, self.url, views)

    def paths(self) -> Iterator[str]:
        """Return the path of every file of the site, except the WACZ file."""
        return iter(self._makers)

    def read(self, path: str) -> SafeContent | None:
        """Return the file at a path, or None if the site has no such file."""
        return self._makers[path]() if path in self._makers else None

    def captures(self, result: ResourceResult) -> list[Json]:
        """Return the citation of each capture that a resource needs."""
        return [
            self._versions.workspace.cite(self._versions.stored(capture))
            for capture in self.version.needed_by(result)
        ]

    def report(self) -> Json:
        """Return the values for the template report.html."""
        version = self.version
        rows = []
        for resource, result in zip(version.spec.resources, version.results, strict=True):
            screenshot = version.browser_capture(Kind.SCREENSHOT, result.final_url)
            pages = filter(None, map(version.capture_to_show, result.pages))
            rows.append(
                {
                    "resource": resource,
                    "result": result,
                    "capture": version.capture_to_show(result.final_url),
                    "time": version.time_of(result),
                    "view": self._view_url(result),
                    "screenshot": screenshot and f"{FILES}/{_file_name(screenshot)}",
                    "pages": {f"{FILES}/{_file_name(page)}": page.title or page.url for page in pages},
                }
            )
        return {
            "version": version,
            "entry": self._entry,
            "url": self.url,
            "cited": self.cited,
            "rows": rows,
            "analysis": json.dumps(version.analysis, indent=2, ensure_ascii=False),
            "citations": [(name, file, write(self.cited)) for name, file, write in citations.STYLES.values()],
        }

    @functools.cached_property
    def _makers(self) -> dict[str, Callable[[], SafeContent]]:
        version = self.version
        makers: dict[str, Callable[[], SafeContent]] = {
            INDEX: lambda: _page("report.html", **self.report()),
            MANIFEST: lambda: SafeContent("application/json", [version.manifest.encode()]),
            "spec.txt": lambda: SafeContent(PLAIN, [str(version.spec).encode()]),
        }
        for _, file, write in citations.STYLES.values():
            makers[file] = functools.partial(
                lambda write: SafeContent(PLAIN, [write(self.cited).encode()]), write
            )
        for capture in (capture for capture in version.captures if capture.is_good):
            makers[f"{FILES}/{_file_name(capture)}"] = functools.partial(self._file, capture, {})
            if _USES.get(Kind(capture.kind)) is UrlUse.FRAME:
                makers[f"{FILES}/{_file_name(capture).replace('.html', _LINKS_SUFFIX)}"] = functools.partial(
                    self._outside_links, capture
                )
        return makers

    def _file(self, capture: VersionCapture, outside: dict[str, int]) -> SafeContent:
        """Return a capture with its links rewritten, and number in `outside` those that leave the archive."""

        def link(url: str, use: UrlUse) -> str:
            if (
                (target := self.version.capture_to_show(url))
                and target.mime == _SVG
                and use is not UrlUse.LINK
            ):
                return self._data_url(target)
            if target:
                return _file_name(target)
            if use is not UrlUse.LINK:
                return EMPTY_URL
            number = outside.setdefault(url, len(outside) + 1)
            return f"{_file_name(capture).replace('.html', _LINKS_SUFFIX)}#{number}"

        if capture.mime == _SVG:  # on its own it could run scripts, and as a picture it cannot
            return _page("picture.html", url=capture.url, data=self._data_url(capture))
        is_text = _file_name(capture).endswith(".txt") and self._versions.load(capture).head.charset
        if is_text and (text := self._versions.text(capture)) and not text.isascii():
            return SafeContent(PLAIN, [text.encode("utf-8-sig")])  # a host does not know its encoding
        return render_capture(self._versions, self.version, capture, link)

    def _data_url(self, capture: VersionCapture) -> str:
        try:
            content = safe_display.content_of(self._versions.load(capture))
            return f"data:{_SVG};base64,{base64.b64encode(content).decode()}"
        except ContentError:
            return EMPTY_URL

    def _outside_links(self, capture: VersionCapture) -> SafeContent:
        """Return the page that lists the links by which a captured page leaves the archive."""
        outside: dict[str, int] = {}
        self._file(capture, outside)
        return _page("outside.html", links=outside, report=f"../{INDEX}")

    def _view_url(self, result: ResourceResult, base: str | None = None) -> str:
        """Return a resource's URL at the viewer, or else in this site, or else in another archive.

        A URL in this site is relative if `base` is None, starts with `base` otherwise, and is not used if
        `base` is empty.
        """
        shown = self.version.capture_to_show(result.final_url)
        elsewhere = (copy.link for copy in result.ready)
        local = f"{base or ''}{FILES}/{_file_name(shown)}" if shown and base != "" else ""
        return str(self._entry.links["views"].get(result.url) or local or next(filter(None, elsewhere), ""))


def _page(template: str, **values: object) -> SafeContent:
    return SafeContent(HTML, [templates.get_template(template).render(values).encode(errors="replace")])


def _file_name(capture: VersionCapture) -> str:
    """Return a capture's file name, which takes nothing from its URL but a harmless extension."""
    if capture.kind in _USES or capture.mime == _SVG:
        extension = "css" if capture.kind == Kind.STYLE else "html"
    else:
        from_url = (
            "" if capture.kind == Kind.SCREENSHOT else urls.path(capture.url).lower().rpartition(".")[2]
        )
        is_text = capture.mime.startswith("text/") or capture.mime.endswith(("json", "xml", "javascript"))
        candidates = (capture.mime.rpartition("/")[2], from_url)
        extension = next(filter(_HARMLESS_EXTENSION.fullmatch, candidates), "txt" if is_text else "bin")
    return f"{hashlib.sha256(capture.id.encode()).hexdigest()[:16]}.{extension}"
