"""Format 2: profiles of ingested people, and fields for what format 1 left to be inferred."""

import re

import sqlalchemy as sa
from alembic import op

from gleanery.model import urls
from gleanery.store.archives import new_name

revision = "2"
down_revision = "1"

TEXT = sa.TEXT().with_variant(sa.TEXT(collation="C"), "postgresql")


def upgrade() -> None:
    _add_profiles()
    _add_copy_checks()
    _add_request_fields()
    _mark_deposits()
    _name_archives()


def _add_request_fields() -> None:
    op.add_column("requests", sa.Column("location", TEXT))
    op.add_column("requests", sa.Column("timed_out", sa.Boolean()))
    prefix = "it redirects to "
    op.execute(
        f"UPDATE requests SET location = substr(reason, {len(prefix) + 1}), reason = NULL "
        f"WHERE failure IS NULL AND substr(reason, 1, {len(prefix)}) = '{prefix}'"
    )


def _mark_deposits() -> None:
    """Mark the versions that were deposited, and give each the URL that it should be cited by.

    A deposit's URL is in the links under its provider's name. In format 1 the last deposit's was cited,
    even if it was a sandbox's test DOI or took the place of a real DOI.
    """
    archives = sa.table("archives", sa.column("id", TEXT), sa.column("run"), sa.column("links", sa.JSON()))
    for row in op.get_bind().execute(archives.select()).all():
        deposits = [url for key, url in row.links.items() if key != "url" and re.match("https?://", str(url))]
        if row.links["url"] not in deposits:
            continue
        real = [url for url in deposits if not url.startswith("https://doi.org/10.5072/")]
        if cited := [url for url in real if url.startswith("https://doi.org/")] or real:
            changes = {"url": cited[-1], "deposited": True}
        else:
            changes = {"url": f"{_base_url(row.run)}/{row.id}/"}
        op.execute(archives.update().where(archives.c.id == row.id).values(links=row.links | changes))


def _base_url(run: int) -> str:
    """Return the base URL of an archive's run. One that was given Python functions stored no options."""
    runs = sa.table("runs", sa.column("id"), sa.column("config", sa.JSON()))
    options = op.get_bind().execute(sa.select(runs.c.config).where(runs.c.id == run)).scalar_one()["options"]
    base_url = options and urls.fetchable(options["values"]["base_url"])
    return (base_url or "http://127.0.0.1:8080/archives/").rstrip("/")


def _name_archives() -> None:
    """Each series is named after its first version. Why the others joined it was not recorded."""
    op.add_column("archives", sa.Column("name", TEXT, nullable=False, server_default=""))
    op.add_column("archives", sa.Column("reason", TEXT, nullable=False, server_default=""))
    archives = sa.table("archives", *map(sa.column, ("run", "series", "number", "source", "title", "name")))
    names: set[str] = set()
    firsts = archives.select().where(archives.c.number == 1).order_by(archives.c.run)
    for row in op.get_bind().execute(firsts).all():
        names.add(name := new_name(row.source, row.title, names))
        op.execute(archives.update().where(archives.c.series == row.series).values(name=name))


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


def _add_copy_checks() -> None:
    op.create_table(
        "copy_checks",
        sa.Column("run", sa.Integer(), primary_key=True),
        sa.Column("page", TEXT, primary_key=True),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("screenshot", TEXT, nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
    )
    op.create_index("copy_checks_by_key", "copy_checks", ["key"])
    op.create_table(
        "copy_screenshots",
        sa.Column("digest", TEXT, primary_key=True),
        sa.Column("png", sa.LargeBinary(), nullable=False),
    )
