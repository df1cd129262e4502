"""The command that learns a definition's broken parts again."""

from typing import Annotated

import typer
from typer import Argument

from gleanery.cli.options import Folder
from gleanery.model.errors import InputError
from gleanery.model.progress import log


def mend(
    folder: Folder,
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="A definition's file name or a region, if several are broken."),
    ] = None,
) -> None:
    """Repair a definition or a region after a site's redesign, from the archive.

    The whole mended definition goes to standard output, and what changed to standard error. No file is
    changed, and no request is made.
    """
    from gleanery.cli.reports import mend as reports
    from gleanery.cli.reports.regions import show_mended
    from gleanery.export.text_formats import shell_quote
    from gleanery.jobs.ingest.learning import mend as ingests
    from gleanery.jobs.mending import Mending
    from gleanery.jobs.scrape.learning import mend as scrapes
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        regions = ingests.regions(workspace)
        mendings: list[Mending] = (
            [] if name and name.lower() in regions else [*scrapes.mend(workspace, name or "")]
        )
        if regions and not (name and mendings):
            mendings += ingests.mend(workspace, name or "")
    if not mendings:
        raise InputError(
            f"{folder}: no definition has read a page here. Name the output folder of a scrape or an ingest."
        )
    broken = [mending for mending in mendings if mending.changes]
    if len(broken) > 1:
        commands = (f"gleanery mend {shell_quote(folder)} {shell_quote(one.name)}" for one in broken)
        raise InputError(f"{len(broken)} definitions are broken. Mend each in turn: {'; '.join(commands)}")
    chosen = (broken or [mending for mending in mendings if not mending.is_sure] or mendings)[0]
    print(chosen.text, flush=True)
    if isinstance(chosen, ingests.RegionMending):
        for other in (one for one in mendings if one is not chosen and not one.is_sure):
            log.warning(
                "%s is in doubt too. See: gleanery mend %s %s", other.name, shell_quote(folder), other.name
            )
        show_mended(chosen, folder)
    else:
        reports.show(chosen, [mending for mending in mendings if mending is not chosen])
    raise typer.Exit(not chosen.is_sure)
