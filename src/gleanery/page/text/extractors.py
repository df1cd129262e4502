"""The extractors of a page's main text, by the names that `text_extractor` takes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from gleanery.page.document import Page
from gleanery.page.text import boilerplate, fast_rules, markdown
from gleanery.page.text.blocks import Block
from gleanery.page.text.classifier import features, model
from gleanery.page.text.paragraphs import Paragraph, of_text
from gleanery.page.text.plain_text import prose

Extractor = Literal["builtin", "fast", "trafilatura"]

# Raise this whenever an extractor's text changes, so that a resumed crawl can tell its user.
VERSION = 2


class PageText(NamedTuple):
    """The text of a page."""

    main: list[Paragraph]
    # This returns all but the boilerplate, by which a crawl tells a repeated page from a new one.
    full: Callable[[], str]


def extract(page: Page, extractor: Extractor, *, with_markdown: bool = False) -> PageText:
    """Return the text of a page. This takes the page apart, so read all else from it first."""
    write = markdown.paragraphs if with_markdown else _plain
    if extractor == "builtin":
        declared, body = features.declarations(page), boilerplate.pruned_body(page)
        main = write(model.load().main_blocks(body, declared))
        return PageText(main, lambda: boilerplate.remove_from(body))
    full = boilerplate.remove(page)
    if extractor == "fast":
        return PageText(write(fast_rules.main_blocks(page)), lambda: full)
    import trafilatura

    found = trafilatura.extract(page.root.html, include_comments=False)
    return PageText(of_text(prose(found or "")), lambda: full)


def _plain(blocks: list[Block]) -> list[Paragraph]:
    return [Paragraph(block.text, "", block.kind) for block in blocks]
