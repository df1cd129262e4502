"""An archive from its arguments to its report."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gleanery.engine import frontier
from gleanery.engine.worker import WorkerConfig
from gleanery.export.text_formats import shell
from gleanery.inputs.access import Access
from gleanery.jobs.archive import config as configuration
from gleanery.jobs.archive import startup, version_builder
from gleanery.jobs.archive.capture.capturer import Capturer, HaltedError, assignment
from gleanery.jobs.archive.capture.handler import SCOPE
from gleanery.jobs.archive.config import BASE_URL, LoadedConfig, persistent_url
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.services import zenodo
from gleanery.jobs.archive.services.extension_points import Hook, Hooks, Resolver
from gleanery.jobs.archive.services.memento import Ticket
from gleanery.jobs.archive.specs.spec import Spec, address, time_of, timestamp_of
from gleanery.jobs.archive.startup import ArchiveRequest, Given
from gleanery.jobs.archive.version import Version
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.errors import InputError, ServiceError
from gleanery.model.progress import Progress, log
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import archives, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import Workspace, disk_errors

Watcher = Callable[[Progress], None]


@dataclass(frozen=True, slots=True)
class ArchiveReport:
    """A run that was paused or stopped, or a look-up that found nothing, has made no version."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    id: str = ""
    url: str = ""  # the persistent one
    number: int = 0  # among the versions of the same thing
    spec: Spec | None = None  # enriched
    analysis: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # each resource's reason
    problems: list[str] = field(default_factory=list)  # with services that were asked for
    warnings: list[str] = field(default_factory=list)
    distances: dict[str, float] = field(default_factory=dict)  # in seconds, of each capture from the anchor

    @property
    def ok(self) -> bool:
        return self.state == runs.State.DONE


def archive(
    spec: Given,
    output: str | os.PathLike[str] = "output",
    *,
    config: str | os.PathLike[str] | None = None,
    new_run: bool = False,
    proxy: str | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> ArchiveReport:
    """Archive a spec, its text, its file, a `?spec=` link, or the URL to make a spec from.

    `options` are those of the configuration file, and outrank it. A spec with a timestamp is looked
    up, unless `new_run` is set. The same call again resumes an unfinished run, or adds a version.
    """
    order = startup.read_request(spec, new_run=new_run)
    loaded = configuration.load(Path(config) if config else None, options)
    points = Resolver(loaded, proxy).points()
    Access(proxy=proxy).read()
    provider = points.persistence_provider
    if isinstance(provider.function, zenodo.Zenodo):
        zenodo.creators(Spec.parse(order.text or order.source))
    with Workspace(Path(output), create=True) as workspace:
        shelf = VersionStore(workspace)
        entry = _known(shelf, order) if order.timestamp and order.text else None
        if not entry and not startup.starts_over(order, new_run):
            entry = _owed(shelf, order, provider)
        if entry:
            return _finish(shelf, _relinked(shelf, entry, loaded, points), provider)
        number = startup.open_run(workspace, order, loaded, proxy, new_run=new_run)
        return _work(shelf, number, order, loaded, points, proxy, progress)


def derive(url: str, loaded: LoadedConfig, proxy: str | None, private: Sequence[str] | None = None) -> Spec:
    """The spec that `archive` would make from a URL. Only that page is fetched, and it is not kept.

    With `private`, those are the only private hosts that it may reach.
    """
    order = startup.read_request(url, new_run=False)
    if order.text:
        return replace(Spec.parse(order.text), timestamp=order.timestamp)
    points, secrets = Resolver(loaded, proxy).points(), Access(proxy=proxy).read()
    with (
        tempfile.TemporaryDirectory() as folder,
        Workspace(Path(folder), create=True, private=True) as workspace,
    ):
        with workspace.store.write() as db:
            run = runs.get(db, startup.create_run(db, order, loaded, proxy))
            if private is not None:
                runs.manage(db, run.id, replace(run.settings, private=list(private)))
        capturing = Capturer(VersionStore(workspace), run.id, loaded.config, points, secrets, None)
        made, failure = capturing.derive(order.source, alone=True)
    if failure:
        raise ServiceError(f"{order.source} failed: {failure}.")
    return replace(made, timestamp=order.timestamp)


def resume(workspace: Workspace, run: runs.Run, progress: Watcher | None) -> ArchiveReport:
    """Carry on with a run from what the store holds."""
    loaded, proxy = _stored(run)
    points = Resolver(loaded, proxy).points()
    workspace.attend(run.id)
    with workspace.store.write() as db:
        runs.set_state(db, run.id, runs.State.RUNNING)
    return _work(
        VersionStore(workspace),
        run.id,
        ArchiveRequest(**run.config["order"]),
        loaded,
        points,
        proxy,
        progress,
    )


def assign(workspace: Workspace, run: runs.Run) -> WorkerConfig:
    """A worker's part, from what the store holds."""
    loaded, proxy = _stored(run)
    return assignment(
        workspace, run.id, loaded.config, Access(proxy=proxy).read(), [{"headless": loaded.config.headless}]
    )


def _stored(run: runs.Run) -> tuple[LoadedConfig, str | None]:
    if (stored := run.config["options"]) is None:
        raise InputError(f"run {run.id} was given Python functions. Resume it with its own call.")
    proxy = Access.of_reference(run.id, run.config["access"]).proxy
    return replace(configuration.load(None, stored["values"]), folder=Path(stored["folder"])), proxy


def deposit(shelf: VersionStore, entry: ArchiveEntry, provider: Hook) -> ArchiveEntry:
    """Hand a version to a persistence provider, unless that has it already. Raises ServiceError."""
    name, version = provider.name, shelf.version(entry.id)
    if isinstance(own := provider.function, zenodo.Zenodo):
        name = f"{name} {own.service.url}"  # its sandbox gives other DOIs
        key = f"{name} draft"
        ticket = Ticket(entry.links.get(key, ""), lambda draft: shelf.link(entry, {key: draft}))
        provider = provider.with_ticket(ticket)
    if provider.function is None or name in entry.links:
        return entry
    with disk_errors(shelf.workspace.folder), tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, f"{entry.id}.wacz")).open("wb") as file:
            wacz.write(shelf, version, file)
        url = provider(Spec.parse(str(version.spec)), path, read=version_builder.web_address)
    return shelf.link(entry, {"url": url, name: url, "owed": ""})


@retry_while_unavailable
def _work(
    shelf: VersionStore,
    number: int,
    order: ArchiveRequest,
    loaded: LoadedConfig,
    points: Hooks,
    proxy: str | None,
    progress: Watcher | None,
) -> ArchiveReport:
    workspace = shelf.workspace
    capturing = Capturer(shelf, number, loaded.config, points, Access(proxy=proxy).read(), progress)
    try:
        spec, failure = (
            (Spec.parse(order.text), "")
            if order.text
            else capturing.derive(order.source, alone=bool(order.timestamp))
        )
        if failure and order.timestamp:
            log.warning("%s failed: %s", order.source, failure)
        if order.timestamp:
            if any(service.function for _, service in points.archiving_services):
                log.warning("a spec with a @timestamp is looked up, so nothing is sent. See --new-run.")
            found = [
                version_builder.look_up(shelf, points, address(one), order.timestamp)
                for one in spec.resources
            ]
        else:
            spec, found = capturing.archive(spec)
    except HaltedError:
        with workspace.store.read() as db:
            return ArchiveReport(workspace.folder, number, runs.get(db, number).state.value)
    with workspace.store.read() as db:
        run = runs.get(db, number)
    version = version_builder.assemble(
        shelf, points, replace(spec, timestamp=order.timestamp or timestamp_of(run.started)), found
    )
    links = {
        "url": persistent_url(loaded.config.base_url, version.id),
        "views": version_builder.views(points, version),
    }
    report = _report(workspace, number, version)
    if points.persistence_provider.function and report.ok:
        links["owed"] = points.persistence_provider.name
    is_empty = bool(order.timestamp) and len(report.failed) == len({held.url for held in version.held})
    with workspace.store.write() as db:
        entry = (
            None
            if is_empty
            else shelf.save(db, version, number, order.source, links, is_new=not order.timestamp)
        )
        runs.set_config(db, number, run.config | {"archive": entry and entry.id})
        frontier.leave(db, run, [SCOPE], "its site kept refusing requests")
        reason = (
            f"{count(len(report.failed), 'resource')} failed"
            if report.failed
            else "; ".join(report.problems[:1])
        )
        runs.set_state(db, number, runs.State(report.state), reason)
    if entry and entry.run != number and not run.managed:  # a server's base is only its own address
        entry = _relinked(shelf, entry, loaded, points)
    return _finish(shelf, entry, points.persistence_provider) if entry else report


def _known(shelf: VersionStore, order: ArchiveRequest) -> ArchiveEntry | None:
    """The version whose enriched spec this is."""
    same = (entry for entry in shelf.entries() if time_of(entry.timestamp) == time_of(order.timestamp))
    found = next((entry for entry in same if str(shelf.version(entry.id).spec) == order.text), None)
    return found if found and (not found.failed or shelf.version(found.id).captures) else None


def _owed(shelf: VersionStore, order: ArchiveRequest, provider: Hook) -> ArchiveEntry | None:
    """This order's last version, if its deposit broke off. A new one in its place could get a second DOI."""
    with shelf.workspace.store.read() as db:
        same = [
            one
            for one in archives.every(db)
            if ArchiveRequest(**runs.get(db, one.run).config["order"]) == order
        ]
    return next((entry for entry in same[-1:] if entry.links.get("owed") == provider.name), None)


def _relinked(shelf: VersionStore, entry: ArchiveEntry, loaded: LoadedConfig, points: Hooks) -> ArchiveEntry:
    """An earlier version, with any base and viewer that are given now. The URL of a deposit stays."""
    links: Json = {}
    is_deposited = list(entry.links.values()).count(entry.links["url"]) > 1  # also under its provider's name
    if loaded.config.base_url != BASE_URL and not is_deposited:
        links["url"] = persistent_url(loaded.config.base_url, entry.id)
    if points.viewer.function:
        links["views"] = version_builder.views(points, shelf.version(entry.id))
    return shelf.link(entry, links) if links else entry


def _finish(shelf: VersionStore, entry: ArchiveEntry, provider: Hook) -> ArchiveReport:
    report = _report(shelf.workspace, entry.run, shelf.version(entry.id))
    where = "--zenodo" if isinstance(provider.function, zenodo.Zenodo) else "--config FILE"
    again = f"gleanery deposit {shell(shelf.workspace.folder)} {entry.id[:SHORT]} {where}"
    if provider.function and not report.ok:
        log.warning("it is incomplete, so %s did not get it. To send it as it is: %s", provider.name, again)
    elif provider.function:
        try:
            entry = deposit(shelf, entry, provider)
        except ServiceError as error:
            report = replace(report, state="incomplete", problems=[f"{error}. To try again: {again}"])
    return replace(report, id=entry.id, url=entry.links["url"], number=entry.number)


def _report(workspace: Workspace, run: int, version: Version) -> ArchiveReport:
    held = list({one.url: one for one in version.held}.values())
    failed = {one.url: one.failure for one in held if one.state == "failed"}
    problems = [f"{one.url}: {problem}" for one in held for problem in one.problems]
    return ArchiveReport(
        workspace.folder,
        run,
        "incomplete" if failed or problems else "done",
        spec=version.spec,
        analysis=version.analysis,
        failed=failed,
        problems=problems,
        warnings=list(
            dict.fromkeys(
                w if w.startswith("http") else f"{one.url}: {w}" for one in held for w in one.warnings
            )
        ),
        distances={
            one.url: time - version.time for one in held if (time := version.time_of(one)) is not None
        },
    )
