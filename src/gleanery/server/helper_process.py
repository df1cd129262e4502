"""A helper process for what users send, since a selector or a pattern can hang or crash."""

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

START = 60  # seconds that its imports may take


class HelperProcess:
    """It takes one call at a time, and starts when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: tuple[Process, Connection] | None = None

    def call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T:
        if not self._lock.acquire(timeout=seconds):
            raise WorkerError("the server is busy with other such requests. Try again in a moment.")
        try:
            pipe = self._start()
            pipe.send((seconds, function, arguments))
            if not pipe.poll(START + seconds):
                raise EOFError
            is_raised, result = pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise InputError(
                f"that took over {duration(seconds)}, or crashed. Check its patterns and selectors."
            ) from None
        finally:
            self._lock.release()
        if is_raised:
            raise result
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        if self._child:
            self._child[0].kill()
            self._child[1].close()
            self._child = None

    def _start(self) -> Connection:
        if self._child is None or self._child[0].wait() is not None:
            self.close()
            ours, theirs = socket.socketpair()
            with theirs:
                process = Process(Command(__name__, files={0: theirs.fileno()}, ignores_ctrl_c=True))
            self._child = process, Connection(ours.detach())
        return self._child[1]


def main() -> None:
    """Answer the calls that come on standard input, which is a socket, until the server closes it."""
    pipe = Connection(0)
    while True:
        try:
            seconds, function, arguments = pipe.recv()
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_REAL, seconds)  # unhandled, its signal ends even native code
        try:
            answer = False, function(*arguments)
        except GleaneryError as error:
            answer = True, error
        except Exception as error:
            log.exception("a request failed")
            answer = True, WorkerError(f"it failed with {type(error).__name__}. The server's log has more.")
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(answer)
