"""One page in the browser, from its loading through its actions to its markup."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

from gleanery.fetch.chromium.time_limit import OverTimeError, TimeLimit
from gleanery.fetch.chromium.window import Window
from gleanery.fetch.rendering import snapshot, visitor
from gleanery.fetch.rendering.actor import SCRIPT_SECONDS, Actor, ShortfallError
from gleanery.fetch.rendering.network import MAX_PARTS, Network
from gleanery.fetch.rendering.result import Lookup, Rendering
from gleanery.fetch.rendering.windows import OriginWindow, Windows
from gleanery.model import actions, urls
from gleanery.model.capture import Capture
from gleanery.model.errors import BrowserError
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request
from gleanery.model.settings import Settings

MAX_ROUNDS = 12  # in which a page may ask for more while it loads. Each step of an action adds as many

_IDLE_SECONDS = 0.1  # without a request, after which a page counts as idle
_BLOCKED_SECONDS = 1.0  # without an answer, after which a page may be waiting for a response
_SCRIPTS = "".join(
    Path(__file__).with_name(f"{name}.js").read_text() for name in ("repeatable", "clock", "network")
)
_CLOCK = "window[Symbol.for('gleanery.clock')]"

T = TypeVar("T")


class _EndedError(Exception):
    """A rendering has ended without a page."""

    def __init__(self, result: Rendering) -> None:
        self.result = result


class Tab:
    """Renders one page in a task of its own, which pauses whenever the page lacks a response."""

    window: Window
    network: Network

    def __init__(
        self, windows: Windows, request: Request, source: Capture, lookup: Lookup, settings: Settings
    ) -> None:
        self._request, self._source, self._lookup, self._settings = request, source, lookup, settings
        self._windows = windows
        self._used: OriginWindow | None = None
        self._time_limit = TimeLimit(
            windows.chromium, settings.handler_timeout, lambda: windows.renderers_of_others(self._used)
        )
        self._time = 0  # on the page's clock, in milliseconds
        self._rounds = 0
        self._allowed_rounds = MAX_ROUNDS
        self._resumed = asyncio.Event()
        self._paused: asyncio.Future[Rendering] = asyncio.Future()
        self._task = asyncio.create_task(self._run())

    async def advance(self, rounds: int) -> Rendering:
        """Run the page until it is finished or lacks responses, as it has `rounds` times before."""
        self._rounds = rounds
        self._resumed.set()
        await asyncio.wait([self._task, self._paused], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            return self._task.result()
        paused, self._paused = self._paused, asyncio.Future()
        return paused.result()

    async def close(self) -> None:
        """End the rendering, wherever it stands, and close its window."""
        self._task.cancel()
        await asyncio.wait([self._task])
        self._close_window()

    async def leave(self) -> None:
        """End a rendering that has finished or is paused, and leave its window to another page."""
        used, self._used, is_finished = self._used, None, self._task.done()
        await self.close()
        if used:
            await self._windows.give_back(used, is_finished=is_finished)

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """Call a script's function in the page."""
        return await self.unblocked(self.window.evaluate(script, argument))

    async def unblocked(self, call: Coroutine[Any, Any, T]) -> T:
        """Return the result of a call into the page, and have the responses fetched that hold it up.

        A synchronous request stops all of a page's scripts, and a screenshot waits for fonts.
        """
        task = asyncio.create_task(call)
        try:
            while not (await asyncio.wait([task], timeout=_BLOCKED_SECONDS))[0]:
                if self.network.missing and self.network.requested == self.network.answered:
                    await self._pause()
            return task.result()
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()  # or asyncio would log one that came while the tab was paused

    async def run_clock(self, seconds: float, until: Callable[[], Awaitable[bool]] | None = None) -> bool:
        """Let so much time pass on the page's clock, and answer the requests that it makes.

        `until` is asked after each second. If it is met, the clock stops there and the result is true.
        """
        await self._wait_until_idle()
        while seconds > 0:
            await self.run_timers(min(seconds, 1))
            seconds -= 1
            if self.network.steps:  # a long wait is not the page's fault
                self._allowed_rounds += 1
                self._time_limit.restart()
            await self._wait_until_idle()
            if until and await until():
                return True
        return False

    async def run_timers(self, seconds: float) -> None:
        """Let so much time pass on the page's clock, without waiting for its requests."""
        length = round(1000 * seconds)
        self._time += length
        if self.network.steps:  # an action may lead to another page, whose clock must not go back
            await self._set_clock()
        await self.unblocked(self.window.evaluate_everywhere(f"{_CLOCK}.run({length})"))

    def renew_limits(self) -> None:
        """Start the limits on time and rounds afresh, within the page's loading."""
        self._allowed_rounds = max(self._allowed_rounds, self._rounds + MAX_ROUNDS)
        self._time_limit.restart()

    def begin_step(self) -> None:
        """Start the limits on time and requests afresh."""
        self.network.begin_step()
        self._allowed_rounds += MAX_ROUNDS
        self._time_limit.restart()

    async def _run(self) -> Rendering:
        try:
            async with self._time_limit.applied():
                return await self._render_in_any_window()
        except _EndedError as ended:
            return ended.result
        except ShortfallError as error:  # the page would not stop asking while it was being read
            return Rendering.of_failure(self._request, str(error))
        except BrowserError as error:
            self._close_window()
            reason = str(error) if isinstance(error, OverTimeError) else f"the browser failed: {error}"
            return Rendering.of_failure(self._request, reason)

    async def _render_in_any_window(self) -> Rendering:
        """Render the page, and do so again in a new window if earlier pages may have changed the result."""
        origin = urls.origin(self._request.url)
        if idle := self._windows.take_idle(origin):
            with contextlib.suppress(BrowserError):  # the renderer may have run out of memory
                rendering = await self._render(idle)
                cached = self.network.parts_from_cache
                if not cached or self.network.traffic.parts + cached <= MAX_PARTS:
                    return rendering
            self._close_window()
            self._time_limit.restart()
        return await self._render(await self._windows.open(origin))

    async def _prepare(self, used: OriginWindow) -> None:
        self._used, self.window = used, used.window
        if used.pages:
            await used.make_ready_for(self._request.url)
        self.network = Network(used, self._request, self._source, self._lookup, self._settings.whole_pages)
        self.window.router, self.window.on_popup = self.network.route, self.network.note_popup
        visit = visitor.init_script() if self._settings.whole_pages else ""
        await self.window.set_script("before the page", _SCRIPTS + visit)
        self._time = round(1000 * self._source.time)
        await self._set_clock()
        await self.network.set_cookies(self._request.cookies)

    async def _set_clock(self) -> None:
        await self.window.set_script("time", f"{_CLOCK}.set({self._time})")

    def _close_window(self) -> None:
        if used := self._used:
            self._used = None
            self._windows.close(used)

    async def _render(self, used: OriginWindow) -> Rendering:
        await self._prepare(used)
        left_out = await self._load()
        problem, shortfall = self.network.traffic.problem, ""
        if not problem:
            shortfall = await Actor(self).run(actions.decode(self._request.actions))
        capture = await snapshot.take(self, self._request, self._settings, shortfall, left_out)
        capture.used = await self.network.used()
        if problem:
            capture.failure = Failure(Kind.BROWSER, problem)
        return Rendering(capture, cookies=await self.network.cookies())

    async def _load(self) -> str:
        """Load the page, and return what a visit to it has left out."""
        await self.window.go_to(self._request.url)
        if self._settings.whole_pages:
            return await visitor.visit(self)
        await self.run_clock(SCRIPT_SECONDS)
        return ""

    async def _wait_until_idle(self) -> None:
        """Wait until the page has loaded, has all its responses and makes no more requests."""
        network = self.network
        while True:
            requested = network.requested
            await asyncio.sleep(_IDLE_SECONDS)
            if not requested == network.requested == network.answered:
                continue
            if network.missing:
                await self._pause()
            elif network.moved_to:
                raise _EndedError(Rendering(moved_to=network.moved_to, cookies=await network.cookies()))
            elif await self._has_loaded() and requested == network.requested:
                return

    async def _has_loaded(self) -> bool:
        """Return whether the page has loaded. The browser does not answer while the tab changes pages."""
        with contextlib.suppress(TimeoutError):
            try:
                asked = self.window.evaluate("document.readyState == 'complete'")
                return bool(await asyncio.wait_for(asked, 1))
            except BrowserError:
                if self.window.session.ended:  # and otherwise its document has just been replaced
                    raise
        return False

    async def _pause(self) -> None:
        """Hand the missing requests to the caller, and go on once they have been fetched."""
        missing = self.network.missing
        if self._rounds >= self._allowed_rounds:
            reason = f"the page still asks for more after {self._rounds} rounds, such as {missing[0].url}"
            if not self.network.steps:
                raise _EndedError(Rendering.of_failure(self._request, reason))
            await self.network.abort_waiting()
            raise ShortfallError(reason)
        self._time_limit.suspend()
        if self._used:
            self._windows.note_renderers(self._used)
        self._resumed.clear()
        self._paused.set_result(Rendering(missing=missing, steps=self.network.steps))
        await self._resumed.wait()
        self._time_limit.restart()
        await self.network.answer_waiting()
