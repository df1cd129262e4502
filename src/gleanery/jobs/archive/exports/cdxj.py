"""The lines of a WACZ file's index, by which replay tools find the response to a request.

Both pywb and ReplayWeb.page add a request's body to its URL as a query, but not in the same way. pywb looks
up a line's key, and ReplayWeb.page its `url` and `requestBody`, so each of those is written for its reader.
"""

import base64
import contextlib
import email
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus, urlencode

from gleanery.jobs.archive.services.memento import surt_key
from gleanery.jobs.archive.specs.spec import timestamp_of
from gleanery.model.capture import Capture, Head

MAX_QUERY = 4096  # characters of a body that pywb looks a request up by

_FORM, _MULTIPART, _JSON = "application/x-www-form-urlencoded", "multipart/form-data", "application/json"
_UNREADABLE = (ValueError, RecursionError)


def line(capture: Capture, digest: str, filename: str, offset: int, length: int) -> str:
    """Return a capture's CDXJ line, with its numbers as strings, as Webrecorder's tools write them."""
    fields = {"url": capture.url, "mime": capture.head.mime, "status": str(capture.head.status)}
    fields |= {"digest": digest, "length": str(length), "offset": str(offset), "filename": filename}
    head, _, body = capture.sent.partition(b"\r\n\r\n")
    method, url = head.partition(b" ")[0].decode(), capture.url
    if method not in ("GET", ""):
        query = _pywb_query(Head(head), body)[:MAX_QUERY] if body and method in ("POST", "PUT") else ""
        url += f"{'&' if '?' in url else '?'}__wb_method={method}{'&' if query else ''}{query}"
        fields |= {"method": method, "requestBody": _replaywebpage_query(Head(head), body)}
    return f"{surt_key(url)} {timestamp_of(capture.time)} {json.dumps(fields)}\n"


def _pywb_query(head: Head, body: bytes) -> str:
    with contextlib.suppress(*_UNREADABLE):
        if head.mime == _FORM:
            return unquote_plus(body.decode())
        if head.mime == _MULTIPART:
            return urlencode([(name, value) for name, value, _ in _parts(head, body)])
        if head.mime.startswith((_JSON, "text/plain")):
            return _numbered([(name, text) for name, text in _leaves(json.loads(body)) if name])
    return "" if head.mime.startswith(_JSON) else _as_base64(body)


def _replaywebpage_query(head: Head, body: bytes) -> str:
    with contextlib.suppress(*_UNREADABLE):
        if head.mime == _FORM:
            return body.decode()
        if head.mime == _MULTIPART:  # it takes the first line of each field's last value
            fields = {name: value for name, value, is_file in _parts(head, body) if value and not is_file}
            return urlencode({name: value.splitlines()[0] for name, value in fields.items()})
        if head.mime in (_JSON, "text/plain"):
            return _numbered([(name, text) for name, text in _leaves(json.loads(body)) if text])
    return "" if head.mime in (_JSON, "text/plain") else _as_base64(body)


def _as_base64(body: bytes) -> str:
    return f"__wb_post_data={base64.b64encode(body).decode()}"


def _parts(head: Head, body: bytes) -> Iterator[tuple[str, bytes, bool]]:
    """Yield the name and the value of each field of a multipart form, and whether it is a file."""
    form = email.message_from_bytes(f"Content-Type: {head.get('content-type')}\r\n\r\n".encode() + body)
    for part in form.walk():
        name, value = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        if isinstance(name, str) and isinstance(value, bytes):
            yield name, value, part.get_filename() is not None


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each scalar of a JSON value as text, with the nearest key above it."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _leaves(child, key)
    elif isinstance(value, float) and value.is_integer():  # as JavaScript writes it
        yield name, str(int(value))
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(pairs: list[tuple[str, str]]) -> str:
    """Return a query in which a name gets a number from its second time on."""
    counts: Counter[str] = Counter()
    numbered = {}
    for name, text in pairs:
        counts[name] += 1
        numbered[f"{name}.{counts[name]}_" if counts[name] > 1 else name] = text
    return urlencode(numbered)
