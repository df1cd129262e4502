"""The known pages that now redirect. Each leaves the corpus only once its target has shown it to be gone.

That is decided when the workers have left, since the target may have been requested before or after it.
"""

import contextlib
from collections.abc import Iterator

from gleanery.engine.redirect_chains import last_hop
from gleanery.jobs.crawl import losses
from gleanery.jobs.crawl.config import EARLIER
from gleanery.jobs.crawl.corpus_items import key_of
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.refresh.known import KnownPage
from gleanery.store import captures, requests, revisits, runs, scopes
from gleanery.store.database import Db
from gleanery.store.disk_map import DiskMap
from gleanery.store.requests import State, StoredRequest
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

_PERMANENT = (301, 308)


def settle(workspace: Workspace, run: Run) -> None:
    """Give a tombstone to each page that has moved. Its request gets a note, so it is not settled twice."""
    with contextlib.closing(DiskMap()) as targets:
        for _, batch in _redirected(workspace, run.id):
            targets.add((_target_key(entry) for entry, _ in batch), b"")
        for db, batch in _redirected(workspace, run.id):
            notes, rows, gone = {}, [], 0
            for entry, page in batch:
                is_shared = len(targets.get(_target_key(entry), 2)) > 1
                if entry.capture and _has_moved(db, run, entry, entry.capture, is_shared=is_shared):
                    reason = f"it redirects to {entry.location}"
                    item = page.tombstone(entry.request.url, reason, entry.capture)
                    rows.append(scopes.item_row(run.id, "", entry.capture, item))
                    notes[entry.id] = f"{reason}; it is gone since the last visit"
                    gone += page.is_document
            scopes.add_items(db, rows)
            revisits.set_notes(db, notes)
            runs.increment(db, run.id, {known.GONE: gone})


def _redirected(workspace: Workspace, run: int) -> Iterator[tuple[Db, list[tuple[StoredRequest, KnownPage]]]]:
    """Yield the known pages that redirect and are not settled, each batch in a transaction of its own."""
    after = 0
    while True:
        with workspace.store.write() as db:
            if not (entries := revisits.unnoted_redirects_after(db, run, after, 500)):
                return
            firsts = (entry for entry in entries if not entry.request.via)
            yield db, [(entry, page) for entry in firsts if (page := known.page_of(entry.request))]
        after = entries[-1].id


def _target_key(entry: StoredRequest) -> int:
    return key_of(entry.location)


def _has_moved(db: Db, run: Run, entry: StoredRequest, capture: str, *, is_shared: bool) -> bool:
    """Return whether a redirect ends a page. `is_shared` says that other known pages have its target too."""
    target = last_hop(db, entry)
    # A page that comes back to itself, as it may to set a cookie, is judged like any other.
    if target.request.identity == entry.request.identity or target.location:
        return False
    if not (known.was_refused(db, target) or target.state in (State.DONE, State.SKIPPED)):
        return False
    if captures.by_id(db, [capture])[capture].status in _PERMANENT:
        return True
    # A temporary redirect may lead to a notice that the site is down. That is unlikely if the target is this
    # page's own document, or if the last visit was sent there too.
    if target.state is State.DONE and not (is_shared or losses.is_not_kept(target.note)):
        return True
    last_time = requests.find(db, run.config[EARLIER][-1], entry.request)
    return bool(last_time and last_time.location and _target_key(last_time) == _target_key(entry))
