"""The scrape job, and the execution of one of its runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gleanery.engine import run_status
from gleanery.export.options import Export
from gleanery.inputs.access import Access
from gleanery.inputs.urllist import UrlList
from gleanery.jobs.base import Execution, Job
from gleanery.jobs.scrape import definition, emptied_columns, fill_rates, folders, login, startup, table
from gleanery.jobs.scrape.follower import Follower
from gleanery.jobs.scrape.handler import ScrapeHandler, ScrapePolicy
from gleanery.jobs.scrape.listing import MAX_PAGES
from gleanery.jobs.scrape.main_text import MainTextHandler
from gleanery.jobs.scrape.report import ScrapeReport, report_of
from gleanery.jobs.scrape.reservations import ReservationPolicy
from gleanery.jobs.scrape.results import JOB, Result, newest
from gleanery.jobs.watch import Watch
from gleanery.model.outcome import FrontierPolicy, Handler
from gleanery.model.progress import WAITING, Progress
from gleanery.model.request import Json
from gleanery.model.secrets import Secrets
from gleanery.runners.process import cores
from gleanery.store import requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

if TYPE_CHECKING:
    from gleanery.jobs.submission import Submission

PAGES_PER_PROCESS = 200  # with --from-warc, this many archived pages are worth another process


class ScrapeExecution(Execution[ScrapeReport]):
    """Writes each URL's folder once all its requests are done. `listed` limits the report to those URLs."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        secrets: Secrets,
        warc_index: WarcIndex | None,
        listed: UrlList | None = None,
    ) -> None:
        config = run.config
        definitions = [definition.parse(data, name) for name, data in config["definitions"].items()]
        signing_in = None if config["warc"] else config.get("logins", {})
        max_pages = config.get("max_pages", MAX_PAGES)
        self._logins = login.of_run(config)
        secrets = replace(secrets, variables=login.read_variables(self._logins, config.get("env", ())))
        handler: Handler
        policy: FrontierPolicy
        if definitions:
            handler = ScrapeHandler(
                definitions, config["download"], config["headless"], max_pages, signing_in
            )
            policy = ScrapePolicy({site: form.url for site, form in self._logins.items()})
        else:
            handler = MainTextHandler(run.settings.user_agent, bool(config["headless"]), bool(config["warc"]))
            policy = ReservationPolicy()
        super().__init__(workspace, run, handler, secrets, policy=policy, warc_index=warc_index)
        self.listed = listed

    def perform(self, fetch: Callable[[], None]) -> ScrapeReport:
        workspace, run = self.workspace, self.run.id
        with workspace.store.read() as db:
            others = {other.id for other in runs.list_all(db, JOB)} - workspace.locked_runs() - {run}
            waiting = runs.counter_values(db, run, [WAITING])[WAITING]
        for other in others:  # This run's list may have moved their URLs to other folders.
            while folders.write_finished(workspace, other):
                pass
        if self.worker_config.warc_index:
            self.processes = min(cores(), 1 + waiting // PAGES_PER_PROCESS)
        fetch()
        with workspace.store.write() as db:
            has_more = login.release(db, self.run, self._logins)
        if has_more:
            fetch()
        drops = fill_rates.drops(workspace, self.run)
        emptied = emptied_columns.find(workspace, self.run, drops)
        with workspace.store.write() as db:
            emptied_columns.save(db, self.run, emptied)
            failed = scopes.counts(db, run)[scopes.State.FAILED]
            run_status.conclude(db, run, fill_rates.shortfall(workspace, drops, failed))
        return report_of(workspace, run, self.listed, [drop.sentence for drop in drops])

    def collect(self) -> bool:
        return folders.write_finished(self.workspace, self.run.id) > 0

    def progress(self, db: Db) -> Progress:
        counts = scopes.counts(db, self.run.id)
        done, failed = counts[scopes.State.DONE], counts[scopes.State.FAILED]
        total = sum(counts.values()) - counts[scopes.State.LEFT]
        return run_status.progress(db, self.run.id, done, failed, total)


class ScrapeJob(Job):
    """Applies scraperJSON definitions to a list of URLs, or takes their main texts."""

    name = JOB

    def restore(self, workspace: Workspace, run: Run) -> ScrapeExecution:
        secrets = Access.from_reference(run.id, run.config["access"]).read()
        warc_index = WarcIndex(Path(run.config["warc"])) if run.config["warc"] else None
        return ScrapeExecution(workspace, run, secrets, warc_index)

    def export_type(self) -> type[Export]:
        from gleanery.jobs.scrape.export import ScrapeExport

        return ScrapeExport

    def submission_type(self) -> "type[Submission]":
        from gleanery.jobs.scrape.submission import Scrape

        return Scrape

    def results(self, workspace: Workspace, run: Run, watch: Watch) -> Iterator[Any]:
        listed = watch.execution.listed if isinstance(watch.execution, ScrapeExecution) else None
        return Follower(workspace, run, listed.urls if listed else None).follow(watch)

    def capture_of(self, result: Any) -> str:
        if isinstance(result, Result):
            return str(result.captures[0]["id"]) if result.captures else ""
        return table.first_capture(result)

    def title(self, db: Db, run: Run) -> str:
        names = list({name: None for data in run.config["definitions"].values() for name in data["elements"]})
        what = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "") or "main text"
        where, listed = run.name.split("://")[-1].removesuffix("/"), sum(scopes.counts(db, run.id).values())
        return f"{what} from {listed:,} URLs ({where})" if listed > 1 else f"{what} from {where}"

    def warnings(self, db: Db, run: Run) -> list[str]:
        return list(emptied_columns.of_run(db, run).values())

    def may_retry(self, db: Db, run: Run) -> bool:
        counts = scopes.counts(db, run.id)
        return bool(counts[scopes.State.FAILED] or counts[scopes.State.OPEN])

    def requeue_failures(self, db: Db, run: Run) -> bool:
        with_failures = requests.scopes_with_failures(db, run.id)
        again = {
            scope.name: scope.data
            for scope in newest(db, run.id)
            if scope.state == scopes.State.FAILED or scope.name in with_failures
        }
        startup.retry(db, run, again)
        scopes.set_data(db, run.id, again, touch=True)
        return True

    def details(self, db: Db, run: Run) -> Json:
        counts = scopes.counts(db, run.id)
        return {
            "urls": {
                "done": counts[scopes.State.DONE],
                "failed": counts[scopes.State.FAILED],
                "unfinished": counts[scopes.State.OPEN],
            },
            "emptied": list(emptied_columns.of_run(db, run)),
            "has_definition": bool(run.config["definitions"]),
        }

    def regressions(self, workspace: Workspace, run: Run) -> Iterator[str]:
        return (drop.sentence for drop in fill_rates.drops(workspace, run))

    def explain_unfollowed_link(self) -> str:
        return "no definition follows or downloads that link"
