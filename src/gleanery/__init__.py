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
    from gleanery.jobs.archive.job import ArchiveReport, archive
    from gleanery.jobs.archive.services.memento import Memento
    from gleanery.jobs.archive.specs.spec import Resource, Spec
    from gleanery.jobs.crawl.job import CrawlReport, Harvest, crawl
    from gleanery.jobs.ingest.job import IngestReport, Night, ingest
    from gleanery.jobs.scrape.extraction import extract
    from gleanery.jobs.scrape.job import ScrapeReport, scrape
    from gleanery.jobs.scrape.results import Download, Result
    from gleanery.model.progress import Progress

__version__ = VERSION
__all__ = [
    "ArchiveReport",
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
    "Progress",
    "Resource",
    "Result",
    "ScrapeReport",
    "ServiceError",
    "Spec",
    "WorkspaceError",
    "archive",
    "crawl",
    "extract",
    "ingest",
    "scrape",
]

# Imported on first use, so that a command or a worker loads only what it needs.
_HOMES = {
    **dict.fromkeys(("ArchiveReport", "archive"), "jobs.archive.job"),
    **dict.fromkeys(("Resource", "Spec"), "jobs.archive.specs.spec"),
    "Memento": "jobs.archive.services.memento",
    **dict.fromkeys(("CrawlReport", "Harvest", "crawl"), "jobs.crawl.job"),
    **dict.fromkeys(("IngestReport", "Night", "ingest"), "jobs.ingest.job"),
    "Download": "jobs.scrape.results",
    "Progress": "model.progress",
    "Result": "jobs.scrape.results",
    "ScrapeReport": "jobs.scrape.job",
    "extract": "jobs.scrape.extraction",
    "scrape": "jobs.scrape.job",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'gleanery' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gleanery.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
