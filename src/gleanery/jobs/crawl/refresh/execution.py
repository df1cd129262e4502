"""The execution of a refresh."""

from collections.abc import Iterator

from gleanery.jobs.crawl.config import EARLIER
from gleanery.jobs.crawl.job import CrawlExecution, Gaps
from gleanery.jobs.crawl.refresh import known, moved_pages, outages
from gleanery.jobs.crawl.refresh.handler import RefreshHandler
from gleanery.jobs.crawl.refresh.policy import RefreshPolicy
from gleanery.jobs.crawl.refresh.seeder import Seeder
from gleanery.jobs.crawl.refresh.startup import TRUSTED_FROM
from gleanery.model.units import count
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.store.runs import Run, State


class RefreshExecution(CrawlExecution):
    """Seeds the run with the known pages, unless an earlier command has, and settles those in doubt."""

    handler_type = RefreshHandler

    def prepare(self) -> Iterator[None]:
        if known.IS_SEEDED in self.run.config:
            return
        for _ in Seeder(self.workspace, self.run, self._config).seed():
            yield
            with self.workspace.store.read() as db:
                if runs.get(db, self.run.id).state is not State.RUNNING:
                    return
        with self.workspace.store.read() as db:
            self.run = runs.get(db, self.run.id)

    def _make_policy(self, run: Run) -> RefreshPolicy:
        return RefreshPolicy(self._config, len(run.config[EARLIER]), run.config[TRUSTED_FROM])

    def _write_ended_sites(self) -> None:
        """Write nothing, since a site's changes may yet be taken back."""

    def _settle(self) -> None:
        with self.workspace.store.read() as db:
            is_paused = runs.get(db, self.run.id).state is State.PAUSED
        if not is_paused:  # The first few answers of a site would be taken for all of them.
            outages.settle(self.workspace, self.run)

    def _finish(self) -> None:
        moved_pages.settle(self.workspace, self.run)
        super()._finish()

    def _gaps(self, db: Db) -> Gaps:
        hosts = runs.largest_counters(db, self.run.id, known.DOUBTED)
        return Gaps(f"{count(len(hosts), 'host')} may be down" if hosts else "", is_incomplete=False)
