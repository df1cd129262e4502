"""The reading of records from any WARC file."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from pathlib import Path

from fastwarc.warc import ArchiveIterator, WarcRecord
from isal import isal_zlib

from gleanery.model import urls
from gleanery.model.capture import CHUNK, SCREENSHOT, Body, Capture, Head
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.failure import Failure, Kind

MAX_HEAD = 1024 * 1024  # bytes

_GZIP = b"\x1f\x8b"
_INTERIM = re.compile(rb"HTTP/[\d.]+ +10[023]")  # a head that precedes the real one
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,12})[ \t]*(;.*)?\r?\n")


class Record:
    """One record. Its block can be read once, and only until the next record is asked for."""

    def __init__(self, raw: WarcRecord, path: Path, offset: int | None = None) -> None:
        self._raw, self._path = raw, path
        self._unread = raw.content_length
        self.offset = raw.stream_pos if offset is None else offset
        self.kind = self.get("WARC-Type").lower()

    def get(self, name: str) -> str:
        """Return the value of a WARC header, or "" if the record has none."""
        return self._raw.headers.get(name) or ""

    @property
    def url(self) -> str | None:
        """Return the record's normalized target URL, or None if it is not one that gleanery could request."""
        target = self.get("WARC-Target-URI").strip("<>")  # WARC 1.0 had brackets
        if target.startswith(SCREENSHOT):
            return target
        return urls.routed(target) if self.kind == "conversion" else urls.fetchable(target)

    @property
    def time(self) -> float:
        """Return the record's date in Unix seconds, or 0 if it is not valid."""
        return self.date("WARC-Date")

    @property
    def unread(self) -> int:
        """Return how many bytes of the block have not been read."""
        return self._unread

    def date(self, name: str) -> float:
        """Return the date in a WARC header in Unix seconds, or 0 if it is missing or not valid."""
        try:
            date = datetime.fromisoformat(self.get(name))
        except ValueError:
            return 0
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()

    def head(self) -> Head:
        """Read the HTTP head that the block starts with, or make one for a record that has none."""
        if self.kind in ("resource", "conversion"):
            return Head.of_type(self.get("Content-Type"))
        raw = bytearray()
        while len(raw) < MAX_HEAD and (line := self._line()):
            raw += line
            if not line.strip(b"\r\n"):
                if not (self._unread and _INTERIM.match(raw)):
                    break
                raw.clear()
        return Head(bytes(raw))

    def method(self) -> str:
        """Read the head of a request's record, and return its method."""
        return self.head().raw.partition(b" ")[0].decode("latin-1")

    def starts_with_chunk(self) -> bool:
        """Read the line after the head, and return whether it is the size of a chunk."""
        return bool(_CHUNK_SIZE.fullmatch(self._line(100)))

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """Yield the unread part of the block in chunks, or only its next `size` bytes."""
        end = 0 if size is None else max(self._unread - size, 0)
        while self._unread > end:
            with _reading(self._path, self.offset):
                chunk = self._raw.reader.read(min(CHUNK, self._unread - end))
            if not chunk:
                raise damaged(self._path, self.offset, "the record is cut short")
            self._unread -= len(chunk)
            yield chunk

    def capture(self, scratch: Path | None) -> Capture:
        """Read the whole record as a capture. A large body is written to the folder `scratch`."""
        head = self.head()
        body = Body(
            self._dechunked() if "chunked" in head.get("transfer-encoding").lower() else self.chunks(),
            scratch,
        )
        truncated = self.get("WARC-Truncated") if self.kind != "revisit" else ""
        return Capture(
            self.url or "",
            head,
            body,
            Failure(Kind.NOT_ARCHIVED, "the archive holds only a part of it") if truncated else None,
            id=_bare_id(self.get("WARC-Record-ID")),
            time=self.time,
            truncated=truncated,
            rendered_from=_bare_id(self.get("WARC-Refers-To")) if self.kind == "conversion" else "",
            replayed=True,
        )

    def _line(self, limit: int = MAX_HEAD) -> bytes:
        with _reading(self._path, self.offset):
            line = self._raw.reader.readline(limit)
        self._unread -= len(line)
        return line

    def _dechunked(self) -> Iterator[bytes]:
        """Yield a chunked body without its framing, which some archives have removed already."""
        line = self._line()
        while match := _CHUNK_SIZE.fullmatch(line):
            if (size := int(match[1], 16)) == 0:
                return
            yield from self.chunks(size)
            self._line()
            line = self._line()
        yield line
        yield from self.chunks()


class _Prefix(io.RawIOBase):
    """The start of a file, without the tail that a writer may be adding."""

    def __init__(self, file: io.FileIO, end: int) -> None:
        self._file, self._end = file, end

    def read(self, size: int = -1) -> bytes:
        left = max(self._end - self._file.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)


def scan(path: Path, start: int = 0, end: int | None = None) -> Generator[Record]:
    """Yield the records of a file between two offsets. Damage raises WorkspaceError, with its offset."""
    with _reading(path, start):
        file = path.open("rb", buffering=0)
    with file:
        zipped = os.pread(file.fileno(), 2, start) == _GZIP
        file.seek(start)
        source = file if end is None else _Prefix(file, end)
        records = ArchiveIterator(source, parse_http=False, max_header_len=MAX_HEAD)
        last = None
        while True:
            with _reading(path, last.offset if last else start, "at or after" if last else "at"):
                if (raw := next(records, None)) is None:
                    return
            record = Record(raw, path)
            if not record.kind or not record.get("Content-Length"):
                raise damaged(path, record.offset, "the record is cut short")
            if (
                zipped
                and last
                and (record.offset == last.offset or os.pread(file.fileno(), 2, record.offset) != _GZIP)
            ):
                raise WorkspaceError(
                    f"{path}: is gzipped as a whole, not record by record. Unpack it with gunzip."
                )
            last = record
            yield record


def parse(data: bytes, path: Path, offset: int) -> Record:
    """Return the record that some uncompressed bytes start with. `path` and `offset` say where it is from."""
    with _reading(path, offset):
        records = ArchiveIterator(
            io.BytesIO(data), parse_http=False, max_header_len=MAX_HEAD, quirks_mode=True
        )
        if (raw := next(records, None)) is None:
            raise damaged(path, offset, "no record starts here")
    return Record(raw, path, offset)


def read(path: Path, offset: int, scratch: Path | None = None) -> Capture:
    """Return the capture whose record starts at this offset."""
    with contextlib.closing(scan(path, offset)) as records:
        if (record := next(records, None)) is None:
            raise damaged(path, offset, "the file ends here")
        return record.capture(scratch)


def read_request(path: Path, offset: int, capture: str) -> bytes:
    """Return the request that was sent for a capture, or b"" if its record does not start at this offset."""
    with contextlib.closing(scan(path, offset)) as records:
        record = next(records, None)
        return (
            b"".join(record.chunks())
            if record and _bare_id(record.get("WARC-Concurrent-To")) == capture
            else b""
        )


def read_bytes(path: Path, offset: int, length: int) -> bytes:
    """Return these bytes of a file as they are, still compressed. Raise WorkspaceError if it is too short."""
    with _reading(path, offset), path.open("rb", buffering=0) as file:
        data = os.pread(file.fileno(), length, offset)
    if len(data) < length:
        raise damaged(path, offset, "the record is cut short")
    return data


def decoded_body(member: bytes) -> bytes:
    """Return the decoded body from a compressed response record that gleanery wrote.

    Raise ContentError if the record is damaged or the body cannot be decoded.
    """
    try:
        _, head, block = isal_zlib.decompress(member, 31).split(b"\r\n\r\n", 2)
    except (isal_zlib.error, ValueError):  # type: ignore[misc]
        raise ContentError("its record is damaged") from None
    if b"content-encoding" not in head.lower():
        return block[:-4]
    return b"".join(Capture("", Head(head), Body([block[:-4]])).decoded(sys.maxsize))


def damaged(path: Path, offset: int, cause: str) -> WorkspaceError:
    """Return the error to raise for damage at an offset of a file."""
    return WorkspaceError(f"{path}: damaged at offset {offset}: {cause}.")


@contextlib.contextmanager
def _reading(path: Path, offset: int, where: str = "at") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno:
            raise WorkspaceError(f"{path}: cannot be read: {error.strerror}.") from None
        raise WorkspaceError(f"{path}: damaged {where} offset {offset}: {error}.") from None


def _bare_id(record_id: str) -> str:
    return record_id.strip("<>").removeprefix("urn:uuid:")
