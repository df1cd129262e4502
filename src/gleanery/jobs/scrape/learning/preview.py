"""The table that a learned definition gives on the pages that it was learned from."""

from typing import Any

from gleanery.jobs.scrape import definition, extraction
from gleanery.jobs.scrape.learning.sampler import Learned, Sampler

NOT_FETCHED = "(not fetched)"


def preview(learned: Learned, sampler: Sampler) -> list[dict[str, Any]]:
    """Return the rows that a scrape's own extraction reads from the sampled pages. No link is fetched."""
    compiled = definition.parse(learned.definition, "the definition")
    shown = [element for element in compiled.elements if element.is_shown]
    rows = []
    for sample in sampler.fetch(learned.urls).values():
        for row in extraction.read_rows(compiled, sample.page):
            values: dict[str, Any] = {element.name: row.values.get(element.name, []) for element in shown}
            for name, links in row.follows.items():
                for link in links[:1]:
                    if linked := sampler.samples.get(link):
                        values |= extraction.read(compiled, linked.page, name).values
                    else:
                        values |= {element.name: NOT_FETCHED for element in shown if element.follow == name}
            rows.append(values)
    return rows
