"""Which run a command continues, and what it makes of the URLs there. It works on its own list alone."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from gleanery.engine import frontier
from gleanery.inputs.access import Access
from gleanery.inputs.urllist import UrlList
from gleanery.jobs import driver
from gleanery.jobs.scrape import folders
from gleanery.jobs.scrape.definition import Definition
from gleanery.jobs.scrape.results import JOB
from gleanery.model.progress import log
from gleanery.model.request import Json, Request, digest
from gleanery.model.settings import Settings, user_agent
from gleanery.model.units import count
from gleanery.store import requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.scopes import Scope, State
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ScrapeRequest:
    listed: UrlList
    name: str
    config: Json
    settings: Settings
    numbered: bool
    bibjson: bool
    new_run: bool


def settings_for(per_minute: float, contact: str | None) -> Settings:
    """Return a scrape's default settings, at this pace and with this address in its User-Agent."""
    return Settings(delay=60 / per_minute, user_agent=user_agent(contact))


def config_for(
    definitions: Iterable[Definition], download: bool, headless: bool | None, warc: str | None, access: Access
) -> Json:
    found = {one.name: one.data for one in definitions}
    return {
        "definitions": found,
        "download": download,
        "headless": headless,
        "warc": warc,
        "access": access.reference(),
    }


def recipe(config: Json) -> int:
    """Stands for all that decides a page's result."""
    return digest(json.dumps([config[key] for key in ("definitions", "download", "headless", "warc")]))


def open_run(workspace: Workspace, db: Db, order: ScrapeRequest) -> runs.Run:
    """Create a run or continue an earlier one, and seed it with the URLs of the list that need fetching."""
    config = order.config | {"list": digest(" ".join(order.listed.urls))}
    known = list(scopes.of_job(db, JOB))
    earlier = None if order.new_run else _continued(workspace, db, order, config, known)
    run = driver.open_run(db, driver.RunSpec(JOB, order.name, order.settings, config), earlier)
    for note in _fill(workspace, db, run, order, known):
        log.info("%s", note)
    return run


def _continued(
    workspace: Workspace, db: Db, order: ScrapeRequest, config: Json, known: list[Scope]
) -> runs.Run | None:
    """Of the runs that may be continued, the one that has most of the list. Of equals, the newest."""
    listed, busy = set(order.listed.urls), workspace.locked_runs()
    shared = Counter(scope.run for scope in known if scope.name in listed)

    def may_be_continued(run: runs.Run) -> bool:
        if run.id in busy:  # only the very same command may work beside another
            return (run.config, run.settings) == (config, order.settings)
        is_alike = recipe(run.config) == recipe(config)
        if (
            config["warc"] or run.config["warc"]
        ):  # to read an archive anew costs no request, and it may have grown
            return is_alike and not run.state.has_ended
        return run.id in shared or (is_alike and run.state.has_ended)

    return max(
        filter(may_be_continued, runs.every(db, JOB)), key=lambda r: (shared[r.id], r.id), default=None
    )


def _fill(workspace: Workspace, db: Db, run: runs.Run, order: ScrapeRequest, known: list[Scope]) -> list[str]:
    listed = dict.fromkeys(order.listed.urls)
    last = {scope.name: scope for scope in known}
    own = {scope.name: scope for scope in known if scope.run == run.id}
    places, note = folders.assign(
        order.listed, {url: s.data for url, s in last.items()}, numbered=order.numbered
    )
    stamp = {"recipe": recipe(order.config), "bibjson": order.bibjson}

    left = [url for url, scope in own.items() if url not in listed and scope.state == State.OPEN]
    frontier.leave(db, run, left, "it is no longer in the list")
    kept = [own[url] for url in listed if url in own]
    changed = {s.name for s in kept if s.data["recipe"] != stamp["recipe"] and s.state != State.LEFT}
    redone = changed | {scope.name for scope in kept if scope.state == State.LEFT}
    frontier.forget(db, run, redone)
    new = [url for url in listed if url not in own or url in redone]
    offline = bool(order.config["warc"])
    frontier.seed(
        db, run, (Request(url.partition("#")[0], scope=url, reuse=offline or url in redone) for url in new)
    )

    failed = requests.scopes_with_failures(db, run.id)
    again = [
        scope.name
        for scope in kept
        if scope.name not in redone
        if scope.name in failed
        or scope.state == State.FAILED
        or scope.data != places[scope.name] | stamp
        or last[scope.name] is not scope  # another run wrote its folder last
        or (scope.state == State.DONE and not folders.is_written(workspace, scope.data["folders"]))
    ]
    frontier.retry(db, run, again)
    scopes.describe(db, run.id, {url: places[url] | stamp for url in [*new, *again]}, touch=True)
    _move(
        db,
        [scope for scope in known if scope.run != run.id or scope.name not in listed],
        places,
        listed,
        last,
    )

    notes = [note] if note else []
    if left:
        notes.append(f"this list leaves out {count(len(left), 'unfinished URL')} of run {run.id}.")
    if changed:
        notes.append(
            f"the definitions or options have changed, so {count(len(changed), 'URL')} will be read again, "
            "from the archive where it can answer."
        )
    return notes


def _move(
    db: Db, others: list[Scope], places: dict[str, Json], listed: dict[str, None], last: dict[str, Scope]
) -> None:
    """Tell every other scope its folders. A URL that lost its number to this list is written anew."""
    moved: dict[int, list[Scope]] = defaultdict(list)
    for scope in others:
        if scope.data | places[scope.name] != scope.data:
            moved[scope.run].append(scope)
    for number, own in moved.items():
        scopes.describe(
            db, number, {scope.name: scope.data | places[scope.name] for scope in own}, touch=False
        )
        displaced = (
            s.name for s in own if s.name not in listed and last[s.name] is s and s.state in scopes.SETTLED
        )
        frontier.refresh(db, runs.get(db, number), (), displaced)
