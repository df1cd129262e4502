"""`gleanery.archive`, which opens a run and executes it, and the making of a spec from a URL."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gleanery.inputs.access import Access
from gleanery.jobs import driver
from gleanery.jobs.archive import config as configuration
from gleanery.jobs.archive import identity, publication, startup
from gleanery.jobs.archive.config import LoadedConfig
from gleanery.jobs.archive.job import ArchiveExecution
from gleanery.jobs.archive.publication import PENDING_DEPOSIT
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.jobs.archive.services import zenodo
from gleanery.jobs.archive.services.extension_points import Hook, Resolver
from gleanery.jobs.archive.specs.dict_spec import spec_of
from gleanery.jobs.archive.specs.spec import Spec, time_of
from gleanery.jobs.archive.startup import ArchiveRequest, SpecSource
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.errors import ServiceError
from gleanery.model.progress import Progress, log
from gleanery.store import archives, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import Workspace


def archive(
    spec: SpecSource | Mapping[str, Any],
    output: str | os.PathLike[str] = "output",
    *,
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    new_run: bool = False,
    into: str | None = None,
    proxy: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> ArchiveReport:
    """Archive a spec, its text, its dict, its file, a `?spec=` link, or the URL to make a spec from.

    `config` is a file or a dict of options, which `options` outrank. Unless `new_run` is set, a spec with a
    timestamp is not captured: its URLs are looked up in the workspace and any configured archive.
    The same call again resumes an unfinished run, or adds a version. `into` names the archive that gets
    the version, which is otherwise told from the spec.
    """
    name = identity.read_name(into)
    request = startup.read_request(spec_of(spec) if isinstance(spec, Mapping) else spec, new_run=new_run)
    if isinstance(config, Mapping):
        given = (*config.items(), *options.items())
        config, options = None, {str(key): value for key, value in given if value is not None}
    loaded = configuration.load(Path(config) if config else None, options)
    hooks = Resolver(loaded, proxy).resolve()
    Access(proxy=proxy).read()  # bad options are refused before a workspace is made
    provider = hooks.persistence_provider
    if isinstance(provider.function, zenodo.Zenodo):
        zenodo.creators(Spec.parse(request.text or request.source))
    with Workspace(Path(output), create=True) as workspace:
        versions = VersionStore(workspace)
        entry = _saved_version(versions, request) if request.timestamp and request.text else None
        if not entry and not startup.starts_over(request, new_run):
            entry = _unfinished_deposit(versions, request, provider)
        if entry:
            entry = publication.update_links(versions, entry, loaded, hooks)
            report = publication.deposit_and_report(versions, entry, provider)
        else:
            run = driver.start(
                workspace,
                lambda db: startup.open_run(
                    workspace, db, request, loaded, proxy, new_run=new_run, into=name
                ),
            )
            report = driver.execute(ArchiveExecution(workspace, run, loaded, proxy, hooks), progress)
        if name and (saved := versions.entry(report.id)) and saved.name.casefold() != name.casefold():
            log.warning(
                "%s was saved before, and stays in %s. To move it, use gleanery regroup.",
                saved.id[:SHORT],
                saved.name,
            )
        return report


def spec_from_url(
    url: str, loaded: LoadedConfig, proxy: str | None, private_hosts: Sequence[str] | None = None
) -> Spec:
    """Return the spec that `archive` would make from a URL. Only that page is fetched, and it is not kept.

    If `private_hosts` is given, it lists the only private hosts that may be reached.
    """
    request = startup.read_request(url, new_run=False)
    if request.text:
        return replace(Spec.parse(request.text), timestamp=request.timestamp)
    with (
        tempfile.TemporaryDirectory() as folder,
        Workspace(Path(folder), create=True, force_sqlite=True) as workspace,
    ):
        run_spec = startup.run_spec(request, loaded, proxy)
        if private_hosts is not None:
            run_spec = run_spec._replace(settings=replace(run_spec.settings, private=list(private_hosts)))
        run = driver.start(workspace, lambda db: driver.open_run(db, run_spec))
        execution = ArchiveExecution(workspace, run, loaded, proxy)
        spec, failure = execution.capturer(lambda: driver.fetch(execution)).derive(request.source, alone=True)
    if failure:
        raise ServiceError(f"{request.source} failed: {failure}.")
    return replace(spec, timestamp=request.timestamp)


def _saved_version(versions: VersionStore, request: ArchiveRequest) -> ArchiveEntry | None:
    """Return the saved version whose enriched spec is the request's text, unless it holds only failures."""
    candidates = (
        entry for entry in versions.entries() if time_of(entry.timestamp) == time_of(request.timestamp)
    )
    match = next(
        (entry for entry in candidates if str(versions.version(entry.id).spec) == request.text), None
    )
    return match if match and (not match.failed or versions.version(match.id).captures) else None


def _unfinished_deposit(
    versions: VersionStore, request: ArchiveRequest, provider: Hook
) -> ArchiveEntry | None:
    """Return the request's last version if its deposit was interrupted, or None.

    That deposit must be finished, since a new version in its place could get a second DOI.
    """
    with versions.workspace.store.read() as db:
        entries = [
            entry
            for entry in archives.list_all(db)
            if ArchiveRequest.of_run(runs.get(db, entry.run)) == request
        ]
    return next((entry for entry in entries[-1:] if entry.links.get(PENDING_DEPOSIT) == provider.name), None)
