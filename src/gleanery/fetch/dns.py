"""Host names, looked up in threads of our own.

libcurl has 20 threads for this, and pycurl cannot give it more. So 20 dead names would stall all others.
"""

import asyncio
import concurrent.futures
import socket
import time

from gleanery.model import urls

THREADS = 512
KEPT_FOR = 120
MOST_KEPT = 20_000


class Resolver:
    def __init__(self) -> None:
        self._threads = concurrent.futures.ThreadPoolExecutor(THREADS)
        self._known: dict[str, tuple[float, str]] = {}

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def pin(self, url: str, patience: float) -> list[str]:
        """The value of CURLOPT_RESOLVE for this URL. Raises TimeoutError or socket.gaierror."""
        host, authority = urls.host(url), urls.authority(url)
        if urls.within(host.removesuffix("."), "localhost") or (
            host[-1] in "0123456789]" and urls.address(host)
        ):
            return []  # libcurl looks nothing up for these
        until, addresses = self._known.get(host, (0, ""))
        if until < time.monotonic():
            try:
                lookup = self._threads.submit(_look_up, host)
            except RuntimeError:  # the system allows no more threads, so the request is tried again later
                raise TimeoutError from None
            addresses = await asyncio.wait_for(asyncio.wrap_future(lookup), patience)
            if len(self._known) >= MOST_KEPT:
                self._known.clear()
            self._known[host] = time.monotonic() + KEPT_FOR, addresses
        port = authority[len(host) + 1 :] or (443 if url.startswith("https:") else 80)
        return [f"+{host}:{port}:{addresses}"]  # the plus lets the entry expire


def _look_up(host: str) -> str:
    found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return ",".join(f"[{one[4][0]}]" if one[0] == socket.AF_INET6 else str(one[4][0]) for one in found)
