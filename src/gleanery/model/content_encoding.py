"""Content codings, undone in bounded memory. A stream that stops early is an error, not a short page."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import brotli
from isal import igzip_lib

from gleanery.model.errors import ContentError, TooLargeError
from gleanery.model.units import size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"
MAX_LAYERS = 4
_STEP = 256 * 1024
_SLICE = 64 * 1024  # of input, since what follows a member is copied for each
_ERRORS: Any = (igzip_lib.IsalError, brotli.error, zstd.ZstdError)


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _Brotli:
    """Brotli behind the interface that the other decompressors share."""

    eof, needs_input, unused_data = False, True, b""

    def __init__(self) -> None:
        self._inner = brotli.Decompressor()

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        output: bytes = self._inner.process(data, output_buffer_limit=max_length)
        self.eof = self._inner.is_finished()
        self.needs_input = not output and self._inner.can_accept_more_data()
        return output


def _gzip(start: bytes) -> _Decompressor:
    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)


def _deflate(start: bytes) -> _Decompressor:
    # Servers send it with zlib's header and without.
    wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB if wrapped else igzip_lib.DECOMP_DEFLATE)


_CODINGS: dict[str, Callable[[bytes], _Decompressor]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": lambda start: _Brotli(),
    "zstd": lambda start: zstd.ZstdDecompressor(),
}
_NEXT_MEMBER = (b"\x1f", b"\x28")  # how gzip and zstd streams begin; browsers ignore any other tail


def decode(chunks: Iterable[bytes], content_encoding: str, limit: int) -> Iterator[bytes]:
    """Undo the codings that a header names. As in a browser, an unknown name means none."""
    names = [name for part in content_encoding.lower().split(",") if (name := part.strip()) in _CODINGS]
    if len(names) > MAX_LAYERS:
        raise ContentError(f"the body is compressed more than {MAX_LAYERS} times over")
    chunks = _limited(chunks, limit)
    for name in reversed(names):
        chunks = _limited(_undo(chunks, name, max(limit // 1000, 1000)), limit)
    return chunks


def _limited(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        if total > limit:
            raise TooLargeError(f"the body is over the limit of {size(limit)} once decoded")
        yield chunk


def _undo(chunks: Iterable[bytes], name: str, max_members: int) -> Iterator[bytes]:
    """Undo one coding. Joined members are limited, since an empty one costs time but adds no size."""
    stream, members = None, 0
    try:
        for data in (chunk[at : at + _SLICE] for chunk in chunks for at in range(0, len(chunk), _SLICE)):
            while data:
                if stream and stream.eof and not data.startswith(_NEXT_MEMBER):
                    return
                if stream is None or stream.eof:
                    if (members := members + 1) > max_members:
                        raise ContentError(f"the body is made of over {max_members:,} {name} streams")
                    stream = _CODINGS[name](data)
                for piece in itertools.chain([data], itertools.repeat(b"")):
                    yield stream.decompress(piece, _STEP)
                    if stream.eof or stream.needs_input:
                        break
                data = stream.unused_data if stream.eof else b""
    except _ERRORS as error:
        raise ContentError(f"the body is labelled {name} but is not valid {name}") from error
    if stream and not stream.eof:
        raise ContentError(f"the body is labelled {name} but is not a whole {name} stream")
