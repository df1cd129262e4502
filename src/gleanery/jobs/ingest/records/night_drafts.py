"""All of a night's drafts in a temporary file, numbered from 0 in the order in which they were found."""

import bisect
import itertools
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec

from gleanery.jobs.ingest.fetch import packed_drafts
from gleanery.jobs.ingest.phases import Phases
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.findings import Source
from gleanery.model.request import Json
from gleanery.store.scopes import StoredItem
from gleanery.store.spool import Spool


class _Item(NamedTuple):
    id: int
    capture: str
    is_single: bool  # its page is about one record
    before: int  # how many drafts of its page are in earlier items


class NightDrafts:
    """The drafts of the items that are added to it."""

    def __init__(self) -> None:
        self._spool, self._items = Spool(), list[_Item]()
        self._starts = [0]  # the number of each item's first draft, and last of all the number of drafts
        self._on_page = Counter[str]()

    def __len__(self) -> int:
        return self._starts[-1]

    def close(self) -> None:
        """Delete the temporary file."""
        self._spool.close()

    def add(self, item: StoredItem) -> None:
        """Add the drafts of an item."""
        size = packed_drafts.count(item.data)
        self._items.append(
            _Item(item.id, item.capture, bool(item.data.get("single")), self._on_page[item.capture])
        )
        self._on_page[item.capture] += size
        self._starts.append(len(self) + size)
        self._spool.append(msgspec.json.encode(item.data))

    def read(self, numbers: Iterable[int]) -> Iterator[tuple[int, str, Json]]:
        """Yield the drafts with these rising numbers, each after its number and the id of its capture."""
        for index, of_item in itertools.groupby(numbers, self._index):
            chosen, capture, start = list(of_item), self._items[index].capture, self._starts[index]
            data = msgspec.json.decode(self._spool[index])
            drafts = packed_drafts.unpack(data, capture, [number - start for number in chosen])
            yield from zip(chosen, itertools.repeat(capture), drafts, strict=False)

    def items(self) -> Iterator[tuple[int, str, Json]]:
        """Yield each item's data, after the number of its first draft and the id of its capture."""
        for item, start, packed in zip(self._items, self._starts, self._spool, strict=False):
            yield start, item.capture, msgspec.json.decode(packed)

    def digests(self, hasher: Hasher, context_of: Callable[[str], str], phases: Phases) -> "array[int]":
        """Return a keyed hash of what each draft says, within the context of its capture."""
        found = array("q")
        for start, capture, data in self.items():
            phases.report("comparing", start, len(self))
            form, contents = packed_drafts.contents(data, capture)
            found.frombytes(hasher.digests(f"{context_of(capture)} {form}", contents))
        return found

    def pages(self) -> Iterator[str]:
        """Yield the id of each draft's capture."""
        for item, (start, end) in zip(self._items, itertools.pairwise(self._starts), strict=True):
            yield from itertools.repeat(item.capture, end - start)

    def position(self, number: int) -> tuple[int, int]:
        """Return the id of a draft's item, and the draft's index in it."""
        index = self._index(number)
        return self._items[index].id, number - self._starts[index]

    def source(self, number: int, place: str = "") -> Source:
        """Return where a draft stood. Without a `place` in a file, that is its position on its page."""
        item, (_, index) = self._items[self._index(number)], self.position(number)
        return Source(
            item.capture, place or ("" if item.is_single else f"record {item.before + index + 1:,}")
        )

    def _index(self, number: int) -> int:
        return bisect.bisect_right(self._starts, number) - 1
