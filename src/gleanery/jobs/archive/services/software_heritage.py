"""Software Heritage's Save Code Now."""

import time
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from gleanery.fetch.api_client import ApiClient
from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.services.memento import PENDING, Memento, RemoteJob
from gleanery.jobs.archive.specs.spec import timestamp_of

MAX_POLLS = 8  # without a token, only a few calls are allowed in an hour

_TARBALLS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


def origin_of(url: str) -> str:
    """Return what Software Heritage is to load for a URL: the repository that it lies in, or the URL."""
    return url if url.endswith(_TARBALLS) else page_metadata.repository_of(url) or url


def save_code_now(service: ApiClient, url: str, remote_job: RemoteJob) -> Memento:
    """Ask Software Heritage to save a repository or a tarball, and return the snapshot.

    The memento is pending if the service has not finished after a few polls. Raises ServiceError.
    """
    kind = "tarball" if url.endswith(_TARBALLS) else "git"
    origin = origin_of(url)
    if remote_job.id:
        save = _call(service, "GET", f"/api/1/origin/save/{remote_job.id}/")
    else:
        save = _call(service, "POST", f"/api/1/origin/save/{kind}/url/{quote(origin, safe=':/')}/")
        remote_job.remember(str(int(save["id"])))
    for _ in range(MAX_POLLS):
        has_ended = save.get("save_task_status") in ("succeeded", "failed")
        if has_ended or save["save_request_status"] != "accepted":
            break
        save = _call(service, "GET", f"/api/1/origin/save/{int(save['id'])}/")
    if save["save_request_status"] == "rejected":
        raise service.error(f"rejected it: {save.get('note') or 'no reason was given'}")
    if save.get("save_task_status") == "failed" or save.get("visit_status") in ("not_found", "failed"):
        raise service.error(f"could not load {origin} as {kind}: {save.get('visit_status') or 'failed'}")
    if not (swhid := save.get("snapshot_swhid")):
        reason = (
            "holds it for review" if save["save_request_status"] == "pending" else "has not loaded it yet"
        )
        link = f"{service.url}/browse/origin/?{urlencode({'origin_url': origin})}"
        return Memento(origin, timestamp_of(time.time()), link, status=PENDING, note=reason)
    visited = (
        datetime.fromisoformat(save["visit_date"]).timestamp() if save.get("visit_date") else time.time()
    )
    note = "could load only a part of it" if save.get("visit_status") == "partial" else ""
    return Memento(origin, timestamp_of(visited), f"{service.url}/{swhid}", digest=swhid, note=note)


def _call(service: ApiClient, method: str, path: str) -> dict[str, Any]:
    reply = service.call(method, path)
    data = reply.data if isinstance(reply.data, dict) else {}
    if "save_request_status" not in data:
        raise service.error(f"refused it with {reply.status}: {data.get('reason') or 'no reason was given'}")
    return data
