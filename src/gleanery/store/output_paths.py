"""The paths of the output files that gleanery wrote, and so may replace."""

from collections.abc import Collection

import sqlalchemy as sa

from gleanery.store.database import Db, batched, insert
from gleanery.store.tables.output import views


def claimed(db: Db, paths: Collection[str]) -> set[str]:
    """Return those of the paths that gleanery has claimed."""
    return {
        path
        for batch in batched(paths)
        for path in db.scalars(sa.select(views).where(views.c.path.in_(batch)))
    }


def under(db: Db, folder: str) -> list[str]:
    """Return the claimed paths that lie in a folder, at any depth."""
    # "0" follows "/", so this is a range of the index.
    return list(db.scalars(sa.select(views).where(views.c.path > f"{folder}/", views.c.path < f"{folder}0")))


def release(db: Db, paths: Collection[str]) -> None:
    """Give up the claim to these paths."""
    for batch in batched(paths):
        db.execute(views.delete().where(views.c.path.in_(batch)))


def claim(db: Db, paths: Collection[str]) -> None:
    """Record that gleanery writes the files at these paths."""
    if paths:
        db.execute(insert(views).on_conflict_do_nothing(), [{"path": path} for path in paths])
