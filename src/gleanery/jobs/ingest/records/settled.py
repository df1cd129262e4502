"""The listings that a night can pass over, since the last written night showed the very same.

Most rows of a register are as they were yesterday, and converting, matching and applying one again would
change nothing. That is certain if all of these hold:

- Its drafts say the same, in the same order, under the same definition, version of gleanery and year.
- It was steady, it shared keys with its own profile alone, and it was all that its record was written from.
- No review names that profile, and no draft that has changed shares a key with it.
- Nothing else has changed the region since. Whatever does publishes a revision that has no settled listings.

A listing is named here by the number of its first draft.
"""

import itertools
import operator
import sys
from array import array
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

import msgspec

from gleanery.jobs.ingest.records.staging import Listing, StagedNight
from gleanery.model.version import VERSION

_NONE = -1
_MODULUS = 2**61 - 1


class _Stored(msgspec.Struct, array_like=True):
    """The stored form, in which each array has an element for each draft."""

    digests: bytes
    listings: bytes
    checksums: bytes
    records: str
    outline_indexes: bytes
    outlines: list[str]


class SettledListings:
    """Tonight's settled listings: those that are recalled from the last night, and those that are added."""

    def __init__(self, staged: StagedNight) -> None:
        self._drafts, size = staged.drafts, len(staged.drafts)
        context = f"{VERSION} {sys.byteorder} {staged.hasher.word(repr(sorted(staged.region.files.items())))}"
        self._digests = staged.drafts.digests(
            staged.hasher, lambda page: f"{context} {staged.day_of(page).year}", staged.phases
        )
        self._listings = array("i", [_NONE]) * size  # of each draft
        self._records, self._outlines = [""] * size, [""] * size  # of each listing
        self.records: set[str] = set()  # of the listings that matching passes over

    def recall(self, data: bytes, reviewed: Container[str]) -> None:
        """Take over each listing in the last night's `data` that has the very same drafts tonight."""
        if not data:
            return
        stored = msgspec.msgpack.decode(data, type=_Stored)
        digests, checksums = array("q", stored.digests), array("q", stored.checksums)
        known = dict(zip(digests, array("i", stored.listings), strict=True))
        olds = array("i", map(known.get, self._digests, itertools.repeat(_NONE)))
        del known
        found, records = self._checksums(olds, len(digests)), stored.records.split(" ")
        indexes, firsts = array("i", stored.outline_indexes), array("i", [_NONE]) * len(digests)
        for number, old in enumerate(olds):
            if old != _NONE and found[old] == checksums[old] and records[old] not in reviewed:
                if firsts[old] == _NONE:
                    firsts[old] = number
                    self._records[number] = records[old]
                    self._outlines[number] = stored.outlines[indexes[old]]
                self._listings[number] = firsts[old]
        self.records = set(filter(None, self._records))

    def other_drafts(self) -> Sequence[int]:
        """Return the numbers of the drafts that are in no settled listing."""
        return array("i", itertools.compress(itertools.count(), map(_NONE.__eq__, self._listings)))

    def release(self, profiles: Collection[str]) -> list[int]:
        """Give up the recalled listings of these profiles, and return the numbers of their drafts."""
        if not profiles:
            return []
        self.records.difference_update(profiles)
        chosen = {listing for listing, record in enumerate(self._records) if record in profiles}
        numbers = [number for number, listing in enumerate(self._listings) if listing in chosen]
        for number in numbers:
            self._listings[number], self._records[number], self._outlines[number] = _NONE, "", ""
        return numbers

    def outlines(self) -> Counter[str]:
        """Return how many of the listings have each outline."""
        return Counter(filter(None, self._outlines))

    def add(self, listing: Listing, record: str) -> None:
        """Add a listing that the next night can pass over."""
        first = listing.drafts[0]
        self._records[first], self._outlines[first] = record, listing.outline
        for number in listing.drafts:
            self._listings[number] = first

    def add_rows(self, numbers: Iterable[int], records: Sequence[str], outline: str) -> None:
        """Add listings of one draft each, which tonight's matching can pass over too."""
        self.records.update(records)
        for number, record in zip(numbers, records, strict=True):
            self._listings[number], self._records[number], self._outlines[number] = number, record, outline

    def discard(self, listings: Iterable[int]) -> None:
        """Take listings that were added out again."""
        gone = set(listings)
        for number, listing in enumerate(self._listings if gone else ()):
            if listing in gone:
                self._listings[number], self._records[number] = _NONE, ""

    def encode(self) -> bytes:
        """Return the data from which the next night recalls them."""
        indexes = {outline: index for index, outline in enumerate(set(self._outlines))}
        # Nothing is kept of the other drafts, some of which may be an erased person's.
        is_settled = map(_NONE.__ne__, self._listings)
        stored = _Stored(
            array("q", map(operator.mul, self._digests, is_settled)).tobytes(),
            self._listings.tobytes(),
            self._checksums(self._listings, len(self._listings)).tobytes(),
            " ".join(self._records),
            array("i", map(indexes.__getitem__, self._outlines)).tobytes(),
            list(indexes),
        )
        return msgspec.msgpack.encode(stored)

    def _checksums(self, listings: Sequence[int], size: int) -> "array[int]":
        """Return by listing a checksum of its drafts, their order, and which of them share a page."""
        checksums, last_pages = array("q", [0]) * size, [""] * size
        for listing, digest, page in zip(listings, self._digests, self._drafts.pages(), strict=True):
            if listing != _NONE:
                is_same_page, last_pages[listing] = last_pages[listing] == page, page
                checksums[listing] = (checksums[listing] * 1_000_003 + digest + is_same_page) % _MODULUS
        return checksums
