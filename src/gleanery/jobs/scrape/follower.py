"""A running scrape's results and rows, as a stream yields them."""

from collections.abc import Collection, Iterator
from typing import Any

from gleanery.jobs.scrape import table
from gleanery.jobs.scrape.extraction import ROWS, Link
from gleanery.jobs.scrape.results import with_findings
from gleanery.jobs.scrape.rows import Findings
from gleanery.jobs.watch import Watch
from gleanery.model.request import Role
from gleanery.store import requests, scopes
from gleanery.store.runs import Run
from gleanery.store.scopes import StoredItem
from gleanery.workspace.folder import Workspace

_BATCH = 500
_ENDED = (requests.State.DONE, requests.State.FAILED, requests.State.SKIPPED)


class Follower:
    """Yields a URL's result when it has ended, and a listing's rows page by page. `only` limits the URLs."""

    def __init__(self, workspace: Workspace, run: Run, only: Collection[str] | None) -> None:
        self._workspace, self._run = workspace, run.id
        self._has_rows = [ROWS in definition for definition in run.config["definitions"].values()]
        wanted = None if only is None else set(only)
        with workspace.store.read() as db:
            of_run = (scope for scope in scopes.of_job(db, run.job) if scope.run == run.id)
            self._unfinished = {
                scope.name: scope for scope in of_run if wanted is None or scope.name in wanted
            }
        self._pages_yielded: dict[str, int] = {}  # by URL
        self._last_item = 0

    def follow(self, watch: Watch) -> Iterator[Any]:
        """Yield each result or row once, until the call ends."""
        for _ in watch.polls():
            yield from self._finished()
            if any(self._has_rows):
                for url in self._growing():
                    yield from self._early_rows(url)

    def _finished(self) -> Iterator[Any]:
        after = min((scope.id for scope in self._unfinished.values()), default=0) - 1
        while self._unfinished:
            with self._workspace.store.read() as db:
                if not (batch := scopes.finished(db, self._run, after, _BATCH)):
                    return
            after = batch[-1].id
            new = [scope for scope in batch if self._unfinished.pop(scope.name, None)]
            for findings, result in with_findings(self._workspace, new):
                if findings.has_rows:
                    yield from self._rows(findings, findings.pages[self._pages_yielded.pop(result.url, 0) :])
                elif not (
                    self._has_rows and all(self._has_rows)
                ):  # A loop over rows should get nothing but rows.
                    yield result

    def _growing(self) -> list[str]:
        """Return the unfinished URLs that have got a page or a file since the last call."""
        names: dict[str, None] = {}
        last = scopes.settled_item_id(self._workspace.store)
        while True:
            with self._workspace.store.read() as db:
                if not (items := scopes.items_after(db, self._run, self._last_item, _BATCH, last)):
                    return list(names)
            self._last_item = items[-1].id
            names |= {item.scope: None for item in items if item.scope in self._unfinished}

    def _early_rows(self, url: str) -> Iterator[dict[str, str]]:
        """Yield the rows of an unfinished listing's next pages, as far as no request can change them."""
        with self._workspace.store.read() as db:
            entries = requests.of_scopes(db, self._run, [url])
            waiting = [
                e.request.context for e in entries if e.state not in _ENDED and e.request.role != Role.PART
            ]
            (findings,) = Findings.of_scopes(db, [self._unfinished[url]])
        links = {context["link"] for context in waiting if "link" in context}
        numbers = {context.get("number", 1) for context in waiting if "link" not in context}
        for page in findings.pages[self._pages_yielded.get(url, 0) :] if findings.has_rows else ():
            if page.data.get("number", 1) in numbers or not links.isdisjoint(_links_of(findings, page)):
                return
            self._pages_yielded[url] = self._pages_yielded.get(url, 0) + 1
            yield from self._rows(findings, [page])

    def _rows(self, findings: Findings, pages: list[StoredItem]) -> Iterator[dict[str, str]]:
        return (table.flat(*cited) for cited in table.cited_rows(self._workspace, findings, pages))


def _links_of(findings: Findings, first: StoredItem) -> Iterator[str]:
    """Yield the links to the pages and files that a page leads to, directly or through other pages."""
    pages, seen = [first], {first.id}
    for page in pages:
        yield from (Link._make(link).url for link in page.data["downloads"])
        for name, links in page.data["follows"].items():
            for link in links:
                yield link
                if (followed := findings.followed.get((name, link))) and followed.id not in seen:
                    seen.add(followed.id)
                    pages.append(followed)
