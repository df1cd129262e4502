"""A URL's result, put together from the items and the failures of its scope.

In a scrape, a scope is one listed URL with all the requests that it leads to.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gleanery.export.file_names import safe_name
from gleanery.jobs.scrape.extraction import ROWS, Link, is_filled
from gleanery.jobs.scrape.handler import GAP, NEXT
from gleanery.jobs.scrape.main_text import TEXT
from gleanery.jobs.scrape.reservations import RESERVED
from gleanery.jobs.scrape.rows import UNFINISHED, Findings
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.store import captures, scopes
from gleanery.store.database import Db, batched
from gleanery.store.scopes import Scope, StoredItem
from gleanery.workspace.folder import Workspace

JOB = "scrape"
RESULTS, MANIFEST, BIBJSON = "results.json", "manifest.json", "bib.json"
TEXT_FILE, MARKDOWN_FILE = "text.txt", "text.md"
WITHOUT_DEFINITION = "main text"  # the key in the data of a scope that was scraped with none
_UNFINISHED = "it is unfinished, so rows and values may be missing"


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
    """What one input URL gave. If its page could not be scraped, `scraper` is None and `errors` says why.

    With a definition that has `rows`, `values` is `{"rows": [...]}`, with the values of each row.
    With no definition, `scraper` is "(main text)", and `values` has `title`, `author`, `published`,
    `language`, `languages`, `reserved` and `text`.
    """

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
    last = {scope.name: scope for scope in scopes.of_job(db, JOB, run) if only is None or scope.name in only}
    return sorted(last.values(), key=lambda scope: scope.id)


def check_markdown(chosen: Iterable[Scope]) -> None:
    """Raise InputError unless some of these URLs were scraped for their main text."""
    if not any(scope.data.get(WITHOUT_DEFINITION) for scope in chosen):
        raise InputError(
            "--markdown is for the main text, which a scrape gives only with no definition. Leave it out."
        )


def results(
    workspace: Workspace, chosen: Iterable[Scope], *, with_rows: bool = True, markdown: bool = False
) -> Iterator[Result]:
    """Yield in the given order the result of each scope whose requests have all ended.

    Without `with_rows`, a listing's values are `{"rows": []}`, for a caller that streams them by `rows_of`.
    """
    for findings, result in with_findings(workspace, chosen, markdown=markdown):
        if with_rows and findings.has_rows:
            result.values[ROWS] = [row.values for row in findings.rows(workspace)]
            result.evidence[ROWS] = [
                page.capture for page in findings.pages for _ in range(page.data["rows"])
            ]
        yield result


def with_findings(
    workspace: Workspace, chosen: Iterable[Scope], *, so_far: bool = False, markdown: bool = False
) -> Iterator[tuple[Findings, Result]]:
    """Yield each ended scope's result without its rows, and the findings from which those can be read.

    With `so_far`, an unfinished listing is yielded too if it has rows, and its errors say that it is.
    With `markdown`, a main text is given as Markdown.
    """
    for batch in batched((scope for scope in chosen if so_far or scope.state not in UNFINISHED), 100):
        with workspace.store.read() as db:
            found = [one for one in Findings.of_scopes(db, batch) if one.has_ended or one.has_rows]
            stored = captures.by_id(db, (item.capture for findings in found for item in findings.items))
        cited = {key: workspace.cite(capture) for key, capture in stored.items()}
        for findings in found:
            if markdown and findings.is_main_text:
                findings.pages[0].data["values"][TEXT] = [findings.markdown]
            yield findings, _ResultBuilder(findings, cited).result


class _ResultBuilder:
    """Builds the `result` of one scope, without its rows."""

    def __init__(self, findings: Findings, cited: dict[str, Json]) -> None:
        scope, self._findings = findings.scope, findings
        self.result = result = Result(scope.name, scope.data["folders"][0], errors=list(findings.errors))
        result.hints = {f"(part) {url}": reason for url, reason in findings.failed_parts.items()}
        self._saved: dict[tuple[str, str], str] = {}
        self._taken_names = {RESULTS, MANIFEST, BIBJSON}
        self._used_captures: dict[str, None] = {}
        self._added_pages: set[tuple[str, str]] = set()
        if findings.pages:
            first = findings.pages[0]
            result.final_url, result.scraper = cited[first.capture]["url"], first.data["definition"]
            result.values = {name: [] for name in ([ROWS] if findings.has_rows else first.data["names"])}
            for page in findings.pages:
                self._add_page(page)
            if findings.reserved:
                result.evidence[RESERVED] = list(findings.reserved.values())
                self._used_captures |= dict.fromkeys(findings.reserved.values())
            result.downloads = list(dict.fromkeys(result.downloads))
            result.captures = [cited[key] for key in self._used_captures if key in cited]
            if len(findings.pages) > 1 or result.errors:
                result.hints.pop(NEXT, None)
            if not findings.has_rows and not findings.is_main_text:
                self._explain_gaps()
            elif findings.has_rows and any(page.data["rows"] for page in findings.pages):
                result.hints.pop(ROWS, None)
                self._note_empty_pages()
        if scope.reason and not result.errors:
            result.errors.append(scope.reason)
        if not findings.has_ended:
            result.errors.append(_UNFINISHED)

    def _add_page(self, page: StoredItem) -> None:
        """Add a page and those that it leads to, in the order of the links and not of their arrival."""
        self._used_captures[page.capture] = None
        for name, values in () if self._findings.has_rows else page.data["values"].items():
            self.result.values[name] += values
            self.result.evidence.setdefault(name, []).extend([page.capture] * len(values))
        self.result.hints = page.data["hints"] | self.result.hints
        self.result.downloads += (self._download(Link(*link)) for link in page.data["downloads"])
        for name, links in page.data["follows"].items():
            for key in ((name, link) for link in links):
                if key in self._findings.followed and key not in self._added_pages:
                    self._added_pages.add(key)
                    self._add_page(self._findings.followed[key])

    def _download(self, link: Link) -> Download:
        if (file := self._findings.files.get((link.url, link.expected))) is None:
            if urls.fetchable(link.url):
                return Download(
                    link.element,
                    link.url,
                    error=self._findings.failed_files.get((link.url, link.expected), "it was not fetched"),
                )
            # Unlike a mailto: link, such a link was meant as a file, so its loss is an error.
            if link.expected or link.url.startswith(("ftp:", "ftps:")):
                self.result.errors.append(f"{link.url[:200]}: only http and https links can be fetched")
            return Download(link.element, link.url, error="only http and https links can be fetched")
        if (key := (link.url, link.rename)) not in self._saved:
            self._saved[key] = safe_name(link.rename or file.data["name"], self._taken_names)
        self._used_captures[file.capture] = None
        return Download(link.element, link.url, self._saved[key], file.capture)

    def _note_empty_pages(self) -> None:
        """Add a hint if a page without rows comes before one with rows, as an error page with a pager may."""
        pages = self._findings.pages
        last = max(place for place, page in enumerate(pages) if page.data["rows"])
        if empty := [page.data["url"] for page in pages[1:last] if not page.data["rows"]]:
            self.result.hints[GAP] = (
                f"{empty[0]} has no rows, though later pages have. If it is an error page, use --new-run"
            )

    def _explain_gaps(self) -> None:
        hints = self.result.hints
        for name, values in self.result.values.items():
            if is_filled(values):
                hints.pop(name, None)
            else:
                hints.setdefault(
                    name, "its nested elements are empty" if values else "no page was followed for it"
                )
