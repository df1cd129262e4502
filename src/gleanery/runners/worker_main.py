"""The main program of a worker process.

It reads its assignment from standard input, and stops cleanly when that closes: because the parent
asks it to, or because the parent died. Its slate comes as standard output.
"""

import asyncio
import contextlib
import gc
import os
import pickle
import resource
import signal
import traceback
from typing import NoReturn, Self

import uvloop

from gleanery.engine.worker import Worker, WorkerConfig
from gleanery.model.capture import new_id
from gleanery.model.errors import GleaneryError, LeaseLostError, UnavailableError
from gleanery.model.request import QueuedRequest
from gleanery.runners.worker_status import FAILED, LOST_LEASE, WorkerStatus
from gleanery.store import runs
from gleanery.workspace.folder import Workspace, disk_errors

MOST_CONNECTIONS = 4000
_LINE, _SLATE = 0, 1  # as they are handed over
_FILES_EACH = 4  # a socket or two while connecting, a look-up, and a large body
_FILES_SPARE = 128


def main() -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        worker_status = WorkerStatus(os.dup(_SLATE))
        os.dup2(os.open(os.devnull, os.O_WRONLY), _SLATE)
        status = _serve(worker_status)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # all is committed, and a name look-up that hangs must not hold the exit up


def _serve(worker_status: WorkerStatus) -> int:
    try:
        with os.fdopen(_LINE, "rb", closefd=False) as line:
            work: WorkerConfig = pickle.load(line)
    except (EOFError, pickle.UnpicklingError):  # the parent died first
        return 0
    name = new_id()
    try:
        # It does not wait for a store that is away, as replies would time out meanwhile. Its parent does.
        with (
            disk_errors(work.folder),
            Workspace(work.folder, waits=False) as workspace,
            workspace.held_file(name, stays=True),
        ):
            workspace.waits_for_segments = True  # which it reads in threads
            uvloop.run(_work(workspace, name, work, worker_status))
    except (LeaseLostError, UnavailableError):  # its parent starts another, once the store answers
        return LOST_LEASE
    except GleaneryError as error:
        worker_status.write_error(error)
        return FAILED
    return 0


class _Watch:
    """Notes the request that is being handled, and ends the process if that takes too long.

    Native code cannot be interrupted from inside, but an unhandled SIGALRM ends the process.
    """

    def __init__(self, worker_status: WorkerStatus, limit: float) -> None:
        self._status, self._limit = worker_status, limit

    def __call__(self, task: QueuedRequest) -> Self:
        self._status.write_task(task.id)
        return self

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, self._limit)

    def __exit__(self, *error: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._status.write_task(0)


async def _work(workspace: Workspace, name: str, work: WorkerConfig, worker_status: WorkerStatus) -> None:
    with workspace.store.read() as db:
        limit = runs.get(db, work.run).settings.handler_timeout

    def stop() -> None:
        loop.remove_reader(_LINE)
        worker.stop()

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    worker = Worker(
        workspace, name, work, _Watch(worker_status, limit), _connections(), worker_status.read_shares
    )
    loop = asyncio.get_running_loop()
    loop.add_reader(_LINE, stop)
    loop.add_signal_handler(signal.SIGTERM, stop)
    gc.freeze()  # what is loaded by now lives for good, so collections need not walk it
    await worker.run()


def _connections() -> int:
    """As many as the limit on open files allows, once it is raised as far as we need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = MOST_CONNECTIONS * _FILES_EACH + _FILES_SPARE
    if soft != resource.RLIM_INFINITY and soft < needed:
        with contextlib.suppress(ValueError, OSError):
            raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        return max((soft - _FILES_SPARE) // _FILES_EACH, 8)
    return MOST_CONNECTIONS
