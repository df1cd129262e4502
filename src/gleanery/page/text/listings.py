"""Listings of code: which elements hold one, and their text with its lines and indentation."""

import itertools
import re
from collections.abc import Iterator

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.text import formulas
from gleanery.page.text.inline import BREAKING

# What may hold a listing without a `pre`: a paste from an editor, a gist, and SyntaxHighlighter's cell.
_GIST = "js-file-line-container"
CLASSES = (_GIST, "code")
STYLED = "div[style*=monospace]"

_BESIDE_THE_CODE = (
    "button, .linenos, .lineno, .line-number, .linenumber, .ln, .lnt, .blob-num, .hljs-ln-numbers, "
    ".sourceLineNo, .source-line-no"
)
_KEEPS_SPACES = re.compile(r"white-space\s*:\s*pre")
_SPACES = re.compile(r"[ \t\r\n]+")
# The edge of a block always ends a line. A `span` for a line may be followed by a newline of its own.
_EDGE, _SPAN_END = range(2)


def is_listing(element: Element) -> bool:
    """Return whether a `code` element, or one that matches CLASSES or STYLED, is a listing by itself."""
    if element.tag == "code":
        has_lines = "\n" in element.text.strip() or element.select_one("br") is not None
        return has_lines and _stands_alone(element)
    if element.tag == "td":
        return element.closest(".syntaxhighlighter") is not None
    return element.has_class(_GIST) or _KEEPS_SPACES.search(element.attr("style") or "") is not None


def text_of(listing: Element) -> str:
    """Return a listing's text without blank lines at its ends. Its line numbers and buttons are removed."""
    listing.remove(_BESIDE_THE_CODE)
    has_markup = listing.select_one("br, div, p, li, tr, sup, sub, .line") is not None
    text = _laid_out(listing) if has_markup else listing.text
    return "\n".join([line.rstrip() for line in text.replace("\xa0", " ").split("\n")]).strip("\n")


def _stands_alone(code: Element) -> bool:
    """Return whether no text shares its lines, in which a newline would only be the source's wrapping."""
    for side in (code.previous_siblings, code.next_siblings):
        nearest = next((node for node in itertools.islice(side, 3) if node.text.strip()), None)
        if nearest is not None and not (isinstance(nearest, Element) and nearest.tag in BREAKING):
            return False
    holders = "p, li, dd, td" if code.select_one("br") else "figure, blockquote"
    return code.matches(f":is(div, section, article, main, body, {holders}) > *")


def _laid_out(listing: Element) -> str:
    """Return the text of a listing whose lines are elements, or end with `br`."""
    # Outside `pre`, such a listing is indented with no-break spaces, and other spaces are the source's.
    collapses = listing.tag == "td" or (listing.tag == "code" and listing.select_one("br") is not None)
    parts, has_ended = ["\n"], False
    for piece in _pieces(listing, collapses):
        is_new_line = parts[-1].endswith("\n")
        if piece == _SPAN_END:
            has_ended = True
            continue
        text = piece if isinstance(piece, str) else ""
        if not is_new_line and (piece == _EDGE or (has_ended and not text.startswith("\n"))):
            parts.append("\n")
            is_new_line = True
        if text := text.lstrip(" ") if collapses and is_new_line else text:
            parts.append(text)
        has_ended = False
    return "".join(parts)


def _pieces(listing: Element, collapses: bool) -> Iterator[str | int]:
    """Yield a listing's texts, and the starts and ends of the elements that are its lines."""
    waiting: list[Node | int] = [*reversed(_content(listing))]
    while waiting:
        if isinstance(node := waiting.pop(), int):
            yield node
        elif isinstance(node, Text):
            yield _SPACES.sub(" ", node.data) if collapses else node.data
        elif not isinstance(node, Element):
            continue
        elif node.tag == "br":
            yield "\n"
        elif node.tag in ("sup", "sub"):
            yield formulas.shifted(node)
        else:
            is_block = node.tag in BREAKING and node.tag != "td"
            if is_block or node.has_class("line"):
                yield _EDGE
                waiting.append(_EDGE if is_block else _SPAN_END)
            waiting += reversed(_content(node))


def _content(element: Element) -> list[Node]:
    is_frame = element.tag in ("table", "tbody", "tr")  # whose own text is only the source's indentation
    return [node for node in element if not (is_frame and isinstance(node, Text))]
