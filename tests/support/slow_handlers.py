"""A handler that is slow or fatal on demand. It imports little, since each reader imports it."""

import ctypes
import os
import re
import signal
import time
from pathlib import Path

from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Request


def obey(request, capture, state):
    """Do what the URL's path says, and note the process that did it."""
    order = request.url.rpartition("/")[2]
    if order == "wait":  # for a file, and keep the interpreter's lock meanwhile, as native code does
        Path("begun").touch()
        while not Path("go on").exists():
            ctypes.PyDLL(None).usleep(10_000)
    elif order == "crash":
        ctypes.string_at(0)
    elif order == "spin":
        re.match(r"(a+)+$", "a" * 60 + "b")
    elif order == "block":
        ctypes.PyDLL(None).sleep(600)
    elif order == "work":
        until = time.thread_time() + 0.6
        while time.thread_time() < until:
            pass
    elif order == "stop":
        Path(f"stopped {os.getpid()}").touch()
        os.kill(os.getpid(), signal.SIGSTOP)
    links = [Request(url.decode()) for url in re.findall(rb"href=(\S+)", capture.content)]
    state["seen"] = state.get("seen", 0) + 1
    data = {"order": order, "process": os.getpid(), "size": len(capture.content), "seen": state["seen"]}
    return Outcome(links, [Item("page", data)], state=state)
