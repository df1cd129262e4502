"""The start of a refresh, or its resumption."""

import time
from dataclasses import replace
from pathlib import Path

from gleanery.export.text_formats import shell_quote
from gleanery.jobs import driver
from gleanery.jobs.crawl import corpus_items, extraction, startup
from gleanery.jobs.crawl.config import EARLIER, JOB, SOURCES, Config
from gleanery.jobs.crawl.config_loader import LoadedConfig
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.report import changes_of
from gleanery.model.errors import InputError
from gleanery.model.progress import PAGES, log
from gleanery.model.request import Json
from gleanery.model.units import count, iso
from gleanery.store import queues, runs
from gleanery.store.database import Db
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace
from gleanery.workspace.location import LOCATION_FILE, STORE_FILE

TRUSTED_FROM = "trusted from"  # the key of the time before which no capture stands in for a request
# A lastmod may be wrong, so it spares a page's request only so many times in a row, and only for so long.
MAX_SPARED, MAX_SPARED_DAYS = 2, 180

_NO_CRAWL = "holds no crawl of the web to refresh. Check output_dir, or leave --refresh out the first time."


def check_flags(*, refresh: bool, new_run: bool, from_warc: bool) -> None:
    """Raise InputError if a refresh is asked for together with another way to start."""
    if refresh and (new_run or from_warc):
        other = "--new-run starts afresh" if new_run else "--from-warc makes no request"
        raise InputError(f"--refresh visits a crawl again, and {other}. Leave one of them out.")


def open_workspace(folder: Path) -> Workspace:
    """Open the workspace that is to be refreshed. Raise InputError, and create nothing, if there is none."""
    if not any((folder / name).is_file() for name in (STORE_FILE, LOCATION_FILE)):
        raise InputError(f"{folder}: {_NO_CRAWL}")
    return Workspace(folder, create=True)


def open_refresh(
    workspace: Workspace, db: Db, loaded: LoadedConfig, path: Path | None, access: Json | None
) -> Run:
    """Continue the workspace's last refresh if it can go on, or else open the next one."""
    if (last := startup.last_web_crawl(db)) is None:
        raise InputError(f"{workspace.folder}: {_NO_CRAWL}")
    if EARLIER in last.config and _can_go_on(db, last, loaded.config):
        log.info("carrying on with the refresh of %s, which is run %s.", iso(last.started)[:10], last.id)
        return startup.resume(workspace, db, loaded, path, access, last)
    return open_after(workspace, db, loaded, path, access, last)


def last_named(db: Db, name: str) -> Run | None:
    """Return the newest crawl or refresh with this name, apart from those that ended with no corpus."""
    named = (
        run for run in reversed(runs.list_all(db, JOB)) if run.name == name and SOURCES not in run.config
    )
    return next((run for run in named if not run.state.has_ended or _has_corpus(db, run)), None)


def open_after(
    workspace: Workspace, db: Db, loaded: LoadedConfig, path: Path | None, access: Json | None, last: Run
) -> Run:
    """Create the refresh that follows a crawl or a refresh. Raise InputError if that is not finished."""
    config, folder = loaded.config, shell_quote(workspace.folder)
    if not last.state.has_ended:
        raise InputError(
            f"{workspace.folder}: run {last.id} is not finished, so it cannot be refreshed yet. "
            f"Finish it with: gleanery runs {folder} resume {last.id}. "
            f"Or end it where it is with: gleanery runs {folder} stop {last.id}"
        )
    if not _has_corpus(db, last):
        raise InputError(
            f"{workspace.folder}: run {last.id} fetched no page, so there is nothing to refresh. "
            "Leave --refresh out, and set resume_crawling: true to try it again."
        )
    visits = corpus_items.visits_of(last)
    oldest = runs.get(db, visits[-MAX_SPARED:][0]).started
    stored = startup.stored_config(loaded, path, access, earlier=None)
    stored |= {EARLIER: visits, TRUSTED_FROM: max(oldest, time.time() - MAX_SPARED_DAYS * 86_400)}
    settings, ends = replace(config.settings(), revisits=True), startup.deadline(db, None, config)
    run = driver.open_run(db, driver.RunSpec(JOB, loaded.name, settings, stored, ends))
    runs.increment(db, run.id, {known.SINCE: last.id})
    _tell_of_last_run(db, last, config)
    return run


def _has_corpus(db: Db, run: Run) -> bool:
    return EARLIER in run.config or any(runs.counter_values(db, run.id, [PAGES, startup.TAKEN_OVER]).values())


def _can_go_on(db: Db, last: Run, config: Config) -> bool:
    """Return whether a refresh was interrupted, or was cut short by a budget that has since been raised."""
    if not last.state.has_ended:
        return True
    if last.state is State.STOPPED or not queues.next_due(db, last.id):
        return False
    budget, ends = config.settings().budget, startup.deadline(db, last.id, config)
    spent = runs.counter_values(db, last.id, budget)
    has_time = ends is None or ends > time.time()
    # The time that was counted can fall a little short of max_time, which must not pass for a raise.
    is_edited = (budget, config.max_time) != (last.settings.budget, last.config["options"]["max_time"])
    return is_edited and has_time and all(spent[name] < limit for name, limit in budget.items())


def _tell_of_last_run(db: Db, last: Run, config: Config) -> None:
    if (changes := changes_of(db, last.id)) and changes.not_checked:
        documents = count(changes.not_checked, "document")
        log.info("run %s left %s unchecked. This is a new refresh, of the whole corpus.", last.id, documents)
    if clauses := extraction.changes(last, config):
        log.info(
            "%s. Each page that is checked is extracted again, which does not count as a change of its text.",
            " and ".join(clauses),
        )
