"""The commands that read or correct ingested records."""

from typing import Annotated

from typer import Argument, Option

from gleanery.cli.options import Folder, Regions, Run
from gleanery.model.errors import InputError

RECORD_HELP = "An id, or FIELD=VALUE."


def nights(folder: Folder, regions: Regions = None) -> None:
    """Show how each region's last night ended, and why.

    For regions that are named, it shows all their nights, with the URL of each rejected record.
    """
    from gleanery.cli.reports.nights import show_nights
    from gleanery.cli.terminal import out
    from gleanery.jobs.ingest import corrections
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        show_nights(
            out, corrections.list_nights(workspace, regions or ()), folder, dated=True, in_full=bool(regions)
        )


def accept(
    folder: Folder,
    regions: Annotated[list[str], Argument(metavar="REGION...", help="Whose night.")],
    run: Run = None,
) -> None:
    """Write a night whose values were in doubt."""
    from gleanery.cli.reports.nights import show_nights
    from gleanery.cli.terminal import err
    from gleanery.jobs.ingest import corrections
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        show_nights(err, corrections.accept(workspace, regions, run), folder, dated=True)


def review(
    folder: Folder,
    match: Annotated[str | None, Argument(metavar="[MATCH]", help="The held match to settle.")] = None,
    same_as: Annotated[str | None, Option(metavar="ID", help="It is this record.")] = None,
    new: Annotated[bool, Option("--new", help="It is none of its candidates.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take the decision back, and hold the match again.")] = False,
    decided: Annotated[bool, Option("--decided", help="List the decisions that were made.")] = False,
) -> None:
    """List the matches that are held for review, or settle one."""
    from gleanery.cli.reports.reviews import show_decisions, show_reviews
    from gleanery.cli.terminal import err, say
    from gleanery.jobs.ingest import corrections
    from gleanery.workspace.folder import Workspace

    decisions = sum([bool(same_as), new, undo])
    if decisions != (1 if match else 0) or (match and decided):
        raise InputError("to settle a match, name it and give either --same-as ID or --new, or else --undo.")
    with Workspace(folder) as workspace:
        if decided:
            show_decisions(workspace)
        elif not match:
            show_reviews(workspace)
        elif undo:
            corrections.undo(workspace, match)
            say(err, f"The decision about {match} is undone.")
        elif (record := corrections.decide(workspace, match, same_as)).is_held:
            say(err, f"{match} is the same as {record.id}, and is written once that is decided too.")
        else:
            say(err, f"{match} is now record {record.id}.")


def history(folder: Folder, record: Annotated[str, Argument(metavar="RECORD", help=RECORD_HELP)]) -> None:
    """Show every change to one record, with the evidence for each."""
    from gleanery.cli.reports.history import show_history
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        show_history(workspace, record)
