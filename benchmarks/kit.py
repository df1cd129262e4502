"""What the benchmarks share: a server for made-up sites, and a meter for commands. Both need Linux."""

import asyncio
import contextlib
import ctypes
import json
import multiprocessing
import os
import resource
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import uvloop

GLEANERY = (sys.executable, "-m", "gleanery")
PEERS = Path(__file__).parent / "peers"
PEER_PYTHON = os.environ.get("PEER_PYTHON") or Path(__file__).parent.parent / ".venv/peers/bin/python"

Site = Callable[[str, str], bytes | Awaitable[bytes]]  # from a host and a path to a whole reply

PR_SET_CHILD_SUBREAPER = 36

misses: list[str] = []


def reply(
    body: str | bytes, status: str = "200 OK", fields: str = "", kind: str = "text/html; charset=utf-8"
) -> bytes:
    data = body.encode() if isinstance(body, str) else body
    head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n{fields}"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


NOT_FOUND = reply("", "404 Not Found")


@contextlib.contextmanager
def serve(site: Site, tls: ssl.SSLContext | None = None, port: int = 0) -> Iterator[dict[str, str]]:
    """It answers for every host itself, and forwards nothing. Gives the variables that make it the proxy."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                method, target, _ = head.split(" ", 2)
                if method == "CONNECT" and not tls:  # a browser's own traffic
                    return
                if method == "CONNECT":
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    await writer.start_tls(tls)
                    continue
                host = head.partition("Host: ")[2].partition("\r")[0]
                found = site(host, target.removeprefix(f"http://{host}"))
                writer.write(found if isinstance(found, bytes) else await found)

    async def run() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        await (await asyncio.start_server(answer, sock=listener, backlog=4096)).serve_forever()

    with (
        socket.create_server(("127.0.0.1", port), backlog=4096) as listener,
        aside(lambda: uvloop.run(run())),
    ):
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield {"http_proxy": proxy, "https_proxy": proxy}


@contextlib.contextmanager
def aside(function: Callable[[], object]) -> Iterator[None]:
    (process := multiprocessing.get_context("fork").Process(target=function)).start()
    try:
        yield
    finally:
        process.kill()
        process.join()


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        yield Path(name)


def configure(name: str, seeds: list[str], **options: object) -> str:
    """A crawl into a folder of that name."""
    config = {
        "user_agent": "bench/1.0 (+mailto:bench@gleanery.example)",
        "langs_of_interest": ["en"],
        "min_langs_in_site": 1,
        "seed_urls": seeds,
        "crawl_delay": 0,
        "output_dir": name,
    }
    Path(f"{name}.json").write_text(json.dumps(config | options))
    return f"{name}.json"


def environment(given: dict[str, str]) -> dict[str, str]:
    """Without the user's own proxies and stores."""
    return {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | given


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # at the peak, with what processes share counted once


def measure(*command: object, env: dict[str, str] | None = None, until: Callable[[], bool] = bool) -> Cost:
    """Of a command with all its processes. It is killed once `until` holds, and must otherwise succeed."""
    # Chromium does not wait for all of its processes, whose CPU would then be counted nowhere.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before, began, peak, earlier = os.times(), time.monotonic(), 0.0, set(_children(os.getpid()))
    options = {"stdout": subprocess.DEVNULL, "env": environment(env or {}), "start_new_session": True}
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(list(map(str, command)), stderr=said, **options) as process,
    ):
        try:
            while process.poll() is None and not until():
                peak = max(peak, sum(map(_megabytes, _family(process.pid))))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        finally:
            if is_cut := process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        if process.wait() and not is_cut:
            sys.exit(f"{command} failed:\n{os.pread(said.fileno(), 10_000, 0).decode()}")
    wall = time.monotonic() - began
    while orphans := set(_children(os.getpid())) - earlier:
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    after = os.times()
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]), peak)


def report(text: str, *, is_met: bool) -> None:
    print(text + " (MISSED)" * (not is_met), flush=True)
    misses.extend([text] * (not is_met))


def main(*parts: Callable[[], None]) -> None:
    """Run those that the command line names, or all. The status is 1 if a mark is missed."""
    by_name = {part.__name__: part for part in parts}
    if set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"Name any of: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        with scratch():
            by_name[name]()
    sys.exit(bool(misses))


def _family(process: int) -> Iterator[int]:
    yield process
    for child in _children(process):
        yield from _family(child)


def _children(process: int) -> Iterator[int]:
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            yield from map(int, (thread / "children").read_text().split())


def _megabytes(process: int) -> float:
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1000
    return 0
