"""What a crawl has lost, by cause: URLs that it could not read, and pages that it read and did not keep.

Each cause is a counter of the run, which is committed with the request. So the summary reads no requests.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request, Role
from gleanery.page import tdmrep
from gleanery.store import losses, requests, runs
from gleanery.store.database import Db

# The labels of notes. The first two are also the prefixes of the counters.
LOST, NOT_KEPT, SKIPPED = "lost", "not kept", "skipped"
PARKED, RESERVED, UNRECORDED = "parked", "rights reserved", "cause not recorded"
UNWANTED_TYPE, FILE_ENDING = "unwanted type", "file ending"

_RESERVED_IN_FIRST_RELEASE = "out of the corpus"  # how its notes on such pages start
_FAILURES = {
    Kind.DNS: "unknown host",
    Kind.CONNECTION: "no connection",
    Kind.TIMEOUT: "timed out",
    Kind.TOO_SLOW: "timed out",
    Kind.CUT_SHORT: "cut short",
    Kind.CERTIFICATE: "untrusted certificate",
    Kind.PROTOCOL: "invalid HTTP",
    Kind.PROXY: "refused by the proxy",
    Kind.TOO_LARGE: "too large",
    Kind.CONTENT: "unreadable",
    Kind.HANDLER: "unreadable",
    Kind.HANDLER_TIMEOUT: "too slow to read",
    Kind.REDIRECT: "broken redirect",
    Kind.ROBOTS: "forbidden by robots.txt",
    Kind.UNWANTED: UNWANTED_TYPE,
}


def note(label: str, cause: str, reason: str = "") -> str:
    """Return the note on a URL that gave no document. The store has the cause only in this fixed place."""
    return f"{label} ({cause}): {reason}"


def is_not_kept(stored_note: str) -> bool:
    """Return whether a note is that of a page which was read, and is of no use whatever its rights."""
    return stored_note.startswith(NOT_KEPT) and not stored_note.startswith(note(NOT_KEPT, RESERVED))


def cause_of_failure(request: Request, failure: Failure, status: int) -> str:
    """Return the cause under which a request's failure is counted, or "" if it has cost no page.

    `status` is that of its last reply, or 0.
    """
    if request.role is Role.DOWNLOAD:
        return "failed sitemap"
    if request.role is Role.ROBOTS or request.tag == tdmrep.TAG:
        return ""
    if failure.is_status(status):
        return f"HTTP {status}"
    return _FAILURES.get(failure.kind) or failure.kind.replace("-", " ")


def skipped_for_endings(db: Db, run: int) -> int:
    """Return how many links were taken for unwanted files. No counter has that, as links come again."""
    return losses.count_skipped(db, run, note(SKIPPED, FILE_ENDING))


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
    causes = Counter(_cause(db, entry) for entry in losses.failed_among(db, ids))
    counted = runs.largest_counters(db, run, LOST)
    runs.increment(
        db, run, {f"{LOST}:{cause}": -min(n, counted.get(cause, 0)) for cause, n in causes.items()}
    )


def listing(db: Db, run: int) -> Iterator[tuple[str, requests.StoredRequest]]:
    """Yield each request that the summary counts as lost or not kept, after its cause."""
    for entry in losses.failed_or_noted(db, run, (NOT_KEPT, LOST, _RESERVED_IN_FIRST_RELEASE)):
        if cause := _cause(db, entry):
            yield cause, entry


def _cause(db: Db, entry: requests.StoredRequest) -> str:
    if entry.state is requests.State.PARKED:
        return PARKED
    if entry.failure:
        return cause_of_failure(entry.request, entry.failure, losses.last_status(db, entry))
    if entry.note.startswith(_RESERVED_IN_FIRST_RELEASE):
        return RESERVED
    return entry.note.partition(":")[0].partition("(")[2].removesuffix(")") or UNRECORDED
