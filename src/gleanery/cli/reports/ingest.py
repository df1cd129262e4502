"""The progress and the report of an ingest."""

from gleanery.cli.reports import common
from gleanery.cli.reports.common import verdict
from gleanery.cli.reports.nights import show_nights
from gleanery.cli.terminal import err, say
from gleanery.jobs.ingest.report import IngestProgress, IngestReport
from gleanery.model.progress import Progress
from gleanery.model.units import count


def describe(progress: Progress) -> list[str]:
    """Return the lines that show an ingest's progress, counted in regions."""
    phases = progress.phases[: common.MAX_LINES] if isinstance(progress, IngestProgress) else ()
    return [*common.describe(progress, "region", "not complete"), *phases]


def show(report: IngestReport) -> None:
    """Print each region's night, and then a summary."""
    say(err)
    show_nights(err, report.nights, report.output, is_short=True)
    complete = sum(night.state == "complete" for night in report.nights)
    advice = " The same command resumes." if report.state == "paused" else ""
    regions = f"{complete:,} of {count(len(report.nights), 'region')} complete"
    if rejected := sum(night.rejected for night in report.nights):
        regions += f", {count(rejected, 'record')} rejected"
    if held := sum(night.held for night in report.nights):
        regions += f", {held:,} held for review"
    say(err, verdict(report), f"run {report.run}, {regions}, in {report.output}.{advice}")
