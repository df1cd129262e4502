"""Runs and URLs, accounted for in words."""

import functools
import time

from gleanery.cli.terminal import Part, out, say, table
from gleanery.engine import run_status
from gleanery.engine.redirect_chains import ending
from gleanery.jobs import registry
from gleanery.model import urls
from gleanery.model.request import Role
from gleanery.model.units import count, iso, size
from gleanery.page.text import printable
from gleanery.server.unrequested_urls import explain
from gleanery.store import queues, requests, runs
from gleanery.workspace.folder import ERASED, Workspace

NEWEST_RUNS = 5  # that `why` shows unless it is asked for all

_STYLES = {"done": "green", "running": "cyan", "failed": "red"}
_ROLES = {
    Role.DOWNLOAD: "download",
    Role.RENDER: "rendering",
    Role.PART: "part of a page",
    Role.ROBOTS: "rules",
}


def show_runs(standings: list[run_status.RunStatus]) -> None:
    rows: list[list[Part]] = [
        [
            str(run.id),
            run.job,
            (state, _STYLES.get(state, "yellow")),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started)),
            f"{made:,}",
            f"{waiting:,}",
            f"{run.name}: {run.reason}" if run.reason else run.name,
        ]
        for run, state, made, waiting, _ in standings
    ]
    table(out, ["run", "job", "state", "started", "requests", "waiting", "about"], rows, right=[0, 4, 5])
    if rows := [
        [str(one.run.id), host, str(process), str(buckets)]
        for one in standings
        for host, process, buckets in one.workers
    ]:
        say(out)
        table(out, ["run", "worker on", "process", "buckets"], rows, right=[0, 2, 3])


def show_unfetched(workspace: Workspace) -> None:
    """A line for each, with tabs between its run, state, URL and reason."""
    with workspace.store.read() as db:
        backlog = functools.lru_cache(maxsize=10_000)(functools.partial(queues.backlog, db))
        for run in runs.every(db):
            for entry in requests.unfetched(db, run.id):
                reason = run_status.reason(entry, run, backlog(run.id, entry.queue))
                print("\t".join(map(printable, (str(run.id), entry.state, entry.request.url, reason))))


def show_stories(workspace: Workspace, url: str, *, every_run: bool = False) -> bool:
    """Show what the newest runs made of a URL, newest first. Return whether any run has met it."""
    with workspace.store.read() as db:
        told = list(run_status.url_histories(db, url))
        missed = {absence.run.id: absence for absence in explain(workspace, db, url, told)}
        concerned = 0
        for run in reversed(runs.every(db)):
            stories, absence = [story for story in told if story.entry.run == run.id], missed.get(run.id)
            site = queues.backlog(db, run.id, urls.site(url))
            verdict = registry.job(run.job).explain_queue(run, site.state) if site and site.state else ""
            if not (stories or verdict or absence):
                continue
            concerned += 1
            if concerned > NEWEST_RUNS and not every_run:
                continue
            say(out, (f"Run {run.id}", "bold"), f" ({run.job} {run.name})")
            if verdict:
                say(out, f"  {urls.site(url)}: {verdict}")
            if absence:
                say(out, "  ", (absence.cause.value, "yellow"), f": {absence.reason}")
            for story in stories:
                _show_story(story, url, *ending(db, story.entry))
    if concerned > NEWEST_RUNS and not every_run:
        say(out, f"Add --all for {count(concerned - NEWEST_RUNS, 'older run')}.")
    if not told and missed:
        say(out, f"No run here has requested {url}.")
    elif not told:
        say(out, f"No run here has met {url}: it was not given, and no page that was fetched links to it.")
    return bool(told)


def _show_story(story: run_status.UrlHistory, url: str, state: str, reason: str) -> None:
    entry, tries, parent = story
    request = entry.request
    role = f" ({_ROLES[request.role]})" if request.role in _ROLES else ""
    say(out, "  ", (f"{request.method} {request.url}", "bold"), role)
    if parent and parent.request.url != url and request.scope != url:
        say(out, f"    {'redirected from' if request.via else 'found on'} {parent.request.url}")
    for stored in tries:
        answer = f"HTTP {stored.status}, {stored.mime or 'no type'}, {size(stored.size)}"
        say(out, f"    {iso(stored.time)}  {answer if stored.status else stored.reason}")
        if stored.erased:
            say(out, (f"      {ERASED}", "dim"))
        elif stored.segment:
            say(out, (f"      in warc/{stored.segment} at offset {stored.offset}", "dim"))
    say(out, "    ", (state, _STYLES.get(state, "yellow")), f": {reason}" if reason else "")
