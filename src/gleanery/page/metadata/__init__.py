"""A document's title, author and day of publication."""

import contextlib
from typing import NamedTuple

from gleanery.page.document import Page
from gleanery.page.metadata import authors, publication, titles
from gleanery.page.metadata.declarations import Declarations
from gleanery.page.metadata.surroundings import Surroundings


class Metadata(NamedTuple):
    """What a document says of itself. A field is "" if the document does not give it."""

    title: str = ""
    author: str = ""  # several are joined with "; "
    published: str = ""  # "2026-03-04", or "2026-03" or "2026" if no more is given


def of_page(page: Page) -> Metadata:
    """Return a page's metadata, from what it declares and what it shows. The page is not changed."""
    declared = Declarations(page)
    title, heading = titles.find(page, declared)
    declared.keep_works_named(title)
    with contextlib.closing(Surroundings(page, heading)) as around:
        published = publication.find(declared, around)
        names = authors.find(declared, around, is_dated=bool(published))
    return Metadata(title, "; ".join(names), published)
