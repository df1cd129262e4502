"""Ingested records: their current form and their versions."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from isal import isal_zlib

from gleanery.model.request import Json
from gleanery.store import revisions
from gleanery.store.database import STREAM, BulkStatement, Db, among, batched
from gleanery.store.tables import ingest as tables
from gleanery.store.tables.ingest import records, versions

# As a stored `last_seen`, this stands for the day of the region's last written night. So a night need not
# write a record only to say that it is still listed.
LATEST = "latest"

_LEVEL = 0  # of compression. For so few bytes, the next takes four times as long
_encode = msgspec.json.Encoder().encode


class State(StrEnum):
    """The state of a record."""

    PRESENT = "present"
    GONE = "gone"  # no longer listed by the site
    ERASED = "erased"


class Record(NamedTuple):
    """A row of `current`, with its data decoded."""

    id: str
    region: str
    state: str
    first_run: int
    last_seen: str
    data: Any


class Version(NamedTuple):
    """A row of the table `versions`, with its data decoded."""

    record: str
    run: int
    day: str
    data: Any


r, v = records.c, versions.c

_ROWS = sa.select(r.id).select_from(revisions.with_revision(records)).where(revisions.counts(records))
_LAST_SEEN = sa.case((r.last_seen == LATEST, tables.revisions.c.day), else_=r.last_seen).label("last_seen")

# The records as they count now, one row for each. Select from this, and not from the table, which also
# holds the rows of a night that is still being written, and those that a night has just replaced.
current = _ROWS.add_columns(r.region, r.state, r.first_run, _LAST_SEEN, r.data).subquery("current_records")
c = current.c

_BY_IDS = current.select().where(among(c.id, "values"))
_IDS = sa.select(c.id).where(c.region == sa.bindparam("region"), c.state == sa.bindparam("state"))
_PRESENT = _ROWS.add_columns(r.last_seen == LATEST).where(
    r.region == sa.bindparam("region"), r.state == State.PRESENT
)
_VERSIONS = sa.select(v.record, v.run, v.day, v.data)
_HISTORY = (
    _VERSIONS.select_from(revisions.with_revision(records).join(versions, v.record == r.id))
    .where(r.id == sa.bindparam("record"), revisions.counts(records), v.revision <= revisions.PUBLISHED)
    .order_by(v.run)
)
_other = versions.alias()
_last = sa.select(sa.func.max(_other.c.run)).where(
    _other.c.record == v.record, _other.c.run <= sa.bindparam("last_run")
)
_AS_OF = _VERSIONS.where(among(v.record, "values"), v.run == _last.scalar_subquery())
_DELETE = records.delete().where(among(r.id, "values"))
_ADD, _ADD_VERSION = BulkStatement(records.insert()), BulkStatement(versions.insert())


def save(db: Db, changed: Sequence[Record], new_versions: Sequence[Version] = ()) -> None:
    """Store records in place of any with their ids, after `revisions.take_over`, and add versions."""
    db.execute(_DELETE, {"values": [record.id for record in changed]})
    _ADD.run(db, [record._asdict() | {"revision": 0, "data": pack(record.data)} for record in changed])
    _ADD_VERSION.run(db, [version._asdict() | {"data": pack(version.data)} for version in new_versions])


def by_id(db: Db, ids: Iterable[str]) -> dict[str, Record]:
    """Return the stored records that have these ids, by id."""
    return {row.id: _record(row) for row in _rows_in_batches(db, _BY_IDS, ids)}


def present(db: Db, region: str) -> Iterator[tuple[str, bool]]:
    """Yield the id of each record that is not gone, and whether its `last_seen` is stored as LATEST."""
    with db.execute(_PRESENT, {"region": region}, execution_options=STREAM) as result:
        for rows in result.partitions():
            yield from rows


def ids(db: Db, region: str, state: State) -> list[str]:
    """Return the ids of a region's records in one state."""
    return list(db.scalars(_IDS, {"region": region, "state": state}))


def of_region(db: Db, region: str) -> Iterator[Record]:
    """Yield a region's records that are not erased, oldest first."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED).order_by(c.first_run, c.id)
    for batch in batched(db.scalars(query)):
        found = by_id(db, batch)
        yield from (found[record] for record in batch)


def list_after(db: Db, region: str, after: str, limit: int) -> list[Record]:
    """Return a region's first records with ids above `after`, in order of id and without erased ones."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED, c.id > after)
    return sorted(by_id(db, db.scalars(query.order_by(c.id).limit(limit))).values())


def history(db: Db, record: str) -> list[Version]:
    """Return a record's versions, oldest first."""
    return list(map(_version, db.execute(_HISTORY, {"record": record})))


def as_of(db: Db, ids: Collection[str], run: int) -> dict[str, Version]:
    """Return the last version of each record up to and including a run that is written, if it has one."""
    return {row.record: _version(row) for row in _rows_in_batches(db, _AS_OF, ids, last_run=run)}


def changed_after(db: Db, region: str, run: int) -> list[str]:
    """Return the ids of a region's records that have a version from a later run than this one."""
    later = sa.exists().where(v.record == c.id, v.run > run)
    return list(db.scalars(sa.select(c.id).where(c.region == region, later).order_by(c.first_run, c.id)))


def rewind(db: Db, region: str, run: int, day: str) -> None:
    """Remove the versions and the records that this run and later ones added to a region.

    `day` is the run's date. Records that were last seen on it or later lose their `last_seen`, until a night
    lists them again. Call `revisions.take_over` first.
    """
    in_region = sa.and_(r.region == region, r.state != State.ERASED)
    db.execute(versions.delete().where(v.record.in_(sa.select(r.id).where(in_region)), v.run >= run))
    db.execute(records.delete().where(in_region, r.first_run >= run))
    if (latest := revisions.get(db, region).day) < day:
        db.execute(records.update().where(in_region, r.last_seen == LATEST).values(last_seen=latest))
    is_since = sa.or_(r.last_seen == LATEST, r.last_seen >= day)
    db.execute(records.update().where(in_region, is_since).values(last_seen=""))


def without_last_seen(db: Db, region: str) -> list[str]:
    """Return the records that no night has listed since a rewind took their `last_seen`."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED, c.last_seen == "")
    return list(db.scalars(query))


def erase(db: Db, record: Record, remains: Json) -> None:
    """Mark a record as erased, replace its data with `remains`, and delete its versions."""
    save(db, [record._replace(state=State.ERASED, last_seen="", data=remains)])
    db.execute(versions.delete().where(v.record == record.id))


def pack(data: Any) -> bytes:
    """Return a record's or a version's data as it is stored."""
    return isal_zlib.compress(_encode(data), _LEVEL)


def pack_all(values: Iterable[Any]) -> list[bytes]:
    """Return what `pack` does for each of many."""
    return list(map(isal_zlib.compress, map(_encode, values), itertools.repeat(_LEVEL)))


def _rows_in_batches(db: Db, query: Any, values: Iterable[Any], **others: object) -> Iterator[Any]:
    for batch in batched(values):
        yield from db.execute(query, {"values": batch, **others}).all()


def _record(row: Any) -> Record:
    return Record._make((*row[:-1], msgspec.json.decode(isal_zlib.decompress(row.data))))


def _version(row: Any) -> Version:
    return Version._make((*row[:-1], msgspec.json.decode(isal_zlib.decompress(row.data))))
