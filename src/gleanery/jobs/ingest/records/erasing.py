"""Erasing a person: their entities at once, and then every night's trace of them.

An erased record keeps its keyed hashes, so later nights match it, count it and store nothing. Each
such night is swept in the same way.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import webencodings

from gleanery.engine import purge
from gleanery.engine.workspace import Workspace
from gleanery.jobs.ingest.definitions.catalogue import region_of
from gleanery.jobs.ingest.fetching.reading import RECORDS
from gleanery.jobs.ingest.records import matching, traces
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.staging import ERASED, Stage
from gleanery.jobs.ingest.records.traces import Trace
from gleanery.model.errors import ContentError, DamagedRecordError, MissingSegmentError
from gleanery.model.progress import log
from gleanery.model.request import Json, Request
from gleanery.model.units import count
from gleanery.page.document import Page
from gleanery.store import captures, nights, records, requests, runs, scopes, tombstones
from gleanery.store.database import Db, dumps
from gleanery.store.nights import Night
from gleanery.store.records import Record
from gleanery.store.requests import Entry

_KEPT = ["page", "branch"]  # of a request's context


def erase(workspace: Workspace, chosen: Sequence[Record]) -> int:
    """Returns how many captures became tombstones."""
    with workspace.store.write() as db:
        hasher = Hasher(nights.secret(db))
        for record in chosen:
            if record.state != records.State.ERASED and (
                night := nights.last(db, record.region, nights.WRITTEN)
            ):
                names = traces.names(region_of(db, night).root, Entity.decode(record.data))
                records.erase(db, record, {"traces": sorted(traces.of_names(names, hasher))})
            nights.unsweep(db, record.region)
        unfinished = {
            night.run for night in nights.running(db) if any(night.region == r.region for r in chosen)
        }
    for run in sorted(unfinished):
        log.warning("run %s is unfinished, and keeps their pages until it ends. Resume it or stop it.", run)
    erased = sweep(workspace)
    workspace.store.shred(thoroughly=True)
    return erased


def sweep(workspace: Workspace) -> int:
    """Finish whatever erasures have left to do. Returns how many captures became tombstones."""
    with workspace.store.read() as db:
        waiting, marked = nights.unswept(db), tombstones.segments_to_purge(db)
    erased = sum(_sweep_night(workspace, night) for night in waiting)
    if waiting or marked:
        if busy := purge.purge(workspace):
            log.warning("%s still being written. The next ingest or erase clears it.", count(busy, "segment"))
        workspace.store.shred(thoroughly=False)
    return erased


def _sweep_night(workspace: Workspace, night: Night) -> int:
    with workspace.store.read() as db:
        sweeper = _Sweeper(workspace, db, night)
        doomed = list(sweeper.doomed())
    for name in sorted(sweeper.missing):
        log.warning(
            "%s: is missing, so it was not searched for erased people. If you restore it, erase them again.",
            workspace.segments.address(name),
        )
    with workspace.store.write() as db:
        for item, data in sweeper.items.items():
            scopes.replace_item(db, item, data)
        for entry, tries in doomed:
            place = {key: value for key, value in entry.request.context.items() if key in _KEPT}
            tombstones.mark(db, entry, tries, Request(entry.request.url, profile=night.region, context=place))
        if now := nights.get(db, night.run, night.region):
            nights.save(db, replace(now, swept=True))
    return sum(len(tries) for _, tries in doomed)


class _Sweeper:
    """Finds what must go from one night. It writes nothing."""

    def __init__(self, workspace: Workspace, db: Db, night: Night) -> None:
        self._workspace, self._db, self._night = workspace, db, night
        self._hasher = Hasher(nights.secret(db))
        erased = records.by_id(db, records.ids(db, night.region, records.State.ERASED)).values()
        self._traces = {Trace(*trace) for record in erased for trace in record.data["traces"]}
        self.items: dict[int, Json] = {}  # without the erased
        self.missing: set[str] = set()  # segments
        # The captures behind records, each with whether it shows one alone.
        self._theirs: dict[str, bool] = {}
        self._namesakes: dict[str, bool] = {}
        self._others: set[str] = set()
        if erased:
            self._read_items()

    def doomed(self) -> Iterator[tuple[Entry, list[captures.Stored]]]:
        db, night = self._db, self._night
        if not (self._traces or self._theirs):
            return
        entries = {entry.id: entry for entry in requests.of_scopes(db, night.run, night.scopes(every=True))}
        theirs, spared = self._lineage(entries, self._theirs), self._lineage(entries, self._namesakes)
        limit = runs.get(db, night.run).settings.max_page
        for entry in entries.values():
            tries = captures.tries(db, entry.id, entry.request.fingerprint)
            if entry.capture and not tries:  # it is a tombstone already
                continue
            if entry.id in theirs or (
                entry.id not in spared and self._names_them(entry.request, tries, limit)
            ):
                yield entry, tries

    def _read_items(self) -> None:
        db, night = self._db, self._night
        region, left = region_of(db, night), night.scopes(every=True)[: night.first_visit - 1]
        for scope in left:  # read by another definition, and never used
            self.items |= {item.id: {"records": []} for item in scopes.of_kind(db, night.run, scope, RECORDS)}

        def items() -> Iterator[scopes.Found]:
            return (
                item for scope in night.scopes() for item in scopes.of_kind(db, night.run, scope, RECORDS)
            )

        with Stage(region, self._hasher, items()) as stage:
            erased = matching.match(db, stage, night.region, night.run).erased
            stubs = {}
            for signature, fits in erased.items():
                entity = stage.entity([signature])
                self._traces |= traces.of_names(traces.names(region.root, entity), self._hasher)
                stubs[signature] = {
                    ERASED: fits,
                    "counts": Counter(name for name, _, _ in entity.walk(region.root.name)),
                }
            for item in items():
                drafts = [self._sort(item, draft, stage, stubs) for draft in item.data["records"]]
                if (kept := [draft for draft in drafts if draft]) != item.data["records"]:
                    self.items[item.id] = item.data | {"records": kept}

    def _sort(self, item: scopes.Found, draft: Json, stage: Stage, stubs: dict[int, Json]) -> Json | None:
        """Note the captures behind a draft, and return what stays of it."""
        if ERASED in draft:
            return draft
        sources = dict.fromkeys((item.capture, *_sources(draft)), False) | {item.capture: item.data["single"]}
        signature = stage.signature(draft)
        has_name = traces.occurs(
            self._traces, " ".join(text for text, _ in draft.get("fields", {}).values()), self._hasher
        )
        if signature in stubs or (signature is None and has_name):
            self._theirs |= sources
            return stubs.get(signature or 0)
        self._others.add(item.capture)
        self._namesakes |= sources if has_name else {}
        return draft

    def _lineage(self, entries: dict[int, Entry], sources: dict[str, bool]) -> set[int]:
        """These captures' requests. For a page about one record, also all up to the page that listed it."""
        found = set()
        for entry in [entry for entry in entries.values() if entry.capture in sources]:
            is_own, step = sources[entry.capture or ""], entry
            while True:
                found.add(step.id)
                parent = entries.get(step.parent or 0)
                if parent is None or not (step.request.via or is_own):
                    break
                if not step.request.via:
                    if not step.request.context.get("listed") and parent.capture in self._others:
                        break
                    is_own = not step.request.context.get("listed")
                step = parent
        return found

    def _names_them(self, request: Request, tries: list[captures.Stored], limit: int) -> bool:
        asked = (
            request.url,
            request.referrer,
            request.body.decode("latin-1"),
            dumps([request.context, request.cookies]),
        )
        if traces.occurs(self._traces, "\n".join(asked), self._hasher):
            return True
        for stored in tries:
            if not stored.segment or stored.erased:
                continue
            try:
                capture = self._workspace.load(stored)
                content = b"".join(capture.decoded(limit))
            except MissingSegmentError:  # it may come back, and is other people's evidence too
                self.missing.add(stored.segment)
                continue
            except (ContentError, DamagedRecordError):  # what cannot be read cannot be cleared
                return True
            encodings = {Page(content, charset=capture.head.charset).encoding, "utf-8"}
            texts = (
                capture.head.raw.decode("latin-1"),
                *(webencodings.decode(content, e)[0] for e in encodings),
            )
            if any(traces.occurs(self._traces, text, self._hasher) for text in texts):
                return True
        return False


def _sources(draft: Json) -> Iterator[str]:
    yield from (capture for _, capture in draft.get("fields", {}).values())
    for children in draft.get("children", {}).values():
        for child in children:
            yield from _sources(child)
