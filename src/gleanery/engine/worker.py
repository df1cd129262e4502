"""The event loop of a worker process.

Each active queue is served by an asyncio task, which makes its requests one at a time and adds their
results to a batch. The main loop commits that batch, and then asks the scheduler for more queues.
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from gleanery.engine.commit import CommitBatch, Committer, FetchResult
from gleanery.engine.processor import RequestProcessor, unfetched
from gleanery.engine.reading import JobCode, Readers, Watchdog
from gleanery.engine.replay import Replay
from gleanery.engine.robots_cache import RobotsCache
from gleanery.engine.scheduler import ACTIVE_FOR, LOOK_AHEAD, ActiveQueue, Plan, Scheduler
from gleanery.fetch.http import Fetcher
from gleanery.model.errors import LeaseLostError
from gleanery.model.failure import Kind
from gleanery.model.outcome import FrontierPolicy, Handler, RobotsFile
from gleanery.model.request import BROWSER_QUEUE, QueuedRequest, Request, Role, is_local
from gleanery.model.secrets import Secrets
from gleanery.store import requests, runs
from gleanery.store.database import dumps
from gleanery.store.requests import State
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

COMMIT_INTERVAL = 0.25  # the most seconds between two commits
STOP_GRACE = 2.0  # the seconds for which a stop waits for replies that are under way
PARK_AFTER = 10  # the failures in a row after which a queue is parked

_ENDED = (State.DONE, State.FAILED, State.SKIPPED)


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    """What a worker needs beyond the run's row. It is sent through a socket, and is never stored."""

    folder: Path
    run: int
    handler: Handler
    secrets: Secrets = field(default_factory=Secrets)
    warc_index: WarcIndex | None = None  # if given, it answers every request in place of the web
    policy: FrontierPolicy = field(default_factory=FrontierPolicy)
    revision: int | None = None  # if given, the worker stops when the run is reopened with other settings


class Worker:
    """Fetches, handles and commits the requests of one run.

    `name` is its id in the store. Queues hash into 256 buckets, which are dealt to workers in 64
    groups called shares, and `shares` returns those that this worker may serve now.
    """

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        config: WorkerConfig,
        watchdog: Watchdog,
        readers: Readers,
        connections: int,
        shares: Callable[[], Collection[int]],
    ) -> None:
        with workspace.store.read() as db:
            run = runs.get(db, config.run)
        self._workspace, self._run, self._policy = workspace, run, config.policy
        connections = min(connections, run.settings.connections)
        self._scheduler = Scheduler(workspace, run, name, shares, config.policy, connections, config.revision)
        self._leases = self._scheduler.leases
        self._committer = Committer(workspace, run, name)
        fetcher = Fetcher(run.settings, config.secrets, workspace.scratch, connections)
        fetcher.on_body = config.policy.on_body
        replay = Replay(workspace, run.id, config.warc_index)
        self._robots = RobotsCache(workspace, run, replay)
        job = JobCode(config.handler, config.policy, watchdog, readers)
        self._processor = RequestProcessor(workspace, run, job, config.secrets, fetcher, self._robots, replay)

        self._commit_thread = concurrent.futures.ThreadPoolExecutor(1)
        self._batch = CommitBatch()
        self._active: dict[str, ActiveQueue] = {}  # a queue stays here until its last result is committed
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed_states: set[str] = set()  # the queues whose state a handler has replaced
        self._wake_main_loop = asyncio.Event()
        self._wake_queues = asyncio.Event()
        self._stopping = False
        self._error: BaseException | None = None

    def stop(self) -> None:
        """Make `run` commit what it has and return."""
        self._stopping = True
        self._wake_main_loop.set()

    async def run(self) -> None:
        """Work until the run has nothing left, may not go on, or `stop` is called. Raise LeaseLostError."""
        lease_timer = asyncio.create_task(self._cancel_when_lease_ends())
        try:
            while not self._stopping:
                began = time.monotonic()
                plan = await self._commit_and_plan()
                if plan.is_over:
                    break
                self._activate(plan)
                await (asyncio.sleep(0.001) if plan.has_more else self._fill_batch(time.monotonic() - began))
            self._stopping = True
            await self._end_tasks(STOP_GRACE)
            await self._commit_and_plan()
            self._committer.close()
            await asyncio.to_thread(self._scheduler.leave)
        except LeaseLostError:
            await self._end_tasks(0)
            self._committer.discard_uncommitted()
            raise
        finally:
            lease_timer.cancel()
            await self._end_tasks(0)
            await self._processor.close()
            with contextlib.suppress(OSError):  # what it could not flush was not committed
                self._committer.close()

    # Serving a queue

    async def _serve(self, queue: ActiveQueue) -> None:
        """Make a queue's loaded requests in order, until its time is up or the rest must wait."""
        until = max(queue.due, time.monotonic()) + ACTIVE_FOR
        for queued in queue.requests:
            result = await self._process(queued, queue)
            if result is None or not self._add_to_batch(result, queue):
                return
            if queue.is_being_handed_over or max(queue.due, time.monotonic()) > until:
                return

    async def _process(self, queued: QueuedRequest, queue: ActiveQueue) -> FetchResult | None:
        """Check, wait for, fetch and handle one request. Return None if it must go on waiting."""
        request, processor, crawl_delay = queued.request, self._processor, 0.0
        if is_local(queue.name):
            answer = processor.render if queue.name == BROWSER_QUEUE else processor.replay
            return await answer(queued, queue) if await self._wait_until_due(queue) else None
        if request.role is not Role.ROBOTS:
            if isinstance(prepared := processor.prepare(queued, queue), FetchResult):
                return prepared
            queued = queued if prepared is request else replace(queued, request=prepared)
            rules = self._robots.rules(request)
            if isinstance(rules, Request):  # robots.txt must be fetched first
                self._batch.new_requests.append(requests.to_row(self._run.id, rules, queued.id))
                return None
            if rules is None:  # robots.txt is being retried, or has redirected to another queue
                await asyncio.sleep(COMMIT_INTERVAL)
                return None
            if failure := rules.refusal(request.url):
                is_parked = self._run.settings.parks and failure.kind is Kind.ROBOTS_UNREACHABLE
                return unfetched(queued, queue, State.PARKED if is_parked else State.FAILED, failure)
            if (since := self._policy.reusable_since(request, queue.state)) is not None:
                if not await self._wait_until_due(queue, asks_site=False):
                    return None
                if reused := await processor.reuse(queued, queue, since):
                    return reused
            # Another page may have fetched the same script while this request waited.
            if request.is_shared_part and (shared := await processor.answer_from_archive(queued, queue)):
                return shared
            crawl_delay = rules.delay
        elif reason := self._policy.refuse_robots(request):
            return unfetched(queued, queue, State.SKIPPED, reason)
        if not await self._wait_until_due(queue):
            return None
        capture = await processor.fetch(queued, queue, crawl_delay)
        return await processor.handle(queued, queue, capture)

    async def _wait_until_due(self, queue: ActiveQueue, *, asks_site: bool = True) -> bool:
        """Wait until the queue is due, the batch has room and the lease is safe. Return False to give up."""
        while not self._stopping:
            if asks_site and (wait := queue.due - time.monotonic()) > 0:
                if queue.is_being_handed_over and wait > LOOK_AHEAD:
                    break  # the worker that takes over can do the waiting
                # The loop's timers round to a millisecond, and a request must never be early.
                await asyncio.sleep(min(wait, LOOK_AHEAD) + 0.001)
            elif self._batch.is_full or time.monotonic() > self._leases.may_start_until:
                self._wake_queues.clear()
                await self._wake_queues.wait()
            else:
                return True
        return False

    def _add_to_batch(self, result: FetchResult, queue: ActiveQueue) -> bool:
        """Add a result to the next commit, and return whether the queue's other requests may follow."""
        if result.update.state in _ENDED:
            request = result.queued.request
            result.outcome = self._policy.on_end(request, result.capture, result.outcome, queue.state)
        batch, outcome = self._batch, result.outcome
        batch.add(self._run.id, result)
        batch.served_queues.add(queue.name)
        if not queue.has_usual_timing():
            batch.timings[queue.name], queue.saved = queue.timing(), (queue.delay, queue.failures)
        if outcome.state is not None:
            queue.state = outcome.state
            self._changed_states.add(queue.name)
        if outcome.rank is not None and outcome.rank != queue.rank:
            batch.queue_changes["rank"][queue.name] = queue.rank = outcome.rank
        if outcome.close:
            batch.queue_changes["closed"][queue.name] = outcome.close
        if batch.is_full:
            self._wake_main_loop.set()
        if queue.failures >= PARK_AFTER and result.capture and (failure := result.update.failure):
            reason = f"it failed {queue.failures} times in a row, last with {failure.reason}"
            batch.queue_changes["parked"][queue.name] = reason
            return False
        if result.queued.request.is_shared_part:  # other pages find its capture only once it is committed
            return False
        return not outcome.close and not self._must_reorder(result, queue)

    def _must_reorder(self, result: FetchResult, queue: ActiveQueue) -> bool:
        """Return whether a result has brought a request that must go before the rest of those loaded."""
        request, new = result.queued.request, result.outcome.requests
        # What is in no lane, such as a site's tdmrep.json, is finished before any lane is begun.
        is_unfinished = bool(new) or result.update.state is State.WAITING
        if is_unfinished and not request.lane and queue.requests[-1].request.lane:
            return True
        # Reordering costs a commit, which is cheap only beside a delay.
        is_worth_it = self._policy.keeps_order or queue.delay >= COMMIT_INTERVAL
        return is_worth_it and any(child.priority > request.priority for child in new)

    # Commits

    async def _fill_batch(self, commit_seconds: float) -> None:
        """Wait while results gather.

        If a queue would then be late for its next requests, the wait is cut to four times the last commit's
        length, and that length counts as part of the interval.
        """
        began = time.monotonic()
        planned_at = began + COMMIT_INTERVAL + commit_seconds
        while not (self._stopping or self._batch.is_full or (self._batch.ended_queues and not self._tasks)):
            length = COMMIT_INTERVAL
            if any(self._active[name].due < planned_at for name in self._batch.ended_queues):
                length = min(4 * commit_seconds, COMMIT_INTERVAL - commit_seconds)
            if (left := began + length - time.monotonic()) <= 0:
                return
            self._wake_main_loop.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake_main_loop.wait(), left)

    async def _commit_and_plan(self) -> Plan:
        if self._error:
            raise self._error
        batch, self._batch = self._batch, CommitBatch()
        batch.queue_changes["state"] = {
            name: dumps(self._active[name].state) for name in self._changed_states
        }
        self._changed_states.clear()
        for name in batch.ended_queues:
            del self._active[name]
        self._wake_queues.set()  # the new batch has room
        buckets = {name: queue.bucket for name, queue in self._active.items()}
        loaded = sum(len(queue.requests) for queue in self._active.values())
        loop = asyncio.get_running_loop()
        plan, robots_files = await loop.run_in_executor(
            self._commit_thread, self._write, batch, buckets, loaded
        )
        self._robots.add_stored(robots_files)
        self._wake_queues.set()  # the lease is renewed
        return plan

    def _write(
        self, batch: CommitBatch, buckets: dict[str, int], loaded: int
    ) -> tuple[Plan, list[RobotsFile]]:
        """Commit a batch and plan more work. This runs in a thread, so that fetching goes on meanwhile."""
        rescheduled = self._committer.commit(batch, self._leases)
        if self._stopping:
            return Plan(), []
        plan = self._scheduler.plan(rescheduled, buckets, loaded)
        firsts = (queue.requests[0].request for queue in plan.queues if not is_local(queue.name))
        return plan, self._robots.read_uncached(firsts)

    # The queues' tasks

    def _activate(self, plan: Plan) -> None:
        if plan.handing_over:
            for queue in self._active.values():
                queue.is_being_handed_over = queue.bucket in plan.handing_over
        for queue in plan.queues:
            self._active[queue.name] = queue
            task = asyncio.create_task(self._serve(queue))
            self._tasks.add(task)
            task.add_done_callback(functools.partial(self._on_task_end, queue))

    def _on_task_end(self, queue: ActiveQueue, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._batch.timings[queue.name] = queue.timing()
        self._batch.ended_queues.append(queue.name)
        if not task.cancelled() and task.exception():
            self._error = task.exception()
            self._stopping = True
        self._wake_main_loop.set()

    async def _cancel_when_lease_ends(self) -> None:
        """Hang up on all sites if the lease runs out, since another worker may then take their queues."""
        while True:
            await asyncio.sleep(max(self._leases.ends - time.monotonic(), COMMIT_INTERVAL))
            if time.monotonic() > self._leases.ends:
                for task in self._tasks:
                    task.cancel()

    async def _end_tasks(self, grace: float) -> None:
        """Wait so many seconds for the queues' tasks to end, and then cancel the rest."""
        self._wake_queues.set()
        if self._tasks and grace:
            await asyncio.wait(self._tasks, timeout=grace)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)
