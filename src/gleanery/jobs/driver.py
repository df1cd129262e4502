"""The life of a run, whatever its job: it is opened, executed, and perhaps paused, resumed or stopped."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from gleanery.engine import frontier, run_status
from gleanery.jobs import registry, watch
from gleanery.jobs.base import Execution, R, Report
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.request import Json
from gleanery.model.settings import Settings
from gleanery.runners import local, placement
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace

# Reading the progress of a million sites is slow. The next reading waits so many times as long as it took.
PROGRESS_REST = 10

OnProgress = Callable[[Any], None] | None  # it gets a Progress, or the job's subclass of that
Opener = Callable[[Db], Run]  # it opens a run and seeds its frontier, within the caller's transaction


class RunSpec(NamedTuple):
    """What is stored of a run when it is opened. `config` is the job's own, and holds no secret."""

    job: str
    name: str
    settings: Settings
    config: Json
    deadline: float | None = None


def open_run(db: Db, spec: RunSpec, earlier: Run | None = None) -> Run:
    """Create a run or, given an earlier one, continue that under this spec and retry its parked sites."""
    if earlier is None:
        return runs.get(db, runs.create(db, *spec))
    runs.reopen(db, earlier.id, spec.name, spec.settings, spec.config, spec.deadline)
    frontier.retry_parked(db, earlier)
    return runs.get(db, earlier.id)


def start(workspace: Workspace, opener: Opener) -> Run:
    """Open a run and lock it in one transaction, so that no other command takes it for an abandoned one."""
    with workspace.store.write() as db:
        run = opener(db)
        workspace.lock_run(run.id)
    return run


def execute(execution: Execution[R], on_progress: OnProgress = None) -> R:
    """Work on a run until it ends or is paused, and return its report."""
    if (watched := watch.current.get()) and not watched.begun.is_set():
        watched.execution = execution
        watched.begun.set()
    return retry_while_unavailable(execution.perform)(lambda: fetch(execution, on_progress))


def fetch(execution: Execution[Any], on_progress: OnProgress = None) -> None:
    """Run workers until they have nothing to do or may not go on, and collect all that they finish."""
    workspace, report_at = execution.workspace, time.monotonic() + execution.progress_interval

    def report_progress() -> None:
        nonlocal report_at
        if on_progress:
            began = time.monotonic()
            with workspace.store.read() as db:
                progress = execution.progress(db)
            rest = max(execution.progress_interval, PROGRESS_REST * (time.monotonic() - began))
            on_progress(progress)
            report_at = time.monotonic() + rest

    def tick() -> bool:
        if (watched := watch.current.get()) and watched.stopping.is_set():
            raise watch.Stopped
        # Collecting is cut short, since the workers must be watched meanwhile.
        until = time.monotonic() + local.TICK
        while (has_more := execution.collect()) and time.monotonic() < until:
            pass
        if time.monotonic() >= report_at:
            report_progress()
        return has_more

    execution.report_progress = report_progress
    for _ in execution.prepare():
        tick()
    placement.run_workers(workspace, execution.worker_config, tick, execution.processes)
    while tick():
        pass
    report_progress()


def resume(workspace: Workspace, run: Run, on_progress: OnProgress = None) -> Report:
    """Carry on with a paused or interrupted run, from what the store holds."""
    execution: Execution[Report] = registry.job(run.job).restore(workspace, run)
    workspace.lock_run(run.id)
    with workspace.store.write() as db:
        execution.mark_resumed(db)
    return execute(execution, on_progress)


def halt(workspace: Workspace, number: int | None, state: State) -> Run:
    """Pause or stop a run, or else the newest unfinished one. Its workers notice at their next commit."""
    run = run_status.unfinished(workspace, number)
    with workspace.store.write() as db:
        runs.set_state(db, run.id, state)
    if state is State.STOPPED and run.id not in workspace.locked_runs():
        registry.job(run.job).clean_up(workspace, run.id)
    return run
