"""Ingested records: as they are now, their versions and their keys."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from isal import isal_zlib

from gleanery.model.request import Json
from gleanery.store.database import Bulk, Db, batched, dumps, insert
from gleanery.store.tables import record_keys, records, versions


class State(StrEnum):
    PRESENT = "present"
    GONE = "gone"
    ERASED = "erased"


class Record(NamedTuple):
    id: str
    region: str
    state: str
    first_run: int
    last_seen: str
    data: Any


class Version(NamedTuple):
    record: str
    run: int
    day: str
    data: Any


class Key(NamedTuple):
    record: str
    hash: int
    kind: int
    run: int


c, v, k = records.c, versions.c, record_keys.c

_new = insert(records)
_SAVE = Bulk(
    _new.on_conflict_do_update(
        index_elements=["id"], set_={name: _new.excluded[name] for name in ("state", "last_seen", "data")}
    )
)
_ADD_VERSION = Bulk(versions.insert())
_ADD_KEY = Bulk(insert(record_keys).on_conflict_do_nothing())
_SEE = Bulk(records.update().where(c.id == sa.bindparam("record")))
_VALUES: sa.BindParameter[Any] = sa.bindparam("values", expanding=True)
_BY_IDS = records.select().where(c.id.in_(_VALUES))
_OWNERS = sa.select(k.record).where(k.hash.in_(_VALUES))
_KEYS = record_keys.select().where(k.record.in_(_VALUES))
_STATES = sa.select(c.id, c.state).where(c.id.in_(_VALUES))


def save(db: Db, changed: Sequence[Record], new_versions: Sequence[Version] = ()) -> None:
    _SAVE.run(db, [record._asdict() | {"data": _packed(record.data)} for record in changed])
    _ADD_VERSION.run(db, [version._asdict() | {"data": _packed(version.data)} for version in new_versions])


def see(db: Db, ids: Iterable[str], day: str) -> None:
    _SEE.run(db, [{"record": record, "last_seen": day} for record in ids])


def by_id(db: Db, ids: Iterable[str]) -> dict[str, Record]:
    return {row.id: _record(row) for row in _each(db, _BY_IDS, ids)}


def states(db: Db, ids: Iterable[str]) -> dict[str, str]:
    return {row.id: row.state for row in _each(db, _STATES, ids)}


def ids(db: Db, region: str, state: State) -> list[str]:
    return list(db.scalars(sa.select(c.id).where(c.region == region, c.state == state)))


def of_region(db: Db, region: str) -> Iterator[Record]:
    """Those that are not erased, oldest first."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED).order_by(c.first_run, c.id)
    for batch in batched(db.scalars(query)):
        found = by_id(db, batch)
        yield from (found[record] for record in batch)


def page(db: Db, region: str, after: str, limit: int) -> list[Record]:
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED, c.id > after)
    return sorted(by_id(db, db.scalars(query.order_by(c.id).limit(limit))).values())


def history(db: Db, record: str) -> list[Version]:
    return list(map(_version, db.execute(versions.select().where(v.record == record).order_by(v.run))))


def as_of(db: Db, ids: Collection[str], run: int) -> dict[str, Version]:
    """Each one's last version up to this run, if it has one."""
    other = versions.alias()
    last = sa.select(sa.func.max(other.c.run)).where(other.c.record == v.record, other.c.run <= run)
    query = versions.select().where(v.record.in_(_VALUES), v.run == last.scalar_subquery())
    return {row.record: _version(row) for row in _each(db, query, ids)}


def changed_after(db: Db, region: str, run: int) -> list[str]:
    later = sa.exists().where(v.record == c.id, v.run > run)
    return list(db.scalars(sa.select(c.id).where(c.region == region, later).order_by(c.first_run, c.id)))


def rewind(db: Db, region: str, run: int, day: str) -> None:
    """Remove the versions and the records that this run, which was on this day, and later ones added.

    Those that were last seen on that day or later lose their `last_seen`, until a night gives it again.
    """
    own = sa.and_(c.region == region, c.state != State.ERASED)
    db.execute(versions.delete().where(v.record.in_(sa.select(c.id).where(own)), v.run >= run))
    db.execute(records.delete().where(own, c.first_run >= run))
    db.execute(records.update().where(own, c.last_seen >= day).values(last_seen=""))


def without_last_seen(db: Db, region: str) -> list[str]:
    """Return the records that no night has listed since a rewind took their `last_seen`."""
    query = sa.select(c.id).where(c.region == region, c.state != State.ERASED, c.last_seen == "")
    return list(db.scalars(query))


def erase(db: Db, record: Record, remains: Json) -> None:
    save(db, [record._replace(state=State.ERASED, last_seen="", data=remains)])
    db.execute(versions.delete().where(v.record == record.id))


def owners(db: Db, hashes: Iterable[int]) -> set[str]:
    return {row.record for row in _each(db, _OWNERS, hashes)}


def keys(db: Db, ids: Iterable[str]) -> Iterator[Key]:
    return map(Key._make, _each(db, _KEYS, ids))


def add_keys(db: Db, new: Iterable[Key]) -> None:
    for batch in batched(new, 5000):
        _ADD_KEY.run(db, [key._asdict() for key in batch])


def _each(db: Db, query: Any, values: Iterable[Any]) -> Iterator[Any]:
    for batch in batched(values):
        yield from db.execute(query, {"values": batch}).all()


def _packed(data: Any) -> bytes:
    return isal_zlib.compress(dumps(data).encode(), 1)


def _record(row: Any) -> Record:
    return Record._make((*row[:-1], json.loads(isal_zlib.decompress(row.data))))


def _version(row: Any) -> Version:
    return Version._make((*row[:-1], json.loads(isal_zlib.decompress(row.data))))
