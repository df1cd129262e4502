"""Queries for the requests of a run that gave nothing."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from gleanery.store.database import STREAM, Db, batched
from gleanery.store.requests import State, StoredRequest, matching
from gleanery.store.tables.frontier import IS_FAILED, IS_PARKED, requests
from gleanery.store.tables.output import captures

c = requests.c

_HAS_FAILED = sa.and_(c.failure.is_not(None), c.state != State.WAITING)
_STATUS = sa.select(captures.c.status).where(captures.c.id == sa.bindparam("capture"))


def count_parked(db: Db, run: int) -> int:
    """Return how many of a run's requests are parked. It reads only their index."""
    return db.scalar(sa.select(sa.func.count()).where(c.run == run, IS_PARKED)) or 0


def count_skipped(db: Db, run: int, start: str) -> int:
    """Return how many of a run's links were skipped with a note that has this start."""
    conditions = (c.run == run, c.state == State.SKIPPED, c.reason.startswith(start, autoescape=True))
    return db.scalar(sa.select(sa.func.count()).where(*conditions)) or 0


def last_status(db: Db, entry: StoredRequest) -> int:
    """Return the HTTP status of a request's last attempt, or 0 if it got none."""
    return db.scalar(_STATUS, {"capture": entry.capture}) or 0


def failed(db: Db, run: int) -> Iterator[StoredRequest]:
    """Return a run's failed requests, oldest first."""
    return matching(db, c.run == run, IS_FAILED, **STREAM)


def failed_among(db: Db, ids: Iterable[int]) -> Iterator[StoredRequest]:
    """Yield those of these requests that have ended in a failure."""
    for batch in batched(ids):
        yield from matching(db, c.id.in_(batch), _HAS_FAILED)


def failed_or_noted(db: Db, run: int, starts: Iterable[str]) -> Iterator[StoredRequest]:
    """Return a run's requests that have ended in a failure, or with a note that has one of these starts."""
    noted = (c.reason.startswith(start, autoescape=True) for start in starts)
    return matching(db, c.run == run, sa.or_(_HAS_FAILED, *noted), **STREAM)
