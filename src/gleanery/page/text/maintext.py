"""A page's main text, without its boilerplate: navigation, banners, footers and the like."""

import itertools
import re
from collections.abc import Iterator

from turbohtml import Element

from gleanery.page.document import Node, Page
from gleanery.page.text.plain_text import prose

MIN_SHARE = 0.4  # of a page's text. A main text with less is probably the wrong block
MIN_ARTICLE = 300  # characters, from which a text can stand by itself, however much surrounds it
MIN_PROSE = 40  # characters outside links, from which a block counts as content
MIN_PEER_SHARE = 0.3  # of a plain div's size, from which its neighbour is more of the same
HEADLINE_LEVELS = 3  # how far above an article its headline is looked for

_BOILERPLATE = (
    "script, style, template, nav, footer, aside, select, button, textarea, svg, iframe, video, audio, "
    "body > header, [role]:is([role=navigation], [role=banner], [role=contentinfo], [role=search])"
)
_UNSHOWN = "noscript, dialog, [role$=dialog], [hidden]"
_WORDS = ("nav", "menu", "footer", "sidebar", "cookie", "consent")
_SUSPECTS = f"{_UNSHOWN}, [style*=none i], " + ", ".join(
    f"[{name}]:is({', '.join(f'[{name}*={word} i]' for word in _WORDS)})" for name in ("class", "id")
)
_BOILERPLATE_NAME = re.compile(
    r"(?i)(cookie|consent[-_]?(?:banner|bar|container|manager|modal|notice|popup|sdk))"
    r"|(?:nav(?:bar|igation|header)?|menu|footer|sidebar)(?![a-z])"
)
# Classes that tell a post's topic or a page's state, and not what the element is.
_STATE_CLASS = re.compile(r"(?<!\S)(?:(?:tag|category|has|no|with|without)[-_]\S+|cookies-\S*(?:set|ed)\b)")
_DISPLAY_NONE = re.compile(r"(?i)display\s*:\s*none")
_MAIN = "main, [role=main]"
_LAYOUT_TAGS = frozenset(("div", "td", "tr", "table"))


def remove_boilerplate(page: Page) -> str:
    """Remove the boilerplate from a page, in place, and return the raw text that is left."""
    body = page.root.remove(_BOILERPLATE).select_one("body") or page.root
    whole = body.text
    if not (suspects := body.select(_SUSPECTS)):
        return whole
    for element in suspects:
        is_large = len(element.text) >= len(whole) / 2
        if _is_boilerplate(element, is_large):
            element.extract()
        elif is_large:  # a wrapper, whose names would make `main_content` pass over all that it holds
            element.attrs["class"] = element.attrs["id"] = ""
    return body.text


def _is_boilerplate(element: Element, is_large: bool) -> bool:
    if element.matches(_UNSHOWN):  # unless it keeps a whole article until the page's scripts have run
        return not element.select_one("main, article")
    name_match = _BOILERPLATE_NAME.search(
        _STATE_CLASS.sub("", f"{element.attr('class') or ''} {element.attr('id') or ''}")
    )
    if name_match and (name_match[1] or not is_large):  # only a consent banner may outweigh the content
        return element.tag != "main" and not element.select_one("main, article, h1")
    # Prose that is out of sight is a tab, or the answer to a question.
    return bool(_DISPLAY_NONE.search(element.attr("style") or "")) and not (is_large or _is_prose(element))


def main_text(page: Page, whole: str) -> str:
    """Return the main text of a page. Call `strip(page)` first, and pass its result as `whole`."""
    scope = _main_part(page, whole)
    text = _text(blocks := _article(scope))
    if len(text) < MIN_SHARE * len(whole):
        everything = prose(scope.to_text())
        linked = sum(
            len(" ".join(link.text.split())) for link in scope.select("a") if len(text) >= MIN_ARTICLE
        )
        if len(text) < MIN_SHARE * (len(everything) - linked):  # as for lists, indexes and short notices
            return everything
    return f"{_text(lead)}\n{text}".strip() if blocks and (lead := _lead(blocks[0], scope)) else text


def by_trafilatura(page: Page, whole: str) -> str:
    """Return the main text of a page as trafilatura finds it. It takes the arguments of `main_text`."""
    import trafilatura

    return prose(trafilatura.extract(page.root.html, include_comments=False) or "")


def _main_part(page: Page, whole: str) -> Node:
    """Return what the page marks as its main part or, if that is only a stub, its body."""
    for main in page.root.select(_MAIN):
        if len(" ".join(main.text.split())) >= min(MIN_ARTICLE, len(whole) / 2):
            return main
    return page.root.select_one("body") or page.root


def _text(blocks: list[Element]) -> str:
    return prose("\n".join([block.to_text() for block in blocks]))


def _article(scope: Node) -> list[Element]:
    """Return the block with the most prose, with others of its kind, such as further sections or posts."""
    if (best := scope.main_content()) is None:
        return []
    blocks = [best]
    for node, parent in _ancestor_pairs(best, scope):
        if len(alike := _similar_siblings(node, parent)) > 1:
            blocks = alike
    return blocks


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
        peer for peer in peers if peer == node or (_first_class(peer) == name and _is_prose(peer, min_length))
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
                return [sibling if _is_prose(sibling) else headline, *reversed(lead)]
            if sibling.tag == "p" and _is_prose(sibling):
                lead.append(sibling)
    return []


def _first_class(element: Element) -> str:
    return next(iter((element.attr("class") or "").split()), "")


def _is_prose(element: Element, min_length: float = 0) -> bool:
    linked = sum(len(link.text) for link in element.select("a"))
    return len(element.text.strip()) - linked >= max(MIN_PROSE, linked, min_length)
