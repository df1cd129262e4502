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
from typing import TYPE_CHECKING, NamedTuple

from gleanery.fetch.rendering.result import Lookup, Rendering
from gleanery.model.capture import Capture
from gleanery.model.errors import MissingExtraError
from gleanery.model.extras import require
from gleanery.model.request import QueuedRequest
from gleanery.model.settings import Settings

if TYPE_CHECKING:
    from playwright import async_api as playwright

    from gleanery.fetch.rendering.tab import Tab

MAX_WAITING_TABS = 6  # each takes about 100 MB
STALE_SECONDS = 600  # after which a waiting tab is the first to be closed, since its page may never return

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_PROGRAMS = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")]
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]


def find_chromium() -> str:
    """Return the path of the system's Chromium. Raise MissingExtraError if it or Playwright is missing."""
    require("playwright", "browser", "rendering")
    named = os.environ.get("GLEANERY_BROWSER")
    for name in [named] if named else [*_PROGRAMS, *_MAC_PROGRAMS]:
        if path := shutil.which(name):
            return path
    raise MissingExtraError(
        "rendering needs Chromium or Chrome. Install one, or set GLEANERY_BROWSER to its path."
    )


class _WaitingTab(NamedTuple):
    tab: "Tab"
    steps: int
    since: float

    def worth(self) -> tuple[bool, int, float]:
        """Return a key by which the tab that is cheapest to lose comes first."""
        return time.monotonic() - self.since < STALE_SECONDS, self.steps, -self.since


class Browser:
    """A headless Chromium, which is started when the first page is rendered."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._driver: playwright.Playwright | None = None
        self._chromium: playwright.Browser | None = None
        self._waiting: dict[tuple[int, str], _WaitingTab] = {}  # by the ids of the request and its source

    async def close(self) -> None:
        """Stop Chromium, if it was started."""
        await self._close_tabs(keep=0)
        if self._driver:
            await self._driver.stop()

    async def render(self, queued: QueuedRequest, source: Capture, lookup: Lookup) -> Rendering:
        """Run the page in `source` for one more round, and answer its requests through `lookup`.

        A failure or a timeout of the browser is returned in the result's capture.
        """
        request, key = queued.request, (queued.id, source.id)
        try:
            program = find_chromium()
        except MissingExtraError as error:
            return Rendering.of_failure(request, str(error).removesuffix("."))
        from playwright.async_api import Error

        from gleanery.fetch.rendering.tab import Tab

        try:
            chromium = await self._started(program)
        except Error as error:
            return Rendering.of_failure(request, f"the browser failed: {error.message.splitlines()[0]}")
        waiting = self._waiting.pop(key, None)
        tab = waiting.tab if waiting else Tab(chromium, request, source, lookup, self._settings)
        try:
            rendering = await tab.advance(queued.attempts)
        except BaseException:  # such as a stop, which cancels this task and not the tab's
            await tab.close()
            raise
        if rendering.missing:
            self._waiting[key] = _WaitingTab(tab, rendering.steps, time.monotonic())
            await self._close_tabs(keep=MAX_WAITING_TABS)
        return rendering

    async def _started(self, program: str) -> "playwright.Browser":
        from playwright.async_api import async_playwright

        self._driver = self._driver or await async_playwright().start()
        if not self._chromium or not self._chromium.is_connected():
            await self._close_tabs(keep=0)
            self._chromium = await self._driver.chromium.launch(
                executable_path=program,
                args=FLAGS,
                chromium_sandbox=os.geteuid() != 0,  # Chromium has no sandbox for root
                handle_sigint=False,
            )
        return self._chromium

    async def _close_tabs(self, keep: int) -> None:
        while len(self._waiting) > keep:
            cheapest = min(self._waiting, key=lambda key: self._waiting[key].worth())
            await self._waiting.pop(cheapest).tab.close()
