"""Each run's copies of robots.txt."""

from collections.abc import Iterable

import sqlalchemy as sa

from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import RobotsFile
from gleanery.store.database import Db, insert
from gleanery.store.tables.frontier import robots

c = robots.c

_GET = robots.select().where(c.run == sa.bindparam("run"), c.origin == sa.bindparam("origin"))
_new = insert(robots)
_SAVE = _new.on_conflict_do_update(
    index_elements=["run", "origin"],
    set_={name: _new.excluded[name] for name in ("text", "failure", "reason", "expires")},
)


def get(db: Db, run: int, origin: str) -> RobotsFile | None:
    """Return the run's copy of an origin's robots.txt, even an expired one, or None."""
    if (row := db.execute(_GET, {"run": run, "origin": origin}).first()) is None:
        return None
    return RobotsFile(
        origin, row.text, Failure(Kind(row.failure), row.reason) if row.failure else None, row.expires
    )


def save(db: Db, run: int, files: Iterable[RobotsFile]) -> None:
    """Insert or replace the run's copies of these files."""
    rows = [
        {"run": run, "origin": origin, "text": text, "expires": expires}
        | {"failure": failure and failure.kind.value, "reason": failure and failure.reason}
        for origin, text, failure, expires in files
    ]
    if rows:
        db.execute(_SAVE, rows)


def expire(db: Db, run: int, now: float, *, only_failed: bool) -> None:
    """Make the run's copies expire now, so that they are fetched again, or only those that failed."""
    update = robots.update().where(c.run == run, c.expires > now).values(expires=now)
    db.execute(update.where(c.failure.is_not(None)) if only_failed else update)
