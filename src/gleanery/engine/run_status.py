"""The state of a run and of each of its requests, as users are told of it."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.progress import BYTES, REQUESTS, WAITING, Progress
from gleanery.model.units import duration
from gleanery.store import captures, leases, queues, requests, runs
from gleanery.store.database import Db, now
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace


class UrlHistory(NamedTuple):
    """One request for a URL, with each try at it and the request whose page led to it."""

    entry: requests.StoredRequest
    tries: list[captures.StoredCapture]
    parent: requests.StoredRequest | None


class WorkerInfo(NamedTuple):
    """A worker, as users see it."""

    host: str
    process: int
    buckets: int


class RunStatus(NamedTuple):
    """A run with its counts and its workers."""

    run: Run
    state: str  # the run's own, or "interrupted" if no process is working on it
    requests: int
    waiting: int
    workers: list[WorkerInfo]


def history_of(db: Db, entry: requests.StoredRequest) -> UrlHistory:
    """Return a request with its tries and its parent."""
    tries = captures.attempts_of(db, entry.id, entry.request.fingerprint)
    if entry.capture and all(stored.id != entry.capture for stored in tries):  # the archive answered it
        tries += captures.by_id(db, [entry.capture]).values()
    return UrlHistory(entry, tries, requests.get(db, entry.parent) if entry.parent else None)


def url_histories(db: Db, url: str) -> Iterator[UrlHistory]:
    """Yield each request for a URL, and each in a scope of that name, such as a scraped page's downloads."""
    entries = {
        entry.id: entry
        for name in {url, urls.plain(url.partition("#")[0])}
        for entry in requests.for_url(db, name)
    }
    for run in {entry.run for entry in entries.values()}:
        entries |= {entry.id: entry for entry in requests.of_scopes(db, run, [url])}
    return (
        history_of(db, entry) for entry in sorted(entries.values(), key=lambda entry: (entry.run, entry.id))
    )


def statuses(workspace: Workspace, chosen: Iterable[Run] | None = None) -> list[RunStatus]:
    """Return the status of these runs, or of all."""
    found = []
    with workspace.store.read() as db:
        locked, held = workspace.locked_runs(), Counter(lease.worker for lease in leases.held(db).values())
        for run in runs.list_all(db) if chosen is None else chosen:
            totals = runs.counter_values(db, run.id, (REQUESTS, WAITING))
            is_interrupted = run.state is State.RUNNING and run.id not in locked and not run.placed
            rows = [] if is_interrupted or run.ended else leases.live_workers(db, workspace.id, run.id)
            workers = sorted(WorkerInfo(one.host, one.process, held[one.id]) for one in rows)
            state = "interrupted" if is_interrupted else run.state.value
            found.append(RunStatus(run, state, totals[REQUESTS], totals[WAITING], workers))
    return found


def progress(db: Db, run: int, done: int, failed: int, total: int) -> Progress:
    """Return a run's progress, from the job's own counts and the engine's."""
    totals = runs.counter_values(db, run, (REQUESTS, BYTES))
    queue, until = queues.next_due(db, run) or ("", 0)
    wait = max(until - now(db), 0)
    return Progress(done, failed, total, totals[REQUESTS], totals[BYTES], queue if wait else "", wait)


def progress_in_requests(db: Db, run: int) -> Progress:
    """Return a run's progress as the requests that it has made, of those that it knows."""
    totals = runs.counter_values(db, run, (REQUESTS, WAITING))
    return progress(db, run, totals[REQUESTS], 0, totals[REQUESTS] + totals[WAITING])


def unfinished(workspace: Workspace, number: int | None) -> Run:
    """Return the run with this number, or else the newest, that has not ended. Raise InputError."""
    with workspace.store.read() as db:
        fitting = [run for run in runs.list_all(db) if number in (None, run.id) and not run.state.has_ended]
    if not fitting:
        which = "run" if number is None else f"run {number}"
        raise InputError(f"{workspace.folder}: has no unfinished {which}. See its runs with gleanery runs.")
    return fitting[-1]


def conclude(db: Db, number: int, shortfall: str) -> Run:
    """Set the final state of a run whose workers have left, and return the run.

    It is incomplete if `shortfall` says what is missing, a queue is parked, or its deadline has passed.
    A run that was paused, stopped or given more to do keeps its state.
    """
    run = runs.get(db, number)
    if run.state is State.RUNNING:
        if queues.next_due(db, number) is None:
            parked = ", ".join(
                f"{name} was parked, as {why}" for name, why in queues.parked(db, number).items()
            )
            cause = "; ".join(filter(None, (shortfall, parked)))
            runs.set_state(db, number, State.INCOMPLETE if cause else State.DONE, cause)
        elif not runs.may_continue(db, number, now(db)):
            runs.set_state(db, number, State.INCOMPLETE, "its deadline passed")
    return runs.get(db, number)


def reason(entry: requests.StoredRequest, run: Run, backlog: queues.QueueStatus | None) -> str:
    """Return in words why a request is in its state."""
    redirect = entry.location and f"it redirects to {entry.location}"
    last_try = entry.failure.reason if entry.failure else entry.note or redirect
    if entry.state is not requests.State.WAITING:
        return last_try
    if backlog and backlog.closed:
        cause = f"its site is closed, as {backlog.closed}"
    elif backlog and backlog.parked:
        cause = f"its queue is parked, as {backlog.parked}"
    elif run.state is not State.RUNNING:
        cause = f"the run is {run.state}" + (f" ({run.reason})" if run.reason else "")
    elif backlog and (left := backlog.next_at - time.time()) > max(run.settings.delay, 1):
        cause = f"{backlog.queue} has asked to be left alone for {duration(left)} more"
    elif (left := entry.not_before - time.time()) > 0:
        cause = f"it is tried again in {duration(left)}"
    else:
        cause = "its turn has not come"
    return f"{last_try}; {cause}" if last_try else cause
