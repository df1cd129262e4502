"""The sampling of pages for a server's client, who edits a draft over many requests."""

from pathlib import Path
from typing import Any, cast

from gleanery.engine.redirect_chains import last_hop
from gleanery.jobs import driver
from gleanery.jobs.scrape.handler import IS_A_FILE
from gleanery.jobs.scrape.learning.sampler import ANY_PAGE, Sampler
from gleanery.jobs.scrape.report import ScrapeReport
from gleanery.jobs.scrape.results import Result, newest, results
from gleanery.jobs.scrape.submission import Scrape
from gleanery.jobs.submission import ServerConfig
from gleanery.store import captures, requests, runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace


class KeptSampler(Sampler):
    """A sampler whose pages stay in a folder, for the next one on that folder.

    It fetches as a submitted scrape does, so only the server's operator can open a private address to it.
    `options` are keys of such a submission.
    """

    def __init__(self, folder: Path, server: ServerConfig, **options: Any) -> None:
        super().__init__(**options)
        self._folder, self._server = folder, server
        with Workspace(folder, create=True) as workspace:
            with workspace.store.read() as db:
                known = newest(db)
            for result in results(workspace, known):
                self._keep(workspace, result)

    def _scrape(self, urls: list[str]) -> ScrapeReport:
        order = Scrape(job="scrape", urls=urls, definitions=ANY_PAGE, **self.options)
        with Workspace(self._folder) as workspace:
            opener = order.prepare(workspace, self._server)
            with workspace.store.write() as db:
                run = opener(db)
                runs.set_managed(db, run.id, order.restrict(run.settings, self._server, is_scheduled=False))
                run = runs.get(db, run.id)
            return cast(ScrapeReport, driver.resume(workspace, run))

    def _capture_of(self, db: Db, result: Result) -> captures.StoredCapture | None:
        """Return a URL's capture even if it is no page, since a register may be a spreadsheet or a PDF."""
        if stored := super()._capture_of(db, result):
            return stored
        for entry in requests.for_url(db, result.url):
            last = last_hop(db, entry)
            for stored in captures.attempts_of(db, last.id, last.request.fingerprint):
                if stored.status == 200 and (stored.reason or IS_A_FILE).startswith(IS_A_FILE):
                    return stored
        return None
