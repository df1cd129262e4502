"""The store in PostgreSQL: a schema for each workspace, and one for the tables that they share.

Workers do not wait for each other. Their transactions share the workspace's advisory lock, and keep to rows
of their own, as `engine/commit.py` and `leases.py` set out. Any other writer takes that lock exclusively.
So it holds up only its own workspace, and sees all that the workers there have committed.
"""

import contextlib
import math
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
    SLOT,
    Db,
    Store,
    Transaction,
    create_schema,
    has_schema,
    lock_shared_tables,
    migrate,
)

T = TypeVar("T")

SHARED_SCHEMA = "gleanery"  # the schema of the tables that all workspaces share

_CLOCK = "SELECT extract(epoch FROM clock_timestamp())::float8"
_READ_CLOCK_EVERY = 1.0  # seconds
# A slot is an advisory lock. This takes the first that is free, and tries no further.
_TAKE_SLOT = "SELECT n FROM slots WHERE pg_try_advisory_xact_lock({key}::int8 << 32 | n) LIMIT 1"
_SLOTS = "WITH RECURSIVE slots(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM slots)"
_COMMITTING = """SELECT virtualtransaction FROM pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objid = 0 AND objsubid = 2 AND mode = 'ShareLock'
    AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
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
        self._clock_read_at = -math.inf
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
        isolation = "SET default_transaction_isolation = 'read committed'; "
        connection.execute(f"{planning}{isolation}SET search_path = {self._schema}, {SHARED_SCHEMA}")
        return connection

    def read(self) -> Transaction:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def write(self) -> Transaction:
        return self._transaction(_begin_write(2 * self._lease, f"pg_advisory_xact_lock({self._lock_key}, 0)"))

    def write_concurrently(self) -> Transaction:
        begin = _begin_write(self._lease / 2, f"pg_advisory_xact_lock_shared({self._lock_key}, 0)")
        # BEGIN takes in what came before it in the same message, and only the first result is read.
        return self._transaction(f"{_SLOTS} {_TAKE_SLOT.format(key=self._lock_key)}; {begin}")

    def commit_concurrently(self, changes: Callable[[Db], T]) -> T:
        while True:
            with self.write_concurrently() as db:
                try:
                    return changes(db)
                except sa.exc.OperationalError as error:
                    if not isinstance(error.orig, psycopg.errors.DeadlockDetected):
                        raise
                    db.rollback()

    def wait_for_commits(self) -> None:
        def committing() -> set[str]:
            with self.read() as db:
                return set(db.exec_driver_sql(_COMMITTING, (self._lock_key,)).scalars())

        awaited = committing()
        while awaited:
            time.sleep(0.02)
            awaited &= committing()

    def end_frozen_writers(self) -> None:
        """End the sessions of the writers that have frozen where the server's own timeout does not apply."""
        with self.read() as db:
            db.exec_driver_sql(run_locks.END_FROZEN, (self._lease,))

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

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Db]:
        with self._translating_errors(), self._begin(begin) as db:
            yield db
            db.commit()

    def _try_to_begin(self, begin: str) -> Db:
        with self._translating_errors(), contextlib.ExitStack() as undo:
            db = undo.enter_context(self._engine.connect())
            if time.monotonic() > self._clock_read_at + _READ_CLOCK_EVERY:
                self._read_clock(db)
            db.info[CLOCK_OFFSET] = self._offset
            begun = db.exec_driver_sql(begin)
            db.info[SLOT] = begun.scalar_one() if begun.returns_rows else 0
            undo.pop_all()
            return db

    def _read_clock(self, db: Db) -> None:
        before = time.monotonic()
        clock = db.exec_driver_sql(_CLOCK).scalar_one()
        after = self._clock_read_at = time.monotonic()
        # The server read its clock between those two moments. Correct the offset no more than needed.
        self._offset = min(max(self._offset, clock - after), clock - before)

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            raise self._translate_error(getattr(error, "orig", error)) from None

    def _create(self) -> None:
        with self.write() as db:
            lock_shared_tables(db)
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


def _begin_write(idle_timeout: float, lock: str) -> str:
    """Return the SQL that opens a transaction with this lock. The server ends it if it freezes."""
    limit = f"SET LOCAL idle_in_transaction_session_timeout = {round(idle_timeout * 1000)}"
    return f"BEGIN; {limit}; SELECT {lock}"


class _TextDumper(StrDumperUnknown):
    """An adapter for strings that replaces NUL, which sites can send and PostgreSQL cannot hold."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))
