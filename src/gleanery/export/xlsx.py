"""The writer of XLSX, which keeps every cell as text and says where Excel's limits changed one."""

import itertools
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell

from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.units import count

MAX_ROWS = 1_048_575  # below a sheet's header
MAX_COLUMNS = 16_384
MAX_CELL = 32_767  # in UTF-16 units

_SAMPLE = 200  # the rows by which the columns get their widths
_UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML has no such characters
_CUT = f"cut to Excel's {MAX_CELL:,} characters"
_REPLACED = "with \ufffd in place of control characters, which XLSX cannot hold"


def write_xlsx(file: IO[bytes], titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write a header and rows as a workbook, in constant memory. A full sheet is followed by another."""
    if file.isatty():
        raise InputError("XLSX is not for a terminal. Name a file after the folder.")
    if len(titles) > MAX_COLUMNS:
        raise InputError(f"XLSX holds {MAX_COLUMNS:,} columns, and this has {len(titles):,}. Use CSV.")
    rows = iter(rows)
    sample = list(itertools.islice(rows, _SAMPLE))
    with tempfile.TemporaryDirectory() as folder:  # A zip file is written with seeks, which a pipe lacks.
        path = Path(folder, "table.xlsx")
        try:
            book = _Workbook(path, titles, sample)
            for row in itertools.chain(sample, rows):
                book.add(row)
            book.close()
        except (OSError, FileCreateError) as error:
            raise WorkspaceError(
                f"a temporary file failed: {error}. Set TMPDIR to a folder with space."
            ) from error
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


class _Workbook:
    """A workbook that is being written, with a count of the cells that had to be changed."""

    def __init__(self, path: Path, titles: Sequence[str], sample: Sequence[Sequence[str]]) -> None:
        options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
        self._book = xlsxwriter.Workbook(str(path), options)
        self._bold = self._book.add_format({"bold": True})
        self._plain = self._book.add_format({"valign": "top"})
        self._wrapped = self._book.add_format({"valign": "top", "text_wrap": True})
        self._titles = titles
        self._widths = [min(max(map(len, column)) + 3, 50) for column in zip(titles, *sample, strict=True)]
        self._changed = Counter[str]()
        self._first_changed: dict[str, str] = {}
        self._add_sheet()

    def add(self, cells: Sequence[str]) -> None:
        """Write the next row."""
        if self._row == MAX_ROWS:
            self._add_sheet()
        self._row += 1
        for column, text in enumerate(cells):
            if text:
                self._write(column, text, self._wrapped if "\n" in text else self._plain)

    def close(self) -> None:
        """Finish the file, and warn of each limit that it met."""
        self._book.close()
        if (sheets := len(self._book.worksheets())) > 1:
            log.warning("a sheet holds %s rows, so the table has %s sheets.", f"{MAX_ROWS:,}", sheets)
        for change, cells in self._changed.items():
            first = self._first_changed[change]
            log.warning("%s %s, first %s. CSV and Parquet keep all.", count(cells, "cell"), change, first)

    def _add_sheet(self) -> None:
        self._sheet, self._row = self._book.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        for column, title in enumerate(self._titles):
            self._sheet.set_column(column, column, self._widths[column])
            self._write(column, title, self._bold)

    def _write(self, column: int, text: str, style: Any) -> None:
        text, replaced = _UNWRITABLE.subn("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))
        if replaced:
            self._note(_REPLACED, column)
        if text.startswith("<r>") and text.endswith("</r>"):
            text += " "  # or XlsxWriter would take it for its own XML, and write it unescaped
        if len(text) > MAX_CELL // 2 and len(units := text.encode("utf-16-le")) > 2 * MAX_CELL:
            text = units[: 2 * (MAX_CELL - 1)].decode("utf-16-le", "ignore") + "…"
            self._note(_CUT, column)
        self._sheet.write_string(self._row, column, text, style)

    def _note(self, change: str, column: int) -> None:
        self._changed[change] += 1
        self._first_changed.setdefault(change, f"{self._sheet.name}!{xl_rowcol_to_cell(self._row, column)}")
