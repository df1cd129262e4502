"""The command for crawling."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gleanery.cli.options import Proxy


def crawl(
    config: Annotated[
        Path, Argument(metavar="CONFIG.yaml", help="The configuration. linguacrawl's are read unchanged.")
    ],
    from_warc: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="Read a workspace, a WARC or WACZ file or a folder, in place of the web. Repeatable.",
        ),
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Visit the finished crawl again, for what is new, changed or gone.")
    ] = False,
    new_run: Annotated[bool, Option("--new-run", help="Start afresh, beside what the folder holds.")] = False,
    proxy: Proxy = None,
) -> None:
    """Gather text in wanted languages from the sites of some domains.

    With resume_crawling in the configuration, the same command again carries on. With --from-warc it
    always does, and no seed is needed. After --refresh, export --changes gives what has changed.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import crawl as reports
    from gleanery.cli.reports import crawl_from_warc as from_warc_reports
    from gleanery.jobs.crawl import api
    from gleanery.jobs.crawl.config_loader import load
    from gleanery.jobs.crawl.refresh.startup import check_flags
    from gleanery.runners import worker_process

    check_flags(refresh=refresh, new_run=new_run, from_warc=bool(from_warc))
    loaded = load(config, from_warc=bool(from_warc))
    worker_process.prefork(loaded.config.max_jobs)
    if from_warc:
        with terminal.watch(from_warc_reports.describe) as show_archives:
            report = api.crawl_archives(loaded, config, from_warc, new_run=new_run, progress=show_archives)
    else:
        with terminal.watch(reports.describe) as show:
            report = api.crawl_web(
                loaded, config, refresh=refresh, new_run=new_run, proxy=proxy, progress=show
            )
    reports.show(report)
    raise typer.Exit(not report.ok)
