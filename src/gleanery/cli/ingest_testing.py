"""The commands that try and test the definitions of an ingest project."""

import contextlib
import functools
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gleanery.cli.ingest import HERE, Project, Proxy
from gleanery.cli.options import OUTPUT, Contact, Output, Regions, Run
from gleanery.model.errors import InputError

if TYPE_CHECKING:
    from gleanery.jobs.ingest.definitions.region import Region
    from gleanery.workspace.folder import Workspace

DEFAULT_LIMIT = 2  # how many links of a kind are followed from each page, in a trial and in a saved case

_saving = functools.partial(Option, rich_help_panel="Saving a test case")


def try_(
    region: Annotated[str, Argument(metavar="REGION", help="Which region.")],
    project: Project = HERE,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="A workspace to keep the pages in.")
    ] = None,
    offline: Annotated[
        bool, Option("--offline", help="Use the workspace's last pages, with no request.")
    ] = False,
    limit: Annotated[
        int, Option(metavar="N", min=1, help="How many pages of a kind to follow from each.")
    ] = DEFAULT_LIMIT,
    save: Annotated[
        str | None,
        Option(metavar="NAME", help="Save the pages and their records in the project, as a test case."),
    ] = None,
    contact: Contact = None,
    proxy: Proxy = None,
) -> None:
    """Try a region on a few pages, and show what each field matched.

    No record is written, and a page that fails is not tried again.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import cases as case_reports
    from gleanery.cli.reports import ingest as reports
    from gleanery.cli.reports.field_matches import show_trial
    from gleanery.jobs.ingest import api, corrections, dry_run, startup
    from gleanery.jobs.ingest.cases import case, saver
    from gleanery.jobs.ingest.definitions.project import Project as Definitions
    from gleanery.store.nights import State
    from gleanery.workspace.folder import Workspace

    if offline and output is None:
        raise InputError("--offline reads recorded pages. Name their workspace with --output.")
    definitions = Definitions.open(project)
    request = startup.request_for(definitions, [region], contact, proxy, new_run=True, limit=limit)
    # The user is waiting, so nothing is retried.
    request = replace(request, settings=replace(request.settings, attempts=1))
    (chosen,) = request.regions
    destination = None if save is None else case.new_folder(project, chosen.code, save)
    with contextlib.nullcontext(output) if output else tempfile.TemporaryDirectory() as folder:
        if not offline:
            with terminal.watch(reports.describe) as show:
                api.ingest_with(request, Path(folder), proxy, show, force_sqlite=not output)
        with Workspace(Path(folder)) as workspace:
            with workspace.store.read() as db:
                night = corrections.find_night(db, chosen.code, None, (*corrections.ENDED, State.TRIED))
            trial = dry_run.try_out(workspace, night, chosen)
            show_trial(trial)
            if destination:
                saved = saver.save_case(workspace, night, definitions, chosen, destination, limit)
                case_reports.show_saved(saved)
                case_reports.warn_of_personal_data()
    raise typer.Exit(bool(trial.problems))


def test(
    context: typer.Context,
    regions: Regions = None,
    project: Project = HERE,
    output: Output = OUTPUT,
    run: Run = None,
    cases: Annotated[
        bool, Option("--cases", help="Run only the project's test cases, even if there is a workspace.")
    ] = False,
    accept: Annotated[
        bool,
        Option("--accept", help="Run the test cases, and expect from now on the records that they give."),
    ] = False,
    save: Annotated[
        str | None, _saving(metavar="NAME", help="Save a night's pages and records as a case of this name.")
    ] = None,
    limit: Annotated[
        int | None,
        _saving(
            metavar="N", min=1, help=f"How many pages of a kind to follow from each, if not {DEFAULT_LIMIT}."
        ),
    ] = None,
    page: Annotated[
        list[str] | None,
        _saving(metavar="URL", help="Save this page and those that lead to it, and no others."),
    ] = None,
) -> None:
    """Test definitions on saved pages, with no request.

    It runs the test cases in the project's tests folder. If there is a workspace, it also tells what
    the definitions would change in each region's last night; with --output or --run, it does
    only that. It exits with 1 if any record differs, or if the project has cases and a region has none.
    """
    from gleanery.jobs.ingest import corrections
    from gleanery.workspace.folder import Workspace

    source = context.get_parameter_source("output")
    names_night = run is not None or (source is not None and source.name != "DEFAULT")
    if (cases or accept) and (names_night or save is not None):
        raise InputError("--cases and --accept read no workspace. Leave out --output, --run and --save.")
    if save is None and (limit or page):
        raise InputError("--limit and --page choose the pages of a new case. Name it with --save.")
    codes = regions or []
    if save is not None:
        with Workspace(output) as workspace:
            status = _save_cases(workspace, project, codes, run, save, limit, page or [])
    elif cases or accept:
        status = _run_cases(project, codes, accept=accept)
    elif not names_night and _has_cases(project):
        status = max(_run_cases(project, codes), _compare_last_nights(project, codes))
    elif not names_night and not _is_workspace(OUTPUT):
        raise InputError(
            f"nothing was tested: {project / 'tests'} holds no test case, and {OUTPUT} is not a workspace. "
            "Save a case with gleanery try REGION --save NAME, or name a workspace with --output."
        )
    else:
        with Workspace(output) as workspace:
            status = _compare_nights(
                workspace, corrections.recorded_regions(workspace, project, codes, run), run
            )
    raise typer.Exit(status)


def _has_cases(project: Path) -> bool:
    from gleanery.jobs.ingest.cases.case import find_cases

    return bool(find_cases(project))


def _is_workspace(folder: Path) -> bool:
    from gleanery.workspace.location import LOCATION_FILE, STORE_FILE

    return (folder / STORE_FILE).is_file() or (folder / LOCATION_FILE).is_file()


def _run_cases(project: Path, codes: list[str], *, accept: bool = False) -> int:
    """Run the project's test cases, and return the exit status."""
    from gleanery.cli.reports.cases import show_verdicts
    from gleanery.jobs.ingest.cases.runner import Status, run_cases
    from gleanery.jobs.ingest.definitions.project import Project as Definitions

    counts = show_verdicts(run_cases(Definitions.open(project), codes, accept=accept))
    return 2 if counts[Status.BROKEN] else int(bool(counts[Status.FAILED] or counts[Status.UNTESTED]))


def _compare_last_nights(project: Path, codes: list[str]) -> int:
    """Compare each region that has a night in the default workspace, and return the exit status."""
    from gleanery.jobs.ingest import corrections
    from gleanery.jobs.ingest.definitions.project import Project as Definitions
    from gleanery.store import nights
    from gleanery.workspace.folder import Workspace

    if not _is_workspace(OUTPUT):
        return 0
    with Workspace(OUTPUT) as workspace:
        with workspace.store.read() as db:
            chosen = Definitions.open(project).choose(codes)
            with_nights = [code for code in chosen if nights.last(db, code, corrections.ENDED)]
        return _compare_nights(
            workspace,
            corrections.recorded_regions(workspace, project, with_nights, None) if with_nights else [],
            None,
        )


def _compare_nights(workspace: "Workspace", regions: "list[Region]", run: int | None) -> int:
    """Show what the definitions would change in a night of each region, and return the exit status."""
    from gleanery.cli.terminal import out, say
    from gleanery.jobs.ingest import corrections, dry_run
    from gleanery.model.units import count

    differs = False
    for region in regions:
        with workspace.store.read() as db:
            night = corrections.find_night(db, region.code, run)
        comparison = dry_run.compare(workspace, night, region)
        verdict = ("differs from", "yellow") if comparison.differences else ("the same as", "green")
        say(
            out,
            (region.code, "bold"),
            f": {count(comparison.records, 'record')}, ",
            verdict,
            f" run {night.run}.",
        )
        for difference in comparison.differences:
            say(out, f"  {difference}")
        differs |= bool(comparison.differences)
    return int(differs)


def _save_cases(
    workspace: "Workspace",
    project: Path,
    codes: list[str],
    run: int | None,
    name: str,
    limit: int | None,
    pages: list[str],
) -> int:
    """Save a case for each region, and return the exit status. One that fails does not stop the others."""
    from gleanery.cli.reports import cases as reports
    from gleanery.inputs.urllist import parse_url
    from gleanery.jobs.ingest import corrections
    from gleanery.jobs.ingest.cases import case, saver
    from gleanery.jobs.ingest.definitions.project import Project as Definitions
    from gleanery.model.progress import log
    from gleanery.store.nights import State

    definitions = Definitions.open(project)
    regions = corrections.recorded_regions(workspace, project, codes, run)
    wanted = [parse_url(page) for page in pages]
    limit = limit or (None if pages else DEFAULT_LIMIT)
    failures = 0
    for region in regions:
        try:
            folder = case.new_folder(project, region.code, name)
            with workspace.store.read() as db:
                night = corrections.find_night(db, region.code, run, (*corrections.ENDED, State.TRIED))
            reports.show_saved(saver.save_case(workspace, night, definitions, region, folder, limit, wanted))
        except InputError as error:
            log.error("%s", error)
            failures += 1
    if failures < len(regions):
        reports.warn_of_personal_data()
    return 2 if failures else 0
