"""What a crawl has lost, by cause: URLs that it could not read, and pages that it read and did not keep.

Each cause is a counter of the run, which is committed with the request. So the summary reads no requests.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request, Role
from gleanery.page import tdmrep
from gleanery.store import losses, requests, runs
from gleanery.store.database import Db

LOST, NOT_KEPT = "lost", "not kept"  # the prefixes of the counters
NOT_KEPT_NOTE, RESERVED_NOTE = "not kept: ", "out of the corpus"  # how the notes on such pages start
LOST_NOTE = "lost ("  # how the note on a URL that an archive cannot give starts, before its cause
PARKED, RESERVED, UNRECORDED = "parked", "rights reserved", "cause not recorded"

_TOO_LARGE, _UNWANTED_TYPE = "too large", "unwanted type"
_FAILURES = {
    Kind.DNS: "unknown host",
    Kind.CONNECTION: "no connection",
    Kind.TIMEOUT: "timed out",
    Kind.TOO_SLOW: "timed out",
    Kind.CUT_SHORT: "cut short",
    Kind.CERTIFICATE: "untrusted certificate",
    Kind.PROTOCOL: "invalid HTTP",
    Kind.PROXY: "refused by the proxy",
    Kind.TOO_LARGE: _TOO_LARGE,
    Kind.CONTENT: "unreadable",
    Kind.HANDLER: "unreadable",
    Kind.HANDLER_TIMEOUT: "too slow to read",
    Kind.REDIRECT: "broken redirect",
    Kind.ROBOTS: "forbidden by robots.txt",
    Kind.UNWANTED: _UNWANTED_TYPE,
}
_REJECTIONS = {  # by how they start
    "it is in ": "other language",
    "its language": "language unknown",
    "it says noindex": "noindex",
    "it says noarchive": "noarchive",
    "accepted_content": _UNWANTED_TYPE,
}
_STATUS = re.compile(r"HTTP \d{3}")


def cause_of_failure(request: Request, failure: Failure) -> str:
    """Return the cause under which a request's failure is counted, or "" if it has cost no page."""
    if request.role is Role.DOWNLOAD:
        return "failed sitemap"
    if request.role is Role.ROBOTS or request.tag == tdmrep.TAG:
        return ""
    if status := _STATUS.match(failure.reason):
        return status[0]
    if failure.kind is Kind.CONTENT and "over the limit" in failure.reason:  # once it was decoded
        return _TOO_LARGE
    return _FAILURES.get(failure.kind) or failure.kind.replace("-", " ")


def cause_of_rejection(rejection: str) -> str:
    """Return the cause under which a page that is not kept is counted."""
    return next((cause for start, cause in _REJECTIONS.items() if rejection.startswith(start)), "other")


def lost(db: Db, run: int) -> dict[str, int]:
    """Return the number of URLs that were not read, by cause and largest first."""
    parked = Counter({PARKED: losses.count_parked(db, run)})
    return dict((Counter(runs.largest_counters(db, run, LOST)) + parked).most_common())


def not_kept(db: Db, run: int, total: int, reserved: int) -> dict[str, int]:
    """Return how the `total` pages that were not kept divide by cause, largest first."""
    causes = Counter(runs.largest_counters(db, run, NOT_KEPT)) + Counter({RESERVED: reserved})
    causes += {UNRECORDED: total - causes.total()}  # The first release did not count them.
    return dict(causes.most_common())


def uncount(db: Db, run: int, ids: Iterable[int]) -> None:
    """Take these requests' failures off the counters. Call it before they are put back into the frontier."""
    causes = Counter(_cause(entry) for entry in losses.failed_among(db, ids))
    counted = runs.largest_counters(db, run, LOST)
    runs.increment(
        db, run, {f"{LOST}:{cause}": -min(n, counted.get(cause, 0)) for cause, n in causes.items()}
    )


def listing(db: Db, run: int) -> Iterator[tuple[str, requests.StoredRequest]]:
    """Yield each request that the summary counts as lost or not kept, after its cause."""
    for entry in losses.failed_or_noted(db, run, (NOT_KEPT_NOTE, RESERVED_NOTE, LOST_NOTE)):
        if cause := _cause(entry):
            yield cause, entry


def _cause(entry: requests.StoredRequest) -> str:
    if entry.state is requests.State.PARKED:
        return PARKED
    if entry.failure:
        return cause_of_failure(entry.request, entry.failure)
    if entry.note.startswith(LOST_NOTE):
        return entry.note.removeprefix(LOST_NOTE).partition(")")[0]
    is_reserved = entry.note.startswith(RESERVED_NOTE)
    return RESERVED if is_reserved else cause_of_rejection(entry.note.removeprefix(NOT_KEPT_NOTE))
