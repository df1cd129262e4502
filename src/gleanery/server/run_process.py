"""The process that works on one managed run. It belongs to no server, and so outlives them."""

import contextlib
import fcntl
import logging
import os
import sys
import time
from pathlib import Path

from gleanery.inputs import cluster
from gleanery.jobs import driver
from gleanery.model.errors import GleaneryError, UnavailableError
from gleanery.model.progress import log
from gleanery.runners import worker_process
from gleanery.runners.process import Command, Process
from gleanery.store import runs
from gleanery.workspace.folder import Workspace, disk_errors

LOGS = "logs"


def start_detached(workspace: Workspace, run: int) -> Process:
    """Start the process for a server's run. It outlives the server, and writes to the run's log file."""
    path = workspace.folder / LOGS / f"run-{run}.log"
    with disk_errors(path):
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file, Path(os.devnull).open() as devnull:
            files = {0: devnull.fileno(), 1: file.fileno(), 2: file.fileno()}
            return Process(Command(__name__, [str(workspace.folder), str(run)], files, detached=True))


def start_in_cluster(folder: Path, run: int) -> Process:
    """Start the process for a cluster's run. It collects the results, and leaves the fetching to workers."""
    with Path(os.devnull).open() as devnull:
        return Process(
            Command(__name__, [str(folder), str(run)], {0: devnull.fileno()}, {cluster.CLUSTER: "1"})
        )


def _work_on(folder: Path, number: int) -> None:
    """Resume a run unless another process has it, and pause it with the reason if that fails."""
    with Workspace(folder) as workspace, contextlib.ExitStack() as stack:
        try:
            if not cluster.is_requested():  # in a cluster, Temporal keeps to one process for a run
                lock = stack.enter_context((folder / LOGS / f"run-{number}.log").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:  # another server has launched one too
            return
        with workspace.store.read() as db:
            run = runs.get(db, number)
        if run.state is not runs.State.RUNNING or number in workspace.locked_runs():
            return
        try:
            driver.resume(workspace, run)
        except UnavailableError as error:  # the run will get another process
            log.warning("%s", error)
        except Exception as error:  # a run that stayed running would be launched again for ever
            log.error("%s", error, exc_info=not isinstance(error, GleaneryError))
            with workspace.store.write() as db:
                runs.set_state(db, number, runs.State.PAUSED, str(error) or type(error).__name__)


def main() -> None:
    """Work on the run that the arguments name: a workspace's folder and a number."""
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    worker_process.prefork()
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is meant for the cluster worker above us
        _work_on(Path(sys.argv[1]), int(sys.argv[2]))
