"""A capture in any web archive, and the line of a CDX index that describes it."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from gleanery.model import urls

PENDING = "pending"  # the status of a capture that a service has promised, and not yet made
CDX_COLUMNS = 7

_UNESCAPED = bytes(set(range(33, 127)) - set(b"#%"))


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
    """Return a URL's SURT key, by which Wayback and pywb sort their indexes."""
    if (normalized := urls.fetchable(url)) is None:
        return _escaped(url).lower()
    host = urls.host(normalized)
    path, _, query = urls.target(normalized).partition("?")
    port = urls.authority(normalized).removeprefix(host)
    names = reversed(re.sub(r"^www\d*\.", "", host.strip("[].")).split("."))
    path = re.sub(r"/+", "/", _escaped(path)).lower().removesuffix("/") or "/"
    pairs = sorted(_escaped(query).lower().split("&"), key=lambda pair: pair.split("=", 1))
    return f"{','.join(names)}{port}){path}{'?' if query else ''}{'&'.join(pairs)}"


def _escaped(text: str) -> str:
    """Return the text with each byte that needs it percent-encoded exactly once."""
    data = text.encode()
    while (plain := unquote_to_bytes(data)) != data:
        data = plain
    return quote(data, safe=_UNESCAPED)
