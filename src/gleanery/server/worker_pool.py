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

LINGER = 5.0  # seconds that a pool stays with no share, since the next may be on its way


class _StopError(Exception):
    """Raised from `tick` to stop the pool's processes."""


class WorkerPool:
    """The worker processes of one run on this machine, supervised from a thread.

    `ended` is set when they have stopped, and `error` holds the cause if they failed.
    """

    def __init__(self, find_folder: Callable[[], Path], run: int, processes: int) -> None:
        self.error: Exception | None = None
        self.ended = threading.Event()
        self._shares = Counter[int]()
        self._lock = threading.Lock()
        self._is_stopping = False
        self._last_needed = self._last_checked = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(find_folder, run, processes), daemon=True)
        self._thread.start()

    def add_share(self, share: int) -> bool:
        """Have the processes serve a share, and return False if the pool is stopping and a new one is needed.

        A pool that failed accepts shares for a little longer, so that each does not repeat the failure.
        """
        with self._lock:
            self._shares[share] += 1
            return not self._is_stopping or (
                self.error is not None and time.monotonic() < self._last_needed + LINGER
            )

    def remove_share(self, share: int) -> None:
        """Stop serving a share that `add_share` added."""
        with self._lock:
            self._shares[share] -= 1

    def stop(self) -> None:
        """Ask the processes to commit what they have and exit. This does not wait for them."""
        self._is_stopping = True

    def _run(self, find_folder: Callable[[], Path], number: int, processes: int) -> None:
        try:
            with Workspace(find_folder()) as workspace:
                retry_while_unavailable(self._work)(workspace, number, processes)
        except _StopError:
            pass
        except Exception as error:
            log.error("run %s: %s", number, error)
            self._last_needed = time.monotonic()
            self.error = error
        self._is_stopping = True
        self.ended.set()

    def _work(self, workspace: Workspace, number: int, processes: int) -> None:
        def tick() -> None:
            with self._lock:
                if any(count > 0 for count in self._shares.values()):
                    self._last_needed = time.monotonic()
                self._is_stopping |= time.monotonic() > self._last_needed + LINGER
            if time.monotonic() > self._last_checked + 1:
                with workspace.store.read() as db:
                    is_placed = runs.get(db, number).placed
                self._last_checked = time.monotonic()
                self._is_stopping |= not is_placed
            if self._is_stopping:
                raise _StopError

        with workspace.store.read() as db:
            run = runs.get(db, number)
        if run.placed and run.state is runs.State.RUNNING:
            config = replace(
                registry.job(run.job).restore(workspace, run).worker_config, revision=run.revision
            )
            local.run_workers(workspace, config, tick, processes, self._current_shares)

    def _current_shares(self) -> list[int]:
        with self._lock:
            return [share for share, count in self._shares.items() if count > 0]
