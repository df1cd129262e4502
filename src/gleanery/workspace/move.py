"""A workspace's store, moved from SQLite to PostgreSQL.

The folder names its new store last of all, so until then it is a whole workspace in SQLite. Erasure
would never reach a copy that was left half made. So a move that fails removes its copy, and it keeps
a note by which the next one can do so if it is killed.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from gleanery.model.errors import GleaneryError, InputError
from gleanery.model.progress import log
from gleanery.store import captures, workspaces
from gleanery.store.sqlite import Sqlite
from gleanery.store.workspaces import Listed
from gleanery.workspace import location
from gleanery.workspace.folder import Workspace, disk_errors
from gleanery.workspace.output_files import OutputFiles

KEPT, NOTE = f"{location.STORE_FILE}.moved", f"{location.LOCATION_FILE}.moving"


def move_to_postgres(folder: Path) -> int:
    """Returns the number of rows."""
    new = location.new()
    with Workspace(folder) as workspace, disk_errors(folder):
        if not isinstance(workspace.store, Sqlite):
            raise InputError(f"{folder}: has its store in PostgreSQL already.")
        with workspace.store.write() as db:
            workspace.recover(db)
        listed, home = location.listing(new, folder)
        with workspace.store.alone() as source, _all_or_nothing(workspace, new, listed):
            with contextlib.closing(new.open(create=True)) as store:
                for segment in captures.every_segment(source) if listed.segments else ():
                    with workspace.segments.opened(segment.name) as path:
                        if path.exists():  # or the user has removed it
                            with path.open("rb") as file:
                                home.keep(segment.name, file)
                copied = workspaces.copy(source, store, listed)
            new.save(folder)
        (folder / location.STORE_FILE).replace(folder / KEPT)
    return copied


@contextlib.contextmanager
def _all_or_nothing(workspace: Workspace, new: location.StoreLocation, listed: Listed) -> Iterator[None]:
    folder = workspace.folder
    if (note := folder / NOTE).exists():
        _clear_up(folder, new)
    with OutputFiles(workspace) as drafts, drafts.write(NOTE) as file:
        file.write(json.dumps([new.store, *listed]).encode())
    try:
        yield
    except BaseException:
        if not location.find(folder):
            with contextlib.suppress(GleaneryError):  # then the note stays
                _discard(folder, new, listed)
                note.unlink()
        raise
    note.unlink()


def _clear_up(folder: Path, new: location.StoreLocation) -> None:
    """After an earlier move. One that got as far as its listing may be another copy's, and in use."""
    url, *row = json.loads((folder / NOTE).read_bytes())
    old = Listed(*row)
    with contextlib.closing(new._replace(id="").open(create=True)) as store, store.read() as db:
        is_abandoned = url == new.store and not workspaces.get(db, old.id)
    if is_abandoned:
        _discard(folder, new, old)
    else:
        log.warning("an earlier move may have left workspace %s in %s.", old.id, url.partition("?")[0])


def _discard(folder: Path, new: location.StoreLocation, listed: Listed) -> None:
    with contextlib.closing(new._replace(id="").open(waits=False)) as store, store.write() as db:
        workspaces.drop(db, listed.id)
    if listed.segments:
        home = location.storage_of(listed.segments, folder, waits=False)
        for name in home.names():
            home.cut(name, 0)
