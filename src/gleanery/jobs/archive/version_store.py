"""A workspace's versions: saved once, and then only read."""

import functools
import math
from collections.abc import Iterator

import webencodings

from gleanery.engine import safe_display
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Kept, Kind, Version, fingerprint_of, sha256
from gleanery.model.capture import Capture
from gleanery.model.errors import NotFoundError, WorkspaceError
from gleanery.model.request import Json
from gleanery.store import archives, captures
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db
from gleanery.warc import records
from gleanery.workspace.folder import Workspace

SHORT = 12  # digits of an id that people see


class VersionStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.version = functools.lru_cache(maxsize=8)(self._version)

    def entries(self) -> list[ArchiveEntry]:
        with self.workspace.store.read() as db:
            return archives.every(db)

    def entry(self, archive: str) -> ArchiveEntry | None:
        with self.workspace.store.read() as db:
            return archives.get(db, archive)

    def find(self, name: str | None = None, run: int | None = None) -> ArchiveEntry:
        """By the start of its id, or by its run. With neither, the newest."""
        start = (name or "").strip().lower()
        found = [entry for entry in self.entries() if entry.id.startswith(start) and run in (None, entry.run)]
        if not found or (start and len(found) > 1):
            asked = f" {name!r}" if name else f" from run {run}" if run else ""
            how_many = "more than one" if found else "no"
            raise NotFoundError(
                f"{self.workspace.folder}: holds {how_many} archive{asked}. See gleanery archives."
            )
        return found[-1]

    def save(
        self, db: Db, version: Version, run: int, source: str, links: Json, *, is_new: bool
    ) -> ArchiveEntry:
        """One that `is_new` was captured now, so it follows all others, whatever the clock says."""
        if known := archives.get(db, version.id):
            return known
        earlier = self._earlier(db, version, source, math.inf if is_new else version.time)
        series, number = (earlier.series, earlier.number + 1) if earlier else (version.id, 1)
        states = list({held.url: held.state for held in version.held}.values())  # a URL may be listed twice
        about = (source, version.title, version.spec.timestamp, len(states), states.count("failed"), links)
        entry = ArchiveEntry(version.id, run, series, number, *about)
        times = {fingerprint_of(key): kept.time for key, kept in version.answers.items()}
        archives.add(db, entry, version.manifest, times)
        return entry

    def link(self, entry: ArchiveEntry, links: Json) -> ArchiveEntry:
        """Note where a version can be found, which is no part of it."""
        with self.workspace.store.write() as db:
            links = (archives.get(db, entry.id) or entry).links | links
            archives.set_links(db, entry.id, links)
        return entry._replace(links=links)

    def holding(self, fingerprint: int) -> dict[float, str]:
        with self.workspace.store.read() as db:
            return archives.holding(db, fingerprint)

    def stored(self, kept: Kept) -> captures.StoredCapture:
        with self.workspace.store.read() as db:
            return captures.by_id(db, [kept.id])[kept.id]

    def load(self, kept: Kept) -> Capture:
        return self.workspace.load(self.stored(kept))

    def text(self, kept: Kept | None) -> str | None:
        """Its source, if it is a page or other text."""
        is_page = kept and kept.kind in (Kind.PAGE, Kind.RENDERING)
        is_plain = kept and (kept.mime.startswith("text/") or kept.mime.endswith(("json", "xml")))
        if not kept or not (is_page or (is_plain and kept.size < safe_display.MAX_MARKUP / 50)):
            return None
        capture = self.load(kept)
        encoding = safe_display.page_of(capture).encoding if is_page else capture.head.charset or ""
        return str(
            webencodings.decode(safe_display.content_of(capture), webencodings.lookup(encoding) or "utf-8")[0]
        )

    def problems(self) -> Iterator[str]:
        """Whether each version still is what its id says."""
        sound: set[Kept] = set()
        for entry in self.entries():
            if (version := self.version(entry.id)).id != entry.id:
                yield f"archive {entry.id[:SHORT]}: its manifest does not match its id."
            for kept in set(version.captures) - sound:
                try:
                    if sha256(records.block(self.load(kept))) == kept.sha256:
                        sound.add(kept)
                        continue
                except (WorkspaceError, KeyError):
                    pass
                yield f"archive {entry.id[:SHORT]}: its capture of {kept.url} is missing or changed."

    def _version(self, archive: str) -> Version:
        with self.workspace.store.read() as db:
            return Version.parse(archives.manifest(db, archive))

    def _earlier(self, db: Db, version: Version, source: str, until: float) -> ArchiveEntry | None:
        """The last version of the same thing: it has the title, or the URLs, or the source and some URLs."""
        every, wanted = archives.every(db), {held.url for held in version.held}
        before = [entry for entry in every if time_of(entry.timestamp) <= until]
        for entry in sorted(before, key=lambda entry: (time_of(entry.timestamp), entry.run), reverse=True):
            is_titled = bool(version.spec.get("title")) and entry.title.casefold() == version.title.casefold()
            is_same = is_titled
            if not is_titled and (entry.source == source or entry.resources == len(wanted)):
                had = {held.url for held in Version.parse(archives.manifest(db, entry.id)).held}
                is_same = had == wanted or (entry.source == source and bool(had & wanted))
            if is_same:
                return [other for other in every if other.series == entry.series][-1]
        return None
