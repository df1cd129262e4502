"""`gleanery.crawl`, which loads a configuration, opens a run and executes it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gleanery.inputs.access import Access
from gleanery.inputs.dicts import DictOptions
from gleanery.jobs import driver
from gleanery.jobs.crawl.config_loader import LoadedConfig, from_options, load
from gleanery.jobs.crawl.job import CrawlExecution
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport
from gleanery.jobs.crawl.startup import open_run
from gleanery.model.progress import log
from gleanery.workspace.folder import Workspace

OnProgress = Callable[[CrawlProgress], None] | None


def crawl(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    new_run: bool = False,
    proxy: str | None = None,
    progress: OnProgress = None,
) -> CrawlReport:
    """Crawl by a configuration file, or by a dict of its options, in which `resume_crawling` starts as true.

    The work is done in child processes, so an event loop may be running.
    """
    loaded = _from_dict(config) if isinstance(config, Mapping) else load(Path(config))
    return crawl_with(loaded, new_run=new_run, proxy=proxy, progress=progress)


def _from_dict(config: Mapping[str, Any]) -> LoadedConfig:
    options = DictOptions(config, "config")
    options.values.setdefault("resume_crawling", True)
    loaded = from_options(options)
    return loaded._replace(name=loaded.config.seed_urls[0])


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
