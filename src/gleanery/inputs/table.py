"""Tables as offices publish them: CSV, and the rules that sheets and PDFs share with it."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_SAMPLE = 30  # rows
_TOTAL = re.compile(
    r"(?i)((grand |sub-? ?|page )?tota(ls?|le|al)|(zwischen|gesamt)?summe|(ins)?gesamt)"
    r"( records| rows)?[\W\d]*"
)
_COUNT = re.compile(r"(?i)(grand |sub-? ?)?totals?\b.{0,60}")
_DIGIT = re.compile(r"\d")


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def read_table(text: str) -> Table:
    """Without titles, blank rows, repeated headings and rows of totals. Raises csv.Error."""
    csv.field_size_limit(sys.maxsize)
    if told := re.match(r"(?i)\"?sep=(.)\"?\r?\n", text):  # Excel's own first line
        text, delimiter = text[told.end() :], told[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _evenness(text[:200_000], delimiter))
    rows = list(_rows(text, delimiter, strict=True))
    first = first_wide_row(rows)
    headings = rows[first] if rows else []
    rows = [row for row in rows[first + 1 :] if row != headings]
    totals = find_totals(rows)
    return Table(headings, [row for place, row in enumerate(rows) if place not in totals])


def first_wide_row(rows: Sequence[Sequence[object]]) -> int:
    """Return the index of the first row that fills over half as many cells as the fullest near the top."""
    widths = [sum(map(bool, row)) for row in rows[:_SAMPLE]]
    return next((place for place, width in enumerate(widths) if width > max(widths) / 2), 0)


def by_heading(headings: Sequence[str], cells: Sequence[str]) -> dict[str, list[str]]:
    """Return a row's cells under their headings, of which several may read alike."""
    row: dict[str, list[str]] = {}
    for heading, cell in zip(headings, cells, strict=False):
        row.setdefault(heading, []).append(cell)
    return row


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def names_total(text: str) -> bool:
    """Return whether a text starts as the label of a total does."""
    return bool(_TOTAL.fullmatch(text) or _COUNT.fullmatch(text))


def find_totals(rows: Sequence[Sequence[str]]) -> set[int]:
    """Return the indexes of the rows of totals, and of the notes under a last such row.

    A firm may be called Total. But then its row has other words, or all that the other rows have,
    and it does not stand in a column of numbers or ids.
    """
    labels = {place: column for place, row in enumerate(rows) if (column := _total_label(row)) is not None}
    if not labels:
        return set()
    end = max(labels) + 1
    notes = range(end, len(rows)) if all(sum(map(bool, row)) == 1 for row in rows[end:]) else range(0)
    others = [row for place, row in enumerate(rows) if place not in labels and place not in notes]
    if not others:
        return set()
    columns = list(zip(*others, strict=False))
    always_filled = [column for column, cells in enumerate(columns) if all(cells)]
    numbered = {column for column in always_filled if all(map(has_digit, columns[column]))}
    totals = {
        place
        for place, column in labels.items()
        if column in numbered
        or (
            _TOTAL.fullmatch(rows[place][column])
            and not all(any(rows[place][other : other + 1]) for other in always_filled)
        )
    }
    return totals | set(notes) if end - 1 in totals and len(always_filled) > 1 else totals


def _total_label(row: Sequence[str]) -> int | None:
    """Return the column in which a row says "Total", if it has no other words."""
    column = next((column for column, cell in enumerate(row) if cell), None)
    if column is None or not names_total(row[column]):
        return None
    return None if any(map(str.isalpha, "".join(row[column + 1 :]))) else column


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
        if any(cells := [cell.strip() for cell in row]):
            yield cells


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """The right delimiter cuts the most rows to one width."""
    widths = [len(row) for row in itertools.islice(_rows(text, delimiter, strict=False), _SAMPLE)]
    return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))
