"""Which field of a schema a heading or a label names, judged by its words and by the texts under it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.schema import EntityType

# The word that stands for each group of words with one meaning.
_SYNONYMS = {
    word: group[0]
    for group in map(
        str.split,
        (
            "id # no num nbr number",
            "person inmate subject offender detainee prisoner",
            "booking book",
            "charge charges offense offenses offence offences",
            "bond bail",
            "licence license permit",
            "gender sex",
            "amount amt",
        ),
    )
    for word in group
}
# What sites call some fields, besides their own names. A name without its entity counts for any entity.
_PHRASES = {
    "full_name": "name, person name",
    "surname": "last name, family name",
    "given_names": "first name, given name",
    "middle_names": "middle name",
    "birthdate": "dob, d o b, birth date, born",
    "age": "current age",
    "place_of_residence": "residence, home address",
    "admission_date": "booking date, booked, date booked, admitted, date admitted, intake date",
    "release_date": "released, date released",
    "projected_release_date": "projected release, expected release, expected release date",
    "total_bond_amount": "total bond",
    "arrest.agency": "arresting agency",
    "arrest.officer_name": "arresting officer",
    "charge.name": "charge, charge description, description",
    "charge.next_court_date": "court date",
    "charge.judge_name": "judge",
    "bond.amount": "bond",
    "business": "business name, trade name",
    "holder": "licensee, holder name",
    "kind": "type, licence type",
    "issued": "issue date, date issued",
    "expires": "expiry, expiry date, expiration, expiration date",
}


class Target(NamedTuple):
    """A field of a schema."""

    entity: EntityType
    field: str

    @property
    def label(self) -> str:
        """The field's name, after its entity's unless that is the record itself."""
        return f"{self.entity.name}.{self.field}" if self.entity.parent else self.field

    @property
    def kind(self) -> str:
        """The field's type."""
        return self.entity.fields[self.field].type


def targets(top: EntityType) -> list[Target]:
    """Return the fields of an entity and of all that lie below it."""
    return [Target(entity, field) for entity in top.walk() for field in entity.fields]


def list_of(entity: EntityType) -> EntityType:
    """Return the nearest entity, from this one up, of which a record may show several, or else the top."""
    while entity.parent and (entity.is_single or entity.required):
        entity = entity.parent
    return entity


def words(text: str) -> frozenset[str]:
    """Return the words of a heading or a field's name, each as the first of its synonyms."""
    found = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return frozenset(_SYNONYMS.get(word, word) for word in found if word not in ("of", "the", "on", "time"))


def named(heading: str, top: EntityType) -> tuple[list[Target], bool]:
    """Return the fields that a heading may name where one `top` is shown, and whether that is certain."""
    wanted, known = words(heading), targets(top)
    exact = [target for target in known if wanted in _names(target)]
    if own := [target for target in exact if target.entity is top]:
        exact = own
    if exact:
        # "Level" or "Location" alone may be the person's, and not that of a charge or an arrest.
        entity = exact[0].entity
        is_own = entity is top or entity.required or (len(wanted) > 1 and list_of(entity) is top)
        is_named = entity.name in wanted and (len(wanted) > 1 or entity.parent is top or entity.repeats)
        if len(exact) == 1 and (is_own or is_named):
            return exact, True
    return exact + _nearest(wanted, [target for target in known if target not in exact]), False


def _names(target: Target) -> list[frozenset[str]]:
    phrases = _PHRASES.get(f"{target.entity.name}.{target.field}") or _PHRASES.get(target.field, "")
    own = [words(name) for name in (target.field, *phrases.split(",")) if name]
    return [*own, *(name | words(target.entity.name) for name in own)]


def _nearest(wanted: frozenset[str], known: Sequence[Target]) -> list[Target]:
    shares = {one: max(len(wanted & name) / len(wanted | name) for name in _names(one)) for one in known}
    best = max(shares.values(), default=0)
    return [target for target, share in shares.items() if share == best >= 0.5]
