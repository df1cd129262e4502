"""The commands that try and test the definitions of an ingest project."""

import contextlib
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gleanery.cli.ingest import HERE, Project, Proxy
from gleanery.cli.options import OUTPUT, Contact, Output, Regions, Run
from gleanery.model.errors import InputError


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
    ] = 2,
    contact: Contact = None,
    proxy: Proxy = None,
) -> None:
    """Try a region on a few pages, and show what each field matched.

    No record is written, and a page that fails is not tried again.
    """
    from gleanery.cli import screen
    from gleanery.cli.reports import ingest as reports
    from gleanery.cli.reports.trial import show_trial
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest import job, trial, upkeep
    from gleanery.jobs.ingest.definitions.project import Project as Definitions
    from gleanery.store.nights import State

    if offline and output is None:
        raise InputError("--offline reads recorded pages. Name their workspace with --output.")
    order = job.order_for(Definitions.open(project), [region], contact, proxy, new_run=True, limit=limit)
    order = replace(order, settings=replace(order.settings, attempts=1))  # somebody is waiting
    with contextlib.nullcontext(output) if output else tempfile.TemporaryDirectory() as folder:
        if not offline:
            with screen.watch(reports.describe) as show:
                job.carry_out(order, Path(folder), proxy, show, private=not output)
        with Workspace(Path(folder)) as workspace:
            with workspace.store.read() as db:
                night = upkeep.find_night(db, order.regions[0].code, None, (*upkeep.ENDED, State.TRIED))
            found = trial.try_out(workspace, night, order.regions[0])
    show_trial(found)
    raise typer.Exit(bool(found.problems))


def test(regions: Regions = None, project: Project = HERE, output: Output = OUTPUT, run: Run = None) -> None:
    """Tell what edited definitions would change in a past night.

    It reads the archived pages, writes nothing, and exits with 1 if the records would differ.
    """
    from gleanery.cli.screen import out, say
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest import trial, upkeep
    from gleanery.model.units import count

    differs = False
    with Workspace(output) as workspace:
        for region in upkeep.recorded(workspace, project, regions or (), run):
            with workspace.store.read() as db:
                night = upkeep.find_night(db, region.code, run)
            found = trial.compare(workspace, night, region)
            verdict = ("differs from", "yellow") if found.differences else ("the same as", "green")
            say(
                out,
                (region.code, "bold"),
                f": {count(found.records, 'record')}, ",
                verdict,
                f" run {night.run}.",
            )
            for difference in found.differences:
                say(out, f"  {difference}")
            differs |= bool(found.differences)
    raise typer.Exit(differs)
