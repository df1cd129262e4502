"""Format 2 has fields for what format 1 left to be inferred about a request.

It also lets workers commit side by side: counters have slots, and backlogs have a bucket and an inbox.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    _add_request_fields()
    _add_slot("tallies", sa.Column("name", TEXT), sa.Column("value", sa.BigInteger(), nullable=False))
    _add_slot(
        "rates",
        sa.Column("time", sa.BigInteger()),
        sa.Column("requests", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
    )
    _add_inbox()


def _add_request_fields() -> None:
    op.add_column("requests", sa.Column("location", TEXT))
    op.add_column("requests", sa.Column("timed_out", sa.Boolean()))
    prefix = "it redirects to "
    op.execute(
        f"UPDATE requests SET location = substr(reason, {len(prefix) + 1}), reason = NULL "
        f"WHERE failure IS NULL AND substr(reason, 1, {len(prefix)}) = '{prefix}'"
    )


def _add_slot(table: str, key: sa.Column[Any], *values: sa.Column[Any]) -> None:
    """Make a table anew with `slot` in its primary key, which SQLite cannot alter."""
    op.rename_table(table, "old")
    op.create_table(
        table,
        sa.Column("run", sa.Integer()),
        key,
        sa.Column("slot", sa.Integer()),
        *values,
        sa.PrimaryKeyConstraint("run", key.name, "slot"),
    )
    names = ", ".join(column.name for column in (key, *values))
    op.execute(f"INSERT INTO {table} (run, slot, {names}) SELECT run, 0, {names} FROM old")
    op.drop_table("old")


def _add_inbox() -> None:
    op.add_column("backlogs", sa.Column("bucket", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE backlogs SET bucket = queues.bucket FROM queues WHERE queues.name = backlogs.queue")
    op.create_table(
        "inbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("queue", TEXT, nullable=False),
    )
    op.create_index("inbox_by_bucket", "inbox", ["run", "bucket"])
