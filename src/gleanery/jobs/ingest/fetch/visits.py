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
    page: str
    branch: int | None
    problem: str  # empty if it is done
    capture: str

    @classmethod
    def of(
        cls, number: int, parent: int | None, request: Request, problem: str, capture: str
    ) -> "VisitedPage":
        place = request.context
        return cls(
            number, parent, urls.origin(request.url), place["page"], place.get("branch"), problem, capture
        )


def steps(entries: Iterable[StoredRequest], cut: str = "") -> list[VisitedPage]:
    """`cut` is why those that still wait were not fetched."""
    return [
        VisitedPage.of(
            e.id,
            e.parent,
            e.request,
            "" if e.state is State.DONE else e.failure.reason if e.failure else e.note or cut,
            e.capture or "",
        )
        for e in entries
    ]


def first_requests(
    region: Region, time: float, scope: str, priority: int, done: Sequence[int] = ()
) -> list[Request]:
    first = navigation.first_request(region, time, scope, priority)
    first = replace(first, context=first.context | {DONE: list(done)}) if done else first
    return [*terms_of_use.terms_request(region, scope, priority + 1), first]


def finished(visits: Iterable[Sequence[VisitedPage]]) -> Iterator[set[int]]:
    """After each visit, the branches in which every request has been done."""
    done: set[int] = set()
    for visit in visits:
        unfinished: set[int | None] = set()
        for step in reversed(visit):  # a child comes after its parent
            if step.problem or step.id in unfinished:
                unfinished |= {step.id, step.parent}
        done |= {s.branch for s in visit if s.branch} - {s.branch for s in visit if s.id in unfinished}
        yield set(done)


def to_skip(visits: Iterable[Sequence[VisitedPage]]) -> list[int] | None:
    """The branches that the next visit can leave out, or None if it would be of no use."""
    done: set[int] = set()
    fruitless = 0
    for now in finished(visits):
        fruitless, done = (fruitless + 1 if now == done else 0), now
    return sorted(done) if fruitless < MAX_FRUITLESS else None


def gaps(
    visit: Iterable[VisitedPage], searches: Iterable[Json], stated: Iterable[tuple[str, str]]
) -> dict[str, list[str]]:
    """Return what a visit is missing, in sentences that name no person, each with the captures that show it.

    `stated` has the gaps that were noticed while a page was read, each with its capture.
    """
    missed, found = defaultdict(list), defaultdict(list)
    for step in visit:
        if step.problem and step.page != terms_of_use.TERMS:
            missed[step.page, _ADDRESS.sub(r"\1…", step.problem)].append(step.capture)
    for (page, problem), captures in missed.items():
        found[f"missed {count(len(captures), f'{page} page')}: {problem}"] = list(filter(None, captures))
    for gap, capture in stated:
        found[gap].append(capture)
    return {**found, **{gap: [] for gap in ([] if missed else _unnarrowed(list(searches)))}}


def _unnarrowed(searches: list[Json]) -> Iterator[str]:
    """A cap that is filled by one surname stays filled, and no longer prefix finds those behind it."""
    narrower: dict[int, set[int]] = {}
    for search in searches:
        for wider in search["narrows"]:
            narrower.setdefault(wider, set()).update(search["shown"])
    for search in searches:
        if search["capped"] and search["id"] in narrower:
            shown, found = set(search["shown"]), narrower[search["id"]]
            if not (shown & found if shown else found):
                yield f"the site cut a {search['page']} page short, and no narrower search found the rest"
