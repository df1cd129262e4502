"""The writing of WARC 1.1 records, each as a gzip member of its own."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator

from isal import isal_zlib

from gleanery.model.capture import IN_MEMORY, SCREENSHOT, Capture, Head, new_id
from gleanery.model.units import iso
from gleanery.model.version import VERSION

_GZIP = 31  # zlib's wbits for the gzip format
_SMALL = 1500  # bytes. A record up to this size is not worth Huffman tables of its own
_PROFILE = "http://netpreserve.org/warc/1.1/revisit/"
_BASE32_PAIRS = list(map("".join, itertools.product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)))
_FRAMING = re.compile(rb"(?im)^(?=(?:transfer-encoding|content-length)\s*:)")


def urn(capture_id: str) -> str:
    """Return a record's id in the form that WARC headers use."""
    return f"<urn:uuid:{capture_id}>"


class Digest:
    """A SHA-1 digest of `start` and then `rest`. It prints in base 32, as other archives write it."""

    def __init__(self, start: bytes = b"", rest: Iterable[bytes] = ()) -> None:
        self._hash = hashlib.sha1(start, usedforsecurity=False)
        for chunk in rest:
            self.update(chunk)

    def update(self, chunk: bytes) -> None:
        """Add bytes to what is hashed."""
        self._hash.update(chunk)

    def __str__(self) -> str:
        number = int.from_bytes(self._hash.digest())  # base64.b32encode takes longer than hashing a page
        return "sha1:" + "".join([_BASE32_PAIRS[number >> shift & 1023] for shift in range(150, -1, -10)])


def warcinfo(filename: str, now: float, record_id: str = "") -> Iterator[bytes]:
    """Return the compressed warcinfo record that a file starts with, in chunks."""
    block = f"software: gleanery/{VERSION}\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n".encode()
    fields = {"WARC-Filename": filename, "Content-Type": "application/warc-fields"}
    return _record("warcinfo", record_id or new_id(), now, fields, block)


def response(capture: Capture, payload_digest: str) -> Iterator[bytes]:
    """Return the compressed record that has the capture's id, in chunks.

    It is a response or a revisit, except that a rendered page is a conversion and a screenshot is a resource.
    """
    fields = {
        "WARC-Target-URI": capture.url,
        "WARC-IP-Address": capture.address,
        "WARC-Truncated": capture.truncated,
        "Gleanery-Redacted": _redacted_in_response(capture),
        "Gleanery-Copied-From": capture.copied_from,
    }
    body, size = capture.body, capture.body.size
    if capture.rendered_from or capture.url.startswith(SCREENSHOT):
        fields["WARC-Refers-To"] = capture.rendered_from and urn(capture.rendered_from)
        fields["Content-Type"] = capture.head.get("content-type")
        kind = "conversion" if capture.rendered_from else "resource"
        return _record(kind, capture.id, capture.time, fields, b"", body, size)
    fields |= {"WARC-Payload-Digest": payload_digest, "Content-Type": "application/http; msgtype=response"}
    if not (original := capture.revisit):
        return _record("response", capture.id, capture.time, fields, _head(capture.head, size), body, size)
    was_sent = original.reply.status != 304
    fields |= {
        "WARC-Profile": _PROFILE + ("identical-payload-digest" if was_sent else "server-not-modified"),
        "WARC-Refers-To": urn(original.id),
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Refers-To-Date": iso(original.time, "milliseconds"),
        "WARC-Truncated": "length" if was_sent else "",
    }
    return _record(
        "revisit", capture.id, capture.time, fields, _head(original.reply, size if was_sent else 0)
    )


def block(capture: Capture) -> Iterator[bytes]:
    """Yield the block that a capture's record holds, or would hold if it were not a revisit."""
    if not (capture.rendered_from or capture.url.startswith(SCREENSHOT)):
        yield _head(capture.head, capture.body.size)
    yield from capture.body


def request(capture: Capture, record_id: str = "") -> Iterator[bytes]:
    """Return the compressed record of the request that was sent for a capture, in chunks."""
    fields = {
        "WARC-Target-URI": capture.url,
        "WARC-Concurrent-To": urn(capture.id),
        "Gleanery-Redacted": ", ".join(name for name in capture.redacted if name != "set-cookie"),
        "Content-Type": "application/http; msgtype=request",
    }
    return _record("request", record_id or new_id(), capture.time, fields, capture.sent)


def _redacted_in_response(capture: Capture) -> str:
    renewed = ("set-cookie",) if "set-cookie" in capture.redacted else ()
    return ", ".join(dict.fromkeys(renewed + capture.echoed)) if renewed or capture.echoed else ""


def _head(head: Head, size: int) -> bytes:
    """Return the head as it came, with its framing headers corrected if they do not fit the stored body.

    Bodies are stored without chunks, and heads end their lines with CRLF: the one form whose digests warcio
    and FastWARC agree on.
    """
    length = str(size)
    raw = head.raw if head.raw.endswith(b"\r\n\r\n") else re.sub(rb"\r?\n", b"\r\n", head.raw)
    if "transfer-encoding" not in head.fields and head.get("content-length") in ("", length):
        return raw
    return (
        _FRAMING.sub(b"X-Archive-Orig-", raw.rstrip(b"\r\n"))
        + f"\r\nContent-Length: {length}\r\n\r\n".encode()
    )


def _record(
    kind: str,
    record_id: str,
    time: float,
    fields: dict[str, str],
    start: bytes,
    body: Iterable[bytes] = (),
    body_size: int = 0,
) -> Iterator[bytes]:
    header = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {urn(record_id)}\r\n"
        f"WARC-Date: {iso(time, 'milliseconds')}\r\n"
        + "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value)
        + f"WARC-Block-Digest: {Digest(start, body)}\r\nContent-Length: {len(start) + body_size}\r\n\r\n"
    )
    if body_size <= IN_MEMORY:  # compress in one call, since each call releases the GIL
        whole = b"".join([header.encode(), start, *body, b"\r\n\r\n"])
        yield isal_zlib.compress(whole, int(len(whole) > _SMALL), _GZIP)
        return
    gzip = isal_zlib.compressobj(1, wbits=_GZIP)
    yield gzip.compress(header.encode() + start)
    yield from map(gzip.compress, body)
    yield gzip.compress(b"\r\n\r\n") + gzip.flush()
