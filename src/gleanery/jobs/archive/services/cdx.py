"""The Wayback Machine's CDX server, which finds the capture of a URL that is nearest to a time.

The server does the filtering and the sorting, since its `resumeKey` only leads to later captures. Revisits
are resolved here: its own `resolveRevisits` is experimental, and comes after its filters.
"""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from gleanery.fetch.api_client import ApiClient
from gleanery.jobs.archive.services.memento import CDX_COLUMNS, Memento
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of

MAX_REVISITS = 10  # how many different contents are traced to their originals in one look-up
REDIRECT_PENALTY = 86_400  # seconds added to a redirect's distance from the anchor, to prefer pages

_QUERY = {
    "matchType": "exact",  # or a final * in the URL would find other pages
    "sort": "closest",
    "limit": "50",
    "output": "json",
    "gzip": "false",
}
_EXCLUDED = ("AdministrativeAccessControlException", "RobotAccessControlException")
_LAST_TIME = time_of("99991231")


class _Filter(NamedTuple):
    """A condition on one column of the index. The pattern must match the whole of it."""

    column: str
    pattern: str
    is_negated: bool = False

    def __str__(self) -> str:
        return f"{'!' if self.is_negated else ''}{self.column}:{self.pattern}"

    def accepts(self, capture: Memento) -> bool:
        value = capture.digest if self.column == "digest" else capture.status
        return bool(re.fullmatch(self.pattern, value)) != self.is_negated


# A revisit says that the content was the same as in another capture, and has no status of its own.
_PAGE, _REDIRECT, _REVISIT, _NO_ERROR = (
    _Filter("statuscode", pattern) for pattern in ("2..", "3..", "-", "([23]..|-)")
)


def nearest(service: ApiClient, url: str, timestamp: str) -> Memento | None:
    """Return the capture of a URL that is nearest to a timestamp and is no error page, or None.

    Raises ServiceError.
    """
    index, anchor = _Index(service, url), time_of(timestamp)
    first = index.closest(anchor, [_NO_ERROR])
    if first is None or _PAGE.accepts(first):
        return first

    def distance(capture: Memento | None) -> float:
        if capture is None:
            return math.inf
        return _gap(capture, anchor) + (REDIRECT_PENALTY if _REDIRECT.accepts(capture) else 0)

    best = index.closest(anchor, [_PAGE])
    if (within := distance(best) - REDIRECT_PENALTY) > 0:
        redirect = first if _REDIRECT.accepts(first) else index.closest(anchor, [_REDIRECT], within)
        best = min(best, redirect, key=distance)
    traced: list[_Filter] = []
    untraceable = None
    while revisit := index.closest(anchor, [_REVISIT, *traced], distance(best)):
        if len(traced) == MAX_REVISITS:
            doubt = f"lists over {MAX_REVISITS} revisits that give no page"
            if best is None:
                raise service.error(f"{doubt}, so the search was given up")
            return best._replace(note=f"{doubt}, and may have a nearer capture than this")
        same_content = _Filter("digest", re.escape(revisit.digest))
        traced.append(same_content._replace(is_negated=True))
        original = index.closest(
            time_of(revisit.timestamp), [same_content, _REVISIT._replace(is_negated=True)]
        )
        if original is None:  # the content was first captured at another URL
            untraceable = untraceable or revisit
        elif _NO_ERROR.accepts(original):
            best = min(best, revisit._replace(mime=original.mime, status=original.status), key=distance)
            if _PAGE.accepts(original):
                break
    if best is None and untraceable:
        return untraceable._replace(note="gives no status for its capture, which may be of an error page")
    return best


def around(service: ApiClient, url: str, time: float, within: float) -> Memento | None:
    """Return a capture of a URL from at most so many seconds off a time, or None. Raises ServiceError."""
    return _Index(service, url).closest(time, [_NO_ERROR], within)


def memento_at(service: ApiClient, url: str, timestamp: str, *columns: str) -> Memento:
    """Return a capture in the Wayback Machine with its link. `columns` are the rest of its CDX line."""
    return Memento(url, timestamp, f"{service.url}/web/{timestamp}/{url}", *columns)


class _Index(NamedTuple):
    """The captures of one URL."""

    service: ApiClient
    url: str

    def closest(self, time: float, filters: Sequence[_Filter], within: float = math.inf) -> Memento | None:
        """Return the nearest capture that passes the filters and is at most `within` seconds away."""
        found: list[Memento] = []
        if within == math.inf:
            # To be quick, the server starts at the block of its index that holds the time. Unless a capture
            # from before that time is among the answers, an earlier block may hold a nearer one.
            found = list(self._ask(time, filters, {}))
            within = min((_gap(capture, time) for capture in found), default=math.inf)
        if not any(time_of(capture.timestamp) <= time for capture in found):
            bounds = {"fastLatest": "false"}
            if within < math.inf:
                bounds["from"] = timestamp_of(max(time - within, 0))
                bounds["to"] = timestamp_of(min(time + within, _LAST_TIME))
            found += (
                capture for capture in self._ask(time, filters, bounds) if _gap(capture, time) <= within
            )
        return min(found, key=lambda capture: _gap(capture, time), default=None)

    def _ask(self, time: float, filters: Sequence[_Filter], bounds: dict[str, str]) -> Iterator[Memento]:
        query = _QUERY | bounds | {"url": self.url, "closest": timestamp_of(time)}
        pairs = [*query.items(), *(("filter", str(condition)) for condition in filters)]
        reply = self.service.call("GET", "/cdx/search/cdx?" + urlencode(pairs))
        rows = reply.data if reply.text.strip() else []
        if (
            reply.status != 200
            or not isinstance(rows, list)
            or not all(isinstance(row, list) for row in rows)
        ):
            is_excluded = any(name in reply.text for name in _EXCLUDED)
            raise self.service.error(
                "has excluded this site" if is_excluded else f"answered {reply.status}: {reply.text}"
            )
        for row in filter(_is_capture, rows):
            _, timestamp, original, *columns = map(str, row)
            capture = memento_at(self.service, original, timestamp, *columns)
            if all(condition.accepts(capture) for condition in filters):  # another server may ignore them
                yield capture


def _is_capture(row: list[Any]) -> bool:
    """Return whether a row describes a capture. The first names the columns, and old ones may lack a date."""
    with contextlib.suppress(IndexError, ValueError):
        time_of(str(row[1]))
        return len(row) == CDX_COLUMNS
    return False


def _gap(capture: Memento, time: float) -> float:
    return abs(time_of(capture.timestamp) - time)
