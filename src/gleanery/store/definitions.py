"""Saved definitions with their versions, and the runs that were started from them."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store.database import Db, batched, insert
from gleanery.store.tables.server import definitions, run_definitions


class Source(NamedTuple):
    """The name and the version of the definition that a run was started from."""

    name: str
    version: int


class Definition(NamedTuple):
    """A row of the table `definitions`, which is one version."""

    name: str
    version: int
    order: Json
    note: str
    author: str
    saved: float

    @property
    def source(self) -> Source:
        """What a run keeps of this version."""
        return Source(self.name, self.version)


c, r = definitions.c, run_definitions.c


def add(db: Db, version: Definition) -> None:
    """Store a version."""
    db.execute(definitions.insert().values(version._asdict()))


def versions(db: Db, name: str, limit: int | None = None) -> list[Definition]:
    """Return the versions of a definition, newest first."""
    query = definitions.select().where(c.name == name).order_by(c.version.desc()).limit(limit)
    return list(map(Definition._make, db.execute(query)))


def get(db: Db, name: str, version: int | None = None) -> Definition | None:
    """Return a version of a definition, by default the newest, if there is one."""
    if version is None:
        return next(iter(versions(db, name, 1)), None)
    row = db.execute(definitions.select().where(c.name == name, c.version == version)).first()
    return Definition._make(row) if row else None


def list_newest(db: Db) -> list[Definition]:
    """Return the newest version of each definition, in order of name."""
    other = definitions.alias()
    newest = sa.select(sa.func.max(other.c.version)).where(other.c.name == c.name).scalar_subquery()
    query = definitions.select().where(c.version == newest).order_by(c.name)
    return list(map(Definition._make, db.execute(query)))


def rename(db: Db, old: str, new: str) -> None:
    """Give a definition another name, in its versions and for its runs."""
    db.execute(definitions.update().where(c.name == old).values(name=new))
    db.execute(run_definitions.update().where(r.name == old).values(name=new))


def remove(db: Db, name: str) -> None:
    """Delete a definition. Its runs stay, and a later definition of that name does not inherit them."""
    db.execute(definitions.delete().where(c.name == name))
    db.execute(run_definitions.delete().where(r.name == name))


def set_source(db: Db, run: int, source: Source) -> None:
    """Record that a run was started from a version."""
    db.execute(insert(run_definitions).values(run=run, **source._asdict()).on_conflict_do_nothing())


def sources(db: Db, runs: Collection[int]) -> dict[int, Source]:
    """Return the source of each of these runs that has one."""
    results = (db.execute(run_definitions.select().where(r.run.in_(batch))) for batch in batched(runs))
    return {row.run: Source(row.name, row.version) for rows in results for row in rows}


def last_runs(db: Db, name: str, limit: int) -> list[int]:
    """Return the ids of the last runs of a definition, newest first."""
    return list(db.scalars(sa.select(r.run).where(r.name == name).order_by(r.run.desc()).limit(limit)))
