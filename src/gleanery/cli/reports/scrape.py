"""The progress and the report of a scrape."""

import logging
from collections import Counter
from collections.abc import Iterator

from gleanery.cli.reports.common import describe, show_some, verdict
from gleanery.cli.terminal import Part, err, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.scrape.fill_rates import FillRates, count_fills
from gleanery.jobs.scrape.handler import GAP, NEXT, SPANS
from gleanery.jobs.scrape.listing import CAPPED
from gleanery.jobs.scrape.main_text import MAIN_TEXT, TEXT
from gleanery.jobs.scrape.report import ListingSize, ScrapeReport, by_row
from gleanery.jobs.scrape.reservations import RESERVED
from gleanery.jobs.scrape.results import Result
from gleanery.model.progress import log
from gleanery.model.units import count

__all__ = ["describe", "show"]


def show(report: ScrapeReport) -> None:
    """Print how often each element was filled, then the failures, and then a summary."""
    is_quiet = not log.isEnabledFor(logging.INFO)
    size = ListingSize()
    notes: dict[str, None] = {}
    reserved = _Reserved()

    def noted() -> Iterator[Result]:
        for result in by_row(report, size):
            if result.scraper == MAIN_TEXT:
                reserved.add(result)
                notes.update({f"{result.url}: {result.hints[TEXT]}": None} if TEXT in result.hints else {})
            if hint := result.hints.get(NEXT):
                notes[f"{result.url}: only one page was read. Check next, as {hint}"] = None
            notes.update(
                (f"{result.url}: {result.hints[key]}", None) for key in (SPANS, GAP) if key in result.hints
            )
            if result.url not in report.failed and not report.unfinished:
                notes.update(
                    (f"{error}, so its row lacks that page's values", None) for error in result.errors
                )
            yield result

    fills = {} if is_quiet and report.ok else count_fills(noted())
    if not is_quiet:
        for name, fill in sorted(fills.items()):
            say(err)
            _show_fill(name, fill)
        say(err)
        show_some("note", list(reserved.notes()), report)
        show_some("note", list(notes), report)
    capped = {place: reason for place, reason in report.failed.items() if reason.startswith(CAPPED)}
    failed = {place: reason for place, reason in report.failed.items() if place not in capped}
    for label, reasons in (("capped", capped), ("failed", failed)):
        show_some(label, [f"{place}: {reason}" for place, reason in reasons.items()], report)
    for sentence in report.drops:
        log.warning("%s.", sentence)
    if report.ok and is_quiet:
        return
    advice = " The same command retries." if failed else " The same command reads on." if capped else ""
    if report.drops:
        advice += f" If the site has changed, run: gleanery mend {shell_quote(report.output)}"
    if report.unfinished:
        advice = " The same command resumes."
    if size.rows and (report.failed or report.unfinished):
        advice = f" The rows so far are kept.{advice}"
    if report.unfinished and report.reason:
        say(err, f"Run {report.run}: {report.reason}.")
    say(err, verdict(report), f"{', '.join(_counts(report, size))}, in {report.output}.{advice}")


class _Reserved:
    """Counts the reservations on main texts, and the sites' lists of them that could not be read."""

    def __init__(self) -> None:
        self._urls = 0
        self._signals, self._problems = Counter[str](), Counter[str]()

    def add(self, result: Result) -> None:
        self._urls += bool(result.values[RESERVED])
        self._signals.update(result.values[RESERVED])
        if problem := result.hints.get(RESERVED):
            self._problems[problem] += 1

    def notes(self) -> Iterator[str]:
        if self._urls:
            signals = ", ".join(f"{signal} {number:,}" for signal, number in self._signals.most_common())
            yield f"reserved: {count(self._urls, 'URL')} ({signals}). A scrape keeps these, and marks them"
        for problem, number in self._problems.most_common(3):
            yield f"a reservation may be missing for {count(number, 'URL')}, as {problem}"


def _counts(report: ScrapeReport, size: ListingSize) -> Iterator[str]:
    """Yield the parts of a summary. Listings are counted in rows and pages, and other scrapes in URLs."""
    if size.rows or size.pages > 1:
        pages = count(size.pages, "page")
        yield f"{count(size.rows, 'row')} from {pages}" if size.rows else f"{pages} scraped"
        if (total := report.done + len(report.failed) + report.unfinished) > 1:
            yield f"{report.done:,} of {count(total, 'URL')} complete"
        return
    yield f"{count(report.done, 'URL')} scraped"
    if report.failed:
        yield f"{len(report.failed):,} failed"
    if report.unfinished:
        yield f"{report.unfinished:,} unfinished"


def _show_fill(name: str, fill: FillRates) -> None:
    rows: list[list[Part]] = []
    for element, filled in fill.filled.items():
        if name == MAIN_TEXT and element == RESERVED:  # It is no fault that a page reserves nothing.
            continue
        hints = fill.hints[element].most_common(1)
        style = "" if filled == fill.pages else "yellow" if filled else "red"
        rows.append(
            [f"  {element}", (f"{filled:,} of {fill.pages:,}", style), (hints[0][0] if hints else "", "dim")]
        )
    table(err, [name, "filled", ""], rows, right=[1])
