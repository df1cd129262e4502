"""Numbered parts: ranges of a scope's items, committed before the files that hold them are written."""

from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db
from gleanery.store.tables import backlogs, items, parts, queues


class Part(NamedTuple):
    scope: str
    number: int
    first: int
    last: int


p, b, i = parts.c, backlogs.c, items.c


def due(db: Db, run: int, idle_since: float | None, limit: int) -> list[Part]:
    """The next part of each queue that has filed new items under its own name, with its lowest number.

    With `idle_since`, only of queues that are closed, or have had nothing to do since then.
    """
    own = (p.run == run, p.scope == b.queue)
    copied = sa.func.coalesce(sa.select(sa.func.max(p.last)).where(*own).scalar_subquery(), 0)
    number = sa.func.coalesce(sa.select(sa.func.max(p.number)).where(*own).scalar_subquery(), -1)
    last = sa.select(sa.func.max(i.id)).where(i.run == run, i.scope == b.queue).scalar_subquery()
    query = sa.select(b.queue, number + 1, copied + 1, last).where(b.run == run, last > copied).limit(limit)
    if idle_since is not None:
        is_idle = b.due.is_(None) & (queues.c.next_at < idle_since)
        query = query.join(queues, queues.c.name == b.queue).where(b.closed.is_not(None) | is_idle)
    return list(map(Part._make, db.execute(query)))


def add(db: Db, run: int, new: list[Part]) -> None:
    if new:
        db.execute(parts.insert(), [part._asdict() | {"run": run, "written": False} for part in new])


def unwritten(db: Db, run: int) -> list[Part]:
    query = sa.select(p.scope, p.number, p.first, p.last).where(p.run == run, ~p.written)
    return list(map(Part._make, db.execute(query)))


def mark_written(db: Db, run: int, part: Part) -> None:
    db.execute(
        parts.update()
        .where(p.run == run, p.scope == part.scope, p.number == part.number)
        .values(written=True)
    )
