"""A night's staged drafts, converted and put together into listings. Nothing here writes."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch.page_reader import MATCHED, RECORDS, TOTAL
from gleanery.jobs.ingest.records import converter, findings, keys, merger, traits
from gleanery.jobs.ingest.records.entities import Basis, Entity, Hasher
from gleanery.jobs.ingest.records.findings import Finding, Source
from gleanery.model.capture import time_of
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import scopes
from gleanery.store.database import Db
from gleanery.store.disk_map import DiskMap
from gleanery.store.nights import Night
from gleanery.store.scopes import StoredItem

ERASED = "erased"  # the key under which an erased person's draft has the ids that it fits


@dataclass(slots=True)
class Listing:
    """All that one night showed under one key."""

    signature: int
    keys: list[keys.Key]
    traits: dict[str, traits.Trait]  # as keyed hashes
    is_rejected: bool


class _Part(NamedTuple):
    """One converted draft of a listing."""

    entity: Entity
    faults: list[str]
    source: Source


class StagedNight:
    """A night's listings and their counts. Entities lie in a temporary file, so memory holds only keys."""

    def __init__(self, region: Region, hasher: Hasher, items: Iterable[StoredItem]) -> None:
        self._region, self._parts = region, DiskMap()
        self.root, self.hasher = region.root, hasher
        self._key_hasher, self._identifying = (
            keys.KeyHasher(self.root, region.code, hasher),
            traits.fields(self.root),
        )
        self._day_of = functools.cache(lambda capture: region.conventions.day(time_of(capture)))
        self._converter = converter.Converter(region.conventions, self._day_of)
        self.listings: list[Listing] = []
        self.erased: dict[tuple[str, ...], Counter[str]] = {}  # erased people's entities, by record ids
        self.without_key: list[Source] = []
        self.totals: dict[str, int] = {}  # the site's head counts, by entity type
        self.counts: Counter[str] = Counter()  # how many were read, by entity type
        self.fills: Counter[str] = Counter()  # the records that have each entity and each field
        self.outliers: dict[str, list[Source]] = defaultdict(list)  # the values outside a declared range
        self._faults: dict[str, list[list[Source]]] = defaultdict(list)
        self._matched: dict[str, set[str]] = defaultdict(set)  # the fields that matched, by the page's name
        self._first_captures: dict[str, str] = {}
        self._records_on: Counter[str] = Counter()  # by capture
        for signature in dict.fromkeys(signature for item in items for signature in self._read(item)):
            self._add_listing(signature)
        for counts in self.erased.values():
            self.counts += counts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._parts.close()

    @property
    def keyless(self) -> int:
        """How many drafts fill no key, and so cannot be matched."""
        return len(self.without_key)

    @property
    def rejected(self) -> int:
        """How many listings have a key but cannot be trusted."""
        return sum(listing.is_rejected for listing in self.listings)

    def entity(self, signatures: Sequence[int]) -> Entity:
        """Return the one entity that these listings make."""
        parts = [part for signature in signatures for part in self._parts.values(signature)]
        return self._merge(parts, signatures, [])

    def count_once(self, signatures: Sequence[int]) -> None:
        """Count as one record these listings, such as a row of a list and the person's own page."""
        if len(signatures) > 1:
            for signature in signatures:
                self._update_counts(self.entity([signature]), Counter.subtract)
            self._update_counts(self.entity(signatures), Counter.update)

    def signature(self, draft: Json) -> int | None:
        """Return the signature of the listing that a draft belongs to, or None if it fills no key."""
        filled = self._key_hasher.keys(self._converter.record(self.root, draft, "", "", []))
        return keys.signature(filled) if filled else None

    def unmatched(self) -> Iterator[Finding]:
        """Yield a warning for each field that never matched, unless nothing at all did."""
        if self.listings or self.without_key:
            yield from findings.unmatched(self._region, self._matched, self._first_captures)

    def findings(self) -> Iterator[Finding]:
        """Yield a warning for each cause of a rejection, and for each kind of text that gave no value."""
        yield from findings.rejections(self._region, self._faults)
        for (label, cause), times in self._converter.unread.items():
            samples = ", ".join(map(repr, self._converter.samples[label, cause]))
            like = f", such as {samples}," if samples else ""
            text = f"{label} is left empty {count(times, 'time')}, as its text{like} {cause}"
            yield Finding(text, [Source(self._converter.captures[label, cause])])

    def warnings(self) -> list[str]:
        """Return the texts of the findings."""
        return [finding.text for finding in self.findings()]

    def _read(self, item: StoredItem) -> Iterator[int]:
        """Take in one staged item, and yield the signature of each of its drafts."""
        if item.kind == TOTAL:
            self.totals[item.data["of"]] = max(item.data["total"], self.totals.get(item.data["of"], 0))
        elif item.kind == MATCHED and item.data["page"] in self._region.pages:
            self._matched[item.data["page"]].update(item.data["fields"])
            self._first_captures.setdefault(item.data["page"], item.capture)
        for number, draft in enumerate(item.data["records"] if item.kind == RECORDS else ()):
            self._records_on[item.capture] += 1
            if ERASED in draft:
                counts = self.erased.setdefault(tuple(draft[ERASED]), Counter())
                counts |= Counter[str](draft["counts"])
                continue
            faults: list[str] = []
            entity = self._converter.record(self.root, draft, item.capture, f"{item.id} {number}", faults)
            faults = [f"{fault}. Make its value pick one, or 'join' them" for fault in faults]
            numbered = "" if item.data.get("single") else f"record {self._records_on[item.capture]:,}"
            source = Source(item.capture, next(iter(draft.get("places", {}).values()), numbered))
            if filled := self._key_hasher.keys(entity):
                signature = keys.signature(filled)
                self._parts.put(signature, _Part(entity, faults, source))
                yield signature
            else:
                self.without_key.append(source)
                self._note_faults(faults, [source])
                self.fills.update(self._filled(entity))

    def _add_listing(self, signature: int) -> None:
        """Merge and validate the drafts with this signature, and add their listing."""
        parts: list[_Part] = self._parts.values(signature)
        faults = [fault for part in parts for fault in part.faults]
        conflicts: list[str] = []
        entity = self._merge(parts, [signature], conflicts)
        drafts = [part.entity for part in parts]
        if contradicted := traits.contradictions(self.root, drafts):
            # It is more than one person, so any of their keys may be someone who is listed.
            filled = list(dict.fromkeys(key for part in parts for key in self._key_hasher.keys(part.entity)))
            listing = Listing(signature, filled, {}, is_rejected=True)
            faults.append(merger.shared_key(self.root, drafts, contradicted))
        else:
            faults += conflicts
            merger.check(self.root, entity, faults)
            record_traits = traits.of(self.root, entity, self._identifying)
            hashed = {name: trait.hashed(self.hasher.trait) for name, trait in record_traits.items()}
            listing = Listing(signature, self._key_hasher.keys(entity), hashed, is_rejected=bool(faults))
        self.listings.append(listing)
        source = next((part.source for part in parts if part.faults), parts[-1].source)
        sources = list(dict.fromkeys(part.source for part in parts)) if contradicted else [source]
        self._note_faults(faults, sources)
        self._update_counts(entity, Counter.update)
        if self._region.checks.ranges and not faults:
            self._check_ranges(entity, source)

    def _merge(self, parts: list[_Part], signatures: Sequence[int], faults: list[str]) -> Entity:
        merged = merger.merge(self.root, [part.entity for part in parts], faults)
        self._converter.empty_early_dates(self.root, merged, signatures)
        return merged

    def _note_faults(self, faults: list[str], sources: list[Source]) -> None:
        for fault in dict.fromkeys(faults):
            self._faults[fault].append(sources)

    def _check_ranges(self, record: Entity, source: Source) -> None:
        for name, entity, _ in record.walk(self.root.name):
            for field, cell in entity.cells.items():
                if allowed := self._region.checks.ranges.get(label := f"{name}.{field}"):
                    today = self._day_of(cell.capture).isoformat()
                    if not all(allowed.admits(value, today) for value in cell.items):
                        is_there = cell.capture == source.capture
                        self.outliers[label].append(source if is_there else Source(cell.capture, cell.place))

    def _update_counts(self, entity: Entity, change: Callable[[Counter[str], Iterable[str]], None]) -> None:
        change(self.fills, self._filled(entity))
        change(self.counts, (name for name, _, _ in entity.walk(self.root.name)))

    def _filled(self, record: Entity) -> set[str]:
        labels = set()
        for name, entity, _ in record.walk(self.root.name):
            labels.add(name)
            labels.update(
                f"{name}.{field}"
                for field, cell in entity.cells.items()
                if cell.value is not None and cell.basis == Basis.READ
            )
        return labels


def items_of(db: Db, night: Night) -> Iterator[StoredItem]:
    """Yield all that a night's pages have staged."""
    for scope in night.scopes():
        yield from scopes.items_in(db, night.run, [scope])
