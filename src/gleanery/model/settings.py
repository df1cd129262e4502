"""The settings by which a run fetches. They are stored with the run, so they hold no secret."""

import re
from dataclasses import dataclass, field, replace

from gleanery.model.errors import InputError
from gleanery.model.request import Role
from gleanery.model.units import MB
from gleanery.model.version import VERSION


def user_agent(contact: str | None = None) -> str:
    """Return gleanery's User-Agent, with the address at which a site's owner can reach the user."""
    if not (contact := (contact or "").strip()):
        return f"gleanery/{VERSION}"
    plain = contact.isascii() and contact.isprintable() and not set(contact) & set(" ()")
    if not plain or ("@" not in contact and "://" not in contact):
        raise InputError(f"the contact {contact!r} is not an address. Give an e-mail address or a URL.")
    return f"gleanery/{VERSION} (+{contact if ':' in contact else 'mailto:' + contact})"


def contact_in(agent: str) -> str | None:
    """Return the address that a User-Agent gives as `user_agent` writes it, if it has one."""
    return found[1] if (found := re.search(r"\(\+(?:mailto:)?([^ ()]+)\)", agent)) else None


@dataclass(frozen=True, slots=True)
class Settings:
    """A run's delays, timeouts and limits. Times are in seconds, and sizes in bytes."""

    delay: float = 3.0  # from the end of one response to the next request of its queue
    delays: dict[str, float] = field(default_factory=dict)  # in place of `delay`, by the request's profile
    user_agent: str = user_agent()
    attempts: int = 3
    connect_timeout: float = 30
    idle_timeout: float = 30
    page_timeout: float = 120
    download_timeout: float = 3600
    handler_timeout: float = 30  # of CPU time, and as much again of sleep
    max_page: int = 50 * MB  # both as sent and once decoded
    max_download: int = 2000 * MB
    connections: int = 4000  # of each worker, and so the most queues that it serves at once
    parks: bool = False  # park a queue that keeps failing. One that keeps getting 429 always is parked
    revisits: bool = False  # ask whether a page has changed, and store no body twice
    whole_pages: bool = False  # the handler sees a page's parts, and the browser takes pictures too
    offline: bool = False  # no site is asked, since each request names the place of its archived record
    budget: dict[str, int] = field(default_factory=dict)  # the run ends when one of these counters is reached
    private: list[str] = field(default_factory=list)  # hosts and networks that may be private addresses
    certificates: dict[str, str] = field(default_factory=dict)  # domain: PEM file that is trusted for it

    def with_timeout(self, seconds: float) -> "Settings":
        """Return these settings with a limit on silence, and limits on whole replies in proportion to it."""
        return replace(
            self,
            connect_timeout=seconds,
            idle_timeout=seconds,
            page_timeout=4 * seconds,
            download_timeout=120 * seconds,
        )

    def size_limit(self, role: Role) -> int:
        """Return the most bytes that a response to a request with this role may have."""
        if role is Role.ROBOTS:  # a low limit for pages must not make a site's rules unreadable
            return max(self.max_page, 50 * MB)
        return self.max_download if role is Role.DOWNLOAD else self.max_page

    def time_limit(self, role: Role) -> float:
        """Return the most seconds that a request with this role may take."""
        return self.download_timeout if role is Role.DOWNLOAD else self.page_timeout
