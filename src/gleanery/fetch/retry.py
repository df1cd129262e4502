"""How long to wait after a failure before a request, or a whole site, is tried again."""

from datetime import UTC
from email.utils import parsedate_to_datetime

from gleanery.model.capture import Capture

MAX_WAIT = 86_400  # the most seconds that Retry-After or Crawl-delay can ask for
MAX_BACK_OFF = 600  # seconds


def back_off(failures: int, delay: float) -> float:
    """Return the seconds to wait: the queue's delay or at least 1, doubled with each further failure."""
    return min(max(delay, 1.0) * 2.0 ** min(failures - 1, 20), MAX_BACK_OFF)


def retry_after(capture: Capture) -> float:
    """Return the seconds that Retry-After asks for, or 0. A date is compared with the server's own clock."""
    value = capture.head.get("retry-after")
    if not value or capture.head.status < 300:
        return 0
    if value.replace(".", "", 1).isdecimal():
        return min(float(value), MAX_WAIT)
    seconds = _http_date(value) - (_http_date(capture.head.get("date")) or capture.time)
    return min(max(seconds, 0), MAX_WAIT)


def _http_date(text: str) -> float:
    """Return the time of a date in any of HTTP's three forms (RFC 9110 section 5.6.7), or else 0."""
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()  # asctime's form names no zone
    except (ValueError, OverflowError):
        return 0
