"""Tables as offices publish them: CSV, and the rules that sheets and PDFs share with it."""

import csv
import io
import itertools
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gleanery.inputs.cell_texts import count_parameters
from gleanery.inputs.packed_rows import OnProgress, PackedRows
from gleanery.inputs.totals import Verdict, judge_rows

_DELIMITERS = ",;\t|"
_SAMPLE = 30  # rows
_DIGIT = re.compile(r"\d")


class Table(NamedTuple):
    """A table's headings and the rows under them."""

    headings: list[str]
    rows: Sequence[list[str]]


def read_table(text: str) -> Table:
    """Return the headings of a CSV text, and the rows that are or may be records. Raises csv.Error."""
    headings, rows = read_rows(text)
    judged = zip(rows, judge_rows(headings, rows), strict=True)
    return Table(headings, [row for row, verdict in judged if verdict is not Verdict.NO_RECORD])


def read_rows(text: str, on_progress: OnProgress = None) -> tuple[list[str], PackedRows]:
    """Return the headings of a CSV text, and all other filled rows under them. Raises csv.Error."""
    rows = filter(any, _all_rows(text))
    top = list(itertools.islice(rows, _SAMPLE))
    first = first_wide_row(top)
    headings = top[first] if top else []
    below = filter(headings.__ne__, itertools.chain(top[first + 1 :], rows))
    return headings, PackedRows(below, on_progress)


def numbered_rows(text: str) -> list[tuple[int, list[str]]]:
    """Return each filled row of a CSV text, with the number that a spreadsheet gives it. Raises csv.Error."""
    return [(number, cells) for number, cells in enumerate(_all_rows(text), 1) if any(cells)]


def first_wide_row(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the first row that fills over half as many cells as the fullest near the top.

    A report's parameters are passed over, however wide they are.
    """
    rows = rows[:_SAMPLE]
    labels = list(map(count_parameters, rows))
    others = [row for row, count in zip(rows, labels, strict=True) if not count and sum(map(bool, row)) > 1]
    # Headings like "No: | Name" have one label too, but what follows them is data.
    min_labels = 2 if not others or any(map(has_digit, others[0])) else 1
    widths = [
        sum(map(bool, row)) if count < min_labels else 0 for row, count in zip(rows, labels, strict=True)
    ]
    return next((index for index, width in enumerate(widths) if width > max(widths) / 2), 0)


def by_heading(headings: Sequence[str], cells: Sequence[str]) -> dict[str, list[str]]:
    """Return a row's cells under their headings, of which several may read alike."""
    row: dict[str, list[str]] = {}
    for heading, cell in zip(headings, cells, strict=False):
        row.setdefault(heading, []).append(cell)
    return row


def has_digit(text: str) -> bool:
    """Return whether a text holds a digit of any script."""
    return _DIGIT.search(text) is not None


def _all_rows(text: str) -> Iterator[list[str]]:
    csv.field_size_limit(sys.maxsize)
    if declared := re.match(r"(?i)\"?sep=(.)\"?\r?\n", text):  # Excel names the delimiter so.
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _evenness(text[:200_000], delimiter))
    return _rows(text, delimiter, strict=True)


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    # StringIO would take four bytes for each character.
    data = io.BytesIO(text.encode(errors="surrogatepass"))
    lines = io.TextIOWrapper(data, "utf-8", "surrogatepass", newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ([*map(str.strip, row)] for row in rows)


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """Score a delimiter by how many rows it cuts to one width, and then by that width."""
    widths = [
        len(row) for row in itertools.islice(filter(any, _rows(text, delimiter, strict=False)), _SAMPLE)
    ]
    return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))
