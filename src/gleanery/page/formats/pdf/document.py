"""A whole PDF, read a page at a time, so that the layout of only a few pages is in memory at once."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from gleanery.inputs.table import has_digit
from gleanery.model.errors import ContentError
from gleanery.page.formats.file_table import FileTable
from gleanery.page.formats.pdf import pdfium
from gleanery.page.formats.pdf.layout import MAX_LEADING, Line, PrintedPage
from gleanery.page.formats.pdf.tables import TableFinder

_MARGIN_LINES = 4  # how many lines a page's header or footer may have
_PAGE_NUMBER = re.compile(r"(?i)(page|seite|p[aá]gina)\s*\d+(\s*\S{1,3}\s*\d+)?")
_BARE_NUMBER = re.compile(r"\W*(\d+)( ?(/|of) ?\d+)?\W*")


class Pdf(NamedTuple):
    """The tables that were found in a PDF, and what could not be read of it."""

    page_count: int
    tables: list[FileTable]
    gaps: list[str]  # about the pages that could not be read


def read(content: bytes, skipped: Collection[int], on_page: Callable[[PrintedPage], None]) -> Pdf:
    """Return a PDF's tables, and pass each of its pages to `on_page`. Raises ContentError."""
    finder, has_text = TableFinder(), False
    unread: dict[str, list[int]] = {}  # the pages, for each problem
    with pdfium.opened(content) as document:
        count = document.page_count
        numbers = [n for n in range(1, count + 1) if n not in skipped and n - count - 1 not in skipped]
        for page, neighbours in _with_neighbours(map(document.page, numbers)):
            on_page(page)
            if page.problem:
                unread.setdefault(page.problem, []).append(page.number)
            else:
                has_text |= bool(page.lines)
            finder.add(page, _body(page, neighbours))
    if not has_text:
        cause = f"it {next(iter(unread))}. It needs OCR, which gleanery does not do" if unread else ""
        raise ContentError(f"the PDF has no text to read: {cause or 'its pages are blank or skipped'}")
    gaps = [
        f"page {first}{f' (like {len(others):,} more)' if others else ''} {problem}, "
        f"and has no text to read. If it holds no records, write 'skip_pages: [{first}]'"
        for problem, (first, *others) in unread.items()
    ]
    return Pdf(count, finder.finish(), gaps)


def all_text(content: bytes) -> str:
    """Return each line of a PDF, and then each row of its tables, in which wrapped cells are whole."""
    lines, finder = [], TableFinder()
    with pdfium.opened(content) as document:
        for page, neighbours in _with_neighbours(map(document.page, range(1, document.page_count + 1))):
            lines += [*(line.text for line in page.lines), " ".join(page.turned)]
            finder.add(page, _body(page, neighbours))
    rows = (row.cells for table in finder.finish() for row in table.rows)
    return "\n".join([*lines, *("\t".join(cells).replace("\n", " ") for cells in rows)])


def _with_neighbours(pages: Iterable[PrintedPage]) -> Iterator[tuple[PrintedPage, list[PrintedPage]]]:
    before = page = None
    for after in itertools.chain(pages, [None]):
        if page:
            yield page, [other for other in (before, after) if other]
        before, page = page, after


def _body(page: PrintedPage, neighbours: list[PrintedPage]) -> list[Line]:
    """Return a page's lines without its footer, and without a header that stands apart from the rest."""
    lines = [line for line in page.lines if not line.is_rule()]
    start = _margin(page, lines, neighbours, is_top=True)
    return lines[start : len(lines) - _margin(page, lines[start:][::-1], neighbours, is_top=False)]


def _margin(page: PrintedPage, lines: list[Line], neighbours: list[PrintedPage], *, is_top: bool) -> int:
    """Return how many of these lines, which start at an edge of the page, are its header or footer."""
    count = 0
    for index, line in enumerate(lines[:_MARGIN_LINES]):
        inner = lines[index + 1] if index + 1 < len(lines) else None
        distance = abs(inner.baseline - line.baseline) / line.size if inner else 99
        if len(page.verticals_at(line)) > 2:
            break
        if _has_page_number(line, page.number, is_apart=distance > MAX_LEADING):
            count = index + 1
        elif not any(_recurs(line, page, other) for other in neighbours):
            break
        elif is_top and len(line.phrases) > 1 and (line.is_bold or not has_digit(line.text)):
            break  # the headings of a table recur too
        elif distance > (2.4 if is_top else 2.05):
            count = index + 1
    return count


def _has_page_number(line: Line, number: int, *, is_apart: bool) -> bool:
    """Return whether a line says "Page 3 of 9", or has the page's number and nothing else."""
    if len(line.phrases) == 1 and (bare := _BARE_NUMBER.fullmatch(line.text)):
        return is_apart and bare[1] == str(number)
    return len(line.phrases) <= 3 and any(_PAGE_NUMBER.fullmatch(phrase.text) for phrase in line.phrases)


def _recurs(line: Line, page: PrintedPage, other: PrintedPage) -> bool:
    """Return whether another page has the same line in the same place, but for its own number."""
    return any(
        abs(twin.baseline - line.baseline) < 1
        and (
            twin.text == line.text
            or re.sub(rf"\b{page.number}\b", str(other.number), line.text, count=1) == twin.text
        )
        for twin in other.lines[:_MARGIN_LINES] + other.lines[-_MARGIN_LINES:]
    )
