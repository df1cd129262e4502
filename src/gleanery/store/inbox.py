"""The inbox, through which a worker tells the holder of another bucket that a queue there has new requests.

Only a bucket's holder may change its backlogs. So any other worker adds the requests themselves, and in the
same transaction an entry here. The holder deletes the entry in the transaction that reschedules the backlog.
A queue with waiting requests therefore always has a due time or an entry, unless it is parked or closed.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store import queues
from gleanery.store.database import BulkStatement, Db, among
from gleanery.store.tables.frontier import inbox

MAX_READ = 5000  # entries at a time


class Entry(NamedTuple):
    """Word that a queue has new requests."""

    id: int
    queue: str
    bucket: int


c = inbox.c

_ADD = BulkStatement(inbox.insert())
_OF_RUN = sa.select(c.id, c.queue, c.bucket).where(c.run == sa.bindparam("run")).limit(MAX_READ)
_IN_BUCKETS = _OF_RUN.where(among(c.bucket, "buckets"))
_DELETE = inbox.delete().where(among(c.id, "ids"))


def add(db: Db, run: int, names: Collection[str]) -> None:
    """Add an entry for each of these queues."""
    _ADD.run(db, [{"run": run, "bucket": queues.bucket_of(name), "queue": name} for name in names])


def read(db: Db, run: int, buckets: Collection[int]) -> list[Entry]:
    """Return some of a run's entries for these buckets, and none only if there are none."""
    query = _OF_RUN if len(buckets) == queues.BUCKETS else _IN_BUCKETS
    return list(map(Entry._make, db.execute(query, {"run": run, "buckets": buckets}).all()))


def buckets(db: Db, run: int) -> list[int]:
    """Return the buckets for which a run has entries."""
    return list(db.scalars(sa.select(c.bucket).where(c.run == run).distinct()))


def delete(db: Db, entries: Collection[Entry]) -> None:
    """Delete these entries, whose queues the caller must reschedule."""
    if entries:
        db.execute(_DELETE, {"ids": [entry.id for entry in entries]})
