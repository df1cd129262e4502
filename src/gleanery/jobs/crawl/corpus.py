"""A crawl's documents, with their duplicates marked."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.crawl.duplicates import find_original
from gleanery.jobs.crawl.text_options import TextEditor, TextOptions
from gleanery.model.request import Json
from gleanery.store import captures, runs, scopes
from gleanery.store.disk_map import DiskMap
from gleanery.workspace.folder import Workspace

_ONCE = (None,)  # the polls of a run that is read as it stands
_AS_STORED = TextOptions()


class Document(NamedTuple):
    """A page of the corpus: its exported record, its item's data, and the capture that it was read from."""

    record: Json
    item_data: Json
    capture: captures.StoredCapture


def read(
    workspace: Workspace,
    run: int,
    duplicates: bool,
    reserved: bool,
    options: TextOptions = _AS_STORED,
    polls: Iterable[None] = _ONCE,
) -> Iterator[Document]:
    """Yield a run's documents in the order that they were fetched, so that an original precedes its copies.

    `duplicates` and `reserved` say whether to include duplicates, and documents whose rights are reserved.
    Duplicates are found in the text that `options` give. The store is read for new documents at each of
    `polls`.
    """
    with workspace.store.read() as db:
        editor = TextEditor(workspace, runs.get(db, run), options)
    pages = (page for page in _items(workspace, run, polls) if reserved or not page[0].data["reserved"])
    with contextlib.closing(DiskMap()) as scratch:
        for item, capture in editor.edit(pages):
            kind, original = find_original(scratch, item.capture, item.text.decode())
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


def _record(item: scopes.StoredItem, cited: Json, duplicate: str, original: str) -> Json:
    """Return a document's exported record. No field is null, since readers guess types from early lines."""
    item_data = item.data
    return {
        "id": item.capture,
        "url": item_data["url"],
        "date": cited["date"],
        "language": item_data["language"],
        "language_score": float(item_data["language_score"]),
        "languages": [{"language": code, "share": share} for code, share in item_data["languages"].items()],
        "declared_language": item_data.get("declared_language", ""),
        "site": item.scope,
        "title": item_data.get("title", ""),
        "author": item_data.get("author", ""),
        "published": item_data.get("published", ""),
        "words": item_data["words"],
        "duplicate": duplicate,
        "duplicate_of": original,
        "reserved": item_data["reserved"],
        "captures": [cited],
        "text": item.text.decode(),
    }
