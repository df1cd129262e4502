"""Record matching, which decides whose record each of a night's listings belongs to. Nothing here writes.

A listing is all that one night showed under one key. A profile is one person's keys and traits over all
nights. A listing is matched with a profile, or held for a person to review, and the reviews' decisions
lead from the profile to its record.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from gleanery.jobs.ingest.records import profiles, traits
from gleanery.jobs.ingest.records.profiles import Comparison, Index, Likeness, Profile
from gleanery.jobs.ingest.records.reviews import VAGUE, Decisions, Reason
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import Listing, StagedNight
from gleanery.jobs.ingest.records.traits import Trait
from gleanery.store import profiles as stored_profiles
from gleanery.store import revisions
from gleanery.store.database import Db
from gleanery.store.reviews import Review


@dataclass(slots=True)
class Matches:
    """What matching one batch of a night's listings has found."""

    # Those who share no key with anybody. Of the fields below, they count only in `new`.
    strangers: list[tuple[Listing, Profile]] = field(default_factory=list)
    listings_by_record: dict[str, list[Listing]] = field(default_factory=dict)  # only those to be written
    listings_by_profile: dict[str, list[Listing]] = field(default_factory=dict)
    beyond_doubt: set[str] = field(default_factory=set)  # records whose one listing shares no other's key
    erased: dict[Listing, list[str]] = field(default_factory=dict)  # with the records that each may be
    possibly_listed: set[str] = field(default_factory=set)  # these records must not be marked as gone
    held_for_review: int = 0
    new: int = 0  # how many profiles are listed for the first time
    # What must be stored if the night is written:
    profiles: dict[str, Profile] = field(default_factory=dict)
    reviews: dict[str, Review] = field(default_factory=dict)  # by profile


def match(db: Db, staged: StagedNight, run: int, settled: SettledListings) -> Iterator[Matches]:
    """Match a night's listings with the region's profiles, and follow the decisions to their records.

    The listings that have not changed since the last written night are left out, and put in `settled`.
    """
    decisions, new_ids = Decisions(db, staged.region.code), set(settled.records)
    _convert_and_link(db, staged, settled, decisions)
    for batch in staged.batches():
        yield _Matcher(db, staged, run, decisions, new_ids, batch).match()


def _convert_and_link(db: Db, staged: StagedNight, settled: SettledListings, decisions: Decisions) -> None:
    """Convert the drafts that are not settled, and link them with the profiles that they may lead to."""
    code, links, reviewed = staged.region.code, staged.links, set[str]()
    for profile, review in decisions.by_profile.items():
        named = {profile, review.decision or profile, *review.candidates, *review.considered}
        links.join_profiles(named)
        reviewed |= named
    has_profiles = stored_profiles.has_any(db, code)
    if has_profiles and not decisions.from_format_1:
        settled.recall(revisions.settled(db, revisions.get(db, code)), reviewed)
    numbers = settled.other_drafts()
    while numbers:
        staged.convert(numbers)
        touched, done = set[str](), 0
        for drafts in links.new_keys() if has_profiles else ():
            for value, profile in stored_profiles.with_keys(db, sorted(drafts)):
                links.add_profile(drafts[value], profile)
                if profile in settled.records:
                    touched.add(profile)
            staged.phases.report("looking up", done := done + len(drafts), 0, "keys")
        numbers = settled.release(touched)
    if decisions.from_format_1:  # those name no profile, so any listing may be theirs
        links.join_all()
    staged.outlines += settled.outlines()


class _Matcher:
    """Matches one batch. `new_ids` are those of the profiles that are new tonight, in any batch."""

    def __init__(
        self,
        db: Db,
        staged: StagedNight,
        run: int,
        decisions: Decisions,
        new_ids: set[str],
        batch: list[Listing],
    ) -> None:
        self._db, self._staged, self._region, self._run = db, staged, staged.region.code, run
        self._decisions, self._new_ids, self._key_fields = decisions, new_ids, traits.key_fields(staged.root)
        # A stranger is new or, if rejected, nobody. Either way there is nothing to compare.
        self._strangers = [listing for listing in batch if listing.is_stranger and not listing.is_rejected]
        self._listings = [listing for listing in batch if not listing.is_stranger]
        self._index = Index(db, staged.root, staged.hasher, self._listings)
        self._tonight: dict[str, dict[str, Trait]] = {}  # the traits of the profiles that are listed so far
        self._matches = Matches()

    def match(self) -> Matches:
        self._add_strangers()
        # The clear cases go first, so that the others are judged knowing who else is listed.
        accepted = [listing for listing in self._listings if not listing.is_rejected]
        unclear = [listing for listing in accepted if not self._match_if_clear(listing)]
        for listing in sorted(unclear, key=lambda listing: listing.keys[0].is_guess):
            self._match(listing)
        matches = self._matches
        listed = {profile: list(listings) for profile, listings in matches.listings_by_profile.items()}
        rejected = {self._match_rejected(listing) for listing in self._listings if listing.is_rejected}
        self._follow_decisions(listed, set(filter(None, rejected)))
        for record, (listing, *others) in matches.listings_by_record.items():
            if not others and [profile.id for profile in self._index.sharing_a_key(listing)] == [record]:
                matches.beyond_doubt.add(record)
        return matches

    def _add_strangers(self) -> None:
        run, new_id, name = self._run, self._staged.hasher.new_id, self._staged.root.name
        ids = [
            new_id(name, str(listing.signature), self._new_ids.__contains__) for listing in self._strangers
        ]
        taken = stored_profiles.taken(self._db, ids)
        for listing, first_choice in zip(self._strangers, ids, strict=True):
            is_free = first_choice not in taken and first_choice not in self._new_ids
            self._new_ids.add(profile_id := first_choice if is_free else self._unused_id(listing))
            history = [(run, field_name, trait) for field_name, trait in listing.traits.items()]
            keys = [(run, key.kind, value) for key in listing.keys for value in key.kept]
            self._matches.strangers.append((listing, Profile(profile_id, run, True, history, keys)))
        self._matches.new += len(ids)

    def _match_if_clear(self, listing: Listing) -> bool:
        compared = self._compare(listing)
        is_clear = [comparison.likeness for comparison in compared] == [Likeness.SAME]
        if not is_clear or compared[0].profile.id in self._tonight:
            return False
        self._add(listing, compared[0].profile)
        return True

    def _match(self, listing: Listing) -> None:
        compared = self._compare(listing)
        fitting = self._best(listing, compared)
        if len(fitting) > 1:
            reason = Reason.SEVERAL
        elif fitting and listing.keys[0].is_guess and fitting[0].profile.id in self._tonight:
            reason = Reason.GUESS
        elif fitting:
            return self._add(listing, fitting[0].profile)
        else:
            reason = _reason(listing, compared)
        profile = self._new_profile(listing)
        self._hold(listing, profile, compared, reason)
        return self._add(listing, profile)

    def _compare(self, listing: Listing) -> list[Comparison]:
        """Compare a listing with each profile that shares a key with it, the most alike first."""
        found = []
        for profile in filter(lambda profile: profile.is_active, self._index.sharing_a_key(listing)):
            comparison = profiles.compare(listing, profile, self._key_fields, self._tonight.get(profile.id))
            if self._is_vague(profile) and profile.knows_less_than(listing):
                # The decision about it was made without what this listing adds, so it does not apply.
                comparison = comparison._replace(likeness=min(comparison.likeness, Likeness.UNSURE))
            # When old nights are written again, erased people's profiles from later runs are still there.
            # Such a profile counts only if it is similar, or a stranger's id would hold this listing.
            if profile.run <= self._run or comparison.is_similar:
                found.append(comparison)
        return sorted(
            found, key=lambda comparison: (comparison.likeness, comparison.is_similar), reverse=True
        )

    def _best(self, listing: Listing, compared: list[Comparison]) -> list[Comparison]:
        """Return the profiles that the listing fits best, or none if that is left to a person."""
        fitting = [comparison for comparison in compared if comparison.likeness >= Likeness.CORRECTED]
        best = max(((comparison.likeness, comparison.shared) for comparison in fitting), default=None)
        fitting = [comparison for comparison in fitting if (comparison.likeness, comparison.shared) == best]
        for rival in compared if fitting else ():
            has_stronger_key = rival.shared.index(True) < fitting[0].shared.index(True)
            if rival.likeness > Likeness.OTHER and rival.is_similar and has_stronger_key:
                return []
        return [
            comparison
            for comparison in fitting
            if not any(self._outranks(listing, rival.profile, comparison.profile) for rival in fitting)
        ]

    def _outranks(self, listing: Listing, profile: Profile, other: Profile) -> bool:
        """Return whether a review was about these two profiles, and the listing is more like the first."""
        reviews = self._decisions.by_profile
        pairs = ((profile.id, other.id), (other.id, profile.id))
        if not any(held in reviews and candidate in reviews[held].candidates for held, candidate in pairs):
            return False
        return (profile.is_listed_as(listing), self._is_vague(profile)) > (
            other.is_listed_as(listing),
            self._is_vague(other),
        )

    def _is_vague(self, profile: Profile) -> bool:
        review = self._decisions.by_profile.get(profile.id)
        return review is not None and review.reason in VAGUE

    def _new_profile(self, listing: Listing) -> Profile:
        profile = Profile(self._former_id(listing) or self._unused_id(listing), self._run)
        self._index.by_id[profile.id] = self._matches.profiles[profile.id] = profile
        self._new_ids.add(profile.id)
        self._matches.new += 1
        return profile

    def _former_id(self, listing: Listing) -> str | None:
        """Return the id that this person had before a rewind. Their decision is stored under it."""
        old = self._review_from_format_1(listing)
        was_new = old.decision if old and old.decision not in old.candidates else None
        if was_new and not any(row.is_active for row in stored_profiles.by_id(self._db, [was_new])):
            return was_new
        inactive = (profile for profile in self._index.sharing_a_key(listing) if not profile.is_active)
        compared = (profiles.compare(listing, profile, self._key_fields, None) for profile in inactive)
        # On the night that first listed a person, their key is enough: a redo may read their traits anew.
        fitting = [
            comparison
            for comparison in compared
            if comparison.likeness
            >= (Likeness.UNSURE if comparison.profile.run == self._run else Likeness.CORRECTED)
        ]
        ranked = sorted(
            fitting,
            key=lambda comparison: (
                comparison.profile.run == self._run,
                comparison.shared,
                comparison.profile.is_listed_as(listing),
            ),
        )
        return ranked[-1].profile.id if ranked else None

    def _unused_id(self, listing: Listing) -> str:
        def is_taken(profile_id: str) -> bool:
            return profile_id in self._new_ids or bool(stored_profiles.taken(self._db, [profile_id]))

        return self._staged.hasher.new_id(self._staged.root.name, str(listing.signature), is_taken)

    def _review_from_format_1(self, listing: Listing) -> Review | None:
        """Return the review that the store's first format kept under this listing's key and run, if any."""
        old = self._decisions.from_format_1.get(f"m{listing.signature % 2**64:016x}"[:11])
        return old if old and old.run == self._run else None

    def _hold(self, listing: Listing, profile: Profile, compared: list[Comparison], reason: Reason) -> None:
        """Open the review of a new profile if it needs one, or bring the one that it had up to date."""
        doubted = [comparison.profile.id for comparison in compared if comparison.likeness > Likeness.OTHER]
        candidates = self._decisions.undecided(profile.id, doubted)
        if candidates:  # one who differs in the id alone is offered too, as the site may have renumbered them
            candidates += [
                comparison.profile.id
                for comparison in compared
                if comparison.likeness is Likeness.OTHER
                and comparison.is_similar
                and comparison.profile.id not in self._tonight
            ]
        review = self._decisions.by_profile.get(profile.id) or self._review_from_format_1(listing)
        if review is None and not candidates:
            return
        review = review or Review("m" + self._staged.hasher.word(profile.id)[:10], self._region, self._run)
        if not review.profile and review.decision:
            is_new = review.decision not in review.candidates
            review = review._replace(
                decision=profile.id if is_new else review.decision, considered=review.candidates
            )
        similar = [
            comparison.profile.id
            for comparison in compared
            if comparison.is_similar and comparison.profile.id in candidates
        ]
        review = review._replace(
            profile=profile.id, run=self._run, reason=reason, candidates=candidates, similar=similar, data={}
        )
        self._decisions.by_profile[profile.id] = review
        if review.is_open and not self._decisions.erased(profile.id):
            review = review._replace(data=listing.entity.encode())
        self._matches.reviews[profile.id] = review

    def _add(self, listing: Listing, profile: Profile) -> None:
        matches = self._matches
        matches.listings_by_profile.setdefault(profile.id, []).append(listing)
        self._tonight[profile.id] = listing.traits | self._tonight.get(profile.id, {})
        is_erased = bool(self._decisions.erased(profile.id))
        review = self._decisions.by_profile.get(profile.id)
        if review and review.is_open and listing.traits and not profile.history and not is_erased:
            # It was held while the site showed nothing of them, and the reviewer needs to see who it is.
            matches.reviews[profile.id] = review._replace(data=listing.entity.encode())
        for name, full in listing.traits.items():
            if (trait := full.without_words() if is_erased else full) not in profile.traits(name):
                profile.history.append((self._run, name, trait))
                matches.profiles[profile.id] = profile
        for key in listing.keys:
            for value in key.kept:
                if self._index.add(profile, self._run, key.kind, value):
                    matches.profiles[profile.id] = profile

    def _match_rejected(self, listing: Listing) -> str | None:
        """Count all who share a key with a rejected listing as seen, and return its profile if it has one."""
        compared = self._compare(listing)
        possible = {
            record for comparison in compared for record in self._decisions.possible(comparison.profile.id)
        }
        self._matches.possibly_listed |= possible
        if any(
            comparison.is_similar and self._decisions.erased(comparison.profile.id) for comparison in compared
        ):
            self._matches.erased[listing] = sorted(possible)
        if len(fitting := self._best(listing, compared)) != 1:
            return None
        self._matches.listings_by_profile.setdefault(fitting[0].profile.id, []).append(listing)
        return fitting[0].profile.id

    def _follow_decisions(self, listed: dict[str, list[Listing]], rejected: set[str]) -> None:
        matches, decisions = self._matches, self._decisions
        found, held = defaultdict[str, list[Listing]](list), set()
        for profile, listings in listed.items():
            matches.possibly_listed |= (possible := decisions.possible(profile))
            if decisions.erased(profile):
                matches.erased |= dict.fromkeys(listings, sorted(possible))
            elif review := decisions.open_review(profile):
                held.add(review.id)
            else:
                found[decisions.resolve(profile)] += listings
        # What else was shown of a rejected record is not all of it, and writing it would clear the rest.
        unwritten = set(map(decisions.resolve, rejected))
        matches.listings_by_record = {
            record: listings for record, listings in found.items() if record not in unwritten
        }
        matches.held_for_review = len(held)


def _reason(listing: Listing, compared: list[Comparison]) -> Reason:
    """Return why a listing that fits no profile is held, if it is."""
    for comparison in (comparison for comparison in compared if comparison.likeness > Likeness.OTHER):
        if any(
            key.is_id and is_shared for key, is_shared in zip(listing.keys, comparison.shared, strict=True)
        ):
            return Reason.REUSED_ID
        if any(key.is_id and key.is_own and comparison.profile.contradicts(key) for key in listing.keys):
            return Reason.OTHER_ID
    return Reason.DIFFERS
