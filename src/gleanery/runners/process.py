"""The one way in which gleanery starts a process of its own: a child that calls a module's `main`."""

import contextlib
import importlib
import os
import signal
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gleanery.inputs import cluster

# Garbage collections during the imports would find nothing, and cost a tenth of the start.
_PROGRAM = "import gc, sys; gc.set_threshold(50_000); __import__(sys.argv.pop(1), fromlist='main').main()"
_POLL = 0.005  # seconds


class Command(NamedTuple):
    """What a child process is to run."""

    module: str
    arguments: Sequence[str] = ()
    files: Mapping[int, int] = {}  # the parent's descriptor for each standard file that is redirected
    environment: Mapping[str, str] = {}  # added to the parent's
    detached: bool = False  # whether it gets a new session, and so outlives the terminal
    ignores_ctrl_c: bool = False  # the terminal sends it to the whole process group


class Process:
    """A child process. Its `status` is None while it runs, and below zero if a signal ended it.

    It is a new interpreter, unless `fork_closing` is given. Then it is a copy of this process, which closes
    those descriptors and ignores the command's arguments, environment and session.
    """

    def __init__(self, command: Command, *, fork_closing: Iterable[int] | None = None) -> None:
        self.status: int | None = None
        # The child inherits the mask, so it ignores Ctrl-C from its first instruction.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT} if command.ignores_ctrl_c else ())
        try:
            self.pid = _spawn(command) if fork_closing is None else _fork(command, fork_closing)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def wait(self, seconds: float = 0) -> int | None:
        """Wait at most `seconds` for the process to end, and return its status."""
        deadline = time.monotonic() + seconds
        while self.status is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self.status = os.waitstatus_to_exitcode(status)
            elif time.monotonic() >= deadline:
                break
            else:
                time.sleep(_POLL)
        return self.status

    def send_signal(self, number: int) -> None:
        """Send the process a signal, unless it has ended."""
        if self.wait() is None:
            os.kill(self.pid, number)

    def terminate(self, seconds: float) -> None:
        """Send the process SIGTERM, and kill it if it has not ended after `seconds`."""
        self.send_signal(signal.SIGTERM)
        self.wait(seconds)
        self.kill()

    def kill(self) -> None:
        """Kill the process and reap it, unless it has ended."""
        if self.status is None:
            self.status = -signal.SIGKILL
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _spawn(command: Command) -> int:
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-c", _PROGRAM, command.module, *command.arguments],
        {**os.environ, **path, **cluster.flags_as_variables(), **command.environment},
        file_actions=[
            (os.POSIX_SPAWN_DUP2, parent_fd, child_fd) for child_fd, parent_fd in command.files.items()
        ],
        setsid=command.detached,
    )


def _fork(command: Command, closing: Iterable[int]) -> int:
    main = importlib.import_module(command.module).main
    if not (child := os.fork()):
        try:
            for child_fd, parent_fd in command.files.items():
                os.dup2(parent_fd, child_fd)
            for descriptor in closing:
                os.close(descriptor)
            main()
        finally:
            os._exit(1)  # the child must never return into the parent's code
    return child
