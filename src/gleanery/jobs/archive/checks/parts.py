"""The files that a page's copy is made from, and those that it names and its version lacks."""

import functools
import hashlib
import re
from typing import NamedTuple

from gleanery.jobs.archive.capture.handler import MAX_NESTING
from gleanery.jobs.archive.exports.copies import Copies
from gleanery.jobs.archive.exports.names import SVG
from gleanery.jobs.archive.version import Kind, Version, VersionCapture, request_key
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure
from gleanery.model.failure import Kind as FailureKind
from gleanery.model.request import MAX_REDIRECTS, Role, fingerprint
from gleanery.page.replay.rewrite import UrlUse
from gleanery.store import requests

MAX_SERVED = 50_000_000  # bytes of one file that a copy is given. What is larger is a video or a download
CACHED_COPIES = 32  # of pages and style sheets, which are slow to rewrite

_ANIMATED = re.compile(rb"\AGIF8|\A.{0,60}(ANIM|avis)|acTL|<animate|<set |@keyframes", re.DOTALL)
_REFUSALS = (FailureKind.STATUS, FailureKind.ROBOTS)


class Needs(NamedTuple):
    """What a copy names, with all that its style sheets and frames name in turn."""

    digest: str  # of its own content and of theirs
    styles: frozenset[str]
    missing: dict[str, UrlUse]  # by URL


class Parts:
    """Finds the parts of one version's pages. Each style sheet and frame is read once for all its pages."""

    def __init__(self, versions: VersionStore, version: Version, run: int) -> None:
        self.copies = Copies(versions, version)
        self._versions, self._version = versions, version
        self._of_parts: dict[str, Needs] = {}
        self._rewritten = functools.lru_cache(CACHED_COPIES)(self._rewrite)
        self.is_animated = functools.cache(self._is_animated)
        self._failures: dict[tuple[str, bool], Failure] = {}  # by URL, and by whether it is a rendering
        with versions.workspace.store.read() as db:
            for entry in requests.not_done(db, run):
                key = entry.request.url.partition("#")[0], entry.request.role is Role.RENDER
                reason = entry.note or "its site kept refusing requests"
                self._failures[key] = entry.failure or Failure(FailureKind.UNWANTED, reason)

    def needs(self, capture: VersionCapture, above: tuple[str, ...] = ()) -> Needs:
        """Return what a capture's copy needs. `above` has the ids of the captures that led to it."""
        if capture.id in self._of_parts:
            return self._of_parts[capture.id]
        digest, styles, missing = hashlib.sha256(capture.digest.encode()), set[str](), dict[str, UrlUse]()
        is_read = (capture.is_html or capture.kind == Kind.STYLE) and capture.id not in above
        is_read &= len(above) <= MAX_NESTING
        for url, use in self._rewritten(capture)[2] if is_read else ():
            target = self._version.capture_to_show(url)
            if use is UrlUse.STYLE:
                styles.add(url)
            if target is None or (use is UrlUse.STYLE and target.kind != Kind.STYLE):
                missing[url] = use
                continue
            inner = self.needs(target, (*above, capture.id))
            digest.update(f"{url} {inner.digest}".encode())
            styles |= inner.styles
            missing |= inner.missing
        needs = Needs(digest.hexdigest(), frozenset(styles), missing)
        if is_read and above:
            self._of_parts[capture.id] = needs
        return needs

    def file(self, path: str) -> tuple[str, bytes] | None:
        """Return the type and the content of the site's file at a path, or None."""
        capture = self.copies.by_path.get(path)
        if capture is None or capture.size > MAX_SERVED:
            return None
        if capture.is_html or capture.kind == Kind.STYLE:
            return self._rewritten(capture)[:2]
        try:
            return self._rewrite(capture)[:2]
        except ContentError:
            return None

    def picture(self, url: str) -> VersionCapture | None:
        """Return the capture of a picture, or None if there is none or a page came in its place."""
        capture = self._version.response(url) if url.startswith("http") else None
        return capture if capture and not capture.mime.endswith("html") else None

    def failure(self, url: str) -> Failure | None:
        """Return why the run got no file from a URL or from its redirects, if it failed."""
        url = url.partition("#")[0]
        for _ in range(MAX_REDIRECTS):
            hop = self._version.responses.get(request_key(fingerprint(url)))
            if (url, False) in self._failures or not hop or not hop.location:
                break
            url = hop.location
        return self._failures.get((url, False))

    def is_refused(self, url: str) -> bool:
        """Return whether the site itself withholds a file, so that no other try would get it."""
        failure = self.failure(url)
        return failure is None or failure.kind in _REFUSALS

    def rendering_failure(self, url: str) -> Failure | None:
        """Return why a page was not rendered, if that was tried."""
        return self._failures.get((url.partition("#")[0], True))

    def described(self, what: str, url: str) -> str:
        """Return the words for a lost file, with the cause if it is known."""
        if failure := self.failure(url):
            return f"the {what} {url} ({failure.reason})"
        return f"the {what} {url}" + ("" if self._version.response(url) else " (it was not captured)")

    def _rewrite(self, capture: VersionCapture) -> tuple[str, bytes, list[tuple[str, UrlUse]]]:
        named: dict[tuple[str, UrlUse], None] = {}
        shown = self.copies.read(capture, lambda url, use: named.setdefault((url, use)))
        return shown.type, b"".join(shown.chunks), [pair for pair in named if pair[1] is not UrlUse.LINK]

    def _is_animated(self, capture: VersionCapture) -> bool:
        try:
            start = next(self._versions.load(capture).decoded(MAX_SERVED), b"")
        except ContentError:
            return False
        return bool(_ANIMATED.search(start if capture.mime == SVG else start[:1000]))
