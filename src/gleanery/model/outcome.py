"""What a job makes of a capture."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import MAX_REDIRECTS, Json, Request
from gleanery.model.secret_references import Grant


class Rank(IntEnum):
    """Which queues go first when more are due than can be served."""

    FIRST = 0
    BEGUN = 1  # before new ones, so that a long list of sites gives results from the start
    NEW = 2
    LAST = 3


class Item(NamedTuple):
    """Something found. It is stored with the capture that it was found in."""

    kind: str
    data: Json
    text: bytes = b""  # too long to be worth passing through JSON
    scope: str | None = None  # where to file it, if not under its request's


@dataclass(slots=True)
class Outcome:
    """All of it is committed together with the end of its request, or none of it is."""

    requests: Sequence[Request] = ()
    items: Sequence[Item] = ()
    skipped: Sequence[tuple[Request, str]] = ()  # links that are not followed, each with the reason
    state: Json | None = None  # replaces what the job remembers about this queue
    rank: Rank | None = None
    close: str = ""  # why this queue is to be left, with all that waits in it
    park: bool = False  # keep this failed request for when its site is given another chance
    counters: Mapping[str, int] = field(default_factory=dict)  # added to the run's counters
    failure: Failure | None = None
    excused: bool = False  # its capture's failure is none, as for a file that most sites lack
    note: str = ""  # for `why`
    location: str = ""  # the URL that its request redirected to
    passwords: Mapping[Grant, str] | None = None  # that its requests refer to. They stay in memory

    @classmethod
    def of_redirect(cls, request: Request, location: str, status: int = 303) -> "Outcome":
        if len(request.via) >= MAX_REDIRECTS:
            return cls(failure=Failure(Kind.REDIRECT, f"it still redirects after {MAX_REDIRECTS} hops"))
        if (url := urls.fetchable(location, request.url)) is None:
            return cls(
                failure=Failure(Kind.REDIRECT, f"it redirects to {location[:200]!r}, which is no web address")
            )
        return cls([request.redirect(url, status)], location=url)


class Handler(Protocol):
    """How a job reads a capture. All that it wants done is in what it returns.

    It sees each request's last capture, failed or not, and never a redirect. The request's
    cookies already include the response's. If it finds a transient failure in a capture that had
    none, the outcome is dropped and the request is tried again, while it has tries left.
    """

    def __call__(self, request: Request, capture: Capture, state: Json, /) -> Outcome: ...


class FrontierPolicy:
    """A job's say in what is fetched. The defaults follow every request, in order."""

    # Whether a new request of higher priority is made next however short the delay, as a site that
    # keeps a session needs. Otherwise that order is not worth a commit for each page.
    keeps_order = False

    def choose(self, lanes: list[str], state: Json, /) -> Iterable[tuple[str, int]]:
        """Which of the lanes with waiting requests to take from next, and how many at most from each."""
        return ((lane, sys.maxsize) for lane in lanes)

    def prepare(self, request: Request, state: Json) -> Request | str:
        """The request as it should be made now, or why it should not be."""
        return request

    def ban(self, rules: Request, /) -> str:
        """Why this robots.txt is not to be fetched. `prepare` must then refuse every page that needs it."""
        return ""

    def unwanted(self, request: Request, head: Head) -> str:
        """Why the body that follows this head is not worth receiving, if it is not."""
        return ""

    def on_retry(self, request: Request, state: Json) -> Outcome:
        """What follows from a failure after which the request is to be tried again."""
        return Outcome()

    def on_redirect(self, hop: Request) -> Outcome:
        return Outcome([hop])

    def on_robots(self, origin: str, sitemaps: list[str]) -> Outcome:
        """What follows from reading an origin's robots.txt."""
        return Outcome(rank=Rank.BEGUN)


class RobotsFile(NamedTuple):
    """What an origin's robots.txt said, or why nothing may be fetched there."""

    origin: str
    text: str
    failure: Failure | None
    expires: float
