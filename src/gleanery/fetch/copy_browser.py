"""Opening the copies of pages in Chromium, with a function as its only network, to see what they show.

One browser and one tab serve page after page. They run in a thread of their own, since the caller's thread
may have an event loop already.
"""

import asyncio
import base64
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from playwright import async_api as playwright

from gleanery.fetch.browser import FLAGS
from gleanery.fetch.rendering import appearance
from gleanery.fetch.rendering.snapshot import MAX_HEIGHT, WINDOW
from gleanery.model import urls
from gleanery.model.errors import ContentError
from gleanery.model.survey import Box, Survey
from gleanery.model.units import duration

ORIGIN = "http://copy.invalid/"  # where the files seem to be
TIME_LIMIT = 120  # seconds, for opening one copy and for comparing one pair of screenshots
PAGES_PER_TAB = 100  # Playwright remembers each request until its tab is closed

Files = Callable[[str], tuple[str, bytes] | None]  # returns the type and the content at a path
T = TypeVar("T")

_LIKENESS = (Path(__file__).with_name("rendering") / "likeness.js").read_text()
_CACHED = {"name": "Cache-Control", "value": "max-age=86400"}
_SETTLE = "([left, top]) => document.fonts.ready.then(() => scrollTo({left, top, behavior: 'instant'}))"


class Likeness(NamedTuple):
    """How many segments of a live screenshot are found in the copy's, and how many are not."""

    found: int
    lost: int

    @property
    def share(self) -> float:
        """The share that is found, which is 1 if there was nothing to find."""
        return self.found / (self.found + self.lost) if self.lost else 1


class CopyBrowser:
    """A headless Chromium that starts with the first copy. Use it in a `with` statement.

    Its methods raise ContentError if the browser fails or takes too long.
    """

    def __init__(self, program: str, files: Files) -> None:
        self._program, self._files = program, files
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._driver: playwright.Playwright | None = None
        self._chromium: playwright.Browser | None = None
        self._tab: playwright.Page | None = None
        self._opened = 0  # the number of copies that this tab has shown
        self._launch_failure = ""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(ContentError):
            self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def open(self, path: str, scroll: tuple[int, int]) -> Survey:
        """Show the copy at a path, which may have a fragment, and return its survey."""
        return self._call(self._open(path, scroll))

    def screenshot(self, *, whole: bool) -> bytes:
        """Return a screenshot of the open copy, or only of its first window, which is much cheaper."""
        return self._call(self._screenshot(whole))

    def compare(
        self, live: bytes, copy: bytes, ignored: Sequence[Box], boxes: Sequence[Box]
    ) -> list[Likeness]:
        """Return the likeness of two screenshots outside `ignored`: as a whole, and then in each box."""
        given = {"live": _base64(live), "copy": _base64(copy)}
        return self._call(self._compare(given | {"ignored": list(ignored), "boxes": list(boxes)}))

    def _call(self, step: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(step, TIME_LIMIT), self._loop)
        try:
            return future.result()
        except (TimeoutError, playwright.Error) as error:
            self._opened = PAGES_PER_TAB  # the tab may be stuck, so the next copy gets another
            if isinstance(error, playwright.Error):
                raise ContentError(f"the browser failed: {error.message.splitlines()[0]}") from None
            raise ContentError(f"the browser took over {duration(TIME_LIMIT)}") from None
        finally:
            future.cancel()  # after Ctrl-C it is still running

    async def _open(self, path: str, scroll: tuple[int, int]) -> Survey:
        tab = await self._ready_tab()
        self._opened += 1
        await tab.goto(ORIGIN + path)
        await tab.evaluate(_SETTLE, list(scroll))
        if (survey := await appearance.survey(tab)) is None:
            raise ContentError("the browser could not read its copy")
        return survey

    async def _screenshot(self, whole: bool) -> bytes:
        tab = self._tab or await self._ready_tab()
        return await (appearance.screenshot(tab, WINDOW["width"], MAX_HEIGHT) if whole else tab.screenshot())

    async def _compare(self, given: dict[str, Any]) -> list[Likeness]:
        tab = self._tab or await self._ready_tab()
        return list(map(Likeness._make, await tab.evaluate(_LIKENESS, given)))

    async def _ready_tab(self) -> playwright.Page:
        if self._tab and self._opened < PAGES_PER_TAB:
            return self._tab
        if used := self._tab:
            self._tab = None
            with contextlib.suppress(playwright.Error):
                await used.context.close()
        chromium = await self._started()
        context = await chromium.new_context(viewport=WINDOW, service_workers="block", accept_downloads=False)
        context.set_default_timeout(0)  # TIME_LIMIT applies
        self._tab, self._opened = await context.new_page(), 0
        return self._tab

    async def _started(self) -> playwright.Browser:
        if self._launch_failure:  # it would only fail again for each page
            raise playwright.Error(self._launch_failure)
        self._driver = self._driver or await playwright.async_playwright().start()
        if not self._chromium or not self._chromium.is_connected():
            try:
                self._chromium = await self._driver.chromium.launch(
                    executable_path=self._program,
                    args=FLAGS,
                    chromium_sandbox=os.geteuid() != 0,
                    handle_sigint=False,
                )
            except playwright.Error as error:
                self._launch_failure = error.message
                raise
            # Playwright's own routes turn the cache off, and then each page parses its style sheets anew.
            session = await self._chromium.new_browser_cdp_session()
            session.on("Fetch.requestPaused", lambda paused: self._answer(session, paused))
            await session.send("Fetch.enable")
        return self._chromium

    async def _answer(self, session: playwright.CDPSession, paused: Any) -> None:
        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        command, answer = "Fetch.failRequest", dict[str, Any](errorReason="Failed")
        try:
            if url.startswith(ORIGIN) and (file := self._files(unquote(urls.path(url)[1:]))):
                headers = [{"name": "Content-Type", "value": file[0]}, _CACHED]
                answer = {"responseCode": 200, "responseHeaders": headers, "body": _base64(file[1])}
                command = "Fetch.fulfillRequest"
        finally:  # a request that is never answered would hold the page up
            with contextlib.suppress(playwright.Error):  # the page may be gone by now
                await session.send(command, request | answer)

    async def _close(self) -> None:
        if self._driver:
            await self._driver.stop()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
