"""A version in the format that the user asks for."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from types import MappingProxyType

from gleanery.export import text_formats
from gleanery.export.options import Export, replacing
from gleanery.jobs.archive import addresses, purging
from gleanery.jobs.archive.config import is_base_url, persistent_url
from gleanery.jobs.archive.exports import citations, site, wacz
from gleanery.jobs.archive.exports.site import INDEX, WACZ, StaticSite
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.errors import InputError, NotFoundError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.store import runs
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import Workspace, disk_errors

_COLUMNS = ("url", "label", "state", "reason", "final_url", "title", "date", "view")
_GENERATOR_TAG = '<meta name="generator" content="gleanery">'  # an index without it is the user's own


@dataclass(frozen=True)
class ArchiveExport(Export):
    """An export of one version of a micro archive."""

    formats = ("jsonl", "csv", "spec", "analysis", "wacz", "site", *citations.STYLES)
    suffixes = MappingProxyType({"txt": "spec", "bib": "bibtex", "json": "csl-json", "html": "robust-links"})

    archive: str | None = None
    base_url: str | None = None

    def expected_runs(self, workspace: Workspace) -> set[int]:
        """Return the version's run and, unless the user chose the version, a later one that has made none."""
        with workspace.store.read() as db:
            is_removed = runs.get(db, self.newest).config.get(purging.REMOVED)
        expected = set() if self.archive or is_removed else {self.newest}
        with contextlib.suppress(NotFoundError):  # which `write` reports, after the warning that explains it
            expected.add(VersionStore(workspace).find(self.archive, self.run).run)
        return expected

    def write(self, workspace: Workspace) -> None:
        if self.base_url and not is_base_url(self.base_url):
            raise InputError("--base-url is not a web address. Write it like https://example.org/archives/.")
        versions = VersionStore(workspace)
        entry = versions.find(self.archive, self.run)
        if self.format == "site":
            if self.file is None:
                raise InputError("a site is a folder. Name one after the workspace.")
            return _write_site(versions, entry, self.base_url or "", self.file)
        static_site = _site_at(versions, entry, self.base_url or "")
        with self.open() as file:
            if self.format == "wacz":
                if file.isatty():
                    raise InputError("WACZ is not for a terminal. Name a file after the workspace.")
                wacz.write(versions, static_site.version, file)
            elif self.format == "jsonl":
                text_formats.write_jsonl(file, _resources(static_site))
            elif self.format == "csv":
                text_formats.write_csv(
                    file, _COLUMNS, ([row[key] or "" for key in _COLUMNS] for row in _resources(static_site))
                )
            elif self.format == "analysis":
                text_formats.write_jsonl(file, [static_site.version.analysis])
            elif self.format == "spec":
                file.write(str(static_site.version.spec).encode())
            else:
                file.write(citations.STYLES[self.format][2](static_site.cited).encode())
                _warn_of_address(static_site, with_views=self.format == "robust-links")
                if self.format != "robust-links" and (guess := static_site.cited.guessed_names):
                    log.info("%s.", guess)
        return None


def _resources(static_site: StaticSite) -> Iterator[Json]:
    """Yield the row of each resource, for JSON Lines and CSV."""
    version = static_site.version
    for resource, result in zip(version.spec.resources, version.results, strict=True):
        time = version.time_of(result)
        shown = version.capture_to_show(result.final_url)
        yield {
            "archive": version.id,
            "archive_url": static_site.url,
            "url": result.url,
            "label": resource.label,
            "state": result.state,
            "reason": result.failure or None,
            "final_url": result.final_url or None,
            "title": shown and shown.title,
            "date": time and iso(time),
            "distance": time and round(time - version.time),
            "view": time and static_site.cited.views[result.url],
            "copies": {name: copy._asdict() for name, copy in result.copies.items()},
            "warnings": [*result.problems, *result.warnings],
            "checks": list(map(asdict, static_site.checks_of(result))),
            "captures": static_site.captures(result),
        }


def _site_at(versions: VersionStore, entry: ArchiveEntry, base_url: str) -> StaticSite:
    """Return a version's files as they are at a base URL or, if that is empty, at its own address."""
    return StaticSite(versions, entry, base_url and persistent_url(base_url, entry.id))


def _warn_of_address(static_site: StaticSite, *, with_views: bool) -> None:
    if warning := static_site.cited.warning(with_views=with_views):
        log.warning("%s. Say where it is published with --base-url.", warning)


def _write_site(versions: VersionStore, entry: ArchiveEntry, given_url: str, folder: Path) -> None:
    """Write a version into a subfolder named by its id, so that `folder` can be served at the base URL."""
    base_url = given_url or addresses.base_url_of(entry)
    static_site = _site_at(versions, entry, base_url)
    with disk_errors(folder):
        _write_version(versions, static_site, folder / entry.id)
        held = [other for other in versions.entries() if (folder / other.id).is_dir()]
        if not (folder / INDEX).exists() or _GENERATOR_TAG.encode() in (folder / INDEX).read_bytes():
            with replacing(folder / INDEX) as file:
                file.write(site.render_index(held).encode())
        if not given_url and len(set(filter(None, map(addresses.base_url_of, held)))) > 1:
            log.warning("%s holds versions for several base URLs. Give the true one as --base-url.", folder)
        elif given_url and not addresses.is_loopback(given_url):  # a preview on this machine moves nothing
            _move_to(versions, held, given_url, folder)
    served = f", to be served as {persistent_url(base_url, entry.id)}" if base_url else ""
    log.info("its report is %s%s", folder / entry.id / INDEX, served)
    _warn_of_address(static_site, with_views=True)


def _move_to(versions: VersionStore, held: list[ArchiveEntry], base_url: str, folder: Path) -> None:
    """Make all the versions in a site cite its base URL, both in their files and in later exports."""
    for entry in held:
        if not _has_citations(static_site := _site_at(versions, entry, base_url), folder / entry.id):
            _write_version(versions, static_site, folder / entry.id)
            log.info("version %s is written again, since its citations have changed.", entry.id[:SHORT])
    try:
        for entry in held:
            addresses.set_base_url(versions, entry, base_url)
    except WorkspaceError as error:
        log.warning("later citations need --base-url too, since it cannot be stored: %s", error)


def _write_version(versions: VersionStore, static_site: StaticSite, subfolder: Path) -> None:
    (subfolder / site.FILES).mkdir(parents=True, exist_ok=True)
    with replacing(subfolder / WACZ) as file:
        wacz.write(versions, static_site.version, file)
    static_site.write(subfolder)


def _has_citations(static_site: StaticSite, subfolder: Path) -> bool:
    """Return whether a folder holds a version's citations as they would be written now."""
    return all(
        (subfolder / name).is_file() and (subfolder / name).read_bytes() == write(static_site.cited).encode()
        for _, name, write in citations.STYLES.values()
    )
