"""Numbered parts: ranges of a scope's items, committed before the files that hold them are written."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db
from gleanery.store.tables.frontier import backlogs, queues
from gleanery.store.tables.output import items, parts


class Part(NamedTuple):
    """A range of one scope's items, from the id `first` to the id `last` inclusive."""

    scope: str
    number: int
    first: int
    last: int


p, b, i = parts.c, backlogs.c, items.c


def next_parts(
    db: Db, run: int, idle_since: float | None, limit: int, names: Collection[str] | None = None
) -> list[Part]:
    """Return the next part of each queue that has new items in the scope of the same name.

    Each part has the lowest number that it may take. With `idle_since`, only queues that are closed or have
    been idle since that time count. With `names`, only those queues do.
    """
    of_queue = (p.run == run, p.scope == b.queue)
    copied = sa.func.coalesce(sa.select(sa.func.max(p.last)).where(*of_queue).scalar_subquery(), 0)
    number = sa.func.coalesce(sa.select(sa.func.max(p.number)).where(*of_queue).scalar_subquery(), -1)
    last = sa.select(sa.func.max(i.id)).where(i.run == run, i.scope == b.queue).scalar_subquery()
    query = sa.select(b.queue, number + 1, copied + 1, last).where(b.run == run, last > copied).limit(limit)
    if names is not None:
        query = query.where(b.queue.in_(names))
    if idle_since is not None:
        is_idle = b.due.is_(None) & (sa.func.coalesce(queues.c.next_at, 0) < idle_since)
        query = query.outerjoin(queues, queues.c.name == b.queue).where(b.closed.is_not(None) | is_idle)
    return list(map(Part._make, db.execute(query)))


def add(db: Db, run: int, new: list[Part]) -> None:
    """Store new parts, as not yet written."""
    if new:
        db.execute(parts.insert(), [part._asdict() | {"run": run, "written": False} for part in new])


def has_any(db: Db, run: int) -> bool:
    """Return whether a run has any part."""
    return bool(db.scalar(sa.select(sa.exists().where(p.run == run))))


def unwritten(db: Db, run: int) -> list[Part]:
    """Return a run's parts whose files have yet to be written."""
    query = sa.select(p.scope, p.number, p.first, p.last).where(p.run == run, ~p.written)
    return list(map(Part._make, db.execute(query)))


def mark_written(db: Db, run: int, part: Part) -> None:
    """Record that a part's files are complete."""
    db.execute(
        parts.update()
        .where(p.run == run, p.scope == part.scope, p.number == part.number)
        .values(written=True)
    )
