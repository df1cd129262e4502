"""Nights, which are each region's part of an ingest run, and the definitions that they used."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store import workspace_metadata
from gleanery.store.database import Db, batched, insert
from gleanery.store.tables.ingest import files, nights


class State(StrEnum):
    """The state of a night."""

    RUNNING = "running"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"  # what it listed is written, and no record is marked as gone
    DOUBTFUL = "doubtful"  # it failed a sanity check, and is written only if a user accepts it
    FAILED = "failed"  # nothing is written
    TRIED = "tried"  # a trial of a few pages, which is never written


WRITTEN = (State.COMPLETE, State.INCOMPLETE)


@dataclass(frozen=True, slots=True)
class Night:
    """A row of the table `nights`, whose comments explain each field."""

    run: int
    region: str
    started: float
    day: str
    definition: dict[str, str]
    layout: str
    state: State = State.RUNNING
    first_visit: int = 1
    visit: int = 1
    gaps: list[str] = field(default_factory=list)
    documents: Json = field(default_factory=dict)
    summary: Json = field(default_factory=dict)
    accepted: bool = False
    swept: bool = True

    def scope(self, visit: int = 0) -> str:
        """Return the name of the scope of one visit, by default the latest."""
        return f"{self.region} {visit or self.visit}"

    def scopes(self, *, every: bool = False) -> list[str]:
        """Return the scope names of the visits made with the current definition or, with `every`, of all."""
        return [self.scope(visit) for visit in range(1 if every else self.first_visit, self.visit + 1)]


c = nights.c

_new = insert(nights)
_SAVE = _new.on_conflict_do_update(
    index_elements=["run", "region"], set_={name: _new.excluded[name] for name in c.keys()[2:]}
)
_GET = nights.select().where(c.run == sa.bindparam("run"), c.region == sa.bindparam("region"))
_RECENT = (
    nights.select()
    .where(c.region == sa.bindparam("region"), c.state != State.TRIED)
    .order_by(c.run.desc())
    .limit(sa.bindparam("limit"))
)


def save(db: Db, night: Night) -> None:
    """Insert or update a night."""
    db.execute(_SAVE, {name: getattr(night, name) for name in night.__slots__})


def get(db: Db, run: int, region: str) -> Night | None:
    """Return a region's night in a run, if it has one."""
    return next(map(_night, db.execute(_GET, {"run": run, "region": region})), None)


def of_run(db: Db, run: int) -> list[Night]:
    """Return a run's nights, in order of region."""
    return list(_nights(db, c.run == run))


def of_region(db: Db, region: str, since: int = 0) -> list[Night]:
    """Return a region's nights from the run `since` on, oldest first."""
    return list(_nights(db, c.region == region, c.run >= since))


def running(db: Db) -> list[Night]:
    """Return the nights of all runs that have not ended."""
    return list(_nights(db, c.state == State.RUNNING))


def awaiting_search(db: Db) -> list[Night]:
    """Return the ended nights whose pages have yet to be searched for erased people."""
    return list(_nights(db, ~c.swept, c.state != State.RUNNING))


def request_search(db: Db, region: str) -> None:
    """Mark all of a region's nights as needing a search for erased people."""
    db.execute(nights.update().where(c.region == region).values(swept=False))


def before(db: Db, region: str, states: Iterable[State], run: int = 2**31 - 1) -> Iterator[Night]:
    """Yield a region's nights in these states from before this run, newest first."""
    query = nights.select().where(c.region == region, c.state.in_(list(states))).order_by(c.run.desc())
    while row := db.execute(query.where(c.run < run).limit(1)).first():
        yield _night(row)
        run = row.run


def last(db: Db, region: str, states: Iterable[State], run: int = 2**31 - 1) -> Night | None:
    """Return a region's newest night in these states from before this run, if it has one."""
    return next(before(db, region, states, run), None)


def recent(db: Db, region: str, limit: int) -> list[Night]:
    """Return a region's last `limit` nights, oldest first and without trials."""
    return list(map(_night, db.execute(_RECENT, {"region": region, "limit": limit})))[::-1]


def regions(db: Db) -> list[str]:
    """Return the sorted codes of the regions that have any night."""
    return list(db.scalars(sa.select(c.region).distinct().order_by(c.region)))


def layouts(db: Db, chosen: Iterable[str]) -> list[tuple[str, str]]:
    """Return each pair of a chosen region and a layout that it has used, in order of last use.

    Trials do not count.
    """
    query = sa.select(c.region, c.layout).group_by(c.region, c.layout).order_by(sa.func.max(c.run))
    rows = db.execute(query.where(c.state != State.TRIED))
    wanted = set(chosen)
    return [(region, layout) for region, layout in rows if region in wanted]


def counts(db: Db, run: int) -> dict[State, int]:
    """Return how many of a run's nights are in each state."""
    rows = db.execute(sa.select(c.state, sa.func.count()).where(c.run == run).group_by(c.state))
    return dict.fromkeys(State, 0) | {State(state): count for state, count in rows}


def digest_of(text: str) -> str:
    """Return the digest under which `save_files` stores a text."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def save_files(db: Db, texts: Iterable[str]) -> None:
    """Store these texts of definitions, each once under its digest."""
    for batch in batched(set(texts)):
        db.execute(
            insert(files).on_conflict_do_nothing(), [{"digest": digest_of(t), "text": t} for t in batch]
        )


def file_texts(db: Db, digests: Iterable[str]) -> dict[str, str]:
    """Return the stored texts that have these digests, by digest."""
    results = (db.execute(files.select().where(files.c.digest.in_(batch))) for batch in batched(set(digests)))
    return {row.digest: row.text for rows in results for row in rows}


def ensure_secret(db: Db) -> None:
    """Generate the workspace's secret key, unless it has one."""
    if not workspace_metadata.get(db, "secret"):
        workspace_metadata.put(db, "secret", secrets.token_hex(32))


def secret(db: Db) -> bytes:
    """Return the key of the workspace's hashes and pseudonyms, which `ensure_secret` must have generated."""
    key = workspace_metadata.get(db, "secret")
    assert key
    return bytes.fromhex(key)


def _nights(db: Db, *conditions: Any) -> Iterator[Night]:
    return map(_night, db.execute(nights.select().where(*conditions).order_by(c.run, c.region)))


def _night(row: Any) -> Night:
    fields: Json = row._asdict() | {"state": State(row.state)}
    return Night(**fields)
