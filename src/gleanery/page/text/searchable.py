"""All the words of a page or a file, for searching: also those in closed tabs, menus and shadow trees.

Markup does not say where a word ends. `<b>W</b>ord` is one word, and two spans may be two. Such a place gets
a mark, at which a search may either end a word or go on.
"""

import re
from collections.abc import Iterator

from turbohtml import CData, Element, Text

from gleanery.model.errors import ContentError
from gleanery.model.units import count
from gleanery.page.document import Node, Page
from gleanery.page.replay.rewrite import has_scripts
from gleanery.page.text import plain_text
from gleanery.page.text.innertext import BLOCKS, PREFORMATTED
from gleanery.page.tree import storable

EDGE = "\u200b"  # the mark at the edge of an inline element: a space without width
LINE_END_HYPHEN = "\u2010"  # the mark where a line ended in a hyphen, which may or may not be the word's own

MAX_NESTING = 8  # of frames whose markup is in an attribute

_NEVER_SHOWN = frozenset("annotation datalist noembed noframes rp script style".split())
_APART = frozenset("br button img input label select td text textarea th".split())
_NEEDLESS_EDGES = re.compile(rf"{EDGE}(?:(?<!\S.){EDGE}*+|{EDGE}*+(?!\S)|{EDGE}*(?={EDGE}))")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])-[ \r]*\n\s*(?=[^\W\d_])")


def of_page(page: Page) -> str:
    """Return the title and all the text of a page, with a line for each block."""
    return _tidy(_NEEDLESS_EDGES.sub("", "".join(_pieces(page, 0))))


def of_plain(content: bytes, charset: str | None) -> str:
    """Return the text of a plain text file."""
    return _tidy(_BROKEN_WORD.sub(LINE_END_HYPHEN, plain_text.decode(content, charset)))


def of_pdf(content: bytes) -> tuple[str, str]:
    """Return a PDF's text, and a phrase about any pages whose text cannot be read. Raises ContentError."""
    from gleanery.page.formats.pdf import pdfium

    with pdfium.opened(content) as document:
        pages = [document.plain_text(number) for number in range(1, document.page_count + 1)]
        unread = [
            (number, problem)
            for number, text in enumerate(pages, 1)
            if _is_doubtful(text) and (problem := document.page(number).problem)
        ]
    text = _tidy(_BROKEN_WORD.sub(LINE_END_HYPHEN, "\n".join(pages)))
    if not unread and not text:
        raise ContentError("it is a PDF with no text")
    others = f", and {count(len(unread) - 1, 'more page')} cannot be read either" if unread[1:] else ""
    return text, f"page {unread[0][0]} {unread[0][1]}{others}" if unread else ""


def as_shown(text: str) -> str:
    """Return a text without the marks at the edges of elements."""
    return text.replace(EDGE, "")


def _is_doubtful(text: str) -> bool:
    """Return whether a PDF's page gave so little readable text that its layout is worth working out."""
    letters = sum(map(str.isalpha, text))
    return letters < 200 or letters * 3 < len(text)


def _tidy(text: str) -> str:
    return plain_text.prose(storable(text))


def _pieces(page: Page, nesting: int) -> Iterator[str]:
    """Yield a page's texts and what stands between them. Pages nest too deeply for recursion."""
    shows_noscript = has_scripts(page)
    stack: list[tuple[Node | str, bool]] = [(page.root, False)]
    readings: list[str] = []  # of ruby, which would otherwise stand in the middle of its words
    while stack:
        node, preformatted = stack.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, Text | CData):
            yield node.data if preformatted else node.data.replace("\n", " ")
        elif not isinstance(node, Element):
            stack += [(child, preformatted) for child in reversed(node.children)]
        elif node.tag == "rt":
            readings.append(node.text)
        elif node.tag == "iframe":
            if nesting < MAX_NESTING and (markup := node.attr("srcdoc")):
                yield from _pieces(Page(markup), nesting + 1)
        elif _can_be_shown(node, shows_noscript=shows_noscript):
            yield (edge := _edge_of(node, page))
            stack.append((edge, False))
            stack += [(child, preformatted or node.tag in PREFORMATTED) for child in reversed(node.children)]
    yield f"\n{EDGE.join(readings)}\n"


def _can_be_shown(element: Element, *, shows_noscript: bool) -> bool:
    if element.tag == "template":
        return element.attr("shadowrootmode") is not None
    return shows_noscript if element.tag == "noscript" else element.tag not in _NEVER_SHOWN


def _edge_of(element: Element, page: Page) -> str:
    """Return what separates an element's text from the text around it."""
    if element.tag in BLOCKS or element.tag in ("p", "title") or (page.is_xml and element.tag != "tspan"):
        return "\n"
    before = element.previous_sibling
    is_in_menu = element.tag == "a" and isinstance(before, Element) and before.tag == "a"
    return " " if element.tag in _APART or is_in_menu else EDGE
