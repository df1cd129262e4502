"""The splitting of anyone's WARC file into its records, which goes on after damage.

FastWARC stops at the first damage, and may notice it a record late. So the bounds of each record are found
and its checksum is tested here, and FastWARC parses only records that are known to be whole.
"""

import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from isal import igzip_lib

from gleanery.model.capture import CHUNK
from gleanery.warc import reader
from gleanery.warc.files import WarcFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP, _ZSTD, _PLAIN = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"WARC/"  # how a record starts in each form
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"  # the frame that a .warc.zst may start with
_MAX_DICTIONARY = 32 * 1024 * 1024  # bytes
_READ = 32 * 1024  # bytes at a time. Most records are smaller, and what is read past one is wasted.
_KEPT_START, _KEPT_END = 128 * 1024, 512  # bytes of a record, which hold its headers and its last line
_HEADER = re.compile(rb"WARC/[01]\.\d+\r?\n(?:[^\r\n]+\r?\n)+\r?\n")
_LENGTH = re.compile(rb"(?im)^content-length:[ \t]*(\d{1,18})[ \t]*\r?$")
_ERRORS: Any = (igzip_lib.IsalError, zstd.ZstdError)
_CUT_SHORT, _NO_RECORD = "the record is cut short", "no record starts here"


class Span(NamedTuple):
    """A whole record. `offset` and `length` are those of its bytes on disk, and the rest is uncompressed."""

    offset: int
    length: int
    start: bytes  # its header and the start of its block
    end: bytes  # the end of its block
    size: int  # of its block


class Damage(NamedTuple):
    """A place from which nothing can be read up to the next record."""

    offset: int
    cause: str


class NotSeekable(Exception):  # noqa: N818
    """The file's records are compressed together, so it must be unpacked before one can be read by itself."""


class _Damaged(Exception):  # noqa: N818
    pass


class Splitter:
    """Reads a file that is plain, or compressed with gzip or Zstandard. It is given the file, opened."""

    def __init__(self, file: IO[bytes], warc: WarcFile) -> None:
        self._descriptor, self._warc = file.fileno(), warc
        self._position = warc.start  # where the last gzip member or Zstandard frame ended
        first, name = self._bytes(warc.start, 5), warc.name.lower()
        if first.startswith((_ZSTD, _ZSTD_DICTIONARY)):
            self._magic = _ZSTD
        elif first.startswith(_GZIP):
            self._magic = _GZIP
        else:  # If the first record is damaged, only the name tells the form.
            by_name = _GZIP if name.endswith(".gz") else _ZSTD if name.endswith(".zst") else _PLAIN
            self._magic = _PLAIN if first == _PLAIN else by_name
        has_dictionary = first.startswith(_ZSTD_DICTIONARY)
        self._dictionary = _dictionary(warc.path, warc.start, _age(file)) if has_dictionary else None

    def spans(self) -> Iterator[Span | Damage]:
        """Yield each whole record and each damaged place. Raise NotSeekable if it must be unpacked first."""
        if self._warc.is_deflated:
            raise NotSeekable
        offset = self._warc.start
        while offset < self._warc.end:
            try:
                span = self._plain_span(offset) if self._magic == _PLAIN else self._compressed_span(offset)
            except _Damaged as error:
                yield Damage(offset, str(error))
                offset = self._next_record(offset + 1)
                continue
            if span.start:
                yield span
            offset += span.length

    def read(self, offset: int, length: int) -> bytes:
        """Return a span's whole record, uncompressed. Raise WorkspaceError if it is damaged."""
        if self._magic == _PLAIN:
            return self._bytes(offset, length)
        chunks: list[bytes] = []
        self._position = offset
        try:
            while self._position < offset + length:
                chunks += self._member(self._position)
        except _Damaged as error:
            raise reader.damaged(self._warc.path, offset, str(error)) from None
        return b"".join(chunks)

    def unpack(self, target: IO[bytes]) -> Iterator[int | Damage]:
        """Write the file with one layer of compression undone. Yield how far it has read, and any damage."""
        offset = self._warc.start
        while offset < self._warc.end:
            try:
                for chunk in self._member(offset):
                    target.write(chunk)
                    yield self._position
                offset = self._position
            except _Damaged as error:
                yield Damage(offset, str(error))
                offset = self._warc.end if self._warc.is_deflated else self._next_record(offset + 1)

    def _plain_span(self, offset: int) -> Span:
        start = self._bytes(offset, _READ)
        if blank := len(start) - len(start.lstrip(b"\r\n")):
            return Span(offset, blank, b"", b"", 0)
        if not (bounds := _block_bounds(start) or _block_bounds(start := self._bytes(offset, _KEPT_START))):
            raise _Damaged(_CUT_SHORT)
        first, last = bounds
        after = self._bytes(offset + last, 16)
        if offset + last > self._warc.end:
            raise _Damaged(_CUT_SHORT)
        if not (after.startswith(b"\r\n\r\n") or _PLAIN.startswith(after.lstrip(b"\r\n")[:5])):
            raise _Damaged("the record does not end where it says")
        kept = min(_KEPT_END, last - first)
        length = last + len(after) - len(after.lstrip(b"\r\n"))
        return Span(offset, length, start[:last], self._bytes(offset + last - kept, kept), last - first)

    def _compressed_span(self, offset: int) -> Span:
        """Return the record in the members from `offset` on, or an empty span for a member with none."""
        start = end = after = b""
        size, bounds, self._position = 0, None, offset
        while True:
            size_before = size
            for chunk in self._member(self._position):
                if size and size == size_before and _HEADER.match(chunk):
                    raise _Damaged(_CUT_SHORT)
                if not size:
                    chunk = chunk.lstrip(b"\r\n")
                start += chunk[: max(_KEPT_START - size, 0)]
                bounds = bounds or _block_bounds(start)
                cut = max(bounds[1] - size, 0) if bounds else len(chunk)
                end = (end + chunk[max(min(cut, len(chunk)) - _KEPT_END, 0) : cut])[-_KEPT_END:]
                after += chunk[cut : cut + 16 - len(after)]
                size += len(chunk)
                if after.lstrip(b"\r\n").startswith(_PLAIN):
                    raise NotSeekable
            if not size:
                return Span(offset, self._position - offset, b"", b"", 0)
            if bounds and size >= bounds[1]:
                if rest := after.strip():
                    if _PLAIN.startswith(rest):
                        raise NotSeekable
                    raise _Damaged("the record does not end where it says")
                first, last = bounds
                return Span(offset, self._position - offset, start[:last], end, last - first)

    def _member(self, offset: int) -> Iterator[bytes]:
        """Yield the content of the gzip member or Zstandard frame at an offset, and note where it ends."""
        stream: Any
        if self._warc.is_deflated:
            stream = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)
        elif self._magic == _GZIP:
            stream = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        else:
            stream = zstd.ZstdDecompressor(self._dictionary)
        self._position = offset
        while not stream.eof:
            data = self._bytes(self._position, _READ) if stream.needs_input else b""
            if stream.needs_input and not data:
                raise _Damaged(_CUT_SHORT)
            self._position += len(data)
            try:
                chunk = stream.decompress(data, CHUNK)
            except _ERRORS:
                raise _Damaged("it cannot be decompressed") from None
            if chunk:
                yield chunk
        self._position -= len(stream.unused_data)

    def _next_record(self, offset: int) -> int:
        """Return the offset of the first record from this one on, or else the end of the file."""
        for at in range(offset, self._warc.end, CHUNK):
            data = self._bytes(at, CHUNK + len(self._magic) - 1)
            for match in re.finditer(re.escape(self._magic), data):
                if self._starts_record(at + match.start()):
                    return at + match.start()
        return self._warc.end

    def _starts_record(self, offset: int) -> bool:
        if self._magic == _PLAIN:
            return bool(_HEADER.match(self._bytes(offset, _READ)))
        try:
            return next(self._member(offset), b"").startswith(_PLAIN)
        except _Damaged:
            return False

    def _bytes(self, offset: int, length: int) -> bytes:
        length = min(length, self._warc.end - offset)
        return os.pread(self._descriptor, length, offset) if length > 0 else b""


def _block_bounds(start: bytes) -> tuple[int, int] | None:
    """Return where a record's block starts and ends, or None if more of its header is needed."""
    if not _PLAIN.startswith(start[:5]):
        raise _Damaged(_NO_RECORD)
    if header := _HEADER.match(start):
        if length := _LENGTH.search(header[0]):
            return header.end(), header.end() + int(length[1])
    elif len(start) < _KEPT_START:
        return None
    raise _Damaged("the record's header is not valid")


def _age(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_mtime_ns


@functools.lru_cache(maxsize=8)
def _dictionary(path: Path, offset: int, modified: int) -> "zstd.ZstdDict | None":
    """Return the dictionary of a .warc.zst, or None if it is damaged. `modified` keeps the cache true."""
    with path.open("rb") as file:
        file.seek(offset + len(_ZSTD_DICTIONARY))
        data = file.read(min(int.from_bytes(file.read(4), "little"), _MAX_DICTIONARY))
    try:
        is_compressed = data.startswith(_ZSTD)
        return zstd.ZstdDict(
            zstd.ZstdDecompressor().decompress(data, _MAX_DICTIONARY) if is_compressed else data
        )
    except (zstd.ZstdError, ValueError):
        return None
