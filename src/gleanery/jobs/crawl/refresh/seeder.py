"""The seeding of a refresh, with the sites and the pages that the runs before it knew.

It takes many transactions, each of which can be repeated. No queue is due before the last, since a link to
a known page must not get into the frontier before that page does.
"""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gleanery.engine import frontier
from gleanery.jobs.crawl import corpus_items, frontier_policy, scout
from gleanery.jobs.crawl.config import EARLIER, Config
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.refresh.known import KnownPage
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.store import queues, requests, revisits, runs
from gleanery.store.database import Db, batched, dumps
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

SEED_PRIORITY = 1_000_000  # A known page has 0, and 1 more for each refresh in a row that did not reach it.

_BATCH = 1000
# What a site's state counts or remembers of one visit. The scout's verdict and the yields are kept.
_OF_ONE_VISIT = frozenset(
    ("pages", "languages", "bytes", "seconds", "last", "texts", "echoes", "cookies", "closed", "dated")
) | {known.HAS_KNOWN_PAGES}


class Seeder:
    """Fills a refresh's frontier."""

    def __init__(self, workspace: Workspace, run: Run, config: Config) -> None:
        self._workspace, self._run, self._config = workspace, run, config
        self._seeds = frozenset(map(urls.plain, config.seed_urls))
        self._counters = Counter[str]()
        self._is_dropped = functools.lru_cache(maxsize=10_000)(self._look_up_verdict)

    def seed(self) -> Iterator[None]:
        """Do the work, and yield after each transaction."""
        with self._workspace.store.read() as db:
            earlier = [runs.get(db, number) for number in self._run.config[EARLIER]]
        # A refresh that was stopped during its seeding has learned nothing.
        last = next(run.id for run in reversed(earlier) if run is earlier[0] or known.IS_SEEDED in run.config)
        yield from self._copy_sites(last)
        yield from self._add_pages()
        if last != earlier[0].id:
            yield from self._prefer_unreached(last)
        with self._workspace.store.write() as db:
            run = runs.get(db, self._run.id)
            if known.IS_SEEDED not in run.config:  # Another command may have been quicker.
                runs.increment(db, run.id, self._counters)
                runs.set_config(db, run.id, run.config | {known.IS_SEEDED: True})
                frontier.seed(db, run, map(frontier_policy.seed, self._config.seed_urls))
                frontier.refresh(db, run, queues.of_run(db, run.id))

    def _copy_sites(self, last: int) -> Iterator[None]:
        """Give each site its state from the last run, and close those that the scout has dropped."""
        run, start = self._run.id, ""
        while True:
            with self._workspace.store.write() as db:
                if self._is_seeded(db) or not (sites := queues.list_from(db, last, start, _BATCH)):
                    return
                states, reasons = {}, {}
                for site in (site for site in sites if site.state):
                    state = {k: v for k, v in json.loads(site.state or "").items() if k not in _OF_ONE_VISIT}
                    if closing := scout.closing(state, self._config):
                        state["closed"] = closing.cause
                        self._counters[f"dropped:{closing.cause}"] += 1
                    states[site.queue], reasons[site.queue] = dumps(state), closing and closing.reason
                queues.add_backlogs(db, run, states)
                queues.set_column(db, run, "state", states)
                queues.set_column(db, run, "closed", reasons)
            start = sites[-1].queue + "\x01"
            yield

    def _add_pages(self) -> Iterator[None]:
        """Add a request for each page of the corpus. Of a dropped site, only the documents are checked."""
        for batch in batched(corpus_items.current(self._workspace, self._run.config[EARLIER]), _BATCH):
            rows = []
            for item in batch:
                if item.kind == DOCUMENT or not self._is_dropped(item.scope):
                    page, url = KnownPage.of_item(item, item.capture), item.data["url"]
                    priority = SEED_PRIORITY if urls.plain(url) in self._seeds else 0
                    rows.append(requests.to_row(self._run.id, page.request(url, priority)))
                    self._counters[known.DOCUMENTS_BEFORE] += page.is_document
            with self._workspace.store.write() as db:
                if self._is_seeded(db):
                    return
                frontier.register_added(db, self._run, rows, requests.add(db, rows))
                self._open_sites(db, {row["queue"] for row in rows})
            yield

    def _open_sites(self, db: Db, sites: set[str]) -> None:
        states = queues.job_states(db, self._run.id, sites)
        marked = {
            site: dumps(state | {known.HAS_KNOWN_PAGES: True})
            for site in sites
            if known.HAS_KNOWN_PAGES not in (state := json.loads(states.get(site, "{}")))
        }
        queues.set_column(db, self._run.id, "state", marked)
        queues.set_column(db, self._run.id, "closed", dict.fromkeys(marked))

    def _prefer_unreached(self, last: int) -> Iterator[None]:
        """Move up the pages that the last refresh did not reach, or a budget would always cut the same."""
        after = 0
        while True:
            with self._workspace.store.write() as db:
                if not (entries := revisits.unfinished_after(db, last, after, _BATCH)):
                    return
                unreached = (entry.request for entry in entries if known.page_of(entry.request))
                raised = (replace(one, priority=one.priority + 1) for one in unreached)
                requests.raise_priorities(db, (requests.to_row(self._run.id, one) for one in raised))
            after = entries[-1].id
            yield

    def _is_seeded(self, db: Db) -> bool:
        return known.IS_SEEDED in runs.get(db, self._run.id).config

    def _look_up_verdict(self, site: str) -> bool:
        with self._workspace.store.read() as db:
            state: Json = json.loads(queues.job_states(db, self._run.id, [site]).get(site, "{}"))
        return scout.is_dropped(state, self._config)
