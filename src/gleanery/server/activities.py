"""What a cluster's worker does when Temporal gives it a task."""

import contextlib
import functools
import threading
import time
from pathlib import Path

from gleanery.engine import frontier
from gleanery.inputs import cluster
from gleanery.model.errors import GleaneryError, InputError, UnavailableError, WorkerError
from gleanery.model.progress import log
from gleanery.runners.temporal import ActivityContext, ClusterTask
from gleanery.server import run_process, server_snapshot
from gleanery.server.schedule import ScheduleRunner
from gleanery.server.worker_pool import WorkerPool
from gleanery.store import leases, queues, runs, workspaces
from gleanery.store.database import now
from gleanery.workspace import location
from gleanery.workspace.folder import Workspace

DISPATCH = ClusterTask("dispatch")
POLL = 1.0
ASK_AGAIN = 5.0  # whether a task that is needed still runs
SURVEYED = 1000  # of each rank's queues, the longest overdue
MOST_ATTEMPTS = 6


class Activities:
    def __init__(self, scratch: Path, processes: int) -> None:
        self._scratch, self._processes, self._lease = scratch, processes, cluster.lease()
        self._store = location.new()._replace(id="").open(create=True)
        self._crews: dict[tuple[str, int], WorkerPool] = {}
        self._lock = threading.Lock()
        self._said: dict[str, str] = {}

    def __call__(self, shift: ActivityContext) -> bool:
        duties = {
            "dispatch": self._dispatch,
            "fetch": self._fetch,
            "attend": self._attend,
            "schedule": self._schedule,
        }
        try:
            return duties[shift.task.kind](shift)
        except GleaneryError as error:
            if shift.task.kind != "fetch":  # whose crew has said it
                self._complain(shift.task.kind, error)
            raise

    def close(self) -> None:
        """Commit what was fetched, and hand the queues over."""
        for crew in (crews := list(self._crews.values())):
            crew.dismiss()
        for crew in crews:
            crew.ended.wait(15)

    def _dispatch(self, shift: ActivityContext) -> bool:
        """Start a task for whatever the store has to be done."""
        started: dict[ClusterTask, float] = {}
        while not shift.over.wait(POLL):
            with self._store.read() as db:
                placed = workspaces.placed(db)
            started = {task: when for task, when in started.items() if time.monotonic() < when + ASK_AGAIN}
            for name in placed:
                try:
                    needed = [task for task in self._needs(name) if task not in started]
                except GleaneryError as error:  # one workspace must not hold the others up
                    self._complain(name, error)
                    continue
                shift.start(needed)
                started |= dict.fromkeys(needed, time.monotonic())
        return True

    def _needs(self, name: str) -> set[ClusterTask]:
        with Workspace(self._stand_in(name)) as workspace:
            attended = workspace.locked_runs()
            with workspace.store.read() as db:
                going = [run for run in runs.unfinished(db) if run.placed and run.state is runs.State.RUNNING]
                needs = {ClusterTask("attend", name, run.id) for run in going if run.id not in attended}
                needs |= {ClusterTask("schedule", name)} if server_snapshot.read(db) else set()
                for run in (run for run in going if not frontier.is_over(db, run)):
                    due = queues.due(db, run.id, now(db), ASK_AGAIN, range(queues.SHARES), SURVEYED)
                    needs |= {ClusterTask("fetch", name, run.id, pace.bucket % queues.SHARES) for pace in due}
            if not (needs or going):
                with workspace.store.write() as db:  # looked at again, now that nobody can be placing one
                    if not server_snapshot.read(db) and not any(
                        run.placed and run.state is runs.State.RUNNING for run in runs.unfinished(db)
                    ):
                        workspaces.place(db, name, None, placed=False)
        return needs

    def _fetch(self, shift: ActivityContext) -> bool:
        """Serve one share of a run's buckets for the length of a lease. Then it may go to another worker."""
        task, until = shift.task, time.monotonic() + self._lease
        with self._lock:
            self._crews = {
                key: crew for key, crew in self._crews.items() if crew.error or not crew.ended.is_set()
            }
            if not ((crew := self._crews.get(key := (task.workspace, task.run))) and crew.take(task.share)):
                crew = self._crews[key] = WorkerPool(
                    functools.partial(self._folder, task.workspace), task.run, self._processes
                )
                crew.take(task.share)
        while not (crew.ended.wait(POLL / 2) or shift.over.is_set() or time.monotonic() > until):
            pass
        crew.drop(task.share)
        if crew.error:
            self._give_up(shift, crew.error)
            raise WorkerError(str(crew.error))
        return not crew.ended.is_set()

    def _attend(self, shift: ActivityContext) -> bool:
        """Do a command's part for a run that has none: settle its results, write its files, and end it."""
        try:
            folder = self._folder(shift.task.workspace)
        except InputError as missing:
            self._give_up(shift, missing)
            raise
        process = run_process.start_in_cluster(folder, shift.task.run)
        try:
            with Workspace(folder) as workspace:
                while process.wait() is None and not shift.over.wait(POLL):
                    with workspace.store.read() as db:
                        if not runs.get(db, shift.task.run).placed:
                            return False
            if process.wait():
                self._give_up(
                    shift, error := WorkerError(f"the process for run {shift.task.run} keeps dying.")
                )
                raise error
        finally:
            process.kill()
        return False

    def _schedule(self, shift: ActivityContext) -> bool:
        """Open the runs that are due, by what a server has left in the store."""
        name, scheduler, known = shift.task.workspace, None, None
        with Workspace(self._stand_in(name)) as workspace:
            while not shift.over.is_set():
                with workspace.store.read() as db:
                    if (stored := server_snapshot.read(db)) is None:
                        return False
                    if scheduler is None or stored != known:
                        scheduler, known = (
                            ScheduleRunner(server_snapshot.unpack(db, stored, workspace.folder)),
                            stored,
                        )
                    moment = now(db)
                scheduler.open_due(moment)
                shift.over.wait(ASK_AGAIN)
        return True

    def _give_up(self, shift: ActivityContext, error: Exception) -> None:
        """Pause a run that no worker can do, so that its owner hears of it."""
        task = shift.task
        if shift.attempt >= MOST_ATTEMPTS:
            with Workspace(self._stand_in(task.workspace)) as workspace, workspace.store.write() as db:
                is_running = runs.get(db, task.run).state is runs.State.RUNNING
                if is_running and not leases.workers_of(db, task.workspace, task.run):
                    runs.set_state(db, task.run, runs.State.PAUSED, f"no worker can do it: {error}")

    def _folder(self, name: str) -> Path:
        """The workspace's own, if this machine has it. With segments in S3, it can do without."""
        with self._store.read() as db:
            if (listed := workspaces.get(db, name)) is None:
                raise InputError(
                    f"this worker's store has no workspace {name}. Give each store a namespace of its own."
                )
        with contextlib.suppress(OSError):
            if (found := location.find(Path(listed.folder))) and found.id == name:
                return Path(listed.folder)
        if not listed.segments:
            raise InputError(
                f"{listed.folder}: is not on this worker. Mount it there, or keep segments in S3."
            )
        return self._stand_in(name)

    def _stand_in(self, name: str) -> Path:
        with self._lock:
            if not (folder := self._scratch / name).exists():
                (folder / ".gleanery").mkdir(parents=True)
                location.StoreLocation(name, "", borrowed=True).save(folder)
        return folder

    def _complain(self, about: str, error: Exception) -> None:
        if isinstance(error, UnavailableError):
            return  # whatever waits for that service says so
        if self._said.get(about) != str(error):
            self._said[about] = str(error)
            log.error("%s", error)
