"""The frontier, which is a run's waiting requests.

Each change to it goes through this module, which keeps the queues, scopes and counters in step. Workers
use `announce`, `receive` and `update_scopes`. The other changes need a transaction from `Store.write`.
"""

import time
from collections.abc import Collection, Container, Iterable

from gleanery.model.progress import WAITING
from gleanery.model.request import Json, Request
from gleanery.store import inbox, queues, requests, robots, runs, scopes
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
    queues.add_backlogs(db, run.id, {row["queue"] for row in rows})
    scopes.add(db, run.id, [name for name in dict.fromkeys(row["scope"] for row in rows) if name])


def is_over(db: Db, run: runs.Run) -> bool:
    """Return whether a run's workers have nothing more to do, or may not do it."""
    return not runs.may_continue(db, run.id, now(db)) or not queues.next_due(db, run.id) or is_spent(db, run)


def is_spent(db: Db, run: runs.Run) -> bool:
    """Return whether a run has reached the limit of one of its budgets."""
    budget = run.settings.budget
    spent = runs.counter_values(db, run.id, budget) if budget else {}
    return any(spent[name] >= limit for name, limit in budget.items())


def refresh(db: Db, run: runs.Run, queue_names: Collection[str], scope_names: Iterable[str] = ()) -> None:
    """Work out again which of these scopes are finished, and when these queues next have work due."""
    for batch in batched({*queue_names, *update_scopes(db, run.id, scope_names)}):
        queues.reschedule(db, run.id, batch, now(db))


def update_scopes(db: Db, run: int, names: Iterable[str]) -> set[str]:
    """Work out which of these scopes have drained, and return the queues in which that released requests."""
    batches = batched(sorted(filter(None, set(names))))
    return {queue for batch in batches for queue in scopes.update_states(db, run, batch)}


def announce(db: Db, run: int, grown: set[str], held: Container[int]) -> set[str]:
    """Tell their holders that these queues have new requests, and return those in the buckets `held`."""
    own = {name for name in grown if queues.bucket_of(name) in held}
    inbox.add(db, run, grown - own)
    return own


def receive(db: Db, run: int, entries: Collection[inbox.Entry]) -> list[queues.Due]:
    """Take entries out of the inbox, and return when their queues are due, unless they were due already."""
    inbox.delete(db, entries)
    queues.add_backlogs(db, run, names := {entry.queue for entry in entries})
    return queues.reschedule(db, run, (), now(db), grown=names)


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
    queues.add_backlogs(db, run.id, set(queue_of_each))
    refresh(db, run, queue_of_each, scope_names)
