"""A crawl's documents, with their duplicates marked."""

import array
import contextlib
import hashlib
import heapq
import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.model import urls
from gleanery.model.request import MAX_REDIRECTS, Json, Request, digest
from gleanery.page.text import split_words
from gleanery.store import captures, requests, scopes
from gleanery.store.disk_map import DiskMap
from gleanery.workspace.folder import Workspace

NEAR = 0.8  # the share of their runs of five words that near duplicates have in common
SHINGLE = 5
SKETCH = 96
PROBES = 4  # a near duplicate is missed only if it shares none of so many smallest hashes

Links = dict[str, bool]  # to translations, each with whether it is a declared alternate


class Document(NamedTuple):
    record: Json
    about: Json  # its item
    capture: captures.StoredCapture


def read(workspace: Workspace, run: int, duplicates: bool, reserved: bool) -> Iterator[Document]:
    """In the order that they were fetched, so the first of its kind is the original."""
    after = 0
    with contextlib.closing(DiskMap()) as scratch:
        while True:
            with workspace.store.read() as db:
                found = scopes.found_after(db, run, after, 200)
                stored = captures.by_id(db, (item.capture for item in found))
            if not found:
                return
            after = found[-1].id
            for item in found:
                if item.kind == DOCUMENT and (reserved or not item.data["reserved"]):
                    kind, original = _duplicate(scratch, item.capture, item.text)
                    if duplicates or not kind:
                        cited = workspace.cite(stored[item.capture])
                        yield Document(_record(item, cited, kind, original), item.data, stored[item.capture])


def pairs(workspace: Workspace, run: int, duplicates: bool, reserved: bool) -> Iterator[Json]:
    """Documents in two languages that are linked as translations.

    A declared alternate is enough, unless it declares only others. Any other link must be returned,
    since a language menu often leads to the home page.
    """
    with contextlib.closing(DiskMap()) as earlier, contextlib.closing(DiskMap()) as wanted:
        for document in read(workspace, run, duplicates, reserved):
            name = urls.plain(document.record["url"])
            links = _landings(workspace, run, document.about["translations"])
            found = [
                *(one for url in links for one in earlier.get(digest(url))),
                *wanted.get(digest(name), 100),
            ]
            for record, its_links in map(_unpack, dict.fromkeys(found)):
                by = _linked_by(links, urls.plain(record["url"]), its_links, name)
                if by and record["language"] != document.record["language"]:
                    both = sorted((record, document.record), key=lambda one: one["language"])
                    yield {"source": both[0], "target": both[1], "linked_by": by}
            packed = zlib.compress(json.dumps([document.record, links]).encode(), 1)
            earlier.add([digest(name)], packed)
            wanted.add((digest(url) for url, is_declared in links.items() if is_declared), packed)


def _linked_by(links: Links, other: str, its_links: Links, own: str) -> str:
    there, back = links.get(other), its_links.get(own)
    if there is not None and back is not None:
        return "hreflang" if there or back else "language links"
    return "hreflang" if (there and not any(its_links.values())) or (back and not any(links.values())) else ""


def _landings(workspace: Workspace, run: int, links: Links) -> Links:
    """The same links, after their redirects."""
    landed: Links = {}
    with workspace.store.read() as db:
        for url, is_declared in links.items():
            last, entry = url, requests.find(db, run, Request(url))
            for _ in range(MAX_REDIRECTS):
                if not entry or not entry.location:
                    break
                last, entry = urls.plain(entry.location), requests.next_hop(db, entry)
            landed[last] = is_declared or landed.get(last, False)
    return landed


def _unpack(packed: bytes) -> tuple[Json, Links]:
    record, links = json.loads(zlib.decompress(packed))
    return record, links


def _record(item: scopes.Found, cited: Json, duplicate: str, original: str) -> Json:
    """No field is ever null, so that a reader which guesses types from the first lines guesses right."""
    about = item.data
    return {
        "id": item.capture,
        "url": about["url"],
        "date": cited["date"],
        "language": about["language"],
        "language_score": float(about["language_score"]),
        "declared_language": about.get("declared_language", ""),
        "site": item.scope,
        "title": about.get("title", ""),
        "words": about["words"],
        "duplicate": duplicate,
        "duplicate_of": original,
        "reserved": about["reserved"],
        "captures": [cited],
        "text": item.text.decode(),
    }


def _duplicate(scratch: DiskMap, name: str, text: bytes) -> tuple[str, str]:
    """Whether it is an exact or a near one, and of which. Near ones are found by bottom-k MinHash."""
    whole = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
    if same := scratch.get(whole):
        return "exact", same[0].decode()
    scratch.add([whole], name.encode())
    # A tuple of integers has the same hash in every process, which a string does not.
    words = [zlib.crc32(word.encode()) for word in split_words(text.decode().casefold())]
    shingles = set(map(hash, zip(*(words[n:] for n in range(SHINGLE)), strict=False)))
    sketch = heapq.nsmallest(SKETCH, shingles)
    for candidate in dict.fromkeys(one for key in sketch[:PROBES] for one in scratch.get(key, 8)):
        original, _, packed = candidate.partition(b" ")
        own, other = set(sketch), set(array.array("q", packed))
        union = sorted(own | other)[:SKETCH]
        if len((own & other).intersection(union)) >= NEAR * len(union):
            return "near", original.decode()
    scratch.add(sketch[:PROBES], name.encode() + b" " + array.array("q", sketch).tobytes())
    return "", ""
