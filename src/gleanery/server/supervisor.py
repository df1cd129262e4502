"""A server's background work: opening scheduled runs, keeping a process on each managed run, and alerts."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from gleanery.engine import frontier, run_status
from gleanery.inputs.access import Access
from gleanery.jobs import registry
from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import GleaneryError, InputError
from gleanery.model.progress import log
from gleanery.runners import placement
from gleanery.runners.helper_process import HelperProcess
from gleanery.runners.process import Process
from gleanery.server import run_details, run_process, schedule_editing, server_snapshot, submissions
from gleanery.server.alerts import Alerter, Channel
from gleanery.server.schedule import ScheduleRunner
from gleanery.server.schedule_spec import NIGHTLY
from gleanery.server.submissions import Order
from gleanery.store import nights, runs, schedules
from gleanery.store.database import Db
from gleanery.store.runs import State
from gleanery.workspace.folder import Workspace

MAX_DEATHS = 5  # of one run's process, in a row and each within a minute
OPEN_TIMEOUT = 120  # seconds for checking a submission and opening its run
RELAUNCH_AFTER = 10  # the least seconds between two launches for one run
PAUSE_TIMEOUT = 15  # seconds for a paused run's process to exit


class Supervisor:
    """The part of a server that starts and resumes managed runs, and does its periodic work in threads."""

    def __init__(
        self, workspace: Workspace, server_config: ServerConfig, channels: dict[str, Channel]
    ) -> None:
        self.workspace = workspace
        self.server_config = server_config
        self.channels = channels
        self.scheduler = ScheduleRunner(server_config)
        self.helper = HelperProcess()
        self._alerter = Alerter(workspace, server_config.url, channels)
        self._launched: dict[int, tuple[float, Process]] = {}  # by run, with the time of the launch
        self._deaths = Counter[int]()
        self._snapshot: dict[str, object] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def start(self) -> None:
        """Start the threads that launch processes, follow the schedules and send alerts."""
        with self.workspace.store.write() as db:
            if self.server_config.project:
                schedules.save(db, NIGHTLY, {}, time.time())
            if not self.server_config.cluster:
                server_snapshot.save(db, None, [])
        for seconds, work in (
            (2, lambda now: self.launch()),
            (5, self._save_snapshot if self.server_config.cluster else self.scheduler.open_due),
            (2, self._alerter.tick),
        ):
            threading.Thread(target=self._repeat, args=(seconds, work), daemon=True).start()

    def close(self) -> None:
        """Stop the threads and the helper process. The processes of runs go on."""
        self._closing.set()
        self.helper.close()

    def submit(self, order: Order) -> int:
        """Open and launch a run, and return its id. Raise InputError if the order is not valid."""
        number = self.helper.call(OPEN_TIMEOUT, submissions.submit, self.server_config, order)
        self.launch()
        return number

    def check(self, submission: Submission) -> None:
        """Raise InputError if a submission could not be started."""
        self.helper.call(OPEN_TIMEOUT, submissions.check, self.server_config, submission)

    def start_schedule(self, name: str) -> int:
        """Open and launch a run of a schedule now, and return its id."""
        number = self.helper.call(OPEN_TIMEOUT, schedule_editing.start_now, self.server_config, name)
        self.launch()
        return number

    def repeat(self, number: int, *, only_failed: bool = False) -> int:
        """Open and launch a run that does another's work again, and return its id."""
        with self.workspace.store.read() as db:
            run = run_details.find(db, number)
            order = submissions.of_run(db, run, self.server_config, only_failed=only_failed)
        return self.submit(order)

    def retry(self, number: int) -> int:
        """Try an ended run's failures again, and return its id, or that of a new run if its job needs one."""
        self._await_exit(number, "ending")
        with self.workspace.store.write() as db:
            run = run_details.find(db, number)
            job = registry.job(run.job)
            if not run.state.has_ended or not job.may_retry(db, run):
                raise InputError(
                    f"run {number} {'has no failure to retry' if run.ended else 'has not ended'}."
                )
            if is_requeued := job.requeue_failures(db, run):
                Access.from_reference(number, run.config["access"])  # raises if its credentials are gone
                submissions.check_room(db)
                frontier.retry_parked(db, run)
                runs.resume(db, number, None)
                self._take_over(db, run)
        if not is_requeued:
            return self.repeat(number, only_failed=True)
        self._launch_at_once(number)
        return number

    def resume(self, number: int) -> None:
        """Resume an unfinished run as a managed one, even if a command started it."""
        run = run_status.unfinished(self.workspace, number)
        Access.from_reference(number, run.config["access"])  # raises if its credentials cannot be read
        if run.state is State.PAUSED:
            self._await_exit(number, "pausing")
        with self.workspace.store.write() as db:
            if not (state := runs.get(db, number).state).has_ended:
                if state is State.PAUSED:
                    submissions.check_room(db)
                self._take_over(db, run)
                runs.set_state(db, number, State.RUNNING)
        self._launch_at_once(number)

    def launch(self) -> None:
        """Start a process for each managed run that should be running and has none, as after a crash."""
        with self._lock:
            locked = self.workspace.locked_runs()
            for number, (launched_at, process) in list(self._launched.items()):
                if (status := process.wait()) is not None and time.monotonic() > launched_at + RELAUNCH_AFTER:
                    self._launched.pop(number, None)
                    self._record_exit(number, status != 0 and time.monotonic() < launched_at + 60)
            with self.workspace.store.read() as db:
                local_runs = [run for run in runs.unfinished(db) if run.managed and not run.placed]
                abandoned = [
                    runs.get(db, number) for number in {night.run for night in nights.running(db)} - locked
                ]
            for run in local_runs:
                if run.state is State.RUNNING and run.id not in {*locked, *self._launched}:
                    process = run_process.start_detached(self.workspace, run.id)
                    self._launched[run.id] = time.monotonic(), process
        for run in abandoned:
            if run.state is State.STOPPED:  # it was stopped while pausing, so nothing has ended its nights
                registry.job(run.job).clean_up(self.workspace, run.id)

    def _await_exit(self, number: int, doing: str) -> None:
        """Wait until no process works on a run that is not running. Raise InputError if that takes long."""
        deadline = time.monotonic() + PAUSE_TIMEOUT
        while number in self.workspace.locked_runs():
            with self.workspace.store.read() as db:
                if runs.get(db, number).state is State.RUNNING:
                    return
            if time.monotonic() > deadline:
                raise InputError(f"run {number} is still {doing}. Try again in a moment.")
            time.sleep(0.1)

    def _take_over(self, db: Db, run: runs.Run) -> None:
        """Make a run a managed one, which is done by this server or by its cluster."""
        runs.set_managed(db, run.id, run.settings)
        if self.server_config.cluster:
            placement.place(self.workspace, db, run.id)
        else:
            runs.set_placed(db, run.id, placed=False)

    def _launch_at_once(self, number: int) -> None:
        with self._lock:
            if number in self._launched:  # a user does not wait for RELAUNCH_AFTER
                self._launched[number] = -math.inf, self._launched[number][1]
        self.launch()

    def _record_exit(self, number: int, crashed_early: bool) -> None:
        """Count the early crashes of a run's process, and pause the run after too many in a row."""
        self._deaths[number] = self._deaths[number] + 1 if crashed_early else 0
        if self._deaths[number] >= MAX_DEATHS:
            del self._deaths[number]
            with self.workspace.store.write() as db:
                if runs.get(db, number).state is State.RUNNING:
                    runs.set_state(
                        db, number, State.PAUSED, f"its process keeps dying. See logs/run-{number}.log"
                    )

    def _save_snapshot(self, now: float) -> None:
        """Store all that the cluster needs to open scheduled runs while this server is down."""
        if timetable := self.scheduler.timetable:
            timetable.refresh(now)
        snapshot, texts = server_snapshot.take(self.server_config, timetable.texts if timetable else {})
        if snapshot != self._snapshot:
            with self.workspace.store.write() as db:
                server_snapshot.save(db, snapshot, texts)
                placement.place(self.workspace, db, None)
            self._snapshot = snapshot

    def _repeat(self, seconds: float, work: Callable[[float], object]) -> None:
        last_error = ""
        while not self._closing.is_set():
            try:
                work(time.time())
            except Exception as error:  # the next round may fare better
                if str(error) != last_error:
                    last_error = str(error)
                    log.error("%s", error if isinstance(error, GleaneryError) else repr(error))
            self._closing.wait(seconds)
