"""Runs as the API and the pages tell of them."""

import itertools
import time
from dataclasses import asdict

from gleanery.engine import run_status
from gleanery.inputs.urllist import parse_url
from gleanery.jobs import registry
from gleanery.jobs.archive.capture.handler import first_request
from gleanery.jobs.archive.specs.spec import Spec, address
from gleanery.jobs.crawl import job as crawl_job
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.jobs.ingest.job import night_of
from gleanery.jobs.scrape import results
from gleanery.model import urls
from gleanery.model.errors import NotFoundError
from gleanery.model.progress import BYTES
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server.redirect_chains import ending, last_hop
from gleanery.server.unrequested_urls import Unrequested, explain
from gleanery.store import nights, queues, rates, requests, runs, scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

PAGE = 50
SPANS = 60
MOST_RESOURCES = 200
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
        if run.job == "crawl":
            found["harvest"] = asdict(crawl_job.harvest_of(db, number))
        elif run.job == "ingest":
            found["nights"] = [asdict(night_of(db, night)) for night in nights.of_run(db, number)]
        elif run.job == "archive":
            found |= _of_archive(db, run)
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
            or (registry.job(run.job).explain(run, one.state) if one.state else ""),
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
        "verdict": registry.job(run.job).explain(run, site.state) if site and site.state else "",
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


def _of_archive(db: Db, run: Run) -> Json:
    order, resources = run.config["order"], []
    for resource in Spec.parse(order["text"] or run.config.get("spec") or order["source"]).resources[
        :MOST_RESOURCES
    ]:
        entry = requests.find(db, run.id, first_request(address(resource), {}))
        entry = entry and last_hop(db, entry)
        state, reason = (entry.state.value, entry.failure and entry.failure.reason) if entry else ("", None)
        resources.append({"url": resource.url, "label": resource.label, "state": state, "reason": reason})
    return {"resources": resources, "archive": run.config.get("archive")}
