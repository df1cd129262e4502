"""Moving a workspace's store from SQLite to PostgreSQL.

The folder names its new store last of all, so until then it is a whole workspace in SQLite. Erasure
would never reach a copy that was left half made. So a move that fails removes its copy, and it keeps
a note with which the next move can remove the copy if this one is killed.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from gleanery.model.errors import GleaneryError, InputError
from gleanery.model.progress import log
from gleanery.store import captures, workspaces
from gleanery.store.sqlite import SqliteStore
from gleanery.store.workspaces import WorkspaceRow
from gleanery.workspace import location
from gleanery.workspace.folder import Workspace, disk_errors
from gleanery.workspace.output_files import OutputFiles

MOVED_STORE_FILE = f"{location.STORE_FILE}.moved"  # the name that the SQLite file is kept under
MOVE_NOTE_FILE = f"{location.LOCATION_FILE}.moving"  # names the copy that is being made


def move_to_postgres(folder: Path) -> int:
    """Move a workspace to the store that --store names, and return the number of rows copied."""
    destination = location.new()
    with Workspace(folder) as workspace, disk_errors(folder):
        if not isinstance(workspace.store, SqliteStore):
            raise InputError(f"{folder}: has its store in PostgreSQL already.")
        with workspace.store.write() as db:
            workspace.recover(db)
        row, storage = location.prepare_workspace(destination, folder)
        with workspace.store.exclusive() as source, _all_or_nothing(workspace, destination, row):
            with contextlib.closing(destination.open(create=True)) as store:
                for segment in captures.all_segments(source) if row.segments else ():
                    with workspace.segments.local_file(segment.name) as path:
                        if path.exists():  # the user may have removed it
                            with path.open("rb") as file:
                                storage.persist(segment.name, file)
                copied = workspaces.copy(source, store, row)
            destination.save(folder)
        (folder / location.STORE_FILE).replace(folder / MOVED_STORE_FILE)
    return copied


@contextlib.contextmanager
def _all_or_nothing(
    workspace: Workspace, destination: location.StoreLocation, row: WorkspaceRow
) -> Iterator[None]:
    folder = workspace.folder
    if (note := folder / MOVE_NOTE_FILE).exists():
        _discard_abandoned(folder, destination)
    with OutputFiles(workspace) as files, files.write(MOVE_NOTE_FILE) as file:
        file.write(json.dumps([destination.store, *row]).encode())
    try:
        yield
    except BaseException:
        if not location.find(folder):
            with contextlib.suppress(GleaneryError):  # the note stays, for the next move
                _discard(folder, destination, row)
                note.unlink()
        raise
    note.unlink()


def _discard_abandoned(folder: Path, destination: location.StoreLocation) -> None:
    """Remove the half-made copy that a killed move left.

    A copy that got as far as its row in the list of workspaces may be in use from another folder, so it is
    only reported.
    """
    url, *fields = json.loads((folder / MOVE_NOTE_FILE).read_bytes())
    old = WorkspaceRow(*fields)
    with contextlib.closing(destination._replace(id="").open(create=True)) as store, store.read() as db:
        is_abandoned = url == destination.store and not workspaces.get(db, old.id)
    if is_abandoned:
        _discard(folder, destination, old)
    else:
        log.warning("an earlier move may have left workspace %s in %s.", old.id, url.partition("?")[0])


def _discard(folder: Path, destination: location.StoreLocation, row: WorkspaceRow) -> None:
    with contextlib.closing(destination._replace(id="").open(waits=False)) as store, store.write() as db:
        workspaces.drop(db, row.id)
    if row.segments:
        storage = location.storage_of(row.segments, folder, waits=False)
        for name in storage.names():
            storage.truncate(name, 0)
