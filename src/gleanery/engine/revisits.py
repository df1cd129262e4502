"""What a job has fetched before: a request is made conditional, and the same body is stored once."""

from dataclasses import dataclass, replace

from gleanery.model.capture import Capture, Head, Revisit
from gleanery.model.errors import WorkspaceError
from gleanery.model.request import Request
from gleanery.store import captures
from gleanery.warc.records import Digest
from gleanery.workspace.folder import Workspace

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass(frozen=True, slots=True)
class Earlier:
    original: Capture  # which holds the body
    digest: str
    head: Head  # the newest

    def ask(self, request: Request) -> Request:
        found = ((asking, self.head.get(name)) for name, asking in _VALIDATORS.items())
        conditions = [(name, value) for name, value in found if value.isascii() and request.method == "GET"]
        return replace(request, headers=(*request.headers, *conditions))

    def compare(self, capture: Capture) -> None:
        """Make the capture a revisit if it is one. A 304 gets the head and the body that it stands for."""
        original, reply = self.original, capture.head
        if reply.status == 304 or (reply.status == 200 and not capture.failure and self.is_same(capture)):
            capture.revisit = Revisit(original.id, original.url, original.time, reply)
            capture.head = original.head.refreshed(reply) if reply.status == 304 else reply
            capture.body = original.body

    def is_same(self, capture: Capture) -> bool:
        return str(Digest(rest=capture.body)) == self.digest


class Revisits:
    """Every method blocks, so the worker calls them in a thread."""

    def __init__(self, workspace: Workspace, job: str) -> None:
        self._workspace, self._job = workspace, job

    def earlier(self, request: Request, url: str = "") -> Earlier | None:
        """Only if its body can still be read: the user may have removed old segments."""
        with self._workspace.store.read() as db:
            if (last := captures.last(db, self._job, request.fingerprint, url or request.url)) is None:
                return None
            first = captures.by_id(db, [last.original])[last.original] if last.original else last
        try:
            original = self._workspace.load(first)
            found = Earlier(
                original, first.digest, (original if first is last else self._workspace.load(last)).head
            )
        except WorkspaceError:
            return None
        return found if found.is_same(original) else None

    def rendering(self, request: Request, capture: Capture) -> Capture:
        """No server sent a rendering or a screenshot, so an equal earlier one takes its place."""
        if capture.failure:
            return capture
        screenshot = capture.screenshot and self.rendering(request, capture.screenshot)
        earlier = self.earlier(request, capture.url)
        return replace(
            earlier.original if earlier and earlier.is_same(capture) else capture, screenshot=screenshot
        )
