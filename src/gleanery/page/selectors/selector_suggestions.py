"""Selectors for an element that a user has pointed at, with those first that best survive a redesign."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.page.document import Element, Page
from gleanery.page.labels import label_lookup
from gleanery.page.tables import table_lookup
from gleanery.page.tree import Tree, elements, line_of

PLACE = "data-gleanery-place"
MAX_SUGGESTIONS = 5

# A name with more digits was probably made up by a program, and may change.
_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*\d?", re.ASCII)


class Suggestion(NamedTuple):
    """A way to find an element, and how many matches it has on the page."""

    kind: str  # css, selector, label or column
    text: str
    matches: int


def number_elements(page: Page) -> None:
    """Write each element's index into it, so that a click on a rewritten copy can be traced back."""
    for index, element in enumerate(page.root.iter_elements()):
        element.attrs[PLACE] = str(index)


def pick(page: Page, place: int | None, words: str) -> Element | None:
    """Return the element with the index `place` or, without one, the first innermost that shows `words`."""
    if place is not None:
        return next(
            (element for index, element in enumerate(page.root.iter_elements()) if index == place), None
        )
    wanted = " ".join(words.casefold().split())
    innermost = None
    inside = page.root.select("body")
    while inner := next(
        (element for element in inside if element.tag != "script" and wanted in line_of(element).casefold()),
        None,
    ):
        innermost, inside = inner, elements(inner)
    return innermost


def suggest(page: Page, element: Element, *, by_words: bool) -> list[Suggestion]:
    """Return selectors that match the element on its page. With `by_words`, labels and columns count too."""
    suggestions = list(_labels_and_columns(page, element)) if by_words else []
    for css in dict.fromkeys(_css(element)):
        if element in (matches := page.root.select(css)):
            suggestions.append(Suggestion("css", css, len(matches)))
    single = [found for found in suggestions if found.matches == 1 or found.kind != "css"]
    others = [found for found in suggestions if found not in single]
    path = Suggestion("selector", element.xpath_path(), 1)
    return [*single[:2], *others[:2], path][:MAX_SUGGESTIONS]


def _css(element: Element) -> Iterator[str]:
    names = list(_names(element))
    yield from names
    for ancestor in element.ancestors:
        for outer in _names(ancestor) if isinstance(ancestor, Element) else ():
            if outer != getattr(ancestor, "tag", ""):
                yield f"{outer} {names[0]}"


def _names(element: Element) -> Iterator[str]:
    if _NAME.fullmatch(identifier := element.attr("id") or ""):
        yield f"#{identifier}"
    if _NAME.fullmatch(tag := element.tag):
        if _NAME.fullmatch(meaning := element.attr("itemprop") or ""):
            yield f"[itemprop={meaning}]"
        yield from (
            f"{tag}.{name}" for name in (element.attr("class") or "").split()[:3] if _NAME.fullmatch(name)
        )
    yield tag if _NAME.fullmatch(tag) else "*"


def _labels_and_columns(page: Page, element: Element) -> Iterator[Suggestion]:
    tree, text, cell = Tree("", page), line_of(element), element.closest("td")
    table = cell and cell.closest("table")
    for heading in map(line_of, table.select("th")[:100] if table else ()):
        if heading and cell in (
            cells := table_lookup.column(tree, page.root, [table_lookup.normalize_label(heading)])
        ):
            yield Suggestion("column", heading, len(cells))
            return
    for label in label_lookup.candidates(tree, page.root)[:2000]:
        if text and text in map(
            line_of, values := label_lookup.values_of(tree, page.root, [table_lookup.normalize_label(label)])
        ):
            yield Suggestion("label", label, len(values))
            return
