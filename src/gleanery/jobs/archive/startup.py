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
from gleanery.jobs.archive.version_store import INTO
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.model.settings import Settings, user_agent
from gleanery.store import runs
from gleanery.store.database import Db, dumps
from gleanery.workspace.folder import Workspace

JOB = "archive"
_REQUEST_KEY = "order"  # under which a run's config holds its ArchiveRequest

SpecSource = Spec | str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class ArchiveRequest:
    """What the user asked to archive. A run's configuration stores it under the key _REQUEST_KEY."""

    source: str  # the spec's path, or the seed URL, or empty
    text: str  # the spec's text, or empty if the spec is to be made from the seed
    timestamp: str  # the time to look up, or empty if the resources are to be captured

    @classmethod
    def of_run(cls, run: runs.Run) -> "ArchiveRequest":
        """Return the request that a run was opened for."""
        return cls(**run.config[_REQUEST_KEY])

    @property
    def urls(self) -> list[str]:
        """The URLs of the spec's resources, or the seed if there is no spec yet."""
        return (
            [parse_url(resource.url) for resource in Spec.parse(self.text).resources]
            if self.text
            else [self.source]
        )


def read_request(given: SpecSource, *, new_run: bool) -> ArchiveRequest:
    """Return the request for a spec, its text, its file, a `?spec=` link, or a URL to make it from.

    With `new_run`, any timestamp is dropped, so that the resources are captured and not looked up.
    """
    source, name, timestamp = "", "the spec", ""
    if isinstance(given, str) and "\n" not in given and (links.is_url(given) or given.startswith("?")):
        given, timestamp = links.read_link(given) or (given, "")
        if links.is_url(given):
            return ArchiveRequest(parse_url(given), "", "" if new_run else timestamp)
    elif isinstance(given, os.PathLike) or (
        isinstance(given, str) and "\n" not in given and "://" not in given
    ):
        source, name = str(Path(given).resolve()), str(given)
        given = read_text(Path(given))
    spec = Spec.parse(str(given), name)
    return ArchiveRequest(source, str(spec), "" if new_run else timestamp or spec.timestamp)


def settings_for(config: Config, request: ArchiveRequest) -> Settings:
    """Return the engine's settings. A host that the request names may be reached even if it is private."""
    return Settings(
        delay=60 / config.per_minute,
        user_agent=user_agent(config.contact),
        attempts=config.attempts,
        revisits=True,
        whole_pages=True,
        private=[*sorted(set(map(urls.authority, request.urls))), *config.allow_private],
    ).with_timeout(config.timeout)


def open_run(
    workspace: Workspace,
    db: Db,
    request: ArchiveRequest,
    loaded: LoadedConfig,
    proxy: str | None,
    *,
    new_run: bool,
    into: str = "",
) -> runs.Run:
    """Continue the run that the same spec left unfinished, if no process holds it, or else create one."""
    spec = run_spec(request, loaded, proxy, into)
    busy = workspace.locked_runs()
    unfinished = [run for run in runs.list_all(db, JOB) if not run.state.has_ended and run.id not in busy]
    if earlier := next(
        (run for run in unfinished if run.config[_REQUEST_KEY] == spec.config[_REQUEST_KEY]), None
    ):
        if not starts_over(request, new_run):
            return driver.open_run(db, spec._replace(config=earlier.config | spec.config), earlier)
        runs.set_state(db, earlier.id, runs.State.STOPPED, "a later run took its place")
    return driver.open_run(db, spec)


def run_spec(
    request: ArchiveRequest, loaded: LoadedConfig, proxy: str | None, into: str = ""
) -> driver.RunSpec:
    """Return what is stored of a run that archives this spec. `into` may name the version's archive."""
    title = request.text and (Path(request.source).name or Spec.parse(request.text).get("title"))
    config: Json = {
        _REQUEST_KEY: asdict(request),
        "access": Access(proxy=proxy).reference(),
        "options": _storable(loaded),
    }
    if into:  # left out otherwise, so that a resumed run keeps the name that it began with
        config[INTO] = into
    return driver.RunSpec(JOB, title or request.urls[0], settings_for(loaded.config, request), config)


def starts_over(request: ArchiveRequest, new_run: bool) -> bool:
    """Return whether an unfinished run of the same request is to be abandoned.

    For a spec with a timestamp, `new_run` only says to capture, so the same command still resumes.
    """
    return new_run and not Spec.parse(request.text or request.source).timestamp


def _storable(loaded: LoadedConfig) -> Json | None:
    """Return the configuration as JSON, or None if an extension point was given as a Python function."""
    try:
        values = asdict(loaded.config)
        dumps(values)
    except (TypeError, ValueError):
        return None
    return {"values": values, "folder": str(loaded.folder.resolve())}
