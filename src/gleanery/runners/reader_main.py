"""The main program of a reader, which calls a worker's handler for the captures that may be slow.

Its standard input is a socket to the worker. It is sent the handler once, and then one capture at a time.
"""

import contextlib
import os
import signal
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from gleanery.model.capture import Body
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Handler
from gleanery.model.reading import Reading, call_handler
from gleanery.model.request import Role
from gleanery.model.settings import Settings
from gleanery.runners import time_limits

_WORKER_SOCKET = 0


def main() -> None:
    """Read the captures that the worker sends, until it has gone."""
    # libcurl's sockets are inherited, and a copy here would keep the worker from hanging up.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the worker gets it too, and decides when to stop
    time_limits.let_limits_end_process()
    time_limits.end_after_parent(_WORKER_SOCKET, 0)
    worker = Connection(_WORKER_SOCKET)
    with contextlib.suppress(EOFError, ConnectionError):
        handler, settings = worker.recv(), worker.recv()
        worker.send("ready")
        while True:
            worker.send(_read_next(worker, handler, settings))


def _read_next(worker: Connection, handler: Handler, settings: Settings) -> Reading:
    request, capture, state, is_in_file = worker.recv()
    if is_in_file:
        capture.body = Body.of_file(recv_handle(worker))
    time_limits.limit_cpu_time(settings.handler_timeout)
    with contextlib.suppress(ContentError):  # the worker has put that in the capture's failure
        capture.decode(settings.size_limit(request.role), start_only=request.role is Role.DOWNLOAD)
    reading = call_handler(handler, request, capture, state)
    time_limits.limit_cpu_time(0)
    return reading
