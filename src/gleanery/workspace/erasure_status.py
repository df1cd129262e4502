"""Where a workspace may still hold people who were erased, in words for the user."""

import shlex
from collections.abc import Collection, Iterable, Iterator

from gleanery.model.units import count
from gleanery.store import erasures, nights, tombstones
from gleanery.store.database import Db
from gleanery.workspace import purge
from gleanery.workspace.folder import Workspace


def find(workspace: Workspace, db: Db, regions: Collection[str] = ()) -> list[str]:
    """Return a message for each place that may hold erased data. `regions` limits the nights checked."""
    messages = [*_in_nights(workspace, db, regions), *_in_segments(workspace, db, regions)]
    if erasures.requested_shred(db):
        messages.append("the store's files may hold old copies of erased rows.")
    return messages


def erase_command(workspace: Workspace, records: Iterable[str]) -> str:
    """Return the command that erases these records, as it is typed in a shell.

    With no record, what is left to erase are the captures of removed versions, which a purge frees.
    """
    ids = list(records)
    return shlex.join(["gleanery", "erase" if ids else "purge", str(workspace.folder), *ids])


def _in_nights(workspace: Workspace, db: Db, regions: Collection[str]) -> Iterator[str]:
    waiting = [night for night in erasures.nights_to_search(db) if not regions or night.region in regions]
    # An ingest searches its nights for erased people as it ends. So while it is working, only a running night
    # is reported that an erasure had to leave for later, which it does by clearing the night's `swept`.
    locked = workspace.locked_runs() if waiting else set()
    running = [night for night in waiting if night.state is nights.State.RUNNING]
    for run in sorted({night.run for night in running if not night.swept or night.run not in locked}):
        yield f"run {run} is unfinished, and keeps their pages until it ends. Resume it or stop it."
    if ended := [n for n in waiting if n.state is not nights.State.RUNNING and n.run not in locked]:
        where = ", ".join(sorted({night.region for night in ended}))
        yield f"the search for their pages has yet to cover {count(len(ended), 'night')} of {where}."


def _in_segments(workspace: Workspace, db: Db, regions: Collection[str]) -> Iterator[str]:
    address = workspace.segments.address
    marked = tombstones.segments_to_purge(db)
    unsearched = {
        name
        for name, its_regions in erasures.unsearched_segments(db).items()
        if not regions or set(its_regions) & set(regions)
    }
    for segment in marked:
        if damage := purge.damage(workspace, segment):
            unsearched.discard(segment.name)
            fix = "Restore it from a copy" + ("." if damage == "missing" else ", or delete it.")
            yield f"{address(segment.name)}: is {damage}, so its erased pages were not cut out. {fix}"
        elif tombstones.is_held_by_creator(segment):
            yield f"{address(segment.name)}: holds erased pages, and is still being written by a job."
        else:
            yield f"{address(segment.name)}: still holds erased pages."
    for segment in tombstones.emptied_segments(db):
        yield f"{address(segment.name)}: has been replaced, and is yet to be deleted."
    present = workspace.segments.names() if unsearched else set()
    for name in sorted(unsearched):
        if name in present:
            yield f"{address(name)}: was missing, and is yet to be searched."
        else:
            yield f"{address(name)}: is missing, so it was not searched. Restore it from a copy."
