"""Waiting for PostgreSQL or the object store to come back."""

import functools
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from gleanery.model.errors import UnavailableError
from gleanery.model.progress import log

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_PAUSE = 3.0

_outages: dict[str, UnavailableError] = {}  # by service, so that only one of the waiting threads logs it


def retry_while_unavailable(function: Callable[P, T], *, waits: bool = True) -> Callable[P, T]:
    """Return a function that calls this one again for as long as it raises UnavailableError.

    Unless it `waits`, it tries only once more, which gets it a fresh connection.
    """

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        tries, service = 0, ""
        while True:
            try:
                result = function(*arguments, **named)
            except UnavailableError as error:
                if tries and not waits:
                    raise
                if tries and _outages.setdefault(service := error.service, error) is error:
                    log.warning("%s Waiting for it; nothing is lost.", error)
                time.sleep(min(tries / 2, LONGEST_PAUSE))
                tries += 1
            else:
                if _outages.pop(service, None):
                    log.info("%s is back.", service)
                return result

    return call
