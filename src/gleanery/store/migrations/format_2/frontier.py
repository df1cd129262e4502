"""Format 2 has fields for what format 1 left to be inferred about a request."""

import sqlalchemy as sa
from alembic import op

from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    _add_request_fields()


def _add_request_fields() -> None:
    op.add_column("requests", sa.Column("location", TEXT))
    op.add_column("requests", sa.Column("timed_out", sa.Boolean()))
    prefix = "it redirects to "
    op.execute(
        f"UPDATE requests SET location = substr(reason, {len(prefix) + 1}), reason = NULL "
        f"WHERE failure IS NULL AND substr(reason, 1, {len(prefix)}) = '{prefix}'"
    )
