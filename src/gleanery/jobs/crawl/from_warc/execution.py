"""The execution of a crawl of archives: they are listed in this process, and workers then read the pages."""

import contextlib
import itertools
import json
import shutil
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from gleanery.engine.record_places import PlaceReader
from gleanery.jobs.crawl import scout
from gleanery.jobs.crawl.config import SOURCES
from gleanery.jobs.crawl.from_warc import sources
from gleanery.jobs.crawl.from_warc.handler import GAP, READ, ArchiveHandler, ArchivePolicy
from gleanery.jobs.crawl.from_warc.lister import MAX_PROBLEMS, UNREADABLE, Lister
from gleanery.jobs.crawl.from_warc.seeder import Seeder
from gleanery.jobs.crawl.from_warc.sources import Sources
from gleanery.jobs.crawl.job import CrawlExecution, Gaps
from gleanery.jobs.crawl.report import CrawlProgress, CrawlReport
from gleanery.model.errors import InputError
from gleanery.model.progress import WAITING, log
from gleanery.model.secrets import Secrets
from gleanery.model.units import count
from gleanery.store import queues, runs
from gleanery.store.database import Db, batched
from gleanery.store.listing import Listing
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace, disk_errors

PAGES_PER_PROCESS = 25  # so many archived pages are worth another process
_PROBLEMS = "problems"  # the key in a run's configuration that it gets once its sources are listed


@dataclass(frozen=True, slots=True)
class ArchiveProgress(CrawlProgress):
    """How far a crawl of archives has got. No page is read before all of them are listed."""

    is_listing: bool
    listed_bytes: int
    total_bytes: int  # of the files, without workspaces


class ArchiveExecution(CrawlExecution):
    """Lists the sources and seeds the run from them, unless an earlier command has done so."""

    handler_type, policy_type = ArchiveHandler, ArchivePolicy

    def __init__(self, workspace: Workspace, run: Run, found: Sources) -> None:
        super().__init__(workspace, run, Secrets())
        self._sources = found
        self._folder = working_folder(workspace, run.id)
        self._is_listing, self._listed_bytes = _PROBLEMS not in run.config, 0
        self._total_bytes = sum(file.end - file.start for file in found.files)
        self._problems: list[str] = []

    @classmethod
    def restore(cls, workspace: Workspace, run: Run) -> "ArchiveExecution":
        """Return the execution of a stored run. Raise InputError if its files are not as they were."""
        found = sources.find(run.config[SOURCES], workspace.folder)
        if found.files_stamp() != run.config["files"]:
            raise InputError(
                f"the files that run {run.id} reads have changed. Crawl them again, as a new run."
            )
        return cls(workspace, run, found)

    def prepare(self) -> Iterator[None]:
        if self._is_listing:
            with disk_errors(self._folder):
                yield from self._list_until_halted()
        else:
            self._tell(self.run.config[_PROBLEMS][len(self._problems) :])
        with self.workspace.store.read() as db:
            waiting = runs.counter_values(db, self.run.id, [WAITING])[WAITING]
        self.processes = min(self._config.max_jobs, 1 + waiting // PAGES_PER_PROCESS)

    def perform(self, fetch: Callable[[], None]) -> CrawlReport:
        report = super().perform(fetch)
        with self.workspace.store.read() as db:
            if not runs.get(db, self.run.id).state.has_ended:
                return report
            passed = runs.largest_counters(db, self.run.id, "passed")
            if not queues.next_due(db, self.run.id):
                shutil.rmtree(self._folder, ignore_errors=True)
        if passed:
            log.info("responses passed over: %s.", ", ".join(f"{why} ({n:,})" for why, n in passed.items()))
        return report

    def progress(self, db: Db) -> ArchiveProgress:
        general = super().progress(db)
        fields = {name: getattr(general, name) for name in CrawlProgress.__dataclass_fields__}
        return ArchiveProgress(
            **fields,
            is_listing=self._is_listing,
            listed_bytes=self._listed_bytes,
            total_bytes=self._total_bytes,
        )

    def _write_ended_sites(self) -> None:
        """Write nothing, since a site's pages may lie anywhere in the archives."""

    def _gaps(self, db: Db) -> Gaps:
        """Return what of the sources could not be read. A better copy of them would give more pages."""
        counts = runs.largest_counters(db, self.run.id, GAP)
        gaps = " and ".join(count(number, noun) for noun, number in counts.items())
        return Gaps(f"of the archives, {gaps} could not be read", is_incomplete=True) if gaps else Gaps()

    def _finish(self) -> None:
        self._count_sites()
        super()._finish()

    def _list_until_halted(self) -> Iterator[None]:
        """List and seed, and yield often. The listing stays on disk until it is whole and seeded."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path, checked_at = self._folder / "listing.sqlite", time.monotonic()
        with (
            contextlib.closing(Listing(path)) as listing,
            contextlib.closing(PlaceReader(self.workspace)) as places,
            contextlib.closing(self._list(listing, places)) as steps,
        ):
            for _ in steps:
                if time.monotonic() > checked_at + 0.2:
                    yield
                    checked_at = time.monotonic()
                    with self.workspace.store.read() as db:
                        if runs.get(db, self.run.id).state is not State.RUNNING:
                            return
        path.unlink()

    def _list(self, listing: Listing, places: PlaceReader) -> Generator[object]:
        lister, found, done = Lister(listing, self._folder), self._sources, 0
        self._problems = []
        self._tell(found.problems)
        gaps = Counter({UNREADABLE: len(found.problems)})
        for file in found.files:
            for share in lister.add_file(file):
                self._listed_bytes = done + round(share * (file.end - file.start))
                yield None
            self._listed_bytes = done = done + file.end - file.start
            problems, counts = lister.problems_of(file)
            self._tell(problems)
            gaps.update(counts)
        # These go last, so that a workspace's own capture is chosen before a copy of it.
        for folder in [*found.workspaces, *[""] * found.has_own]:
            yield from lister.add_workspace(places.workspace(folder), folder)
        seeder = Seeder(listing, places, self._config)
        yield from seeder.seed(self.workspace, self.run)
        with self.workspace.store.write() as db:
            runs.increment(
                db, self.run.id, seeder.counters + Counter({f"{GAP}:{noun}": n for noun, n in gaps.items()})
            )
            runs.set_config(db, self.run.id, self.run.config | {_PROBLEMS: self._problems})
            self.run = runs.get(db, self.run.id)
        self._is_listing = False

    def _tell(self, problems: list[str]) -> None:
        for problem in problems[: MAX_PROBLEMS - len(self._problems)]:
            log.warning("%s", problem)
            self._problems.append(problem)

    def _count_sites(self) -> None:
        """Give each site the state that a crawl of the web keeps in its queue, and count the sites."""
        run, sites = self.run.id, 0
        for batch in batched(self._site_states()):
            with self.workspace.store.write() as db:
                queues.add_backlogs(db, run, dict(batch))
                queues.set_column(db, run, "state", dict(batch))
            sites += len(batch)
        with self.workspace.store.write() as db:
            runs.increment(db, run, {"sites": sites - runs.counter_values(db, run, ["sites"])["sites"]})

    def _site_states(self) -> Iterator[tuple[str, str]]:
        for site, rows in itertools.groupby(self._read_counters(), key=lambda row: row[0].partition(" ")[0]):
            languages = {name.partition(" ")[2]: pages for name, pages in rows}
            state = {scout.UNJUDGED: True, "pages": sum(languages.values()), "languages": languages}
            yield site, json.dumps(state)

    def _read_counters(self) -> Iterator[tuple[str, int]]:
        after = ""
        while True:
            with self.workspace.store.read() as db:
                if not (page := runs.counters_after(db, self.run.id, READ, after, 5000)):
                    return
            after = page[-1][0]
            yield from page


def working_folder(workspace: Workspace, run: int) -> Path:
    """Return the folder for a run's listing and its unpacked files, which goes when all is read."""
    return workspace.scratch / f"run-{run}"
