"""A worker's readers, as the worker sees them. `reader_main.py` is the other side."""

import asyncio
import concurrent.futures
import contextlib
import pickle
import socket
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle

from gleanery.model.capture import Body, Capture
from gleanery.model.errors import WorkerError
from gleanery.model.outcome import Handler
from gleanery.model.reading import Crash, Reading
from gleanery.model.request import Json, Request
from gleanery.model.settings import Settings
from gleanery.runners.process import Command, Process
from gleanery.runners.time_limits import TIMED_OUT, SleepLimit

MAX_READERS = 4  # of one worker
# In seconds:
PATIENCE = 2.0  # for which a capture waits for a busy reader, before another is started
_CHECK_EVERY = 0.1
_EXIT_WITHIN = 5  # from the closing of its socket

_MODULE = "gleanery.runners.reader_main"


class _Reader:
    """One reader's process. `read` blocks, so it is called in a thread."""

    def __init__(self, pickled_handler: bytes, settings: Settings) -> None:
        self._pickled_handler, self._settings = pickled_handler, settings
        self._is_ready = False
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = Process(Command(_MODULE, files={0: theirs.fileno()}, ignores_ctrl_c=True))
        self._connection = Connection(ours.detach())

    def read(self, request: Request, capture: Capture, state: Json) -> Reading | Crash:
        """Send a capture, and wait for its reading or for the end of the process."""
        try:
            self._wait_until_ready()
            self._send(request, capture, state)
            sleep_limit = SleepLimit(self.process)
            while not self._connection.poll(_CHECK_EVERY):
                sleep_limit.check(1, self._settings.handler_timeout)
            reading: Reading = self._connection.recv()
        except (EOFError, OSError):
            status = self.process.wait(_EXIT_WITHIN)
            self.process.kill()
            if not self._is_ready:  # no capture is to blame
                raise WorkerError(
                    f"a process for reading large documents ended at its start, with status {status}. "
                    "Check the free memory. Nothing that was committed is lost; the same command resumes."
                ) from None
            return Crash(timed_out=status in TIMED_OUT)
        return reading

    def _wait_until_ready(self) -> None:
        if not self._is_ready:
            self._connection.send_bytes(self._pickled_handler)
            self._connection.send(self._settings)
            self._is_ready = bool(self._connection.recv())

    def _send(self, request: Request, capture: Capture, state: Json) -> None:
        """Send a capture. A body that is in a file is shared, and not copied."""
        file = capture.body.descriptor
        screenshot = capture.screenshot and replace(capture.screenshot, body=Body())
        sent = replace(capture, body=capture.body if file is None else Body(), screenshot=screenshot)
        self._connection.send((request, sent, state, file is not None))
        if file is not None:
            send_handle(self._connection, file, self.process.pid)


class ReaderPool:
    """Up to `size` readers. None is started before a capture needs it."""

    def __init__(self, handler: Handler, settings: Settings, size: int = MAX_READERS) -> None:
        self._pickled_handler = pickle.dumps(handler)  # now, before it has filled its caches
        self._settings, self._size = settings, size
        self._readers: set[_Reader] = set()
        self._idle = asyncio.LifoQueue[_Reader]()
        self._threads = concurrent.futures.ThreadPoolExecutor(size)

    async def read(self, request: Request, capture: Capture, state: Json) -> Reading | Crash:
        """Return what the handler makes of a capture. Raise WorkerError if no reader can be started."""
        reader, answer = await self._take(), None
        try:
            loop = asyncio.get_running_loop()
            answer = await loop.run_in_executor(self._threads, reader.read, request, capture, state)
            return answer
        finally:
            if isinstance(answer, Reading):
                self._idle.put_nowait(reader)
            else:  # If it was cancelled, its handler remembers links that will never be committed.
                self._readers.remove(reader)
                reader.process.kill()

    def close(self) -> None:
        """End all readers."""
        for reader in self._readers:
            reader.process.kill()

    async def _take(self) -> _Reader:
        """Return an idle reader or, if none comes free soon, a new one."""
        while self._readers:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    reader = await self._idle.get()
                if reader.process.wait() is None:
                    return reader
                self._readers.remove(reader)  # it was killed while idle, which is no capture's fault
            if len(self._readers) < self._size:
                break
        try:
            self._readers.add(reader := _Reader(self._pickled_handler, self._settings))
        except OSError as error:
            raise WorkerError(
                f"a process for reading large documents cannot be started: {error.strerror}. "
                "Nothing that was committed is lost; the same command resumes."
            ) from error
        return reader
