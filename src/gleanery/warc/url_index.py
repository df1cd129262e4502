"""Any WARC files, indexed so that they can answer requests in place of the web."""

import hashlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.request import Request, Role, fingerprint
from gleanery.warc import reader

_SUFFIXES = (".warc", ".warc.gz")
_SUCCESS = 2


class _Place(NamedTuple):
    file: int
    offset: int


class _Entry(NamedTuple):
    """Of two for one request, the greater is used."""

    worth: int
    time: float
    place: _Place
    revisits: tuple[str, ...] = ()  # keys of the record that holds its body


class _Response(NamedTuple):
    ids: tuple[str, ...]
    url: str
    rendered: bool
    mime: str
    entry: _Entry


class WarcIndex:
    def __init__(self, path: Path) -> None:
        """Index a file, or all under a folder. What precedes damage is used; the damage is in `problems`."""
        if not path.exists():
            raise InputError(
                f"{path}: there is no such file or folder. Name a WARC file, or a folder of them."
            )
        found = (
            sorted(p for p in path.rglob("*") if p.name.lower().endswith(_SUFFIXES))
            if path.is_dir()
            else [path]
        )
        self.files = [file.resolve() for file in found]
        self.problems: list[str] = []
        self._entries: dict[int, _Entry] = {}
        self._bodies: dict[str, _Place] = {}
        self._pages: dict[str, None] = {}
        for number, file in enumerate(found):
            self._index(number, file)
        if not self._entries:
            raise InputError(
                " ".join(self.problems) or f"{path}: holds no archived response. Name a WARC file."
            )
        wanted = {key for entry in self._entries.values() for key in entry.revisits}
        self._bodies = {key: place for key, place in self._bodies.items() if key in wanted}

    def pages(self) -> Iterator[str]:
        """The URL of each HTML page."""
        return iter(self._pages)

    def find(self, request: Request, scratch: Path | None = None) -> Capture | None:
        """The newest whole success for this request, or else its newest redirect, or else anything."""
        entry = self._entries.get(request.fingerprint)
        if entry is None and request.role is Role.RENDER:
            entry = self._entries.get(
                fingerprint(request.url.partition("#")[0])
            )  # no script can run without its network
        if entry is None:
            return None
        capture = self._read(entry.place, scratch)
        if entry.revisits:
            if (place := next(filter(None, map(self._bodies.get, entry.revisits)), None)) is None:
                return None
            original = self._read(place, scratch)
            if capture.head.status in (0, 304):
                capture.head = original.head
            capture.body = original.body
        capture.url = request.url
        return capture

    def _read(self, place: _Place, scratch: Path | None) -> Capture:
        return reader.read(self.files[place.file], place.offset, scratch)

    def _index(self, number: int, path: Path) -> None:
        responses: list[_Response] = []
        sent: dict[
            str, tuple[str, bytes]
        ] = {}  # requests other than GET, by the ids that tie them to responses
        try:
            for record in reader.scan(path):
                ids = tuple(filter(None, (record.get("WARC-Record-ID"), record.get("WARC-Concurrent-To"))))
                if (url := record.url) is None:
                    continue
                if record.kind == "request":
                    method = record.head().raw.partition(b" ")[0].decode("latin-1")
                    if method not in ("GET", ""):
                        sent |= dict.fromkeys(ids, (method, b"".join(record.rest())))
                elif record.kind in ("response", "resource", "revisit", "conversion"):
                    head = record.head()
                    for _ in record.rest():  # a record that is cut short raises here
                        pass
                    entry = self._entry(record, head.status, _Place(number, record.offset), url)
                    if record.kind != "conversion" or "html" in head.mime:
                        responses.append(_Response(ids, url, record.kind == "conversion", head.mime, entry))
        except WorkspaceError as error:
            self.problems.append(str(error))
        for ids, url, rendered, mime, entry in responses:
            method, body = next(filter(None, map(sent.get, ids)), ("GET", b""))
            key = fingerprint(url, method, body, rendered=rendered)
            self._entries[key] = max(entry, self._entries.get(key, entry))
            if method == "GET" and entry.worth == _SUCCESS and "html" in mime:
                self._pages[url] = None

    def _entry(self, record: reader.Record, status: int, place: _Place, url: str) -> _Entry:
        digest = record.get("WARC-Payload-Digest")
        if record.kind == "revisit":
            original = urls.fetchable(record.get("WARC-Refers-To-Target-URI")) or url
            keys = (record.get("WARC-Refers-To"), original if status == 304 else digest or original)
            return _Entry(_SUCCESS if status in (0, 304) else _worth(status), record.time, place, keys)
        worth = 0 if record.get("WARC-Truncated") else _worth(status)
        if worth:
            keys = (record.get("WARC-Record-ID"), digest)
            self._bodies |= dict.fromkeys(filter(None, (*keys, url if worth == _SUCCESS else "")), place)
        return _Entry(worth, record.time, place)


def _worth(status: int) -> int:
    return _SUCCESS if 200 <= status < 300 and status != 206 else int(300 <= status < 400 and status != 304)


def as_copy(capture: Capture) -> None:
    """Give another archive's record an id of ours, the same each time, so that it is copied once."""
    digest = hashlib.sha1(f"{capture.id} {capture.url} {capture.time}".encode(), usedforsecurity=False)
    for chunk in capture.body:
        digest.update(chunk)
    capture.copied_from = capture.id if ":" in capture.id else f"urn:uuid:{capture.id}"
    capture.id = str(uuid.UUID(bytes=digest.digest()[:16], version=5))
