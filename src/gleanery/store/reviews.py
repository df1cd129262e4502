"""The matches that an ingest has held for review, with the decision about each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from gleanery.store.database import Db, insert
from gleanery.store.tables.ingest import profiles, reviews


class Review(NamedTuple):
    """A row of the table `reviews`, whose comments explain each field."""

    id: str
    region: str
    run: int
    candidates: Sequence[str] = ()
    data: Any = None
    decision: str | None = None
    profile: str | None = None
    reason: str = ""
    similar: Sequence[str] = ()
    considered: Sequence[str] = ()

    @property
    def is_open(self) -> bool:
        """Return whether the review needs a decision.

        A decision for a new record does not cover a similar candidate that appeared after it.
        """
        if self.decision is None:
            return bool(self.candidates)
        return self.decision == self.profile and not set(self.similar) <= set(self.considered)


c = reviews.c

_new = insert(reviews)
_SAVE = _new.on_conflict_do_update(
    index_elements=["id"], set_={name: _new.excluded[name] for name in Review._fields[1:]}
)


def save(db: Db, *changed: Review) -> None:
    """Store reviews in place of any with their ids."""
    if changed:
        db.execute(_SAVE, [review._asdict() for review in changed])


def get(db: Db, review: str) -> Review | None:
    """Return the review with this id, if there is one."""
    return next(map(Review._make, db.execute(reviews.select().where(c.id == review))), None)


def of_region(db: Db, region: str) -> list[Review]:
    """Return a region's reviews, open or decided, the oldest first."""
    return list(
        map(Review._make, db.execute(reviews.select().where(c.region == region).order_by(c.run, c.id)))
    )


def regions(db: Db) -> list[str]:
    """Return the regions that have any review."""
    return list(db.scalars(sa.select(c.region).distinct().order_by(c.region)))


def remove(db: Db, review: str) -> None:
    """Delete the review with this id."""
    db.execute(reviews.delete().where(c.id == review))


def close_unlisted(db: Db, region: str) -> None:
    """Close the reviews of people whom no written night lists. Decisions stay, in case one does again."""
    unlisted = (c.region == region, ~sa.exists().where(profiles.c.id == c.profile, profiles.c.is_active))
    db.execute(reviews.delete().where(*unlisted, c.decision.is_(None)))
    db.execute(reviews.update().where(*unlisted).values(similar=[], data={}))
