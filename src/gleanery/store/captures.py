"""Captures, and the segments that hold their bytes. Only a capture's row knows where those are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.model.capture import Capture, Extent
from gleanery.model.failure import Failure
from gleanery.model.request import Json, QueuedRequest
from gleanery.store.database import STREAM, Bulk, Db, batched
from gleanery.store.tables import IS_OPEN, captures, items, requests, runs, segments, workers


class StoredCapture(NamedTuple):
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
    id: int
    name: str
    length: int
    writer: str | None


c, s = captures.c, segments.c

_ADD = Bulk(captures.insert())
_GROW = segments.update().where(s.id == sa.bindparam("segment"))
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


def row(
    run: int, task: QueuedRequest, capture: Capture, failure: Failure | None, extent: Extent | None
) -> Json:
    return {
        "id": capture.id,
        "run": run,
        "request": task.id,
        "fingerprint": task.request.fingerprint,  # a screenshot has that of its rendering
        "url": capture.url,
        "time": capture.time,
        "status": capture.head.status,
        "mime": capture.head.mime,
        "size": capture.body.size,
        "reason": failure.reason if failure else None,
        "original": capture.revisit.id if capture.revisit else None,
    } | (extent._asdict() if extent else dict.fromkeys(Extent._fields))


def add(db: Db, rows: Sequence[Json]) -> None:
    _ADD.run(db, rows)


def by_id(db: Db, ids: Iterable[str]) -> dict[str, StoredCapture]:
    return {
        row.id: StoredCapture._make(row)
        for batch in batched(ids)
        for row in db.execute(_BY_IDS, {"ids": batch})
    }


def reusable(db: Db, run: int, fingerprint: int, url: str) -> StoredCapture | None:
    """The run's newest success for a request, or else its newest redirect."""
    row = db.execute(_REUSABLE, {"run": run, "fingerprint": fingerprint, "url": url}).first()
    return StoredCapture._make(row) if row else None


def last(db: Db, job: str, fingerprint: int, url: str) -> StoredCapture | None:
    """The job's newest success for a request, in any run."""
    row = db.execute(_LAST, {"job": job, "fingerprint": fingerprint, "url": url}).first()
    return StoredCapture._make(row) if row else None


def nearest(db: Db, fingerprint: int, url: str, time: float) -> StoredCapture | None:
    """The whole response to a request that is nearest to this time, in any run."""
    query = _SELECT.where(c.fingerprint == fingerprint, c.url == url, c.reason.is_(None), c.erased.is_(None))
    row = db.execute(query.order_by(sa.func.abs(c.time - time)).limit(1)).first()
    return StoredCapture._make(row) if row else None


def newest(db: Db, limit: int) -> list[StoredCapture]:
    """Our ids sort by time."""
    return list(map(StoredCapture._make, db.execute(_SELECT.order_by(c.id.desc()).limit(limit))))


def run_of(db: Db, capture: str) -> int:
    return int(db.execute(sa.select(c.run).where(c.id == capture)).scalar_one())


def in_segment(db: Db, segment: int) -> list[StoredCapture]:
    return list(map(StoredCapture._make, db.execute(_SELECT.where(c.segment == segment).order_by(c.offset))))


def tries(db: Db, task: int, fingerprint: int) -> list[StoredCapture]:
    query = _SELECT.where(c.fingerprint == fingerprint, c.request == task).order_by(c.time)
    return list(map(StoredCapture._make, db.execute(query)))


def tries_of_each(db: Db, fingerprints: Mapping[int, int]) -> dict[int, list[StoredCapture]]:
    """Return `tries` for many requests at once, given the fingerprint of each by its id."""
    found: dict[int, list[StoredCapture]] = {request: [] for request in fingerprints}
    for batch in batched(fingerprints):
        own = c.fingerprint.in_({fingerprints[request] for request in batch}), c.request.in_(batch)
        for *stored, fingerprint in db.execute(
            _SELECT.add_columns(c.fingerprint).where(*own).order_by(c.time)
        ):
            if fingerprints[(one := StoredCapture._make(stored)).request] == fingerprint:
                found[one.request].append(one)
    return found


def in_file_order(db: Db) -> Iterator[StoredCapture]:
    query = _SELECT.where(c.segment.is_not(None)).order_by(c.segment, c.offset)
    return map(StoredCapture._make, db.execute(query, execution_options=STREAM))


def dangling(db: Db) -> Iterator[str]:
    """The ids that an item, a request or a revisit names and no capture has."""
    for column in (items.c.capture, requests.c.capture, captures.alias().c.original):
        yield from db.scalars(
            sa.select(column).where(column.is_not(None), ~sa.exists().where(c.id == column))
        )


def new_segment(db: Db, name: str, writer: str) -> int:
    return int(
        db.execute(segments.insert().values(name=name, length=0, writer=writer).returning(s.id)).scalar_one()
    )


def grow(db: Db, segment: int, length: int) -> None:
    db.execute(_GROW, {"segment": segment, "length": length})


def of_writer(db: Db, writer: str) -> list[SegmentRow]:
    return list(map(SegmentRow._make, db.execute(segments.select().where(s.writer == writer))))


def seal(db: Db, writer: str) -> None:
    """Seal a writer's segments, and forget the empty ones."""
    db.execute(segments.delete().where(s.writer == writer, s.length == 0))
    db.execute(segments.update().where(s.writer == writer).values(writer=None))


def gone_writers(db: Db) -> set[str]:
    """Those of open segments that are not among the workers."""
    return set(db.scalars(sa.select(s.writer).where(IS_OPEN, ~sa.exists().where(workers.c.id == s.writer))))


def every_segment(db: Db) -> list[SegmentRow]:
    return list(map(SegmentRow._make, db.execute(segments.select().order_by(s.id))))
