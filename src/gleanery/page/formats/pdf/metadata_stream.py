"""Finding a PDF's metadata stream, in a copy that PDFium has written.

Such a copy has only the latest version of each object, none of them encrypted or within an object stream.
"""

import contextlib
import re
import zlib

MAX_BYTES = 16_000_000

_STREAM = re.compile(rb">>\s*stream\r?\n")


def may_be_in(content: bytes) -> bool:
    """Return whether a PDF may have the stream. Its dictionary names its type, and is never compressed."""
    return b"/Metadata" in content or b"/XML" in content


def of_copy(copy: bytes) -> bytes:
    """Return the start of the stream that the catalogue names, and not that of a page or a picture."""
    catalogue = _referred(copy, copy[copy.rfind(b"trailer") :], b"Root")
    stream = _referred(copy, _own_entries(catalogue), b"Metadata")
    if not (start := _STREAM.search(stream)):
        return b""
    data = stream[start.end() :].rpartition(b"\r\nendstream")[0]
    # PDFium has decoded the stream, unless that lacks its type or its subtype.
    if b"/FlateDecode" in stream[: start.start()]:
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj().decompress(data, MAX_BYTES)
    return data[:MAX_BYTES]


def _referred(copy: bytes, dictionary: bytes, key: bytes) -> bytes:
    """Return the object to which an entry of a dictionary refers, or nothing."""
    reference = re.search(rb"/%b (\d{1,10}) 0 R" % key, dictionary)
    start = copy.find(b"\n%b 0 obj\r\n" % reference[1]) if reference else -1
    return copy[start : copy.find(b"\r\nendobj\r\n", start)] if start >= 0 else b""


def _own_entries(dictionary: bytes) -> bytes:
    """Return a dictionary without those within it. A catalogue may hold pages, with metadata of their own."""
    depth, kept = 0, []
    for part in re.finditer(rb"(?s)\((?:[^\\)]|\\.)*+\)?|<<|>>|<[0-9A-Fa-f]*>|[^<>(]+", dictionary):
        depth += (part[0] == b"<<") - (part[0] == b">>")
        if depth == 1 and not part[0].startswith(b"("):
            kept.append(part[0])
    return b"".join(kept)
