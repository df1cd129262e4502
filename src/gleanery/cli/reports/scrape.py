"""The progress and the report of a scrape."""

import logging
from collections.abc import Iterator

from gleanery.cli.reports.common import describe, show_some, verdict
from gleanery.cli.terminal import Part, err, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.scrape.fill_rates import FillRates, count_fills
from gleanery.jobs.scrape.handler import NEXT
from gleanery.jobs.scrape.report import ScrapeReport, by_row
from gleanery.jobs.scrape.results import Result
from gleanery.model.progress import log
from gleanery.model.units import count

__all__ = ["describe", "show"]


def show(report: ScrapeReport) -> None:
    """Print how often each element was filled, then the failures, and then a summary."""
    unpaged: dict[str, str] = {}

    def counted() -> Iterator[Result]:
        for result in by_row(report):
            if NEXT in result.hints:
                unpaged[result.url] = (
                    f"{result.url}: only one page was read. Check next, as {result.hints[NEXT]}"
                )
            yield result

    if log.isEnabledFor(logging.INFO):
        for name, fill in sorted(count_fills(counted()).items()):
            say(err)
            _show_fill(name, fill)
        say(err)
    show_some("note", list(unpaged.values()), report)
    show_some("failed", [f"{place}: {reason}" for place, reason in report.failed.items()], report)
    for sentence in report.drops:
        log.warning("%s.", sentence)
    if report.ok and not log.isEnabledFor(logging.INFO):
        return
    parts = [f"{count(report.done, 'URL')} scraped"]
    advice = " The same command retries." if report.failed else ""
    if report.drops:
        advice += f" If the site has changed, run: gleanery mend {shell_quote(report.output)}"
    if report.failed:
        parts.append(f"{len(report.failed):,} failed")
    if report.unfinished:
        parts.append(f"{report.unfinished:,} unfinished")
        advice = " The same command resumes."
    if report.unfinished and report.reason:
        say(err, f"Run {report.run}: {report.reason}.")
    say(err, verdict(report), f"{', '.join(parts)}, in {report.output}.{advice}")


def _show_fill(name: str, fill: FillRates) -> None:
    rows: list[list[Part]] = []
    for element, filled in fill.filled.items():
        hints = fill.hints[element].most_common(1)
        style = "" if filled == fill.pages else "yellow" if filled else "red"
        rows.append(
            [f"  {element}", (f"{filled:,} of {fill.pages:,}", style), (hints[0][0] if hints else "", "dim")]
        )
    table(err, [name, "filled", ""], rows, right=[1])
