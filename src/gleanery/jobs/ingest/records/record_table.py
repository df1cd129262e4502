"""A region's records as one table with a row for each, which can be searched, filtered and sorted."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.definitions.conversions import TYPES
from gleanery.jobs.ingest.records import keys, layouts, wording
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.jobs.ingest.records.layouts import Layout
from gleanery.model.errors import InputError
from gleanery.store import nights, records, region_health
from gleanery.store.database import Db, batched
from gleanery.store.records import Record, State

SORTED_BY_DEFAULT = 2000  # records. A sort reads them all, so more are sorted only on request
ADDED_HEADINGS = ("On the site", "First seen", "Last seen", "Record", "Captures")  # of a download

_NIGHTS_FOR_COLUMNS = 60


class Column(NamedTuple):
    """A field of a record or of its children."""

    entity: str
    field: str
    kind: str
    heading: str

    @property
    def name(self) -> str:
        """What a query calls the column."""
        return f"{self.entity}.{self.field}"


@dataclass(frozen=True, slots=True)
class Selection:
    """Which records are wanted, and in what order."""

    words: str = ""  # each of which must be a part of some value
    filters: Mapping[str, str] = field(default_factory=dict)  # such words for single columns, by name
    state: str = ""  # present or gone, or else both
    sort: str = ""
    is_descending: bool = False


def columns_for(known: Mapping[str, Layout], root: str, filled: Collection[str]) -> list[Column]:
    """Return a column for each field whose name is among `filled`, in the schema's order."""
    every = (
        Column(entity, name, kind, wording.heading(root, entity, name))
        for entity, layout in known.items()
        for name, kind in layout.fields.items()
    )
    return [column for column in every if column.name in filled]


def cells_of(record: Entity, root: str, columns: Iterable[Column]) -> list[list[Cell]]:
    """Return a record's filled cells in each column. Children that left before it did are left out."""
    entities: dict[str, list[Entity]] = {}
    for name, entity, _ in record.walk(root):
        if entity.gone in ("", record.gone):
            entities.setdefault(name, []).append(entity)
    found = ((one.cells.get(column.field) for one in entities.get(column.entity, ())) for column in columns)
    return [[cell for cell in cells if cell and cell.value is not None] for cells in found]


def text_of(cells: Iterable[Cell], column: Column) -> str:
    """Return a column's cells as the table has them: in words, each on a line, and a guess marked as one."""
    return "\n".join(
        wording.value_in_words(cell.value, column.kind) + " (inferred)" * is_inferred(cell) for cell in cells
    )


def is_inferred(cell: Cell) -> bool:
    """Return whether a value was not given by the site."""
    return cell.basis not in (Basis.READ, Basis.NAME)


def has_words(record: Entity, words: str) -> bool:
    """Return whether each of the words is in a record's values, whatever their case and punctuation."""
    cells = (
        cell for _, entity, _ in record.walk("") for cell in entity.cells.values() if not is_inferred(cell)
    )
    return _holds_all((str(text) for cell in cells for text in (*cell.items, cell.raw)), words)


class RecordTable:
    """The table of a region's records, as one transaction sees them."""

    def __init__(self, db: Db, region: str) -> None:
        self._db, self._region = db, region
        self.layouts, roots = layouts.load(db, [region])
        self.root = roots.get(region, "")
        recent = nights.recent(db, region, _NIGHTS_FOR_COLUMNS)
        recent += filter(None, [nights.last(db, region, nights.WRITTEN)])
        filled = {name for night in recent for name in night.summary.get("fills", ())}
        self.columns = columns_for(self.layouts, self.root, filled)

    def select(self, selection: Selection) -> list[str]:
        """Return the ids of the selected records, in order. Raise InputError for an unknown column."""
        ids = region_health.record_ids(self._db, self._region, selection.state)
        filters = {self._column(name): words for name, words in selection.filters.items() if words.strip()}
        sort = self._column(selection.sort) if selection.sort else None
        if not (sort or filters or selection.words.strip() or len(ids) <= SORTED_BY_DEFAULT):
            return ids
        filled, blank = list[tuple[Any, str]](), list[str]()
        for stored, record in self.records(ids):
            if self._is_selected(record, selection.words, filters):
                if (key := self._sort_key(record, sort)) is None:
                    blank.append(stored.id)
                else:
                    filled.append((key, stored.id))
        return [name for _, name in sorted(filled, reverse=selection.is_descending)] + blank

    def records(self, ids: Iterable[str]) -> Iterator[tuple[Record, Entity]]:
        """Yield the records that have these ids, in the same order, each with its entities."""
        for batch in batched(ids):
            found = records.by_id(self._db, batch)
            yield from ((found[name], Entity.decode(found[name].data)) for name in batch)

    def download(self, selection: Selection) -> tuple[list[str], Iterator[list[str]]]:
        """Return the headings and the rows of the selected records, with their states and their evidence."""
        headings = [column.heading for column in self.columns]
        return [*headings, *ADDED_HEADINGS], itertools.starmap(
            self._row, self.records(self.select(selection))
        )

    def _row(self, stored: Record, record: Entity) -> list[str]:
        cells = cells_of(record, self.root, self.columns)
        cited = dict.fromkeys(cell.capture for of_column in cells for cell in of_column if cell.capture)
        state = "Listed" if stored.state == State.PRESENT else "Gone"
        added = [state, record.first_seen, stored.last_seen, stored.id, " ".join(cited)]
        return [*map(text_of, cells, self.columns), *added]

    def _column(self, name: str) -> Column:
        known = {column.name: column for column in self.columns}
        if name not in known:
            raise InputError(f"{self._region} has no column {name!r}. {suggest(name, known)}")
        return known[name]

    def _is_selected(self, record: Entity, words: str, filters: Mapping[Column, str]) -> bool:
        for (column, wanted), cells in zip(
            filters.items(), cells_of(record, self.root, filters), strict=True
        ):
            texts = [wording.value_in_words(cell.value, column.kind) for cell in cells]
            if column.kind in TYPES:
                is_fitting = _holds_all([*texts, *(cell.raw for cell in cells)], wanted)
            else:  # "Male" is a part of "Female", so an enum's member must be named from its start.
                is_fitting = any(_folded(text).startswith(_folded(wanted)) for text in texts)
            if not is_fitting:
                return False
        return not words.strip() or has_words(record, words)

    def _sort_key(self, record: Entity, column: Column | None) -> Any:
        """Return a key that sorts numbers by size, also within a text. It is None for an empty cell."""
        if column is None:
            value: object = wording.title(self.layouts, self.root, record)
        else:
            (cells,) = cells_of(record, self.root, [column])
            value = next((item for cell in cells for item in cell.items), None)
        if value is None:
            return None
        if isinstance(value, int | float):
            return [("", float(value))]
        parts = re.findall(r"(\D*)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)?", str(value))
        return [(" ".join(keys.words(text)), float(number.replace(",", "") or -1)) for text, number in parts]


def _folded(text: str) -> str:
    return "".join(keys.words(text))


def _holds_all(texts: Iterable[str], words: str) -> bool:
    folded = " ".join(map(_folded, texts))
    return all(_folded(word) in folded for word in words.split())
