"""Runs and their counters."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.model.settings import Settings
from gleanery.store.database import Bulk, Db, insert
from gleanery.store.tables import counters, runs


class State(StrEnum):
    RUNNING = "running"  # or interrupted, if no command attends it
    PAUSED = "paused"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
    DONE = "done"

    @property
    def has_ended(self) -> bool:
        return self not in (State.RUNNING, State.PAUSED)


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    job: str
    name: str
    state: State
    reason: str
    settings: Settings
    config: Json
    started: float
    ended: float | None
    deadline: float | None
    managed: bool
    placed: bool
    revision: int


_LAST = 2**31 - 1  # that a number can be, in PostgreSQL
_STATUS = sa.select(runs.c.state, runs.c.deadline, runs.c.revision).where(runs.c.id == sa.bindparam("run"))
_TOTALS = counters.select().where(
    counters.c.run == sa.bindparam("run"), counters.c.name.in_(sa.bindparam("names", expanding=True))
)
_new_tally = insert(counters)
_ADD_TALLY = Bulk(
    _new_tally.on_conflict_do_update(
        index_elements=["run", "name"], set_={"value": counters.c.value + _new_tally.excluded.value}
    )
)


def create(
    db: Db, job: str, name: str, settings: Settings, config: Json, deadline: float | None = None
) -> int:
    row = _opened(name, settings, config, deadline) | {
        "job": job,
        "started": time.time(),
        "managed": False,
        "placed": False,
    }
    number = (db.scalar(sa.select(sa.func.max(runs.c.id))) or 0) + 1  # a sequence would leave gaps
    db.execute(runs.insert().values(row | {"id": number}))
    return number


def reopen(
    db: Db, run: int, name: str, settings: Settings, config: Json, deadline: float | None = None
) -> None:
    """With new orders."""
    values = _opened(name, settings, config, deadline) | {"revision": runs.c.revision + 1}
    db.execute(runs.update().where(runs.c.id == run).values(values))


def resume(db: Db, run: int, deadline: float | None) -> None:
    set_state(db, run, State.RUNNING)
    db.execute(runs.update().where(runs.c.id == run).values(deadline=deadline))


def manage(db: Db, run: int, settings: Settings) -> None:
    db.execute(runs.update().where(runs.c.id == run).values(managed=True, settings=asdict(settings)))


def place(db: Db, run: int, *, placed: bool) -> None:
    db.execute(runs.update().where(runs.c.id == run).values(placed=placed))


def set_config(db: Db, run: int, config: Json) -> None:
    db.execute(runs.update().where(runs.c.id == run).values(config=config))


def set_state(db: Db, run: int, state: State, reason: str = "") -> None:
    ended = time.time() if state.has_ended else None
    db.execute(runs.update().where(runs.c.id == run).values(state=state, reason=reason, ended=ended))


def may_go_on(db: Db, run: int, now: float, revision: int | None = None) -> bool:
    found = db.execute(_STATUS, {"run": run}).one()
    is_late = found.deadline is not None and now >= found.deadline
    return found.state == State.RUNNING and not is_late and revision in (None, found.revision)


def get(db: Db, run: int) -> Run:
    return _run(db.execute(runs.select().where(runs.c.id == run)).one())


def every(db: Db, job: str | None = None) -> list[Run]:
    """Oldest first."""
    query = runs.select().order_by(runs.c.id)
    return [_run(row) for row in db.execute(query.where(runs.c.job == job) if job else query)]


def find(db: Db, run: int) -> Run | None:
    return next(iter(_where(db, runs.c.id == run)), None) if 0 < run <= _LAST else None


def newest(db: Db, limit: int, before: int | None = None, job: str | None = None) -> list[Run]:
    conditions = [
        *([runs.c.id < min(before, _LAST)] if before else []),
        *([runs.c.job == job] if job else []),
    ]
    return _where(db, *conditions, limit=limit)


def unfinished(db: Db) -> list[Run]:
    return _where(db, runs.c.ended.is_(None))


def ended_since(db: Db, moment: float) -> dict[int, float]:
    return {
        row.id: row.ended
        for row in db.execute(sa.select(runs.c.id, runs.c.ended).where(runs.c.ended > moment))
    }


def counts(db: Db) -> list[tuple[str, str, int]]:
    """By job and state."""
    query = sa.select(runs.c.job, runs.c.state, sa.func.count()).group_by(runs.c.job, runs.c.state)
    return [(job, state, number) for job, state, number in db.execute(query)]


def sums(db: Db, name: str) -> dict[str, int]:
    """A tally over all runs, by job."""
    query = sa.select(runs.c.job, sa.func.sum(counters.c.value)).join(counters, counters.c.run == runs.c.id)
    return {
        job: int(total)
        for job, total in db.execute(query.where(counters.c.name == name).group_by(runs.c.job))
    }


def increment(db: Db, run: int, changes: Mapping[str, int]) -> None:
    rows = [{"run": run, "name": name, "value": value} for name, value in sorted(changes.items()) if value]
    _ADD_TALLY.run(db, rows)


def totals(db: Db, run: int, names: Collection[str]) -> dict[str, int]:
    found = db.execute(_TOTALS, {"run": run, "names": list(names)})
    return dict.fromkeys(names, 0) | {row.name: row.value for row in found}


def largest(db: Db, run: int, family: str, limit: int | None = None) -> dict[str, int]:
    """The tallies named "family:...", largest first, by the rest of their names."""
    c = counters.c
    query = counters.select().where(c.run == run, c.name > f"{family}:", c.name < f"{family};", c.value > 0)
    rows = db.execute(query.order_by(c.value.desc(), c.name).limit(limit))
    return {row.name.partition(":")[2]: row.value for row in rows}


def _where(db: Db, *conditions: Any, limit: int | None = None) -> list[Run]:
    """Newest first."""
    return list(
        map(_run, db.execute(runs.select().where(*conditions).order_by(runs.c.id.desc()).limit(limit)))
    )


def _opened(name: str, settings: Settings, config: Json, deadline: float | None) -> Json:
    given = {"name": name, "settings": asdict(settings), "config": config, "deadline": deadline}
    return given | {"state": State.RUNNING, "reason": "", "ended": None}


def _run(row: Any) -> Run:
    fields: Json = row._asdict() | {"state": State(row.state), "settings": Settings(**row.settings)}
    return Run(**fields)
