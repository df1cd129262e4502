"""A request that the browser holds back until it is given the response."""

import base64
import http.client
from collections.abc import Iterable

from gleanery.fetch.chromium.protocol import Session
from gleanery.model import urls
from gleanery.model.errors import BrowserError
from gleanery.model.request import Json

CACHEABLE_KINDS = ("script", "stylesheet", "image", "font")  # which the browser can keep from page to page

_CACHE_FIELDS = ("age", "cache-control", "date", "expires", "pragma", "vary")


class Route:
    """A page's request. Its `kind` is "document", "xhr", one of CACHEABLE_KINDS, or another in lower case."""

    def __init__(self, session: Session, paused: Json, main_frame: str) -> None:
        self._session, self._id = session, paused["requestId"]
        sent = paused["request"]
        self.url: str = sent["url"]
        self.method: str = sent["method"]
        self.headers: dict[str, str] = {name.lower(): value for name, value in sent["headers"].items()}
        self.body = b"".join(
            base64.b64decode(one.get("bytes", "")) for one in sent.get("postDataEntries", ())
        )
        self.kind = _kind(paused["resourceType"].lower(), self.headers.get("accept", ""))
        self.frame: str = paused["frameId"]
        self.is_navigation = self.kind == "document" and self.frame == main_frame  # of the whole window
        self.is_answered = False

    @property
    def is_preflight(self) -> bool:
        """Whether the browser only asks if it may send a request to another origin."""
        return self.method == "OPTIONS" and "access-control-request-method" in self.headers

    async def fulfil(
        self, status: int, fields: Iterable[tuple[str, str]] = (), body: bytes = b"", *, caches: bool = False
    ) -> None:
        """Give the response, whose fields have names in lower case, or fail if the browser refuses it.

        With `caches`, later pages of this window may get it from the browser's memory without asking.
        """
        fields = [*fields, ("content-length", str(len(body)))]
        if self.kind in CACHEABLE_KINDS:
            fields = [(name, value) for name, value in fields if name not in _CACHE_FIELDS]
            fields.append(("cache-control", "max-age=31536000" if caches else "no-store"))
        # The response may have been fetched without an Origin, or for a page of another one.
        origin = self.headers.get("origin")
        if origin and origin != urls.origin(self.url) and "access-control-allow-origin" not in dict(fields):
            fields += [("access-control-allow-origin", origin), ("access-control-allow-credentials", "true")]
        self.is_answered = True
        try:
            await self._session.send(
                "Fetch.fulfillRequest",
                requestId=self._id,
                responseCode=status,
                responsePhrase=http.client.responses.get(status, "Unknown"),
                responseHeaders=[{"name": name, "value": value} for name, value in fields],
                body=base64.b64encode(body).decode(),
            )
        except BrowserError:  # the page has cancelled the request, or a field is malformed
            self.abort()

    async def allow(self) -> None:
        """Answer a preflight with leave for all that it asks."""
        asked = {
            what: self.headers.get(f"access-control-request-{what}", "") for what in ("method", "headers")
        }
        allowed = {
            "access-control-allow-methods": asked["method"],
            "access-control-allow-headers": asked["headers"],
        }
        await self.fulfil(204, allowed.items())

    def abort(self) -> None:
        """Fail the request, as if the network had."""
        self.is_answered = True
        self._session.post("Fetch.failRequest", requestId=self._id, errorReason="Failed")


def _kind(reported: str, accepted: str) -> str:
    """Return a request's kind, which Chromium reports only roughly to those who intercept it."""
    if reported == "other" and not accepted.startswith("image/"):
        return "script"  # a worker's, or a JSON module. The others are icons
    return reported
