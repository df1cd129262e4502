"""A server's own rounds: open what is due, keep a process on each managed run, and send alerts."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from gleanery.engine import run_status
from gleanery.inputs.access import Access
from gleanery.jobs import registry
from gleanery.jobs.submission import ServerConfig
from gleanery.model.errors import GleaneryError, InputError
from gleanery.model.progress import log
from gleanery.runners import placement
from gleanery.runners.process import Process
from gleanery.server import run_process, server_snapshot, submissions
from gleanery.server.alerts import Alerter, Channel
from gleanery.server.helper_process import HelperProcess
from gleanery.server.schedule import NIGHTLY, ScheduleRunner
from gleanery.server.submissions import AnySubmission
from gleanery.store import nights, runs, schedules
from gleanery.store.runs import State
from gleanery.workspace.folder import Workspace

MOST_DEATHS = 5  # of one run's process, in a row and each within a minute
OPEN_WITHIN = 120  # seconds
RELAUNCH_AFTER = 10
LEAVE_WITHIN = 15


class Supervisor:
    def __init__(self, workspace: Workspace, policy: ServerConfig, channels: dict[str, Channel]) -> None:
        self.workspace, self.policy, self.channels = workspace, policy, channels
        self.scheduler, self.helper = ScheduleRunner(policy), HelperProcess()
        self._alerter = Alerter(workspace, policy.url, channels)
        self._launched: dict[int, tuple[float, Process]] = {}
        self._deaths, self._charter = Counter[int](), dict[str, object]()
        self._lock, self._closing = threading.Lock(), threading.Event()

    def start(self) -> None:
        with self.workspace.store.write() as db:
            if self.policy.project:
                schedules.save(db, NIGHTLY, {}, time.time())
            if not self.policy.cluster:
                server_snapshot.save(db, None, [])
        for seconds, work in (
            (2, lambda now: self.launch()),
            (5, self._hand_over if self.policy.cluster else self.scheduler.open_due),
            (2, self._alerter.tick),
        ):
            threading.Thread(target=self._repeat, args=(seconds, work), daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self.helper.close()

    def submit(self, order: AnySubmission) -> int:
        number = self.helper.call(OPEN_WITHIN, submissions.submit, self.policy, order)
        self.launch()
        return number

    def resume(self, number: int) -> None:
        run, deadline = run_status.unfinished(self.workspace, number), time.monotonic() + LEAVE_WITHIN
        Access.of_reference(number, run.config["access"])
        while run.state is State.PAUSED and number in self.workspace.locked_runs():
            if time.monotonic() > deadline:
                raise InputError(f"run {number} is still pausing. Try again in a moment.")
            time.sleep(0.1)
        with self.workspace.store.write() as db:
            if not (state := runs.get(db, number).state).has_ended:
                if state is State.PAUSED:
                    submissions.check_room(db)
                runs.manage(db, number, run.settings)
                if self.policy.cluster:
                    placement.place(self.workspace, db, number)
                else:
                    runs.place(db, number, placed=False)
                runs.set_state(db, number, State.RUNNING)
        with self._lock:
            if number in self._launched:  # its last process need not be waited out once it has ended
                self._launched[number] = -math.inf, self._launched[number][1]
        self.launch()

    def launch(self) -> None:
        """Also for a run whose process died, or whose machine was restarted."""
        with self._lock:
            attended = self.workspace.locked_runs()
            for number, (when, process) in list(self._launched.items()):
                if (status := process.wait()) is not None and time.monotonic() > when + RELAUNCH_AFTER:
                    self._launched.pop(number, None)
                    self._mourn(number, status != 0 and time.monotonic() < when + 60)
            with self.workspace.store.read() as db:
                ours = [run for run in runs.unfinished(db) if run.managed and not run.placed]
                left = [
                    runs.get(db, number) for number in {night.run for night in nights.running(db)} - attended
                ]
            for run in ours:
                if run.state is State.RUNNING and run.id not in {*attended, *self._launched}:
                    self._launched[run.id] = (
                        time.monotonic(),
                        run_process.start_detached(self.workspace, run.id),
                    )
        for run in left:
            if run.state is State.STOPPED:  # while it was still pausing
                registry.job(run.job).clean_up(self.workspace, run.id)

    def _mourn(self, number: int, died_young: bool) -> None:
        self._deaths[number] = self._deaths[number] + 1 if died_young else 0
        if self._deaths[number] >= MOST_DEATHS:
            del self._deaths[number]
            with self.workspace.store.write() as db:
                if runs.get(db, number).state is State.RUNNING:
                    runs.set_state(
                        db, number, State.PAUSED, f"its process keeps dying. See logs/run-{number}.log"
                    )

    def _hand_over(self, now: float) -> None:
        """Leave the cluster all that it needs to open runs without us."""
        if timetable := self.scheduler.timetable:
            timetable.refresh(now)
        drawn, texts = server_snapshot.take(self.policy, timetable.texts if timetable else {})
        if drawn != self._charter:
            with self.workspace.store.write() as db:
                server_snapshot.save(db, drawn, texts)
                placement.place(self.workspace, db, None)
            self._charter = drawn

    def _repeat(self, seconds: float, work: Callable[[float], object]) -> None:
        said = ""
        while not self._closing.is_set():
            try:
                work(time.time())
            except Exception as error:  # the next round may fare better
                if said != (said := str(error)):
                    log.error("%s", error if isinstance(error, GleaneryError) else repr(error))
            self._closing.wait(seconds)
