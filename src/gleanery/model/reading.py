"""One call of a handler, as a worker and a reader both make it, and the two ways in which it can end."""

import time
from typing import NamedTuple

from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Handler, Outcome
from gleanery.model.request import Json, Request


class Reading(NamedTuple):
    """A handler's outcome, and the CPU time that it took."""

    outcome: Outcome
    seconds: float


class Crash(NamedTuple):
    """The end of a process in the middle of a handler's call."""

    timed_out: bool


def call_handler(handler: Handler, request: Request, capture: Capture, state: Json) -> Reading:
    """Call a handler. An error that it raises becomes the failure of this request alone."""
    began = time.thread_time()
    try:
        outcome = handler(request, capture, state)
    except MemoryError:
        reason = "it is too large to read in the memory that there is. Lower the limit on a page's size"
        outcome = Outcome(failure=Failure(Kind.HANDLER, reason))
    except Exception as error:
        reason = f"reading it failed: {type(error).__name__}: {error}"
        outcome = Outcome(failure=Failure(Kind.HANDLER, reason))
    return Reading(outcome, time.thread_time() - began)
