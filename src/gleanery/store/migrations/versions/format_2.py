"""The migration from format 1 to format 2."""

from gleanery.store.migrations.format_2 import archive, frontier, ingest, server

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for tables in (frontier, ingest, archive, server):
        tables.upgrade()
