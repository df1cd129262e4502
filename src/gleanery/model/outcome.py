"""The interface between the engine and a job's code in a worker: a handler, its outcome, and a policy."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import MAX_REDIRECTS, Json, Request, Role
from gleanery.model.secret_references import Grant


class Rank(IntEnum):
    """The order in which queues are served when more are due than a worker can serve."""

    FIRST = 0
    BEGUN = 1  # these go before new ones, so that a long list of sites gives results from the start
    NEW = 2
    LAST = 3


class Item(NamedTuple):
    """A piece of data that a handler has extracted. It is stored with the capture that it was found in."""

    kind: str
    data: Json
    text: bytes = b""  # a text that is too long to be worth passing through JSON
    scope: str | None = None  # where to file it, if not under its request's
    capture: str | None = None  # the id of the stored capture that it cites, if not its request's


@dataclass(slots=True)
class Outcome:
    """What a handler makes of a capture. All of it is committed with the end of the request, or none is."""

    requests: Sequence[Request] = ()
    items: Sequence[Item] = ()
    skipped: Sequence[tuple[Request, str]] = ()  # links that are not followed, each with the reason
    state: Json | None = None  # replaces what the job remembers about this queue
    rank: Rank | None = None
    close: str = ""  # if set, why nothing more is to be fetched from this queue
    park: bool = False  # keep this failed request, to be retried when the run is resumed
    counters: Mapping[str, int] = field(default_factory=dict)  # added to the run's counters
    failure: Failure | None = None
    excused: bool = False  # the capture's failure does not count, as for a file that most sites lack
    discard: bool = False  # the capture is not archived, since another archive has it and no item cites it
    note: str = ""  # what `gleanery why` says of the request
    location: str = ""  # the URL that its request redirected to
    dated: Sequence[Request] = ()  # those of this queue that get this `lastmod`, if they are waiting
    passwords: Mapping[Grant, str] | None = None  # those that its requests are to send. They stay in memory

    @classmethod
    def of_redirect(cls, request: Request, location: str, status: int = 303) -> "Outcome":
        """Return the outcome that follows a redirect, or that fails if it cannot be followed."""
        if len(request.via) >= MAX_REDIRECTS:
            return cls(failure=Failure(Kind.REDIRECT, f"it still redirects after {MAX_REDIRECTS} hops"))
        if (url := urls.fetchable(location, request.url)) is None:
            return cls(
                failure=Failure(Kind.REDIRECT, f"it redirects to {location[:200]!r}, which is no web address")
            )
        return cls([request.redirect(url, status)], location=url)


class Handler(Protocol):
    """A function that reads a capture, like a Scrapy callback. It writes nothing, and returns an Outcome.

    It sees each request's last capture, failed or not, and never a redirect. The request's cookies already
    include the response's. `state` is what the job remembers about the queue. If it finds a transient
    failure in a capture that had none, the outcome is dropped and the request is tried again.

    A capture that may be slow to read is given to a copy of the handler in another process. So a handler and
    its outcome must be picklable, and a change to `state` counts only if the outcome returns it.
    """

    def __call__(self, request: Request, capture: Capture, state: Json, /) -> Outcome: ...


class Skip(NamedTuple):
    """A policy's decision that a request is not to be made."""

    reason: str
    counter: str = ""  # the name of a counter of the run that is to count it


class FrontierPolicy:
    """A job's control over what is fetched, and in which order. The defaults fetch every request in order."""

    # Whether a new request of higher priority is made next however short the delay, as a site that
    # keeps a session needs. Otherwise that order is not worth a commit for each page.
    keeps_order = False

    def choose_lanes(self, lanes: list[str], state: Json, /) -> Iterable[tuple[str, int]]:
        """Return the lanes to take requests from next, each with the most requests to take."""
        return ((lane, sys.maxsize) for lane in lanes)

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        """Return the request as it should be made now, or the decision to skip it."""
        return request

    def reusable_since(self, request: Request, state: Json, /) -> float | None:
        """Return the time after which a capture by this job may answer in place of the site, or None."""
        return None

    def previous_version(self, request: Request, /) -> str:
        """Return the id of a capture that the handler is to get as `Capture.previous`, or "".

        It gets none if that capture holds the body of the new one, or cannot be read.
        """
        return ""

    def refuse_robots(self, request: Request, /) -> str:
        """Return why a robots.txt is not to be fetched, or "". `prepare` must then skip its pages."""
        return ""

    def refuse_body(self, request: Request, head: Head) -> str:
        """Return why the body that follows these headers is not worth receiving, or ""."""
        return ""

    def on_body(self, request: Request, received: int) -> None:
        """Take note that so many bytes of a reply's body have arrived."""
        return

    def reads_body(self, request: Request, capture: Capture) -> bool:
        """Return whether the handler reads all of a capture's body, so that a large one takes time."""
        return request.role is not Role.DOWNLOAD and not capture.failure

    def on_end(self, request: Request, capture: Capture | None, outcome: Outcome, state: Json) -> Outcome:
        """Return the outcome to commit for a request that is done, failed or skipped, and is not parked."""
        return outcome

    def on_retry(self, request: Request, state: Json) -> Outcome:
        """Return what follows from a failure after which the request will be tried again."""
        return Outcome()

    def on_redirect(self, hop: Request) -> Outcome:
        """Return the outcome of a redirect, given the request for its target."""
        return Outcome([hop])

    def on_robots(self, origin: str, sitemaps: list[str]) -> Outcome:
        """Return what follows from reading an origin's robots.txt, which lists these sitemaps."""
        return Outcome(rank=Rank.BEGUN)


class RobotsFile(NamedTuple):
    """What an origin's robots.txt said, or why nothing may be fetched there."""

    origin: str
    text: str
    failure: Failure | None
    expires: float
