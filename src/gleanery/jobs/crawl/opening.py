"""Starting a crawl's run, or carrying one on under the options as they now stand."""

import functools
import json
import time
from collections import Counter
from dataclasses import asdict

from gleanery.engine import frontier
from gleanery.engine.workspace import Workspace
from gleanery.jobs.crawl import lanes, scout, steering, takeover
from gleanery.jobs.crawl.bounds import Bounds
from gleanery.jobs.crawl.config import JOB, Config
from gleanery.jobs.crawl.languages import Languages
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.model.request import Json, Role
from gleanery.model.units import count
from gleanery.store import queues, requests, runs, views
from gleanery.store.database import Db

MILLISECONDS = "milliseconds"  # the tally of the time that the run has been worked on
TAKEN_OVER = "taken over"  # and of the sites that linguacrawl had begun

_BOUNDS = (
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
    name: str,
    config: Config,
    languages: Languages,
    access: Json | None,
    *,
    new_run: bool,
) -> int:
    stored = {"options": asdict(config), "languages": asdict(languages), "access": access}
    earlier = None if new_run else next(reversed(runs.every(db, JOB)), None)
    states = (
        sorted(path.name for path in workspace.folder.glob("*.state")) if not (new_run or earlier) else []
    )
    foreign = sorted(set(states) - views.ours(db, states))
    if (earlier or foreign) and not config.resume_crawling:
        raise InputError(
            f"{workspace.folder}: holds a crawl already. Set resume_crawling: true to carry on with it, "
            "choose another output_dir, or add --new-run to start afresh beside it."
        )
    number = earlier.id if earlier else runs.create(db, JOB, name, config.settings(), stored)
    runs.reopen(db, number, name, config.settings(), stored, deadline(db, number, config))
    workspace.attend(number)
    run = runs.get(db, number)
    if earlier:
        frontier.give_another_chance(db, earlier)
        _reconsider(db, run, Config(**earlier.config["options"]), config)
    elif foreign:
        _take_over(workspace, db, run, config, foreign)
    known = set(earlier.config["options"]["seed_urls"]) if earlier else set()
    frontier.seed(db, run, (steering.seed(url) for url in config.seed_urls if url not in known))
    return number


def deadline(db: Db, run: int, config: Config) -> float | None:
    spent = runs.totals(db, run, [MILLISECONDS])[MILLISECONDS] / 1000
    return time.time() + config.max_time - spent if config.max_time else None


def _reconsider(db: Db, run: runs.Run, before: Config, config: Config) -> None:
    """Take up the sites and the links that only the earlier options kept out."""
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
            reasons[backlog.queue], states[backlog.queue] = (
                closing.reason if closing else None,
                json.dumps(state),
            )
    queues.change(db, run.id, "closed", reasons)
    queues.change(db, run.id, "state", states)
    runs.tally(db, run.id, causes)
    frontier.refresh(db, run, reasons)

    if any(getattr(config, name) != getattr(before, name) for name in _BOUNDS):
        steer = steering.CrawlSteering(config)

        @functools.cache
        def home(site: str) -> str:
            backlog = queues.backlog(db, run.id, site)
            return site if backlog and json.loads(backlog.state or "{}").get("seeded") else ""

        def refusal(entry: requests.Entry) -> str:
            if (request := entry.request).role is Role.ROBOTS or request.tag == steering.TDMREP:
                return steer.ban(request)
            return steer.bounds.refusal(request.identity, home(entry.queue), is_page=not request.tag)

        frontier.unskip(db, run, [entry.id for entry in requests.skipped(db, run.id) if not refusal(entry)])
    if added := set(config.langs_of_interest) - set(before.langs_of_interest):
        log.warning(
            "pages that were fetched before %s was wanted have no text in the corpus.", " and ".join(added)
        )


def _take_over(workspace: Workspace, db: Db, run: runs.Run, config: Config, names: list[str]) -> None:
    bounds, lane = Bounds(config), lanes.unplaced(lanes.NO_HINT)
    pending: dict[str, None] = {}
    sites = 0
    for name in names:
        try:
            old = takeover.read(workspace.folder / name)
        except InputError as error:
            log.warning("%s", error)
            continue
        frontier.record(
            db,
            run,
            requests.State.DONE,
            ((steering.link(url, lane), takeover.VISITED) for url in old.visited),
        )
        pending |= dict.fromkeys(old.pending)
        sites += 1
    refusals = {url: bounds.refusal(urls.plain(url)) for url in pending}
    frontier.record(
        db,
        run,
        requests.State.SKIPPED,
        ((steering.link(url, lane), reason) for url, reason in refusals.items() if reason),
    )
    frontier.seed(db, run, (steering.link(url, lane) for url, reason in refusals.items() if not reason))
    runs.tally(db, run.id, {TAKEN_OVER: sites})
    if sites:
        log.info(
            "took over linguacrawl's state of %s, with %s to fetch.",
            count(sites, "site"),
            count(len(pending), "URL"),
        )
