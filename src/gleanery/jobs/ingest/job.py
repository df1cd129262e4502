"""An ingest from its arguments to its report."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from gleanery.engine import run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.inputs.access import Access
from gleanery.jobs.ingest import finalize, startup
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.stored_regions import StoredRegions
from gleanery.jobs.ingest.fetch.handler import IngestHandler, IngestPolicy
from gleanery.jobs.ingest.records import erasure
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.startup import IngestRequest
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.errors import InputError
from gleanery.model.progress import Progress, log
from gleanery.model.secrets import Secrets
from gleanery.model.units import count
from gleanery.runners import local, placement
from gleanery.store import captures, nights, queues, runs
from gleanery.store.database import Db
from gleanery.store.nights import State
from gleanery.workspace.folder import Workspace

Watcher = Callable[[Progress], None]


@dataclass(frozen=True, slots=True)
class Night:
    """How one region fared in one run. The numbers count records."""

    region: str
    run: int
    date: str
    state: str  # running, complete, incomplete, doubtful, failed or tried
    reasons: tuple[str, ...]  # why it is not complete, or lacks records although it is
    warnings: tuple[str, ...]
    seen: int
    added: int
    changed: int
    gone: int
    rejected: int
    held: int
    # By the text of a reason or a warning, the URL and the place of each record that it is about.
    sources: dict[str, list[str]] = field(default_factory=dict, hash=False)


def night_of(db: Db, night: nights.Night) -> Night:
    """Return a stored night as users get it."""
    said = night.summary
    reasons, warnings = tuple(said.get("reasons", ())), (*said.get("notices", ()), *said.get("warnings", ()))
    numbers = {name: said.get(name, 0) for name in ("seen", "added", "changed", "gone", "rejected", "held")}
    cited = said.get("sources", {})
    pages = captures.by_id(db, {capture for own in cited.values() for capture, _ in own})
    sources = {
        text: [f"{pages[capture].url} {place and f'({place})'}".strip() for capture, place in own]
        for text, own in cited.items()
    }
    state = night.state.value
    return Night(night.region, night.run, night.day, state, reasons, warnings, **numbers, sources=sources)


@dataclass(frozen=True, slots=True)
class IngestReport:
    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    nights: tuple[Night, ...]
    _folder: Path = field(repr=False)  # whatever the working folder becomes

    @property
    def ok(self) -> bool:
        return self.state == runs.State.DONE

    def records(self) -> Iterator[dict[str, Any]]:
        """Those of this run's regions, as `export` gives them."""
        with Workspace(self._folder) as workspace, workspace.store.read() as db:
            yield from RecordReader(workspace, db, [night.region for night in self.nights]).records()


def ingest(
    project: str | os.PathLike[str],
    output: str | os.PathLike[str] = "output",
    regions: str | Iterable[str] = (),
    *,
    contact: str | None = None,
    deadline: str | datetime | timedelta | None = None,
    new_run: bool = False,
    proxy: str | None = None,
    progress: Watcher | None = None,
) -> IngestReport:
    """Ingest a project's regions, or all of them, into a workspace.

    The same call again resumes a run that was interrupted or paused, and otherwise starts a new one.
    The pages are read in a child process, so this may be called inside a running event loop.
    """
    codes = [regions] if isinstance(regions, str) else list(regions)
    order = order_for(
        Project.open(Path(project)), codes, contact, proxy, startup.read_deadline(deadline), new_run=new_run
    )
    return carry_out(order, Path(output), proxy, progress)


def order_for(
    project: Project,
    codes: list[str],
    contact: str | None,
    proxy: str | None,
    deadline: float | None = None,
    *,
    new_run: bool,
    limit: int | None = None,
) -> IngestRequest:
    """With a `limit`, only a few pages are tried, and no record is written."""
    regions = startup.load(project, codes)
    asked = [str(project.folder.resolve()), sorted(one.code for one in regions) if codes else None, limit]
    config = {"asked": asked, "limit": limit, "access": Access(proxy=proxy).reference()}
    return IngestRequest(regions, startup.settings_for(project, regions, contact), config, deadline, new_run)


def carry_out(
    order: IngestRequest, output: Path, proxy: str | None, progress: Watcher | None, *, private: bool = False
) -> IngestReport:
    secrets = startup.secrets_for(order.regions, proxy)
    with Workspace(output, create=True, private=private) as workspace:
        while True:
            with workspace.store.write() as db:
                earlier = startup.unfinished(db, order)
                if not (left := _in_the_way(workspace, db, order, earlier)):
                    number = startup.open_run(workspace, db, order, earlier)
                    break
            _end_all(workspace, left, "a later run took its place")
        if earlier:
            log.info("run %s is resumed.", number)
        return _work(workspace, number, secrets, progress)


def resume(workspace: Workspace, run: runs.Run, progress: Watcher | None) -> IngestReport:
    """Carry on with a run from what the store holds."""
    secrets = assign(workspace, run).secrets
    workspace.attend(run.id)
    with workspace.store.write() as db:
        runs.set_state(db, run.id, runs.State.RUNNING)
    return _work(workspace, run.id, secrets, progress)


def assign(workspace: Workspace, run: runs.Run, secrets: Secrets | None = None) -> WorkerConfig:
    """A worker's part, from what the store holds."""
    with workspace.store.read() as db:
        catalogue = StoredRegions(db, every := nights.of_run(db, run.id))
    if secrets is None:
        waiting = (catalogue[night.region] for night in every if night.state is State.RUNNING)
        secrets = startup.secrets_for(waiting, Access.of_reference(run.id, run.config["access"]).proxy)
    handler = IngestHandler(catalogue, run.config["limit"])
    return WorkerConfig(workspace.folder.absolute(), run.id, handler, secrets, policy=IngestPolicy())


def stopped(workspace: Workspace, number: int) -> None:
    """End the nights of a run that was stopped while no command attended it."""
    with workspace.store.read() as db:
        left = [night for night in nights.running(db) if night.run == number]
    _end_all(workspace, left, "")
    erasure.sweep(workspace)


def clear_the_way(workspace: Workspace, codes: Collection[str]) -> set[str]:
    """End the nights that these regions were left in. Returns the regions that a command is still at."""
    with workspace.store.read() as db:
        others, attended = [n for n in nights.running(db) if n.region in codes], workspace.locked_runs()
        busy = attended | {
            run.id for run in runs.unfinished(db) if run.managed and run.state is runs.State.RUNNING
        }
    _end_all(workspace, [night for night in others if night.run not in busy], "a later run took its place")
    return {night.region for night in others if night.run in busy}


def _in_the_way(
    workspace: Workspace, db: Db, order: IngestRequest, earlier: runs.Run | None
) -> list[nights.Night]:
    """Other runs' unfinished nights in these regions. Nights are written in the order of their runs."""
    codes, attended = {one.code for one in order.regions}, workspace.locked_runs()
    others = [n for n in nights.running(db) if n.region in codes and not (earlier and n.run == earlier.id)]
    if busy := next((night for night in others if night.run in attended), None):
        raise InputError(
            f"{busy.region} is being ingested by run {busy.run}. Wait for it, or stop it with gleanery runs."
        )
    return others


@retry_while_unavailable
def _work(workspace: Workspace, number: int, secrets: Secrets, progress: Watcher | None) -> IngestReport:
    with workspace.store.read() as db:
        run = runs.get(db, number)

    def tick() -> bool:
        """End some nights, and say whether more may be waiting."""
        began = time.monotonic()
        while (more := finalize.finalize_next(workspace, run)) and time.monotonic() < began + local.TICK:
            pass
        if progress:
            progress(_progress(workspace, number))
        return more

    work = assign(workspace, run, secrets)
    while True:  # a session that expired last of all is started again after the workers have left
        placement.work(workspace, work, tick)
        while tick():
            pass
        with workspace.store.read() as db:
            if not (runs.may_go_on(db, number, time.time()) and queues.soonest(db, number)):
                state, left = runs.get(db, number).state, [n for n in nights.running(db) if n.run == number]
                break
    if state is not runs.State.PAUSED:
        _end_all(workspace, left, "its site keeps refusing requests")
        with workspace.store.write() as db:
            conclude(db, number)
    erasure.sweep(workspace)
    with workspace.store.read() as db:
        ended = tuple(night_of(db, night) for night in nights.of_run(db, number))
        return IngestReport(
            workspace.folder, number, runs.get(db, number).state.value, ended, workspace.folder.absolute()
        )


def _end_all(workspace: Workspace, left: list[nights.Night], otherwise: str) -> None:
    for night in left:
        with workspace.store.read() as db:
            run = runs.get(db, night.run)
        is_late = run.deadline is not None and run.deadline <= time.time()
        cut = (
            "the run was stopped"
            if run.state is runs.State.STOPPED
            else "the deadline passed"
            if is_late
            else otherwise
        )
        finalize.end(workspace, run, night, cut)
    for number in {night.run for night in left}:
        with workspace.store.write() as db:
            conclude(db, number)


def conclude(db: Db, number: int) -> None:
    """End a run whose nights all have, or bring its verdict up to date."""
    counts = nights.counts(db, number)
    if not counts[State.RUNNING] and runs.get(db, number).state is not runs.State.STOPPED:
        bad = sum(counts.values()) - counts[State.COMPLETE] - counts[State.TRIED]
        short = sum(
            night.state is State.COMPLETE and bool(night.summary["reasons"])
            for night in nights.of_run(db, number)
        )
        parts = [f"{count(bad, 'region')} not complete"] * bool(bad)
        parts += [f"{count(short, 'region')} with rejected records"] * bool(short)
        runs.set_state(db, number, runs.State.INCOMPLETE if parts else runs.State.DONE, ", ".join(parts))


def _progress(workspace: Workspace, run: int) -> Progress:
    with workspace.store.read() as db:
        counts = nights.counts(db, run)
        total, done = sum(counts.values()), counts[State.COMPLETE] + counts[State.TRIED]
        return run_status.progress(db, run, done, total - done - counts[State.RUNNING], total)
