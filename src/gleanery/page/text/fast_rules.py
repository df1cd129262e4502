"""The fast extractor: rules that take the container with the most prose for a page's main text."""

import itertools
from collections.abc import Iterator

from gleanery.page.document import Element, Node, Page
from gleanery.page.text import blocks
from gleanery.page.text.blocks import Block
from gleanery.page.text.boilerplate import is_paragraph, is_prose
from gleanery.page.text.plain_text import is_at_least, prose, single_spaced
from gleanery.page.text.visibility import linked_length, unlinked_length
from gleanery.page.tree import elements

MIN_SHARE = 0.4  # of a page's text. A main text with less is probably the wrong block
MIN_ARTICLE = 300  # characters, from which a text can stand by itself, however much surrounds it
MIN_PEER_SHARE = 0.3  # of a plain div's size, from which its neighbour is more of the same
HEADLINE_LEVELS = 3  # how far above an article its headline is looked for

_MAIN = "main, [role=main]"
_LAYOUT_TAGS = frozenset(("div", "td", "tr", "table"))


def main_blocks(page: Page) -> list[Block]:
    """Return the blocks of a page's main text. Call `boilerplate.remove` first."""
    scope = _main_part(page)
    parts = _article(scope)
    found = blocks.read(parts)
    length = sum([len(block.text) + 1 for block in found])
    if length < MIN_SHARE * len(scope.text):  # That is the most that the rest can be, and is quick to count.
        rest = unlinked_length(scope) if length >= MIN_ARTICLE else _length(scope)
        if length < MIN_SHARE * rest:
            return blocks.read([scope])  # as for lists, indexes and short notices
    return blocks.read(_lead(parts[0], scope)) + found if parts else []


def rough_text(page: Page) -> str:
    """Return a page's prose, to tell its language by, at far less cost. Call `boilerplate.remove` first.

    This takes out the lists of links and the code, which may be in another language.
    """
    body = page.root.select_one("body") or page.root
    return prose(body.remove("li > a:only-child, pre").to_text())


def _main_part(page: Page) -> Node:
    """Return what the page marks as its main part or, if that is only a stub, its body."""
    body = page.root.select_one("body") or page.root
    for main in body.select(_MAIN):
        if is_at_least(main.text, MIN_ARTICLE) or _length(main) >= _length(body) / 2:
            return main
    return body


def _length(node: Node) -> int:
    return len(single_spaced(node.text))


def _article(scope: Node) -> list[Element]:
    """Return the container with the most prose, with others like it, such as further sections or posts."""
    if (best := scope.main_content()) is None:
        return []
    parts = [best]
    for node, parent in _ancestor_pairs(best, scope):
        if any(is_paragraph(child) for child in parent if child != node):
            # It stands among paragraphs, as a long listing or a first section does within a text.
            parts = [child for child in elements(parent) if child == node or not _is_mostly_links(child)]
        elif len(alike := _similar_siblings(node, parent)) > 1:
            parts = alike
    return parts


def _is_mostly_links(element: Element) -> bool:
    linked = linked_length(element)
    return linked > 0 and not is_at_least(element.text, 2 * linked)


def _ancestor_pairs(node: Element, scope: Node) -> Iterator[tuple[Element, Element]]:
    while node != scope and isinstance(parent := node.parent, Element):
        yield node, parent
        node = parent


def _similar_siblings(node: Element, parent: Element) -> list[Element]:
    """Return a node with those of its siblings that have the same tag and class, and hold prose."""
    name, min_length = _first_class(node), 0.0
    if not name and node.tag in _LAYOUT_TAGS:
        if node.tag != "div" or not node.closest("main, article"):
            return []  # its neighbours are as likely other parts of the layout
        min_length = MIN_PEER_SHARE * len(node.text)
    peers = (peer for peer in parent.children if isinstance(peer, Element) and peer.tag == node.tag)
    return [
        peer for peer in peers if peer == node or (_first_class(peer) == name and is_prose(peer, min_length))
    ]


def _lead(first: Element, scope: Node) -> list[Element]:
    """Return the headline above an article's first block, and the paragraphs between the two."""
    if first.select_one("h1") or not scope.select_one("h1"):
        return []
    lead: list[Element] = []
    for node, parent in itertools.islice(_ancestor_pairs(first, scope), HEADLINE_LEVELS):
        if not parent.closest(f"article, section, {_MAIN}"):  # outside those, an h1 may name the site
            break
        for sibling in (sibling for sibling in node.previous_siblings if isinstance(sibling, Element)):
            if headline := sibling if sibling.tag == "h1" else sibling.select_one("h1"):
                return [sibling if is_prose(sibling) else headline, *reversed(lead)]
            if sibling.tag == "p" and is_prose(sibling):
                lead.append(sibling)
    return []


def _first_class(element: Element) -> str:
    return next(iter((element.attr("class") or "").split()), "")
