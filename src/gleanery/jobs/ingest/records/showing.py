"""The names that commands and the app use to show stored records."""

from gleanery.jobs.ingest.records.changes import BASES, differences, in_words
from gleanery.jobs.ingest.records.shelf import Shelf

__all__ = ["BASES", "Shelf", "differences", "in_words"]
