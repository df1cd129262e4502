"""A crawl's documents, with their duplicates marked."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.crawl import corpus_items
from gleanery.jobs.crawl.duplicates import find_original
from gleanery.jobs.crawl.text_options import Pages, TextEditor, TextOptions
from gleanery.model.request import Json
from gleanery.store import captures, runs, scopes
from gleanery.store.disk_map import DiskMap
from gleanery.workspace.folder import Workspace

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
    polls: Iterable[None] | None = None,
) -> Iterator[Document]:
    """Return a run's documents in the order that they were fetched, so that an original precedes its copies.

    `duplicates` and `reserved` say whether to include duplicates, and documents whose rights are reserved.
    Duplicates are found in the text that `options` give. The store is read for new documents at each of
    `polls`.
    """
    with workspace.store.read() as db:
        stored = runs.get(db, run)
    editor = TextEditor(workspace, stored, options)
    return documents(workspace, corpus_items.read(workspace, stored, polls), editor, duplicates, reserved)


def documents(
    workspace: Workspace, pages: Pages, editor: TextEditor, duplicates: bool, reserved: bool
) -> Iterator[Document]:
    """Yield the documents that these pages give. The other arguments are as for `read`."""
    with contextlib.closing(DiskMap()) as scratch:
        for item, capture in editor.edit(page for page in pages if reserved or not page[0].data["reserved"]):
            kind, original = find_original(scratch, item.capture, item.text.decode())
            if duplicates or not kind:
                yield Document(_record(item, workspace.cite(capture), kind, original), item.data, capture)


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
