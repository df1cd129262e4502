"""The tables of a PDF: where each starts and ends, and how it goes on over pages."""

import itertools
import re
from dataclasses import dataclass, field

from gleanery.inputs.cell_texts import is_total_caption, names_total
from gleanery.page.formats.file_table import UNSURE_HEADINGS, FileTable, Row, page_range
from gleanery.page.formats.pdf import columns as geometry
from gleanery.page.formats.pdf import headings
from gleanery.page.formats.pdf.columns import Columns
from gleanery.page.formats.pdf.fields import has_label
from gleanery.page.formats.pdf.layout import Line, PrintedPage, unwrap
from gleanery.page.formats.pdf.rows import LEFT_OUT, UNSURE_ROW, RowFinder, RowPattern, Slice


@dataclass(slots=True)
class _OpenTable:
    """The table that later lines may go on with."""

    table: FileTable
    columns: Columns
    head: list[Line]
    page: int  # the last on which it has rows
    titles: set[str] = field(default_factory=set)  # what stands above its headings, without digits
    pattern: RowPattern | None = None
    ends_in_fragment: bool = False
    last: Slice | None = None  # the last line of its last row

    def is_wide(self, line: Line) -> bool:
        return len(line.phrases) > max(len(self.columns.spans) / 2, 1) and not has_label(line)

    def fits(self, page: PrintedPage, line: Line) -> bool:
        """Return whether a line could be one of its rows."""
        return (
            self.is_wide(line) and geometry.continued(page, [line], self.columns, may_move=False) is not None
        )

    def misses(self, page: PrintedPage, line: Line) -> bool:
        """Return whether a line that is in no table looks like one of this table's rows."""
        if is_total_caption(line.phrases[0].text) or _without_digits(line) in self.titles:
            return False
        if len(line.phrases) >= max(len(self.columns.spans) - 1, 3):
            return headings.has_data(line) and self.fits(page, line)
        is_near = page.number <= self.page + 1
        return is_near and self.pattern is not None and self.pattern.leads(line, self.columns)


class TableFinder:
    """Takes the pages of a PDF in order, and finds its tables."""

    def __init__(self) -> None:
        self._tables: list[FileTable] = []
        self._open: _OpenTable | None = None
        self._taken: set[float] = set()  # the baselines of this page's lines that are in some table
        self._may_join = False  # whether the next lines may be the rest of the last row

    def add(self, page: PrintedPage, lines: list[Line]) -> None:
        """Read a page's lines, which are given without its header and footer."""
        self._may_join = self._open is not None and self._open.page == page.number - 1
        self._taken, before = set(), self._open
        lines = geometry.split_at_typed_rules(page, lines)
        for block in _blocks(page, lines):
            rest = list(map(self._open.columns.split, block)) if self._open else block
            while rest:
                rest = rest[self._read(page, rest) :]
        left_out = [line for line in lines if line.baseline not in self._taken]
        for current in filter(None, (before, self._open)):
            if any(current.misses(page, current.columns.split(line)) for line in left_out):
                current.table.doubt(f"page {page.number}", LEFT_OUT)

    def finish(self) -> list[FileTable]:
        """Return the tables of all the pages that were added, with only the rows that may be records."""
        for table in self._tables:
            table.keep_records()
        return self._tables

    def _read(self, page: PrintedPage, lines: list[Line]) -> int:
        """Read the first table in these lines, and return how many of them that took."""
        current, found = self._open, headings.find(page, lines)
        if current:
            again = headings.find_again(current.head, lines)
            if (
                again
                and found
                and again[0] <= found[1] + 2
                and not _has_rows(page, current, lines[: again[0]])
            ):
                return self._start(page, lines, *again)
            is_new = found is not None and _are_new_headings(page, current, lines, *found)
            if is_new and found and found[0] == 0 and _may_be_row(page, current, lines[0]):
                current.table.doubt(f"page {page.number}", UNSURE_HEADINGS)
                is_new = current.page == page.number
            if not is_new:
                first = next((n for n, line in enumerate(lines) if self._resumes(page, current, line)), None)
                if first is not None:
                    stop = headings.next_start(page, lines, first, current.head)
                    if self._go_on(page, current, lines[first:stop]):
                        return stop
                if found and sum(map(current.is_wide, lines)) > 1 and _is_headless(current, lines, *found):
                    current.table.doubt(f"page {page.number}", "some rows do not fit the table's columns")
        return self._start(page, lines, *found) if found else len(lines)

    def _resumes(self, page: PrintedPage, current: _OpenTable, line: Line) -> bool:
        """Return whether the open table may go on with this line, as it cannot with a title."""
        if current.columns.is_ruled:
            return bool(page.verticals_at(line))
        if _without_digits(line) in current.titles:
            return False
        if current.is_wide(line):
            return True
        is_plain = not line.is_bold and all(line.size < other.size + 0.4 for other in current.head)
        is_in_cells = not any(map(current.columns.is_crossed_by, line.phrases))
        return (self._may_join or len(line.phrases) > 1) and is_plain and is_in_cells and not has_label(line)

    def _start(self, page: PrintedPage, lines: list[Line], start: int, end: int) -> int:
        """Read a table whose headings are this range of the lines, and return where it stops."""
        stop = headings.next_start(page, lines, end, lines[start:end])
        table_lines = geometry.split_at_columns(lines[start:stop])
        head, body, current = table_lines[: end - start], table_lines[end - start :], self._open
        names, columns = geometry.under_headings(page, head, body)
        if (cut := list(map(columns.split, body))) != body:
            body = cut
            names, columns = geometry.under_headings(page, head, body)
        if current and head and current.table.headings == names:
            current.columns, current.head = columns, head
        elif sum(len(line.phrases) > 1 for line in table_lines) > (1 if head else 2) or (
            head and not current
        ):
            # A column without a heading may be blank on some pages, so this may be the same table.
            is_alike = current and list(filter(None, names)) == list(filter(None, current.table.headings))
            if current and is_alike and self._may_join and body and not current.is_wide(body[0]):
                current.table.doubt(f"page {page.number}", UNSURE_ROW)
            titles = {
                _without_digits(line) for line in page.lines if line.baseline < table_lines[0].baseline - 1
            }
            self._tables.append(table := FileTable(names))
            current = self._open = _OpenTable(table, columns, head, page.number, titles if head else set())
            self._may_join = False
        else:
            return stop
        self._taken |= {line.baseline for line in head}
        self._add_rows(page, current, body)
        return stop

    def _go_on(self, page: PrintedPage, current: _OpenTable, body: list[Line]) -> bool:
        """Add lines without headings to the open table, and return whether they fit it."""
        body, is_next_page = geometry.split_at_columns(body), current.page < page.number
        columns = geometry.continued(page, body, current.columns, may_move=is_next_page)
        if columns is None:
            return False
        finder = RowFinder(page, columns, body, current.pattern)
        has_row = current.pattern is None or finder.has_row_like(current.pattern)
        is_rest = self._may_join and (columns.is_ruled or finder.is_indented())
        if not (has_row or is_rest or names_total(body[0].phrases[0].text)):
            return False
        current.columns = columns
        self._add_rows(page, current, body)
        return True

    def _add_rows(self, page: PrintedPage, current: _OpenTable, body: list[Line]) -> None:
        finder = RowFinder(page, current.columns, body, current.pattern)
        self._taken |= {line.baseline for line in body}
        table, place = current.table, page_range(page.number, page.number)
        if not (rows := finder.rows()):
            for reason in finder.doubts:
                table.doubt(place, reason)
            return
        doubts = list(finder.doubts)
        if current.columns.is_unsure:
            doubts.append("some text stands between two headings")
        columns = range(len(table.headings))
        read = [
            Row(list(map(row.text, columns)), str(page.number), place, row.slices[0].line.is_bold)
            for row in rows
        ]
        if self._may_join and current.ends_in_fragment:
            doubts.append(UNSURE_ROW)
        if finder.is_fragment(rows[0]):
            if self._may_join and table.rows:
                last, rest = table.rows.pop(), read[0]
                pairs = list(zip(last.cells, rest.cells, strict=True))
                if any(new and not old for old, new in pairs):
                    doubts.append(UNSURE_ROW)
                last_line = None if current.columns.is_ruled else current.last
                if last_line and not finder.is_wrapped(last_line, rows[0].slices[0]):
                    doubts.append(UNSURE_ROW)
                read[0] = Row(list(map(unwrap, pairs)), last.part, page_range(int(last.part), page.number))
            elif len(rows[0].filled()) > 1:
                doubts.append(UNSURE_ROW)
        table.rows += read
        for reason in doubts:
            table.doubt(place, reason)
        current.page, current.pattern, self._may_join = page.number, finder.pattern, False
        current.ends_in_fragment = len(rows) > 1 and finder.is_fragment(rows[-1])
        current.last = rows[-1].slices[-1]


def _has_rows(page: PrintedPage, current: _OpenTable, lines: list[Line]) -> bool:
    return any(current.fits(page, line) and _without_digits(line) not in current.titles for line in lines)


def _are_new_headings(
    page: PrintedPage, current: _OpenTable, lines: list[Line], start: int, end: int
) -> bool:
    """Return whether a range of lines is the headings of a table, and no row of the open one."""
    head = lines[start:end]
    if not head or _has_rows(page, current, lines[:start]):
        return False
    if not current.head or not current.table.rows or _words(head) == _words(current.head):
        return True
    if all(line.is_bold for line in head):
        return not names_total(head[0].phrases[0].text) and not all(line.is_bold for line in lines[end:][:3])
    if all(line.is_bold for line in current.head):
        return False
    has_numbers = current.pattern is not None and bool(current.pattern.lead_shape)
    widest = max(len(line.phrases) for line in head)
    return has_numbers and widest >= max(len(line.phrases) for line in lines)


def _may_be_row(page: PrintedPage, current: _OpenTable, line: Line) -> bool:
    """Return whether only its lack of digits sets a line apart from the open table's rows."""
    is_known = not current.head or not current.table.rows or _words([line]) == _words(current.head)
    return not (is_known or line.is_bold) and current.fits(page, line)


def _is_headless(current: _OpenTable, lines: list[Line], start: int, end: int) -> bool:
    """Return whether lines that do not fit the open table may still be its rows."""
    is_plainer = all(line.is_bold for line in current.head) and not lines[start].is_bold
    return start == end or is_plainer or not (current.pattern and current.pattern.lead_shape)


def _words(lines: list[Line]) -> list[str]:
    return sorted(word for line in lines for word in line.text.split())


def _without_digits(line: Line) -> str:
    return re.sub(r"\d+", "", line.text)


def _blocks(page: PrintedPage, lines: list[Line]) -> list[list[Line]]:
    """Cut the lines where there is more room between them than the rows of a table have."""
    blocks = [lines[:1]]
    distances = [below.baseline - above.baseline for above, below in itertools.pairwise(lines)]
    for index, (above, line) in enumerate(itertools.pairwise(lines)):
        nearby = sorted(distances[max(index - 4, 0) : index] + distances[index + 1 : index + 5]) or [0]
        is_apart = distances[index] > max(3.2 * line.size, 1.5 * nearby[len(nearby) * 3 // 4])
        if is_apart and not page.are_ruled_together(above, line):
            blocks.append([])
        blocks[-1].append(line)
    return blocks
