"""The links of a saved version, and its deposit with a persistence provider such as Zenodo."""

import tempfile
from dataclasses import replace
from pathlib import Path

from gleanery.export.text_formats import shell
from gleanery.jobs.archive import version_builder
from gleanery.jobs.archive.config import BASE_URL, LoadedConfig, persistent_url
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.report import ArchiveReport, report_of
from gleanery.jobs.archive.services import zenodo
from gleanery.jobs.archive.services.extension_points import Hook, Hooks
from gleanery.jobs.archive.services.memento import Ticket
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.errors import ServiceError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import disk_errors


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
    return shelf.link(entry, {"url": url, name: url, "owed": "", "deposited": True})


def update_links(
    shelf: VersionStore, entry: ArchiveEntry, loaded: LoadedConfig, points: Hooks
) -> ArchiveEntry:
    """An earlier version, with any base and viewer that are given now. The URL of a deposit stays."""
    links: Json = {}
    if loaded.config.base_url != BASE_URL and not entry.links.get("deposited"):
        links["url"] = persistent_url(loaded.config.base_url, entry.id)
    if points.viewer.function:
        links["views"] = version_builder.views(points, shelf.version(entry.id))
    return shelf.link(entry, links) if links else entry


def deposit_and_report(shelf: VersionStore, entry: ArchiveEntry, provider: Hook) -> ArchiveReport:
    """Deposit a complete version if there is a provider, and return its report with any failure of that."""
    report = report_of(shelf.workspace, entry.run, shelf.version(entry.id))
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
