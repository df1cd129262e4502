"""Workers, and the leases by which they hold buckets. A worker's one expiry stands for all of its leases."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db, insert, now
from gleanery.store.tables import leases, workers


class Lease(NamedTuple):
    epoch: int
    worker: str | None
    waiter: str | None


class WorkerRow(NamedTuple):
    id: str
    workspace: str
    run: int
    host: str
    process: int
    lock: str
    expires: float
    reserved: int = 0


c = leases.c

_EVERY = sa.select(c.bucket, c.epoch, c.worker, c.waiter).where(c.worker.is_not(None))
_WORKERS = workers.select()
_new_lease = insert(leases)
_CLAIM = _new_lease.on_conflict_do_update(
    index_elements=["bucket"],
    set_={"epoch": c.epoch + 1, "worker": _new_lease.excluded.worker},
    where=c.worker.is_(None),
)


def join(db: Db, worker: WorkerRow) -> None:
    db.execute(workers.insert().values(worker._asdict()))


def renew(db: Db, worker: str, expires: float) -> bool:
    """False if it has been given up for dead."""
    return bool(db.execute(workers.update().where(workers.c.id == worker).values(expires=expires)).rowcount)


def reserve(db: Db, worker: str, pages: int) -> None:
    db.execute(workers.update().where(workers.c.id == worker).values(reserved=pages))


def every_worker(db: Db) -> list[WorkerRow]:
    return list(map(WorkerRow._make, db.execute(_WORKERS)))


def workers_of(db: Db, workspace: str, run: int) -> list[WorkerRow]:
    """The run's workers that have been heard from lately."""
    return [w for w in every_worker(db) if (w.workspace, w.run) == (workspace, run) and w.expires > now(db)]


def held(db: Db) -> dict[int, Lease]:
    return {bucket: Lease(*lease) for bucket, *lease in db.execute(_EVERY).all()}


def claim(db: Db, worker: str, buckets: Collection[int]) -> None:
    """Take those that are free."""
    db.execute(_CLAIM, [{"bucket": bucket, "epoch": 1, "worker": worker} for bucket in sorted(buckets)])


def wait_for(db: Db, worker: str, buckets: Collection[int]) -> None:
    db.execute(leases.update().where(c.bucket.in_(buckets), c.waiter.is_(None)).values(waiter=worker))


def hand_over(db: Db, worker: str, buckets: Collection[int] | None = None) -> list[int]:
    """Give some or all of a worker's buckets to those who wait for them, or else set them free."""
    update = leases.update().where(c.worker == worker)
    if buckets is not None:
        update = update.where(c.bucket.in_(buckets))
    return list(
        db.scalars(update.values(worker=c.waiter, waiter=None, epoch=c.epoch + 1).returning(c.bucket))
    )


def remove(db: Db, worker: str) -> None:
    db.execute(leases.update().where(c.waiter == worker).values(waiter=None))
    db.execute(workers.delete().where(workers.c.id == worker))
