"""The commands that make, show and publish micro archives."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gleanery.cli.options import OUTPUT, AllowPrivate, Contact, Folder, Output, Port, Proxy

Config = Annotated[
    Path | None, Option("--config", "-c", metavar="FILE", help="Options and extension points, in YAML.")
]
Zenodo = Annotated[bool, Option("--zenodo", help="Publish it at Zenodo, with a DOI.")]
Headless = Annotated[
    bool | None,
    Option(
        "--headless/--no-headless",
        help="Render every page in Chromium, or none. By default, those with scripts.",
    ),
]

_ID_HELP = "A version's id, or the start of it."

Ids = Annotated[list[str], Argument(metavar="ID...", help=_ID_HELP)]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


def archive(
    spec: Annotated[
        str,
        Argument(
            metavar="SPEC",
            help="A spec's file, a ?spec= link, a URL to make a spec from, or - for standard input.",
        ),
    ],
    output: Output = OUTPUT,
    into: Annotated[
        str | None,
        Option(metavar="NAME", help="The archive that gets this version. By default, the spec tells which."),
    ] = None,
    config: Config = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="Where you will publish your archives.")
    ] = None,
    new_run: Annotated[
        bool, Option("--new-run", help="Capture afresh, even if the spec has a @timestamp.")
    ] = False,
    wayback: Annotated[
        bool, Option("--wayback", help="Look a @timestamp up in the Wayback Machine too.")
    ] = False,
    save_page_now: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Also send the URLs that match to the Internet Archive."),
    ] = None,
    software_heritage: Annotated[
        list[str] | None, Option(metavar="REGEX", help="Also send the URLs that match to Software Heritage.")
    ] = None,
    zenodo: Zenodo = False,
    headless: Headless = None,
    check: Annotated[
        bool | None,
        Option("--check/--no-check", help="Compare each rendered page with its copy, as is the default."),
    ] = None,
    max_pages: Annotated[
        int | None,
        Option(metavar="N", help="The most pages for a URL with a depth or a prefix, if not 500."),
    ] = None,
    ratelimit: Annotated[
        float | None,
        Option("--ratelimit", "-i", metavar="N", help="Requests a minute for each site, if not 60."),
    ] = None,
    allow_private: AllowPrivate = None,
    contact: Contact = None,
    proxy: Proxy = None,
) -> None:
    """Make a citable snapshot of the pages that describe one thing.

    It prints the enriched spec. Repeat it to finish a run that broke off, or else to add a version.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import archive as reports
    from gleanery.jobs.archive import api
    from gleanery.runners import worker_process

    worker_process.prefork()
    with terminal.watch(reports.describe) as show:
        report = api.archive(
            _read_stdin() if spec == "-" else spec,
            output,
            config=config,
            new_run=new_run,
            into=into,
            proxy=proxy,
            progress=show,
            base_url=base_url,
            wayback=wayback or None,
            save_page_now=save_page_now,
            software_heritage=software_heritage,
            persistence_provider="zenodo" if zenodo else None,
            headless=headless,
            check=check,
            max_pages=max_pages,
            per_minute=ratelimit,
            allow_private=allow_private,
            contact=contact,
        )
    reports.show(report)
    raise typer.Exit(not report.ok)


def _read_stdin() -> str:
    from gleanery.inputs.text import decode

    return decode(sys.stdin.buffer.read(), "standard input") + "\n"


def spec(
    url: Annotated[str, Argument(metavar="URL", help="A page, or a ?spec= link.")],
    config: Config = None,
    headless: Headless = None,
    contact: Contact = None,
    proxy: Proxy = None,
) -> None:
    """Print the spec that a URL gives, for you to edit and archive."""
    from gleanery.cli.reports import archive_versions
    from gleanery.jobs.archive import api
    from gleanery.jobs.archive import config as configuration

    loaded = configuration.load(config, {"headless": headless, "contact": contact})
    archive_versions.show_spec(api.spec_from_url(url, loaded, proxy))


def archives(folder: Folder) -> None:
    """List a workspace's archives and their versions."""
    from gleanery.cli.reports import archive_versions

    with archive_versions.open_versions(folder) as versions:
        archive_versions.show_entries(versions.entries())


def diff(
    folder: Folder,
    old: Annotated[str | None, Argument(metavar="[ID]", help=_ID_HELP)] = None,
    new: Annotated[str | None, Argument(metavar="[LATER_ID]", help="The one to compare it with.")] = None,
    every_line: Annotated[
        bool, Option("--all", help="Show all changed lines, and not the first 20 of each page.")
    ] = False,
) -> None:
    """Show what changed, moved or died between two versions.

    By default, it compares the newest with the one before.
    """
    from gleanery.cli.reports import archive_versions

    with archive_versions.open_versions(folder) as versions:
        archive_versions.show_diff(versions, old, new, every_line=every_line, with_links=True)


def regroup(
    folder: Folder,
    ids: Ids,
    into: Annotated[
        str | None, Option(metavar="NAME", help="The archive, old or new. By default, a new one.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Move versions to another archive, or to a new one.

    Their ids, addresses and citations stay. To rename an archive, move all of its versions.
    """
    from gleanery.cli.reports import archive_corrections, archive_versions

    with archive_versions.open_versions(folder) as versions:
        archive_corrections.move(versions, ids, into, yes=yes)


def remove(folder: Folder, ids: Ids, yes: Yes = False) -> None:
    """Remove versions of an archive for good.

    Their captures stay in the WARC files until you purge them.
    """
    from gleanery.cli.reports import archive_corrections, archive_versions

    with archive_versions.open_versions(folder) as versions:
        archive_corrections.remove(versions, ids, yes=yes)


def purge(folder: Folder, yes: Yes = False) -> None:
    """Free the captures that only removed versions needed."""
    from gleanery.cli.reports import archive_corrections
    from gleanery.workspace.folder import Workspace

    with Workspace(folder) as workspace:
        archive_corrections.purge(workspace, yes=yes)


def replay(folder: Folder, port: Port = 8080) -> None:
    """Serve a workspace's archives to browsers and Memento clients on this machine."""
    from gleanery.cli.reports import archive_versions
    from gleanery.cli.terminal import out, say
    from gleanery.web import server

    with archive_versions.open_versions(folder) as versions, server.listen("127.0.0.1", port) as listener:
        say(out, f"The archives are at {server.address(listener)}/archives/ until you press Ctrl-C.")
        server.run(server.replay_app(versions), listener)


def deposit(
    folder: Folder,
    archive: Annotated[str | None, Argument(metavar="[ID]", help=_ID_HELP)] = None,
    config: Config = None,
    zenodo: Zenodo = False,
    proxy: Proxy = None,
) -> None:
    """Hand a version to Zenodo, or to your own persistence provider.

    It prints the version's new URL.
    """
    from gleanery.cli.reports import archive_versions
    from gleanery.jobs.archive import config as configuration
    from gleanery.jobs.archive import publication
    from gleanery.jobs.archive.services.extension_points import Resolver
    from gleanery.model.errors import InputError

    loaded = configuration.load(config, {"persistence_provider": "zenodo" if zenodo else None})
    if not (provider := Resolver(loaded, proxy).persistence_provider()).function:
        raise InputError("no provider is named. Give --zenodo, or a --config with a persistence_provider.")
    with archive_versions.open_versions(folder) as versions:
        print(publication.deposit(versions, versions.find(archive), provider).links["url"])
