"""A polite web collector that archives the page behind every value.

The names in `__all__` are the public API. Every module of the package is private.
"""

import importlib
from typing import TYPE_CHECKING

from gleanery.model.errors import (
    DefinitionError,
    GleaneryError,
    InputError,
    MissingExtraError,
    ServiceError,
    WorkspaceError,
)
from gleanery.model.version import VERSION

if TYPE_CHECKING:
    from gleanery.jobs.archive.api import archive
    from gleanery.jobs.archive.checks.result import PageCheck
    from gleanery.jobs.archive.report import ArchiveReport
    from gleanery.jobs.archive.services.memento import Memento
    from gleanery.jobs.archive.specs.spec import Resource, Spec
    from gleanery.jobs.crawl.api import crawl
    from gleanery.jobs.crawl.report import CorpusChanges, CrawlReport, Harvest
    from gleanery.jobs.ingest.api import ingest
    from gleanery.jobs.ingest.report import IngestReport, Night
    from gleanery.jobs.scrape.api import scrape
    from gleanery.jobs.scrape.extraction import extract
    from gleanery.jobs.scrape.report import ScrapeReport
    from gleanery.jobs.scrape.results import Download, Result
    from gleanery.jobs.stream import Stream
    from gleanery.model.progress import Progress

__version__ = VERSION
__all__ = [
    "ArchiveReport",
    "CorpusChanges",
    "CrawlReport",
    "DefinitionError",
    "Download",
    "GleaneryError",
    "Harvest",
    "IngestReport",
    "InputError",
    "Memento",
    "MissingExtraError",
    "Night",
    "PageCheck",
    "Progress",
    "Resource",
    "Result",
    "ScrapeReport",
    "ServiceError",
    "Spec",
    "Stream",
    "WorkspaceError",
    "archive",
    "crawl",
    "extract",
    "ingest",
    "scrape",
]

# Imported on first use, so that a command or a worker loads only what it needs.
_HOMES = {
    **{job: f"jobs.{job}.api" for job in ("archive", "crawl", "ingest", "scrape")},
    "ArchiveReport": "jobs.archive.report",
    "CrawlReport": "jobs.crawl.report",
    "Download": "jobs.scrape.results",
    "CorpusChanges": "jobs.crawl.report",
    "Harvest": "jobs.crawl.report",
    "IngestReport": "jobs.ingest.report",
    "Memento": "jobs.archive.services.memento",
    "Night": "jobs.ingest.report",
    "PageCheck": "jobs.archive.checks.result",
    "Progress": "model.progress",
    "Resource": "jobs.archive.specs.spec",
    "Result": "jobs.scrape.results",
    "ScrapeReport": "jobs.scrape.report",
    "Spec": "jobs.archive.specs.spec",
    "Stream": "jobs.stream",
    "extract": "jobs.scrape.extraction",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'gleanery' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gleanery.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
