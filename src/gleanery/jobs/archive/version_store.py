"""The versions in a workspace. Each is saved once, and never changed."""

import functools
import math
from collections.abc import Iterator

import webencodings

from gleanery.engine import safe_display
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Kind, Version, VersionCapture, fingerprint_of, sha256
from gleanery.model.capture import Capture
from gleanery.model.errors import NotFoundError, WorkspaceError
from gleanery.model.request import Json
from gleanery.store import archives, captures
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db
from gleanery.warc import records
from gleanery.workspace.folder import Workspace

SHORT = 12  # the number of an id's digits that are shown to people


class VersionStore:
    """Saves, finds and reads a workspace's versions. `version(id)` returns a whole one, from a cache."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.version = functools.lru_cache(maxsize=8)(self._version)

    def entries(self) -> list[ArchiveEntry]:
        """Return the entry of every version, oldest first."""
        with self.workspace.store.read() as db:
            return archives.list_all(db)

    def entry(self, archive: str) -> ArchiveEntry | None:
        """Return the entry of the version with exactly this id, or None."""
        with self.workspace.store.read() as db:
            return archives.get(db, archive)

    def find(self, name: str | None = None, run: int | None = None) -> ArchiveEntry:
        """Return the entry whose id starts with `name`, or that `run` made, or else the newest.

        Raises NotFoundError if there is none, or if `name` fits several.
        """
        prefix = (name or "").strip().lower()
        matches = [
            entry for entry in self.entries() if entry.id.startswith(prefix) and run in (None, entry.run)
        ]
        if not matches or (prefix and len(matches) > 1):
            asked = f" {name!r}" if name else f" from run {run}" if run else ""
            how_many = "more than one" if matches else "no"
            raise NotFoundError(
                f"{self.workspace.folder}: holds {how_many} archive{asked}. See gleanery archives."
            )
        return matches[-1]

    def save(
        self, db: Db, version: Version, run: int, source: str, links: Json, *, is_new: bool
    ) -> ArchiveEntry:
        """Save a version as the next of its series, unless it is saved already, and return its entry.

        `is_new` says that it was just captured and not looked up, so that it follows all other versions
        whatever the clock says.
        """
        if known := archives.get(db, version.id):
            return known
        earlier = self._earlier(db, version, source, math.inf if is_new else version.time)
        series, number = (earlier.series, earlier.number + 1) if earlier else (version.id, 1)
        # A URL that is listed twice counts once.
        states = list({result.url: result.state for result in version.results}.values())
        summary = (source, version.title, version.spec.timestamp, len(states), states.count("failed"), links)
        entry = ArchiveEntry(version.id, run, series, number, *summary)
        times = {fingerprint_of(key): capture.time for key, capture in version.responses.items()}
        archives.add(db, entry, version.manifest, times)
        return entry

    def link(self, entry: ArchiveEntry, links: Json) -> ArchiveEntry:
        """Add to the links that say where a version is published, and return its updated entry."""
        with self.workspace.store.write() as db:
            links = (archives.get(db, entry.id) or entry).links | links
            archives.set_links(db, entry.id, links)
        return entry._replace(links=links)

    def ids_by_capture_time(self, fingerprint: int) -> dict[float, str]:
        """Return the ids of the versions that have a response to a request, by the time of its capture."""
        with self.workspace.store.read() as db:
            return archives.versions_by_capture_time(db, fingerprint)

    def stored(self, capture: VersionCapture) -> captures.StoredCapture:
        """Return the store's row for a capture."""
        with self.workspace.store.read() as db:
            return captures.by_id(db, [capture.id])[capture.id]

    def load(self, capture: VersionCapture) -> Capture:
        """Read a capture from its WARC file."""
        return self.workspace.load(self.stored(capture))

    def text(self, capture: VersionCapture | None) -> str | None:
        """Return the decoded body of a page or of a small text file, and None for anything else."""
        if capture is None:
            return None
        is_page = capture.kind in (Kind.PAGE, Kind.RENDERING)
        is_plain = capture.mime.startswith("text/") or capture.mime.endswith(("json", "xml"))
        if not (is_page or (is_plain and capture.size < safe_display.MAX_MARKUP / 50)):
            return None
        loaded = self.load(capture)
        encoding = safe_display.page_of(loaded).encoding if is_page else loaded.head.charset or ""
        return str(
            webencodings.decode(safe_display.content_of(loaded), webencodings.lookup(encoding) or "utf-8")[0]
        )

    def problems(self) -> Iterator[str]:
        """Yield a sentence for each manifest or capture that does not match its hash."""
        verified: set[VersionCapture] = set()
        for entry in self.entries():
            if (version := self.version(entry.id)).id != entry.id:
                yield f"archive {entry.id[:SHORT]}: its manifest does not match its id."
            for capture in set(version.captures) - verified:
                try:
                    if sha256(records.block(self.load(capture))) == capture.sha256:
                        verified.add(capture)
                        continue
                except (WorkspaceError, KeyError):
                    pass
                yield f"archive {entry.id[:SHORT]}: its capture of {capture.url} is missing or changed."

    def _version(self, archive: str) -> Version:
        with self.workspace.store.read() as db:
            return Version.parse(archives.manifest(db, archive))

    def _earlier(self, db: Db, version: Version, source: str, until: float) -> ArchiveEntry | None:
        """Return the latest version of the series that `version` continues, or None.

        Two versions are of one series if they have the same title, or the same URLs, or the same source and
        some URL in common. Only a version from before `until` can decide that.
        """
        entries = archives.list_all(db)
        new_urls = {result.url for result in version.results}
        before = [entry for entry in entries if time_of(entry.timestamp) <= until]
        for entry in sorted(before, key=lambda entry: (time_of(entry.timestamp), entry.run), reverse=True):
            is_same = bool(version.spec.get("title")) and entry.title.casefold() == version.title.casefold()
            if not is_same and (entry.source == source or entry.resources == len(new_urls)):
                old_urls = {result.url for result in Version.parse(archives.manifest(db, entry.id)).results}
                is_same = old_urls == new_urls or (entry.source == source and bool(old_urls & new_urls))
            if is_same:
                return [other for other in entries if other.series == entry.series][-1]
        return None
