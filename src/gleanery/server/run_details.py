"""Runs, their sites and their results, as JSON for the API and the pages."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import asdict

from gleanery.engine import run_status
from gleanery.engine.redirect_chains import ending, last_hop
from gleanery.inputs.urllist import parse_url
from gleanery.jobs import registry
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.jobs.ingest.startup import JOB as INGEST
from gleanery.jobs.scrape import results, table_pages
from gleanery.model import urls
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.progress import BYTES
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server import region_health
from gleanery.server.schedule_spec import NIGHTLY
from gleanery.server.unrequested_urls import Unrequested, explain
from gleanery.server.wording import without_commands
from gleanery.store import definitions, losses, queues, rates, requests, runs, schedules, scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

PAGE_SIZE = 50  # rows
MAX_SPANS = 60  # the most intervals in a chart of rates
LONG_WAIT = 60  # seconds, past which a run would seem to hang


def find(db: Db, number: int) -> Run:
    """Return a run, or raise NotFoundError."""
    if (run := runs.find(db, number)) is None:
        raise NotFoundError(f"there is no run {number}.")
    return run


def job_name(workspace: Workspace, number: int) -> str:
    """Return the name of a run's job, or raise NotFoundError."""
    with workspace.store.read() as db:
        return find(db, number).job


def list_runs(
    workspace: Workspace, before: int | None = None, job: str | None = None, limit: int = PAGE_SIZE
) -> list[Json]:
    """Return a page of runs, newest first. `before` is the last id of the previous page."""
    with workspace.store.read() as db:
        chosen = runs.newest(db, limit, before, job)
    return summaries(workspace, chosen)


def summaries(workspace: Workspace, chosen: Sequence[Run]) -> list[Json]:
    """Return the summary of each of these runs, with its definition, its schedule and its warnings."""
    statuses, ids = run_status.statuses(workspace, chosen), [run.id for run in chosen]
    with workspace.store.read() as db:
        sources, started_by = definitions.sources(db, ids), schedules.names_by_run(db, ids)
        return [
            _summary(status)
            | {
                "title": source.name if (source := sources.get(run.id)) else title_of(db, run),
                "definition": source and source._asdict(),
                "schedule": started_by.get(run.id),
                "warnings": registry.job(run.job).warnings(db, run),
            }
            for run, status in zip(chosen, statuses, strict=True)
        ]


def title_of(db: Db, run: Run) -> str:
    """Return the words for a run that has no saved definition: the name of its schedule, or its job's own."""
    schedule = schedules.names_by_run(db, [run.id]).get(run.id)
    return schedule if schedule and schedule != NIGHTLY else registry.job(run.job).title(db, run)


def describe_run(workspace: Workspace, number: int) -> Json:
    """Return a run's summary with its rates, its latest failures, and the details that its job adds."""
    with workspace.store.read() as db:
        run = find(db, number)
        failures = [_failure(entry, run) for entry in requests.newest_failed(db, number, 20)]
        wait = queues.next_due(db, number) if run.state is runs.State.RUNNING else None
        source = definitions.sources(db, [number]).get(number)
        saved = definitions.get(db, source.name) if source else None
        queue, until = wait or ("", 0)
        details: Json = {
            "waits_for": {"site": queue, "until": iso(until)} if until > time.time() + LONG_WAIT else None,
            "bytes": runs.counter_values(db, number, [BYTES])[BYTES],
            "rates": [span._asdict() for span in rates.spans(db, number, MAX_SPANS)],
            "failures": failures,
            "may_retry": run.state.has_ended and registry.job(run.job).may_retry(db, run),
            "unrepeatable": registry.job(run.job).submission_type().why_unrepeatable(run) or None,
            "newest_version": saved.version if saved else None,
        }
        details |= registry.job(run.job).details(db, run)
        if run.job == INGEST:
            region_health.mark_dismissed(db, details["nights"])
    return summaries(workspace, [run])[0] | details


def list_failures(workspace: Workspace, number: int) -> list[Json]:
    """Return the URL of each request of a run that failed, with the reason, oldest first."""
    with workspace.store.read() as db:
        run = find(db, number)
        return [_failure(entry, run) for entry in losses.failed(db, number)]


def read_table(workspace: Workspace, number: int, offset: int, limit: int) -> Json:
    """Return some rows of a scrape's table. Raise InputError for a run of another job."""
    with workspace.store.read() as db:
        run = find(db, number)
    if run.job != results.JOB:
        raise InputError(f"run {number} is of the job {run.job}, and only a scrape has one table.")
    return table_pages.read(workspace, run, offset, limit)._asdict()


def list_sites(workspace: Workspace, number: int, start: str) -> list[Json]:
    """Return a page of a run's sites in order of name from `start`, and the first of the next page."""
    with workspace.store.read() as db:
        run = find(db, number)
        backlogs = queues.list_from(db, number, start.strip().lower(), PAGE_SIZE + 1)
        words = runs.counter_values(db, number, [f"site:{backlog.queue}" for backlog in backlogs])
    return [
        {
            "site": backlog.queue,
            "state": "dropped" if backlog.closed else "parked" if backlog.parked else "open",
            "verdict": backlog.closed
            or backlog.parked
            or (registry.job(run.job).explain_queue(run, backlog.state) if backlog.state else ""),
            "words": words[f"site:{backlog.queue}"],
        }
        for backlog in backlogs
    ]


def list_documents(workspace: Workspace, number: int, site: str, after: int) -> list[Json]:
    """Return a page of the documents that a crawl kept from a site, after the item id `after`."""
    with workspace.store.read() as db:
        return [
            {
                "place": item.id,
                "capture": item.capture,
                "start": item.text[:900].decode(errors="ignore")[:300],
            }
            | {key: item.data.get(key) for key in ("url", "title", "language", "words")}
            for item in scopes.items_of_kind(db, find(db, number).id, site, DOCUMENT, after, PAGE_SIZE)
        ]


def list_results(workspace: Workspace, number: int, after: int) -> list[Json]:
    """Return a page of a scrape's results, after the scope id `after`. Other jobs have none."""
    with workspace.store.read() as db:
        settled = scopes.finished(db, number, after, PAGE_SIZE) if find(db, number).job == results.JOB else []
    return [
        {"place": scope.id} | asdict(result)
        for scope, result in zip(settled, results.results(workspace, settled), strict=True)
    ]


def why(workspace: Workspace, url: str) -> list[Json]:
    """Return what each run made of a URL, newest first, with the runs that should have met it and did not."""
    if not url.strip():
        raise InputError("the address is empty. Fill it in.")
    url = parse_url(url, hosts=True)
    with workspace.store.read() as db:
        histories = list(run_status.url_histories(db, url))
        rows = [
            _describe_unrequested(unrequested, url) for unrequested in explain(workspace, db, url, histories)
        ]
        rows += (
            _describe_history(db, history, url)
            for history in itertools.islice(reversed(histories), 4 * PAGE_SIZE)
        )
    return sorted(rows, key=lambda row: -row["run"])


def _describe_history(db: Db, history: run_status.UrlHistory, url: str) -> Json:
    entry, tries, parent = history
    run = runs.get(db, entry.run)
    state, reason = ending(db, entry)
    last = last_hop(db, entry)
    site = queues.get_status(db, run.id, urls.site(url))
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
            {
                "capture": capture.id,
                "date": iso(capture.time),
                "status": capture.status,
                "reason": capture.reason,
            }
            for capture in tries
        ],
        "stopped_at": last.request.url if last is not entry and state is not requests.State.DONE else None,
        "search_cut_short": False,
    }


def _describe_unrequested(unrequested: Unrequested, url: str) -> Json:
    return {
        "run": unrequested.run.id,
        "job": unrequested.run.job,
        "method": "GET",
        "url": url,
        "found_on": unrequested.found_on,
        "state": unrequested.cause.value,
        "reason": unrequested.reason,
        "verdict": "",
        "tries": [],
        "stopped_at": unrequested.stopped_at,
        "search_cut_short": unrequested.is_cut_short,
    }


def _failure(entry: requests.StoredRequest, run: Run) -> Json:
    return {"url": entry.request.url, "reason": run_status.reason(entry, run, None)}


def _summary(status: run_status.RunStatus) -> Json:
    run = status.run
    return {
        "id": run.id,
        "job": run.job,
        "name": run.name,
        "state": run.state.value if run.managed else status.state,
        "reason": without_commands(run.reason),
        "started": iso(run.started),
        "ended": run.ended and iso(run.ended),
        "deadline": run.deadline and iso(run.deadline),
        "workers": [worker._asdict() for worker in status.workers],
        "requests": status.requests,
        # A dropped site's requests stay in its queue after the run is done.
        "waiting": 0 if run.state is runs.State.DONE else status.waiting,
    }
