"""`innerText` as WHATWG HTML defines it, for a page with only the default style sheet."""

import re
from collections.abc import Iterator

from turbohtml import CData, Element, Text

from gleanery.page.document import Node

_DISPLAY_NONE = re.compile(r"(?i)(?:^|;)\s*display\s*:\s*none")
_HIDDEN = frozenset("datalist head iframe noscript rp script style template textarea title".split())
PREFORMATTED = frozenset("listing plaintext pre xmp".split())
BLOCKS = PREFORMATTED | frozenset(
    """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup
    option search section summary table tr ul""".split()
)
_SPACES = re.compile(r"[ \t\n\r\f]+")
_SOFT_SPACE = "\0"  # stands for a space that may collapse; the parser leaves no NUL in text


def inner_text(root: Node) -> str:
    """Return a node's visible text, with the line breaks and tabs that a browser would put in it."""
    if isinstance(root, Element) and root.tag in _HIDDEN:
        return root.text  # as in a browser, for an element that is not rendered
    parts: list[str] = []
    breaks = 0
    for piece in _pieces(root):
        if isinstance(piece, int):
            breaks = max(breaks, piece)
        elif piece.strip(_SOFT_SPACE) or (parts and not breaks):
            parts += ["\n" * breaks if parts else "", piece]
            breaks = 0
    text = re.sub(f"{_SOFT_SPACE}+", _SOFT_SPACE, "".join(parts)).strip(_SOFT_SPACE)
    return re.sub(f"{_SOFT_SPACE}?([\n\t]){_SOFT_SPACE}?", r"\1", text).replace(_SOFT_SPACE, " ")


def _pieces(root: Node) -> Iterator[str | int]:
    """Yield texts, and counts of required line breaks. Pages nest too deeply for recursion."""
    stack: list[tuple[Node | str | int, bool]] = [(root, False)]
    while stack:
        node, preformatted = stack.pop()
        if isinstance(node, str | int):
            yield node
        elif isinstance(node, Text | CData):
            yield node.data if preformatted else _SPACES.sub(_SOFT_SPACE, node.data)
        elif not isinstance(node, Element):
            stack += [(child, preformatted) for child in reversed(node.children)]
        elif node.tag == "br":
            yield "\n"
        elif node is root or is_seen(node):
            if breaks := 2 if node.tag == "p" else int(node.tag in BLOCKS):
                yield breaks
                stack.append((breaks, False))
            elif node is not root and node.tag in ("td", "th") and _has_next_cell(node):
                stack.append(("\t", False))
            stack += [(child, preformatted or node.tag in PREFORMATTED) for child in reversed(node.children)]


def is_seen(element: Element) -> bool:
    """Return whether a browser shows the element, given that it shows its parent."""
    hidden = element.tag in _HIDDEN or element.attr("hidden") is not None
    return not hidden and not _DISPLAY_NONE.search(element.attr("style") or "")


def _has_next_cell(cell: Element) -> bool:
    return any(isinstance(node, Element) and node.tag in ("td", "th") for node in cell.next_siblings)
