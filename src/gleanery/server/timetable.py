"""The hours in which a project's regions may be fetched."""

from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from gleanery.jobs.ingest.definitions import region
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, VENDORS, Project
from gleanery.model.errors import InputError


class Hours(NamedTuple):
    """The daily window in which a region may be fetched, in its local time. It may span midnight."""

    zone: ZoneInfo
    start: time
    stop: time

    def window(self, now: float) -> tuple[date, float] | None:
        """Return the date on which the current window opened and the time it closes, or None outside it."""
        today = datetime.fromtimestamp(now, self.zone).date()
        for day in (today, today - timedelta(1)):
            opens = local_timestamp(day, self.start, self.zone)
            last_day = day + timedelta(1) if self.stop <= self.start else day
            closes = local_timestamp(last_day, self.stop, self.zone)
            if closes <= opens:  # the clocks went forward, past the whole window
                closes = opens + 3600
            if opens <= now < closes:
                return day, closes
        return None


def local_timestamp(day: date, at: time, zone: ZoneInfo) -> float:
    """Return a local time as a timestamp. A skipped time comes later, and a repeated one counts once."""
    return datetime.combine(day, at, zone).timestamp()


class Timetable:
    """The hours of a project's regions, read again when a file changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mtimes: list[tuple[Path, int]] = []
        self._last_read = 0.0
        self.codes: list[str] = []  # of all regions, with or without hours
        self.hours: dict[str, Hours] = {}
        self.problems: dict[str, str] = {}  # by region, or under "" for the whole project
        self.texts: dict[str, str] = {}  # of the files that were read

    def refresh(self, now: float) -> bool:
        """Read the project again if a file has changed, and return whether it or its problems changed.

        A broken region is also tried each minute, since it may depend on a file outside the project.
        """
        folder = self._folder
        files = [
            *folder.glob("*.*"),
            *(path for kind in (REGIONS, VENDORS, SCHEMAS) for path in (folder / kind).rglob("*")),
        ]
        mtimes = [
            (path, path.stat().st_mtime_ns) for path in files if path.exists() and "sqlite" not in path.suffix
        ]
        files_changed = not mtimes or mtimes != self._mtimes or "" in self.problems
        if not files_changed and not (self.problems and abs(now - self._last_read) >= 60):
            return False
        hours = {} if files_changed else dict(self.hours)
        problems: dict[str, str] = {}
        try:
            project = Project.open(folder)
            self.codes = list(project.names(REGIONS))
            for code in (code for code in project.names(REGIONS) if files_changed or code in self.problems):
                try:
                    loaded = region.load(project, code)
                    if loaded.hours:
                        hours[code] = Hours(loaded.conventions.zone, *loaded.hours)
                except InputError as error:
                    problems[code] = str(error)
            self.texts = ({} if files_changed else self.texts) | project.texts
        except InputError as error:
            problems[""] = str(error)
        has_changed = files_changed or problems != self.problems
        self.hours, self.problems = hours, problems
        self._mtimes = mtimes
        self._last_read = now
        return has_changed
