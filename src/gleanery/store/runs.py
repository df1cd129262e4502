"""Runs and their counters."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.model.settings import Settings
from gleanery.store.database import BulkStatement, Db, among, insert, slot
from gleanery.store.tables.frontier import counters, runs


class State(StrEnum):
    """The state of a run."""

    RUNNING = "running"  # or interrupted, if no process holds the run's lock
    PAUSED = "paused"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
    DONE = "done"

    @property
    def has_ended(self) -> bool:
        """Return whether a run in this state is over, and not merely paused or interrupted."""
        return self not in (State.RUNNING, State.PAUSED)


@dataclass(frozen=True, slots=True)
class Run:
    """A row of the table `runs`."""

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


_MAX_ID = 2**31 - 1  # the largest INTEGER of PostgreSQL
_STATUS = sa.select(runs.c.state, runs.c.deadline, runs.c.revision).where(runs.c.id == sa.bindparam("run"))
_LOCK = sa.select(runs.c.id).where(runs.c.id == sa.bindparam("run")).with_for_update(skip_locked=True)
_TOTAL = sa.cast(sa.func.sum(counters.c.value), sa.BigInteger).label("total")
_TOTALS = sa.select(counters.c.name, _TOTAL).where(counters.c.run == sa.bindparam("run")).group_by("name")
_NAMED_TOTALS = _TOTALS.where(among(counters.c.name, "names"))
_new_counter = insert(counters)
_INCREMENT = BulkStatement(
    _new_counter.on_conflict_do_update(
        index_elements=["run", "name", "slot"], set_={"value": counters.c.value + _new_counter.excluded.value}
    )
)


def create(
    db: Db, job: str, name: str, settings: Settings, config: Json, deadline: float | None = None
) -> int:
    """Store a new run in the running state, and return its id."""
    row = _opening_values(name, settings, config, deadline) | {
        "job": job,
        "started": time.time(),
        "managed": False,
        "placed": False,
    }
    run = (db.scalar(sa.select(sa.func.max(runs.c.id))) or 0) + 1  # a sequence would leave gaps
    db.execute(runs.insert().values(row | {"id": run}))
    return run


def reopen(
    db: Db, run: int, name: str, settings: Settings, config: Json, deadline: float | None = None
) -> None:
    """Set a run running with a new configuration. Its revision rises, which stops its earlier workers."""
    values = _opening_values(name, settings, config, deadline) | {"revision": runs.c.revision + 1}
    db.execute(runs.update().where(runs.c.id == run).values(values))


def resume(db: Db, run: int, deadline: float | None) -> None:
    """Set a run running again, with a new deadline or none."""
    set_state(db, run, State.RUNNING)
    db.execute(runs.update().where(runs.c.id == run).values(deadline=deadline))


def set_managed(db: Db, run: int, settings: Settings) -> None:
    """Hand a run to a server, which keeps a process working on it with these settings."""
    db.execute(runs.update().where(runs.c.id == run).values(managed=True, settings=asdict(settings)))


def set_placed(db: Db, run: int, *, placed: bool) -> None:
    """Set whether a cluster's workers do a run's work."""
    db.execute(runs.update().where(runs.c.id == run).values(placed=placed))


def set_config(db: Db, run: int, config: Json) -> None:
    """Replace a run's job configuration, and leave its revision as it is."""
    db.execute(runs.update().where(runs.c.id == run).values(config=config))


def set_state(db: Db, run: int, state: State, reason: str = "") -> None:
    """Set a run's state and the reason for it, with the time of its end if the state is a final one."""
    ended = time.time() if state.has_ended else None
    db.execute(runs.update().where(runs.c.id == run).values(state=state, reason=reason, ended=ended))


def may_continue(db: Db, run: int, now: float, revision: int | None = None) -> bool:
    """Return whether a run is running, before its deadline and, if `revision` is given, at that revision."""
    row = db.execute(_STATUS, {"run": run}).one()
    is_late = row.deadline is not None and now >= row.deadline
    return row.state == State.RUNNING and not is_late and revision in (None, row.revision)


def try_lock(db: Db, run: int) -> bool:
    """Lock a run's row for the rest of the transaction, or return False at once if another has it."""
    return db.execute(_LOCK, {"run": run}).first() is not None


def get(db: Db, run: int) -> Run:
    """Return a run that is known to exist. Use `find` for a number that a user gave."""
    return _run(db.execute(runs.select().where(runs.c.id == run)).one())


def list_all(db: Db, job: str | None = None) -> list[Run]:
    """Return all runs, or all of one job, oldest first."""
    query = runs.select().order_by(runs.c.id)
    return [_run(row) for row in db.execute(query.where(runs.c.job == job) if job else query)]


def find(db: Db, run: int) -> Run | None:
    """Return the run with this id, if there is one."""
    return next(iter(_where(db, runs.c.id == run)), None) if 0 < run <= _MAX_ID else None


def newest(db: Db, limit: int, before: int | None = None, job: str | None = None) -> list[Run]:
    """Return the newest runs, newest first, optionally of one job or with ids below `before`."""
    conditions = []
    if before:
        conditions.append(runs.c.id < min(before, _MAX_ID))
    if job:
        conditions.append(runs.c.job == job)
    return _where(db, *conditions, limit=limit)


def unfinished(db: Db) -> list[Run]:
    """Return the runs that have not ended, newest first."""
    return _where(db, runs.c.ended.is_(None))


def ended_since(db: Db, moment: float) -> dict[int, float]:
    """Return the end time of each run that ended after this moment, by the run's id."""
    return {
        row.id: row.ended
        for row in db.execute(sa.select(runs.c.id, runs.c.ended).where(runs.c.ended > moment))
    }


def counts(db: Db) -> list[tuple[str, str, int]]:
    """Return each job and state that any run has, with the number of such runs."""
    query = sa.select(runs.c.job, runs.c.state, sa.func.count()).group_by(runs.c.job, runs.c.state)
    return [(job, state, number) for job, state, number in db.execute(query)]


def counter_by_job(db: Db, name: str) -> dict[str, int]:
    """Return the sum of one counter over all runs, by job."""
    query = sa.select(runs.c.job, sa.func.sum(counters.c.value)).join(counters, counters.c.run == runs.c.id)
    return {
        job: int(total)
        for job, total in db.execute(query.where(counters.c.name == name).group_by(runs.c.job))
    }


def increment(db: Db, run: int, changes: Mapping[str, int], exclusive: Collection[str] = ()) -> None:
    """Add each amount to the run's counter of that name, in a row that no other transaction is writing.

    `exclusive` names the counters that only the caller changes at present. Those keep to a single row.
    """
    rows = [
        {"run": run, "name": name, "slot": 0 if name in exclusive else slot(db), "value": value}
        for name, value in sorted(changes.items())
        if value
    ]
    _INCREMENT.run(db, rows)


def counter_values(db: Db, run: int, names: Collection[str]) -> dict[str, int]:
    """Return the values of these counters of a run, with 0 for any that it lacks."""
    rows = db.execute(_NAMED_TOTALS, {"run": run, "names": names})
    return dict.fromkeys(names, 0) | {row.name: row.total for row in rows}


def largest_counters(db: Db, run: int, prefix: str, limit: int | None = None) -> dict[str, int]:
    """Return a run's positive counters named "prefix:...", largest first, by the rest of their names."""
    c = counters.c
    # ";" follows ":", so this is a range of the index.
    query = _TOTALS.where(c.name > f"{prefix}:", c.name < f"{prefix};").having(_TOTAL > 0)
    rows = db.execute(query.order_by(_TOTAL.desc(), c.name).limit(limit), {"run": run})
    return {row.name.partition(":")[2]: row.total for row in rows}


def counters_after(db: Db, run: int, prefix: str, after: str, limit: int) -> list[tuple[str, int]]:
    """Return a run's next counters named "prefix:...", in the order of the rest of their names."""
    c = counters.c
    query = _TOTALS.where(c.name > f"{prefix}:{after}", c.name < f"{prefix};").order_by(c.name).limit(limit)
    return [(row.name.partition(":")[2], row.total) for row in db.execute(query, {"run": run})]


def _where(db: Db, *conditions: Any, limit: int | None = None) -> list[Run]:
    """Return the runs that meet these SQL conditions, newest first."""
    return list(
        map(_run, db.execute(runs.select().where(*conditions).order_by(runs.c.id.desc()).limit(limit)))
    )


def _opening_values(name: str, settings: Settings, config: Json, deadline: float | None) -> Json:
    given = {"name": name, "settings": asdict(settings), "config": config, "deadline": deadline}
    return given | {"state": State.RUNNING, "reason": "", "ended": None}


def _run(row: Any) -> Run:
    fields: Json = row._asdict() | {"state": State(row.state), "settings": Settings(**row.settings)}
    return Run(**fields)
