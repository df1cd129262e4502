"""Each region's part of each ingest run, and the definitions that it went by."""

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
from gleanery.store.tables import files, nights


class State(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"  # what it saw is written, and nothing is closed
    DOUBTFUL = "doubtful"  # nothing is written, unless it is accepted
    FAILED = "failed"  # nothing is written
    TRIED = "tried"  # a few pages, which are never written


WRITTEN = (State.COMPLETE, State.INCOMPLETE)


@dataclass(frozen=True, slots=True)
class Night:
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
        return f"{self.region} {visit or self.visit}"

    def scopes(self, *, every: bool = False) -> list[str]:
        """Those of the visits that count, or of every one."""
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
    db.execute(_SAVE, {name: getattr(night, name) for name in night.__slots__})


def get(db: Db, run: int, region: str) -> Night | None:
    return next(map(_night, db.execute(_GET, {"run": run, "region": region})), None)


def of_run(db: Db, run: int) -> list[Night]:
    return list(_nights(db, c.run == run))


def of_region(db: Db, region: str, since: int = 0) -> list[Night]:
    """Oldest first."""
    return list(_nights(db, c.region == region, c.run >= since))


def running(db: Db) -> list[Night]:
    return list(_nights(db, c.state == State.RUNNING))


def unswept(db: Db) -> list[Night]:
    return list(_nights(db, ~c.swept, c.state != State.RUNNING))


def unsweep(db: Db, region: str) -> None:
    db.execute(nights.update().where(c.region == region).values(swept=False))


def before(db: Db, region: str, states: Iterable[State], run: int = 2**31 - 1) -> Iterator[Night]:
    """Newest first."""
    query = nights.select().where(c.region == region, c.state.in_(list(states))).order_by(c.run.desc())
    while row := db.execute(query.where(c.run < run).limit(1)).first():
        yield _night(row)
        run = row.run


def last(db: Db, region: str, states: Iterable[State], run: int = 2**31 - 1) -> Night | None:
    return next(before(db, region, states, run), None)


def recent(db: Db, region: str, limit: int) -> list[Night]:
    """Oldest first, without trials."""
    return list(map(_night, db.execute(_RECENT, {"region": region, "limit": limit})))[::-1]


def regions(db: Db) -> list[str]:
    return list(db.scalars(sa.select(c.region).distinct().order_by(c.region)))


def layouts(db: Db, chosen: Iterable[str]) -> list[tuple[str, str]]:
    """Each region with each layout that its written nights have had, oldest first."""
    query = sa.select(c.region, c.layout).group_by(c.region, c.layout).order_by(sa.func.max(c.run))
    rows = db.execute(query.where(c.state != State.TRIED))
    wanted = set(chosen)
    return [(region, layout) for region, layout in rows if region in wanted]


def counts(db: Db, run: int) -> dict[State, int]:
    rows = db.execute(sa.select(c.state, sa.func.count()).where(c.run == run).group_by(c.state))
    return dict.fromkeys(State, 0) | {State(state): count for state, count in rows}


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def keep_files(db: Db, texts: Iterable[str]) -> None:
    for batch in batched(set(texts)):
        db.execute(
            insert(files).on_conflict_do_nothing(), [{"digest": digest_of(t), "text": t} for t in batch]
        )


def texts(db: Db, digests: Iterable[str]) -> dict[str, str]:
    found = (db.execute(files.select().where(files.c.digest.in_(batch))) for batch in batched(set(digests)))
    return {row.digest: row.text for rows in found for row in rows}


def make_secret(db: Db) -> None:
    if not workspace_metadata.get(db, "secret"):
        workspace_metadata.put(db, "secret", secrets.token_hex(32))


def secret(db: Db) -> bytes:
    """The key of the workspace's hashes and pseudonyms."""
    found = workspace_metadata.get(db, "secret")
    assert found
    return bytes.fromhex(found)


def _nights(db: Db, *conditions: Any) -> Iterator[Night]:
    return map(_night, db.execute(nights.select().where(*conditions).order_by(c.run, c.region)))


def _night(row: Any) -> Night:
    fields: Json = row._asdict() | {"state": State(row.state)}
    return Night(**fields)
