"""The report of a scrape, which `gleanery.scrape` returns."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from gleanery.inputs.urllist import UrlList
from gleanery.jobs.base import STOPPED_MATCHING
from gleanery.jobs.scrape.results import Result, check_markdown, newest, results, with_findings
from gleanery.jobs.scrape.table import Table
from gleanery.store import runs, scopes
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ScrapeReport:
    """How a scrape ended, for the URLs that it was given."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    reason: str  # why the run is incomplete, if it is
    done: int
    unfinished: int
    failed: dict[str, str]  # the reason for each failed URL, and for each bad line by its position
    _folder: Path = field(repr=False)  # absolute, since the working folder may change
    _urls: Collection[str] | None = field(repr=False)
    drops: list[str] = field(default_factory=list)  # a sentence for each element that is filled far less now

    @property
    def ok(self) -> bool:
        """Whether every URL was scraped without an error, and no definition has stopped matching."""
        return not self.failed and not self.unfinished and STOPPED_MATCHING not in self.reason

    def results(self, *, markdown: bool = False) -> Iterator[Result]:
        """Yield the result of each URL that has finished, well or not. `markdown` is for a main text."""
        with Workspace(self._folder) as workspace:
            yield from results(workspace, self._scopes(workspace, markdown), markdown=markdown)

    def rows(self, *, include_failed: bool = False, markdown: bool = False) -> Iterator[dict[str, str]]:
        """Yield the rows of the CSV export, each a dict of its cells, for `pandas.DataFrame` or the like."""
        with Workspace(self._folder) as workspace:
            chosen = self._scopes(workspace, markdown)
            table = Table(workspace, chosen, include_failed=include_failed)
            ended = with_findings(workspace, chosen, so_far=True, markdown=markdown)
            yield from (dict(zip(table.titles, cells, strict=True)) for cells in table.rows(ended))

    def _scopes(self, workspace: Workspace, markdown: bool) -> list[scopes.Scope]:
        with workspace.store.read() as db:
            chosen = newest(db, self.run, self._urls)
        if markdown:
            check_markdown(chosen)
        return chosen


@dataclass(slots=True)
class ListingSize:
    """How many rows and pages the definitions with `rows` or `next` have read."""

    rows: int = 0
    pages: int = 0


def by_row(report: ScrapeReport, size: ListingSize) -> Iterator[Result]:
    """Yield a report's results, but for a listing one for each row so far, and add the listings to `size`."""
    with Workspace(report._folder) as workspace:
        with workspace.store.read() as db:
            chosen = newest(db, report.run, report._urls)
        for findings, result in with_findings(workspace, chosen, so_far=True):
            size.pages += len(findings.pages) if findings.is_listing else 0
            if not findings.has_rows:
                yield result
                continue
            for row in findings.rows(workspace):
                size.rows += 1
                yield replace(
                    result, final_url=row.url, values=row.values, evidence=row.evidence, errors=row.errors
                )


def report_of(workspace: Workspace, number: int, listed: UrlList | None, drops: list[str]) -> ScrapeReport:
    """Return the report of a run, for the URLs of a list or else for all of its URLs."""
    only = set(listed.urls) if listed else None
    with workspace.store.read() as db:
        run = runs.get(db, number)
        chosen = [scope for scope in newest(db, number, only) if scope.state != scopes.State.LEFT]
    failed = {scope.name: scope.reason for scope in chosen if scope.state == scopes.State.FAILED}
    done = sum(scope.state == scopes.State.DONE for scope in chosen)
    unfinished = len(chosen) - done - len(failed)
    failed |= listed.bad if listed else {}
    halted = unfinished and run.state in (runs.State.PAUSED, runs.State.STOPPED)
    falls_short = failed or unfinished or STOPPED_MATCHING in run.reason
    state = run.state.value if halted else "incomplete" if falls_short else "done"
    return ScrapeReport(
        workspace.folder,
        number,
        state,
        run.reason,
        done,
        unfinished,
        failed,
        workspace.folder.absolute(),
        only,
        drops,
    )
