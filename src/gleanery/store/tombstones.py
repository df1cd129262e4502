"""Captures that are erased: marked first, and then purged from their segments."""

import time
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from gleanery.model import urls
from gleanery.model.request import Request
from gleanery.store import requests, tables
from gleanery.store.captures import SegmentRow, StoredCapture
from gleanery.store.database import BulkStatement, Db, batched
from gleanery.store.tables.output import AWAITS_PURGE, IS_OPEN, captures, segments

c, s, r = captures.c, segments.c, requests.c

_CHANGE = BulkStatement(captures.update().where(c.id == sa.bindparam("capture")))


def mark(db: Db, request: requests.StoredRequest, attempts: Iterable[StoredCapture], kept: Request) -> None:
    """Mark a request's captures as erased, and reduce its URL to the origin.

    `kept` is a copy of the request with only the details that may remain.
    """
    url = f"{urls.origin(request.request.url)}/(erased)"
    blank = {"url": url, "digest": None, "reason": None, "erased": time.time()}
    db.execute(captures.update().where(c.id.in_([stored.id for stored in attempts])).values(blank))
    detail = requests.to_row(request.run, kept)["detail"]
    reason = "it was erased" if request.failure or request.note or request.location else None
    erased = {"url": url, "detail": detail, "reason": reason, "location": None}
    db.execute(tables.frontier.requests.update().where(r.id == request.id).values(erased))


def mark_unused(db: Db, ids: Iterable[str]) -> None:
    """Mark captures as erased because nothing needs them. Their URLs are no secret, and stay."""
    for batch in batched(ids):
        db.execute(captures.update().where(c.id.in_(batch)).values(erased=time.time()))


def segments_to_purge(db: Db) -> list[SegmentRow]:
    """Return the segments that still hold the bytes of an erased capture."""
    query = segments.select().where(s.id.in_(sa.select(c.segment).where(AWAITS_PURGE)))
    return list(map(SegmentRow._make, db.execute(query)))


def emptied_segments(db: Db) -> list[SegmentRow]:
    """Return the segments that a purge has copied, and whose files it has yet to delete."""
    empty = map(SegmentRow._make, db.execute(segments.select().where(IS_OPEN, s.length == 0)))
    return [segment for segment in empty if not is_held_by_creator(segment)]


def is_held_by_creator(segment: SegmentRow) -> bool:
    """Return whether a segment is held by the writer that it is named after, and not by a purge."""
    return segment.writer is not None and f"-{segment.writer[-8:]}-" in segment.name


def reserve_segment(db: Db, segment: int, writer: str) -> bool:
    """Hold a sealed segment, so that nobody else rewrites it. Return False if it is held already."""
    update = segments.update().where(s.id == segment, s.writer.is_(None)).values(writer=writer)
    return bool(db.execute(update).rowcount)


def move(db: Db, old: int, new: int, offsets: Mapping[str, int]) -> None:
    """Point the captures in `offsets` to the new segment and the rest to none, and mark the old one empty."""
    _CHANGE.run(db, [{"capture": key, "segment": new, "offset": offset} for key, offset in offsets.items()])
    db.execute(captures.update().where(c.segment == old).values(segment=None, offset=None, length=None))
    db.execute(segments.update().where(s.id == old).values(length=0))
