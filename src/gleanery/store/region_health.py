"""What the app needs of regions besides their nights: their sizes, their ids, and the dismissed nights."""

import sqlalchemy as sa

from gleanery.store.database import Db, insert
from gleanery.store.records import State
from gleanery.store.records import current as records
from gleanery.store.tables.server import dismissals


def head_counts(db: Db, region: str | None = None) -> dict[str, int]:
    """Return how many records are present in each region, or only in the one that is named."""
    query = sa.select(records.c.region, sa.func.count()).where(records.c.state == State.PRESENT)
    chosen = query.where(records.c.region == region) if region else query
    return {row[0]: row[1] for row in db.execute(chosen.group_by(records.c.region))}


def record_ids(db: Db, region: str, state: str = "") -> list[str]:
    """Return the ids of a region's records in one state, or of all that are not erased, the newest first."""
    c = records.c
    query = sa.select(c.id).where(c.region == region, c.state == state if state else c.state != State.ERASED)
    return list(db.scalars(query.order_by(c.first_run.desc(), c.id)))


def dismissed(db: Db) -> set[tuple[int, str]]:
    """Return the run and the region of each night that was dismissed."""
    return {(row.run, row.region) for row in db.execute(dismissals.select())}


def set_dismissed(db: Db, run: int, region: str, *, is_dismissed: bool) -> None:
    """Dismiss a night, or take that back."""
    if is_dismissed:
        db.execute(insert(dismissals).values(run=run, region=region).on_conflict_do_nothing())
    else:
        db.execute(dismissals.delete().where(dismissals.c.run == run, dismissals.c.region == region))
