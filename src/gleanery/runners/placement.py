"""Choosing whether a run's pages are fetched here or on the cluster.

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

WARN_AFTER = 20  # seconds with no worker on a cluster's run


def place(workspace: Workspace, db: Db, run: int | None) -> None:
    """Have the cluster's dispatcher watch a workspace and, if `run` is given, hand that run to it."""
    folder = str(workspace.folder.resolve()) if workspace.has_output_files else None
    workspaces.set_placed(db, workspace.id, folder)
    if run:
        runs.set_placed(db, run, placed=True)


def run_workers(
    workspace: Workspace, config: WorkerConfig, tick: Callable[[], object], processes: int = 1
) -> None:
    """Fetch a run's pages on the cluster if --cluster was given, or else on this machine.

    Call `tick` several times a second, and return when the run has no work left or may not go on.
    """
    if workspace.is_postgres and cluster.is_requested():
        _hand_to_cluster(workspace, config)
        try:
            _wait_for_cluster(workspace, config.run, tick)
        except KeyboardInterrupt:
            log.info("run %s goes on in the cluster. Pause or stop it with gleanery runs.", config.run)
            raise
    else:
        if workspace.is_postgres:  # an earlier command may have left the run with the cluster
            with workspace.store.write() as db:
                runs.set_placed(db, config.run, placed=False)
        local.run_workers(workspace, config, tick, processes)


def _hand_to_cluster(workspace: Workspace, config: WorkerConfig) -> None:
    with workspace.store.write() as db:
        if config.warc_index or runs.get(db, config.run).config["access"] is None:
            raise InputError(
                "--from-warc, and a header or a password that is not in a file, cannot reach workers. "
                "Leave --cluster out, or put them into files that the workers have too."
            )
        place(workspace, db, config.run)


def _wait_for_cluster(workspace: Workspace, run: int, tick: Callable[[], object]) -> None:
    warn_at = time.monotonic() + WARN_AFTER
    while True:
        with workspace.store.read() as db:
            is_over = frontier.is_over(db, runs.get(db, run))
            workers = leases.live_workers(db, workspace.id, run)
        if is_over:
            local.recover(workspace, run)  # a worker that died would stay on the list for ever
            if not workers:
                return
        if workers:
            warn_at = time.monotonic() + WARN_AFTER
        elif time.monotonic() > warn_at:
            log.warning(
                "run %s waits for a worker. Check that gleanery worker and Temporal are running.", run
            )
            warn_at = float("inf")
        tick()
        time.sleep(local.TICK)
