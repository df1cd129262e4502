"""What a run has captured, sorted out by resource."""

from collections import defaultdict
from collections.abc import Iterator

from gleanery.jobs.archive.capture.handler import READ, SCOPE, is_page
from gleanery.jobs.archive.version import Held, Kept, Kind, request_key, sha256
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.request import Role
from gleanery.model.units import count
from gleanery.page.rewrite import Use
from gleanery.store import captures, requests, scopes
from gleanery.store.database import Db
from gleanery.store.requests import State, StoredRequest
from gleanery.warc import records
from gleanery.workspace.folder import Workspace

MOST_WARNINGS = 50  # for one resource

_KINDS = {Use.FRAME: Kind.PAGE, Use.STYLE: Kind.STYLE}


class CapturedResources:
    def __init__(self, workspace: Workspace, db: Db, run: int) -> None:
        self._workspace, self._db = workspace, db
        self._read = {item.capture: item.data for item in scopes.of_kind(db, run, SCOPE, READ)}
        self._pages: dict[str, list[StoredRequest]] = defaultdict(list)  # by resource
        self._parts: dict[str, list[StoredRequest]] = defaultdict(list)  # by URL
        self._children: dict[int | None, list[StoredRequest]] = defaultdict(list)
        self._kept: dict[int, list[Kept]] = {}
        for entry in requests.of_scopes(db, run, [SCOPE]):
            request = entry.request
            (self._pages[request.tag] if is_page(request) else self._parts[request.url]).append(entry)
            self._children[entry.parent].append(entry)

    def gather(self, url: str) -> tuple[Held, list[Kept]]:
        held, entries = Held(url), list(self._needed(self._pages[url]))
        own = [entry for entry in self._pages[url] if "hops" not in entry.request.context]
        last = [entry for entry in own if entry.request.role is not Role.RENDER][-1]
        if last.state is State.DONE and not any(kept.location for kept in self._keep(last)):
            held.final_url = own[-1].request.url if own[-1].state is State.DONE else last.request.url
        else:
            held.failure = _problem(last) if last.state is not State.DONE else "it redirects in a circle"
            held.failure += f", at {last.request.url}" * bool(last.request.via)
        for entry in entries:
            said = self._read.get(entry.capture or "", {}).get("warnings", [])
            held.warnings += [
                f"{entry.request.url}: {warning}" if entry not in own else warning for warning in said
            ]
            if entry.state is not State.DONE and entry is not last:
                what = "was not rendered" if entry.request.role is Role.RENDER else "is missing"
                held.warnings.append(f"{entry.request.url} {what}: {_problem(entry)}")
            elif is_page(entry.request) and entry not in own:
                held.pages += [
                    kept.url
                    for kept in self._keep(entry)
                    if kept.is_good and entry.request.role is not Role.RENDER
                ]
        held.warnings = list(dict.fromkeys(held.warnings))
        if (more := len(held.warnings) - MOST_WARNINGS) > 1:
            held.warnings[MOST_WARNINGS:] = [f"and {count(more, 'more warning')}"]
        return held, [kept for entry in entries for kept in self._keep(entry)]

    def _needed(self, pages: list[StoredRequest]) -> Iterator[StoredRequest]:
        """These, and all their parts, whichever page asked for one first."""
        waiting, seen = list(pages), set[str]()
        for entry in waiting:
            yield entry
            wanted = list(self._read.get(entry.capture or "", {}).get("parts", ()))
            wanted += [child.request.url for child in self._children[entry.id] if not is_page(child.request)]
            wanted += [kept.location for kept in self._keep(entry) if not is_page(entry.request)]
            waiting += [
                part for url in dict.fromkeys(wanted) if url not in seen for part in self._parts.get(url, ())
            ]
            seen.update(wanted)

    def _keep(self, entry: StoredRequest) -> list[Kept]:
        """Its response if that is whole, or its rendering and its screenshot."""
        if entry.id not in self._kept:
            read = self._read.get(entry.capture or "", {})
            is_whole = entry.capture and (not entry.failure or entry.failure.reason.startswith("HTTP 4"))
            found = captures.by_id(
                self._db, filter(None, (entry.capture, read.get("screenshot"))) if is_whole else ()
            )
            self._kept[entry.id] = [
                self._describe(entry, found[key]) for key in sorted(found) if found[key].segment
            ]
        return self._kept[entry.id]

    def _describe(self, entry: StoredRequest, stored: captures.StoredCapture) -> Kept:
        capture, read = self._workspace.load(stored), self._read.get(stored.id, {})
        kind = _KINDS.get(read.get("use", ""), Kind.FILE)
        if entry.request.role is Role.RENDER:
            kind = Kind.RENDERING if stored.id == entry.capture else Kind.SCREENSHOT
        return Kept(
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
            read.get("location") or self._location(entry, capture),
            read.get("title", ""),
            read.get("encoding", ""),
        )

    def _location(self, entry: StoredRequest, capture: Capture) -> str:
        """By its head, or by its scripts."""
        if capture.head.location:
            return urls.fetchable(capture.head.location, capture.url) or ""
        renderings = (child for child in self._children[entry.id] if child.request.role is Role.RENDER)
        hops = (hop.request for one in renderings for hop in self._children[one.id])
        return next((hop.url for hop in hops if len(hop.via) > len(entry.request.via)), "")


def _problem(entry: StoredRequest) -> str:
    redirect = entry.location and f"it redirects to {entry.location}"
    return (
        entry.failure.reason if entry.failure else entry.note or redirect or "its site kept refusing requests"
    )
