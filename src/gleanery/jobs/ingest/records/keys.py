"""The values of declared keys, by which entities are told apart."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.schema import EntityType, Field, Path
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity, Hasher
from gleanery.model.request import digest

_WORD = re.compile(r"[^\W_]+")


class Key(NamedTuple):
    """One declared key of a record, in keyed hashes."""

    kind: int
    kept: frozenset[int]  # what the record is filed under
    sought: frozenset[int]  # what the same record may have been filed under
    is_own: bool  # of its own fields. Those of children differ from one stay to the next
    is_id: bool  # a number or a code that the site gives, and no description such as a name
    is_guess: bool


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return _WORD.findall(text.casefold())


def plain(field: Field, cell: Cell) -> str:
    """What two values must share to be the same. "DOE, JANE" is "Jane Doe"."""
    if field.is_list:
        return cell.comparable.casefold()
    if field.type == "name":
        surname, _, rest = str(cell.value).partition(",")
        return " ".join(words(f"{rest} {surname}"))
    return str(cell.value) if field.type == "id" else str(cell.value).casefold()


def of_child(own: EntityType, entity: Entity) -> list[str | None]:
    """For each declared key, its value, or None if it is not filled. Without keys, all fields are one."""
    if not own.keys:
        return [content(entity) or None]
    found: list[str | None] = []
    for paths in own.keys:
        firsts = [next(cells(entity, path), None) for path in paths]
        parts = (plain(own.field_at(path), cell) for path, cell in zip(paths, firsts, strict=True) if cell)
        found.append("\n".join(parts) if all(firsts) else None)
    return found


def content(entity: Entity) -> str:
    read = sorted((name, cell) for name, cell in entity.cells.items() if cell.basis == Basis.READ)
    return "\n".join(f"{name} {cell.comparable}".casefold() for name, cell in read)


def has_id(own: EntityType, values: list[str | None]) -> bool:
    """Whether its strongest filled key is the site's own id."""
    paths = next((paths for paths, value in zip(own.keys, values, strict=False) if value), ())
    return bool(paths) and all(own.field_at(path).type == "id" for path in paths)


def is_id(root: EntityType, paths: tuple[Path, ...]) -> bool:
    """Return whether a record's key is made of the site's ids, or is one field of its own that is no name."""
    types = {root.field_at(path).type for path in paths}
    return types == {"id"} or (len(paths) == len(paths[0]) == 1 and types != {"name"})


def contradict(some: list[str | None], others: list[str | None], before: int | None = None) -> bool:
    """Whether a key that both have, among the first so many, differs."""
    return any(a and b and a != b for a, b in zip(some[:before], others, strict=False))


class Keyer:
    def __init__(self, root: EntityType, region: str, hasher: Hasher) -> None:
        self._root, self._hasher = root, hasher
        self._names = [f"{region} {' '.join(map('/'.join, paths))}" for paths in root.keys]
        self._kinds = [digest(name) for name in self._names]

    def keys(self, entity: Entity) -> list[Key]:
        """Those that are filled, strongest first."""
        found = []
        for paths, name, kind in zip(self._root.keys, self._names, self._kinds, strict=True):
            values = [list(cells(entity, path)) for path in paths]
            if all(values):
                alike = [
                    [forms(self._root.field_at(path), cell) for cell in own]
                    for path, own in zip(paths, values, strict=True)
                ]
                kept, sought = (
                    self._hashes(name, [[f for form in own for f in form[side]] for own in alike])
                    for side in (0, 1)
                )
                is_guess = any(cell.basis == Basis.AGE for own in values for cell in own)
                is_own = all(len(path) == 1 for path in paths)
                found.append(Key(kind, kept, sought, is_own, is_id(self._root, paths), is_guess))
        return found

    def _hashes(self, name: str, parts: list[list[str]]) -> frozenset[int]:
        return frozenset(self._hasher.number("\n".join((name, *one))) for one in itertools.product(*parts))


def signature(keys: list[Key]) -> int:
    """Equal for one night's drafts of the same record. A guess is too weak to say so alone."""
    deciding = keys if keys[0].is_guess else keys[:1]
    return digest(repr([sorted(key.kept) for key in deciding]))


def cells(entity: Entity, path: Path) -> Iterator[Cell]:
    """Yield the values that the site gave for a field of an entity, or of its children."""
    for holder in entity.children.get(path[0], ()) if len(path) > 1 else (entity,):
        cell = holder.cells.get(path[-1])
        if cell and cell.value is not None and cell.basis not in (Basis.DEFAULT, Basis.ABSENCE):
            yield cell


def forms(field: Field, cell: Cell) -> tuple[list[str], list[str]]:
    """Return the forms in which a value is filed, and those in which the same one may have been filed.

    A year of birth that is worked out from an age is the true one, or the one after.
    """
    exact = plain(field, cell)
    if not field.from_age:
        return [exact], [exact]
    year = int(exact[:4])
    if cell.basis == Basis.AGE:
        return [f"about {year}"], [*(f"about {year + n}" for n in (-1, 0, 1)), f"in {year}", f"in {year - 1}"]
    return [exact, f"in {year}"], [exact, f"about {year}", f"about {year + 1}"]
