"""The rows of a region's next revision, which wait in a temporary file until they are written."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.store import profiles, records
from gleanery.store.database import Db, among, batched
from gleanery.store.revisions import STEP_ROWS, Revision, Step
from gleanery.store.spool import SortedRows, Spool
from gleanery.store.tables import ingest as tables

_PART = 1 << 20  # bytes of settled listings in one row
_SQLITE_VARIABLES = 999  # the most that any version takes in one statement

_REPLACE = {
    table: table.update()
    .where(among(table.c.id, "ids"), table.c.revision < sa.bindparam("number"))
    .where(table.c.replaced.is_(None))
    .values(replaced=sa.bindparam("number"))
    for table in (tables.records, tables.profiles)
}


class NewPeople(NamedTuple):
    """Columns, each with a value for each person."""

    ids: Sequence[str]
    records: Iterable[bytes]  # from `records.pack`
    versions: Iterable[bytes]
    traits: Iterable[Any]  # as a profile holds them
    keys: Iterable[Any]
    hashes: Iterable[Sequence[int]]  # several columns, with the hashes in `keys`


class NextRevision:
    """All that a night adds to a region's records, versions, profiles and keys.

    Ids and keys are hashes, so in any other order than their own each row would go to another page of an
    index, and each transaction would write all those pages again.
    """

    def __init__(self, published: Revision) -> None:
        self.published, self._number = published, published.number + 1
        self._spool = Spool()
        self._records, self._versions, self._profiles, self._keys = (
            SortedRows(self._spool) for _ in range(4)
        )
        self._replaced = {table: SortedRows(self._spool) for table in _REPLACE}
        self.settled = b""

    def close(self) -> None:
        """Delete the temporary file."""
        self._spool.close()

    def add_record(self, record: records.Record, version: records.Version | None, *, is_new: bool) -> None:
        """Add a record in place of any that has its id, and perhaps a version of it."""
        self._records.extend([(*record[:-1], self._number, None, records.pack(record.data))])
        if version:
            self._versions.extend([(*version[:-1], records.pack(version.data), self._number)])
        if not is_new:
            self._replaced[tables.records].extend([(record.id,)])

    def add_profile(self, profile: profiles.ProfileRow, new_keys: Iterable[int], *, is_new: bool) -> None:
        """Add a profile in place of any that has its id, and the hashes of the keys that it has gained."""
        self._profiles.extend([profiles.values_of(profile, self._number)])
        self._keys.extend(zip(new_keys, repeat(profile.id)))
        if not is_new:
            self._replaced[tables.profiles].extend([(profile.id,)])

    def add_new_people(self, people: NewPeople, run: int, day: str) -> None:
        """Add a record, a version and a profile for each of many people who are listed for the first time."""
        ids, region, number = people.ids, self.published.region, self._number
        same = (region, records.State.PRESENT.value, run, records.LATEST, number, None)
        self._records.extend(zip(ids, *map(repeat, same), people.records, strict=False))
        self._versions.extend(zip(ids, repeat(run), repeat(day), people.versions, repeat(number)))
        self._profiles.extend(profiles.values_of_new(ids, region, run, people.traits, people.keys, number))
        for column in people.hashes:
            self._keys.extend(zip(column, ids, strict=True))

    def size(self) -> int:
        """Return how many rows the steps write, apart from the few of the settled listings."""
        added = (self._records, self._versions, self._profiles, self._keys)
        return sum(map(len, (*added, *self._replaced.values())))

    def steps(self) -> Iterator[tuple[Step, int]]:
        """Yield the steps that write it all, each with its number of rows."""
        for table, ids in self._replaced.items():
            for batch in batched(ids, STEP_ROWS):
                yield partial(self._replace, table, batch), len(batch)
        # A version that was never published is found by way of its record, so records go first.
        for table, rows in (
            (tables.records, self._records),
            (tables.versions, self._versions),
            (tables.profiles, self._profiles),
        ):
            for batch in batched(rows, STEP_ROWS):
                yield partial(_insert, table, batch), len(batch)
        for batch in batched(self._keys, STEP_ROWS):
            yield partial(_index, batch), len(batch)
        for part, start in enumerate(range(0, len(self.settled), _PART)):
            row = (self.published.region, self._number, part, self.settled[start : start + _PART])
            yield partial(_insert, tables.settled_listings, [row]), 0

    def _replace(self, table: sa.Table, rows: Sequence[tuple[Any, ...]], db: Db) -> None:
        db.execute(_REPLACE[table], {"ids": [row[0] for row in rows], "number": self._number})


def _insert(table: sa.Table, rows: Sequence[tuple[Any, ...]], db: Db) -> None:
    """Insert rows that have a value for each column, by the database's quickest way."""
    columns = ", ".join(table.c.keys())
    if db.dialect.name == "sqlite":
        _insert_into_sqlite(db, f"INSERT INTO {table.name} ({columns})", rows)
        return
    connection: Any = db.connection.driver_connection
    with connection.cursor() as cursor, cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _insert_into_sqlite(db: Db, start: str, rows: Sequence[tuple[Any, ...]], end: str = "") -> None:
    """Insert many rows with each statement, which takes two thirds of the time."""
    marks = f"({', '.join('?' * len(rows[0]))})"
    for size, batches in itertools.groupby(batched(rows, _SQLITE_VARIABLES // len(rows[0])), len):
        values = [tuple(itertools.chain.from_iterable(batch)) for batch in batches]
        db.exec_driver_sql(f"{start} VALUES {', '.join([marks] * size)} {end}", values)


def _index(rows: Sequence[tuple[Any, ...]], db: Db) -> None:
    """Add the rows of `record_keys` that it does not have."""
    start, end = "INSERT INTO record_keys (hash, record)", "ON CONFLICT DO NOTHING"
    if db.dialect.name == "sqlite":
        _insert_into_sqlite(db, start, rows, end)
    else:  # one statement for each row would cost ten times as much
        columns = tuple(" ".join(map(str, column)) for column in zip(*rows, strict=True))
        lists = "string_to_array(%s, ' ')::int8[], string_to_array(%s, ' ')"
        db.exec_driver_sql(f"{start} SELECT * FROM unnest({lists}) {end}", columns)
