"""A request, and the hashes by which it is recognised again."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from gleanery.model import urls
from gleanery.model.actions import Action, encode
from gleanery.model.cookies import Jar
from gleanery.model.secret_references import Grant, bytes_to_placeholders, to_placeholders

MAX_REDIRECTS = 20  # as in the Fetch standard

# Queues that stand for no site, so they have no delay.
_ARCHIVE_NAMES = [f"(archive {number})" for number in range(1000)]
# There is one for each of the 64 shares that queues hash into, so that processes get equal work.
ARCHIVE_QUEUES = tuple({zlib.crc32(name.encode()) % 64: name for name in reversed(_ARCHIVE_NAMES)}.values())
BROWSER_QUEUE = "(browser)"
_LOCAL = frozenset((*_ARCHIVE_NAMES, BROWSER_QUEUE))
_INHERITED = ("scope", "cookies", "grants", "queue", "profile", "reuse")

Json = dict[str, Any]


class Role(StrEnum):
    """What a request is for, which decides its limits and who reads its response."""

    PAGE = "page"
    DOWNLOAD = "download"  # may be large, so it is never held in memory
    RENDER = "render"  # an archived page, run in the browser
    PART = "part"  # something that a page needs, such as a script or a style sheet
    ROBOTS = "robots"


class Unredacted(NamedTuple):
    """What was taken out of a request that submits a password field. It is never stored."""

    passwords: dict[Grant, str]
    request: "Request"  # with the passwords in it, as the first release stored such a request


@dataclass(slots=True)  # It is never changed, and is not frozen only because that is slower.
class Request:
    """Something to fetch.

    Within a run, two requests are the same if their scope, role, tag, method, URL and body agree.
    References to secrets count as their placeholders, so a request is found again without its tokens.
    """

    url: str
    method: str = "GET"
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()
    cookies: Jar = ()
    referrer: str = ""
    role: Role = Role.PAGE
    scope: str = ""  # the group of requests that give one result, or empty for the whole run
    tag: str = ""  # keeps requests apart that would otherwise be one
    queue: str = ""  # the queue's name, if it is not the URL's site
    profile: str = ""  # the key of its own delay, proxy and secrets, such as a region's code
    lane: str = ""  # a part of the queue that the job can prefer. What is in no lane goes first
    priority: int = 0  # the highest in a lane goes first. It rises if a later link has a higher one
    alias: str = ""  # the URL that it counts as, if not its own
    context: Json = field(default_factory=dict)  # the job's own data, which its handler gets back
    via: tuple[str, ...] = ()  # the identities that redirected here
    reuse: bool = False  # look in the archive before asking the site
    lastmod: float = 0  # the time after which its site says that it has not changed, if it says so
    source: str = ""  # the capture to render
    actions: str = ""  # what the browser is to do on it, as `actions.encode` writes that
    grants: tuple[Grant, ...] = ()  # the secrets that its references may be replaced by
    unredacted: Unredacted | None = field(default=None, repr=False)

    @property
    def identity(self) -> str:
        """The URL by which it counts as seen."""
        return self.alias or (to_placeholders(self.url) if self.grants else self.url)

    @property
    def is_shared_part(self) -> bool:
        """Whether it is for a part of a page, such as a script, that another page's capture may answer."""
        return self.reuse and self.role is Role.PART

    @property
    def first_queue(self) -> str:
        """The queue in which it starts, which with `reuse` is one of the archive's."""
        if not self.reuse:
            return self.live_queue
        # The queue is chosen by the URL, so that no two processes copy the same record.
        return ARCHIVE_QUEUES[zlib.crc32(self.url.encode()) % len(ARCHIVE_QUEUES)]

    @property
    def live_queue(self) -> str:
        """The queue in which it waits if the archive cannot answer it."""
        return BROWSER_QUEUE if self.role is Role.RENDER else self.queue or urls.site(self.url)

    @property
    def fingerprint(self) -> int:
        """The hash by which its archived captures are found, in any run."""
        url, body = self.url, self.body
        if self.grants:
            url, body = to_placeholders(url), bytes_to_placeholders(body)
        return fingerprint(url, self.method, body, rendered=self.role is Role.RENDER)

    def key(self, run: int) -> int:
        """Return the hash by which it counts as seen in a run."""
        # A redirect back to an earlier URL is a new request: it carries the cookie that was just set.
        earlier_visits = self.via.count(identity := self.identity)
        body = bytes_to_placeholders(self.body) if self.grants else self.body
        return digest(
            f"{run}\n{self.scope}\n{self.role}\n{self.tag}\n{earlier_visits}\n{self.method}\n{identity}", body
        )

    def child(self, url: str, **fields: Any) -> "Request":
        """Return a request that this one's page leads to, with the same scope, cookies and grants."""
        inherited = {name: getattr(self, name) for name in _INHERITED}
        return Request(url, referrer=self.url, **inherited | fields)

    def rendering(self, source: str, actions: Sequence[Action] = (), fragment: str = "") -> "Request":
        """Return the request to run this one's page in the browser. `source` is the id of its capture."""
        url = self.url + fragment
        return replace(self, url=url, role=Role.RENDER, source=source, actions=encode(actions))

    def redirect(self, url: str, status: int = 303) -> "Request":
        """Return the request for a redirect's target, changed as the Fetch standard says."""
        hop = replace(self, url=url, alias="", via=(*self.via, self.identity))
        if clear := self.unredacted:
            hop = replace(hop, unredacted=clear._replace(request=clear.request.redirect(url, status)))
        dropped = {"authorization"} if urls.origin(url) != urls.origin(self.url) else set()
        if (status == 303 and self.method != "HEAD") or (status in (301, 302) and self.method == "POST"):
            hop = replace(hop, method="GET", body=b"")
            dropped.add("content-type")
        if self.role is Role.RENDER:
            hop = replace(hop, role=Role.PAGE, source="", actions="")
        return replace(hop, headers=tuple(h for h in self.headers if h[0].lower() not in dropped))


@dataclass(slots=True)
class QueuedRequest:
    """A request as it waits in the store."""

    id: int
    request: Request
    attempts: int = 0
    crashes: int = 0
    timed_out: bool = False  # the last crash was the handler's time limit


def is_local(queue: str) -> bool:
    """Return whether a queue is the archive's or the browser's, and so stands for no site."""
    return queue in _LOCAL


def fingerprint(url: str, method: str = "GET", body: bytes = b"", *, rendered: bool = False) -> int:
    """Return the hash by which the archived captures of a request are found."""
    return digest(f"{rendered}\n{method}\n{url}", body)


def digest(text: str, data: bytes = b"") -> int:
    """Return a stable hash that fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(text.encode() + b"\0" + data, digest_size=8).digest(), signed=True)
