"""The profiles by which an ingest tells people apart. They hold keyed hashes, and no value."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.store.database import BulkStatement, Db, batched, dumps, insert
from gleanery.store.records import State
from gleanery.store.tables.ingest import profiles, record_keys, records


class ProfileRow(NamedTuple):
    """A row of the table `profiles`, with its traits decoded."""

    id: str
    region: str
    run: int
    changed: int
    is_active: bool
    traits: Any


c, k = profiles.c, record_keys.c

_new = insert(profiles)
_SAVE = BulkStatement(
    _new.on_conflict_do_update(
        index_elements=["id"], set_={n: _new.excluded[n] for n in ProfileRow._fields[2:]}
    )
)
_BY_IDS = profiles.select().where(c.id.in_(sa.bindparam("ids", expanding=True)))
_IS_ERASED = sa.exists().where(records.c.id == c.id, records.c.state == State.ERASED)


def save(db: Db, rows: Sequence[ProfileRow]) -> None:
    """Store profiles. One that was inactive starts afresh, without the keys that it had before."""
    for batch in batched(rows):
        active = [row.id for row in batch if row.is_active]
        revived = sa.select(c.id).where(c.id.in_(active), ~c.is_active)
        db.execute(record_keys.delete().where(k.record.in_(revived)))
        _SAVE.run(db, [row._asdict() | {"traits": dumps(row.traits)} for row in batch])


def by_id(db: Db, ids: Iterable[str]) -> list[ProfileRow]:
    """Return the stored profiles that have these ids."""
    rows = (row for batch in batched(ids) for row in db.execute(_BY_IDS, {"ids": batch}))
    return [ProfileRow._make((*row[:-1], json.loads(row.traits))) for row in rows]


def changed_since(db: Db, region: str, run: int) -> list[str]:
    """Return the ids of the active profiles that changed in this run or later, except for erased people."""
    query = sa.select(c.id).where(c.region == region, c.is_active, c.changed >= run, ~_IS_ERASED)
    return list(db.scalars(query))


def remove_keys_since(db: Db, region: str, run: int) -> None:
    """Remove the keys that this run and later ones added. Inactive profiles and erased people keep theirs."""
    active = sa.select(c.id).where(c.region == region, c.is_active, ~_IS_ERASED)
    db.execute(record_keys.delete().where(k.record.in_(active), k.run >= run))
