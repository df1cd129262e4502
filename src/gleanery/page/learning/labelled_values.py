"""The values that have a label beside them, as in "ISBN: 978" or a table of facts, with their selectors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Text

from gleanery.model.request import Json
from gleanery.page.document import Element
from gleanery.page.labels.inline_labels import phrases
from gleanery.page.labels.label_signs import is_field_name, reads_as_data
from gleanery.page.learning import css_steps as css
from gleanery.page.learning.xpath_steps import normalized, quoted
from gleanery.page.tables.html_grid import cells_of
from gleanery.page.tree import elements, line_of

MAX_ELEMENTS = 5000

MARGINS = "nav, footer, aside, select, script, style, [role=navigation]"


class Labelled(NamedTuple):
    """A label's words, the element of a definition that reads its value, and the nodes that both are in."""

    label: str
    spec: Json
    nodes: tuple[Element, ...]


def labelled_values(scope: Element, prefix: str = "//") -> Iterator[Labelled]:
    """Yield the labelled values within an element. Their XPath selectors start with `prefix`."""
    for element in scope.select("*")[:MAX_ELEMENTS]:
        is_content = css.own_text(element) and element.closest(MARGINS) in (None, scope.closest(MARGINS))
        if is_content and (found := _beside(element, scope, prefix) or _within(element, prefix)):
            yield found


def _beside(element: Element, scope: Element, prefix: str) -> Labelled | None:
    """Return the value that follows an element, if all of the element is a label."""
    while (
        isinstance(up := element.parent, Element) and up != scope and up.text.strip() == element.text.strip()
    ):
        element = up
    written = normalized(element.text)
    label = written.strip().rstrip(":： \xa0")
    if not label or reads_as_data(label) or not _is_label(element, label, written.strip()):
        return None
    path = f"{prefix}{element.tag}[normalize-space()={quoted(written)}]/following-sibling::"
    for place, node in enumerate(element.next_siblings, 1):
        if isinstance(node, Text) and re.search(r"\w", node.data):
            # Counting every node keeps a missing value from being filled with the next label's.
            return Labelled(label, {"selector": f"{path}node()[{place}][self::text()]"}, (element,))
        if isinstance(node, Element) and node.tag != "br":
            is_value = line_of(node) and node.tag not in ("th", "dt") and not _has_label(line_of(node))
            return (
                Labelled(label, {"selector": f"{path}{node.tag}[1]"}, (element, node)) if is_value else None
            )
    return None


def _has_label(line: str) -> bool:
    return any(phrase.is_label for phrase in phrases(line[:200])[:1])


def _is_label(element: Element, label: str, written: str) -> bool:
    if written.endswith((":", "：")) or element.tag == "dt":
        return True
    if element.tag in ("th", "td") and element.parent is not None:
        cells = cells_of(element.parent)
        return len(cells) == 2 and cells[0] == element and element.select_one("a") is None
    is_marked = bool(re.search(r"\b(label|key)\b", css.names_of(element))) and element.tag != "label"
    is_first_of_two = element.parent is not None and elements(element.parent)[:-1] == [element]
    return (is_marked and is_first_of_two) or (element.tag in ("b", "strong") and is_field_name(label))


def _within(element: Element, prefix: str) -> Labelled | None:
    """Return the value in an element whose text is a label, a colon and that value."""
    line = line_of(element)
    if len(line) > 200 or not re.match(r"[^:]+:\s", line) or element.closest("a, h1, h2, h3, h4") is not None:
        return None
    found = phrases(line)
    label = line.partition(":")[0]
    if [phrase.is_label for phrase in found] != [True, False] or not css.own_text(element).startswith(label):
        return None
    start = f"starts-with(normalize-space(), {quoted(f'{label}:')})"
    path = f"{prefix}{element.tag}[{start}][not({element.tag})]"
    return Labelled(label, {"selector": f"normalize-space(substring-after({path}, ':'))"}, (element,))
