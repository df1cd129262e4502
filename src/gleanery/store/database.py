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
from sqlalchemy.dialects.sqlite import insert as insert  # postgres.py compiles its upserts too
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from gleanery.model.errors import InputError
from gleanery.store.tables import metadata

FORMAT = 2  # the id of the newest migration
CLOCK_OFFSET = "clock"  # the key in `Db.info` of the seconds from the monotonic clock to the database's
STREAM = {"yield_per": 1000}  # execution options for a query whose rows may not fit in memory

Db = sa.Connection
Transaction = contextlib.AbstractContextManager[Db]
Row = dict[str, Any]
T = TypeVar("T")

_VERSION = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def batched(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Yield the values in lists of at most `size`, since a statement takes only so many parameters."""
    iterator = iter(values)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def among(column: sa.ColumnElement[Any], parameter: str) -> sa.ColumnElement[Any]:
    """Return the condition that a column has one of the values in the parameter of this name.

    The values travel as one JSON array. So unlike with `in_`, there may be any number of them, and the
    statement is prepared only once.
    """
    return _Among(column, sa.bindparam(parameter, type_=_JsonArray()))


class _JsonArray(sa.TypeDecorator[Iterable[Any]]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: sa.Dialect) -> str:
        return dumps(list(value or ()))


class _Among(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    kind = "int8" if isinstance(element.clauses.clauses[0].type, sa.Integer) else "text"
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({values}::json)::{kind}))"


class BulkStatement:
    """A statement that is compiled once and run for many rows, at half the cost of `Db.execute`.

    It skips SQLAlchemy's conversion of types, so the values must be ones that the driver accepts.
    """

    def __init__(self, statement: sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], tuple[str, Callable[[Row], Any]]] = {}

    def run(self, db: Db, rows: Sequence[Row]) -> int:
        """Execute the statement for rows that all have the same keys, and return how many it changed."""
        if not rows:
            return 0
        shape = (db.dialect.name, *rows[0])
        if shape not in self._compiled:
            compiled = self._statement.compile(dialect=db.dialect, column_keys=list(rows[0]))
            positions = compiled.positiontup
            self._compiled[shape] = (str(compiled), operator.itemgetter(*positions) if positions else dict)
        sql, values = self._compiled[shape]
        return db.exec_driver_sql(sql, list(map(values, rows))).rowcount


class Store(abc.ABC):
    """A workspace's database. Writers run one at a time, so nothing changes during a write transaction."""

    name: str  # the path or URL that messages show

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def close(self) -> None:
        """Close the idle connections."""
        self._engine.dispose()

    @abc.abstractmethod
    def read(self) -> Transaction:
        """Open a read transaction, which sees one snapshot and blocks no writer."""

    @abc.abstractmethod
    def write(self) -> Transaction:
        """Open a write transaction, which commits when its block ends and rolls back on an exception."""

    def write_concurrently(self) -> Transaction:
        """Open a write transaction in which other workers may be writing too, until `insert_then_lock`."""
        return self.write()

    def insert_then_lock(self, db: Db, inserts: Callable[[], T]) -> T:
        """Call `inserts`, wait to be the only writer, and return what `inserts` returned.

        `inserts` may only add rows, or change rows that this worker holds. After a deadlock it is rolled back
        and called again.
        """
        return inserts()

    def check(self) -> list[str]:
        """Return the problems that the database finds in its own files."""
        return []

    @abc.abstractmethod
    def shred(self, *, thoroughly: bool) -> bool:
        """Clear old copies of deleted and changed rows out of the database's files.

        `thoroughly` rewrites the tables too. Return False if a reader is known to have kept some copies in
        place.
        """

    def _format(self) -> int:
        """Return the store's format, or 0 if it has no tables. Raise InputError if it is too new."""
        with self.read() as db:
            version = int(db.scalar(_VERSION.select()) or 0) if has_schema(db) else 0
        if version > FORMAT:
            raise InputError(
                f"{self.name}: has format {version}, and this gleanery reads up to format {FORMAT}. "
                "Install a newer gleanery. Nothing was changed."
            )
        return version


def now(db: Db) -> float:
    """Return the time by the database's clock, which all machines share."""
    offset: float | None = db.info.get(CLOCK_OFFSET)
    return time.time() if offset is None else time.monotonic() + offset


def has_schema(db: Db) -> bool:
    """Return whether the workspace's tables have been created."""
    return sa.inspect(db).has_table(_VERSION.name)


def create_schema(db: Db, tables: Sequence[sa.Table] | None = None) -> None:
    """Create these tables, or all, in the newest format. This spares the slow import of Alembic."""
    metadata.create_all(db, tables, checkfirst=False)
    _VERSION.create(db)
    db.execute(_VERSION.insert().values(version_num=str(FORMAT)))


def migrate(db: Db) -> None:
    """Upgrade the store to the newest format."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", "gleanery.store:migrations")
    command.upgrade(settings, "head")
