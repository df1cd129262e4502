"""The versions of micro archives, and the index of what each can replay."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store.database import Db, batched
from gleanery.store.tables import archives, mementos


class ArchiveEntry(NamedTuple):
    """A version's row, without its manifest."""

    id: str
    run: int
    series: str
    number: int
    source: str
    title: str
    timestamp: str
    resources: int
    failed: int
    links: Json


c, m = archives.c, mementos.c

_SELECT = sa.select(*(c[name] for name in ArchiveEntry._fields)).order_by(c.run)


def add(db: Db, entry: ArchiveEntry, manifest: str, times: Mapping[int, float]) -> None:
    """`times` has the fingerprint of each request that it can answer."""
    db.execute(archives.insert().values(**entry._asdict(), manifest=manifest))
    for batch in batched(times.items()):
        db.execute(
            mementos.insert(), [{"fingerprint": key, "archive": entry.id, "time": t} for key, t in batch]
        )


def get(db: Db, archive: str) -> ArchiveEntry | None:
    return next(iter(_entries(db, c.id == archive)), None)


def every(db: Db) -> list[ArchiveEntry]:
    """Oldest first."""
    return _entries(db)


def manifest(db: Db, archive: str) -> str:
    return str(db.execute(sa.select(c.manifest).where(c.id == archive)).scalar_one())


def set_links(db: Db, archive: str, links: Json) -> None:
    db.execute(archives.update().where(c.id == archive).values(links=links))


def holding(db: Db, fingerprint: int) -> dict[float, str]:
    """By the time of each capture of this request, oldest first, the first version that has it."""
    query = sa.select(m.time, m.archive).join(archives, c.id == m.archive).where(m.fingerprint == fingerprint)
    return {row.time: row.archive for row in db.execute(query.order_by(m.time, c.run.desc()))}


def _entries(db: Db, *conditions: Any) -> list[ArchiveEntry]:
    return list(map(ArchiveEntry._make, db.execute(_SELECT.where(*conditions))))
