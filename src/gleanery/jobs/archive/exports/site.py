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
from gleanery.jobs.archive.exports import citations
from gleanery.jobs.archive.exports.wacz import MANIFEST
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Held, Kept, Kind, Version
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model import urls
from gleanery.model.errors import ContentError
from gleanery.model.request import Json
from gleanery.model.units import count, distance, iso, size
from gleanery.page.rewrite import NOTHING, Link, Use
from gleanery.store.archives import ArchiveEntry

INDEX, WACZ, FILES = "index.html", "archive.wacz", "files"
PLAIN = "text/plain; charset=utf-8"

_SVG = "image/svg+xml"
_LINKS = ".links.html"
_USES = {Kind.PAGE: Use.FRAME, Kind.RENDERING: Use.FRAME, Kind.STYLE: Use.STYLE}
# A host goes by the ending, so only those that it runs nothing for are used.
_HARMLESS = re.compile(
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


def listing(entries: Iterable[ArchiveEntry]) -> str:
    return templates.get_template("list.html").render(entries=list(entries)[::-1], short=SHORT)


def present(shelf: VersionStore, version: Version, kept: Kept, link: Link) -> SafeContent:
    """With sprites read from the version, and every other URL left to `link`."""

    def with_sprites(url: str, use: Use) -> str:
        return shelf.text(version.response(url)) or "" if use is Use.SPRITE else link(url, use)

    try:
        return safe_display.show(
            shelf.load(kept), _USES.get(Kind(kept.kind), Use.OTHER), with_sprites, kept.encoding
        )
    except ContentError as error:
        return SafeContent(PLAIN, [f"{kept.url} cannot be shown: {error}.".encode()])


class StaticSite:
    def __init__(self, shelf: VersionStore, entry: ArchiveEntry, url: str = "") -> None:
        self._shelf, self._entry, self.version = shelf, entry, shelf.version(entry.id)
        self.url = url or entry.links["url"]
        self._home = self.url if self.url.endswith(f"/{entry.id}/") else ""  # a DOI leads to a deposit

    @functools.cached_property
    def cited(self) -> citations.Cited:
        views = {held.url: self._view(held, self._home) or self.url for held in self.version.held}
        return citations.Cited(self.version, self.url, views)

    def paths(self) -> Iterator[str]:
        """All but the WACZ file."""
        return iter(self._makers)

    def read(self, path: str) -> SafeContent | None:
        return self._makers[path]() if path in self._makers else None

    def captures(self, held: Held) -> list[Json]:
        return [self._shelf.workspace.cite(self._shelf.stored(kept)) for kept in self.version.needed_by(held)]

    def report(self) -> Json:
        """What its report page shows."""
        version, rows = self.version, []
        for resource, held in zip(version.spec.resources, version.held, strict=True):
            screenshot = version.made(Kind.SCREENSHOT, held.final_url)
            pages = filter(None, map(version.shown, held.pages))
            rows.append(
                {
                    "resource": resource,
                    "held": held,
                    "shown": version.shown(held.final_url),
                    "time": version.time_of(held),
                    "view": self._view(held),
                    "screenshot": screenshot and f"{FILES}/{_name(screenshot)}",
                    "pages": {f"{FILES}/{_name(page)}": page.title or page.url for page in pages},
                }
            )
        return {
            "version": version,
            "entry": self._entry,
            "url": self.url,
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
        for kept in (kept for kept in version.captures if kept.is_good):
            makers[f"{FILES}/{_name(kept)}"] = functools.partial(self._file, kept, {})
            if _USES.get(Kind(kept.kind)) is Use.FRAME:
                makers[f"{FILES}/{_name(kept).replace('.html', _LINKS)}"] = functools.partial(
                    self._links, kept
                )
        return makers

    def _file(self, kept: Kept, outside: dict[str, int]) -> SafeContent:
        """The links that lead out of the archive are numbered in `outside`."""

        def link(url: str, use: Use) -> str:
            if (target := self.version.shown(url)) and target.mime == _SVG and use is not Use.LINK:
                return self._inline(target)
            if target:
                return _name(target)
            if use is not Use.LINK:
                return NOTHING
            return f"{_name(kept).replace('.html', _LINKS)}#{outside.setdefault(url, len(outside) + 1)}"

        if kept.mime == _SVG:  # on its own it could run scripts, and as a picture it cannot
            return _page("picture.html", url=kept.url, data=self._inline(kept))
        is_text = _name(kept).endswith(".txt") and self._shelf.load(kept).head.charset
        if is_text and (text := self._shelf.text(kept)) and not text.isascii():
            return SafeContent(PLAIN, [text.encode("utf-8-sig")])  # a host does not know its encoding
        return present(self._shelf, self.version, kept, link)

    def _inline(self, kept: Kept) -> str:
        try:
            content = safe_display.content_of(self._shelf.load(kept))
            return f"data:{_SVG};base64,{base64.b64encode(content).decode()}"
        except ContentError:
            return NOTHING

    def _links(self, kept: Kept) -> SafeContent:
        self._file(kept, outside := dict[str, int]())
        return _page("outside.html", links=outside, report=f"../{INDEX}")

    def _view(self, held: Held, home: str | None = None) -> str:
        """By the viewer, by our replay at this address or beside the report, or by a service."""
        shown, elsewhere = self.version.shown(held.final_url), (copy.link for copy in held.ready)
        ours = f"{home or ''}{FILES}/{_name(shown)}" if shown and home != "" else ""
        return str(self._entry.links["views"].get(held.url) or ours or next(filter(None, elsewhere), ""))


def _page(template: str, **values: object) -> SafeContent:
    return SafeContent(HTML, [templates.get_template(template).render(values).encode(errors="replace")])


def _name(kept: Kept) -> str:
    """Nothing of a URL is in it but a harmless ending."""
    if kept.kind in _USES or kept.mime == _SVG:
        ending = "css" if kept.kind == Kind.STYLE else "html"
    else:
        written = "" if kept.kind == Kind.SCREENSHOT else urls.path(kept.url).lower().rpartition(".")[2]
        is_text = kept.mime.startswith("text/") or kept.mime.endswith(("json", "xml", "javascript"))
        endings = (kept.mime.rpartition("/")[2], written)
        ending = next(filter(_HARMLESS.fullmatch, endings), "txt" if is_text else "bin")
    return f"{hashlib.sha256(kept.id.encode()).hexdigest()[:16]}.{ending}"
