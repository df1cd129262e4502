"""Queries for the requests of a run that visits pages again."""

import json
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from gleanery.model.request import Request
from gleanery.store.database import BulkStatement, Db, batched, dumps
from gleanery.store.requests import State, StoredRequest, at_urls, matching
from gleanery.store.tables.frontier import requests

c = requests.c

_UPDATE = BulkStatement(requests.update().where(c.id == sa.bindparam("request_id")))


def set_lastmod(db: Db, run: int, dated: Iterable[Request]) -> None:
    """Give each of these requests its `lastmod`, if it waits in the run and does not have a later one."""
    for batch in batched(dated):
        times = {request.key(run): request.lastmod for request in sorted(batch, key=lambda one: one.lastmod)}
        # With any further condition, the planner scans the frontier or tries each key with each hash.
        query = sa.select(c.id, c.key, c.state, c.detail).where(at_urls(one.identity for one in batch))
        rows = []
        for row in db.execute(query).all():
            detail = json.loads(row.detail or "{}")
            if row.state == State.WAITING and times.get(row.key, 0) > detail.get("lastmod", 0):
                rows.append({"request_id": row.id, "detail": dumps(detail | {"lastmod": times[row.key]})})
        _UPDATE.run(db, rows)


def unfinished_after(db: Db, run: int, after: int, limit: int) -> list[StoredRequest]:
    """Return a run's first waiting or parked requests whose ids are above `after`."""
    return _first_after(db, run, after, limit, c.state.in_((State.WAITING, State.PARKED)))


def unnoted_redirects_after(db: Db, run: int, after: int, limit: int) -> list[StoredRequest]:
    """Return a run's first requests that were redirected, have no note, and whose ids are above `after`."""
    return _first_after(db, run, after, limit, c.location.is_not(None), c.reason.is_(None))


def set_notes(db: Db, notes: Mapping[int, str]) -> None:
    """Set the note of each of these requests, which are given by their ids."""
    _UPDATE.run(db, [{"request_id": request_id, "reason": note} for request_id, note in notes.items()])


def _first_after(
    db: Db, run: int, after: int, limit: int, *conditions: sa.ColumnElement[bool]
) -> list[StoredRequest]:
    # "+ 0" keeps the planner on the table's own order, so that all pages together take one pass.
    ids = sa.select(c.id).where(c.run + 0 == run, c.id > after, *conditions).order_by(c.id).limit(limit)
    return list(matching(db, c.id.in_(db.scalars(ids).all())))
