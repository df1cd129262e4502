"""The start of a crawl's run, or its resumption under options that may have changed."""

import functools
import json
import time
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from gleanery.engine import frontier
from gleanery.jobs import driver
from gleanery.jobs.crawl import extraction, frontier_policy, lanes, linguacrawl_state, losses, scout
from gleanery.jobs.crawl.config import EARLIER, JOB, SOURCES, Config
from gleanery.jobs.crawl.config_loader import LoadedConfig
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.crawl.refresh import known
from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.model.errors import InputError
from gleanery.model.progress import PAGES, log
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import captures, output_paths, queues, requests, runs
from gleanery.store import losses as store_losses
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

MILLISECONDS = "milliseconds"  # the counter of the time that the run has been worked on
TAKEN_OVER = "taken over"  # the counter of the sites that linguacrawl had begun

_CRAWL_SCOPE_OPTIONS = (
    "seed_urls",
    "accepted_tlds",
    "accepted_content",
    "prefix_filter",
    "url_blacklist",
    "max_folder_tree_depth",
)


def open_run(
    workspace: Workspace,
    db: Db,
    loaded: LoadedConfig,
    path: Path | None,
    access: Json | None,
    *,
    new_run: bool,
) -> runs.Run:
    """Create a run, continue the workspace's last crawl, or take over one of linguacrawl's, and seed it.

    `path` is that of the configuration's file, if it has one.
    """
    config, earlier = loaded.config, None if new_run else last_web_crawl(db)
    states = (
        sorted(path.name for path in workspace.folder.glob("*.state")) if not (new_run or earlier) else []
    )
    foreign = sorted(set(states) - output_paths.claimed(db, states))
    if (earlier or foreign) and not config.resume_crawling:
        raise InputError(
            f"{workspace.folder}: holds a crawl already. Set resume_crawling: true to carry on with it, "
            "choose another output_dir, or add --new-run to start afresh beside it. "
            "To visit its pages again, add --refresh."
        )
    if earlier:
        return resume(workspace, db, loaded, path, access, earlier)
    stored = stored_config(loaded, path, access, earlier=None)
    spec = driver.RunSpec(JOB, loaded.name, config.settings(), stored, deadline(db, None, config))
    run = driver.open_run(db, spec)
    if foreign:
        _take_over(workspace, db, run, config, foreign)
    frontier.seed(db, run, map(frontier_policy.seed, config.seed_urls))
    return run


def resume(
    workspace: Workspace,
    db: Db,
    loaded: LoadedConfig,
    path: Path | None,
    access: Json | None,
    earlier: runs.Run,
) -> runs.Run:
    """Continue a crawl or a refresh under these options, and add the seeds that are new."""
    config, before = loaded.config, Config(**earlier.config["options"])
    has_pages = runs.counter_values(db, earlier.id, [PAGES])[PAGES]
    stored = earlier.config | stored_config(loaded, path, access, earlier=earlier if has_pages else None)
    settings = replace(config.settings(), revisits=EARLIER in stored)
    spec = driver.RunSpec(JOB, loaded.name, settings, stored, deadline(db, earlier.id, config))
    run = driver.open_run(db, spec, earlier)
    if EARLIER in stored and known.IS_SEEDED not in stored:
        return run  # It has made no request, and its seeding starts again under these options.
    _reconsider_sites(db, run, before, config)
    _reconsider_requests(db, run, before, config)
    extraction.warn_of_changes(workspace, db, run, config)
    _warn_of_stricter_scout(before, config)
    old = set(before.seed_urls)
    frontier.seed(db, run, (frontier_policy.seed(url) for url in config.seed_urls if url not in old))
    return run


def last_web_crawl(db: Db) -> runs.Run | None:
    """Return the workspace's newest crawl that did not read archives, if it has one."""
    return next((run for run in reversed(runs.list_all(db, JOB)) if SOURCES not in run.config), None)


def stored_config(
    loaded: LoadedConfig, path: Path | None, access: Json | None, *, earlier: runs.Run | None
) -> Json:
    """Return the configuration that a run stores. `earlier` is the run as it was, if it keeps its pages."""
    stored = {"options": asdict(loaded.config), "languages": asdict(loaded.languages), "access": access}
    return stored | extraction.to_store(loaded.config, path, earlier)


def deadline(db: Db, run: int | None, config: Config) -> float | None:
    """Return when max_time runs out if a run, or a new one, is worked on from now."""
    spent = runs.counter_values(db, run, [MILLISECONDS])[MILLISECONDS] / 1000 if run else 0
    return time.time() + config.max_time - spent if config.max_time else None


def _reconsider_sites(db: Db, run: runs.Run, before: Config, config: Config) -> None:
    """Judge the closed sites by the new options, and reopen those that pass."""
    reasons: dict[str, str | None] = {}
    states, causes = {}, Counter[str]()
    for backlog in list(queues.closed(db, run.id)) if config != before else ():
        state = json.loads(backlog.state or "{}")
        closing = scout.closing(state, config)
        if (closing and closing.reason) != backlog.closed:
            causes[f"dropped:{state.pop('closed')}"] -= 1
            if closing:
                state["closed"] = closing.cause
                causes[f"dropped:{closing.cause}"] += 1
            reasons[backlog.queue] = closing.reason if closing else None
            states[backlog.queue] = json.dumps(state)
    queues.set_column(db, run.id, "closed", reasons)
    queues.set_column(db, run.id, "state", states)
    runs.increment(db, run.id, causes)
    frontier.refresh(db, run, reasons)


def _reconsider_requests(db: Db, run: runs.Run, before: Config, config: Config) -> None:
    """Queue again the links that the new options allow, and the failed seeds and TDM lists that may work."""
    policy = frontier_policy.CrawlPolicy(config)
    asks_anew = config.user_agent != before.user_agent or not runs.counter_values(db, run.id, [PAGES])[PAGES]

    @functools.lru_cache(maxsize=10_000)
    def state(site: str) -> Json:
        backlog = queues.get_status(db, run.id, site)
        return {"seeded": backlog and json.loads(backlog.state or "{}").get("seeded")}

    def is_wanted(entry: requests.StoredRequest) -> bool:
        if known.has_gone(db, entry):
            return False
        if entry.capture:  # It was skipped for its type.
            head = Head.of_type(captures.by_id(db, [entry.capture])[entry.capture].mime)
            if policy.refuse_body(entry.request, head):
                return False
        return not policy.refusal(entry.request, state(entry.queue))

    def is_worth_asking(entry: requests.StoredRequest) -> bool:
        if entry.request.tag == frontier_policy.TDMREP:
            return bool(entry.failure and entry.failure.transient)
        return asks_anew and policy.is_seed(entry.request) and not known.has_gone(db, entry)

    again = [entry.id for entry in requests.failed_with_priority(db, run.id) if is_worth_asking(entry)]
    if EARLIER in run.config:
        again += (entry.id for entry in store_losses.failed(db, run.id) if known.may_answer_later(entry))
    if any(getattr(config, name) != getattr(before, name) for name in _CRAWL_SCOPE_OPTIONS):
        again += (entry.id for entry in requests.skipped(db, run.id) if is_wanted(entry))
    again = list(dict.fromkeys(again))
    losses.uncount(db, run.id, again)
    frontier.revive(db, run, again)


def _warn_of_stricter_scout(before: Config, config: Config) -> None:
    has_new_language = set(config.langs_of_interest) - set(before.langs_of_interest)
    if has_new_language and config.min_langs_in_site > before.min_langs_in_site:
        log.warning(
            "the scout now keeps a site only if it has %s wanted languages. To judge sites as before, "
            "set min_langs_in_site: %s.",
            config.min_langs_in_site,
            before.min_langs_in_site,
        )


def _take_over(workspace: Workspace, db: Db, run: runs.Run, config: Config, names: list[str]) -> None:
    """Import linguacrawl's `.state` files, so that what it fetched is not fetched again."""
    crawl_scope, lane = CrawlScope(config), lanes.lane_of_hint(lanes.NO_HINT)
    pending: dict[str, None] = {}
    sites = 0
    for name in names:
        try:
            state = linguacrawl_state.read(workspace.folder / name)
        except InputError as error:
            log.warning("%s", error)
            continue
        frontier.record(
            db,
            run,
            requests.State.DONE,
            ((frontier_policy.link(url, lane), linguacrawl_state.VISITED) for url in state.visited),
        )
        pending |= dict.fromkeys(state.pending)
        sites += 1
    refusals = {url: crawl_scope.refusal(urls.plain(url)) for url in pending}
    frontier.record(
        db,
        run,
        requests.State.SKIPPED,
        ((frontier_policy.link(url, lane), reason) for url, reason in refusals.items() if reason),
    )
    frontier.seed(
        db, run, (frontier_policy.link(url, lane) for url, reason in refusals.items() if not reason)
    )
    runs.increment(db, run.id, {TAKEN_OVER: sites})
    if sites:
        log.info(
            "took over linguacrawl's state of %s, with %s to fetch.",
            count(sites, "site"),
            count(len(pending), "URL"),
        )
