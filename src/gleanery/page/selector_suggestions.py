"""Selectors for an element that someone has pointed at, the sturdiest first."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.page import labels, tables
from gleanery.page.document import Element, Page
from gleanery.page.tree import Tree, elements, line_of

PLACE = "data-gleanery-place"
MOST = 5

_NAME = re.compile(
    r"[A-Za-z][A-Za-z_-]*\d?", re.ASCII
)  # one with more digits was probably made up by a program


class Suggestion(NamedTuple):
    kind: str  # css, selector, label or column
    text: str
    matches: int


def number(page: Page) -> None:
    """Give each element its place, so that a click on a rewritten copy can be traced back."""
    for place, element in enumerate(page.root.iter_elements()):
        element.attrs[PLACE] = str(place)


def pick(page: Page, place: int | None, words: str) -> Element | None:
    """The element at this place, or else the first innermost one that shows these words."""
    if place is not None:
        return next((one for at, one in enumerate(page.root.iter_elements()) if at == place), None)
    wanted, found = " ".join(words.casefold().split()), None
    inside = page.root.select("body")
    while inner := next(
        (one for one in inside if one.tag != "script" and wanted in line_of(one).casefold()), None
    ):
        found, inside = inner, elements(inner)
    return found


def suggest(page: Page, element: Element, *, by_words: bool) -> list[Suggestion]:
    """Each is tried on the page. Labels and columns are offered only `by_words`."""
    found = list(_by_words(page, element)) if by_words else []
    for css in dict.fromkeys(_css(element)):
        if element in (matches := page.root.select(css)):
            found.append(Suggestion("css", css, len(matches)))
    single = [one for one in found if one.matches == 1 or one.kind != "css"]
    path = Suggestion("selector", element.xpath_path(), 1)
    return [*single[:2], *[one for one in found if one not in single][:2], path][:MOST]


def _css(element: Element) -> Iterator[str]:
    own = list(_names(element))
    yield from own
    for ancestor in element.ancestors:
        for outer in _names(ancestor) if isinstance(ancestor, Element) else ():
            if outer != getattr(ancestor, "tag", ""):
                yield f"{outer} {own[0]}"


def _names(element: Element) -> Iterator[str]:
    if _NAME.fullmatch(own := element.attr("id") or ""):
        yield f"#{own}"
    if _NAME.fullmatch(tag := element.tag):
        if _NAME.fullmatch(meaning := element.attr("itemprop") or ""):
            yield f"[itemprop={meaning}]"
        yield from (
            f"{tag}.{name}" for name in (element.attr("class") or "").split()[:3] if _NAME.fullmatch(name)
        )
    yield tag if _NAME.fullmatch(tag) else "*"


def _by_words(page: Page, element: Element) -> Iterator[Suggestion]:
    tree, text, cell = Tree("", page), line_of(element), element.closest("td")
    table = cell and cell.closest("table")
    for heading in map(line_of, table.select("th")[:100] if table else ()):
        if heading and cell in (cells := tables.column(tree, page.root, [tables.wording(heading)])):
            yield Suggestion("column", heading, len(cells))
            return
    for label in labels.on_page(tree, page.root)[:2000]:
        if text and text in map(line_of, values := labels.beside(tree, page.root, [tables.wording(label)])):
            yield Suggestion("label", label, len(values))
            return
