"""One version of a micro archive.

A version's manifest lists each capture with its hash, and the version's id is the hash of the manifest. The
fields of `VersionCapture`, `ResourceResult` and `Memento` are the manifest's keys, so to add or rename a
field is to change the format.
"""

import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum

from gleanery.jobs.archive.services.memento import PENDING, Memento
from gleanery.jobs.archive.specs.spec import Spec, time_of
from gleanery.model.request import MAX_REDIRECTS, Json, fingerprint

FORMAT = 1


class Kind(StrEnum):
    """What a capture is to a version. Renderings and screenshots come from the browser."""

    PAGE = "page"
    STYLE = "style"
    FILE = "file"
    RENDERING = "rendering"
    SCREENSHOT = "screenshot"


@dataclass(frozen=True, slots=True)
class VersionCapture:
    """The manifest's description of one capture."""

    id: str
    kind: str
    url: str
    request: str  # a digest of the request's method, URL and body
    time: float
    status: int
    mime: str
    size: int
    digest: str  # the body's digest, as in the WARC record
    sha256: str  # the hash of the WARC record's block
    location: str = ""  # the target, for a redirect of any kind
    title: str = ""
    encoding: str = ""  # for a style sheet, the encoding of the first page that used it

    @property
    def is_good(self) -> bool:
        """Whether the response is a success, and no redirect of any kind."""
        return 200 <= self.status < 300 and not self.location

    @property
    def is_html(self) -> bool:
        """Whether it is shown as a page."""
        return self.kind in (Kind.PAGE, Kind.RENDERING)


@dataclass(slots=True)
class ResourceResult:
    """The result of archiving or looking up one resource of a spec."""

    url: str
    final_url: str = ""  # the URL after redirects, if gleanery itself captured the resource
    failure: str = ""
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # failures of services that the user asked for
    copies: dict[str, Memento] = field(default_factory=dict)  # copies in other archives, by service
    pages: list[str] = field(default_factory=list)  # the URLs that a depth or a prefix added
    captures: list[int] = field(default_factory=list)  # indexes into `Version.captures`

    @property
    def ready(self) -> list[Memento]:
        """The copies in other archives that are finished, and not merely promised."""
        return [copy for copy in self.copies.values() if copy.status != PENDING]

    @property
    def state(self) -> str:
        """The word "archived" if any archive has the resource, and otherwise "failed" or "skipped"."""
        return "archived" if self.final_url or self.ready else "failed" if self.failure else "skipped"


@dataclass(frozen=True)
class Version:
    """An enriched spec, with the result of each resource, the captures and the analysis."""

    spec: Spec
    results: list[ResourceResult]  # in the order of the spec's resources
    captures: list[VersionCapture]
    analysis: Json

    @classmethod
    def parse(cls, manifest: str) -> "Version":
        """Return the version that a manifest describes."""
        data = json.loads(manifest)
        results = [ResourceResult(**fields) for fields in data["resources"]]
        for result in results:
            result.copies = {name: Memento(**copy) for name, copy in result.copies.items()}  # type: ignore[arg-type]
        captures = [VersionCapture(**fields) for fields in data["captures"]]
        version = cls(Spec.parse(data["spec"]), results, captures, data["analysis"])
        # The original text is cached, so that the id holds even if a later release formats it differently.
        version.__dict__["manifest"] = manifest
        return version

    @functools.cached_property
    def manifest(self) -> str:
        """The JSON text that describes this version completely."""
        resources = [
            asdict(result) | {"copies": {name: copy._asdict() for name, copy in result.copies.items()}}
            for result in self.results
        ]
        data = {"format": FORMAT, "spec": str(self.spec), "analysis": self.analysis, "resources": resources}
        return json.dumps(data | {"captures": list(map(asdict, self.captures))}, indent=1) + "\n"

    @functools.cached_property
    def id(self) -> str:
        """The SHA-256 of the manifest, in hexadecimal."""
        return hashlib.sha256(self.manifest.encode()).hexdigest()

    @functools.cached_property
    def title(self) -> str:
        """The spec's title, or else the title or the URL of the first resource."""
        first = self.capture_to_show(self.results[0].final_url)
        return self.spec.get("title") or (first and first.title) or self.results[0].url

    @property
    def time(self) -> float:
        """The anchor, which is the spec's timestamp, in seconds since the epoch."""
        return time_of(self.spec.timestamp)

    @functools.cached_property
    def responses(self) -> dict[str, VersionCapture]:
        """The best response to each request, by `request_key`.

        A request can have several, as when a redirect sets a cookie and leads back. A success is preferred.
        """
        responses = (
            capture for capture in self.captures if capture.kind not in (Kind.RENDERING, Kind.SCREENSHOT)
        )
        ranked = sorted(
            responses,
            key=lambda capture: (
                capture.is_good,
                bool(capture.location),
                capture.kind == Kind.PAGE,
                capture.time,
            ),
        )
        return {capture.request: capture for capture in ranked}

    def response(self, url: str) -> VersionCapture | None:
        """Return the successful response in which a URL's redirects end, or None."""
        for _ in range(MAX_REDIRECTS + 1):
            capture = self.responses.get(request_key(fingerprint(url.partition("#")[0]))) if url else None
            if capture is None or capture.is_good:
                return capture
            url = capture.location
        return None

    def browser_capture(self, kind: Kind, url: str) -> VersionCapture | None:
        """Return the rendering or the screenshot of a URL, or None."""
        return self._by_kind_and_request.get((kind, request_key(fingerprint(url, rendered=True))))

    def capture_to_show(self, url: str) -> VersionCapture | None:
        """Return the capture to display for a URL: its rendering if there is one, or else its response."""
        response = self.response(url)
        return response and (
            self.browser_capture(Kind.RENDERING, url if "#" in url else response.url) or response
        )

    def screenshot_of(self, capture: VersionCapture) -> VersionCapture | None:
        """Return the screenshot that was taken with a rendering, or None."""
        return self._by_kind_and_request.get((Kind.SCREENSHOT, capture.request))

    def shown_for(self, result: ResourceResult) -> list[VersionCapture]:
        """Return the captures to display for a resource and for the pages and files that it led to."""
        return list(dict.fromkeys(filter(None, map(self.capture_to_show, (result.final_url, *result.pages)))))

    @functools.cached_property
    def documents(self) -> dict[str, VersionCapture]:
        """The pages and files that readers open, as against the parts of pages, by id."""
        return {capture.id: capture for result in self.results for capture in self.shown_for(result)}

    def time_of(self, result: ResourceResult) -> float | None:
        """Return when a resource was captured, here or else in another archive, or None."""
        if response := self.response(result.final_url):
            return response.time
        return next((time_of(copy.timestamp) for copy in result.ready), None)

    def unenriched(self) -> str:
        """Return the spec without its timestamp and meta columns, from which the next version is made."""
        resources = [replace(resource, meta=[]) for resource in self.spec.resources]
        return str(replace(self.spec, timestamp="", resources=resources))

    def needed_by(self, result: ResourceResult) -> Iterable[VersionCapture]:
        """Return the captures of a resource, with those of its parts and its linked pages."""
        return map(self.captures.__getitem__, result.captures)

    @functools.cached_property
    def _by_kind_and_request(self) -> dict[tuple[str, str], VersionCapture]:
        return {(capture.kind, capture.request): capture for capture in self.captures}


def sha256(chunks: Iterable[bytes]) -> str:
    """Return the SHA-256 of a stream of bytes, in hexadecimal."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def request_key(request_fingerprint: int) -> str:
    """Return a request's fingerprint as the text that a manifest holds."""
    return request_fingerprint.to_bytes(8, signed=True).hex()


def fingerprint_of(key: str) -> int:
    """Return the fingerprint that `request_key` made a key from."""
    return int.from_bytes(bytes.fromhex(key), signed=True)
