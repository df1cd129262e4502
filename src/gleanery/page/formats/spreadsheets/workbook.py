"""The sheets of a spreadsheet, with each cell as a text that means the same in every locale."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import python_calamine as calamine

from gleanery.model.errors import ContentError
from gleanery.page.formats.file_table import FileTable
from gleanery.page.formats.spreadsheets.grid import Grid
from gleanery.page.formats.spreadsheets.markup import MONTH, YEAR, Markup, scan
from gleanery.page.tree import Number

MAX_CELLS = 5_000_000  # in the rows that are read from one file
MAX_TEXT = 500_000_000  # characters, since a file may store one text and use it many times


def read(content: bytes, form: str, chosen: Sequence[str]) -> list[FileTable]:
    """Return the tables of the chosen sheets, or of all that are not hidden. Raises ContentError."""
    with _opened(content, form) as book:
        return [table for name in book.choose(chosen) for table in book.grid(name).tables()]


def all_text(content: bytes, form: str) -> str:
    """Return the name and the cells of every sheet, with a line for each row."""
    lines = []
    with _opened(content, form) as book:
        for name in book.names:
            lines += [name, *("\t".join(cells) for cells in book.grid(name).rows.values())]
    return "\n".join(lines)


class _Book:
    def __init__(self, content: bytes, form: str) -> None:
        self._markup = {} if form == "xls" else scan(content, form)
        self._book = calamine.load_workbook(io.BytesIO(content))
        sheets = [
            sheet for sheet in self._book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        self.names = [sheet.name for sheet in sheets]
        self._visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
        self._cells = self._characters = 0

    def choose(self, chosen: Sequence[str]) -> list[str]:
        """Return the names of the chosen sheets as the file spells them, or else of all visible sheets."""
        known = {name.strip().casefold(): name for name in self.names}
        for name in chosen:
            if name.strip().casefold() not in known:
                raise ContentError(
                    f"it has no sheet called {name}. Its sheets are: {', '.join(self.names[:20])}"
                )
        return list(dict.fromkeys(known[name.strip().casefold()] for name in chosen)) or self._visible

    def grid(self, name: str) -> Grid:
        markup = self._markup.get(name) or Markup(name)
        markup.check_size()
        sheet, rows = self._book.get_sheet_by_name(name), {}
        # Calamine gives every row from the sheet's first, but only the columns from the first that is used.
        left = sheet.start[1] if sheet.start else 0
        for number, values in enumerate(sheet.iter_rows() if sheet.start else ()):
            if values.count("") < len(values):
                cells = [""] * left + [
                    _text(value, markup.formats.get((number, column), ""))
                    for column, value in enumerate(values, left)
                ]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    rows[number] = cells
                    self._count(cells)
        grid = Grid(name, rows, markup.merges or sheet.merged_cell_ranges or [])
        for row, _ in markup.uncomputed:
            grid.doubts[row] = "a formula was saved without its result, so its cell is blank"
        return grid

    def _count(self, cells: list[str]) -> None:
        self._cells += len(cells)
        self._characters += sum(map(len, cells))
        if self._cells > MAX_CELLS or self._characters > MAX_TEXT:
            raise ContentError(f"it has over {MAX_CELLS:,} cells, or over {MAX_TEXT:,} characters in them")


@contextlib.contextmanager
def _opened(content: bytes, form: str) -> Iterator[_Book]:
    try:
        yield _Book(content, form)
    except calamine.PasswordError:
        raise ContentError(f"it is an {form.upper()} file that is encrypted with a password") from None
    except BaseException as error:
        # A panic in Rust arrives as a BaseException, of a class that cannot be imported.
        if isinstance(error, calamine.CalamineError | OSError) or type(error).__name__ == "PanicException":
            raise ContentError(f"it is a damaged {form.upper()} file") from None
        raise


def _text(value: object, code: str) -> str:
    """Return a cell's text, given the number format that `Markup` has for it."""
    match value:
        case date() if code in (YEAR, MONTH):
            return value.isoformat()[: len(code)]
        case str():
            return value.strip()
        case bool():
            return str(value).lower()
        case int() | float():
            # Spreadsheets show 15 digits, which hides the error of a sum such as 0.1 + 0.2.
            is_exact = abs(value) < 2**53 and value == int(value)
            digits = str(int(value)) if is_exact else format(Decimal(f"{value:.15g}"), "f")
            return _padded(digits, code) if "0" in code and digits.isdecimal() else Number(digits)
        case datetime():
            return (value + timedelta(milliseconds=500) * (value.year < 9999)).isoformat(timespec="seconds")
        case date():
            return value.isoformat()
        case time():
            return value.isoformat(timespec="seconds")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _padded(digits: str, code: str) -> str:
    """Return a number as a format such as 00000 or 000-0000 shows it."""
    rest = list(digits.zfill(code.count("0")))
    shown = [rest.pop() if mark == "0" else mark for mark in reversed(code)]
    return "".join([*rest, *reversed(shown)])
