"""The progress and the report of a crawl, and the list of what it lost."""

from gleanery.cli.reports import common
from gleanery.cli.reports.common import show_some, verdict
from gleanery.cli.terminal import err, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.crawl import losses
from gleanery.jobs.crawl.config import JOB
from gleanery.jobs.crawl.report import CorpusChanges, CrawlProgress, CrawlReport
from gleanery.model.errors import InputError
from gleanery.model.units import count
from gleanery.page.text.plain_text import printable
from gleanery.store import runs
from gleanery.workspace.folder import Workspace


def describe(progress: CrawlProgress) -> list[str]:
    """Return the lines that show a crawl's progress, with its words by language and its best sites."""
    harvest = progress.harvest
    details = {"words": harvest.words, "best sites": harvest.best_sites, "dropped sites": harvest.dropped}
    listed = (f"{title}: {_listed(counts)}" for title, counts in details.items() if counts)
    changes = [f"documents: {_describe_changes(harvest.changes)}"] if harvest.changes else []
    return [*common.describe(progress, "known page"), *changes, *listed]


def show(report: CrawlReport) -> None:
    """Print a crawl's totals by language, by site and by cause of loss, then its failures and a summary."""
    harvest = report.harvest
    for titles, counts in (
        (["language", "words"], harvest.words),
        (["best sites", "words"], harvest.best_sites),
        (["not kept for", "pages"], harvest.not_kept),
        (["lost to", "URLs"], harvest.lost),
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
    _show_losses(report)
    kept = (
        f"{harvest.documents:,} of {count(harvest.pages, 'page')} kept, from {count(harvest.sites, 'site')}"
    )
    if changes := harvest.changes:
        _show_changes(report, changes)
        kept = f"the corpus has {count(changes.documents, 'document')}"
    reason = f" {report.reason[0].upper()}{report.reason[1:]}." if report.reason else ""
    advice = "" if harvest.pages or report.ok else f" See why with: gleanery why {shell_quote(report.output)}"
    say(err, verdict(report), f"{kept}, in {report.output}.{reason}{advice}")


def show_lost(workspace: Workspace) -> None:
    """Print a line for each URL that a crawl lost or did not keep: run, cause, URL and reason, with tabs."""
    with workspace.store.read() as db:
        if not (crawls := runs.list_all(db, JOB)):
            raise InputError(f"{workspace.folder}: holds no crawl. Leave --lost out to list its failures.")
        for run in crawls:
            for cause, entry in losses.listing(db, run.id):
                reason = entry.failure.reason if entry.failure else entry.note
                print("\t".join(map(printable, (str(run.id), cause, entry.request.url, reason))))


def _show_losses(report: CrawlReport) -> None:
    harvest, why = report.harvest, f"gleanery why {shell_quote(report.output)}"
    lost, not_kept = sum(harvest.lost.values()), sum(harvest.not_kept.values())
    if lost or not_kept:
        parts = f"{harvest.documents:,} kept, {not_kept:,} not kept and {lost:,} lost"
        say(err, f"Of {count(harvest.pages + lost, 'URL')}, {parts}. List the last two with: {why} --lost")
    if harvest.waiting:
        say(err, f"Not fetched: {count(harvest.waiting, 'URL')}. List them with: {why}")
    if report.skipped_for_endings:
        links = count(report.skipped_for_endings, "link")
        say(err, f"Taken for files by their endings, and not fetched: {links}. List them with: {why}")


def _show_changes(report: CrawlReport, changes: CorpusChanges) -> None:
    folder = shell_quote(report.output)
    if changes.spared:
        say(err, f"Not requested, as a sitemap's lastmod shows no change: {count(changes.spared, 'page')}.")
        doubt = "a page had changed in spite of it, so the next refresh asks for all"
        show_some("wrong lastmod", [f"{site}: {doubt}" for site in changes.wrong_lastmod], report)
    outage = "answered 404, or one and the same text. If the next refresh finds that too, it is believed"
    hosts = [f"{host}: {count(pages, 'page')} {outage}" for host, pages in changes.doubted.items()]
    show_some("may be down", hosts, report)
    say(err, f"Since run {changes.since}: {_describe_changes(changes)}.")
    if changes.not_checked:
        say(err, f"What was not checked stays in the corpus as it was. See why with: gleanery why {folder}")
    if changes.new or changes.changed or changes.gone:
        say(err, f"Get the changes with: gleanery export {folder} --changes")


def _describe_changes(changes: CorpusChanges) -> str:
    return (
        f"{changes.new:,} new, {changes.changed:,} changed, {changes.unchanged:,} unchanged, "
        f"{changes.gone:,} gone and {changes.not_checked:,} not checked"
    )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({number:,})" for name, number in counts.items())
