"""Where segments are kept."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol

from gleanery.model.errors import WorkspaceError

_sync = getattr(os, "fdatasync", os.fsync)  # macOS has only the latter


class SegmentStorage(Protocol):
    appends: bool  # otherwise a segment is kept once, whole

    def address(self, name: str) -> str: ...

    def names(self) -> set[str]: ...

    def create(self, name: str) -> IO[bytes]: ...

    def keep(self, name: str, file: IO[bytes]) -> None:
        """Make what was written outlast this machine."""

    def opened(
        self, name: str, start: int = 0, end: int | None = None
    ) -> contextlib.AbstractContextManager[Path]:
        """A local file with at least this range, in its place. There is none if the segment is missing."""

    def cut(self, name: str, length: int) -> None:
        """Drop what a dead writer wrote and never committed."""


class FolderStorage:
    appends = True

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

    def keep(self, name: str, file: IO[bytes]) -> None:
        file.flush()
        _sync(file.fileno())
        if not os.fstat(file.fileno()).st_nlink:  # writes still succeed, and go nowhere
            raise WorkspaceError(
                f"{self.address(name)}: was deleted while it was being written. "
                "See what is lost with gleanery verify. The same command resumes."
            )

    @contextlib.contextmanager
    def opened(self, name: str, start: int = 0, end: int | None = None) -> Iterator[Path]:
        yield self._path / name

    def cut(self, name: str, length: int) -> None:
        path = self._path / name
        if length == 0:
            path.unlink(missing_ok=True)
        elif path.exists() and path.stat().st_size > length:
            with path.open("r+b") as file:
                file.truncate(length)
                _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
