"""The profiles by which an ingest tells people apart. They hold keyed hashes, and no value."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from gleanery.store import revisions
from gleanery.store.database import BulkStatement, Db, among, batched
from gleanery.store.records import State
from gleanery.store.tables.ingest import profiles, record_keys, records


class ProfileRow(NamedTuple):
    """A row of the table `profiles`, with its traits and keys decoded."""

    id: str
    region: str
    run: int
    changed: int
    is_active: bool
    traits: Any
    keys: Any


_encode = msgspec.json.Encoder().encode

c, k = profiles.c, record_keys.c

_CURRENT = sa.select(c.id).select_from(revisions.with_revision(profiles)).where(revisions.counts(profiles))
_BY_IDS = _CURRENT.with_only_columns(*(c[name] for name in ProfileRow._fields)).where(among(c.id, "ids"))
_TAKEN = _CURRENT.where(among(c.id, "ids"))
_ANY = _CURRENT.where(c.region == sa.bindparam("region")).limit(1)
_OWNERS = sa.select(k.hash, k.record).where(
    among(k.hash, "hashes"), _CURRENT.where(c.id == k.record).exists()
)
_UPDATE = BulkStatement(profiles.update().where(c.id == sa.bindparam("profile")))
_IS_ERASED = sa.exists().where(records.c.id == c.id, records.c.state == State.ERASED)


def values_of(row: ProfileRow, revision: int) -> tuple[Any, ...]:
    """Return the value of each column, for a profile that is new in a revision."""
    return (*row[:-2], _text(row.traits), _text(row.keys), revision, None)


def values_of_new(
    ids: Iterable[str], region: str, run: int, traits: Iterable[Any], keys: Iterable[Any], revision: int
) -> Iterable[tuple[Any, ...]]:
    """Return what `values_of` does for each of many profiles that one run has added."""
    texts = (map(bytes.decode, map(_encode, column)) for column in (traits, keys))
    return zip(ids, *map(repeat, (region, run, run, True)), *texts, repeat(revision), repeat(None))


def update(db: Db, rows: Iterable[ProfileRow]) -> None:
    """Change stored profiles in place, after `revisions.take_over`. They may not gain a key."""
    changes = [
        {
            "profile": row.id,
            "changed": row.changed,
            "is_active": row.is_active,
            "traits": _text(row.traits),
            "keys": _text(row.keys),
        }
        for row in rows
    ]
    _UPDATE.run(db, changes)


def by_id(db: Db, ids: Iterable[str]) -> list[ProfileRow]:
    """Return the stored profiles that have these ids."""
    rows = (row for batch in batched(ids) for row in db.execute(_BY_IDS, {"ids": batch}))
    return [ProfileRow._make((*row[:-2], *map(msgspec.json.decode, row[-2:]))) for row in rows]


def taken(db: Db, ids: Sequence[str]) -> set[str]:
    """Return those of these ids that a profile has."""
    return set(db.scalars(_TAKEN, {"ids": ids})) if ids else set()


def has_any(db: Db, region: str) -> bool:
    """Return whether a region has a profile."""
    return db.scalar(_ANY, {"region": region}) is not None


def with_keys(db: Db, hashes: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Yield each of these hashes with the id of each profile that has it as a key, or once had."""
    for batch in batched(hashes, 5000):
        yield from db.execute(_OWNERS, {"hashes": batch}).all()


def changed_since(db: Db, region: str, run: int) -> list[str]:
    """Return the ids of the active profiles that changed in this run or later, except for erased people."""
    return list(db.scalars(_CURRENT.where(c.region == region, c.is_active, c.changed >= run, ~_IS_ERASED)))


def _text(data: Any) -> str:
    return _encode(data).decode()
