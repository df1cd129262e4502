"""The steps of one request: it is fetched, replayed or rendered, and its capture is handled."""

import asyncio
import time
from dataclasses import replace

from gleanery.engine.commit import FetchResult
from gleanery.engine.reading import MAX_CRASHES, HandlerCaller, JobCode
from gleanery.engine.redaction import Redactor, for_storage
from gleanery.engine.replay import Replay
from gleanery.engine.revisits import Revisits
from gleanery.engine.robots_cache import RobotsCache
from gleanery.engine.scheduler import ActiveQueue
from gleanery.fetch import retry
from gleanery.fetch.browser import Browser
from gleanery.fetch.http import Fetcher
from gleanery.fetch.secret_substitution import Substitution
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Outcome
from gleanery.model.rendering_note import RenderingNote
from gleanery.model.request import QueuedRequest, Request, Role
from gleanery.model.secrets import Secrets
from gleanery.store.requests import RequestUpdate, State
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

# The seconds for which a rendering waits for its page's parts. It ends, since their site may be parked.
_MIN_POSTPONEMENT, _MAX_POSTPONEMENT = 0.2, 60


class RequestProcessor:
    """Takes a request to its result. The worker decides when it may do so."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        job: JobCode,
        secrets: Secrets,
        fetcher: Fetcher,
        robots: RobotsCache,
        replay: Replay,
    ) -> None:
        self._settings, self._policy, self._watchdog = run.settings, job.policy, job.watchdog
        self._handler = HandlerCaller(job, run.settings.handler_timeout)
        self._fetcher, self._robots, self._replay = fetcher, robots, replay
        self._revisits = Revisits(workspace, run.job)
        self._redactor = Redactor(run.settings, secrets)
        self._browser = Browser(run.settings)

    async def close(self) -> None:
        """Close its connections and its browser."""
        await self._fetcher.close()
        await self._browser.close()

    def prepare(self, queued: QueuedRequest, queue: ActiveQueue) -> Request | FetchResult:
        """Return the request as the job's policy wants it made, or its result if the policy refuses it.

        A policy runs the user's patterns, so it has the same time limit as a handler.
        """
        if queued.crashes > MAX_CRASHES:  # it crashed even without the handler
            failure = self._handler.set_aside(
                "filtering its URLs", queued.crashes, timed_out=queued.timed_out
            )
            return unfetched(queued, queue, State.FAILED, failure)
        with self._watchdog(queued):
            found = self._policy.prepare(queued.request, queue.state)
        if isinstance(found, Request):
            return found
        counted = Outcome(counters={found.counter: 1} if found.counter else {})
        return replace(unfetched(queued, queue, State.SKIPPED, found.reason), outcome=counted)

    async def fetch(self, queued: QueuedRequest, queue: ActiveQueue, crawl_delay: float) -> Capture:
        """Send a request to its site, and set the time at which the queue may send the next."""
        queue.delay = max(
            self._settings.delays.get(queued.request.profile, self._settings.delay), crawl_delay
        )
        # An archived body has placeholders, so it cannot stand in for one that repeats a secret.
        may_revisit = self._settings.revisits and not self._redactor.concerns(queued.request)
        earlier = (
            await asyncio.to_thread(self._revisits.find_earlier, queued.request) if may_revisit else None
        )
        try:
            request = earlier.conditional(queued.request) if earlier else queued.request
            capture = await (
                self._send_with_secrets(request)
                if request.grants
                else self._fetcher.fetch(request, self._policy.refuse_body)
            )
        finally:  # also when a stop cancels the fetch
            queue.replied_at = time.monotonic()
            queue.due = queue.replied_at + queue.delay
        if earlier:
            await asyncio.to_thread(earlier.mark_if_revisit, capture)
        status = capture.head.status
        failure = Failure.of_status(status) if status >= 400 else capture.failure
        if status == 429 or (self._settings.parks and failure and failure.transient):
            # A dead host's robots.txt says nothing of the other hosts of its site.
            queue.failures += status == 429 or queued.request.role is not Role.ROBOTS
        else:
            queue.failures = 0
        back_off = retry.back_off(queue.failures, queue.delay) if status == 429 else 0
        queue.due = queue.replied_at + max(queue.delay, retry.retry_after(capture) or back_off)
        return capture

    async def handle(self, queued: QueuedRequest, queue: ActiveQueue, capture: Capture) -> FetchResult:
        """Return the result of a fetched capture, with any secret in it redacted."""
        if self._redactor.concerns(queued.request):
            request, redacted = await asyncio.to_thread(self._redactor.redact, queued.request, capture)
            result = for_storage(await self._conclude(replace(queued, request=request), queue, redacted))
        else:
            result = await self._conclude(queued, queue, capture)
        return await self._keep_passwords(result, queue, capture) if result.outcome.passwords else result

    async def _send_with_secrets(self, request: Request) -> Capture:
        substitution = Substitution(request, self._redactor.values(request, request.grants))
        if failure := substitution.refusal():
            return Capture(request.url, failure=failure)
        sent, archived = substitution.for_the_wire(), substitution.for_the_archive()
        return await self._fetcher.fetch(sent, self._policy.refuse_body, archived)

    async def _keep_passwords(self, result: FetchResult, queue: ActiveQueue, capture: Capture) -> FetchResult:
        """Remember the passwords that a page's forms send. If it shows one, read it again without that."""
        queued, passwords = result.queued, result.outcome.passwords or {}
        self._redactor.remember(passwords)
        request, redacted = await asyncio.to_thread(self._redactor.redact, queued.request, capture, passwords)
        if passwords.keys().isdisjoint(request.grants):
            return result
        result = for_storage(await self._conclude(replace(queued, request=request), queue, redacted))
        self._redactor.remember(result.outcome.passwords or {})
        return result

    async def replay(self, queued: QueuedRequest, queue: ActiveQueue) -> FetchResult:
        """Answer a request from an archive or, if that has no answer, move it to its site's queue."""
        return await self.answer_from_archive(queued, queue) or FetchResult(
            queued, RequestUpdate(State.WAITING, queued.request.live_queue, queued.attempts)
        )

    async def answer_from_archive(self, queued: QueuedRequest, queue: ActiveQueue) -> FetchResult | None:
        """Answer a request with its archived response, or return None if there is none."""
        if self._replay.is_offline:  # no site is kept waiting, and a thread would cost more than the read
            await asyncio.sleep(0)  # nothing else here lets the main loop commit
            capture = self._replay.find(queued.request)
        else:
            capture = await asyncio.to_thread(self._replay.find, queued.request)
        return None if capture is None else await self._conclude(queued, queue, capture)

    async def reuse(self, queued: QueuedRequest, queue: ActiveQueue, since: float) -> FetchResult | None:
        """Answer a request with the job's last capture of it, or return None if it has none since then."""
        earlier = await asyncio.to_thread(self._revisits.find_earlier, queued.request)
        if earlier is None or earlier.time <= since:
            return None
        return await self._conclude(queued, queue, earlier.replayed())

    async def render(self, queued: QueuedRequest, queue: ActiveQueue) -> FetchResult:
        """Run an archived page in the browser, or first request the parts that are not archived."""
        request = queued.request
        source = await self._decoded(await asyncio.to_thread(self._replay.get, request.source), request.role)
        if await self._is_too_early(queued, source):
            when = time.time() + max(self._settings.delay, _MIN_POSTPONEMENT)
            return FetchResult(queued, RequestUpdate(State.WAITING, queue.name, queued.attempts, when))
        rendering = await self._browser.render(queued, source, self._find_part)
        if rendering.capture and self._settings.revisits:
            rendering.capture = await asyncio.to_thread(
                self._revisits.deduplicate_rendering, request, rendering.capture
            )
        if rendering.capture:
            queued = replace(queued, request=replace(request, cookies=rendering.cookies))
            return await self._conclude(queued, queue, rendering.capture)
        if rendering.moved_to:
            outcome = Outcome.of_redirect(replace(request, cookies=rendering.cookies), rendering.moved_to)
            return _finished(queued, queue, None, outcome)
        update = RequestUpdate(
            State.HELD, queue.name, queued.attempts + 1, note="it waits for the page's scripts and data"
        )
        return FetchResult(queued, update, outcome=Outcome(rendering.missing))

    async def _is_too_early(self, queued: QueuedRequest, source: Capture) -> bool:
        """Return whether a page is about to get its own pictures and scripts.

        If it began without them, it would be held until all other pages are fetched, and loaded again.
        """
        if queued.attempts or not self._settings.whole_pages or time.time() > source.time + _MAX_POSTPONEMENT:
            return False
        return await asyncio.to_thread(self._replay.awaits_parts, queued.request)

    async def _find_part(self, request: Request) -> Capture | Request:
        found = await asyncio.to_thread(self._replay.follow, request)
        return found if isinstance(found, Request) else await self._decoded(found, request.role)

    async def _conclude(self, queued: QueuedRequest, queue: ActiveQueue, capture: Capture) -> FetchResult:
        """Return what follows from a capture: a redirect, a retry, robots rules or a handler's outcome."""
        request, status = queued.request, capture.head.status
        if "set-cookie" in capture.head.fields:
            request = replace(request, cookies=capture.cookies(request.cookies))
        if capture.head.location:
            redirect = Outcome.of_redirect(request, capture.head.location, status)
            if not redirect.failure:
                return _finished(queued, queue, capture, self._filter_redirect(queued, redirect))
            capture.failure = redirect.failure
        elif status >= 300:
            capture.failure = Failure.of_status(status)
        await self._decoded(capture, request.role)

        if another_try := self._retry(queued, queue, capture, capture.failure):
            return another_try
        if request.role is Role.ROBOTS:
            return self._read_robots(queued, queue, capture)
        is_for_browser = request.role is Role.PART and not self._settings.whole_pages
        shortfall = RenderingNote.of(capture.content).shortfall if capture.rendered_from else ""
        outcome = Outcome() if is_for_browser else await self._call_handler(queued, request, capture, queue)
        if shortfall:
            # What the handler found in the page is kept, and the request still counts as failed.
            outcome = replace(outcome, failure=Failure(Kind.BROWSER, shortfall))
        if capture.failure and not outcome.excused:
            return _finished(queued, queue, capture, replace(outcome, failure=capture.failure))
        return self._retry(queued, queue, capture, outcome.failure) or _finished(
            queued, queue, capture, outcome
        )

    async def _call_handler(
        self, queued: QueuedRequest, request: Request, capture: Capture, queue: ActiveQueue
    ) -> Outcome:
        previous = "" if capture.failure else self._policy.previous_version(request)
        if previous and previous != capture.original_id:
            limit = self._settings.size_limit(request.role)
            capture.previous = await asyncio.to_thread(self._revisits.content_of, previous, limit)
        outcome = await self._handler.call(queued, request, capture, queue)
        capture.previous = None  # it would wait in memory for the commit
        return outcome

    def _filter_redirect(self, queued: QueuedRequest, redirect: Outcome) -> Outcome:
        if queued.request.role is Role.ROBOTS:  # it is followed wherever it leads
            return redirect
        with self._watchdog(queued):
            return replace(self._policy.on_redirect(redirect.requests[0]), location=redirect.location)

    def _read_robots(self, queued: QueuedRequest, queue: ActiveQueue, capture: Capture) -> FetchResult:
        rules = self._robots.learn(queued.request, capture, queue.due - time.monotonic())
        queue.delay = max(queue.delay, rules.delay)
        queue.due = max(queue.due, queue.replied_at + queue.delay)
        if rules.file.failure:
            outcome = Outcome(note=rules.file.failure.reason)
        else:
            sitemaps = (
                rules.sitemaps if queued.crashes < MAX_CRASHES else []
            )  # filtering them may be the cause
            with self._watchdog(queued):
                outcome = self._policy.on_robots(rules.file.origin, sitemaps)
        return replace(_finished(queued, queue, capture, outcome), robots=rules.file)

    def _retry(
        self, queued: QueuedRequest, queue: ActiveQueue, capture: Capture, failure: Failure | None
    ) -> FetchResult | None:
        """Return the result that lets a failed request wait for another try, if it gets one."""
        attempts = queued.attempts + 1
        if not failure or not failure.transient or capture.replayed or attempts >= self._settings.attempts:
            return None
        when = time.time() + retry.back_off(attempts, queue.delay)
        update = RequestUpdate(State.WAITING, queue.name, attempts, when, capture.id, failure)
        return FetchResult(queued, update, capture, self._policy.on_retry(queued.request, queue.state))

    async def _decoded(self, capture: Capture, role: Role) -> Capture:
        """Fill in a capture's decoded content, or its failure if it cannot be decoded, and return it."""
        limit = self._settings.size_limit(role)
        try:
            if role is Role.DOWNLOAD:
                await asyncio.to_thread(capture.decode, limit, start_only=True)
            else:
                capture.decode(limit)
        except ContentError as error:
            if capture.failure is None:
                capture.failure = Failure.of_content(error)
            elif not capture.truncated:
                capture.failure = Failure(capture.failure.kind, f"{capture.failure.reason}, and {error}")
        return capture


def unfetched(queued: QueuedRequest, queue: ActiveQueue, state: State, reason: Failure | str) -> FetchResult:
    """Return the result of a request that is not made, with the reason."""
    failure, note = (None, reason) if isinstance(reason, str) else (reason, "")
    update = RequestUpdate(state, queue.name, queued.attempts, failure=failure, note=note)
    return FetchResult(queued, update, outcome=Outcome(failure=failure))


def _finished(
    queued: QueuedRequest, queue: ActiveQueue, capture: Capture | None, outcome: Outcome
) -> FetchResult:
    if outcome.failure is None:
        state = State.DONE
    elif outcome.failure.kind is Kind.UNWANTED:
        state = State.SKIPPED
    else:
        state = State.PARKED if outcome.park else State.FAILED
    update = RequestUpdate(
        state,
        queue.name,
        queued.attempts + 1,
        0,
        capture.id if capture else None,
        outcome.failure,
        outcome.note,
        outcome.location,
    )
    return FetchResult(queued, update, capture, outcome)
