"""A capture in any web archive, and the line of a CDX index that describes it."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from gleanery.model import urls

PENDING = "pending"  # the status of a capture that a service has promised, and not yet made
CDX_COLUMNS = 7

_UNESCAPED = bytes(set(range(33, 127)) - set(b"#%"))
# The session ids that a key leaves out. Of each kind only the last goes, and the & before it stays.
_SESSIONS_IN_PATH = [
    re.compile(rf"^(.*/)\({token}\)/(?=[^?]+\.aspx)")
    for token in (r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}")
]
_SESSIONS_IN_QUERY = [
    re.compile(f"^(.*){parameter}(?:&|$)")
    for parameter in (
        *(f"{name}=[0-9a-z]{{32}}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]++&cftoken=[^&]++",
    )
]


class Memento(NamedTuple):
    """A capture of a URL in a web archive, as archiving services and meta services return it."""

    url: str
    timestamp: str  # 14 digits, in UTC
    link: str = ""  # where it can be seen
    mime: str = ""
    status: str = ""
    digest: str = ""
    length: str = ""
    note: str = ""  # a warning, such as that it is not ready yet


class RemoteJob(NamedTuple):
    """A request that an outside service has accepted, whose id lets a resumed run avoid sending it again."""

    id: str  # the service's id for the request, or empty if it is not sent yet
    remember: Callable[[str], object]  # stores the id once the service gives it


def cdx_columns(memento: Memento) -> list[str]:
    """Return the columns of a capture's CDX line, which Micrawler writes after a URL in a spec."""
    cells = (memento.timestamp, memento.url, memento.mime, memento.status, memento.digest, memento.length)
    return [surt_key(memento.url), *("".join(str(cell).split()) or "-" for cell in cells)]


def surt_key(url: str) -> str:
    """Return a URL's SURT key, by which Wayback and pywb sort their indexes, as the library `surt` has it."""
    if normalized := urls.fetchable(url):
        host = urls.host(normalized)
        port = urls.authority(normalized).removeprefix(host)
        names = re.sub(r"^www\d*\.", "", host.strip("[]").replace("..", ".").strip(".")).split(".")
        path, _, query = urls.target(normalized).partition("?")
        start, path = f"{_escaped(','.join(reversed(names)))}{port})", _resolved(_escaped(path))
    else:  # such as the URN of a screenshot
        path, _, query = url.partition("#")[0].partition("?")
        start, path = "", _escaped(path)
    path = _without(_SESSIONS_IN_PATH, path.lower()).removesuffix("/") or "/"
    query = _without(_SESSIONS_IN_QUERY, _escaped(query).lower())
    pairs = sorted(query.split("&"), key=lambda pair: pair.split("=", 1))
    return f"{start.lower()}{path}{'?' if query else ''}{'&'.join(pairs)}"


def _without(sessions: list[re.Pattern[str]], text: str) -> str:
    for session in sessions:
        text = session.sub(r"\1", text)
    return text


def _resolved(path: str) -> str:
    """Return a path without empty segments, and without the dot segments that its escapes had hidden."""
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and kept:
            kept.pop()
        elif segment != ".":
            kept.append(segment)
    return re.sub("/+", "/", f"/{'/'.join(kept)}")


def _escaped(text: str) -> str:
    """Return the text with each byte that needs it percent-encoded exactly once."""
    data = text.encode()
    while (plain := unquote_to_bytes(data)) != data:
        data = plain
    return quote(data, safe=_UNESCAPED)
