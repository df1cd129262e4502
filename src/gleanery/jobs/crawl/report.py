"""What a crawl has gathered, while it runs and in the report that `gleanery.crawl` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.jobs.crawl import corpus
from gleanery.model.progress import PAGES, Progress
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

BEST_SITES = 5


@dataclass(frozen=True, slots=True)
class Harvest:
    """What a crawl has gathered, over all the commands that worked on it."""

    pages: int
    documents: int  # the pages that are in the corpus
    reserved: int  # and those that would be, but for a TDM reservation or noai
    sites: int
    words: dict[str, int]  # by language
    best_sites: dict[str, int]  # with their words
    dropped: dict[str, int]  # the number of sites for each cause


@dataclass(frozen=True, slots=True)
class CrawlProgress(Progress):
    harvest: Harvest


@dataclass(frozen=True, slots=True)
class CrawlReport:
    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    reason: str  # what ended it, if not that it ran out of links
    harvest: Harvest
    parked: dict[str, str]  # each site's reason
    failed_seeds: dict[str, str]  # and each seed's
    traps: list[str]
    _folder: Path = field(repr=False)  # whatever the working folder becomes

    @property
    def ok(self) -> bool:
        return self.state == "done"

    def documents(self, *, duplicates: bool = True, reserved: bool = False) -> Iterator[dict[str, Any]]:
        """The records of the JSONL export."""
        with Workspace(self._folder) as workspace:
            yield from (one.record for one in corpus.read(workspace, self.run, duplicates, reserved))


def harvest_of(db: Db, run: int) -> Harvest:
    totals = runs.totals(db, run, (PAGES, "documents", "reserved", "sites"))
    families = (
        runs.largest(db, run, "words"),
        runs.largest(db, run, "site", BEST_SITES),
        runs.largest(db, run, "dropped"),
    )
    return Harvest(totals[PAGES], totals["documents"], totals["reserved"], totals["sites"], *families)
