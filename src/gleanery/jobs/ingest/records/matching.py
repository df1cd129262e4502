"""Which profile, and so which record, each of a night's listings is about. Nothing here writes."""

from collections import defaultdict
from dataclasses import dataclass, field

from gleanery.jobs.ingest.records import profiles, traits
from gleanery.jobs.ingest.records.profiles import Comparison, Index, Likeness, Profile
from gleanery.jobs.ingest.records.reviews import VAGUE, Decisions, Reason
from gleanery.jobs.ingest.records.staging import Listing, Stage
from gleanery.jobs.ingest.records.traits import Trait
from gleanery.store import profiles as stored_profiles
from gleanery.store import records
from gleanery.store.database import Db
from gleanery.store.reviews import Review


@dataclass(slots=True)
class Matches:
    """What matching a night has found. A listing is named by its signature."""

    found: dict[str, list[int]] = field(default_factory=dict)  # the listings to write, by record
    parts: dict[str, list[int]] = field(default_factory=dict)  # all listings, by profile
    erased: dict[int, list[str]] = field(default_factory=dict)  # by listing, the records that it may be
    seen: set[str] = field(default_factory=set)  # the records that may be listed, and so are not gone
    held: int = 0
    new: int = 0  # how many profiles are listed for the first time
    # What must be stored if the night is written:
    profiles: dict[str, Profile] = field(default_factory=dict)
    keys: list[records.Key] = field(default_factory=list)
    reviews: dict[str, Review] = field(default_factory=dict)  # by profile


def match(db: Db, stage: Stage, region: str, run: int) -> Matches:
    """Match a night's listings with the region's profiles, and follow the decisions to their records."""
    return _Matcher(db, stage, region, run).match()


class _Matcher:
    def __init__(self, db: Db, stage: Stage, region: str, run: int) -> None:
        self._db, self._stage, self._region, self._run = db, stage, region, run
        self._index = Index(db, stage.root, stage.hasher, stage.seen)
        self._decisions, self._key_fields = Decisions(db, region), traits.key_fields(stage.root)
        self._tonight: dict[str, dict[str, Trait]] = {}  # the traits of the profiles that are listed so far
        self._matches = Matches()

    def match(self) -> Matches:
        # The clear cases go first, so that the others are judged knowing who else is listed.
        accepted = [seen for seen in self._stage.seen if not seen.is_rejected]
        unclear = [seen for seen in accepted if not self._match_if_clear(seen)]
        for seen in sorted(unclear, key=lambda seen: seen.keys[0].is_guess):
            self._match(seen)
        listed = {profile: list(signatures) for profile, signatures in self._matches.parts.items()}
        rejected = {self._reject(seen) for seen in self._stage.seen if seen.is_rejected}
        self._follow_decisions(listed, set(filter(None, rejected)))
        return self._matches

    def _match_if_clear(self, seen: Listing) -> bool:
        compared = self._compare(seen)
        if [one.likeness for one in compared] != [Likeness.SAME] or compared[0].profile.id in self._tonight:
            return False
        self._add(seen, compared[0].profile)
        return True

    def _match(self, seen: Listing) -> None:
        compared = self._compare(seen)
        fitting = self._best(seen, compared)
        if len(fitting) > 1:
            reason = Reason.SEVERAL
        elif fitting and seen.keys[0].is_guess and fitting[0].profile.id in self._tonight:
            reason = Reason.GUESS
        elif fitting:
            return self._add(seen, fitting[0].profile)
        else:
            reason = _reason(seen, compared)
        profile = self._new_profile(seen)
        self._hold(seen, profile, compared, reason)
        return self._add(seen, profile)

    def _compare(self, seen: Listing) -> list[Comparison]:
        """Compare a listing with each profile that shares a key with it, the most alike first."""
        found = []
        for profile in filter(lambda profile: profile.is_active, self._index.sharing_a_key(seen)):
            one = profiles.compare(seen, profile, self._key_fields, self._tonight.get(profile.id))
            if self._is_vague(profile) and profile.knows_less_than(seen):
                # The decision about it was made without what this listing adds, so it does not apply.
                one = one._replace(likeness=min(one.likeness, Likeness.UNSURE))
            # A rewind leaves erased people in place. Nobody is held against one who came later.
            if profile.run <= self._run or one.is_similar:
                found.append(one)
        return sorted(found, key=lambda one: (one.likeness, one.is_similar), reverse=True)

    def _best(self, seen: Listing, compared: list[Comparison]) -> list[Comparison]:
        """Return the profiles that the listing fits best, or none if that is left to a person."""
        fitting = [one for one in compared if one.likeness >= Likeness.CORRECTED]
        best = max(((one.likeness, one.shared) for one in fitting), default=None)
        fitting = [one for one in fitting if (one.likeness, one.shared) == best]
        for rival in compared if fitting else ():
            has_stronger_key = rival.shared.index(True) < fitting[0].shared.index(True)
            if rival.likeness > Likeness.OTHER and rival.is_similar and has_stronger_key:
                return []
        return [
            one for one in fitting if not any(self._outranks(seen, o.profile, one.profile) for o in fitting)
        ]

    def _outranks(self, seen: Listing, one: Profile, other: Profile) -> bool:
        """Return whether a review was about these two profiles, and the listing is more like the first."""
        reviews = self._decisions.by_profile
        pairs = ((one.id, other.id), (other.id, one.id))
        if not any(held in reviews and candidate in reviews[held].candidates for held, candidate in pairs):
            return False
        return (one.is_listed_as(seen), self._is_vague(one)) > (
            other.is_listed_as(seen),
            self._is_vague(other),
        )

    def _is_vague(self, profile: Profile) -> bool:
        review = self._decisions.by_profile.get(profile.id)
        return review is not None and review.reason in VAGUE

    def _new_profile(self, seen: Listing) -> Profile:
        profile = Profile(self._former_id(seen) or self._unused_id(seen), self._run)
        self._index.by_id[profile.id] = self._matches.profiles[profile.id] = profile
        self._matches.new += 1
        return profile

    def _former_id(self, seen: Listing) -> str | None:
        """Return the id that this person had before a rewind. Their decision is stored under it."""
        old = self._review_from_format_1(seen)
        was_new = old.decision if old and old.decision not in old.candidates else None
        if was_new and not any(row.is_active for row in stored_profiles.by_id(self._db, [was_new])):
            return was_new
        inactive = (profile for profile in self._index.sharing_a_key(seen) if not profile.is_active)
        compared = (profiles.compare(seen, profile, self._key_fields, None) for profile in inactive)
        # On the night that first listed a person, their key is enough: a redo may read their traits anew.
        fitting = [
            one
            for one in compared
            if one.likeness >= (Likeness.UNSURE if one.profile.run == self._run else Likeness.CORRECTED)
        ]
        ranked = sorted(
            fitting,
            key=lambda one: (one.profile.run == self._run, one.shared, one.profile.is_listed_as(seen)),
        )
        return ranked[-1].profile.id if ranked else None

    def _unused_id(self, seen: Listing) -> str:
        def is_taken(one: str) -> bool:
            return one in self._index.by_id or bool(stored_profiles.by_id(self._db, [one]))

        return self._stage.hasher.new_id(self._stage.root.name, str(seen.signature), is_taken)

    def _review_from_format_1(self, seen: Listing) -> Review | None:
        """Return a review that is named after the site's key, if this is the person whom it first held."""
        old = self._decisions.from_format_1.get(f"m{seen.signature % 2**64:016x}"[:11])
        return old if old and old.run == self._run else None

    def _hold(self, seen: Listing, profile: Profile, compared: list[Comparison], reason: Reason) -> None:
        """Open the review of a new profile if it needs one, or bring the one that it had up to date."""
        doubted = [one.profile.id for one in compared if one.likeness > Likeness.OTHER]
        candidates = self._decisions.undecided(profile.id, doubted)
        if candidates:  # one who differs in the id alone is offered too, as the site may have renumbered them
            candidates += [
                one.profile.id
                for one in compared
                if one.likeness is Likeness.OTHER and one.is_similar and one.profile.id not in self._tonight
            ]
        review = self._decisions.by_profile.get(profile.id) or self._review_from_format_1(seen)
        if review is None and not candidates:
            return
        review = review or Review("m" + self._stage.hasher.word(profile.id)[:10], self._region, self._run)
        if not review.profile and review.decision:
            is_new = review.decision not in review.candidates
            review = review._replace(
                decision=profile.id if is_new else review.decision, considered=review.candidates
            )
        similar = [one.profile.id for one in compared if one.is_similar and one.profile.id in candidates]
        review = review._replace(
            profile=profile.id, run=self._run, reason=reason, candidates=candidates, similar=similar, data={}
        )
        self._decisions.by_profile[profile.id] = review
        if review.is_open and not self._decisions.erased(profile.id):
            review = review._replace(data=self._stage.entity([seen.signature]).encode())
        self._matches.reviews[profile.id] = review

    def _add(self, seen: Listing, profile: Profile) -> None:
        matches = self._matches
        matches.parts.setdefault(profile.id, []).append(seen.signature)
        self._tonight[profile.id] = seen.traits | self._tonight.get(profile.id, {})
        is_erased = bool(self._decisions.erased(profile.id))
        review = self._decisions.by_profile.get(profile.id)
        if review and review.is_open and seen.traits and not profile.history and not is_erased:
            # It was held while the site showed nothing of them, and the reviewer needs to see who it is.
            matches.reviews[profile.id] = review._replace(data=self._stage.entity([seen.signature]).encode())
        for name, full in seen.traits.items():
            if (trait := full.without_words() if is_erased else full) not in profile.traits(name):
                profile.history.append((self._run, name, trait))
                matches.profiles[profile.id] = profile
        matches.keys += (
            records.Key(profile.id, value, key.kind, self._run)
            for key in seen.keys
            for value in key.kept
            if self._index.add(profile, key.kind, value)
        )

    def _reject(self, seen: Listing) -> str | None:
        """Count all who share a key with a rejected listing as seen, and return its profile if it has one."""
        compared = self._compare(seen)
        possible = {record for one in compared for record in self._decisions.possible(one.profile.id)}
        self._matches.seen |= possible
        if any(one.is_similar and self._decisions.erased(one.profile.id) for one in compared):
            self._matches.erased[seen.signature] = sorted(possible)
        if len(fitting := self._best(seen, compared)) != 1:
            return None
        self._matches.parts.setdefault(fitting[0].profile.id, []).append(seen.signature)
        return fitting[0].profile.id

    def _follow_decisions(self, listed: dict[str, list[int]], rejected: set[str]) -> None:
        matches, decisions = self._matches, self._decisions
        matches.seen.update(*self._stage.erased)
        found, held = defaultdict[str, list[int]](list), set()
        for profile, signatures in listed.items():
            matches.seen |= (possible := decisions.possible(profile))
            if decisions.erased(profile):
                matches.erased |= dict.fromkeys(signatures, sorted(possible))
            elif review := decisions.open_review(profile):
                held.add(review.id)
            else:
                found[decisions.settle(profile)] += signatures
        # What else was shown of a rejected record is not all of it, and writing it would clear the rest.
        unwritten = set(map(decisions.settle, rejected))
        matches.found = {record: own for record, own in found.items() if record not in unwritten}
        matches.held = len(held)


def _reason(seen: Listing, compared: list[Comparison]) -> Reason:
    """Return why a listing that fits no profile is held, if it is."""
    for one in (one for one in compared if one.likeness > Likeness.OTHER):
        if any(key.is_id and is_shared for key, is_shared in zip(seen.keys, one.shared, strict=True)):
            return Reason.REUSED_ID
        if any(key.is_id and key.is_own and one.profile.contradicts(key) for key in seen.keys):
            return Reason.OTHER_ID
    return Reason.DIFFERS
