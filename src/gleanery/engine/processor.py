"""One request's way from its task to its step: a capture, and what follows from it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from gleanery.engine.commit import FetchResult
from gleanery.engine.redaction import Redactor, for_storage
from gleanery.engine.replay import Replay
from gleanery.engine.revisits import Revisits
from gleanery.engine.robots_cache import RobotsCache
from gleanery.engine.scheduler import QueueBatch
from gleanery.fetch import retry
from gleanery.fetch.browser import Browser
from gleanery.fetch.http import Fetcher
from gleanery.fetch.secret_substitution import Substitution
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import FrontierPolicy, Handler, Outcome
from gleanery.model.request import QueuedRequest, Request, Role
from gleanery.model.settings import Settings
from gleanery.model.units import duration
from gleanery.store.requests import RequestUpdate, State

MAX_CRASHES = 2
MAX_RENDERS = 12
PEEK = 64 * 1024  # how much of a download its handler sees

# Wraps the handling of one request, so that a hang or a crash in it is counted against that request.
Watch = Callable[[QueuedRequest], AbstractContextManager[None]]


class RequestProcessor:
    def __init__(
        self,
        settings: Settings,
        handler: Handler,
        policy: FrontierPolicy,
        fetcher: Fetcher,
        manners: RobotsCache,
        replay: Replay,
        revisits: Revisits,
        redactor: Redactor,
        watch: Watch,
    ) -> None:
        self._settings, self._handler, self._policy, self._watch = settings, handler, policy, watch
        self._fetcher, self._robots, self._replay = fetcher, manners, replay
        self._revisits, self._redactor, self._browser = revisits, redactor, Browser(settings)

    async def close(self) -> None:
        await self._fetcher.close()
        await self._browser.close()

    def prepare(self, task: QueuedRequest, turn: QueueBatch) -> Request | FetchResult:
        """Steering runs the user's patterns, so it is timed as a handler is."""
        if task.crashes > MAX_CRASHES:  # the handler was left out last time
            reason = f"set aside after {task.crashes} tries: filtering its URLs {self._crash_cause(task)}"
            return unfetched(task, turn, State.FAILED, Failure(Kind.HANDLER, reason))
        with self._watch(task):
            found = self._policy.prepare(task.request, turn.state)
        return unfetched(task, turn, State.SKIPPED, found) if isinstance(found, str) else found

    async def fetch(self, task: QueuedRequest, turn: QueueBatch, crawl_delay: float) -> Capture:
        """Ask the site, and set the turn's next allowed time."""
        turn.delay = max(self._settings.delays.get(task.request.profile, self._settings.delay), crawl_delay)
        # An archived body has placeholders, so it cannot stand in for one that repeats a secret.
        may_revisit = self._settings.revisits and not self._redactor.concerns(task.request)
        earlier = await asyncio.to_thread(self._revisits.earlier, task.request) if may_revisit else None
        try:
            request = earlier.ask(task.request) if earlier else task.request
            capture = await (
                self._send_with_secrets(request)
                if request.grants
                else self._fetcher.fetch(request, self._policy.unwanted)
            )
        finally:  # also when a stop cancels the fetch
            turn.ended = time.monotonic()
            turn.due = turn.ended + turn.delay
        if earlier:
            await asyncio.to_thread(earlier.compare, capture)
        status = capture.head.status
        failure = Failure.of_status(status) if status >= 400 else capture.failure
        if status == 429 or (self._settings.parks and failure and failure.transient):
            # A dead host's robots.txt says nothing of the other hosts of its site.
            turn.failures += status == 429 or task.request.role is not Role.ROBOTS
        else:
            turn.failures = 0
        hold = retry.retry_after(capture) or (
            retry.back_off(turn.failures, turn.delay) if status == 429 else 0
        )
        turn.due = turn.ended + max(turn.delay, hold)
        return capture

    async def read(self, task: QueuedRequest, turn: QueueBatch, capture: Capture) -> FetchResult:
        if self._redactor.concerns(task.request):
            request, redacted = await asyncio.to_thread(self._redactor.redact, task.request, capture)
            step = for_storage(await self._conclude(replace(task, request=request), turn, redacted))
        else:
            step = await self._conclude(task, turn, capture)
        return await self._keep_passwords(step, turn, capture) if step.outcome.passwords else step

    async def _send_with_secrets(self, request: Request) -> Capture:
        substitution = Substitution(request, self._redactor.values(request, request.grants))
        if failure := substitution.refusal():
            return Capture(request.url, failure=failure)
        sent, archived = substitution.for_the_wire(), substitution.for_the_archive()
        return await self._fetcher.fetch(sent, self._policy.unwanted, archived)

    async def _keep_passwords(self, step: FetchResult, turn: QueueBatch, capture: Capture) -> FetchResult:
        """Remember the passwords that a page's forms send. If it shows one, read it again without that."""
        task, passwords = step.task, step.outcome.passwords or {}
        self._redactor.remember(passwords)
        request, redacted = await asyncio.to_thread(self._redactor.redact, task.request, capture, passwords)
        if passwords.keys().isdisjoint(request.grants):
            return step
        step = for_storage(await self._conclude(replace(task, request=request), turn, redacted))
        self._redactor.remember(step.outcome.passwords or {})
        return step

    async def replay(self, task: QueuedRequest, turn: QueueBatch) -> FetchResult:
        if self._replay.is_offline:  # no site is kept waiting, and a thread would cost more than the read
            capture = self._replay.find(task.request)
        else:
            capture = await asyncio.to_thread(self._replay.find, task.request)
        if capture is None:
            return FetchResult(task, RequestUpdate(State.WAITING, task.request.live_queue, task.attempts))
        return await self._conclude(task, turn, capture)

    async def render(self, task: QueuedRequest, turn: QueueBatch) -> FetchResult:
        request = task.request
        source = await self._decoded(await asyncio.to_thread(self._replay.get, request.source), request.role)
        rendering = await self._browser.render(request, source, self._part)
        if rendering.capture and self._settings.revisits:
            rendering.capture = await asyncio.to_thread(self._revisits.rendering, request, rendering.capture)
        if rendering.capture:
            task = replace(task, request=replace(request, cookies=rendering.cookies))
            return await self._conclude(task, turn, rendering.capture)
        if rendering.moved_to:
            outcome = Outcome.of_redirect(replace(request, cookies=rendering.cookies), rendering.moved_to)
            return _finished(task, turn, None, outcome)
        if task.attempts >= MAX_RENDERS:
            reason = (
                f"the page still asks for more after {MAX_RENDERS} rounds, such as {rendering.missing[0].url}"
            )
            return _finished(task, turn, None, Outcome(failure=Failure(Kind.BROWSER, reason)))
        change = RequestUpdate(
            State.HELD, turn.queue, task.attempts + 1, note="it waits for the page's scripts and data"
        )
        return FetchResult(task, change, outcome=Outcome(rendering.missing))

    async def _part(self, request: Request) -> Capture | Request:
        found = await asyncio.to_thread(self._replay.follow, request)
        return found if isinstance(found, Request) else await self._decoded(found, request.role)

    async def _conclude(self, task: QueuedRequest, turn: QueueBatch, capture: Capture) -> FetchResult:
        request, status = task.request, capture.head.status
        if "set-cookie" in capture.head.fields:
            request = replace(request, cookies=capture.cookies(request.cookies))
        if capture.head.location:
            outcome = Outcome.of_redirect(request, capture.head.location, status)
            if not outcome.failure:
                if request.role is not Role.ROBOTS:
                    with self._watch(task):
                        outcome = replace(
                            self._policy.on_redirect(outcome.requests[0]), location=outcome.location
                        )
                return _finished(task, turn, capture, outcome)
            capture.failure = outcome.failure
        elif status >= 300:
            capture.failure = Failure.of_status(status)
        await self._decoded(capture, request.role)

        if again := self._again(task, turn, capture, capture.failure):
            return again
        if request.role is Role.ROBOTS:
            rules = self._robots.learn(request, capture, turn.due - time.monotonic())
            file = rules.file
            turn.delay = max(turn.delay, rules.delay)
            turn.due = max(turn.due, turn.ended + turn.delay)
            with self._watch(task):
                outcome = (
                    Outcome(note=file.failure.reason)
                    if file.failure
                    else self._policy.on_robots(file.origin, rules.sitemaps * (task.crashes < MAX_CRASHES))
                )
            return replace(_finished(task, turn, capture, outcome), robots=file)
        is_for_browser = request.role is Role.PART and not self._settings.whole_pages
        outcome = Outcome() if is_for_browser else await self._handle(task, request, capture, turn)
        if capture.failure and not outcome.excused:
            return _finished(task, turn, capture, replace(outcome, failure=capture.failure))
        return self._again(task, turn, capture, outcome.failure) or _finished(task, turn, capture, outcome)

    def _again(
        self, task: QueuedRequest, turn: QueueBatch, capture: Capture, failure: Failure | None
    ) -> FetchResult | None:
        """The step that lets a failed request wait for another try, if it is to have one."""
        attempts = task.attempts + 1
        if not failure or not failure.transient or capture.replayed or attempts >= self._settings.attempts:
            return None
        when = time.time() + retry.back_off(attempts, turn.delay)
        change = RequestUpdate(State.WAITING, turn.queue, attempts, when, capture.id, failure)
        return FetchResult(task, change, capture, self._policy.on_retry(task.request, turn.state))

    async def _handle(
        self, task: QueuedRequest, request: Request, capture: Capture, turn: QueueBatch
    ) -> Outcome:
        if task.crashes >= MAX_CRASHES:
            reason = f"set aside after {task.crashes} tries: reading it {self._crash_cause(task)}"
            return Outcome(failure=Failure(Kind.HANDLER, reason))
        try:
            with self._watch(task):
                return self._handler(request, capture, turn.state)
        except MemoryError:
            reason = "it is too large to read in the memory that there is. Lower the limit on a page's size"
            return Outcome(failure=Failure(Kind.HANDLER, reason))
        except Exception as error:
            return Outcome(
                failure=Failure(Kind.HANDLER, f"reading it failed: {type(error).__name__}: {error}")
            )

    def _crash_cause(self, task: QueuedRequest) -> str:
        if task.timed_out:
            return f"took over {duration(self._settings.handler_timeout)}. Check the patterns and selectors"
        return "crashed its worker"

    async def _decoded(self, capture: Capture, role: Role) -> Capture:
        limit = self._settings.size_limit(role)
        try:
            if role is Role.DOWNLOAD:
                capture.content = await asyncio.to_thread(_peek, capture, limit)
            else:
                capture.content = b"".join(capture.decoded(limit))
        except ContentError as error:
            if capture.failure is None:
                capture.failure = Failure(Kind.CONTENT, str(error))
            elif not capture.truncated:
                capture.failure = Failure(capture.failure.kind, f"{capture.failure.reason}, and {error}")
        return capture


def unfetched(task: QueuedRequest, turn: QueueBatch, state: State, reason: Failure | str) -> FetchResult:
    failure, note = (None, reason) if isinstance(reason, str) else (reason, "")
    return FetchResult(task, RequestUpdate(state, turn.queue, task.attempts, failure=failure, note=note))


def _finished(
    task: QueuedRequest, turn: QueueBatch, capture: Capture | None, outcome: Outcome
) -> FetchResult:
    if outcome.failure is None:
        state = State.DONE
    elif outcome.failure.kind is Kind.UNWANTED:
        state = State.SKIPPED
    else:
        state = State.PARKED if outcome.park else State.FAILED
    change = RequestUpdate(
        state,
        turn.queue,
        task.attempts + 1,
        0,
        capture.id if capture else None,
        outcome.failure,
        outcome.note,
        outcome.location,
    )
    return FetchResult(task, change, capture, outcome)


def _peek(capture: Capture, limit: int) -> bytes:
    """Decode all of a body, to know that it can be, and keep its start."""
    start = b""
    for chunk in capture.decoded(limit):
        start += chunk[: PEEK - len(start)]
    return start
