"""The progress and the report of an archive."""

from gleanery.cli.reports.archive_versions import MAX_LINES, show_archive_and_cap, show_spec
from gleanery.cli.reports.common import describe, verdict
from gleanery.cli.terminal import err, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive.config import BASE_URL
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.model.units import count, distance

__all__ = ["describe", "show"]

NEAR_ANCHOR = 3600  # seconds; a capture that is further from the anchor gets a note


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
    for label, style, lines in (
        ("note", "cyan", far),
        ("warning", "yellow", report.warnings),
        ("failed", "red", failed),
    ):
        for line in lines[:MAX_LINES]:
            say(err, (f"{label}: ", style), line)
        if (more := len(lines) - MAX_LINES) > 0:
            say(err, f"... and {more:,} more, which the report lists.")
    resources = (
        f"{len(report.distances):,} of {count(len(report.distances) + len(report.failed), 'resource')}"
    )
    if not report.id:
        say(err, verdict(report), f"{resources} found, so no version was made.")
        return
    summary = f"{resources} archived, as version {report.number}, in {report.output}."
    say(err, verdict(report), summary)
    say(err, "Its persistent URL: ", (report.url, "bold"))
    if report.url.startswith(BASE_URL):
        say(err, f"It opens while this runs: gleanery replay {shell_quote(report.output)}")
        say(err, "For a URL that others can open, give --base-url and export a site.")
    show_archive_and_cap(report)
