"""What commands that serve every job need to know of each."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gleanery.engine import run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.export.options import ExportOptions
from gleanery.inputs.suggestions import suggest
from gleanery.model.errors import InputError
from gleanery.model.progress import Progress, log
from gleanery.store.runs import Run, State
from gleanery.workspace.folder import Workspace
from gleanery.workspace.location import LOCATION_FILE, STORE_FILE

# An export's options that only one job has.
_OPTIONS = {
    "ingest": ("regions", "as_of", "changes", "since", "present", "entity", "private"),
    "archive": ("archive", "base_url"),
}


class Job(NamedTuple):
    resume: Callable[[Workspace, Run, Callable[[Progress], None]], Any]  # gives its report
    assign: Callable[[Workspace, Run], WorkerConfig]
    formats: Sequence[str]  # the first is the default
    export: Callable[[Workspace, ExportOptions], None]
    endings: Mapping[str, str] = {}  # of files, where they do not name their format
    explain: Callable[[Run, str], str] = lambda run, state: ""  # a queue's state, in words
    stopped: Callable[[Workspace, int], None] = lambda workspace, run: None  # while no command attended it


def job(name: str) -> Job:
    """Each is imported when it is first needed, as all four would double the start of a command."""
    return JOBS[name]()


def _scrape() -> Job:
    from gleanery.jobs.scrape import export, job

    return Job(job.resume, job.assign, export.FORMATS, export.export)


def _crawl() -> Job:
    from gleanery.jobs.crawl import export, job

    return Job(job.resume, job.assign, export.FORMATS, export.export, explain=job.explain)


def _ingest() -> Job:
    from gleanery.jobs.ingest import job
    from gleanery.jobs.ingest.exports import export

    endings = {"db": "sqlite", "sqlite3": "sqlite"}
    return Job(job.resume, job.assign, export.FORMATS, export.export, endings, stopped=job.stopped)


def _archive() -> Job:
    from gleanery.jobs.archive import job
    from gleanery.jobs.archive.exports import export

    return Job(job.resume, job.assign, export.FORMATS, export.export, export.ENDINGS)


JOBS = {"scrape": _scrape, "crawl": _crawl, "ingest": _ingest, "archive": _archive}


def halt(workspace: Workspace, number: int | None, state: State) -> Run:
    """Pause or stop a run. If no command is there to wind a stopped one up, do that too."""
    run = run_status.halt(workspace, number, state)
    if state is State.STOPPED and run.id not in workspace.locked_runs():
        job(run.job).stopped(workspace, run.id)
    return run


def export(
    workspace: Workspace,
    name: str | None,
    number: int | None,
    form: str | None,
    file: Path | None,
    **choices: Any,
) -> None:
    """Without a format, the file's name decides."""
    every = run_status.statuses(workspace)
    fitting = [one for one in every if name in (None, one.run.job) and number in (None, one.run.id)]
    if not fitting:
        asked = " ".join(filter(None, (name, "run", "" if number is None else str(number))))
        raise InputError(f"{workspace.folder}: holds no {asked}. See what it holds with gleanery runs.")
    if len(jobs := sorted({one.run.job for one in fitting})) > 1:
        raise InputError(
            f"{workspace.folder}: holds several jobs ({', '.join(jobs)}). Choose one with --job."
        )
    place, own = file.resolve() if file else None, workspace.folder.resolve()
    if place and (
        place.is_relative_to(own / "warc")
        or (place.parent == own and place.name.startswith((STORE_FILE, LOCATION_FILE)))
    ):
        raise InputError(f"{file}: is part of the workspace itself. Name another file.")
    kind, last = job(jobs[0]), fitting[-1]
    by_name = file.name.lower().removesuffix(".gz").rpartition(".")[2] if file else ""
    by_name = kind.endings.get(by_name, by_name)
    if by_name in ("zst", "xz", "bz2"):
        raise InputError(f"{file}: would not be packed as its name says. Name it .gz, or use a pipe.")
    if file and file.suffix and not form and by_name not in (*kind.formats, "ndjson"):
        log.warning("%s: its name tells no format, so it is written as %s.", file, kind.formats[0])
    form = (form or (by_name if by_name in kind.formats else kind.formats[0])).lower()
    if form not in kind.formats:
        raise InputError(f"this {jobs[0]} has no format {form!r}. {suggest(form, kind.formats)}")
    order = ExportOptions(form, file, number, last.run.id, **choices)
    plain = ExportOptions(form, file, number, last.run.id)
    for other in _OPTIONS.keys() - jobs:
        if any(getattr(order, option) != getattr(plain, option) for option in _OPTIONS[other]):
            raise InputError(f"one of these options is only for {other}, and this is a run of {jobs[0]}.")
    if last.run.state is not State.DONE and not order.archive:
        log.warning(
            "run %s is %s%s.", last.run.id, last.state, f": {last.run.reason}" if last.run.reason else ""
        )
    kind.export(workspace, order)
