"""Workers as child processes, so that no page can take the command down with it."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterable

from gleanery.engine.worker import WorkerConfig
from gleanery.model.errors import WorkerError
from gleanery.model.progress import log
from gleanery.runners.worker_process import WorkerProcess, take
from gleanery.runners.worker_status import FAILED, LOST_LEASE
from gleanery.store import requests, runs
from gleanery.store.queues import SHARES
from gleanery.workspace.folder import Workspace, disk_errors

TICK = 0.2
STOP_WITHIN = 10
MAX_UNEXPLAINED = 5  # deaths of one worker in a row, each within a minute of its start


class _Child:
    def __init__(self, work: WorkerConfig, process: WorkerProcess, shares: set[int], deaths: int = 0) -> None:
        self.work, self.process, self.deaths, self.started = work, process, deaths, time.monotonic()
        self.shares = shares  # those that it may be dealt
        process.assign(work)


def run_workers(
    workspace: Workspace,
    assignment: WorkerConfig,
    tick: Callable[[], object],
    processes: int = 1,
    shares: Callable[[], Iterable[int]] = lambda: range(SHARES),
) -> None:
    """Run workers until the run has no work left or may not go on. Meanwhile, call `tick` often."""
    children: list[_Child] = []
    with disk_errors(workspace.folder):
        recover(workspace, assignment.run)
        workspace.sweep()
    try:
        # All first, as a large assignment waits for its reader.
        started = [take() for _ in range(min(processes, SHARES))]
        children += (
            _Child(assignment, one, set(range(n, SHARES, len(started)))) for n, one in enumerate(started)
        )
        while children:
            for child in children:
                child.process.worker_status.write_shares(child.shares.intersection(shares()))
            for child in children:
                child.process.wait(TICK / len(children))
            for child in [child for child in children if child.process.status is not None]:
                if child.process.status:
                    children.append(_replace(workspace, child))
                children.remove(child)
                child.process.close()
            tick()
    finally:
        with contextlib.ExitStack() as closing:
            closing.callback(recover, workspace, assignment.run)
            for child in children:
                child.process.ask_to_stop()
                closing.callback(child.process.close, STOP_WITHIN)


def _replace(workspace: Workspace, child: _Child) -> _Child:
    status, deaths = child.process.status or 0, 0
    if status == FAILED:
        raise child.process.worker_status.read_error()
    cause = f"by {signal.strsignal(-status)}" if status < 0 else f"with status {status}"
    if task := child.process.worker_status.read_task():
        with workspace.store.write() as db:
            url = requests.blame(db, task, timed_out=-status == signal.SIGALRM)
        log.warning(
            "reading %s %s; its worker starts again",
            url,
            "took too long" if -status == signal.SIGALRM else "crashed",
        )
    elif status != LOST_LEASE:
        deaths = child.deaths + 1 if time.monotonic() - child.started < 60 else 1
        if status > 0 or deaths >= MAX_UNEXPLAINED:
            raise WorkerError(
                f"a worker ended {cause}. Nothing that was committed is lost; the same command resumes."
            )
        log.warning("a worker was ended %s; it starts again", cause)
    recover(workspace, child.work.run)
    return _Child(child.work, take(), child.shares, deaths)


def recover(workspace: Workspace, run: int) -> None:
    with workspace.store.write() as db:
        workspace.recover(db, runs.get(db, run).settings.delay)
