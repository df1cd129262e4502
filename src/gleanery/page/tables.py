"""Cells by their headings, as a reader sees a table: with its spans, and with headings that repeat."""

import bisect
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from gleanery.inputs.totals import is_total_caption, total_rows
from gleanery.model.errors import ContentError
from gleanery.page.appearance import LONGEST_LABEL, look_of, reads_as_data, reads_as_field, signs_of
from gleanery.page.document import Element, Node
from gleanery.page.footers import is_empty_note, is_pager
from gleanery.page.tree import KEY, Tree, elements, is_blank, is_data, line_of

MAX_COLUMNS = 1000  # HTML's own limit on colspan
MAX_SPANNED = 2_000_000  # places that spans add to one table

_TOTAL_CLASS = re.compile(r"(?i)total|summary|footer")


class Place(NamedTuple):
    row: int
    column: int


@functools.lru_cache(maxsize=4096)
def wording(label: str) -> str:
    """What two labels or headings must share to be the same."""
    return "".join(label.split()).strip(":：▲▼↑↓").casefold()


class Grid:
    def __init__(self, table: Element) -> None:
        self.rows = cast(list[Element], table.xpath("tr | */tr"))
        self.places: dict[Node, int] = {row: place for place, row in enumerate(self.rows)}
        self._cells: list[dict[int, Element]] = [{} for _ in self.rows]  # by column
        self._origins: dict[Element, Place] = {}  # each cell's top left corner
        self._cell_texts: dict[Element, str] = {}
        self._heading_rows: dict[Node, bool] = {}
        self._headings: dict[str, list[Place]] = {}
        self._records: dict[str, list[Element]] = {}
        spanned = 0
        for place, row in enumerate(self.rows):
            column, slots = 0, self._cells[place]
            for cell in _cells(row):
                while column in slots:
                    column += 1
                self._origins[cell] = Place(place, column)
                width = min(_span(cell, "colspan"), max(MAX_COLUMNS - column, 1))
                reached = self._cells[place : place + _span(cell, "rowspan")]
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
            found = [one for one in cells if self.is_heading_row(self.rows[one.row])]
            found = found or [one for one in cells if self._cells[one.row][one.column].tag == "th"]
            if first := next(iter(found or cells), None):
                words = self._words(first.row)
                found += [one for one in cells if one.row >= first.row and self._words(one.row) == words]
            leftmost = {one.row: one for one in sorted(found, reverse=True)}
            self._headings[label] = sorted(leftmost.values())
        return self._headings[label]

    def cell(self, row: Element, label: str) -> list[Element]:
        """Return the row's cell under the nearest such heading above it."""
        headings, place = self.headings(label), self.places[row]
        above = bisect.bisect_right(headings, (place, MAX_COLUMNS * 2))
        if not above or headings[above - 1].row == place:
            return []
        return self._at(place, headings[above - 1].column)

    def row_below(self, row: Node, height: int = 1) -> Element | None:
        """Return the next row, passing over one that only draws a line across the table."""
        place = self.places[row] + height
        below = self.rows[place : place + 2]
        is_rule = len(below) == 2 and len(_cells(below[0])) == 1 < len(_cells(row)) and is_blank(below[0])
        return below[is_rule] if below else None

    def below(self, cell: Element) -> list[Element]:
        """Return the cell under this one, unless it reaches under another heading too."""
        place, column = self._origins[cell]
        if (row := self.row_below(self.rows[place], _span(cell, "rowspan"))) is None:
            return []
        next_heading = column + _span(cell, "colspan")
        slots = self._cells[self.places[row]]
        found = self._at(self.places[row], column)
        is_too_wide = next_heading in self._cells[place] and slots.get(next_heading) in found
        return [] if is_too_wide else found

    def also_beside(self, cell: Element) -> list[Element]:
        """Return the cells to the right of one that spans rows, in its second and later rows."""
        place, column = self._origins[cell]
        later = range(place + 1, min(place + _span(cell, "rowspan"), len(self.rows)))
        found = ((row, other) for row in later for other in self._at(row, column + _span(cell, "colspan")))
        return [other for row, other in found if self._origins[other].row == row]

    def is_spacer(self, cell: Element) -> bool:
        """Return whether a cell is in a column that is blank throughout, next to one that is not."""
        column = self._origins[cell].column
        return not self._filled[column] and self._filled[column + 1] > 1

    def is_declared_heading_row(self, row: Node) -> bool:
        """Return whether the markup says that a row has headings: by <th>, <thead> or the row's own look."""
        assert isinstance(row, Element)
        filled = [cell for cell in _cells(row) if self._text(cell)]
        if all(cell.tag == "th" for cell in _cells(row)) or (
            len(filled) > 1 and all(cell.tag == "th" for cell in filled) and self._ends_filled(row)
        ):
            return bool(filled)
        is_set_apart = signs_of(row).marks or (self.places[row] == 0 and row.matches("thead > *"))
        texts = map(self._text, filled)
        return bool(is_set_apart) and len(filled) > 1 and not any(map(reads_as_data, texts))

    def is_heading_row(self, row: Node) -> bool:
        """Return whether a row is declared to have headings, or has only bold or like-marked words."""
        if row not in self._heading_rows:
            filled = [cell for cell in _cells(row) if self._text(cell)]
            is_marked = bool(filled) and all(
                look_of(cell).marks and not reads_as_data(self._text(cell)) for cell in filled
            )
            is_label_of_a_blank = len(filled) == 1 < len(_cells(row))
            self._heading_rows[row] = self.is_declared_heading_row(row) or (is_marked and not is_label_of_a_blank)
        return self._heading_rows[row]

    def rows_under(self, label: str) -> list[Element]:
        """Return the records under a heading, without totals, footers, notes, pagers and other headings."""
        if label not in self._records:
            starts = [heading.row for heading in self.headings(label)]
            # Headings are repeated on long tables, and a total at the end covers all of the parts.
            places = [
                (start, place)
                for start, end in itertools.pairwise([*starts, len(self.rows)])
                for place in self._body(start, end)
            ]
            texts = [self._texts(place) for _, place in places]
            standing_out = [self._stands_out(place, start) for start, place in places]
            is_usual = sum(standing_out) > max(len(places) / 2, 1) and all(standing_out[:2])
            emphasised = set() if is_usual else {index for index, flag in enumerate(standing_out) if flag}
            totals = total_rows(self._texts(starts[0]) if starts else [], texts, emphasised)
            self._records[label] = [self.rows[place] for n, (_, place) in enumerate(places) if n not in totals]
        return self._records[label]

    def _body(self, start: int, end: int) -> Iterator[int]:
        """Yield the rows after the headings at `start` that are records or totals."""
        is_in_headings = True
        for place in range(start + 1, end):
            row = self.rows[place]
            if is_blank(row) or row.matches("tfoot > *") or self._is_note(place, start):
                continue
            if not self._has_other_headings(place, start):
                is_in_headings = False
                yield place
            elif not (is_in_headings and self._has_tiers(start, place)):
                return

    def _has_other_headings(self, place: int, start: int) -> bool:
        """Return whether a row has headings, and is not a record or a total in bold."""
        row, texts = self.rows[place], [text for text in self._texts(place) if text]
        if len(_cells(row)) < 2 or any(map(reads_as_data, texts)) or not self.is_heading_row(row):
            return row.matches("thead > :not(:has(> td))")
        if any(map(is_total_caption, texts)) and len(texts) == 1:
            return False
        if all(cell.tag == "th" for cell in _cells(row)):
            return True
        return self._has_tiers(start, place) or sum(map(reads_as_field, texts)) >= max(len(texts) / 2, 2)

    def _has_tiers(self, start: int, place: int) -> bool:
        """Return whether a row continues the headings above it, as First and Last do under Name."""
        spans = any(_span(cell, "colspan") * _span(cell, "rowspan") > 1 for cell in _cells(self.rows[start]))
        is_divided = place == start + 1 and spans and len(set(self._cells[place].values())) > len(_cells(self.rows[start]))
        return is_divided or self.rows[place].matches("thead > *") or self.rows[place].select_one("select") is not None

    def _is_note(self, place: int, start: int) -> bool:
        """Return whether a row is a title, a remark or a pager, and so has no cells under the headings."""
        row, headings = self.rows[place], self._cells[start]
        cells = list(dict.fromkeys(self._cells[place].values()))  # with those that span down into it
        filled = [cell for cell in cells if self._text(cell)]
        texts = [self._text(cell) for cell in filled]
        width = len(set(headings.values()))
        if is_empty_note(texts) or (texts and is_pager(row, texts, is_short=len(cells) < width)):
            return True
        if len(cells) == 1 and cells[0].tag == "th" and cells[0].attr("scope") != "row":
            return True
        if len(filled) != 1 and len(cells) != 1:
            return False
        only = (filled or cells)[0]
        column = self._origins[only].column
        covered = {headings.get(n) for n in range(column, column + min(_span(only, "colspan"), MAX_COLUMNS))}
        is_alone = len(cells) == 1 or only.tag == "th" or (column > 0 and len(cells) == 2)
        return len(covered - {None}) > 1 and is_alone

    def _stands_out(self, place: int, start: int) -> bool:
        """Return whether a row's first filled cell is bold or spans headings, or the row is called a total."""
        row = self.rows[place]
        first = next((cell for cell in _cells(row) if self._text(cell)), None)
        if first is None:
            return False
        column, headings = self._origins[first].column, self._cells[start]
        spans = headings.get(column) != headings.get(column + _span(first, "colspan") - 1)
        is_named = _TOTAL_CLASS.search(row.attr("class") or "") is not None
        return spans or is_named or bool(signs_of(row).marks | look_of(first).marks)

    def _ends_filled(self, row: Element) -> bool:
        """Return whether a row's blank cells are other than the values of its <th> cells."""
        cells = _cells(row)
        return any(one.tag == other.tag == "th" for one, other in itertools.pairwise(cells))

    def _at(self, place: int, column: int) -> list[Element]:
        """Return the cell that starts in a column. One that only reaches into it has another heading."""
        slots = self._cells[place]
        return [slots[column]] if column in slots and slots.get(column - 1) != slots[column] else []

    def _text(self, cell: Element) -> str:
        if cell not in self._cell_texts:
            # A cell that lays out a whole page is not worth reading with care.
            is_long = len(whole := cell.text) > 50 * LONGEST_LABEL
            self._cell_texts[cell] = whole.strip() if is_long else line_of(cell)
        return self._cell_texts[cell]

    def _texts(self, place: int) -> list[str]:
        """Return the text in each column of a row."""
        columns = range(max(self._cells[place], default=-1) + 1)
        return ["".join(map(self._text, self._at(place, column))) for column in columns]

    def _words(self, place: int) -> list[str]:
        return [wording(text) for cell in _cells(self.rows[place]) if (text := self._text(cell))]

    @functools.cached_property
    def _short_cells(self) -> dict[str, list[Place]]:
        """The places of the cells that are short enough to be headings, by their wording."""
        found = defaultdict(list)
        for cell, origin in self._origins.items():
            if len(text := self._text(cell)) <= 50 * LONGEST_LABEL:
                found[wording(text)].append(origin)
        return found

    @functools.cached_property
    def _filled(self) -> Counter[int]:
        """How many filled cells start in each column."""
        return Counter(origin.column for cell, origin in self._origins.items() if not is_blank(cell))


def grid(tree: Tree, table: Element) -> Grid:
    if ("grid", table) not in tree.memo:
        tree.memo["grid", table] = Grid(table)
    found: Grid = tree.memo["grid", table]
    return found


def column(tree: Tree, node: Node, labels: Sequence[str]) -> list[Element]:
    """In a row, its cell under one of these headings. Elsewhere, all cells under it."""
    node = tree.originals.get(node, node)
    if is_data(node):
        return _keyed(node, labels) or [cell for row in elements(node) for cell in _keyed(row, labels)]
    row = node.closest("tr") if isinstance(node, Element) else None
    if (
        row is not None
        and (table := row.closest("table")) is not None
        and row in (own := grid(tree, table)).places
    ):
        for label in labels:
            if own.headings(label):
                return own.cell(row, label)
    return [
        cell
        for own, label in _grids(tree, node, labels)
        for row in own.rows_under(label)
        for cell in own.cell(row, label)
    ]


def rows(tree: Tree, node: Node, labels: Sequence[str]) -> list[Element]:
    if is_data(node):
        return [row for row in elements(node) if _keyed(row, labels)]
    return [row for own, label in _grids(tree, node, labels) for row in own.rows_under(label)]


def has_heading(tree: Tree, node: Node, labels: Sequence[str]) -> bool:
    return bool(rows(tree, node, labels) if is_data(node) else _grids(tree, node, labels))


def _grids(tree: Tree, node: Node, labels: Sequence[str]) -> list[tuple[Grid, str]]:
    """The tables that have such a heading: as a <th> if any has, since a plain cell may be a label."""
    tables = cast(list[Element], node.xpath("descendant-or-self::table"))
    for label in labels:
        found = [own for table in tables if (own := grid(tree, table)).headings(label)]
        marked = [own for own in found if own.is_heading_row(own.rows[own.headings(label)[0].row])]
        if found:
            return [(own, label) for own in marked or found]
    return []


def _keyed(node: Node, labels: Sequence[str]) -> list[Element]:
    return [child for child in elements(node) if wording(child.attr(KEY) or "") in labels]


def _cells(row: Node) -> list[Element]:
    return [cell for cell in elements(row) if cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    text = (cell.attr(name) or "").strip()
    return max(int(text), 1) if text.isdecimal() and len(text) < 6 else 1
