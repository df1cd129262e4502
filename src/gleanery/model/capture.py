"""A capture, which is an HTTP exchange as it happened or the failure that took its place."""

import os
import random
import re
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from gleanery.model import content_encoding, urls
from gleanery.model.cookies import MAX_COUNT, Jar, merge, parse
from gleanery.model.failure import Failure

CHUNK = 256 * 1024
IN_MEMORY = 1024 * 1024  # a body of more bytes than this moves to a file
PEEK = 64 * 1024  # how many bytes of a download its handler sees
SCREENSHOT = "urn:view:"  # the prefix of a screenshot's URL, as in Webrecorder's tools
REDIRECTS = (301, 302, 303, 307, 308)  # statuses

_random = random.Random()  # a generator of its own, which no program's random.seed() touches
os.register_at_fork(after_in_child=_random.seed)
_STATUS = re.compile(r"HTTP/[\d.]+ +(\d{3})")
_FOLD = re.compile(r"\r?\n[ \t]+")
_OF_THE_BODY = ("content-", "transfer-encoding")
_CHARSET = re.compile(r"""(?i);\s*charset\s*=\s*["']?([^\s;,"']+)""")


def new_id() -> str:
    """Return a version 7 UUID. These sort by time, so an index of them grows only at its end."""
    text = f"{time.time_ns() // 1_000_000:012x}{_random.getrandbits(72):018x}"
    return f"{text[:8]}-{text[8:12]}-7{text[12:15]}-8{text[15:18]}-{text[18:]}"


def time_of(capture_id: str) -> float:
    """Return the time at which `new_id` made an id, which for a capture is when its reply ended."""
    return int(capture_id[:13].replace("-", ""), 16) / 1000


def mime_of(content_type: str) -> str:
    """Return a Content-Type's media type, also if a server sent it twice or left the semicolon out."""
    return content_type.partition(";")[0].partition(",")[0].strip().partition(" ")[0].lower()


class Head:
    """A response's status line and header fields. Their text is Latin-1, so it holds any byte."""

    __slots__ = ("fields", "raw", "status")

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        text = raw.decode("latin-1")
        first, *lines = (_FOLD.sub(" ", text) if "\n " in text or "\n\t" in text else text).split("\n")
        self.status = int(found[1]) if (found := _STATUS.match(first)) else 0
        self.fields: dict[str, list[str]] = {}
        for line in lines:
            name, colon, value = line.partition(":")
            if colon:
                self.fields.setdefault(name.strip().lower(), []).append(value.strip(" \t\r"))

    @classmethod
    def of_type(cls, content_type: str) -> "Head":
        """Return the head of a 200 with this type, for content that came with no head."""
        return cls(f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode())

    def refreshed(self, reply: "Head") -> "Head":
        """Return this stored head as a cache updates it from a 304 (RFC 9111, section 3.2)."""
        fields = {name: values for name, values in self.fields.items() if name != "set-cookie"}
        fields |= {name: values for name, values in reply.fields.items() if not name.startswith(_OF_THE_BODY)}
        lines = "".join(f"{name}: {value}\r\n" for name, values in fields.items() for value in values)
        return Head(self.raw.splitlines()[0] + f"\r\n{lines}\r\n".encode("latin-1"))

    def get(self, name: str) -> str:
        """Return the last value of the field with this lower-case name, or ""."""
        return self.fields.get(name, ("",))[-1]

    @property
    def mime(self) -> str:
        """The media type, in lower case."""
        return mime_of(self.get("content-type"))

    @property
    def charset(self) -> str | None:
        """The character set that Content-Type names."""
        return found[1] if (found := _CHARSET.search(self.get("content-type"))) else None

    @property
    def location(self) -> str:
        """The target of a redirect, with its bytes escaped as they came, or "" for any other response."""
        redirects = self.status in REDIRECTS
        return urls.escape_bytes(self.get("location").encode("latin-1")) if redirects else ""


class Body:
    """A body's bytes as they came. A large one is kept in a temporary file in `folder`."""

    def __init__(self, chunks: Iterable[bytes] = (), folder: Path | None = None) -> None:
        self.size = 0
        self._folder = folder
        self._parts: list[bytes] = []
        self._file: IO[bytes] | None = None
        for chunk in chunks:
            self.write(chunk)

    @classmethod
    def of_file(cls, descriptor: int) -> "Body":
        """Return the body that another process has in a file. It takes the descriptor over."""
        body = cls()
        body._file, body.size = os.fdopen(descriptor, "rb"), os.fstat(descriptor).st_size
        weakref.finalize(body, body._file.close)
        return body

    @property
    def descriptor(self) -> int | None:
        """The descriptor of its file, or None if it is in memory."""
        return None if self._file is None else self._file.fileno()

    def write(self, chunk: bytes) -> None:
        """Append bytes."""
        self.size += len(chunk)
        self._parts.append(chunk)
        if self.size > IN_MEMORY:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.writelines(self._parts)
            self._file.flush()
            self._parts.clear()

    def __iter__(self) -> Iterator[bytes]:
        if self._file is None:
            if len(self._parts) > 1:
                self._parts = [b"".join(self._parts)]
            yield from self._parts
        else:
            for offset in range(0, self.size, CHUNK):
                yield os.pread(self._file.fileno(), CHUNK, offset)


class Revisit(NamedTuple):
    """The earlier capture that holds the same body."""

    id: str
    url: str
    time: float
    reply: Head  # as it came this time, which may be a 304


@dataclass(slots=True)
class Capture:
    """One request and its response, as they are archived."""

    url: str
    head: Head = field(default_factory=lambda: Head(b""))  # its status is 0 if nothing came
    body: Body = field(default_factory=Body)
    failure: Failure | None = None
    id: str = field(default_factory=new_id)
    time: float = field(default_factory=time.time)
    sent: bytes = b""  # the request, without secrets
    address: str = ""  # the IP address that answered
    truncated: str = ""  # a value of WARC-Truncated
    redacted: tuple[str, ...] = ()  # the header fields that secrets were taken out of
    echoed: tuple[str, ...] = ()  # the response's fields, and "body", that repeated a secret
    rendered_from: str = ""  # the capture that a browser made this one from
    copied_from: str = ""  # the record in another archive that this one repeats
    revisit: Revisit | None = None
    previous: "Capture | None" = None  # an earlier version for the handler to compare, with its content only
    screenshot: "Capture | None" = None  # a rendered page's, which is stored with it
    used: tuple[str, ...] = ()  # the URLs that a rendered page was given, for its handler
    replayed: bool = False  # it was read from an archive, perhaps this workspace's own
    content: bytes = b""  # the decoded body, for the handler; of a download, only its start
    content_size: int = 0  # of the whole decoded body

    @property
    def original_id(self) -> str:
        """The id of the capture whose record holds the body, which is its own unless it is a revisit."""
        return self.revisit.id if self.revisit else self.id

    def decode(self, limit: int, *, start_only: bool = False) -> None:
        """Fill in the content. All of the body is decoded, to see that it is whole. Raise ContentError."""
        parts, self.content_size = [], 0
        for chunk in self.decoded(limit):
            if not start_only or self.content_size < PEEK:
                parts.append(chunk)
            self.content_size += len(chunk)
        self.content = b"".join(parts)[: PEEK if start_only else None]

    def decoded(self, limit: int) -> Iterator[bytes]:
        """Yield the body with its content codings undone. Raise ContentError, also past `limit` bytes."""
        return content_encoding.decode(
            self.body, ",".join(self.head.fields.get("content-encoding", ())), limit
        )

    def cookies(self, jar: Jar) -> Jar:
        """Return a cookie jar, updated by this response's Set-Cookie fields."""
        lines = self.head.fields.get("set-cookie")
        if not lines:
            return jar
        new = filter(None, (parse(line, self.url, self.time) for line in lines))
        return merge(jar, new, self.time)[-MAX_COUNT:]


class Extent(NamedTuple):
    """Where a capture's record lies, and the digest of its body."""

    segment: int
    offset: int
    length: int
    digest: str
