"""Rewriting WARC segments without their erased captures.

The copy is synced before one transaction moves the rows to it and empties the original. Both have
this process as their writer, so after a crash, recovery removes whichever has no committed length.
"""

import contextlib

from gleanery.model.capture import new_id
from gleanery.model.errors import WorkspaceError
from gleanery.store import captures, leases, tombstones
from gleanery.store.database import now
from gleanery.warc import segment
from gleanery.workspace.folder import Workspace, disk_errors


def purge(workspace: Workspace) -> None:
    """Rewrite the segments that hold erased captures.

    A segment that a job still appends to, or that is missing or cut short, stays marked for a later purge.
    """
    with disk_errors(workspace.folder):
        with workspace.store.write() as db:
            workspace.recover(db)
            marked = tombstones.segments_to_purge(db)
        for old in marked:
            if not damage(workspace, old):
                _rewrite(workspace, old)


def damage(workspace: Workspace, old: captures.SegmentRow) -> str:
    """Return why a segment cannot be rewritten, "missing" or "cut short", or else an empty string."""
    with workspace.segments.local_file(old.name, max(old.length - 1, 0), old.length) as path:
        if not path.exists():
            return "missing"
        return "cut short" if path.stat().st_size < old.length else ""


def _rewrite(workspace: Workspace, old: captures.SegmentRow) -> None:
    writer = new_id()
    name = segment.new_name(writer, 1)
    with workspace.locked_file(writer, stays=True):
        with workspace.store.write() as db:
            if not tombstones.reserve_segment(db, old.id, writer):
                return
            workspace.register_worker(db, writer, 0, now(db))  # so that recovery knows of this writer
            segment_id, rows = captures.add_segment(db, name, writer), captures.in_segment(db, old.id)
        try:
            with (
                workspace.segments.local_file(old.name) as source,
                contextlib.closing(segment.Segment(segment_id, workspace.segments, name)) as new,
            ):
                # A capture's request record lies between its own record and the next capture's.
                ends = [*(stored.offset for stored in rows[1:]), old.length]
                offsets = {
                    stored.id: new.copy(source, stored.offset, end - stored.offset)
                    for stored, end in zip(rows, ends, strict=True)
                    if not stored.erased
                }
                new.sync()
                with workspace.store.write() as db:
                    if not leases.renew(db, writer, now(db)):  # recovery has removed the copy
                        raise WorkspaceError("an erasure stood still for too long. Run the command again.")
                    captures.set_segment_length(db, segment_id, new.length if offsets else 0)
                    tombstones.move(db, old.id, segment_id, offsets)
        finally:
            with workspace.store.write() as db:
                workspace.retire_worker(db, writer)
