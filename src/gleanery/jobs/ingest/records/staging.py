"""A night's staged drafts, converted and put together into listings. Nothing here writes.

Drafts are converted first, and wait in a temporary file. They are then merged a batch at a time, so memory
holds a few numbers for each draft, and the entities of one batch.
"""

import functools
import itertools
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import msgspec

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.schema import TODAY
from gleanery.jobs.ingest.fetch.page_reader import MATCHED, RECORDS, TOTAL
from gleanery.jobs.ingest.phases import SILENT, Phases
from gleanery.jobs.ingest.records import converter, findings, keys, merger, traits
from gleanery.jobs.ingest.records.entities import Cell, Entity, Hasher
from gleanery.jobs.ingest.records.findings import Finding, Source
from gleanery.jobs.ingest.records.links import Links
from gleanery.jobs.ingest.records.night_drafts import NightDrafts
from gleanery.model.capture import time_of
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import scopes
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.store.scopes import StoredItem
from gleanery.store.spool import Spool

ERASED = "erased"  # the key under which an erased person's draft has the ids that it fits
BATCH = 200  # listings


class Listing(msgspec.Struct, eq=False, gc=False):
    """All that one night showed under one key."""

    signature: int
    keys: list[keys.Key]
    traits: dict[str, traits.Trait]
    entity: Entity
    drafts: list[int]  # their numbers
    outline: str  # a line for each entity, with its type and the fields that the site has filled
    is_rejected: bool
    is_steady: bool  # it gave no warning, and its drafts would give the same on any later day of the year
    is_stranger: bool = False  # it shares no key with another listing, or with a stored profile


class _Part(msgspec.Struct, array_like=True, gc=False):
    """One converted draft of a listing."""

    number: int
    entity: Entity
    keys: list[keys.Key]
    faults: list[str]
    place: str
    is_steady: bool


_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Part).decode


class StagedNight:
    """A night's drafts and listings. Its counts and findings are whole once all `batches` have been read."""

    def __init__(
        self, region: Region, hasher: Hasher, items: Iterable[StoredItem], phases: Phases = SILENT
    ) -> None:
        self.region, self.root, self.hasher, self.phases = region, region.root, hasher, phases
        self.key_hasher = keys.KeyHasher(self.root, region.code, hasher)
        self._identifying = traits.fields(self.root)
        self.day_of = functools.cache(lambda capture: region.conventions.day(time_of(capture)))
        self._converter = converter.Converter(region.conventions, self.day_of)
        self.erased: dict[tuple[str, ...], Counter[str]] = {}  # erased people's entities, by record ids
        self.without_key: dict[int, str] = {}  # the numbers of the drafts that fill no key, with their places
        self.rejected = 0  # how many listings have a key but cannot be trusted
        self.totals: dict[str, int] = {}  # the site's head counts, by entity type
        self.outlines: Counter[str] = Counter()  # how many listings have each
        self.outliers: dict[str, list[Source]] = defaultdict(list)  # the values outside a declared range
        self._keyless_outlines: Counter[str] = Counter()
        self._faults: dict[str, list[list[Source]]] = defaultdict(list)
        self._matched: dict[str, set[str]] = defaultdict(set)  # the fields that matched, by the page's name
        self._first_captures: dict[str, str] = {}
        self.drafts, self._parts = NightDrafts(), Spool()
        try:
            for item in items:
                self._add_item(item)
        except BaseException:
            self.__exit__()
            raise
        self.links = Links(len(self.drafts))
        self._part_of = array("i", [-1]) * len(self.drafts)  # each draft's index in `_parts`
        self._is_converted = bytearray(len(self.drafts))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.drafts.close()
        self._parts.close()

    @property
    def keyless(self) -> int:
        """How many drafts fill no key, and so cannot be matched."""
        return len(self.without_key)

    @functools.cached_property
    def counts(self) -> Counter[str]:
        """How many entities of each type were read."""
        found = sum(self.erased.values(), Counter[str]())
        for outline, times in self.outlines.items():
            for line in outline.split("\n"):
                found[line.partition(" ")[0]] += times
        return found

    @functools.cached_property
    def fills(self) -> Counter[str]:
        """How many records have each type of entity, and each field."""
        found = Counter[str]()
        for outline, times in (self.outlines + self._keyless_outlines).items():
            lines = (line.split() for line in outline.split("\n"))
            labels = (label for name, *fields in lines for label in (name, *(f"{name}.{f}" for f in fields)))
            found.update(dict.fromkeys(labels, times))
        return found

    def convert(self, numbers: Sequence[int]) -> None:
        """Convert the drafts with these rising numbers, unless that is done, and add them to `links`."""
        numbers = array("i", itertools.filterfalse(self._is_converted.__getitem__, numbers))
        for done, (number, capture, draft) in enumerate(self.drafts.read(numbers)):
            if done % BATCH == 0:
                self.phases.report("converting", done, len(numbers))
            self._convert(number, capture, draft)
            self._is_converted[number] = True

    def batches(self) -> Iterator[list[Listing]]:
        """Yield the listings of the converted drafts. Those that are linked come in one batch."""
        batch, done = list[Listing](), 0
        for numbers, has_profile in self.links.groups():
            by_signature = defaultdict(list)
            for part in map(self._part, numbers):
                by_signature[keys.signature(part.keys)].append(part)
            for signature, parts in by_signature.items():
                batch.append(listing := self._listing(signature, parts))
                listing.is_stranger = not has_profile and len(by_signature) == 1
            done += len(numbers)
            if len(batch) >= BATCH:
                yield batch
                batch = []
                self.phases.report("matching", done, len(self._parts))
        yield batch

    def listings(self) -> Iterator[Listing]:
        """Convert all drafts and yield their listings, for a caller who has no history to match them with."""
        self.convert(range(len(self.drafts)))
        for batch in self.batches():
            yield from batch

    def entity(self, listings: Sequence[Listing]) -> Entity:
        """Return the one entity that these listings make."""
        if len(listings) == 1:
            return listings[0].entity
        parts = [self._part(number).entity for listing in listings for number in listing.drafts]
        merged = merger.merge(self.root, parts, [])
        self._converter.empty_early_dates(self.root, merged, [listing.signature for listing in listings])
        return merged

    def count_once(self, listings: Sequence[Listing]) -> None:
        """Count as one record these listings, such as a row of a list and the person's own page."""
        if len(listings) > 1:
            self.outlines.subtract(listing.outline for listing in listings)
            self.outlines[self.outline(self.entity(listings))] += 1

    def outline(self, record: Entity) -> str:
        """Return a line for each of a record's entities, with its type and the fields that are filled."""
        lines = []
        for line, entity, _ in record.walk(self.root.name):
            for field, cell in entity.cells.items():
                if cell.value is not None and not cell.basis:
                    line += f" {field}"
            lines.append(line)
        return sys.intern("\n".join(lines))

    def stays_in_range(self, label: str, cell: Cell) -> bool:
        """Return whether a value is within the range of its field's check, and will be on any later day."""
        is_fixed = self.region.checks.ranges[label].low != TODAY and label not in self._durations
        return is_fixed and self._is_in_range(label, cell)

    def unmatched(self) -> Iterator[Finding]:
        """Yield a warning for each field that never matched, unless nothing at all did."""
        if self.outlines or self.without_key:
            yield from findings.unmatched(self.region, self._matched, self._first_captures)

    def findings(self) -> Iterator[Finding]:
        """Yield a warning for each cause of a rejection, and for each kind of text that gave no value."""
        yield from findings.rejections(self.region, self._faults)
        for (label, cause), times in sorted(self._converter.unread.items()):
            samples = ", ".join(map(repr, self._converter.samples[label, cause]))
            like = f", such as {samples}," if samples else ""
            text = f"{label} is left empty {count(times, 'time')}, as its text{like} {cause}"
            yield Finding(text, [Source(self._converter.captures[label, cause])])

    def warnings(self) -> list[str]:
        """Return the texts of the findings."""
        return [finding.text for finding in self.findings()]

    def _add_item(self, item: StoredItem) -> None:
        if item.kind == RECORDS:
            self.drafts.add(item)
            self.phases.report("loading", len(self.drafts), 0)
        elif item.kind == TOTAL:
            self.totals[item.data["of"]] = max(item.data["total"], self.totals.get(item.data["of"], 0))
        elif item.kind == MATCHED and item.data["page"] in self.region.pages:
            self._matched[item.data["page"]].update(item.data["fields"])
            self._first_captures.setdefault(item.data["page"], item.capture)

    def _convert(self, number: int, capture: str, draft: Json) -> None:
        if ERASED in draft:
            counts = self.erased.setdefault(tuple(draft[ERASED]), Counter())
            counts |= Counter[str](draft["counts"])
            return
        faults: list[str] = []
        entity = self._converter.record(self.root, draft, capture, str(number), faults)
        if faults:
            faults = [f"{fault}. Make its value pick one, or 'join' them" for fault in faults]
        place = next(iter(draft["places"].values()), "") if "places" in draft else ""
        if filled := self.key_hasher.keys(entity):
            part = _Part(number, entity, filled, faults, place, self._converter.is_steady)
            self._part_of[number] = self._parts.append(_encode(part))
            self.links.add(number, filled)
        else:
            self.without_key[number] = place
            self._note_faults(faults, [self.drafts.source(number, place)])
            self._keyless_outlines[self.outline(entity)] += 1

    def _part(self, number: int) -> _Part:
        return _decode(self._parts[self._part_of[number]])

    def _listing(self, signature: int, parts: list[_Part]) -> Listing:
        """Merge, validate and count the drafts that have one signature."""
        root, drafts, numbers = self.root, list[Entity](), list[int]()
        faults, conflicts, is_steady = list[str](), list[str](), True
        for part in parts:
            drafts.append(part.entity)
            numbers.append(part.number)
            faults += part.faults
            is_steady &= part.is_steady
        entity = merger.merge(root, drafts, conflicts)
        has_early_dates = self._converter.empty_early_dates(root, entity, (signature,))
        if contradicted := traits.contradictions(root, drafts, self.hasher):
            # It is more than one person, so any of their keys may be someone who is listed.
            filled, described = list(dict.fromkeys(key for part in parts for key in part.keys)), {}
            faults.append(merger.shared_key(root, drafts, contradicted))
        else:
            faults += conflicts
            merger.check(root, entity, faults)
            is_as_converted = entity is drafts[0] and not has_early_dates
            filled = parts[0].keys if is_as_converted else self.key_hasher.keys(entity)
            described = traits.of(root, entity, self._identifying, self.hasher)
        if faults:
            self.rejected += 1
            shown = parts if contradicted else [next((part for part in parts if part.faults), parts[-1])]
            self._note_faults(faults, list(dict.fromkeys(map(self._source, shown))))
        elif self.region.checks.ranges:
            is_steady &= self._check_ranges(entity, parts[-1])
        self.outlines[outline := self.outline(entity)] += 1
        is_steady &= not has_early_dates
        return Listing(signature, filled, described, entity, numbers, outline, bool(faults), is_steady)

    def _source(self, part: _Part) -> Source:
        return self.drafts.source(part.number, part.place)

    def _note_faults(self, faults: list[str], sources: list[Source]) -> None:
        for fault in dict.fromkeys(faults):
            self._faults[fault].append(sources)

    def _check_ranges(self, record: Entity, part: _Part) -> bool:
        """Note the values outside their ranges, and return whether all will stay within as days go by."""
        will_stay = True
        for name, entity, _ in record.walk(self.root.name):
            for field, cell in entity.cells.items():
                label = f"{name}.{field}"
                if label in self.region.checks.ranges and not self.stays_in_range(label, cell):
                    will_stay = False
                    if not self._is_in_range(label, cell):
                        source = self._source(part)
                        is_there = cell.capture == source.capture
                        self.outliers[label].append(source if is_there else Source(cell.capture, cell.place))
        return will_stay

    def _is_in_range(self, label: str, cell: Cell) -> bool:
        allowed, today = self.region.checks.ranges[label], self.day_of(cell.capture).isoformat()
        return all(allowed.admits(value, today) for value in cell.items)

    @functools.cached_property
    def _durations(self) -> set[str]:
        """The fields whose values depend on the day from which months and years are counted."""
        fields = (
            (kind.name, name, field) for kind in self.root.walk() for name, field in kind.fields.items()
        )
        return {f"{entity}.{name}" for entity, name, field in fields if field.type == "duration"}


def items_of(db: Db, night: Night) -> Iterator[StoredItem]:
    """Yield all that a night's pages have staged."""
    for scope in night.scopes():
        yield from scopes.items_in(db, night.run, [scope])
