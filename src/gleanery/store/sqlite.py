"""The store as one file in the workspace."""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from gleanery.model.errors import InputError, WorkspaceError
from gleanery.store.clock import Clock
from gleanery.store.database import CLOCK_OFFSET, FORMAT, Db, Store, create_schema, has_schema, migrate

LOCK_WAIT = 600  # seconds

# Even a reader creates two files beside the store. These error codes mean that it could not.
_CANNOT_CREATE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL}


class SqliteStore(Store):
    """A store in a SQLite file, which is created or migrated when it is opened.

    On a full or read-only disk it can still be read, and a write raises WorkspaceError.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(_engine(str(path)))
        self.name = str(path)
        self._path = path.absolute()
        self._clock = Clock()
        self._read_only_stamp: tuple[int, ...] | None = None  # set if the file is read without locks
        version = self._open()
        if version not in (0, FORMAT) and self._read_only_stamp:
            self._migrate_a_copy()
        elif version != FORMAT:
            self._check_writable()
            # SQLite does not wait for a lock to change the journal mode, and two commands may start at once.
            with lock_folder(path.parent):
                self._run("PRAGMA journal_mode = WAL")
                with self.write() as db:
                    if has_schema(db):
                        migrate(db)
                    else:
                        create_schema(db)

    @contextlib.contextmanager
    def read(self) -> Iterator[Db]:
        try:
            with self._transaction("BEGIN") as db:
                yield db
        finally:  # a file that changed may also have raised an error as if it were damaged
            if self._read_only_stamp and self._read_only_stamp != self._file_stamp():
                raise WorkspaceError(f"{self.name}: was changed while it was read. Run the command again.")

    @contextlib.contextmanager
    def write(self) -> Iterator[Db]:
        self._check_writable()
        with self._transaction("BEGIN IMMEDIATE") as db:  # since SQLite does not wait to upgrade a lock
            self._clock.follow(db)
            yield db

    def check(self) -> list[str]:
        with self.read() as db:
            return [line for line in db.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"]

    def shred(self, *, thoroughly: bool) -> bool:
        """Empty the write-ahead log and, with `thoroughly`, the unused parts of the file's pages."""
        if thoroughly:
            self._run("VACUUM")
        with self._transaction("") as db:  # a checkpoint cannot run within a transaction
            was_blocked = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        return not was_blocked

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[Db]:
        """Open a transaction that locks other processes out. Raise InputError if one has the file open."""
        self._engine.dispose()
        try:
            with self._transaction("PRAGMA busy_timeout = 0") as db:
                db.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")
                try:
                    db.exec_driver_sql("BEGIN EXCLUSIVE")
                except sa.exc.OperationalError as error:
                    if _error_code(error) != sqlite3.SQLITE_BUSY:
                        raise
                    raise InputError(f"{self.name}: is in use. End its commands and servers first.") from None
                yield db
        finally:
            self._engine.dispose()

    def _open(self) -> int:
        """Return the store's format. On a full or read-only disk, reopen the file as immutable first."""
        try:
            return self._format()
        except WorkspaceError as error:
            stamp = self._file_stamp()
            if _error_code(error.__cause__) not in _CANNOT_CREATE or not stamp:
                raise
        self._engine.dispose()
        self._engine = _engine(self._path.as_uri(), uri="true", immutable="1", mode="ro")
        self._read_only_stamp = stamp
        return self._format()

    def _migrate_a_copy(self) -> None:
        """Read an older format that cannot be written, as on an archival disk, from a temporary copy."""
        folder = tempfile.TemporaryDirectory()
        weakref.finalize(self, folder.cleanup)
        try:
            copy = shutil.copyfile(self._path, Path(folder.name, self._path.name))
        except OSError as error:
            raise WorkspaceError(
                f"{self.name}: has an older format and cannot be written, and a temporary copy failed: "
                f"{error.strerror}. Set TMPDIR to a folder with space."
            ) from error
        self._engine.dispose()
        self._engine = _engine(str(copy))
        with self._transaction("BEGIN IMMEDIATE") as db:
            migrate(db)

    def _file_stamp(self) -> tuple[int, ...] | None:
        """Return the file's modification time and size, or None if its write-ahead log holds commits.

        A reader that opens the file as immutable would not see those commits.
        """
        with contextlib.suppress(OSError):
            log, file = Path(f"{self._path.resolve()}-wal"), self._path.stat()
            if not (log.exists() and log.stat().st_size):
                return file.st_mtime_ns, file.st_size
        return None

    def _check_writable(self) -> None:
        if self._read_only_stamp:
            raise WorkspaceError(f"{self.name}: cannot be written. {_advice('')}")

    def _run(self, command: str) -> None:
        with self._transaction(command):
            pass

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Db]:
        try:
            with self._engine.begin() as db:
                db.info.pop(CLOCK_OFFSET, None)
                db.exec_driver_sql(begin)
                yield db
        except sa.exc.DatabaseError as error:
            raise WorkspaceError(f"{self.name}: {error.orig}. {_advice(str(error.orig))}") from error


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on a folder, after waiting for any other process that has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _engine(database: str, **query: str) -> sa.Engine:
    url = sa.URL.create("sqlite", database=database, query=query)
    engine = sa.create_engine(url, connect_args={"timeout": LOCK_WAIT}, hide_parameters=True)
    sa.event.listen(engine, "connect", _configure_connection)
    return engine


def _error_code(error: BaseException | None) -> int:
    return getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF


def _configure_connection(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # so that only our BEGIN starts a transaction, schema changes included
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")  # what is erased must not linger in free pages
    connection.execute("PRAGMA cache_size = -16000")
    # Each commit rewrites a few pages of every busy site. A longer log copies those back less often.
    connection.execute("PRAGMA wal_autocheckpoint = 8000")


def _advice(cause: str) -> str:
    if "not a database" in cause or "malformed" in cause:
        return (
            "The store is damaged. Restore it from a copy, or read warc/ into a new folder with --from-warc."
        )
    if "locked" in cause:
        return "Another program has held it for too long. End that, and run the command again."
    return "Check the disk's free space and the folder's permissions, and run the command again."
