"""A night's staged drafts, converted and put together into records. It writes nothing."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetching.reading import RECORDS, TOTAL
from gleanery.jobs.ingest.records import converting, keys, merging
from gleanery.jobs.ingest.records.entities import Basis, Entity, Hasher
from gleanery.model.capture import time_of
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import scopes
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.store.scopes import Found
from gleanery.store.scratch import Scratch

ERASED = "erased"  # a draft of an erased record has only this, the ids that it fits, and "counts"


@dataclass(slots=True)
class Seen:
    """One record of the night."""

    signature: int
    keys: list[keys.Key]
    is_rejected: bool


class Stage:
    """The entities lie in a temporary file, so memory holds only their keys."""

    def __init__(self, region: Region, hasher: Hasher, items: Iterable[Found]) -> None:
        self._root, self._scratch, self.hasher = region.root, Scratch(), hasher
        self._keyer = keys.Keyer(region.root, region.code, hasher)
        self._converter = converting.Converter(
            region.conventions, functools.cache(lambda capture: region.conventions.day(time_of(capture)))
        )
        self.seen: list[Seen] = []
        self.erased: dict[tuple[str, ...], Counter[str]] = {}
        self.keyless = 0
        self.totals: dict[str, int] = {}  # the site's own, by entity
        self.counts: Counter[str] = Counter()  # ours
        self.fills: Counter[str] = Counter()  # the records that have each entity and each field
        self.faults: Counter[str] = Counter()
        signatures: dict[int, None] = {}
        for item in items:
            if item.kind == TOTAL:
                self.totals[item.data["of"]] = max(item.data["total"], self.totals.get(item.data["of"], 0))
            elif item.kind == RECORDS:
                signatures |= dict.fromkeys(self._add(item))
        for signature in signatures:
            self._count(signature)
        for counts in self.erased.values():
            self.counts += counts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._scratch.close()

    def entity(self, signatures: Iterable[int], faults: list[str] | None = None) -> Entity:
        faults, entities = [] if faults is None else faults, []
        for signature in signatures:
            for entity, own in self._scratch.values(signature):
                entities.append(entity)
                faults += own
        return merging.merge(self._root, entities, faults)

    def count_once(self, signatures: Sequence[int]) -> None:
        """They are one record that was shown with different keys, as on a list and on its own page."""
        if len(signatures) > 1:
            for signature in signatures:
                self._tally(self.entity([signature]), Counter.subtract)
            self._tally(self.entity(signatures), Counter.update)

    def is_unlike(self, signature: int, stored: Entity) -> bool:
        return merging.differ_wholly(self._root, self.entity([signature]), stored)

    def signature(self, draft: Json) -> int | None:
        filled = self._keyer.keys(self._converter.record(self._root, draft, "", "", []))
        return keys.signature(filled) if filled else None

    def warnings(self) -> list[str]:
        """None holds a private value."""
        found = [f"rejected {count(times, self._root.name)}: {fault}" for fault, times in self.faults.items()]
        for (label, cause), times in self._converter.unread.items():
            samples = ", ".join(map(repr, self._converter.samples[label, cause]))
            like = f", such as {samples}," if samples else ""
            found.append(f"{label} is left empty {count(times, 'time')}, as its text{like} {cause}")
        return found

    def _add(self, item: Found) -> Iterator[int]:
        for number, draft in enumerate(item.data["records"]):
            if ERASED in draft:
                counts = self.erased.setdefault(tuple(draft[ERASED]), Counter())
                counts |= Counter[str](draft["counts"])
                continue
            faults: list[str] = []
            entity = self._converter.record(self._root, draft, item.capture, f"{item.id} {number}", faults)
            if filled := self._keyer.keys(entity):
                self._scratch.put(signature := keys.signature(filled), (entity, faults))
                yield signature
            else:
                self.keyless += 1
                self.faults.update(set(faults))
                self.fills.update(self._filled(entity))

    def _count(self, signature: int) -> None:
        faults: list[str] = []
        entity = self.entity([signature], faults)
        merging.check(self._root, entity, faults)
        self.seen.append(Seen(signature, self._keyer.keys(entity), bool(faults)))
        self.faults.update(set(faults))
        self._tally(entity, Counter.update)

    def _tally(self, entity: Entity, change: Callable[[Counter[str], Iterable[str]], None]) -> None:
        change(self.fills, self._filled(entity))
        change(self.counts, (name for name, _, _ in entity.walk(self._root.name)))

    def _filled(self, record: Entity) -> set[str]:
        found = set()
        for name, entity, _ in record.walk(self._root.name):
            found.add(name)
            found.update(
                f"{name}.{field}"
                for field, cell in entity.cells.items()
                if cell.value is not None and cell.basis == Basis.READ
            )
        return found


def items_of(db: Db, night: Night) -> Iterator[Found]:
    for scope in night.scopes():
        yield from scopes.found_in(db, night.run, [scope])
