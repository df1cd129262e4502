"""The JSON by which a server is asked for an archive, and the spec that it suggests for a URL."""

import re
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from gleanery.inputs.urllist import with_scheme
from gleanery.jobs import driver
from gleanery.jobs.archive import api, identity, startup
from gleanery.jobs.archive import config as configuration
from gleanery.jobs.archive.services.extension_points import Resolver
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.driver import Opener
from gleanery.jobs.submission import ServerConfig, Submission, credentials_of
from gleanery.model.errors import InputError
from gleanery.store import archives
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace


class Archive(Submission):
    job: Literal["archive"]
    spec: str = Field(description="A spec's text, a ?spec= link, or the URL to make one from.")
    new_run: bool = Field(default=False, description="Capture it afresh, though it has a @timestamp.")
    wayback: bool = Field(default=False, description="Look a @timestamp up in the Wayback Machine too.")
    into: str | None = Field(default=None, description="The name of its archive, which is made if need be.")

    @classmethod
    def why_unrepeatable(cls, run: Run) -> str:
        return credentials_of(run)

    @classmethod
    def of_run(cls, db: Db, run: Run, server: ServerConfig, *, only_failed: bool = False) -> "Archive":
        """Return the submission of a whole new version, since a saved version never changes."""
        request = startup.ArchiveRequest.of_run(run)
        entry = archives.get(db, run.config.get("archive") or "")
        text = re.sub(r"^@\d+\n", "", request.text or request.source)
        spec = f"@{request.timestamp}\n{text}" if request.timestamp else text
        asks_wayback = bool(run.config["options"] and run.config["options"]["values"]["wayback"])
        return cls(job="archive", spec=spec, wayback=asks_wayback, into=entry.name if entry else None)

    def prepare(self, workspace: Workspace, server: ServerConfig) -> Opener:
        request = read_spec(self.spec, new_run=self.new_run)
        into = identity.read_name(self.into)
        loaded = server_options(server, wayback=self.wayback or None)
        Resolver(loaded, None).resolve()  # a hook that cannot be loaded is refused before a run is opened
        return lambda db: driver.open_run(db, startup.run_spec(request, loaded, None, into))


def read_spec(text: str, *, new_run: bool = False) -> startup.ArchiveRequest:
    """Return the request for a spec's text or a URL. The text is never taken for the name of a file."""
    text = _with_schemes(text)
    return startup.read_request(text.strip() if links.is_url(text) else Spec.parse(text), new_run=new_run)


def propose(server: ServerConfig, text: str) -> str:
    """Return the text of the spec that a URL gives. Only that page is fetched."""
    if not links.is_url(text := _with_schemes(text)):
        raise InputError("a spec is suggested from one URL. Give only that.")
    return str(api.spec_from_url(text.strip(), server_options(server), None, server.allow_private))


def _with_schemes(spec: str) -> str:
    """Return a spec in which each bare host name, on a line by itself or after a label, is a URL."""
    parts = (line.rpartition(": ") for line in spec.splitlines())
    return "\n".join(
        label + colon + (rest if "=" in label else with_scheme(rest)) for label, colon, rest in parts
    )


def server_options(server: ServerConfig, **overrides: Any) -> configuration.LoadedConfig:
    """Return the operator's archive configuration, with the server's own address as the default base URL."""
    loaded = configuration.load(server.archive_config, {"contact": server.contact} | overrides)
    base = loaded.config.base_url if "base_url" in loaded.from_file else f"{server.url}/archives/"
    return replace(loaded, config=replace(loaded.config, base_url=base))
