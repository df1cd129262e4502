"""The days on which a version's pages were captured. A look-up's anchor may be years away from them."""

from datetime import UTC, date, datetime
from typing import NamedTuple

from gleanery.jobs.archive.version import Version


class CapturePeriod(NamedTuple):
    """The days of the first and of the last capture, in UTC. `str` gives the words after "captured"."""

    first: date
    last: date

    @property
    def days(self) -> list[date]:
        """The one day, or else both ends of the range."""
        return sorted({self.first, self.last})

    def __str__(self) -> str:
        return f"on {self.first}" if self.first == self.last else f"from {self.first} to {self.last}"


def capture_period(version: Version) -> CapturePeriod | None:
    """Return when the resources and their linked pages were captured, or None if none was."""
    linked = (version.response(url) for result in version.results for url in result.pages)
    times = [*map(version.time_of, version.results), *(page.time for page in linked if page)]
    days = [datetime.fromtimestamp(time, UTC).date() for time in times if time is not None]
    return CapturePeriod(min(days), max(days)) if days else None
