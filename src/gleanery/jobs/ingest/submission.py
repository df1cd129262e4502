"""The JSON by which a server is asked for an ingest."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from gleanery.jobs.driver import Opener
from gleanery.jobs.ingest import startup
from gleanery.jobs.ingest.definitions import region, stored_regions
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, Project
from gleanery.jobs.ingest.job import IngestJob
from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import InputError
from gleanery.model.settings import Settings, contact_in
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace


class Ingest(Submission):
    job: Literal["ingest"]
    regions: list[str] = Field(default=[], description="Of the server's project. With none, all of them.")
    definition: str = Field(
        default="", description="The YAML of a region that stands alone, which `regions` names."
    )
    deadline: str | None = None
    contact: str | None = None

    @classmethod
    def why_unrepeatable(cls, run: Run) -> str:
        return ""

    @classmethod
    def of_run(cls, db: Db, run: Run, server: ServerConfig, *, only_failed: bool = False) -> "Ingest":
        of_run = nights.of_run(db, run.id)
        failed = [
            night
            for night in of_run
            if night.state is not nights.State.COMPLETE or night.summary.get("reasons")
        ]
        chosen = (only_failed and failed) or of_run
        contact = contact_in(run.settings.user_agent)
        return cls(job="ingest", regions=[night.region for night in chosen], contact=contact)

    def prepare(self, workspace: Workspace, server: ServerConfig, deadline: float | None = None) -> Opener:
        if self.definition and not re.fullmatch(r"\w[\w.-]{0,99}", " ".join(self.regions)):
            raise InputError("give the region one plain name, like alder.")
        if (
            self.definition
            and server.project
            and self.regions[0].lower() in Project.open(server.project).names(REGIONS)
        ):
            raise InputError(
                f"{self.regions[0]} is a region of the server's project. Give yours another name."
            )
        if self.definition:
            project = Project(
                Path(), {f"{REGIONS}/{self.regions[0].lower()}.yaml": self.definition}, hooks=()
            )
        elif server.project:
            project = Project.open(server.project)
        else:
            raise InputError(
                "this server has no project, and no such region is saved. "
                "Give a region's definition, or ask whoever runs the server to start it with --project."
            )
        if self.definition and not (self.contact or default_contact(server) or "").strip():
            raise InputError("give your e-mail address as the contact, so that a site's owner can reach you.")
        deadline = deadline or startup.read_deadline(self.deadline or None)
        request = startup.request_for(
            project, self.regions, self.contact or default_contact(server), None, deadline, new_run=True
        )
        if self.definition:  # before any variable is read, so that no answer tells which ones are set
            if proxy := request.regions[0].proxy:
                raise proxy.error("can be used only in a project on the server's disk. Remove it.")
            if use := next(iter(request.regions[0].secrets.values()), None):
                raise use.error("uses env(), which only a project on the server's disk may. Remove it.")
        startup.secrets_for(request.regions, None)
        codes = {one.code for one in request.regions}
        with workspace.store.read() as db:
            for one in request.regions:  # so that a definition which cannot start is not saved either
                stored_regions.check_keys(db, one)
            # A stopped run's process may have left before it ended its nights.
            unfinished = {night.run for night in nights.running(db) if night.region in codes}
            abandoned = {
                run for run in unfinished if runs.get(db, run).state.has_ended
            } - workspace.locked_runs()
        for run in abandoned:
            IngestJob().clean_up(workspace, run)

        def open_run(db: Db) -> Run:
            if busy := next((night for night in nights.running(db) if night.region in codes), None):
                raise InputError(
                    f"{busy.region} is in run {busy.run}, which is unfinished. Wait for it, or stop it."
                )
            return startup.open_run(db, request, None)

        return open_run

    def with_last_text(self, db: Db) -> "Ingest":
        """Return a copy with the text and the contact of its one region's last night, if that stood alone."""
        code = self.regions[0].lower()
        for night in nights.recent(db, code, 1):
            own = [path for path in night.definition if not path.startswith(f"{SCHEMAS}/")]
            if own == [f"{REGIONS}/{code}.yaml"]:
                (text,) = nights.file_texts(db, [night.definition[own[0]]]).values()
                contact = self.contact or contact_in(runs.get(db, night.run).settings.user_agent)
                return self.model_copy(update={"definition": text, "contact": contact})
        return self

    def with_texts(self, run: Run, texts: dict[str, str]) -> "Ingest":
        path = PurePosixPath(next(iter(texts), ""))
        if len(texts) != 1 or path.parts[0] != REGIONS:
            raise InputError("only a region that stands alone can be saved here. Edit the project's files.")
        return self.model_copy(update={"regions": [path.stem.lower()], "definition": texts[str(path)]})

    def restrict(self, settings: Settings, server: ServerConfig, *, is_scheduled: bool) -> Settings:
        """Let the operator's own project keep its private hosts. Each night stores every page anew."""
        return replace(
            settings, private=[*server.allow_private, *([] if self.definition else settings.private)]
        )


def default_contact(server: ServerConfig) -> str | None:
    """Return the address for sites' owners that the server was given, or else that of its project."""
    if server.contact or not server.project:
        return server.contact
    keys = region.settings(Project.open(server.project))
    return keys["contact"].text() if "contact" in keys else None
