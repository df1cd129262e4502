"""Which captures other rows still refer to, so that a purge leaves them."""

from collections.abc import Collection

import sqlalchemy as sa

from gleanery.store.database import STREAM, Db, batched
from gleanery.store.tables.frontier import requests
from gleanery.store.tables.output import captures, items

c = captures.c


def used_only_by(db: Db, runs: Collection[int]) -> dict[str, int]:
    """Return the length of each record that these runs made and no other run's request or item names."""
    lengths: dict[str, int] = {}
    for batch in batched(runs):
        query = sa.select(c.id, c.length).where(c.run.in_(batch), c.segment.is_not(None), c.erased.is_(None))
        lengths.update((row.id, row.length) for row in db.execute(query))
    for table in (requests, items) if lengths else ():
        query = sa.select(table.c.capture, table.c.run).where(table.c.capture.is_not(None))
        for capture, run in db.execute(query, execution_options=STREAM):
            if run not in runs:
                lengths.pop(capture, None)
    return lengths


def bodies_needed_by_others(db: Db, ids: Collection[str]) -> set[str]:
    """Return those of these captures that hold the body of a revisit which is not among them."""
    query = sa.select(c.id, c.original).where(c.original.is_not(None), c.erased.is_(None))
    revisits = db.execute(query, execution_options=STREAM) if ids else ()
    return {row.original for row in revisits if row.original in ids and row.id not in ids}
