"""What SQLite and PostgreSQL have in common: transactions, a clock and the format's version."""

import abc
import contextlib
import itertools
import json
import operator
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from gleanery.model.errors import InputError
from gleanery.store.tables import metadata

__all__ = ["FORMAT", "Bulk", "Db", "Store", "batched", "dumps", "insert", "now"]

FORMAT = 2  # the id of the newest migration
OFFSET = "clock"  # among a connection's notes: from the monotonic clock to the database's
STREAM = {"yield_per": 1000}  # for a query whose rows may not fit in memory

Db = sa.Connection
Transaction = contextlib.AbstractContextManager[Db]
Row = dict[str, Any]
T = TypeVar("T")

_VERSION = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def batched(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(values)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


class Bulk:
    """A statement for many rows of plain values. SQLAlchemy's work on each row would double the cost."""

    def __init__(self, statement: sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], tuple[str, Callable[[Row], Any]]] = {}

    def run(self, db: Db, rows: Sequence[Row]) -> int:
        """Returns how many rows it changed."""
        if not rows:
            return 0
        if (shape := (db.dialect.name, *rows[0])) not in self._compiled:
            compiled = self._statement.compile(dialect=db.dialect, column_keys=list(rows[0]))
            order = compiled.positiontup
            self._compiled[shape] = (str(compiled), operator.itemgetter(*order) if order else dict)
        sql, values = self._compiled[shape]
        return db.exec_driver_sql(sql, list(map(values, rows))).rowcount


class Store(abc.ABC):
    """Writers take turns, so that each may assume that nothing changes under it."""

    name: str  # for messages

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def close(self) -> None:
        self._engine.dispose()

    @abc.abstractmethod
    def read(self) -> Transaction:
        """One consistent view, which holds up no writer."""

    @abc.abstractmethod
    def write(self) -> Transaction:
        """All or nothing."""

    def write_beside(self) -> Transaction:
        """A worker's commit. Until `take_turn`, other workers may be writing too."""
        return self.write()

    def take_turn(self, db: Db, first: Callable[[], T]) -> T:
        """Make the writes that only add rows or change our own, and then wait to be the only writer."""
        return first()

    def check(self) -> list[str]:
        """What the database finds wrong with its own files."""
        return []

    @abc.abstractmethod
    def shred(self, *, thoroughly: bool) -> bool:
        """Clear old copies of rows away. Return False if a reader is known to have kept some in place."""

    def _format(self) -> int:
        with self.read() as db:
            found = int(db.scalar(_VERSION.select()) or 0) if is_made(db) else 0
        if found > FORMAT:
            raise InputError(
                f"{self.name}: has format {found}, and this gleanery reads up to format {FORMAT}. "
                "Install a newer gleanery. Nothing was changed."
            )
        return found


def now(db: Db) -> float:
    """By the database's clock, which all machines share."""
    offset: float | None = db.info.get(OFFSET)
    return time.time() if offset is None else time.monotonic() + offset


def is_made(db: Db) -> bool:
    return sa.inspect(db).has_table(_VERSION.name)


def make(db: Db, tables: Sequence[sa.Table] | None = None) -> None:
    """A test holds this to be what the migrations make, and it spares their slow import."""
    metadata.create_all(db, tables, checkfirst=False)
    _VERSION.create(db)
    db.execute(_VERSION.insert().values(version_num=str(FORMAT)))


def migrate(db: Db) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", "gleanery.store:migrations")
    command.upgrade(settings, "head")
