"""A workspace's folder: a store, `warc/`, and the output files that jobs write beside them."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gleanery.inputs import cluster
from gleanery.model.capture import new_id
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.store import captures, output_paths, workspaces
from gleanery.store.sqlite import SqliteStore
from gleanery.warc.storage import SegmentStorage
from gleanery.workspace import location
from gleanery.workspace.capture_reader import CaptureReader
from gleanery.workspace.location import STORE_FILE, StoreLocation
from gleanery.workspace.recovery import WorkerRecovery, is_locked

if TYPE_CHECKING:
    from gleanery.store.postgres import PostgresStore

ERASED = "evidence erased"


class Workspace(CaptureReader, WorkerRecovery):
    """An open workspace: its folder, its store and its WARC segments. Use it in a `with` statement.

    `create` makes the workspace if there is none. `force_sqlite` keeps a new store in SQLite, whatever
    the flags say. With `waits`, an unavailable store is waited for. Otherwise it raises UnavailableError.
    """

    _postgres: "PostgresStore | None" = None

    def __init__(
        self, folder: Path, *, create: bool = False, force_sqlite: bool = False, waits: bool = True
    ) -> None:
        self.folder = folder
        self.scratch = folder / ".gleanery"  # lock files and temporary files
        self.waits_for_segments = waits
        with disk_errors(folder):
            store = self._find_store(create=create, force_sqlite=force_sqlite)
            if isinstance(store, StoreLocation):
                self.store = self._postgres = store.open(waits=waits)
                self.id = store.id
                self.has_output_files = not store.borrowed
            else:
                self.store = store
                self.id = ""  # only a workspace in PostgreSQL has an id
                self.has_output_files = True
        self.is_postgres = self._postgres is not None
        self._closing = contextlib.ExitStack()
        self._closing.callback(self.store.close)
        with self.store.read() as db:
            row = workspaces.get(db, self.id) if self.is_postgres else None
        self._s3_url = row.segments if row else ""  # empty if the segments are in warc/
        if create and self.is_postgres and (url := cluster.segments()) and self._s3_url != f"{url}/{self.id}":
            raise InputError(
                f"{folder}: has its segments in {self._s3_url or 'warc/'}. Leave --segments out."
            )

    def _find_store(self, *, create: bool, force_sqlite: bool) -> SqliteStore | StoreLocation:
        """Return the folder's SQLite store, opened, or else the location of its store in PostgreSQL."""
        folder = self.folder
        if create:
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder}: is a file. Name a folder for the output.")
            self.scratch.mkdir(parents=True, exist_ok=True)
        in_postgres = (
            location.find_or_create(folder) if create and not force_sqlite else location.find(folder)
        )
        if not (in_postgres or create or (folder / STORE_FILE).is_file()):
            raise InputError(
                f"{folder}: is not a workspace, as it holds no {STORE_FILE}. Name a job's output folder."
            )
        return in_postgres or location.open_sqlite(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    @functools.cached_property
    def segments(self) -> SegmentStorage:
        """The storage that holds the WARC segments: `warc/`, or S3."""
        return location.storage_of(self._s3_url, self.folder, waits=self.waits_for_segments)

    def address(self, segment: str | None) -> str:
        """Return a segment's absolute path, or its URL in S3."""
        return f"{self._s3_url or self.folder.absolute() / 'warc'}/{segment}"

    def cite(self, stored: captures.StoredCapture) -> Json:
        """Return a capture as exports show it, with enough to find its record with any WARC tool."""
        if stored.erased:
            return {"id": stored.id, "date": iso(stored.time), "erased": iso(stored.erased), "note": ERASED}
        return {
            "id": stored.id,
            "url": stored.url,
            "date": iso(stored.time),
            "status": stored.status,
            "digest": stored.digest,
            "warc": f"{self._s3_url or 'warc'}/{stored.segment}",
            "offset": stored.offset,
            "length": stored.length,
        }

    def lock_run(self, run: int) -> None:
        """Show other processes that this one is working on a run, until the workspace is closed."""
        if self._postgres:
            self._closing.callback(self._postgres.lock_run(run).close)
            return
        with disk_errors(self.folder):
            self._closing.enter_context(self.locked_file(f"{run}.{new_id()}.run"))

    def locked_runs(self) -> set[int]:
        """Return the ids of the runs that a live process is working on."""
        if self._postgres:
            return self._postgres.locked_runs()
        return {int(path.name.partition(".")[0]) for path in self.scratch.glob("*.run") if is_locked(path)}

    def claim_output_paths(self, paths: Collection[str]) -> set[str]:
        """Record paths as gleanery's output files, except those that hold a user's file, and return these."""
        # The disk is asked first, so that a file that another command writes is not taken for a user's.
        existing = {path for path in paths if os.path.lexists(self.folder / path)}
        with self.store.write_concurrently() as db:
            claimed = output_paths.claimed(db, paths)
            output_paths.claim(db, sorted(set(paths) - claimed - existing))
        return existing - claimed

    def clear_output_files(self, folder: str) -> None:
        """Remove the output files that gleanery wrote in a subfolder, and leave the user's files."""
        with disk_errors(self.folder / folder), self.store.write() as db:
            paths = output_paths.under(db, folder)
            for path in sorted(paths, key=lambda path: path.endswith(".json")):  # metadata files go last
                (self.folder / path).unlink(missing_ok=True)
            output_paths.release(db, paths)


@contextlib.contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into a WorkspaceError which says that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise WorkspaceError(
            f"{path}: cannot be written: {error.strerror or error}. Nothing that was committed is lost. "
            "Check the disk's free space and the folder's permissions, and run the command again."
        ) from error
