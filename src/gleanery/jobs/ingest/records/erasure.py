"""Erasure of a person: their record at once, and then every night's trace of them.

It has four steps: erase the record, search each night for its drafts and captures, purge those from the
archive, and shred the store's old pages. The store notes what is left, so `finish_erasures` goes on
from any step.

An erased record keeps its keyed hashes, so later nights match it, count it and store nothing. Each
such night is searched in the same way, and is then marked as `swept`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.records import name_search, reviews
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.erasure_search import NightSearch
from gleanery.model.progress import log
from gleanery.model.request import Request
from gleanery.store import erasures, nights, records, revisions, scopes, tombstones
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.store.records import Record
from gleanery.workspace import erasure_status, purge
from gleanery.workspace.folder import Workspace

_KEPT = ["page", "branch"]  # the keys of a request's context that its tombstone keeps


def erase(
    workspace: Workspace, chosen: Sequence[Record], selectors: Mapping[str, list[int]] | None = None
) -> int:
    """Erase these records, warn of what is left, and return how many captures became tombstones.

    `selectors` has, by id, the keyed hashes of the FIELD=VALUE arguments that chose a record. They stay
    with it, so that the same command finds it again.
    """
    eraser = _Eraser(workspace)
    with workspace.store.write() as db:
        hasher = Hasher(nights.secret(db))
        interrupted = erasures.unshredded_records(db)
        for region in (regions := {record.region for record in chosen}):
            revisions.take_over(db, region)
        for record in records.by_id(db, (target.id for target in chosen)).values():
            if record.state != records.State.ERASED:
                root = eraser.region(db, last_night(db, record.region)).root
                names = list(name_search.names(root, Entity.decode(record.data)))
                eraser.known_names.update(names)
                traces, chosen_by = name_search.of_names(names, hasher), (selectors or {}).get(record.id, [])
                records.erase(db, record, {"traces": sorted(traces), "selectors": chosen_by})
            if (
                record.id not in interrupted
            ):  # an interrupted erasure need not search its finished nights again
                nights.request_search(db, record.region)
        for region in regions:
            reviews.forget_erased(db, region)
        erasures.request_shred(db, (record.id for record in chosen))
    erased = eraser.run()
    _warn_of_leftovers(workspace, regions)
    return erased


def finish_erasures(workspace: Workspace) -> int:
    """Do whatever erasures have left to do, and return how many captures became tombstones."""
    eraser = _Eraser(workspace)
    erased = eraser.run()
    if eraser.regions:
        _warn_of_leftovers(workspace, eraser.regions)
    return erased


def last_night(db: Db, region: str) -> Night:
    """Return the night whose definition a region's records were last written by."""
    return nights.last(db, region, nights.WRITTEN) or nights.of_region(db, region)[-1]


def _warn_of_leftovers(workspace: Workspace, regions: Iterable[str]) -> None:
    with workspace.store.read() as db:
        for sentence in erasure_status.find(workspace, db, set(regions)):
            log.warning("%s", sentence)


class _Eraser:
    """Searches nights for erased people, purges the archive and shreds the store."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._compiled: tuple[Night, Region] | None = None
        self.known_names: set[str] = set()  # only ever in memory
        self.regions: set[str] = set()  # those that were searched

    def run(self) -> int:
        workspace, store = self._workspace, self._workspace.store
        self._notice_restored_segments()
        with store.read() as db:
            waiting = sorted(nights.awaiting_search(db), key=lambda night: night.region)
            begun_for = erasures.unshredded_records(db)
        erased = sum(map(self._erase_from_night, waiting))
        with store.read() as db:
            shred = erasures.requested_shred(db)
            must_purge = tombstones.segments_to_purge(db) or tombstones.emptied_segments(db)
        if waiting or shred or must_purge:  # a purge also cuts off what a killed job never committed
            purge.purge(workspace)
        # An erasure that began in the meantime has nights left to search, and shreds when it has done so.
        if shred and set(shred.records) <= set(begun_for) and store.shred(thoroughly=bool(shred.records)):
            with store.write() as db:
                erasures.end_shred(db, shred)
        return erased

    def region(self, db: Db, night: Night) -> Region:
        """Return a night's compiled definition, which is most often that of the night before."""
        last = self._compiled
        if not last or (last[0].region, last[0].definition) != (night.region, night.definition):
            last = self._compiled = night, region_of(db, night)
        return last[1]

    def _notice_restored_segments(self) -> None:
        with self._workspace.store.read() as db:
            missed = erasures.unsearched_segments(db)
        for name in missed.keys() & self._workspace.segments.names() if missed else ():
            with self._workspace.store.write() as db:
                erasures.search_again(db, name)

    def _erase_from_night(self, night: Night) -> int:
        with self._workspace.store.read() as db:
            search, found = None, []
            if erased := records.ids(db, night.region, records.State.ERASED):
                region = self.region(db, night)
                search = NightSearch(self._workspace, db, night, region, erased, self.known_names)
                found = list(search.requests_to_erase())
                self.regions.add(night.region)
        with self._workspace.store.write() as db:
            if search:
                for item, data in search.items.items():
                    scopes.replace_item(db, item, data)
                for entry, tries in found:
                    place = {key: value for key, value in entry.request.context.items() if key in _KEPT}
                    kept = Request(entry.request.url, profile=night.region, context=place)
                    tombstones.mark(db, entry, tries, kept)
                for name in search.missing:
                    erasures.add_unsearched(db, name, night.region)
                if search.items or found:
                    erasures.request_shred(db)
            # Someone who was erased during the search is yet to be searched for.
            is_current = set(records.ids(db, night.region, records.State.ERASED)) == set(erased)
            if is_current and (now := nights.get(db, night.run, night.region)):
                nights.save(db, replace(now, swept=True))
        return sum(len(tries) for _, tries in found)
