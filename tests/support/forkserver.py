"""Processes that are forked from one which has made the slow imports. It halves the suite's time.

Each becomes a child of the process that asks, as if that had spawned it. This takes Linux.
"""

import contextlib
import ctypes
import functools
import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading

WORKS = sys.platform == "linux"
LOADED = [
    *("rich.console", "rich.live", "rich.progress", "rich.table", "typer", "gleanery.runners.worker_main"),
    *(f"gleanery.jobs.{job}.job" for job in ("scrape", "crawl", "ingest", "archive")),
]
_SET_CHILD_SUBREAPER = 36
_lock = threading.Lock()  # since that setting is the whole process's


def spawn(module, arguments, files, env=None, cwd=None):
    """Call the module's `main` with these descriptors as its standard files. Returns the process id."""
    order = module, arguments, dict(os.environ if env is None else env), os.path.abspath(cwd or ".")  # noqa: PTH100
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    with _lock:
        line, prctl = _line(), ctypes.CDLL(None).prctl
        prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            socket.send_fds(line, [pickle.dumps((*order, blocked))], files)
            return int(line.recv(20))
        finally:
            prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@functools.cache
def _line():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # It ends when the socket closes.
        _line.process = subprocess.Popen([sys.executable, __file__], stdin=theirs, stdout=subprocess.DEVNULL)
    return ours


def _serve():
    """Returns only in a new process, with what that is to call."""
    for name in LOADED:
        importlib.import_module(name)
    gc.freeze()
    line = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(line, 1 << 20, 3))[0]:
        reader, writer = os.pipe()
        if not (middle := os.fork()):
            if made := os.fork():
                os.write(writer, b"%d" % made)
                os._exit(0)  # which leaves it to the subreaper
            line.close()
            for place, file in enumerate(received[1]):
                os.dup2(file, place)
            for file in (reader, writer, *received[1]):
                os.close(file)
            return pickle.loads(received[0])
        os.waitpid(middle, 0)
        with contextlib.suppress(OSError):
            line.send(os.read(reader, 20))
        for file in (reader, writer, *received[1]):
            os.close(file)
    sys.exit()


if __name__ == "__main__":
    module, sys.argv[1:], env, cwd, blocked = _serve()
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    importlib.import_module(module).main()
