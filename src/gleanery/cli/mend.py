"""The command that learns a definition's broken parts again."""

from typing import Annotated

import typer
from typer import Argument

from gleanery.cli.options import Folder
from gleanery.model.errors import InputError


def mend(
    folder: Folder,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A definition's file name, if several are broken.")
    ] = None,
) -> None:
    """Repair a definition after a site's redesign, from the archive.

    The whole mended definition goes to standard output, and what changed to standard error. No file is
    changed, and no request is made.
    """
    from gleanery.cli.reports import mend as reports
    from gleanery.export.text_formats import shell_quote
    from gleanery.jobs.scrape.learning import mend as scrapes
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        mendings = scrapes.mend(workspace, name or "")
    if not mendings:
        raise InputError(f"{folder}: no definition has read a page here. Name the output folder of a scrape.")
    broken = [mending for mending in mendings if mending.changes]
    if len(broken) > 1:
        commands = (f"gleanery mend {shell_quote(folder)} {shell_quote(one.name)}" for one in broken)
        raise InputError(f"{len(broken)} definitions are broken. Mend each in turn: {'; '.join(commands)}")
    chosen = (broken or [mending for mending in mendings if not mending.is_sure] or mendings)[0]
    print(chosen.text, flush=True)
    reports.show(chosen, [mending for mending in mendings if mending is not chosen])
    raise typer.Exit(not chosen.is_sure)
