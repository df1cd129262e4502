"""Schedules, which open runs at set times.

A start is identified by its schedule, its region and its local date, and is stored in the transaction that
opens its run. So a clock that changes, a restart and a second server all find it done.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator

from gleanery.inputs import time_of_day
from gleanery.jobs.ingest import finalize
from gleanery.jobs.ingest.definitions import region
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, VENDORS, Project
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.submission import Model, ServerConfig
from gleanery.model.errors import InputError
from gleanery.server import submissions
from gleanery.server.submissions import AnySubmission
from gleanery.store import nights, runs, schedules
from gleanery.store.database import Db
from gleanery.store.schedules import Schedule
from gleanery.workspace.folder import Workspace

NIGHTLY = "nightly"  # the schedule of the project's regions


class ScheduleSpec(Model):
    """A run that is started again and again, at a local time of day."""

    order: AnySubmission
    at: str = Field("21:00", description="The time of day.")
    timezone: str = "UTC"
    days: int = Field(1, ge=1, le=3660, description="From one start to the next.")

    @field_validator("at")
    @classmethod
    def _is_a_time(cls, text: str) -> str:
        try:
            return f"{time_of_day.read(text):%H:%M}"
        except ValueError:
            raise ValueError("is not a time of day. Write it like 21:00") from None

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            wanted = name.strip().lower().replace(" ", "_")
            if known := next((zone for zone in available_timezones() if zone.lower() == wanted), None):
                return known
            raise ValueError("is not a time zone. Name one like America/Chicago") from None

    def starts(self, created: float, now: float) -> tuple[date | None, float]:
        """Return the date of the last start that was due, if any, and the time of the next."""
        zone = ZoneInfo(self.timezone)
        at = time_of_day.read(self.at)
        period = timedelta(self.days)
        first = datetime.fromtimestamp(created, zone).date()
        if _timestamp(first, at, zone) < created:
            first += timedelta(1)
        last = first + (datetime.fromtimestamp(now, zone).date() - first) // period * period
        if _timestamp(last, at, zone) > now:
            last -= period
        return last if last >= first else None, _timestamp(max(last + period, first), at, zone)


def save_schedule_spec(db: Db, name: str, spec: ScheduleSpec, now: float) -> None:
    """Store a schedule. Changed times count from `now`, or they would look like a missed start."""
    old = schedules.list_all(db).get(name)
    new = spec.model_dump(exclude={"name"})
    if old and any(old.plan[key] != new[key] for key in ("at", "timezone", "days")):
        schedules.remove(db, name)
    schedules.save(db, name, new, now)


def next_start(db: Db, schedule: Schedule, now: float) -> float:
    """Return the time of a schedule's next start. A date has one start, even if its time was changed."""
    spec = ScheduleSpec.model_validate(schedule.plan)
    _, due = spec.starts(schedule.created, now)
    day, later = spec.starts(schedule.created, due)
    return later if schedules.started_regions(db, schedule.name, str(day)) else due


class Hours(NamedTuple):
    """The daily window in which a region may be fetched, in its local time. It may span midnight."""

    zone: ZoneInfo
    start: time
    stop: time

    def window(self, now: float) -> tuple[date, float] | None:
        """Return the date on which the current window opened and the time it closes, or None outside it."""
        today = datetime.fromtimestamp(now, self.zone).date()
        for day in (today, today - timedelta(1)):
            opens = _timestamp(day, self.start, self.zone)
            last_day = day + timedelta(1) if self.stop <= self.start else day
            closes = _timestamp(last_day, self.stop, self.zone)
            if closes <= opens:  # the clocks went forward, past the whole window
                closes = opens + 3600
            if opens <= now < closes:
                return day, closes
        return None


def _timestamp(day: date, at: time, zone: ZoneInfo) -> float:
    """Return a local time as a timestamp. A skipped time comes later, and a repeated one counts once."""
    return datetime.combine(day, at, zone).timestamp()


class Timetable:
    """The hours of a project's regions, read again when a file changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mtimes: list[tuple[Path, int]] = []
        self._last_read = 0.0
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


class ScheduleRunner:
    """The part of a server or a cluster that opens the runs of a workspace's schedules."""

    def __init__(self, server_config: ServerConfig) -> None:
        self._config = server_config
        self.timetable = Timetable(server_config.project) if server_config.project else None

    def open_due(self, now: float) -> list[int]:
        """Open the runs that are due and return their ids. Store the reasons why others cannot start."""
        opened: list[int] = []
        with Workspace(self._config.folder) as workspace:
            with workspace.store.read() as db:
                all_schedules = schedules.list_all(db)
            _end_overdue_nights(workspace, now)
            for schedule in all_schedules.values():
                problems: dict[str, str] = {}
                if schedule.name != NIGHTLY:
                    opened += self._open_recurring(workspace, schedule, now, problems)
                elif self.timetable:
                    opened += self._open_nightly(workspace, self.timetable, schedule, now, problems)
                else:
                    continue
                if problems != schedule.problems:
                    with workspace.store.write() as db:
                        schedules.set_problems(db, schedule.name, problems)
        return opened

    def _open_recurring(
        self, workspace: Workspace, schedule: Schedule, now: float, problems: dict[str, str]
    ) -> Iterator[int]:
        """Open a schedule's run if one is due and its last run is not running.

        A missed start is made up until the next is due.
        """
        spec = ScheduleSpec.model_validate(schedule.plan)
        day, _ = spec.starts(schedule.created, now)
        with workspace.store.read() as db:
            last = [runs.get(db, number) for number in schedules.last_runs(db, schedule.name, 1)]
            if (
                day is None
                or schedules.started_regions(db, schedule.name, str(day))
                or (last and last[0].state is runs.State.RUNNING)
            ):
                return
        try:
            opener = spec.order.prepare(workspace, self._config)
            with workspace.store.write() as db:
                if schedules.started_regions(db, schedule.name, str(day)):
                    return
                number = submissions.open_run(
                    workspace, db, spec.order, opener, self._config, is_scheduled=True
                )
                schedules.record_start(db, schedule.name, str(day), [""], number)
            yield number
        except InputError as error:
            problems[""] = str(error)

    def _open_nightly(
        self,
        workspace: Workspace,
        timetable: Timetable,
        schedule: Schedule,
        now: float,
        problems: dict[str, str],
    ) -> Iterator[int]:
        """Open a run for each open window, with the regions that have not been started in it."""
        has_changed = timetable.refresh(now)
        problems |= timetable.problems
        windows: dict[tuple[date, float] | None, set[str]] = defaultdict(set)
        for code, hours in timetable.hours.items():
            windows[hours.window(now)].add(code)
        if not has_changed:  # keep the reason why a region did not start, even after its window closes
            problems |= {
                code: problem for code, problem in schedule.problems.items() if code in windows[None]
            }
        for (day, closes), codes in ((window, codes) for window, codes in windows.items() if window):
            with workspace.store.read() as db:
                codes -= schedules.started_regions(db, NIGHTLY, str(day))
            if codes:
                codes -= finalize.end_abandoned(workspace, codes)
            if codes:
                yield from self._open_regions(workspace, str(day), closes, sorted(codes), problems)

    def _open_regions(
        self, workspace: Workspace, day: str, closes: float, codes: list[str], problems: dict[str, str]
    ) -> Iterator[int]:
        submission = Ingest(job="ingest", regions=codes)
        try:
            opener = submission.prepare(workspace, self._config, closes)
            with workspace.store.write() as db:
                if schedules.started_regions(db, NIGHTLY, day).intersection(codes):
                    return
                number = submissions.open_run(workspace, db, submission, opener, self._config)
                schedules.record_start(db, NIGHTLY, day, codes, number)
            yield number
        except InputError as error:
            if len(codes) == 1:
                problems[codes[0]] = str(error)
                return
            middle = len(codes) // 2
            for half in (codes[:middle], codes[middle:]):  # one broken region must not stop the rest
                yield from self._open_regions(workspace, day, closes, half, problems)


def _end_overdue_nights(workspace: Workspace, now: float) -> None:
    """End the nights of paused runs that are past their deadline, as no process is there to do it."""
    with workspace.store.read() as db:
        paused = (run for run in runs.unfinished(db) if run.managed and run.state is runs.State.PAUSED)
        late = {run.id for run in paused if run.deadline and run.deadline <= now}
        codes = {night.region for night in nights.running(db) if night.run in late} if late else set()
    if codes:
        finalize.end_abandoned(workspace, codes)
