"""What erasures have left to do.

Each step of an erasure notes the work that it leaves in its own transaction, so a crash loses none of it.
Nights that await a search and captures that await a purge are marked in their own rows. This module keeps
the rest in the workspace's metadata.
"""

import json
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.store import nights, records, tables, workspace_metadata
from gleanery.store.database import Db, dumps
from gleanery.store.nights import Night

_SHRED, _UNSEARCHED = "erasure: shred", "erasure: unsearched"

_IS_ERASED = tables.ingest.records.c.state == records.State.ERASED


class ShredRequest(NamedTuple):
    """A request to clear old copies of rows out of the store's files."""

    records: list[str]  # erased since the last shred. Empty if only a later night was searched
    token: str  # random, to tell this request from one that is made during the shred


def request_shred(db: Db, erased: Iterable[str] = ()) -> None:
    """Note that rows have been overwritten, and which records were erased with them."""
    workspace_metadata.put(
        db, _SHRED, dumps(ShredRequest(sorted({*unshredded_records(db), *erased}), secrets.token_hex(8)))
    )


def requested_shred(db: Db) -> ShredRequest | None:
    """Return the pending request to shred the store, if there is one."""
    return ShredRequest(*fields) if (fields := _get(db, _SHRED)) else None


def unshredded_records(db: Db) -> list[str]:
    """Return the ids of the records whose erasure has yet to reach its last step."""
    return shred.records if (shred := requested_shred(db)) else []


def end_shred(db: Db, done: ShredRequest) -> None:
    """Clear the request to shred that is `done`, unless more has been erased since it was read."""
    if requested_shred(db) == done:
        workspace_metadata.put(db, _SHRED, "")


def unsearched_segments(db: Db) -> dict[str, list[str]]:
    """Return the segments that were missing during a search, each with the regions that were searched."""
    return _get(db, _UNSEARCHED) or {}


def add_unsearched(db: Db, segment: str, region: str) -> None:
    """Note that a segment was missing when a region's pages were searched for erased people."""
    by_segment = unsearched_segments(db)
    workspace_metadata.put(
        db, _UNSEARCHED, dumps(by_segment | {segment: sorted({*by_segment.get(segment, ()), region})})
    )


def search_again(db: Db, segment: str) -> None:
    """Mark the nights of the regions that missed this segment as awaiting a search."""
    by_segment = unsearched_segments(db)
    for region in by_segment.pop(segment, ()):
        nights.request_search(db, region)
    workspace_metadata.put(db, _UNSEARCHED, dumps(by_segment))


def nights_to_search(db: Db) -> list[Night]:
    """Return the nights, running or not, that may still hold someone who is erased."""
    waiting = [*nights.awaiting_search(db), *nights.running(db)]
    regions = set(erased_by_region(db)) if waiting else set()
    return [night for night in waiting if night.region in regions]


def erased_by_region(db: Db) -> dict[str, list[str]]:
    """Return the ids of the erased records of each region that has any."""
    c = tables.ingest.records.c
    by_region: dict[str, list[str]] = {}
    for region, record in db.execute(sa.select(c.region, c.id).where(_IS_ERASED).order_by(c.region, c.id)):
        by_region.setdefault(region, []).append(record)
    return by_region


def unfinished_records(db: Db) -> list[str]:
    """Return ids that `erase` can be given to finish all that is left. Any erased record would do."""
    if unshredded := unshredded_records(db):
        return unshredded
    erased, waiting = erased_by_region(db), nights_to_search(db)
    return (erased[waiting[0].region] if waiting else next(iter(erased.values()), []))[:1]


def _get(db: Db, name: str) -> Any:
    return json.loads(workspace_metadata.get(db, name) or "null")
