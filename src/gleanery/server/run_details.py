"""Runs as the API and the pages tell of them."""

import itertools
import time
from dataclasses import asdict

from gleanery.engine import run_status
from gleanery.engine.redirect_chains import ending, last_hop
from gleanery.inputs.urllist import parse_url
from gleanery.jobs import registry
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.jobs.scrape import results
from gleanery.model import urls
from gleanery.model.errors import NotFoundError
from gleanery.model.progress import BYTES
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server.unrequested_urls import Unrequested, explain
from gleanery.store import queues, rates, requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

PAGE = 50
SPANS = 60
LONG_WAIT = 60  # seconds, past which a run would seem to hang


def find(db: Db, number: int) -> Run:
    if (run := runs.find(db, number)) is None:
        raise NotFoundError(f"there is no run {number}.")
    return run


def job_of(workspace: Workspace, number: int) -> str:
    with workspace.store.read() as db:
        return find(db, number).job


def listed(workspace: Workspace, before: int | None = None, job: str | None = None) -> list[Json]:
    with workspace.store.read() as db:
        chosen = runs.newest(db, PAGE, before, job)
    return list(map(_summary, run_status.statuses(workspace, chosen)))


def detailed(workspace: Workspace, number: int) -> Json:
    with workspace.store.read() as db:
        run = find(db, number)
        failures = [
            {"url": e.request.url, "reason": run_status.reason(e, run, None)}
            for e in requests.failed(db, number, 20)
        ]
        queue, until = (run.state is runs.State.RUNNING and queues.soonest(db, number)) or ("", 0)
        found = {
            "waits_for": {"site": queue, "until": iso(until)} if until > time.time() + LONG_WAIT else None,
            "bytes": runs.totals(db, number, [BYTES])[BYTES],
            "rates": [span._asdict() for span in rates.spans(db, number, SPANS)],
            "failures": failures,
        }
        found |= registry.job(run.job).details(db, run)
    return _summary(run_status.statuses(workspace, [run])[0]) | found


def sites(workspace: Workspace, number: int, start: str) -> list[Json]:
    """By name, from this one on."""
    with workspace.store.read() as db:
        run, found = find(db, number), queues.page(db, number, start.strip().lower(), PAGE + 1)
        words = runs.totals(db, number, [f"site:{one.queue}" for one in found])
    return [
        {
            "site": one.queue,
            "state": "dropped" if one.closed else "parked" if one.parked else "open",
            "verdict": one.closed
            or one.parked
            or (registry.job(run.job).explain_queue(run, one.state) if one.state else ""),
            "words": words[f"site:{one.queue}"],
        }
        for one in found
    ]


def documents(workspace: Workspace, number: int, site: str, after: int) -> list[Json]:
    with workspace.store.read() as db:
        return [
            {
                "place": item.id,
                "capture": item.capture,
                "start": item.text[:900].decode(errors="ignore")[:300],
            }
            | {key: item.data.get(key) for key in ("url", "title", "language", "words")}
            for item in scopes.of_kind(db, find(db, number).id, site, DOCUMENT, after, PAGE)
        ]


def scraped(workspace: Workspace, number: int, after: int) -> list[Json]:
    with workspace.store.read() as db:
        chosen = scopes.settled(db, number, after, PAGE) if find(db, number).job == results.JOB else []
    return [
        {"place": s.id} | asdict(r) for s, r in zip(chosen, results.results(workspace, chosen), strict=True)
    ]


def why(workspace: Workspace, url: str) -> list[Json]:
    """Return what each run made of a URL, newest first, with the runs that should have met it and did not."""
    url = parse_url(url, hosts=True)
    with workspace.store.read() as db:
        stories = list(run_status.url_histories(db, url))
        told = [_told_absence(one, url) for one in explain(workspace, db, url, stories)]
        told += (_told_story(db, story, url) for story in itertools.islice(reversed(stories), 4 * PAGE))
    return sorted(told, key=lambda one: -one["run"])


def _told_story(db: Db, story: run_status.UrlHistory, url: str) -> Json:
    entry, tries, parent = story
    run, (state, reason), last = runs.get(db, entry.run), ending(db, entry), last_hop(db, entry)
    site = queues.backlog(db, run.id, urls.site(url))
    return {
        "run": run.id,
        "job": run.job,
        "method": entry.request.method,
        "url": entry.request.url,
        "found_on": parent and parent.request.url,
        "state": state.value,
        "reason": reason,
        "verdict": registry.job(run.job).explain_queue(run, site.state) if site and site.state else "",
        "tries": [
            {"capture": one.id, "date": iso(one.time), "status": one.status, "reason": one.reason}
            for one in tries
        ],
        "stopped_at": last.request.url if last is not entry and state is not requests.State.DONE else None,
        "search_cut_short": False,
    }


def _told_absence(absence: Unrequested, url: str) -> Json:
    return {
        "run": absence.run.id,
        "job": absence.run.job,
        "method": "GET",
        "url": url,
        "found_on": absence.found_on,
        "state": absence.cause.value,
        "reason": absence.reason,
        "verdict": "",
        "tries": [],
        "stopped_at": absence.stopped_at,
        "search_cut_short": absence.is_cut_short,
    }


def _summary(standing: run_status.RunStatus) -> Json:
    run = standing.run
    return {
        "id": run.id,
        "job": run.job,
        "name": run.name,
        "state": run.state.value if run.managed else standing.state,
        "reason": run.reason,
        "started": iso(run.started),
        "ended": run.ended and iso(run.ended),
        "deadline": run.deadline and iso(run.deadline),
        "workers": [one._asdict() for one in standing.workers],
        "requests": standing.requests,
        "waiting": 0 if run.state is runs.State.DONE else standing.waiting,  # a dropped site's never go
    }
