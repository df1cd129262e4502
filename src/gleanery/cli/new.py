"""The command that starts an ingest project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from gleanery.cli.options import Contact


def new(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder.")],
    region: Annotated[str | None, Argument(metavar="[REGION]", help="A region to add.")] = None,
    vendor: Annotated[str | None, Option(metavar="NAME", help="The vendor that the region extends.")] = None,
    schema: Annotated[str, Option(metavar="NAME", help="jail, licences, or a name for your own.")] = "jail",
    contact: Contact = None,
) -> None:
    """Start an ingest project, or add a region or a schema to one."""
    from gleanery.cli.terminal import err, say
    from gleanery.export.text_formats import shell_quote
    from gleanery.jobs.ingest.scaffold import scaffold

    # A project that exists keeps its own schema, unless the option names one.
    source = context.get_parameter_source("schema")
    is_given = source is not None and source.name != "DEFAULT"
    for path in scaffold(folder, region, vendor, schema if is_given else None, contact):
        say(err, f"Wrote {path}")
    if region:
        say(
            err,
            "Fill it in, and then: ",
            f"gleanery try {shell_quote(region.lower())} --project {shell_quote(folder)}",
        )
    else:
        say(err, f"Add a region with: gleanery new {shell_quote(folder)} REGION")
