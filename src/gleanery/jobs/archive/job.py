"""The archive job, and the execution of one of its runs."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gleanery.engine import frontier, run_status
from gleanery.engine.redirect_chains import last_hop
from gleanery.export.options import Export
from gleanery.fetch.browser import find_chromium
from gleanery.inputs.access import Access
from gleanery.jobs import watch
from gleanery.jobs.archive import config as configuration
from gleanery.jobs.archive import publication, resources, startup, version_builder
from gleanery.jobs.archive.capture.capturer import Capturer, HaltedError, has_browser
from gleanery.jobs.archive.capture.handler import SCOPE, ArchiveHandler, ArchivePolicy, first_request
from gleanery.jobs.archive.checks import result as page_checks
from gleanery.jobs.archive.checks.checker import check_copies
from gleanery.jobs.archive.config import LoadedConfig, persistent_url
from gleanery.jobs.archive.report import ArchiveReport, report_of
from gleanery.jobs.archive.services.extension_points import Hooks, Resolver
from gleanery.jobs.archive.specs.spec import Spec, address, timestamp_of
from gleanery.jobs.archive.startup import ArchiveRequest
from gleanery.jobs.archive.version import Version
from gleanery.jobs.archive.version_builder import ResultWithCaptures
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.jobs.base import Execution, Job
from gleanery.jobs.watch import Watch
from gleanery.model.errors import InputError
from gleanery.model.progress import Progress, log
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import archives, requests, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

if TYPE_CHECKING:
    from gleanery.jobs.submission import Submission

MAX_RESOURCES = 200  # the number of resources, and of checks, that the run's page lists


class ArchiveExecution(Execution[ArchiveReport]):
    """Captures or looks up each resource of a spec, and saves them as a version."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        loaded: LoadedConfig,
        proxy: str | None,
        hooks: Hooks | None = None,
    ) -> None:
        handler = ArchiveHandler(has_browser())
        policy = ArchivePolicy(loaded.config.max_pages)
        super().__init__(workspace, run, handler, Access(proxy=proxy).read(), policy=policy)
        self._request = ArchiveRequest.of_run(run)
        self._versions = VersionStore(workspace)
        self._loaded, self._proxy, self._given_hooks = loaded, proxy, hooks

    @functools.cached_property
    def hooks(self) -> Hooks:
        """The extension points. They are loaded late, as a cluster's worker may lack their code and keys."""
        return self._given_hooks or Resolver(self._loaded, self._proxy).resolve()

    def mark_resumed(self, db: Db) -> None:
        _ = self.hooks  # if they cannot be loaded, the run must stay as it is
        super().mark_resumed(db)

    def capturer(self, fetch: Callable[[], None]) -> Capturer:
        """Return the capturer of this run's resources."""
        return Capturer(self._versions, self.run.id, self._loaded.config, self.hooks, fetch)

    def perform(self, fetch: Callable[[], None]) -> ArchiveReport:
        try:
            spec, gathered = self._gather(self.capturer(fetch))
            spec = replace(spec, timestamp=self._request.timestamp or timestamp_of(self.run.started))
            version = version_builder.assemble(self._versions, self.hooks, spec, gathered)
            check_copies(
                self._versions,
                version,
                self.run.id,
                self._raise_if_halted,
                compares=self._loaded.config.check,
            )
        except HaltedError:
            with self.workspace.store.read() as db:
                return ArchiveReport(
                    self.workspace.folder, self.run.id, runs.get(db, self.run.id).state.value
                )
        report = report_of(self.workspace, self.run.id, version)
        if (entry := self._save(version, report)) is None:
            return report
        return publication.deposit_and_report(self._versions, entry, self.hooks.persistence_provider)

    def progress(self, db: Db) -> Progress:
        counts = requests.counts(db, self.run.id, SCOPE)
        done = counts[requests.State.DONE]
        failed = counts[requests.State.FAILED] + counts[requests.State.SKIPPED]
        return run_status.progress(db, self.run.id, done, failed, sum(counts.values()))

    def _raise_if_halted(self) -> None:
        if (watched := watch.current.get()) and watched.stopping.is_set():
            raise watch.Stopped
        with self.workspace.store.read() as db:
            if not runs.may_continue(db, self.run.id, time.time()):
                raise HaltedError

    def _gather(self, capturer: Capturer) -> tuple[Spec, list[ResultWithCaptures]]:
        """Return the spec with what was captured of each resource or, given a timestamp, was looked up."""
        source, text, timestamp = self._request.source, self._request.text, self._request.timestamp
        spec, failure = (Spec.parse(text), "") if text else capturer.derive(source, alone=bool(timestamp))
        if not timestamp:
            return capturer.archive(spec)
        if failure:
            log.warning("%s failed: %s", source, failure)
        if any(service.function for _, service in self.hooks.archiving_services):
            log.warning("a spec with a @timestamp is looked up, so nothing is sent. See --new-run.")
        urls = map(address, spec.resources)
        return spec, [version_builder.look_up(self._versions, self.hooks, url, timestamp) for url in urls]

    def _save(self, version: Version, report: ArchiveReport) -> ArchiveEntry | None:
        """Save the version and end the run. Return None for a look-up that found nothing."""
        provider = self.hooks.persistence_provider
        is_look_up = bool(self._request.timestamp)
        links = {
            "url": persistent_url(self._loaded.config.base_url, version.id),
            "views": version_builder.viewer_urls(self.hooks, version),
        }
        if provider.function and report.ok:
            links[publication.PENDING_DEPOSIT] = provider.name  # until the deposit succeeds
        failures = (
            [f"{count(len(report.failed), 'resource')} failed"] if report.failed else report.problems[:1]
        )
        reason = "; ".join([*failures, *page_checks.shortcomings(report.checks)])
        with self.workspace.store.write() as db:
            run = runs.get(db, self.run.id)
            entry = None
            if not is_look_up or len(report.failed) < len({result.url for result in version.results}):
                entry = self._versions.save(
                    db, version, run.id, self._request.source, links, is_new=not is_look_up
                )
            outcome: Json = {"archive": entry and entry.id}
            if is_look_up:  # which has made no requests that could tell this
                outcome["not_found"] = report.failed
            runs.set_config(db, run.id, run.config | outcome)
            frontier.leave(db, run, [SCOPE], "its site kept refusing requests")
            runs.set_state(db, run.id, runs.State(report.state), reason)
        # A server's base URL is only its own address, so it does not replace an earlier run's.
        if entry and entry.run != run.id and not run.managed:
            return publication.update_links(self._versions, entry, self._loaded, self.hooks)
        return entry


class ArchiveJob(Job):
    """Makes citable micro archives."""

    name = startup.JOB

    def restore(self, workspace: Workspace, run: Run) -> ArchiveExecution:
        if (stored := run.config["options"]) is None:
            raise InputError(f"run {run.id} was given Python functions. Resume it with its own call.")
        loaded = replace(configuration.load(None, stored["values"]), folder=Path(stored["folder"]))
        if loaded.config.headless:
            find_chromium()
        return ArchiveExecution(
            workspace, run, loaded, Access.from_reference(run.id, run.config["access"]).proxy
        )

    def export_type(self) -> type[Export]:
        from gleanery.jobs.archive.exports.export import ArchiveExport

        return ArchiveExport

    def submission_type(self) -> "type[Submission]":
        from gleanery.jobs.archive.submission import Archive

        return Archive

    def results(self, workspace: Workspace, run: Run, watch: Watch) -> Iterator[Json]:
        def is_ours(url: str) -> bool:
            execution = watch.execution
            services = execution.hooks.services_for(url) if isinstance(execution, ArchiveExecution) else []
            return bool(services) and not any(service.function for service in services)

        return resources.follow(workspace, run.id, watch, is_ours)

    def title(self, db: Db, run: Run) -> str:
        entry = archives.get(db, run.config.get("archive") or "")
        return entry.title if entry else run.name

    def details(self, db: Db, run: Run) -> Json:
        request = ArchiveRequest.of_run(run)
        listed = []
        checks = page_checks.of_run(db, run.id)
        faulty = {check.url.partition("#")[0] for check in checks if check.is_faulty}
        spec = Spec.parse(request.text or run.config.get("spec") or request.source)
        for resource in spec.resources[:MAX_RESOURCES]:
            entry = requests.find(db, run.id, first_request(address(resource), {}))
            entry = entry and last_hop(db, entry)
            state = ("incomplete" if entry.request.url in faulty else entry.state.value) if entry else ""
            reason = entry.failure.reason if entry and entry.failure else None
            if "not_found" in run.config:
                reason = run.config["not_found"].get(address(resource))
                state = "failed" if reason else "done"
            listed.append({"url": resource.url, "label": resource.label, "state": state, "reason": reason})
        return {
            "resources": listed,
            "archive": run.config.get("archive"),
            "checks": list(map(asdict, checks[:MAX_RESOURCES])),
            "checks_tally": page_checks.tally(checks),
        }

    def explain_unfollowed_link(self) -> str:
        return "that link is no part of what was to be archived"
