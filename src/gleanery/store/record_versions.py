"""The versions of a region's records, in the order in which they were written."""

from collections.abc import Iterator

import sqlalchemy as sa

from gleanery.store.database import STREAM, Db
from gleanery.store.records import current as records
from gleanery.store.tables.ingest import versions


def between(db: Db, region: str, after: int, last: int) -> Iterator[tuple[int, str]]:
    """Yield the run and the record's id of each version that was written after one run and up to another."""
    query = (
        sa.select(versions.c.run, versions.c.record)
        .join(records, records.c.id == versions.c.record)
        .where(records.c.region == region, versions.c.run > after, versions.c.run <= last)
        .order_by(versions.c.run, records.c.first_run, records.c.id)
    )
    with db.execute(query.execution_options(**STREAM)) as rows:
        yield from ((row.run, row.record) for row in rows)
