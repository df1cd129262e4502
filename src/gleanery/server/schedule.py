"""When runs start by themselves.

A start is known by its schedule, its region and its local date, and is stored in the transaction that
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
            if known := next((one for one in available_timezones() if one.lower() == wanted), None):
                return known
            raise ValueError("is not a time zone. Name one like America/Chicago") from None

    def starts(self, created: float, now: float) -> tuple[date | None, float]:
        """The date of the last start that was due, and the time of the next."""
        zone, at = ZoneInfo(self.timezone), time_of_day.read(self.at)
        first = datetime.fromtimestamp(created, zone).date()
        first += timedelta(_moment(first, at, zone) < created)
        rounds = (datetime.fromtimestamp(now, zone).date() - first).days // self.days
        last = first + timedelta(rounds * self.days)
        last -= timedelta(self.days * (_moment(last, at, zone) > now))
        return last if last >= first else None, _moment(max(last + timedelta(self.days), first), at, zone)


def save_plan(db: Db, name: str, plan: ScheduleSpec, now: float) -> None:
    """New times count from now, or they would look like a start that was missed."""
    old, new = schedules.every(db).get(name), plan.model_dump(exclude={"name"})
    if old and any(old.plan[key] != new[key] for key in ("at", "timezone", "days")):
        schedules.remove(db, name)
    schedules.save(db, name, new, now)


def next_start(db: Db, schedule: Schedule, now: float) -> float:
    """A date has one start, even if its time was changed after it."""
    plan = ScheduleSpec.model_validate(schedule.plan)
    _, due = plan.starts(schedule.created, now)
    day, later = plan.starts(schedule.created, due)
    return later if schedules.started(db, schedule.name, str(day)) else due


class Hours(NamedTuple):
    zone: ZoneInfo
    start: time
    stop: time

    def window(self, now: float) -> tuple[date, float] | None:
        """The date that the open window began on, and the time that it closes."""
        today = datetime.fromtimestamp(now, self.zone).date()
        for day in (today, today - timedelta(1)):
            opens = _moment(day, self.start, self.zone)
            closes = _moment(day + timedelta(self.stop <= self.start), self.stop, self.zone)
            if closes <= opens:  # the clocks went forward, past the whole window
                closes = opens + 3600
            if opens <= now < closes:
                return day, closes
        return None


def _moment(day: date, at: time, zone: ZoneInfo) -> float:
    """A time that the clocks skip comes that much later, and one that they repeat counts the first time."""
    return datetime.combine(day, at, zone).timestamp()


class Timetable:
    """The hours of a project's regions, read again when a file changes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._stamp = folder, list[tuple[Path, int]]()
        self._retried = 0.0
        self.hours: dict[str, Hours] = {}
        self.problems: dict[str, str] = {}
        self.texts: dict[str, str] = {}  # of the files that were read

    def refresh(self, now: float) -> bool:
        """Whether anything changed. Broken regions are tried each minute, as they may name files anywhere."""
        folder = self._folder
        files = [
            *folder.glob("*.*"),
            *(path for kind in (REGIONS, VENDORS, SCHEMAS) for path in (folder / kind).rglob("*")),
        ]
        stamp = [
            (path, path.stat().st_mtime_ns) for path in files if path.exists() and "sqlite" not in path.suffix
        ]
        is_new = not stamp or stamp != self._stamp or "" in self.problems
        if not is_new and not (self.problems and abs(now - self._retried) >= 60):
            return False
        hours, problems = {} if is_new else dict(self.hours), dict[str, str]()
        try:
            project = Project.open(folder)
            for code in (code for code in project.names(REGIONS) if is_new or code in self.problems):
                try:
                    found = region.load(project, code)
                    hours |= {code: Hours(found.conventions.zone, *found.hours)} if found.hours else {}
                except InputError as error:
                    problems[code] = str(error)
            self.texts = ({} if is_new else self.texts) | project.texts
        except InputError as error:
            problems[""] = str(error)
        has_changed = is_new or problems != self.problems
        self.hours, self.problems, self._stamp, self._retried = hours, problems, stamp, now
        return has_changed


class ScheduleRunner:
    def __init__(self, policy: ServerConfig) -> None:
        self._policy = policy
        self.timetable = Timetable(policy.project) if policy.project else None

    def open_due(self, now: float) -> list[int]:
        """Open the runs that are due, and note what keeps others from starting."""
        opened: list[int] = []
        with Workspace(self._policy.folder) as workspace:
            with workspace.store.read() as db:
                every = schedules.every(db)
            _end_late(workspace, now)
            for schedule in every.values():
                problems: dict[str, str] = {}
                if schedule.name != NIGHTLY:
                    opened += self._recurring(workspace, schedule, now, problems)
                elif self.timetable:
                    opened += self._nightly(workspace, self.timetable, schedule, now, problems)
                else:
                    continue
                if problems != schedule.problems:
                    with workspace.store.write() as db:
                        schedules.set_problems(db, schedule.name, problems)
        return opened

    def _recurring(
        self, workspace: Workspace, schedule: Schedule, now: float, problems: dict[str, str]
    ) -> Iterator[int]:
        """A missed start is made up until the next is due. It waits for a last run that is still going."""
        plan = ScheduleSpec.model_validate(schedule.plan)
        day, _ = plan.starts(schedule.created, now)
        with workspace.store.read() as db:
            last = [runs.get(db, number) for number in schedules.last_runs(db, schedule.name, 1)]
            if (
                day is None
                or schedules.started(db, schedule.name, str(day))
                or (last and last[0].state is runs.State.RUNNING)
            ):
                return
        try:
            opener = plan.order.prepare(workspace, self._policy)
            with workspace.store.write() as db:
                if schedules.started(db, schedule.name, str(day)):
                    return
                number = submissions.open_run(
                    workspace, db, plan.order, opener, self._policy, is_scheduled=True
                )
                schedules.start(db, schedule.name, str(day), [""], number)
            yield number
        except InputError as error:
            problems[""] = str(error)

    def _nightly(
        self,
        workspace: Workspace,
        timetable: Timetable,
        schedule: Schedule,
        now: float,
        problems: dict[str, str],
    ) -> Iterator[int]:
        """Regions with the same window share a run."""
        has_changed = timetable.refresh(now)
        problems |= timetable.problems
        windows: dict[tuple[date, float] | None, set[str]] = defaultdict(set)
        for code, hours in timetable.hours.items():
            windows[hours.window(now)].add(code)
        if not has_changed:  # what kept a region from starting is still wanted in the morning
            problems |= {code: said for code, said in schedule.problems.items() if code in windows[None]}
        for (day, closes), codes in ((window, codes) for window, codes in windows.items() if window):
            with workspace.store.read() as db:
                codes -= schedules.started(db, NIGHTLY, str(day))
            if codes := codes and codes - finalize.end_abandoned(workspace, codes):
                yield from self._open(workspace, str(day), closes, sorted(codes), problems)

    def _open(
        self, workspace: Workspace, day: str, closes: float, codes: list[str], problems: dict[str, str]
    ) -> Iterator[int]:
        order = Ingest(job="ingest", regions=codes)
        try:
            opener = order.prepare(workspace, self._policy, closes)
            with workspace.store.write() as db:
                if schedules.started(db, NIGHTLY, day).intersection(codes):
                    return
                number = submissions.open_run(workspace, db, order, opener, self._policy)
                schedules.start(db, NIGHTLY, day, codes, number)
            yield number
        except InputError as error:
            if len(codes) == 1:
                problems[codes[0]] = str(error)
                return
            middle = len(codes) // 2
            for half in (codes[:middle], codes[middle:]):  # one region must not stop the rest
                yield from self._open(workspace, day, closes, half, problems)


def _end_late(workspace: Workspace, now: float) -> None:
    """A paused run has no process to notice its deadline."""
    with workspace.store.read() as db:
        paused = (run for run in runs.unfinished(db) if run.managed and run.state is runs.State.PAUSED)
        late = {run.id for run in paused if run.deadline and run.deadline <= now}
        codes = {night.region for night in nights.running(db) if night.run in late} if late else set()
    if codes:
        finalize.end_abandoned(workspace, codes)
