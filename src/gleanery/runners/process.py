"""A worker's process, before it knows its work."""

import atexit
import contextlib
import gc
import os
import pickle
import select
import signal
import socket
import sys
import tempfile
import threading

from gleanery.model import urls
from gleanery.runners import worker_main
from gleanery.runners.worker_status import WorkerStatus

# Collections during the imports would find nothing, and cost a tenth of the start.
_MAIN = "import gc; gc.set_threshold(50_000); from gleanery.runners.worker_main import main; main()"

_spares: list["Process"] = []


class Process:
    """Its standard input is a socket, by which each side also learns that the other has gone."""

    def __init__(self, *, forked: bool = False) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.worker_status = WorkerStatus(self._file.fileno())
        self.status: int | None = None  # below zero for a signal
        self._line, theirs = socket.socketpair()
        # Ctrl-C goes to the whole process group. The child inherits this mask, and hears of it from us.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with theirs:
                self._id = (self._fork if forked else self._spawn)(theirs.fileno())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def assign(self, work: object) -> None:
        with contextlib.suppress(ConnectionError):  # its exit status will tell
            self._line.sendall(pickle.dumps(work))

    def wait(self, seconds: float = 0) -> None:
        """For its `status`."""
        if self.status is None:
            (line := select.poll()).register(self._line, select.POLLIN)
            ended, status = os.waitpid(self._id, 0 if line.poll(seconds * 1000) else os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if ended else None

    def ask_to_stop(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def close(self, patience: float = 0) -> None:
        self.ask_to_stop()
        try:
            self.wait(patience)
        finally:  # a second Ctrl-C comes here
            if self.status is None:
                self.status = -signal.SIGKILL
                with contextlib.suppress(ProcessLookupError, ChildProcessError):
                    os.kill(self._id, signal.SIGKILL)
                    os.waitpid(self._id, 0)
            self._line.close()
            self._file.close()

    def _spawn(self, line: int) -> int:
        return os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-c", _MAIN],
            os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, line, 0),
                (os.POSIX_SPAWN_DUP2, self._file.fileno(), 1),
            ],
        )

    def _fork(self, line: int) -> int:
        if not (made := os.fork()):
            os.dup2(line, 0)
            os.dup2(self._file.fileno(), 1)
            for process in (self, *_spares):
                process._line.close()
            worker_main.main()
        return made


def fork_ahead(count: int = 1) -> None:
    """Make workers as copies of this process, which spares them its imports and shares its memory.

    Call it before any store is open, as a connection must not be copied.
    """
    if sys.platform == "linux" and threading.active_count() == 1:  # the libraries of macOS do not allow it
        urls.is_suffix("test")  # loads the list of suffixes, once for all
        gc.freeze()  # or a collection would write to every shared page
        while len(_spares) < count:
            _spares.append(Process(forked=True))
            atexit.register(_spares[-1].close)


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def take() -> Process:
    return _spares.pop() if _spares else Process()
