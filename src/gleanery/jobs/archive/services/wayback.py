"""The Internet Archive: Save Page Now 2 captures a page, and the CDX server finds an earlier capture."""

import time
from typing import Any
from urllib.parse import quote, urlencode

from gleanery.fetch.api_client import ATTEMPTS, ApiClient
from gleanery.jobs.archive.services.memento import CDX_COLUMNS, PENDING, Memento, RemoteJob
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of

MAX_POLLS = 60  # a capture may take two minutes
MAX_PAGES = 10  # pages of CDX results
REDIRECT_PENALTY = 86_400  # seconds added to a redirect's distance from the anchor, to prefer pages

# The service's own limits and faults are worth another try. An error from the page's site is final.
_TRANSIENT_ERRORS = """user-session-limit too-many-requests cannot-fetch no-browsers-available celery
    job-failed proxy-error internal-server-error capture-location-error""".split()
_QUERY = {
    "matchType": "exact",  # or a final * in the URL would find other pages
    "sort": "closest",
    "limit": "50",
    "showResumeKey": "true",
    "output": "json",
    "gzip": "false",
}
_EXCLUDED = ("AdministrativeAccessControlException", "RobotAccessControlException")


def save_page_now(service: ApiClient, url: str, remote_job: RemoteJob) -> Memento:
    """Ask Save Page Now to capture a URL, and return the capture.

    The memento is pending if the service has not finished in time. Raises ServiceError.
    """
    job: dict[str, Any] = {"job_id": remote_job.id}
    for attempt in range(ATTEMPTS):
        is_resumed = bool(remote_job.id) and not attempt
        if not is_resumed:
            _wait_for_a_slot(service)
            job = _call(service, "POST", "/save", urlencode({"url": url}))
            remote_job.remember(str(job.get("job_id") or ""))
        for _ in range(MAX_POLLS if job.get("job_id") else 0):
            job |= _call(service, "GET", f"/save/status/{quote(str(job['job_id']), safe='')}")
            if job.get("status") != "pending":
                break
        if job.get("status") == "success" and "timestamp" in job:
            return _memento(service, str(job.get("original_url") or url), str(job["timestamp"]))
        if str(job.get("status_ext")).removeprefix("error:") in _TRANSIENT_ERRORS:
            service.back_off()
        elif not is_resumed:  # a job is forgotten after about an hour, and must then be asked for again
            break
    if job.get("status") == "pending":
        link = f"{service.url}/web/*/{url}"
        return Memento(url, timestamp_of(time.time()), link, status=PENDING, note="is still capturing it")
    raise service.error(f"refused it: {job.get('message') or job.get('status_ext') or 'no reason was given'}")


def nearest(service: ApiClient, url: str, timestamp: str) -> Memento | None:
    """Return the Wayback Machine's capture of a URL that is nearest to a timestamp, or None."""
    anchor = time_of(timestamp)
    mementos: list[Memento] = []
    query = _QUERY | {"url": url, "closest": timestamp_of(anchor)}
    for _ in range(MAX_PAGES):
        reply = service.call("GET", "/cdx/search/cdx?" + urlencode(query))
        rows = reply.data if reply.text.strip() else []
        if (
            not isinstance(rows, list)
            or reply.status != 200
            or not all(isinstance(row, list) for row in rows)
        ):
            is_excluded = any(name in reply.text for name in _EXCLUDED)
            raise service.error(
                "has excluded this site" if is_excluded else f"answered {reply.status}: {reply.text}"
            )
        mementos += [_memento(service, row[2], row[1], *row[3:]) for row in rows if _is_usable(row)]
        has_more = rows[-2:-1] == [[]]  # an empty row comes before the key of the next page
        if not has_more or any(not memento.status.startswith("3") for memento in mementos):
            break
        query["resumeKey"] = "".join(rows[-1][:1])

    def distance(memento: Memento) -> float:
        return abs(time_of(memento.timestamp) - anchor) + (
            REDIRECT_PENALTY if memento.status.startswith("3") else 0
        )

    return min(mementos, key=distance, default=None)


def _is_usable(row: list[Any]) -> bool:
    """Return whether a CDX row is a page, a redirect, or a revisit, which has no status."""
    try:
        time_of(str(row[1]))  # old crawls have some that are no date
    except (IndexError, ValueError):
        return False
    return len(row) == CDX_COLUMNS and str(row[4])[:1] in ("2", "3", "-")


def _memento(service: ApiClient, url: str, timestamp: str, *columns: object) -> Memento:
    return Memento(url, timestamp, f"{service.url}/web/{timestamp}/{url}", *map(str, columns))


def _wait_for_a_slot(service: ApiClient) -> None:
    """Wait until the account may start a capture. Limits vary, so the service is asked for them."""
    for _ in range(MAX_POLLS):
        user = _call(service, "GET", f"/save/status/user?_t={time.time_ns()}")  # the time defeats caches
        if 0 < (limit := user.get("daily_captures_limit") or 0) <= (user.get("daily_captures") or 0):
            raise service.error(f"has made the {limit:,} captures that it allows you in a day")
        if user.get("available") != 0:
            return


def _call(service: ApiClient, method: str, path: str, form: str = "") -> dict[str, Any]:
    reply = service.call(method, path, form.encode(), "application/x-www-form-urlencoded" if form else "")
    if reply.status == 401:
        raise service.error("does not accept your keys. Check GLEANERY_SPN_KEYS")
    if not isinstance(data := reply.data, dict):
        raise service.error(f"answered {reply.status}, and not in JSON")
    return data
