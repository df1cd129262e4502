"""The choice of the queues that a worker serves next.

A queue is either waiting in the store or active in one worker, never both. An active queue has a few of
its requests in memory, and stays active until their results are committed. So memory holds only what is
about to be fetched, and a queue that must wait costs nothing.

A plan follows each commit, and takes the same few statements for any number of queues. One transaction
renews the leases, empties the inbox and chooses among the queues that are due. It waits for no other worker.
Their requests are then loaded in a read.

- A queue is activated only under the lease of its bucket, which is kept until the queue has ended.
- A run is over only when no backlog is due and the inbox is empty. An active queue counts as due.
- The pages that are committed and those that workers have reserved never exceed `max_pages` together.
"""

import json
import math
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from gleanery.engine import frontier, loading
from gleanery.engine.bucket_leases import BucketLeases
from gleanery.engine.due_queues import DueQueues
from gleanery.model.outcome import FrontierPolicy
from gleanery.model.progress import PAGES
from gleanery.model.request import Json, QueuedRequest, is_local
from gleanery.store import inbox, leases, queues, runs
from gleanery.store.database import Db, now
from gleanery.store.queues import Due
from gleanery.workspace.folder import Workspace

# In seconds:
LOOK_AHEAD = 1.0  # how long before it is due a queue may be activated
ACTIVE_FOR = 10.0  # about how long a queue stays active
REFILL_EVERY = 1.0  # how soon a busy worker sees the work that a command has added

MAX_LOADED_PER_QUEUE = 64  # requests
MAX_LOADED = 20_000
MAX_ACTIVATED = 200  # queues in one plan, so that no transaction is long


@dataclass(slots=True)
class ActiveQueue:
    """A queue that a worker is serving, with its next few requests.

    Its times are on the monotonic clock, so that setting the system's clock shortens no delay.
    """

    name: str
    bucket: int
    requests: list[QueuedRequest]
    state: Json  # what the job remembers about the queue
    due: float  # when its next request may start
    delay: float
    failures: int  # in a row
    rank: int = 0
    saved: tuple[float, int] = (0, 0)  # the delay and the failures that the store has
    replied_at: float = 0  # when its last reply ended
    is_being_handed_over: bool = False  # another worker is to have its bucket, so it must end

    def timing(self) -> queues.QueueTiming:
        """Return its timing as it is to be saved, though still on the monotonic clock."""
        return queues.QueueTiming(self.name, self.bucket, self.due, self.delay, self.failures)

    def has_usual_timing(self) -> bool:
        """Return whether its timing can wait to be saved, since recovery would restore it from the delay."""
        return (self.delay, self.failures) == self.saved and self.due <= self.replied_at + self.delay


@dataclass(slots=True)
class Plan:
    """What a worker is to do after a commit."""

    queues: list[ActiveQueue] = field(default_factory=list)  # to be activated
    handing_over: set[int] = field(default_factory=set)  # buckets to give up once their queues are inactive
    has_more: bool = False  # more queues are due than one plan may hold
    is_over: bool = False  # the worker is to stop


class Scheduler:
    """Plans which queues one worker activates after each commit."""

    def __init__(
        self,
        workspace: Workspace,
        run: runs.Run,
        worker: str,
        shares: Callable[[], Collection[int]],
        policy: FrontierPolicy,
        max_active: int,
        revision: int | None,
    ) -> None:
        self._workspace, self._run, self._worker = workspace, run, worker
        self._shares, self._policy, self._max_active = shares, policy, max_active
        self._revision = revision
        self.leases = BucketLeases(workspace, run.id, worker)
        self._due, self._refilled_at = DueQueues((), set(), 0, 1), -math.inf
        self._passed_over: list[str] = []  # the queues of the last plan that had nothing ready after all
        self._reserved = 0  # pages of max_pages

    def plan(self, rescheduled: Iterable[Due], active: Mapping[str, int], loaded: int) -> Plan:
        """Choose the queues to activate, and hand over the buckets that other workers are waiting for.

        `rescheduled` is what the last commit has changed. `active` gives the bucket of each active queue, and
        `loaded` counts their requests.
        """
        store = self._workspace.store
        self._due.update(rescheduled)
        with store.write_concurrently() as db:
            self.leases.renew(db)
            if self._is_over(db, is_idle=not active):
                return Plan(is_over=True)
            plan = Plan(handing_over=self.leases.overdue())
            chosen, plan.has_more = self._choose(db, active, plan.handing_over)
            must_recover = self.leases.awaits_lost_worker(db)
            prepared = self._prepare(db, chosen, len(active), loaded)
            self.leases.hand_over_idle(db, {*active.values(), *(queue.bucket for queue, _ in prepared)})
        self.leases.confirm()
        if must_recover:  # their buckets are claimed in a later plan, and served after one delay
            with store.write() as db:
                self._workspace.recover(db, self._run.settings.delay)
        if prepared:
            with store.read() as db:
                loading.fill(db, self._run.id, self._policy, [load for _, load in prepared])
        plan.queues = [queue for queue, _ in prepared if queue.requests]
        self._passed_over += (queue.name for queue, _ in prepared if not queue.requests)
        plan.has_more |= len(plan.queues) == MAX_ACTIVATED
        return plan

    def leave(self) -> None:
        """Give up all leases, and leave nothing in the inbox in case this is the last worker."""
        with self._workspace.store.write() as db:
            self.leases.leave(db)
            while entries := inbox.read(db, self._run.id, range(queues.BUCKETS)):
                frontier.receive(db, self._run.id, entries)

    def _is_over(self, db: Db, *, is_idle: bool) -> bool:
        run = self._run
        if not runs.may_continue(db, run.id, now(db), self._revision) or frontier.is_spent(db, run):
            return True
        return is_idle and not queues.next_due(db, run.id)

    def _choose(self, db: Db, active: Mapping[str, int], handing_over: set[int]) -> tuple[list[Due], bool]:
        """Return the due queues that could be leased, and whether others were found to be taken."""
        buckets = queues.buckets_in(self._shares()) - handing_over
        self.leases.awaited &= buckets
        self.leases.acquire(db, self.leases.awaited)
        self._catch_up(db, buckets - self.leases.awaited)
        wanted = min(self._max_active - len(active), MAX_ACTIVATED)
        self._refill(db, buckets - self.leases.awaited, len(active), wanted)
        due = self._due.take(now(db) + LOOK_AHEAD, wanted, active)
        self.leases.acquire(db, {one.bucket for one in due})
        leased = [one for one in due if one.bucket in self.leases.held]
        return leased, len(leased) < len(due)

    def _catch_up(self, db: Db, buckets: set[int]) -> None:
        """Reschedule the queues that other workers have added to, and those that were passed over."""
        run, entries = self._run.id, inbox.read(db, self._run.id, buckets)
        self.leases.acquire(db, {entry.bucket for entry in entries})
        held = self.leases.held
        self._due.update(frontier.receive(db, run, [entry for entry in entries if entry.bucket in held]))
        stale = [name for name in self._passed_over if queues.bucket_of(name) in held]
        self._due.update(queues.reschedule(db, run, stale, now(db)))
        self._passed_over.clear()

    def _refill(self, db: Db, buckets: set[int], active: int, wanted: int) -> None:
        """Read the due queues from the store again, unless those in memory will do."""
        is_fresh = active and time.monotonic() < self._refilled_at + REFILL_EVERY
        if not is_fresh or buckets != self._due.buckets or self._due.may_run_out(wanted):
            until, limit = now(db) + LOOK_AHEAD + 2 * REFILL_EVERY, active + 3 * MAX_ACTIVATED
            self._due = DueQueues(queues.due(db, self._run.id, until, buckets, limit), buckets, until, limit)
            self._refilled_at = time.monotonic()

    def _prepare(
        self, db: Db, chosen: list[Due], active: int, loaded: int
    ) -> list[tuple[ActiveQueue, loading.Load]]:
        """Return those of the chosen queues that may be served now, each with what to load for it."""
        current, monotonic, prepared = now(db), time.monotonic(), []
        names = [due.queue for due in chosen]
        backlogs = queues.prepare_to_serve(db, self._run.id, names, current, self._run.settings.delay)
        allowed = self._allowed_pages(db, loaded) if chosen else 0
        self._due.update(chosen[allowed:])
        for name in (names := names[:allowed]):
            backlog = backlogs.get(name)
            if backlog is None or (backlog.timing.next_at > current + LOOK_AHEAD and not is_local(name)):
                self._passed_over.append(name)
                continue
            _, bucket, next_at, delay, failures = backlog.timing
            if is_local(name):
                next_at = delay = 0
            size = min(
                MAX_LOADED_PER_QUEUE,
                MAX_LOADED // (len(names) + active),
                allowed // len(names),
                int(ACTIVE_FOR / max(delay, 1e-3)) + 1,
            )
            load = loading.Load(name, json.loads(backlog.state or "{}"), max(current, next_at), size)
            due = monotonic + next_at - current
            queue = ActiveQueue(name, bucket, load.requests, load.state, due, delay, failures, backlog.rank)
            queue.saved = delay, failures
            prepared.append((queue, load))
        self._reserve_pages(db, loaded + sum(load.size for _, load in prepared))
        return prepared

    def _allowed_pages(self, db: Db, loaded: int) -> int:
        """Return how many more requests max_pages allows to be loaded.

        One worker at a time may raise its reservation. Any other gets none now, and asks again next time.
        """
        run = self._run
        if PAGES not in run.settings.budget:
            return sys.maxsize
        if not runs.try_lock(db, run.id):
            return 0
        # In this order, a page that is committed between the two statements counts twice and not never.
        workers = leases.live_workers(db, self._workspace.id, run.id)
        spent = runs.counter_values(db, run.id, [PAGES])[PAGES]
        reserved = sum(worker.reserved for worker in workers if worker.id != self._worker)
        return max(run.settings.budget[PAGES] - spent - loaded - reserved, 0)

    def _reserve_pages(self, db: Db, pages: int) -> None:
        if PAGES in self._run.settings.budget and pages != self._reserved:
            leases.reserve_pages(db, self._worker, pages)
            self._reserved = pages
