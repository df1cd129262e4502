"""Spreadsheets and PDFs, recognised by their bytes and read into rows as a CSV file is."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gleanery.inputs.table import by_heading
from gleanery.inputs.totals import UNSURE_RECORD
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.page.document import Element, Page
from gleanery.page.formats.file_table import FileTable, page_range
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import PLACE, PRINTED, Tree, storable

FORMATS = ("xlsx", "xls", "ods", "pdf")

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")  # what Office wrote before it wrote ZIP archives
PDF_HEADER = re.compile(rb"%PDF-\d\.\d")


class Parts(NamedTuple):
    """The parts of a file that are read."""

    sheets: tuple[str, ...] = ()  # by default, all that are not hidden
    skipped_pages: frozenset[int] = frozenset()  # from 1, or from -1 for the last


WHOLE = Parts()


def format_of(content: bytes) -> str:
    """Return which of FORMATS these bytes are in, or "" for text.

    Raises ContentError for an archive or an Office file that is no spreadsheet that can be read.
    """
    if content.startswith(_ZIP):
        return _zipped_format(content)
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise ContentError("it is an Office file that is encrypted with a password")
        if "WordDocument".encode("utf-16-le") in content and "Workbook".encode("utf-16-le") not in content:
            raise ContentError("it is a Word document, which gleanery cannot read")
        return "xls"
    # Some servers print a warning before the file, and readers of PDF pass over it.
    header = PDF_HEADER.search(content, 0, 1024)
    return "pdf" if header and (header.start() == 0 or content[-64:].rstrip().endswith(b"%%EOF")) else ""


def read(capture: Capture, form: str, parts: Parts = WHOLE) -> Tree:
    """Return a tree with a `row` for each row of a file's tables, and a `page` for each page of a PDF.

    Raises ContentError.
    """
    tree = Tree(capture.id, Page("", capture.url))
    tree.root = root = tree.new_root(capture.id)
    if form == "pdf":
        from gleanery.page.formats.pdf import document, fields

        pdf = document.read(capture.content, parts.skipped_pages, lambda page: fields.add_page(root, page))
        root.attrs[PRINTED], root.attrs[PLACE] = "", page_range(1, pdf.page_count)
        tables, tree.gaps = pdf.tables, pdf.gaps
    else:
        from gleanery.page.formats.spreadsheets import workbook

        tables = workbook.read(capture.content, form, parts.sheets)
    for table in tables:
        _add_rows(tree, root, table, "page" if form == "pdf" else "sheet")
    tree.full_headings = _full_headings(tables)
    return tree


def all_text(content: bytes) -> str | None:
    """Return all the text of a spreadsheet or a PDF, hidden sheets included, or None for other bytes.

    Raises ContentError if it is such a file but cannot be read, as when it is encrypted or damaged.
    """
    try:
        form = format_of(content)
    except ContentError:
        return None
    if form == "pdf":
        from gleanery.page.formats.pdf import document

        return document.all_text(content)
    if form:
        from gleanery.page.formats.spreadsheets import workbook

        return workbook.all_text(content, form)
    return None


def _add_rows(tree: Tree, root: Element, table: FileTable, attribute: str) -> None:
    headings, elements = [" ".join(heading) for heading in table.headings], []
    for row in table.rows:
        elements.append(element := tree.add_child(root, "row", by_heading(headings, row.cells)))
        element.attrs[PLACE], element.attrs[attribute] = storable(row.place), storable(row.part)
    if table.doubts.keys() == {UNSURE_RECORD}:  # a definition that skips those rows has no doubt left
        elements = [element for element, row in zip(elements, table.rows, strict=True) if row.is_unsure]
    if table.doubts:
        tree.doubt(elements, table.gaps())


def _zipped_format(content: bytes) -> str:
    try:
        names = {name.lower() for name in zipfile.ZipFile(io.BytesIO(content)).namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise ContentError("it is a spreadsheet or ZIP archive that is damaged or cut short") from None
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "content.xml" in names and b"opendocument.text" not in content[:200]:
        return "ods"
    kind = "a text document" if names & {"word/document.xml", "content.xml"} else "a ZIP archive"
    raise ContentError(
        f"it is {'an XLSB file' if 'xl/workbook.bin' in names else kind}, which gleanery cannot read"
    )


def _full_headings(tables: Iterable[FileTable]) -> dict[str, str]:
    """Return each whole heading by its last part, where that part can mean no other heading."""
    meanings = defaultdict(set)
    for table in tables:
        for heading in filter(None, table.headings):
            meanings[normalize_label(heading[-1])].add(normalize_label(" ".join(heading)))
    return {part: whole.pop() for part, whole in meanings.items() if len(whole) == 1 and part not in whole}
