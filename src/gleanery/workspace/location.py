"""Where a workspace's store and segments are. For PostgreSQL, a small file in the folder names the store."""

import contextlib
import json
import os
import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gleanery.inputs import cluster
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.extras import require
from gleanery.store import workspaces
from gleanery.store.sqlite import SqliteStore, lock_folder
from gleanery.warc.storage import FolderStorage, SegmentStorage, sync_folder

if TYPE_CHECKING:
    from gleanery.store.postgres import PostgresStore

STORE_FILE = "gleanery.sqlite"
LOCATION_FILE = "gleanery.json"


class StoreLocation(NamedTuple):
    """The contents of `gleanery.json`: a workspace's id, and the PostgreSQL database that holds it."""

    id: str
    store: str  # PostgreSQL's URL, without its password
    borrowed: bool = False  # whether the folder is a cluster worker's temporary one, with no output files

    def open(self, *, create: bool = False, waits: bool = True) -> "PostgresStore":
        """Connect to the store. A URL from --store or the environment overrides the saved one."""
        require("psycopg", "postgres", "PostgreSQL")
        from gleanery.store.postgres import PostgresStore

        return PostgresStore(cluster.store() or self.store, self.id, create=create, waits=waits)

    def save(self, folder: Path) -> None:
        """Write `gleanery.json` into a folder, atomically and durably."""
        temporary = folder / f".{LOCATION_FILE}"
        with temporary.open("w") as file:
            file.write(json.dumps(self._asdict(), indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(folder / LOCATION_FILE)
        sync_folder(folder)


def find(folder: Path) -> StoreLocation | None:
    """Return the location of a folder's store in PostgreSQL, or None if the folder names none."""
    if not (path := folder / LOCATION_FILE).is_file():
        return None
    try:
        location = StoreLocation(**json.loads(path.read_bytes()))
        if re.fullmatch("[0-9a-f]{12}", location.id):
            return location
    except (ValueError, TypeError):
        pass
    raise InputError(f"{path}: does not name a workspace. Restore it, or move it away.")


def open_sqlite(folder: Path) -> SqliteStore | StoreLocation:
    """Open a folder's SQLite store, or return its new location if it has moved to PostgreSQL.

    Opening waits for a move that is under way, so the location is looked for afterwards.
    """
    try:
        store = SqliteStore(folder / STORE_FILE)
    except WorkspaceError:
        if moved := find(folder):
            return moved
        raise
    if moved := find(folder):
        store.close()
    return moved or store


def new() -> StoreLocation:
    """Return a location with a new id in the database that --store names, or raise InputError."""
    if not (url := cluster.store()):
        raise InputError(f"this needs PostgreSQL. Name it with --store or {cluster.STORE}.")
    return StoreLocation(secrets.token_hex(6), cluster.without_secrets(url))


def find_or_create(folder: Path) -> StoreLocation | None:
    """Return the location of a folder's store, or None for SQLite.

    If the flags ask for PostgreSQL and the folder has no store yet, create its workspace there.
    """
    if not (cluster.store() or cluster.segments() or cluster.is_requested()):
        return find(folder)
    with lock_folder(folder):
        if existing := find(folder):
            return existing
        location = new()
        if (folder / STORE_FILE).exists():
            raise InputError(
                f"{folder}: has its store in SQLite. Move it with gleanery move, or leave --store out."
            )
        row, _ = prepare_workspace(location, folder)
        with contextlib.closing(location.open(create=True)) as store, store.write() as db:
            workspaces.add(db, row)
        location.save(folder)
        return location


def prepare_workspace(
    location: StoreLocation, folder: Path
) -> tuple[workspaces.WorkspaceRow, SegmentStorage]:
    """Return the row for a new workspace in PostgreSQL, and the storage for its segments."""
    url = cluster.segments() and f"{cluster.segments()}/{location.id}"
    storage = storage_of(url, folder)
    storage.names()  # so that wrong credentials are found before anything is written
    return workspaces.WorkspaceRow(location.id, str(folder.resolve()), url), storage


def storage_of(url: str, folder: Path, *, waits: bool = True) -> SegmentStorage:
    """Return the segment storage at an S3 URL or, if `url` is empty, in the folder's `warc/`."""
    if not url:
        return FolderStorage(folder / "warc")
    require("boto3", "cluster", "S3")
    from gleanery.warc.s3 import S3Storage

    return S3Storage(url, folder / ".gleanery", waits=waits)
