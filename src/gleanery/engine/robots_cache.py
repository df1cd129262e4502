"""A worker's cache of robots.txt files. Each is fetched as an ordinary request, with delays and retries."""

import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

from gleanery.engine.replay import Replay
from gleanery.fetch import robots
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import RobotsFile
from gleanery.model.request import Request, Role
from gleanery.store import queues, requests
from gleanery.store import robots as stored
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

HIGHEST_PRIORITY = 2**31 - 1
CACHE_BYTES = 4_000_000  # of text, which takes some twenty times as much once it is parsed
_OVERHEAD = 200  # bytes that each entry counts for beside its text


class RobotsCache:
    """Gives the rules for each origin, from memory or else from the store.

    It reads the store on the event loop, since a read waits for no writer and is cheaper than a thread.
    """

    def __init__(self, workspace: Workspace, run: Run, replay: Replay) -> None:
        self._store, self._run, self._replay = workspace.store, run.id, replay
        self._token = robots.product_token(run.settings.user_agent)
        self._cache: OrderedDict[str, robots.RobotsRules] = OrderedDict()
        self._size = 0

    def rules(self, page: Request) -> robots.RobotsRules | Request | None:
        """Return a page's rules, or the request that must fetch them, or None while that is under way."""
        if rules := self._cached(origin := urls.origin(page.url)):
            self._cache.move_to_end(origin)
            return rules
        found = self._look_up(origin, page)
        return self._add_to_cache(found) if isinstance(found, RobotsFile) else found

    def read_uncached(self, pages: Iterable[Request]) -> list[RobotsFile]:
        """Return the stored files that these pages will need, for `add_stored`. Any thread may call this.

        When a worker takes over many sites, that spares its event loop a query for each.
        """
        origins = {urls.origin(page.url) for page in pages if page.role is not Role.ROBOTS}
        if not (uncached := [origin for origin in origins if not self._cached(origin)]):
            return []
        with self._store.read() as db:
            return stored.of_origins(db, self._run, uncached)

    def add_stored(self, files: Iterable[RobotsFile]) -> None:
        """Cache those of these files that have not expired, unless another copy is cached by now."""
        for file in files:
            if file.expires > time.time() and not self._cached(file.origin):
                self._add_to_cache(file)

    def learn(self, request: Request, capture: Capture, wait: float) -> robots.RobotsRules:
        """Parse and cache a robots.txt that was just fetched, and return its rules.

        They stay valid for the queue's `wait` longer, or a long Crawl-delay would outlast them for ever.
        """
        origin = request.tag.partition(" ")[0]
        earlier = self._read(origin) if capture.failure else None
        rules = self._add_to_cache(robots.from_capture(origin, capture, earlier))
        rules.file = rules.file._replace(expires=rules.file.expires + max(wait, rules.delay))
        return rules

    def _cached(self, origin: str) -> robots.RobotsRules | None:
        rules = self._cache.get(origin)
        return rules if rules and rules.file.expires > time.time() else None

    def _read(self, origin: str) -> RobotsFile | None:
        with self._store.read() as db:
            return stored.get(db, self._run, origin)

    def _look_up(self, origin: str, page: Request) -> RobotsFile | Request | None:
        with self._store.read() as db:
            file = stored.get(db, self._run, origin)
            if file and file.expires > time.time():
                return file
            # The tag makes it the same request for all who miss this copy, and a new one for the next.
            tag = f"{origin} {file.expires if file else 0}"
            request = Request(
                f"{origin}/robots.txt",
                role=Role.ROBOTS,
                tag=tag,
                queue=page.queue,
                profile=page.profile,
                priority=HIGHEST_PRIORITY,
            )
            if requests.find(db, self._run, request) is None:
                return request
        return self._move_stranded_redirect(request, file)

    def _move_stranded_redirect(
        self, request: Request, earlier: RobotsFile | None
    ) -> RobotsFile | Request | None:
        """Move or fail a robots.txt that redirects into a closed or parked queue, and so is stuck."""
        hop = self._replay.follow(request)
        if isinstance(hop, Capture):
            return None
        moved = replace(hop, tag=f"{hop.tag} moved", queue=request.live_queue)
        with self._store.read() as db:
            backlog = queues.get_status(db, self._run, hop.live_queue)
            if backlog and backlog.closed:  # its site takes requests, and gets no others from this run
                return None if requests.find(db, self._run, moved) else moved
        if not backlog or not backlog.parked:
            return None
        failure = Failure(Kind.CONNECTION, f"it redirects to {backlog.queue}, which is parked")
        return robots.from_capture(request.tag.partition(" ")[0], Capture(hop.url, failure=failure), earlier)

    def _add_to_cache(self, file: RobotsFile) -> robots.RobotsRules:
        if old := self._cache.pop(file.origin, None):
            self._size -= len(old.file.text) + _OVERHEAD
        rules = self._cache[file.origin] = robots.RobotsRules(file, self._token)
        self._size += len(file.text) + _OVERHEAD
        while self._size > CACHE_BYTES:
            self._size -= len(self._cache.popitem(last=False)[1].file.text) + _OVERHEAD
        return rules
