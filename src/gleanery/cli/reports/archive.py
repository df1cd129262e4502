"""What the making of an archive says."""

from gleanery.cli.reports.archive_versions import MOST_LINES, show_spec
from gleanery.cli.reports.common import describe, verdict
from gleanery.cli.terminal import err, say
from gleanery.export.text_formats import shell
from gleanery.jobs.archive.config import BASE_URL
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.model.units import count, distance

__all__ = ["describe", "show"]

AT_ONCE = 3600  # seconds from the anchor


def show(report: ArchiveReport) -> None:
    if report.spec is None:
        say(
            err,
            verdict(report),
            f"run {report.run}.",
            " The same command resumes." * (report.state == "paused"),
        )
        return
    show_spec(report.spec)
    far = [
        f"{url} was captured {distance(apart)} the anchor"
        for url, apart in report.distances.items()
        if abs(apart) > AT_ONCE
    ]
    failed = [*(f"{url}: {reason}" for url, reason in report.failed.items()), *report.problems]
    for label, style, lines in (
        ("note", "cyan", far),
        ("warning", "yellow", report.warnings),
        ("failed", "red", failed),
    ):
        for line in lines[:MOST_LINES]:
            say(err, (f"{label}: ", style), line)
        if (more := len(lines) - MOST_LINES) > 0:
            say(err, f"... and {more:,} more, which the report lists.")
    held = f"{len(report.distances):,} of {count(len(report.distances) + len(report.failed), 'resource')}"
    if not report.id:
        say(err, verdict(report), f"{held} found, so no version was made.")
        return
    say(err, verdict(report), f"{held} archived, as version {report.number}, in {report.output}.")
    say(err, "Its persistent URL: ", (report.url, "bold"))
    if report.url.startswith(BASE_URL):
        say(err, f"It opens while this runs: gleanery replay {shell(report.output)}")
        say(err, "For a URL that others can open, give --base-url and export a site.")
