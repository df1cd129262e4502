"""Whether a run's pages are fetched here or on the cluster.

Handing a run over is one flag in the store, where the cluster's dispatcher finds it. So a command needs
no connection to Temporal, and the same command without the flag takes the run back.
"""

import time
from collections.abc import Callable

from gleanery.engine import frontier
from gleanery.engine.worker import WorkerConfig
from gleanery.inputs import cluster
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.runners import local
from gleanery.store import leases, runs, workspaces
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

EXPECTED_WITHIN = 20


def is_wanted(workspace: Workspace) -> bool:
    return workspace.is_postgres and cluster.is_wanted()


def place(workspace: Workspace, db: Db, run: int | None) -> None:
    """Hand a run to the cluster or, without one, only have it look after the schedules."""
    workspaces.place(
        db, workspace.id, str(workspace.folder.resolve()) if workspace.has_output_files else None
    )
    if run:
        runs.place(db, run, placed=True)


def run_workers(
    workspace: Workspace, assignment: WorkerConfig, tick: Callable[[], object], processes: int = 1
) -> None:
    """Until the run has no work left or may not go on. Meanwhile, call `tick` often."""
    if workspace.is_postgres:
        with workspace.store.write() as db:
            if is_wanted(workspace) and (
                assignment.archive or runs.get(db, assignment.run).config["access"] is None
            ):
                raise InputError(
                    "--from-warc, and a header or a password that is not in a file, cannot reach workers. "
                    "Leave --cluster out, or put them into files that the workers have too."
                )
            place(workspace, db, assignment.run) if is_wanted(workspace) else runs.place(
                db, assignment.run, placed=False
            )
    if not is_wanted(workspace):
        return local.run_workers(workspace, assignment, tick, processes)
    try:
        return _follow(workspace, assignment.run, tick)
    except KeyboardInterrupt:
        log.info("run %s goes on in the cluster. Pause or stop it with gleanery runs.", assignment.run)
        raise


def _follow(workspace: Workspace, number: int, tick: Callable[[], object]) -> None:
    worry = time.monotonic() + EXPECTED_WITHIN
    while True:
        with workspace.store.read() as db:
            is_over, crew = (
                frontier.is_over(db, runs.get(db, number)),
                leases.workers_of(db, workspace.id, number),
            )
        if is_over:
            local.recover(workspace, number)  # of those that died, and will not leave by themselves
            if not crew:
                return
        if crew:
            worry = time.monotonic() + EXPECTED_WITHIN
        elif time.monotonic() > worry:
            log.warning(
                "run %s waits for a worker. Check that gleanery worker and Temporal are running.", number
            )
            worry = float("inf")
        tick()
        time.sleep(local.TICK)
