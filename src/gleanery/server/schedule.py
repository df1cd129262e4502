"""Schedules, which open runs at set times.

A start is identified by its schedule, its region and its local date, and is stored in the transaction that
opens its run. So a clock that changes, a restart and a second server all find it done.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from gleanery.jobs.ingest import finalize
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.submission import ServerConfig
from gleanery.model.errors import InputError
from gleanery.server import submissions
from gleanery.server.schedule_spec import NIGHTLY, ScheduleSpec
from gleanery.server.submissions import Order
from gleanery.server.timetable import Timetable
from gleanery.store import nights, runs, schedules
from gleanery.store.schedules import Schedule
from gleanery.workspace.folder import Workspace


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
            with workspace.store.read() as db:
                order = spec.current_order(db)
            order, opener = submissions.prepare(workspace, self._config, order)
            with workspace.store.write() as db:
                if schedules.started_regions(db, schedule.name, str(day)):
                    return
                number = submissions.open_run(workspace, db, order, opener, self._config, is_scheduled=True)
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
                number = submissions.open_run(workspace, db, Order(submission), opener, self._config)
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
