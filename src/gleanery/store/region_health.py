"""What the Health page needs of regions besides their nights: their sizes, and the dismissed nights."""

import sqlalchemy as sa

from gleanery.store.database import Db, insert
from gleanery.store.records import State
from gleanery.store.tables.ingest import records
from gleanery.store.tables.server import dismissals


def head_counts(db: Db, region: str | None = None) -> dict[str, int]:
    """Return how many records are present in each region, or only in the one that is named."""
    query = sa.select(records.c.region, sa.func.count()).where(records.c.state == State.PRESENT)
    chosen = query.where(records.c.region == region) if region else query
    return {code: number for code, number in db.execute(chosen.group_by(records.c.region))}


def dismissed(db: Db) -> set[tuple[int, str]]:
    """Return the run and the region of each night that was dismissed."""
    return {(row.run, row.region) for row in db.execute(dismissals.select())}


def set_dismissed(db: Db, run: int, region: str, *, is_dismissed: bool) -> None:
    """Dismiss a night, or take that back."""
    if is_dismissed:
        db.execute(insert(dismissals).values(run=run, region=region).on_conflict_do_nothing())
    else:
        db.execute(dismissals.delete().where(dismissals.c.run == run, dismissals.c.region == region))
