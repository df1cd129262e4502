"""Reviews as a person needs to see them: why each was held, whom it may be, and what differs."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.schema import EntityType, Path
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.records import keys, traits
from gleanery.jobs.ingest.records.entities import Entity
from gleanery.jobs.ingest.records.reviews import Decisions, Reason
from gleanery.store import nights, profiles, records, reviews
from gleanery.store.database import Db
from gleanery.store.reviews import Review

_REASONS = {
    Reason.REUSED_ID: "the site has shown its id with other details, and may have given it to someone else",
    Reason.OTHER_ID: "the site has shown the same details under another id, and may have changed the id",
    Reason.DIFFERS: "it shares a key with another record but differs from it, which may be a correction",
    Reason.SEVERAL: "it shows too little to tell which of several records it is",
    Reason.GUESS: "it shares only a name and an age with a record that was listed beside it",
}
_FROM_FORMAT_1 = "it fits several records, or has the id of a record that differs from it"


class Difference(NamedTuple):
    """A field of a key or a trait, in which a held listing is not like a candidate."""

    field: str
    held: str
    stored: str


class Candidate(NamedTuple):
    """Someone whom a held listing may be."""

    id: str  # that of their record or, if they are held too, of their review
    is_held: bool
    entity: Entity | None  # None if they were erased, or were listed but never written
    differences: list[Difference]


class ReviewCase(NamedTuple):
    """A review that waits for a decision."""

    review: Review
    reason: str
    entity: Entity
    candidates: list[Candidate]


class Decided(NamedTuple):
    """A review with its decision."""

    review: Review
    is_new: bool
    became: Candidate


def waiting(db: Db) -> Iterator[ReviewCase]:
    """Yield the reviews that a person can decide now, by region and the oldest first."""
    for region in reviews.regions(db):
        decisions = Decisions(db, region)
        for review in sorted(decisions.waiting(), key=lambda review: (review.run, review.id)):
            night = nights.get(db, review.run, region)
            assert night
            root, held = region_of(db, night).root, Entity.decode(review.data)
            candidates = {
                candidate.id: candidate
                for candidate in map(functools.partial(find, db, decisions), review.candidates)
            }
            compared = [
                candidate._replace(differences=list(_differences(root, held, candidate.entity)))
                if candidate.entity
                else candidate
                for candidate in candidates.values()
            ]
            yield ReviewCase(review, _reason(review), held, compared)


def decided(db: Db) -> Iterator[Decided]:
    """Yield the decisions that can be undone, by region and the newest first."""
    for region in reviews.regions(db):
        decisions = Decisions(db, region)
        for review in reversed(reviews.of_region(db, region)):
            if not review.decision or review.is_open or decisions.erased(review.decision):
                continue
            if not review.profile or all(row.is_active for row in profiles.by_id(db, [review.profile])):
                is_new = review.decision not in (*review.candidates, *review.considered)
                yield Decided(review, is_new, find(db, decisions, review.decision))


def _reason(review: Review) -> str:
    if review.decision:
        return "it was decided to be a new record before a night with a similar record was written"
    return _REASONS[Reason(review.reason)] if review.reason else _FROM_FORMAT_1


def find(db: Db, decisions: Decisions, profile: str) -> Candidate:
    """Return the record that a profile leads to, or the held listing whose decision it waits for."""
    if review := decisions.open_review(profile):
        return Candidate(review.id, True, Entity.decode(review.data) if review.data else None, [])
    record = records.by_id(db, [shown := decisions.resolve(profile)]).get(shown)
    is_known = record and record.state != records.State.ERASED
    return Candidate(shown, False, Entity.decode(record.data) if record and is_known else None, [])


def _differences(root: EntityType, held: Entity, stored: Entity) -> Iterator[Difference]:
    in_keys = (path for paths in root.keys for path in paths)
    paths: list[Path] = [*in_keys, *((name,) for name in sorted(traits.fields(root)))]
    for path in sorted(dict.fromkeys(paths), key=len):
        of_held, of_stored = (
            {keys.normalise(root.field_at(path), cell): str(cell.value) for cell in keys.cells(entity, path)}
            for entity in (held, stored)
        )
        if (of_held or of_stored) and of_held.keys().isdisjoint(of_stored):
            yield Difference(".".join(path), *(", ".join(side.values()) for side in (of_held, of_stored)))
