"""Queries for the requests that may have led to a URL, which `gleanery why` asks about."""

from typing import Any

import sqlalchemy as sa

from gleanery.store.database import Db, batched
from gleanery.store.requests import State, StoredRequest, at_origin, at_url, in_scopes, matching
from gleanery.store.tables.frontier import requests

c = requests.c

_HAS_RESPONSE = c.capture.is_not(None)
_IS_UNREAD = c.state != State.DONE


def in_run(db: Db, run: int, url: str) -> list[StoredRequest]:
    """Return one run's requests that count as this URL."""
    found = matching(db, at_url(url), c.run == run)
    return [stored for stored in found if stored.request.identity == url]


def runs_with(db: Db, url: str) -> set[int]:
    """Return the runs that have a request for this URL, and seldom one for a URL with the same hash."""
    return set(db.scalars(sa.select(c.run).where(at_url(url)).distinct()))


def runs_at(db: Db, url: str) -> set[int]:
    """Return the runs that have a request to this URL's origin."""
    return set(db.scalars(sa.select(c.run).where(at_origin(url)).distinct()))


def answered_at(db: Db, url: str, run: int | None, limit: int) -> list[int]:
    """Return the ids of the newest requests to this URL's origin that have a capture, in one run or all."""
    of_run = [c.run == run] if run else []
    return _ids(db, limit, c.id.desc(), at_origin(url), _HAS_RESPONSE, *of_run)


def answered_in(db: Db, run: int, scopes: list[str], limit: int) -> list[int]:
    """Return the ids of the first requests in these scopes that have a capture."""
    return _ids(db, limit, c.id, in_scopes(run, scopes), _HAS_RESPONSE)


def unread_at(db: Db, url: str, run: int, limit: int) -> list[StoredRequest]:
    """Return a run's first requests to this URL's origin that are not done."""
    return by_id(db, _ids(db, limit, c.id, at_origin(url), c.run == run, _IS_UNREAD))


def unread_in(db: Db, run: int, scope: str, limit: int) -> list[StoredRequest]:
    """Return a scope's first requests that are not done."""
    return by_id(db, _ids(db, limit, c.id, in_scopes(run, [scope]), _IS_UNREAD))


def parents_in(db: Db, run: int, scope: str) -> set[int]:
    """Return the ids of a scope's requests that led to another."""
    return set(
        db.scalars(sa.select(c.parent).where(in_scopes(run, [scope]), c.parent.is_not(None)).distinct())
    )


def by_id(db: Db, ids: list[int]) -> list[StoredRequest]:
    """Return these requests in the order given."""
    found = {stored.id: stored for batch in batched(ids) for stored in matching(db, c.id.in_(batch))}
    return [found[request_id] for request_id in ids if request_id in found]


def _ids(db: Db, limit: int, order: Any, *conditions: Any) -> list[int]:
    return list(db.scalars(sa.select(c.id).where(*conditions).order_by(order).limit(limit)))
