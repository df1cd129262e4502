"""The frontier, which is a run's waiting requests.

Each change to it goes through this module, which keeps the queues, scopes and counters in step.
"""

import time
from collections.abc import Collection, Iterable

from gleanery.model.progress import WAITING
from gleanery.model.request import Json, Request
from gleanery.store import queues, requests, robots, runs, scopes
from gleanery.store.database import Db, batched, now


def seed(db: Db, run: runs.Run, seeds: Iterable[Request]) -> None:
    """Add requests to a run, unless it has seen them."""
    for batch in batched(seeds):
        rows = [requests.to_row(run.id, request) for request in batch]
        register_added(db, run, rows, requests.add(db, rows))
        refresh(db, run, {row["queue"] for row in rows}, {row["scope"] for row in rows})


def record(db: Db, run: runs.Run, state: requests.State, with_reasons: Iterable[tuple[Request, str]]) -> None:
    """Store requests that are not to be made, in this state and each with its reason."""
    for batch in batched(with_reasons):
        requests.add(
            db, [], [requests.to_row(run.id, request, None, state, reason) for request, reason in batch]
        )


def revive(db: Db, run: runs.Run, ids: Iterable[int]) -> None:
    """Put skipped or failed requests back into the frontier."""
    for batch in batched(ids):
        _register_waiting(db, run, requests.requeue(db, batch))


def register_added(db: Db, run: runs.Run, rows: list[Json], new: int) -> None:
    """Create the queues and scopes of request rows that were just added, of which `new` were unseen."""
    runs.increment(db, run.id, {WAITING: new})
    queues.create_missing(db, run.id, {row["queue"] for row in rows}, now(db), run.settings.delay)
    scopes.add(db, run.id, [name for name in dict.fromkeys(row["scope"] for row in rows) if name])


def is_over(db: Db, run: runs.Run) -> bool:
    """Return whether a run's workers have nothing more to do, or may not do it."""
    if not runs.may_continue(db, run.id, now(db)) or not queues.next_due(db, run.id):
        return True
    spent = runs.counter_values(db, run.id, run.settings.budget)
    return any(spent[name] >= limit for name, limit in run.settings.budget.items())


def refresh(db: Db, run: runs.Run, queue_names: Collection[str], scope_names: Iterable[str] = ()) -> None:
    """Work out again which of these scopes are finished, and when these queues next have work due."""
    released = [
        name
        for batch in batched(filter(None, scope_names))
        for name in scopes.update_states(db, run.id, batch)
    ]
    queues.reschedule(db, run.id, {*queue_names, *released}, now(db))


def retry(db: Db, run: runs.Run, scope_names: Iterable[str]) -> None:
    """Put these scopes' failed requests back. A scope with none gets its result written again."""
    for batch in batched(scope_names):
        _register_waiting(db, run, requests.retry_failed(db, run.id, batch), batch)


def leave(db: Db, run: runs.Run, scope_names: Collection[str], reason: str) -> None:
    """Give up these scopes, and skip their waiting requests with this reason."""
    for batch in batched(scope_names):
        queue_of_each = requests.skip_unfinished(db, run.id, batch, reason)
        runs.increment(db, run.id, {WAITING: -len(queue_of_each)})
        scopes.abandon(db, run.id, batch)
        refresh(db, run, queue_of_each)


def forget(db: Db, run: runs.Run, scope_names: Collection[str]) -> None:
    """Delete these scopes' requests and items, so that they can be seeded again. Their captures stay."""
    for batch in batched(scope_names):
        runs.increment(db, run.id, {WAITING: -requests.delete_in_scopes(db, run.id, batch)})
        scopes.delete_items(db, run.id, batch)
    if scope_names:
        refresh(db, run, queues.of_run(db, run.id))


def retry_parked(db: Db, run: runs.Run) -> None:
    """Put the parked queues and requests back. If the run had ended, every robots.txt is fetched again."""
    robots.expire(db, run.id, time.time(), only_failed=not run.state.has_ended)
    refresh(db, run, queues.unpark(db, run.id))
    _register_waiting(db, run, requests.unpark(db, run.id))


def _register_waiting(
    db: Db, run: runs.Run, queue_of_each: list[str], scope_names: Iterable[str] = ()
) -> None:
    runs.increment(db, run.id, {WAITING: len(queue_of_each)})
    queues.create_missing(db, run.id, set(queue_of_each), now(db), run.settings.delay)
    refresh(db, run, queue_of_each, scope_names)
