"""Which queues a worker serves next.

A queue is either in the store or on a turn, never both. A turn is a few of its requests, made one
at a time, and it lasts until their outcomes are committed. So memory holds only what is about to
be fetched, and a queue that must wait costs nothing.

A turn starts only under the lease of the queue's bucket. A worker that finds a bucket taken signs
up as its waiter. The holder hands it over between turns: at once if it has nothing due there, and
otherwise after one slice. The next allowed time is in the store by then, so it passes on too.
"""

import itertools
import json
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

SURE = 5 / 6  # the part of its lease in which a worker starts requests
SLICE = 2.0
AHEAD = 1.0  # how long before it is due a queue's turn may begin
TURN = 10.0  # about how long a turn lasts
MOST_TASKS = 64
MOST_TURNS = 200  # in one plan, so that no transaction is long
WINDOW_TASKS = 20_000


@dataclass(slots=True)
class QueueBatch:
    queue: str
    bucket: int
    tasks: list[QueuedRequest]
    state: Json
    due: float  # on the monotonic clock, so that setting the time shortens no delay
    delay: float
    failures: int
    ended: float = 0  # its last reply
    is_cut: bool = False  # it should end after the request that it is on

    def pace(self) -> queues.Pace:
        """Its time is still on the monotonic clock."""
        return queues.Pace(self.queue, self.bucket, self.due, self.delay, self.failures)


@dataclass(slots=True)
class Plan:
    turns: list[QueueBatch] = field(default_factory=list)
    closing: set[int] = field(default_factory=set)  # buckets to be handed over once their turns end
    has_more: bool = False
    is_over: bool = False


class Scheduler:
    def __init__(
        self,
        workspace: Workspace,
        run: runs.Run,
        worker: str,
        shares: Callable[[], Collection[int]],
        policy: FrontierPolicy,
        window: int,
        revision: int | None,
    ) -> None:
        self._workspace, self._run, self._worker = workspace, run, worker
        self._shares, self._policy, self._window = shares, policy, window
        self._revision = revision
        self._epochs: dict[int, int] = {}
        self._served: dict[int, float] = {}  # when each bucket's first turn began
        self._lease, self._renewed = cluster.lease(), 0.0
        self.good_until = self.held_until = 0.0  # for starting a request, and for awaiting its reply

    def renew(self, db: Db) -> dict[int, leases.Lease]:
        """Open every commit: check the epochs, and extend the leases. Returns everyone's."""
        held = leases.held(db)
        for bucket, epoch in self._epochs.items():
            if bucket not in held or held[bucket].epoch != epoch:
                raise LeaseLostError("another worker took over this one's queues")
        if (moment := time.monotonic()) > self._renewed + self._lease / 6 or not self._renewed:
            if not self._renewed:
                self._workspace.register_worker(db, self._worker, self._run.id, now(db) + self._lease)
            elif not leases.renew(db, self._worker, now(db) + self._lease):
                raise LeaseLostError("this worker was given up for dead")
            self._renewed = moment
        return held

    def confirm(self) -> None:
        """Call once the transaction is committed."""
        self.good_until, self.held_until = self._renewed + SURE * self._lease, self._renewed + self._lease

    def plan(self, db: Db, held: dict[int, leases.Lease], active: Mapping[str, int], loaded: int) -> Plan:
        """Choose the next turns. `active` gives the bucket of each queue on a turn; `loaded`, their tasks."""
        run, moment = self._run.id, now(db)
        if not runs.may_go_on(db, run, moment, self._revision) or not (active or queues.soonest(db, run)):
            return Plan(is_over=True)
        if (allowed := self._allowance(db, loaded)) is None:
            return Plan(is_over=True)
        wanted = {bucket for bucket, lease in held.items() if lease.worker == self._worker and lease.waiter}
        closing = {bucket for bucket in wanted if self._served.get(bucket, 1e300) + SLICE < time.monotonic()}

        paces = queues.due(db, run, moment, AHEAD, self._shares(), len(active) + 2 * MOST_TURNS)
        free = (pace for pace in paces if pace.name not in active and pace.bucket not in closing)
        due = list(itertools.islice(free, max(min(self._window - len(active), allowed, MOST_TURNS), 0)))
        held = self._claim(db, held, {pace.bucket for pace in due})
        self._epochs = {bucket: lease.epoch for bucket, lease in held.items() if lease.worker == self._worker}
        turns = self._turns(
            db, [pace for pace in due if pace.bucket in self._epochs], len(due) + len(active), allowed
        )
        if PAGES in self._run.settings.budget:
            leases.reserve(db, self._worker, loaded + sum(len(turn.tasks) for turn in turns))

        if idle := wanted - {*active.values(), *(turn.bucket for turn in turns)}:
            for bucket in leases.hand_over(db, self._worker, idle):
                del self._epochs[bucket]
                self._served.pop(bucket, None)
        return Plan(turns, closing, has_more=len(turns) == MOST_TURNS)

    def leave(self, db: Db) -> None:
        self.renew(db)
        leases.hand_over(db, self._worker)
        self._workspace.retire(db, self._worker)

    def _claim(self, db: Db, held: dict[int, leases.Lease], buckets: set[int]) -> dict[int, leases.Lease]:
        if taken := {bucket for bucket in buckets if bucket in held and held[bucket].worker != self._worker}:
            # What recovery frees comes back in a later plan, once its queues have rested.
            leases.wait_for(db, self._worker, taken)
            self._workspace.recover(db, self._run.settings.delay)
        if free := buckets - held.keys():
            leases.claim(db, self._worker, free)
            return {bucket: lease for bucket, lease in leases.held(db).items() if bucket not in taken}
        return held

    def _allowance(self, db: Db, loaded: int) -> int | None:
        """How many more tasks may be loaded, though each gave a page. None once a budget is spent."""
        if not (budget := self._run.settings.budget):
            return sys.maxsize
        spent = runs.totals(db, self._run.id, budget)
        if any(spent[name] >= limit for name, limit in budget.items()):
            return None
        if PAGES not in budget:
            return sys.maxsize
        others = (
            one for one in leases.workers_of(db, self._workspace.id, self._run.id) if one.id != self._worker
        )
        return budget[PAGES] - spent[PAGES] - loaded - sum(worker.reserved for worker in others)

    def _turns(self, db: Db, paces: list[queues.Pace], crowd: int, allowed: int) -> list[QueueBatch]:
        moment, monotonic = now(db), time.monotonic()
        names = [pace.name for pace in paces]
        states, lanes = queues.states(db, self._run.id, names), requests.lanes(db, self._run.id, names)
        turns, empty = [], []
        for name, bucket, next_at, delay, failures in paces:
            if is_local(name):
                next_at = delay = 0
            size = min(
                MOST_TASKS, WINDOW_TASKS // crowd, allowed // len(paces), int(TURN / max(delay, 1e-3)) + 1
            )
            state = json.loads(states[name]) if name in states else {}
            if tasks := self._tasks(db, name, lanes[name], state, max(moment, next_at), size):
                turns.append(
                    QueueBatch(name, bucket, tasks, state, monotonic + next_at - moment, delay, failures)
                )
                self._served.setdefault(bucket, monotonic)
            else:
                empty.append(name)
        queues.reschedule(db, self._run.id, empty, moment)
        return turns

    def _tasks(
        self, db: Db, queue: str, lanes: list[str], state: Json, when: float, size: int
    ) -> list[QueuedRequest]:
        tasks = requests.take(db, self._run.id, queue, "", when, size) if "" in lanes else []
        if "" in lanes and not tasks:  # what is in no lane goes first, even while it waits to be retried
            return []
        lanes = [lane for lane in lanes if lane]
        # The job may name only its best lanes. If all in those must wait, it is asked about the rest.
        while lanes and len(tasks) < size:
            for lane, most in self._policy.choose(lanes.copy(), state):
                lanes.remove(lane)
                tasks += requests.take(db, self._run.id, queue, lane, when, min(most, size - len(tasks)))
                if len(tasks) == size:
                    break
            if tasks:
                break
        return tasks
