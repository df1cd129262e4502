"""`gleanery.scrape`, which checks its arguments, opens a run and executes it."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gleanery.fetch.browser import find_chromium
from gleanery.inputs.access import Access, read_certificates
from gleanery.inputs.urllist import UrlList, read_urls
from gleanery.jobs import driver
from gleanery.jobs.scrape import definition, login, main_text, refetching
from gleanery.jobs.scrape.job import ScrapeExecution
from gleanery.jobs.scrape.listing import MAX_PAGES
from gleanery.jobs.scrape.report import ScrapeReport
from gleanery.jobs.scrape.startup import ScrapeRequest, config_for, open_run, settings_for
from gleanery.model.errors import InputError
from gleanery.model.progress import Progress, log
from gleanery.model.request import Json
from gleanery.model.units import MB
from gleanery.model.urls import authority, path, site
from gleanery.page import tdmrep
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

StrPath = str | os.PathLike[str]

_FOR_ROBOTS = ("/robots.txt", tdmrep.PATH)


def scrape(
    urls: str | Iterable[str] | os.PathLike[str] | None,
    definitions: definition.Source | Iterable[definition.Source] | None = None,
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
    env: Sequence[str] = (),
    proxy: str | None = None,
    certificates: Sequence[str] = (),
    allow_private: Sequence[str] = (),
    attempts: int = 3,
    timeout: float = 30,
    max_page_mb: float = 50,
    max_download_mb: float = 2000,
    max_pages: int = MAX_PAGES,
    progress: Callable[[Progress], None] | None = None,
) -> ScrapeReport:
    """Scrape URLs into a workspace. The same call again resumes, and retries only what failed.

    `urls` is one URL, several, or the `Path` of a list; with `from_warc`, None means every page there
    that a definition matches. `definitions` is a file, a folder, parsed JSON, or several of these.
    Without it, each URL gives its main text, title, author, date of publication and languages.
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
    if max_pages < 1:
        raise InputError(f"--max-pages is {max_pages}. Give a number from 1.")
    loaded = [] if definitions is None else definition.load(definitions)
    if not loaded:
        if env:
            raise InputError("--env is for a definition's login. Give the definition with --scraper.")
        main_text.check_detector()
    warc_index = WarcIndex(Path(from_warc)) if from_warc else None
    listed = _url_list(urls, loaded, warc_index)
    sites = {site(url) for url in listed.urls} - {"doi.org"} if headers else set()
    access = Access(_as_list(headers), cookies, proxy, sites.pop() if len(sites) == 1 else None)
    secrets = access.read()
    if domains := sorted({header.domain for header in secrets.headers}):
        log.info("your headers go only to %s.", ", ".join(domains))
    if headless and not warc_index:
        find_chromium()
    seed_hosts = sorted({authority(url) for url in listed.urls})
    settings = replace(
        settings_for(per_minute, contact).with_timeout(timeout),
        attempts=attempts,
        max_page=round(max_page_mb * MB),
        max_download=round(max_download_mb * MB),
        private=[*seed_hosts, *_as_list(allow_private)],
        certificates=read_certificates(_as_list(certificates)),
    )
    config = config_for(
        loaded, download, headless, str(Path(from_warc).resolve()) if from_warc else None, access, max_pages
    )
    if not warc_index:
        config |= _login_config(config, login.needed(loaded, listed.urls), _as_list(env))
    faults = [fault for parsed in loaded for fault in parsed.faults]
    for problem in (*faults, *(warc_index.problems if warc_index else ()), *listed.problems[:20]):
        log.warning("%s", problem)

    name = Path(urls).name if isinstance(urls, os.PathLike) else listed.urls[0]
    request = ScrapeRequest(
        listed, name, config, settings, numbered, bibjson, new_run, refetching.credential_marks(secrets)
    )
    with Workspace(Path(output), create=True) as workspace:
        for note in listed.notes:
            log.info("%s", note)
        run = driver.start(workspace, lambda db: open_run(workspace, db, request))
        return driver.execute(ScrapeExecution(workspace, run, secrets, warc_index, listed), progress)


def _login_config(config: Json, needed: dict[str, definition.Definition], env: list[str]) -> Json:
    """Return what a run stores of its logins. Raise InputError if a secret cannot be had."""
    if any("=" in name for name in env):
        raise InputError("--env takes only the name of a variable. Export its value first.")
    logins = {"logins": {site: signing_in.name for site, signing_in in needed.items()}}
    variables = login.read_variables(login.of_run(config | logins), env)
    for name, secrets in variables.items():
        log.info("signing in to %s, which alone gets %s.", name, ", ".join(secrets))
    return logins | {"env": sorted(name for secrets in variables.values() for name in secrets)}


def _url_list(
    urls: str | Iterable[str] | os.PathLike[str] | None,
    definitions: list[definition.Definition],
    warc_index: WarcIndex | None,
) -> UrlList:
    """Return the URLs to scrape, from whichever form they were given in. Raise InputError for none."""
    if isinstance(urls, os.PathLike):
        listed = read_urls(Path(urls))
    elif isinstance(urls, str) and "://" not in urls and os.path.isfile(urls):  # noqa: PTH113
        raise InputError(f"{urls} is a file, not a URL. Give it with --urllist, or in Python as a Path.")
    elif urls is not None:
        listed = UrlList.of(_as_list(urls))
    elif warc_index and not definitions:
        listed = UrlList([url for url in warc_index.documents() if path(url) not in _FOR_ROBOTS])
    elif warc_index:
        listed = UrlList([url for url in warc_index.pages() if definition.choose(definitions, url)])
    else:
        raise InputError("there is nothing to scrape. Give a URL with --url, or a list with --urllist.")
    if not listed.urls:
        if urls is not None:
            raise InputError("\n".join(listed.problems[:20]) or "no URL was given.")
        if definitions:
            raise InputError("no definition matches a page of the archive.")
        raise InputError("the archive holds no page, PDF or plain text.")
    return listed


def _as_list(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _check_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not (math.isfinite(number) and 1e-3 <= number <= 1e9) or (name == "timeout" and number > 3600):
            maximum = "3,600" if name == "timeout" else "1,000,000,000"
            raise InputError(
                f"--{name.replace('_', '-')} is {number:g}. Give a number from 0.001 to {maximum}."
            )
