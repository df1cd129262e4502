"""The main program of a worker process.

It reads its WorkerConfig from standard input, and stops cleanly when that closes: because the parent
asks it to, or because the parent died. Its standard output is the file of its WorkerStatus.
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
from gleanery.runners import time_limits
from gleanery.runners.reader_pool import MAX_READERS, ReaderPool
from gleanery.runners.worker_status import FAILED, LOST_LEASE, WorkerStatus
from gleanery.store import runs
from gleanery.workspace.folder import Workspace, disk_errors

MAX_CONNECTIONS = 4000
_PARENT_SOCKET = 0  # the descriptor of the socket to the parent
_STATUS_FILE = 1  # the descriptor of the WorkerStatus file
_FILES_PER_CONNECTION = 4  # a socket or two while connecting, a look-up, and a large body
_SPARE_FILES = 128
_ORPHAN_GRACE = 60  # seconds in which a worker whose parent has died can commit what it has


def main() -> NoReturn:
    """Run one worker, and exit with a status that tells the parent how it ended."""
    status = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        worker_status = WorkerStatus(os.dup(_STATUS_FILE))
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STATUS_FILE)
        status = _serve(worker_status)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # all is committed, and a name look-up that hangs must not hold the exit up


def _serve(worker_status: WorkerStatus) -> int:
    try:
        with os.fdopen(_PARENT_SOCKET, "rb", closefd=False) as stream:
            config: WorkerConfig = pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):  # the parent died first
        return 0
    worker_id = new_id()
    try:
        # The parent waits for an unavailable store. If a worker did, its responses would time out.
        with (
            disk_errors(config.folder),
            Workspace(config.folder, waits=False) as workspace,
            workspace.locked_file(worker_id, stays=True),
        ):
            workspace.waits_for_segments = True  # they are read in threads, where waiting does no harm
            uvloop.run(_work(workspace, worker_id, config, worker_status))
    except (LeaseLostError, UnavailableError):  # its parent starts another, once the store answers
        return LOST_LEASE
    except GleaneryError as error:
        worker_status.write_error(error)
        return FAILED
    return 0


class _HandlerWatchdog:
    """A context that records the request being handled, and ends the process if that takes too long."""

    def __init__(self, worker_status: WorkerStatus, timeout: float) -> None:
        self._status = worker_status
        self._timeout = timeout
        worker_status.write_time_limit(timeout)

    def __call__(self, request: QueuedRequest) -> Self:
        self._status.write_request_id(request.id)
        return self

    def __enter__(self) -> None:
        time_limits.limit_cpu_time(self._timeout)

    def __exit__(self, *error: object) -> None:
        time_limits.limit_cpu_time(0)
        self._status.write_request_id(0)


async def _work(
    workspace: Workspace, worker_id: str, config: WorkerConfig, worker_status: WorkerStatus
) -> None:
    with workspace.store.read() as db:
        settings = runs.get(db, config.run).settings

    def stop() -> None:
        loop.remove_reader(_PARENT_SOCKET)
        worker.stop()

    time_limits.let_limits_end_process()
    time_limits.end_after_parent(_PARENT_SOCKET, _ORPHAN_GRACE)
    # Offline no site is kept waiting, and there is a worker for each core already.
    readers = ReaderPool(config.handler, settings, MAX_READERS if config.warc_index is None else 1)
    worker = Worker(
        workspace,
        worker_id,
        config,
        _HandlerWatchdog(worker_status, settings.handler_timeout),
        readers,
        _connection_limit(),
        worker_status.read_shares,
    )
    loop = asyncio.get_running_loop()
    loop.add_reader(_PARENT_SOCKET, stop)
    loop.add_signal_handler(signal.SIGTERM, stop)
    gc.freeze()  # what is loaded by now lives for good, so garbage collections need not walk it
    with contextlib.closing(readers):
        await worker.run()


def _connection_limit() -> int:
    """Raise the limit on open files as far as needed, and return how many connections it allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = MAX_CONNECTIONS * _FILES_PER_CONNECTION + _SPARE_FILES
    if soft != resource.RLIM_INFINITY and soft < needed:
        with contextlib.suppress(ValueError, OSError):
            raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        return max((soft - _SPARE_FILES) // _FILES_PER_CONNECTION, 8)
    return MAX_CONNECTIONS
