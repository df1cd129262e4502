"""The rows of a table on one page: which lines are one row with wrapped cells, and which are several."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gleanery.inputs.cell_texts import is_footer, is_total_caption, names_total, shape_of
from gleanery.inputs.table import has_digit
from gleanery.page.formats.pdf.columns import Columns
from gleanery.page.formats.pdf.layout import (
    JITTER,
    MAX_LEADING,
    Line,
    Phrase,
    PrintedPage,
    Rule,
    most_common,
    unwrap,
)

UNSURE_ROW = "a line may be a row of its own, or part of another"
OVERFLOW = "a text runs out of its row"
UNSURE_COLUMN = "a text runs over two columns"
LEFT_OUT = "a line outside the table looks like one of its rows"


@dataclass(slots=True)
class Slice:
    """One line of a table, cut into its columns."""

    line: Line
    cells: dict[int, Phrase]
    is_after_note: bool = False

    def is_single_spaced(self) -> bool:
        """Return whether the line fills several fixed-width columns from the first, with no wider gap."""
        gaps = (
            after.words[0].is_fixed_width and after.left - before.right < 1.5 * after.words[0].space
            for before, after in itertools.pairwise(self.line.phrases)
        )
        return 0 in self.cells and len(self.cells) > 1 and all(gaps) and not self.has_caption()

    def has_caption(self) -> bool:
        """Return whether the line starts as a total or a footer does, and so continues no cell."""
        text = self.line.phrases[0].text
        is_leftmost = 0 in self.cells and (names_total(text) or is_footer(text) or text.endswith(":"))
        return is_leftmost or is_total_caption(text)


@dataclass(frozen=True, slots=True)
class RowPattern:
    """What every row of a table has once, however many lines it takes."""

    required: frozenset[int]  # the columns that are filled on that line
    single: frozenset[int]  # the columns of ids, dates and amounts, which do not wrap
    lead_shape: str = ""  # that of the required column's values, if it is one of those

    def starts(self, line_slice: Slice) -> bool:
        """Return whether a line has what the first line of every row has."""
        if not self.required <= line_slice.cells.keys():
            return False
        if not self.lead_shape:
            return True
        text = line_slice.cells[min(self.required)].text
        return shape_of(text) == self.lead_shape or (len(line_slice.cells) > 1 and has_digit(text))

    def leads(self, line: Line, columns: Columns) -> bool:
        """Return whether a line that is not cut into cells has a row's id, date or amount in its place."""
        if not self.lead_shape or is_total_caption(line.phrases[0].text) or is_footer(line.text):
            return False
        left, right = columns.spans[min(self.required)]
        return any(
            shape_of(word.text) == self.lead_shape.split()[0]
            and has_digit(word.text)
            and min(abs(word.left - left), abs(word.right - right)) < 1
            for phrase in line.phrases
            for word in phrase.words
        )


@dataclass(slots=True)
class PrintedRow:
    """One row of a table, which may take several lines."""

    slices: list[Slice]
    shared: dict[int, str] = field(default_factory=dict)  # its cells that are merged with other rows'

    def filled(self) -> set[int]:
        """Return the indexes of the columns in which the row has text."""
        return {column for line_slice in self.slices for column in line_slice.cells}

    def text(self, column: int) -> str:
        """Return the text of the row's cell in a column, with its wrapped lines joined."""
        texts = (line_slice.cells[column].text for line_slice in self.slices if column in line_slice.cells)
        return self.shared.get(column) or unwrap(texts)


class RowFinder:
    """Finds the rows in the lines under a table's headings, and notes in `doubts` what is not certain."""

    def __init__(
        self, page: PrintedPage, columns: Columns, lines: list[Line], known: RowPattern | None
    ) -> None:
        self._page, self._columns = page, columns
        self.doubts: list[str] = []
        self._slices = self._cut(lines)
        kept = {line_slice.line for line_slice in self._slices}
        is_telling = sum(len(line_slice.cells) > 1 for line_slice in self._slices) >= 8
        self.pattern = known if known and not is_telling else _pattern(self._slices)
        if any(self._is_like_row(line) for line in lines if line not in kept):
            self.doubts.append(LEFT_OUT)
        # The words of a note may keep to the edges of the columns by chance.
        if any(
            line_slice.is_single_spaced() and not self.pattern.starts(line_slice)
            for line_slice in self._slices
        ):
            self.doubts.append(UNSURE_ROW)

    def rows(self) -> list[PrintedRow]:
        """Return the rows from the top down, without the notes under the last."""
        if not self._slices:
            return []
        groups, is_per_row = self._groups()
        rows = [row for group in groups for row in self._split(group, is_per_row=is_per_row)]
        if self._columns.is_ruled:
            self._share_merged_cells(rows)
        while rows and self._is_note(rows[-1], rows[:-1]):
            rows.pop()
        if any(map(self._overflows, rows)):
            self.doubts.append(OVERFLOW)
        return rows

    def has_row_like(self, pattern: RowPattern) -> bool:
        """Return whether any line starts a row as those of an earlier part of the table do."""
        return any(len(line_slice.cells) > 1 and pattern.starts(line_slice) for line_slice in self._slices)

    def is_indented(self) -> bool:
        """Return whether the lines are one close run that leaves the first column blank."""
        pairs = itertools.pairwise(line_slice.line for line_slice in self._slices)
        is_close = all(below.is_close_under(above) for above, below in pairs)
        return is_close and not any(0 in line_slice.cells for line_slice in self._slices)

    def is_fragment(self, row: PrintedRow) -> bool:
        """Return whether a row lacks what makes one, so that it may be the rest of another."""
        filled = row.filled()
        is_whole = filled & self.pattern.single or filled >= self.pattern.required
        return not is_whole and not row.slices[0].line.is_bold and not row.slices[0].has_caption()

    def _cut(self, lines: list[Line]) -> list[Slice]:
        """Return the lines in columns, without titles and notes that run across them."""
        slices, is_after_note, columns = list[Slice](), False, self._columns
        for line in lines:
            crossing = [phrase for phrase in line.phrases if self._crosses(line, phrase)]
            if len(line.phrases) == 1 and self._is_banner(line, bool(crossing), slices[-1:]):
                is_after_note = True
                continue
            cells: dict[int, Phrase] = {}
            for phrase in line.phrases:
                before = cells.get(column := columns.at(phrase))
                cells[column] = Phrase([*before.words, *phrase.words]) if before else phrase
            is_total = is_total_caption(line.phrases[0].text) or is_footer(line.text)
            if not (columns.is_ruled or is_total) and any(columns.at(p) + 1 not in cells for p in crossing):
                self.doubts.append(UNSURE_COLUMN)
            slices.append(Slice(line, cells, is_after_note))
            is_after_note = False
        return slices

    def _crosses(self, line: Line, phrase: Phrase) -> bool:
        """Return whether a phrase reaches into the next column's text, or over a rule."""
        columns = self._columns
        if columns.is_ruled:
            return columns.is_crossed_by(phrase)
        return any(phrase.right > left + 0.5 for left, _ in columns.spans[columns.at(phrase) + 1 :][:1])

    def _is_banner(self, line: Line, is_crossing: bool, before: list[Slice]) -> bool:
        """Return whether a line of one phrase is a title or a note, and so no part of any cell."""
        columns, phrase = self._columns, line.phrases[0]
        if columns.is_ruled:
            rules = self._page.verticals_at(line)
            return not any(abs(at - border) < 1 for at in rules for border in columns.borders)
        if line.is_bold and not any(
            phrase.is_bold for line_slice in before for phrase in line_slice.line.phrases
        ):
            return True
        if is_crossing and before and columns.at(phrase) > 0 and line.is_close_under(before[0].line):
            above = before[0].cells.get(columns.at(phrase))
            return not (above and abs(above.left - phrase.left) < 1)
        return is_crossing

    def _is_like_row(self, banner: Line) -> bool:
        """Return whether a line that was taken for a title or a note starts as a row does."""
        if self.pattern.leads(banner, self._columns):
            return True
        has_ids = bool(self.pattern.lead_shape) and 0 in self.pattern.required
        is_note = banner.is_bold or is_footer(banner.text) or is_total_caption(banner.text)
        return not (has_ids or is_note) and self._columns.split(banner, least=2) is not banner

    def _dividers(self, top: float, bottom: float) -> list[Rule]:
        """Return the rules between two heights that run through several columns, as no underline does."""
        middles = [(left + right) / 2 for left, right in self._columns.spans]
        least = 1 if self._columns.is_ruled and len(middles) == 2 else 2
        rules = self._page.rules_between(top, bottom)
        return [rule for rule in rules if sum(rule.start <= x <= rule.end for x in middles) >= least]

    def _groups(self) -> tuple[list[list[Slice]], bool]:
        """Return the lines in groups that no row reaches out of, and whether each is likely to be one row."""
        slices = self._slices
        pairs = list(itertools.pairwise(slices))
        distances = [b.line.baseline - a.line.baseline for a, b in pairs]
        ruled = [bool(self._dividers(a.line.middle, b.line.middle)) for a, b in pairs]
        size, last = slices[0].line.size, slices[-1].line

        def grouped(widest: float) -> list[list[Slice]]:
            groups = [[slices[0]]]
            for line_slice, distance, has_rule in zip(slices[1:], distances, ruled, strict=True):
                if has_rule or distance > widest or line_slice.is_after_note:
                    groups.append([])
                groups[-1].append(line_slice)
            return groups

        def are_rows(groups: list[list[Slice]]) -> bool:
            counts = [sum(map(self.pattern.starts, group)) for group in groups if len(group) > 1]
            crowded, headless = sum(count > 1 for count in counts), counts[1:].count(0)
            return crowded <= len(groups) / 5 and headless <= len(groups) / 2

        is_closed = bool(self._dividers(last.middle, last.baseline + 3 * size))
        if (any(ruled) or is_closed) and are_rows(
            groups := grouped(1e9 if is_closed else MAX_LEADING * size)
        ):
            return groups, True
        # Where cells have padding, the lines within a row are closer than those of two rows.
        for closer, wider in reversed(list(itertools.pairwise(sorted(set(distances))))):
            if (
                wider - closer > JITTER
                and closer <= MAX_LEADING * size
                and are_rows(groups := grouped(closer))
            ):
                return groups, True
        return grouped(max(MAX_LEADING * size, min(distances, default=0) + JITTER)), False

    def _split(self, group: list[Slice], *, is_per_row: bool) -> list[PrintedRow]:
        starts = [line_slice for line_slice in group if self.pattern.starts(line_slice)]
        if is_per_row and len(starts) > 1 and self._is_one_cell_list(group, starts):
            starts = starts[:1]
        if is_per_row and len(starts) < 2:
            return [PrintedRow(group)]
        rows = [PrintedRow(group[:1])]
        for above, line_slice in itertools.pairwise(group):
            row = rows[-1]
            is_beside = (
                line_slice.line.baseline - above.line.baseline < 0.8 * line_slice.line.size
            )  # centred beside it
            has_start = any(map(self.pattern.starts, row.slices))
            repeats = line_slice.cells.keys() & row.filled() & self.pattern.single
            is_start = self.pattern.starts(line_slice) and (has_start or not is_beside)
            if is_start or repeats or line_slice.has_caption():
                rows.append(PrintedRow([line_slice]))
            elif is_beside or self.is_wrapped(row.slices[-1], line_slice):
                row.slices.append(line_slice)
            else:
                self.doubts.append(UNSURE_ROW)
                if (
                    len(line_slice.cells) > 1 and has_start
                ):  # one person's facts must not land on another's row
                    rows.append(PrintedRow([]))
                rows[-1].slices.append(line_slice)
        # A line above the first full one shows that cells are not set at the top of their rows.
        if len(rows) > 1 and self.is_fragment(rows[0]) and group[0] is not self._slices[0]:
            self.doubts.append(UNSURE_ROW)
        return rows

    def _is_one_cell_list(self, group: list[Slice], starts: list[Slice]) -> bool:
        """Return whether lines that could each start a row are set closer than any two rows are."""
        inside = {id(line_slice) for line_slice in group}
        around = [
            b.line.baseline - a.line.baseline
            for a, b in itertools.pairwise(self._slices)
            if (id(a) in inside) != (id(b) in inside)
        ]
        within = max(b.line.baseline - a.line.baseline for a, b in itertools.pairwise(group))
        is_tight = bool(around) and within < min(around) - JITTER
        if is_tight and len(starts[1].cells) >= len(starts[0].cells) and self.pattern.lead_shape:
            self.doubts.append(UNSURE_ROW)
            return False
        return is_tight

    def is_wrapped(self, before: Slice, line_slice: Slice) -> bool:
        """Return whether each text of a line starts with a word that the line above it had no room for."""
        if not self.pattern.lead_shape and 0 in line_slice.cells and len(line_slice.cells) > 1:
            return False  # in a table of words alone, it may as well be a row with a blank cell
        for column, phrase in line_slice.cells.items():
            if (above := before.cells.get(column)) is None:
                return False
            word = phrase.words[0]
            if above.right - above.left + word.space + word.right - word.left < self._room(column, word.size):
                return False
        return True

    def _room(self, column: int, size: float) -> float:
        """Return how wide a line of text can be in a column."""
        spans = self._columns.spans
        left, right = spans[column]
        if column + 1 == len(spans):  # the right margin is taken to be as wide as the left
            limit = 2 * self._page.centre - spans[0][0]
        else:
            limit, end = spans[column + 1]
            # A cell that is centred or set flush right starts some way before its text.
            if any(
                line_slice.cells[column + 1].left > limit + 1
                for line_slice in self._slices
                if column + 1 in line_slice.cells
            ):
                limit -= end - limit
        return max(right - left, limit - left - 2 * size)  # the cells have padding

    def _share_merged_cells(self, rows: list[PrintedRow]) -> None:
        """Give a cell's text to each row that it spans, where a rule between rows leaves its column out."""
        rules = [
            self._dividers(a.slices[-1].line.middle, b.slices[0].line.middle)
            for a, b in itertools.pairwise(rows)
        ]
        for column, (left, right) in enumerate(self._columns.spans):
            runs = [rows[:1]]
            for row, between in zip(rows[1:], rules, strict=True):
                nearby = self._page.rules_between(between[0].at - 1, between[-1].at + 1) if between else []
                if not between or any(rule.start <= (left + right) / 2 <= rule.end for rule in nearby):
                    runs.append([])
                runs[-1].append(row)
            for run in (run for run in runs if len(run) > 1):
                text = unwrap(row.text(column) for row in run)
                for row in run:
                    row.shared[column] = text

    def _overflows(self, row: PrintedRow) -> bool:
        """Return whether a text is printed over a rule or another text, as when its row is too low for it."""
        last: dict[int, float] = {}  # the baseline of each column's text so far
        for line_slice in row.slices:
            baseline, size = line_slice.line.baseline, line_slice.line.size
            rules = self._dividers(baseline - 0.6 * size, baseline - 0.1 * size)
            for column, phrase in line_slice.cells.items():
                is_struck = any(rule.start < phrase.left < rule.end for rule in rules)
                if is_struck or baseline - last.get(column, -1e9) < 0.8 * size:
                    return True
                last[column] = baseline
        return False

    def _is_note(self, row: PrintedRow, above: list[PrintedRow]) -> bool:
        """Return whether a last row is a lone text under the table."""
        if not above or len(row.filled()) > 1 or any(map(self.pattern.starts, row.slices)):
            return False
        line, last = row.slices[0].line, above[-1].slices[-1].line
        steps = [b.slices[0].line.baseline - a.slices[-1].line.baseline for a, b in itertools.pairwise(above)]
        is_apart = line.baseline - last.baseline > max(steps, default=2 * line.size) + 2 * JITTER
        is_outside = self._dividers(last.middle, line.middle) and not self._dividers(
            line.middle, row.slices[-1].line.baseline + 2 * line.size
        )
        is_unlike = abs(line.size - last.size) > 0.4 or bool(
            self.pattern.lead_shape and row.filled() == self.pattern.required and " " in line.text
        )
        return is_apart or bool(is_outside) or row.slices[0].is_after_note or is_unlike


def _pattern(slices: Sequence[Slice]) -> RowPattern:
    if len(slices) > 1 and len(slices[-1].cells) == 1:  # it may be a note
        slices = slices[:-1]
    columns = sorted({column for line_slice in slices for column in line_slice.cells})
    fullest = max((len(line_slice.cells) for line_slice in slices), default=0)
    main = [line_slice for line_slice in slices if len(line_slice.cells) > fullest / 2]
    texts = {
        column: [line_slice.cells[column].text for line_slice in slices if column in line_slice.cells]
        for column in columns
    }
    single = [column for column in columns if _never_wrap(texts[column])]
    most = max((len(texts[column]) for column in single), default=0)
    if most >= len(main) / 2 and single:
        lead = next(column for column in single if len(texts[column]) >= 0.8 * most)
        return RowPattern(frozenset([lead]), frozenset(single), most_common(map(shape_of, texts[lead]))[0])
    usual = [
        column
        for column in columns
        if sum(column in line_slice.cells for line_slice in main) >= 0.8 * len(main)
    ]
    return RowPattern(frozenset(usual or columns), frozenset(single))


def _never_wrap(texts: Iterable[str]) -> bool:
    """Return whether a column's texts are nearly all ids, dates or amounts."""
    shapes = [shape_of(text) for text in texts if not names_total(text)]
    usual, count = most_common(shapes)
    compact = sum("9" in shape and " " not in shape and not shape.endswith("-") for shape in shapes)
    return bool(shapes) and max(compact, count * ("9" in usual and usual.count("a") < 3)) >= 0.85 * len(
        shapes
    )
