"""The results of checking the copies of an archive's pages, and the screenshots of those copies."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store.database import Db, insert
from gleanery.store.tables.archive import copy_checks, copy_screenshots

c, s = copy_checks.c, copy_screenshots.c


def put(db: Db, run: int, rows: Sequence[Json]) -> None:
    """Store the checks of some pages, each with all the columns but `run`, in place of earlier ones."""
    new = insert(copy_checks)
    changed = {name: new.excluded[name] for name in ("key", "screenshot", "result")}
    if rows:
        statement = new.on_conflict_do_update(index_elements=["run", "page"], set_=changed)
        db.execute(statement, [row | {"run": run} for row in rows])


def of_run(db: Db, run: int) -> Iterator[Json]:
    """Return the result of each of a run's pages."""
    return iter(db.scalars(sa.select(c.result).where(c.run == run)).all())


def find(db: Db, key: str) -> tuple[Json, str] | None:
    """Return the result and the screenshot's digest of any run's check with this key, if there is one."""
    row = db.execute(sa.select(c.result, c.screenshot).where(c.key == key).limit(1)).first()
    return (row.result, row.screenshot) if row else None


def add_screenshot(db: Db, digest: str, png: bytes) -> None:
    """Store a copy's screenshot, unless it is there already."""
    db.execute(insert(copy_screenshots).values(digest=digest, png=png).on_conflict_do_nothing())


def screenshot(db: Db, digest: str) -> bytes:
    """Return the screenshot with this digest, or nothing if it is gone."""
    return db.scalar(sa.select(s.png).where(s.digest == digest)) or b""


def remove(db: Db, run: int) -> None:
    """Delete a run's checks, and the screenshots that no other check has."""
    db.execute(copy_checks.delete().where(c.run == run))
    db.execute(copy_screenshots.delete().where(s.digest.not_in(sa.select(c.screenshot))))
