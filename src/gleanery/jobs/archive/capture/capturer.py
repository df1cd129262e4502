"""The capturing of a spec's resources, by gleanery's engine and by outside services."""

import copy
import functools
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gleanery.engine import frontier
from gleanery.fetch.browser import find_chromium
from gleanery.inputs.urllist import parse_url
from gleanery.jobs.archive import version_builder
from gleanery.jobs.archive.capture.captured_resources import CapturedResources
from gleanery.jobs.archive.capture.handler import first_request
from gleanery.jobs.archive.config import Config
from gleanery.jobs.archive.services.extension_points import Hooks
from gleanery.jobs.archive.services.memento import CDX_COLUMNS, Memento, RemoteJob
from gleanery.jobs.archive.specs.spec import Resource, Spec, address
from gleanery.jobs.archive.version import ResourceResult, Version
from gleanery.jobs.archive.version_builder import ResultWithCaptures
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import DefinitionError, MissingExtraError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.store import runs


class HaltedError(Exception):
    """The run was paused or stopped."""


class Capturer:
    """Makes the spec of one run and captures its resources. `fetch` works through the run's frontier."""

    def __init__(
        self,
        versions: VersionStore,
        run: int,
        config: Config,
        hooks: Hooks,
        fetch: Callable[[], None],
    ) -> None:
        self._versions, self._workspace, self._run = versions, versions.workspace, run
        self._config, self._hooks, self._fetch = config, hooks, fetch

    def derive(self, url: str, *, alone: bool = False) -> tuple[Spec, str]:
        """Capture a URL, and return the spec proxy's spec for it, with the reason if the capture failed.

        With `alone`, the page's images and other parts are not fetched. Raises HaltedError.
        """
        if stored := self._recall("spec"):
            return Spec.parse(stored), ""
        ((result, captures),) = self._capture({url: self._plan(Spec(), Resource(url)) | {"alone": alone}})
        shown = Version(Spec(), [result], captures, {}).capture_to_show(result.final_url)
        text = self._versions.text(shown)
        if shown is None or text is None:
            spec = Spec([Resource(url)])
        elif shown.mime == "text/plain" and (published := _as_spec(text)):
            spec = published
        else:
            spec = self._hooks.spec_proxy(result.final_url, text, read=lambda made: Spec.parse(str(made)))
        for resource in spec.resources:
            if address(resource) == result.final_url:
                resource.url = url  # the seed is cited as it was given, and not as it was redirected
        spec = replace(spec, timestamp="")
        self._remember("spec", str(spec))
        return spec, result.failure

    def archive(self, spec: Spec) -> tuple[Spec, list[ResultWithCaptures]]:
        """Capture each resource, and send it to the outside services whose patterns match it.

        Returns the spec, with whatever the crawl queue added, and each resource's result. Raises
        HaltedError.
        """
        spec = copy.deepcopy(spec)
        queued = self._hooks.crawl_queue(copy.deepcopy(spec), read=_resources)
        queue = {address(resource): resource for resource in queued}
        listed = set(map(address, spec.resources))
        spec.resources += [resource for url, resource in queue.items() if url not in listed]
        services = {url: self._hooks.services_for(url) for url in queue}
        plans = {
            url: self._plan(spec, resource)
            for url, resource in queue.items()
            if any(service.function is None for service in services[url])  # the built-in service
        }
        gathered: dict[str, ResultWithCaptures] = {url: (ResourceResult(url), []) for url in queue}
        gathered.update(zip(plans, self._capture(plans), strict=True))
        for url, (result, _) in gathered.items():
            self._send(result)
            if not services[url]:
                result.failure = "no archiving service's pattern matches it"
            elif result.state == "archived" and result.failure:
                result.problems.append(f"our own capture failed: {result.failure}")
                result.failure = ""
            elif result.state == "skipped":  # only outside services were asked, and none gave a capture
                result.failure = "; ".join(result.problems or result.warnings)
                result.problems = []
        for resource in spec.resources:
            if resource.meta and len(resource.meta) != CDX_COLUMNS:
                log.warning(
                    "%r after %s is taken for meta columns. In a URL, write a space as %%20.",
                    " ".join(resource.meta),
                    resource.url,
                )
            resource.meta = []
        return spec, [gathered.get(url) or (ResourceResult(url), []) for url in map(address, spec.resources)]

    def _plan(self, spec: Spec, resource: Resource) -> Json:
        """Return a resource's depth, prefix and rendering. Its own properties outrank those of the spec."""
        depth, prefix, headless = (
            resource.get(key) or spec.get(key) for key in ("depth", "prefix", "headless")
        )
        plan: Json = {"headless": headless.lower() == "true" if headless else self._config.headless}
        if depth:
            plan["depth"] = int(depth)
        if prefix:
            plan["prefix"] = parse_url(prefix)
        return plan

    def _capture(self, plans: dict[str, Json]) -> list[ResultWithCaptures]:
        workspace = self._workspace
        with workspace.store.write() as db:
            frontier.seed(
                db, runs.get(db, self._run), (first_request(url, plan) for url, plan in plans.items())
            )
        if any(plan["headless"] for plan in plans.values()):
            find_chromium()
        if plans:
            self._fetch()
        self._raise_if_halted()
        with workspace.store.read() as db:
            return list(map(CapturedResources(workspace, db, self._run).gather, plans))

    def _send(self, result: ResourceResult) -> None:
        """Send a resource to outside services. Their answers are stored, so a resumed run repeats none."""
        for service in (hook for hook in self._hooks.services_for(result.url) if hook.function):
            key = f"{service.name} {(service.subject or str)(result.url)}"
            if known := self._recall(key):
                version_builder.add_copy(service, result, Memento(*known))
                continue
            self._raise_if_halted()
            job_key = f"{key} ticket"
            remote_job = RemoteJob(self._recall(job_key) or "", functools.partial(self._remember, job_key))
            if not remote_job.id:
                log.info("%s is sent to %s.", result.url, service.name)
            version_builder.ask(service.with_remote_job(remote_job) if service.subject else service, result)
            if service.name in result.copies:
                self._remember(key, result.copies[service.name])

    def _raise_if_halted(self) -> None:
        with self._workspace.store.read() as db:
            if not runs.may_continue(db, self._run, time.time()):
                raise HaltedError

    def _recall(self, key: str) -> Any:
        with self._workspace.store.read() as db:
            return runs.get(db, self._run).config.get(key)

    def _remember(self, key: str, value: object) -> None:
        with self._workspace.store.write() as db:
            runs.set_config(db, self._run, runs.get(db, self._run).config | {key: value})


def has_browser() -> bool:
    """Return whether Chromium is installed, so that pages can be rendered."""
    try:
        return bool(find_chromium())
    except MissingExtraError:
        return False


def _resources(given: Iterable[Resource | str]) -> list[Resource]:
    specs = (Spec.parse(str(item), "the crawl queue") for item in given)
    if resources := [resource for spec in specs for resource in spec.resources]:
        return resources
    raise ValueError("it is empty")


def _as_spec(text: str) -> Spec | None:
    try:
        return Spec.parse(text)
    except DefinitionError:
        return None
