"""Matches that are held for review, and the decisions that say which record each of them is."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from gleanery.jobs.ingest.records import profiles
from gleanery.store import records, reviews
from gleanery.store.database import Db
from gleanery.store.reviews import Review


class Reason(StrEnum):
    """Why a listing could not be matched without a person's decision."""

    REUSED_ID = "reused id"
    OTHER_ID = "other id"
    DIFFERS = "differs"
    SEVERAL = "several"
    GUESS = "guess"


# For these reasons, the listing says too little to tell whom it is about.
VAGUE = (Reason.SEVERAL, Reason.GUESS)


class Decisions:
    """A region's reviews, by which each profile leads to its record."""

    def __init__(self, db: Db, region: str) -> None:
        every = reviews.of_region(db, region)
        self.by_profile = {review.profile: review for review in every if review.profile}
        self.from_format_1 = {review.id: review for review in every if not review.profile}
        self._erased = set(records.ids(db, region, records.State.ERASED))

    def resolve(self, profile: str) -> str:
        """Return the profile at which the decisions about this one end: a record's, or one that is held."""
        path = [profile]
        while (review := self._review(path[-1])) and not review.is_open and review.decision:
            if review.decision in path:  # a new record names itself
                return min(path[path.index(review.decision) :])
            path.append(review.decision)
        return path[-1]

    def open_review(self, profile: str) -> Review | None:
        """Return the review that must be decided before this profile's listings can be written."""
        review = self._review(self.resolve(profile))
        return review if review and review.is_open else None

    def shown_id(self, profile: str) -> str:
        """Return the id by which users know a profile: its record's or, while it is held, its review's."""
        review = self.open_review(profile)
        return review.id if review else self.resolve(profile)

    def first_run(self, review: Review) -> int:
        """Return the first run whose records depend on how this review is decided."""
        following = (other for other in self.by_profile.values() if other.decision == review.profile)
        return min(other.run for other in (review, *following))

    def possible(self, profile: str, *, only_similar: bool = False) -> set[str]:
        """Return the id of each record that this profile is, or may yet be decided to be."""
        ids, waiting = set[str](), [profile]
        while waiting:
            if (resolved := self.resolve(waiting.pop())) not in ids:
                ids.add(resolved)
                if review := self.open_review(resolved):
                    waiting += review.similar if only_similar else review.candidates
        return ids

    def erased(self, profile: str) -> list[str]:
        """Return the erased records that this profile may be. If there is one, nothing of it is kept."""
        return sorted(self.possible(profile, only_similar=True) & self._erased) if self._erased else []

    def is_erased(self, record: str) -> bool:
        """Return whether this id is that of an erased record."""
        return record in self._erased

    def waiting(self) -> Iterator[Review]:
        """Yield the reviews that a person can decide now."""
        yield from (review for review in self.from_format_1.values() if review.is_open)
        for profile, review in self.by_profile.items():
            if review.is_open and not self.erased(profile):
                yield review

    def undecided(self, profile: str, candidates: Iterable[str]) -> list[str]:
        """Return the candidates that no decision about themselves has already compared with this profile.

        Accepting an earlier night can change which of two people was seen first, and so which is held.
        """
        return [
            candidate
            for candidate in candidates
            if self.resolve(candidate) != profile
            and not ((review := self.by_profile.get(candidate)) and profile in review.considered)
        ]

    def _review(self, profile: str) -> Review | None:
        return None if profile in self._erased else self.by_profile.get(profile)


def count_waiting(db: Db) -> dict[str, int]:
    """Return, by region, how many reviews a person can decide now."""
    return {region: len(list(Decisions(db, region).waiting())) for region in reviews.regions(db)}


def forget_erased(db: Db, region: str) -> None:
    """Remove what reviews and profiles keep of people who may have been erased, but for whole hashes."""
    decisions = Decisions(db, region)
    related = [
        *records.ids(db, region, records.State.ERASED),
        *filter(decisions.erased, decisions.by_profile),
    ]
    profiles.forget_words(db, region, related)
    for profile, review in decisions.by_profile.items():
        if review.data and decisions.erased(profile):
            reviews.save(db, review._replace(data={}))
    for review in decisions.from_format_1.values():
        if review.is_open and any(map(decisions.is_erased, review.candidates)):
            reviews.remove(db, review.id)
