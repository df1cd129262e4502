"""A main text as a list of paragraphs, which can be filtered and then joined as plain text or as Markdown."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["prose", "heading", "item", "code", "formula", "table"]

# An underscore within a word and a `<` before a space mean nothing in Markdown.
_INLINE_SYNTAX = re.compile(
    r"[\\`*]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=\S)~|<(?=[\w/!?])|&(?=#?\w+;)|\](?=[(:])|\$"
)
_MAY_BE_SYNTAX = re.compile(r"[\\`*_~<&\]$]")
_LINE_SYNTAX = re.compile(r"(?m)^(\d{1,9}(?=[.)](?: |$))|(?=>|[-+] |#{1,6}(?: |$)|[-=+|:][-=|: ]*$))")


class Paragraph(NamedTuple):
    """A paragraph, a heading, an item of a list, a listing of code, a formula or a table."""

    text: str
    markdown: str  # "" if the extractor was not asked for it
    kind: Kind = "prose"

    @property
    def is_prose(self) -> bool:
        """Whether its lines can be judged one by one, which those of code, tables and formulas cannot."""
        return self.kind in ("prose", "heading", "item")


def as_text(paragraphs: Iterable[Paragraph]) -> str:
    """Return paragraphs as plain text, each starting on a line of its own."""
    return "\n".join([paragraph.text for paragraph in paragraphs])


def as_markdown(paragraphs: Iterable[Paragraph]) -> str:
    """Return paragraphs as a Markdown document, with a blank line between all but the items of a list."""
    parts, follows_item = [], False
    for paragraph in paragraphs:
        is_item = paragraph.kind == "item"
        parts += ["\n" if follows_item and is_item else "\n\n", paragraph.markdown]
        follows_item = is_item
    return "".join(parts[1:])


def of_text(text: str) -> list[Paragraph]:
    """Return a paragraph for each line of a text that has no markup, such as a PDF's."""
    return [Paragraph(line, escaped(line)) for line in text.splitlines()]


def escaped(text: str, *, starts_line: bool = True) -> str:
    """Return a text with a backslash before each sign that Markdown would take for markup."""
    if _MAY_BE_SYNTAX.search(text):
        text = _INLINE_SYNTAX.sub(r"\\\g<0>", text)
    if starts_line:
        return _LINE_SYNTAX.sub(r"\1\\", text) if "\n" in text or not text[:1].isalpha() else text
    first, line_break, rest = text.partition("\n")
    return first + line_break + _LINE_SYNTAX.sub(r"\1\\", rest)
