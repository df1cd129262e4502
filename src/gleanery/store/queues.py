"""Queues and backlogs: when each queue may next be sent a request, and when a run has work due in it.

A queue's row is written only by the holder of its bucket, or by the recovery that takes the bucket away. A
backlog's row is written only by that holder, or within `Store.write`. Others use the inbox.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.model.outcome import Rank
from gleanery.store import requests
from gleanery.store.database import BulkStatement, Db, among, batched, insert
from gleanery.store.tables.frontier import backlogs, inbox, queues

BUCKETS = 256  # part of the format: workers must agree on it
SHARES = 64  # the number of groups in which buckets are assigned to workers
# A new queue's first turn sends nothing: it only adds a request for robots.txt. So the queue is put this far
# ahead of those that became due with it, or no request would leave until all of them had had a turn.
_HEAD_START = 1.0  # seconds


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


class Due(NamedTuple):
    """When a run next has work in a queue. Tuples of these sort by that time."""

    time: float
    queue: str
    bucket: int
    rank: int


class Backlog(NamedTuple):
    """What a worker needs to serve a queue."""

    timing: QueueTiming
    rank: int
    state: str | None


class QueueStatus(NamedTuple):
    """The state of one run's work in one queue, with the queue's next allowed time."""

    queue: str
    parked: str | None
    closed: str | None
    state: str | None
    next_at: float


q, b, r = queues.c, backlogs.c, requests.c

_OF_QUEUE = q.name == b.queue
_BACKLOGS = sa.select(b.queue, b.parked, b.closed, b.state, sa.func.coalesce(q.next_at, 0)).outerjoin(
    queues, _OF_QUEUE
)
_ADD_BACKLOG = BulkStatement(insert(backlogs).on_conflict_do_nothing())
_new_queue = insert(queues)
_SAVE_TIMING = BulkStatement(
    _new_queue.on_conflict_do_update(
        index_elements=["name"],
        set_={name: _new_queue.excluded[name] for name in ("next_at", "delay", "failures")},
    )
)
_RUN, _NOW = sa.bindparam("of_run", type_=sa.Integer), sa.bindparam("now", type_=sa.Double)
_OF_RUN, _NAMED = b.run == _RUN, among(b.queue, "names")
_UPDATE_BACKLOG = BulkStatement(backlogs.update().where(_OF_RUN, b.queue == sa.bindparam("of_queue")))
_STATES = sa.select(b.queue, b.state).where(_OF_RUN, _NAMED, b.state.is_not(None))
_IS_SET_ASIDE = b.parked.is_not(None) | b.closed.is_not(None)
_TO_SERVE = (
    sa.select(b.queue, b.bucket, q.next_at, q.delay, q.failures, b.due, b.rank, b.state)
    .outerjoin(queues, _OF_QUEUE)
    .where(_OF_RUN, _NAMED, ~_IS_SET_ASIDE)
)

# A backlog is due once one of its requests is ready and its queue's delay has passed.
_waiting = (r.run == b.run, r.queue == b.queue, requests.WAITING)
_ready = sa.func.coalesce(
    sa.select(r.not_before).where(*_waiting, r.not_before <= _NOW).limit(1).scalar_subquery(),
    sa.select(sa.func.min(r.not_before)).where(*_waiting).scalar_subquery(),
)
# A queue that was never served keeps its place in the line, however many links to it are found.
_next_at = sa.func.coalesce(sa.select(q.next_at).where(_OF_QUEUE).scalar_subquery(), b.due, _NOW)
_RESCHEDULE = (
    backlogs.update()
    .where(_OF_RUN, _NAMED, b.due.is_(None) | (b.due > _NOW) | among(b.queue, "changed"))
    .values(due=sa.case((_IS_SET_ASIDE, None), (_ready < _next_at, _next_at), else_=_ready))
    .returning(b.due, b.queue, b.bucket, b.rank)
)


def _first_of_each_rank(query: sa.Select[Any]) -> list[sa.Select[Any]]:
    """Return a query for each rank, since the index has the backlogs in order of time only within one."""
    by_time = query.where(_OF_RUN).order_by(b.due)
    return [by_time.where(b.rank == sa.literal_column(str(rank.value))).subquery().select() for rank in Rank]


_due = sa.select(b.due, b.queue, b.bucket, b.rank).where(b.due <= _NOW).limit(sa.bindparam("limit"))
_DUE = sa.union_all(*_first_of_each_rank(_due))
_DUE_IN = sa.union_all(*_first_of_each_rank(_due.where(among(b.bucket, "buckets"))))
_soonest = sa.select(b.queue, b.due, q.next_at).outerjoin(queues, _OF_QUEUE).where(b.due.is_not(None))
_announced = (
    sa.select(inbox.c.queue, sa.literal_column("0", sa.Double).label("due"), q.next_at)
    .outerjoin(queues, q.name == inbox.c.queue)
    .where(inbox.c.run == _RUN, sa.exists().where(r.run == _RUN, r.queue == inbox.c.queue, requests.WAITING))
    .where(~sa.exists().where(_OF_RUN, b.queue == inbox.c.queue, _IS_SET_ASIDE))
)
# This is one statement, so that it cannot miss work that moves from the inbox or between ranks meanwhile.
_SOONEST = sa.union_all(*_first_of_each_rank(_soonest.limit(1)), _announced.limit(1).subquery().select())


def bucket_of(name: str) -> int:
    """Return the number of the bucket that a queue belongs to."""
    return zlib.crc32(name.encode()) % BUCKETS


def buckets_in(shares: Iterable[int]) -> set[int]:
    """Return the buckets that make up these shares."""
    return {bucket for share in shares for bucket in range(share, BUCKETS, SHARES)}


def add_backlogs(db: Db, run: int, names: Iterable[str]) -> None:
    """Create the run's backlogs in these queues, where they do not exist yet."""
    _ADD_BACKLOG.run(db, [{"run": run, "queue": name, "bucket": bucket_of(name)} for name in names])


def reschedule(
    db: Db, run: int, changed: Collection[str], now: float, grown: Collection[str] = ()
) -> list[Due]:
    """Work out when the run is next due in these queues, and return the times of those that have work.

    `changed` are queues whose requests or timing have changed in any way. `grown` have only gained requests,
    so those that are due already are left as they are, and are not returned.
    """
    if not (changed or grown):
        return []
    values = {"of_run": run, "names": {*changed, *grown}, "changed": changed, "now": now}
    return [Due._make(row) for row in db.execute(_RESCHEDULE, values).all() if row[0] is not None]


def due(db: Db, run: int, until: float, buckets: Collection[int], limit: int) -> list[Due]:
    """Return the backlogs in these buckets that are due by `until`: the first `limit` of each rank."""
    if not buckets:
        return []
    values = {"of_run": run, "now": until, "buckets": buckets, "limit": limit}
    return list(map(Due._make, db.execute(_DUE if len(buckets) == BUCKETS else _DUE_IN, values).all()))


def next_due(db: Db, run: int) -> NextDue | None:
    """Return where and when the run next has work, or None. Parked and closed queues do not count."""
    rows = db.execute(_SOONEST, {"of_run": run}).all()
    soonest = (NextDue(queue, max(time, next_at or 0)) for queue, time, next_at in rows)
    return min(soonest, key=lambda one: one.until, default=None)


def prepare_to_serve(
    db: Db, run: int, names: Collection[str], now: float, delay: float
) -> dict[str, Backlog]:
    """Return the run's backlogs in these queues, without those that are parked or closed.

    A queue that was never served gets its row, with this delay, so that recovery can make it wait.
    """
    found, new = {}, []
    rows = db.execute(_TO_SERVE, {"of_run": run, "names": names}).all() if names else ()
    for *columns, due_at, rank, state in rows:
        timing = QueueTiming._make(columns)
        if columns[2] is None:
            next_at = min(due_at or now, now) - _HEAD_START
            new.append(timing := timing._replace(next_at=next_at, delay=delay, failures=0))
        found[timing.name] = Backlog(timing, rank, state)
    save_timings(db, new)
    return found


def save_timings(db: Db, timings: Iterable[QueueTiming]) -> None:
    """Store each queue's next allowed time, delay and count of failures."""
    _SAVE_TIMING.run(db, [timing._asdict() for timing in sorted(timings)])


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
