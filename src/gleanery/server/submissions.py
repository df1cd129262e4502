"""Jobs that come from someone other than the operator.

An order holds texts and numbers alone. It names no file, function or environment variable, and only
the operator says which private addresses its run may reach.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from gleanery.inputs.access import Access
from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.urllist import UrlList, parse_urls
from gleanery.inputs.yamlfile import Options
from gleanery.jobs.archive import config as configuration
from gleanery.jobs.archive import job as archive_job
from gleanery.jobs.archive import startup as archive_opening
from gleanery.jobs.archive.services.extension_points import Resolver
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.crawl import config_loader as crawl_loading
from gleanery.jobs.crawl import startup as crawl_opening
from gleanery.jobs.ingest import job as ingest_job
from gleanery.jobs.ingest import startup as ingest_opening
from gleanery.jobs.ingest.definitions.project import REGIONS, Project
from gleanery.jobs.scrape import definition
from gleanery.jobs.scrape import startup as scrape_opening
from gleanery.model.errors import InputError, WorkerError
from gleanery.model.settings import Settings, user_agent
from gleanery.runners import placement
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

Opener = Callable[[Db], int]  # opens a run within the caller's transaction

MOST_RUNS = 20  # at a time, beyond which only schedules open more
_OF_THE_OPERATOR = ("seed_urls_from_file", "custom_fasttext_langid", "allow_private")


@dataclass(frozen=True, slots=True)
class Policy:
    """What the operator has set."""

    folder: Path
    url: str  # of the server, with no slash at its end
    project: Path | None = None
    archive_config: Path | None = None
    allow_private: tuple[str, ...] = ()
    contact: str | None = None
    cluster: bool = False

    def archive_options(self, **more: Any) -> configuration.LoadedConfig:
        loaded = configuration.load(self.archive_config, {"contact": self.contact} | more)
        base = loaded.config.base_url if "base_url" in loaded.places else f"{self.url}/archives/"
        return replace(loaded, config=replace(loaded.config, base_url=base))


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _is_text(cls, given: Any) -> Any:
        """Once stored, it could never be sent back."""
        if re.search("[\ud800-\udfff]", json.dumps(given, ensure_ascii=False, default=str)):
            raise ValueError("holds half of a surrogate pair. Send whole characters")
        return given


class Scrape(Model):
    job: Literal["scrape"]
    urls: list[str] | str = Field(description="A list, or the text of one.")
    definitions: list[dict[str, Any]] | dict[str, Any] | str = Field(
        description="A scraperJSON definition, a list of them, or the text of either."
    )
    per_minute: float = Field(default=20, ge=0.001, le=1e6)
    download: bool = True
    headless: bool | None = None
    contact: str | None = None

    def prepare(self, workspace: Workspace, policy: Policy) -> Opener:
        urls = self.urls
        listed = (
            parse_urls("\n".join(urls.splitlines()), Path("the list"))
            if isinstance(urls, str)
            else UrlList.of(urls)
        )
        if listed.bad or not listed.urls:
            raise InputError("\n".join(listed.problems[:20]) or "no URL was given.")
        given = (
            parse_json(self.definitions, "the definition")
            if isinstance(self.definitions, str)
            else self.definitions
        )
        each = enumerate(given if isinstance(given, list) and given else [given], 1)
        loaded = [definition.parse(data, f"definition {number}") for number, data in each]
        if faults := [fault for one in loaded for fault in one.faults]:
            raise InputError("\n".join(faults))
        config = scrape_opening.config_for(loaded, self.download, self.headless, None, Access())
        settings = Settings(delay=60 / self.per_minute, user_agent=user_agent(self.contact or policy.contact))
        order = scrape_opening.ScrapeRequest(
            listed, listed.urls[0], config, settings, False, False, new_run=True
        )
        return lambda db: scrape_opening.open_run(workspace, db, order)[0]


class Crawl(Model):
    job: Literal["crawl"]
    config: str = Field(description="A crawl's YAML. Its output_dir is ignored.")

    def prepare(self, workspace: Workspace, policy: Policy) -> Opener:
        options = Options(Path("the configuration"), self.config)
        if named := next((key for key in _OF_THE_OPERATOR if options.values.get(key)), None):
            raise options.error((named,), "can be used only on the command line. Remove it.")
        options.values["output_dir"] = str(workspace.folder)
        _, config, languages, _ = crawl_loading.from_options(options)
        config = replace(config, max_jobs=min(config.max_jobs, os.cpu_count() or 1))
        name = f"{', '.join(config.langs_of_interest)} from {config.seed_urls[0]}"
        access = Access().reference()
        return lambda db: crawl_opening.open_run(workspace, db, name, config, languages, access, new_run=True)


class Ingest(Model):
    job: Literal["ingest"]
    regions: list[str] = Field(default=[], description="Of the server's project. With none, all of them.")
    definition: str = Field(
        default="", description="The YAML of a region that stands alone, which `regions` names."
    )
    deadline: str | None = None
    contact: str | None = None

    def prepare(self, workspace: Workspace, policy: Policy, deadline: float | None = None) -> Opener:
        if self.definition and not re.fullmatch(r"\w[\w.-]{0,99}", " ".join(self.regions)):
            raise InputError("give the region one plain name, like alder.")
        if (
            self.definition
            and policy.project
            and self.regions[0].lower() in Project.open(policy.project).names(REGIONS)
        ):
            raise InputError(
                f"{self.regions[0]} is a region of the server's project. Give yours another name."
            )
        if self.definition:
            project = Project(
                Path(), {f"{REGIONS}/{self.regions[0].lower()}.yaml": self.definition}, hooks=()
            )
        elif policy.project:
            project = Project.open(policy.project)
        else:
            raise InputError(
                "this server has no project. Paste a region's definition, or start it with --project."
            )
        deadline = deadline or ingest_opening.read_deadline(self.deadline or None)
        order = ingest_job.order_for(
            project, self.regions, self.contact or policy.contact, None, deadline, new_run=True
        )
        if self.definition:  # before any variable is read, so that no answer tells which ones are set
            if proxy := order.regions[0].proxy:
                raise proxy.error("can be used only in a project on the server's disk. Remove it.")
            if use := next(iter(order.regions[0].secrets.values()), None):
                raise use.error("uses env(), which only a project on the server's disk may. Remove it.")
        ingest_opening.secrets_for(order.regions, None)
        codes = {one.code for one in order.regions}
        with workspace.store.read() as db:  # a stopped run's process may have left before it ended its nights
            holding = {night.run for night in nights.running(db) if night.region in codes}
            left = {run for run in holding if runs.get(db, run).state.has_ended} - workspace.locked_runs()
        for run in left:
            ingest_job.stopped(workspace, run)

        def open_run(db: Db) -> int:
            if busy := next((night for night in nights.running(db) if night.region in codes), None):
                raise InputError(
                    f"{busy.region} is in run {busy.run}, which is unfinished. Wait for it, or stop it."
                )
            return ingest_opening.open_run(workspace, db, order, None)

        return open_run


class Archive(Model):
    job: Literal["archive"]
    spec: str = Field(description="A spec's text, a ?spec= link, or the URL to make one from.")
    new_run: bool = Field(default=False, description="Capture it afresh, though it has a @timestamp.")
    wayback: bool = Field(default=False, description="Look a @timestamp up in the Wayback Machine too.")

    def prepare(self, workspace: Workspace, policy: Policy) -> Opener:
        order, loaded = (
            read_spec(self.spec, new_run=self.new_run),
            policy.archive_options(wayback=self.wayback or None),
        )
        Resolver(loaded, None).points()
        return lambda db: archive_opening.create_run(db, order, loaded, None)


Order = Annotated[Scrape | Crawl | Ingest | Archive, Field(discriminator="job")]


def read_spec(text: str, *, new_run: bool = False) -> archive_opening.ArchiveRequest:
    """It is never taken for the name of a file."""
    return archive_opening.read_request(
        text.strip() if links.is_url(text) else Spec.parse(text), new_run=new_run
    )


def propose(policy: Policy, text: str) -> str:
    """The spec that a URL gives. Only that page is fetched."""
    if not links.is_url(text):
        raise InputError("a spec is suggested from one URL. Leave only that in the box.")
    return str(archive_job.derive(text.strip(), policy.archive_options(), None, policy.allow_private))


def open_run(
    workspace: Workspace, db: Db, order: Order, opener: Opener, policy: Policy, *, recurs: bool = False
) -> int:
    settings = runs.get(db, number := opener(db)).settings
    if not isinstance(order, Ingest):
        settings = replace(settings, revisits=settings.revisits or recurs)
    is_the_operators = isinstance(order, Ingest) and not order.definition
    private = [*policy.allow_private, *(settings.private if is_the_operators else ())]
    runs.manage(db, number, replace(settings, private=private))
    if policy.cluster:
        placement.place(workspace, db, number)
    return number


def check_room(db: Db) -> None:
    if sum(run.managed and run.state is runs.State.RUNNING for run in runs.unfinished(db)) >= MOST_RUNS:
        raise WorkerError(f"{MOST_RUNS} runs are under way already. Wait for one to end, or stop one.")


def submit(policy: Policy, order: Order) -> int:
    with Workspace(policy.folder) as workspace:
        opener = order.prepare(workspace, policy)
        with workspace.store.write() as db:
            check_room(db)
            return open_run(workspace, db, order, opener, policy)


def check(policy: Policy, order: Order) -> None:
    with Workspace(policy.folder) as workspace:
        order.prepare(workspace, policy)
