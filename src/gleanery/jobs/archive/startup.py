"""The start of an archive: what the user gave, and the run that it begins or resumes."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

from gleanery.engine import frontier
from gleanery.inputs.access import Access
from gleanery.inputs.text import read_text
from gleanery.inputs.urllist import parse_url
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
        connect_timeout=config.timeout,
        idle_timeout=config.timeout,
        page_timeout=4 * config.timeout,
        download_timeout=120 * config.timeout,
        revisits=True,
        whole_pages=True,
        private=[*sorted(set(map(urls.authority, order.urls))), *config.allow_private],
    )


def open_run(
    workspace: Workspace, order: ArchiveRequest, loaded: LoadedConfig, proxy: str | None, *, new_run: bool
) -> int:
    """The run that the same spec left unfinished, if there is one that nobody attends."""
    settings, config = settings_for(loaded.config, order), _config(order, loaded, proxy)
    with workspace.store.write() as db:
        busy = workspace.locked_runs()
        left = [run for run in runs.every(db, JOB) if not run.state.has_ended and run.id not in busy]
        if earlier := next((run for run in left if run.config["order"] == config["order"]), None):
            if starts_over(order, new_run):
                runs.set_state(db, earlier.id, runs.State.STOPPED, "a later run took its place")
            else:
                runs.reopen(db, earlier.id, earlier.name, settings, earlier.config | config)
                frontier.give_another_chance(db, earlier)
                workspace.attend(earlier.id)
                return earlier.id
        workspace.attend(number := create_run(db, order, loaded, proxy))
        return number


def create_run(db: Db, order: ArchiveRequest, loaded: LoadedConfig, proxy: str | None) -> int:
    titled = order.text and (Path(order.source).name or Spec.parse(order.text).get("title"))
    settings = settings_for(loaded.config, order)
    return runs.create(db, JOB, titled or order.urls[0], settings, _config(order, loaded, proxy))


def starts_over(order: ArchiveRequest, new_run: bool) -> bool:
    """With a timestamp, `new_run` only says to capture, so the same command still resumes."""
    return new_run and not Spec.parse(order.text or order.source).timestamp


def _config(order: ArchiveRequest, loaded: LoadedConfig, proxy: str | None) -> Json:
    return {"order": asdict(order), "access": Access(proxy=proxy).reference(), "options": _storable(loaded)}


def _storable(loaded: LoadedConfig) -> Json | None:
    """None if a point was given as a function."""
    try:
        dumps(values := asdict(loaded.config))
    except (TypeError, ValueError):
        return None
    return {"values": values, "folder": str(loaded.folder.resolve())}
