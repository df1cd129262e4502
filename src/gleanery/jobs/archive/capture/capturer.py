"""One run's work: its spec made, its resources captured here and elsewhere."""

import copy
import functools
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gleanery.engine import frontier
from gleanery.fetch.browser import find_program
from gleanery.inputs.urllist import parse_url
from gleanery.jobs.archive import version_builder
from gleanery.jobs.archive.capture.captured_resources import CapturedResources
from gleanery.jobs.archive.capture.handler import first_request
from gleanery.jobs.archive.config import Config
from gleanery.jobs.archive.services.extension_points import Hooks
from gleanery.jobs.archive.services.memento import Memento, Ticket
from gleanery.jobs.archive.specs.spec import Resource, Spec, address
from gleanery.jobs.archive.version import Held, Version
from gleanery.jobs.archive.version_builder import Found
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import DefinitionError, MissingExtraError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.store import runs


class HaltedError(Exception):
    """The run was paused or stopped."""


class Capturer:
    def __init__(
        self,
        shelf: VersionStore,
        run: int,
        config: Config,
        points: Hooks,
        fetch: Callable[[], None],
    ) -> None:
        self._shelf, self._workspace, self._run = shelf, shelf.workspace, run
        self._config, self._points, self._fetch = config, points, fetch

    def derive(self, url: str, *, alone: bool = False) -> tuple[Spec, str]:
        """The spec proxy's, from the seed as it is captured now, and why that failed, if it did."""
        if made := self._recall("spec"):
            return Spec.parse(made), ""
        ((held, kept),) = self._capture({url: self._plan(Spec(), Resource(url)) | {"alone": alone}})
        text = self._shelf.text(shown := Version(Spec(), [held], kept, {}).shown(held.final_url))
        if shown is None or text is None:
            spec = Spec([Resource(url)])
        elif not (shown.mime == "text/plain" and (spec := _as_spec(text))):  # type: ignore[assignment]
            spec = self._points.spec_proxy(held.final_url, text, read=lambda made: Spec.parse(str(made)))
        for resource in spec.resources:  # it is cited as it was given
            resource.url = url if address(resource) == held.final_url else resource.url
        self._remember("spec", str(spec := replace(spec, timestamp="")))
        return spec, held.failure

    def archive(self, spec: Spec) -> tuple[Spec, list[Found]]:
        """The spec, with whatever the crawl queue added to it, and what became of each resource."""
        spec = copy.deepcopy(spec)
        queue = {address(one): one for one in self._points.crawl_queue(copy.deepcopy(spec), read=_resources)}
        listed = set(map(address, spec.resources))
        spec.resources += [one for url, one in queue.items() if url not in listed]
        services = {url: self._points.services_for(url) for url in queue}
        ours = {
            url: self._plan(spec, queue[url])
            for url in queue
            if not all(one.function for one in services[url])
        }
        found: dict[str, Found] = {url: (Held(url), []) for url in queue} | dict(
            zip(ours, self._capture(ours), strict=True)
        )
        for url, (held, _) in found.items():
            self._send(held)
            if not services[url]:
                held.failure = "no archiving service's pattern matches it"
            elif held.state == "archived":
                held.problems += [f"our own capture failed: {held.failure}"] * bool(held.failure)
                held.failure = ""
            elif not held.failure:
                held.failure, held.problems = "; ".join(held.problems or held.warnings), []
        for resource in spec.resources:
            if resource.meta and len(resource.meta) != 7:
                log.warning(
                    "%r after %s is taken for meta columns. In a URL, write a space as %%20.",
                    " ".join(resource.meta),
                    resource.url,
                )
            resource.meta = []
        return spec, [found.get(url) or (Held(url), []) for url in map(address, spec.resources)]

    def _plan(self, spec: Spec, resource: Resource) -> Json:
        """A resource's own properties outrank those of the whole spec."""
        depth, prefix, headless = (
            resource.get(key) or spec.get(key) for key in ("depth", "prefix", "headless")
        )
        plan: Json = {"headless": headless.lower() == "true" if headless else self._config.headless}
        return (
            plan
            | ({"depth": int(depth)} if depth else {})
            | ({"prefix": parse_url(prefix)} if prefix else {})
        )

    def _capture(self, plans: dict[str, Json]) -> list[Found]:
        workspace = self._workspace
        with workspace.store.write() as db:
            frontier.seed(
                db, runs.get(db, self._run), (first_request(url, plan) for url, plan in plans.items())
            )
        if any(plan["headless"] for plan in plans.values()):
            find_program()
        if plans:
            self._fetch()
        self._check()
        with workspace.store.read() as db:
            return list(map(CapturedResources(workspace, db, self._run).gather, plans))

    def _send(self, held: Held) -> None:
        """What a service has taken is remembered, so that a resumed run does not send it again."""
        for service in (one for one in self._points.services_for(held.url) if one.function):
            key = f"{service.name} {(service.subject or str)(held.url)}"
            if known := self._recall(key):
                version_builder.note(service, held, Memento(*known))
                continue
            self._check()
            ticket = Ticket(
                self._recall(f"{key} ticket") or "", functools.partial(self._remember, f"{key} ticket")
            )
            if not ticket.id:
                log.info("%s is sent to %s.", held.url, service.name)
            version_builder.ask(service.with_ticket(ticket) if service.subject else service, held)
            if service.name in held.copies:
                self._remember(key, held.copies[service.name])

    def _check(self) -> None:
        with self._workspace.store.read() as db:
            if not runs.may_go_on(db, self._run, time.time()):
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
        return bool(find_program())
    except MissingExtraError:
        return False


def _resources(given: Iterable[Resource | str]) -> list[Resource]:
    if found := [resource for one in given for resource in Spec.parse(str(one), "the crawl queue").resources]:
        return found
    raise ValueError("it is empty")


def _as_spec(text: str) -> Spec | None:
    try:
        return Spec.parse(text)
    except DefinitionError:
        return None
