"""The time limit on a page in the browser, which does not depend on how busy the machine is.

A page may use so much CPU in its own renderers, and may wait for as long. Waiting is the time for which the
whole browser sleeps, and the CPU of the processes that all pages share. Neither passes while the browser is
stopped, or is waiting for a core or a disk.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection

from gleanery.fetch.chromium.process import Chromium
from gleanery.model import processes
from gleanery.model.errors import BrowserError
from gleanery.model.units import duration

RENDERER = "--type=renderer"  # in the command line of a process that runs pages

_SAMPLES = 30  # the looks at the browser in the length of one limit
_MAX_INTERVAL = 1.0  # seconds


class OverTimeError(BrowserError):
    """A page has used up its time."""


class TimeLimit:
    """Limits the page that runs now. `others` returns the ids of the processes that belong to other pages."""

    def __init__(
        self, chromium: Chromium, seconds: float, others: Callable[[], Collection[int]] = tuple
    ) -> None:
        self._chromium, self._seconds, self._others = chromium, seconds, others
        self._running = asyncio.Event()
        self.restart()

    def restart(self) -> None:
        """Give the page all of its time again."""
        self._used = self._waited = 0.0
        self._cpu: dict[int, float] | None = None  # of each process at the last look
        self._running.set()

    def suspend(self) -> None:
        """Count nothing until the next restart."""
        self._running.clear()

    @contextlib.asynccontextmanager
    async def applied(self) -> AsyncIterator[None]:
        """Cancel the enclosed code when its time is up, and raise OverTimeError."""
        try:
            async with asyncio.timeout(None) as timeout:
                watch = asyncio.create_task(self._watch(timeout))
                try:
                    yield
                finally:
                    watch.cancel()
        except TimeoutError:
            if self._used > self._seconds:
                raise OverTimeError(f"the page's scripts ran for over {duration(self._seconds)}") from None
            self._chromium.kill()  # it may be the browser that hangs, which would fail each later page too
            raise OverTimeError(
                f"the page kept the browser waiting for over {duration(self._seconds)}"
            ) from None

    async def _watch(self, timeout: asyncio.Timeout) -> None:
        interval = min(self._seconds / _SAMPLES, _MAX_INTERVAL)
        while max(self._used, self._waited) <= self._seconds:
            await self._running.wait()
            await asyncio.sleep(interval)  # if this process is stopped meanwhile, no more than this counts
            if self._running.is_set():
                self._look(interval)
        timeout.reschedule(0)

    def _look(self, interval: float) -> None:
        others = self._others()
        found = [process for process in self._chromium.processes() if process.pid not in others]
        if self._cpu is not None:
            for process in found:
                spent = max(process.cpu - self._cpu.get(process.pid, 0), 0)
                if RENDERER in process.command:
                    self._used += spent
                else:
                    self._waited += spent
            self._waited += interval * all(processes.is_asleep(process.pid) for process in found)
        self._cpu = {process.pid: process.cpu for process in found}
