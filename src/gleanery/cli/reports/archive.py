"""The progress and the report of an archive."""

from collections import Counter

from gleanery.cli.reports.archive_versions import MAX_LINES, show_archive_and_cap, show_spec
from gleanery.cli.reports.common import describe, verdict
from gleanery.cli.terminal import err, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive.checks import result as page_checks
from gleanery.jobs.archive.checks.result import LOST, PASSED, UNCHECKED, UNRENDERED, PageCheck
from gleanery.jobs.archive.config import BASE_URL
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.model.units import count, distance

__all__ = ["describe", "show"]

NEAR_ANCHOR = 3600  # seconds; a capture that is further from the anchor gets a note
MAX_LOSSES = 3  # in the line of one page


def show(report: ArchiveReport) -> None:
    """Print the enriched spec, then the warnings and failures, and then a summary with the persistent URL."""
    if report.spec is None:
        advice = " The same command resumes." if report.state == "paused" else ""
        say(err, verdict(report), f"run {report.run}.{advice}")
        return
    show_spec(report.spec)
    far = [
        f"{url} was captured {distance(offset)} the anchor"
        for url, offset in report.distances.items()
        if abs(offset) > NEAR_ANCHOR
    ]
    failed = [*(f"{url}: {reason}" for url, reason in report.failed.items()), *report.problems]
    # A page that was captured in part has its line among the warnings.
    losses = [_loss_line(check) for check in report.checks if check.state in (UNRENDERED, LOST)]
    for label, style, lines in (
        ("note", "cyan", far),
        ("warning", "yellow", report.warnings),
        ("failed", "red", failed),
        ("copy", "red", losses),
    ):
        for line in lines[:MAX_LINES]:
            say(err, (f"{label}: ", style), line)
        if (more := len(lines) - MAX_LINES) > 0:
            say(err, f"... and {more:,} more, which the report lists.")
    if report.checks:
        say(err, _checks_line(report.checks))
    resources = (
        f"{len(report.distances):,} of {count(len(report.distances) + len(report.failed), 'resource')}"
    )
    if not report.id:
        say(err, verdict(report), f"{resources} found, so no version was made.")
        return
    summary = f"{resources} archived, as version {report.number}, in {report.output}."
    if shortcomings := page_checks.shortcomings(report.checks):
        summary += f" {'; '.join(shortcomings)}."
    say(err, verdict(report), summary)
    say(err, "Its persistent URL: ", (report.url, "bold"))
    if report.url.startswith(BASE_URL):
        say(err, f"It opens while this runs: gleanery replay {shell_quote(report.output)}")
        say(err, "For a URL that others can open, give --base-url and export a site.")
    show_archive_and_cap(report)
    if not report.pages_over_cap and any(check.is_faulty or check.lost for check in report.checks):
        say(
            err,
            ("Not every copy is whole: ", "yellow"),
            f"{'; '.join(shortcomings)}. The report has more.",
        )


def _loss_line(check: PageCheck) -> str:
    """Return the line of a page that failed to render or lost content."""
    if not check.lost:
        return f"{check.url} failed to render: {check.reason}"
    scores = "" if check.score is None else f" scores {check.score}% and"
    more = "; and more" if len(check.lost) > MAX_LOSSES else ""
    return f"{check.url}{scores} lacks {'; '.join(check.lost[:MAX_LOSSES])}{more}"


def _checks_line(checks: list[PageCheck]) -> str:
    """Return how many copies passed, with the lowest score among those and why most others are unchecked."""
    line = f"Copies of pages: {page_checks.tally(checks)}."
    if passed := next((check for check in checks if check.state == PASSED), None):
        line += f" The lowest score that passed is {passed.score}%."
    reasons = Counter(check.reason for check in checks if check.state == UNCHECKED)
    return line + "".join(f" Unchecked ({number:,}): {reason}." for reason, number in reasons.most_common(3))
