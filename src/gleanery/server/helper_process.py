"""A helper process for what users send, since a selector or a pattern can hang or crash."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from gleanery.model.errors import GleaneryError, InputError, WorkerError
from gleanery.model.progress import log
from gleanery.model.units import duration

T = TypeVar("T")

START = 60  # seconds that its imports may take


class HelperProcess:
    """It takes one call at a time, and starts when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: tuple[BaseProcess, Connection] | None = None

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
            self._child[0].join()
            self._child = None

    def _start(self) -> Connection:
        if self._child is None or not self._child[0].is_alive():
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            self._child = context.Process(target=_serve, args=(theirs,), daemon=True), ours
            self._child[0].start()
            theirs.close()
        return self._child[1]


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
