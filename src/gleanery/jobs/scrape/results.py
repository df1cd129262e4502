"""A URL's result, put together from the items and the failures of its scope.

In a scrape, a scope is one listed URL with all the requests that it leads to.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gleanery.jobs.scrape.downloads import safe_name
from gleanery.jobs.scrape.extraction import Link, is_filled
from gleanery.jobs.scrape.handler import FILE, PAGE
from gleanery.model import urls
from gleanery.model.request import Json, Role
from gleanery.store import captures, requests, scopes
from gleanery.store.database import Db, batched
from gleanery.store.scopes import Scope, StoredItem
from gleanery.workspace.folder import Workspace

JOB = "scrape"
RESULTS, MANIFEST, BIBJSON = "results.json", "manifest.json", "bib.json"


@dataclass(frozen=True, slots=True)
class Download:
    """A file that an element asked for. It has a `file` and a `capture`, or else an `error`."""

    element: str
    url: str
    file: str | None = None
    capture: str | None = None
    error: str | None = None


@dataclass(slots=True)
class Result:
    """What one input URL gave. If its page could not be scraped, `scraper` is None and `errors` says why."""

    url: str
    folder: str
    final_url: str | None = None
    scraper: str | None = None
    values: dict[str, list[Any]] = field(default_factory=dict)
    downloads: list[Download] = field(default_factory=list)
    captures: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    hints: dict[str, str] = field(default_factory=dict)
    evidence: dict[str, list[str]] = field(default_factory=dict)  # the id of the capture behind each value


def newest(db: Db, run: int | None = None, only: Collection[str] | None = None) -> list[Scope]:
    """Return each URL's scope in one run, or else in the last run that had it. `only` limits the URLs."""
    in_run = (scope for scope in scopes.of_job(db, JOB) if run in (None, scope.run))
    last = {scope.name: scope for scope in in_run if only is None or scope.name in only}
    return sorted(last.values(), key=lambda scope: scope.id)


def results(workspace: Workspace, chosen: Iterable[Scope]) -> Iterator[Result]:
    """Yield in the given order the result of each scope whose requests have all ended."""
    finished = (scope for scope in chosen if scope.state not in (scopes.State.OPEN, scopes.State.LEFT))
    for batch in batched(finished, 100):
        by_scope: dict[tuple[int, str], list[StoredItem]] = defaultdict(list)
        entries: dict[tuple[int, str], list[requests.StoredRequest]] = defaultdict(list)
        with workspace.store.read() as db:
            for run in {scope.run for scope in batch}:
                names = [scope.name for scope in batch if scope.run == run]
                for item in scopes.items_in(db, run, names):
                    by_scope[run, item.scope].append(item)
                for entry in requests.of_scopes(db, run, names):
                    entries[run, entry.request.scope].append(entry)
            stored = captures.by_id(db, (item.capture for items in by_scope.values() for item in items))
        cited = {key: workspace.cite(capture) for key, capture in stored.items()}
        for scope in batch:
            key = scope.run, scope.name
            yield _ResultBuilder(scope, by_scope[key], entries[key], cited).result


class _ResultBuilder:
    """Builds the `result` of one scope."""

    def __init__(
        self,
        scope: Scope,
        items: list[StoredItem],
        entries: list[requests.StoredRequest],
        cited: dict[str, Json],
    ) -> None:
        self.result = result = Result(scope.name, scope.data["folders"][0])
        self._pages = {
            (item.data.get("followed"), item.data.get("link")): item for item in items if item.kind == PAGE
        }
        self._files = {
            (item.data["link"], item.data["expected"]): item for item in items if item.kind == FILE
        }
        self._failed: dict[tuple[str, str], str] = {}
        self._saved: dict[tuple[str, str], str] = {}
        self._taken_names = {RESULTS, MANIFEST, BIBJSON}
        self._used_captures: dict[str, None] = {}
        self._added_pages: set[tuple[str, str]] = set()
        for entry in entries:
            if entry.failure:
                self._note_failure(entry, entry.failure.reason)
        if first := self._pages.get((None, None)):
            result.final_url, result.scraper = cited[first.capture]["url"], first.data["definition"]
            result.values = {name: [] for name in first.data["names"]}
            self._add_page(first)
            result.downloads = list(dict.fromkeys(result.downloads))
            result.captures = [cited[key] for key in self._used_captures if key in cited]
            self._explain_gaps()
        if scope.reason and not result.errors:
            result.errors.append(scope.reason)

    def _note_failure(self, entry: requests.StoredRequest, reason: str) -> None:
        request, context = entry.request, entry.request.context
        if request.role is Role.PART:  # A page often works without one of its scripts.
            self.result.hints[f"(part) {request.url}"] = reason
            return
        if request.via and request.url not in reason:
            reason += f" (at {request.url})"
        if request.role is Role.DOWNLOAD:
            self._failed[context["link"], context["expected"]] = reason
        self.result.errors.append(f"{context['link']}: {reason}" if "link" in context else reason)

    def _add_page(self, page: StoredItem) -> None:
        """Add a page and those that it leads to, in the order of the links and not of their arrival."""
        self._used_captures[page.capture] = None
        for name, values in page.data["values"].items():
            self.result.values[name] += values
            self.result.evidence.setdefault(name, []).extend([page.capture] * len(values))
        self.result.hints = page.data["hints"] | self.result.hints
        self.result.downloads += (self._download(Link(*link)) for link in page.data["downloads"])
        for name, links in page.data["follows"].items():
            for key in ((name, link) for link in links):
                if key in self._pages and key not in self._added_pages:
                    self._added_pages.add(key)
                    self._add_page(self._pages[key])

    def _download(self, link: Link) -> Download:
        if (file := self._files.get((link.url, link.expected))) is None:
            if urls.fetchable(link.url):
                return Download(
                    link.element,
                    link.url,
                    error=self._failed.get((link.url, link.expected), "it was not fetched"),
                )
            # Unlike a mailto: link, such a link was meant as a file, so its loss is an error.
            if link.expected or link.url.startswith(("ftp:", "ftps:")):
                self.result.errors.append(f"{link.url[:200]}: only http and https links can be fetched")
            return Download(link.element, link.url, error="only http and https links can be fetched")
        if (key := (link.url, link.rename)) not in self._saved:
            self._saved[key] = safe_name(link.rename or file.data["name"], self._taken_names)
        self._used_captures[file.capture] = None
        return Download(link.element, link.url, self._saved[key], file.capture)

    def _explain_gaps(self) -> None:
        hints = self.result.hints
        for name, values in self.result.values.items():
            if is_filled(values):
                hints.pop(name, None)
            else:
                hints.setdefault(
                    name, "its nested elements are empty" if values else "no page was followed for it"
                )
