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
    new_run: Annotated[bool, Option("--new-run", help="Start afresh, beside what the folder holds.")] = False,
    proxy: Proxy = None,
) -> None:
    """Gather text in wanted languages from the sites of some domains.

    With resume_crawling in the configuration, the same command again carries on.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import crawl as reports
    from gleanery.jobs.crawl import api
    from gleanery.jobs.crawl.config_loader import load
    from gleanery.runners import worker_process

    loaded = load(config)
    worker_process.prefork(loaded.config.max_jobs)
    with terminal.watch(reports.describe) as show:
        report = api.crawl_with(loaded, new_run=new_run, proxy=proxy, progress=show)
    reports.show(report)
    raise typer.Exit(not report.ok)
