"""The progress and the report of a crawl."""

from gleanery.cli.reports import common
from gleanery.cli.reports.common import show_some, verdict
from gleanery.cli.terminal import err, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport
from gleanery.model.units import count


def describe(progress: CrawlProgress) -> list[str]:
    """Return the lines that show a crawl's progress, with its words by language and its best sites."""
    harvest = progress.harvest
    details = {"words": harvest.words, "best sites": harvest.best_sites, "dropped sites": harvest.dropped}
    listed = (f"{title}: {_listed(counts)}" for title, counts in details.items() if counts)
    return [*common.describe(progress, "known page"), *listed]


def show(report: CrawlReport) -> None:
    """Print a crawl's totals by language and by site, then its failures, and then a summary."""
    harvest = report.harvest
    for titles, counts in (
        (["language", "words"], harvest.words),
        (["best sites", "words"], harvest.best_sites),
        (["dropped for", "sites"], harvest.dropped),
    ):
        if counts:
            say(err)
            table(err, titles, [[f"  {name}", f"{number:,}"] for name, number in counts.items()], right=[1])
    say(err)
    show_some("failed", [f"{seed}: {reason}" for seed, reason in report.failed_seeds.items()], report)
    show_some("parked", [f"{site}: {reason}" for site, reason in report.parked.items()], report)
    show_some("trap", report.traps, report)
    if harvest.reserved:
        say(err, f"Out of the corpus for a TDM reservation or noai: {count(harvest.reserved, 'page')}.")
    kept = (
        f"{harvest.documents:,} of {count(harvest.pages, 'page')} kept, from {count(harvest.sites, 'site')}"
    )
    reason = f" {report.reason[0].upper()}{report.reason[1:]}." if report.reason else ""
    advice = "" if harvest.pages or report.ok else f" See why with: gleanery why {shell_quote(report.output)}"
    say(err, verdict(report), f"{kept}, in {report.output}.{reason}{advice}")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({number:,})" for name, number in counts.items())
