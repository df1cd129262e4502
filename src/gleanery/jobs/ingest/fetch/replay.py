"""Running a region's definition without a network, on an archived night or on saved pages."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import drafts, visits
from gleanery.jobs.ingest.fetch.handler import IngestHandler, IngestPolicy
from gleanery.jobs.ingest.fetch.page_reader import GAP, SEARCH
from gleanery.jobs.ingest.fetch.visits import VisitedPage
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request
from gleanery.store import captures, requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.store.requests import StoredRequest
from gleanery.workspace.folder import Workspace

ABSENT = Failure(Kind.NOT_ARCHIVED, "it is not in the archive")


class Recorded(NamedTuple):
    """The outcome of a request whose response cannot be read again, because none came or it was erased."""

    outcome: Outcome
    capture: str = ""
    onward: "Sequence[Waiting]" = ()  # the requests that it led to at the time


class Waiting(NamedTuple):
    """A request of a replay, with the function that gets its answer."""

    request: Request
    answer: Callable[[], Capture | Recorded]


class Source(Protocol):
    """What answers requests in place of the site."""

    def answer(self, request: Request, parent: str, /) -> Capture | Recorded:
        """Return the response, with its content decoded. `parent` is the capture that led to the request."""


class Exchange(NamedTuple):
    """One request of a replay, with its response and what the definition made of it."""

    visited: VisitedPage
    request: Request
    response: Capture | None
    capture: str  # the response's id, which an erased one still has
    outcome: Outcome


@dataclass(slots=True)
class Replayed:
    """The items and the visited pages that a replay has gathered."""

    items: list[Json] = field(default_factory=list)  # as rows for the store
    visits: list[list[VisitedPage]] = field(default_factory=list)
    searches: list[Json] = field(default_factory=list)
    stated_gaps: list[tuple[str, str]] = field(default_factory=list)  # each with its capture

    def add_visit(self, run: int, scope: str, exchanges: Iterable[Exchange]) -> None:
        """Add the pages and the items of one visit."""
        pages = []
        for exchange in exchanges:
            pages.append(exchange.visited)
            for item in exchange.outcome.items:
                self.items.append(scopes.item_row(run, scope, exchange.capture, item))
                if item.kind == SEARCH:
                    self.searches.append(item.data)
                elif item.kind == GAP:
                    self.stated_gaps.append((item.data["gap"], exchange.capture))
        self.visits.append(pages)

    @property
    def gaps(self) -> dict[str, list[str]]:
        """What the last visit is missing, each gap with the captures that show it."""
        return visits.gaps(self.visits[-1], self.searches, self.stated_gaps)

    @property
    def pages(self) -> int:
        """The number of pages that were read without a problem."""
        return sum(not page.problem for visit in self.visits for page in visit)

    @property
    def absent(self) -> int:
        """The number of pages that the definition asks for and the run never fetched."""
        return sum(page.problem == ABSENT.reason for page in self.visits[-1])


def replay(
    workspace: Workspace,
    db: Db,
    night: Night,
    region: Region,
    observe: drafts.Observer | None = None,
    watch: Callable[[Exchange], None] | None = None,
) -> Replayed:
    """Run a definition on a night's archived pages. `observe` sees each field, and `watch` each page."""
    run = runs.get(db, night.run)
    handler = IngestHandler({night.region: region}, run.config.get("limit"), observe)
    replayed = Replayed()
    for scope in night.scopes():
        done = sorted([set(), *visits.finished(replayed.visits)][-1])
        first = visits.first_requests(region, night.started, scope, 0, done)
        replayed.add_visit(
            run.id, scope, walk(first, ArchivedVisit(workspace, db, run, scope), handler, watch)
        )
    return replayed


def walk(
    first: Sequence[Request],
    source: Source,
    handler: IngestHandler,
    watch: Callable[[Exchange], None] | None = None,
) -> Iterator[Exchange]:
    """Yield each exchange of one visit to a region, in the order that the engine would take."""
    numbers = itertools.count(1)
    seen: set[int] = set()
    state: Json = {}
    waiting: list[tuple[int, int, int | None, Waiting]] = []

    def add(pending: Waiting, parent: int | None) -> None:
        heapq.heappush(waiting, (-pending.request.priority, next(numbers), parent, pending))

    for request in first:
        add(Waiting(request, partial(source.answer, request, "")), None)
    while waiting:
        _, number, parent, (request, get_answer) = heapq.heappop(waiting)
        answer = get_answer()
        if isinstance(answer, Recorded):
            response, capture, outcome = None, answer.capture, answer.outcome
        else:
            response, capture, outcome = answer, answer.id, _read(request, answer, handler, state)
        page = VisitedPage.of(
            number, parent, request, outcome.failure.reason if outcome.failure else "", capture
        )
        exchange = Exchange(page, request, response, capture, outcome)
        if watch:
            watch(exchange)
        yield exchange
        state = state if outcome.state is None else outcome.state
        for child in outcome.requests:
            if (key := child.key(0)) not in seen:
                seen.add(key)
                add(Waiting(child, partial(source.answer, child, capture)), number)
        for recorded in answer.onward if isinstance(answer, Recorded) else ():
            add(recorded, number)


def _read(request: Request, capture: Capture, handler: IngestHandler, state: Json) -> Outcome:
    head = capture.head
    if head.location:
        outcome = Outcome.of_redirect(request, head.location, head.status)
        return outcome if outcome.failure else IngestPolicy().on_redirect(outcome.requests[0])
    if head.status >= 300:
        capture.failure = Failure.of_status(head.status)
    outcome = handler(request, capture, state)
    return replace(outcome, failure=capture.failure or outcome.failure)


class ArchivedVisit:
    """The responses that one visit to a region left in the archive."""

    def __init__(self, workspace: Workspace, db: Db, run: runs.Run, scope: str) -> None:
        self._workspace, self._db, self._run, self._scope = workspace, db, run, scope
        self._by_content: dict[tuple[int, int], int] = {}
        self._children: dict[int | None, list[int]] = defaultdict(list)
        for entry in requests.of_scopes(db, run.id, [scope]):
            self._by_content.setdefault(_content_key(entry.request), entry.id)
            self._children[entry.parent].append(entry.id)
        self._items_by_capture: dict[str, list[Item]] | None = None

    def answer(self, request: Request, parent: str, /) -> Capture | Recorded:
        return self._answer(request, self._find(request))

    def _answer(self, request: Request, entry: StoredRequest | None) -> Capture | Recorded:
        if entry is None or entry.capture is None:
            return Recorded(Outcome(failure=(entry and entry.failure) or ABSENT))
        stored = captures.by_id(self._db, [entry.capture])[entry.capture]
        if stored.erased:  # what it gave for other people was kept, and so were their pages
            children = filter(None, (requests.get(self._db, child) for child in self._children[entry.id]))
            # An erased request has lost its URL, so it could not be looked up again.
            asked = ((replace(child.request, priority=request.priority + 1), child) for child in children)
            onward = [
                Waiting(child_request, partial(self._answer, child_request, child))
                for child_request, child in asked
            ]
            return Recorded(
                Outcome(items=self._items_of(stored.id), failure=entry.failure), stored.id, onward
            )
        if not stored.segment:
            return Recorded(Outcome(failure=entry.failure))
        capture = self._workspace.load(stored)
        capture.time = stored.time  # the record's own date is rounded
        try:
            capture.content = b"".join(capture.decoded(self._run.settings.max_page))
        except ContentError as error:
            capture.failure = Failure.of_content(error)
        return capture

    def _find(self, request: Request) -> StoredRequest | None:
        """Return the very request or, if the definition now carries other values, one that asked the same."""
        if entry := requests.find(self._db, self._run.id, request):
            return entry
        number = self._by_content.get(_content_key(request))
        return requests.get(self._db, number) if number else None

    def _items_of(self, capture: str) -> list[Item]:
        if self._items_by_capture is None:
            self._items_by_capture = defaultdict(list)
            for item in scopes.items_in(self._db, self._run.id, [self._scope]):
                self._items_by_capture[item.capture].append(Item(item.kind, item.data))
        return self._items_by_capture[capture]


def _content_key(request: Request) -> tuple[int, int]:
    return request.fingerprint, request.via.count(request.url)
