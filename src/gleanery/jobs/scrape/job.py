"""A scrape from its arguments to its report."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gleanery.engine import run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.fetch.browser import find_program
from gleanery.inputs.access import Access, read_certificates
from gleanery.inputs.urllist import UrlList, read_urls
from gleanery.jobs.scrape import definition, folders
from gleanery.jobs.scrape.handler import ScrapeHandler
from gleanery.jobs.scrape.results import JOB, Result, newest, results
from gleanery.jobs.scrape.startup import ScrapeRequest, config_for, open_run
from gleanery.model.availability import retry_while_unavailable
from gleanery.model.errors import InputError
from gleanery.model.progress import WAITING, Progress, log
from gleanery.model.request import Json
from gleanery.model.settings import Settings, user_agent
from gleanery.model.units import MB, count
from gleanery.model.urls import authority, site
from gleanery.runners import local, placement
from gleanery.runners.process import cores
from gleanery.store import runs, scopes
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

EACH_CORE = 200  # archived pages that are worth another process

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class ScrapeReport:
    """How a scrape ended, for the URLs that it was given."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    reason: str  # why the run is incomplete, if it is
    done: int
    unfinished: int
    failed: dict[str, str]  # each URL's reason; for a bad line, its place
    _folder: Path = field(repr=False)  # whatever the working folder becomes
    _urls: Collection[str] | None = field(repr=False)

    @property
    def ok(self) -> bool:
        return not self.failed and not self.unfinished

    def results(self) -> Iterator[Result]:
        """The result of each URL that has finished, well or not."""
        with Workspace(self._folder) as workspace:
            with workspace.store.read() as db:
                chosen = newest(db, self.run, self._urls)
            yield from results(workspace, chosen)


def scrape(
    urls: str | Iterable[str] | os.PathLike[str] | None,
    definitions: definition.Source | Iterable[definition.Source],
    output: StrPath = "output",
    *,
    numbered: bool = False,
    per_minute: float = 20,
    bibjson: bool = False,
    download: bool = True,
    headless: bool | None = None,
    from_warc: StrPath | None = None,
    new_run: bool = False,
    contact: str | None = None,
    headers: Sequence[str] = (),
    cookies: StrPath | None = None,
    proxy: str | None = None,
    certificates: Sequence[str] = (),
    allow_private: Sequence[str] = (),
    attempts: int = 3,
    timeout: float = 30,
    max_page_mb: float = 50,
    max_download_mb: float = 2000,
    progress: Callable[[Progress], None] | None = None,
) -> ScrapeReport:
    """Scrape URLs into a workspace. The same call again resumes, and retries only what failed.

    `urls` is one URL, several, or the `Path` of a list; with `from_warc`, None means every page there
    that a definition matches. `definitions` is a file, a folder, parsed JSON, or several of these.
    The other arguments are the command's options. The work is done in a child process, so this
    may be called inside a running event loop.
    """
    _check_positive(
        ratelimit=per_minute,
        attempts=attempts,
        timeout=timeout,
        max_page=max_page_mb,
        max_download=max_download_mb,
    )
    loaded = definition.load(definitions)
    archive = WarcIndex(Path(from_warc)) if from_warc else None
    listed = _listed(urls, loaded, archive)
    sites = {site(url) for url in listed.urls} - {"doi.org"} if headers else set()
    access = Access(_several(headers), cookies, proxy, sites.pop() if len(sites) == 1 else None)
    secrets = access.read()
    if domains := sorted({header.domain for header in secrets.headers}):
        log.info("your headers go only to %s.", ", ".join(domains))
    if headless and not archive:
        find_program()
    seed_hosts = sorted({authority(url) for url in listed.urls})
    settings = Settings(
        delay=60 / per_minute,
        user_agent=user_agent(contact),
        attempts=attempts,
        connect_timeout=timeout,
        idle_timeout=timeout,
        page_timeout=4 * timeout,
        download_timeout=120 * timeout,
        max_page=round(max_page_mb * MB),
        max_download=round(max_download_mb * MB),
        private=[*seed_hosts, *_several(allow_private)],
        certificates=read_certificates(_several(certificates)),
    )
    config = config_for(
        loaded, download, headless, str(Path(from_warc).resolve()) if from_warc else None, access
    )
    for fault in (
        *(fault for found in loaded for fault in found.faults),
        *(archive.problems if archive else ()),
    ):
        log.warning("%s", fault)
    for problem in listed.problems[:20]:
        log.warning("%s", problem)

    name = Path(urls).name if isinstance(urls, os.PathLike) else listed.urls[0]
    with Workspace(Path(output), create=True) as workspace:
        with workspace.store.write() as db:
            run, notes = open_run(
                workspace, db, ScrapeRequest(listed, name, config, settings, numbered, bibjson, new_run)
            )
        for note in (*listed.notes, *notes):
            log.info("%s", note)
        _work(
            workspace,
            WorkerConfig(workspace.folder.absolute(), run, _handler(config), secrets, archive),
            progress,
        )
        return _report(workspace, run, listed)


def resume(workspace: Workspace, run: runs.Run, progress: Callable[[Progress], None] | None) -> ScrapeReport:
    """Carry on with a run from what the store holds."""
    work = assign(workspace, run)
    workspace.attend(run.id)
    with workspace.store.write() as db:
        runs.set_state(db, run.id, runs.State.RUNNING)
    _work(workspace, work, progress)
    return _report(workspace, run.id, None)


def assign(workspace: Workspace, run: runs.Run) -> WorkerConfig:
    """A worker's part, from what the store holds."""
    secrets = Access.of_reference(run.id, run.config["access"]).read()
    archive = WarcIndex(Path(run.config["warc"])) if run.config["warc"] else None
    return WorkerConfig(workspace.folder.absolute(), run.id, _handler(run.config), secrets, archive)


def _handler(config: Json) -> ScrapeHandler:
    definitions = [definition.parse(data, name) for name, data in config["definitions"].items()]
    return ScrapeHandler(definitions, config["download"], config["headless"])


@retry_while_unavailable
def _work(workspace: Workspace, work: WorkerConfig, progress: Callable[[Progress], None] | None) -> None:
    run = work.run
    with workspace.store.read() as db:
        others = {other.id for other in runs.every(db, JOB)} - workspace.locked_runs() - {run}
        waiting = runs.totals(db, run, [WAITING])[WAITING]

    def tick() -> bool:
        """Write some folders, and say whether more may be waiting."""
        began = time.monotonic()
        while (more := folders.settle(workspace, run) > 0) and time.monotonic() < began + local.TICK:
            pass
        if progress:
            progress(_progress(workspace, run))
        return more

    for other in others:  # URLs that this list has moved to other folders
        while folders.settle(workspace, other):
            pass
    placement.work(workspace, work, tick, min(cores(), 1 + waiting // EACH_CORE) if work.archive else 1)
    while tick():
        pass
    with workspace.store.write() as db:
        failed = scopes.counts(db, run)[scopes.State.FAILED]
        run_status.conclude(db, run, f"{count(failed, 'URL')} failed" if failed else "")


def _progress(workspace: Workspace, run: int) -> Progress:
    with workspace.store.read() as db:
        counts = scopes.counts(db, run)
        return run_status.progress(
            db,
            run,
            counts[scopes.State.DONE],
            counts[scopes.State.FAILED],
            sum(counts.values()) - counts[scopes.State.LEFT],
        )


def _report(workspace: Workspace, number: int, listed: UrlList | None) -> ScrapeReport:
    only = set(listed.urls) if listed else None
    with workspace.store.read() as db:
        run = runs.get(db, number)
        chosen = [scope for scope in newest(db, number, only) if scope.state != scopes.State.LEFT]
    failed = {scope.name: scope.reason for scope in chosen if scope.state == scopes.State.FAILED}
    done = sum(scope.state == scopes.State.DONE for scope in chosen)
    unfinished = len(chosen) - done - len(failed)
    failed |= listed.bad if listed else {}
    halted = unfinished and run.state in (runs.State.PAUSED, runs.State.STOPPED)
    state = run.state.value if halted else "incomplete" if failed or unfinished else "done"
    return ScrapeReport(
        workspace.folder,
        number,
        state,
        run.reason,
        done,
        unfinished,
        failed,
        workspace.folder.absolute(),
        only,
    )


def _listed(
    urls: str | Iterable[str] | os.PathLike[str] | None,
    definitions: list[definition.Definition],
    archive: WarcIndex | None,
) -> UrlList:
    if isinstance(urls, os.PathLike):
        listed = read_urls(Path(urls))
    elif isinstance(urls, str) and "://" not in urls and os.path.isfile(urls):  # noqa: PTH113
        raise InputError(f"{urls} is a file, not a URL. Give it with --urllist, or in Python as a Path.")
    elif urls is not None:
        listed = UrlList.of(_several(urls))
    elif archive:
        listed = UrlList([url for url in archive.pages() if definition.choose(definitions, url)])
    else:
        raise InputError("there is nothing to scrape. Give a URL with --url, or a list with --urllist.")
    if not listed.urls:
        empty = "no definition matches a page of the archive." if urls is None else "no URL was given."
        raise InputError("\n".join(listed.problems[:20]) or empty)
    return listed


def _several(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _check_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not (math.isfinite(number) and 1e-3 <= number <= 1e9) or (name == "timeout" and number > 3600):
            most = "3,600" if name == "timeout" else "1,000,000,000"
            raise InputError(f"--{name.replace('_', '-')} is {number:g}. Give a number from 0.001 to {most}.")
