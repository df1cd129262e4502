"""Showing a capture in the browser as one document, with its archived images and styles inlined."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

from gleanery.engine import safe_display
from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, NotFoundError, WorkspaceError
from gleanery.model.request import Json, fingerprint
from gleanery.model.units import MB
from gleanery.page.document import looks_like_html
from gleanery.page.formats import binary_files, readers
from gleanery.page.replay import excerpts, value_marks
from gleanery.page.replay.rewrite import EMPTY_URL, UrlUse, rewrite_html
from gleanery.page.replay.value_marks import Wanted
from gleanery.page.selectors import selector_suggestions
from gleanery.store import captures, runs
from gleanery.workspace.folder import Workspace

MAX_INLINED_BYTES = 20 * MB  # of the resources that are inlined in one page
MAX_LOOKUPS = 500
MAX_NESTING = 4
TIMEOUT = 60  # seconds for showing one capture

_NOTHING = Wanted("")


def find(workspace: Workspace, capture: str) -> captures.StoredCapture:
    """Return the store's row for a capture's id, or raise NotFoundError."""
    with workspace.store.read() as db:
        if stored := captures.by_id(db, [capture]).get(capture):
            return stored
    raise NotFoundError(f"there is no capture {capture}.")


def load(workspace: Workspace, capture: str) -> Capture:
    """Return a capture with its body. Raise NotFoundError if it is unknown, erased or had no response."""
    if (stored := find(workspace, capture)).erased or not stored.segment:
        raise NotFoundError(
            "this evidence was erased." if stored.erased else f"no response came: {stored.reason}."
        )
    return workspace.load(stored)


def describe(workspace: Workspace, capture: str) -> Json:
    """Return a capture's citation and run and, if it has a response, that response's headers."""
    stored = find(workspace, capture)
    with workspace.store.read() as db:
        run = runs.get(db, captures.run_of(db, capture))
    citation = workspace.cite(stored) | {"run": run.id, "job": run.job}
    if stored.erased or not stored.segment:
        return citation | {"reason": stored.reason}
    head = workspace.load(stored).head.raw.decode("latin-1").strip()
    return citation | {"reason": stored.reason, "type": stored.mime, "size": stored.size, "head": head}


def recent(workspace: Workspace, limit: int = 30) -> list[Json]:
    """Return citations of the HTML pages that were captured last, one for each URL."""
    with workspace.store.read() as db:
        newest = captures.newest(db, 2000)
    pages = [
        stored for stored in newest if stored.status == 200 and not stored.erased and "html" in stored.mime
    ]
    by_url = {stored.url: stored for stored in reversed(pages)}
    return [workspace.cite(stored) for stored in reversed(by_url.values())][:limit]


def self_contained(workspace: Workspace, capture: str, wanted: Wanted = _NOTHING) -> SafeContent:
    """Return a capture in a form that is safe to show and requests nothing, with a value marked in it.

    A page's elements are numbered, so that a click can be traced. Where a page does not show the value, as
    with one from its metadata, its source is returned. Raise ContentError if the body cannot be decoded.
    """
    loaded = load(workspace, capture)
    loaded.content = next(iter(loaded.decoded(safe_display.MAX_MARKUP)), b"") if not loaded.head.mime else b""
    inliner = _Inliner(workspace, loaded.time)
    if loaded.head.mime.startswith(("image/", "audio/", "video/")):
        return safe_display.show(loaded, UrlUse.OTHER, inliner.link)
    loaded.content = safe_display.content_of(loaded)
    if form := binary_files.format_of(loaded.content):
        return _as_page(excerpts.of_file(binary_files.read(loaded, form), wanted))
    text = readers.decode_json(loaded.content, loaded.head.charset)
    if readers.is_json(loaded.content, loaded.head.mime):
        return _as_page(excerpts.of_json(text, wanted))
    if safe_display.use_of(loaded) is UrlUse.FRAME or looks_like_html(loaded.content):
        page = safe_display.page_of(loaded, guesses=False)  # as its definition reads it
        selector_suggestions.number_elements(page)
        if value_marks.mark(page, wanted) or not wanted.text or wanted.text not in text:
            return _as_page(rewrite_html(page, inliner.link))
    return _as_page(excerpts.of_lines(text.splitlines(), wanted))


def read_marked(folder: Path, capture: str, wanted: Wanted) -> tuple[str, bytes]:
    """Return the type and the body of `self_contained`. It is for a helper process, as a PDF can hang."""
    with Workspace(folder) as workspace:
        shown = self_contained(workspace, capture, wanted)
        return shown.type, b"".join(shown.chunks)


def is_viewable(mime: str) -> bool:
    """Return whether `self_contained` is likely to show a capture of this media type."""
    return not mime or bool(re.search(r"^(text|image)/|json|xml$|pdf|csv|sheet|excel|octet-stream", mime))


def _as_page(markup: str) -> SafeContent:
    return SafeContent(HTML, [markup.encode(errors="replace")])


@dataclass(slots=True)
class _Inliner:
    """A rewriter of a page's URLs into data URLs, from the captures that are nearest to `time`."""

    workspace: Workspace
    time: float
    bytes_left: int = MAX_INLINED_BYTES
    lookups: int = 0
    nesting: int = 0

    def link(self, url: str, use: UrlUse) -> str:
        """Return what replaces a URL in the page: its archived content, or a value that loads nothing."""
        if use is UrlUse.LINK:
            return "#"
        self.nesting += 1
        try:
            capture = self._nearest(url) if use is not UrlUse.SCRIPT and self.nesting <= MAX_NESTING else None
            if capture is None:
                return "" if use is UrlUse.SPRITE else EMPTY_URL
            shown = safe_display.show(
                capture, use if use is UrlUse.STYLE else safe_display.use_of(capture), self.link
            )
            content = (
                b"".join(shown.chunks)
                if use is UrlUse.STYLE or shown.type == HTML
                else safe_display.content_of(capture)
            )
        except (ContentError, WorkspaceError):
            return EMPTY_URL
        finally:
            self.nesting -= 1
        self.bytes_left -= len(content)
        if use is UrlUse.SPRITE:
            return content.decode(errors="replace")
        media_type = shown.type.replace(" ", "").replace(",", "")
        return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

    def _nearest(self, url: str) -> Capture | None:
        while self.lookups < MAX_LOOKUPS:
            self.lookups += 1
            with self.workspace.store.read() as db:
                stored = captures.nearest(db, fingerprint(url), url, self.time)
            if stored is None or stored.size > self.bytes_left:
                break
            if not (capture := self.workspace.load(stored)).head.location:
                return capture
            url = urls.fetchable(capture.head.location, url) or ""
        return None
