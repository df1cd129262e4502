"""The Internet Archive's Save Page Now 2, which captures a page for the Wayback Machine."""

import contextlib
import re
import time
from typing import Any
from urllib.parse import quote, urlencode

from gleanery.fetch.api_client import ATTEMPTS, ApiClient
from gleanery.jobs.archive.services import cdx
from gleanery.jobs.archive.services.memento import PENDING, Memento, RemoteJob
from gleanery.jobs.archive.specs.spec import timestamp_of
from gleanery.model.errors import ServiceError

MAX_POLLS = 60  # a capture may take two minutes

# These are worth another try: the service's own limits and faults, and a site's passing trouble.
_TRANSIENT_ERRORS = """user-session-limit too-many-requests cannot-fetch no-browsers-available celery
    job-failed proxy-error internal-server-error capture-location-error browsing-timeout
    soft-time-limit-exceeded read-timeout protocol-error bad-gateway service-unavailable gateway-timeout
    """.split()
_REPEATED = re.compile(r"(?i)the same snapshot ha[ds] been made([^.]*)")
_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_CLOCK_SLACK = 300  # seconds by which the service's account of a capture's age may be off


def save(service: ApiClient, url: str, remote_job: RemoteJob) -> Memento:
    """Ask Save Page Now to capture a URL, and return the capture, or the recent one that it has instead.

    The memento is pending if the service has not finished in time. Raises ServiceError.
    """
    job: dict[str, Any] = {"job_id": remote_job.id}
    for attempt in range(ATTEMPTS):
        is_resumed = bool(remote_job.id) and not attempt
        if not is_resumed:
            _wait_for_a_slot(service)
            job = _call(service, "POST", "/save", urlencode({"url": url}))
            remote_job.remember(str(job.get("job_id") or ""))
        repeated, answered = _REPEATED.search(str(job.get("message"))), time.time()
        for _ in range(MAX_POLLS if job.get("job_id") else 0):
            job |= _call(service, "GET", f"/save/status/{quote(str(job['job_id']), safe='')}")
            if job.get("status") != "pending":
                break
        if job.get("status") == "success" and "timestamp" in job:
            return cdx.memento_at(service, str(job.get("original_url") or url), str(job["timestamp"]))
        if repeated:
            recent = _recent_capture(service, url, repeated[1], answered)
            # It says the same of a job that failed or still runs, so then only the index is believed.
            is_in_doubt = job.get("job_id") and (job.get("status_ext") or job.get("status") == "pending")
            if recent.digest or not is_in_doubt:
                return recent
        if str(job.get("status_ext")).removeprefix("error:") in _TRANSIENT_ERRORS:
            service.back_off()
        elif not is_resumed:  # a job is forgotten after about an hour, and must then be asked for again
            break
    if job.get("status") == "pending":
        link = f"{service.url}/web/*/{url}"
        return Memento(url, timestamp_of(time.time()), link, status=PENDING, note="is still capturing it")
    raise service.error(f"refused it: {job.get('message') or job.get('status_ext') or 'no reason was given'}")


def _recent_capture(service: ApiClient, url: str, age: str, now: float) -> Memento:
    """Return the capture that the service says it made `age` before `now`, such as "1 hour, 5 minutes ago".

    A new capture may not be in the index yet. Its time is then worked out from the age.
    """
    spans = [
        (int(number), _SECONDS[unit])
        for number, unit in re.findall(rf"\b([0-9]{{1,4}}) ({'|'.join(_SECONDS)})", age.lower())
    ]
    captured = now - sum(number * seconds for number, seconds in spans)
    precision = min((seconds for _, seconds in spans), default=_SECONDS["day"])
    with contextlib.suppress(ServiceError):  # the capture exists all the same
        if listed := cdx.around(service, url, captured, precision + _CLOCK_SLACK):
            return listed
    note = f"had captured it {age.strip() or 'before'}. That capture is not listed yet, so its time is rough"
    return cdx.memento_at(service, url, timestamp_of(captured))._replace(note=note)


def _wait_for_a_slot(service: ApiClient) -> None:
    """Wait until the account may start a capture. Limits vary, so the service is asked for them."""
    for _ in range(MAX_POLLS):
        user = _call(service, "GET", f"/save/status/user?_t={time.time_ns()}")  # the time defeats caches
        if 0 < (limit := user.get("daily_captures_limit") or 0) <= (user.get("daily_captures") or 0):
            raise service.error(f"has made the {limit:,} captures that it allows you in a day")
        if user.get("available") != 0:
            return


def _call(service: ApiClient, method: str, path: str, form: str = "") -> dict[str, Any]:
    content_type = "application/x-www-form-urlencoded" if form else ""
    # A URL that is sent twice is captured once, so a POST can be repeated.
    reply = service.call(method, path, form.encode(), content_type, is_repeatable=True)
    if reply.status == 401:
        raise service.error("does not accept your keys. Check GLEANERY_SPN_KEYS")
    if not isinstance(data := reply.data, dict):
        raise service.error(f"answered {reply.status}, and not in JSON")
    return data
