"""One worker's leases.

A worker that finds a bucket taken signs up as its waiter. The holder hands the bucket over when none of its
queues is active: at once if it has nothing due there, and otherwise after one time slice. Each queue's next
allowed time is in the store by then, so the new holder keeps the delay.
"""

import math
import time
from collections.abc import Collection

from gleanery.inputs import cluster
from gleanery.model.errors import LeaseLostError
from gleanery.store import leases
from gleanery.store.database import Db, now
from gleanery.workspace.folder import Workspace

SAFE_PART_OF_LEASE = 5 / 6  # a worker starts no request in the rest of it
TIME_SLICE = 2.0  # seconds for which a bucket is served before it is handed over to a worker that waits


class BucketLeases:
    """Takes, renews and hands over the leases of one worker. Its times are on the monotonic clock."""

    def __init__(self, workspace: Workspace, run: int, worker: str) -> None:
        self._workspace, self._run, self._worker = workspace, run, worker
        self._length, self._renewed_at = cluster.lease(), 0.0
        self._served_since: dict[int, float] = {}  # when this worker began to serve each bucket
        self.held: dict[int, leases.Lease] = {}  # by bucket
        self.awaited: set[int] = set()  # the buckets that it wants, and that others hold
        self.may_start_until = self.ends = 0.0

    def fence(self, db: Db) -> None:
        """Keep the leases to the end of this transaction, or raise LeaseLostError if one was taken.

        Each of a worker's writes begins with this, so a worker that was given up commits nothing.
        """
        if (held := leases.fence(db, self._worker)) is None:
            raise LeaseLostError("this worker was given up for dead")
        if any(bucket not in held or held[bucket].epoch != old.epoch for bucket, old in self.held.items()):
            raise LeaseLostError("another worker took over this one's queues")
        self.held = held
        self.awaited -= held.keys()

    def renew(self, db: Db) -> None:
        """Fence this transaction and extend the leases or, the first time, register the worker."""
        current = time.monotonic()
        if not self._renewed_at:
            self._workspace.register_worker(db, self._worker, self._run, now(db) + self._length)
            self._renewed_at = current
            return
        self.fence(db)
        if current > self._renewed_at + self._length / 6:
            leases.renew(db, self._worker, now(db) + self._length)
            self._renewed_at = current

    def confirm(self) -> None:
        """Note that the renewal is committed."""
        self.may_start_until = self._renewed_at + SAFE_PART_OF_LEASE * self._length
        self.ends = self._renewed_at + self._length

    def acquire(self, db: Db, buckets: set[int]) -> None:
        """Lease the free ones of these buckets, and wait in line for the rest."""
        if missing := buckets - self.held.keys():
            leases.claim(db, self._worker, missing)
            self.awaited |= missing
            self.fence(db)
            if taken := missing & self.awaited:
                leases.wait_for(db, self._worker, taken)

    def awaits_lost_worker(self, db: Db) -> bool:
        """Return whether a bucket that this worker waits for is held by one that is dead or frozen."""
        if not self.awaited:
            return False
        holders = {lease.worker for bucket, lease in leases.held(db).items() if bucket in self.awaited}
        return self._workspace.needs_recovery(db, holders)

    def overdue(self) -> set[int]:
        """Return the buckets that have had their time slice, and that another worker waits for."""
        begun_by = time.monotonic() - TIME_SLICE
        return {
            bucket
            for bucket, lease in self.held.items()
            if lease.waiter and self._served_since.get(bucket, math.inf) < begun_by
        }

    def hand_over_idle(self, db: Db, served: Collection[int]) -> None:
        """Note that these buckets are being served, and give any other to the worker that waits for it."""
        self._served_since = dict.fromkeys(served, time.monotonic()) | self._served_since
        if idle := [bucket for bucket, lease in self.held.items() if lease.waiter and bucket not in served]:
            for bucket in leases.hand_over(db, self._worker, idle):
                del self.held[bucket]
                self._served_since.pop(bucket, None)

    def leave(self, db: Db) -> None:
        """Give up all leases, and remove this worker from the store. `db` must come from `Store.write`."""
        self.renew(db)
        leases.release_all(db, self._worker)
        self._workspace.retire_worker(db, self._worker)
