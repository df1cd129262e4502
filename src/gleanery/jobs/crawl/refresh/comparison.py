"""The changes of a corpus: how the export of a refresh differs from the same export of an earlier run.

So they hold for any options. A page that an option now leaves out is gone, and one that it now admits is new.
"""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from gleanery.jobs.crawl import corpus, corpus_items, pairs
from gleanery.jobs.crawl.config import EARLIER
from gleanery.jobs.crawl.corpus import Document
from gleanery.jobs.crawl.corpus_items import key_of
from gleanery.jobs.crawl.refresh.known import CHANGED, GONE, HAS_NEW_TEXT, NEW, REASON
from gleanery.jobs.crawl.text_options import TextEditor, TextOptions
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.model.request import Json, digest
from gleanery.store import captures, runs
from gleanery.store.disk_map import DiskMap
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

CHANGE_FIELDS = ("change", "reason")  # those that a record has only in an export of changes

T = TypeVar("T")


class _Update(NamedTuple):
    """An item that a refresh has stored for a URL."""

    capture: str
    has_new_text: bool
    reserved: str
    reason: str  # why the crawl does not keep the page, or ""


class Comparison:
    """Compares a refresh with the run `since`, or else with the one before it. Raise InputError."""

    def __init__(
        self, workspace: Workspace, run: int, since: str | None, reserved: bool, options: TextOptions
    ) -> None:
        self._workspace, self._reserved, self._options = workspace, reserved, options
        with workspace.store.read() as db:
            self._run = runs.get(db, run)
            self._before = runs.get(db, _earlier_run(self._run, since))
        self._editor = TextEditor(workspace, self._run, options)
        self._updates: DiskMap

    def documents(self, duplicates: bool) -> Iterator[Document]:
        """Yield the new and changed documents in the export's order, and then those that are gone."""
        with self._updates_read():
            # Unless an option weighs pages against each other, only those with a new item can differ.
            is_local = duplicates and not self._options.drop_repeated_lines
            old = self._documents_of(self._before, duplicates, only_updated=is_local)
            new = self._documents_of(self._run, duplicates)
            new = (one for one in new if not is_local or self._updates_of(one.record["url"]))
            for change, document in self._compare(old, new, lambda one: [one.record], "documents"):
                yield document._replace(record=self._marked(document.record, change))

    def pairs(self, duplicates: bool) -> Iterator[Json]:
        """Yield the pairs that are new or have a changed side, and then those that are gone."""
        with self._updates_read():
            old, new = (
                pairs.find(
                    self._workspace,
                    run,
                    self._documents_of(run, True),  # Pairing counts the duplicates that it drops.
                    duplicates=duplicates,
                    is_quiet=run is self._before,
                )
                for run in (self._before, self._run)
            )
            for change, pair in self._compare(old, new, lambda one: [one["source"], one["target"]], "pairs"):
                sides = {side: _without_text(pair[side]) for side in ("source", "target") if change == GONE}
                yield pair | sides | {"change": change}

    @contextlib.contextmanager
    def _updates_read(self) -> Iterator[None]:
        later = [number for number in corpus_items.visits_of(self._run) if number > self._before.id]
        with contextlib.closing(DiskMap()) as self._updates:
            for item in corpus_items.stored(self._workspace, later):
                data = item.data
                update = _Update(
                    item.capture, data.get(HAS_NEW_TEXT, True), data.get("reserved", ""), data[REASON]
                )
                self._updates.put(key_of(data["url"]), update)
            yield

    def _updates_of(self, url: str) -> list[_Update]:
        return self._updates.values(key_of(url))

    def _documents_of(self, run: Run, duplicates: bool, *, only_updated: bool = False) -> Iterator[Document]:
        editor = self._editor
        if run is self._before:
            editor = TextEditor(self._workspace, run, self._options, is_quiet=True)
        pages = corpus_items.read(self._workspace, run)
        pages = (page for page in pages if not only_updated or self._updates_of(page[0].data["url"]))
        return corpus.documents(self._workspace, pages, editor, duplicates, self._reserved)

    def _compare(
        self, old: Iterable[T], new: Iterable[T], records_of: Callable[[T], list[Json]], noun: str
    ) -> Iterator[tuple[str, T]]:
        """Yield each document or pair that differs, after how. The old ones wait on disk meanwhile."""

        def key(one: T) -> int:
            return digest(" ".join(sorted(str(key_of(record["url"])) for record in records_of(one))))

        counts, total = Counter[str](), 0
        with contextlib.ExitStack() as stack:
            waiting, numbers, remaining = (
                stack.enter_context(contextlib.closing(DiskMap())) for _ in range(3)
            )
            for total, one in enumerate(old, 1):
                waiting.put(total, one)
                numbers.put(key(one), total)
            for one in new:
                remaining.add([key(one)], b"")
                earlier = [waiting.values(number)[0] for number in numbers.values(key(one))]
                if not earlier or any(map(self._differs, records_of(earlier[-1]), records_of(one))):
                    counts[change := CHANGED if earlier else NEW] += 1
                    yield change, one
            for one in (waiting.values(number)[0] for number in range(1, total + 1)):
                if not remaining.get(key(one)):
                    counts[GONE] += 1
                    yield GONE, one
        found = (f"{counts[change]:,}" for change in (NEW, CHANGED, GONE))
        log.info("%s since run %s: %s new, %s changed and %s gone.", noun, self._before.id, *found)

    def _differs(self, old: Json, new: Json) -> bool:
        """Return whether a page has changed. A text that differs only by its extractor has not."""
        has_new_text = any(update.has_new_text for update in self._updates_of(new["url"]))
        return bool(old["reserved"] != new["reserved"] or (has_new_text and old["text"] != new["text"]))

    def _marked(self, record: Json, change: str) -> Json:
        if change != GONE:
            return record | {"change": change, "reason": ""}
        record, reason = _without_text(record), "the export's options now leave it out"
        if updates := self._updates_of(record["url"]):
            last = updates[-1]
            if last.reserved and not self._reserved:
                reason = f"its rights are reserved ({last.reserved})"
            reason = last.reason or reason
            if last.capture != record["id"]:
                with self._workspace.store.read() as db:
                    evidence = captures.by_id(db, [last.capture])[last.capture]
                record["captures"] = [*record["captures"], self._workspace.cite(evidence)]
        return record | {"change": change, "reason": reason}


def _without_text(record: Json) -> Json:
    return record | {"text": "", "words": 0, "duplicate": "", "duplicate_of": ""}


def _earlier_run(run: Run, since: str | None) -> int:
    earlier: list[int] = run.config.get(EARLIER, [])
    if not earlier:
        raise InputError(
            f"run {run.id} is not a refresh, so it has no changes. Visit the crawl again with "
            "gleanery crawl CONFIG --refresh, or name a refresh with --run."
        )
    if since is not None and since not in map(str, earlier):
        raise InputError(
            f"--since has {since!r}, which is not a run that run {run.id} builds on. "
            f"Choose from: {', '.join(map(str, earlier))}."
        )
    return earlier[-1] if since is None else int(since)
