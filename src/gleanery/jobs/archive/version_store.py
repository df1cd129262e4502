"""The versions in a workspace. Each is saved once, and never changed."""

import functools
from collections.abc import Iterator

import webencodings

from gleanery.engine import safe_display
from gleanery.jobs.archive import identity
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Kind, Version, VersionCapture, fingerprint_of, sha256
from gleanery.model.capture import Capture
from gleanery.model.errors import NotFoundError, WorkspaceError
from gleanery.model.request import Json
from gleanery.store import archives, captures, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db
from gleanery.warc import records
from gleanery.workspace.folder import Workspace

SHORT = 12  # the number of an id's digits that are shown to people
INTO = "into"  # the key under which a run's config holds the name of the archive that the user asked for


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

    def of_archive(self, name: str) -> list[ArchiveEntry]:
        """Return the entries of one archive's versions, by number."""
        entries = (entry for entry in self.entries() if entry.name == name)
        return sorted(entries, key=lambda entry: entry.number)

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
        """Save a version as the next of its archive, unless it is saved already, and return its entry.

        The archive is the one that the run names, or else the one that the version matches, or else a new
        one. `is_new` says that it was just captured and not looked up.
        """
        if known := archives.get(db, version.id):
            return known
        entries = archives.list_all(db)
        if asked := runs.get(db, run).config.get(INTO):
            name, reason = archives.find_name(entries, asked) or asked, identity.NAMED
        else:
            name, reason = _guess_archive(db, entries, version, source, is_new=is_new)
        # A URL that is listed twice counts once.
        states = list({result.url: result.state for result in version.results}.values())
        summary = (source, version.title, version.spec.timestamp, len(states), states.count("failed"), links)
        entry = ArchiveEntry(version.id, run, version.id, 1, *summary, name, reason)
        if earlier := [other for other in entries if other.name == name]:
            entry = entry._replace(series=earlier[0].series, number=len(earlier) + 1)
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


def _guess_archive(
    db: Db, entries: list[ArchiveEntry], version: Version, source: str, *, is_new: bool
) -> tuple[str, str]:
    """Return the name of the archive that a version matches best, or else a new name, and the reason.

    Between equal matches the newest version decides or, for a look-up, the one nearest to its time.
    """
    ranked = entries[::-1]
    if not is_new:
        ranked.sort(key=lambda entry: abs(time_of(entry.timestamp) - version.time))
    # A schedule makes many versions that are alike, and only the first of those has its manifest read.
    unlike: dict[tuple[object, ...], ArchiveEntry] = {}
    for entry in ranked:
        unlike.setdefault((entry.name, entry.source, entry.title, entry.resources), entry)
    traits = identity.Traits.of(version, source)
    matches: dict[identity.Match, str] = {}
    for entry in unlike.values():
        other = identity.Traits.of(Version.parse(archives.manifest(db, entry.id)), entry.source)
        if found := identity.match(traits, other):
            matches.setdefault(found, entry.name)
    if best := next((reason for reason in identity.Match if reason in matches), None):
        return matches[best], best.value
    return archives.new_name(source, version.title, (entry.name for entry in entries)), identity.UNMATCHED
