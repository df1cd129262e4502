"""The templates of the pages that gleanery adds to an archive."""

from pathlib import Path

import jinja2

from gleanery.engine.safe_display import HTML, SafeContent
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.model.units import count, distance, iso, size

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
templates.filters |= {"size": size, "count_of": count, "distance": distance, "time_of": time_of}
templates.filters["date"] = lambda time: iso(time).replace("T", " ").replace("Z", " UTC")


def page(template: str, **values: object) -> SafeContent:
    """Return a template as a file."""
    return SafeContent(HTML, [templates.get_template(template).render(values).encode(errors="replace")])
