"""A version in the format that the user asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from gleanery.export import text_formats
from gleanery.export.options import Export, replacing
from gleanery.jobs.archive.config import is_base, persistent_url
from gleanery.jobs.archive.exports import citations, site, wacz
from gleanery.jobs.archive.exports.site import INDEX, WACZ, StaticSite
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.workspace.folder import Workspace, disk_errors

_COLUMNS = ("url", "label", "state", "reason", "final_url", "title", "date", "view")
_OURS = '<meta name="generator" content="gleanery">'


@dataclass(frozen=True)
class ArchiveExport(Export):
    """An export of one version of a micro archive."""

    formats = ("jsonl", "csv", "spec", "analysis", "wacz", "site", *citations.STYLES)
    suffixes = MappingProxyType({"txt": "spec", "bib": "bibtex", "json": "csl-json", "html": "robust-links"})

    archive: str | None = None
    base_url: str | None = None

    @property
    def is_of_newest_run(self) -> bool:
        return not self.archive

    def write(self, workspace: Workspace) -> None:
        if self.base_url and not is_base(self.base_url):
            raise InputError("--base-url is not a web address. Write it like https://example.org/archives/.")
        shelf = VersionStore(workspace)
        entry = shelf.find(self.archive, self.run)
        chosen = StaticSite(shelf, entry, persistent_url(self.base_url, entry.id) if self.base_url else "")
        if self.format == "site":
            if self.file is None:
                raise InputError("a site is a folder. Name one after the workspace.")
            return _write_site(shelf, chosen, self.file)
        with self.open() as file:
            if self.format == "wacz":
                if file.isatty():
                    raise InputError("WACZ is not for a terminal. Name a file after the workspace.")
                wacz.write(shelf, chosen.version, file)
            elif self.format == "jsonl":
                text_formats.write_jsonl(file, _resources(chosen))
            elif self.format == "csv":
                text_formats.write_csv(
                    file, _COLUMNS, ([one[key] or "" for key in _COLUMNS] for one in _resources(chosen))
                )
            elif self.format == "analysis":
                text_formats.write_jsonl(file, [chosen.version.analysis])
            elif self.format == "spec":
                file.write(str(chosen.version.spec).encode())
            else:
                file.write(citations.STYLES[self.format][2](chosen.cited).encode())
        return None


def _resources(chosen: StaticSite) -> Iterator[Json]:
    version = chosen.version
    for resource, held in zip(version.spec.resources, version.held, strict=True):
        time, shown = version.time_of(held), version.shown(held.final_url)
        yield {
            "archive": version.id,
            "archive_url": chosen.url,
            "url": held.url,
            "label": resource.label,
            "state": held.state,
            "reason": held.failure or None,
            "final_url": held.final_url or None,
            "title": shown and shown.title,
            "date": time and iso(time),
            "distance": time and round(time - version.time),
            "view": time and chosen.cited.views[held.url],
            "copies": {name: copy._asdict() for name, copy in held.copies.items()},
            "warnings": [*held.problems, *held.warnings],
            "captures": chosen.captures(held),
        }


def _write_site(shelf: VersionStore, chosen: StaticSite, folder: Path) -> None:
    """Into a folder of the version's id, so that `folder` is what is served at the base URL."""
    home = folder / chosen.version.id
    with disk_errors(folder):
        (home / site.FILES).mkdir(parents=True, exist_ok=True)
        with replacing(home / WACZ) as file:
            wacz.write(shelf, chosen.version, file)
        for path in reversed(list(chosen.paths())):  # the report last, so that it never leads nowhere
            with replacing(home / path) as file:
                file.writelines(shown.chunks if (shown := chosen.read(path)) else ())
        if not (folder / INDEX).exists() or _OURS.encode() in (folder / INDEX).read_bytes():
            with replacing(folder / INDEX) as file:
                file.write(
                    site.listing(one for one in shelf.entries() if (folder / one.id).is_dir()).encode()
                )
    log.info("its report is %s, to be served as %s", home / INDEX, chosen.url)
