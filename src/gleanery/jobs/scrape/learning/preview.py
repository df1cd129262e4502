"""The table that a learned definition gives on the pages that it was learned from."""

from typing import Any

from gleanery.jobs.scrape import definition, extraction
from gleanery.jobs.scrape.learning.sampler import Learned, Sampler


def preview(learned: Learned, sampler: Sampler) -> list[dict[str, Any]]:
    """Return the rows that a scrape's own extraction reads from the sampled pages."""
    compiled = definition.parse(learned.definition, "the definition")
    return [extraction.read(compiled, sample.page).values for sample in sampler.fetch(learned.urls).values()]
