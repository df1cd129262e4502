"""A run's requests and errors over time."""

import math
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import BulkStatement, Db, insert, slot
from gleanery.store.tables.frontier import rates

STEP = 5  # seconds


class Span(NamedTuple):
    """The number of requests and errors in the `seconds` from `time` on."""

    time: int
    seconds: int
    requests: int
    errors: int


c = rates.c

_new = insert(rates)
_ADD = BulkStatement(
    _new.on_conflict_do_update(
        index_elements=["run", "time", "slot"],
        set_={name: c[name] + _new.excluded[name] for name in ("requests", "errors")},
    )
)


def add(db: Db, run: int, now: float, requests: int, errors: int) -> None:
    """Add requests and errors to the run's counts for the interval that holds `now`."""
    if requests:
        key = {"run": run, "time": int(now // STEP * STEP), "slot": slot(db)}
        _ADD.run(db, [key | {"requests": requests, "errors": errors}])


def spans(db: Db, run: int, max_spans: int) -> list[Span]:
    """Return the counts from a run's first request to its last, in at most `max_spans` equal spans."""
    first = db.scalar(sa.select(sa.func.min(c.time)).where(c.run == run))
    last = db.scalar(sa.select(sa.func.max(c.time)).where(c.run == run))
    if first is None:
        return []
    seconds = STEP * math.ceil((last - first + STEP) / STEP / max_spans)
    place = ((c.time - first) // seconds).label("place")
    query = (
        sa.select(place, sa.func.sum(c.requests), sa.func.sum(c.errors)).where(c.run == run).group_by("place")
    )
    totals = {index: (int(requests), int(errors)) for index, requests, errors in db.execute(query)}
    return [Span(first + n * seconds, seconds, *totals.get(n, (0, 0))) for n in range(max(totals) + 1)]
