"""The commands that read or correct ingested records."""

from typing import Annotated

from typer import Argument, Option

from gleanery.cli.options import Folder, Regions, Run
from gleanery.model.errors import InputError

RECORD = "An id, or FIELD=VALUE."


def nights(folder: Folder, regions: Regions = None) -> None:
    """Show how each region's last night ended, and why.

    For regions that are named, it shows all their nights.
    """
    from gleanery.cli.reports.nights import show_nights
    from gleanery.cli.screen import out
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest import upkeep
    from gleanery.jobs.ingest.job import night_of

    with Workspace(folder) as workspace:
        show_nights(out, list(map(night_of, upkeep.listed(workspace, regions or ()))), folder, dated=True)


def accept(
    folder: Folder,
    regions: Annotated[list[str], Argument(metavar="REGION...", help="Whose night.")],
    run: Run = None,
) -> None:
    """Write a night whose values were in doubt."""
    from gleanery.cli.reports.nights import show_nights
    from gleanery.cli.screen import err
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest import upkeep
    from gleanery.jobs.ingest.job import night_of

    with Workspace(folder) as workspace:
        show_nights(err, list(map(night_of, upkeep.accept(workspace, regions, run))), folder, dated=True)


def review(
    folder: Folder,
    match: Annotated[str | None, Argument(metavar="[MATCH]", help="The held match to settle.")] = None,
    same_as: Annotated[str | None, Option(metavar="ID", help="It is this record.")] = None,
    new: Annotated[bool, Option("--new", help="It is none of its candidates.")] = False,
) -> None:
    """List the matches that are held for review, or settle one."""
    from gleanery.cli.reports.reviews import show_reviews
    from gleanery.cli.screen import err, say
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest import upkeep

    if bool(same_as) + new != bool(match):
        raise InputError("to settle a match, name it and give either --same-as ID or --new.")
    with Workspace(folder) as workspace:
        if match:
            say(err, f"{match} is now record {upkeep.decide(workspace, match, same_as)}.")
        else:
            show_reviews(workspace)


def history(folder: Folder, record: Annotated[str, Argument(metavar="RECORD", help=RECORD)]) -> None:
    """Show every change to one record, with the evidence for each."""
    from gleanery.cli.reports.history import show_history
    from gleanery.engine.workspace import Workspace

    with Workspace(folder) as workspace:
        show_history(workspace, record)
