"""Tell a table's records from its totals, group headings and footers, whatever the format of the table.

A firm may be called Total, so the word alone is never enough. The less certain a row's caption is,
the more the rest of the row must agree: it has no other words, its figures add up, or it is emphasised.
A row that could be either is kept, and the caller reports it.
"""

import enum
import functools
import itertools
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal

from gleanery.inputs.cell_texts import (
    CAPTION_STEMS,
    COUNTED_NOUNS,
    Caption,
    caption_of,
    count_parameters,
    figure_of,
    group_of,
    is_footer,
    is_id,
    is_note,
    names_total,
    shape_of,
    words_of,
)

UNSURE_RECORD = "a row may be a record, or a total, a heading or a note"

_MAY_BE_NOTE = re.compile("[ :：©]")
_NINES = str.maketrans("012345678", "9" * 9)
_WORD = re.compile(r"[^\W\d_]+")
_MONEY = re.compile(r"[$€£¥₹]|\d[.,]\d\d$")
_DASHES = "-–—"  # which some tables print in a blank cell
_SAMPLE = 30  # rows
_BLOCK = 200  # rows, which are passed at once if none of them stands out
_MANY_RECORDS = 5  # records, from which a column that they all fill is taken to be required


class Verdict(enum.Enum):
    """What a row of a table is taken for."""

    RECORD = enum.auto()
    UNSURE = enum.auto()
    NO_RECORD = enum.auto()  # a total, a group's heading or a footer


class _Records:
    """Some of a table's rows that are records, with the sum of each column."""

    def __init__(self, table: Sequence[Sequence[str]]) -> None:
        self._table = table
        self.indexes = array("L")
        self._sums: dict[int, tuple[int, Decimal]] = {}  # how many rows each column's sum covers so far

    def __len__(self) -> int:
        return len(self.indexes)

    @property
    def last(self) -> Sequence[str]:
        """The last record, or no cells if there is none."""
        return self._table[self.indexes[-1]] if self else ()

    def are_summed_in(self, row: Sequence[str]) -> bool:
        """Return whether the row gives a column's sum or the number of records."""
        return any(
            (figure == len(self) or figure == self._sum(column)) and not self._is_next_number(column, text)
            for column, text in enumerate(row)
            if (figure := figure_of(text)) is not None
        )

    def has_words_in(self, column: int) -> bool:
        """Return whether the first records have text in a column, and never a digit."""
        texts = [text for index in self.indexes[:_SAMPLE] if (text := _cell(self._table[index], column))]
        return bool(texts) and not any(character.isdigit() for text in texts for character in text)

    def _sum(self, column: int) -> Decimal:
        done, total = self._sums.get(column, (0, Decimal()))
        total += sum(figure_of(_cell(self._table[index], column)) or 0 for index in self.indexes[done:])
        self._sums[column] = len(self), total
        return total

    def _is_next_number(self, column: int, text: str) -> bool:
        """Return whether a column numbers the rows, so that 3 follows 1 and 2 without being their sum."""
        count = len(self)
        return text == str(count + 1) and (not count or _cell(self.last, column) == str(count))


class _Judge:
    """Compares each row of one table with the table's ordinary rows, and with the records above it.

    A register may have a million rows and no total, so what describes them all is worked out only if needed.
    """

    def __init__(
        self, headings: Sequence[str], rows: Sequence[Sequence[str]], emphasised: Collection[int]
    ) -> None:
        self._rows, self._emphasised = rows, emphasised
        self._table = _Records(rows)
        self._group = _Records(rows)  # the records since the last subtotal
        self._required: set[int] = set()  # the columns that all records so far fill
        nouns = COUNTED_NOUNS | {
            word.removesuffix("s") for word in _WORD.findall(" ".join(headings).casefold())
        }
        self._captions: dict[int, list[Caption]] = {}
        self._single_cells: dict[int, str] = {}
        self._notes: dict[int, str] = {}
        self._filled: dict[range, set[int]] = {}  # for each block, the columns that all its rows fill
        for indexes, block in _blocks(rows):
            self._note_unusual(indexes, block, nouns)
            self._filled[indexes] = _filled_in_all(block)
        # In a table of labels and their values, a colon says nothing.
        self._is_form = sum(not is_footer(text) for text in self._notes.values()) > max(len(rows) / 2, 1)
        self._unusual = {*self._captions, *self._single_cells, *self._notes}
        self._last_ordinary = next((n for n in reversed(range(len(rows))) if n not in self._unusual), -1)
        totalled = {group_of(rows[index]) for index in self._captions if not _has_other_words(rows[index])}
        self._group_names = totalled.intersection(map(words_of, self._single_cells.values())) - {""}

    def verdicts(self) -> list[Verdict]:
        """Return a verdict for each row, judged from the top down."""
        verdicts, is_after_total = list[Verdict](), False
        for indexes, filled in self._filled.items():
            is_plain = self._unusual.isdisjoint(indexes) and indexes.stop <= self._last_ordinary
            if is_plain and self._table and self._required <= filled:
                self._table.indexes.extend(indexes)
                self._group.indexes.extend(indexes)
                verdicts += [Verdict.RECORD] * len(indexes)
                is_after_total = False
                continue
            for index in indexes:
                row = self._rows[index]
                verdict = self._as_total(index) if index in self._captions else Verdict.RECORD
                if verdict is Verdict.NO_RECORD:
                    is_after_total = True
                elif verdict is Verdict.RECORD and index in self._single_cells:
                    verdict = self._as_heading(index, is_after_total=is_after_total)
                if verdict is Verdict.RECORD and any(row):
                    verdict = self._as_footer(index, row)
                if verdict is Verdict.RECORD:
                    self._add_record(index, row)
                    is_after_total = False
                elif self._group:
                    self._group = _Records(self._rows)
                verdicts.append(verdict)
        return verdicts

    def _note_unusual(self, indexes: range, block: list[Sequence[str]], nouns: Collection[str]) -> None:
        """Note the rows that have a caption, only one filled cell, or a note in their first."""
        text = " ".join(map(" ".join, block)).casefold()
        for stem in [stem for stem in CAPTION_STEMS if stem in text]:
            for index, row in zip(indexes, block, strict=True):
                if stem in " ".join(row).casefold() and any(grades := [caption_of(t, nouns) for t in row]):
                    self._captions[index] = grades
        firsts = [row[0] for row in block if len(row) > 1 and row[0] and row[1]]
        if len(firsts) == len(block) and not _MAY_BE_NOTE.search("".join(firsts)):
            return
        for index, row in zip(indexes, block, strict=True):
            if len(row) - row.count("") == 1:
                self._single_cells[index] = "".join(row)
            if row and _MAY_BE_NOTE.search(first := row[0] or _first(row)) and is_note(first):
                self._notes[index] = first

    def _add_record(self, index: int, row: Sequence[str]) -> None:
        filled = {column for column, text in enumerate(row) if text.strip(_DASHES)}
        self._required = self._required & filled if self._table else filled
        self._table.indexes.append(index)
        self._group.indexes.append(index)

    def _ordinary_rows(self) -> Iterator[Sequence[str]]:
        return (row for index, row in enumerate(self._rows) if index not in self._unusual)

    @functools.cached_property
    def _first_column(self) -> int:
        if any(row and row[0] for row in self._ordinary_rows()):
            return 0
        return min((row.index(_first(row)) for row in self._ordinary_rows() if any(row)), default=0)

    @functools.cached_property
    def _ordinary(self) -> tuple[int, set[int]]:
        """How many ordinary rows fill the first column, and the columns that all of those fill."""
        rows = (row for row in self._ordinary_rows() if _cell(row, self._first_column))
        blocks = [(len(block), _filled_in_all(block)) for _, block in _blocks(rows)]
        filled = set.intersection(*(columns for _, columns in blocks)) if blocks else set()
        return sum(size for size, _ in blocks), filled

    @functools.cached_property
    def _id_shapes(self) -> set[str]:
        """The shapes of the ids in the first column, or none if that holds other things."""
        column = self._first_column
        leads = Counter(row[column].translate(_NINES) for row in self._ordinary_rows() if column < len(row))
        del leads[""]
        ids = list(filter(is_id, leads))
        count = sum(map(leads.__getitem__, ids))
        has_ids = count > 1 and leads.total() - count <= max(leads.total() / 10, 1)
        return set(map(shape_of, ids)) if has_ids else set()

    def _as_total(self, index: int) -> Verdict:
        """Judge a row that has a caption such as "Total"."""
        row, grades, count = self._rows[index], self._captions[index], len(self._table)
        others = {n: text for n, text in enumerate(row) if not grades[n] and _is_filled(text)}
        is_bare = all(self._is_sum(column, text) for column, text in others.items())
        figures = [re.sub(r"^\D+", "", text) if grades[n] else text for n, text in enumerate(row)]
        adds_up, has_gap = self._adds_up(figures), self._has_gap(row)
        is_emphasised, is_at_end, grade = index in self._emphasised, index > self._last_ordinary, max(grades)
        name, above = group_of(row), self._table.last
        # In the column of ids, a total may repeat its group's value or give the count.
        is_new_id = _cell(row, self._first_column) not in (_cell(above, self._first_column), str(count))
        if self._has_id(row) and (is_new_id or not (has_gap or is_emphasised)):
            is_like_total = is_bare and (is_emphasised or (adds_up and count > 1))
            return _verdict(False, is_like_total and grade >= Caption.LIKELY)
        if self._lacks_id(row) and grades[self._first_column]:
            return _verdict(is_bare or (grade >= Caption.LIKELY and (adds_up or has_gap)), True)
        if is_bare and name and (name in self._group_names or (adds_up and name in map(words_of, above))):
            return Verdict.NO_RECORD
        match grade:
            case Caption.CERTAIN:
                is_first = bool(grades[row.index(_first(row))])
                return _verdict(is_bare or is_emphasised or (adds_up and is_first), is_first or has_gap)
            case Caption.LIKELY if is_bare:
                is_money = count > 0 and bool(others) and all(map(_MONEY.search, others.values()))
                return _verdict(is_emphasised or adds_up or is_at_end + has_gap + is_money > 1, has_gap)
            case Caption.LIKELY:
                return _verdict(is_emphasised and adds_up, adds_up and count > 1 and (has_gap or is_at_end))
            case _:
                is_suffix = any(words_of(text).endswith((" total", " totals")) for text in row)
                is_like_total = (adds_up and count > 1) or (is_suffix and has_gap)
                return _verdict(is_bare and adds_up and is_emphasised, is_bare and is_like_total)

    def _as_heading(self, index: int, *, is_after_total: bool) -> Verdict:
        """Judge a row with one filled cell, which may be a group's heading, a note or a sparse record."""
        row, text, (ordinary, required) = self._rows[index], self._single_cells[index], self._ordinary
        if not _cell(row, self._first_column) or len(required) < 2 or self._has_id(row):
            return Verdict.RECORD
        if self._id_shapes:
            return _verdict(self._lacks_id(row), True)
        is_under_table = index > self._last_ordinary and (is_after_total or text.startswith("*"))
        if is_under_table or is_footer(text) or words_of(text) in self._group_names:
            return Verdict.NO_RECORD
        # A table that is grouped starts with a heading, and has several.
        is_grouped = 0 in self._single_cells and len(self._single_cells) > 1 and index < self._last_ordinary
        is_emphasised = index in self._emphasised
        is_rare = ordinary >= _MANY_RECORDS and len(required) > 2
        return _verdict(is_grouped and is_emphasised, is_grouped or is_emphasised or is_rare)

    def _as_footer(self, index: int, row: Sequence[str]) -> Verdict:
        """Judge a row with no caption of a total, such as "Prepared by:", "Count: 2" or a bare sum."""
        first, has_gap, is_at_end = _first(row), self._has_gap(row), index >= self._last_ordinary
        is_suspect = has_gap or index in self._notes or (is_at_end and count_parameters(row) > 1)
        if not is_suspect or self._has_id(row):
            return Verdict.RECORD
        lacks_id, count = self._lacks_id(row), len(self._table)
        if self._is_form and not (lacks_id or has_gap):
            return Verdict.RECORD
        if count_parameters(row) > 1 or (is_footer(first) and (lacks_id or has_gap or is_at_end)):
            return Verdict.NO_RECORD
        figures = {n: re.sub(r".*[:：] ?", "", text) for n, text in enumerate(row) if _is_filled(text)}
        words = [text for text in figures.values() if text and figure_of(text) is None]
        adds_up = count > 0 and self._adds_up([figures.get(n, "") for n in range(len(row))])
        if index in self._notes:
            is_short = has_gap or not count
            is_count = adds_up and not words and (has_gap or is_at_end)
            return _verdict(is_count or (lacks_id and is_short), lacks_id or has_gap or is_at_end)
        if not (has_gap and count > 1):
            return Verdict.RECORD
        if not words:
            return _verdict(adds_up and (is_at_end or index in self._emphasised), adds_up)
        is_count = any(text == str(count) and self._table.has_words_in(n) for n, text in figures.items())
        is_summary = words == [first] and len(figures) > 1 and (lacks_id or is_count)
        return _verdict(is_summary and lacks_id and adds_up, is_summary)

    def _adds_up(self, row: Sequence[str]) -> bool:
        return self._table.are_summed_in(row) or (bool(self._group) and self._group.are_summed_in(row))

    def _is_sum(self, column: int, text: str) -> bool:
        """Return whether a cell may be a total's figure. In a column of words, only a count can be."""
        figure, counts = figure_of(text), (len(self._table), len(self._group))
        if figure is None:
            return False
        return figure in counts or not text.isdecimal() or not self._table.has_words_in(column)

    def _has_gap(self, row: Sequence[str]) -> bool:
        """Return whether a row leaves a column blank that every record above it fills."""
        return not all(column < len(row) and row[column].strip(_DASHES) for column in self._required)

    def _has_id(self, row: Sequence[str]) -> bool:
        return bool(self._id_shapes) and shape_of(_cell(row, self._first_column)) in self._id_shapes

    def _lacks_id(self, row: Sequence[str]) -> bool:
        """Return whether a row has words in the column in which the records have an id or a date."""
        text = _cell(row, self._first_column)
        return bool(self._id_shapes and text) and not is_id(text)


def judge_rows(
    headings: Sequence[str], rows: Sequence[Sequence[str]], emphasised: Collection[int] = ()
) -> list[Verdict]:
    """Return for each row whether it is a record.

    The cells are stripped texts. `emphasised` has the indexes of rows that stand out, as by bold type.
    """
    if 0 in emphasised and len(emphasised) > max(len(rows) / 2, 1):  # In this table, emphasis marks records.
        emphasised = ()
    return _Judge(headings, rows, emphasised).verdicts()


def _verdict(is_no_record: bool, is_unsure: bool) -> Verdict:
    return Verdict.NO_RECORD if is_no_record else Verdict.UNSURE if is_unsure else Verdict.RECORD


def _blocks(rows: Iterable[Sequence[str]]) -> Iterator[tuple[range, list[Sequence[str]]]]:
    """Yield the rows in blocks, each with their indexes."""
    remaining, start = iter(rows), 0
    while block := list(itertools.islice(remaining, _BLOCK)):
        yield range(start, start := start + len(block)), block


def _filled_in_all(rows: Iterable[Sequence[str]]) -> set[int]:
    columns = enumerate(zip(*rows, strict=False))
    return {number for number, texts in columns if all(map(str.strip, texts, itertools.repeat(_DASHES)))}


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _first(row: Sequence[str]) -> str:
    return next(filter(None, row), "")


def _has_other_words(row: Sequence[str]) -> bool:
    return any(_is_filled(text) and figure_of(text) is None and not names_total(text) for text in row)


def _is_filled(text: str) -> bool:
    return any(map(str.isalnum, text))
