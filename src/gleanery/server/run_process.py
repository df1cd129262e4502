"""The process that works on one managed run. It belongs to no server, and so outlives them."""

import contextlib
import fcntl
import logging
import subprocess
import sys
import time
from pathlib import Path

from gleanery.inputs import cluster
from gleanery.model.errors import GleaneryError, UnavailableError
from gleanery.model.progress import log
from gleanery.store import runs
from gleanery.workspace.folder import Workspace, disk_errors

LOGS = "logs"


def command(folder: Path, run: int) -> list[str]:
    return [sys.executable, "-P", "-m", "gleanery.server.run_process", str(folder), str(run)]


def launch(workspace: Workspace, run: int) -> subprocess.Popen[bytes]:
    path = workspace.folder / LOGS / f"run-{run}.log"
    with disk_errors(path):
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            return subprocess.Popen(
                command(workspace.folder, run),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )


def attend(folder: Path, number: int) -> None:
    from gleanery.jobs import registry

    with Workspace(folder) as workspace, contextlib.ExitStack() as held:
        try:
            if not cluster.is_wanted():  # where Temporal sees to it that there is one
                lock = held.enter_context((folder / LOGS / f"run-{number}.log").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:  # another server has launched one too
            return
        with workspace.store.read() as db:
            run = runs.get(db, number)
        if run.state is not runs.State.RUNNING or number in workspace.locked_runs():
            return
        try:
            registry.job(run.job).resume(workspace, run, lambda progress: None)
        except UnavailableError as error:  # it will be launched again
            log.warning("%s", error)
        except Exception as error:  # left running, it would be launched for ever
            log.error("%s", error, exc_info=not isinstance(error, GleaneryError))
            with workspace.store.write() as db:
                runs.set_state(db, number, runs.State.PAUSED, str(error) or type(error).__name__)


if __name__ == "__main__":
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    from gleanery.runners import process

    process.fork_ahead()
    with contextlib.suppress(KeyboardInterrupt):  # which is for the worker that started it
        attend(Path(sys.argv[1]), int(sys.argv[2]))
