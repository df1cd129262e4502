"""`gleanery.crawl`, which loads a configuration, opens a run and executes it."""

import os
from collections.abc import Callable
from pathlib import Path

from gleanery.inputs.access import Access
from gleanery.jobs import driver
from gleanery.jobs.crawl.config_loader import LoadedConfig, load
from gleanery.jobs.crawl.job import CrawlExecution
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport
from gleanery.jobs.crawl.startup import open_run
from gleanery.model.progress import log
from gleanery.workspace.folder import Workspace

OnProgress = Callable[[CrawlProgress], None] | None


def crawl(
    config: str | os.PathLike[str],
    *,
    new_run: bool = False,
    proxy: str | None = None,
    progress: OnProgress = None,
) -> CrawlReport:
    """Crawl by a configuration file. The work is done in child processes, so an event loop may be running."""
    return crawl_with(load(Path(config)), new_run=new_run, proxy=proxy, progress=progress)


def crawl_with(
    loaded: LoadedConfig, *, new_run: bool, proxy: str | None, progress: OnProgress
) -> CrawlReport:
    """Crawl by a configuration that is loaded already."""
    name, config, languages, warnings = loaded
    secrets = (access := Access(proxy=proxy)).read()
    for warning in warnings:
        log.warning("%s", warning)
    with Workspace(Path(config.output_dir), create=True) as workspace:
        run = driver.start(
            workspace,
            lambda db: open_run(workspace, db, name, config, languages, access.reference(), new_run=new_run),
        )
        return driver.execute(CrawlExecution(workspace, run, secrets), progress)
