"""A main text as a list of paragraphs, which can be filtered and then joined as plain text or as Markdown."""

from collections.abc import Iterable
from typing import NamedTuple


class Paragraph(NamedTuple):
    """A paragraph, a heading, an item of a list, a listing of code or a table."""

    text: str
    markdown: str
    is_prose: bool = True  # false for code, tables and formulas, whose lines mean nothing apart


def as_text(paragraphs: Iterable[Paragraph]) -> str:
    """Return paragraphs as plain text, each starting on a line of its own."""
    return "\n".join([paragraph.text for paragraph in paragraphs])


def as_markdown(paragraphs: Iterable[Paragraph]) -> str:
    """Return paragraphs as a Markdown document."""
    return "\n\n".join([paragraph.markdown for paragraph in paragraphs])


def of_text(text: str) -> list[Paragraph]:
    """Return a paragraph for each line of a text that has no markup, such as a PDF's."""
    return [Paragraph(line, line) for line in text.splitlines()]
