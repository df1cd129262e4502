"""How a running job reports: by snapshots of its progress, and through the logger "gleanery"."""

import logging
from dataclasses import dataclass

log = logging.getLogger("gleanery")


# The counters that the engine keeps for every run. A job counts its pages itself.
WAITING, REQUESTS, BYTES, PAGES = "waiting", "requests", "bytes", "pages"


@dataclass(frozen=True, slots=True)
class Progress:
    """A run so far. `done`, `failed` and `total` count what the job works through, such as URLs."""

    done: int
    failed: int
    total: int
    requests: int
    bytes: int
    waiting_for: str  # the queue that is next, if every queue must wait
    wait: float  # in seconds
