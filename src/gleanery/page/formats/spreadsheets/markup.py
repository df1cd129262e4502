"""What the XML of a zipped spreadsheet says and calamine does not pass on.

Calamine sets memory aside for the whole rectangle around a sheet's cells, so sizes are checked here first.
"""

import io
import itertools
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from gleanery.model.errors import ContentError

MAX_UNZIPPED = 500_000_000  # bytes
MAX_AREA = 20_000_000  # cells from A1 to a sheet's last row and column
YEAR, MONTH = "yyyy", "yyyy-mm"  # stand for all formats that show only so much of a date

Position = tuple[int, int]  # a row and a column, from 0
Merge = tuple[Position, Position]  # the first and the last cell

_Attributes = dict[str, str]
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d{1,9})")
_PADDED = re.compile(r"0+(-0+)*")  # the number formats of ids and postal codes
_LITERAL = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')  # in a number format
_BUILT_IN = {"17": "mmm-yy"}  # the only format that a file need not spell out, and that hides a date's day


@dataclass(slots=True)
class Markup:
    """What the XML says about one sheet: its size, its merged cells and its cells' formats."""

    name: str
    merges: list[Merge] = field(default_factory=list)
    formats: dict[Position, str] = field(default_factory=dict)  # YEAR, MONTH, or a padding like 00000
    uncomputed: list[Position] = field(default_factory=list)  # formulas that were saved without a result
    height: int = 0
    width: int = 0

    def reach(self, row: int, column: int) -> None:
        """Note that a cell has a value."""
        self.height, self.width = max(self.height, row + 1), max(self.width, column + 1)

    def check_size(self) -> None:
        """Raise ContentError if the rectangle around the sheet's cells is too large to read."""
        if self.height * self.width > MAX_AREA:
            raise ContentError(
                f"sheet {self.name} reaches over {self.height:,} rows and {self.width:,} columns, "
                f"which is more than {MAX_AREA:,} cells"
            )


def scan(content: bytes, form: str) -> dict[str, Markup]:
    """Return the markup of each sheet of an XLSX or ODS file, by name. Raises ContentError."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED:
                raise ContentError(f"it is over {MAX_UNZIPPED // 1_000_000} MB once it is unzipped")
            sheets = _scan_xlsx(archive) if form == "xlsx" else _scan_ods(archive)
    except (
        zipfile.BadZipFile,
        zlib.error,
        expat.ExpatError,
        EOFError,
        LookupError,
        ValueError,
        RuntimeError,
    ):
        raise ContentError(f"it is a damaged {form.upper()} file") from None
    return {sheet.name: sheet for sheet in sheets}


def _parse(
    archive: zipfile.ZipFile,
    path: str,
    start: Callable[[str, _Attributes], None],
    text: Callable[[str], None] | None = None,
) -> None:
    """Call `start` with the local name and the attributes of each element of a member, if it is there."""
    if member := next((name for name in archive.namelist() if name.lower() == path.lower()), None):
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda tag, attributes: start(tag.rpartition(":")[2], attributes)
        parser.CharacterDataHandler = text
        with archive.open(member) as file:
            parser.ParseFile(file)


def _elements(archive: zipfile.ZipFile, path: str, *tags: str) -> list[tuple[str, _Attributes]]:
    found: list[tuple[str, _Attributes]] = []
    _parse(archive, path, lambda tag, attributes: found.append((tag, attributes)) if tag in tags else None)
    return found


def _scan_xlsx(archive: zipfile.ZipFile) -> list[Markup]:
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    paths = {link["Id"]: posixpath.join("/xl", link["Target"]).lstrip("/") for _, link in links}
    formats, sheets = _formats(archive), []
    for _, sheet in _elements(archive, "xl/workbook.xml", "sheet"):
        link = next((value for name, value in sheet.items() if name.endswith(":id")), "")
        scanner = _XlsxSheet(Markup(sheet["name"]), formats)
        _parse(archive, paths.get(link, ""), scanner.start, scanner.text)
        sheets.append(scanner.markup)
    return sheets


def _formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the simplified number format of each cell style, by the style's index."""
    found = _elements(archive, "xl/styles.xml", "numFmt", "cellXfs", "xf", "dxfs")
    # Conditional formats come last, and may use the same ids.
    found = list(itertools.takewhile(lambda element: element[0] != "dxfs", found))
    codes = _BUILT_IN | {one["numFmtId"]: one["formatCode"] for tag, one in found if tag == "numFmt"}
    codes = {number: _simplified(code[:255]) for number, code in codes.items()}
    start = next((index + 1 for index, (tag, _) in enumerate(found) if tag == "cellXfs"), len(found))
    styles = (codes.get(style.get("numFmtId", ""), "") for tag, style in found[start:] if tag == "xf")
    return {str(index): code for index, code in enumerate(styles)}


def _simplified(code: str) -> str:
    """Return YEAR, MONTH or a padding for a number format, or "" if it does not change what a cell means."""
    if _PADDED.fullmatch(padding := re.sub(r'[\\"]', "", code)) and padding != "0":
        return padding
    letters = set(_LITERAL.sub("", code).partition(";")[0].lower()) & set("ymdhs")
    return YEAR if letters == {"y"} else MONTH if letters in ({"y", "m"}, {"m"}) else ""


class _XlsxSheet:
    def __init__(self, markup: Markup, formats: dict[str, str]) -> None:
        self.markup, self._formats = markup, formats
        self._row = self._column = -1
        self._cell: _Attributes = {}
        self._awaits_result = self._in_value = False

    def start(self, tag: str, attributes: _Attributes) -> None:
        self._in_value = tag == "v"
        if tag == "c":
            self._cell, self._awaits_result = attributes, False
            reference = attributes.get("r")
            self._row, self._column = _position(reference) if reference else (self._row, self._column + 1)
        elif tag in ("v", "is"):
            self.markup.reach(self._row, self._column)
            if code := self._formats.get(self._cell.get("s", "")):
                self.markup.formats[self._row, self._column] = code
        elif tag == "f" and self._cell.get("t", "n") == "n":  # the result of one that gives text may be ""
            self.markup.uncomputed.append((self._row, self._column))
            self._awaits_result = True
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif tag == "extLst":  # it has elements called f that are no cell's formula
            self._cell = {"t": ""}

    def text(self, text: str) -> None:
        if self._awaits_result and self._in_value and text.strip():
            self.markup.uncomputed.pop()
            self._awaits_result = False


def _position(reference: str) -> Position:
    if not (found := _REFERENCE.fullmatch(reference.upper())):
        raise ValueError(reference)
    column = 0
    for letter in found[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(found[2]) - 1, column - 1


def _scan_ods(archive: zipfile.ZipFile) -> list[Markup]:
    if _elements(archive, "META-INF/manifest.xml", "encryption-data"):
        raise ContentError("it is an ODS file that is encrypted with a password")
    scanner = _OdsSheets()
    _parse(archive, "content.xml", scanner.start, scanner.text)
    for sheet in scanner.sheets:  # calamine loads them all, chosen or not
        sheet.check_size()
    return scanner.sheets


class _OdsSheets:
    def __init__(self) -> None:
        self.sheets: list[Markup] = []
        self._row = self._next_row = self._column = 0
        self._cells: list[Position] = []  # those that the text to come is shown in, if a number or a date
        self._date = self._shown = ""

    def start(self, tag: str, attributes: _Attributes) -> None:
        if tag == "table":
            self.sheets.append(Markup(attributes.get("table:name", "")))
            self._next_row, self._cells = 0, []
        elif tag == "p":
            self._shown = ""
        elif tag == "table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table-cell", "covered-table-cell"):
            sheet, row, column = self.sheets[-1], self._row, self._column
            self._column += int(attributes.get("table:number-columns-repeated", 1))
            is_formatted = attributes.get("office:value-type") in ("float", "date")
            self._cells = [(row, n) for n in range(column, self._column)[:100]] if is_formatted else []
            self._date, self._shown = attributes.get("office:date-value", ""), ""
            if "office:value-type" in attributes:
                sheet.reach(self._next_row - 1, self._column - 1)
            elif "table:formula" in attributes:
                sheet.uncomputed.append((row, column))
            height = int(attributes.get("table:number-rows-spanned", 1))
            width = int(attributes.get("table:number-columns-spanned", 1))
            if height * width > 1:
                sheet.merges.append(((row, column), (row + height - 1, column + width - 1)))

    def text(self, text: str) -> None:
        if self._cells and text.strip() and len(self._shown) < 100:
            self._shown += text  # the parser may pass one text in pieces
            self.sheets[-1].formats |= dict.fromkeys(self._cells, _format_of(self._shown, self._date))


def _format_of(shown: str, date: str) -> str:
    """Return YEAR, MONTH, a padding or "", from the text that an ODS cell shows and its date, if any."""
    if not date:
        return re.sub(r"\d", "0", shown) if re.fullmatch(r"0\d+(-\d+)*", shown) else ""
    parts = re.findall(r"\d+|[^\W\d]{3,}", shown)
    has_year = date[:4] in parts or date[2:4] in parts
    return {1: YEAR, 2: MONTH}.get(len(parts), "") if has_year else ""
