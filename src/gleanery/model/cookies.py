"""Cookies by RFC 6265, as an immutable jar that a request hands to its children.

`http.cookiejar` does not fit: it is mutable, reads the clock, and knows no public suffixes.
"""

import re
from collections.abc import Iterable
from http.cookiejar import http2time  # type: ignore[attr-defined]
from typing import NamedTuple

from gleanery.model import urls

# RFC 6265 section 6.1 asks for at least 4,096 bytes each and 50 for a domain.
MAX_SIZE = 4096
MAX_COUNT = 180

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Cookie(NamedTuple):
    """A cookie. With `subdomains`, it goes to every host under its domain."""

    name: str
    value: str
    domain: str
    path: str = "/"
    subdomains: bool = False
    secure: bool = False
    expires: float | None = None

    @property
    def pair(self) -> str:
        """The cookie as it stands in a Cookie header."""
        return f"{self.name}={self.value}" if self.name else self.value

    def goes_to(self, url: str, now: float) -> bool:
        """Return whether a browser would send it to this URL at this time."""
        host, path = urls.host(url), urls.path(url)
        return (
            (urls.within(host, self.domain) if self.subdomains else host == self.domain)
            and (path == self.path or path.startswith(self.path.removesuffix("/") + "/"))
            and (not self.secure or url.startswith("https:"))
            and (self.expires is None or self.expires > now)
        )


Jar = tuple[Cookie, ...]


def parse(line: str, url: str, now: float) -> Cookie | None:
    """Read one Set-Cookie value, or return None where a browser would ignore it."""
    pair, *rest = line.split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    if not pair.strip() or len(pair) > MAX_SIZE or CONTROL.search(line):
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (a.partition("=") for a in rest)}

    host = urls.host(url)
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and (not urls.within(host, domain) or (domain != host and urls.is_suffix(domain))):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = urls.path(url).rpartition("/")[0] or "/"
    age = attributes.get("max-age", "")
    expires = now + int(age) if re.fullmatch(r"-?[0-9]{1,18}", age) else _date(attributes.get("expires", ""))
    subdomains = bool(domain) and not urls.is_suffix(domain)
    name, value = name.strip(" \t"), value.strip(" \t")
    return Cookie(name, value, domain or host, path, subdomains, "secure" in attributes, expires)


def merge(jar: Iterable[Cookie], new: Iterable[Cookie], now: float) -> Jar:
    """Return a jar with new cookies. One that is set again keeps its place, and an expired one goes."""
    cookies = {(c.name, c.domain, c.path): c for c in (*jar, *new)}
    return tuple(c for c in cookies.values() if c.expires is None or c.expires > now)


def for_url(jar: Iterable[Cookie], url: str, now: float) -> list[Cookie]:
    """Return the cookies to send to a URL, longest path first and otherwise oldest first."""
    return sorted((c for c in jar if c.goes_to(url, now)), key=lambda c: -len(c.path))


def _date(text: str) -> float | None:
    try:
        seconds: float | None = http2time(text)
    except ValueError:
        return None
    # http2time has no answer before 1970, which is how some servers delete a cookie.
    return 0 if seconds is None and re.search(r"\b1[6-9]\d\d\b", text) else seconds
