"""What a page and its site reserve, which a scrape with no definition records beside the main text.

A page asks for its origin's TDMRep list within its own scope, so its result waits for that. Once the list is
read, its queue's state spares the other pages the request, and they find it among the run's items.
"""

import time
from collections.abc import Iterable
from dataclasses import replace

from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.failure import Kind
from gleanery.model.outcome import FrontierPolicy, Item, Outcome, Skip
from gleanery.model.request import Json, Request
from gleanery.page import tdmrep
from gleanery.store import scopes
from gleanery.store.database import Db
from gleanery.store.scopes import StoredItem

RESERVED = "reserved"  # the name of the value
SIGNALS = ("tdm", "noai", "noindex", "noarchive")
SERVED = "served"  # the kind of item for the directives that a page had before it was rendered
FRESH_FOR = 24 * 3600  # seconds, after which a list is asked for again
MAX_ORIGINS = 200  # how many of a queue's origins are remembered as read

_LIST = "tdm"  # the kind of a list's item, and the key in a queue's state for when each was read


class ReservationPolicy(FrontierPolicy):
    """Lets only one of the requests for an origin's list be made."""

    keeps_order = True  # The list goes before the next pages, or each of them would ask for it.

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        if request.tag == tdmrep.TAG and _is_read(request.context["origin"], state):
            return Skip("it was read for another URL")
        return request

    def on_redirect(self, hop: Request) -> Outcome:
        is_astray = hop.tag == tdmrep.TAG and not tdmrep.may_have_moved(hop.via[0], hop.url)
        return Outcome([] if is_astray else [hop])

    def on_end(self, request: Request, capture: Capture | None, outcome: Outcome, state: Json) -> Outcome:
        if request.tag != tdmrep.TAG or capture is None or outcome.requests:
            return outcome
        read = state.get(_LIST, {}) | {request.context["origin"]: time.time()}
        return replace(outcome, state=state | {_LIST: dict(list(read.items())[-MAX_ORIGINS:])})


def list_requests(request: Request, state: Json, *, offline: bool) -> list[Request]:
    """Return the request for the list that covers a page, unless that has been read."""
    if _is_read(origin := urls.origin(request.url), state):
        return []
    fields: Json = {"tag": tdmrep.TAG, "priority": request.priority + 1, "context": {"origin": origin}}
    return [request.child(origin + tdmrep.PATH, reuse=offline, **fields)]


def read_list(request: Request, capture: Capture, state: Json) -> Outcome:
    """Return the outcome of a request for a list. It never fails, since most sites have none."""
    origin, failure = request.context["origin"], capture.failure
    if _is_read(origin, state):  # An archive answers each page's request.
        return Outcome(excused=True, discard=True, note="it was read for another URL")
    is_absent = failure and failure.kind is Kind.STATUS and not failure.transient
    problem = failure.reason if failure and not is_absent else ""
    rules = [] if failure else tdmrep.read(capture.content)
    note = "it reserves rights" if any(reserved for _, reserved in rules) else "it reserves nothing"
    item = Item(_LIST, {"rules": rules, "problem": problem}, scope=_scope_of(origin))
    return Outcome(items=[item], excused=True, note=problem or note)


class SiteLists:
    """The lists that runs have read."""

    def __init__(self, db: Db) -> None:
        self._db = db
        self._found: dict[tuple[int, str], StoredItem | None] = {}

    def of(self, run: int, url: str) -> StoredItem | None:
        """Return the last list that a run could read for a URL's origin, or else its last failure."""
        if (key := (run, _scope_of(urls.origin(url)))) not in self._found:
            items = scopes.items_of_kind(self._db, *key, _LIST)
            self._found[key] = max(items, key=lambda item: (not item.data["problem"], item.id), default=None)
        return self._found[key]


def of_page(page: StoredItem, others: Iterable[StoredItem], site_list: StoredItem | None) -> dict[str, str]:
    """Return the signals that apply to a page, each with the id of the capture that gives it.

    `others` are the items of its scope. A page's own word on TDM overrides its site's list.
    """
    served = [item for item in others if item.kind == SERVED and item.capture == page.data["source"]]
    given = {directive: item.capture for item in (page, *served) for directive in item.data["directives"]}
    if site_list and "no-tdm" not in given and tdmrep.is_reserved(site_list.data["rules"], page.data["url"]):
        given.setdefault("tdm", site_list.capture)
    return {signal: given[signal] for signal in SIGNALS if signal in given}


def _is_read(origin: str, state: Json) -> bool:
    return bool(time.time() < state.get(_LIST, {}).get(origin, 0) + FRESH_FOR)


def _scope_of(origin: str) -> str:
    return f"{_LIST} {origin}"
