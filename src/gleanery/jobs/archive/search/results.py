"""The search of a version, and what it gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gleanery.jobs.archive.exports.copies import FILES
from gleanery.jobs.archive.exports.names import plain_name
from gleanery.jobs.archive.search import query, snippets, texts
from gleanery.jobs.archive.search.folding import fold
from gleanery.jobs.archive.search.snippets import Piece
from gleanery.jobs.archive.version import Version, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.units import count

SHOWN = 20  # hits at a time, unless more are asked for


@dataclass(frozen=True, slots=True)
class Hit:
    """A page or a file that has all the terms."""

    url: str
    title: str
    view: str  # the path of its copy, on a server of the workspace
    matches: int
    snippets: list[list[Piece]]


@dataclass(frozen=True, slots=True)
class Unsearched:
    """A resource, a page or a file of which some or all could not be searched."""

    url: str
    reason: str


@dataclass(frozen=True, slots=True)
class Results:
    """Some of the hits of a query, the best first."""

    archive: str
    query: str  # as it was understood
    searched: int  # the number of pages and files
    total: int  # the number of hits, with those that are left out here
    offset: int  # the number of better hits that are left out
    hits: list[Hit]
    unsearched: list[Unsearched]

    @property
    def summary(self) -> str:
        """A sentence with the counts and the query."""
        verb = "has" if self.total <= 1 else "have"
        number = f"{self.total:,}" if self.total else "None"
        return f"{number} of {count(self.searched, 'page')} {verb} {self.query}"


def search(versions: VersionStore, version: Version, asked: str, offset: int, limit: int | None) -> Results:
    """Return the pages and files of a version that have every term of a query. Raises InputError."""
    terms = query.parse(asked)
    unsearched, searched = list(_uncaptured(version)), 0
    matches: dict[VersionCapture, list[int]] = {}  # the count of each term
    for capture, text in texts.read(versions, version, texts.documents_of(version)):
        searched += bool(text.words or not text.problem)
        if text.problem:
            unsearched.append(Unsearched(capture.url, text.problem))
        if all(term.pattern.search(text.folded) for term in terms):
            matches[capture] = [sum(1 for _ in term.pattern.finditer(text.folded)) for term in terms]

    def rank(capture: VersionCapture) -> tuple[int, int]:
        title = fold(capture.title)
        return sum(bool(term.pattern.search(title)) for term in terms), math.prod(matches[capture])

    shown = sorted(matches, key=rank, reverse=True)[offset:][:limit]
    hits = [
        Hit(
            capture.url,
            capture.title,
            f"/archives/{version.id}/{FILES}/{plain_name(capture)}",
            sum(matches[capture]),
            snippets.of_text(text, terms, capture.title),
        )
        for capture, text in texts.read(versions, version, shown)
    ]
    understood = " and ".join(term.written for term in terms)
    return Results(version.id, understood, searched, len(matches), offset, hits, unsearched)


def _uncaptured(version: Version) -> Iterator[Unsearched]:
    """Yield the resources of which the workspace has no copy."""
    for url, result in {result.url: result for result in version.results}.items():
        if not version.capture_to_show(result.final_url):
            yield Unsearched(
                url, "only another archive has a copy" if result.ready else "it was not captured"
            )
