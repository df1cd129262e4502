"""The time limit on a handler, which does not depend on how busy the machine is.

Native code cannot be interrupted from inside, so the limit ends the process. The process counts its own CPU
time, and its parent counts the time for which it sleeps. Neither passes while it is stopped, or is waiting
for a core or a disk.
"""

import os
import select
import signal
import threading
import time

from gleanery.model.processes import is_asleep
from gleanery.runners.process import Process

TIMED_OUT = (-signal.SIGPROF, -signal.SIGALRM)  # the exit statuses after too much CPU time, and sleep
MAX_SAMPLE = 0.5  # the most seconds that one look at a process stands for, since the parent may stop too


def let_limits_end_process() -> None:
    """Undo any handling of the limits' signals that this process has inherited."""
    for status in TIMED_OUT:
        signal.signal(-status, signal.SIG_DFL)


def limit_cpu_time(seconds: float) -> None:
    """End this process once it has used so much more CPU time. With 0, lift the limit."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def end_after_parent(parent_socket: int, grace: float) -> None:
    """End this process `grace` seconds after its parent, without which nobody would limit its sleep."""

    def wait() -> None:
        closed = select.poll()
        closed.register(parent_socket, select.POLLHUP)
        closed.poll()
        time.sleep(grace)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class SleepLimit:
    """Ends a child process that has slept for too long over one request, as in a deadlock."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._request = 0
        self._slept = self._checked_at = 0.0

    def check(self, request: int, limit: float) -> None:
        """Look at the process, which is handling this request, or none if that is 0. Call it often."""
        now = time.monotonic()
        if not request or request != self._request:
            self._request, self._slept = request, 0.0
        elif is_asleep(self._process.pid):
            self._slept += min(now - self._checked_at, MAX_SAMPLE)
            if self._slept > limit:
                self._process.send_signal(signal.SIGALRM)
        self._checked_at = now
