"""A WARC file that one process appends to."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from gleanery.model.capture import CHUNK, Capture, Extent
from gleanery.warc import reader, records
from gleanery.warc.storage import SegmentStorage

FULL = 1_000_000_000


class Segment:
    def __init__(self, number: int, home: SegmentStorage, name: str) -> None:
        self.number, self.name, self._home = number, name, home
        self._file = home.create(name)
        self.length = 0
        self._write(records.warcinfo(name, time.time()))

    def append(self, capture: Capture) -> Extent:
        offset, digest = self.length, str(records.Digest(rest=capture.body))
        self._write(records.response(capture, digest))
        length = self.length - offset
        if capture.sent:
            self._write(records.request(capture))
        return Extent(self.number, offset, length, digest)

    def copy(self, source: Path, offset: int, length: int) -> int:
        """Append records of another segment as they are. Returns where they begin."""
        start, end = self.length, offset + length
        self._write(reader.member(source, at, min(CHUNK, end - at)) for at in range(offset, end, CHUNK))
        return start

    def sync(self) -> None:
        self._home.keep(self.name, self._file)

    def close(self) -> None:
        self._file.close()

    def _write(self, chunks: Iterable[bytes]) -> None:
        self.length += sum(map(self._file.write, chunks))


def new_name(writer: str, number: int) -> str:
    return f"{datetime.now(UTC):%Y%m%d%H%M%S}-{writer[-8:]}-{number}.warc.gz"
