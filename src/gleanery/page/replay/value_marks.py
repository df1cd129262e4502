"""The marking of a value in the page that it was read from."""

from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Text

from gleanery.page.document import Element, Page
from gleanery.page.tree import elements

MARK = "data-gleanery-mark"  # the attribute of each element that shows the value
MAX_MARKS = 200

_UNSHOWN = ("script", "style", "template", "noscript")


class Wanted(NamedTuple):
    """A value that is looked for in a capture."""

    text: str
    near: str = ""  # another value of the same row or record, which tells equal values apart
    place: str = ""  # like "sheet Permits, row 7" or "page 3"


def squeezed(text: str) -> str:
    """Return a text without case and white space, which markup and extraction both change."""
    return "".join(text.casefold().split())


def mark(page: Page, wanted: Wanted) -> int:
    """Mark the elements of a page that show a value, open what hides them, and return how many there are."""
    body, text = page.root.select_one("body"), squeezed(wanted.text)
    if body is None or not text:
        return 0
    found = list(_innermost(body, text))
    whole = {element for element in found if squeezed(element.text) == text}
    found = found or list(_with_attribute(page, body, wanted.text))
    if near := squeezed(wanted.near):
        found = _nearest(found, set(_innermost(body, near)))
    found = [element for element in found if element in whole] or found
    for element in found[:MAX_MARKS]:
        _narrowed(element, wanted.text).attrs[MARK] = ""
        for above in (element, *element.ancestors):
            if isinstance(above, Element) and above.tag == "details":
                above.attrs["open"] = ""
    return len(found)


def _innermost(top: Element, text: str) -> Iterator[Element]:
    """Yield the smallest elements that hold a squeezed text, in the page's order."""
    stack = [top] if text in squeezed(top.text) else []
    while stack:
        element = stack.pop()
        inner = [child for child in elements(element) if text in squeezed(child.text)]
        if not inner:
            yield element
        stack += (child for child in reversed(inner) if child.tag not in _UNSHOWN)


def _with_attribute(page: Page, body: Element, value: str) -> Iterator[Element]:
    for element in body.select("*"):
        for name in element.attrs:
            given = (element.attr(name) or "").strip()
            if given == value or (name in ("href", "src", "data-src") and page.resolve(given) == value):
                yield element
                break


def _nearest(found: list[Element], neighbours: set[Element]) -> list[Element]:
    """Return those of the found elements that share the lowest ancestor with one of the neighbours."""
    shared = {node for neighbour in neighbours for node in (neighbour, *neighbour.ancestors)}
    depths = {element: sum(node in shared for node in (element, *element.ancestors)) for element in found}
    deepest = max(depths.values(), default=0)
    return [element for element in found if depths[element] == deepest]


def _narrowed(element: Element, value: str) -> Element:
    """Return a new element around just the value, if that is a part of a longer text. Else return this."""
    for child in element.children if squeezed(element.text) != squeezed(value) else ():
        if isinstance(child, Text) and child.data.count(value) == 1:
            before, _, after = child.data.partition(value)
            child.replace_with(Text(before), inner := Element("mark", {}, [Text(value)]), Text(after))
            return inner
    return element
