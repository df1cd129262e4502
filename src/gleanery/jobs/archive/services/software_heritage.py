"""Software Heritage's Save Code Now."""

import time
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from gleanery.fetch.api_client import ApiClient
from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.services.memento import PENDING, Memento, Ticket
from gleanery.jobs.archive.specs.spec import timestamp_of

MOST_POLLS = 8  # without a token, only a few calls are allowed in an hour

_TARBALLS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


def origin_of(url: str) -> str:
    return url if url.endswith(_TARBALLS) else page_metadata.repository_of(url) or url


def save_code_now(service: ApiClient, url: str, ticket: Ticket) -> Memento:
    kind, origin = "tarball" if url.endswith(_TARBALLS) else "git", origin_of(url)
    if ticket.id:
        task = _ask(service, "GET", f"/api/1/origin/save/{ticket.id}/")
    else:
        task = _ask(service, "POST", f"/api/1/origin/save/{kind}/url/{quote(origin, safe=':/')}/")
        ticket.remember(str(int(task["id"])))
    for _ in range(MOST_POLLS):
        if task["save_request_status"] != "accepted" or task.get("save_task_status") in (
            "succeeded",
            "failed",
        ):
            break
        task = _ask(service, "GET", f"/api/1/origin/save/{int(task['id'])}/")
    if task["save_request_status"] == "rejected":
        raise service.error(f"rejected it: {task.get('note') or 'no reason was given'}")
    if task.get("save_task_status") == "failed" or task.get("visit_status") in ("not_found", "failed"):
        raise service.error(f"could not load {origin} as {kind}: {task.get('visit_status') or 'failed'}")
    if not (swhid := task.get("snapshot_swhid")):
        waits = "holds it for review" if task["save_request_status"] == "pending" else "has not loaded it yet"
        link = f"{service.url}/browse/origin/?{urlencode({'origin_url': origin})}"
        return Memento(origin, timestamp_of(time.time()), link, status=PENDING, note=waits)
    visited = (
        datetime.fromisoformat(task["visit_date"]).timestamp() if task.get("visit_date") else time.time()
    )
    note = "could load only a part of it" * (task.get("visit_status") == "partial")
    return Memento(origin, timestamp_of(visited), f"{service.url}/{swhid}", digest=swhid, note=note)


def _ask(service: ApiClient, method: str, path: str) -> dict[str, Any]:
    reply = service.call(method, path)
    data = reply.data if isinstance(reply.data, dict) else {}
    if "save_request_status" not in data:
        raise service.error(f"refused it with {reply.status}: {data.get('reason') or 'no reason was given'}")
    return data
