"""The little of the PNG format that screenshots need: a chunk of text, and the top rows of pixels."""

import zlib
from collections.abc import Iterator

from isal import isal_zlib

from gleanery.model.units import MB

_SIGNATURE = 8  # bytes
_AFTER_HEADER = 33  # bytes of the signature and of the first chunk, which has the size
_CHANNELS = {2: 3, 6: 4}  # by the header's colour type
_MAX_TEXT = 100 * MB


def with_text(png: bytes, keyword: str, text: str) -> bytes:
    """Return a picture with a compressed text in it, which viewers ignore."""
    chunk = _text_start(keyword) + zlib.compress(text.encode("latin-1"))
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return png[:_AFTER_HEADER] + framed + png[_AFTER_HEADER:]


def split_text(png: bytes, keyword: str) -> tuple[str, bytes]:
    """Return the text that `with_text` added, or an empty one, and the picture as it was before."""
    start, mark = _AFTER_HEADER + 4, _text_start(keyword)
    if not png.startswith(mark, start):
        return "", png
    end = start + 4 + int.from_bytes(png[_AFTER_HEADER:start])
    text = zlib.decompressobj().decompress(png[start + len(mark) : end], _MAX_TEXT)
    return text.decode("latin-1"), png[:_AFTER_HEADER] + png[end + 4 :]


def starts_with(png: bytes, top: bytes) -> bool:
    """Return whether one picture is sure to be the top of another.

    Rows are compared as they are encoded, so this may miss it for pictures from different encoders.
    """
    width, height, form = top[16:20], int.from_bytes(top[20:24]), top[24:29]
    if (png[16:20], png[24:29]) != (width, form) or form[1] not in _CHANNELS:
        return False
    length = height * (1 + int.from_bytes(width) * _CHANNELS[form[1]] * form[0] // 8)
    one, other = (isal_zlib.decompressobj().decompress(b"".join(_data(file)), length) for file in (png, top))
    return one == other


def _text_start(keyword: str) -> bytes:
    return b"zTXt" + keyword.encode() + b"\0\0"


def _data(png: bytes) -> Iterator[bytes]:
    at = _SIGNATURE
    while at < len(png):
        length = int.from_bytes(png[at : at + 4])
        if png[at + 4 : at + 8] == b"IDAT":
            yield png[at + 8 : at + 8 + length]
        at += 12 + length
