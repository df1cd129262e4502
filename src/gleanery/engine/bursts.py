"""Work on a worker's loop comes in short bursts, between which requests start and replies are taken in.

A delay counts from when the worker sees a reply's end. So each moment that it is late is lost to that site.
"""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator

BURST = 0.004  # seconds
LAPS = 6  # about what the loop needs to take a request from its timer to a quick reply's end
CROWD = 32  # tasks that vie for the next burst. The rest sleep
LONGEST_STANDSTILL = 0.5


class Bursts:
    def __init__(self) -> None:
        self._crowd = asyncio.Semaphore(CROWD)
        self._began, self._is_ending = 0.0, False

    async def wait(self) -> None:
        """Until a burst has time left. Tasks that wake together would otherwise stay a convoy for good."""
        async with self._crowd:
            while time.monotonic() > self._began + BURST:
                if not self._is_ending:
                    self._is_ending = True
                    after_laps(1, self._begin)
                await asyncio.sleep(0)

    def _begin(self) -> None:
        self._began, self._is_ending = time.monotonic(), False


def after_laps(laps: int, function: Callable[[], None]) -> None:
    """Call it once the loop has gone round so many times. A lap with nothing to do takes microseconds."""
    if laps:
        asyncio.get_running_loop().call_soon(after_laps, laps - 1, function)
    else:
        function()


@contextlib.contextmanager
def standstill(loop: asyncio.AbstractEventLoop, laps: int = 0) -> Iterator[None]:
    """From another thread: let the loop go round so many times, then hold it, unless the work takes long.

    Two threads that trade the interpreter's lock on every row cost a sixth more CPU.
    """
    still, over = threading.Event(), threading.Event()

    def stand() -> None:
        still.set()
        over.wait(LONGEST_STANDSTILL)

    loop.call_soon_threadsafe(after_laps, laps, stand)
    still.wait(LONGEST_STANDSTILL)
    try:
        yield
    finally:
        over.set()
