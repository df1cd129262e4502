"""The loop of a worker process: commit what the turns have done, and start the next ones."""

import asyncio
import concurrent.futures
import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from gleanery.engine.commit import CommitBatch, Committer, FetchResult
from gleanery.engine.processor import RequestProcessor, Watch, unfetched
from gleanery.engine.redaction import Redactor
from gleanery.engine.replay import Replay
from gleanery.engine.revisits import Revisits
from gleanery.engine.robots_cache import RobotsCache
from gleanery.engine.scheduler import AHEAD, TURN, Plan, QueueBatch, Scheduler
from gleanery.fetch.http import Fetcher
from gleanery.model.errors import LeaseLostError
from gleanery.model.failure import Kind
from gleanery.model.outcome import FrontierPolicy, Handler
from gleanery.model.request import BROWSER_QUEUE, QueuedRequest, Request, Role, is_local
from gleanery.model.secrets import Secrets
from gleanery.store import requests, runs
from gleanery.store.database import dumps
from gleanery.store.requests import State
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

INTERVAL = 0.25  # the longest between commits
GRACE = 2.0  # how long a stop waits for replies that are under way
PARK_AFTER = 10  # failures in a row


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    """What a worker needs beyond the run's row. It reaches the worker by a pipe and is never stored."""

    folder: Path
    run: int
    handler: Handler
    secrets: Secrets = field(default_factory=Secrets)
    archive: WarcIndex | None = None  # answers every request, in place of the web
    policy: FrontierPolicy = field(default_factory=FrontierPolicy)
    revision: int | None = None  # of the run's orders, if the worker is to stop when they change


class Worker:
    def __init__(
        self,
        workspace: Workspace,
        name: str,
        work: WorkerConfig,
        watch: Watch,
        connections: int,
        shares: Callable[[], Collection[int]],
    ) -> None:
        """`shares` tells which parts of the buckets it is to serve now."""
        with workspace.store.read() as db:
            run = runs.get(db, work.run)
        self._workspace, self._run, self._policy = workspace, run.id, work.policy
        self._parks = run.settings.parks
        connections = min(connections, run.settings.connections)
        self._scheduler = Scheduler(workspace, run, name, shares, work.policy, connections, work.revision)
        self._committer = Committer(workspace, run, name)
        fetcher = Fetcher(run.settings, work.secrets, workspace.scratch, connections)
        replay = Replay(workspace, run.id, work.archive)
        self._robots, revisits = RobotsCache(workspace, run, replay), Revisits(workspace, run.job)
        redactor = Redactor(run.settings, work.secrets)
        self._processor = RequestProcessor(
            run.settings,
            work.handler,
            work.policy,
            fetcher,
            self._robots,
            replay,
            revisits,
            redactor,
            watch,
        )

        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._batch = CommitBatch()
        self._turns: dict[str, QueueBatch] = {}  # until they are committed
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed: set[str] = set()  # the queues whose state a handler has replaced
        self._wake = asyncio.Event()
        self._committed = asyncio.Event()
        self._stopping = False
        self._error: BaseException | None = None

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def run(self) -> None:
        guard = asyncio.create_task(self._guard())
        try:
            while not self._stopping:
                began = time.monotonic()
                plan = await self._sync()
                if plan.is_over:
                    break
                self._start(plan)
                await (asyncio.sleep(0.001) if plan.has_more else self._pause(time.monotonic() - began))
            self._stopping = True
            await self._end_turns(GRACE)
            await self._sync()
            await asyncio.to_thread(self._leave)
        except LeaseLostError:
            await self._end_turns(0)
            self._committer.take_back()
            raise
        finally:
            guard.cancel()
            await self._end_turns(0)
            await self._processor.close()
            with contextlib.suppress(OSError):  # what it could not flush was not committed
                self._committer.close()

    # Commits

    async def _pause(self, spent: float) -> None:
        """Gather a batch. One that holds work up goes early, if commits stay a small share of the time."""
        began = time.monotonic()
        while not (self._stopping or self._batch.is_full or (self._batch.ended and not self._tasks)):
            urgent = any(self._turns[name].due < began + INTERVAL for name in self._batch.ended)
            left = began + (min(4 * spent, INTERVAL) if urgent else INTERVAL) - time.monotonic()
            if left <= 0:
                return
            self._wake.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), left)

    async def _sync(self) -> Plan:
        if self._error:
            raise self._error
        batch, self._batch = self._batch, CommitBatch()
        batch.backlogs["state"] = {name: dumps(self._turns[name].state) for name in self._changed}
        self._changed.clear()
        for name in batch.ended:
            del self._turns[name]
        self._committed.set()  # there is room again
        active = {name: turn.bucket for name, turn in self._turns.items()}
        loaded = sum(len(turn.tasks) for turn in self._turns.values())
        loop = asyncio.get_running_loop()
        plan = await loop.run_in_executor(self._thread, self._commit, batch, active, loaded)
        self._committer.confirm()
        self._scheduler.confirm()
        self._committed.set()
        return plan

    def _commit(self, batch: CommitBatch, active: dict[str, int], loaded: int) -> Plan:
        """Off the loop, which goes on while this syncs or waits for the store's lock."""
        store = self._workspace.store
        rows = list(itertools.starmap(self._committer.append, self._committer.unarchived(batch)))
        self._committer.sync()
        with store.write_beside() as db:
            new = store.take_turn(db, lambda: self._committer.insert(db, batch, rows))
            held = self._scheduler.renew(db)
            self._committer.account(db, batch, new)
            return Plan() if self._stopping else self._scheduler.plan(db, held, active, loaded)

    def _leave(self) -> None:
        self._committer.close()
        with self._workspace.store.write() as db:
            self._scheduler.leave(db)

    # Turns

    def _start(self, plan: Plan) -> None:
        if plan.closing:
            for turn in self._turns.values():
                turn.is_cut = turn.bucket in plan.closing
        for turn in plan.turns:
            self._turns[turn.queue] = turn
            task = asyncio.create_task(self._take_turn(turn))
            self._tasks.add(task)
            task.add_done_callback(functools.partial(self._on_turn_end, turn))

    async def _guard(self) -> None:
        """Hang up when a lease runs out, as behind a commit that waits, since others may take its queues."""
        while True:
            await asyncio.sleep(max(self._scheduler.held_until - time.monotonic(), INTERVAL))
            for task in self._tasks if time.monotonic() > self._scheduler.held_until else ():
                task.cancel()

    def _on_turn_end(self, turn: QueueBatch, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._batch.paces[turn.queue] = turn.pace()
        self._batch.ended.append(turn.queue)
        if not task.cancelled() and task.exception():
            self._error = task.exception()
            self._stopping = True
        self._wake.set()

    async def _end_turns(self, grace: float) -> None:
        self._committed.set()
        if self._tasks and grace:
            await asyncio.wait(self._tasks, timeout=grace)
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _take_turn(self, turn: QueueBatch) -> None:
        until = max(turn.due, time.monotonic()) + TURN
        for task in turn.tasks:
            result = await self._visit(task, turn)
            goes_on = result is not None and self._record(result, turn)
            if not goes_on or turn.is_cut or max(turn.due, time.monotonic()) > until:
                return

    async def _visit(self, task: QueuedRequest, turn: QueueBatch) -> FetchResult | None:
        """None ends the turn, and leaves the task waiting."""
        request = task.request
        if is_local(turn.queue):
            visit = self._processor.render if turn.queue == BROWSER_QUEUE else self._processor.replay
            return await visit(task, turn) if await self._may_start(turn) else None
        crawl_delay = 0.0
        if request.role is not Role.ROBOTS:
            if isinstance(prepared := self._processor.prepare(task, turn), FetchResult):
                return prepared
            task = task if prepared is request else replace(task, request=prepared)
            rules = self._robots.rules(request)
            if isinstance(rules, Request):
                self._batch.rows.append(requests.row(self._run, rules, task.id))
                return None
            if rules is None:  # it is being retried, or has moved to another queue
                await asyncio.sleep(INTERVAL)
                return None
            if failure := rules.refusal(request.url):
                is_parked = self._parks and failure.kind is Kind.ROBOTS_UNREACHABLE
                return unfetched(task, turn, State.PARKED if is_parked else State.FAILED, failure)
            crawl_delay = rules.delay
        elif reason := self._policy.ban(request):
            return unfetched(task, turn, State.SKIPPED, reason)
        if not await self._may_start(turn):
            return None
        capture = await self._processor.fetch(task, turn, crawl_delay)
        return await self._processor.read(task, turn, capture)

    async def _may_start(self, turn: QueueBatch) -> bool:
        """Wait until the queue is due, the batch has room, and the lease is sure."""
        while not self._stopping:
            if (wait := turn.due - time.monotonic()) > 0:
                if turn.is_cut and wait > AHEAD:  # whoever takes over can do the waiting
                    break
                await asyncio.sleep(min(wait, AHEAD) + 0.001)  # the loop's timers round to a millisecond
            elif self._batch.is_full or time.monotonic() > self._scheduler.good_until:
                self._committed.clear()
                await self._committed.wait()
            else:
                return True
        return False

    def _record(self, step: FetchResult, turn: QueueBatch) -> bool:
        """Says whether the turn may go on."""
        batch, outcome, parent = self._batch, step.outcome, step.task.id
        batch.steps.append(step)
        batch.rows += (requests.row(self._run, request, parent) for request in outcome.requests)
        batch.skipped += (
            requests.row(self._run, request, parent, State.SKIPPED, why) for request, why in outcome.skipped
        )
        batch.paces[turn.queue] = turn.pace()
        if step.capture:
            step.capture.content = b""
            batch.size += step.capture.body.size
        if outcome.state is not None:
            turn.state = outcome.state
            self._changed.add(turn.queue)
        if outcome.rank is not None:
            batch.backlogs["rank"][turn.queue] = outcome.rank
        if outcome.close:
            batch.backlogs["closed"][turn.queue] = outcome.close
        if batch.is_full:
            self._wake.set()
        if turn.failures >= PARK_AFTER and step.capture and (failure := step.change.failure):
            reason = f"it failed {turn.failures} times in a row, last with {failure.reason}"
            batch.backlogs["parked"][turn.queue] = reason
            return False
        return not self._is_overtaken(step, turn)

    def _is_overtaken(self, step: FetchResult, turn: QueueBatch) -> bool:
        """Whether what the step found means that the rest of its turn should wait."""
        request, outcome = step.task.request, step.outcome
        is_unsettled = bool(outcome.requests) or step.change.state is State.WAITING
        if outcome.close or (is_unsettled and not request.lane and turn.tasks[-1].request.lane):
            return True
        is_worth_it = self._policy.keeps_order or turn.delay >= INTERVAL
        return is_worth_it and any(new.priority > request.priority for new in outcome.requests)
