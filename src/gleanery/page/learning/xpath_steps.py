"""The pieces from which XPaths are put together: strings, node tests and positions."""

import itertools
import re

from turbohtml import CData, Text

from gleanery.page.document import Element, Node
from gleanery.page.learning import css_steps as css

_TAG = re.compile(r"[A-Za-z_][\w.:-]*", re.ASCII)


def quoted(text: str) -> str:
    """Return a text as an XPath string."""
    if "'" not in text or '"' not in text:
        return f'"{text}"' if "'" in text else f"'{text}'"
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def normalized(text: str) -> str:
    """Return a text as normalize-space() leaves it, which keeps a no-break space."""
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")


def node_test(node: Node) -> str:
    """Return the test for an element's tag or for a text node, and "" for any other node."""
    if isinstance(node, Element):
        return node.tag if _TAG.fullmatch(node.tag) else "*"
    return "text()" if isinstance(node, Text | CData) else ""


def named_step(element: Element) -> str:
    """Return a step for an element by its tag, and by a class or its id if it has one."""
    tag = node_test(element)
    if named := css.classes(element):
        return f"{tag}[contains(@class, '{named[0]}')]"
    return f"{tag}[@id='{name}']" if css.is_stable(name := element.attr("id") or "") else tag


def place_of(node: Node, after: Node | None = None) -> int:
    """Return a node's position among the siblings with its tag, counted from `after` if that is given."""
    earlier = itertools.takewhile(lambda sibling: sibling != after, node.previous_siblings)
    return 1 + sum(node_test(sibling) == node_test(node) for sibling in earlier)
