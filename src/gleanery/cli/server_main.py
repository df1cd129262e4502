"""The server from its start to Ctrl-C."""

import contextlib
import ipaddress
import re
import socket
from dataclasses import replace

from gleanery.cli.terminal import out, say
from gleanery.export.text_formats import shell
from gleanery.jobs.archive.services.extension_points import Resolver
from gleanery.jobs.archive.submission import server_options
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
    policy: ServerConfig, listener: socket.socket, channels: dict[str, Channel], *, signs_in: bool = False
) -> None:
    """It prints a sign-in link if there is no full token yet, or if it `signs_in`."""
    if policy.url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", policy.url):
        raise InputError("--url must be a host with no path, like https://gleanery.example.org.")
    if policy.project:
        startup.agent_for(Project.open(policy.project), policy.contact)
    folder, url = policy.folder, (policy.url or server.address(listener)).rstrip("/")
    policy = replace(policy, folder=folder.resolve(), url=url)
    Resolver(server_options(policy), None).points()
    with Workspace(policy.folder, create=True):
        pass
    with Workspace(policy.folder, waits=False) as workspace:  # a request is better refused than kept waiting
        with workspace.store.write() as db:
            is_first = signs_in or not any(token.may_write for token in tokens.every(db))
            secret = tokens.create(db, "first sign-in", may_write=True) if is_first else ""
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback and url.startswith("http:"):
            log.warning("it listens beyond this machine with no TLS, so tokens travel in the clear.")
        if secret:
            say(out, "Sign in at ", (f"{url}/signin?token={secret}", "bold"))
        else:
            say(out, "It is at ", (f"{url}/", "bold"))
            say(out, f"For a new token: gleanery tokens {shell(folder)} new")
        say(out, "Ctrl-C stops the server. Runs that it started go on.")
        with contextlib.closing(Supervisor(workspace, policy, channels)) as supervisor:
            supervisor.start()
            server.run(app.create(supervisor), listener)
