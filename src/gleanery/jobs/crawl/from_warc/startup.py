"""The start of a crawl of archives, or its resumption if they and its options have not changed."""

from dataclasses import asdict, replace
from pathlib import Path

from gleanery.jobs import driver
from gleanery.jobs.crawl import extraction, startup
from gleanery.jobs.crawl.config import JOB, SOURCES, Config
from gleanery.jobs.crawl.config_loader import LoadedConfig
from gleanery.jobs.crawl.from_warc.handler import UNREAD
from gleanery.jobs.crawl.from_warc.sources import Sources
from gleanery.model.errors import InputError
from gleanery.model.progress import PAGES, WAITING, log
from gleanery.store import output_parts, runs
from gleanery.store.database import Db
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace

_UNUSED_LIMITS = ("max_size", "max_size_per_site", "max_time_per_site")
# These may change while a run goes on, since they decide nothing about a page.
_FREE_OPTIONS = frozenset(
    """output_dir resume_crawling verbose site_files max_jobs max_pages max_time max_size max_size_per_site
    max_time_per_site crawl_delay connection_timeout max_attempts max_connections allow_private scout_steps
    min_langs_in_site mandatory_lang min_percent_mandatory_lang seed_urls_from_file""".split()
)


def open_run(
    workspace: Workspace, db: Db, loaded: LoadedConfig, path: Path | None, sources: Sources, *, new_run: bool
) -> Run:
    """Continue the workspace's last crawl if it reads these sources in this way, or else create a run.

    `path` is that of the configuration's file, if it has one.
    """
    config, crawls = loaded.config, runs.list_all(db, JOB)
    earlier = None if new_run or not crawls else _continuable(workspace, db, crawls[-1], config, sources)
    if unused := [name for name in _UNUSED_LIMITS if getattr(config, name)]:
        log.info("every archived page counts, so %s will not apply.", " and ".join(unused))
    if crawls and not earlier:
        _tell_of_new_run(db, crawls, config)
    stored = (earlier.config if earlier else {}) | startup.stored_config(loaded, path, None, earlier=None)
    stored |= {SOURCES: sources.paths, "files": sources.files_stamp()}
    stored["captures"] = sources.captures_stamp(db, earlier.id if earlier else None)
    budget = {PAGES: config.max_pages} if config.max_pages else {}
    settings = replace(config.settings(), delay=0, budget=budget, offline=True)
    others = len(sources.paths) - 1
    name = f"{loaded.name} from {Path(sources.paths[0]).name}" + (f" and {others:,} more" if others else "")
    ends = startup.deadline(db, earlier.id if earlier else None, config)
    return driver.open_run(db, driver.RunSpec(JOB, name, settings, stored, ends), earlier)


def _continuable(workspace: Workspace, db: Db, last: Run, config: Config, sources: Sources) -> Run | None:
    """Return the last crawl if the command continues it. If only a change prevents that, tell the user."""
    if last.config.get(SOURCES) != sources.paths or last.state is State.STOPPED:
        return None
    if last.id in workspace.locked_runs():
        raise InputError(
            f"{workspace.folder}: another command is reading these archives, as run {last.id}. "
            "Wait for it, or add --new-run."
        )
    before = asdict(Config(**last.config["options"]))
    changes = extraction.changes(last, config) or [
        f"{name} has changed"
        for name, value in asdict(config).items()
        if name not in _FREE_OPTIONS and value != before[name]
    ]
    stamps = (sources.files_stamp(), sources.captures_stamp(db, last.id))
    if stamps != (last.config["files"], last.config["captures"]):
        changes.append("the archives have changed")
    totals = runs.counter_values(db, last.id, [WAITING, UNREAD])
    is_finished = last.state.has_ended and not totals[WAITING]
    if is_finished and totals[UNREAD] and not changes:
        changes.append("the records that it could not read may have come back")
    if changes:
        log.info("since run %s, %s. So every page is read again.", last.id, " and ".join(changes))
        return None
    if is_finished:
        log.info("run %s has read all this, and nothing has changed since.", last.id)
    return last


def _tell_of_new_run(db: Db, crawls: list[Run], config: Config) -> None:
    last = crawls[-1].id
    log.info("this is a new run, which exports will give. The one before stays, as --run %s.", last)
    if any(output_parts.has_any(db, run.id) for run in crawls):
        new = "New ones get" if config.site_files else "With site_files: true, new ones are written under"
        log.info("the sites' files keep the old text. %s the next numbers, as in SITE.1.bitextor.gz.", new)
