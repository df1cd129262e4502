"""The rows of a scraped URL, each joined with the pages that it links to."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gleanery.jobs.scrape import reservations
from gleanery.jobs.scrape.extraction import Link
from gleanery.jobs.scrape.handler import FILE, NOT_PAGE, PAGE
from gleanery.jobs.scrape.main_text import MAIN_TEXT
from gleanery.jobs.scrape.reservations import RESERVED
from gleanery.model.request import Json, Role
from gleanery.page import tdmrep
from gleanery.store import requests, scopes
from gleanery.store.database import Db
from gleanery.store.scopes import Scope, StoredItem
from gleanery.workspace.folder import Workspace

UNFINISHED = (scopes.State.OPEN, scopes.State.LEFT)


@dataclass(frozen=True, slots=True)
class Row:
    """One match of a definition's `rows`, with the values of the pages that it links to."""

    url: str  # of the listing's page that shows it
    values: dict[str, list[Any]]
    evidence: dict[str, list[str]]  # the id of the capture behind each value
    errors: list[str] = field(default_factory=list)  # why a linked page or file is missing


def rows_of(workspace: Workspace, scope: Scope) -> Iterator[Row]:
    """Yield a URL's rows in the site's order, reading one page of them at a time.

    A definition without `rows` gives one row for each page, with the values as its result has them.
    """
    with workspace.store.read() as db:
        (findings,) = Findings.of_scopes(db, [scope])
    yield from findings.rows(workspace)


class Findings:
    """What the store holds of one scope: its pages, files and failures. The rows stay there until read."""

    def __init__(self, scope: Scope, items: list[StoredItem], entries: list[requests.StoredRequest]) -> None:
        self.scope, self.items = scope, items
        self.files = {(item.data["link"], item.data["expected"]): item for item in items if item.kind == FILE}
        pages = [item for item in items if item.kind == PAGE]
        self.followed = {
            (item.data["followed"], item.data["link"]): item for item in pages if "followed" in item.data
        }
        # A page that was tried again has two items, of which the later counts.
        numbered = {item.data.get("number", 1): item for item in pages if "followed" not in item.data}
        distinct: dict[int, StoredItem] = {}
        for number in sorted(numbered):
            distinct.setdefault(numbered[number].data.get("digest", 0), numbered[number])
        self.pages = list(distinct.values())  # the listed page, and those that `next` led to

        self.reserved: dict[str, str] = {}  # for a main text, the capture that states each reservation
        self.errors: list[str] = []
        self.failed_parts: dict[str, str] = {}
        self._failed_list = ""  # why its site's list of reservations was not asked for
        self.failed_files: dict[tuple[str, str], str] = {}
        self._failed_pages: dict[tuple[str, str], str] = {
            (item.data["followed"], item.data["link"]): item.data["reason"]
            for item in items
            if item.kind == NOT_PAGE
        }
        # A summary shows only the first error, and a lost page of the listing matters most.
        self.errors += (page.data["problem"] for page in self.pages if "problem" in page.data)
        for entry in sorted(entries, key=lambda entry: "link" in entry.request.context):
            if entry.failure:
                self._note_failure(entry, entry.failure.reason)
            elif entry.state is requests.State.SKIPPED:
                self._note_failure(entry, entry.note)

    @classmethod
    def of_scopes(cls, db: Db, chosen: Iterable[Scope]) -> list["Findings"]:
        """Return the findings of each of these scopes."""
        chosen = list(chosen)
        items: dict[tuple[int, str], list[StoredItem]] = defaultdict(list)
        entries: dict[tuple[int, str], list[requests.StoredRequest]] = defaultdict(list)
        for run in {scope.run for scope in chosen}:
            names = [scope.name for scope in chosen if scope.run == run]
            for item in scopes.items_in(db, run, names):
                items[run, item.scope].append(item._replace(text=b"") if "rows" in item.data else item)
            for entry in requests.of_scopes(db, run, names):
                if entry.state is not requests.State.DONE:
                    entries[run, entry.request.scope].append(entry)
        found = [cls(scope, items[scope.run, scope.name], entries[scope.run, scope.name]) for scope in chosen]
        lists = reservations.SiteLists(db)
        for one in found:
            if one.is_main_text:
                one._add_reservations(lists.of(one.scope.run, one.pages[0].data["url"]))
        return found

    @property
    def has_ended(self) -> bool:
        """Whether all its requests have ended, well or not."""
        return self.scope.state not in UNFINISHED

    @property
    def is_listing(self) -> bool:
        """Whether its page was read by a definition with `rows` or `next`."""
        return bool(self.pages) and "digest" in self.pages[0].data

    @property
    def has_rows(self) -> bool:
        """Whether its page was read by a definition with `rows`."""
        return bool(self.pages) and "rows" in self.pages[0].data

    @property
    def is_main_text(self) -> bool:
        """Whether its page was read without a definition."""
        return bool(self.pages) and self.pages[0].data["definition"] == MAIN_TEXT

    @property
    def failed_links(self) -> set[str]:
        """The links to pages and files that failed. Their errors stand in the rows that have them."""
        return {link for _, link in self._failed_pages} | {link for link, _ in self.failed_files}

    @property
    def markdown(self) -> str:
        """Its main text as Markdown."""
        return self.pages[0].text.decode()

    def rows(self, workspace: Workspace) -> Iterator[Row]:
        """Yield the rows in the site's order."""
        for page in self.pages:
            found = [page.data]
            if self.has_rows:
                with workspace.store.read() as db:
                    (whole,) = scopes.items_between(db, self.scope.run, self.scope.name, page.id, page.id)
                found = json.loads(whole.text)
            names, url = page.data["names"], page.data.get("url", self.scope.name)
            for data in found:
                row = Row(url, {name: [] for name in names}, {name: [] for name in names})
                self._add_to(row, data, page.capture, set())
                if self.reserved:
                    row.evidence[RESERVED] = list(self.reserved.values())
                yield row

    def _add_reservations(self, site_list: StoredItem | None) -> None:
        page = self.pages[0]
        self.reserved = reservations.of_page(page, self.items, site_list)
        page.data["values"][RESERVED] = list(self.reserved)
        if site_list and site_list.capture in self.reserved.values():
            self.items.append(site_list)
        if problem := site_list.data["problem"] if site_list else self._failed_list:
            page.data["hints"][RESERVED] = f"its site's {tdmrep.PATH} could not be read: {problem}"

    def _add_to(self, row: Row, found: Json, capture: str, added: set[tuple[str, str]]) -> None:
        for name, values in found["values"].items():
            row.values[name] += values
            row.evidence[name] += [capture] * len(values)
        for link in map(Link._make, found["downloads"]):
            if reason := self.failed_files.get((link.url, link.expected)):
                row.errors.append(f"{link.url}: {reason}")
        for key in ((name, link) for name, links in found["follows"].items() for link in links):
            if key not in added:
                added.add(key)
                if page := self.followed.get(key):
                    self._add_to(row, page.data, page.capture, added)
                else:
                    row.errors.append(f"{key[1]}: {self._failed_pages.get(key, 'it was not read')}")

    def _note_failure(self, entry: requests.StoredRequest, reason: str) -> None:
        request, context = entry.request, entry.request.context
        if request.role is Role.PART:  # A page often works without one of its scripts.
            self.failed_parts[request.url] = reason
            return
        if request.tag == tdmrep.TAG:  # The page's text does not depend on its site's list of reservations.
            self._failed_list = reason if entry.failure else ""
            return
        if request.via and request.url not in reason:
            reason += f" (at {request.url})"
        if request.role is Role.DOWNLOAD:
            self.failed_files[context["link"], context["expected"]] = reason
        elif "followed" in context:
            self._failed_pages[context["followed"], context["link"]] = reason
        elif "number" in context and entry.failure:
            reason = f"page {context['number']:,} ({(*request.via, request.url)[0]}): {reason}"
        self.errors.append(f"{context['link']}: {reason}" if "link" in context else reason)
