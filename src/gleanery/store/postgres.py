"""The store in PostgreSQL: a schema for each workspace, and one for the tables that they share.

Two advisory locks order the writers. Workers share their workspace's lock while they insert pages and links,
which is most of a commit, and any other writer takes that lock exclusively. Each writer then takes the
store's write lock and keeps it until it commits, so it sees everything that was committed before.
"""

import contextlib
import re
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import StrDumperUnknown
from sqlalchemy.dialects.postgresql import dml as postgresql_dml
from sqlalchemy.dialects.sqlite import dml as sqlite_dml
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from gleanery.inputs import cluster
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.errors import GleaneryError, InputError, UnavailableError, WorkspaceError
from gleanery.store import run_locks, tables
from gleanery.store.database import (
    CLOCK_OFFSET,
    FORMAT,
    Db,
    Store,
    Transaction,
    create_schema,
    has_schema,
    migrate,
)

T = TypeVar("T")

SHARED_SCHEMA = "gleanery"  # the schema of the tables that all workspaces share

_WRITE_LOCK = "pg_advisory_xact_lock(0, 735116393)"
_CLOCK = "SELECT extract(epoch FROM clock_timestamp())::float8"
_FIXED_SETTINGS = {"application_name": "gleanery", "client_encoding": "utf8"}
# With these, a machine that vanishes is noticed within a minute.
_DEFAULT_SETTINGS = {
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Every query is written for an index and for nested loops. The other plans are switched off, because
# statistics lag behind a table that has just begun to grow, and a plan that is made from them is cached.
_DISABLED_PLANS = ("jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_bitmapscan")
_TEMPORARY_ERROR = re.compile(
    "starting up|shutting down|recovery|not yet accepting|too many|connection slots|administrator"
)
_LOGIN_ERROR = re.compile(r"FATAL|certificate|password|SSL was required|sslmode|invalid ")

# The partial indexes get their conditions here, so that `tables` need not import this slow dialect.
for _table in tables.metadata.tables.values():
    for _index in _table.indexes:
        _index.dialect_options["postgresql"]["where"] = _index.dialect_options["sqlite"]["where"]


# The store's upserts are built once, with SQLite's `insert`. For PostgreSQL, each ON CONFLICT clause is
# compiled as that dialect's own. It holds the same bound parameters, so cached statements get new values.
@compiles(sqlite_dml.OnConflictDoNothing, "postgresql")
def _compile_do_nothing(clause: sqlite_dml.OnConflictDoNothing, compiler: SQLCompiler, **options: Any) -> str:
    translated = postgresql_dml.OnConflictDoNothing(
        index_elements=clause.inferred_target_elements, index_where=clause.inferred_target_whereclause
    )
    return compiler.process(translated, **options)


@compiles(sqlite_dml.OnConflictDoUpdate, "postgresql")
def _compile_do_update(clause: sqlite_dml.OnConflictDoUpdate, compiler: SQLCompiler, **options: Any) -> str:
    translated = postgresql_dml.OnConflictDoUpdate(
        index_elements=clause.inferred_target_elements,
        index_where=clause.inferred_target_whereclause,
        set_=clause.update_values_to_set,
        where=clause.update_whereclause,
    )
    return compiler.process(translated, **options)


class PostgresStore(Store):
    """One workspace's store in PostgreSQL or, without a `workspace`, only the shared tables.

    While the server is unavailable, a new transaction waits for it. If `waits` is false, it raises
    UnavailableError instead.
    """

    def __init__(self, url: str, workspace: str = "", *, create: bool = False, waits: bool = True) -> None:
        self.name = cluster.without_secrets(url).partition("?")[0]
        self._lease = cluster.lease()
        try:
            self._settings: dict[str, Any] = _DEFAULT_SETTINGS | conninfo_to_dict(url) | _FIXED_SETTINGS
        except psycopg.Error:  # its message may repeat the password
            raise InputError(
                "the store's URL is not valid. Write it like postgresql://user@host/database."
            ) from None
        self._schema = f"{SHARED_SCHEMA}_{workspace}" if workspace else SHARED_SCHEMA
        self._lock_key = zlib.crc32(workspace.encode()) >> 1 or 1  # the first half of its advisory locks
        self._offset = time.time() - time.monotonic()
        self._begin = retry_while_unavailable(self._try_to_begin, waits=waits)
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "pool_size": 2, "max_overflow": -1}
        super().__init__(
            sa.create_engine("postgresql+psycopg://", creator=self._connect, hide_parameters=True, **options)
        )
        if create:
            self._create()
        elif workspace and (version := self._format()) != FORMAT:
            if not version:
                raise InputError(f"{self.name}: holds no workspace {workspace}. Name its store with --store.")
            with self.write() as db:
                migrate(db)

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            connection = psycopg.connect(**self._settings, autocommit=True)
        except UnicodeError:
            raise InputError(f"{self.name}: its host is not a name. Check --store.") from None
        connection.adapters.register_dumper(str, _TextDumper)
        planning = "".join(f"SET {name} = off; " for name in _DISABLED_PLANS)
        connection.execute(f"{planning}SET search_path = {self._schema}, {SHARED_SCHEMA}")
        return connection

    def read(self) -> Transaction:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def write(self) -> Transaction:
        return self._write_transaction(
            2 * self._lease, f"pg_advisory_xact_lock({self._lock_key}, 0), {_WRITE_LOCK}"
        )

    def write_concurrently(self) -> Transaction:
        return self._write_transaction(
            self._lease / 2, f"pg_advisory_xact_lock_shared({self._lock_key}, 0); SAVEPOINT beside"
        )

    def insert_then_lock(self, db: Db, inserts: Callable[[], T]) -> T:
        while True:
            try:
                result = inserts()
            except sa.exc.OperationalError as error:
                if not isinstance(error.orig, psycopg.errors.DeadlockDetected):
                    raise
                db.exec_driver_sql("ROLLBACK TO beside")
            else:
                db.exec_driver_sql(f"SELECT {_WRITE_LOCK}")
                return result

    def lock_run(self, run: int) -> run_locks.RunLock:
        """Take the lock that shows other machines that this process is working on a run."""
        return run_locks.RunLock(self._connect, self._lock_key, run, self._lease)

    def locked_runs(self) -> set[int]:
        """Return the runs whose lock is held by a process on any machine."""
        with self.read() as db:
            return run_locks.locked_runs(db, self._lock_key)

    def shred(self, *, thoroughly: bool) -> bool:
        """Vacuum the tables. The server's write-ahead log and its backups keep their copies."""
        names = "records, versions, profiles, settled_listings, reviews, items, requests, captures"
        with self._transaction(f"VACUUM {'FULL' if thoroughly else ''} {names}"):
            return True

    def _translate_error(self, error: BaseException) -> GleaneryError:
        """Return the error to show the user for one that the driver raised."""
        state = getattr(error, "sqlstate", None) or ""
        # The first line never holds a row's values or a password.
        message = str(error).strip().partition("\n")[0].rstrip(".")
        message = " ".join(re.sub(r"^.*(failed: |FATAL: )", "", message).split())
        if not state and _LOGIN_ERROR.search(str(error)) and not _TEMPORARY_ERROR.search(str(error)):
            return InputError(f"{self.name}: {message}. Check --store, and its password or PGPASSWORD.")
        if state == "25P03":  # idle_in_transaction_session_timeout
            return UnavailableError(
                self.name, f"it ended a write that stood still. If that repeats, raise {cluster.LEASE}"
            )
        # Class 08 is a connection's failure, and 57 an operator's intervention, such as a shutdown.
        if state[:2] in ("08", "57") or (
            not state and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        ):
            return UnavailableError(self.name, message)
        if "index row" in message:
            return InputError("a listed URL is too long for PostgreSQL. Keep each under 2,600 bytes.")
        return WorkspaceError(
            f"{self.name}: {message}. Check the server's free space and this user's rights."
        )

    def _write_transaction(self, idle_timeout: float, locks: str) -> Transaction:
        """Open a transaction with these locks. The server ends it if it freezes, so others can take over."""
        limit = f"SET LOCAL idle_in_transaction_session_timeout = {round(idle_timeout * 1000)}"
        return self._transaction(f"BEGIN ISOLATION LEVEL READ COMMITTED; {limit}; SELECT {locks}")

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Db]:
        with self._translating_errors(), self._begin(begin) as db:
            yield db
            db.commit()

    def _try_to_begin(self, begin: str) -> Db:
        with self._translating_errors(), contextlib.ExitStack() as undo:
            db = undo.enter_context(self._engine.connect())
            before = time.monotonic()
            clock = db.exec_driver_sql(_CLOCK).scalar_one()
            after = time.monotonic()
            # The server read its clock between those two moments. Correct the offset no more than needed.
            db.info[CLOCK_OFFSET] = self._offset = min(max(self._offset, clock - after), clock - before)
            db.exec_driver_sql(begin)
            undo.pop_all()
            return db

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            raise self._translate_error(getattr(error, "orig", error)) from None

    def _create(self) -> None:
        with self.write() as db:
            if not sa.inspect(db).has_schema(SHARED_SCHEMA):
                if (encoding := db.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                    raise InputError(f"{self.name}: has the encoding {encoding}. Make a database with UTF8.")
                db.execute(sa.schema.CreateSchema(SHARED_SCHEMA))
                tables.metadata.create_all(db, tables.frontier.SHARED, checkfirst=False)
            if self._schema != SHARED_SCHEMA and not has_schema(db):
                db.execute(sa.schema.CreateSchema(self._schema))
                create_schema(
                    db,
                    [table for table in tables.metadata.sorted_tables if table not in tables.frontier.SHARED],
                )


class _TextDumper(StrDumperUnknown):
    """An adapter for strings that replaces NUL, which sites can send and PostgreSQL cannot hold."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))
