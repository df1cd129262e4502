"""A scrape's results as one table of text, which CSV, XLSX, Parquet and `ScrapeReport.rows` all show."""

import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gleanery.jobs.scrape.extraction import is_filled
from gleanery.jobs.scrape.results import Result, with_findings
from gleanery.jobs.scrape.rows import Findings, Row
from gleanery.model.request import Json
from gleanery.store import captures
from gleanery.store.scopes import Scope, StoredItem
from gleanery.workspace.folder import Workspace

# The columns of a listing's table, after the definition's own.
CAPTURES = "captures"
_SOURCE_COLUMNS = ("page_url", "page_date", CAPTURES, "errors")
# The columns around the definition's own, in a table with a row for each URL.
_FIRST_COLUMNS = ("url", "scraper")
_LAST_COLUMNS = ("folder", CAPTURES, "errors")


class Table:
    """The table of some scraped URLs. It has a row for each URL, unless a definition with `rows` read one.

    An unfinished listing gives its rows so far.
    With `include_failed`, a URL that has no result gets a row with its error, as does a listing's lost page.
    """

    def __init__(
        self, workspace: Workspace, chosen: Sequence[Scope], *, include_failed: bool = False
    ) -> None:
        self._workspace, self._include_failed = workspace, include_failed
        self._is_listing = False
        names: dict[str, None] = {}
        for findings, _ in with_findings(workspace, chosen, so_far=True):
            self._is_listing |= findings.has_rows
            names |= dict.fromkeys(findings.pages[0].data["names"] if findings.pages else ())
        self._names = list(names)
        self.titles = _listing_titles(self._names) if self._is_listing else _url_titles(self._names)

    def rows(self, ended: Iterable[tuple[Findings, Result]]) -> Iterator[list[str]]:
        """Yield the cells of each row. `ended` is what `with_findings` gives for its URLs so far."""
        for findings, result in ended:
            if self._is_listing:
                rows = all_rows(self._workspace, findings, result, include_failed=self._include_failed)
                yield from (_listing_cells(row, cited, self._names) for row, cited in rows)
            elif result.scraper or self._include_failed:
                yield _url_cells(result, self._names)


def all_rows(
    workspace: Workspace, findings: Findings, result: Result, *, include_failed: bool
) -> Iterator[tuple[Row, list[Json]]]:
    """Yield a URL's rows with their captures and, if asked, an empty one with the errors that none has."""
    unshown = dict.fromkeys(result.errors)
    for row, cited in cited_rows(workspace, findings, findings.pages):
        for error in row.errors:
            unshown.pop(error, None)
        yield row, cited
    if unshown and include_failed:
        yield Row(result.url, {}, {}, list(unshown)), []


def cited_rows(
    workspace: Workspace, findings: Findings, pages: Iterable[StoredItem]
) -> Iterator[tuple[Row, list[Json]]]:
    """Yield each row of these pages with its captures, of which the first is that of the page."""
    for page in pages:
        of_page = copy.copy(findings)
        of_page.pages = [page]
        rows = list(of_page.rows(workspace))
        ids = [
            dict.fromkeys([page.capture, *(i for one in row.evidence.values() for i in one)]) for row in rows
        ]
        with workspace.store.read() as db:
            stored = captures.by_id(db, {key for of_row in ids for key in of_row})
        cited = {key: workspace.cite(capture) for key, capture in stored.items()}
        yield from ((row, [cited[key] for key in of_row]) for row, of_row in zip(rows, ids, strict=True))


def flat(row: Row, cited: list[Json]) -> dict[str, str]:
    """Return a listing's row as the table shows it, by the titles of its own definition."""
    names = list(row.values)
    return dict(zip(_listing_titles(names), _listing_cells(row, cited, names), strict=True))


def cell(values: list[Any], *, is_listing: bool) -> str:
    """Return the text that the table has for an element's values."""
    return "\n".join(_lines(values)) if is_listing else _url_cell(values)


def added_titles(*, is_listing: bool) -> list[str]:
    """Return the columns that the table has besides those of the definition."""
    return _listing_titles([]) if is_listing else _url_titles([])


def first_capture(row: dict[str, str]) -> str:
    """Return the id of the capture of a row's page, or "" if it has none."""
    title = next((title for title in reversed(row) if title.rstrip("_") == CAPTURES), "")
    return row.get(title, "").partition(" ")[0]


def _listing_titles(names: list[str]) -> list[str]:
    titles = list(names)
    for title in _SOURCE_COLUMNS:
        while title in titles:  # The definition's columns keep their names.
            title += "_"
        titles.append(title)
    return titles


def _listing_cells(row: Row, cited: list[Json], names: list[str]) -> list[str]:
    cells = (cell(row.values.get(name, []), is_listing=True) for name in names)
    ids = " ".join(capture["id"] for capture in cited)
    return [*cells, row.url, cited[0]["date"] if cited else "", ids, "\n".join(row.errors)]


def _lines(value: Any) -> Iterator[str]:
    """Yield a line for each value in a list, however nested. What is not text is written as JSON."""
    if isinstance(value, list):
        for item in value:
            yield from _lines(item)
    elif value is not None and value != "":
        yield value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _url_titles(names: list[str]) -> list[str]:
    titles = (f"values.{name}" if name in (*_FIRST_COLUMNS, *_LAST_COLUMNS) else name for name in names)
    return [*_FIRST_COLUMNS, *titles, *_LAST_COLUMNS]


def _url_cells(result: Result, names: list[str]) -> list[str]:
    cells = [_url_cell(result.values.get(name, [])) for name in names]
    ids = " ".join(capture["id"] for capture in result.captures)
    return [result.url, result.scraper or "", *cells, result.folder, ids, "\n".join(result.errors)]


def _url_cell(values: list[Any]) -> str:
    """Return a cell with a value on each line, or with JSON for nested values and several regex groups."""
    texts = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if all(isinstance(text, str | int | float) for text in texts):
        return "\n".join(text if isinstance(text, str) else json.dumps(text) for text in texts)
    return json.dumps(values, ensure_ascii=False) if is_filled(values) else ""
