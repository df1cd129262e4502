"""The jobs that gleanery knows, by name.

A job is imported when it is first needed, since importing all four would double the start of a command.
An entry point in the group `gleanery.jobs` adds another. That is for tests, and is not a public API.
"""

import functools
import pkgutil

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.base import Job
from gleanery.model.errors import InputError

_BUILT_IN = {
    "scrape": "gleanery.jobs.scrape.job:ScrapeJob",
    "crawl": "gleanery.jobs.crawl.job:CrawlJob",
    "ingest": "gleanery.jobs.ingest.job:IngestJob",
    "archive": "gleanery.jobs.archive.job:ArchiveJob",
}


def names() -> list[str]:
    """Return the names of all jobs."""
    return list(_BUILT_IN | _from_entry_points())


def job(name: str) -> Job:
    """Return the job with this name. Raise InputError if there is none."""
    if (location := _BUILT_IN.get(name) or _from_entry_points().get(name)) is None:
        raise InputError(f"there is no job {name!r}. {suggest(name, names())}")
    found: Job = pkgutil.resolve_name(location)()
    return found


@functools.cache
def _from_entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="gleanery.jobs")}
