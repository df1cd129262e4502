"""The links of a saved version, and its deposit with a persistence provider such as Zenodo."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive import addresses, version_builder
from gleanery.jobs.archive.config import BASE_URL, LoadedConfig
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.report import ArchiveReport, report_of
from gleanery.jobs.archive.services import zenodo
from gleanery.jobs.archive.services.extension_points import Hook, Hooks
from gleanery.jobs.archive.services.memento import RemoteJob
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.errors import ServiceError
from gleanery.model.progress import log
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import disk_errors

PENDING_DEPOSIT = "owed"  # the key in a version's links that names a provider that is yet to get it


def deposit(versions: VersionStore, entry: ArchiveEntry, provider: Hook) -> ArchiveEntry:
    """Send a version to a persistence provider, unless that has it already, and return its new entry.

    A test DOI is noted with a warning, and is never cited. Raises ServiceError.
    """
    if provider.function is None:
        return entry
    name, version = provider.name, versions.version(entry.id)
    client = provider.function if isinstance(provider.function, zenodo.Zenodo) else None
    if client:
        name = f"{name} {client.service.url}"  # its sandbox gives other DOIs
        remote_job = RemoteJob(
            entry.links.get(f"{name} draft", ""), lambda draft: versions.link(entry, {f"{name} draft": draft})
        )
        provider = provider._replace(function=partial(client, version=version, remote_job=remote_job))
    if name not in entry.links:
        with disk_errors(versions.workspace.folder), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{entry.id}.wacz")
            with path.open("wb") as file:
                wacz.write(versions, version, file)
            url = provider(Spec.parse(str(version.spec)), path, read=version_builder.web_address)
        entry = addresses.add_deposit(versions, entry, url, {name: url, PENDING_DEPOSIT: ""})
    if addresses.is_test_doi(url := entry.links[name]):
        record = f" The record is at {client.record_url(entry.links[f'{name} draft'])}" if client else ""
        log.warning(
            "%s is a test DOI, which leads nowhere, so citations do not use it.%s",
            addresses.doi_of(url),
            record,
        )
    elif url != entry.links["url"]:
        log.info("%s keeps it at %s. Citations go on using its earlier address.", provider.name, url)
    return entry


def update_links(
    versions: VersionStore, entry: ArchiveEntry, loaded: LoadedConfig, hooks: Hooks
) -> ArchiveEntry:
    """Apply the configured base URL and viewer to a saved version, and return its new entry.

    A version that was deposited keeps the URL of its deposit.
    """
    if loaded.config.base_url != BASE_URL:
        entry = addresses.set_base_url(versions, entry, loaded.config.base_url)
    if hooks.viewer.function:
        return versions.link(entry, {"views": version_builder.viewer_urls(hooks, versions.version(entry.id))})
    return entry


def deposit_and_report(versions: VersionStore, entry: ArchiveEntry, provider: Hook) -> ArchiveReport:
    """Deposit a complete version if there is a provider, and return a report with any failure."""
    report = report_of(versions.workspace, entry.run, versions.version(entry.id))
    flag = "--zenodo" if isinstance(provider.function, zenodo.Zenodo) else "--config FILE"
    command = f"gleanery deposit {shell_quote(versions.workspace.folder)} {entry.id[:SHORT]} {flag}"
    if provider.function and not report.ok:
        log.warning(
            "the version is incomplete, so %s did not get it. To send it as it is: %s", provider.name, command
        )
    elif provider.function:
        try:
            entry = deposit(versions, entry, provider)
        except ServiceError as error:
            report = replace(report, state="incomplete", problems=[f"{error}. To try again: {command}"])
    report = replace(report, name=entry.name, reason=entry.reason)
    return replace(report, id=entry.id, url=entry.links["url"], number=entry.number)
