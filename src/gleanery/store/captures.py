"""Captures, and the segments that hold their bytes. Only a capture's row says where its bytes are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.model.capture import Capture, Extent
from gleanery.model.failure import Failure
from gleanery.model.request import Json, QueuedRequest
from gleanery.store.database import STREAM, BulkStatement, Db, batched
from gleanery.store.tables.frontier import requests, runs, workers
from gleanery.store.tables.output import IS_OPEN, captures, items, segments


class StoredCapture(NamedTuple):
    """A row of the table `captures`, with the name of its segment."""

    id: str
    request: int
    url: str
    time: float
    status: int
    mime: str
    size: int
    reason: str | None
    segment: str | None  # the file's name
    offset: int
    length: int
    digest: str
    erased: float | None
    original: str | None


class SegmentRow(NamedTuple):
    """A row of the table `segments`."""

    id: int
    name: str
    length: int
    writer: str | None


c, s = captures.c, segments.c

_ADD = BulkStatement(captures.insert())
_SET_LENGTH = segments.update().where(s.id == sa.bindparam("segment"))
_SELECT = sa.select(
    c.id,
    c.request,
    c.url,
    c.time,
    c.status,
    c.mime,
    c.size,
    c.reason,
    s.name,
    c.offset,
    c.length,
    c.digest,
    c.erased,
    c.original,
).outerjoin_from(captures, segments, c.segment == s.id)
_IS_ARCHIVED = (c.segment.is_not(None), c.erased.is_(None))
_BY_IDS = _SELECT.where(c.id.in_(sa.bindparam("ids", expanding=True)))
_REUSABLE = (
    _SELECT.where(c.fingerprint == sa.bindparam("fingerprint"), c.url == sa.bindparam("url"))
    .where(c.run == sa.bindparam("run"), c.reason.is_(None), c.erased.is_(None))
    .order_by(c.status >= 300, c.time.desc())
    .limit(1)
)
_LAST = (
    _SELECT.join(runs, runs.c.id == c.run)
    .where(c.fingerprint == sa.bindparam("fingerprint"), c.url == sa.bindparam("url"), c.status == 200)
    .where(runs.c.job == sa.bindparam("job"), c.reason.is_(None), c.erased.is_(None))
    .order_by(c.time.desc())
    .limit(1)
)


def to_row(
    run: int, queued: QueuedRequest, capture: Capture, failure: Failure | None, extent: Extent | None
) -> Json:
    """Return the row that stores a capture, for `add`. `extent` is None if no record was written."""
    return {
        "id": capture.id,
        "run": run,
        "request": queued.id,
        "fingerprint": queued.request.fingerprint,  # a screenshot shares its rendered page's
        "url": capture.url,
        "time": capture.time,
        "status": capture.head.status,
        "mime": capture.head.mime,
        "size": capture.body.size,
        "reason": failure.reason if failure else None,
        "original": capture.revisit.id if capture.revisit else None,
    } | (extent._asdict() if extent else dict.fromkeys(Extent._fields))


def add(db: Db, rows: Sequence[Json]) -> None:
    """Insert rows that `to_row` has made."""
    _ADD.run(db, rows)


def mark_failed(db: Db, ids: Sequence[str], reason: str) -> None:
    """Give these captures the reason for which they count as failed from now on."""
    db.execute(captures.update().where(c.id.in_(ids)).values(reason=reason))


def by_id(db: Db, ids: Iterable[str]) -> dict[str, StoredCapture]:
    """Return the stored captures that have these ids, by id."""
    return {
        row.id: StoredCapture._make(row)
        for batch in batched(ids)
        for row in db.execute(_BY_IDS, {"ids": batch})
    }


def reusable(db: Db, run: int, fingerprint: int, url: str) -> StoredCapture | None:
    """Return the run's newest successful capture of a request, or else its newest redirect."""
    row = db.execute(_REUSABLE, {"run": run, "fingerprint": fingerprint, "url": url}).first()
    return StoredCapture._make(row) if row else None


def last_of_job(db: Db, job: str, fingerprint: int, url: str) -> StoredCapture | None:
    """Return the newest capture of a request with status 200, from any run of a job."""
    row = db.execute(_LAST, {"job": job, "fingerprint": fingerprint, "url": url}).first()
    return StoredCapture._make(row) if row else None


def nearest(db: Db, fingerprint: int, url: str, time: float) -> StoredCapture | None:
    """Return the capture of a request that is nearest to this time and has no failure, from any run."""
    query = _SELECT.where(c.fingerprint == fingerprint, c.url == url, c.reason.is_(None), c.erased.is_(None))
    row = db.execute(query.order_by(sa.func.abs(c.time - time)).limit(1)).first()
    return StoredCapture._make(row) if row else None


def newest(db: Db, limit: int) -> list[StoredCapture]:
    """Return the newest captures of all runs, newest first."""
    query = _SELECT.order_by(c.id.desc()).limit(limit)  # the ids that we give sort by time
    return list(map(StoredCapture._make, db.execute(query)))


def run_of(db: Db, capture: str) -> int:
    """Return the id of the run that made a capture."""
    return int(db.execute(sa.select(c.run).where(c.id == capture)).scalar_one())


def in_segment(db: Db, segment: int) -> list[StoredCapture]:
    """Return the captures whose records are in a segment, in the order of the file."""
    return list(map(StoredCapture._make, db.execute(_SELECT.where(c.segment == segment).order_by(c.offset))))


def attempts_of(db: Db, request_id: int, fingerprint: int) -> list[StoredCapture]:
    """Return the capture of each attempt at a request, oldest first."""
    query = _SELECT.where(c.fingerprint == fingerprint, c.request == request_id).order_by(c.time)
    return list(map(StoredCapture._make, db.execute(query)))


def attempts_of_each(db: Db, fingerprints: Mapping[int, int]) -> dict[int, list[StoredCapture]]:
    """Return `attempts_of` for many requests at once, given the fingerprint of each by its id."""
    by_request: dict[int, list[StoredCapture]] = {request: [] for request in fingerprints}
    for batch in batched(fingerprints):
        wanted = {fingerprints[request] for request in batch}
        query = _SELECT.add_columns(c.fingerprint).where(c.fingerprint.in_(wanted), c.request.in_(batch))
        for *columns, fingerprint in db.execute(query.order_by(c.time)):
            stored = StoredCapture._make(columns)
            if fingerprints[stored.request] == fingerprint:
                by_request[stored.request].append(stored)
    return by_request


def in_file_order(db: Db) -> Iterator[StoredCapture]:
    """Return every capture that has a WARC record, by segment and offset."""
    query = _SELECT.where(c.segment.is_not(None)).order_by(c.segment, c.offset)
    return map(StoredCapture._make, db.execute(query, execution_options=STREAM))


def archived(db: Db) -> Iterator[tuple[StoredCapture, int]]:
    """Yield each capture that has a record and is not erased, with its fingerprint, in file order."""
    query = _SELECT.add_columns(c.fingerprint).where(*_IS_ARCHIVED).order_by(c.segment, c.offset)
    for *columns, fingerprint in db.execute(query, execution_options=STREAM):
        yield StoredCapture._make(columns), fingerprint


def count_archived(db: Db, without_run: int | None = None) -> int:
    """Return how many captures `archived` gives, apart from those of one run."""
    return db.scalar(sa.select(sa.func.count()).where(*_IS_ARCHIVED, c.run != (without_run or 0))) or 0


def missing_ids(db: Db) -> Iterator[str]:
    """Yield the ids of missing captures that an item, a request or a revisit refers to."""
    for column in (items.c.capture, requests.c.capture, captures.alias().c.original):
        yield from db.scalars(
            sa.select(column).where(column.is_not(None), ~sa.exists().where(c.id == column))
        )


def add_segment(db: Db, name: str, writer: str) -> int:
    """Store an empty segment that `writer` holds open, and return its id."""
    return int(
        db.execute(segments.insert().values(name=name, length=0, writer=writer).returning(s.id)).scalar_one()
    )


def set_segment_length(db: Db, segment: int, length: int) -> None:
    """Set a segment's committed length. The bytes up to it must have been synced already."""
    db.execute(_SET_LENGTH, {"segment": segment, "length": length})


def open_segments(db: Db, writer: str) -> list[SegmentRow]:
    """Return the segments that a writer holds open."""
    return list(map(SegmentRow._make, db.execute(segments.select().where(s.writer == writer))))


def seal_segments(db: Db, writer: str) -> None:
    """Mark a writer's segments as finished, and delete the rows of the empty ones."""
    db.execute(segments.delete().where(s.writer == writer, s.length == 0))
    db.execute(segments.update().where(s.writer == writer).values(writer=None))


def unregistered_writers(db: Db) -> set[str]:
    """Return the writers that hold a segment open and are not registered workers."""
    return set(db.scalars(sa.select(s.writer).where(IS_OPEN, ~sa.exists().where(workers.c.id == s.writer))))


def all_segments(db: Db) -> list[SegmentRow]:
    """Return all segments, oldest first."""
    return list(map(SegmentRow._make, db.execute(segments.select().order_by(s.id))))
