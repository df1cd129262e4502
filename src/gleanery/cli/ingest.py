"""The commands that run an ingest project, on the web or again on its archive."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gleanery.cli.options import MAX_RUNS, OUTPUT, Contact, Output, Regions, Run, fetching
from gleanery.model.errors import InputError

Project = Annotated[Path, Option("--project", "-p", metavar="DIR", help="The project's folder.")]
Proxy = Annotated[str | None, fetching(metavar="URL", help="A proxy for the regions that name none.")]

HERE = Path()


def ingest(
    regions: Regions = None,
    project: Project = HERE,
    output: Output = OUTPUT,
    deadline: Annotated[
        str | None,
        Option(
            metavar="WHEN",
            help="When to stop by this machine's clock, like 09:00, 8h or 2026-01-31T09:00. "
            "Unfinished regions end incomplete.",
        ),
    ] = None,
    new_run: Annotated[
        bool, Option("--new-run", help="Start afresh, and end an unfinished run of these regions.")
    ] = False,
    contact: Contact = None,
    proxy: Proxy = None,
) -> None:
    """Fetch public records, and keep their history from night to night.

    The same command again resumes an interrupted or paused run, and otherwise starts a new one.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import ingest as reports
    from gleanery.jobs.ingest import api
    from gleanery.runners import worker_process

    worker_process.prefork()
    with terminal.watch(reports.describe) as show:
        report = api.ingest(
            project,
            output,
            regions or (),
            contact=contact,
            deadline=deadline,
            new_run=new_run,
            proxy=proxy,
            progress=show,
        )
    reports.show(report)
    raise typer.Exit(not report.ok)


def redo(
    regions: Regions = None,
    project: Project = HERE,
    output: Output = OUTPUT,
    run: Run = None,
    from_run: Annotated[
        int | None, Option(metavar="N", min=1, max=MAX_RUNS, help="This run and all later ones.")
    ] = None,
) -> None:
    """Extract past nights again from the archive, to correct history."""
    from gleanery.cli.reports.nights import show_nights
    from gleanery.cli.terminal import err
    from gleanery.jobs.ingest import corrections
    from gleanery.jobs.ingest.records import erasure
    from gleanery.workspace.folder import Workspace

    if run and from_run:
        raise InputError("--run and --from-run both choose the runs. Give one.")
    with Workspace(output) as workspace:
        redone = [
            corrections.redo(workspace, region, run, from_run)
            for region in corrections.recorded_regions(workspace, project, regions or (), run)
        ]
        erasure.finish_erasures(workspace)
    show_nights(err, [night for written, _ in redone for night in written], output, dated=True)
    raise typer.Exit(not all(is_all and written and not written[0].reasons for written, is_all in redone))
