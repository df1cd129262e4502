"""The start of a scrape: which run a command continues, and which of its URLs need fetching."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gleanery.engine import frontier
from gleanery.inputs.access import Access
from gleanery.inputs.urllist import UrlList
from gleanery.jobs import driver
from gleanery.jobs.scrape import folders, login, refetching
from gleanery.jobs.scrape.definition import Definition
from gleanery.jobs.scrape.listing import MAX_PAGES
from gleanery.jobs.scrape.results import JOB, RESULTS, WITHOUT_DEFINITION
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.model.request import Json, Request, digest
from gleanery.model.settings import Settings, user_agent
from gleanery.model.units import count
from gleanery.page.text import extractors
from gleanery.store import requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.scopes import Scope, State
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ScrapeRequest:
    """All that a command or a server's client asks of a scrape."""

    listed: UrlList
    name: str
    config: Json
    settings: Settings
    numbered: bool
    bibjson: bool
    new_run: bool
    credentials: dict[str, str] = field(default_factory=dict)  # as `refetching.credential_marks` gives them


def settings_for(per_minute: float, contact: str | None) -> Settings:
    """Return a scrape's default settings, at this pace and with this address in its User-Agent."""
    return Settings(delay=60 / per_minute, user_agent=user_agent(contact))


def config_for(
    definitions: Sequence[Definition],
    download: bool,
    headless: bool | None,
    warc: str | None,
    access: Access,
    max_pages: int = MAX_PAGES,
) -> Json:
    """Return the configuration that a run stores, from which it can be resumed."""
    return {
        "definitions": {definition.name: definition.data for definition in definitions},
        "download": download,
        "headless": headless,
        "warc": warc,
        "access": access.reference(),
        "max_pages": max_pages,
    } | ({} if definitions else {"extractor": extractors.VERSION})


def recipe(config: Json) -> int:
    """Return a digest of all in a run's configuration that decides a page's result."""
    keys = ("definitions", "download", "headless", "warc", "extractor")
    return digest(json.dumps([config[key] for key in keys if key in config]))


def open_run(workspace: Workspace, db: Db, request: ScrapeRequest) -> runs.Run:
    """Create a run or continue an earlier one, and seed it with the URLs of the list that need fetching."""
    config = request.config | {"list": digest(" ".join(request.listed.urls))}
    config["credentials"] = sorted(request.credentials.values())
    known = list(scopes.of_job(db, JOB))
    if not config["definitions"] and not request.new_run:
        _protect_results(workspace, request.listed, known)
    earlier = None if request.new_run else _run_to_continue(workspace, db, request, config, known)
    run = driver.open_run(db, driver.RunSpec(JOB, request.name, request.settings, config), earlier)
    for note in _apply_list(
        workspace, db, run, request, known, _sites_with_new_credentials(request, earlier)
    ):
        log.info("%s", note)
    login.start(db, run, login.of_run(config))
    return run


def _protect_results(workspace: Workspace, listed: UrlList, known: list[Scope]) -> None:
    """Raise InputError if main texts would replace a definition's results, as when --scraper is forgotten."""
    last = {scope.name: scope for scope in known}
    at_risk = [
        scope.name
        for scope in filter(None, map(last.get, listed.urls))
        if not scope.data.get(WITHOUT_DEFINITION)
        if scope.state in (State.OPEN, State.DONE)
        or any((workspace.folder / folder / RESULTS).exists() for folder in scope.data["folders"])
    ]
    if at_risk:
        raise InputError(
            f"{workspace.folder}: a definition was used there for {count(len(at_risk), 'URL')} of this list, "
            f"such as {at_risk[0]}. Give it again with --scraper or --scraperdir. For the main text, "
            "name another --output, or add --new-run to replace those results."
        )


def _sites_with_new_credentials(request: ScrapeRequest, earlier: runs.Run | None) -> set[str]:
    if earlier is None or request.config["warc"]:
        return set()
    if "credentials" not in earlier.config and earlier.config["access"] == request.config["access"]:
        return set()  # A run from before the marks were stored is resumed by its own command.
    return {
        site
        for site, mark in request.credentials.items()
        if mark not in earlier.config.get("credentials", ())
    }


def _run_to_continue(
    workspace: Workspace, db: Db, request: ScrapeRequest, config: Json, known: list[Scope]
) -> runs.Run | None:
    """Return the continuable run that has most of the list's URLs, the newest of equals, or None."""
    listed, busy = set(request.listed.urls), workspace.locked_runs()
    shared = Counter(scope.run for scope in known if scope.name in listed)

    def may_be_continued(run: runs.Run) -> bool:
        if run.id in busy:  # Only the very same command may work beside another.
            return (run.config, run.settings) == (config, request.settings)
        is_alike = recipe(run.config) == recipe(config)
        # Reading a WARC file anew costs no request, and the file may have grown.
        if config["warc"] or run.config["warc"]:
            return is_alike and not run.state.has_ended
        return run.id in shared or (is_alike and run.state.has_ended)

    return max(
        filter(may_be_continued, runs.list_all(db, JOB)),
        key=lambda run: (shared[run.id], run.id),
        default=None,
    )


def _apply_list(
    workspace: Workspace, db: Db, run: runs.Run, request: ScrapeRequest, known: list[Scope], renewed: set[str]
) -> list[str]:
    """Make a run match the list, and return notes for the user.

    Unfinished URLs that the list lacks are left out, and new ones are seeded. The others are done again if
    they failed, if the definitions have changed, or if their folders have. `renewed` has the sites whose
    cookies or headers have changed.
    """
    listed = dict.fromkeys(request.listed.urls)
    last = {scope.name: scope for scope in known}
    in_run = {scope.name: scope for scope in known if scope.run == run.id}
    assigned, note = folders.assign(
        request.listed, {url: scope.data for url, scope in last.items()}, numbered=request.numbered
    )
    stamp = {"recipe": recipe(request.config), "bibjson": request.bibjson}
    stamp |= {} if request.config["definitions"] else {WITHOUT_DEFINITION: True}

    left = [url for url, scope in in_run.items() if url not in listed and scope.state == State.OPEN]
    frontier.leave(db, run, left, "it is no longer in the list")
    kept = [in_run[url] for url in listed if url in in_run]
    changed = {
        scope.name for scope in kept if scope.data["recipe"] != stamp["recipe"] and scope.state != State.LEFT
    }
    failed = requests.scopes_with_failures(db, run.id)
    logins = request.config.get("logins", {})
    readmitted = refetching.with_new_credentials(db, run.id, kept, renewed)
    stale = readmitted | refetching.signed_out(db, run.id, failed & listed.keys(), logins)
    redone = changed | stale | {scope.name for scope in kept if scope.state == State.LEFT}
    if any("next" in data for data in request.config["definitions"].values()):
        stale |= refetching.paged_by_session(db, run.id, redone)
    stale |= {url for url in redone if urls.site(url) in logins}  # Its archived pages may be signed out.
    frontier.forget(db, run, redone)
    new = [url for url in listed if url not in in_run or url in redone]

    def seed(url: str) -> Request:
        reuse = bool(request.config["warc"]) or (url in redone and url not in stale)
        # What has a result goes last, so that a list gets finished even if its cookies keep expiring.
        has_result = url in readmitted and in_run[url].state == State.DONE
        return Request(url.partition("#")[0], scope=url, reuse=reuse, priority=-has_result)

    frontier.seed(db, run, map(seed, new))
    again = [
        scope.name
        for scope in kept
        if scope.name not in redone
        if scope.name in failed
        or scope.state == State.FAILED
        or scope.data != assigned[scope.name] | stamp
        or last[scope.name] is not scope  # Another run wrote its folder last.
        or (scope.state == State.DONE and not folders.is_written(workspace, scope.data["folders"]))
    ]
    retry(db, run, again)
    scopes.set_data(db, run.id, {url: assigned[url] | stamp for url in [*new, *again]}, touch=True)
    others = [scope for scope in known if scope.run != run.id or scope.name not in listed]
    _move_folders(db, others, assigned, listed, last)

    notes = (
        [] if request.config["definitions"] else ["no definition was given, so each URL gives its main text."]
    )
    notes += [note] if note else []
    if left:
        notes.append(f"this list leaves out {count(len(left), 'unfinished URL')} of run {run.id}.")
    if readmitted:
        notes.append(
            f"the cookies or headers are new, so {count(len(readmitted), 'URL')} will be fetched again."
        )
    if changed - stale:
        notes.append(
            f"the definitions or options have changed, so {count(len(changed - stale), 'URL')} will be read "
            "again, from the archive where it can answer."
        )
    return notes


def retry(db: Db, run: runs.Run, listed: Iterable[str]) -> None:
    """Put back the failed and the skipped requests of these URLs, and have their results written again."""
    names = dict.fromkeys(listed)
    skipped = [entry.id for entry in requests.skipped(db, run.id) if entry.request.scope in names]
    frontier.revive(db, run, skipped)
    frontier.retry(db, run, names)


def _move_folders(
    db: Db, others: list[Scope], assigned: dict[str, Json], listed: dict[str, None], last: dict[str, Scope]
) -> None:
    """Update the folders of the other scopes. A URL that lost its number to this list is written anew."""
    moved: dict[int, list[Scope]] = defaultdict(list)
    for scope in others:
        if scope.data | assigned[scope.name] != scope.data:
            moved[scope.run].append(scope)
    for run_id, in_run in moved.items():
        scopes.set_data(
            db, run_id, {scope.name: scope.data | assigned[scope.name] for scope in in_run}, touch=False
        )
        displaced = (
            scope.name
            for scope in in_run
            if scope.name not in listed and last[scope.name] is scope and scope.state in scopes.FINISHED
        )
        frontier.refresh(db, runs.get(db, run_id), (), displaced)
