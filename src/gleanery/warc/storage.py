"""The interface to the place where segments are kept, and its implementation for a local folder."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol

from gleanery.model.errors import WorkspaceError

_sync = getattr(os, "fdatasync", os.fsync)  # macOS has only the latter


class SegmentStorage(Protocol):
    """A place that keeps segments by name."""

    can_append: bool  # whether a segment can grow after `persist`, or is stored once and whole

    def address(self, name: str) -> str:
        """Return a segment's path or URL, for messages."""

    def names(self) -> set[str]:
        """Return the names of all stored segments."""

    def create(self, name: str) -> IO[bytes]:
        """Return a file to write a new segment to. Nothing in it is durable before `persist`."""

    def persist(self, name: str, file: IO[bytes]) -> None:
        """Make all that was written to a segment's file durable, so that it survives a power cut."""

    def local_file(
        self, name: str, start: int = 0, end: int | None = None
    ) -> contextlib.AbstractContextManager[Path]:
        """Provide a local file that has at least this range of a segment, at the same offsets.

        If the segment is missing, no file exists at the path.
        """

    def truncate(self, name: str, length: int) -> None:
        """Cut a segment back to its committed length, and delete it if that is 0."""


class FolderStorage:
    """A SegmentStorage in a local folder."""

    can_append = True

    def __init__(self, path: Path) -> None:
        self._path = path

    def address(self, name: str) -> str:
        return str(self._path / name)

    def names(self) -> set[str]:
        return {path.name for path in self._path.glob("*.warc.gz")}

    def create(self, name: str) -> IO[bytes]:
        self._path.mkdir(exist_ok=True)
        file = (self._path / name).open("xb", buffering=1024 * 1024)
        sync_folder(self._path)
        return file

    def persist(self, name: str, file: IO[bytes]) -> None:
        file.flush()
        _sync(file.fileno())
        if not os.fstat(file.fileno()).st_nlink:  # writes still succeed, and go nowhere
            raise WorkspaceError(
                f"{self.address(name)}: was deleted while it was being written. "
                "See what is lost with gleanery verify. The same command resumes."
            )

    @contextlib.contextmanager
    def local_file(self, name: str, start: int = 0, end: int | None = None) -> Iterator[Path]:
        yield self._path / name

    def truncate(self, name: str, length: int) -> None:
        path = self._path / name
        if length == 0:
            path.unlink(missing_ok=True)
        elif path.exists() and path.stat().st_size > length:
            with path.open("r+b") as file:
                file.truncate(length)
                _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the creation, renaming and deletion of a folder's files durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
