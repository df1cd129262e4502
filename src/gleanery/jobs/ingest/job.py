"""The ingest job, and the execution of one of its runs."""

import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from gleanery.engine import run_status
from gleanery.export.options import Export
from gleanery.inputs.access import Access
from gleanery.jobs import watch
from gleanery.jobs.base import Execution, Job
from gleanery.jobs.ingest import finalize, startup
from gleanery.jobs.ingest.definitions.stored_regions import StoredRegions
from gleanery.jobs.ingest.fetch.handler import IngestHandler, IngestPolicy
from gleanery.jobs.ingest.phases import PhaseFiles
from gleanery.jobs.ingest.records import erasure, layouts
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.report import IngestProgress, IngestReport, night_of
from gleanery.jobs.watch import Watch
from gleanery.model.request import Json
from gleanery.model.secrets import Secrets
from gleanery.store import nights, queues, runs
from gleanery.store.database import Db
from gleanery.store.nights import WRITTEN, State
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace, disk_errors

if TYPE_CHECKING:
    from gleanery.jobs.submission import Submission


class IngestExecution(Execution[IngestReport]):
    """The execution of an ingest's run, which writes each region's night once all its pages are read.

    Without `secrets`, the secrets that the unfinished regions need are read from the environment.
    """

    def __init__(self, workspace: Workspace, run: Run, secrets: Secrets | None = None) -> None:
        with workspace.store.read() as db:
            regions = StoredRegions(db, of_run := nights.of_run(db, run.id))
        if secrets is None:
            unfinished = (regions[night.region] for night in of_run if night.state is State.RUNNING)
            secrets = startup.secrets_for(
                unfinished, Access.from_reference(run.id, run.config["access"]).proxy
            )
        self._of_workers, self._own_phase = PhaseFiles(workspace.scratch.absolute(), run.id), ""
        handler = IngestHandler(regions, run.config["limit"], progress=self._of_workers)
        super().__init__(workspace, run, handler, secrets, policy=IngestPolicy(regions, self._of_workers))

    def perform(self, fetch: Callable[[], None]) -> IngestReport:
        workspace, run = self.workspace, self.run.id
        while True:  # a region whose session has expired starts again, perhaps after the workers have left
            self._of_workers.clear()
            fetch()
            with workspace.store.read() as db:
                if not (runs.may_continue(db, run, time.time()) and queues.next_due(db, run)):
                    is_paused = runs.get(db, run).state is runs.State.PAUSED
                    break
        if not is_paused:
            finalize.end_run(workspace, run, "its site keeps refusing requests", self._show)
        erasure.finish_erasures(workspace)
        with workspace.store.read() as db:
            state = runs.get(db, run).state.value
            ended = tuple(night_of(db, night) for night in nights.of_run(db, run))
        return IngestReport(workspace.folder, run, state, ended, workspace.folder.absolute())

    def collect(self) -> bool:
        return finalize.finalize_next(self.workspace, self.run, self._show)

    def progress(self, db: Db) -> IngestProgress:
        counts = nights.counts(db, self.run.id)
        total, done = sum(counts.values()), counts[State.COMPLETE] + counts[State.TRIED]
        so_far = run_status.progress(db, self.run.id, done, total - done - counts[State.RUNNING], total)
        phases = tuple(filter(None, (self._own_phase, *self._of_workers.read())))
        return IngestProgress(**asdict(so_far), phases=phases)

    def _show(self, phase: str) -> None:
        """Report progress from within a night, which keeps the driver waiting, and stop if it would."""
        if (watched := watch.current.get()) and watched.stopping.is_set():
            raise watch.Stopped
        self._own_phase = phase
        try:
            if self.report_progress:
                self.report_progress()
        finally:
            self._own_phase = ""


class IngestJob(Job):
    """Follows public records from night to night."""

    name = startup.JOB

    def restore(self, workspace: Workspace, run: Run) -> IngestExecution:
        return IngestExecution(workspace, run)

    def export_type(self) -> type[Export]:
        from gleanery.jobs.ingest.exports.export import IngestExport

        return IngestExport

    def submission_type(self) -> "type[Submission]":
        from gleanery.jobs.ingest.submission import Ingest

        return Ingest

    def results(self, workspace: Workspace, run: Run, watch: Watch) -> Iterator[Json]:
        seen: set[str] = set()
        for _ in watch.polls():
            with workspace.store.read() as db:
                written = [night.region for night in nights.of_run(db, run.id) if night.state in WRITTEN]
            for region in written:
                if region not in seen:
                    seen.add(region)
                    yield from _records(workspace, region)

    def details(self, db: Db, run: Run) -> Json:
        of_run = nights.of_run(db, run.id)
        entities = list(layouts.load(db, [night.region for night in of_run])[0])
        return {"nights": [asdict(night_of(db, night)) for night in of_run], "entities": entities}

    def problems(self, db: Db, run: Run) -> Iterator[str]:
        for night in nights.of_run(db, run.id):
            if reasons := night.summary.get("reasons"):
                yield f"{night.region} is {night.state}: {'; '.join(reasons)}"

    def explain_unfollowed_link(self) -> str:
        return "the definition does not follow that link"

    def clean_up(self, workspace: Workspace, run: int) -> None:
        finalize.end_run(workspace, run, "")
        erasure.finish_erasures(workspace)


def _records(workspace: Workspace, region: str) -> Iterator[Json]:
    """Yield a region's records by way of a temporary file, so that a slow reader holds no transaction."""
    with disk_errors(workspace.scratch), tempfile.TemporaryFile(dir=workspace.scratch) as file:
        with workspace.store.read() as db:
            file.writelines(map(pickle.dumps, RecordReader(workspace, db, [region]).records()))
        file.seek(0)
        while file.peek(1):
            yield pickle.load(file)
