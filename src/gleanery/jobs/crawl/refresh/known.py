"""What a refresh knows of each page that the corpus had. It travels in the context of the page's request."""

import json
from typing import NamedTuple

from gleanery.jobs.crawl import frontier_policy, lanes
from gleanery.jobs.crawl.corpus_items import TOMBSTONE
from gleanery.jobs.crawl.handler import DOCUMENT, GONE_STATUSES
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item
from gleanery.model.request import Json, Request, digest
from gleanery.store import losses
from gleanery.store.database import Db
from gleanery.store.requests import StoredRequest
from gleanery.store.scopes import StoredItem

LANE = lanes.lane_of_hint("known")
IS_SEEDED = "seeded"  # the key in a refresh's configuration that it gets once all known pages wait

# The counters of a refresh. The first four are also the words for a document's fate.
NEW, CHANGED, UNCHANGED, GONE = "new", "changed", "unchanged", "gone"
SPARED, DOCUMENTS_BEFORE, SINCE = "spared", "documents before", "since run"
COUNTERS = (NEW, CHANGED, UNCHANGED, GONE, SPARED, DOCUMENTS_BEFORE, SINCE)
WRONG_LASTMOD = "wrong lastmod"  # the prefix of each site's count of pages that changed in spite of it
# The prefixes of each host's counts: of known pages that answered, and of answers that were not believed.
ANSWERED, DOUBTED = "answered", "doubted"

# The keys that a refresh adds to an item's data: whether the page's text is another, why it is not kept,
# and an `Answer` if the item may be due to an outage.
HAS_NEW_TEXT, REASON, ANSWER = "has_new_text", "reason", "answer"
NOT_FOUND = -1  # in place of a checksum, for a 404

HAS_KNOWN_PAGES = "has known pages"  # the key in a site's state which says that some are to be checked

_KEY = "known"
_NOT_OF_THE_PAGE = {"url", HAS_NEW_TEXT, REASON, ANSWER}


class Answer(NamedTuple):
    """What a page says in place of what it said, by the checksums of its texts."""

    now: int
    before: int | None  # None if the corpus did not have the page
    fate: str  # the counter that it has added to, or ""


class KnownPage(NamedTuple):
    """The item that the corpus has of a page."""

    capture: str
    is_document: bool  # whether a plain export gives it
    text_hash: int
    data_hash: int

    @classmethod
    def of_item(cls, item: Item | StoredItem, capture: str) -> "KnownPage":
        """Return what is to be known of an item that cites this capture."""
        data: Json = {key: item.data[key] for key in item.data.keys() - _NOT_OF_THE_PAGE}
        is_document = item.kind == DOCUMENT and not item.data["reserved"]
        return cls(capture, is_document, digest("", item.text), digest(json.dumps(data, sort_keys=True)))

    def has_text_of(self, now: "KnownPage") -> bool:
        """Return whether a later visit has plainly found the same text."""
        return self.capture == now.capture or (now.is_document and self.text_hash == now.text_hash)

    def request(self, url: str, priority: int) -> Request:
        """Return the request that checks the page."""
        return frontier_policy.link(url, LANE, priority=priority, context={_KEY: list(self)})

    def tombstone(self, url: str, reason: str, evidence: str | None, answer: Answer | None = None) -> Item:
        """Return the item that takes the page out of the corpus.

        `evidence` is the id of the capture that shows it, if a request was made.
        """
        data: Json = {"url": url, REASON: reason} | ({ANSWER: list(answer)} if answer else {})
        return Item(TOMBSTONE, data, capture=evidence or self.capture)


def page_of(request: Request) -> KnownPage | None:
    """Return what is known of the page that a request asks for, or None if the corpus does not have it."""
    # A redirect's request inherits the context, which is its own only if it has come back to its start.
    if _KEY not in request.context or (request.via and request.via[0] != request.identity):
        return None
    return KnownPage(*request.context[_KEY])


def means_gone(failure: Failure, status: int) -> bool:
    """Return whether a failure shows that a page is not to be had, and not merely that it could not be."""
    return failure.kind in (Kind.ROBOTS, Kind.UNWANTED) or (
        status in GONE_STATUSES and failure.is_status(status)
    )


def was_refused(db: Db, entry: StoredRequest) -> bool:
    """Return whether a request has ended in a failure which shows that its page is not to be had."""
    return bool(entry.failure and means_gone(entry.failure, losses.last_status(db, entry)))


def has_gone(db: Db, entry: StoredRequest) -> bool:
    """Return whether a request has ended in a failure that took its page out of the corpus."""
    return bool(page_of(entry.request)) and was_refused(db, entry)


def may_answer_later(entry: StoredRequest) -> bool:
    """Return whether a failed request has left a known page unchecked, for a cause that may pass."""
    return bool(entry.failure and entry.failure.transient and page_of(entry.request))
