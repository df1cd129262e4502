"""The commands that read or control a workspace, whatever its jobs."""

import functools
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from gleanery.cli.options import Folder

_scrape = functools.partial(Option, rich_help_panel="For a scrape")
_crawl = functools.partial(Option, rich_help_panel="For a crawl")
_ingest = functools.partial(Option, rich_help_panel="For an ingest")
_changes = functools.partial(Option, rich_help_panel="For an ingest or a refreshed crawl")
_archive = functools.partial(Option, rich_help_panel="For an archive")


def export(
    folder: Folder,
    file: Annotated[
        Path | None,
        Argument(
            metavar="[FILE]",
            help="Where to write, if not to standard output. A name that ends in .gz is gzipped.",
        ),
    ] = None,
    form: Annotated[
        str | None,
        Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help="jsonl or csv. Also xlsx, parquet or bibjson for a scrape; parquet, warc2text or pairs "
            "for a crawl; parquet or sqlite for an ingest; wacz, site, spec, analysis, bibtex, biblatex, "
            "csl-json, text or robust-links for an archive. By default, what FILE's ending says, "
            "or else jsonl.",
        ),
    ] = None,
    job: Annotated[
        str | None,
        Option(metavar="NAME", help="Whose results, if the workspace holds several jobs."),
    ] = None,
    run: Annotated[int | None, Option(metavar="N", help="One run's results, in place of the newest.")] = None,
    include_failed: Annotated[
        bool, _scrape("--include-failed", help="Also a row for each URL that failed, with its error.")
    ] = False,
    bom: Annotated[
        bool, _scrape("--bom", help="Start a CSV with the byte order mark by which Excel reads its accents.")
    ] = False,
    drop_duplicates: Annotated[
        bool, _crawl("--drop-duplicates", help="Leave out exact and near duplicates.")
    ] = False,
    include_reserved: Annotated[
        bool, _crawl("--include-reserved", help="Also pages with a TDM reservation or noai.")
    ] = False,
    markdown: Annotated[
        bool, Option("--markdown", help="Give a crawl's or a scrape's main text as Markdown.")
    ] = False,
    language: Annotated[
        list[str] | None,
        _crawl(metavar="CODE", help="Only the paragraphs in these languages, such as ca or ca,es."),
    ] = None,
    drop_repeated_lines: Annotated[
        bool, _crawl("--drop-repeated-lines", help="Leave out the lines that repeat across a site.")
    ] = False,
    region: Annotated[list[str] | None, _ingest(metavar="NAME", help="Only this region.")] = None,
    as_of: Annotated[str | None, _ingest(metavar="DATE", help="The records as they were then.")] = None,
    changes: Annotated[
        bool,
        _changes(
            "--changes",
            help="What each region's last night, or --run, changed: a row for each field. Of a crawl, the "
            "documents that its last refresh found new, changed or gone.",
        ),
    ] = False,
    since: Annotated[
        str | None,
        _changes(
            metavar="RUN|DATE",
            help="Every event after that, each with its run and date. Of a crawl, the changes since then.",
        ),
    ] = None,
    present: Annotated[bool, _ingest("--present", help="Leave out what is gone.")] = False,
    entity: Annotated[
        str | None, _ingest(metavar="NAME", help="One entity's table, to a file or standard output.")
    ] = None,
    private: Annotated[
        Literal["keep", "drop", "pseudonymise", "pseudonymize"],
        _ingest(
            metavar="HOW",
            case_sensitive=False,
            help="What to do with private fields: keep, drop or pseudonymise.",
        ),
    ] = "keep",
    archive: Annotated[str | None, _archive(metavar="ID", help="Which version, if not the newest.")] = None,
    base_url: Annotated[
        str | None, _archive(metavar="URL", help="Where it is published, if not where it was made for.")
    ] = None,
) -> None:
    """Write the results, each with the captures that it came from.

    It warns if the run is not complete.
    """
    from gleanery.jobs import exports
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        exports.export(
            workspace,
            job,
            run,
            form,
            file,
            include_failed=include_failed,
            bom=bom,
            drop_duplicates=drop_duplicates,
            include_reserved=include_reserved,
            markdown=markdown,
            language=language or None,
            drop_repeated_lines=drop_repeated_lines,
            region=region or None,
            as_of=as_of,
            changes=changes,
            since=since,
            present=present,
            entity=entity,
            private=None if private == "keep" else private,
            archive=archive,
            base_url=base_url,
        )


def runs(
    folder: Folder,
    action: Annotated[
        Literal["list", "pause", "resume", "stop"],
        Argument(metavar="[ACTION]", case_sensitive=False, help="list, pause, resume or stop."),
    ] = "list",
    run: Annotated[
        int | None, Argument(metavar="[RUN]", help="Which run, if not the newest unfinished one.")
    ] = None,
) -> None:
    """List a workspace's runs, or pause, resume or stop one.

    pause makes the run's command stop within seconds. resume carries on with a paused or interrupted
    run; one that was given secrets outside a file needs its own command. stop ends a run where it is,
    and only its own command takes a scrape or a crawl up again.
    """
    from gleanery.cli import reports, terminal
    from gleanery.cli.reports import runs_and_urls
    from gleanery.engine import run_status
    from gleanery.jobs import driver
    from gleanery.store.runs import State
    from gleanery.workspace.folder import Workspace

    halts = {"pause": State.PAUSED, "stop": State.STOPPED}
    with Workspace(folder) as workspace:
        if action == "list":
            runs_and_urls.show_runs(run_status.statuses(workspace))
        elif action in halts:
            halted = driver.halt(workspace, run, halts[action])
            terminal.say(terminal.err, f"Run {halted.id} is {halts[action]}.")
        else:
            chosen = run_status.unfinished(workspace, run)
            job_reports = reports.for_job(chosen.job)
            with terminal.watch(job_reports.describe) as show:
                report = driver.resume(workspace, chosen, show)
            job_reports.show(report)
            raise typer.Exit(not report.ok)


def why(
    folder: Folder,
    url: Annotated[
        str | None,
        Argument(
            metavar="[URL]",
            help="Without one, list all that was not fetched: run, state, URL and reason, with tabs between.",
        ),
    ] = None,
    every_run: Annotated[bool, Option("--all", help="Show every run, and not only the newest five.")] = False,
    lost: Annotated[
        bool, Option("--lost", help="List what crawls lost or did not keep: run, cause, URL and reason.")
    ] = False,
) -> None:
    """Tell what happened to a URL, and why.

    It shows how the URL was reached, each try, and the outcome, newest run first. For a URL that a run
    did not request, it names the page that failed on the way, or the page whose link was not followed.
    """
    from gleanery.cli.reports import crawl, runs_and_urls
    from gleanery.inputs.urllist import parse_url
    from gleanery.model.errors import InputError
    from gleanery.workspace.folder import Workspace

    if lost and url is not None:
        raise InputError("--lost lists a whole crawl. Leave out either it or the URL.")
    with Workspace(folder) as workspace:
        if lost:
            crawl.show_lost(workspace)
        elif url is None:
            runs_and_urls.show_unfetched(workspace)
        elif not runs_and_urls.show_url_history(workspace, parse_url(url, hosts=True), every_run=every_run):
            raise typer.Exit(1)


def verify(
    folder: Annotated[
        Path,
        Argument(
            metavar="PATH",
            help="A workspace, a WACZ file, or an exported site or one version's folder in it.",
        ),
    ],
) -> None:
    """Check every digest, and that the store and the archive agree.

    It reads every record, and changes nothing.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import archive_versions
    from gleanery.jobs.archive.version_store import VersionStore
    from gleanery.model.progress import log
    from gleanery.model.units import count, size
    from gleanery.workspace import verify as checks
    from gleanery.workspace.folder import Workspace

    if exports := archive_versions.find_exported(folder):
        raise typer.Exit(not all(list(map(archive_versions.verify_exported, exports))))
    with Workspace(folder) as workspace:
        verdict = checks.verify(workspace)
        verdict.problems += VersionStore(workspace).problems()
    for note in verdict.notes:
        log.info("%s", note)
    for problem in verdict.problems:
        terminal.say(terminal.out, ("problem: ", "red"), problem)
    checked = (
        f"{count(verdict.captures, 'capture')} in {count(verdict.segments, 'segment')} ({size(verdict.size)})"
    )
    result = (
        count(len(verdict.problems), "problem") if verdict.problems else "the store and the archive agree"
    )
    terminal.say(terminal.out, f"Read {checked}: {result}.")
    raise typer.Exit(bool(verdict.problems))
