"""A table as a reader sees it: cells in rows and columns, with their spans and their headings."""

import bisect
import functools
import itertools
from collections import Counter, defaultdict
from typing import NamedTuple, cast

from gleanery.model.errors import ContentError
from gleanery.page.document import Element, Node
from gleanery.page.labels.label_signs import (
    MAX_LABEL_LENGTH,
    is_field_name,
    look_of,
    normalize_label,
    reads_as_data,
    signs_of,
)
from gleanery.page.tree import elements, is_blank, line_of

MAX_COLUMNS = 1000  # HTML's own limit on colspan
MAX_SPANNED = 2_000_000  # places that spans add to one table


class Place(NamedTuple):
    """A position in a grid, counted from 0."""

    row: int
    column: int


class Grid:
    """The cells of one table. Raises ContentError if their spans are too large."""

    def __init__(self, table: Element) -> None:
        self.rows = cast(list[Element], table.xpath("tr | */tr"))
        self.places: dict[Node, int] = {row: place for place, row in enumerate(self.rows)}
        self.slots: list[dict[int, Element]] = [{} for _ in self.rows]  # by column
        self.origins: dict[Node, Place] = {}  # each cell's top left corner
        self._cell_texts: dict[Node, str] = {}
        self._heading_rows: dict[Node, bool] = {}
        self._headings: dict[str, list[Place]] = {}
        self._widths = [len(cells_of(row)) for row in self.rows]
        self._declared_rows: dict[Node, bool] = {}
        spanned = 0
        for place, row in enumerate(self.rows):
            column, slots = 0, self.slots[place]
            for cell in cells_of(row):
                while column in slots:
                    column += 1
                self.origins[cell] = Place(place, column)
                width = min(span(cell, "colspan"), max(MAX_COLUMNS - column, 1))
                reached = self.slots[place : place + span(cell, "rowspan")]
                if (spanned := spanned + width * len(reached) - 1) > MAX_SPANNED:
                    raise ContentError(f"a table's cells span over {MAX_SPANNED:,} places")
                for below in reached:
                    below.update(dict.fromkeys(range(column, column + width), cell))
                column += width

    def headings(self, label: str) -> list[Place]:
        """Return where a heading stands, from top to bottom.

        Cells that are marked as headings are preferred. Without any, the first cell with these words counts.
        """
        if label not in self._headings:
            cells = self._short_cells.get(label, [])
            found = [place for place in cells if self.is_heading_row(self.rows[place.row])]
            found = found or [place for place in cells if self.slots[place.row][place.column].tag == "th"]
            if first := next(iter(found or cells), None):
                words = self._words(first.row)
                found += [
                    place for place in cells if place.row >= first.row and self._words(place.row) == words
                ]
            leftmost = {place.row: place for place in sorted(found, reverse=True)}
            self._headings[label] = sorted(leftmost.values())
        return self._headings[label]

    def cell(self, row: Element, label: str) -> list[Element]:
        """Return the row's cell under the nearest such heading above it."""
        headings, place = self.headings(label), self.places[row]
        above = bisect.bisect_right(headings, (place, MAX_COLUMNS * 2))
        if not above or headings[above - 1].row == place:
            return []
        return self.at(place, headings[above - 1].column)

    def row_below(self, row: Node, height: int = 1) -> Element | None:
        """Return the next row, passing over one that only draws a line across the table."""
        place = self.places[row] + height
        below = self.rows[place : place + 2]
        is_rule = (
            len(below) == 2
            and self._widths[place] == 1 < self._widths[self.places[row]]
            and is_blank(below[0])
        )
        if is_rule:
            return below[1]
        return below[0] if below else None

    def below(self, cell: Node) -> list[Element]:
        """Return the cell under this one, unless it reaches under another heading too."""
        place, column = self.origins[cell]
        if (row := self.row_below(self.rows[place], span(cell, "rowspan"))) is None:
            return []
        next_heading = column + span(cell, "colspan")
        slots = self.slots[self.places[row]]
        found = self.at(self.places[row], column)
        is_too_wide = next_heading in self.slots[place] and slots.get(next_heading) in found
        return [] if is_too_wide else found

    def also_beside(self, cell: Node) -> list[Element]:
        """Return the cells to the right of one that spans rows, in its second and later rows."""
        place, column = self.origins[cell]
        later = range(place + 1, min(place + span(cell, "rowspan"), len(self.rows)))
        found = ((row, other) for row in later for other in self.at(row, column + span(cell, "colspan")))
        return [other for row, other in found if self.origins[other].row == row]

    def is_spacer(self, cell: Node) -> bool:
        """Return whether a cell is in a column that is blank throughout, next to one that is not."""
        if cell not in self.origins:
            return False
        column = self.origins[cell].column
        return not self._filled[column] and self._filled[column + 1] > 1

    def is_declared_heading_row(self, row: Node) -> bool:
        """Return whether the markup says that a row has headings: by <th>, <thead> or the row's own look."""
        if row not in self._declared_rows:
            self._declared_rows[row] = self._declares_headings(self.rows[self.places[row]])
        return self._declared_rows[row]

    def _declares_headings(self, row: Element) -> bool:
        filled = [cell for cell in cells_of(row) if self.text(cell)]
        if all(cell.tag == "th" for cell in cells_of(row)) or (
            len(filled) > 1 and all(cell.tag == "th" for cell in filled) and self._has_adjacent_th(row)
        ):
            return bool(filled)
        texts = [self.text(cell) for cell in filled]
        if len(texts) < 2 or any(map(reads_as_data, texts)):
            return False
        if self.places[row] == 0 and row.matches("thead > *"):
            return True
        if not signs_of(row).marks or len({text.endswith(":") for text in texts}) > 1:
            return False
        # One row among labels and their values may be emphasised too.
        below = self.row_below(row)
        return below is None or not any(is_field_name(self.text(cell)) for cell in cells_of(below)[:1])

    def is_heading_row(self, row: Node) -> bool:
        """Return whether a row is declared to have headings, or has only bold or like-marked words."""
        if row not in self._heading_rows:
            filled = [cell for cell in cells_of(row) if self.text(cell)]
            is_marked = bool(filled) and all(
                look_of(cell).marks and not reads_as_data(self.text(cell)) for cell in filled
            )
            is_label_of_a_blank = len(filled) == 1 < len(cells_of(row))
            self._heading_rows[row] = self.is_declared_heading_row(row) or (
                is_marked and not is_label_of_a_blank
            )
        return self._heading_rows[row]

    def _has_adjacent_th(self, row: Element) -> bool:
        """Return whether two <th> cells are neighbours, which they are not in a row of labels and blanks."""
        cells = cells_of(row)
        return any(left.tag == right.tag == "th" for left, right in itertools.pairwise(cells))

    def at(self, place: int, column: int) -> list[Element]:
        """Return the cell that starts in a column. One that only reaches into it has another heading."""
        slots = self.slots[place]
        return [slots[column]] if column in slots and slots.get(column - 1) != slots[column] else []

    def text(self, cell: Node) -> str:
        """Return a cell's visible text on one line."""
        if cell not in self._cell_texts:
            # A cell that lays out a whole page is not worth reading with care.
            is_long = len(whole := cell.text) > 50 * MAX_LABEL_LENGTH
            self._cell_texts[cell] = whole.strip() if is_long else line_of(cell)
        return self._cell_texts[cell]

    def texts(self, place: int) -> list[str]:
        """Return the text in each column of a row."""
        columns = range(max(self.slots[place], default=-1) + 1)
        return ["".join(map(self.text, self.at(place, column))) for column in columns]

    def _words(self, place: int) -> list[str]:
        return [normalize_label(text) for cell in cells_of(self.rows[place]) if (text := self.text(cell))]

    @functools.cached_property
    def _short_cells(self) -> dict[str, list[Place]]:
        """The places of the cells that are short enough to be headings, by their wording."""
        found = defaultdict(list)
        for cell, origin in self.origins.items():
            if len(text := self.text(cell)) <= 50 * MAX_LABEL_LENGTH:
                found[normalize_label(text)].append(origin)
        return found

    @functools.cached_property
    def _filled(self) -> Counter[int]:
        """The number of filled cells that start in each column."""
        return Counter(origin.column for cell, origin in self.origins.items() if not is_blank(cell))


def cells_of(row: Node) -> list[Element]:
    """Return the `td` and `th` children of a row."""
    return [cell for cell in elements(row) if cell.tag in ("td", "th")]


def span(cell: Node, name: str) -> int:
    """Return a cell's colspan or rowspan."""
    text = (cell.attr(name) or "").strip() if isinstance(cell, Element) else ""
    return max(int(text), 1) if text.isdecimal() and len(text) < 6 else 1
