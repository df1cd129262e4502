"""Waiting for a service that is away."""

import functools
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from gleanery.model.errors import UnavailableError
from gleanery.model.progress import log

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_PAUSE = 3.0

_away: dict[str, UnavailableError] = {}  # by service, so that of all the threads that wait, one speaks


def retry_while_unavailable(function: Callable[P, T], *, waits: bool = True) -> Callable[P, T]:
    """Call it again until it gets through. Even one that never `waits` gets a fresh connection to try."""

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        tries, service = 0, ""
        while True:
            try:
                result = function(*arguments, **named)
            except UnavailableError as error:
                if tries and not waits:
                    raise
                if tries and _away.setdefault(service := error.service, error) is error:
                    log.warning("%s Waiting for it; nothing is lost.", error)
                time.sleep(min(tries / 2, LONGEST_PAUSE))
                tries += 1
            else:
                if _away.pop(service, None):
                    log.info("%s is back.", service)
                return result

    return call
