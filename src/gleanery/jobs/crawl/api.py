"""`gleanery.crawl`, which loads a configuration, opens a run and executes it."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from gleanery.inputs import cluster
from gleanery.inputs.access import Access
from gleanery.inputs.dicts import DictOptions
from gleanery.jobs import driver
from gleanery.jobs.crawl.config import EARLIER
from gleanery.jobs.crawl.config_loader import LoadedConfig, from_options, load
from gleanery.jobs.crawl.from_warc import lister, sources, startup
from gleanery.jobs.crawl.from_warc.execution import ArchiveExecution
from gleanery.jobs.crawl.job import CrawlExecution
from gleanery.jobs.crawl.refresh.execution import RefreshExecution
from gleanery.jobs.crawl.refresh.startup import check_flags, open_refresh, open_workspace
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport
from gleanery.jobs.crawl.startup import open_run
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.workspace.folder import Workspace

OnProgress = Callable[[CrawlProgress], None] | None
StrPath = str | os.PathLike[str]


def crawl(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    from_warc: StrPath | Iterable[StrPath] | None = None,
    refresh: bool = False,
    new_run: bool = False,
    proxy: str | None = None,
    progress: OnProgress = None,
) -> CrawlReport:
    """Crawl by a configuration file, or by a dict of its options, in which `resume_crawling` starts as true.

    `from_warc` is a workspace, a WARC or WACZ file, a folder of them, or several of these. Their pages are
    read in place of the web. `refresh` visits the folder's finished crawl again, and `harvest.changes` then
    counts what differs. The work is done in child processes, so an event loop may be running.
    """
    check_flags(refresh=refresh, new_run=new_run, from_warc=from_warc is not None)
    path, is_offline = None, from_warc is not None
    if isinstance(config, Mapping):
        loaded = _from_dict(config, from_warc=is_offline)
    else:
        loaded = load(path := Path(config), from_warc=is_offline)
    if from_warc is None:
        return crawl_web(loaded, path, refresh=refresh, new_run=new_run, proxy=proxy, progress=progress)
    archives = [from_warc] if isinstance(from_warc, str | os.PathLike) else from_warc
    return crawl_archives(loaded, path, archives, new_run=new_run, progress=progress)


def _from_dict(config: Mapping[str, Any], *, from_warc: bool) -> LoadedConfig:
    options = DictOptions(config, "config")
    options.values.setdefault("resume_crawling", True)
    loaded = from_options(options, from_warc=from_warc)
    name = ", ".join(loaded.config.langs_of_interest) if from_warc else loaded.config.seed_urls[0]
    return loaded._replace(name=name)


def crawl_web(
    loaded: LoadedConfig,
    path: Path | None,
    *,
    refresh: bool = False,
    new_run: bool,
    proxy: str | None,
    progress: OnProgress,
) -> CrawlReport:
    """Crawl by a configuration that is loaded already, from the file at `path` if it has one."""
    secrets = (access := Access(proxy=proxy)).read()
    for warning in loaded.warnings:
        log.warning("%s", warning)
    output = Path(loaded.config.output_dir)
    opener = open_refresh if refresh else functools.partial(open_run, new_run=new_run)
    with open_workspace(output) if refresh else Workspace(output, create=True) as workspace:
        run = driver.start(workspace, lambda db: opener(workspace, db, loaded, path, access.reference()))
        execution_type = RefreshExecution if EARLIER in run.config else CrawlExecution
        return driver.execute(execution_type(workspace, run, secrets), progress)


def crawl_archives(
    loaded: LoadedConfig,
    path: Path | None,
    archives: Iterable[StrPath],
    *,
    new_run: bool,
    progress: OnProgress,
) -> CrawlReport:
    """Build a corpus from archives, by a configuration that is loaded already."""
    if cluster.is_requested():
        raise InputError("--from-warc reads this machine's files, which workers lack. Leave --cluster out.")
    output = Path(loaded.config.output_dir)
    lister.check(found := sources.find(archives, output))
    for warning in (*loaded.warnings, *found.cautions):
        log.warning("%s", warning)
    with Workspace(output, create=True) as workspace:
        run = driver.start(
            workspace, lambda db: startup.open_run(workspace, db, loaded, path, found, new_run=new_run)
        )
        return driver.execute(ArchiveExecution(workspace, run, found), progress)
