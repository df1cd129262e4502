"""A run's table a page at a time, with the capture behind each value."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gleanery.jobs.scrape import table
from gleanery.jobs.scrape.results import Result, newest, with_findings
from gleanery.jobs.scrape.rows import UNFINISHED, Findings, Row
from gleanery.model.request import Json
from gleanery.store import runs
from gleanery.store.scopes import Scope, State
from gleanery.workspace.folder import Workspace


class TablePage(NamedTuple):
    """Some rows of a table. A URL that failed has a row with its errors and no values."""

    columns: list[str]
    rows: list[Json]
    total: int
    failed: int  # how many of that total are such rows


def read(workspace: Workspace, run: runs.Run, offset: int, limit: int) -> TablePage:
    """Return `limit` rows of a scrape's table from `offset` on, in the order of its download."""
    with workspace.store.read() as db:
        chosen = newest(db, run.id)
    is_listing = any("rows" in data for data in run.config["definitions"].values())
    read_rows = _of_listings if is_listing else _of_urls
    rows, total, failed = read_rows(workspace, chosen, offset, limit)
    columns = list({name: None for row in rows for name in row.values})
    return TablePage(columns, [_describe(row, is_listing) for row in rows], total, failed)


def _of_urls(
    workspace: Workspace, chosen: Sequence[Scope], offset: int, limit: int
) -> tuple[list[Row], int, int]:
    ended = [scope for scope in chosen if scope.state not in UNFINISHED]
    found = with_findings(workspace, ended[offset : offset + limit])
    rows = [Row(result.url, result.values, result.evidence, result.errors) for _, result in found]
    failed = with_findings(workspace, [scope for scope in ended if scope.state == State.FAILED])
    return rows, len(ended), sum(not result.values for _, result in failed)


def _of_listings(
    workspace: Workspace, chosen: Sequence[Scope], offset: int, limit: int
) -> tuple[list[Row], int, int]:
    """Count the rows of every page, and read only the pages that hold the wanted ones."""
    rows, total, failed = list[Row](), 0, 0
    for findings, result in with_findings(workspace, chosen, so_far=True):
        failures = _failures(findings, result)
        failed += len(failures)
        for size, unread in (*_pages(workspace, findings), (len(failures), iter(failures))):
            if len(rows) < limit and total + size > offset:
                start = max(offset - total, 0)
                rows += itertools.islice(unread, start, start + limit - len(rows))
            total += size
    return rows, total, failed


def _pages(workspace: Workspace, findings: Findings) -> Iterator[tuple[int, Iterator[Row]]]:
    """Yield the number of rows on each page of a listing, with an iterator that has not read them yet."""
    for page in findings.pages:
        of_page = copy.copy(findings)
        of_page.pages = [page]
        yield page.data.get("rows", 1), of_page.rows(workspace)


def _failures(findings: Findings, result: Result) -> list[Row]:
    """Return the row that says why a listing was not read to its end, if it was not."""
    links = tuple(f"{link}: " for link in findings.failed_links)
    errors = [error for error in result.errors if not error.startswith(links)]
    return [Row(result.url, {}, {}, errors)] if findings.has_ended and errors else []


def _describe(row: Row, is_listing: bool) -> Json:
    values = {
        name: [
            {"text": table.cell([value], is_listing=is_listing), "capture": capture}
            for value, capture in zip(
                found, itertools.chain(row.evidence.get(name, ()), itertools.repeat("")), strict=False
            )
        ]
        for name, found in row.values.items()
    }
    return {"url": row.url, "values": values, "errors": row.errors}
