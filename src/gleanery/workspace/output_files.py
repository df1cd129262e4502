"""Writing a workspace's output files, so that each appears whole or not at all, in the order of writing."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

from gleanery.model.capture import new_id
from gleanery.warc.storage import sync_folder
from gleanery.workspace.folder import Workspace, disk_errors

MAX_OPEN = 32  # files that wait to be synced together


class OutputFiles:
    """A writer that syncs output files in batches, which costs a third of syncing each by itself.

    Use it in a `with` statement. An error discards the files that have not been renamed into place.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._written: list[tuple[IO[bytes], str]] = []
        self._open_files = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        with disk_errors(self._workspace.folder), self._open_files:
            if error is None:
                self._publish()

    @contextlib.contextmanager
    def write(self, path: str) -> Iterator[IO[bytes]]:
        """Yield a temporary file that is renamed to `path` in the workspace when its batch is synced."""
        with disk_errors(self._workspace.folder / path), contextlib.ExitStack() as stack:
            file = stack.enter_context(self._workspace.locked_file(f"{new_id()}.part"))
            yield file
            file.flush()
            if sys.platform == "linux":  # this advice makes the kernel start writing the file out
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._open_files.enter_context(stack.pop_all())
        self._written.append((file, path))
        if len(self._written) >= MAX_OPEN:
            self._publish()

    def _publish(self) -> None:
        written, self._written = self._written, []
        with disk_errors(self._workspace.folder):
            for file, _ in written:
                os.fsync(file.fileno())
        folders = set[Path]()
        for file, path in written:
            target = self._workspace.folder / path
            with disk_errors(target):
                if not target.parent.is_dir():
                    target.parent.mkdir(exist_ok=True)
                    folders.add(target.parent.parent)
                os.replace(file.name, target)  # noqa: PTH105
            folders.add(target.parent)
        for folder in folders:  # or a power cut could undo a name that the store lists as written
            with disk_errors(folder):
                sync_folder(folder)
        self._open_files.close()
