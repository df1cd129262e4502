"""Telling which processes are alive, and cleaning up after those that died.

A process shows that it is alive by locking a file, since the kernel drops the lock however it dies.
"""

import contextlib
import fcntl
import os
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from gleanery.model.errors import UnavailableError
from gleanery.store import captures, leases, queues
from gleanery.store.database import Db, now
from gleanery.warc.storage import SegmentStorage

PRESUMED_DEAD_AFTER = 3600  # seconds of silence from a worker on another machine
RETRY_CUTS_AFTER = 300  # seconds, when the object store was unavailable


class WorkerRecovery(ABC):
    """The methods of `Workspace` that register workers, and recover the leases and segments of dead ones."""

    id: str
    is_postgres: bool
    scratch: Path
    _cuts_paused_until = 0.0

    @property
    @abstractmethod
    def segments(self) -> SegmentStorage: ...

    @contextlib.contextmanager
    def locked_file(self, name: str, *, stays: bool = False) -> Iterator[IO[bytes]]:
        """Create and lock a file in the scratch folder, and remove it afterwards.

        With `stays`, an error leaves the file behind, unlocked, as evidence that its process has gone.
        """
        path = self.scratch / name
        if not self.scratch.is_dir():
            self.scratch.mkdir(exist_ok=True)
        try:
            with path.open("xb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield file
            stays = False
        finally:
            if not stays:
                path.unlink(missing_ok=True)

    def register_worker(self, db: Db, worker: str, run: int, expires: float) -> None:
        """Record this process as a worker of a run. It must hold the lock on the file named `worker`."""
        lock = str(self.scratch.absolute() / worker)
        row = leases.WorkerRow(worker, self.id, run, socket.gethostname(), os.getpid(), lock, expires)
        leases.register_worker(db, row)

    def needs_recovery(self, db: Db, workers: Collection[str | None]) -> bool:
        """Return whether any of these workers is dead, or has let its leases expire."""
        moment = now(db)
        return any(one.id in workers and self._is_lost(one, moment) for one in leases.all_workers(db))

    def recover(self, db: Db, delay: float = 0) -> None:
        """Free the leases of dead and frozen workers, and cut dead workers' segments to what was committed.

        The time of their last requests is unknown, so each freed queue waits at least `delay` seconds.
        `db` must come from `Store.write`.
        """
        moment = now(db)
        for suspect in (one for one in leases.all_workers(db) if self._is_lost(one, moment)):
            # A worker of another workspace may be committing, or may just have renewed its leases.
            worker = leases.lock_idle_worker(db, suspect.id)
            if not worker or not self._is_lost(worker, moment):
                continue
            if buckets := leases.release_all(db, worker.id):
                queues.delay_buckets(db, buckets, moment, delay)
            # A frozen worker keeps its segments, since it may wake and append to them.
            if self._is_dead(worker, moment):
                leases.unregister_worker(db, worker.id)
        if time.monotonic() > self._cuts_paused_until:
            try:
                for writer in captures.unregistered_writers(db):
                    self.retire_worker(db, writer)
            except UnavailableError:
                # The object store must not hold up a takeover, nor those who wait for this transaction.
                self._cuts_paused_until = time.monotonic() + RETRY_CUTS_AFTER

    def retire_worker(self, db: Db, worker: str) -> None:
        """Unregister a worker, cut its segments to their committed lengths, and seal them."""
        leases.unregister_worker(db, worker)
        for segment in captures.open_segments(db, worker):
            self.segments.truncate(segment.name, segment.length)
        captures.seal_segments(db, worker)

    def _is_lost(self, worker: leases.WorkerRow, moment: float) -> bool:
        return worker.expires < moment or self._is_dead(worker, moment)

    def _is_dead(self, worker: leases.WorkerRow, moment: float) -> bool:
        """Return whether a worker is dead: by its lock if that is visible here, or else by its silence."""
        if not self.is_postgres:
            return not is_locked(self.scratch / worker.id)
        # Another machine may have the same host name, but it would not have the lock file too.
        if worker.host == socket.gethostname() and os.access(worker.lock, os.R_OK):
            return not is_locked(Path(worker.lock))
        return worker.expires + PRESUMED_DEAD_AFTER < moment

    def remove_stale_files(self) -> None:
        """Remove the lock files and the half-written output files that dead processes left."""
        # A new file may be about to be locked, and another machine's lock may not be visible here.
        cutoff = time.time() - (86_400 if self.is_postgres else 5)
        for path in self.scratch.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < cutoff and path.is_file() and not is_locked(path):
                    path.unlink()


def is_locked(path: Path) -> bool:
    """Return whether a live process holds the lock on a file."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
