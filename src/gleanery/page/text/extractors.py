"""The extractors of a page's main text, by the names that `text_extractor` takes."""

from typing import Literal

from gleanery.page.document import Page
from gleanery.page.text import maintext
from gleanery.page.text.paragraphs import Paragraph, of_text

Extractor = Literal["builtin", "fast", "trafilatura"]

# Raise this whenever an extractor's text changes, so that a resumed crawl can tell its user.
VERSION = 2


def main_paragraphs(page: Page, extractor: Extractor) -> list[Paragraph]:
    """Return the main text of a page. This may take the page apart, so read all else from it first."""
    extract = maintext.by_trafilatura if extractor == "trafilatura" else maintext.main_text
    return of_text(extract(page, maintext.remove_boilerplate(page)))
