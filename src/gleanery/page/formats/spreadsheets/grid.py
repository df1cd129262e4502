"""The tables in a sheet: their headings, and the rows that are neither titles, totals nor notes."""

import bisect
import itertools
from collections.abc import Sequence

from gleanery.inputs.cell_texts import count_parameters, names_total
from gleanery.inputs.table import first_wide_row, has_digit
from gleanery.model.errors import ContentError
from gleanery.page.formats.file_table import UNSURE_HEADINGS, FileTable, Heading, Row
from gleanery.page.formats.spreadsheets.markup import Merge

MAX_MERGED = 5_000_000  # cells that the merges of one sheet cover, in rows that have a value
_SAMPLE = 30  # rows


class Grid:
    """The rows of a sheet that are not blank, by their numbers from 0."""

    def __init__(self, name: str, rows: dict[int, list[str]], merges: Sequence[Merge]) -> None:
        self.name, self.rows = name, rows
        self.doubts: dict[int, str] = {}  # why a row may be read wrongly
        self._numbers = list(rows)
        self._merged: dict[tuple[int, int], Merge] = {}  # for each cell that a merge covers
        width, covered = max(map(len, rows.values()), default=0), 0
        for merge in merges:
            (top, left), (bottom, right) = merge
            start, end = bisect.bisect_left(self._numbers, top), bisect.bisect_right(self._numbers, bottom)
            columns = range(left, min(right + 1, width))
            if (covered := covered + (end - start) * max(len(columns), 1)) > MAX_MERGED:
                raise ContentError(f"the merged cells of sheet {name} cover over {MAX_MERGED:,} cells")
            self._merged |= dict.fromkeys(itertools.product(self._numbers[start:end], columns), merge)

    def tables(self) -> list[FileTable]:
        """Return the sheet's table, and any with other headings that stand below it."""
        found, start = [], 0
        while start < len(self._numbers):
            heading_rows = self._heading_rows(self._numbers[start : start + _SAMPLE])
            first = bisect.bisect_right(self._numbers, heading_rows[-1])
            start = self._end(heading_rows, first)
            found.append(self._table(heading_rows, self._numbers[first:start]))
        return found

    def _place(self, row: int) -> str:
        return f"sheet {self.name}, row {row + 1}"

    def _cell(self, row: int, column: int) -> str:
        cells = self.rows.get(row, ())
        return cells[column] if column < len(cells) else ""

    def _filled(self, row: int) -> list[int]:
        return [column for column, cell in enumerate(self.rows.get(row, ())) if cell]

    def _is_words(self, row: int) -> bool:
        return row in self.rows and not any(map(has_digit, self.rows[row]))

    def _heading_rows(self, numbers: list[int]) -> list[int]:
        index = first_wide_row([self.rows[number] for number in numbers])
        for later in range(index + 1, len(numbers)):
            above, row = numbers[index], numbers[later]
            is_wider = len(self._filled(row)) > len(self._filled(above))
            if is_wider and self._is_words(row) and self._is_preamble(above, row):
                index = later
        is_list = all(len(self._filled(number)) == 1 for number in numbers)
        if is_list and len(numbers) > 2 and numbers[0] + 1 not in self.rows:  # a title, over a single column
            index = 1
        rows = [numbers[index]]
        while (above := rows[0] - 1) in numbers and self._groups(above, rows[0]):
            if count_parameters(self.rows[above]):
                break
            rows.insert(0, above)
        while rows[-1] + 1 in numbers and self._groups(rows[-1], rows[-1] + 1, is_below=True):
            rows.append(rows[-1] + 1)
        return rows

    def _is_preamble(self, row: int, headings: int) -> bool:
        """Return whether a row above what may be the headings is like "Printed: | 2026-03-04"."""
        texts = [cell for cell in self.rows[row] if cell]
        if texts[0].endswith(":") and not texts[-1].endswith(":"):
            return True
        if len(texts) == 2 and not self._groups(row, headings, is_below=True) and row + 1 == headings:
            return (
                headings + 1 in self.rows
                and not self._is_words(headings + 1)
                and (row, self._filled(row)[-1]) not in self._merged
            )
        return any(map(has_digit, texts)) and headings - 1 not in self.rows and headings - row < 6

    def _groups(self, upper: int, lower: int, *, is_below: bool = False) -> bool:
        """Return whether one row has headings that each stand over several of the next row's."""
        above, below = self._filled(upper), self._filled(lower)
        merges = [merge for column in above if (merge := self._merged.get((upper, column)))]
        if any(bottom >= lower for _, (bottom, _) in merges):
            return True
        spans = [sum(left <= column <= right for column in below) for (_, left), (_, right) in merges]
        if len(above) == 1:  # a title starts at the table's left edge
            return any(spans) and above[0] > below[0] and spans[0] > 1
        if is_below and not self._is_words(lower):
            return False
        if any(span > 1 for span in spans):
            return True
        # Without merges, a group's heading stands over its first column, and the next is left blank.
        groups = [c + 1 in below and c + 1 not in above for c in above if c in below]
        has_group = bool(groups) and all(groups)
        leaves_blank = not set(above) <= set(below)
        is_plain = self._is_words(upper) and not any(cell.endswith(":") for cell in self.rows[upper])
        return has_group and is_plain and (not is_below or (leaves_blank and not self._is_words(lower + 1)))

    def _heading(self, rows: list[int], column: int) -> Heading:
        parts: list[str] = []
        for row in reversed(rows):
            merge = self._merged.get((row, column))
            text = self._cell(*merge[0]) if merge else self._cell(row, column)
            if parts and not text and not merge:
                text = self._unmerged_group(row, rows[-1], column)
            if text and (text := " ".join(text.split())) not in parts:
                parts.insert(0, text)
        return tuple(parts)

    def _unmerged_group(self, row: int, lowest: int, column: int) -> str:
        """Return the heading to the left of a blank cell, if it stands over this column too."""
        for left in reversed(range(column)):
            if (row, left) in self._merged or not self._cell(lowest, left):
                break
            if text := self._cell(row, left):
                return text
        return ""

    def _end(self, heading_rows: list[int], first: int) -> int:
        """Return the index of the row at which another table starts, or the number of rows."""
        numbers, known = self._numbers, [self.rows[row] for row in heading_rows]
        names = {cell for cells in known for cell in cells if cell}
        numbered: set[int] | None = None  # the columns that have a digit in every row so far
        is_apart = has_title = False
        for index in range(first, len(numbers)):
            cells, filled = self.rows[row := numbers[index]], self._filled(row)
            is_apart |= row - 1 not in self.rows
            if len(filled) == 1:
                has_title = is_apart
                continue
            if cells not in known and not names_total(cells[filled[0]]) and count_parameters(cells) < 2:
                # What was taken for headings may be a report's parameters, without colons.
                if is_apart and numbered is None and (columns := self._words_over_numbers(index)):
                    if columns > 1:
                        return index
                    self.doubts[row] = UNSURE_HEADINGS
                is_unlike = numbered and self._is_words(row) and numbered.intersection(filled)
                shared = len(names.intersection(cells))
                if (is_apart and is_unlike and (has_title or shared)) or shared > max(len(filled) / 2, 1):
                    return index
                if is_apart and is_unlike and row + 1 in self.rows:
                    self.doubts[row] = UNSURE_HEADINGS
                with_digits = {column for column in filled if has_digit(cells[column])}
                numbered = with_digits if numbered is None else numbered & with_digits
            is_apart = has_title = False
        return len(numbers)

    def _words_over_numbers(self, index: int) -> int:
        """Return in how many columns a row without digits stands over rows that all have digits."""
        row, below = self._numbers[index], self._numbers[index + 1 : index + 4]
        if not below or not self._is_words(row):
            return 0
        return sum(all(has_digit(self._cell(one, column)) for one in below) for column in self._filled(row))

    def _table(self, heading_rows: list[int], numbers: list[int]) -> FileTable:
        width = max(len(self.rows[row]) for row in (*heading_rows, *numbers))
        headings = [self._heading(heading_rows, column) for column in range(width)]
        used = {column for row in (*heading_rows, *numbers) for column in self._filled(row)}
        columns = sorted(used)
        repeats = [self.rows[row] for row in heading_rows]
        if len(columns) > 1:
            numbers = self._without_notes(numbers, heading_rows[0])
        table = FileTable([headings[column] for column in columns])
        for row in numbers:
            if self.rows[row] not in repeats:
                cells = [self._value(row, column, heading_rows[-1]) for column in columns]
                table.rows.append(Row(cells, self.name, self._place(row)))
        table.keep_records()
        kept = {row.place for row in table.rows} if self.doubts else set()
        for row in numbers:
            if row in self.doubts and self._place(row) in kept:
                table.doubt(self._place(row), self.doubts[row])
        return table

    def _value(self, row: int, column: int, last_heading: int) -> str:
        """Return a cell's text. A merged cell counts in each of its rows, but only in its first column."""
        if merge := self._merged.get((row, column)):
            top, left = merge[0]
            return self._cell(top, left) if left == column and top > last_heading else ""
        return self._cell(row, column)

    def _without_notes(self, numbers: list[int], first_heading: int) -> list[int]:
        """Leave out lone texts: those merged across columns, repeated titles, and notes at the foot."""
        titles = [
            self.rows[row]
            for row in range(max(first_heading - _SAMPLE, 0), first_heading)
            if row in self.rows
        ]
        end = len(numbers)
        for index in reversed(range(1, len(numbers))):
            filled = self._filled(row := numbers[index])
            if len(filled) > 1:
                break
            words, first = len(self._cell(row, filled[0]).split()), self._cell(numbers[0], filled[0])
            is_prose_under_ids = words > 2 and has_digit(first) and " " not in first
            if is_prose_under_ids or (words > 1 and row - 1 not in self.rows):
                end = index
        return [row for row in numbers[:end] if not self._is_banner(row) and self.rows[row] not in titles]

    def _is_banner(self, row: int) -> bool:
        filled = self._filled(row)
        merge = self._merged.get((row, filled[0])) if len(filled) == 1 else None
        if merge is None or merge[0][1] == merge[1][1]:
            return False
        return not any((row, column) in self._merged for column in range(filled[0]))
