"""The output of `gleanery runs` and `gleanery why`."""

import functools
import time

from gleanery.cli.terminal import Part, out, say, table
from gleanery.engine import run_status
from gleanery.engine.redirect_chains import ending
from gleanery.jobs import registry
from gleanery.model import urls
from gleanery.model.request import Role
from gleanery.model.units import count, iso, size
from gleanery.page.text.plain_text import printable
from gleanery.server.unrequested_urls import explain
from gleanery.store import queues, requests, runs
from gleanery.workspace.folder import ERASED, Workspace

NEWEST_RUNS = 5  # how many runs `why` shows without --all

_STYLES = {"done": "green", "running": "cyan", "failed": "red"}
_ROLES = {
    Role.DOWNLOAD: "download",
    Role.RENDER: "rendering",
    Role.PART: "part of a page",
    Role.ROBOTS: "rules",
}


def show_runs(statuses: list[run_status.RunStatus]) -> None:
    """Print a table of runs, and another of their workers if any is at work."""
    rows: list[list[Part]] = [
        [
            str(run.id),
            run.job,
            (state, _STYLES.get(state, "yellow")),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started)),
            f"{requested:,}",
            f"{waiting:,}",
            f"{run.name}: {run.reason}" if run.reason else run.name,
        ]
        for run, state, requested, waiting, _ in statuses
    ]
    table(out, ["run", "job", "state", "started", "requests", "waiting", "about"], rows, right=[0, 4, 5])
    if rows := [
        [str(status.run.id), host, str(process), str(buckets)]
        for status in statuses
        for host, process, buckets in status.workers
    ]:
        say(out)
        table(out, ["run", "worker on", "process", "buckets"], rows, right=[0, 2, 3])


def show_unfetched(workspace: Workspace) -> None:
    """Print a line for each request that was not fetched: run, state, URL and reason, with tabs between."""
    with workspace.store.read() as db:
        backlog = functools.lru_cache(maxsize=10_000)(functools.partial(queues.get_status, db))
        for run in runs.list_all(db):
            for entry in requests.not_done(db, run.id):
                reason = run_status.reason(entry, run, backlog(run.id, entry.queue))
                print("\t".join(map(printable, (str(run.id), entry.state, entry.request.url, reason))))


def show_url_history(workspace: Workspace, url: str, *, every_run: bool = False) -> bool:
    """Show what the newest runs made of a URL, newest first. Return whether any run has met it."""
    with workspace.store.read() as db:
        histories = list(run_status.url_histories(db, url))
        absences = {absence.run.id: absence for absence in explain(workspace, db, url, histories)}
        matching_runs = 0
        for run in reversed(runs.list_all(db)):
            in_run = [history for history in histories if history.entry.run == run.id]
            absence = absences.get(run.id)
            site = queues.get_status(db, run.id, urls.site(url))
            verdict = registry.job(run.job).explain_queue(run, site.state) if site and site.state else ""
            if not (in_run or verdict or absence):
                continue
            matching_runs += 1
            if matching_runs > NEWEST_RUNS and not every_run:
                continue
            say(out, (f"Run {run.id}", "bold"), f" ({run.job} {run.name})")
            if verdict:
                say(out, f"  {urls.site(url)}: {verdict}")
            if absence:
                say(out, "  ", (absence.cause.value, "yellow"), f": {absence.reason}")
            for history in in_run:
                _show_request(history, url, *ending(db, history.entry))
    if matching_runs > NEWEST_RUNS and not every_run:
        say(out, f"Add --all for {count(matching_runs - NEWEST_RUNS, 'older run')}.")
    if not histories and absences:
        say(out, f"No run here has requested {url}.")
    elif not histories:
        say(out, f"No run here has met {url}: it was not given, and no page that was fetched links to it.")
    return bool(histories)


def _show_request(history: run_status.UrlHistory, url: str, state: str, reason: str) -> None:
    entry, tries, parent = history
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
