"""Entities and their values, each with the capture that it was read from."""

import functools
import hashlib
import struct
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any

import msgspec

from gleanery.jobs.ingest.definitions.conversions import FieldValue, Item


class Basis(StrEnum):
    """How a value came about."""

    READ = ""
    NAME = "name"  # from the whole name, or from its parts
    AGE = "age"
    DEFAULT = "default"
    ABSENCE = "absence"  # since a complete night did not show the entity


NOT_FROM_THE_SITE = (Basis.DEFAULT, Basis.ABSENCE)


def items_of(value: FieldValue) -> list[Item]:
    """Return the items of a list, a single value as a list of one, and no value as an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


class Cell(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One field's value, with the site's text and the evidence for it. It is stored as a list of these."""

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
        if isinstance(self.value, list):
            return "\n".join(sorted(map(str, self.value))) if self.value else self.raw
        return self.raw if self.value is None else str(self.value)


class Entity(msgspec.Struct, array_like=True, gc=False):
    """A record or one of its children, such as a person or a booking. It is stored as a list of these."""

    id: str = ""
    cells: dict[str, Cell] = {}
    children: "dict[str, list[Entity]]" = {}
    first_seen: str = ""
    gone: str = ""  # the day of the first complete night without it
    # These two are set only while the entity is staged.
    listing: str = ""  # names the list that it stood in, since two entries of one list are two things
    same: str = ""  # equal for copies of one thing under several parents

    def value(self, name: str) -> FieldValue:
        """Return a field's value, or None if it has none."""
        return cell.value if (cell := self.cells.get(name)) else None

    def walk(self, name: str, parent: "Entity | None" = None) -> "list[tuple[str, Entity, Entity | None]]":
        """Return the type's name, the entity and its parent, for this entity and all below it.

        `name` is the name of this entity's type.
        """
        found: list[tuple[str, Entity, Entity | None]] = [(name, self, parent)]
        for kind, children in self.children.items():
            for child in children:
                found += child.walk(kind, self)
        return found

    def encode(self) -> list[Any]:
        """Return the entity as JSON data. The order of the fields is part of the store's format."""
        return list(msgspec.to_builtins(self))

    @classmethod
    def decode(cls, data: list[Any]) -> "Entity":
        """Return the entity that `encode` made this data from."""
        return msgspec.convert(data, cls)


class Hasher:
    """Makes hashes that cannot be tested against a guess without the workspace's key."""

    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(key=secret, digest_size=8)
        # Initials, years and the like are hashed again and again.
        self.common_trait = functools.lru_cache(maxsize=20_000)(self.trait)

    def number(self, text: str) -> int:
        """Return a text's hash as a signed 64-bit integer."""
        keyed = self._keyed.copy()
        keyed.update(text.encode())
        return int.from_bytes(keyed.digest(), signed=True)

    def word(self, text: str) -> str:
        """Return a text's hash as 16 hexadecimal digits."""
        keyed = self._keyed.copy()
        keyed.update(text.encode())
        return keyed.hexdigest()

    def numbers(self, start: str, texts: Iterable[str]) -> list[int]:
        """Return the `number` of each text, with `start` before it."""
        found = self._hash_each(start, map(str.encode, texts))
        return list(struct.unpack(f">{len(found)}q", b"".join(found)))

    def digests(self, context: str, values: Iterable[bytes]) -> bytes:
        """Return eight bytes for each value, which differ from those of the same value in another context."""
        return b"".join(self._hash_each(f"{self.word(context)} ", values))

    def trait(self, text: str) -> str:
        """Return a short hash of one form of a trait. It is compared with only a few others."""
        keyed = self._keyed.copy()
        keyed.update(f"trait {text}".encode())
        return keyed.hexdigest()[:8]

    def new_id(self, name: str, origin: str, is_taken: Callable[[str], object]) -> str:
        """Return an id that is not taken, for an entity of the type `name`.

        The same `origin` gives the same id, so an entity that one redo loses gets its id back from the
        next. An id starts with a letter, so that no spreadsheet takes it for a number.
        """
        letter, tries = _letter(name), 0
        while is_taken(found := letter + self.word(f"id {tries} {name} {origin}")[:14]):
            tries += 1
        return found

    def first_ids(self, name: str, origins: Iterable[str]) -> list[str]:
        """Return the `new_id` for each origin, as long as none is taken."""
        letter = _letter(name)
        return [
            letter + found[:7].hex() for found in self._hash_each(f"id 0 {name} ", map(str.encode, origins))
        ]

    def masks(self, cells: Iterable[Cell]) -> list[str]:
        """Return the `mask` of each of these cells, which are not masked yet."""
        texts = [cell.value if type(cell.value) is str else cell.comparable for cell in cells]
        return [found[:4].hex() for found in self._hash_each("mask ", map(str.encode, texts))]

    def mask(self, cell: Cell) -> str:
        """Return the short hash that stands for a private value in a record's history."""
        return cell.mask or self.word(f"mask {cell.comparable}")[:8]

    def _hash_each(self, start: str, values: Iterable[bytes]) -> list[bytes]:
        begun, found = self._keyed.copy(), []
        begun.update(start.encode())
        for value in values:
            keyed = begun.copy()
            keyed.update(value)
            found.append(keyed.digest())
        return found


def _letter(name: str) -> str:
    return name[0] if name[0].isascii() else "x"


def unmask(old: Entity, now: Entity, hasher: Hasher | None = None) -> Entity:
    """Fill the masked values of the version `old` from the current record, in place, and return it.

    With a `hasher`, only values that have not changed since that version are filled.
    """
    current = {entity.id: entity for _, entity, _ in now.walk("")}
    for _, entity, _ in old.walk(""):
        for name, cell in entity.cells.items():
            known = current[entity.id].cells.get(name) if cell.mask and entity.id in current else None
            if known and (hasher is None or hasher.mask(known) == cell.mask):
                entity.cells[name] = msgspec.structs.replace(known, capture=cell.capture) if hasher else known
    return old
