"""Changes to a run's waiting work, which keep its requests, queues, scopes and counters in step."""

import time
from collections.abc import Collection, Iterable

from gleanery.model.progress import WAITING
from gleanery.model.request import Json, Request
from gleanery.store import queues, requests, robots, runs, scopes
from gleanery.store.database import Db, batched, now


def seed(db: Db, run: runs.Run, seeds: Iterable[Request]) -> None:
    for batch in batched(seeds):
        rows = [requests.row(run.id, request) for request in batch]
        add(db, run, rows)
        refresh(db, run, {row["queue"] for row in rows}, {row["scope"] for row in rows})


def record(db: Db, run: runs.Run, state: requests.State, unwanted: Iterable[tuple[Request, str]]) -> None:
    """Note requests that are not to be made, each with the reason."""
    for batch in batched(unwanted):
        requests.add(
            db, [], [requests.row(run.id, request, None, state, reason) for request, reason in batch]
        )


def revive(db: Db, run: runs.Run, ids: Iterable[int]) -> None:
    """Let requests wait again that were skipped or have failed."""
    for batch in batched(ids):
        _revived(db, run, requests.revive(db, batch))


def add(db: Db, run: runs.Run, rows: list[Json]) -> None:
    """Add requests. The caller must then `refresh` their queues and scopes."""
    note_added(db, run, rows, requests.add(db, rows))


def note_added(db: Db, run: runs.Run, rows: list[Json], new: int) -> None:
    runs.increment(db, run.id, {WAITING: new})
    queues.ensure(db, run.id, {row["queue"] for row in rows}, now(db), run.settings.delay)
    scopes.add(db, run.id, [name for name in dict.fromkeys(row["scope"] for row in rows) if name])


def is_over(db: Db, run: runs.Run) -> bool:
    """Whether its workers have nothing more to do, or may not do it."""
    if not runs.may_go_on(db, run.id, now(db)) or not queues.soonest(db, run.id):
        return True
    spent = runs.totals(db, run.id, run.settings.budget)
    return any(spent[name] >= limit for name, limit in run.settings.budget.items())


def refresh(db: Db, run: runs.Run, queue_names: Collection[str], scope_names: Iterable[str] = ()) -> None:
    released = [
        name for batch in batched(filter(None, scope_names)) for name in scopes.review(db, run.id, batch)
    ]
    queues.reschedule(db, run.id, {*queue_names, *released}, now(db))


def retry(db: Db, run: runs.Run, scope_names: Iterable[str]) -> None:
    """Try these scopes' failed requests again. A scope with none is drained, to be settled anew."""
    for batch in batched(scope_names):
        _revived(db, run, requests.retry(db, run.id, batch), batch)


def leave(db: Db, run: runs.Run, scope_names: Collection[str], reason: str) -> None:
    for batch in batched(scope_names):
        queue_of_each = requests.leave(db, run.id, batch, reason)
        runs.increment(db, run.id, {WAITING: -len(queue_of_each)})
        scopes.leave(db, run.id, batch)
        refresh(db, run, queue_of_each)


def forget(db: Db, run: runs.Run, scope_names: Collection[str]) -> None:
    """Empty these scopes, so that they can be seeded again. Their captures stay."""
    for batch in batched(scope_names):
        runs.increment(db, run.id, {WAITING: -requests.forget(db, run.id, batch)})
        scopes.forget_items(db, run.id, batch)
    if scope_names:
        refresh(db, run, queues.of_run(db, run.id))


def retry_parked(db: Db, run: runs.Run) -> None:
    """Ask again those sites that were given up on. After a run's end, read every robots.txt anew."""
    robots.expire(db, run.id, time.time(), only_failed=not run.state.has_ended)
    refresh(db, run, queues.unpark(db, run.id))
    _revived(db, run, requests.unpark(db, run.id))


def _revived(db: Db, run: runs.Run, queue_of_each: list[str], scope_names: Iterable[str] = ()) -> None:
    runs.increment(db, run.id, {WAITING: len(queue_of_each)})
    queues.ensure(db, run.id, set(queue_of_each), now(db), run.settings.delay)
    refresh(db, run, queue_of_each, scope_names)
