"""The output folder: a store, `warc/`, and the views that jobs write beside them."""

import contextlib
import fcntl
import functools
import os
import socket
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Self

from isal import isal_zlib

from gleanery.inputs import cluster
from gleanery.model.capture import CHUNK, Capture, new_id
from gleanery.model.errors import (
    ContentError,
    DamagedRecordError,
    InputError,
    MissingSegmentError,
    UnavailableError,
    WorkspaceError,
)
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.store import captures, leases, output_paths, queues, workspaces
from gleanery.store.database import Db, Store, now
from gleanery.store.sqlite import Sqlite
from gleanery.warc import reader, records
from gleanery.warc.storage import SegmentStorage
from gleanery.workspace import location
from gleanery.workspace.location import STORE_FILE

ERASED = "evidence erased"
GIVEN_UP_AFTER = 3600  # seconds of silence from a worker on another machine
CUT_AGAIN_AFTER = 300

_RESTORE = "Restore it from a copy, or see what is lost with gleanery verify."


class Workspace:
    """A `private` one is always in SQLite. One that `waits` does so for as long as its store is away."""

    def __init__(
        self, folder: Path, *, create: bool = False, private: bool = False, waits: bool = True
    ) -> None:
        self.folder, self.waits_for_segments, self._cuts_from = folder, waits, 0.0
        self.scratch = folder / ".gleanery"  # locks, and files on their way to a name
        if create and folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file. Name a folder for the output.")
        with disk_errors(folder):
            if create:
                self.scratch.mkdir(parents=True, exist_ok=True)
            found = location.take(folder) if create and not private else location.find(folder)
            if not (found or create or (folder / STORE_FILE).is_file()):
                raise InputError(
                    f"{folder}: is not a workspace, as it holds no {STORE_FILE}. Name a job's output folder."
                )
            place = found or location.sqlite(folder)
            found, store = (
                (place, place.open(waits=waits))
                if isinstance(place, location.StoreLocation)
                else (None, place)
            )
            self._postgres = None if isinstance(store, Sqlite) else store
            self.store: Store = store
        self.id = found.id if found else ""  # only one in PostgreSQL has an id
        self.has_output_files = not (found and found.borrowed)
        self._closing = contextlib.ExitStack()
        self._closing.callback(self.store.close)
        with self.store.read() as db:
            listed = workspaces.get(db, self.id) if found else None
        self._objects = listed.segments if listed else ""
        if create and found and (asked := cluster.segments()) and self._objects != f"{asked}/{self.id}":
            raise InputError(
                f"{folder}: has its segments in {self._objects or 'warc/'}. Leave --segments out."
            )

    @property
    def is_postgres(self) -> bool:
        """Whether its store is in PostgreSQL, which other machines may share."""
        return self._postgres is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    @functools.cached_property
    def segments(self) -> SegmentStorage:
        return location.storage_of(self._objects, self.folder, waits=self.waits_for_segments)

    def load(self, stored: captures.StoredCapture) -> Capture:
        with self._opened(stored) as path:
            try:
                capture = reader.read(path, stored.offset, self.scratch)
            except OSError:  # a large body needs a file, and this disk may be full or read-only
                capture = reader.read(path, stored.offset)
            if capture.id != stored.id:
                raise self._damaged(stored, "another record is there")
        if stored.original:
            with self.store.read() as db:
                original = self.load(captures.by_id(db, [stored.original])[stored.original])
            capture.body = original.body
            capture.head = (
                original.head.refreshed(capture.head) if capture.head.status == 304 else capture.head
            )
        return capture

    def sent(self, stored: captures.StoredCapture) -> bytes:
        """The request behind a capture, if it had one."""
        with self.segments.opened(stored.segment or "", start := stored.offset + stored.length) as path:
            return reader.sent(path, start, stored.id)

    def record(self, stored: captures.StoredCapture) -> bytes:
        """A capture's whole record, as one gzip member."""
        if stored.original:
            return b"".join(records.response(self.load(stored), stored.digest))
        with self._opened(stored) as path:
            return reader.member(path, stored.offset, stored.length)

    def page(self, stored: captures.StoredCapture) -> tuple[bytes, bytes]:
        """The record of a page, and its decoded body. Unpacking that is all the check it needs."""
        if stored.segment and not stored.original:
            with (
                contextlib.suppress(WorkspaceError, ContentError),
                self.segments.opened(stored.segment, stored.offset, stored.offset + stored.length) as path,
            ):
                return (record := reader.member(path, stored.offset, stored.length)), reader.content(record)
        return (record := self.record(stored)), reader.content(record)  # which tells what is wrong

    @contextlib.contextmanager
    def _opened(self, stored: captures.StoredCapture) -> Iterator[Path]:
        """Its segment, once the record is known to be sound."""
        if not stored.segment:
            raise WorkspaceError(f"capture {stored.id} has no record.")
        with self.segments.opened(stored.segment, stored.offset, stored.offset + stored.length) as path:
            if (is_there := path.exists()) and _is_sound(path, stored.offset, stored.length):
                yield path
                return
        if is_there:
            raise self._damaged(stored, "the record is changed or cut short")
        raise MissingSegmentError(f"{self.segments.address(stored.segment)}: is missing. {_RESTORE}")

    def _damaged(self, stored: captures.StoredCapture, cause: str) -> DamagedRecordError:
        address = self.segments.address(stored.segment or "")
        return DamagedRecordError(f"{address}: damaged at offset {stored.offset}: {cause}. {_RESTORE}")

    def address(self, segment: str | None) -> str:
        """Of a segment, from anywhere."""
        return f"{self._objects or self.folder.absolute() / 'warc'}/{segment}"

    def cite(self, stored: captures.StoredCapture) -> Json:
        """A capture as exports show it: enough to find its record with any WARC tool."""
        if stored.erased:
            return {"id": stored.id, "date": iso(stored.time), "erased": iso(stored.erased), "note": ERASED}
        return {
            "id": stored.id,
            "url": stored.url,
            "date": iso(stored.time),
            "status": stored.status,
            "digest": stored.digest,
            "warc": f"{self._objects or 'warc'}/{stored.segment}",
            "offset": stored.offset,
            "length": stored.length,
        }

    # A process shows that it lives by a lock on a file, which the kernel drops however it dies.

    @contextlib.contextmanager
    def held_file(self, name: str, *, stays: bool = False) -> Iterator[IO[bytes]]:
        """One that `stays` is left behind by an error, to show that its holder has gone."""
        path = self.scratch / name
        if not self.scratch.is_dir():
            self.scratch.mkdir(exist_ok=True)
        try:
            with path.open("xb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield file
            stays = False
        finally:
            if not stays:
                path.unlink(missing_ok=True)

    def lock_run(self, run: int) -> None:
        """Show that a command is at work on this run, until the workspace is closed."""
        if self._postgres:
            self._closing.callback(self._postgres.attend(run).close)
            return
        with disk_errors(self.folder):
            self._closing.enter_context(self.held_file(f"{run}.{new_id()}.run"))

    def locked_runs(self) -> set[int]:
        if self._postgres:
            return self._postgres.attended()
        return {int(path.name.partition(".")[0]) for path in self.scratch.glob("*.run") if _is_held(path)}

    def register_worker(self, db: Db, worker: str, run: int, expires: float) -> None:
        """This process, which holds the file of that name."""
        about = (socket.gethostname(), os.getpid(), str(self.scratch.absolute() / worker))
        leases.join(db, leases.WorkerRow(worker, self.id, run, *about, expires))

    def recover(self, db: Db, delay: float = 0) -> None:
        """Take the leases of workers that died or froze, and cut the dead ones' segments."""
        moment = now(db)
        for worker in leases.every_worker(db):
            dead = self._is_dead(worker, moment)
            if (dead or worker.expires < moment) and (buckets := leases.hand_over(db, worker.id)):
                queues.rest(db, buckets, moment, delay)
            if dead:  # a frozen one may yet wake and append
                leases.remove(db, worker.id)
        try:
            for writer in captures.gone_writers(db) if time.monotonic() > self._cuts_from else ():
                self.retire(db, writer)
        except (
            UnavailableError
        ):  # the object store must not hold up a takeover, nor all who wait for the store
            self._cuts_from = time.monotonic() + CUT_AGAIN_AFTER

    def retire(self, db: Db, worker: str) -> None:
        leases.remove(db, worker)
        for segment in captures.of_writer(db, worker):
            self.segments.cut(segment.name, segment.length)
        captures.seal(db, worker)

    def _is_dead(self, worker: leases.WorkerRow, moment: float) -> bool:
        """A lock tells only of this machine. Another may have its name, but would not have the file too."""
        if not self.is_postgres:
            return not _is_held(self.scratch / worker.id)
        if worker.host == socket.gethostname() and os.access(worker.lock, os.R_OK):
            return not _is_held(Path(worker.lock))
        return worker.expires + GIVEN_UP_AFTER < moment

    def sweep(self) -> None:
        """Remove the locks and the half-written views of dead processes."""
        # A file that was only just made may be about to be locked, and another machine's lock may not show.
        before = time.time() - (86_400 if self.is_postgres else 5)
        for path in self.scratch.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < before and not _is_held(path):
                    path.unlink()

    def claim(self, paths: Collection[str]) -> set[str]:
        """Record these paths as our views. Returns those that someone else's file already has."""
        with self.store.write() as db:
            ours = output_paths.ours(db, paths)
            taken = {path for path in paths if path not in ours and os.path.lexists(self.folder / path)}
            output_paths.claim(db, set(paths) - ours - taken)
        return taken

    def clear_output_files(self, folder: str) -> None:
        """Remove our own files from a folder, and no others."""
        with disk_errors(self.folder / folder), self.store.write() as db:
            paths = output_paths.under(db, folder)
            for path in sorted(paths, key=lambda path: path.endswith(".json")):  # their descriptions last
                (self.folder / path).unlink(missing_ok=True)
            output_paths.release(db, paths)


def _is_sound(path: Path, offset: int, length: int) -> bool:
    """By the checksum that ends a gzip member, which a reader of its block alone may never reach."""
    unpacker, end = isal_zlib.decompressobj(31), offset + length
    if path.stat().st_size < end:
        return False
    try:
        for at in range(offset, end, CHUNK):
            unpacker.decompress(reader.member(path, at, min(CHUNK, end - at)), CHUNK)
            while unpacker.unconsumed_tail and not unpacker.eof:
                unpacker.decompress(unpacker.unconsumed_tail, CHUNK)
        unpacker.flush()
    except isal_zlib.error:  # type: ignore[misc]
        return False
    return bool(unpacker.eof)


def _is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextlib.contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WorkspaceError(
            f"{path}: cannot be written: {error.strerror or error}. Nothing that was committed is lost. "
            "Check the disk's free space and the folder's permissions, and run the command again."
        ) from error
