"""The versions of micro archives, and the index of what each can replay."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store import workspace_metadata
from gleanery.store.database import Db, batched
from gleanery.store.tables.archive import archives, mementos

ALL_VERSIONS = "mementos"  # in place of a version's id, for what spans all of them

_MAX_MADE_NAME = 40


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
    name: str  # its archive's, which is what users call a series
    reason: str  # why it is in that archive, or empty if that is not known

    @property
    def is_published(self) -> bool:
        """Whether the server shows it to anyone."""
        return bool(self.links.get("published"))

    @property
    def deposit(self) -> str:
        """The URL of its deposit, such as a DOI, or an empty string."""
        return str(self.links["url"]) if self.links.get("deposited") else ""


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
    """Return the versions of all micro archives, in the order in which their runs began."""
    return _entries(db)


def manifest(db: Db, archive: str) -> str:
    """Return the text of a version's manifest."""
    return str(db.execute(sa.select(c.manifest).where(c.id == archive)).scalar_one())


def set_links(db: Db, archive: str, links: Json) -> None:
    """Replace the list of the places where a version is published."""
    db.execute(archives.update().where(c.id == archive).values(links=links))


def remove(db: Db, archive: str) -> None:
    """Delete a version and its part of the index. Its captures stay."""
    db.execute(mementos.delete().where(m.archive == archive))
    db.execute(archives.delete().where(c.id == archive))


def set_places(db: Db, entries: Iterable[ArchiveEntry]) -> None:
    """Store the archive that each of these versions is in, with its number and its reason."""
    for entry in entries:
        place = {"name": entry.name, "series": entry.series, "number": entry.number, "reason": entry.reason}
        db.execute(archives.update().where(c.id == entry.id).values(place))


def find_name(entries: Iterable[ArchiveEntry], name: str) -> str:
    """Return the name of the archive that is called so in any letter case, or an empty string."""
    return next((entry.name for entry in entries if entry.name.casefold() == name.casefold()), "")


def new_name(source: str, title: str, taken: Iterable[str]) -> str:
    """Return an unused name for an archive, from the URL that it was made from or else from its title."""
    scheme = re.compile(r"https?://(www\.)?")
    words = scheme.sub("", source if scheme.match(source) else title).casefold()
    stem = "-".join(re.findall(r"\w+(?:\.\w+)*", words))
    if len(stem) > _MAX_MADE_NAME:
        stem = stem[: _MAX_MADE_NAME + 1].rpartition("-")[0] or stem[:_MAX_MADE_NAME]
    stem, folded = stem or "archive", {name.casefold() for name in taken}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in folded)


def withdrawals(db: Db, archive: str) -> int:
    """Return how often a version has been withdrawn or, for ALL_VERSIONS, how often any has."""
    return int(workspace_metadata.get(db, f"withdrawals {archive}") or 0)


def set_published(db: Db, archive: str, *, published: bool) -> None:
    """Publish a version, or withdraw it and count the withdrawal."""
    if entry := get(db, archive):
        set_links(db, archive, entry.links | {"published": published})
    for key in () if published else (archive, ALL_VERSIONS):
        workspace_metadata.put(db, f"withdrawals {key}", str(withdrawals(db, key) + 1))


def versions_by_capture_time(db: Db, fingerprint: int) -> dict[float, str]:
    """Return the time of each capture of a request, oldest first, with the first version that holds it."""
    query = sa.select(m.time, m.archive).join(archives, c.id == m.archive).where(m.fingerprint == fingerprint)
    return {row.time: row.archive for row in db.execute(query.order_by(m.time, c.run.desc()))}


def _entries(db: Db, *conditions: Any) -> list[ArchiveEntry]:
    return list(map(ArchiveEntry._make, db.execute(_SELECT.where(*conditions))))
