"""The values of declared keys, by which entities are told apart."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from gleanery.jobs.ingest.definitions import durations
from gleanery.jobs.ingest.definitions.conversions import ANY_DAY
from gleanery.jobs.ingest.definitions.locales import simplify
from gleanery.jobs.ingest.definitions.schema import EntityType, Field, Path
from gleanery.jobs.ingest.records.entities import NOT_FROM_THE_SITE, Basis, Cell, Entity, Hasher
from gleanery.model.request import digest

_WORD = re.compile(r"[^\W_]+")


class Key(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The value that a record has for one of its declared keys, as keyed hashes."""

    kind: int  # a digest of the region and the key's field names
    kept: tuple[int, ...]  # the hashes that the record is stored under, sorted
    sought: tuple[int, ...]  # the hashes that the same record may have been stored under before
    is_own: bool  # it uses no child's field, which would differ from one booking to the next
    is_id: bool  # a number or a code that the site gives, and no description such as a name
    is_guess: bool  # it has a date that was guessed from an age


def words(text: str) -> list[str]:
    """Return a text's words without case, accents or punctuation."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return _WORD.findall(text.casefold())


def normalise(field: Field, cell: Cell) -> str:
    """Return a value in the form in which it is compared, so that "DOE, JANE" equals "Jane Doe"."""
    if field.is_list or field.type == "duration":
        return _comparable(field, cell).casefold()
    if field.type == "name":
        surname, _, rest = str(cell.value).partition(",")
        return " ".join(words(f"{rest} {surname}"))
    return str(cell.value) if field.type == "id" else str(cell.value).casefold()


def values_of(entity_type: EntityType, entity: Entity) -> list[str | None]:
    """Return an entity's value for each declared key, or None for a key that it does not fill.

    A type that declares no keys has one key, which is made of all its fields.
    """
    if not entity_type.keys:
        return [content(entity_type, entity) or None]
    return [_value_of(entity_type, entity, paths) for paths in entity_type.keys]


def strongest_value(entity_type: EntityType, entity: Entity) -> str:
    """Return the first of `values_of` that is filled, or "" if none is."""
    for paths in entity_type.keys:
        if value := _value_of(entity_type, entity, paths):
            return value
    return "" if entity_type.keys else content(entity_type, entity)


def _value_of(entity_type: EntityType, entity: Entity, paths: tuple[Path, ...]) -> str | None:
    parts = []
    for path in paths:
        if not (found := cells(entity, path)):
            return None
        parts.append(normalise(entity_type.field_at(path), found[0]))
    return "\n".join(parts)


def content(entity_type: EntityType, entity: Entity) -> str:
    """Return all the values that the site gave for an entity's fields, as one text to compare."""
    read = sorted((name, cell) for name, cell in entity.cells.items() if cell.basis == Basis.READ)
    fields = entity_type.fields  # a stored entity may have fields that the schema has lost
    return "\n".join(f"{name} {_comparable(fields.get(name), cell)}".casefold() for name, cell in read)


def _comparable(field: Field | None, cell: Cell) -> str:
    """Return a value as a text that does not depend on the day, as the days in "6 months" do."""
    if not (field and field.type == "duration" and cell.raw and cell.value is not None):
        return cell.comparable
    try:
        return str(durations.read_days(simplify(cell.raw), ANY_DAY))
    except ValueError:  # it is a list
        return cell.raw


def has_id(entity_type: EntityType, values: list[str | None]) -> bool:
    """Return whether the strongest filled key among these key values is made of the site's ids."""
    paths = next((paths for paths, value in zip(entity_type.keys, values, strict=False) if value), ())
    return bool(paths) and all(entity_type.field_at(path).type == "id" for path in paths)


def shared(entity_type: EntityType, entities: Iterable[Entity]) -> str:
    """Return the fields of the strongest key in which two of these entities agree, or "" if none does."""
    columns = zip(*(values_of(entity_type, entity) for entity in entities), strict=True)
    for paths, column in zip(entity_type.keys, columns, strict=False):
        filled = list(filter(None, column))
        if len(set(filled)) < len(filled):
            return ", ".join(map("/".join, paths))
    return ""


def is_id(root: EntityType, paths: tuple[Path, ...]) -> bool:
    """Return whether a record's key is made of the site's ids, or is one field of its own that is no name."""
    types = {root.field_at(path).type for path in paths}
    return types == {"id"} or (len(paths) == len(paths[0]) == 1 and types != {"name"})


def contradict(some: list[str | None], others: list[str | None], before: int | None = None) -> bool:
    """Return whether two entities fill the same key with different values.

    With `before`, only that many of the strongest keys are compared.
    """
    return any(a and b and a != b for a, b in zip(some[:before], others, strict=False))


class DeclaredKey(NamedTuple):
    """What all values of one declared key have in common."""

    name: str
    kind: int
    fields: list[tuple[Path, Field]]
    is_own: bool
    is_id: bool


class KeyHasher:
    """Computes the hashed keys of one region's records."""

    def __init__(self, root: EntityType, region: str, hasher: Hasher) -> None:
        self._hash, self.declared = hasher.number, list[DeclaredKey]()
        for paths in root.keys:
            name = f"{region} {' '.join(map('/'.join, paths))}"
            fields = [(path, root.field_at(path)) for path in paths]
            is_own = all(len(path) == 1 for path in paths)
            self.declared.append(DeclaredKey(name, digest(name), fields, is_own, is_id(root, paths)))

    def keys(self, entity: Entity) -> list[Key]:
        """Return the keys that a record fills, strongest first."""
        return [key for declared in self.declared if (key := self._key(declared, entity))]

    def _key(self, declared: DeclaredKey, entity: Entity) -> Key | None:
        filled = []
        for path, field in declared.fields:
            if not (found := cells(entity, path)):
                return None
            filled.append((field, found))
        # Each text is one combination of the forms of the fields so far. Mostly there is just one.
        kept = sought = [declared.name]
        is_guess = False
        for field, found in filled:
            if len(found) == 1 == len(kept) and kept is sought and not field.from_age:
                kept = sought = [f"{kept[0]}\n{normalise(field, found[0])}"]
                continue
            now_kept, now_sought = [], []
            for cell in found:
                kept_forms, sought_forms = forms(field, cell)
                now_kept += [f"{start}\n{form}" for start in kept for form in kept_forms]
                now_sought += [f"{start}\n{form}" for start in sought for form in sought_forms]
                is_guess = is_guess or cell.basis == Basis.AGE
            kept, sought = now_kept, now_sought
        if kept is sought:
            only = (self._hash(kept[0]),)
            return Key(declared.kind, only, only, declared.is_own, declared.is_id, is_guess)
        return Key(
            declared.kind, self._hashes(kept), self._hashes(sought), declared.is_own, declared.is_id, is_guess
        )

    def _hashes(self, texts: list[str]) -> tuple[int, ...]:
        return tuple(sorted(set(map(self._hash, texts))))


def signature(keys: list[Key]) -> int:
    """Return a number that is equal for one night's drafts of the same record.

    The strongest key decides. If that is a guess, all the keys do.
    """
    deciding = keys if keys[0].is_guess else keys[:1]
    return signature_of([list(key.kept) for key in deciding])


def signature_of(kept: list[list[int]]) -> int:
    """Return the signature for the sorted hashes of the keys that decide."""
    return digest(repr(kept))


def cells(entity: Entity, path: Path) -> list[Cell]:
    """Return the values that the site gave for a field of an entity, or of its children."""
    found = []
    for holder in entity.children.get(path[0], ()) if len(path) > 1 else (entity,):
        cell = holder.cells.get(path[-1])
        if cell and cell.value is not None and cell.basis not in NOT_FROM_THE_SITE:
            found.append(cell)
    return found


def forms(field: Field, cell: Cell) -> tuple[list[str], list[str]]:
    """Return the forms in which a value is stored, and the forms in which it may have been stored before.

    A year of birth that is worked out from an age is the true year, or the year after.
    """
    exact = normalise(field, cell)
    if not field.from_age:
        return [exact], [exact]
    year = int(exact[:4])
    if cell.basis == Basis.AGE:
        return [f"about {year}"], [*(f"about {year + n}" for n in (-1, 0, 1)), f"in {year}", f"in {year - 1}"]
    return [exact, f"in {year}"], [exact, f"about {year}", f"about {year + 1}"]
