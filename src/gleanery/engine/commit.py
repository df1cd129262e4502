"""The commit. Bytes are synced before any row names them, and count for nothing until one does.

Its steps run off the event loop. If one fails the worker stops, and recovery cuts the segment
back to the length that the last transaction gave it.
"""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gleanery.engine import frontier
from gleanery.model import progress
from gleanery.model.capture import Capture
from gleanery.model.outcome import Outcome, RobotsFile
from gleanery.model.request import Json, QueuedRequest
from gleanery.store import captures, queues, rates, requests, robots, runs, scopes
from gleanery.store.database import Db, now
from gleanery.store.requests import RequestUpdate, State
from gleanery.warc import segment
from gleanery.workspace.folder import Workspace

PAGES = 250  # one batch is gathered while the last is written, so a crash repeats at most twice this
BYTES = 16 * 1024 * 1024


@dataclass(slots=True)
class FetchResult:
    """What came of one try at a request."""

    task: QueuedRequest
    change: RequestUpdate
    capture: Capture | None = None
    outcome: Outcome = field(default_factory=Outcome)
    robots: RobotsFile | None = None


@dataclass(slots=True)
class CommitBatch:
    steps: list[FetchResult] = field(default_factory=list)
    size: int = 0
    rows: list[Json] = field(default_factory=list)  # new requests
    skipped: list[Json] = field(default_factory=list)
    paces: dict[str, queues.Pace] = field(default_factory=dict)
    backlogs: dict[str, dict[str, str | int]] = field(default_factory=lambda: defaultdict(dict))  # by column
    ended: list[str] = field(default_factory=list)  # the queues whose turn is over

    @property
    def is_full(self) -> bool:
        return len(self.steps) >= PAGES or self.size >= BYTES


class Committer:
    def __init__(self, workspace: Workspace, run: runs.Run, worker: str) -> None:
        self._workspace, self._run, self._worker = workspace, run, worker
        self._segment: segment.Segment | None = None
        self._count = self._committed = 0

    def close(self) -> None:
        if self._segment:
            self._segment.close()

    def unarchived(self, batch: CommitBatch) -> list[tuple[FetchResult, Capture]]:
        new = {
            capture.id: (step, capture)
            for step in batch.steps
            for capture in (step.capture, step.capture and step.capture.screenshot)
            if capture
        }
        if replayed := [key for key, (_, capture) in new.items() if capture.replayed]:
            with self._workspace.store.read() as db:
                for key in captures.by_id(db, replayed):
                    del new[key]
        return list(new.values())

    def append(self, step: FetchResult, capture: Capture) -> Json:
        """The first step: write a capture's records, which count after `sync`. Returns its row."""
        extent = self._open().append(capture) if capture.head.status else None
        return captures.row(self._run.id, step.task, capture, step.change.failure, extent)

    def sync(self) -> None:
        if grown := self._grown():
            grown.sync()

    def insert(self, db: Db, batch: CommitBatch, capture_rows: list[Json]) -> int:
        """The second step: rows that other workers need not wait for. Returns how many requests are new."""
        steps = batch.steps
        captures.add(db, capture_rows)
        scopes.add_items(
            db,
            [
                scopes.item_row(self._run.id, step.task.request.scope, step.capture.id, item)
                for step in steps
                if step.capture
                for item in step.outcome.items
            ],
        )
        new = requests.add(db, batch.rows, batch.skipped)
        if new < len(batch.rows):  # only in our own queues, whose rows no other worker writes
            requests.promote(db, (row for row in batch.rows if row["queue"] in batch.paces))
        requests.change(db, ((step.task.id, step.change) for step in steps))
        return new

    def account(self, db: Db, batch: CommitBatch, new: int) -> None:
        """The third, once the same transaction has checked the leases: counters, queues and scopes."""
        run, steps = self._run, batch.steps
        if grown := self._grown():
            captures.grow(db, grown.number, grown.length)
        robots.save(db, run.id, (step.robots for step in steps if step.robots))
        frontier.note_added(db, run, batch.rows, new)
        runs.increment(db, run.id, counters := _counters(steps))
        errors = sum(
            bool(step.capture and step.capture.sent and step.change.failure)
            for step in steps
            if not step.robots
        )
        rates.add(db, run.id, now(db), counters[progress.REQUESTS], errors)

        moved = {step.change.queue for step in steps} - batch.paces.keys()
        queues.ensure(db, run.id, moved, now(db), run.settings.delay)
        offset = -time.monotonic() + now(db)  # in this order, so that a pause between them shortens no delay
        queues.save_paces(db, [pace._replace(next_at=pace.next_at + offset) for pace in batch.paces.values()])
        for column, values in batch.backlogs.items():
            queues.change(db, run.id, column, values)
        frontier.refresh(
            db,
            run,
            {*batch.ended, *moved, *(row["queue"] for row in batch.rows)},
            {*(step.task.request.scope for step in steps), *(row["scope"] for row in batch.rows)},
        )

    def confirm(self) -> None:
        """Call once the transaction is committed."""
        self._committed = self._segment.length if self._segment else 0

    def take_back(self) -> None:
        """Cut off what is sure not to be committed, since others may have sealed the segment meanwhile."""
        if self._segment:
            self._segment.close()
            self._workspace.segments.cut(self._segment.name, self._committed)

    def _grown(self) -> segment.Segment | None:
        """The segment, if it has bytes that are not committed."""
        return self._segment if self._segment and self._segment.length > self._committed else None

    def _open(self) -> segment.Segment:
        """A batch lies in one segment."""
        home = self._workspace.segments
        if (current := self._segment) and (self._grown() or (home.appends and current.length < segment.FULL)):
            return current
        self.close()
        self._count += 1
        name = segment.new_name(self._worker, self._count)
        with self._workspace.store.write_beside() as db:  # the row first, so that recovery knows every file
            captures.seal(db, self._worker)
            number = captures.new_segment(db, name, self._worker)
        self._segment, self._committed = segment.Segment(number, home, name), 0
        return self._segment


def _counters(steps: list[FetchResult]) -> Counter[str]:
    counters = Counter[str]()
    for step in steps:
        counters[progress.WAITING] -= step.change.state not in (State.WAITING, State.HELD)
        if step.capture and step.capture.sent:
            counters[progress.REQUESTS] += 1
            counters[progress.BYTES] += step.capture.body.size
        if step.outcome.counters:
            counters.update(step.outcome.counters)
    return counters
