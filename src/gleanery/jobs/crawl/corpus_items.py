"""The items that make up a run's corpus.

A refresh stores an item only for a page that differs from what the corpus had, and a tombstone for one that
has gone. So its corpus is the newest item of each URL, in itself and in the runs that it builds on.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from gleanery.jobs.crawl.config import EARLIER
from gleanery.model import urls
from gleanery.model.request import digest
from gleanery.store import captures, scopes
from gleanery.store.database import batched
from gleanery.store.disk_map import DiskMap
from gleanery.store.runs import Run
from gleanery.store.scopes import StoredItem
from gleanery.workspace.folder import Workspace

TOMBSTONE = "gone"  # the kind of the item that takes a page out of the corpus

_BATCH = 200


def read(
    workspace: Workspace, run: Run, polls: Iterable[None] | None = None
) -> Iterator[tuple[StoredItem, captures.StoredCapture]]:
    """Yield each item of a run's corpus once, with its capture.

    With `polls`, the store is read for new items at each of them, and what a refresh has left as it was
    comes last.
    """
    visits = visits_of(run)
    if polls is None:
        yield from _with_captures(workspace, current(workspace, visits))
        return
    for items in _as_they_come(workspace, run.id, polls):
        yield from _with_captures(workspace, (item for item in items if item.kind != TOMBSTONE))
    if visits[1:]:
        yield from _with_captures(workspace, current(workspace, visits, without_last=True))


def visits_of(run: Run) -> list[int]:
    """Return the ids of a crawl and of its refreshes, up to and including this run."""
    return [*run.config.get(EARLIER, []), run.id]


def current(
    workspace: Workspace, visits: Sequence[int], *, without_last: bool = False
) -> Iterator[StoredItem]:
    """Yield the items that stand after these runs, oldest first. `without_last` leaves the last run's out."""
    first, refreshes = visits[0], visits[1:]
    if not refreshes:
        yield from stored(workspace, visits)
        return
    with contextlib.closing(DiskMap()) as newest:
        # A refresh that is under way counts as far as it has got now.
        for item in stored(workspace, refreshes):
            newest.add([key_of(item.data["url"])], b"%d" % item.id)
        for item in stored(workspace, [first]):
            if not newest.get(key_of(item.data["url"])):
                yield item
        for item in stored(workspace, refreshes[:-1] if without_last else refreshes):
            if item.kind != TOMBSTONE and newest.get(key_of(item.data["url"])) == [b"%d" % item.id]:
                yield item


def stored(workspace: Workspace, visits: Sequence[int]) -> Iterator[StoredItem]:
    """Yield all the items that these runs have by now. No transaction is open at a yield."""
    with workspace.store.read() as db:
        last = scopes.last_item_id(db)
    for items in _between(workspace, visits, 0, last):
        yield from items


def key_of(url: str) -> int:
    """Return the hash by which a page is recognised from one visit to the next."""
    return digest(urls.plain(url))


def _with_captures(
    workspace: Workspace, items: Iterable[StoredItem]
) -> Iterator[tuple[StoredItem, captures.StoredCapture]]:
    for batch in batched(items, _BATCH):
        with workspace.store.read() as db:
            by_id = captures.by_id(db, (item.capture for item in batch))
        yield from ((item, by_id[item.capture]) for item in batch)


def _as_they_come(workspace: Workspace, run: int, polls: Iterable[None]) -> Iterator[list[StoredItem]]:
    """Yield each of a run's items once, in batches that do not wait for the next poll."""
    after = 0
    for _ in polls:
        last = scopes.settled_item_id(workspace.store)
        yield from _between(workspace, [run], after, last)
        after = max(after, last)


def _between(
    workspace: Workspace, visits: Sequence[int], after: int, last: int
) -> Iterator[list[StoredItem]]:
    while after < last:
        with workspace.store.read() as db:
            if not (items := scopes.items_after(db, visits, after, _BATCH, last)):
                return
        after = items[-1].id
        yield items
