"""The start of an archive: what the user gave, and the run that it begins or resumes."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

from gleanery.inputs.access import Access
from gleanery.inputs.text import read_text
from gleanery.inputs.urllist import parse_url
from gleanery.jobs import driver
from gleanery.jobs.archive.config import Config, LoadedConfig
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.model.settings import Settings, user_agent
from gleanery.store import runs
from gleanery.store.database import Db, dumps
from gleanery.workspace.folder import Workspace

JOB = "archive"

Given = Spec | str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class ArchiveRequest:
    source: str  # a file's path, a seed, or nothing
    text: str  # of the spec; empty if it is to be made from the seed
    timestamp: str  # if it is to be looked up

    @property
    def urls(self) -> list[str]:
        return [parse_url(one.url) for one in Spec.parse(self.text).resources] if self.text else [self.source]


def read_request(given: Given, *, new_run: bool) -> ArchiveRequest:
    """A spec, its text, its file, a link that carries it, or the URL to make it from."""
    source, name, timestamp = "", "the spec", ""
    if isinstance(given, str) and "\n" not in given and (links.is_url(given) or given.startswith("?")):
        given, timestamp = links.read_link(given) or (given, "")
        if links.is_url(given):
            return ArchiveRequest(parse_url(given), "", "" if new_run else timestamp)
    elif isinstance(given, os.PathLike) or (
        isinstance(given, str) and "\n" not in given and "://" not in given
    ):
        source, name, given = str(Path(given).resolve()), str(given), read_text(Path(given))
    spec = Spec.parse(str(given), name)
    return ArchiveRequest(source, str(spec), "" if new_run else timestamp or spec.timestamp)


def settings_for(config: Config, order: ArchiveRequest) -> Settings:
    return Settings(
        delay=60 / config.per_minute,
        user_agent=user_agent(config.contact),
        attempts=config.attempts,
        revisits=True,
        whole_pages=True,
        private=[*sorted(set(map(urls.authority, order.urls))), *config.allow_private],
    ).with_timeout(config.timeout)


def open_run(
    workspace: Workspace,
    db: Db,
    order: ArchiveRequest,
    loaded: LoadedConfig,
    proxy: str | None,
    *,
    new_run: bool,
) -> runs.Run:
    """Continue the run that the same spec left unfinished, if no process is at it, or else create one."""
    spec, busy = run_spec(order, loaded, proxy), workspace.locked_runs()
    left = [run for run in runs.every(db, JOB) if not run.state.has_ended and run.id not in busy]
    if earlier := next((run for run in left if run.config["order"] == spec.config["order"]), None):
        if not starts_over(order, new_run):
            return driver.open_run(db, spec._replace(config=earlier.config | spec.config), earlier)
        runs.set_state(db, earlier.id, runs.State.STOPPED, "a later run took its place")
    return driver.open_run(db, spec)


def run_spec(order: ArchiveRequest, loaded: LoadedConfig, proxy: str | None) -> driver.RunSpec:
    """Return what is stored of a run that archives this spec."""
    title = order.text and (Path(order.source).name or Spec.parse(order.text).get("title"))
    config = {"order": asdict(order), "access": Access(proxy=proxy).reference(), "options": _storable(loaded)}
    return driver.RunSpec(JOB, title or order.urls[0], settings_for(loaded.config, order), config)


def starts_over(order: ArchiveRequest, new_run: bool) -> bool:
    """With a timestamp, `new_run` only says to capture, so the same command still resumes."""
    return new_run and not Spec.parse(order.text or order.source).timestamp


def _storable(loaded: LoadedConfig) -> Json | None:
    """None if a point was given as a function."""
    try:
        dumps(values := asdict(loaded.config))
    except (TypeError, ValueError):
        return None
    return {"values": values, "folder": str(loaded.folder.resolve())}
