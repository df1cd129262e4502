"""Which store a folder belongs to. For PostgreSQL, a small file there holds the workspace's id."""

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
from gleanery.store.sqlite import Sqlite, locked
from gleanery.warc.storage import FolderStorage, SegmentStorage, sync_folder

if TYPE_CHECKING:
    from gleanery.store.postgres import Postgres

STORE_FILE, LOCATION_FILE = "gleanery.sqlite", "gleanery.json"


class StoreLocation(NamedTuple):
    id: str
    store: str  # with no password
    borrowed: bool = False  # the folder is a worker's stand-in, which nobody reads

    def open(self, *, create: bool = False, waits: bool = True) -> "Postgres":
        require("psycopg", "postgres", "PostgreSQL")
        from gleanery.store.postgres import Postgres

        return Postgres(cluster.store() or self.store, self.id, create=create, waits=waits)

    def save(self, folder: Path) -> None:
        with (draft := folder / f".{LOCATION_FILE}").open("w") as file:
            file.write(json.dumps(self._asdict(), indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / LOCATION_FILE)
        sync_folder(folder)


def find(folder: Path) -> StoreLocation | None:
    if not (path := folder / LOCATION_FILE).is_file():
        return None
    try:
        found = StoreLocation(**json.loads(path.read_bytes()))
        if re.fullmatch("[0-9a-f]{12}", found.id):
            return found
    except (ValueError, TypeError):
        pass
    raise InputError(f"{path}: does not name a workspace. Restore it, or move it away.")


def sqlite(folder: Path) -> Sqlite | StoreLocation:
    """Opening it waits for a move to end, and then only the new store will do."""
    try:
        store = Sqlite(folder / STORE_FILE)
    except WorkspaceError:
        if moved := find(folder):
            return moved
        raise
    if moved := find(folder):
        store.close()
    return moved or store


def new() -> StoreLocation:
    if not (url := cluster.store()):
        raise InputError(f"this needs PostgreSQL. Name it with --store or {cluster.STORE}.")
    return StoreLocation(secrets.token_hex(6), cluster.without_secrets(url))


def take(folder: Path) -> StoreLocation | None:
    """For a job's output: in PostgreSQL, if that is asked for or if it is there already."""
    if not (cluster.store() or cluster.segments() or cluster.is_wanted()):
        return find(folder)
    with locked(folder):
        if found := find(folder):
            return found
        seat = new()
        if (folder / STORE_FILE).exists():
            raise InputError(
                f"{folder}: has its store in SQLite. Move it with gleanery move, or leave --store out."
            )
        listed, _ = listing(seat, folder)
        with contextlib.closing(seat.open(create=True)) as store, store.write() as db:
            workspaces.add(db, listed)
        seat.save(folder)
        return seat


def listing(seat: StoreLocation, folder: Path) -> tuple[workspaces.Listed, SegmentStorage]:
    """A new workspace's row, and the home of its segments, which is tried first."""
    url = cluster.segments() and f"{cluster.segments()}/{seat.id}"
    (home := storage_of(url, folder)).names()
    return workspaces.Listed(seat.id, str(folder.resolve()), url), home


def storage_of(url: str, folder: Path, *, waits: bool = True) -> SegmentStorage:
    if not url:
        return FolderStorage(folder / "warc")
    require("boto3", "cluster", "S3")
    from gleanery.warc.s3 import S3Storage

    return S3Storage(url, folder / ".gleanery", waits=waits)
