"""The life of the server, from its start to Ctrl-C."""

import contextlib
import ipaddress
import re
import socket
from dataclasses import replace

from gleanery.cli.terminal import out, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.services.extension_points import Resolver
from gleanery.jobs.archive.submission import server_options
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.jobs.ingest import startup
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.submission import ServerConfig
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.server.alerts import Channel
from gleanery.server.supervisor import Supervisor
from gleanery.store import tokens
from gleanery.web import app, server
from gleanery.workspace.folder import Workspace


def serve(
    config: ServerConfig, listener: socket.socket, channels: dict[str, Channel], *, new_token: bool = False
) -> None:
    """Check the configuration, and then run the web app and the supervisor until Ctrl-C.

    A sign-in link is printed if the workspace has no token that may write, or if `new_token` is set.
    """
    if config.url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", config.url):
        raise InputError("--url must be a host with no path, like https://gleanery.example.org.")
    if config.project:
        startup.agent_for(Project.open(config.project), config.contact)
    folder = config.folder
    url = (config.url or server.address(listener)).rstrip("/")
    config = replace(config, folder=folder.resolve(), url=url)
    Resolver(archive_options := server_options(config), None).resolve()
    with Workspace(config.folder, create=True):
        pass
    with Workspace(config.folder, waits=False) as workspace:  # a request is better refused than kept waiting
        with workspace.store.write() as db:
            needs_token = new_token or not any(token.may_write for token in tokens.list_all(db))
            secret = tokens.create(db, "first sign-in", may_write=True) if needs_token else ""
        addresses.follow_server(VersionStore(workspace), archive_options.config.base_url)
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback and url.startswith("http:"):
            log.warning(
                "the server listens beyond this machine with no TLS, so tokens travel in the clear. "
                "Put a proxy with TLS before it, and give that address as --url."
            )
        if secret:
            say(out, "Sign in at ", (f"{url}/signin?token={secret}", "bold"))
        else:
            say(out, "The app is at ", (f"{url}/", "bold"))
            say(out, f"For a new token: gleanery tokens {shell_quote(folder)} new")
        say(out, "Ctrl-C stops the server. Runs that it started go on.")
        with contextlib.closing(Supervisor(workspace, config, channels)) as supervisor:
            supervisor.start()
            server.run(app.create(supervisor, archive_options.config.base_url), listener)
