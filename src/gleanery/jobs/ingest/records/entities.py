"""An entity, with a capture behind each of its values."""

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
        """The value as a text in which a list's order does not count, or else the text that gave no value."""
        return "\n".join(sorted(map(str, self.items))) if self.items else self.raw


@dataclass(slots=True)
class Entity:
    id: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)
    children: "dict[str, list[Entity]]" = field(default_factory=dict)
    first_seen: str = ""
    gone: str = ""  # the day of the first complete night without it
    # Only while it is staged:
    listing: str = ""  # the list that it stood in; those of one list are different things
    same: str = ""  # equal for copies of one thing under several parents

    def value(self, name: str) -> FieldValue:
        return cell.value if (cell := self.cells.get(name)) else None

    def walk(
        self, name: str, parent: "Entity | None" = None
    ) -> "Iterator[tuple[str, Entity, Entity | None]]":
        """It and all below it, each with its type's name and its parent."""
        yield name, self, parent
        for kind, children in self.children.items():
            for child in children:
                yield from child.walk(kind, self)

    def encode(self) -> list[Any]:
        """As JSON. This is part of the store's format."""
        children = {name: [child.encode() for child in own] for name, own in self.children.items() if own}
        return [
            self.id,
            {name: list(cell) for name, cell in self.cells.items()},
            children,
            self.first_seen,
            self.gone,
        ]

    @classmethod
    def decode(cls, data: list[Any]) -> "Entity":
        number, cells, children, first_seen, gone = data
        below = {name: list(map(cls.decode, own)) for name, own in children.items()}
        return cls(number, {name: Cell(*cell) for name, cell in cells.items()}, below, first_seen, gone)


class Hasher:
    """Hashes that cannot be tested against a guess without the workspace's key."""

    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(key=secret, digest_size=8)

    def number(self, text: str) -> int:
        keyed = self._keyed.copy()
        keyed.update(text.encode())
        return int.from_bytes(keyed.digest(), signed=True)

    def word(self, text: str) -> str:
        return f"{self.number(text) % 2**64:016x}"

    def trait(self, text: str) -> str:
        """Return a short hash of one form of a trait. It is compared with only a few others."""
        return self.word(f"trait {text}")[:8]

    def new_id(self, name: str, origin: str, is_taken: Callable[[str], object]) -> str:
        """The same for the same origin, so that an entity which one redo loses has it again after the next.

        It starts with a letter, so that no spreadsheet takes it for a number.
        """
        letter = name[0] if name[0].isascii() else "x"
        ids = (letter + self.word(f"id {n} {name} {origin}")[:14] for n in itertools.count())
        return next(itertools.filterfalse(is_taken, ids))

    def mask(self, cell: Cell) -> str:
        return cell.mask or self.word(f"mask {cell.comparable}")[:8]
