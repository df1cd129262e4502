"""Revisits of URLs that a job has fetched before: the request is conditional, and a body is stored once."""

from dataclasses import dataclass, replace

from gleanery.model.capture import Body, Capture, Head, Revisit
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.request import Request
from gleanery.store import captures
from gleanery.warc.records import Digest
from gleanery.workspace.folder import Workspace

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_OPT_OUTS = ("x-robots-tag", "tdm-reservation")


@dataclass(frozen=True, slots=True)
class EarlierCapture:
    """The last capture of a URL."""

    original: Capture  # the capture that holds the body
    digest: str
    head: Head  # of the newest capture, which may be a revisit
    time: float  # of the newest capture

    def conditional(self, request: Request) -> Request:
        """Return the request with the headers that ask whether the page has changed since."""
        # A 304 is read with the original's headers, which would undo an opt-out that has come since.
        if any(self.head.fields.get(name) != self.original.head.fields.get(name) for name in _OPT_OUTS):
            return request
        found = ((condition, self.head.get(name)) for name, condition in _VALIDATORS.items())
        conditions = [(name, value) for name, value in found if value.isascii() and request.method == "GET"]
        return replace(request, headers=(*request.headers, *conditions))

    def replayed(self) -> Capture:
        """Return the original as the answer to a request that is not made, with the newest headers."""
        return replace(self.original, head=self.head, sent=b"", replayed=True)

    def mark_if_revisit(self, capture: Capture) -> None:
        """Mark a capture as a revisit if its page is unchanged. A 304 gets the earlier head and body."""
        original, reply = self.original, capture.head
        if reply.status == 304 or (
            reply.status == 200 and not capture.failure and self.has_same_body(capture)
        ):
            capture.revisit = Revisit(original.id, original.url, original.time, reply)
            capture.head = original.head.refreshed(reply) if reply.status == 304 else reply
            capture.body = original.body

    def has_same_body(self, capture: Capture) -> bool:
        """Return whether a capture's body has the earlier one's digest."""
        return str(Digest(rest=capture.body)) == self.digest


class Revisits:
    """Finds a job's earlier captures. Its methods block, so the worker calls them in a thread."""

    def __init__(self, workspace: Workspace, job: str) -> None:
        self._workspace, self._job = workspace, job

    def find_earlier(self, request: Request, url: str = "") -> EarlierCapture | None:
        """Return the last capture of a request, if its body can still be read from its segment."""
        with self._workspace.store.read() as db:
            if (last := captures.last_of_job(db, self._job, request.fingerprint, url or request.url)) is None:
                return None
            first = captures.by_id(db, [last.original])[last.original] if last.original else last
        try:
            original = self._workspace.load(first)
            head = (original if first is last else self._workspace.load(last)).head
        except WorkspaceError:
            return None
        found = EarlierCapture(original, first.digest, head, last.time)
        return found if found.has_same_body(original) else None

    def content_of(self, capture_id: str, limit: int) -> Capture | None:
        """Return a stored capture with its decoded content and no body, or None if it cannot be read."""
        with self._workspace.store.read() as db:
            stored = captures.by_id(db, [capture_id]).get(capture_id)
        if stored is None or stored.erased:
            return None
        try:
            (capture := self._workspace.load(stored)).decode(limit)
        except (ContentError, WorkspaceError):
            return None
        return replace(capture, body=Body())

    def deduplicate_rendering(self, request: Request, capture: Capture) -> Capture:
        """Return a rendered page and its screenshot, each replaced by an equal earlier one if there is one.

        No server sent them, so they need no revisit record.
        """
        if capture.failure:
            return capture
        screenshot = capture.screenshot and self.deduplicate_rendering(request, capture.screenshot)
        earlier = self.find_earlier(request, capture.url)
        kept = earlier.original if earlier and earlier.has_same_body(capture) else capture
        return replace(kept, screenshot=screenshot, used=capture.used)
