"""Requests: the frontier, the seen set, and what became of each."""

import base64
import dataclasses
import json
import operator
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.model import urls
from gleanery.model.cookies import Cookie
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Json, QueuedRequest, Request, Role
from gleanery.model.secret_references import Grant, to_placeholders
from gleanery.store import postgres_requests
from gleanery.store.database import STREAM, BulkStatement, Db, among, batched, dumps, insert
from gleanery.store.tables.frontier import HAS_SCOPE, IS_FAILED, IS_PARKED, backlogs, requests


class State(StrEnum):
    """The state of a request."""

    WAITING = "waiting"
    HELD = "held"  # until nothing else in its scope waits
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"  # excluded by the job's rules
    PARKED = "parked"  # set aside with its site, until the run is resumed


class RequestUpdate(NamedTuple):
    """The changes that one attempt makes to a request's row."""

    state: State
    queue: str
    attempts: int
    not_before: float = 0
    capture: str | None = None
    failure: Failure | None = None
    note: str = ""
    location: str = ""


@dataclasses.dataclass(frozen=True, slots=True)
class StoredRequest:
    """A request as the store has it, with its outcome so far."""

    id: int
    run: int
    request: Request
    queue: str
    state: State
    not_before: float
    parent: int | None
    capture: str | None
    failure: Failure | None
    note: str
    location: str  # the URL that it redirected to, if it did


class Added(NamedTuple):
    """What came of adding waiting requests. The lists may also name some that do not belong there."""

    number: int  # of new requests
    new: Sequence[Json]  # the rows of those
    known: Sequence[Json]  # the rows of the others


class LaneLimit(NamedTuple):
    """How many requests to take from a lane at most, of those that are ready at `now`."""

    queue: str
    lane: str
    now: float
    limit: int


c = requests.c
WAITING = c.state == sa.literal_column("'waiting'")  # not a parameter, so that the partial index is used

_new = insert(requests)
# A link that was skipped where it was first seen may be wanted where it is seen next.
_ADD = BulkStatement(
    _new.on_conflict_do_update(
        index_elements=["url_hash", "key"],
        set_={
            name: _new.excluded[name] for name in ("state", "reason", "lane", "priority", "detail", "parent")
        },
        where=sa.text(
            "requests.state = 'skipped' AND requests.capture IS NULL AND excluded.state = 'waiting'"
        ),
    )
)
_PROMOTE = BulkStatement(
    requests.update().where(
        c.url_hash == sa.bindparam("of_hash"),
        c.key == sa.bindparam("of_key"),
        c.priority > sa.bindparam("than"),
        WAITING,
    )
)
_CHANGE = BulkStatement(requests.update().where(c.id == sa.bindparam("request_id")))
_FIND = requests.select().where(c.url_hash == sa.bindparam("url_hash"), c.key == sa.bindparam("key"))
_WAITING_IN_RUN = (c.run == sa.bindparam("run"), WAITING)


def _first_lane(*conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[str]:
    return sa.select(sa.func.min(c.lane)).where(*_WAITING_IN_RUN, *conditions).scalar_subquery()


# This skips from each lane to the next through the index, so its cost does not grow with the frontier.
_lanes = (
    sa.select(backlogs.c.queue, _first_lane(c.queue == backlogs.c.queue).label("lane"))
    .where(backlogs.c.run == sa.bindparam("run"), among(backlogs.c.queue, "queues"))
    .cte("lanes", recursive=True)
)
_next_lane = _first_lane(c.queue == _lanes.c.queue, c.lane > _lanes.c.lane)
_lanes = _lanes.union_all(sa.select(_lanes.c.queue, _next_lane).where(_lanes.c.lane.is_not(None)))
_LANES = sa.select(_lanes).where(_lanes.c.lane.is_not(None))
_TAKE = (
    sa.select(c.id, c.url, c.scope, c.lane, c.priority, c.detail, c.attempts, c.crashes, c.timed_out)
    .where(*_WAITING_IN_RUN, c.queue == sa.bindparam("queue"))
    .where(c.lane == sa.bindparam("lane"), c.not_before <= sa.bindparam("now"))
    .order_by(c.priority, c.id)
    .limit(sa.bindparam("limit"))
)
_DEFAULTS = {
    field.name: getattr(Request(""), field.name)
    for field in dataclasses.fields(Request)
    if field.name not in ("url", "scope", "lane", "priority", "unredacted")
}
_detail = operator.attrgetter(*_DEFAULTS)
_DEFAULT_DETAIL = _detail(Request(""))


def to_row(
    run: int,
    request: Request,
    parent: int | None = None,
    state: State = State.WAITING,
    reason: str | None = None,
) -> Json:
    """Return the row that stores a request, for `add`. `parent` is the id of the request that led to it."""
    detail = None
    if (values := _detail(request)) != _DEFAULT_DETAIL:
        detail = {
            name: value for name, value in zip(_DEFAULTS, values, strict=True) if value != _DEFAULTS[name]
        }
        if request.body:
            detail["body"] = base64.b64encode(request.body).decode()
    return {
        "run": run,
        "url_hash": _url_hash(request.identity),
        "key": request.key(run),
        "url": request.url,
        "queue": request.first_queue,
        "scope": request.scope,
        "lane": request.lane,
        "priority": -request.priority,  # so that one ascending index gives the order
        "detail": detail and dumps(detail),
        "parent": parent,
        "state": str(state),
        "reason": reason,
    }


def add(db: Db, rows: Sequence[Json], skipped: Sequence[Json] = ()) -> int:
    """Insert the rows that the run has not seen, and return how many of `rows` were new.

    `rows` are waiting requests, and `skipped` are links that the job declined. A request that was skipped and
    never fetched counts as new when it comes again in `rows`.
    """
    return add_and_tell(db, rows, skipped).number


def add_and_tell(db: Db, rows: Sequence[Json], skipped: Sequence[Json] = ()) -> Added:
    """Do as `add`, and tell which of `rows` may have been new, and which may have been known."""
    if db.dialect.name == "postgresql" and (rows or skipped):
        new, doubtful = postgres_requests.insert(db, [*rows, *skipped])
        inserted = set(map(id, new))
        known = [row for row in rows if id(row) not in inserted]
        return Added(len(new) + _ADD.run(db, doubtful), [*new, *doubtful], known)
    number = _ADD.run(db, rows)
    _ADD.run(db, skipped)
    return Added(number, rows if number else [], rows if number < len(rows) else [])


def raise_priorities(db: Db, rows: Iterable[Json]) -> None:
    """Copy each row's lane and priority to the stored request, if that is waiting with a lower priority."""
    changes = [
        {"of_hash": row["url_hash"], "of_key": row["key"], "than": row["priority"]}
        | {"lane": row["lane"], "priority": row["priority"]}
        for row in rows
        if row["lane"]
    ]
    _PROMOTE.run(db, changes)


def waiting_lanes(db: Db, run: int, queues: Collection[str]) -> dict[str, list[str]]:
    """Return the sorted names of the lanes that have waiting requests, by queue."""
    by_queue: dict[str, list[str]] = {queue: [] for queue in queues}
    for queue, lane in db.execute(_LANES, {"run": run, "queues": queues}).all():
        by_queue[queue].append(lane)
    return by_queue


def next_ready(db: Db, run: int, queue: str, lane: str, now: float, limit: int) -> list[QueuedRequest]:
    """Return a lane's next requests that are ready at `now`, by priority and then age. They stay waiting."""
    return next_ready_in_each(db, run, [LaneLimit(queue, lane, now, limit)])[0]


def next_ready_in_each(db: Db, run: int, lanes: Sequence[LaneLimit]) -> list[list[QueuedRequest]]:
    """Return `next_ready` for each of these lanes. PostgreSQL is asked only once."""
    if db.dialect.name == "postgresql":
        found = postgres_requests.next_ready(db, run, [lane._asdict() for lane in lanes])
    else:
        found = [db.execute(_TAKE, {"run": run, **lane._asdict()}).all() for lane in lanes]
    return [list(map(_queued_request, rows)) for rows in found]


def update_many(db: Db, changes: Iterable[tuple[int, RequestUpdate]]) -> None:
    """Apply each update to the request whose id comes with it."""
    rows = [
        {
            "request_id": request_id,
            "state": update.state.value,
            "queue": update.queue,
            "attempts": update.attempts,
            "not_before": update.not_before,
            "capture": update.capture,
            "failure": update.failure.kind.value if update.failure else None,
            "reason": update.failure.reason if update.failure else update.note or None,
            "location": update.location or None,
        }
        for request_id, update in changes
    ]
    _CHANGE.run(db, rows)


def record_crash(db: Db, request_id: int, *, timed_out: bool) -> str:
    """Count a worker's death against the request that it was handling, and return its URL."""
    update = requests.update().where(c.id == request_id).values(crashes=c.crashes + 1, timed_out=timed_out)
    return str(db.scalar(update.returning(c.url)))


def in_scopes(run: int, scopes: Collection[str]) -> sa.ColumnElement[bool]:
    """Return the condition for a run's requests in these scopes."""
    return sa.and_(c.run == run, c.scope.in_(scopes), HAS_SCOPE)


def at_url(url: str) -> sa.ColumnElement[bool]:
    """Return the condition for a URL's requests, which another URL with the same hash meets too."""
    return c.url_hash == _url_hash(url)


def at_urls(given: Iterable[str]) -> sa.ColumnElement[bool]:
    """Return the condition that `at_url` gives for any of these URLs."""
    return c.url_hash.in_([_url_hash(url) for url in given])


def at_origin(url: str) -> sa.ColumnElement[bool]:
    """Return the condition for the requests to a URL's origin, whose hashes lie in one range."""
    first = _url_hash(url) >> 32 << 32
    return c.url_hash.between(first, first + 2**32 - 1)


def retry_failed(db: Db, run: int, scopes: Collection[str]) -> list[str]:
    """Let these scopes' failed requests wait again, and return the queue of each."""
    return _wait_again(db, in_scopes(run, scopes), c.state == State.FAILED)


def release_held(db: Db, run: int, scopes: Collection[str]) -> list[str]:
    """Let these scopes' held requests wait, with their attempts still counted. Return the queue of each."""
    update = requests.update().where(in_scopes(run, scopes), c.state == State.HELD)
    return list(db.scalars(update.values(state=State.WAITING).returning(c.queue)))


def unpark(db: Db, run: int) -> list[str]:
    """Let a run's parked requests wait again, and return the queue of each."""
    return _wait_again(db, c.run == run, IS_PARKED)


def requeue(db: Db, ids: Collection[int]) -> list[str]:
    """Let these requests wait again as if they had never been tried, and return the queue of each."""
    return _wait_again(db, c.id.in_(ids))


def parked_hosts(db: Db, run: int) -> dict[str, str]:
    """Return the hosts that have parked requests, each with the reason why one of them was parked."""
    return {
        urls.authority(url): reason
        for url, reason in db.execute(sa.select(c.url, c.reason).where(c.run == run, IS_PARKED))
    }


def _wait_again(db: Db, *conditions: Any) -> list[str]:
    reset = {
        "state": State.WAITING,
        "not_before": 0,
        "attempts": 0,
        "crashes": 0,
        "failure": None,
        "reason": None,
        "location": None,
    }
    return list(db.scalars(requests.update().where(*conditions).values(reset).returning(c.queue)))


def skip_unfinished(db: Db, run: int, scopes: Collection[str], reason: str) -> list[str]:
    """Skip these scopes' unfinished requests, and return the queue of each."""
    update = requests.update().where(in_scopes(run, scopes), c.state.in_((State.WAITING, State.HELD)))
    return list(
        db.scalars(update.values(state=State.SKIPPED, failure=None, reason=reason).returning(c.queue))
    )


def scopes_with_failures(db: Db, run: int) -> set[str]:
    """Return the names of a run's scopes that have a failed request."""
    return set(db.scalars(sa.select(c.scope).where(c.run == run, HAS_SCOPE, c.state == State.FAILED)))


def delete_in_scopes(db: Db, run: int, scopes: Collection[str]) -> int:
    """Remove these scopes' requests, and return how many of them were unfinished."""
    states = db.scalars(requests.delete().where(in_scopes(run, scopes)).returning(c.state))
    return sum(state in (State.WAITING, State.HELD) for state in states)


def find(db: Db, run: int, request: Request) -> StoredRequest | None:
    """Return the run's stored copy of a request, or None if the run has not seen it."""
    found = db.execute(_FIND, {"url_hash": _url_hash(request.identity), "key": request.key(run)}).first()
    if not found and request.unredacted:
        return find(db, run, request.unredacted.request)
    return _stored_request(found) if found else None


def redirect_target(db: Db, stored: StoredRequest) -> StoredRequest | None:
    """Return the request that `stored` redirected to, if there is one."""
    return find(db, stored.run, stored.request.redirect(stored.location)) if stored.location else None


def get(db: Db, request_id: int) -> StoredRequest | None:
    """Return the request with this id, if there is one."""
    return next(matching(db, c.id == request_id), None)


def for_url(db: Db, url: str) -> list[StoredRequest]:
    """Return every run's requests for a URL, oldest first."""
    return [stored for stored in matching(db, at_url(url)) if stored.request.identity == url]


def of_scopes(db: Db, run: int, scopes: Iterable[str]) -> Iterator[StoredRequest]:
    """Yield the requests of these scopes. Those of one scope come oldest first."""
    for batch in batched(scopes):
        yield from matching(db, in_scopes(run, batch))


def counts(db: Db, run: int, scope: str) -> dict[State, int]:
    """Return how many of a scope's requests are in each state."""
    rows = db.execute(sa.select(c.state, sa.func.count()).where(in_scopes(run, [scope])).group_by(c.state))
    return dict.fromkeys(State, 0) | {State(state): count for state, count in rows}


def not_done(db: Db, run: int) -> Iterator[StoredRequest]:
    """Return a run's requests that are in any state but done, oldest first."""
    return matching(db, c.run == run, c.state != State.DONE, **STREAM)


def newest_failed(db: Db, run: int, limit: int) -> list[StoredRequest]:
    """Return a run's newest failed requests, newest first."""
    query = requests.select().where(c.run == run, IS_FAILED).order_by(c.id.desc()).limit(limit)
    return list(map(_stored_request, db.execute(query)))


def failed_with_priority(db: Db, run: int) -> Iterator[StoredRequest]:
    """Return a run's failed requests with a priority above 0, such as seeds."""
    return matching(db, c.run == run, IS_FAILED, c.priority < 0, **STREAM)


def skipped(db: Db, run: int) -> Iterator[StoredRequest]:
    """Return a run's skipped requests, oldest first."""
    return matching(db, c.run == run, c.state == State.SKIPPED, **STREAM)


def _url_hash(url: str) -> int:
    """Return a hash whose upper half is the origin's, so that a page's links lie close in the index."""
    data = url.encode()
    return zlib.crc32(data[: data.find(b"/", 8)]) >> 1 << 32 | zlib.crc32(data)


def matching(db: Db, *conditions: Any, **options: int) -> Iterator[StoredRequest]:
    """Return the requests that meet these SQL conditions, oldest first."""
    query = requests.select().where(*conditions).order_by(c.id)
    return map(_stored_request, db.execute(query, execution_options=options))


def _stored_request(row: Any) -> StoredRequest:
    failure = Failure(Kind(row.failure), row.reason) if row.failure else None
    note = "" if failure else row.reason or ""
    request = _request(row.url, row.scope, row.lane, row.priority, row.detail)
    if request.grants:  # a stored request is shown and never sent, so its URL takes the archive's form
        request = dataclasses.replace(request, url=to_placeholders(request.url))
    return StoredRequest(
        row.id,
        row.run,
        request,
        row.queue,
        State(row.state),
        row.not_before,
        row.parent,
        row.capture,
        failure,
        note,
        row.location or "",
    )


def _queued_request(row: Sequence[Any]) -> QueuedRequest:
    request_id, *fields, attempts, crashes, timed_out = row
    return QueuedRequest(request_id, _request(*fields), attempts, crashes, bool(timed_out))


def _request(url: str, scope: str, lane: str, priority: int, encoded_detail: str | None) -> Request:
    detail = json.loads(encoded_detail) if encoded_detail else {}
    if detail:
        detail["body"] = base64.b64decode(detail.get("body", ""))
        detail["headers"] = tuple(map(tuple, detail.get("headers", ())))
        detail["cookies"] = tuple(Cookie(*cookie) for cookie in detail.get("cookies", ()))
        if "grants" in detail:
            detail["grants"] = tuple(Grant(*grant) for grant in detail["grants"])
        detail["role"] = Role(detail.get("role", Role.PAGE))
        detail["via"] = tuple(detail.get("via", ()))
    return Request(url, scope=scope, lane=lane, priority=-priority, **detail)
