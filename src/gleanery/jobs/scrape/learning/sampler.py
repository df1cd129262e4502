"""The fetching of the few pages that a definition is learned from."""

import functools
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gleanery.jobs.scrape import api
from gleanery.jobs.scrape.report import ScrapeReport
from gleanery.jobs.scrape.results import Result
from gleanery.model.capture import Capture
from gleanery.model.errors import GleaneryError
from gleanery.model.request import Json
from gleanery.page.selectors.data import Reply
from gleanery.store import captures
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

ANY_PAGE = {"url": ".", "elements": {"title": {"css": "title"}}}


@dataclass
class Sample:
    """A page that was fetched. The capture's URL is the one after any redirects."""

    capture: Capture

    @functools.cached_property
    def page(self) -> Reply:
        """The page, parsed as a scrape parses it."""
        capture = self.capture
        return Reply(capture.content, capture.url, capture.head.mime, capture.head.charset)


@dataclass
class Learned:
    """A definition's JSON, the pages to preview it on, and what its user should know."""

    definition: Json
    urls: list[str]  # as they were given to the sampler
    warnings: list[str] = field(default_factory=list)
    is_complete: bool = True  # False if something that was asked for is missing from the definition


class Sampler:
    """Fetches pages as a scrape does, into a temporary workspace. Use it in a `with` statement.

    `options` are keyword arguments of `gleanery.scrape`. No URL is fetched twice. A URL that is given here
    counts as the user's own, so it may be on a private network: do not pass a page's links to other hosts.
    """

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.samples: dict[str, Sample] = {}
        self.failures: dict[str, str] = {}  # why each URL without a sample has none
        self._folder = Path()

    def __enter__(self) -> Self:
        self._temporary = tempfile.TemporaryDirectory(prefix="gleanery-")
        self._folder = Path(self._temporary.name)
        return self

    def __exit__(self, *error: object) -> None:
        self._temporary.cleanup()

    def fetch(self, urls: Iterable[str]) -> dict[str, Sample]:
        """Return the sample of each URL that gave a page, in order. Give URLs as `parse_url` does."""
        wanted = list(dict.fromkeys(urls))
        if new := [url for url in wanted if url not in self.samples and url not in self.failures]:
            report = self._scrape(new)
            with Workspace(self._folder) as workspace:
                for result in report.results():
                    self._keep(workspace, result)
            for url in new:
                if url not in self.samples:
                    self.failures.setdefault(url, report.reason or "it was not fetched")
        return {url: self.samples[url] for url in wanted if url in self.samples}

    def fetch_one(self, url: str) -> Sample:
        """Return a URL's sample, or raise GleaneryError with the reason why it has none."""
        if not self.fetch([url]):
            raise GleaneryError(f"{url}: {self.failures[url]}.")
        return self.samples[url]

    def _scrape(self, urls: list[str]) -> ScrapeReport:
        return api.scrape(urls, ANY_PAGE, self._folder, **self.options)

    def _keep(self, workspace: Workspace, result: Result) -> None:
        with workspace.store.read() as db:
            stored = self._capture_of(db, result)
        if stored is None:
            self.failures[result.url] = "; ".join(result.errors)
            return
        capture = workspace.load(stored)
        capture.content = b"".join(capture.decoded(sys.maxsize))  # The engine has checked its size.
        self.samples[result.url] = Sample(capture)

    def _capture_of(self, db: Db, result: Result) -> captures.StoredCapture | None:
        ids = [cited["id"] for cited in result.captures[:1]]
        return next(iter(captures.by_id(db, ids).values()), None)
