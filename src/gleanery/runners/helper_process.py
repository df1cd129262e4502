"""A child process that evaluates what users send, since a selector or a pattern can hang or crash."""

import signal
import socket
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from gleanery.model.errors import GleaneryError, InputError, WorkerError
from gleanery.model.progress import log
from gleanery.model.units import duration
from gleanery.runners.process import Command, Process

T = TypeVar("T")

START_TIMEOUT = 60  # seconds that its imports may take


class HelperProcess:
    """A child process that runs one call at a time. It starts when needed, and again after a crash."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: tuple[Process, Connection] | None = None

    def call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        """Return the result of calling a function in the child, or raise the GleaneryError that it raised.

        Raise InputError if it crashes or takes over `seconds`, and WorkerError if the child stays busy for
        that long. The function, its arguments and its result must be picklable.
        """
        if not self._lock.acquire(timeout=seconds):
            raise WorkerError("the server is busy with other such requests. Try again in a moment.")
        try:
            pipe = self._start()
            pipe.send((seconds, function, arguments))
            if not pipe.poll(START_TIMEOUT + seconds):
                raise EOFError
            is_error, result = pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise InputError(
                f"that took over {duration(seconds)}, or crashed. Check its patterns and selectors."
            ) from None
        finally:
            self._lock.release()
        if is_error:
            raise result
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        """Kill the child, if there is one."""
        if self._child:
            self._child[0].kill()
            self._child[1].close()
            self._child = None

    def _start(self) -> Connection:
        if self._child is None or self._child[0].wait() is not None:
            self.close()
            parent_socket, child_socket = socket.socketpair()
            with child_socket:
                process = Process(Command(__name__, files={0: child_socket.fileno()}, ignores_ctrl_c=True))
            self._child = process, Connection(parent_socket.detach())
        return self._child[1]


def main() -> None:
    """Answer the calls that come on standard input, which is a socket, until the server closes it."""
    pipe = Connection(0)
    while True:
        try:
            seconds, function, arguments = pipe.recv()
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_REAL, seconds)  # an unhandled SIGALRM ends even native code
        try:
            answer = False, function(*arguments)
        except GleaneryError as error:
            answer = True, error
        except Exception as error:
            log.exception("a request failed")
            answer = True, WorkerError(f"it failed with {type(error).__name__}. The server's log has more.")
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(answer)
