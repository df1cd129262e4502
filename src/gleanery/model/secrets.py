"""What the user signs in with, at sites and at a proxy. It stays in memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.model.cookies import Jar


class Header(NamedTuple):
    """An HTTP header that is sent only to one domain."""

    domain: str
    name: str
    value: str


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    """A run's credentials. They are sent to its workers, and are never stored or printed."""

    headers: tuple[Header, ...] = ()
    cookies: Jar = ()
    proxy: str | None = None
    proxies: dict[str, str] = field(default_factory=dict)  # in place of `proxy`, by the request's profile
    # These two are by the request's profile too. A request gets one only by a reference and a grant.
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # from the environment, by name
    fixed: dict[str, list[str]] = field(default_factory=dict)  # what a definition may put in a password field
