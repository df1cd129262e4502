"""A crawl's documents, with their duplicates marked."""

import array
import contextlib
import hashlib
import heapq
import json
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.model import urls
from gleanery.model.request import MAX_REDIRECTS, Json, Request, digest
from gleanery.page.text.plain_text import split_words
from gleanery.store import captures, requests, scopes
from gleanery.store.disk_map import DiskMap
from gleanery.workspace.folder import Workspace

NEAR_SIMILARITY = 0.8  # the share of shingles that near duplicates have in common
SHINGLE_WORDS = 5
SKETCH_SIZE = 96  # how many of a text's smallest shingle hashes stand for it
PROBES = 4  # a near duplicate is missed only if it shares none of so many smallest hashes
_ONCE = (None,)  # the polls of a run that is read as it stands

Links = dict[str, bool]  # the URLs of translations, each with whether hreflang declares it


class Document(NamedTuple):
    """A page of the corpus: its exported record, its item's data, and the capture that it was read from."""

    record: Json
    item_data: Json
    capture: captures.StoredCapture


def read(
    workspace: Workspace, run: int, duplicates: bool, reserved: bool, polls: Iterable[None] = _ONCE
) -> Iterator[Document]:
    """Yield a run's documents in the order that they were fetched, so that an original precedes its copies.

    `duplicates` and `reserved` say whether to include duplicates, and documents whose rights are reserved.
    The store is read for new documents at each of `polls`.
    """
    with contextlib.closing(DiskMap()) as scratch:
        for item, capture in _items(workspace, run, polls):
            if item.kind == DOCUMENT and (reserved or not item.data["reserved"]):
                kind, original = _find_original(scratch, item.capture, item.text)
                if duplicates or not kind:
                    yield Document(_record(item, workspace.cite(capture), kind, original), item.data, capture)


def _items(
    workspace: Workspace, run: int, polls: Iterable[None]
) -> Iterator[tuple[scopes.StoredItem, captures.StoredCapture]]:
    """Yield each of a run's items once, with its capture."""
    if polls is _ONCE or not workspace.is_postgres:
        yield from _items_by_id(workspace, run, polls)
        return
    # Its workers commit side by side, so an item can appear behind the last id that a poll has read.
    with contextlib.closing(DiskMap()) as seen:
        for times in (polls, _ONCE):
            for item, capture in _items_by_id(workspace, run, times):
                if not seen.get(item.id):
                    seen.add([item.id], b"")
                    yield item, capture


def _items_by_id(
    workspace: Workspace, run: int, polls: Iterable[None]
) -> Iterator[tuple[scopes.StoredItem, captures.StoredCapture]]:
    after = 0
    for _ in polls:
        while True:
            with workspace.store.read() as db:
                items = scopes.items_after(db, run, after, 200)
                stored = captures.by_id(db, (item.capture for item in items))
            if not items:
                break
            after = items[-1].id
            yield from ((item, stored[item.capture]) for item in items)


def pairs(workspace: Workspace, run: int, duplicates: bool, reserved: bool) -> Iterator[Json]:
    """Yield each pair of documents in two languages that are linked as translations.

    An hreflang link is enough, unless its target declares only other alternates. Any other link must be
    returned, since a language menu often leads to the home page.
    """
    with contextlib.closing(DiskMap()) as by_url, contextlib.closing(DiskMap()) as by_alternate:
        for document in read(workspace, run, duplicates, reserved):
            plain_url = urls.plain(document.record["url"])
            links = _after_redirects(workspace, run, document.item_data["translations"])
            candidates = [
                *(packed for url in links for packed in by_url.get(digest(url))),
                *by_alternate.get(digest(plain_url), 100),
            ]
            for record, other_links in map(_unpack, dict.fromkeys(candidates)):
                linked_by = _linked_by(links, urls.plain(record["url"]), other_links, plain_url)
                if linked_by and record["language"] != document.record["language"]:
                    both = sorted((record, document.record), key=lambda side: side["language"])
                    yield {"source": both[0], "target": both[1], "linked_by": linked_by}
            packed = zlib.compress(json.dumps([document.record, links]).encode(), 1)
            by_url.add([digest(plain_url)], packed)
            by_alternate.add((digest(url) for url, is_declared in links.items() if is_declared), packed)


def _linked_by(links: Links, other_url: str, other_links: Links, url: str) -> str:
    """Return how two documents are linked as translations, or "" if they are not."""
    there, back = links.get(other_url), other_links.get(url)
    if there is not None and back is not None:
        return "hreflang" if there or back else "language links"
    return (
        "hreflang" if (there and not any(other_links.values())) or (back and not any(links.values())) else ""
    )


def _after_redirects(workspace: Workspace, run: int, links: Links) -> Links:
    """Return the links with each URL replaced by the end of its redirects."""
    targets: Links = {}
    with workspace.store.read() as db:
        for url, is_declared in links.items():
            last, entry = url, requests.find(db, run, Request(url))
            for _ in range(MAX_REDIRECTS):
                if not entry or not entry.location:
                    break
                last, entry = urls.plain(entry.location), requests.redirect_target(db, entry)
            targets[last] = is_declared or targets.get(last, False)
    return targets


def _unpack(packed: bytes) -> tuple[Json, Links]:
    record, links = json.loads(zlib.decompress(packed))
    return record, links


def _record(item: scopes.StoredItem, cited: Json, duplicate: str, original: str) -> Json:
    """Return a document's exported record. No field is null, since readers guess types from early lines."""
    item_data = item.data
    return {
        "id": item.capture,
        "url": item_data["url"],
        "date": cited["date"],
        "language": item_data["language"],
        "language_score": float(item_data["language_score"]),
        "declared_language": item_data.get("declared_language", ""),
        "site": item.scope,
        "title": item_data.get("title", ""),
        "words": item_data["words"],
        "duplicate": duplicate,
        "duplicate_of": original,
        "reserved": item_data["reserved"],
        "captures": [cited],
        "text": item.text.decode(),
    }


def _find_original(seen: DiskMap, capture_id: str, text: bytes) -> tuple[str, str]:
    """Return "exact" or "near" with the original's id, or two empty strings, and remember the text.

    Near duplicates are found by bottom-k MinHash.
    """
    text_hash = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
    if same := seen.get(text_hash):
        return "exact", same[0].decode()
    seen.add([text_hash], capture_id.encode())
    # A tuple of integers has the same hash in every process, which a string does not.
    words = [zlib.crc32(word.encode()) for word in split_words(text.decode().casefold())]
    shingles = set(map(hash, zip(*(words[n:] for n in range(SHINGLE_WORDS)), strict=False)))
    sketch = heapq.nsmallest(SKETCH_SIZE, shingles)
    for candidate in dict.fromkeys(value for key in sketch[:PROBES] for value in seen.get(key, 8)):
        original, _, packed = candidate.partition(b" ")
        hashes, other_hashes = set(sketch), set(array.array("q", packed))
        union = sorted(hashes | other_hashes)[:SKETCH_SIZE]
        if len((hashes & other_hashes).intersection(union)) >= NEAR_SIMILARITY * len(union):
            return "near", original.decode()
    seen.add(sketch[:PROBES], capture_id.encode() + b" " + array.array("q", sketch).tobytes())
    return "", ""
