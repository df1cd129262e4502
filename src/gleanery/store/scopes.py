"""Scopes, and the items found in them.

A scope is open while any of its requests is unfinished, and then drained. Its job makes a result
from its items, and marks the scope as done or failed.

Several workers may finish a scope's last requests at once, and none sees the others' until they commit. So
each locks the scope's row before it looks, and the last to get the lock finds the scope drained.
"""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa
from isal import isal_zlib

from gleanery.model.outcome import Item
from gleanery.model.request import Json
from gleanery.store import requests
from gleanery.store.database import STREAM, BulkStatement, Db, Store, batched, dumps, insert
from gleanery.store.tables.frontier import HAS_SCOPE, runs, scopes
from gleanery.store.tables.output import items


class State(StrEnum):
    """The state of a scope."""

    OPEN = "open"
    DRAINED = "drained"  # its requests are finished, and its result is still to be made
    DONE = "done"
    FAILED = "failed"
    LEFT = "left"  # unfinished, and no longer wanted


FINISHED = (State.DONE, State.FAILED)


class Scope(NamedTuple):
    """A row of the table `scopes`."""

    id: int
    run: int
    name: str
    state: str
    data: Json
    reason: str
    touched: float


class StoredItem(NamedTuple):
    """An item as the store has it, with its id and the id of the capture that it was found in."""

    id: int
    scope: str
    kind: str
    capture: str
    data: Json
    text: bytes


c, i, r = scopes.c, items.c, requests.c

_ADD = insert(scopes).on_conflict_do_nothing()
_ITEMS = sa.select(i.id, i.scope, i.kind, i.capture, i.data)
_ADD_ITEM = BulkStatement(items.insert())
_UPDATE = scopes.update().where(c.run == sa.bindparam("of_run"), c.name == sa.bindparam("of_name"))


def add(db: Db, run: int, names: Collection[str]) -> None:
    """Create these scopes as open ones, where they do not exist yet."""
    if names:
        db.execute(
            _ADD, [{"run": run, "name": name, "state": State.OPEN.value, "data": {}} for name in names]
        )


def set_data(db: Db, run: int, data: Mapping[str, Json], *, touch: bool) -> None:
    """Replace the data of each named scope. With `touch`, also record that it was asked for now."""
    if data:
        update = _UPDATE.values(touched=time.time()) if touch else _UPDATE
        db.execute(update, [{"of_run": run, "of_name": name, "data": value} for name, value in data.items()])


def abandon(db: Db, run: int, names: Collection[str]) -> None:
    """Mark these scopes as unfinished and no longer wanted."""
    db.execute(scopes.update().where(c.run == run, c.name.in_(names)).values(state=State.LEFT))


def update_states(db: Db, run: int, names: Collection[str]) -> list[str]:
    """Mark each of these scopes as open or drained, by whether it has waiting requests.

    A scope with none first releases its held requests. Return the queue of each request that was released.
    A transaction that calls this more than once must give the names in order, or it may deadlock.
    """
    busy = sa.exists().where(r.run == c.run, r.scope == c.name, HAS_SCOPE, r.state == requests.State.WAITING)
    chosen = (c.run == run, c.name.in_(names))
    db.execute(sa.select(c.id).where(*chosen).order_by(c.name).with_for_update())
    idle = db.scalars(sa.select(c.name).where(*chosen, ~busy)).all()
    released = requests.release_held(db, run, idle) if idle else []
    db.execute(scopes.update().where(*chosen).values(state=sa.case((busy, State.OPEN), else_=State.DRAINED)))
    return released


def finish(db: Db, results: Iterable[tuple[Scope, str]]) -> None:
    """Mark drained scopes as done, or as failed if they come with a reason. Reopened ones stay open."""
    rows = [
        {
            "of_run": scope.run,
            "of_name": scope.name,
            "state": "failed" if reason else "done",
            "reason": reason,
        }
        for scope, reason in sorted(results, key=lambda result: result[0].name)  # as workers lock them
    ]
    db.execute(_UPDATE.where(c.state == State.DRAINED), rows)


def drained(db: Db, run: int, limit: int) -> list[Scope]:
    """Return a run's first drained scopes, whose results are still to be made."""
    query = scopes.select().where(c.run == run, c.state == State.DRAINED).order_by(c.id).limit(limit)
    return list(map(Scope._make, db.execute(query)))


def finished(db: Db, run: int, after: int, limit: int) -> list[Scope]:
    """Return a run's first done or failed scopes whose ids are above `after`."""
    query = scopes.select().where(c.run == run, c.id > after).order_by(c.id).limit(limit)
    found = (Scope._make(row) for state in FINISHED for row in db.execute(query.where(c.state == state)))
    return sorted(found)[:limit]


def of_job(db: Db, job: str, run: int | None = None) -> Iterator[Scope]:
    """Return the scopes of a job's runs, or of one, in the order in which they were last asked for."""
    query = scopes.select().join(runs, runs.c.id == c.run).where(runs.c.job == job).order_by(c.touched, c.id)
    return map(Scope._make, db.execute(query if run is None else query.where(c.run == run)))


def counts(db: Db, run: int) -> dict[State, int]:
    """Return how many of a run's scopes are in each state."""
    rows = db.execute(sa.select(c.state, sa.func.count()).where(c.run == run).group_by(c.state))
    return dict.fromkeys(State, 0) | {State(state): count for state, count in rows}


def item_row(run: int, scope: str, capture: str, item: Item) -> Json:
    """Return the row that stores an item, for `add_items`. `scope` applies if the item names none."""
    data = _pack(item.data, item.text)
    return {"run": run, "scope": item.scope or scope, "kind": item.kind, "capture": capture, "data": data}


def add_items(db: Db, rows: Sequence[Json]) -> None:
    """Insert rows that `item_row` has made."""
    _ADD_ITEM.run(db, rows)


def items_in(db: Db, run: int, names: Iterable[str]) -> Iterator[StoredItem]:
    """Yield the items of these scopes, a scope at a time and each scope's oldest first."""
    for batch in batched(names):
        yield from _read_items(db, _ITEMS.where(i.run == run, i.scope.in_(batch)).order_by(i.scope, i.id))


def items_of_kind(
    db: Db, run: int, name: str, kind: str, after: int = 0, limit: int | None = None
) -> Iterator[StoredItem]:
    """Return a scope's items of one kind whose ids are above `after`, oldest first."""
    query = _ITEMS.where(i.run == run, i.scope == name, i.kind == kind, i.id > after)
    return _read_items(db, query.order_by(i.id).limit(limit))


def items_between(db: Db, run: int, name: str, first: int, last: int) -> Iterator[StoredItem]:
    """Return a scope's items with ids from `first` to `last` inclusive, oldest first."""
    query = _ITEMS.where(i.run == run, i.scope == name, i.id.between(first, last))
    return _read_items(db, query.order_by(i.id).execution_options(**STREAM))


def items_after(
    db: Db, run: int | Sequence[int], after: int, limit: int, last: int = 2**63 - 1
) -> list[StoredItem]:
    """Return the first items of a run, or of several, with ids above `after` and up to `last`.

    Workers commit out of the order of ids. To miss none of theirs, take `last` from `settled_item_id`.
    """
    # "+ 0" keeps the planner on the table's own order, and off an index that would need a sort.
    of_run = i.run + 0 == run if isinstance(run, int) else (i.run + 0).in_(run)
    query = _ITEMS.where(of_run, i.id > after, i.id <= last)
    return list(_read_items(db, query.order_by(i.id).limit(limit)))


def last_item_id(db: Db) -> int:
    """Return the highest id of any item, or 0 if there is none."""
    return db.scalar(sa.select(sa.func.max(i.id))) or 0


def settled_item_id(store: Store) -> int:
    """Return the highest id of any item, once no item with a lower one can still be committed."""
    with store.read() as db:
        last = last_item_id(db)
    store.wait_for_commits()
    return last


def item_from_row(item_id: int, row: Json) -> StoredItem:
    """Return the item in a row that `item_row` has made, without storing it."""
    return StoredItem(item_id, row["scope"], row["kind"], row["capture"], *_unpack(row["data"]))


def _read_items(db: Db, query: Any) -> Iterator[StoredItem]:
    for *columns, data in db.execute(query):
        yield StoredItem._make((*columns, *_unpack(data)))


def _unpack(data: bytes) -> tuple[Json, bytes]:
    line, _, text = isal_zlib.decompress(data).partition(b"\n")
    return json.loads(line), text


def replace_item(db: Db, item: int, data: Json) -> None:
    """Replace the data of the item with this id, and drop its text."""
    db.execute(items.update().where(i.id == item).values(data=_pack(data, b"")))


def _pack(data: Json, text: bytes) -> bytes:
    return isal_zlib.compress(dumps(data).encode() + b"\n" + text, 1)


def delete_items_by_id(db: Db, ids: Collection[int]) -> None:
    """Delete the items that have these ids."""
    db.execute(items.delete().where(i.id.in_(ids)))


def delete_items(db: Db, run: int, names: Collection[str]) -> None:
    """Delete the items of these scopes."""
    db.execute(items.delete().where(i.run == run, i.scope.in_(names)))
