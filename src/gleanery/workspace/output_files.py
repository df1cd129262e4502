"""Views on their way to their names. Each appears whole or not at all, in the order of their writing."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

from gleanery.model.capture import new_id
from gleanery.warc.storage import sync_folder
from gleanery.workspace.folder import Workspace, disk_errors

MOST = 32  # that are open at once


class OutputFiles:
    """Syncing many together costs a third of syncing each by itself. An error discards those that wait."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._written: list[tuple[IO[bytes], str]] = []
        self._held = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        with disk_errors(self._workspace.folder), self._held:
            if error is None:
                self._publish()

    @contextlib.contextmanager
    def write(self, path: str) -> Iterator[IO[bytes]]:
        with disk_errors(self._workspace.folder / path), contextlib.ExitStack() as own:
            yield (file := own.enter_context(self._workspace.held_file(f"{new_id()}.part")))
            file.flush()
            if sys.platform == "linux":  # which starts writing it out
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._held.enter_context(own.pop_all())
        self._written.append((file, path))
        if len(self._written) >= MOST:
            self._publish()

    def _publish(self) -> None:
        written, self._written = self._written, []
        with disk_errors(self._workspace.folder):
            for file, _ in written:
                os.fsync(file.fileno())
        folders = set[Path]()
        for file, path in written:
            with disk_errors(target := self._workspace.folder / path):
                if not target.parent.is_dir():
                    target.parent.mkdir(exist_ok=True)
                    folders.add(target.parent.parent)
                os.replace(file.name, target)  # noqa: PTH105
            folders.add(target.parent)
        for folder in folders:  # or a power cut could undo a name that the store lists as written
            with disk_errors(folder):
                sync_folder(folder)
        self._held.close()
