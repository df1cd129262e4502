"""Correction of a SQLite store's waits when this machine's clock is set.

Waits are stored as the times at which they end. A step back would stall every queue for the length of the
step, and a step forward would cut delays short and end leases. So the first writer to notice shifts them.
"""

import time

import sqlalchemy as sa

from gleanery.model.progress import log
from gleanery.model.units import duration
from gleanery.store.database import CLOCK_OFFSET, Db
from gleanery.store.tables.frontier import IS_WAITING, backlogs, queues, requests, robots, scopes, workers

RECORD_EVERY = 5  # seconds. A smaller step back may go unnoticed, which only lengthens a wait
MIN_STEP_FORWARD = 0.25  # seconds. A smaller step forward is ignored
WARN_ABOVE = 60  # seconds. The user is warned of a larger step back

_EPOCH = 1_700_000_000  # the time of the last write is kept in the file's header, which has 32 bits for it


class Clock:
    """A detector of steps in this machine's clock, for one process."""

    def __init__(self) -> None:
        self._last = time.time(), time.monotonic()

    def follow(self, db: Db) -> None:
        """Shift the stored times if the clock was set. Call this at the start of each write.

        For the rest of the transaction, `database.now` follows the monotonic clock.
        """
        before, monotonic_before = self._last
        now, monotonic = self._last = time.time(), time.monotonic()
        db.info[CLOCK_OFFSET] = now - monotonic
        last_write = _EPOCH + db.exec_driver_sql("PRAGMA user_version").scalar_one()
        step = (now - before) - (monotonic - monotonic_before)
        if now < last_write:
            _shift_times(db, now - last_write)
        elif step > MIN_STEP_FORWARD and last_write < before + step / 2:  # unless another process was first
            _shift_times(db, step)
        elif now < last_write + RECORD_EVERY:
            return
        db.exec_driver_sql(f"PRAGMA user_version = {int(now) - _EPOCH}")


def _shift_times(db: Db, step: float) -> None:
    def shift(column: sa.Column[float], *conditions: sa.ColumnElement[bool] | sa.TextClause) -> None:
        db.execute(sa.update(column.table).where(column > 0, *conditions).values({column: column + step}))

    shift(queues.c.next_at)
    shift(backlogs.c.due)
    shift(requests.c.not_before, IS_WAITING)
    shift(workers.c.expires)
    if step < 0:
        shift(robots.c.expires)
        shift(scopes.c.touched)  # or an older result would pass for the newest
    if step < -WARN_ABOVE:
        log.warning(
            "the clock is %s behind the store's last write. Check it, as captures are dated by it.",
            duration(-step),
        )
