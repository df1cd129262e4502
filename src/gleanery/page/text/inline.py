"""The elements within a line of text, and what a page's style sheet probably does to them."""

import re

from gleanery.page.document import Element
from gleanery.page.text.innertext import BLOCKS

BREAKING = BLOCKS | {"p", "td", "th", "noscript"}  # the tags that do not stand within a line

# Icon fonts have their signs in Unicode's private area.
_PERMALINK_SIGN = re.compile(r"[\s\u200b]*[¶#§🔗⚓\ue000-\uf8ff][\s\u200b\ufe0e\ufe0f]*")


def is_permalink(element: Element) -> bool:
    """Return whether an element is the sign by which a heading links to itself."""
    return (element.attr("href") or "").startswith("#") and bool(_PERMALINK_SIGN.fullmatch(element.text))


def gap(before: Element, after: Element) -> str:
    """Return a space for two elements that touch but are set apart, as a kicker and its headline are."""
    if not (after.text[:1].isupper() and before.text[-1:].islower()):
        return ""
    names = before.attr("class"), after.attr("class")
    is_styled_apart = (all(names) and names[0] != names[1]) or after.attr("role") or "-" in after.tag
    return " " if is_styled_apart or "block" in (after.attr("style") or "") else ""
