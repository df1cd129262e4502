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
    """Store a version. `times` gives the time of its capture of each request, by fingerprint."""
    db.execute(archives.insert().values(**entry._asdict(), manifest=manifest))
    for batch in batched(times.items()):
        db.execute(
            mementos.insert(), [{"fingerprint": key, "archive": entry.id, "time": t} for key, t in batch]
        )


def get(db: Db, archive: str) -> ArchiveEntry | None:
    """Return the version with this id, if there is one."""
    return next(iter(_entries(db, c.id == archive)), None)


def list_all(db: Db) -> list[ArchiveEntry]:
    """Return the versions of all micro archives, oldest first."""
    return _entries(db)


def manifest(db: Db, archive: str) -> str:
    """Return the text of a version's manifest."""
    return str(db.execute(sa.select(c.manifest).where(c.id == archive)).scalar_one())


def set_links(db: Db, archive: str, links: Json) -> None:
    """Replace the list of the places where a version is published."""
    db.execute(archives.update().where(c.id == archive).values(links=links))


def versions_by_capture_time(db: Db, fingerprint: int) -> dict[float, str]:
    """Return the time of each capture of a request, oldest first, with the first version that holds it."""
    query = sa.select(m.time, m.archive).join(archives, c.id == m.archive).where(m.fingerprint == fingerprint)
    return {row.time: row.archive for row in db.execute(query.order_by(m.time, c.run.desc()))}


def _entries(db: Db, *conditions: Any) -> list[ArchiveEntry]:
    return list(map(ArchiveEntry._make, db.execute(_SELECT.where(*conditions))))
