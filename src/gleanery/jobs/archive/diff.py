"""What changed, moved or died between two versions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.archive import identity, text_diff
from gleanery.jobs.archive.exports.copies import FILES
from gleanery.jobs.archive.exports.names import plain_name
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import Kind, ResourceResult, Version, VersionCapture, request_key
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.request import fingerprint
from gleanery.model.units import count
from gleanery.store.archives import ArchiveEntry


class VersionChange(NamedTuple):
    """One difference between two versions, at one URL."""

    url: str
    change: str  # added, removed, died, returned, moved or changed
    detail: str = ""
    lines: tuple[str, ...] = ()  # each starts with - or +
    old_copy: str = ""  # the path of the page's replay in the old version, or its URL in another archive
    new_copy: str = ""
    resources: tuple[str, ...] = ()  # the URLs of the resources that the page belongs to


def choose_versions(
    versions: VersionStore, old: str | None, new: str | None
) -> tuple[ArchiveEntry, ArchiveEntry]:
    """Return the entries of the two versions to compare, given the start of each id.

    With one id or none, they are that version or the newest, and the one before it by anchor. A look-up can
    be older than all others, so the oldest is compared with the one after it.
    """
    if old and new:
        return versions.find(old), versions.find(new)
    chosen = versions.find(old)
    in_time = sorted(versions.of_archive(chosen.name), key=lambda entry: time_of(entry.timestamp))
    if len(in_time) < 2:
        raise InputError(f"{chosen.title} has no earlier version. Archive it again, or name two archives.")
    place = max([entry.id for entry in in_time].index(chosen.id), 1)
    return in_time[place - 1], in_time[place]


def warnings(versions: VersionStore, old: ArchiveEntry, new: ArchiveEntry) -> list[str]:
    """Return a sentence for each reason not to take a comparison at its word."""
    found = [
        f"{url} is not compared, since neither version has it." for url in uncompared(versions, old, new)
    ]
    if old.name != new.name or (new if new.number > old.number else old).reason:
        return found
    # The first release gave no reason, and mixed archives up.
    if identity.match(*(identity.Traits.of(versions.version(one.id), one.source) for one in (new, old))):
        return found
    return ["These versions do not look like one archive. If they are not, move one to another.", *found]


def changes(versions: VersionStore, old: ArchiveEntry, new: ArchiveEntry) -> list[VersionChange]:
    """Return all the differences between two versions, resource by resource. Each page comes once."""
    return _Comparison(versions, _Side(versions.version(old.id)), _Side(versions.version(new.id))).changes()


def uncompared(versions: VersionStore, old: ArchiveEntry, new: ArchiveEntry) -> list[str]:
    """Return the URLs of the resources that both versions list, and of which neither has a copy."""
    before, after = (_Side(versions.version(entry.id)) for entry in (old, new))
    return [url for url in after.results if url in before.results and not (before.has(url) or after.has(url))]


class _Side:
    """One of the two versions, with its resources and their linked pages by URL."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.results = {result.url: result for result in version.results}
        self.owners: dict[str, list[str]] = defaultdict(list)  # the resources that each page belongs to
        for result in self.results.values():
            for url in (result.url, *result.pages):
                self.owners[url].append(result.url)
        self.missing = {  # why linked pages and parts were not captured, by URL
            url: reason
            for result in version.results
            for url, _, reason in (warning.partition(" is missing: ") for warning in result.warnings)
            if reason
        }

    def copy(self, url: str) -> VersionCapture | None:
        """Return gleanery's own capture of a page, after any redirects."""
        return self.version.capture_to_show(self.results[url].final_url if url in self.results else url)

    def has(self, url: str) -> bool:
        """Return whether a page was captured, here or in another archive."""
        return self.results[url].state == "archived" if url in self.results else bool(self.copy(url))

    def failure(self, url: str) -> str:
        """Return why a page could not be fetched, or an empty string if it was not tried."""
        if url in self.results:
            return self.results[url].failure
        if reason := self.missing.get(url, ""):
            return "" if reason.startswith("max_pages") else reason
        response = self.version.responses.get(request_key(fingerprint(url)))  # the warnings may be cut short
        return f"HTTP {response.status}" if response and response.status >= 400 else ""

    def link(self, url: str) -> str:
        """Return where a page's copy opens, or an empty string."""
        if copy := self.copy(url):
            return f"/archives/{self.version.id}/{FILES}/{plain_name(copy)}"
        elsewhere = self.results[url].ready if url in self.results else []
        return next((copy.link for copy in elsewhere if copy.link), "")


class _Comparison:
    def __init__(self, versions: VersionStore, old: _Side, new: _Side) -> None:
        self._versions, self._old, self._new = versions, old, new
        self._urls = list(old.owners | new.owners)

    def changes(self) -> list[VersionChange]:
        old, new = self._old, self._new
        new_urls = self._new_urls()
        # A page that moved is reported under the URL that it had, and not once more under the other.
        other_ends = set(new_urls.values())
        for url in self._urls:
            if (was := old.copy(url)) and (now := new.copy(url)) and was.url != now.url:
                if not old.has(now.url):
                    other_ends.add(now.url)
                if not (new.has(was.url) or new.failure(was.url) or was.url in old.results):
                    other_ends.add(was.url)
        changes = []
        for url in self._urls:
            if url in other_ends and url not in new_urls:
                continue
            new_url = new_urls.get(url, url)
            resources = (*old.owners.get(url, ()), *new.owners.get(new_url, ()))
            if now := new.copy(new_url):
                resources += tuple(new.owners.get(now.url, ()))
            changes += [
                change._replace(
                    old_copy=old.link(url),
                    new_copy=new.link(new_url),
                    resources=tuple(dict.fromkeys(resources)),
                )
                for change in self._changes_of(url, new_url)
            ]
        return changes

    def _new_urls(self) -> dict[str, str]:
        """Return the new URL of each page that is at its old one no more, and does not redirect from there.

        It is known by the URL that it ended at, or else by a body that no other such page has.
        """
        old, new = self._old, self._new
        gone = {url: copy for url in old.owners if (copy := old.copy(url)) and not new.has(url)}
        come = {
            url: copy
            for url in new.owners
            if (copy := new.copy(url)) and url not in old.owners and not old.failure(url)
        }
        by_final_url = {copy.url: url for url, copy in come.items()}
        found = {url: by_final_url[copy.url] for url, copy in gone.items() if copy.url in by_final_url}
        paired = {*found, *found.values()}
        by_digest: dict[str, list[str]] = defaultdict(list)
        for url, copy in (gone | come).items():
            if url not in paired and not (url in come and old.has(url)):
                by_digest[copy.digest].append(url)
        pairs = (urls for urls in by_digest.values() if len(urls) == 2)
        return found | {first: second for first, second in pairs if first in gone and second in come}

    def _changes_of(self, url: str, new_url: str) -> Iterator[VersionChange]:
        old, new = self._old, self._new
        before, after = old.results.get(url), new.results.get(new_url)
        was, now = old.copy(url), new.copy(new_url)
        if was and now:
            if url != new_url or was.url != now.url:
                left = f", and the old URL failed: {failure}" if (failure := new.failure(url)) else ""
                yield VersionChange(url, "moved", f"to {now.url if url == new_url else new_url}{left}")
            if difference := text_diff.compare(self._versions, was, now):
                yield VersionChange(url, "changed", *difference)
            if before and after and (parts := _changed_parts(old.version, new.version, before, after)):
                yield VersionChange(url, "changed", f"in {count(len(parts), 'part')}, such as {min(parts)}")
        elif old.has(url) and new.has(url):
            if before and after and _digests(old.version, before).isdisjoint(_digests(new.version, after)):
                yield VersionChange(url, "changed", "its capture is another")
        elif old.has(url):
            failure = new.failure(url)
            yield VersionChange(url, "died" if failure else "removed", failure or new.missing.get(url, ""))
        elif new.has(url):
            if before or old.failure(url):
                yield VersionChange(url, "returned")
            else:
                yield VersionChange(url, "added", f"before, {old.missing[url]}" if url in old.missing else "")
        elif not (before and after):
            yield VersionChange(url, "added" if after else "removed", new.failure(url))


def _changed_parts(old: Version, new: Version, before: ResourceResult, after: ResourceResult) -> list[str]:
    olds, news = _part_digests(old, before), _part_digests(new, after)
    return [url for url in olds.keys() & news.keys() if olds[url] != news[url]]


def _part_digests(version: Version, result: ResourceResult) -> dict[str, str]:
    """Return the digest of each of a resource's parts by its URL. A part that failed has an empty digest."""
    pages = {result.url, result.final_url.partition("#")[0], *result.pages}
    parts = (
        capture
        for capture in version.needed_by(result)
        if capture.kind not in (Kind.RENDERING, Kind.SCREENSHOT)
    )
    return {
        capture.url: capture.digest if capture.is_good else ""
        for capture in parts
        if capture.url not in pages and not capture.location
    }


def _digests(version: Version, result: ResourceResult) -> set[str]:
    response = version.response(result.final_url)
    digests = {copy.digest or copy.link for copy in result.copies.values()}
    return digests | {response.digest.removeprefix("sha1:")} if response else digests
