"""The values of declared keys, by which entities are told apart."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.schema import EntityType, Field, Path
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity, Hasher
from gleanery.model.request import digest

_WORD = re.compile(r"[^\W_]+")


class Key(NamedTuple):
    """The value that a record has for one of its declared keys, as keyed hashes."""

    kind: int  # a digest of the region and the key's field names
    kept: frozenset[int]  # the hashes that the record is stored under
    sought: frozenset[int]  # the hashes that the same record may have been stored under before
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
    if field.is_list:
        return cell.comparable.casefold()
    if field.type == "name":
        surname, _, rest = str(cell.value).partition(",")
        return " ".join(words(f"{rest} {surname}"))
    return str(cell.value) if field.type == "id" else str(cell.value).casefold()


def values_of(entity_type: EntityType, entity: Entity) -> list[str | None]:
    """Return an entity's value for each declared key, or None for a key that it does not fill.

    A type that declares no keys has one key, which is made of all its fields.
    """
    if not entity_type.keys:
        return [content(entity) or None]
    values: list[str | None] = []
    for paths in entity_type.keys:
        firsts = [next(cells(entity, path), None) for path in paths]
        parts = (
            normalise(entity_type.field_at(path), cell)
            for path, cell in zip(paths, firsts, strict=True)
            if cell
        )
        values.append("\n".join(parts) if all(firsts) else None)
    return values


def content(entity: Entity) -> str:
    """Return all the values that the site gave for an entity's fields, as one text to compare."""
    read = sorted((name, cell) for name, cell in entity.cells.items() if cell.basis == Basis.READ)
    return "\n".join(f"{name} {cell.comparable}".casefold() for name, cell in read)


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


class KeyHasher:
    """Computes the hashed keys of one region's records."""

    def __init__(self, root: EntityType, region: str, hasher: Hasher) -> None:
        self._root, self._hasher = root, hasher
        self._names = [f"{region} {' '.join(map('/'.join, paths))}" for paths in root.keys]
        self._kinds = [digest(name) for name in self._names]

    def keys(self, entity: Entity) -> list[Key]:
        """Return the keys that a record fills, strongest first."""
        filled = []
        for paths, name, kind in zip(self._root.keys, self._names, self._kinds, strict=True):
            values = [list(cells(entity, path)) for path in paths]
            if all(values):
                by_path = [
                    [forms(self._root.field_at(path), cell) for cell in of_path]
                    for path, of_path in zip(paths, values, strict=True)
                ]
                kept = self._hashes(name, [[form for pair in pairs for form in pair[0]] for pairs in by_path])
                sought = self._hashes(
                    name, [[form for pair in pairs for form in pair[1]] for pairs in by_path]
                )
                is_guess = any(cell.basis == Basis.AGE for of_path in values for cell in of_path)
                is_own = all(len(path) == 1 for path in paths)
                filled.append(Key(kind, kept, sought, is_own, is_id(self._root, paths), is_guess))
        return filled

    def _hashes(self, name: str, parts: list[list[str]]) -> frozenset[int]:
        return frozenset(
            self._hasher.number("\n".join((name, *combination))) for combination in itertools.product(*parts)
        )


def signature(keys: list[Key]) -> int:
    """Return a number that is equal for one night's drafts of the same record.

    The strongest key decides. If that is a guess, all the keys do.
    """
    deciding = keys if keys[0].is_guess else keys[:1]
    return digest(repr([sorted(key.kept) for key in deciding]))


def cells(entity: Entity, path: Path) -> Iterator[Cell]:
    """Yield the values that the site gave for a field of an entity, or of its children."""
    for holder in entity.children.get(path[0], ()) if len(path) > 1 else (entity,):
        cell = holder.cells.get(path[-1])
        if cell and cell.value is not None and cell.basis not in (Basis.DEFAULT, Basis.ABSENCE):
            yield cell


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
