"""Entities and their values, each with the capture that it was read from."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from gleanery.jobs.ingest.definitions.conversions import FieldValue, Item


class Basis(StrEnum):
    """How a value came about."""

    READ = ""
    NAME = "name"  # from the whole name, or from its parts
    AGE = "age"
    DEFAULT = "default"
    ABSENCE = "absence"  # since a complete night did not show the entity


def items_of(value: FieldValue) -> list[Item]:
    """Return the items of a list, a single value as a list of one, and no value as an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


class Cell(NamedTuple):
    """One field's value, with the site's text and the evidence for it."""

    value: FieldValue  # None if the text could not be read, or says that there is none
    raw: str = ""
    capture: str = ""
    basis: str = Basis.READ
    mask: str = ""  # in history, a keyed hash stands in place of a private value and its text
    place: str = ""  # where it stood in a spreadsheet or a PDF, like "page 3"

    @property
    def items(self) -> list[Item]:
        """The values of a list, or else the one value if there is one."""
        return items_of(self.value)

    @property
    def comparable(self) -> str:
        """The value as a text that ignores a list's order, or the raw text if there is no value."""
        return "\n".join(sorted(map(str, self.items))) if self.items else self.raw


@dataclass(slots=True)
class Entity:
    """A record or one of its children, such as a person or a booking."""

    id: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)
    children: "dict[str, list[Entity]]" = field(default_factory=dict)
    first_seen: str = ""
    gone: str = ""  # the day of the first complete night without it
    # These two are set only while the entity is staged, and are never stored.
    listing: str = ""  # names the list that it stood in, since two entries of one list are two things
    same: str = ""  # equal for copies of one thing under several parents

    def value(self, name: str) -> FieldValue:
        """Return a field's value, or None if it has none."""
        return cell.value if (cell := self.cells.get(name)) else None

    def walk(
        self, name: str, parent: "Entity | None" = None
    ) -> "Iterator[tuple[str, Entity, Entity | None]]":
        """Yield the type's name, the entity and its parent, for this entity and all below it.

        `name` is the name of this entity's type.
        """
        yield name, self, parent
        for kind, children in self.children.items():
            for child in children:
                yield from child.walk(kind, self)

    def encode(self) -> list[Any]:
        """Return the entity as JSON data. The layout is part of the store's format."""
        children = {
            name: [child.encode() for child in siblings]
            for name, siblings in self.children.items()
            if siblings
        }
        return [
            self.id,
            {name: list(cell) for name, cell in self.cells.items()},
            children,
            self.first_seen,
            self.gone,
        ]

    @classmethod
    def decode(cls, data: list[Any]) -> "Entity":
        """Return the entity that `encode` made this data from."""
        entity_id, cells, children, first_seen, gone = data
        below = {name: list(map(cls.decode, siblings)) for name, siblings in children.items()}
        return cls(entity_id, {name: Cell(*cell) for name, cell in cells.items()}, below, first_seen, gone)


class Hasher:
    """Makes hashes that cannot be tested against a guess without the workspace's key."""

    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(key=secret, digest_size=8)

    def number(self, text: str) -> int:
        """Return a text's hash as a signed 64-bit integer."""
        keyed = self._keyed.copy()
        keyed.update(text.encode())
        return int.from_bytes(keyed.digest(), signed=True)

    def word(self, text: str) -> str:
        """Return a text's hash as 16 hexadecimal digits."""
        return f"{self.number(text) % 2**64:016x}"

    def trait(self, text: str) -> str:
        """Return a short hash of one form of a trait. It is compared with only a few others."""
        return self.word(f"trait {text}")[:8]

    def new_id(self, name: str, origin: str, is_taken: Callable[[str], object]) -> str:
        """Return an id that is not taken, for an entity of the type `name`.

        The same `origin` gives the same id, so an entity that one redo loses gets its id back from the
        next. An id starts with a letter, so that no spreadsheet takes it for a number.
        """
        letter = name[0] if name[0].isascii() else "x"
        ids = (letter + self.word(f"id {n} {name} {origin}")[:14] for n in itertools.count())
        return next(itertools.filterfalse(is_taken, ids))

    def mask(self, cell: Cell) -> str:
        """Return the short hash that stands for a private value in a record's history."""
        return cell.mask or self.word(f"mask {cell.comparable}")[:8]
