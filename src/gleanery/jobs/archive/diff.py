"""What changed, moved or died between two versions."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.archive.version import Held, Kept, Kind, Version
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.units import count, size
from gleanery.page.document import Page
from gleanery.page.text import tidy
from gleanery.page.tree import text_of
from gleanery.store.archives import ArchiveEntry

MOST_LINES = 5000  # of a text that is compared line by line, which takes up to their square


class VersionChange(NamedTuple):
    url: str
    change: str  # added, removed, died, returned, moved or changed
    detail: str = ""
    lines: tuple[str, ...] = ()  # each starts with - or +


def choose(shelf: VersionStore, old: str | None, new: str | None) -> tuple[ArchiveEntry, ArchiveEntry]:
    """With one or none named, that or the newest, and the version before it."""
    if old and new:
        return shelf.find(old), shelf.find(new)
    later = shelf.find(old)
    earlier = [
        entry for entry in shelf.entries() if entry.series == later.series and entry.number < later.number
    ]
    if not earlier:
        raise InputError(f"{later.title} has no earlier version. Archive it again, or name two archives.")
    return earlier[-1], later


def changes(shelf: VersionStore, old: Version, new: Version) -> Iterator[VersionChange]:
    olds, news = ({held.url: held for held in version.held} for version in (old, new))
    for url in olds | news:
        before, after = olds.get(url), news.get(url)
        if before is None or after is None:
            yield VersionChange(url, "removed" if before else "added", after.failure if after else "")
        elif (before.state == "archived") != (after.state == "archived"):
            change = "returned" if after.state == "archived" else "died" if after.failure else "removed"
            yield VersionChange(url, change, after.failure)
        elif before.final_url and after.final_url:
            yield from _of_ours(shelf, old, new, before, after)
        elif after.state == "archived":
            digests = [_digests(version, held) for version, held in ((old, before), (new, after))]
            yield from [VersionChange(url, "changed", "its capture is another")] * (
                not digests[0] & digests[1]
            )


def _of_ours(
    shelf: VersionStore, old: Version, new: Version, before: Held, after: Held
) -> Iterator[VersionChange]:
    if before.final_url != after.final_url:
        yield VersionChange(after.url, "moved", f"to {after.final_url}")
    yield from _content(shelf, after.url, old.shown(before.final_url), new.shown(after.final_url))
    for page in dict.fromkeys([*before.pages, *after.pages]):
        was, now = old.shown(page), new.shown(page)
        if was and now:
            yield from [VersionChange(page, "moved", f"to {now.url}")] * (was.url != now.url)
            yield from _content(shelf, page, was, now)
        else:
            yield VersionChange(
                page, "added" if now else "died" if any(page in w for w in after.warnings) else "removed"
            )
    olds, news = _parts(old, before), _parts(new, after)
    if differing := [url for url in olds.keys() & news.keys() if olds[url] != news[url]]:
        yield VersionChange(
            after.url, "changed", f"in {count(len(differing), 'part')}, such as {min(differing)}"
        )


def _content(shelf: VersionStore, url: str, was: Kept | None, now: Kept | None) -> Iterator[VersionChange]:
    if not was or not now or was.digest == now.digest:
        return
    sources = shelf.text(was), shelf.text(now)
    if sources[0] is None or sources[1] is None:
        yield VersionChange(url, "changed", f"from {size(was.size)} to {size(now.size)}")
    elif sources[0] != sources[1]:
        olds, news = _lines(was, sources[0]), _lines(now, sources[1])
        found = list(difflib.unified_diff(olds[:MOST_LINES], news[:MOST_LINES], n=0))[2:]
        lines = tuple(line for line in found if not line.startswith("@@"))
        yield VersionChange(url, "changed", "in its text" if olds != news else "in its markup only", lines)


def _lines(kept: Kept, source: str) -> list[str]:
    return tidy(source if kept.kind in (Kind.FILE, Kind.STYLE) else text_of(Page(source).root)).split("\n")


def _parts(version: Version, held: Held) -> dict[str, str]:
    """Each one's digest, or its failure."""
    pages = {held.url, held.final_url.partition("#")[0], *held.pages}
    parts = (kept for kept in version.needed_by(held) if kept.kind not in (Kind.RENDERING, Kind.SCREENSHOT))
    return {
        kept.url: kept.digest * kept.is_good for kept in parts if kept.url not in pages and not kept.location
    }


def _digests(version: Version, held: Held) -> set[str]:
    own = version.response(held.final_url)
    found = {copy.digest or copy.link for copy in held.copies.values()}
    return found | {own.digest.removeprefix("sha1:")} if own else found
