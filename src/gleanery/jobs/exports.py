"""An export of any job's results: the choice of the run and the format, and the check of the options."""

import dataclasses
from pathlib import Path
from typing import Any

from gleanery.engine import run_status
from gleanery.export.options import Export
from gleanery.inputs.suggestions import suggest
from gleanery.jobs import registry
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.workspace.folder import Workspace
from gleanery.workspace.location import LOCATION_FILE, STORE_FILE

# Programs may give these to any job, since the first release let them, so they are a warning and no error.
_TOLERATED = ("drop_duplicates", "include_reserved")


def export(
    workspace: Workspace,
    job: str | None,
    run: int | None,
    format_name: str | None,
    file: Path | None,
    **options: Any,
) -> None:
    """Write the results of a run, or of a job's runs, to a file or to standard output.

    Without a format, the file's suffix decides. `options` are the job's own, named after their flags.
    One that is None or False counts as not given.
    """
    statuses = run_status.statuses(workspace)
    newest = _newest_run(workspace, statuses, job, run)
    _refuse_own_file(workspace, file)
    export_type = registry.job(name := newest.run.job).export_type()
    chosen = _format(export_type, name, format_name, file)
    given = {key: value for key, value in options.items() if value not in (None, False)}
    own = _own_options(export_type, name, given)
    asked = export_type(chosen, file, run, newest.run.id, **own)
    expected = asked.expected_runs(workspace)
    for one in statuses:
        if one.run.id in expected and one.state != "done":
            log.warning("run %s is %s.", one.run.id, ": ".join(filter(None, (one.state, one.run.reason))))
    asked.write(workspace)


def _newest_run(
    workspace: Workspace, every: list[run_status.RunStatus], job: str | None, run: int | None
) -> run_status.RunStatus:
    if job is not None:
        job = registry.job(job.lower()).name
    fitting = [one for one in every if job in (None, one.run.job) and run in (None, one.run.id)]
    if not fitting:
        asked = " ".join(filter(None, (job, "run", "" if run is None else str(run))))
        raise InputError(f"{workspace.folder}: holds no {asked}. See what it holds with gleanery runs.")
    if len(jobs := sorted({one.run.job for one in fitting})) > 1:
        raise InputError(
            f"{workspace.folder}: holds several jobs ({', '.join(jobs)}). Choose one with --job."
        )
    return fitting[-1]


def _refuse_own_file(workspace: Workspace, file: Path | None) -> None:
    if file is None:
        return
    path, folder = file.resolve(), workspace.folder.resolve()
    is_store = path.parent == folder and path.name.startswith((STORE_FILE, LOCATION_FILE))
    if is_store or path.is_relative_to(folder / "warc"):
        raise InputError(f"{file}: is part of the workspace itself. Name another file.")


def _format(export_type: type[Export], job: str, asked: str | None, file: Path | None) -> str:
    formats = export_type.formats
    suffix = file.name.lower().removesuffix(".gz").rpartition(".")[2] if file else ""
    if suffix in ("zst", "xz", "bz2"):
        raise InputError(f"{file}: would not be packed as its name says. Name it .gz, or use a pipe.")
    if asked:
        if asked.lower() not in formats:
            raise InputError(f"this {job} has no format {asked.lower()!r}. {suggest(asked.lower(), formats)}")
        return asked.lower()
    if (named := export_type.suffixes.get(suffix, suffix)) in formats:
        return named
    if file and file.suffix and suffix != "ndjson":
        log.warning("%s: its name tells no format, so it is written as %s.", file, formats[0])
    return formats[0]


def _own_options(export_type: type[Export], job: str, given: dict[str, Any]) -> dict[str, Any]:
    known = {field.name for field in dataclasses.fields(export_type)}
    for name in sorted(given.keys() - known):
        problem = f"--{name.replace('_', '-')} is not an option for this {job}"
        if name not in _TOLERATED:
            raise InputError(f"{problem}. Leave it out, or choose another job's run with --job.")
        log.warning("%s, and is ignored.", problem)
    return {name: value for name, value in given.items() if name in known}
