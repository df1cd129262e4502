"""Run a page's scripts in Chromium, with the archive as its only network.

The browser fetches nothing. Requests that the archive cannot answer are returned to the caller, which
fetches them like any others and then asks for the next round. So they obey robots.txt, the delays and the
limits, and are archived. Meanwhile the page's tab stays open, with its clock stopped.

A page whose tab was lost starts again, and is answered from the archive up to where it was. The clock and
the random numbers are the same each time, so that it asks for the same URLs.
"""

import os
import shutil
import time
from typing import NamedTuple

from gleanery.fetch.chromium.process import Chromium
from gleanery.fetch.rendering.result import Lookup, Rendering
from gleanery.fetch.rendering.tab import Tab
from gleanery.fetch.rendering.windows import Windows
from gleanery.model.capture import Capture
from gleanery.model.errors import BrowserError, MissingExtraError
from gleanery.model.request import QueuedRequest
from gleanery.model.settings import Settings

MAX_WAITING_TABS = 6  # each takes about 100 MB
STALE_SECONDS = 600  # after which a waiting tab is the first to be closed, since its page may never return

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_PROGRAMS = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")]


def find_chromium() -> str:
    """Return the path of the system's Chromium. Raise MissingExtraError if there is none."""
    named = os.environ.get("GLEANERY_BROWSER")
    for name in [named] if named else [*_PROGRAMS, *_MAC_PROGRAMS]:
        if path := shutil.which(name):
            return path
    raise MissingExtraError(
        "rendering needs Chromium or Chrome. Install one, or set GLEANERY_BROWSER to its path."
    )


class _WaitingTab(NamedTuple):
    tab: Tab
    steps: int
    since: float

    def worth(self) -> tuple[bool, int, float]:
        """Return a key by which the tab that is cheapest to lose comes first."""
        return time.monotonic() - self.since < STALE_SECONDS, self.steps, -self.since


class Browser:
    """A headless Chromium, which is started when the first page is rendered."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._windows: Windows | None = None
        self._waiting: dict[tuple[int, str], _WaitingTab] = {}  # by the ids of the request and its source

    async def close(self) -> None:
        """Stop Chromium, if it was started."""
        waiting, self._waiting = self._waiting, {}
        for one in waiting.values():
            await one.tab.close()
        if windows := self._windows:
            self._windows = None
            await windows.chromium.close()

    async def render(self, queued: QueuedRequest, source: Capture, lookup: Lookup) -> Rendering:
        """Run the page in `source` for one more round, and answer its requests through `lookup`.

        A failure or a timeout of the browser is returned in the result's capture.
        """
        request, key = queued.request, (queued.id, source.id)
        try:
            windows = await self._started()
        except MissingExtraError as error:
            return Rendering.of_failure(request, str(error).removesuffix("."))
        except BrowserError as error:
            return Rendering.of_failure(request, f"the browser failed: {error}")
        waiting = self._waiting.pop(key, None)
        tab = waiting.tab if waiting else Tab(windows, request, source, lookup, self._settings)
        try:
            rendering = await tab.advance(queued.attempts)
        except BaseException:  # such as a stop, which cancels this task and not the tab's
            await tab.close()
            raise
        if rendering.missing:
            self._waiting[key] = _WaitingTab(tab, rendering.steps, time.monotonic())
            await self._close_tabs(keep=MAX_WAITING_TABS)
        else:
            await tab.leave()
        return rendering

    async def _started(self) -> Windows:
        if not self._windows or self._windows.chromium.session.ended:
            await self.close()
            user_agent, whole_pages = self._settings.user_agent, self._settings.whole_pages
            self._windows = Windows(
                await Chromium.start(find_chromium(), user_agent, takes_screenshots=whole_pages)
            )
        return self._windows

    async def _close_tabs(self, keep: int) -> None:
        while len(self._waiting) > keep:
            cheapest = min(self._waiting, key=lambda key: self._waiting[key].worth())
            await self._waiting.pop(cheapest).tab.leave()
