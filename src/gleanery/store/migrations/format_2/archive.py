"""Format 2 names archives, marks their deposits and keeps the checks of their copies."""

import re

import sqlalchemy as sa
from alembic import op

from gleanery.model import urls
from gleanery.store.archives import new_name
from gleanery.store.migrations.format_2 import TEXT


def upgrade() -> None:
    _add_copy_checks()
    _mark_deposits()
    _name_archives()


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


def _base_url(run: int) -> str:
    """Return the base URL of an archive's run. One that was given Python functions stored no options."""
    runs = sa.table("runs", sa.column("id"), sa.column("config", sa.JSON()))
    options = op.get_bind().execute(sa.select(runs.c.config).where(runs.c.id == run)).scalar_one()["options"]
    base_url = options and urls.fetchable(options["values"]["base_url"])
    return (base_url or "http://127.0.0.1:8080/archives/").rstrip("/")
