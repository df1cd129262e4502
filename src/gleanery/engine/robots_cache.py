"""robots.txt for a worker. Its fetch is a request like any other, with the same delays and retries."""

import time
from collections import OrderedDict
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

FIRST = 2**31 - 1
CACHE_BYTES = 4_000_000  # of text; parsed, it takes some twenty times as much
_OVERHEAD = 200


class RobotsCache:
    """It reads the store on the event loop: a read waits for no writer, and is cheaper than a thread."""

    def __init__(self, workspace: Workspace, run: Run, replay: Replay) -> None:
        self._store, self._run, self._replay = workspace.store, run.id, replay
        self._token = robots.product_token(run.settings.user_agent)
        self._cache: OrderedDict[str, robots.Rules] = OrderedDict()
        self._size = 0

    def rules(self, page: Request) -> robots.Rules | Request | None:
        """Its origin's rules; or the request to be made for them first; or None while that is under way."""
        rules = self._cache.get(origin := urls.origin(page.url))
        if rules and rules.file.expires > time.time():
            self._cache.move_to_end(origin)
            return rules
        found = self._look_up(origin, page)
        return self._keep(found) if isinstance(found, RobotsFile) else found

    def learn(self, request: Request, capture: Capture, rest: float) -> robots.Rules:
        """What it says must outlast the queue's `rest`, or it would be fetched again before any page."""
        origin = request.tag.partition(" ")[0]
        earlier = self._read(origin) if capture.failure else None
        rules = self._keep(robots.read(origin, capture, earlier))
        rules.file = rules.file._replace(expires=rules.file.expires + max(rest, rules.delay))
        return rules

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
                priority=FIRST,
            )
            if requests.find(db, self._run, request) is None:
                return request
        return self._rescue(request, file)

    def _rescue(self, request: Request, earlier: RobotsFile | None) -> RobotsFile | Request | None:
        """A redirect may have led it into a queue that the run has left, where it would wait for ever."""
        hop = self._replay.follow(request)
        if isinstance(hop, Capture):
            return None
        rescued = replace(hop, tag=f"{hop.tag} moved", queue=request.live_queue)
        with self._store.read() as db:
            backlog = queues.backlog(db, self._run, hop.live_queue)
            if backlog and backlog.closed:  # its site takes requests, and gets no others from this run
                return None if requests.find(db, self._run, rescued) else rescued
        if not backlog or not backlog.parked:
            return None
        failure = Failure(Kind.CONNECTION, f"it redirects to {backlog.queue}, which is parked")
        return robots.read(request.tag.partition(" ")[0], Capture(hop.url, failure=failure), earlier)

    def _keep(self, file: RobotsFile) -> robots.Rules:
        if old := self._cache.pop(file.origin, None):
            self._size -= len(old.file.text) + _OVERHEAD
        rules = self._cache[file.origin] = robots.Rules(file, self._token)
        self._size += len(file.text) + _OVERHEAD
        while self._size > CACHE_BYTES:
            self._size -= len(self._cache.popitem(last=False)[1].file.text) + _OVERHEAD
        return rules
