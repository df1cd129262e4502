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
from gleanery.store.database import FORMAT, OFFSET, Db, Store, is_made, make, migrate

LOCK_WAIT = 600

# Even a reader makes two files beside the store. These say that it could not.
_NO_ROOM = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL}


class Sqlite(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(_engine(str(path)))
        self.name, self._path, self._clock = str(path), path.absolute(), Clock()
        self._frozen: tuple[int, ...] | None = None  # how the file stood, if it is read without locks
        if (found := self._open()) not in (0, FORMAT) and self._frozen:
            self._migrate_a_copy()
        elif found != FORMAT:
            self._check_writable()
            # SQLite does not wait for its turn to change the journal mode, so two first commands take turns.
            with locked(path.parent):
                self._run("PRAGMA journal_mode = WAL")
                with self.write() as db:
                    migrate(db) if is_made(db) else make(db)

    @contextlib.contextmanager
    def read(self) -> Iterator[Db]:
        try:
            with self._transaction("BEGIN") as db:
                yield db
        finally:  # it may also have seemed damaged
            if self._frozen and self._frozen != self._stamp():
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
        """Out of the log and, if thoroughly, out of the unused parts of pages."""
        if thoroughly:
            self._run("VACUUM")
        with self._transaction("") as db:  # a checkpoint cannot run within a transaction
            was_blocked = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        return not was_blocked

    @contextlib.contextmanager
    def alone(self) -> Iterator[Db]:
        """A view that shuts every other process out. It is refused if one has the file open."""
        self._engine.dispose()
        try:
            with self._transaction("PRAGMA busy_timeout = 0") as db:
                db.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")
                try:
                    db.exec_driver_sql("BEGIN EXCLUSIVE")
                except sa.exc.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY:
                        raise
                    raise InputError(f"{self.name}: is in use. End its commands and servers first.") from None
                yield db
        finally:
            self._engine.dispose()

    def _open(self) -> int:
        """Returns the format. On a full or read-only disk, a store that is all in its file can be read."""
        try:
            return self._format()
        except WorkspaceError as error:
            stamp = self._stamp()
            if _code(error.__cause__) not in _NO_ROOM or not stamp:
                raise
        self._engine.dispose()
        self._engine, self._frozen = _engine(self._path.as_uri(), uri="true", immutable="1", mode="ro"), stamp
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

    def _stamp(self) -> tuple[int, ...] | None:
        """None if commits may lie in the log, which only a reader that can write would see."""
        with contextlib.suppress(OSError):
            log, file = Path(f"{self._path.resolve()}-wal"), self._path.stat()
            if not (log.exists() and log.stat().st_size):
                return file.st_mtime_ns, file.st_size
        return None

    def _check_writable(self) -> None:
        if self._frozen:
            raise WorkspaceError(f"{self.name}: cannot be written. {_advice('')}")

    def _run(self, *commands: str) -> None:
        for command in commands:
            with self._transaction(command):
                pass

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Db]:
        try:
            with self._engine.begin() as db:
                db.info.pop(OFFSET, None)
                db.exec_driver_sql(begin)
                yield db
        except sa.exc.DatabaseError as error:
            raise WorkspaceError(f"{self.name}: {error.orig}. {_advice(str(error.orig))}") from error


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _engine(database: str, **query: str) -> sa.Engine:
    url = sa.URL.create("sqlite", database=database, query=query)
    engine = sa.create_engine(url, connect_args={"timeout": LOCK_WAIT}, hide_parameters=True)
    sa.event.listen(engine, "connect", _prepare)
    return engine


def _code(error: BaseException | None) -> int:
    return getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF


def _prepare(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # transactions begin where we say, schema changes included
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
