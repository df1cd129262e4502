"""The plain rows of a CSV file, converted a column at a time.

A row is plain if no rule has touched it, each of its texts gives a value with no warning, and its listing
would be steady. Any other row is left to `staging.py`, which can tell what is wrong with it.
"""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from gleanery.jobs.ingest.definitions import dates
from gleanery.jobs.ingest.definitions.conversions import TEXTS
from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.fetch import packed_drafts
from gleanery.jobs.ingest.records import merger
from gleanery.jobs.ingest.records.converter import Converter
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.model.request import Json

T = TypeVar("T")

MIN_ROWS = 10  # of a block. Fewer are converted more quickly one by one
_REMEMBERED = 30_000  # results for each column, which is enough for a lifetime's dates

_Label = tuple[EntityType, str]


class Block(msgspec.Struct, array_like=True, gc=False):
    """Drafts that fill the same fields, and have at most one entity of each type."""

    numbers: list[int]
    cells: dict[str, dict[str, list[Cell]]]  # by the names of the entity and of the field

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, flags: Iterable[object]) -> "Block":
        """Return the rows whose flags are true."""
        if all(chosen := list(flags)):
            return self
        cells = {
            entity: {name: list(itertools.compress(column, chosen)) for name, column in columns.items()}
            for entity, columns in self.cells.items()
        }
        return Block(list(itertools.compress(self.numbers, chosen)), cells)

    def first(self, entity_type: EntityType) -> Entity:
        """Return the first row's entity of this type. All rows have its shape."""
        entity = Entity(
            cells={name: cells[0] for name, cells in self.cells.get(entity_type.name, {}).items()}
        )
        for name, child_type in entity_type.children.items():
            if (child := self.first(child_type)).cells or child.children:
                entity.children[name] = [child]
        return entity


def remembering(field: Field, function: Callable[..., T]) -> Callable[..., T]:
    """Return the function with a cache, unless the field holds texts, few of which come twice."""
    return function if field.type in TEXTS else functools.lru_cache(_REMEMBERED)(function)


def as_dicts(columns: dict[str, Iterable[T]], size: int) -> list[dict[str, T]]:
    """Return a dict for each row of these columns."""
    rows = zip(*columns.values(), strict=True) if columns else itertools.repeat((), size)
    return list(map(dict, map(zip, itertools.repeat(tuple(columns)), rows)))


class BlockConverter:
    """Converts the plain rows of one night."""

    def __init__(self, staged: StagedNight) -> None:
        self._staged, self._root = staged, staged.root
        self._types = {entity_type.name: entity_type for entity_type in self._root.walk()}
        # Its warnings are never shown, since the rows that cause them are converted again.
        self._converter = Converter(staged.region.conventions, staged.day_of)
        self._reader = functools.lru_cache(maxsize=200)(self._new_reader)

    def blocks(self, start: int, capture: str, data: Json) -> Iterator[Block]:
        """Yield the plain rows of an item, whose first draft has the number `start`."""
        if not data.get("columns") or not (labels := self._labels(self._root, data["columns"])):
            return
        alike: dict[Hashable, list[tuple[Any, ...]]] = defaultdict(list)
        for number, texts in packed_drafts.plain_rows(data, start):
            alike["" in texts and tuple(map(bool, texts))].append((number, *texts))
        for rows in (rows for rows in alike.values() if len(rows) >= MIN_ROWS):
            numbers, *columns = zip(*rows, strict=True)
            blocks = [
                self._read(numbers, {label: columns[index] for label, index in labels.items()}, capture)
            ]
            for entity_type in self._types.values():
                blocks = [part for block in blocks for part in self._with_derived(block, entity_type)]
            yield from filter(None, map(self._checked, filter(None, blocks)))

    def _labels(self, entity_type: EntityType, columns: Json) -> dict[_Label, int] | None:
        """Return each field's column, or None if a row needs merging, holds a list or fits no schema."""
        fields, children = columns["fields"], dict(columns["children"])
        if len(children) < len(columns["children"]) or children.keys() - entity_type.children.keys():
            return None
        if any(name not in entity_type.fields or entity_type.fields[name].is_list for name in fields):
            return None
        labels = {(entity_type, name): index for name, index in fields.items()}
        for name, child_columns in children.items():
            if (below := self._labels(entity_type.children[name], child_columns)) is None:
                return None
            labels |= below
        return labels

    def _new_reader(self, entity_type: EntityType, name: str, capture: str) -> Callable[[str], Cell | None]:
        read = functools.partial(self._converter.plain_cell, entity_type, name, capture)
        return remembering(entity_type.fields[name], read)

    def _read(self, numbers: Sequence[int], columns: dict[_Label, Sequence[str]], capture: str) -> Block:
        cells: dict[str, dict[str, list[Any]]] = {}
        for (entity_type, name), texts in columns.items():
            if texts[0]:
                plain = self._converter.plain_texts(entity_type.fields[name], texts, capture)
                read = self._reader(entity_type, name, capture)
                cells.setdefault(entity_type.name, {})[name] = plain or list[Any](map(read, texts))
        with_gaps = [column for own in cells.values() for column in own.values() if not all(column)]
        return Block(list(numbers), cells).where(map(all, zip(*with_gaps, strict=True)))

    def _with_derived(self, block: Block, entity_type: EntityType) -> Iterator[Block]:
        """Add the derived fields, and part the rows by those that they get, such as a middle name."""
        if not entity_type.derived_fields or entity_type.name not in block.cells:
            yield block
            return
        rows = as_dicts(dict(block.cells[entity_type.name]), len(block))
        for cells in rows:
            self._converter.derive(entity_type, cells)
        shapes = list(map(tuple, rows))
        for names in dict.fromkeys(shapes):
            part = block.where(flags := list(map(names.__eq__, shapes)))
            chosen = list(itertools.compress(rows, flags))
            columns = {name: list(map(operator.itemgetter(name), chosen)) for name in names}
            yield Block(part.numbers, part.cells | {entity_type.name: columns})

    def _checked(self, block: Block) -> Block | None:
        """Return the rows that have their required fields, no early date, and no value near a check's end."""
        faults: list[str] = []
        merger.check(self._root, block.first(self._root), faults)
        tests = [flags for name, own in block.cells.items() for flags in self._tests(self._types[name], own)]
        return None if faults else block.where(map(all, zip(*tests, strict=True)))

    def _tests(self, entity_type: EntityType, columns: dict[str, list[Cell]]) -> Iterator[Iterable[bool]]:
        region = self._staged.region
        for name, column in columns.items():
            if (label := f"{entity_type.name}.{name}") in region.checks.ranges:
                yield map(functools.partial(self._staged.stays_in_range, label), column)
            earliest = columns.get(entity_type.fields[name].not_before)
            if earliest and column[0].basis == earliest[0].basis == Basis.READ:
                yield [
                    not dates.is_before(str(later.value), str(earlier.value), region.conventions.zone)
                    for later, earlier in zip(column, earliest, strict=True)
                ]
