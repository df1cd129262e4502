"""Traits: the values that say who a record is about, such as a name, a birthdate and a sex.

Two traits agree if they could be the same person's, as "ROE, ANN" and "Ann M. Roe" could. They are
stored as keyed hashes, so that people can be told apart on any past night, although history keeps no
private value.
"""

import itertools
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from gleanery.jobs.ingest.definitions.conversions import NAME_SUFFIXES
from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import NOT_FROM_THE_SITE, Basis, Cell, Entity, Hasher

_SPELLED = ("name", "text")  # the types that are compared word by word


class Word(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A word of a name, with its first letter, since a hash of the word does not show that."""

    text: str
    initial: str

    def fits(self, other: "Word") -> bool:
        """Return whether the words are equal, or one is the other's initial."""
        return self.text in (other.text, other.initial) or self.initial == other.text


class Trait(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One field's value, in the forms by which it is compared."""

    forms: tuple[str, ...]
    sought: tuple[str, ...]  # the forms that the same value may have had before
    is_guess: bool = False
    words: tuple[Word, ...] = ()  # of a name or a text, with any given names first
    given: int = 0  # how many of the words are known to be given names
    suffix: str = ""  # of a name, such as "jr". It is none of its words
    fragments: tuple[str, ...] = ()  # of a name or a date, one of which is likely to survive a typing error

    def agrees(self, other: "Trait") -> bool:
        """Return whether both could describe one person."""
        if not set(self.sought).isdisjoint(other.forms):
            return True
        if self.given and other.given and not self.words[0].fits(other.words[0]):
            return False
        if self.suffix and other.suffix and self.suffix != other.suffix:
            return False
        return _abbreviates(self.words, other.words) or _abbreviates(other.words, self.words)

    def may_be_misprint_of(self, other: "Trait") -> bool:
        """Return whether the values are so alike that one may be a correction of the other."""
        return not (self.fragments and other.fragments and set(self.fragments).isdisjoint(other.fragments))

    def overlaps(self, other: "Trait") -> bool:
        """Return whether two names share a word. An erased name keeps no words, so it always may."""
        words, other_words = ({word.text for word in trait.words} for trait in (self, other))
        return not (words and other_words and words.isdisjoint(other_words))

    def has_given_names_of(self, other: "Trait") -> bool:
        """Return whether two names can differ in nothing but the surname."""
        return self.given > 0 and self.words[: self.given] == other.words[: other.given]

    def without_words(self) -> "Trait":
        """Return what may stay of an erased person's trait. A single word's hash is too easy to guess."""
        return replace(self, words=(), given=0, suffix="", fragments=())


def key_fields(root: EntityType) -> set[str]:
    """Return the record's own fields that are in a key and are no id, such as a name and a birthdate."""
    described = (paths for paths in root.keys if not keys.is_id(root, paths))
    return {path[0] for paths in described for path in paths if len(path) == 1}


def fields(root: EntityType) -> set[str]:
    """Return the fields that say who a record is about."""
    return key_fields(root) | {name for name, field in root.fields.items() if field.identifies}


def of(root: EntityType, record: Entity, names: Iterable[str], hasher: Hasher) -> dict[str, Trait]:
    """Return a trait for each of these fields that the site has filled, with a hash for each text in it."""
    found = {}
    for name in sorted(names):
        if (cell := record.cells.get(name)) and (trait := of_cell(root.fields[name], cell, hasher)):
            found[name] = trait
    return found


def contradictions(root: EntityType, records: Sequence[Entity], hasher: Hasher) -> list[str]:
    """Return the fields in which these drafts cannot all be about one person."""
    if len(records) < 2:
        return []
    names = fields(root) | {
        name for name, field in root.fields.items() if field.type == "name" and not field.is_list
    }
    described = [of(root, record, names, hasher) for record in records]
    distinct = {name: {traits[name] for traits in described if name in traits} for name in sorted(names)}
    return [
        name
        for name, traits in distinct.items()
        if not all(first.agrees(second) for first, second in itertools.combinations(traits, 2))
        or (len({trait.suffix for trait in traits}) > 1 and _have_other_children(root, records))
    ]


def _have_other_children(root: EntityType, records: Sequence[Entity]) -> bool:
    """Return whether two drafts show different ids of children, as a father's and a son's bookings would."""
    paths = [path for key in root.keys if keys.is_id(root, key) for path in key if len(path) > 1]
    shown = (
        {(path, cell.comparable) for path in paths for cell in keys.cells(record, path)} for record in records
    )
    return any(first.isdisjoint(second) for first, second in itertools.combinations(filter(None, shown), 2))


def fullest(traits: Sequence[Trait]) -> list[Trait]:
    """Return the traits of which none is a fuller form.

    Once "ROE, ANN" is known, an earlier "ROE, A" must no longer let "ROE, ABE" pass for her.
    """
    return [
        trait
        for trait in traits
        if not any(_detail(other) > _detail(trait) and other.agrees(trait) for other in traits)
    ]


def of_cell(field: Field, cell: Cell, hasher: Hasher) -> Trait | None:
    """Return the trait of one value, or None if it says nothing of who a record is about."""
    if cell.value is None or cell.basis in NOT_FROM_THE_SITE:
        return None
    text, hash_of = str(cell.value), hasher.common_trait
    if field.type not in _SPELLED:
        if text.upper().endswith("UNKNOWN"):  # the site says that it does not know
            return None
        forms, sought = keys.forms(field, cell)
        is_guess = cell.basis == Basis.AGE
        parts = text.split("-") if field.type == "date" and not is_guess else []
        pairs = tuple(map(hash_of, map(" ".join, itertools.combinations(parts, 2))))
        return Trait(tuple(map(hash_of, forms)), tuple(map(hash_of, sought)), is_guess, fragments=pairs)
    surname, _, given = text.partition(",") if field.type == "name" else (text, "", "")
    given_words = keys.words(given)
    if not (words := given_words + keys.words(surname)):
        return None
    suffix = next((word for word in words[1:] if word in NAME_SUFFIXES), "") if len(words) > 2 else ""
    if suffix:
        words, given_words = ([word for word in part if word != suffix] for part in (words, given_words))
    whole = (hasher.trait("".join(words) + suffix),)  # so that O'BRIEN is OBRIEN
    spelled = tuple([Word(hasher.trait(word), hash_of(word[0])) for word in words])
    start = (hash_of(words[0][:2]),)
    return Trait(whole, whole, False, spelled, len(given_words), suffix and hash_of(suffix), start)


def _abbreviates(short: Sequence[Word], long: Sequence[Word]) -> bool:
    """Return whether each word of the short name is another word of the long one, or its initial.

    The long one must not add a word in front, since MARY ANN ROE may be the twin of ANN ROE.
    """
    if len(short) > 1 and long and not any(map(long[0].fits, short)):
        return False
    unused, initials = list(long), []
    for word in short:
        if word in unused:
            unused.remove(word)
        else:
            initials.append(word)
    for word in initials:
        if (partner := next((other for other in unused if word.fits(other)), None)) is None:
            return False
        unused.remove(partner)
    return bool(short)


def _detail(trait: Trait) -> tuple[bool, int, int, bool]:
    spelled_out = sum(word.text != word.initial for word in trait.words)
    return not trait.is_guess, spelled_out, len(trait.words), bool(trait.suffix)
