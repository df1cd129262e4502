"""DNS look-ups, in a thread pool of our own.

libcurl has 20 threads for look-ups, and pycurl cannot give it more, so 20 dead names would stall all others.
"""

import asyncio
import concurrent.futures
import socket
import time

from gleanery.model import urls

THREADS = 512
CACHE_SECONDS = 120  # seconds
MAX_CACHED = 20_000


class Resolver:
    """An asynchronous resolver of host names, with a cache."""

    def __init__(self) -> None:
        self._threads = concurrent.futures.ThreadPoolExecutor(THREADS)
        self._cache: dict[str, tuple[float, str]] = {}

    def close(self) -> None:
        """Cancel the look-ups that have not started, without waiting for the others."""
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def curl_entries(self, url: str) -> list[str]:
        """Return the value of CURLOPT_RESOLVE for a URL. Raise TimeoutError or socket.gaierror on failure."""
        host, authority = urls.host(url), urls.authority(url)
        if urls.within(host.removesuffix("."), "localhost") or (
            host[-1] in "0123456789]" and urls.address(host)
        ):
            return []  # libcurl looks nothing up for these
        expires, addresses = self._cache.get(host, (0, ""))
        if expires < time.monotonic():
            try:
                lookup = self._threads.submit(_look_up, host)
            except RuntimeError:  # the system allows no more threads, so the request is tried again later
                raise TimeoutError from None
            addresses = await asyncio.wrap_future(lookup)
            if len(self._cache) >= MAX_CACHED:
                self._cache.clear()
            self._cache[host] = time.monotonic() + CACHE_SECONDS, addresses
        port = authority[len(host) + 1 :] or (443 if url.startswith("https:") else 80)
        return [f"+{host}:{port}:{addresses}"]  # the plus lets the entry expire


def _look_up(host: str) -> str:
    results = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return ",".join(
        f"[{address[0]}]" if family == socket.AF_INET6 else str(address[0]) for family, *_, address in results
    )
