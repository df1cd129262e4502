"""One page in the browser, from its loading through its actions to its markup."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from playwright import async_api as playwright

from gleanery.fetch.rendering import snapshot, visitor
from gleanery.fetch.rendering.actor import SCRIPT_SECONDS, Actor, ShortfallError
from gleanery.fetch.rendering.network import Network
from gleanery.fetch.rendering.result import Lookup, Rendering
from gleanery.model import actions
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.model.units import duration

MAX_ROUNDS = 12  # in which a page may ask for more while it loads. Each step of an action adds as many

_IDLE_SECONDS = 0.1  # without a request, after which a page counts as idle
_REPEATABLE = Path(__file__).with_name("repeatable.js").read_text()


class _EndedError(Exception):
    """A rendering has ended without a page."""

    def __init__(self, result: Rendering) -> None:
        self.result = result


class Tab:
    """Renders one page in a task of its own, which pauses whenever the page lacks a response."""

    page: playwright.Page
    network: Network

    def __init__(
        self,
        chromium: playwright.Browser,
        request: Request,
        source: Capture,
        lookup: Lookup,
        settings: Settings,
    ) -> None:
        self._request, self._source, self._lookup, self._settings = request, source, lookup, settings
        self._rounds = 0
        self._allowed_rounds = MAX_ROUNDS
        self._resumed = asyncio.Event()
        self._paused: asyncio.Future[Rendering] = asyncio.Future()
        self._task = asyncio.create_task(self._run(chromium))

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
        """End the rendering, wherever it stands."""
        self._task.cancel()
        await asyncio.wait([self._task])

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """Call a script's function in the page."""
        return await self.page.evaluate(script, argument)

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
                self._restart_time_limit()
            await self._wait_until_idle()
            if until and await until():
                return True
        return False

    async def run_timers(self, seconds: float) -> None:
        """Let so much time pass on the page's clock, without waiting for its requests."""
        with contextlib.suppress(playwright.Error):  # an error of one of the page's timers comes out here
            await self.page.context.clock.run_for(round(1000 * seconds))

    def renew_limits(self) -> None:
        """Start the limits on time and rounds afresh, within the page's loading."""
        self._allowed_rounds = max(self._allowed_rounds, self._rounds + MAX_ROUNDS)
        self._restart_time_limit()

    def begin_step(self) -> None:
        """Start the limits on time and requests afresh."""
        self.network.begin_step()
        self._allowed_rounds += MAX_ROUNDS
        self._restart_time_limit()

    async def _run(self, chromium: playwright.Browser) -> Rendering:
        settings = self._settings
        try:
            async with contextlib.AsyncExitStack() as stack:
                context = await chromium.new_context(
                    user_agent=settings.user_agent, service_workers="block", accept_downloads=False
                )
                stack.push_async_callback(_close, context)
                async with asyncio.timeout(settings.handler_timeout) as self._time_limit:
                    await self._open(context)
                    stack.push_async_callback(self.network.abort_waiting)
                    stack.push_async_callback(_close, self.page)
                    return await self._render()
        except _EndedError as ended:
            return ended.result
        except TimeoutError:
            reason = f"the page's scripts ran for over {duration(settings.handler_timeout)}"
        except playwright.Error as error:
            reason = f"the browser failed: {error.message.splitlines()[0]}"
        return Rendering.of_failure(self._request, reason)

    async def _open(self, context: playwright.BrowserContext) -> None:
        await context.add_init_script(_REPEATABLE)
        if self._settings.whole_pages:
            await context.add_init_script(visitor.init_script())
        await context.clock.install(time=self._source.time - 60)
        await context.clock.pause_at(self._source.time)
        self.page = await context.new_page()
        self.network = Network(
            self.page, self._request, self._source, self._lookup, self._settings.whole_pages
        )
        self.page.on("popup", lambda _: self.network.note_popup())
        await self.network.set_cookies(self._request.cookies)
        await context.route("**/*", self.network.route)

    async def _render(self) -> Rendering:
        left_out = await self._load()
        problem, shortfall = self.network.traffic.problem, ""
        if not problem:
            shortfall = await Actor(self).run(actions.decode(self._request.actions))
        capture = await snapshot.take(self, self._request, self._settings, shortfall, left_out)
        if problem:
            capture.failure = Failure(Kind.BROWSER, problem)
        return Rendering(capture, cookies=await self.network.cookies())

    async def _load(self) -> str:
        """Load the page, and return what a visit to it has left out."""
        await self.page.goto(self._request.url, wait_until="commit")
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
                return bool(await asyncio.wait_for(self.evaluate("document.readyState == 'complete'"), 1))
            except playwright.Error as error:
                if "navigation" not in error.message:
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
        self._time_limit.reschedule(None)
        self._resumed.clear()
        self._paused.set_result(Rendering(missing=missing, steps=self.network.steps))
        await self._resumed.wait()
        self._restart_time_limit()
        await self.network.answer_waiting()

    def _restart_time_limit(self) -> None:
        self._time_limit.reschedule(asyncio.get_running_loop().time() + self._settings.handler_timeout)


async def _close(opened: playwright.BrowserContext | playwright.Page) -> None:
    with contextlib.suppress(playwright.Error):  # the browser may have died
        await opened.close()
