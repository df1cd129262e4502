"""Timeouts on a clock that stands still while this process cannot listen.

libcurl's own timeouts follow the wall clock. After a worker was stopped, starved or busy, they would blame
every site with an open request, though its reply was waiting to be read.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Role
from gleanery.model.settings import Settings
from gleanery.model.units import duration

TICK = 0.1  # seconds
MAX_TICK = 3 * TICK  # the rest of a longer gap between two ticks was a stall of our own


class Timeouts:
    """A coarse clock that runs while any timeout is set, and ends the waits that are overdue."""

    def __init__(self) -> None:
        self.now = 0.0
        self._due: dict[asyncio.Timeout, tuple[float, Callable[[], float]]] = {}
        self._is_ticking = False

    @contextlib.asynccontextmanager
    async def until(self, deadline: Callable[[], float]) -> AsyncIterator[None]:
        """Raise TimeoutError in the block once this clock is past a deadline.

        The deadline is asked for again when it is reached, since it may have moved on.
        """
        async with asyncio.timeout(None) as timeout:
            self._due[timeout] = deadline(), deadline
            if not self._is_ticking:
                self._schedule_tick()
            try:
                yield
            finally:
                self._due.pop(timeout, None)

    def _schedule_tick(self) -> None:
        self._is_ticking = True
        asyncio.get_running_loop().call_later(TICK, self._tick, time.monotonic())

    def _tick(self, since: float) -> None:
        # A wait may have begun just before a tick, so it is judged by the time of the tick before this one.
        passed, self.now = self.now, self.now + min(time.monotonic() - since, MAX_TICK)
        reached = [(timeout, deadline) for timeout, (due, deadline) in self._due.items() if due <= passed]
        for timeout, deadline in reached:
            if (due := deadline()) > passed:
                self._due[timeout] = due, deadline
            else:
                del self._due[timeout]
                timeout.reschedule(0)
        self._is_ticking = False
        if self._due:
            self._schedule_tick()


class TransferTimer:
    """The three limits on one request: on connecting, on silence, and on the whole reply."""

    def __init__(self, clock: Timeouts, settings: Settings, role: Role) -> None:
        self._clock, self._settings, self._role = clock, settings, role
        self._began = clock.now
        self._ends = clock.now + settings.time_limit(role)
        self._heard_at: float | None = None  # None until it is connected

    def note_progress(self) -> None:
        """Note that the connection was made, or that bytes have come."""
        self._heard_at = self._clock.now

    def deadline(self) -> float:
        """Return the earliest time at which a limit can be reached."""
        settings = self._settings
        if self._heard_at is None:  # it may yet connect, and fall silent at once
            silent = self._clock.now + settings.idle_timeout
            return min(self._began + settings.connect_timeout, silent, self._ends)
        return min(self._heard_at + settings.idle_timeout, self._ends)

    def failure(self) -> Failure:
        """Return the failure of a request whose deadline has passed."""
        settings = self._settings
        if self._heard_at is None:
            return no_connection(settings)
        if self.deadline() < self._ends:
            return Failure(Kind.TIMEOUT, f"the server was silent for {duration(settings.idle_timeout)}")
        limit = duration(settings.time_limit(self._role))
        return Failure(Kind.TOO_SLOW, f"the reply was not whole within {limit}")


def no_connection(settings: Settings) -> Failure:
    """Return the failure of a request whose look-up or connection took too long."""
    return Failure(Kind.TIMEOUT, f"no connection within {duration(settings.connect_timeout)}")
