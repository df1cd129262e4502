"""Showing a capture in the browser as one document, with its archived images and styles inlined."""

import base64
from dataclasses import dataclass

from gleanery.engine import safe_display
from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, NotFoundError, WorkspaceError
from gleanery.model.request import Json, fingerprint
from gleanery.model.units import MB
from gleanery.page.replay.rewrite import EMPTY_URL, UrlUse, rewrite_html
from gleanery.page.selectors import selector_suggestions
from gleanery.store import captures, runs
from gleanery.workspace.folder import Workspace

MAX_INLINED_BYTES = 20 * MB  # of the resources that are inlined in one page
MAX_LOOKUPS = 500
MAX_NESTING = 4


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


def self_contained(workspace: Workspace, capture: str) -> SafeContent:
    """Return a capture in a form that is safe to show and requests nothing.

    A page's elements are numbered for the workbench. Raise ContentError if the body cannot be decoded.
    """
    loaded = load(workspace, capture)
    loaded.content = next(iter(loaded.decoded(safe_display.MAX_MARKUP)), b"") if not loaded.head.mime else b""
    inliner = _Inliner(workspace, loaded.time)
    if (use := safe_display.use_of(loaded)) is UrlUse.FRAME:
        page = safe_display.page_of(loaded, guesses=False)  # as its definition reads it
        selector_suggestions.number_elements(page)
        return SafeContent(HTML, [rewrite_html(page, inliner.link).encode(errors="replace")])
    if use is UrlUse.STYLE or loaded.head.mime.endswith(("json", "csv", "javascript", "/xml")):
        return SafeContent(
            f"text/plain; charset={loaded.head.charset or 'utf-8'}", [safe_display.content_of(loaded)]
        )
    return safe_display.show(loaded, UrlUse.OTHER, inliner.link)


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
