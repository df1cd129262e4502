"""Format 2 keeps profiles of ingested people."""

import sqlalchemy as sa
from alembic import op

from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    _add_profiles()


def _add_profiles() -> None:
    op.create_table(
        "profiles",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("region", TEXT, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("traits", TEXT, nullable=False),
    )
    op.create_index("profiles_by_region", "profiles", ["region", "changed"])
    # Traits need the region's schema, so the ingest takes them from each record when it first needs them.
    op.execute("INSERT INTO profiles SELECT id, region, first_run, first_run, true, '[]' FROM records")
    op.add_column("reviews", sa.Column("profile", TEXT))
    op.add_column("reviews", sa.Column("reason", TEXT, nullable=False, server_default=""))
    op.add_column("reviews", sa.Column("similar", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("reviews", sa.Column("considered", sa.JSON(), nullable=False, server_default="[]"))
