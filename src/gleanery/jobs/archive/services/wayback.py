"""The Internet Archive: Save Page Now 2 captures a page, and the CDX server finds an earlier capture."""

import time
from typing import Any
from urllib.parse import quote, urlencode

from gleanery.fetch.api_client import ATTEMPTS, ApiClient
from gleanery.jobs.archive.services.memento import PENDING, Memento, Ticket
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of

MOST_POLLS = 60  # a capture may take two minutes
MOST_PAGES = 10
AS_NEAR = 86_400  # a page that is this much further off is still better than a redirect

# Limits, and troubles of the service's own. What the page's site answered is final.
_PASSING = """user-session-limit too-many-requests cannot-fetch no-browsers-available celery job-failed
    proxy-error internal-server-error capture-location-error""".split()
_QUERY = {
    "matchType": "exact",  # or a final * in the URL would find other pages
    "sort": "closest",
    "limit": "50",
    "showResumeKey": "true",
    "output": "json",
    "gzip": "false",
}
_EXCLUDED = ("AdministrativeAccessControlException", "RobotAccessControlException")


def save_page_now(service: ApiClient, url: str, ticket: Ticket) -> Memento:
    job: dict[str, Any] = {"job_id": ticket.id}
    for attempt in range(ATTEMPTS):
        is_resumed = bool(ticket.id) and not attempt
        if not is_resumed:
            _wait_for_a_slot(service)
            job = _ask(service, "POST", "/save", urlencode({"url": url}))
            ticket.remember(str(job.get("job_id") or ""))
        for _ in range(MOST_POLLS if job.get("job_id") else 0):
            job |= _ask(service, "GET", f"/save/status/{quote(str(job['job_id']), safe='')}")
            if job.get("status") != "pending":
                break
        if job.get("status") == "success" and "timestamp" in job:
            return _memento(service, str(job.get("original_url") or url), str(job["timestamp"]))
        if str(job.get("status_ext")).removeprefix("error:") in _PASSING:
            service.back_off()
        elif not is_resumed:  # a job is forgotten after about an hour, and must then be asked for again
            break
    if job.get("status") == "pending":
        link = f"{service.url}/web/*/{url}"
        return Memento(url, timestamp_of(time.time()), link, status=PENDING, note="is still capturing it")
    raise service.error(f"refused it: {job.get('message') or job.get('status_ext') or 'no reason was given'}")


def nearest(service: ApiClient, url: str, timestamp: str) -> Memento | None:
    anchor, found = time_of(timestamp), list[Memento]()
    query = _QUERY | {"url": url, "closest": timestamp_of(anchor)}
    for _ in range(MOST_PAGES):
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
        found += [_memento(service, row[2], row[1], *row[3:]) for row in rows if _is_usable(row)]
        if rows[-2:-1] != [[]] or any(not one.status.startswith("3") for one in found):
            break
        query["resumeKey"] = "".join(rows[-1][:1])

    def distance(one: Memento) -> float:
        return abs(time_of(one.timestamp) - anchor) + AS_NEAR * one.status.startswith("3")

    return min(found, key=distance, default=None)


def _is_usable(row: list[Any]) -> bool:
    """A page, a redirect, or a revisit, which has no status."""
    try:
        time_of(str(row[1]))  # old crawls have some that are no date
    except (IndexError, ValueError):
        return False
    return len(row) == 7 and str(row[4])[:1] in ("2", "3", "-")


def _memento(service: ApiClient, url: str, timestamp: str, *columns: object) -> Memento:
    return Memento(url, timestamp, f"{service.url}/web/{timestamp}/{url}", *map(str, columns))


def _wait_for_a_slot(service: ApiClient) -> None:
    """The limits differ between accounts and over time, so the service is asked for them."""
    for _ in range(MOST_POLLS):
        user = _ask(service, "GET", f"/save/status/user?_t={time.time_ns()}")  # or a cache answers
        if 0 < (limit := user.get("daily_captures_limit") or 0) <= (user.get("daily_captures") or 0):
            raise service.error(f"has made the {limit:,} captures that it allows you in a day")
        if user.get("available") != 0:
            return


def _ask(service: ApiClient, method: str, path: str, form: str = "") -> dict[str, Any]:
    reply = service.call(method, path, form.encode(), "application/x-www-form-urlencoded" * bool(form))
    if reply.status == 401:
        raise service.error("does not accept your keys. Check GLEANERY_SPN_KEYS")
    if not isinstance(data := reply.data, dict):
        raise service.error(f"answered {reply.status}, and not in JSON")
    return data
