"""The commit of a batch of results.

WARC records are synced to disk before any row names them, and count for nothing until one does. If a step
fails, the worker stops, and recovery cuts the segment back to the length that was last committed.

Workers commit side by side, because each row that a commit changes is its own:

- Captures, items and entries in the inbox are only added.
- Requests, queues and backlogs are changed only in the buckets that it holds. Its fence keeps those.
- Counters and rates have a row for each transaction that is open at the same time.

Two commits meet only if both add the same new link, save the same robots.txt, or work in the same scope. Then
one waits for the end of the other, so those steps come late. Should they deadlock, one is tried again.
"""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gleanery.engine import frontier
from gleanery.engine.bucket_leases import BucketLeases
from gleanery.model import progress
from gleanery.model.capture import Capture
from gleanery.model.outcome import Outcome, RobotsFile
from gleanery.model.request import Json, QueuedRequest
from gleanery.store import captures, queues, rates, requests, revisits, robots, runs, scopes
from gleanery.store.database import Db, now
from gleanery.store.requests import RequestUpdate, State
from gleanery.warc import segment
from gleanery.workspace.folder import Workspace

# One batch is gathered while the last is written, so a crash repeats at most twice this.
MAX_BATCH_RESULTS = 250
MAX_BATCH_BYTES = 16 * 1024 * 1024


@dataclass(slots=True)
class FetchResult:
    """What came of one try at a request."""

    queued: QueuedRequest
    update: RequestUpdate  # for the request's row
    capture: Capture | None = None
    outcome: Outcome = field(default_factory=Outcome)
    robots: RobotsFile | None = None


@dataclass(slots=True)
class CommitBatch:
    """All that one transaction is to write."""

    results: list[FetchResult] = field(default_factory=list)
    size: int = 0  # the bytes of the captures' bodies
    item_rows: list[Json] = field(default_factory=list)
    new_requests: list[Json] = field(default_factory=list)  # as rows
    skipped_requests: list[Json] = field(default_factory=list)
    served_queues: set[str] = field(default_factory=set)  # those that its results are from
    timings: dict[str, queues.QueueTiming] = field(default_factory=dict)  # those to be saved, by queue
    # By column, and then by queue.
    queue_changes: dict[str, dict[str, str | int]] = field(default_factory=lambda: defaultdict(dict))
    ended_queues: list[str] = field(default_factory=list)  # those that are no longer active

    @property
    def is_full(self) -> bool:
        """Whether no more requests should be made until it is committed."""
        return len(self.results) >= MAX_BATCH_RESULTS or self.size >= MAX_BATCH_BYTES

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to write."""
        return not (self.results or self.new_requests or self.ended_queues)

    def add(self, run: int, result: FetchResult) -> None:
        """Add a result, with the requests that its page has led to."""
        self.results.append(result)
        parent, outcome = result.queued.id, result.outcome
        self.new_requests += (requests.to_row(run, request, parent) for request in outcome.requests)
        self.skipped_requests += (
            requests.to_row(run, request, parent, State.SKIPPED, reason)
            for request, reason in outcome.skipped
        )
        if outcome.discard:
            result.capture, result.update = None, result.update._replace(capture=None)
        if result.capture:
            result.capture.content = b""  # only the body as it came is archived
            self.size += result.capture.body.size


class Committer:
    """Writes one worker's batches, to its segment and then to the store. It runs outside the event loop."""

    def __init__(self, workspace: Workspace, run: runs.Run, worker: str) -> None:
        self._workspace, self._run, self._worker = workspace, run, worker
        self._segment: segment.Segment | None = None
        self._segments_opened = self._committed_length = 0

    def close(self) -> None:
        """Close the segment that is being written."""
        if self._segment:
            self._segment.close()

    def commit(self, batch: CommitBatch, leases: BucketLeases) -> list[queues.Due]:
        """Write a batch, and return the due times that it has changed. Raise LeaseLostError."""
        if batch.is_empty:
            return []
        capture_rows = self._write_warc(batch)
        rescheduled = self._workspace.store.commit_concurrently(
            lambda db: self._write_rows(db, batch, capture_rows, leases)
        )
        self._committed_length = self._segment.length if self._segment else 0
        return rescheduled

    def _write_warc(self, batch: CommitBatch) -> list[Json]:
        """Write a batch's captures to the segment and sync it, and return their rows."""
        rows = []
        for result, capture in self._unarchived(batch):
            extent = self._open().append(capture) if capture.head.status else None
            rows.append(captures.to_row(self._run.id, result.queued, capture, result.update.failure, extent))
        if written := self._uncommitted_segment():
            written.sync()
        # Items are compressed before any lock is taken, since a register's take a second.
        batch.item_rows = [
            scopes.item_row(self._run.id, result.queued.request.scope, cited, item)
            for result in batch.results
            for item in result.outcome.items
            if (cited := item.capture or (result.capture and result.capture.id))
        ]
        return rows

    def _unarchived(self, batch: CommitBatch) -> list[tuple[FetchResult, Capture]]:
        """Return the batch's captures, without those that were replayed from this workspace's own archive."""
        new = {
            capture.id: (result, capture)
            for result in batch.results
            for capture in (result.capture, result.capture and result.capture.screenshot)
            if capture
        }
        if replayed := [key for key, (_, capture) in new.items() if capture.replayed]:
            with self._workspace.store.read() as db:
                for key in captures.by_id(db, replayed):
                    del new[key]
        return list(new.values())

    def _write_rows(
        self, db: Db, batch: CommitBatch, capture_rows: list[Json], leases: BucketLeases
    ) -> list[queues.Due]:
        """Write a batch to the store. After a deadlock, this is rolled back and called again."""
        leases.fence(db)
        run, results = self._run.id, batch.results
        self._write_evidence(db, batch, capture_rows)
        self._write_queues(db, batch)
        robots.save(db, run, (result.robots for result in results if result.robots))
        added = self._write_requests(db, batch)
        self._count(db, results, added.number)

        old_scopes = {result.queued.request.scope for result in results}
        new_scopes = {row["scope"] for row in batch.new_requests} - old_scopes - {""}
        scopes.add(db, run, sorted(new_scopes))
        grown = frontier.update_scopes(db, run, old_scopes | new_scopes)
        grown.update(row["queue"] for row in added.new)
        grown.update({result.update.queue for result in results} - batch.served_queues)  # they have moved
        own = frontier.announce(db, run, grown, leases.held)
        queues.add_backlogs(db, run, own - batch.served_queues)
        return queues.reschedule(db, run, batch.ended_queues, now(db), grown=own)

    def _write_evidence(self, db: Db, batch: CommitBatch, capture_rows: list[Json]) -> None:
        captures.add(db, capture_rows)
        scopes.add_items(db, batch.item_rows)
        if written := self._uncommitted_segment():
            captures.set_segment_length(db, written.number, written.length)

    def _write_queues(self, db: Db, batch: CommitBatch) -> None:
        # The clocks are read in this order, so that a pause between the two shortens no delay.
        offset = -time.monotonic() + now(db)
        queues.save_timings(
            db, (one._replace(next_at=one.next_at + offset) for one in batch.timings.values())
        )
        for column, values in batch.queue_changes.items():
            queues.set_column(db, self._run.id, column, values)

    def _write_requests(self, db: Db, batch: CommitBatch) -> requests.Added:
        own = batch.served_queues
        added = requests.add_and_tell(db, batch.new_requests, batch.skipped_requests)
        # A known request may have been found with a higher priority, or with a date.
        requests.raise_priorities(db, (row for row in added.known if row["queue"] in own))
        dated = (request for result in batch.results for request in result.outcome.dated)
        revisits.set_lastmod(db, self._run.id, (one for one in dated if one.live_queue in own))
        requests.update_many(db, ((result.queued.id, result.update) for result in batch.results))
        return added

    def _count(self, db: Db, results: list[FetchResult], new_requests: int) -> None:
        counters = _counters(results)
        counters[progress.WAITING] += new_requests
        # A counter that is named after a site is changed only by its holder, and needs no second row.
        of_sites = {
            name
            for result in results
            for name in result.outcome.counters
            if name.partition(":")[2] == result.update.queue
        }
        runs.increment(db, self._run.id, counters, of_sites)
        errors = sum(
            bool(result.capture and result.capture.sent and result.update.failure)
            for result in results
            if not result.robots
        )
        rates.add(db, self._run.id, now(db), counters[progress.REQUESTS], errors)

    def discard_uncommitted(self) -> None:
        """Cut the uncommitted end off the segment, since another worker may have sealed it meanwhile."""
        if self._segment:
            self._segment.close()
            self._workspace.segments.truncate(self._segment.name, self._committed_length)

    def _uncommitted_segment(self) -> segment.Segment | None:
        """Return the segment if it has bytes that are not committed."""
        return self._segment if self._segment and self._segment.length > self._committed_length else None

    def _open(self) -> segment.Segment:
        """Return the segment to write to. A new one is begun only between batches."""
        storage = self._workspace.segments
        if (current := self._segment) and (
            self._uncommitted_segment() or (storage.can_append and current.length < segment.MAX_LENGTH)
        ):
            return current
        self.close()
        self._segments_opened += 1
        name = segment.new_name(self._worker, self._segments_opened)
        # The row comes first, so that recovery knows every file.
        with self._workspace.store.write_concurrently() as db:
            captures.seal_segments(db, self._worker)
            number = captures.add_segment(db, name, self._worker)
        self._segment, self._committed_length = segment.Segment(number, storage, name), 0
        return self._segment


def _counters(results: list[FetchResult]) -> Counter[str]:
    counters = Counter[str]()
    for result in results:
        counters[progress.WAITING] -= result.update.state not in (State.WAITING, State.HELD)
        if result.capture and result.capture.sent:
            counters[progress.REQUESTS] += 1
            counters[progress.BYTES] += result.capture.body.size
        if result.outcome.counters:
            counters.update(result.outcome.counters)
    return counters
