"""Revisions, by which a night is written in many short transactions and still counts all at once.

Each region has a published revision, which is a number. A row counts if the revision that added it is
published, and the revision that replaced it, if any, is not. So a writer can take its time over the rows of
the next revision, and then publish them all by raising one number.

Only the holder of a region's token may write its next revision. Whoever asks last gets the token, and first
deletes what an earlier writer has left. So after a crash nobody needs to wait, or to recover anything.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db, among, insert
from gleanery.store.tables.ingest import IS_REPLACED, profiles, records, revisions, settled_listings, versions

STEP_ROWS = 1000  # the most rows that one step changes

# A step is some milliseconds of writing. It returns true if it has more to do, and must be called again.
Step = Callable[[Db], object]


class Revision(NamedTuple):
    """A row of the table `revisions`, whose comments explain each field."""

    region: str
    number: int = 0
    day: str = ""
    writer: str = ""
    turns: int = 0


c, s = revisions.c, settled_listings.c

PUBLISHED = sa.func.coalesce(c.number, sa.literal_column("0"))  # in a query that has `with_revision`

_REGION: sa.BindParameter[str] = sa.bindparam("of_region")
_NUMBER: sa.BindParameter[int] = sa.bindparam("published")
_GET = revisions.select().where(c.region == _REGION)
_new = insert(revisions)
_SAVE = _new.on_conflict_do_update(
    index_elements=["region"], set_={name: _new.excluded[name] for name in Revision._fields[1:]}
)


def with_revision(table: sa.Table) -> sa.Join:
    """Return `records` or `profiles`, joined with the revision of each row's region."""
    # An outer join also makes the planner start from that table's own indexes.
    return table.outerjoin(revisions, c.region == table.c.region)


def counts(table: sa.Table) -> sa.ColumnElement[bool]:
    """Return the condition that a row of `with_revision(table)` counts."""
    is_kept = sa.or_(table.c.replaced.is_(None), table.c.replaced > PUBLISHED)
    return sa.and_(table.c.revision <= PUBLISHED, is_kept)


def get(db: Db, region: str) -> Revision:
    """Return a region's published revision."""
    return next(map(Revision._make, db.execute(_GET, {"of_region": region})), Revision(region))


def save(db: Db, revision: Revision) -> None:
    """Store a region's revision."""
    db.execute(_SAVE, revision._asdict())


def take_over(db: Db, region: str) -> None:
    """Leave one row for each of a region's records and profiles, so that they can be changed in place.

    A night that is being prepared or written meanwhile has to start again. Call this before any such
    change, and in the same transaction.
    """
    found = get(db, region)
    published = found._replace(number=found.number + 1, writer="")
    for step in (*discard_unpublished(found), *discard_replaced(published)):
        while step(db):
            pass
    save(db, published)


def discard_unpublished(published: Revision) -> Iterator[Step]:
    """Yield the steps that take back all that was written since this revision."""
    return (partial(change.run, published) for change in _UNDO)


def discard_replaced(published: Revision) -> Iterator[Step]:
    """Yield the steps that delete the rows which this revision or an earlier one has replaced."""
    return (partial(change.run, published) for change in _TIDY)


def settled(db: Db, published: Revision) -> bytes:
    """Return the settled listings that were stored with this revision, or nothing if there are none."""
    query = sa.select(s.data).where(s.region == published.region, s.revision == published.number)
    return b"".join(db.scalars(query.order_by(s.part)))


class _Change:
    """A change to any number of rows, which is made to a few at a time."""

    def __init__(self, find: "sa.Select[Any]", *statements: sa.Executable, limit: int = STEP_ROWS) -> None:
        self._find, self._statements = find.limit(limit), statements

    def run(self, published: Revision, db: Db) -> bool:
        """Change some of the rows, and return whether there were any."""
        values: dict[str, Any] = {"of_region": published.region, "published": published.number}
        values["found"] = db.scalars(self._find, values).all()
        for statement in self._statements if values["found"] else ():
            db.execute(statement, values)
        return bool(values["found"])


def _delete(table: sa.Table, condition: Any, *indexed: Any, also: tuple[sa.Delete, ...] = ()) -> _Change:
    find = sa.select(table.c.id).where(table.c.region == _REGION, condition, *indexed)
    return _Change(find, *also, table.delete().where(among(table.c.id, "found"), condition))


def _reinstate(table: sa.Table) -> _Change:
    find = sa.select(table.c.id).where(table.c.region == _REGION, IS_REPLACED, table.c.replaced > _NUMBER)
    update = table.update().where(among(table.c.id, "found"), table.c.replaced > _NUMBER)
    return _Change(find, update.values(replaced=None))


def _delete_settled(condition: Any) -> _Change:
    chosen = (s.region == _REGION, condition)
    delete = settled_listings.delete().where(*chosen, among(s.part, "found"))
    return _Change(sa.select(s.part).where(*chosen), delete, limit=1)


_UNDO = (
    _delete(
        records,
        records.c.revision > _NUMBER,
        records.c.state.in_(["present", "gone"]),  # so that the index leads straight to those rows
        also=(versions.delete().where(among(versions.c.record, "found"), versions.c.revision > _NUMBER),),
    ),
    _delete(profiles, profiles.c.revision > _NUMBER),
    *map(_reinstate, (records, profiles)),
    _delete_settled(s.revision > _NUMBER),
)
_TIDY = (
    *(_delete(table, table.c.replaced <= _NUMBER, IS_REPLACED) for table in (records, profiles)),
    _delete_settled(s.revision < _NUMBER),
)
