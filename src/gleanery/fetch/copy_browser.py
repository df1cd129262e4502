"""Opening the copies of pages in Chromium, with a function as its only network, to see what they show.

One browser and one window serve page after page. They run in a thread of their own, since the caller's thread
may have an event loop already.
"""

import asyncio
import base64
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from gleanery.fetch.chromium import screenshots
from gleanery.fetch.chromium.process import Chromium
from gleanery.fetch.chromium.route import Route
from gleanery.fetch.chromium.time_limit import OverTimeError, TimeLimit
from gleanery.fetch.chromium.window import HEIGHT, Window
from gleanery.fetch.rendering import appearance
from gleanery.fetch.rendering.snapshot import MAX_HEIGHT
from gleanery.fetch.rendering.windows import MAX_PAGES
from gleanery.model import urls
from gleanery.model.errors import BrowserError, ContentError
from gleanery.model.survey import Box, Survey
from gleanery.model.units import duration

ORIGIN = "http://copy.invalid/"  # where the files seem to be
TIME_LIMIT = 120  # seconds of CPU, for opening one copy and for comparing one pair of screenshots

Files = Callable[[str], tuple[str, bytes] | None]  # returns the type and the content at a path
T = TypeVar("T")

_HTML = "text/html; charset=utf-8"
_LIKENESS = (Path(__file__).with_name("rendering") / "likeness.js").read_text()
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
        self._chromium: Chromium | None = None
        self._window: Window | None = None
        self._opened = 0  # the number of copies that this window has shown
        self._place: tuple[str, str] | None = None  # the folder and the fragment of its page's address

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._chromium:
            self._run(self._chromium.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def open(self, path: str, live: Survey) -> Survey:
        """Return the survey of the copy at a path and fragment, once it is scrolled as the live page was."""
        if self._opened >= MAX_PAGES:
            self._loop.call_soon_threadsafe(self._close_window)
        return self._call(lambda window: self._open(window, path, live))

    def screenshot(self, *, whole: bool) -> bytes:
        """Return a screenshot of the open copy, or only of its first window, which is much cheaper."""
        return self._call(lambda window: screenshots.of_page(window, MAX_HEIGHT if whole else HEIGHT))

    def compare(
        self, live: bytes, copy: bytes, ignored: Sequence[Box], boxes: Sequence[Box]
    ) -> list[Likeness]:
        """Return the likeness of two screenshots outside `ignored`: as a whole, and then in each box."""
        given = {"live": _base64(live), "copy": _base64(copy), "ignored": ignored, "boxes": boxes}
        return list(map(Likeness._make, self._call(lambda window: window.evaluate(_LIKENESS, given))))

    def _call(self, step: Callable[[Window], Awaitable[T]]) -> T:
        try:
            return self._run(self._in_window(step))
        except OverTimeError:
            raise ContentError(f"the browser took over {duration(TIME_LIMIT)}") from None
        except BrowserError as error:
            raise ContentError(f"the browser failed: {error}") from None

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C it is still running

    async def _in_window(self, step: Callable[[Window], Awaitable[T]]) -> T:
        chromium = await self._started()
        try:
            async with TimeLimit(chromium, TIME_LIMIT).applied():
                if not self._window:
                    self._window = await Window.open(chromium)
                    self._window.router = self._answer
                return await step(self._window)
        except BrowserError:
            self._close_window()  # it may be stuck, so the next copy gets another
            raise

    async def _open(self, window: Window, path: str, live: Survey) -> Survey:
        self._opened += 1
        await self._show(window, path)
        await window.evaluate(_SETTLE, live.scroll)
        if (survey := await appearance.survey(window, live)) is None:
            raise ContentError("the browser could not read its copy")
        return survey

    async def _show(self, window: Window, path: str) -> None:
        """Load a copy, without a navigation if its links mean the same at the present address.

        That saves a third of a check's CPU. No copy has a script that could leave anything to the next.
        """
        name, _, fragment = path.partition("#")
        file = self._files(unquote(name))
        place = (name.rpartition("/")[0], fragment) if file and file[0] == _HTML else None
        if file and place and place == self._place:
            await window.replace_markup(file[1].decode(errors="replace"))
        else:
            await window.load(ORIGIN + path)
        self._place = place

    async def _started(self) -> Chromium:
        # One that never answered would only fail again for each page.
        if self._chromium and self._chromium.session.ended and self._chromium.has_answered:
            self._close_window()
            await self._chromium.close()
            self._chromium = None
        self._chromium = self._chromium or await Chromium.start(self._program)
        return self._chromium

    def _close_window(self) -> None:
        if self._window:
            self._window.close()
        self._window, self._opened, self._place = None, 0, None

    async def _answer(self, route: Route) -> None:
        try:
            if route.url.startswith(ORIGIN) and (file := self._files(unquote(urls.path(route.url)[1:]))):
                await route.fulfil(200, [("content-type", file[0])], file[1], caches=True)
        finally:  # a request that is never answered would hold the page up
            if not route.is_answered:
                route.abort()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
