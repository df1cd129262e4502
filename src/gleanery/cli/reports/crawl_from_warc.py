"""The progress of a crawl that reads archives, and so has no requests to count."""

from gleanery.cli.reports import crawl
from gleanery.jobs.crawl.from_warc.execution import ArchiveProgress
from gleanery.jobs.crawl.report import CrawlProgress
from gleanery.model.units import count, size


def describe(progress: CrawlProgress) -> list[str]:
    """Return the lines that show how much of the archives is listed, and after that how much is read."""
    if not (isinstance(progress, ArchiveProgress) and progress.is_listing):
        return [
            f"{progress.done:,} of {count(progress.total, 'archived page')}",
            *crawl.describe(progress)[1:],
        ]
    if progress.listed_bytes < progress.total_bytes:
        return [f"listing the archives: {size(progress.listed_bytes)} of {size(progress.total_bytes)}"]
    return [f"listing the archives: {count(progress.total, 'page')} so far"]
