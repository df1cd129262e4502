"""A crawl from its configuration to its report."""

import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gleanery.engine import frontier, run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.inputs.access import Access
from gleanery.jobs.crawl import corpus, scout, site_files
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.config_loader import LoadedConfig, load
from gleanery.jobs.crawl.frontier_policy import CrawlPolicy
from gleanery.jobs.crawl.handler import DOCUMENT, CrawlHandler
from gleanery.jobs.crawl.languages import Languages
from gleanery.jobs.crawl.startup import MILLISECONDS, TAKEN_OVER, deadline, open_run
from gleanery.model import urls
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.progress import BYTES, PAGES, WAITING, Progress, log
from gleanery.model.secrets import Secrets
from gleanery.model.units import count
from gleanery.runners import placement
from gleanery.store import queues, requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.runs import State
from gleanery.workspace.folder import Workspace

BEST_SITES = 5
REPORT_EVERY = 1.0
FILES_EVERY = 30.0
ENDED_AFTER = 600.0  # with nothing to do for so long, a site has ended, though a link to it may yet turn up
UNPARK_EVERY = 3600.0


@dataclass(frozen=True, slots=True)
class Harvest:
    """What a crawl has gathered, over all the commands that worked on it."""

    pages: int
    documents: int  # the pages that are in the corpus
    reserved: int  # and those that would be, but for a TDM reservation or noai
    sites: int
    words: dict[str, int]  # by language
    best_sites: dict[str, int]  # with their words
    dropped: dict[str, int]  # the number of sites for each cause


@dataclass(frozen=True, slots=True)
class CrawlProgress(Progress):
    harvest: Harvest


Watcher = Callable[[CrawlProgress], None] | None


@dataclass(frozen=True, slots=True)
class CrawlReport:
    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    reason: str  # what ended it, if not that it ran out of links
    harvest: Harvest
    parked: dict[str, str]  # each site's reason
    failed_seeds: dict[str, str]  # and each seed's
    traps: list[str]
    _folder: Path = field(repr=False)  # whatever the working folder becomes

    @property
    def ok(self) -> bool:
        return self.state == "done"

    def documents(self, *, duplicates: bool = True, reserved: bool = False) -> Iterator[dict[str, Any]]:
        """The records of the JSONL export."""
        with Workspace(self._folder) as workspace:
            yield from (one.record for one in corpus.read(workspace, self.run, duplicates, reserved))


def crawl(
    config: str | os.PathLike[str],
    *,
    new_run: bool = False,
    proxy: str | None = None,
    progress: Watcher = None,
) -> CrawlReport:
    """Crawl by a configuration file. The work is done in child processes, so an event loop may be running."""
    return run(load(Path(config)), new_run=new_run, proxy=proxy, progress=progress)


def run(loaded: LoadedConfig, *, new_run: bool, proxy: str | None, progress: Watcher) -> CrawlReport:
    name, options, languages, warnings = loaded
    access = Access(proxy=proxy)
    secrets = access.read()
    for warning in warnings:
        log.warning("%s", warning)
    with Workspace(Path(options.output_dir), create=True) as workspace:
        with workspace.store.write() as db:
            number = open_run(workspace, db, name, options, languages, access.reference(), new_run=new_run)
        return _work(
            workspace, _assignment(workspace, number, options, languages, secrets), options, progress
        )


def resume(workspace: Workspace, run: runs.Run, progress: Watcher) -> CrawlReport:
    """Carry on with a run from what the store holds."""
    config, work = Config(**run.config["options"]), assign(workspace, run)
    workspace.attend(run.id)
    with workspace.store.write() as db:
        runs.resume(db, run.id, deadline(db, run.id, config))
    return _work(workspace, work, config, progress)


def assign(workspace: Workspace, run: runs.Run) -> WorkerConfig:
    """A worker's part, from what the store holds."""
    config, languages = Config(**run.config["options"]), Languages(**run.config["languages"])
    return _assignment(
        workspace, run.id, config, languages, Access.of_reference(run.id, run.config["access"]).read()
    )


def explain(run: runs.Run, state: str) -> str:
    return scout.verdict(json.loads(state), Config(**run.config["options"]))


def _assignment(
    workspace: Workspace, run: int, config: Config, languages: Languages, secrets: Secrets
) -> WorkerConfig:
    handler = CrawlHandler(config, languages, policy := CrawlPolicy(config))
    return WorkerConfig(workspace.folder.absolute(), run, handler, secrets, policy=policy)


@retry_while_unavailable
def _work(workspace: Workspace, work: WorkerConfig, config: Config, progress: Watcher) -> CrawlReport:
    supervisor = _Keeper(workspace, run := work.run, config, progress)
    try:
        placement.work(workspace, work, supervisor.tick, config.max_jobs)
    except KeyboardInterrupt:
        if config.site_files:
            log.info("writing the sites' files. Another Ctrl-C leaves that to the next run.")
        supervisor.finish()
        raise
    supervisor.finish()
    with workspace.store.write() as db:
        parked = requests.parked(db, run) | queues.parked(db, run)
        ended = _conclude(db, runs.get(db, run), parked)
        traps = list(runs.largest(db, run, "trap"))
        state = "incomplete" if ended.state is State.RUNNING else ended.state.value
        return CrawlReport(
            workspace.folder,
            run,
            state,
            ended.reason,
            harvest_of(db, run),
            parked,
            _failed_seeds(db, run, config),
            traps,
            workspace.folder.absolute(),
        )


class _Keeper:
    """What the command does while its workers crawl."""

    def __init__(self, workspace: Workspace, run: int, config: Config, progress: Watcher) -> None:
        self._workspace, self._run, self._config, self._progress = workspace, run, config, progress
        self._counted = self._filed = self._unparked = time.monotonic()
        with workspace.store.read() as db:
            self._told = scopes.last_item(db)

    def tick(self) -> None:
        now = time.monotonic()
        if now > self._counted + REPORT_EVERY:
            self._report()
        if self._config.site_files and now > self._filed + FILES_EVERY:
            site_files.write(self._workspace, self._run, self._config, idle_since=time.time() - ENDED_AFTER)
            self._filed = time.monotonic()
        if now > self._unparked + UNPARK_EVERY:
            self._unparked = now
            with self._workspace.store.write() as db:
                frontier.give_another_chance(db, runs.get(db, self._run))

    def finish(self) -> None:
        self._report()
        while self._config.site_files and site_files.write(self._workspace, self._run, self._config):
            pass

    def _report(self) -> None:
        spent, self._counted = time.monotonic() - self._counted, time.monotonic()
        with self._workspace.store.write() as db:
            runs.increment(db, self._run, {MILLISECONDS: round(spent * 1000)})
        with self._workspace.store.read() as db:
            while self._config.verbose and (found := scopes.found_after(db, self._run, self._told, 500)):
                self._told = found[-1].id
                for item in found:
                    kept = f"{item.data['words']:,} words" if item.kind == DOCUMENT else "not kept"
                    log.info("%s: %s, %s", item.data["url"], item.data["language"], kept)
            if self._progress:
                harvest = harvest_of(db, self._run)
                waiting = runs.totals(db, self._run, [WAITING])[WAITING]
                general = run_status.progress(db, self._run, harvest.pages, 0, harvest.pages + waiting)
                self._progress(CrawlProgress(**asdict(general), harvest=harvest))


def harvest_of(db: Db, run: int) -> Harvest:
    totals = runs.totals(db, run, (PAGES, "documents", "reserved", "sites"))
    families = (
        runs.largest(db, run, "words"),
        runs.largest(db, run, "site", BEST_SITES),
        runs.largest(db, run, "dropped"),
    )
    return Harvest(totals[PAGES], totals["documents"], totals["reserved"], totals["sites"], *families)


def _failed_seeds(db: Db, run: int, config: Config) -> dict[str, str]:
    policy = CrawlPolicy(config)
    return {
        (*entry.request.via, entry.request.url)[0]: entry.failure.reason
        for entry in requests.failed_first(db, run)
        if entry.failure and not entry.request.tag and policy.is_seed(entry.request)
    }


def _conclude(db: Db, run: runs.Run, parked: dict[str, str]) -> runs.Run:
    """Dead links, a budget and parked sites are the ordinary ends of a crawl. Fetching nothing is not."""
    if run.state is not State.RUNNING:
        return run
    totals, reason = runs.totals(db, run.id, (PAGES, BYTES, TAKEN_OVER)), ""
    if queues.soonest(db, run.id):
        spent = [name for name, limit in run.settings.budget.items() if totals[name] >= limit]
        if not spent and runs.may_go_on(db, run.id, time.time()):
            return run  # another command has given it more to do
        reason = f"it reached {'max_pages' if PAGES in spent else 'max_size' if spent else 'max_time'}"
    elif parked:
        sites = {urls.site(f"http://{host}/") for host in parked}
        reason = f"only parked work is left, on {count(len(sites), 'site')}"
    if totals[PAGES] or (totals[TAKEN_OVER] and not parked):
        runs.set_state(db, run.id, State.DONE, reason)
    else:
        runs.set_state(db, run.id, State.INCOMPLETE, "; ".join(filter(None, ("no page was fetched", reason))))
    return runs.get(db, run.id)
