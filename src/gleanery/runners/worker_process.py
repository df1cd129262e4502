"""A worker's process as its parent sees it. `worker_main.py` is the other side."""

import atexit
import contextlib
import gc
import importlib
import pickle
import select
import signal
import socket
import sys
import tempfile
import threading

from gleanery.engine.worker import WorkerConfig
from gleanery.model import urls
from gleanery.runners.process import Command, Process
from gleanery.runners.time_limits import TIMED_OUT, SleepLimit
from gleanery.runners.worker_status import WorkerStatus

_MODULE = "gleanery.runners.worker_main"
_EXIT_WITHIN = 5  # seconds from the closing of its socket

_spares: list["WorkerProcess"] = []


class WorkerProcess:
    """A process that waits to be sent its work.

    Its standard input is a socket, by which each side also learns that the other has gone.
    """

    def __init__(self, *, forked: bool = False) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.worker_status = WorkerStatus(self._file.fileno())
        self._socket, child_socket = socket.socketpair()
        with child_socket:
            # On Ctrl-C its parent asks it to stop, so that it commits what it has.
            command = Command(
                _MODULE, files={0: child_socket.fileno(), 1: self._file.fileno()}, ignores_ctrl_c=True
            )
            parent_fds = [process._socket.fileno() for process in (self, *_spares)]
            self._process = Process(command, fork_closing=parent_fds if forked else None)
        self._sleep_limit = SleepLimit(self._process)

    @property
    def status(self) -> int | None:
        """The worker's exit status as of the last `wait`, or None if it was running.

        Either of a handler's time limits gives that of SIGALRM.
        """
        return -signal.SIGALRM if self._process.status in TIMED_OUT else self._process.status

    def assign(self, config: WorkerConfig) -> None:
        """Send the worker its configuration, which starts its work."""
        with contextlib.suppress(ConnectionError):  # the worker died, and its exit status will say how
            self._socket.sendall(pickle.dumps(config))

    def wait(self, seconds: float = 0) -> None:
        """Wait at most `seconds` for the worker to end, and update `status`. End it if it is blocked."""
        if self.status is None:
            self._sleep_limit.check(
                self.worker_status.read_request_id(), self.worker_status.read_time_limit()
            )
            closed = select.poll()
            closed.register(self._socket, select.POLLIN)
            self._process.wait(_EXIT_WITHIN if closed.poll(seconds * 1000) else 0)

    def ask_to_stop(self) -> None:
        """Tell the worker to commit what it has and exit."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self, seconds: float = 0) -> None:
        """Ask the worker to stop, and kill it if it has not after `seconds`."""
        self.ask_to_stop()
        try:
            self.wait(seconds)
        finally:  # a second Ctrl-C comes here
            self._process.kill()
            self._socket.close()
            self._file.close()


def prefork(count: int = 1) -> None:
    """Make spare workers as copies of this process, which saves their imports and shares its memory.

    Call it before any store is open, as a connection must not be copied.
    """
    if sys.platform == "linux" and threading.active_count() == 1:  # the libraries of macOS do not allow it
        importlib.import_module(_MODULE)
        urls.is_suffix("test")  # this loads the list of public suffixes, once for all
        gc.freeze()  # or a garbage collection would write to every shared page
        while len(_spares) < count:
            _spares.append(WorkerProcess(forked=True))
            atexit.register(_spares[-1].close)


def take_or_start() -> WorkerProcess:
    """Return a spare worker, or else a new one."""
    return _spares.pop() if _spares else WorkerProcess()
