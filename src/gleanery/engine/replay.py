"""Requests answered from an archive: the run's own captures, or the files given in place of the web."""

import time
from collections import defaultdict

from gleanery.engine.record_places import PLACES, Place, PlaceReader
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import WorkspaceError
from gleanery.model.failure import Failure, Kind
from gleanery.model.rendering_note import RenderingNote, actions_key
from gleanery.model.request import Request, Role
from gleanery.store import captures, requests, runs
from gleanery.warc.url_index import WarcIndex, mark_as_copy
from gleanery.workspace.folder import Workspace

_NEXT_REQUESTS = 32


class Replay:
    """Finds the archived responses to requests. Its methods block, so they are called in a thread."""

    def __init__(self, workspace: Workspace, run: int, archive: WarcIndex | None) -> None:
        self._workspace, self._run, self._archive = workspace, run, archive
        self._places = PlaceReader(workspace)
        with workspace.store.read() as db:
            self._has_places = runs.get(db, run).settings.offline
        self.is_offline = archive is not None or self._has_places

    def find(self, request: Request) -> Capture | None:
        """Return the archived response to a request, or None if the site or the browser must be asked.

        Offline, no site is asked: a request that the archive cannot answer gives a capture with a failure.
        """
        # The archive gives one response for each request, but an action may get another in each step.
        if (asked := request.context.get("asked") if request.role is Role.PART else None) is not None:
            if not self.is_offline:
                return None
            if asked:
                reason = "it is asked for again, and the archive cannot tell its responses apart"
                return Capture(request.url, failure=Failure(Kind.NOT_ARCHIVED, reason))
        capture = self._find(request)
        if capture and request.role is Role.RENDER and not _has_same_actions(capture, request):
            return None
        return capture

    def _find(self, request: Request) -> Capture | None:
        if self._has_places:
            try:
                return self._places.read(request.url, *(Place(*place) for place in request.context[PLACES]))
            except WorkspaceError as error:
                return _unreadable(request, error)
        if self._archive is None:
            with self._workspace.store.read() as db:
                stored = captures.reusable(db, self._run, request.fingerprint, request.url)
            try:
                return self._workspace.load(stored) if stored else None
            except WorkspaceError:  # the user may have removed old segments
                return None
        try:
            capture = self._archive.find(request, self._workspace.scratch)
        except WorkspaceError as error:
            return _unreadable(request, error)
        if capture is None:
            return Capture(request.url, failure=Failure(Kind.NOT_ARCHIVED, "it is not in the archive"))
        with self._workspace.store.read() as db:
            own = captures.by_id(db, [capture.id]).get(capture.id)
        if own is None or own.url != capture.url:
            mark_as_copy(capture)
        return capture

    def get(self, capture: str) -> Capture:
        """Return the capture with this id."""
        with self._workspace.store.read() as db:
            return self._workspace.load(captures.by_id(db, [capture])[capture])

    def awaits_parts(self, page: Request) -> bool:
        """Return whether a part that a page's markup names is among the next requests to the page's site."""
        url = page.url.partition("#")[0]
        with self._workspace.store.read() as db:
            ready = requests.next_ready(db, self._run, urls.site(url), page.lane, time.time(), _NEXT_REQUESTS)
        return any(one.request.role is Role.PART and one.request.referrer == url for one in ready)

    def follow(self, request: Request) -> Capture | Request:
        """Return the capture in which a request's redirects ended, or the hop that is still to be made.

        The browser sees only that capture, so it also gets the cookies that its origin set on the way.
        """
        cookies: dict[str, list[str]] = defaultdict(list)  # Set-Cookie fields, by origin
        while True:
            with self._workspace.store.read() as db:
                entry = requests.find(db, self._run, request)
            if entry is None or entry.state is requests.State.WAITING:
                # Offline it goes through the frontier, so that the workspace gets its own copy as evidence.
                is_shared = request.reuse and not entry and not self.is_offline
                shared = self.find(request) if is_shared else None
                return shared if shared and not shared.head.location else request
            if entry.capture is None or (entry.failure and entry.failure.kind is not Kind.STATUS):
                return Capture(request.url, failure=entry.failure)
            capture = self.get(entry.capture)
            capture.failure = entry.failure
            if lines := cookies[urls.origin(request.url)] + capture.head.fields.get("set-cookie", []):
                capture.head.fields["set-cookie"] = cookies[urls.origin(request.url)] = lines
            if not capture.head.location or not (url := urls.fetchable(capture.head.location, request.url)):
                return capture
            request = request.redirect(url, capture.head.status)


def _unreadable(request: Request, error: WorkspaceError) -> Capture:
    return Capture(request.url, failure=Failure(Kind.NOT_ARCHIVED, str(error).removesuffix(".")))


def _has_same_actions(capture: Capture, request: Request) -> bool:
    """Return whether an archived page shows the result of a request's actions, and of no others."""
    note = RenderingNote.of(b"".join(capture.body)) if capture.rendered_from else RenderingNote()
    return note.actions == actions_key(request)
