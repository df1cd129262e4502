"""Format 2 keeps a server's sessions, its saved definitions, and the nights that were dismissed."""

import sqlalchemy as sa
from alembic import op

from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("hash", TEXT, primary_key=True),
        sa.Column("token", TEXT, nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
    )
    op.create_table(
        "definitions",
        sa.Column("name", TEXT, primary_key=True),
        sa.Column("version", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("order", sa.JSON(), nullable=False),
        sa.Column("note", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved", sa.Double(), nullable=False),
    )
    op.create_table(
        "run_definitions",
        sa.Column("run", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
    )
    op.create_index("run_definitions_by_name", "run_definitions", ["name", "run"])
    op.create_table(
        "dismissals",
        sa.Column("run", sa.Integer(), primary_key=True),
        sa.Column("region", TEXT, primary_key=True),
    )
