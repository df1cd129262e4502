"""Calls to an outside service's API, one at a time. They are not archived, as they carry the user's keys."""

import contextlib
import io
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import certifi
import pycurl

from gleanery.fetch import retry
from gleanery.fetch.routing import Routes
from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.errors import ServiceError
from gleanery.model.failure import Failure
from gleanery.model.units import MB, duration

ATTEMPTS = 4
MAX_WAIT = 180.0  # seconds
MAX_REPLY = 20 * MB


class Reply(NamedTuple):
    """The status and the body of a service's response."""

    status: int
    text: str

    @property
    def data(self) -> Any:
        """Return the body parsed as JSON, or None if it is not JSON."""
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(self.text)
        return None


class ApiClient:
    """A client for the API at `url` that waits `delay` seconds between calls. `name` is for messages."""

    def __init__(
        self, name: str, url: str, delay: float, user_agent: str, proxy: str | None, authorization: str = ""
    ) -> None:
        self.name = name
        self.url = url.rstrip("/")
        self._delay = delay
        self._headers = {
            "User-Agent": user_agent,
            "Accept": "application/json",
            "Authorization": authorization,
        }
        self._routes = Routes((), proxy)
        self._due = 0.0  # the earliest time for the next call, by the monotonic clock

    def call(
        self,
        method: str,
        path: str,
        body: bytes | Path = b"",
        content_type: str = "",
        *,
        is_repeatable: bool = False,
    ) -> Reply:
        """Send a request to a path or a URL of the service, and return a reply below 500 other than 429.

        A 429 is waited out. Other failures are retried, except after a POST, which may have had its effect,
        unless it `is_repeatable`. ServiceError is raised when the attempts run out, or if the URL is on
        another site.
        """
        url = self.url + path if path.startswith("/") else path
        if urls.origin(urls.fetchable(url) or "http://./") != urls.origin(urls.fetchable(self.url) or ""):
            raise self.error(f"points to {url}, which is another site")
        for attempt in range(1, ATTEMPTS + 1):
            if (left := self._due - time.monotonic()) > max(MAX_WAIT, self._delay):
                raise self.error(f"has reached its limit, and asks to wait {duration(left)}")
            time.sleep(max(left, 0))
            try:
                head, text = self._exchange(method, url, body, self._headers | {"Content-Type": content_type})
                cause = Failure.of_status(head.status).reason
            except pycurl.error as error:
                head, text, cause = Head(b""), "", error.args[-1]
            self._due = time.monotonic() + self._delay
            if 0 < head.status < 500 and head.status != 429:
                return Reply(head.status, text)
            if wait := _requested_wait(head):
                self._due = max(self._due, time.monotonic() + wait)
            else:
                self.back_off(24 if head.status == 429 else 2**attempt)
            if method == "POST" and head.status != 429 and not is_repeatable:
                break
        raise self.error(f"failed: {cause}")

    def back_off(self, delays: int = 12) -> None:
        """Postpone the next call by this many times the usual delay, up to `MAX_WAIT`."""
        self._due = time.monotonic() + min(delays * self._delay, MAX_WAIT - 1)

    def error(self, text: str) -> ServiceError:
        """Return an error whose message is the service's name and then `text`, cut to one short line."""
        return ServiceError(f"{self.name} {' '.join(text.split())[:300].removesuffix('.')}")

    def _exchange(
        self, method: str, url: str, body: bytes | Path, headers: Mapping[str, str]
    ) -> tuple[Head, str]:
        lines: list[bytes] = []
        received = io.BytesIO()
        with contextlib.closing(pycurl.Curl()) as curl, contextlib.ExitStack() as files:
            options = {
                pycurl.URL: url,
                pycurl.PROXY: self._routes.proxy(url),
                pycurl.NOPROXY: "",
                pycurl.CAINFO: os.environ.get("SSL_CERT_FILE") or certifi.where(),
                pycurl.HTTPHEADER: [
                    f"{name}: {value}".strip() for name, value in {**headers, "Expect": ""}.items()
                ],
                pycurl.CONNECTTIMEOUT: 30,
                pycurl.LOW_SPEED_LIMIT: 1,
                pycurl.LOW_SPEED_TIME: 120,
                pycurl.MAXFILESIZE: MAX_REPLY,
                pycurl.HEADERFUNCTION: lines.append,
                pycurl.WRITEDATA: received,
            }
            if isinstance(body, Path):
                options |= {pycurl.UPLOAD: 1, pycurl.INFILESIZE_LARGE: body.stat().st_size}
                options[pycurl.READDATA] = files.enter_context(body.open("rb"))
            elif method != "GET":
                options[pycurl.POSTFIELDS] = body
            for option, value in (options | {pycurl.CUSTOMREQUEST: method}).items():
                curl.setopt(option, value)
            curl.perform()
        start = max((index for index, line in enumerate(lines) if line.startswith(b"HTTP/")), default=0)
        return Head(b"".join(lines[start:])), received.getvalue().decode(errors="replace")


def _requested_wait(head: Head) -> float:
    """Return the seconds that a response asks us to wait, or 0.

    Zenodo and Software Heritage give the time at which their limit resets in place of Retry-After.
    """
    reset = head.get("x-ratelimit-reset")
    by_reset = int(reset) - time.time() if head.status == 429 and reset.isascii() and reset.isdigit() else 0
    return retry.retry_after(Capture("", head)) or max(by_reset, 0)
