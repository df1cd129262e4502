"""Freeing the captures that only removed versions needed."""

from collections.abc import Collection

from gleanery.jobs.archive.startup import JOB
from gleanery.jobs.archive.version import Version
from gleanery.model.errors import InputError
from gleanery.store import archives, capture_uses, runs, tombstones
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db
from gleanery.workspace import purge as segment_purge
from gleanery.workspace.folder import Workspace

REMOVED = "removed"  # the key in a run's config which says that its version was removed


def unused_captures(db: Db, without: Collection[ArchiveEntry] = ()) -> dict[str, int]:
    """Return the stored size of each capture that a purge would free, by id, were these versions removed."""
    removed_runs = {run.id for run in runs.list_all(db, JOB) if run.config.get(REMOVED)}
    removed_runs |= {entry.run for entry in without}
    unused = capture_uses.used_only_by(db, removed_runs)
    left_out = {entry.id for entry in without}
    for entry in archives.list_all(db):
        if unused and entry.id not in left_out:  # a look-up lists the captures of other runs
            for capture in Version.parse(archives.manifest(db, entry.id)).captures:
                unused.pop(capture.id, None)
    for original in capture_uses.bodies_needed_by_others(db, unused):
        del unused[original]
    return unused


def purge(workspace: Workspace) -> dict[str, int]:
    """Cut the unused captures out of the WARC files, and return the size that each had, by id.

    Raises InputError while an archive is unfinished, since that may yet refer to one of them.
    """
    with workspace.store.write() as db:
        if unfinished := [run.id for run in runs.unfinished(db) if run.job == JOB]:
            raise InputError(
                f"run {unfinished[0]} is unfinished, and may need these captures. "
                "Let it end, or stop it with gleanery runs."
            )
        unused = unused_captures(db)
        tombstones.mark_unused(db, unused)
    segment_purge.purge(workspace)
    return unused


def unfinished_segments(db: Db) -> list[str]:
    """Return the names of the segments that a purge has yet to rewrite or to delete."""
    return [row.name for row in (*tombstones.segments_to_purge(db), *tombstones.emptied_segments(db))]
