"""Queues and backlogs: when each queue may next be sent a request, and when a run has work due in it."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.model.outcome import Rank
from gleanery.store import requests
from gleanery.store.database import BulkStatement, Db, batched, insert
from gleanery.store.tables.frontier import backlogs, queues

BUCKETS = 256  # part of the format: workers must agree on it
SHARES = 64  # the number of groups in which buckets are assigned to workers


class QueueTiming(NamedTuple):
    """The timing of a queue, which all runs share."""

    name: str
    bucket: int
    next_at: float
    delay: float  # the last delay in force, for the worker that takes over after a crash
    failures: int  # consecutive failures


class NextDue(NamedTuple):
    """The time at which a queue's next request may be sent."""

    queue: str
    until: float


class QueueStatus(NamedTuple):
    """The state of one run's work in one queue, with the queue's next allowed time."""

    queue: str
    parked: str | None
    closed: str | None
    state: str | None
    next_at: float


q, b, r = queues.c, backlogs.c, requests.c

_BACKLOGS = sa.select(b.queue, b.parked, b.closed, b.state, q.next_at).join(queues, q.name == b.queue)
_ADD_QUEUE = BulkStatement(insert(queues).on_conflict_do_nothing())
_ADD_BACKLOG = BulkStatement(insert(backlogs).on_conflict_do_nothing())
_SAVE_TIMING = BulkStatement(queues.update().where(q.name == sa.bindparam("queue")))
_OF_RUN = b.run == sa.bindparam("of_run")
_UPDATE_BACKLOG = BulkStatement(backlogs.update().where(_OF_RUN, b.queue == sa.bindparam("of_queue")))

# A backlog is due once one of its requests is ready and its queue's delay has passed.
_waiting = (r.run == b.run, r.queue == b.queue, requests.WAITING)
_ready = sa.func.coalesce(
    sa.select(r.not_before).where(*_waiting, r.not_before <= sa.bindparam("now")).limit(1).scalar_subquery(),
    sa.select(sa.func.min(r.not_before)).where(*_waiting).scalar_subquery(),
)
_next_at = sa.select(q.next_at).where(q.name == b.queue).scalar_subquery()
_is_set_aside = b.parked.is_not(None) | b.closed.is_not(None)
_OF_RANK = b.rank == sa.bindparam("of_rank")
_RESCHEDULE = (
    backlogs.update()
    .where(_OF_RUN, b.queue.in_(sa.bindparam("names", expanding=True)))
    .values(due=sa.case((_is_set_aside, None), (_ready < _next_at, _next_at), else_=_ready))
)
_DUE = (
    sa.select(q.name, q.bucket, q.next_at, q.delay, q.failures)
    .join_from(backlogs, queues, q.name == b.queue)
    .where(_OF_RUN, _OF_RANK, b.due <= sa.bindparam("now") + sa.bindparam("ahead"))
    .where(q.next_at <= sa.bindparam("now") + sa.bindparam("ahead"))
    .order_by(b.due)
    .limit(sa.bindparam("limit"))
)
_DUE_IN = _DUE.where((q.bucket % SHARES).in_(sa.bindparam("shares", expanding=True)))
_STATES = sa.select(b.queue, b.state).where(
    _OF_RUN, b.queue.in_(sa.bindparam("names", expanding=True)), b.state.is_not(None)
)
_SOONEST = (
    sa.select(b.queue, b.due, q.next_at)
    .join_from(backlogs, queues, q.name == b.queue)
    .where(_OF_RUN, _OF_RANK, b.due.is_not(None))
    .order_by(b.due)
    .limit(1)
)


def bucket_of(name: str) -> int:
    """Return the number of the bucket that a queue belongs to."""
    return zlib.crc32(name.encode()) % BUCKETS


def create_missing(db: Db, run: int, names: Collection[str], now: float, delay: float) -> None:
    """Create these queues, and the run's backlogs in them, where they do not exist yet."""
    _ADD_QUEUE.run(db, [{"name": n, "bucket": bucket_of(n), "next_at": now, "delay": delay} for n in names])
    _ADD_BACKLOG.run(db, [{"run": run, "queue": name} for name in names])


def reschedule(db: Db, run: int, names: Iterable[str], now: float) -> None:
    """Work out when the run is next due in these queues. Call it after their requests or timing change."""
    for batch in batched(names):
        db.execute(_RESCHEDULE, {"of_run": run, "names": batch, "now": now})


def due(
    db: Db, run: int, now: float, ahead: float, shares: Collection[int], limit: int
) -> Iterator[QueueTiming]:
    """Yield the queues in these shares that have work due within `ahead` seconds.

    They come rank by rank, up to `limit` of each, and the longest overdue first.
    """
    values = {"of_run": run, "now": now, "ahead": ahead, "shares": list(shares), "limit": limit}
    for rank in Rank:
        rows = db.execute(_DUE if len(shares) == SHARES else _DUE_IN, values | {"of_rank": rank})
        yield from map(QueueTiming._make, rows.all())


def next_due(db: Db, run: int) -> NextDue | None:
    """Return where and when the run next has work, or None. Parked and closed queues do not count."""
    rows = filter(None, (db.execute(_SOONEST, {"of_run": run, "of_rank": rank}).first() for rank in Rank))
    return min(
        (NextDue(row.queue, max(row.due, row.next_at)) for row in rows), key=lambda w: w.until, default=None
    )


def save_timings(db: Db, timings: Collection[QueueTiming]) -> None:
    """Store each queue's next allowed time, delay and count of failures."""
    rows = [
        {"queue": p.name, "next_at": p.next_at, "delay": p.delay, "failures": p.failures} for p in timings
    ]
    _SAVE_TIMING.run(db, rows)


def delay_buckets(db: Db, buckets: Collection[int], now: float, delay: float) -> None:
    """Make every queue in these buckets wait for its own delay, or for `delay` if that is longer.

    This is for recovery from a crash, when the times of their last requests are unknown.
    """
    until = now + sa.case((q.delay > delay, q.delay), else_=delay)
    db.execute(queues.update().where(q.bucket.in_(buckets), q.next_at < until).values(next_at=until))


def job_states(db: Db, run: int, names: Iterable[str]) -> dict[str, str]:
    """Return the JSON that the job keeps about each of these queues, for those that have any."""
    results = (db.execute(_STATES, {"of_run": run, "names": batch}) for batch in batched(names))
    return {queue: state for rows in results for queue, state in rows.all()}


def set_column(db: Db, run: int, column: str, values: Mapping[str, str | int | None]) -> None:
    """Set one column (state, rank, parked or closed) of the run's backlogs to each queue's value."""
    _UPDATE_BACKLOG.run(
        db, [{"of_run": run, "of_queue": name, column: value} for name, value in values.items()]
    )


def get_status(db: Db, run: int, name: str) -> QueueStatus | None:
    """Return the run's backlog in a queue, if it has one."""
    return next(map(QueueStatus._make, db.execute(_BACKLOGS.where(b.run == run, b.queue == name))), None)


def list_from(db: Db, run: int, start: str, limit: int) -> list[QueueStatus]:
    """Return up to `limit` of the run's backlogs in order of name, from the name `start` on."""
    query = _BACKLOGS.where(b.run == run, b.queue >= start).order_by(b.queue).limit(limit)
    return list(map(QueueStatus._make, db.execute(query)))


def closed(db: Db, run: int) -> Iterator[QueueStatus]:
    """Return the run's backlogs that its job has closed."""
    return map(QueueStatus._make, db.execute(_BACKLOGS.where(b.run == run, b.closed.is_not(None))))


def parked(db: Db, run: int) -> dict[str, str]:
    """Return the run's parked queues, each with the reason why it was parked."""
    rows = db.execute(sa.select(b.queue, b.parked).where(b.run == run, b.parked.is_not(None)))
    return {row.queue: row.parked for row in rows}


def unpark(db: Db, run: int) -> list[str]:
    """Unpark all of the run's queues, and return the names of those that were parked."""
    update = backlogs.update().where(b.run == run, b.parked.is_not(None))
    return list(db.scalars(update.values(parked=None).returning(b.queue)))


def of_run(db: Db, run: int) -> list[str]:
    """Return the names of all queues in which the run has a backlog."""
    return list(db.scalars(sa.select(b.queue).where(b.run == run)))
