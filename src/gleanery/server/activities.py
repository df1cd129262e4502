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
from gleanery.store import inbox, leases, queues, runs, workspaces
from gleanery.store.database import Db, now
from gleanery.workspace import location
from gleanery.workspace.folder import Workspace

DISPATCH = ClusterTask("dispatch")
POLL = 1.0  # seconds
RECHECK_AFTER = 5.0  # seconds between checks of the schedules, and that a needed task is running
MAX_QUEUES = 1000  # of each rank that the dispatcher looks at, the longest overdue first
MAX_ATTEMPTS = 6


class Activities:
    """A cluster worker's activity: call it to do a task, and it returns whether to repeat that task.

    `scratch` is a folder for temporary workspaces, and `processes` the number of workers for each run.
    """

    def __init__(self, scratch: Path, processes: int) -> None:
        self._scratch = scratch
        self._processes = processes
        self._lease = cluster.lease()
        self._store = location.new()._replace(id="").open(create=True)
        self._pools: dict[tuple[str, int], WorkerPool] = {}
        self._lock = threading.Lock()
        self._last_errors: dict[str, str] = {}

    def __call__(self, context: ActivityContext) -> bool:
        methods = {
            "dispatch": self._dispatch,
            "fetch": self._fetch,
            "attend": self._supervise_run,
            "schedule": self._schedule,
        }
        try:
            return methods[context.task.kind](context)
        except GleaneryError as error:
            if context.task.kind != "fetch":  # a WorkerPool has logged its error already
                self._log_once(context.task.kind, error)
            raise

    def close(self) -> None:
        """Stop the worker processes, which commit what they fetched and release their leases."""
        pools = list(self._pools.values())
        for pool in pools:
            pool.stop()
        for pool in pools:
            pool.ended.wait(15)

    def _dispatch(self, context: ActivityContext) -> bool:
        """Keep starting the tasks that the store's workspaces need, until this task is cancelled."""
        started: dict[ClusterTask, float] = {}
        while not context.cancelled.wait(POLL) and not context.is_outdated:
            self._store.end_frozen_writers()  # each run's process does so too, but may be the frozen one
            with self._store.read() as db:
                placed = workspaces.placed_ids(db)
            started = {
                task: when for task, when in started.items() if time.monotonic() < when + RECHECK_AFTER
            }
            for name in placed:
                try:
                    needed = [task for task in self._needed_tasks(name) if task not in started]
                except GleaneryError as error:  # one workspace must not hold the others up
                    self._log_once(name, error)
                    continue
                context.start(needed)
                started |= dict.fromkeys(needed, time.monotonic())
        return True

    def _needed_tasks(self, name: str) -> set[ClusterTask]:
        """Return the tasks that a workspace needs, and stop watching a workspace that is idle."""
        with Workspace(self._temporary_folder(name)) as workspace:
            locked = workspace.locked_runs()
            with workspace.store.read() as db:
                running = [
                    run for run in runs.unfinished(db) if run.placed and run.state is runs.State.RUNNING
                ]
                tasks = {ClusterTask("attend", name, run.id) for run in running if run.id not in locked}
                if server_snapshot.read(db):
                    tasks.add(ClusterTask("schedule", name))
                for run in (run for run in running if not frontier.is_over(db, run)):
                    tasks |= {ClusterTask("fetch", name, run.id, share) for share in _due_shares(db, run.id)}
            if not (tasks or running):
                with workspace.store.write() as db:  # check again, while no run can be placed
                    if not server_snapshot.read(db) and not any(
                        run.placed and run.state is runs.State.RUNNING for run in runs.unfinished(db)
                    ):
                        workspaces.set_placed(db, name, None, placed=False)
        return tasks

    def _fetch(self, context: ActivityContext) -> bool:
        """Serve one share of a run's buckets for the length of a lease. Then it may go to another worker."""
        task = context.task
        key = task.workspace, task.run
        until = time.monotonic() + self._lease
        with self._lock:
            self._pools = {
                key: pool for key, pool in self._pools.items() if pool.error or not pool.ended.is_set()
            }
            pool = self._pools.get(key)
            if not (pool and pool.add_share(task.share)):
                pool = self._pools[key] = WorkerPool(
                    functools.partial(self._folder, task.workspace), task.run, self._processes
                )
                pool.add_share(task.share)
        while not (pool.ended.wait(POLL / 2) or context.cancelled.is_set() or time.monotonic() > until):
            pass
        pool.remove_share(task.share)
        if pool.error:
            self._pause_if_hopeless(context, pool.error)
            raise WorkerError(str(pool.error))
        return not pool.ended.is_set()

    def _supervise_run(self, context: ActivityContext) -> bool:
        """Do a command's part for a run that has none: collect its results, write its files, and end it."""
        try:
            folder = self._folder(context.task.workspace)
        except InputError as missing:
            self._pause_if_hopeless(context, missing)
            raise
        process = run_process.start_in_cluster(folder, context.task.run)
        try:
            with Workspace(folder) as workspace:
                while process.wait() is None and not context.cancelled.wait(POLL):
                    with workspace.store.read() as db:
                        if not runs.get(db, context.task.run).placed:
                            return False
            if process.wait():
                error = WorkerError(f"the process for run {context.task.run} keeps dying.")
                self._pause_if_hopeless(context, error)
                raise error
        finally:
            process.kill()
        return False

    def _schedule(self, context: ActivityContext) -> bool:
        """Open the runs that are due, by the snapshot that a server has left in the store."""
        scheduler = None
        unpacked = None
        with Workspace(self._temporary_folder(context.task.workspace)) as workspace:
            while not (context.cancelled.is_set() or context.is_outdated):
                with workspace.store.read() as db:
                    if (snapshot := server_snapshot.read(db)) is None:
                        return False
                    if scheduler is None or snapshot != unpacked:
                        scheduler = ScheduleRunner(server_snapshot.unpack(db, snapshot, workspace.folder))
                        unpacked = snapshot
                    moment = now(db)
                scheduler.open_due(moment)
                context.cancelled.wait(RECHECK_AFTER)
        return True

    def _pause_if_hopeless(self, context: ActivityContext, error: Exception) -> None:
        """Pause a run that no worker can do after many attempts, so that its owner gets an alert."""
        task = context.task
        if context.attempt >= MAX_ATTEMPTS:
            with (
                Workspace(self._temporary_folder(task.workspace)) as workspace,
                workspace.store.write() as db,
            ):
                is_running = runs.get(db, task.run).state is runs.State.RUNNING
                if is_running and not leases.live_workers(db, task.workspace, task.run):
                    runs.set_state(db, task.run, runs.State.PAUSED, f"no worker can do it: {error}")

    def _folder(self, name: str) -> Path:
        """Return a workspace's folder if this machine has it or, with segments in S3, a temporary one."""
        with self._store.read() as db:
            if (row := workspaces.get(db, name)) is None:
                raise InputError(
                    f"this worker's store has no workspace {name}. Give each store a namespace of its own."
                )
        with contextlib.suppress(OSError):
            if (store_location := location.find(Path(row.folder))) and store_location.id == name:
                return Path(row.folder)
        if not row.segments:
            raise InputError(f"{row.folder}: is not on this worker. Mount it there, or keep segments in S3.")
        return self._temporary_folder(name)

    def _temporary_folder(self, name: str) -> Path:
        """Return a folder that opens a workspace's store, and gets no output files."""
        with self._lock:
            if not (folder := self._scratch / name).exists():
                (folder / ".gleanery").mkdir(parents=True)
                location.StoreLocation(name, "", borrowed=True).save(folder)
        return folder

    def _log_once(self, subject: str, error: Exception) -> None:
        if isinstance(error, UnavailableError):
            return  # whatever waits for that service says so
        if self._last_errors.get(subject) != str(error):
            self._last_errors[subject] = str(error)
            log.error("%s", error)


def _due_shares(db: Db, run: int) -> set[int]:
    """Return the shares in which a run has work that is due soon, or entries in the inbox."""
    due = queues.due(db, run, now(db) + RECHECK_AFTER, range(queues.BUCKETS), MAX_QUEUES)
    return {bucket % queues.SHARES for bucket in (*(one.bucket for one in due), *inbox.buckets(db, run))}
