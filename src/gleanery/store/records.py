"""Ingested records: their current form, their versions and their keys."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from isal import isal_zlib

from gleanery.model.request import Json
from gleanery.store.database import BulkStatement, Db, batched, dumps, insert
from gleanery.store.tables.ingest import record_keys, records, versions


class State(StrEnum):
    """The state of a record."""

    PRESENT = "present"
    GONE = "gone"  # no longer listed by the site
    ERASED = "erased"


class Record(NamedTuple):
    """A row of the table `records`, with its data decoded."""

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


class Key(NamedTuple):
    """A row of the table `record_keys`."""

    record: str
    hash: int
    kind: int
    run: int


c, v, k = records.c, versions.c, record_keys.c

_new = insert(records)
_SAVE = BulkStatement(
    _new.on_conflict_do_update(
        index_elements=["id"], set_={name: _new.excluded[name] for name in ("state", "last_seen", "data")}
    )
)
_ADD_VERSION = BulkStatement(versions.insert())
_ADD_KEY = BulkStatement(insert(record_keys).on_conflict_do_nothing())
_SET_LAST_SEEN = BulkStatement(records.update().where(c.id == sa.bindparam("record")))
_VALUES: sa.BindParameter[Any] = sa.bindparam("values", expanding=True)
_BY_IDS = records.select().where(c.id.in_(_VALUES))
_OWNERS = sa.select(k.record).where(k.hash.in_(_VALUES))
_KEYS = record_keys.select().where(k.record.in_(_VALUES))


def save(db: Db, changed: Sequence[Record], new_versions: Sequence[Version] = ()) -> None:
    """Insert or update records, and add their new versions."""
    _SAVE.run(db, [record._asdict() | {"data": _pack(record.data)} for record in changed])
    _ADD_VERSION.run(db, [version._asdict() | {"data": _pack(version.data)} for version in new_versions])


def set_last_seen(db: Db, ids: Iterable[str], day: str) -> None:
    """Set the day on which these records were last listed."""
    _SET_LAST_SEEN.run(db, [{"record": record, "last_seen": day} for record in ids])


def by_id(db: Db, ids: Iterable[str]) -> dict[str, Record]:
    """Return the stored records that have these ids, by id."""
    return {row.id: _record(row) for row in _rows_in_batches(db, _BY_IDS, ids)}


def ids(db: Db, region: str, state: State) -> list[str]:
    """Return the ids of a region's records in one state."""
    return list(db.scalars(sa.select(c.id).where(c.region == region, c.state == state)))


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
    return list(map(_version, db.execute(versions.select().where(v.record == record).order_by(v.run))))


def as_of(db: Db, ids: Collection[str], run: int) -> dict[str, Version]:
    """Return the last version of each record up to and including this run, for those that have one."""
    other = versions.alias()
    last = sa.select(sa.func.max(other.c.run)).where(other.c.record == v.record, other.c.run <= run)
    query = versions.select().where(v.record.in_(_VALUES), v.run == last.scalar_subquery())
    return {row.record: _version(row) for row in _rows_in_batches(db, query, ids)}


def changed_after(db: Db, region: str, run: int) -> list[str]:
    """Return the ids of a region's records that have a version from a later run than this one."""
    later = sa.exists().where(v.record == c.id, v.run > run)
    return list(db.scalars(sa.select(c.id).where(c.region == region, later).order_by(c.first_run, c.id)))


def rewind(db: Db, region: str, run: int, day: str) -> None:
    """Remove the versions and the records that this run and later ones added to a region.

    `day` is the run's date. Records that were last seen on it or later lose their `last_seen`, until a night
    lists them again.
    """
    in_region = sa.and_(c.region == region, c.state != State.ERASED)
    db.execute(versions.delete().where(v.record.in_(sa.select(c.id).where(in_region)), v.run >= run))
    db.execute(records.delete().where(in_region, c.first_run >= run))
    db.execute(records.update().where(in_region, c.last_seen >= day).values(last_seen=""))


def without_last_seen(db: Db, region: str) -> list[str]:
    """Return the records that no night has listed since a rewind took their `last_seen`."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED, c.last_seen == "")
    return list(db.scalars(query))


def erase(db: Db, record: Record, remains: Json) -> None:
    """Mark a record as erased, replace its data with `remains`, and delete its versions."""
    save(db, [record._replace(state=State.ERASED, last_seen="", data=remains)])
    db.execute(versions.delete().where(v.record == record.id))


def profiles_with_keys(db: Db, hashes: Iterable[int]) -> set[str]:
    """Return the ids of the profiles that have a key with any of these hashes."""
    return {row.record for row in _rows_in_batches(db, _OWNERS, hashes)}


def keys(db: Db, ids: Iterable[str]) -> Iterator[Key]:
    """Return the keys of these profiles."""
    return map(Key._make, _rows_in_batches(db, _KEYS, ids))


def add_keys(db: Db, new: Iterable[Key]) -> None:
    """Store the keys that their profiles do not have yet."""
    for batch in batched(new, 5000):
        _ADD_KEY.run(db, [key._asdict() for key in batch])


def _rows_in_batches(db: Db, query: Any, values: Iterable[Any]) -> Iterator[Any]:
    for batch in batched(values):
        yield from db.execute(query, {"values": batch}).all()


def _pack(data: Any) -> bytes:
    return isal_zlib.compress(dumps(data).encode(), 1)


def _record(row: Any) -> Record:
    return Record._make((*row[:-1], json.loads(isal_zlib.decompress(row.data))))


def _version(row: Any) -> Version:
    return Version._make((*row[:-1], json.loads(isal_zlib.decompress(row.data))))
