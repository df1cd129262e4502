"""Workers, and the leases by which they hold buckets. One expiry covers all of a worker's leases."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db, insert, now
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
_new_lease = insert(leases)
_CLAIM = _new_lease.on_conflict_do_update(
    index_elements=["bucket"],
    set_={"epoch": c.epoch + 1, "worker": _new_lease.excluded.worker},
    where=c.worker.is_(None),
)


def register_worker(db: Db, worker: WorkerRow) -> None:
    """Register a worker."""
    db.execute(workers.insert().values(worker._asdict()))


def renew(db: Db, worker: str, expires: float) -> bool:
    """Extend all of a worker's leases. Return False if the worker has been removed as dead."""
    return bool(db.execute(workers.update().where(workers.c.id == worker).values(expires=expires)).rowcount)


def reserve_pages(db: Db, worker: str, pages: int) -> None:
    """Record how many pages of the run's limit a worker has claimed."""
    db.execute(workers.update().where(workers.c.id == worker).values(reserved=pages))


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
    db.execute(_CLAIM, [{"bucket": bucket, "epoch": 1, "worker": worker} for bucket in sorted(buckets)])


def wait_for(db: Db, worker: str, buckets: Collection[int]) -> None:
    """Make a worker the next holder of those of the buckets that nobody is waiting for yet."""
    db.execute(leases.update().where(c.bucket.in_(buckets), c.waiter.is_(None)).values(waiter=worker))


def hand_over(db: Db, worker: str, buckets: Collection[int] | None = None) -> list[int]:
    """Pass some or all of a worker's buckets to their waiters, or free them. Return their numbers."""
    update = leases.update().where(c.worker == worker)
    if buckets is not None:
        update = update.where(c.bucket.in_(buckets))
    return list(
        db.scalars(update.values(worker=c.waiter, waiter=None, epoch=c.epoch + 1).returning(c.bucket))
    )


def unregister_worker(db: Db, worker: str) -> None:
    """Unregister a worker, and withdraw it from the buckets that it was waiting for."""
    db.execute(leases.update().where(c.waiter == worker).values(waiter=None))
    db.execute(workers.delete().where(workers.c.id == worker))
