"""The command that erases a person from a workspace."""

from typing import Annotated

from typer import Argument, Exit

from gleanery.cli.options import Folder
from gleanery.cli.records import RECORD_HELP


def erase(
    folder: Folder,
    records: Annotated[list[str], Argument(metavar="RECORD...", help=RECORD_HELP)],
) -> None:
    """Erase a person for good, with every capture that names them."""
    from gleanery.cli.terminal import err, say
    from gleanery.jobs.ingest.records import erasure, erasure_targets
    from gleanery.model.units import count
    from gleanery.store.records import State
    from gleanery.workspace import erasure_status
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        with workspace.store.read() as db:
            chosen, hashes = erasure_targets.choose(workspace, db, records)
            regions = {record.region for record in chosen}
            was_unfinished = bool(erasure_status.find(workspace, db, regions))
        try:
            erased = erasure.erase(workspace, chosen, hashes)
        except KeyboardInterrupt:
            say(err, "The erasure is unfinished. Run the same command again.")
            raise
        with workspace.store.read() as db:
            is_unfinished = bool(erasure_status.find(workspace, db, regions))
    ids = ", ".join(record.id for record in chosen)
    if is_unfinished:
        command = erasure_status.erase_command(workspace, (record.id for record in chosen))
        say(
            err,
            f"The erasure of {ids} is unfinished. No export has them now, but see above for what is left.",
        )
        say(err, f"Then finish it with: {command}")
        raise Exit(1)
    if any(record.state != State.ERASED for record in chosen):
        outcome = f"Erased {ids} and {count(erased, 'capture')}."
    elif was_unfinished or erased:
        outcome = f"Finished erasing {ids}" + (f" and {count(erased, 'more capture')}." if erased else ".")
    else:
        outcome = f"Already erased: {ids}. A new search found nothing more."
    say(err, f"{outcome} Later runs count them and keep nothing of them.")
    say(err, "Copies and exports that you made earlier are not changed.")
