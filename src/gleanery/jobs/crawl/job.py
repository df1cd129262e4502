"""The crawl job, and the execution of one of its runs."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

from gleanery.engine import frontier, run_status
from gleanery.export.options import Export
from gleanery.inputs.access import Access
from gleanery.jobs.base import Execution, Job
from gleanery.jobs.crawl import corpus, extraction, losses, scout, site_files
from gleanery.jobs.crawl.config import EARLIER, JOB, SOURCES, Config
from gleanery.jobs.crawl.frontier_policy import CrawlPolicy
from gleanery.jobs.crawl.handler import DOCUMENT, CrawlHandler
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport, harvest_of
from gleanery.jobs.crawl.startup import MILLISECONDS, TAKEN_OVER, deadline
from gleanery.jobs.watch import Watch
from gleanery.model import urls
from gleanery.model.outcome import Handler
from gleanery.model.progress import BYTES, PAGES, WAITING, log
from gleanery.model.request import Json
from gleanery.model.secrets import Secrets
from gleanery.model.units import count
from gleanery.page.text.languages import Languages, name_of
from gleanery.store import losses as store_losses
from gleanery.store import queues, requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace

if TYPE_CHECKING:
    from gleanery.jobs.submission import Submission

# In seconds:
COUNT_TIME_EVERY = 1.0
WRITE_FILES_EVERY = 30.0
RETRY_PARKED_EVERY = 3600.0
ENDED_AFTER = 600.0  # A site that is idle for so long counts as ended, though a link may yet turn up.


class Gaps(NamedTuple):
    """What a run's last line says that it lacks, and whether that makes the run incomplete."""

    reason: str = ""
    is_incomplete: bool = False


class CrawlExecution(Execution[CrawlReport]):
    """Writes the files of the sites that have ended, and counts the time that is spent towards max_time."""

    progress_interval = 1.0
    policy_type: type[CrawlPolicy] = CrawlPolicy
    handler_type: Callable[[Config, Languages, CrawlPolicy], Handler] = CrawlHandler

    def __init__(self, workspace: Workspace, run: Run, secrets: Secrets) -> None:
        self._config = config = Config(**run.config["options"])
        policy = self._make_policy(run)
        handler = self.handler_type(config, Languages(**run.config["languages"]), policy)
        super().__init__(workspace, run, handler, secrets, policy=policy)
        self.processes = config.max_jobs
        self._counted_at = self._written_at = self._retried_at = time.monotonic()
        with workspace.store.read() as db:
            self._last_logged_item = scopes.last_item_id(db)

    def mark_resumed(self, db: Db) -> None:
        runs.resume(db, self.run.id, deadline(db, self.run.id, self._config))
        extraction.warn_of_changes(self.workspace, db, self.run, self._config)

    def perform(self, fetch: Callable[[], None]) -> CrawlReport:
        self._counted_at = time.monotonic()  # A wait for the store is not part of max_time.
        try:
            fetch()
        except KeyboardInterrupt:
            if self._config.site_files:
                log.info("writing the sites' files. Another Ctrl-C leaves that to the next run.")
            self._finish()
            raise
        self._settle()
        self._finish()
        workspace, run = self.workspace, self.run.id
        with workspace.store.write() as db:
            parked = requests.parked_hosts(db, run) | queues.parked(db, run)
            ended = _conclude(db, runs.get(db, run), parked, self._gaps(db))
            return CrawlReport(
                workspace.folder,
                run,
                "incomplete" if ended.state is State.RUNNING else ended.state.value,
                ended.reason,
                harvest_of(db, run),
                parked,
                _failed_seeds(db, run, self._config),
                list(runs.largest_counters(db, run, "trap")),
                workspace.folder.absolute(),
                losses.skipped_for_endings(db, run),
            )

    def collect(self) -> bool:
        now = time.monotonic()
        if now > self._counted_at + COUNT_TIME_EVERY:
            self._count_time()
            self._log_pages()
        if self._config.site_files and now > self._written_at + WRITE_FILES_EVERY:
            self._write_ended_sites()
            self._written_at = time.monotonic()
        if now > self._retried_at + RETRY_PARKED_EVERY:
            self._retried_at = now
            with self.workspace.store.write() as db:
                frontier.retry_parked(db, runs.get(db, self.run.id))
        return False

    def progress(self, db: Db) -> CrawlProgress:
        harvest, waiting = (
            harvest_of(db, self.run.id),
            runs.counter_values(db, self.run.id, [WAITING])[WAITING],
        )
        general = run_status.progress(db, self.run.id, harvest.pages, 0, harvest.pages + waiting)
        return CrawlProgress(**asdict(general), harvest=harvest)

    def _make_policy(self, run: Run) -> CrawlPolicy:
        return self.policy_type(self._config)

    def _write_ended_sites(self) -> None:
        site_files.write(self.workspace, self.run.id, self._config, idle_since=time.time() - ENDED_AFTER)

    def _settle(self) -> None:
        """Decide what takes all of the workers' results. It is not called after an interruption."""

    def _gaps(self, db: Db) -> Gaps:
        return Gaps()

    def _finish(self) -> None:
        self._count_time()
        self._log_pages()
        while self._config.site_files and site_files.write(self.workspace, self.run.id, self._config):
            pass

    def _count_time(self) -> None:
        spent, self._counted_at = time.monotonic() - self._counted_at, time.monotonic()
        with self.workspace.store.write_concurrently() as db:  # It holds no worker up.
            runs.increment(db, self.run.id, {MILLISECONDS: round(spent * 1000)})

    def _log_pages(self) -> None:
        """With `verbose`, log a line for each page that was read since the last call."""
        last = scopes.settled_item_id(self.workspace.store) if self._config.verbose else 0
        while self._last_logged_item < last:
            with self.workspace.store.read() as db:
                if not (items := scopes.items_after(db, self.run.id, self._last_logged_item, 500, last)):
                    return
            self._last_logged_item = items[-1].id
            for item in items:
                kept = f"{item.data['words']:,} words" if item.kind == DOCUMENT else "not kept"
                log.info("%s: %s, %s", item.data["url"], item.data.get("language", "gone"), kept)


class CrawlJob(Job):
    """Crawls whole domains for text in wanted languages."""

    name = JOB

    def restore(self, workspace: Workspace, run: Run) -> CrawlExecution:
        if SOURCES in run.config:
            from gleanery.jobs.crawl.from_warc.execution import ArchiveExecution

            return ArchiveExecution.restore(workspace, run)
        secrets = Access.from_reference(run.id, run.config["access"]).read()
        if EARLIER in run.config:
            from gleanery.jobs.crawl.refresh.execution import RefreshExecution

            return RefreshExecution(workspace, run, secrets)
        return CrawlExecution(workspace, run, secrets)

    def export_type(self) -> type[Export]:
        from gleanery.jobs.crawl.export import CrawlExport

        return CrawlExport

    def submission_type(self) -> "type[Submission]":
        from gleanery.jobs.crawl.submission import Crawl

        return Crawl

    def results(self, workspace: Workspace, run: Run, watch: Watch) -> Iterator[Json]:
        documents = corpus.read(workspace, run.id, duplicates=True, reserved=False, polls=watch.polls())
        return (document.record for document in documents)

    def title(self, db: Db, run: Run) -> str:
        options = run.config["options"]
        wanted = ", ".join(map(name_of, options["langs_of_interest"][:3])) or "All"
        first, *others = options["seed_urls"] or [run.name]
        more = f" and {len(others):,} more" if others else ""
        return f"{wanted} text from {first.split('://')[-1].removesuffix('/')}{more}"

    def may_retry(self, db: Db, run: Run) -> bool:
        # A crawl that ended at one of its limits would end again at once.
        return bool(losses.lost(db, run.id)) and SOURCES not in run.config and not queues.next_due(db, run.id)

    def requeue_failures(self, db: Db, run: Run) -> bool:
        failed = [entry.id for entry in store_losses.failed(db, run.id)]
        losses.uncount(db, run.id, failed)
        frontier.revive(db, run, failed)
        return True

    def details(self, db: Db, run: Run) -> Json:
        return {"harvest": asdict(harvest_of(db, run.id))}

    def explain_queue(self, run: Run, state: str) -> str:
        return scout.verdict(json.loads(state), Config(**run.config["options"]))

    def explain_unfollowed_link(self) -> str:
        return "the crawl did not take that link up"

    def clean_up(self, workspace: Workspace, run: int) -> None:
        from gleanery.jobs.crawl.from_warc.execution import working_folder

        shutil.rmtree(working_folder(workspace, run), ignore_errors=True)


def _failed_seeds(db: Db, run: int, config: Config) -> dict[str, str]:
    """Return the reason for each seed that could not be fetched."""
    policy = CrawlPolicy(config)
    return {
        (*entry.request.via, entry.request.url)[0]: entry.failure.reason
        for entry in requests.failed_with_priority(db, run)
        if entry.failure and not entry.request.tag and policy.is_seed(entry.request)
    }


def _conclude(db: Db, run: runs.Run, parked: dict[str, str], gaps: Gaps) -> runs.Run:
    """Set a run's final state, and return the run.

    Dead links, a spent budget and parked sites are ordinary ends of a crawl. It is incomplete only if it
    fetched nothing, or if its gaps say so.
    """
    if run.state is not State.RUNNING:
        return run
    totals, reason = runs.counter_values(db, run.id, (PAGES, BYTES, TAKEN_OVER)), ""
    if queues.next_due(db, run.id):
        spent = [name for name, limit in run.settings.budget.items() if totals[name] >= limit]
        if not spent and runs.may_continue(db, run.id, time.time()):
            return run  # Another command has given it more to do.
        reason = f"it reached {'max_pages' if PAGES in spent else 'max_size' if spent else 'max_time'}"
    elif parked:
        sites = {urls.site(f"http://{host}/") for host in parked}
        reason = f"only parked work is left, on {count(len(sites), 'site')}"
    has_pages = totals[PAGES] or (totals[TAKEN_OVER] and not parked)
    shortfall = "" if has_pages else f"no page was {'read' if run.settings.offline else 'fetched'}"
    state = State.INCOMPLETE if shortfall or gaps.is_incomplete else State.DONE
    runs.set_state(db, run.id, state, "; ".join(filter(None, (shortfall, reason, gaps.reason))))
    return runs.get(db, run.id)
