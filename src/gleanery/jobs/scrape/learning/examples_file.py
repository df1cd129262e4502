"""The reader of a CSV file of examples: a `url` column, and a column for each field."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from gleanery.inputs.table import numbered_rows
from gleanery.inputs.text import read_text
from gleanery.inputs.urllist import parse_url
from gleanery.model.errors import InputError

MAX_ROWS = 200
_FORM = "Its first row should be like url,title,price, with a page's URL and its values in each row below."


class ExampleRow(NamedTuple):
    """One row of the file."""

    number: int  # as a spreadsheet shows it
    url: str
    cells: dict[str, list[str]]  # each field's values


def read_examples(path: Path) -> list[ExampleRow]:
    """Return the file's rows. A blank URL repeats the one above. Raise InputError for a mistake."""
    try:
        rows = numbered_rows(read_text(path))
    except csv.Error as error:
        raise InputError(f"{path}: is not valid CSV: {error}. Check that each quote is closed.") from None
    headed = [at for at, (_, cells) in enumerate(rows) if "url" in map(_plain, cells)]
    if not headed:
        raise InputError(f'{path}: has no column named "url". {_FORM}')
    number, headings = rows[headed[0]]
    url_column = list(map(_plain, headings)).index("url")
    names = {at: " ".join(name.split()) for at, name in enumerate(headings) if name and at != url_column}
    if twice := [name for name in names.values() if list(names.values()).count(name) > 1]:
        raise InputError(f'{path}, row {number}: two columns are named "{twice[0]}". Rename one of them.')
    examples: list[ExampleRow] = []
    for number, cells in rows[headed[0] + 1 :]:
        by_column = {at: cell for at, cell in enumerate(cells) if cell}
        url = by_column.pop(url_column, "")
        if cells == headings or (not by_column and not re.search(r"[./]\w", url)):  # a note under the table
            continue
        if stray := [cell for at, cell in by_column.items() if at not in names]:
            raise InputError(
                f'{path}, row {number}: "{stray[0][:60]}" stands in a column with no name. '
                "Name the column, or put quotes around a value that has a comma in it."
            )
        try:
            url = parse_url(url) if url or not examples else examples[-1].url
        except InputError as error:
            raise InputError(f"{path}, row {number}, column url: {error}") from None
        values = {name: _lines(by_column.get(at, "")) for at, name in names.items()}
        examples.append(ExampleRow(number, url, values))
    if not any(values for row in examples for values in row.cells.values()):
        raise InputError(f"{path}: has no value to learn from. {_FORM}")
    if len(examples) > MAX_ROWS:
        raise InputError(f"{path}: has over {MAX_ROWS} rows. Keep a few that differ; three are often enough.")
    return examples


def _plain(heading: str) -> str:
    return heading.strip().casefold()


def _lines(cell: str) -> list[str]:
    return [" ".join(line.split()) for line in cell.splitlines() if line.strip()]
