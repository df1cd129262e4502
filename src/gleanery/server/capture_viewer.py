"""Any capture as one sealed document: whatever the archive has of its parts is put inside it."""

import base64
from dataclasses import dataclass

from gleanery.engine import safe_display
from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, NotFoundError, WorkspaceError
from gleanery.model.request import Json, fingerprint
from gleanery.model.units import MB
from gleanery.page import selector_suggestions
from gleanery.page.rewrite import NOTHING, Use, rewrite_html
from gleanery.store import captures, runs
from gleanery.workspace.folder import Workspace

MOST_BYTES = 20 * MB  # of parts, in one page
MOST_PARTS = 500
MAX_NESTING = 4


def find(workspace: Workspace, capture: str) -> captures.StoredCapture:
    with workspace.store.read() as db:
        if stored := captures.by_id(db, [capture]).get(capture):
            return stored
    raise NotFoundError(f"there is no capture {capture}.")


def load(workspace: Workspace, capture: str) -> Capture:
    if (stored := find(workspace, capture)).erased or not stored.segment:
        raise NotFoundError(
            "this evidence was erased." if stored.erased else f"no response came: {stored.reason}."
        )
    return workspace.load(stored)


def described(workspace: Workspace, capture: str) -> Json:
    stored = find(workspace, capture)
    with workspace.store.read() as db:
        run = runs.get(db, captures.run_of(db, capture))
    found = workspace.cite(stored) | {"run": run.id, "job": run.job}
    if stored.erased or not stored.segment:
        return found | {"reason": stored.reason}
    head = workspace.load(stored).head.raw.decode("latin-1").strip()
    return found | {"reason": stored.reason, "type": stored.mime, "size": stored.size, "head": head}


def recent(workspace: Workspace, limit: int = 30) -> list[Json]:
    """Pages to work on."""
    with workspace.store.read() as db:
        found = captures.newest(db, 2000)
    pages = (one for one in found if one.status == 200 and not one.erased and "html" in one.mime)
    return [workspace.cite(one) for one in {one.url: one for one in reversed(list(pages))}.values()][::-1][
        :limit
    ]


def sealed(workspace: Workspace, capture: str) -> SafeContent:
    """Its elements are numbered, for the workbench. Raises ContentError."""
    found = load(workspace, capture)
    found.content = next(iter(found.decoded(safe_display.MAX_MARKUP)), b"") if not found.head.mime else b""
    parts = _Parts(workspace, found.time)
    if (use := safe_display.use_of(found)) is Use.FRAME:
        selector_suggestions.number(page := safe_display.page_of(found))
        return SafeContent(HTML, [rewrite_html(page, parts.link).encode(errors="replace")])
    if use is Use.STYLE or found.head.mime.endswith(("json", "csv", "javascript", "/xml")):
        return SafeContent(
            f"text/plain; charset={found.head.charset or 'utf-8'}", [safe_display.content_of(found)]
        )
    return safe_display.show(found, Use.OTHER, parts.link)


@dataclass(slots=True)
class _Parts:
    workspace: Workspace
    time: float
    room: int = MOST_BYTES
    asked: int = 0
    nesting: int = 0

    def link(self, url: str, use: Use) -> str:
        if use is Use.LINK:
            return "#"
        self.nesting += 1
        try:
            found = self._nearest(url) if use is not Use.SCRIPT and self.nesting <= MAX_NESTING else None
            if found is None:
                return "" if use is Use.SPRITE else NOTHING
            shown = safe_display.show(
                found, use if use is Use.STYLE else safe_display.use_of(found), self.link
            )
            content = (
                b"".join(shown.chunks)
                if use is Use.STYLE or shown.type == HTML
                else safe_display.content_of(found)
            )
        except (ContentError, WorkspaceError):
            return NOTHING
        finally:
            self.nesting -= 1
        self.room -= len(content)
        if use is Use.SPRITE:
            return content.decode(errors="replace")
        return (
            f"data:{shown.type.replace(' ', '').replace(',', '')};base64,{base64.b64encode(content).decode()}"
        )

    def _nearest(self, url: str) -> Capture | None:
        while (asked := self.asked + 1) <= MOST_PARTS:
            self.asked = asked
            with self.workspace.store.read() as db:
                stored = captures.nearest(db, fingerprint(url), url, self.time)
            if stored is None or stored.size > self.room:
                break
            if not (found := self.workspace.load(stored)).head.location:
                return found
            url = urls.fetchable(found.head.location, url) or ""
        return None
