"""The choice of the queues that a worker serves next.

A queue is either waiting in the store or active in one worker, never both. An active queue has a few of
its requests in memory, and stays active until their results are committed. So memory holds only what is
about to be fetched, and a queue that must wait costs nothing.

A queue is activated only under the lease of its bucket. A worker that finds a bucket taken signs up as
its waiter. The holder hands the bucket over when none of its queues is active: at once if it has nothing
due there, and otherwise after one time slice. Each queue's next allowed time is in the store by then,
so the new holder keeps the delay.
"""

import itertools
import json
import math
import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from gleanery.inputs import cluster
from gleanery.model.errors import LeaseLostError
from gleanery.model.outcome import FrontierPolicy
from gleanery.model.progress import PAGES
from gleanery.model.request import Json, QueuedRequest, is_local
from gleanery.store import leases, queues, requests, runs
from gleanery.store.database import Db, now
from gleanery.workspace.folder import Workspace

SAFE_PART_OF_LEASE = 5 / 6  # a worker starts no request in the rest of it
# In seconds:
TIME_SLICE = 2.0  # for which a bucket is served before it is handed over to a worker that waits
LOOK_AHEAD = 1.0  # how long before it is due a queue may be activated
ACTIVE_FOR = 10.0  # about how long a queue stays active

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
    replied_at: float = 0  # when its last reply ended
    is_being_handed_over: bool = False  # another worker is to have its bucket, so it must end

    def timing(self) -> queues.QueueTiming:
        """Return its timing as it is to be saved, though still on the monotonic clock."""
        return queues.QueueTiming(self.name, self.bucket, self.due, self.delay, self.failures)


@dataclass(slots=True)
class Plan:
    """What a worker is to do after a commit."""

    queues: list[ActiveQueue] = field(default_factory=list)  # to be activated
    handing_over: set[int] = field(default_factory=set)  # buckets to give up once their queues are inactive
    has_more: bool = False  # more queues are due than one plan may hold
    is_over: bool = False  # the worker is to stop


class Scheduler:
    """Keeps one worker's leases, and plans which queues it activates after each commit."""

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
        self._epochs: dict[int, int] = {}  # of this worker's leases, by bucket
        self._served_since: dict[int, float] = {}  # when this worker began to serve each bucket
        self._lease, self._renewed_at = cluster.lease(), 0.0
        self.may_start_until = self.lease_ends = 0.0  # on the monotonic clock

    def renew(self, db: Db) -> dict[int, leases.Lease]:
        """Extend this worker's leases, and return all workers' leases. Raise LeaseLostError if one was taken.

        Every commit calls this before it changes a shared row, so a worker that was given up commits nothing.
        """
        held = leases.held(db)
        for bucket, epoch in self._epochs.items():
            if bucket not in held or held[bucket].epoch != epoch:
                raise LeaseLostError("another worker took over this one's queues")
        if (current := time.monotonic()) > self._renewed_at + self._lease / 6 or not self._renewed_at:
            if not self._renewed_at:
                self._workspace.register_worker(db, self._worker, self._run.id, now(db) + self._lease)
            elif not leases.renew(db, self._worker, now(db) + self._lease):
                raise LeaseLostError("this worker was given up for dead")
            self._renewed_at = current
        return held

    def confirm(self) -> None:
        """Note that the transaction is committed, and with it the renewal of the leases."""
        self.may_start_until = self._renewed_at + SAFE_PART_OF_LEASE * self._lease
        self.lease_ends = self._renewed_at + self._lease

    def plan(self, db: Db, held: dict[int, leases.Lease], active: Mapping[str, int], loaded: int) -> Plan:
        """Choose the queues to activate, and hand over the buckets that other workers are waiting for.

        `active` gives the bucket of each active queue, and `loaded` counts their requests.
        """
        run, current = self._run.id, now(db)
        if not runs.may_continue(db, run, current, self._revision) or not (
            active or queues.next_due(db, run)
        ):
            return Plan(is_over=True)
        if (allowed := self._remaining_budget(db, loaded)) is None:
            return Plan(is_over=True)
        awaited = {bucket for bucket, lease in held.items() if lease.worker == self._worker and lease.waiter}
        handing_over = {
            bucket
            for bucket in awaited
            if self._served_since.get(bucket, math.inf) + TIME_SLICE < time.monotonic()
        }

        paces = queues.due(db, run, current, LOOK_AHEAD, self._shares(), len(active) + 2 * MAX_ACTIVATED)
        free = (pace for pace in paces if pace.name not in active and pace.bucket not in handing_over)
        due = list(
            itertools.islice(free, max(min(self._max_active - len(active), allowed, MAX_ACTIVATED), 0))
        )
        held = self._claim(db, held, {pace.bucket for pace in due})
        self._epochs = {bucket: lease.epoch for bucket, lease in held.items() if lease.worker == self._worker}
        activated = self._activate(
            db, [pace for pace in due if pace.bucket in self._epochs], len(due) + len(active), allowed
        )
        if PAGES in self._run.settings.budget:
            leases.reserve_pages(db, self._worker, loaded + sum(len(queue.requests) for queue in activated))

        if idle := awaited - {*active.values(), *(queue.bucket for queue in activated)}:
            for bucket in leases.hand_over(db, self._worker, idle):
                del self._epochs[bucket]
                self._served_since.pop(bucket, None)
        return Plan(activated, handing_over, has_more=len(activated) == MAX_ACTIVATED)

    def leave(self, db: Db) -> None:
        """Give up all leases, and remove this worker from the store."""
        self.renew(db)
        leases.hand_over(db, self._worker)
        self._workspace.retire_worker(db, self._worker)

    def _claim(self, db: Db, held: dict[int, leases.Lease], buckets: set[int]) -> dict[int, leases.Lease]:
        """Lease the free ones of these buckets, wait in line for the rest, and return the leases."""
        if taken := {bucket for bucket in buckets if bucket in held and held[bucket].worker != self._worker}:
            # If their holder is dead, they are freed now and claimed in a later plan, after one delay.
            leases.wait_for(db, self._worker, taken)
            self._workspace.recover(db, self._run.settings.delay)
        if free := buckets - held.keys():
            leases.claim(db, self._worker, free)
            return {bucket: lease for bucket, lease in leases.held(db).items() if bucket not in taken}
        return held

    def _remaining_budget(self, db: Db, loaded: int) -> int | None:
        """Return how many more requests max_pages allows to be loaded, or None if a budget is spent."""
        if not (budget := self._run.settings.budget):
            return sys.maxsize
        spent = runs.counter_values(db, self._run.id, budget)
        if any(spent[name] >= limit for name, limit in budget.items()):
            return None
        if PAGES not in budget:
            return sys.maxsize
        others = (
            one for one in leases.live_workers(db, self._workspace.id, self._run.id) if one.id != self._worker
        )
        return budget[PAGES] - spent[PAGES] - loaded - sum(worker.reserved for worker in others)

    def _activate(
        self, db: Db, paces: list[queues.QueueTiming], queue_count: int, allowed: int
    ) -> list[ActiveQueue]:
        current, monotonic = now(db), time.monotonic()
        names = [pace.name for pace in paces]
        states, lanes = (
            queues.job_states(db, self._run.id, names),
            requests.waiting_lanes(db, self._run.id, names),
        )
        activated, empty = [], []
        for name, bucket, next_at, delay, failures in paces:
            if is_local(name):
                next_at = delay = 0
            size = min(
                MAX_LOADED_PER_QUEUE,
                MAX_LOADED // queue_count,
                allowed // len(paces),
                int(ACTIVE_FOR / max(delay, 1e-3)) + 1,
            )
            state = json.loads(states[name]) if name in states else {}
            if loaded := self._load(db, name, lanes[name], state, max(current, next_at), size):
                activated.append(
                    ActiveQueue(name, bucket, loaded, state, monotonic + next_at - current, delay, failures)
                )
                self._served_since.setdefault(bucket, monotonic)
            else:
                empty.append(name)
        queues.reschedule(db, self._run.id, empty, current)
        return activated

    def _load(
        self, db: Db, queue: str, lanes: list[str], state: Json, when: float, size: int
    ) -> list[QueuedRequest]:
        """Return at most `size` of a queue's waiting requests, from its lanes in the policy's order."""
        loaded = requests.next_ready(db, self._run.id, queue, "", when, size) if "" in lanes else []
        if "" in lanes and not loaded:  # what is in no lane goes first, even while it waits to be retried
            return []
        lanes = [lane for lane in lanes if lane]
        # The job may name only its best lanes. If all in those must wait, it is asked about the rest.
        while lanes and len(loaded) < size:
            for lane, most in self._policy.choose_lanes(lanes.copy(), state):
                lanes.remove(lane)
                loaded += requests.next_ready(
                    db, self._run.id, queue, lane, when, min(most, size - len(loaded))
                )
                if len(loaded) == size:
                    break
            if loaded:
                break
        return loaded
