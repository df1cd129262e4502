"""The command that starts an ingest project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gleanery.cli.options import Contact


def new(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder.")],
    region: Annotated[str | None, Argument(metavar="[REGION]", help="A region to add.")] = None,
    vendor: Annotated[str | None, Option(metavar="NAME", help="The vendor that the region extends.")] = None,
    schema: Annotated[
        str | None,
        Option(
            metavar="NAME", help="jail (for a new project, the default), licences, or a name for your own."
        ),
    ] = None,
    contact: Contact = None,
) -> None:
    """Start an ingest project, or add a region or a schema to one."""
    from gleanery.cli.screen import err, say
    from gleanery.jobs.ingest.scaffold import scaffold
    from gleanery.model.formats import shell

    for path in scaffold(folder, region, vendor, schema, contact):
        say(err, f"Wrote {path}")
    if region:
        say(err, f"Fill it in, and then: gleanery try {shell(region.lower())} --project {shell(folder)}")
    else:
        say(err, f"Add a region with: gleanery new {shell(folder)} REGION")
