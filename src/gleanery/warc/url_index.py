"""An index of anyone's WARC files, so that they can answer requests in place of the web."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.errors import ContentError, InputError, WorkspaceError
from gleanery.model.request import Request, Role, fingerprint
from gleanery.warc import reader

_SUFFIXES = (".warc", ".warc.gz")
_BINARY = re.compile(
    rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]"
)  # the bytes that no text has, by the MIME Sniffing standard
_DECODED = (b"%PDF-", b"\xff\xfe", b"\xfe\xff")  # how PDF and UTF-16 start, which do have such bytes
_ENCODING = re.compile(rb"(?im)^(?=content-encoding\s*:)")
_ENOUGH_DECODED = 100_000_000  # bytes
_SUCCESS = 2  # the highest `_Entry.rank`


class _Position(NamedTuple):
    file: int
    offset: int


class _Entry(NamedTuple):
    """A record that can answer a request. Of two entries for one request, the greater is used."""

    rank: int  # 2 for a whole success, 1 for a redirect, 0 for anything else
    time: float
    position: _Position
    revisits: tuple[str, ...] = ()  # for a revisit, keys to look its body up by


class _Response(NamedTuple):
    ids: tuple[str, ...]
    url: str
    rendered: bool
    mime: str
    entry: _Entry


class WarcIndex:
    """The responses in a WARC file, or in all such files under a folder, by request.

    A damaged file is used up to the damage, which `problems` describes. InputError is raised if there is no
    response at all.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(
                f"{path}: there is no such file or folder. Name a WARC file, or a folder of them."
            )
        paths = (
            sorted(file for file in path.rglob("*") if file.name.lower().endswith(_SUFFIXES))
            if path.is_dir()
            else [path]
        )
        self.files = [file.resolve() for file in paths]
        self.problems: list[str] = []
        self._entries: dict[int, _Entry] = {}
        self._bodies: dict[str, _Position] = {}
        self._documents: dict[str, bool] = {}  # whether each is HTML
        for number, file in enumerate(paths):
            self._index(number, file)
        if not self._entries:
            raise InputError(
                " ".join(self.problems) or f"{path}: holds no archived response. Name a WARC file."
            )
        wanted = {key for entry in self._entries.values() for key in entry.revisits}
        self._bodies = {key: position for key, position in self._bodies.items() if key in wanted}

    def pages(self) -> Iterator[str]:
        """Return the URL of each HTML page that was fetched successfully with GET."""
        return (url for url, is_html in self._documents.items() if is_html)

    def documents(self) -> Iterator[str]:
        """Return the same URLs as `pages`, and those of PDFs and plain text."""
        return iter(self._documents)

    def find(self, request: Request, scratch: Path | None = None) -> Capture | None:
        """Return the newest whole success for a request, or else its newest redirect, or else any response.

        A large body is written to the folder `scratch`.
        """
        entry = self._entries.get(request.fingerprint)
        if entry is None and request.role is Role.RENDER:
            # The archive has no rendering, so the page as it was sent must do.
            entry = self._entries.get(fingerprint(request.url.partition("#")[0]))
        if entry is None:
            return None
        capture = self._read(entry.position, scratch)
        if entry.revisits:
            if (position := next(filter(None, map(self._bodies.get, entry.revisits)), None)) is None:
                return None
            complete_revisit(capture, self._read(position, scratch))
        mask_undone_encoding(capture)
        capture.url = request.url
        return capture

    def _read(self, position: _Position, scratch: Path | None) -> Capture:
        return reader.read(self.files[position.file], position.offset, scratch)

    def _index(self, number: int, path: Path) -> None:
        responses: list[_Response] = []
        # The method and body of each request other than GET, by the ids that tie it to its response.
        sent: dict[str, tuple[str, bytes]] = {}
        try:
            for record in reader.scan(path):
                ids = tuple(filter(None, (record.get("WARC-Record-ID"), record.get("WARC-Concurrent-To"))))
                if (url := record.url) is None:
                    continue
                if record.kind == "request":
                    if (method := record.method()) not in ("GET", ""):
                        sent |= dict.fromkeys(ids, (method, b"".join(record.chunks())))
                elif record.kind in ("response", "resource", "revisit", "conversion"):
                    head = record.head()
                    for _ in record.chunks():  # a record that is cut short raises here
                        pass
                    entry = self._entry(record, head.status, _Position(number, record.offset), url)
                    if record.kind != "conversion" or "html" in head.mime:
                        responses.append(_Response(ids, url, record.kind == "conversion", head.mime, entry))
        except WorkspaceError as error:
            self.problems.append(str(error))
        for ids, url, rendered, mime, entry in responses:
            method, body = next(filter(None, map(sent.get, ids)), ("GET", b""))
            key = fingerprint(url, method, body, rendered=rendered)
            self._entries[key] = max(entry, self._entries.get(key, entry))
            if method == "GET" and entry.rank == _SUCCESS and _is_document(url, mime):
                self._documents[url] = "html" in mime or self._documents.get(url, False)

    def _entry(self, record: reader.Record, status: int, position: _Position, url: str) -> _Entry:
        digest = record.get("WARC-Payload-Digest")
        if record.kind == "revisit":
            original = urls.fetchable(record.get("WARC-Refers-To-Target-URI")) or url
            keys = (record.get("WARC-Refers-To"), original if status == 304 else digest or original)
            return _Entry(_SUCCESS if status in (0, 304) else _rank(status), record.time, position, keys)
        rank = 0 if record.get("WARC-Truncated") else _rank(status)
        if rank:
            keys = (record.get("WARC-Record-ID"), digest)
            self._bodies |= dict.fromkeys(filter(None, (*keys, url if rank == _SUCCESS else "")), position)
        return _Entry(rank, record.time, position)


def _is_document(url: str, mime: str) -> bool:
    is_pdf = mime.endswith("pdf") or urls.path(url).lower().endswith(".pdf")
    return "html" in mime or is_pdf or mime in ("text/plain", "text/markdown")


def _rank(status: int) -> int:
    return _SUCCESS if 200 <= status < 300 and status != 206 else int(300 <= status < 400 and status != 304)


def complete_revisit(revisit: Capture, original: Capture) -> None:
    """Give a revisit its original's body, and also its head if it has none that describes that body."""
    if revisit.head.status in (0, 304):
        revisit.head = original.head.refreshed(revisit.head) if revisit.head.status else original.head
    revisit.body = original.body


def mask_undone_encoding(capture: Capture) -> None:
    """Rename the Content-Encoding of a body that was stored decoded, as in CC-NEWS until May 2019."""
    if "content-encoding" not in capture.head.fields:
        return
    start = next(iter(capture.body), b"")[:512]
    if _BINARY.search(start) and not start.startswith(_DECODED):
        return
    try:  # Brotli and deflate have no signature, and may look like text.
        for _ in capture.decoded(_ENOUGH_DECODED):
            pass
    except ContentError:
        capture.head = Head(_ENCODING.sub(b"X-Archive-Orig-", capture.head.raw))


def mark_as_copy(capture: Capture) -> None:
    """Give a capture from another archive a new id that depends on its content, so that it is copied once."""
    digest = hashlib.sha1(f"{capture.id} {capture.url} {capture.time}".encode(), usedforsecurity=False)
    for chunk in capture.body:
        digest.update(chunk)
    capture.copied_from = capture.id if ":" in capture.id else f"urn:uuid:{capture.id}"
    capture.id = str(uuid.UUID(bytes=digest.digest()[:16], version=5))
