"""Exact and near duplicates among texts. Near ones are found by bottom-k MinHash."""

import array
import heapq
import zlib

from gleanery.model.request import digest
from gleanery.page.text.plain_text import split_words
from gleanery.store.disk_map import DiskMap

NEAR_SIMILARITY = 0.8  # the share of shingles that near duplicates have in common
SHINGLE_WORDS = 5
SKETCH_SIZE = 96  # how many of a text's smallest shingle hashes stand for it
PROBES = 4  # a near duplicate is missed only if it shares none of so many smallest hashes


def find_original(seen: DiskMap, capture_id: str, text: str, group: str = "") -> tuple[str, str]:
    """Return "exact" or "near" with the original's id, or two empty strings, and remember the text.

    A text is compared only with those of its group.
    """
    text_hash = digest(group, text.encode())
    if same := seen.get(text_hash):
        return "exact", same[0].decode()
    seen.add([text_hash], capture_id.encode())
    # A tuple of integers has the same hash in every process, which a string does not.
    words = [zlib.crc32(word.encode()) for word in split_words(text.casefold())]
    shingles = set(map(hash, zip(*(words[n:] for n in range(SHINGLE_WORDS)), strict=False)))
    sketch = heapq.nsmallest(SKETCH_SIZE, shingles)
    probes = [smallest ^ digest(group) for smallest in sketch[:PROBES]]
    for candidate in dict.fromkeys(value for key in probes for value in seen.get(key, 8)):
        original, _, packed = candidate.partition(b" ")
        hashes, other_hashes = set(sketch), set(array.array("q", packed))
        union = sorted(hashes | other_hashes)[:SKETCH_SIZE]
        if len((hashes & other_hashes).intersection(union)) >= NEAR_SIMILARITY * len(union):
            return "near", original.decode()
    seen.add(probes, capture_id.encode() + b" " + array.array("q", sketch).tobytes())
    return "", ""
