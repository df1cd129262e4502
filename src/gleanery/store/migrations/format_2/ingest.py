"""Format 2 keeps profiles of ingested people, and writes a night as a revision of its region."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    _add_revisions()
    _add_profiles()
    _reduce_keys_to_an_index()
    _add_profiles_to_reviews()


def _add_revisions() -> None:
    op.create_table(
        "revisions",
        sa.Column("region", TEXT, primary_key=True),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("day", TEXT, nullable=False),
        sa.Column("writer", TEXT, nullable=False),
        sa.Column("turns", sa.Integer(), nullable=False),
    )
    op.create_table(
        "settled_listings",
        sa.Column("region", TEXT, primary_key=True),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("part", sa.Integer(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.add_column("versions", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    _make_again(
        "records",
        "id, region, state, first_run, last_seen, 0, CAST(NULL AS INTEGER), data",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("region", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("first_run", sa.Integer(), nullable=False),
        sa.Column("last_seen", TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("replaced", sa.Integer()),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_index("records_by_region", "records", ["region", "state", "revision", "replaced"])
    _index_replaced_rows("records")


def _add_profiles() -> None:
    op.create_table(
        "profiles",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("region", TEXT, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("traits", TEXT, nullable=False),
        sa.Column("keys", TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), primary_key=True),
        sa.Column("replaced", sa.Integer()),
    )
    op.create_index("profiles_by_region", "profiles", ["region", "revision"])
    _index_replaced_rows("profiles")
    join = "group_concat" if op.get_bind().dialect.name == "sqlite" else "string_agg"
    its_keys = "FROM record_keys WHERE record = records.id"
    keys = f"SELECT {join}('[' || run || ',' || kind || ',' || hash || ']', ',') {its_keys}"
    # Traits need the region's schema, so the ingest takes them from each record when it first needs them.
    op.execute(
        f"""INSERT INTO profiles (id, region, run, changed, is_active, traits, keys, revision)
        SELECT id, region, first_run, coalesce((SELECT max(run) {its_keys}), first_run), true, '[]',
            '[' || coalesce(({keys}), '') || ']', 0
        FROM records"""
    )


def _reduce_keys_to_an_index() -> None:
    _make_again(
        "record_keys",
        "hash, record",
        sa.Column("hash", sa.BigInteger(), primary_key=True),
        sa.Column("record", TEXT, primary_key=True),
        has_rowid=False,
    )


def _make_again(table: str, values: str, *columns: "sa.Column[Any]", has_rowid: bool = True) -> None:
    """Give a table other columns and another primary key, which SQLite cannot do in place."""
    op.execute(f"CREATE TABLE former_rows AS SELECT * FROM {table}")
    op.drop_table(table)
    op.create_table(table, *columns, sqlite_with_rowid=has_rowid)
    op.execute(f"INSERT INTO {table} SELECT {values} FROM former_rows")
    op.drop_table("former_rows")


def _index_replaced_rows(table: str) -> None:
    where = sa.text("replaced IS NOT NULL")
    op.create_index(f"replaced_{table}", table, ["region"], sqlite_where=where, postgresql_where=where)


def _add_profiles_to_reviews() -> None:
    op.add_column("reviews", sa.Column("profile", TEXT))
    op.add_column("reviews", sa.Column("reason", TEXT, nullable=False, server_default=""))
    op.add_column("reviews", sa.Column("similar", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("reviews", sa.Column("considered", sa.JSON(), nullable=False, server_default="[]"))
