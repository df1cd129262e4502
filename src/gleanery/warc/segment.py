"""A WARC file that one process appends to."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from gleanery.model.capture import CHUNK, Capture, Extent
from gleanery.warc import reader, records
from gleanery.warc.storage import SegmentStorage

MAX_LENGTH = 1_000_000_000  # bytes, after which a worker starts a new segment


class Segment:
    """A new WARC file that is open for writing. `number` is its id in the store."""

    def __init__(self, number: int, storage: SegmentStorage, name: str) -> None:
        self.number = number
        self.name = name
        self._storage = storage
        self._file = storage.create(name)
        self.length = 0
        self._write(records.warcinfo(name, time.time()))

    def append(self, capture: Capture) -> Extent:
        """Write a capture's response and request records, and return where the response is."""
        offset = self.length
        digest = str(records.Digest(rest=capture.body))
        self._write(records.response(capture, digest))
        length = self.length - offset
        if capture.sent:
            self._write(records.request(capture))
        return Extent(self.number, offset, length, digest)

    def copy(self, source: Path, offset: int, length: int) -> int:
        """Append records of another segment as they are, and return the offset at which they begin."""
        start, end = self.length, offset + length
        self._write(reader.read_bytes(source, at, min(CHUNK, end - at)) for at in range(offset, end, CHUNK))
        return start

    def sync(self) -> None:
        """Make all that was written durable. The store may commit the new length only after this."""
        self._storage.persist(self.name, self._file)

    def close(self) -> None:
        """Close the file, without syncing it."""
        self._file.close()

    def _write(self, chunks: Iterable[bytes]) -> None:
        self.length += sum(map(self._file.write, chunks))


def new_name(writer: str, number: int) -> str:
    """Return a file name for a writer's new segment, which starts with the current time."""
    return f"{datetime.now(UTC):%Y%m%d%H%M%S}-{writer[-8:]}-{number}.warc.gz"
