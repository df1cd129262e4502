"""The command that erases a person from a workspace."""

from typing import Annotated

from typer import Argument

from gleanery.cli.options import Folder
from gleanery.cli.records import RECORD


def erase(
    folder: Folder,
    records: Annotated[list[str], Argument(metavar="RECORD...", help=RECORD)],
) -> None:
    """Erase a person for good, with every capture that names them."""
    from gleanery.cli.screen import err, say
    from gleanery.engine.workspace import Workspace
    from gleanery.jobs.ingest.records import erasing
    from gleanery.jobs.ingest.records.showing import Shelf
    from gleanery.model.units import count

    with Workspace(folder) as workspace:
        with workspace.store.read() as db:
            chosen = list(map(Shelf(workspace, db).find, records))
        erased = erasing.erase(workspace, chosen)
    ids = ", ".join(record.id for record in chosen)
    say(err, f"Erased {ids} and {count(erased, 'capture')}. Later runs count them and keep nothing of them.")
    say(err, "Copies and exports that you made earlier are not changed.")
