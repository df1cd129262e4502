"""The reading of a capture by a job's handler: on the worker's event loop, or in a reader.

A reader is a process of its own. A thread would not do, since native parsers keep the interpreter's lock,
cannot be interrupted, and take the whole process with them when they crash.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

from gleanery.engine.scheduler import ActiveQueue
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import FrontierPolicy, Handler, Outcome
from gleanery.model.reading import Crash, Reading, call_handler
from gleanery.model.request import Json, QueuedRequest, Request
from gleanery.model.units import MB, duration

MAX_CRASHES = 2  # after so many, a request is archived without being handled
LARGE = 1 * MB  # decoded bytes. A page of this size takes some tens of milliseconds
SLOW = 0.5  # seconds of CPU time
AFTER_SLOW = 100  # how many of a queue's captures go to a reader after an ordinary one was slow
MAX_WAIT = 0.5  # seconds for which a capture waits for its turn on the event loop
STEPS_OF_REQUEST = 5  # the iterations of the event loop from a request's timer to the end of a quick reply

# The starts of PDF, ZIP, Office and gzip files, whose sizes say little of the work that is in them.
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_PDF = b"%PDF-"

# Wraps the handling of one request, so that a hang or a crash in it is counted against that request.
Watchdog = Callable[[QueuedRequest], contextlib.AbstractContextManager[None]]


class Readers(Protocol):
    """Processes that each have a copy of the handler."""

    async def read(self, request: Request, capture: Capture, state: Json) -> Reading | Crash:
        """Return what the handler makes of a capture, whose content the reader decodes for itself."""


class JobCode(NamedTuple):
    """A job's handler and policy, with the two ways in which a worker runs them safely."""

    handler: Handler
    policy: FrontierPolicy
    watchdog: Watchdog
    readers: Readers


class HandlerCaller:
    """Calls the handler at once for an ordinary capture, and in a reader for one that may be slow."""

    def __init__(self, job: JobCode, time_limit: float) -> None:
        self._job, self._time_limit = job, time_limit
        self._slow_queues: dict[str, int] = {}  # how many more captures of each go to a reader
        self._turn = asyncio.Lock()

    async def call(
        self, queued: QueuedRequest, request: Request, capture: Capture, queue: ActiveQueue
    ) -> Outcome:
        """Return the handler's outcome, or a failure if the capture has crashed it too often."""
        is_suspect = queued.crashes > 0 or self._looks_slow(request, capture)
        if is_suspect or queue.name in self._slow_queues:
            reading = await self._call_in_reader(queued, request, capture, queue.state)
        else:
            if queue.delay:
                await self._wait_for_turn(min(queue.delay / 2, MAX_WAIT))
            with self._job.watchdog(queued):
                reading = call_handler(self._job.handler, request, capture, queue.state)
        if not is_suspect:  # what made this one slow, such as a selector, is likely to slow its site's next
            left = self._slow_queues.pop(queue.name, 1) - 1
            if left := AFTER_SLOW if reading.seconds > SLOW else left:
                self._slow_queues[queue.name] = left
        return reading.outcome

    def set_aside(self, work: str, crashes: int, *, timed_out: bool) -> Failure:
        """Return the failure of a request for which some work, such as "reading it", never came to an end."""
        start = f"set aside after {crashes} tries: {work}"
        if not timed_out:
            return Failure(Kind.HANDLER, f"{start} crashed its worker")
        advice = "Check the patterns and selectors"
        return Failure(Kind.HANDLER_TIMEOUT, f"{start} took over {duration(self._time_limit)}. {advice}")

    async def _wait_for_turn(self, seconds: float) -> None:
        """Let the event loop send and receive before each call of the handler, but for no longer than this.

        A site's delay counts from when its reply is read. A reply that waited behind a row of handlers would
        put off all of that site's later requests, while a handler that waits only uses up some of the delay.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds), self._turn:
                for _ in range(STEPS_OF_REQUEST):
                    await asyncio.sleep(0)

    def _looks_slow(self, request: Request, capture: Capture) -> bool:
        start = capture.content[:1024]
        is_heavy = capture.content_size > LARGE or start.startswith(_PACKED) or _PDF in start
        if capture.previous and self._looks_slow(request, capture.previous):
            return True
        return is_heavy and self._job.policy.reads_body(request, capture)

    async def _call_in_reader(
        self, queued: QueuedRequest, request: Request, capture: Capture, state: Json
    ) -> Reading:
        capture.content = b""  # thousands of queues may be waiting for a reader
        crashes, timed_out = queued.crashes, queued.timed_out
        while crashes < MAX_CRASHES:
            answer = await self._job.readers.read(request, capture, state)
            if isinstance(answer, Reading):
                return answer
            crashes, timed_out = crashes + 1, answer.timed_out
        failure = self.set_aside("reading it", crashes, timed_out=timed_out)
        return Reading(Outcome(failure=failure), self._time_limit)
