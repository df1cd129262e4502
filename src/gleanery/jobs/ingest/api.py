"""`gleanery.ingest`, which loads a project, opens a run and executes it."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from gleanery.jobs import driver
from gleanery.jobs.ingest import finalize, startup
from gleanery.jobs.ingest.definitions.dict_project import DictProject
from gleanery.jobs.ingest.definitions.project import REGIONS, Project
from gleanery.jobs.ingest.job import IngestExecution
from gleanery.jobs.ingest.report import IngestReport
from gleanery.jobs.ingest.startup import IngestRequest
from gleanery.model.errors import InputError
from gleanery.model.progress import Progress, log
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

OnProgress = Callable[[Progress], None] | None


def ingest(
    project: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str] = "output",
    regions: str | Iterable[str] = (),
    *,
    contact: str | None = None,
    deadline: str | datetime | timedelta | None = None,
    new_run: bool = False,
    proxy: str | None = None,
    progress: OnProgress = None,
) -> IngestReport:
    """Ingest a project's regions, or all of them, into a workspace.

    `project` is a folder, or a dict of the keys of `project.yaml` with `regions`, which has each by name.
    The same call again resumes a run that was interrupted or paused, and otherwise starts a new one.
    The pages are read in a child process, so this may be called inside a running event loop.
    """
    codes = [regions] if isinstance(regions, str) else list(regions)
    source = DictProject(project) if isinstance(project, Mapping) else Project.open(Path(project))
    with source.naming_keys() if isinstance(source, DictProject) else contextlib.nullcontext():
        request = startup.request_for(
            source, codes, contact, proxy, startup.read_deadline(deadline), new_run=new_run
        )
    if isinstance(source, DictProject):  # With no folder, its regions tell which run it is to resume.
        request.config["asked"][0] = sorted(source.names(REGIONS))
    return ingest_with(request, Path(output), proxy, progress)


def ingest_with(
    request: IngestRequest,
    output: Path,
    proxy: str | None,
    progress: OnProgress,
    *,
    force_sqlite: bool = False,
) -> IngestReport:
    """Ingest regions that are loaded already. With `force_sqlite`, --store is ignored."""
    secrets = startup.secrets_for(request.regions, proxy)
    with Workspace(output, create=True, force_sqlite=force_sqlite) as workspace:
        with workspace.store.read() as db:
            abandoned = _abandoned_nights(workspace, db, request, startup.unfinished_run(db, request))
        finalize.end_nights(workspace, abandoned, finalize.REPLACED)

        def open_run(db: Db) -> runs.Run:
            earlier = startup.unfinished_run(db, request)
            if begun := _abandoned_nights(workspace, db, request, earlier):
                raise InputError(
                    f"run {begun[0].run} has just begun {begun[0].region}. Run this command again."
                )
            if earlier:
                log.info("run %s is resumed.", earlier.id)
            return startup.open_run(db, request, earlier)

        run = driver.start(workspace, open_run)
        return driver.execute(IngestExecution(workspace, run, secrets), progress)


def _abandoned_nights(
    workspace: Workspace, db: Db, request: IngestRequest, earlier: runs.Run | None
) -> list[nights.Night]:
    """Return other runs' unfinished nights in these regions. Raise InputError if one is being worked on.

    They must end first, since a region's nights are written in the order of their runs.
    """
    codes, locked = {region.code for region in request.regions}, workspace.locked_runs()
    others = [n for n in nights.running(db) if n.region in codes and not (earlier and n.run == earlier.id)]
    if busy := next((night for night in others if night.run in locked), None):
        raise InputError(
            f"{busy.region} is being ingested by run {busy.run}. Wait for it, or stop it with gleanery runs."
        )
    return others
