"""The command line, a thin layer over the jobs. Commands import what they need, so that help is quick."""

import gc
import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from gleanery.cli import (
    archive,
    check,
    cluster,
    crawl,
    demo,
    erase,
    ingest,
    ingest_testing,
    learn,
    mend,
    new,
    records,
    scrape,
    search,
    serve,
    workspace,
)
from gleanery.cli.helptext import Command, Group
from gleanery.cli.options import with_flags
from gleanery.model.errors import GleaneryError, InputError
from gleanery.model.version import VERSION

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
# The commands are grouped by which of --store, --segments and --cluster they take.
for flags, commands in (
    ((), (demo.demo, learn.learn)),
    (
        ("store", "segments", "cluster"),
        (scrape.scrape, crawl.crawl, ingest.ingest, archive.archive, serve.serve),
    ),
    (("store", "cluster"), (workspace.runs,)),
    (("store",), (mend.mend,)),
    (("store",), (serve.tokens, workspace.export, workspace.why, workspace.verify)),
    ((), (check.check, check.schema, new.new)),
    (("store",), (ingest_testing.try_, ingest_testing.test, ingest.redo)),
    (("store",), (records.nights, records.accept, records.review, records.history, erase.erase)),
    ((), (archive.spec,)),
    (("store",), (archive.archives, archive.replay, archive.diff, archive.deposit, cluster.worker)),
    (("store",), (search.search, archive.regroup, archive.remove, archive.purge)),
    (("store", "segments"), (cluster.move,)),
    ((), (cluster.cluster,)),
):
    for command in commands:
        app.command(command.__name__.removesuffix("_"), cls=Command)(with_flags(command, *flags))


def _version(asked: bool) -> None:
    if asked:
        print(f"gleanery {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """A polite web collector that archives the page behind every value."""
    from gleanery.cli.terminal import LogHandler

    logging.getLogger("gleanery").addHandler(LogHandler())
    logging.getLogger("gleanery").setLevel(logging.INFO)


def main() -> None:
    """Run the command line, and exit with 2 for an error in the user's input or with 1 for any other."""
    gc.set_threshold(50_000)  # by default, a tenth of start-up goes to collections that free nothing
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a page's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    try:
        try:
            app(prog_name="gleanery")
        finally:
            sys.stdout.flush()
    except GleaneryError as error:
        for line in str(error).splitlines():
            logging.getLogger("gleanery").error("%s", line)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # as when the reader was `head`
            logging.getLogger("gleanery").error(
                "%s: %s.", error.filename or "standard output", error.strerror
            )
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
