"""The search of one night for the drafts and captures of erased people. It writes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import webencodings

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import packed_drafts
from gleanery.jobs.ingest.fetch.page_reader import RECORDS
from gleanery.jobs.ingest.records import matching, name_search
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.name_search import NameHash, NameSearch
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import ERASED, StagedNight
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, DamagedRecordError, MissingSegmentError
from gleanery.model.request import Json, Request
from gleanery.page.document import Page
from gleanery.page.formats import binary_files
from gleanery.store import captures, nights, records, requests, runs, scopes
from gleanery.store.database import Db, dumps
from gleanery.store.nights import Night
from gleanery.store.records import Record
from gleanery.store.requests import StoredRequest
from gleanery.workspace.folder import Workspace


class Match(NamedTuple):
    """The records, names and entity counts that the drafts of an erased person give."""

    records: list[str]  # the ids that they fit, of which at least one is erased
    names: list[str]
    counts: Counter[str]  # of their entities, by type


def match_drafts(
    db: Db, region: Region, run: int, items: Iterable[scopes.StoredItem]
) -> dict[tuple[int, int], Match | None]:
    """Return a Match for each draft of an erased person, and None for each draft that has no key.

    A draft is given by its item's id and its place in that item. Other people's are left out.
    """
    found: dict[int, Match | None] = {}
    with StagedNight(region, Hasher(nights.secret(db)), items) as staged:
        for matches in matching.match(db, staged, run, SettledListings(staged)):
            for listing, fits in matches.erased.items():
                counts = Counter(name for name, _, _ in listing.entity.walk(region.root.name))
                names = list(name_search.names(region.root, listing.entity))
                found |= dict.fromkeys(listing.drafts, Match(fits, names, counts))
        found |= dict.fromkeys(staged.without_key)
        return {staged.drafts.position(number): match for number, match in found.items()}


def traces_of(record: Record) -> set[NameHash]:
    """Return the traces of an erased record's names."""
    return {NameHash(*trace) for trace in record.data["traces"]}


class NightSearch:
    """Finds what must go from one night.

    `known_names` are the erased people's names that this process has seen, which speed up the search.
    Those in the night's drafts are added to it.
    """

    def __init__(
        self,
        workspace: Workspace,
        db: Db,
        night: Night,
        region: Region,
        erased: list[str],
        known_names: set[str],
    ) -> None:
        self._workspace, self._db, self._night = workspace, db, night
        self.items: dict[int, Json] = {}  # by id, the items that change, without the erased people
        self.missing: set[str] = set()  # the segments that could not be searched
        # The captures behind records, each with whether it shows that record alone.
        self._theirs: dict[str, bool] = {}
        self._namesakes: dict[str, bool] = {}
        self._others: set[str] = set()

        matches = match_drafts(db, region, night.run, self._items())
        names = {name for match in matches.values() if match for name in match.names}
        known_names |= names
        hasher = Hasher(nights.secret(db))
        sought = name_search.of_names(names, hasher).union(
            *map(traces_of, records.by_id(db, erased).values())
        )
        self._search = NameSearch(sought, hasher, known_names)
        self._sort_drafts(matches)

    def requests_to_erase(self) -> Iterator[tuple[StoredRequest, list[captures.StoredCapture]]]:
        """Yield each request that gave a value of an erased person or that names one, with its captures."""
        db, night = self._db, self._night
        entries = {entry.id: entry for entry in requests.of_scopes(db, night.run, night.scopes(every=True))}
        theirs, spared = self._lineage(entries, self._theirs), self._lineage(entries, self._namesakes)
        limit = runs.get(db, night.run).settings.max_page
        stored = captures.attempts_of_each(
            db, {request.id: request.request.fingerprint for request in entries.values()}
        )
        for entry in entries.values():
            tries = stored[entry.id]
            if entry.capture and not tries:  # it is a tombstone already
                continue
            if entry.id in theirs or (
                entry.id not in spared and self._names_them(entry.request, tries, limit)
            ):
                yield entry, tries

    def _items(self) -> Iterator[scopes.StoredItem]:
        for scope in self._night.scopes():
            yield from scopes.items_of_kind(self._db, self._night.run, scope, RECORDS)

    def _sort_drafts(self, matches: dict[tuple[int, int], Match | None]) -> None:
        night = self._night
        for scope in night.scopes(every=True)[: night.first_visit - 1]:
            # These were read by another definition, and never used.
            unused = scopes.items_of_kind(self._db, night.run, scope, RECORDS)
            self.items |= {item.id: {"records": []} for item in unused}
        for item in self._items():
            kept, drafts = [], list(packed_drafts.unpack(item.data, item.capture))
            for place, draft in enumerate(drafts):
                if ERASED in draft:
                    kept.append(draft)
                    continue
                sources = dict.fromkeys(_sources(draft), False) | {item.capture: item.data["single"]}
                has_name = self._search.finds(" ".join(text for text, _ in draft.get("fields", {}).values()))
                if match := matches.get((item.id, place)):
                    self._theirs |= sources
                    kept.append({ERASED: match.records, "counts": match.counts})
                elif has_name and (item.id, place) in matches:  # no key says that it is someone else
                    self._theirs |= sources
                else:
                    self._others.add(item.capture)
                    self._namesakes |= sources if has_name else {}
                    kept.append(draft)
            if kept != drafts:
                self.items[item.id] = {"records": kept, "single": item.data["single"]}

    def _lineage(self, entries: dict[int, StoredRequest], sources: dict[str, bool]) -> set[int]:
        """Return these captures' requests and, for a page about one record, all back to its list."""
        ids = set()
        for entry in [entry for entry in entries.values() if entry.capture in sources]:
            is_single, current = sources[entry.capture or ""], entry
            while True:
                ids.add(current.id)
                parent = entries.get(current.parent or 0)
                if parent is None or not (current.request.via or is_single):
                    break
                if not current.request.via:
                    if not current.request.context.get("listed") and parent.capture in self._others:
                        break
                    is_single = not current.request.context.get("listed")
                current = parent
        return ids

    def _names_them(self, request: Request, tries: list[captures.StoredCapture], limit: int) -> bool:
        asked = (
            request.url,
            request.referrer,
            request.body.decode("latin-1"),
            dumps([request.context, request.cookies]),
        )
        if self._search.finds("\n".join(asked)):
            return True
        for stored in tries:
            if not stored.segment or stored.erased:
                continue
            try:
                texts = _texts(self._workspace.load(stored), limit)
            except MissingSegmentError:  # it may come back, and is other people's evidence too
                self.missing.add(stored.segment)
                continue
            except (ContentError, DamagedRecordError):  # what cannot be read cannot be cleared
                return True
            if any(map(self._search.finds, texts)):
                return True
        return False


def _texts(capture: Capture, limit: int) -> set[str]:
    """Return every text that a response can be read as. Raise ContentError if it cannot be read."""
    content = b"".join(capture.decoded(limit))
    head = capture.head.raw.decode("latin-1")
    if (text := binary_files.all_text(content)) is not None:
        return {head, text, content.decode("latin-1")}  # the bytes may hold a title or an author too
    # The header's encoding overrules the page's own, so most pages need no parsing.
    encoding = webencodings.lookup(capture.head.charset or "") or Page(content).encoding
    texts = {webencodings.decode(content, candidate)[0] for candidate in (encoding, "utf-8")}
    return texts | {head}


def _sources(draft: Json) -> Iterator[str]:
    yield from (capture for _, capture in draft.get("fields", {}).values())
    for children in draft.get("children", {}).values():
        for child in children:
            yield from _sources(child)
