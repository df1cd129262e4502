"""How long to wait after a failure before a request, or a whole site, is tried again."""

from http.cookiejar import http2time  # type: ignore[attr-defined]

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
    try:
        if value.replace(".", "", 1).isdecimal():
            return min(float(value), MAX_WAIT)
        seconds: float = (http2time(value) or 0) - (http2time(capture.head.get("date")) or capture.time)
    except ValueError:
        return 0
    return min(max(seconds, 0), MAX_WAIT)
