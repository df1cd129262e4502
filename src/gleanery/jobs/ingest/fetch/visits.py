"""How a visit to a region went: what it missed, and what another visit need not fetch again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import navigation, terms_of_use
from gleanery.jobs.ingest.fetch.handler import DONE
from gleanery.model import urls
from gleanery.model.request import Json, Request
from gleanery.model.units import count
from gleanery.store.requests import State, StoredRequest

MAX_FRUITLESS = 3  # visits in a row whose session expired before they got any further

_ADDRESS = re.compile(r"(://[^\s/'?]*/|\?)[^\s']+")  # what follows a host or a question mark


class VisitedPage(NamedTuple):
    """One request of a visit."""

    id: int
    parent: int | None
    origin: str
    page: str  # its name in the definition
    branch: int | None
    problem: str  # empty if it is done
    capture: str

    @classmethod
    def of(
        cls, number: int, parent: int | None, request: Request, problem: str, capture: str
    ) -> "VisitedPage":
        """Return the entry for a request, given its id and its parent's."""
        context = request.context
        return cls(
            number, parent, urls.origin(request.url), context["page"], context.get("branch"), problem, capture
        )


def visited_pages(entries: Iterable[StoredRequest], cut: str = "") -> list[VisitedPage]:
    """Return a visit's pages from its stored requests. `cut` is why those still waiting were not fetched."""
    pages = []
    for entry in entries:
        reason = entry.failure.reason if entry.failure else entry.note or cut
        problem = "" if entry.state is State.DONE else reason
        pages.append(VisitedPage.of(entry.id, entry.parent, entry.request, problem, entry.capture or ""))
    return pages


def first_requests(
    region: Region, time: float, scope: str, priority: int, done: Sequence[int] = ()
) -> list[Request]:
    """Return the requests that start a visit: for the terms of use, if any, and for the start page.

    `done` has the branches that earlier visits finished, which this one leaves out.
    """
    first = navigation.first_request(region, time, scope, priority)
    if done:
        first = replace(first, context=first.context | {DONE: list(done)})
    return [*terms_of_use.terms_request(region, scope, priority + 1), first]


def finished(visits: Iterable[Sequence[VisitedPage]]) -> Iterator[set[int]]:
    """Yield, after each visit, the branches in which every request has been done so far."""
    done: set[int] = set()
    for visit in visits:
        unfinished: set[int | None] = set()
        for page in reversed(visit):  # a child comes after its parent
            if page.problem or page.id in unfinished:
                unfinished |= {page.id, page.parent}
        done |= {page.branch for page in visit if page.branch} - {
            page.branch for page in visit if page.id in unfinished
        }
        yield set(done)


def to_skip(visits: Iterable[Sequence[VisitedPage]]) -> list[int] | None:
    """Return the branches that the next visit can leave out, or None if another visit would be of no use."""
    done: set[int] = set()
    fruitless = 0
    for done_by_now in finished(visits):
        fruitless = fruitless + 1 if done_by_now == done else 0
        done = done_by_now
    return sorted(done) if fruitless < MAX_FRUITLESS else None


def gaps(
    visit: Iterable[VisitedPage], searches: Iterable[Json], stated: Iterable[tuple[str, str]]
) -> dict[str, list[str]]:
    """Return what a visit is missing, in sentences that name no person, each with the captures that show it.

    `stated` has the gaps that were noticed while a page was read, each with its capture.
    """
    missed, by_gap = defaultdict(list), defaultdict(list)
    for visited in visit:
        if visited.problem and visited.page != terms_of_use.TERMS:
            missed[visited.page, _ADDRESS.sub(r"\1…", visited.problem)].append(visited.capture)
    for (page, problem), captures in missed.items():
        by_gap[f"missed {count(len(captures), f'{page} page')}: {problem}"] = list(filter(None, captures))
    for gap, capture in stated:
        by_gap[gap].append(capture)
    if not missed:
        by_gap.update({gap: [] for gap in _unnarrowed(list(searches))})
    return dict(by_gap)


def _unnarrowed(searches: list[Json]) -> Iterator[str]:
    """Yield a gap for each capped search whose results no narrower search found.

    When one surname fills the cap, no longer prefix finds the people behind it.
    """
    narrower: dict[int, set[int]] = {}
    for search in searches:
        for wider in search["narrows"]:
            narrower.setdefault(wider, set()).update(search["shown"])
    for search in searches:
        if search["capped"] and search["id"] in narrower:
            shown, narrowed = set(search["shown"]), narrower[search["id"]]
            if not (shown & narrowed if shown else narrowed):
                yield f"the site cut a {search['page']} page short, and no narrower search found the rest"
