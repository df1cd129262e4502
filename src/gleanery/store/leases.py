"""Workers, and the leases by which they hold buckets. One expiry covers all of a worker's leases.

- A lease leaves a worker only in a transaction that has locked that worker's row. So a commit that begins
  with `fence` keeps its leases to its end, and needs no lock that another worker wants.
- A worker passes over a lease's row that is locked, and tries again in its next plan. So only recovery and a
  worker that leaves ever wait for one. Those take turns, in `release_all`, and so cannot deadlock.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import BulkStatement, Db, among, insert, lock_shared_tables, now
from gleanery.store.queues import BUCKETS
from gleanery.store.tables.frontier import leases, workers


class Lease(NamedTuple):
    """Who holds a bucket, under which epoch, and who is waiting for it."""

    epoch: int
    worker: str | None
    waiter: str | None


class WorkerRow(NamedTuple):
    """A row of the table `workers`."""

    id: str
    workspace: str
    run: int
    host: str
    process: int
    lock: str
    expires: float
    reserved: int = 0


c = leases.c

_HELD = sa.select(c.bucket, c.epoch, c.worker, c.waiter).where(c.worker.is_not(None))
_WORKERS = workers.select()
_ME = sa.bindparam("me", type_=sa.Text)
_OF_WORKER = _HELD.where(c.worker == _ME)
_LOCK_WORKER = _WORKERS.where(workers.c.id == _ME).with_for_update()
_CHANGE_WORKER = workers.update().where(workers.c.id == _ME)
_ADD = BulkStatement(insert(leases).on_conflict_do_nothing())
_PASS_ON = {"worker": c.waiter, "waiter": None, "epoch": c.epoch + 1}


def _update_unlocked(*conditions: sa.ColumnElement[bool]) -> sa.Update:
    """Return an update of those of the given buckets that meet the conditions and are not locked."""
    chosen = sa.select(c.bucket).where(among(c.bucket, "buckets"), *conditions)
    return leases.update().where(c.bucket.in_(chosen.with_for_update(skip_locked=True).correlate(None)))


_CLAIM = _update_unlocked(c.worker.is_(None)).values(worker=_ME, epoch=c.epoch + 1)
_WAIT = _update_unlocked(c.waiter.is_(None), c.worker != _ME).values(waiter=_ME)
_HAND_OVER = _update_unlocked(c.worker == _ME).values(_PASS_ON).returning(c.bucket)


def register_worker(db: Db, worker: WorkerRow) -> None:
    """Register a worker. The first one also gives each bucket its row."""
    # An insert would wait for any transaction that has changed the row, so only missing ones are tried.
    missing = set(range(BUCKETS)).difference(db.scalars(sa.select(c.bucket)))
    _ADD.run(db, [{"bucket": bucket, "epoch": 0} for bucket in sorted(missing)])
    db.execute(workers.insert().values(worker._asdict()))


def renew(db: Db, worker: str, expires: float) -> bool:
    """Extend all of a worker's leases. Return False if the worker has been removed as dead."""
    return bool(db.execute(_CHANGE_WORKER, {"me": worker, "expires": expires}).rowcount)


def fence(db: Db, worker: str) -> dict[int, Lease] | None:
    """Return a worker's leases, which stay its own until the transaction ends, or None if it was removed."""
    if db.execute(_LOCK_WORKER, {"me": worker}).first() is None:
        return None
    # This is a statement of its own, so that it sees a recovery for which the first had to wait.
    return {bucket: Lease(*lease) for bucket, *lease in db.execute(_OF_WORKER, {"me": worker}).all()}


def lock_idle_worker(db: Db, worker: str) -> WorkerRow | None:
    """Lock a worker's row and return it as it is now, or None if the worker is within a transaction."""
    row = db.execute(_LOCK_WORKER.with_for_update(skip_locked=True), {"me": worker}).first()
    return WorkerRow._make(row) if row else None


def reserve_pages(db: Db, worker: str, pages: int) -> None:
    """Record how many pages of the run's limit a worker has claimed."""
    db.execute(_CHANGE_WORKER, {"me": worker, "reserved": pages})


def all_workers(db: Db) -> list[WorkerRow]:
    """Return the registered workers of all workspaces, including those whose leases have expired."""
    return list(map(WorkerRow._make, db.execute(_WORKERS)))


def live_workers(db: Db, workspace: str, run: int) -> list[WorkerRow]:
    """Return the run's workers whose leases have not expired."""
    return [w for w in all_workers(db) if (w.workspace, w.run) == (workspace, run) and w.expires > now(db)]


def held(db: Db) -> dict[int, Lease]:
    """Return the lease of each bucket that a worker holds."""
    return {bucket: Lease(*lease) for bucket, *lease in db.execute(_HELD).all()}


def claim(db: Db, worker: str, buckets: Collection[int]) -> None:
    """Lease to a worker those of the buckets that are free, each under a new epoch."""
    db.execute(_CLAIM, {"me": worker, "buckets": buckets})


def wait_for(db: Db, worker: str, buckets: Collection[int]) -> None:
    """Make a worker the next holder of those of the buckets that others hold and nobody is waiting for."""
    db.execute(_WAIT, {"me": worker, "buckets": buckets})


def hand_over(db: Db, worker: str, buckets: Collection[int]) -> list[int]:
    """Pass some of a worker's buckets to their waiters, or free them. Return those that it has passed."""
    return list(db.scalars(_HAND_OVER, {"me": worker, "buckets": buckets}))


def release_all(db: Db, worker: str) -> list[int]:
    """Pass all of a worker's buckets to their waiters, or free them, and return their numbers."""
    lock_shared_tables(db)
    # It stops waiting first. Otherwise a bucket could be passed to it just after it had given up the rest.
    db.execute(leases.update().where(c.waiter == worker).values(waiter=None))
    return list(db.scalars(leases.update().where(c.worker == worker).values(_PASS_ON).returning(c.bucket)))


def unregister_worker(db: Db, worker: str) -> None:
    """Unregister a worker that holds no lease and waits for none."""
    db.execute(workers.delete().where(workers.c.id == worker))
