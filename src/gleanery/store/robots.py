"""Each run's copies of robots.txt."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import RobotsFile
from gleanery.store.database import Db, among, insert
from gleanery.store.tables.frontier import robots

c = robots.c

_GET = robots.select().where(c.run == sa.bindparam("run"), among(c.origin, "origins"))
_new = insert(robots)
_SAVE = _new.on_conflict_do_update(
    index_elements=["run", "origin"],
    set_={name: _new.excluded[name] for name in ("text", "failure", "reason", "expires")},
)


def get(db: Db, run: int, origin: str) -> RobotsFile | None:
    """Return the run's copy of an origin's robots.txt, even an expired one, or None."""
    return next(iter(of_origins(db, run, [origin])), None)


def of_origins(db: Db, run: int, origins: Collection[str]) -> list[RobotsFile]:
    """Return the copies that the run has of these origins' robots.txt, even expired ones."""
    return [
        RobotsFile(row.origin, row.text, row.failure and Failure(Kind(row.failure), row.reason), row.expires)
        for row in db.execute(_GET, {"run": run, "origins": origins})
    ]


def save(db: Db, run: int, files: Iterable[RobotsFile]) -> None:
    """Insert or replace the run's copies of these files."""
    rows = [
        {"run": run, "origin": origin, "text": text, "expires": expires}
        | {"failure": failure and failure.kind.value, "reason": failure and failure.reason}
        for origin, text, failure, expires in sorted(files, key=lambda file: file.origin)
    ]
    if rows:
        db.execute(_SAVE, rows)


def expire(db: Db, run: int, now: float, *, only_failed: bool) -> None:
    """Make the run's copies expire now, so that they are fetched again, or only those that failed."""
    update = robots.update().where(c.run == run, c.expires > now).values(expires=now)
    db.execute(update.where(c.failure.is_not(None)) if only_failed else update)
