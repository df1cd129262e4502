"""The commands for the web app."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gleanery.cli.options import AllowPrivate, Contact, Folder, Port
from gleanery.model.errors import InputError


def serve(
    folder: Folder,
    port: Port = 8080,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. It has no TLS, so put a proxy before it for other machines.",
        ),
    ] = "127.0.0.1",
    url: Annotated[
        str | None,
        Option(
            "--url",
            metavar="URL",
            help="Its address for others. Links, cookies and the URLs of new archives follow it.",
        ),
    ] = None,
    project: Annotated[
        Path | None,
        Option(
            "--project",
            "-p",
            metavar="DIR",
            help="An ingest project to run every night. Edits are picked up within seconds.",
        ),
    ] = None,
    archive_config: Annotated[
        Path | None, Option(metavar="FILE", help="The configuration for archives.")
    ] = None,
    allow_private: AllowPrivate = None,
    webhook: Annotated[
        str | None, Option(metavar="URL", envvar="GLEANERY_WEBHOOK", help="Where to post alerts.")
    ] = None,
    email: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to mail alerts, by the server in GLEANERY_SMTP.")
    ] = None,
    contact: Contact = None,
) -> None:
    """Start the web app, the API and the schedule."""
    from gleanery.cli import server_main
    from gleanery.inputs import cluster
    from gleanery.jobs.submission import ServerConfig
    from gleanery.server import alerts
    from gleanery.web import server

    project, archive_config = project and project.resolve(), archive_config and archive_config.resolve()
    config = ServerConfig(
        folder,
        url or "",
        project,
        archive_config,
        tuple(allow_private or ()),
        contact,
        cluster.is_requested(),
    )
    with server.listen(host, port) as listener:
        server_main.serve(config, listener, alerts.channels(webhook, email))


def tokens(
    folder: Folder,
    action: Annotated[
        Literal["list", "new", "revoke"],
        Argument(metavar="[ACTION]", case_sensitive=False, help="list, new or revoke."),
    ] = "list",
    name: Annotated[
        str | None, Argument(metavar="[NAME|ID]", help="Whom a new one is for, or the id to revoke.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="A new one may only read.")] = False,
) -> None:
    """List, make or revoke the tokens that open the web app and the API."""
    from gleanery.cli.terminal import err, out, say, table
    from gleanery.export.text_formats import shell_quote
    from gleanery.model.units import iso
    from gleanery.store import tokens
    from gleanery.workspace.folder import Workspace

    with Workspace(folder, create=action == "new") as workspace, workspace.store.write() as db:
        if action == "new":
            print(tokens.create(db, name or "unnamed", may_write=not read_only))
            say(
                err, "It is shown only now. Paste it to sign in, or send it as 'Authorization: Bearer TOKEN'."
            )
        elif action == "list":
            rows = [
                [token.id, "full" if token.may_write else "read-only", iso(token.created), token.name]
                for token in tokens.list_all(db)
            ]
            if rows:
                table(out, ["id", "access", "created", "name"], rows)
            else:
                say(
                    err,
                    f"{folder} has no token yet. Make one with: gleanery tokens {shell_quote(folder)} new",
                )
        elif not tokens.revoke(db, (name or "").partition("_")[0]):
            raise InputError(f"{folder}: has no such token. Name one by the id that gleanery tokens lists.")
