"""Running workers as child processes, so that a page that crashes or hangs cannot stop the command."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterable

from gleanery.engine.worker import WorkerConfig
from gleanery.model.errors import WorkerError
from gleanery.model.progress import log
from gleanery.runners.worker_process import WorkerProcess, take_or_start
from gleanery.runners.worker_status import FAILED, LOST_LEASE
from gleanery.store import requests, runs
from gleanery.store.queues import SHARES
from gleanery.workspace.folder import Workspace, disk_errors

TICK = 0.2  # seconds between calls of `tick`
STOP_WITHIN = 10  # seconds that a worker has to commit and exit
MAX_UNEXPLAINED_DEATHS = 5  # of one worker in a row, each within a minute of its start


class _Child:
    def __init__(
        self, config: WorkerConfig, process: WorkerProcess, shares: set[int], deaths: int = 0
    ) -> None:
        self.config = config
        self.process = process
        self.shares = shares  # the shares that this worker may be given
        self.deaths = deaths  # of the workers that it replaces
        self.started = time.monotonic()
        process.assign(config)


def run_workers(
    workspace: Workspace,
    config: WorkerConfig,
    tick: Callable[[], object],
    processes: int = 1,
    shares: Callable[[], Iterable[int]] = lambda: range(SHARES),
) -> None:
    """Run workers, and replace those that die, until the run has no work left or may not go on.

    `tick` is called several times a second. `shares` returns the shares that the workers may serve at
    present. An error that stopped a worker is raised here.
    """
    children: list[_Child] = []
    with disk_errors(workspace.folder):
        recover(workspace, config.run)
        workspace.remove_stale_files()
    try:
        # Start them all first, since sending a large config blocks until its worker reads it.
        started = [take_or_start() for _ in range(min(processes, SHARES))]
        children += (
            _Child(config, process, set(range(n, SHARES, len(started)))) for n, process in enumerate(started)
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
            closing.callback(recover, workspace, config.run)
            for child in children:
                child.process.ask_to_stop()
                closing.callback(child.process.close, STOP_WITHIN)


def _replace(workspace: Workspace, child: _Child) -> _Child:
    """Return a new worker in place of one that died, or raise if another would fare no better."""
    status = child.process.status or 0
    deaths = 0
    if status == FAILED:
        raise child.process.worker_status.read_error()
    cause = f"by {signal.strsignal(-status)}" if status < 0 else f"with status {status}"
    if request_id := child.process.worker_status.read_request_id():
        timed_out = -status == signal.SIGALRM
        with workspace.store.write() as db:
            url = requests.record_crash(db, request_id, timed_out=timed_out)
        log.warning(
            "reading %s %s; its worker starts again", url, "took too long" if timed_out else "crashed"
        )
    elif status != LOST_LEASE:
        deaths = child.deaths + 1 if time.monotonic() - child.started < 60 else 1
        if status > 0 or deaths >= MAX_UNEXPLAINED_DEATHS:
            raise WorkerError(
                f"a worker ended {cause}. Nothing that was committed is lost; the same command resumes."
            )
        log.warning("a worker was ended %s; it starts again", cause)
    recover(workspace, child.config.run)
    return _Child(child.config, take_or_start(), child.shares, deaths)


def recover(workspace: Workspace, run: int) -> None:
    """Free the leases of dead workers, and make their queues wait for the run's delay."""
    with workspace.store.write() as db:
        workspace.recover(db, runs.get(db, run).settings.delay)
