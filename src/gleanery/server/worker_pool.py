"""A cluster worker's processes for one run. They serve whatever shares it has been given at the moment."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gleanery.jobs import registry
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.progress import log
from gleanery.runners import local
from gleanery.store import runs
from gleanery.workspace.folder import Workspace

LINGER = 5.0  # with no share, since the next may be on its way


class _DismissedError(Exception):
    pass


class WorkerPool:
    def __init__(self, folder: Callable[[], Path], run: int, processes: int) -> None:
        self.error: Exception | None = None
        self.ended = threading.Event()
        self._shares, self._lock, self._is_leaving = Counter[int](), threading.Lock(), False
        self._needed = self._checked = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(folder, run, processes), daemon=True)
        self._thread.start()

    def take(self, share: int) -> bool:
        """False if it is too late for this crew. One that failed stays a while, to spare another try."""
        with self._lock:
            self._shares[share] += 1
            return not self._is_leaving or (
                self.error is not None and time.monotonic() < self._needed + LINGER
            )

    def drop(self, share: int) -> None:
        with self._lock:
            self._shares[share] -= 1

    def dismiss(self) -> None:
        self._is_leaving = True

    def _run(self, folder: Callable[[], Path], number: int, processes: int) -> None:
        try:
            with Workspace(folder()) as workspace:
                retry_while_unavailable(self._work)(workspace, number, processes)
        except _DismissedError:
            pass
        except Exception as error:
            log.error("run %s: %s", number, error)
            self.error, self._needed = error, time.monotonic()
        self._is_leaving = True
        self.ended.set()

    def _work(self, workspace: Workspace, number: int, processes: int) -> None:
        def tick() -> None:
            with self._lock:
                self._needed = time.monotonic() if +self._shares else self._needed
                self._is_leaving |= time.monotonic() > self._needed + LINGER
            if time.monotonic() > self._checked + 1:
                with workspace.store.read() as db:
                    self._checked, is_ours = time.monotonic(), runs.get(db, number).placed
                self._is_leaving |= not is_ours
            if self._is_leaving:
                raise _DismissedError

        with workspace.store.read() as db:
            run = runs.get(db, number)
        if run.placed and run.state is runs.State.RUNNING:
            work = replace(registry.job(run.job).restore(workspace, run).worker_config, revision=run.revision)
            local.run_workers(workspace, work, tick, processes, self._held)

    def _held(self) -> list[int]:
        with self._lock:
            return list(+self._shares)
