"""The link between a job's call, which runs in one thread, and the reader of its results in another."""

import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gleanery.jobs.base import Execution, Report

MIN_WAIT, MAX_WAIT = 0.1, 5.0  # seconds between two polls of the store


class Stopped(KeyboardInterrupt):
    """The reader has left. Jobs treat this as Ctrl-C: their workers commit, and the run can be resumed."""


class Watch:
    """What the reader of a run's results knows of the call that is working on the run."""

    def __init__(self) -> None:
        self.execution: Execution[Any] | None = None  # it stays None if the call needs no run
        self.report: Report | None = None  # set when the call returns
        self.begun = threading.Event()  # the call has an execution, or has ended
        self.ended = threading.Event()
        self.stopping = threading.Event()

    def polls(self) -> Iterator[None]:
        """Yield whenever the store should be read for new results, the last time after the call has ended."""
        while not self.ended.is_set():
            started = time.thread_time()
            yield
            # A poll of a large run is slow, and must leave the processor to the run itself.
            self.ended.wait(min(max(MIN_WAIT, 2 * (time.thread_time() - started)), MAX_WAIT))
        if not self.stopping.is_set():
            yield


current: ContextVar[Watch | None] = ContextVar("watch", default=None)  # set in the thread of a watched call
