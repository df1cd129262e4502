"""The progress within one region's night: downloading, reading, converting, matching and writing."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

INTERVAL = 0.25  # seconds between two reports


class Phases:
    """Passes reports on to `show`, a few times a second at most. A night that is soon over shows none."""

    def __init__(self, show: Callable[[str], object] | None = None, region: str = "") -> None:
        self._show, self._region = show, region
        self._due = time.monotonic() + INTERVAL
        self.has_shown = False
        self.error: Exception | None = None  # what `show` has raised, which is no fault of the night's

    def report(self, action: str, done: int, total: int, unit: str = "rows") -> None:
        """Report something like "matching 5,000 of 20,000 rows". A total of 0 is not known."""
        if self._show and time.monotonic() >= self._due:
            self.announce(f"{action} {done:,}{f' of {total:,}' if total else ''} {unit}")

    def announce(self, text: str) -> None:
        """Report at once what is about to be done, for work that cannot tell how far it has got."""
        if self._show:
            self.has_shown = True
            try:
                self._show(f"{self._region}: {text}")
            except Exception as error:
                self.error = error
                raise
            self._due = time.monotonic() + INTERVAL


SILENT = Phases()


class PhaseFiles:
    """The reports of a run's workers, which reach the command through a file for each region."""

    def __init__(self, scratch: Path, run: int) -> None:
        self._scratch, self._run = scratch, run

    def phases(self, region: str) -> Phases:
        """Return what reports to a region's file, until `end` is called."""
        return Phases(lambda text: self._write(region, text), region)

    def end(self, region: str) -> None:
        """Remove a region's last report."""
        with contextlib.suppress(OSError):
            self._path(region).unlink()

    def clear(self) -> None:
        """Remove the reports that workers have left, as they do when they are killed."""
        for path in self._paths():
            with contextlib.suppress(OSError):
                path.unlink()

    def read(self) -> Iterator[str]:
        """Yield the last report of each region that has one."""
        for path in self._paths():
            with contextlib.suppress(OSError):
                yield path.read_text("utf-8")

    def _paths(self) -> list[Path]:
        return sorted(self._scratch.glob(f"{self._run}.*.phase"))

    def _path(self, region: str) -> Path:
        return self._scratch / f"{self._run}.{region}.phase"

    def _write(self, region: str, text: str) -> None:
        with contextlib.suppress(OSError):  # no page may fail for the sake of its progress
            (new := self._path(region).with_suffix(f".{os.getpid()}")).write_text(text, "utf-8")
            new.replace(self._path(region))
