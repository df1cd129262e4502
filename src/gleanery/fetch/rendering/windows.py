"""The browser's windows, of which each serves the pages of one origin in turn.

Opening a window and starting its renderer costs more than most pages do. So a window is used again, once it
holds nothing of its last page but the scripts, styles, pictures and fonts in its cache.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field

from gleanery.fetch.chromium.process import Chromium
from gleanery.fetch.chromium.route import Route
from gleanery.fetch.chromium.time_limit import RENDERER
from gleanery.fetch.chromium.window import Window
from gleanery.model.errors import BrowserError

MAX_IDLE = 3  # windows, of about 100 MB each
MAX_PAGES = 100  # in one window, since a renderer does not give all its memory back

_CLEARING_SECONDS = 10  # after which a window is closed instead, which loses nothing
_ENDING_POLLS, _POLL_SECONDS = 4, 0.02  # after which an empty page is loaded instead, which loses nothing
_BLANK_PATH = "/.gleanery-blank"
_IS_LEFT = "window[Symbol.for('gleanery.left')]"
_LEAVE_ADDRESS = f"""url => new URL(url).href.split("#")[0] === location.href.split("#")[0]
  && history.replaceState(null, "", "{_BLANK_PATH}")"""


@dataclass(slots=True, eq=False)
class OriginWindow:
    """A window, and what it has kept from the pages that it showed."""

    window: Window
    origin: str
    pages: int = 0  # that it has finished
    cached: dict[str, str] = field(default_factory=dict)  # the kind of each response that it may keep, by URL
    renderers: set[int] = field(default_factory=set)  # the ids of its processes, as far as they are known

    async def make_ready_for(self, url: str) -> None:
        """Change the address of a cleared window if it is this URL's, which would not be loaded afresh."""
        await self.window.evaluate(_LEAVE_ADDRESS, url)


class Windows:
    """Lends out the windows of one browser."""

    def __init__(self, chromium: Chromium) -> None:
        self.chromium = chromium
        self._open: list[OriginWindow] = []
        self._idle: list[OriginWindow] = []  # the one that was used last comes last

    def take_idle(self, origin: str) -> OriginWindow | None:
        """Return a cleared window that has shown only pages of this origin, if there is one."""
        found = next((idle for idle in reversed(self._idle) if idle.origin == origin), None)
        if found:
            self._idle.remove(found)
        return found

    async def open(self, origin: str) -> OriginWindow:
        """Return a new window."""
        self._open.append(opened := OriginWindow(await Window.open(self.chromium), origin))
        return opened

    async def give_back(self, used: OriginWindow, *, is_finished: bool) -> None:
        """Clear a window for its origin's next page, or close it if anything might remain."""
        used.pages += 1
        try:
            # A frame or a popup of another origin has storage of its own.
            if used.pages >= MAX_PAGES or used.window.origins != {used.origin}:
                return self.close(used)
            async with asyncio.timeout(_CLEARING_SECONDS):
                await _clear(used.window, used.origin, is_finished)
        except (BrowserError, TimeoutError):
            return self.close(used)
        if used.window.origins != {used.origin}:  # the page did so as it left
            return self.close(used)
        self.note_renderers(used)
        self._idle.append(used)
        return self.close(self._idle.pop(0)) if len(self._idle) > MAX_IDLE else None

    def close(self, used: OriginWindow) -> None:
        """Close a window that was taken."""
        self._open.remove(used)
        used.window.close()

    def note_renderers(self, used: OriginWindow) -> None:
        """Count the renderers of no other window as this one's, since it alone has been running."""
        renderers = {process.pid for process in self.chromium.processes() if RENDERER in process.command}
        used.renderers = renderers - self.renderers_of_others(used)

    def renderers_of_others(self, used: OriginWindow | None) -> set[int]:
        """Return the ids of the processes that are known to belong to other windows."""
        return {pid for other in self._open if other is not used for pid in other.renderers}


async def _clear(window: Window, origin: str, is_finished: bool) -> None:
    """Leave the page first, since it may store something as it goes."""
    window.stop_routing()
    # A page that waits for a response may run no script until it has that.
    if not (is_finished and await _end_document(window)):
        await _load_empty_page(window, origin)
    await window.evaluate("(sessionStorage.clear(), (name = ''))")
    await window.session.send("Page.resetNavigationHistory")
    await window.session.send("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
    await window.storage("clearCookies")


async def _end_document(window: Window) -> bool:
    """Put an empty document in the page's place, and return whether its policy has allowed that.

    A `javascript:` URL ends a document with its scripts and workers, for a fraction of a navigation's CPU.
    """
    await window.evaluate(f"""void ({_IS_LEFT} = true, location.href = "javascript:''")""")
    for _ in range(_ENDING_POLLS):
        await asyncio.sleep(_POLL_SECONDS)
        with contextlib.suppress(BrowserError):  # the document ended during the question
            if await window.evaluate(f"!{_IS_LEFT}"):
                return True
    return False


async def _load_empty_page(window: Window, origin: str) -> None:
    """Load one of the same origin, because about:blank would get another renderer and an empty cache."""

    async def answer(route: Route) -> None:
        if route.is_navigation and route.url == origin + _BLANK_PATH:
            await route.fulfil(200, [("content-type", "text/html")])
        else:
            route.abort()

    window.router = answer
    await window.load(origin + _BLANK_PATH)
    if await window.evaluate("location.pathname") != _BLANK_PATH:
        raise BrowserError("the page would not leave")
