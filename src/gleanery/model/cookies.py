"""Cookies by RFC 6265, as an immutable jar that a request hands to its children.

`http.cookiejar` does not fit: it is mutable, reads the clock, and knows no public suffixes.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from gleanery.model import urls

# RFC 6265 section 6.1 asks for at least 4,096 bytes each and 50 for a domain.
MAX_SIZE = 4096
MAX_COUNT = 180

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

# The grammar of dates, from section 5.1.1. A token is tried as each part in this order.
_DATE_DELIMITERS = re.compile(r"[\t -/;-@\[-`{-~]+")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_DATE_PARTS = {
    "time": re.compile(r"(?a)\d\d?:\d\d?:\d\d?(?!\d)"),
    "day": re.compile(r"(?a)\d\d?(?!\d)"),
    "month": re.compile(f"(?ai){'|'.join(_MONTHS)}"),
    "year": re.compile(r"(?a)\d{2,4}(?!\d)"),
}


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
    given = [(key.strip().lower(), text.strip()) for key, _, text in (a.partition("=") for a in rest)]
    attributes = dict(given)

    host = urls.host(url)
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and (not urls.within(host, domain) or (domain != host and urls.is_suffix(domain))):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = urls.path(url).rpartition("/")[0] or "/"
    subdomains = bool(domain) and not urls.is_suffix(domain)
    name, value = name.strip(" \t"), value.strip(" \t")
    return Cookie(name, value, domain or host, path, subdomains, "secure" in attributes, _expiry(given, now))


def merge(jar: Iterable[Cookie], new: Iterable[Cookie], now: float) -> Jar:
    """Return a jar with new cookies. One that is set again keeps its place, and an expired one goes."""
    cookies = {(c.name, c.domain, c.path): c for c in (*jar, *new)}
    return tuple(c for c in cookies.values() if c.expires is None or c.expires > now)


def for_url(jar: Iterable[Cookie], url: str, now: float) -> list[Cookie]:
    """Return the cookies to send to a URL, longest path first and otherwise oldest first."""
    return sorted((c for c in jar if c.goes_to(url, now)), key=lambda c: -len(c.path))


def _expiry(attributes: list[tuple[str, str]], now: float) -> float | None:
    """Return the time of the last valid Max-Age, or else of the last valid Expires."""
    for key, text in reversed(attributes):
        if key == "max-age" and re.fullmatch(r"-?[0-9]{1,18}", text):
            return now + int(text)
    dates = (_date(text) for key, text in reversed(attributes) if key == "expires")
    return next((date for date in dates if date is not None), None)


def _date(text: str) -> float | None:
    """Return the time of a cookie's date, or None if it is not valid. Any time zone in it is ignored."""
    found: dict[str, str] = {}
    for token in _DATE_DELIMITERS.split(text):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match[0]
                break
    if len(found) < len(_DATE_PARTS):
        return None
    if (year := int(found["year"])) < 100:
        year += 1900 if year >= 70 else 2000
    month = _MONTHS.index(found["month"].lower()) + 1
    hour, minute, second = map(int, found["time"].split(":"))
    try:
        moment = datetime(year, month, int(found["day"]), hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp() if year > 1600 else None
