"""The captures of a run, grouped by the resource that needs them."""

from collections import defaultdict
from collections.abc import Iterator

from gleanery.jobs.archive.capture.handler import READ, SCOPE, is_page
from gleanery.jobs.archive.version import Kind, ResourceResult, VersionCapture, request_key, sha256
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.request import Json, Role
from gleanery.model.units import count
from gleanery.page.replay.rewrite import UrlUse
from gleanery.store import captures, requests, scopes
from gleanery.store.database import Db
from gleanery.store.requests import State, StoredRequest
from gleanery.warc import records
from gleanery.workspace.folder import Workspace

MAX_WARNINGS = 50  # for one resource

_KINDS = {UrlUse.FRAME: Kind.PAGE, UrlUse.STYLE: Kind.STYLE}


class CapturedResources:
    """An index of a run's requests, from which each resource's result is worked out."""

    def __init__(self, workspace: Workspace, db: Db, run: int) -> None:
        self._workspace, self._db = workspace, db
        self._facts = {item.capture: item.data for item in scopes.items_of_kind(db, run, SCOPE, READ)}
        self._pages: dict[str, list[StoredRequest]] = defaultdict(list)  # by resource
        self._parts: dict[str, list[StoredRequest]] = defaultdict(list)  # by URL
        self._children: dict[int | None, list[StoredRequest]] = defaultdict(list)
        self._described: dict[int, list[VersionCapture]] = {}
        for entry in requests.of_scopes(db, run, [SCOPE]):
            request = entry.request
            (self._pages[request.tag] if is_page(request) else self._parts[request.url]).append(entry)
            self._children[entry.parent].append(entry)

    def gather(self, url: str) -> tuple[ResourceResult, list[VersionCapture]]:
        """Return the result of the resource with this URL, and all the captures that it needs."""
        result = ResourceResult(url)
        entries = list(self._with_parts(self._pages[url]))
        # The resource's URL with its redirects and its rendering, as against the pages that it links to.
        direct = [entry for entry in self._pages[url] if "hops" not in entry.request.context]
        last = [entry for entry in direct if entry.request.role is not Role.RENDER][-1]
        if last.state is State.DONE and not any(capture.location for capture in self._captures_of(last)):
            result.final_url = direct[-1].request.url if direct[-1].state is State.DONE else last.request.url
        else:
            result.failure = (
                _failure_reason(last) if last.state is not State.DONE else "it redirects in a circle"
            )
            if last.request.via:
                result.failure += f", at {last.request.url}"
        for entry in entries:
            warnings = self._facts_of(entry).get("warnings", [])
            result.warnings += [
                f"{entry.request.url}: {warning}" if entry not in direct else warning for warning in warnings
            ]
            if entry.state is not State.DONE and entry is not last:
                what = "was not rendered" if entry.request.role is Role.RENDER else "is missing"
                result.warnings.append(f"{entry.request.url} {what}: {_failure_reason(entry)}")
            elif is_page(entry.request) and entry not in direct:
                result.pages += [
                    capture.url
                    for capture in self._captures_of(entry)
                    if capture.is_good and entry.request.role is not Role.RENDER
                ]
        result.warnings = list(dict.fromkeys(result.warnings))
        if (more := len(result.warnings) - MAX_WARNINGS) > 1:
            result.warnings[MAX_WARNINGS:] = [f"and {count(more, 'more warning')}"]
        return result, [capture for entry in entries for capture in self._captures_of(entry)]

    def _facts_of(self, entry: StoredRequest) -> Json:
        """Return what the handler noted about a request's capture."""
        return self._facts.get(entry.capture or "", {})

    def _with_parts(self, pages: list[StoredRequest]) -> Iterator[StoredRequest]:
        """Yield these pages and then all their parts, even a part that another page requested first."""
        waiting, seen = list(pages), set[str]()
        for entry in waiting:
            yield entry
            wanted = list(self._facts_of(entry).get("parts", ()))
            wanted += [child.request.url for child in self._children[entry.id] if not is_page(child.request)]
            wanted += [capture.location for capture in self._captures_of(entry) if not is_page(entry.request)]
            waiting += [
                part for url in dict.fromkeys(wanted) if url not in seen for part in self._parts.get(url, ())
            ]
            seen.update(wanted)

    def _captures_of(self, entry: StoredRequest) -> list[VersionCapture]:
        """Return a request's response if it is complete, or else its rendering and its screenshot."""
        if entry.id not in self._described:
            facts = self._facts_of(entry)
            is_whole = entry.capture and (not entry.failure or entry.failure.reason.startswith("HTTP 4"))
            rows = captures.by_id(
                self._db, filter(None, (entry.capture, facts.get("screenshot"))) if is_whole else ()
            )
            self._described[entry.id] = [
                self._describe(entry, rows[key]) for key in sorted(rows) if rows[key].segment
            ]
        return self._described[entry.id]

    def _describe(self, entry: StoredRequest, stored: captures.StoredCapture) -> VersionCapture:
        capture = self._workspace.load(stored)
        facts = self._facts.get(stored.id, {})
        kind = _KINDS.get(facts.get("use", ""), Kind.FILE)
        if entry.request.role is Role.RENDER:
            kind = Kind.RENDERING if stored.id == entry.capture else Kind.SCREENSHOT
        return VersionCapture(
            stored.id,
            kind,
            stored.url,
            request_key(entry.request.fingerprint),
            round(capture.time, 3),
            stored.status,
            stored.mime,
            stored.size,
            stored.digest,
            sha256(records.block(capture)),
            facts.get("location") or self._location(entry, capture),
            facts.get("title", ""),
            facts.get("encoding", ""),
        )

    def _location(self, entry: StoredRequest, capture: Capture) -> str:
        """Return where a response redirects to, by its Location header or by its scripts, if it does."""
        if capture.head.location:
            return urls.fetchable(capture.head.location, capture.url) or ""
        renderings = (child for child in self._children[entry.id] if child.request.role is Role.RENDER)
        hops = (hop.request for rendering in renderings for hop in self._children[rendering.id])
        return next((hop.url for hop in hops if len(hop.via) > len(entry.request.via)), "")


def _failure_reason(entry: StoredRequest) -> str:
    redirect = entry.location and f"it redirects to {entry.location}"
    return (
        entry.failure.reason if entry.failure else entry.note or redirect or "its site kept refusing requests"
    )
