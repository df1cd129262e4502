"""Reading captures back from a workspace's WARC segments."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from isal import isal_zlib

from gleanery.model.capture import CHUNK, Capture
from gleanery.model.errors import ContentError, DamagedRecordError, MissingSegmentError, WorkspaceError
from gleanery.store import captures
from gleanery.store.database import Store
from gleanery.warc import reader, records
from gleanery.warc.storage import SegmentStorage

_RESTORE = "Restore it from a copy, or see what is lost with gleanery verify."


class CaptureReader(ABC):
    """The methods of `Workspace` that read a capture's records, given its row in the store.

    Those that read a response raise MissingSegmentError or DamagedRecordError if its record is lost.
    """

    store: Store
    scratch: Path

    @property
    @abstractmethod
    def segments(self) -> SegmentStorage: ...

    def load(self, stored: captures.StoredCapture) -> Capture:
        """Return a capture with its body. A revisit record gets the body of the capture that it refers to."""
        with self._checked_segment(stored) as path:
            try:
                capture = reader.read(path, stored.offset, self.scratch)
            except OSError:  # a large body needs a file, and this disk may be full or read-only
                capture = reader.read(path, stored.offset)
            if capture.id != stored.id:
                raise self._damaged(stored, "another record is there")
        if stored.original:
            with self.store.read() as db:
                original = self.load(captures.by_id(db, [stored.original])[stored.original])
            capture.body = original.body
            if capture.head.status == 304:
                capture.head = original.head.refreshed(capture.head)
        return capture

    def load_request(self, stored: captures.StoredCapture) -> bytes:
        """Return the bytes of the request that was sent for a capture, or b"" if they were not recorded."""
        start = stored.offset + stored.length
        with self.segments.local_file(stored.segment or "", start) as path:
            return reader.read_request(path, start, stored.id)

    def load_record(self, stored: captures.StoredCapture) -> bytes:
        """Return a capture's response record as one gzip member. A revisit is made into a full record."""
        if stored.original:
            return b"".join(records.response(self.load(stored), stored.digest))
        with self._checked_segment(stored) as path:
            return reader.read_bytes(path, stored.offset, stored.length)

    def load_page(self, stored: captures.StoredCapture) -> tuple[bytes, bytes]:
        """Return a capture's response record, as one gzip member, and its decoded body."""
        if stored.segment and not stored.original:  # decompressing the record checks it, so one pass will do
            with (
                contextlib.suppress(WorkspaceError, ContentError),
                self.segments.local_file(
                    stored.segment, stored.offset, stored.offset + stored.length
                ) as path,
            ):
                record = reader.read_bytes(path, stored.offset, stored.length)
                return record, reader.decoded_body(record)
        record = self.load_record(
            stored
        )  # this resolves a revisit, and says what is wrong with a damaged record
        return record, reader.decoded_body(record)

    @contextlib.contextmanager
    def _checked_segment(self, stored: captures.StoredCapture) -> Iterator[Path]:
        """Yield the path of a capture's segment, after checking that its record is intact."""
        if not stored.segment:
            raise WorkspaceError(f"capture {stored.id} has no record.")
        with self.segments.local_file(stored.segment, stored.offset, stored.offset + stored.length) as path:
            if (exists := path.exists()) and _is_intact(path, stored.offset, stored.length):
                yield path
                return
        if exists:
            raise self._damaged(stored, "the record is changed or cut short")
        raise MissingSegmentError(f"{self.segments.address(stored.segment)}: is missing. {_RESTORE}")

    def _damaged(self, stored: captures.StoredCapture, cause: str) -> DamagedRecordError:
        address = self.segments.address(stored.segment or "")
        return DamagedRecordError(f"{address}: damaged at offset {stored.offset}: {cause}. {_RESTORE}")


def _is_intact(path: Path, offset: int, length: int) -> bool:
    """Return whether a gzip member matches its checksum, which a reader that stops early never sees."""
    decompressor = isal_zlib.decompressobj(31)
    end = offset + length
    if path.stat().st_size < end:
        return False
    try:
        for at in range(offset, end, CHUNK):
            decompressor.decompress(reader.read_bytes(path, at, min(CHUNK, end - at)), CHUNK)
            while decompressor.unconsumed_tail and not decompressor.eof:
                decompressor.decompress(decompressor.unconsumed_tail, CHUNK)
        decompressor.flush()
    except isal_zlib.error:  # type: ignore[misc]
        return False
    return bool(decompressor.eof)
