"""What changed, moved or died between two versions."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.archive.version import Kind, ResourceResult, Version, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.units import count, size
from gleanery.page.document import Page
from gleanery.page.text.plain_text import tidy
from gleanery.page.tree import text_of
from gleanery.store.archives import ArchiveEntry

MAX_LINES = 5000  # the lines of a text that are compared, since the time can grow with their square


class VersionChange(NamedTuple):
    """One difference between two versions, at one URL."""

    url: str
    change: str  # added, removed, died, returned, moved or changed
    detail: str = ""
    lines: tuple[str, ...] = ()  # each starts with - or +


def choose_versions(
    versions: VersionStore, old: str | None, new: str | None
) -> tuple[ArchiveEntry, ArchiveEntry]:
    """Return the entries of the two versions to compare, given the start of each id.

    With one id, they are that version and its predecessor. With none, they are the newest and its
    predecessor.
    """
    if old and new:
        return versions.find(old), versions.find(new)
    later = versions.find(old)
    earlier = [
        entry for entry in versions.entries() if entry.series == later.series and entry.number < later.number
    ]
    if not earlier:
        raise InputError(f"{later.title} has no earlier version. Archive it again, or name two archives.")
    return earlier[-1], later


def changes(versions: VersionStore, old: Version, new: Version) -> Iterator[VersionChange]:
    """Yield the differences between two versions, resource by resource."""
    olds, news = ({result.url: result for result in version.results} for version in (old, new))
    for url in olds | news:
        before, after = olds.get(url), news.get(url)
        if before is None or after is None:
            yield VersionChange(url, "removed" if before else "added", after.failure if after else "")
        elif (before.state == "archived") != (after.state == "archived"):
            change = "returned" if after.state == "archived" else "died" if after.failure else "removed"
            yield VersionChange(url, change, after.failure)
        elif before.final_url and after.final_url:
            yield from _resource_changes(versions, old, new, before, after)
        elif after.state == "archived" and _digests(old, before).isdisjoint(_digests(new, after)):
            yield VersionChange(url, "changed", "its capture is another")


def _resource_changes(
    versions: VersionStore, old: Version, new: Version, before: ResourceResult, after: ResourceResult
) -> Iterator[VersionChange]:
    """Yield the differences in a resource that gleanery itself captured for both versions."""
    if before.final_url != after.final_url:
        yield VersionChange(after.url, "moved", f"to {after.final_url}")
    yield from _content_changes(
        versions, after.url, old.capture_to_show(before.final_url), new.capture_to_show(after.final_url)
    )
    for page in dict.fromkeys([*before.pages, *after.pages]):
        was, now = old.capture_to_show(page), new.capture_to_show(page)
        if was and now:
            if was.url != now.url:
                yield VersionChange(page, "moved", f"to {now.url}")
            yield from _content_changes(versions, page, was, now)
        elif now:
            yield VersionChange(page, "added")
        else:
            has_died = any(page in warning for warning in after.warnings)
            yield VersionChange(page, "died" if has_died else "removed")
    olds, news = _part_digests(old, before), _part_digests(new, after)
    if differing := [url for url in olds.keys() & news.keys() if olds[url] != news[url]]:
        yield VersionChange(
            after.url, "changed", f"in {count(len(differing), 'part')}, such as {min(differing)}"
        )


def _content_changes(
    versions: VersionStore, url: str, was: VersionCapture | None, now: VersionCapture | None
) -> Iterator[VersionChange]:
    if not was or not now or was.digest == now.digest:
        return
    sources = versions.text(was), versions.text(now)
    if sources[0] is None or sources[1] is None:
        yield VersionChange(url, "changed", f"from {size(was.size)} to {size(now.size)}")
    elif sources[0] != sources[1]:
        olds, news = _lines(was, sources[0]), _lines(now, sources[1])
        unified = list(difflib.unified_diff(olds[:MAX_LINES], news[:MAX_LINES], n=0))[2:]
        lines = tuple(line for line in unified if not line.startswith("@@"))
        yield VersionChange(url, "changed", "in its text" if olds != news else "in its markup only", lines)


def _lines(capture: VersionCapture, source: str) -> list[str]:
    return tidy(source if capture.kind in (Kind.FILE, Kind.STYLE) else text_of(Page(source).root)).split("\n")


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
