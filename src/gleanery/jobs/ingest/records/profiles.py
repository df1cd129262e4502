"""Profiles: each person as the site has described them, and how a night's record compares with one.

A profile holds every key and every trait that one person was listed with. Which profile a listing
belongs to depends on the site's pages alone. Which record a profile is written to depends on the
decisions of `reviews.py` alone. That is why the order of decisions cannot change who is who.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import msgspec

from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.records import traits
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.keys import Key
from gleanery.jobs.ingest.records.staging import Listing
from gleanery.jobs.ingest.records.traits import Trait
from gleanery.store import profiles, records
from gleanery.store.database import Db, batched


class Likeness(IntEnum):
    """What follows from comparing a listing with a profile that shares a key with it."""

    OTHER = 0  # it is someone else
    UNSURE = 1  # a person must decide
    CORRECTED = 2  # it is the same person, and the site has corrected one value
    SAME = 3


class Profile(msgspec.Struct, eq=False, gc=False):
    """One person's keys and traits. Its id is that of their record, unless a decision says otherwise."""

    id: str
    run: int  # the first that listed them
    is_active: bool = True  # false after a rewind, until they are met again and get this id back
    history: list[tuple[int, str, Trait]] = []  # each with its run and its field
    keys: list[tuple[int, int, int]] = []  # the run that added each, the declared key's kind, and the hash

    def traits(self, name: str) -> list[Trait]:
        """Return every value that this field has had."""
        return [trait for _, field_name, trait in self.history if field_name == name]

    def has(self, key: Key) -> bool:
        """Return whether it was ever listed with this value of the key."""
        return any(value in key.sought for _, _, value in self.keys)

    def has_kind_of(self, key: Key) -> bool:
        """Return whether it was ever listed with any value of the key."""
        return any(kind == key.kind for _, kind, _ in self.keys)

    def contradicts(self, key: Key) -> bool:
        """Return whether it has values of the key, and this is none of them."""
        return self.has_kind_of(key) and not self.has(key)

    def is_listed_as(self, listing: Listing) -> bool:
        """Return whether it has had these very traits before. An erased profile has no words to compare."""
        return all(
            trait.without_words() in map(Trait.without_words, self.traits(name))
            for name, trait in listing.traits.items()
        )

    def knows_less_than(self, listing: Listing) -> bool:
        """Return whether the listing fills a key or a field that this profile has never had."""
        return not (all(map(self.has_kind_of, listing.keys)) and all(map(self.traits, listing.traits)))

    def hashes(self, run: int) -> list[int]:
        """Return the values of keys that this run has added."""
        return [value for added, _, value in self.keys if added == run]

    def row(self, region: str) -> profiles.ProfileRow:
        """Return it as it is stored."""
        changed = max([self.run] + [entry[0] for entry in (*self.history, *self.keys)])
        return profiles.ProfileRow(
            self.id, region, self.run, changed, self.is_active, self.history, self.keys
        )

    @classmethod
    def of_row(cls, row: profiles.ProfileRow) -> "Profile":
        """Return a stored profile."""
        history = msgspec.convert(row.traits, list[tuple[int, str, Trait]])
        return cls(row.id, row.run, row.is_active, history, list(map(tuple, row.keys)))


class Comparison(NamedTuple):
    """A listing beside one profile."""

    profile: Profile
    likeness: Likeness
    is_similar: bool  # false if they have nothing in common but a key, as when an id is used again
    shared: tuple[bool, ...]  # for each of the listing's keys, the strongest first, whether both have it


class Index:
    """The profiles that share a key with any of some listings."""

    def __init__(self, db: Db, root: EntityType, hasher: Hasher, listed: Iterable[Listing]) -> None:
        sought = (value for listing in listed for key in listing.keys for value in key.sought)
        owners = {profile for _, profile in profiles.with_keys(db, sought)}
        self.by_id = {profile.id: profile for profile in load(db, root, hasher, owners)}
        self._by_hash: dict[int, list[Profile]] = defaultdict(list)
        for profile in self.by_id.values():
            for _, _, value in profile.keys:
                self._by_hash[value].append(profile)

    def add(self, profile: Profile, run: int, kind: int, value: int) -> bool:
        """Give a profile a value of a key, and return whether that is new."""
        if profile in self._by_hash[value]:
            return False
        profile.keys.append((run, kind, value))
        self._by_hash[value].append(profile)
        return True

    def sharing_a_key(self, listing: Listing) -> list[Profile]:
        """Return the profiles that have a key of this listing, the newest first."""
        values = (value for key in listing.keys for value in key.sought)
        found = {profile for value in values for profile in self._by_hash.get(value, ())}
        current = (profile for profile in found if self.by_id[profile.id] is profile)
        return sorted(current, key=lambda profile: (-profile.run, profile.id))


def load(db: Db, root: EntityType, hasher: Hasher, ids: Iterable[str]) -> Iterable[Profile]:
    """Yield stored profiles. Those from format 1 have no traits, and get them from their records."""
    names = traits.fields(root)
    for batch in batched(ids):
        found = list(map(Profile.of_row, profiles.by_id(db, batch)))
        stored = records.by_id(db, [profile.id for profile in found if names and not profile.history])
        for profile in found:
            if (record := stored.get(profile.id)) and record.state != records.State.ERASED:
                stored_traits = traits.of(root, Entity.decode(record.data), names, hasher)
                profile.history = [(profile.run, name, trait) for name, trait in stored_traits.items()]
            yield profile


def rewind(db: Db, region: str, run: int) -> None:
    """Take back what this run and later ones added to the region's profiles."""
    for batch in batched(profiles.changed_since(db, region, run)):
        changed = list(map(Profile.of_row, profiles.by_id(db, batch)))
        for profile in changed:
            if profile.run >= run:
                profile.is_active = False
            else:
                profile.history = [entry for entry in profile.history if entry[0] < run]
                profile.keys = [entry for entry in profile.keys if entry[0] < run]
        profiles.update(db, [profile.row(region) for profile in changed])


def forget_words(db: Db, region: str, ids: Iterable[str]) -> None:
    """Remove the hashes of the single words of these people's names."""
    erased = list(map(Profile.of_row, profiles.by_id(db, ids)))
    for profile in erased:
        profile.history = [(run, name, t.without_words()) for run, name, t in profile.history]
    profiles.update(db, [profile.row(region) for profile in erased])


def compare(
    listing: Listing, profile: Profile, key_fields: Collection[str], tonight: Mapping[str, Trait] | None
) -> Comparison:
    """Compare a listing with a profile. `tonight` has its traits if this night has listed it already."""
    known = {name: traits.fullest(profile.traits(name)) for name in listing.traits}
    known |= {name: [trait] for name, trait in (tonight or {}).items() if name in known}
    differing = {
        n for n, values in known.items() if values and not any(map(listing.traits[n].agrees, values))
    }
    agreeing = {name for name, values in known.items() if values and name in key_fields} - differing
    is_related = all(any(map(listing.traits[name].overlaps, known[name])) for name in differing)
    shared = [key for key in listing.keys if profile.has(key)]
    stronger = listing.keys[: listing.keys.index(shared[0])]
    is_firm = not all(key.is_guess for key in shared)
    is_same_stay = any(key.is_id and not key.is_own for key in shared)
    is_listed_tonight = tonight is not None

    if any(key.is_own and key.is_id and profile.contradicts(key) for key in stronger):
        may_be_renumbered = is_firm and agreeing and not differing and not is_listed_tonight
        likeness = _with_another_id(listing, shared) if may_be_renumbered else Likeness.OTHER
    elif not profile.history:  # erased in format 1, so only its keys are left to compare
        is_contradicted = any(key.is_own and profile.contradicts(key) for key in listing.keys)
        likeness = Likeness.UNSURE if is_contradicted else Likeness.SAME
    elif not differing and not is_same_stay and _lacks_proof(listing, profile, agreeing, key_fields):
        likeness = Likeness.UNSURE
    elif not differing:
        # Of two who are both listed tonight, one who differs in any key shares no more than a guess.
        is_namesake = is_listed_tonight and not is_firm and any(map(profile.contradicts, listing.keys))
        likeness = Likeness.OTHER if is_namesake else Likeness.SAME
    elif is_listed_tonight:  # a correction cannot stand beside the value that it corrects
        likeness = Likeness.UNSURE if any(key.is_id for key in shared) else Likeness.OTHER
    elif len(differing) == 1 and agreeing and is_related and is_firm:
        (name,) = differing
        is_misprint = is_same_stay and any(map(listing.traits[name].may_be_misprint_of, known[name]))
        is_exact = not any(listing.traits[other].is_guess for other in agreeing)
        # Twins differ in the given name alone and namesakes in the birthdate, so those take more proof.
        is_minor = name not in key_fields or any(map(listing.traits[name].has_given_names_of, known[name]))
        likeness = Likeness.CORRECTED if is_misprint or (is_exact and is_minor) else Likeness.UNSURE
    else:
        likeness = Likeness.UNSURE
    is_similar = bool(agreeing) or (len(differing.intersection(key_fields)) < 2 and is_related)
    return Comparison(profile, likeness, is_similar, tuple(map(profile.has, listing.keys)))


def _lacks_proof(listing: Listing, profile: Profile, agreeing: set[str], key_fields: Collection[str]) -> bool:
    """Return whether a listing shows too little to be a profile's person, although nothing in it differs.

    It does if it shows a new child, such as a booking, and none of the key fields that the profile has.
    It also does if all that agrees is a name with another suffix, as a father's and his son's would.
    """
    if not agreeing:
        return any(map(profile.traits, key_fields)) and not all(key.is_own for key in listing.keys)
    return all(
        known.words and known.suffix != listing.traits[name].suffix
        for name in agreeing
        for known in profile.traits(name)
    )


def _with_another_id(listing: Listing, shared: list[Key]) -> Likeness:
    """Return the likeness of a listing that differs from a profile in the site's id and in nothing else."""
    of_children = [key for key in shared if not key.is_own]
    if any(key.is_id for key in of_children):
        return Likeness.CORRECTED
    is_another_stay = not of_children and not all(key.is_own for key in listing.keys)
    return Likeness.OTHER if is_another_stay else Likeness.UNSURE
