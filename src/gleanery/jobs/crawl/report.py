"""What a crawl has gathered, while it runs and in the report that `gleanery.crawl` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.jobs.crawl import corpus, losses
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.refresh.comparison import Comparison
from gleanery.jobs.crawl.text_options import TextOptions
from gleanery.model.progress import PAGES, WAITING, Progress
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

BEST_SITES = 5


@dataclass(frozen=True, slots=True)
class CorpusChanges:
    """What a refresh has found, in documents. All but those that are gone make up the corpus."""

    since: int  # the run that it is compared with
    documents: int  # in the corpus as it now stands
    new: int
    changed: int
    unchanged: int
    gone: int
    not_checked: int  # They stay as they were.
    spared: int  # the pages of any kind that were not requested, thanks to a sitemap's lastmod
    wrong_lastmod: list[str]  # the sites on which a page had changed in spite of its lastmod
    # For each host that seems to be down, the number of pages whose 404 or notice was not believed.
    doubted: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Harvest:
    """What a crawl has gathered, over all the commands that worked on it."""

    pages: int
    documents: int  # the pages that are in the corpus
    reserved: int  # the pages that are left out for a TDM reservation or noai
    sites: int
    words: dict[str, int]  # by language
    best_sites: dict[str, int]  # the sites with the most words, and their words
    dropped: dict[str, int]  # the number of sites for each cause
    not_kept: dict[str, int] = field(default_factory=dict)  # by cause. With `documents`, they make `pages`
    lost: dict[str, int] = field(default_factory=dict)  # the URLs that gave no page, by cause
    waiting: int = 0  # the requests that were not made yet, also on dropped and parked sites
    changes: CorpusChanges | None = None  # of a refresh, whose other counts are of the pages that it read


@dataclass(frozen=True, slots=True)
class CrawlProgress(Progress):
    """How far a crawl has got, with what it has gathered."""

    harvest: Harvest


@dataclass(frozen=True, slots=True)
class CrawlReport:
    """How a crawl ended, and what it gathered."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    reason: str  # what ended it, if not that it ran out of links
    harvest: Harvest
    parked: dict[str, str]  # the reason for each parked site
    failed_seeds: dict[str, str]  # the reason for each seed that failed
    traps: list[str]
    _folder: Path = field(repr=False)  # absolute, since the working folder may change
    skipped_for_endings: int = 0  # the links that were taken for unwanted files, and not requested

    @property
    def ok(self) -> bool:
        """Whether the crawl ended as done."""
        return self.state == "done"

    def documents(
        self,
        *,
        duplicates: bool = True,
        reserved: bool = False,
        markdown: bool = False,
        languages: str | Sequence[str] = (),
        repeated_lines: bool = True,
        changes: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """Yield the records of the JSONL export.

        `duplicates`, `reserved` and `repeated_lines` say whether to include duplicates, documents whose
        rights are reserved, and lines that repeat across a site. `markdown` gives the text as Markdown.
        With `languages`, such as ["ca"], only the paragraphs in those are kept. `changes` gives only the
        documents that a refresh found new, changed or gone, and says which under "change".
        """
        codes = [languages] if isinstance(languages, str) else languages
        options = TextOptions(markdown, codes, drop_repeated_lines=not repeated_lines)
        with Workspace(self._folder) as workspace:
            if changes:
                documents = Comparison(workspace, self.run, None, reserved, options).documents(duplicates)
            else:
                documents = corpus.read(workspace, self.run, duplicates, reserved, options)
            yield from (document.record for document in documents)


def harvest_of(db: Db, run: int) -> Harvest:
    """Return what a run has gathered so far, from its counters."""
    totals = runs.counter_values(db, run, (PAGES, "documents", "reserved", "sites", WAITING))
    breakdowns = (
        runs.largest_counters(db, run, "words"),
        runs.largest_counters(db, run, "site", BEST_SITES),
        runs.largest_counters(db, run, "dropped"),
        losses.not_kept(db, run, totals[PAGES] - totals["documents"], totals["reserved"]),
        losses.lost(db, run),
    )
    return Harvest(
        totals[PAGES],
        totals["documents"],
        totals["reserved"],
        totals["sites"],
        *breakdowns,
        totals[WAITING],
        changes_of(db, run),
    )


def changes_of(db: Db, run: int) -> CorpusChanges | None:
    """Return what a run has found so far, or None if it is not a refresh."""
    totals = runs.counter_values(db, run, known.COUNTERS)
    if not (since := totals[known.SINCE]):
        return None
    before, new, changed, unchanged, gone = (
        totals[name]
        for name in (known.DOCUMENTS_BEFORE, known.NEW, known.CHANGED, known.UNCHANGED, known.GONE)
    )
    not_checked = before - changed - unchanged - gone
    lastmod = totals[known.SPARED], list(runs.largest_counters(db, run, known.WRONG_LASTMOD))
    fates = new, changed, unchanged, gone, not_checked
    doubted = runs.largest_counters(db, run, known.DOUBTED)
    return CorpusChanges(since, before + new - gone, *fates, *lastmod, doubted)
