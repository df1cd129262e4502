"""What a page is there to say, without what stands around it."""

import itertools
import re
from collections.abc import Iterator

from turbohtml import Element

from gleanery.page.document import Node, Page
from gleanery.page.text import prose

ENOUGH = 0.4  # of a page's text; a main text with less has missed the point
ARTICLE = 300  # characters, from which a text can stand by itself, however much surrounds it
PROSE = 40  # characters outside links, from which a block counts as content
PEER = 0.3  # of a plain div's size, from which its neighbour is more of the same
LEVELS = 3  # how far above an article its headline is looked for

_CHROME = (
    "script, style, template, nav, footer, aside, select, button, textarea, svg, iframe, video, audio, "
    "body > header, [role]:is([role=navigation], [role=banner], [role=contentinfo], [role=search])"
)
_UNSHOWN = "noscript, dialog, [role$=dialog], [hidden]"
_WORDS = ("nav", "menu", "footer", "sidebar", "cookie", "consent")
_SUSPECTS = f"{_UNSHOWN}, [style*=none i], " + ", ".join(
    f"[{name}]:is({', '.join(f'[{name}*={word} i]' for word in _WORDS)})" for name in ("class", "id")
)
_NAME = re.compile(
    r"(?i)(cookie|consent[-_]?(?:banner|bar|container|manager|modal|notice|popup|sdk))"
    r"|(?:nav(?:bar|igation|header)?|menu|footer|sidebar)(?![a-z])"
)
# Classes that tell a post's topic or a page's state, and not what the element is.
_NO_NAME = re.compile(r"(?<!\S)(?:(?:tag|category|has|no|with|without)[-_]\S+|cookies-\S*(?:set|ed)\b)")
_UNSEEN = re.compile(r"(?i)display\s*:\s*none")
_MAIN = "main, [role=main]"
_PLAIN = frozenset(("div", "td", "tr", "table"))


def strip(page: Page) -> str:
    """Take navigation, banners and the like out of the page, and return the raw text that is left."""
    body = page.root.remove(_CHROME).select_one("body") or page.root
    whole = body.text
    if not (suspects := body.select(_SUSPECTS)):
        return whole
    for element in suspects:
        is_large = len(element.text) >= len(whole) / 2
        if _is_chrome(element, is_large):
            element.extract()
        elif is_large:  # a wrapper, whose names would make `main_content` pass over all that it holds
            element.attrs["class"] = element.attrs["id"] = ""
    return body.text


def _is_chrome(element: Element, is_large: bool) -> bool:
    if element.matches(_UNSHOWN):  # unless it keeps a whole article until the page's scripts have run
        return not element.select_one("main, article")
    named = _NAME.search(_NO_NAME.sub("", f"{element.attr('class') or ''} {element.attr('id') or ''}"))
    if named and (named[1] or not is_large):  # only a consent banner may outweigh the content
        return element.tag != "main" and not element.select_one("main, article, h1")
    # Prose that is out of sight is a tab, or the answer to a question.
    return bool(_UNSEEN.search(element.attr("style") or "")) and not (is_large or _is_prose(element))


def main_text(page: Page, whole: str) -> str:
    """Of a page that `strip` has left `whole` of."""
    scope = _scope(page, whole)
    text = _text(blocks := _article(scope))
    if len(text) < ENOUGH * len(whole):
        everything = prose(scope.to_text())
        linked = sum(len(" ".join(link.text.split())) for link in scope.select("a") if len(text) >= ARTICLE)
        if len(text) < ENOUGH * (len(everything) - linked):  # as for lists, indexes and short notices
            return everything
    return f"{_text(lead)}\n{text}".strip() if blocks and (lead := _lead(blocks[0], scope)) else text


def by_trafilatura(page: Page, whole: str) -> str:
    import trafilatura

    return prose(trafilatura.extract(page.root.html, include_comments=False) or "")


def _scope(page: Page, whole: str) -> Node:
    """What the page marks as its main part, unless that is only a stub."""
    for main in page.root.select(_MAIN):
        if len(" ".join(main.text.split())) >= min(ARTICLE, len(whole) / 2):
            return main
    return page.root.select_one("body") or page.root


def _text(blocks: list[Element]) -> str:
    return prose("\n".join([block.to_text() for block in blocks]))


def _article(scope: Node) -> list[Element]:
    """The block with the most prose, with those of its kind: the other sections, or the other posts."""
    if (best := scope.main_content()) is None:
        return []
    blocks = [best]
    for node, parent in _steps_up(best, scope):
        if len(alike := _kin(node, parent)) > 1:
            blocks = alike
    return blocks


def _steps_up(node: Element, scope: Node) -> Iterator[tuple[Element, Element]]:
    while node != scope and isinstance(parent := node.parent, Element):
        yield node, parent
        node = parent


def _kin(node: Element, parent: Element) -> list[Element]:
    name, least = _name(node), 0.0
    if not name and node.tag in _PLAIN:
        if node.tag != "div" or not node.closest("main, article"):
            return []  # its neighbours are as likely other parts of the layout
        least = PEER * len(node.text)
    peers = (one for one in parent.children if isinstance(one, Element) and one.tag == node.tag)
    return [one for one in peers if one == node or (_name(one) == name and _is_prose(one, least))]


def _lead(first: Element, scope: Node) -> list[Element]:
    """The headline above an article's first block, and the paragraphs between them."""
    if first.select_one("h1") or not scope.select_one("h1"):
        return []
    lead: list[Element] = []
    for node, parent in itertools.islice(_steps_up(first, scope), LEVELS):
        if not parent.closest(f"article, section, {_MAIN}"):  # outside those, an h1 may name the site
            break
        for one in (one for one in node.previous_siblings if isinstance(one, Element)):
            if headline := one if one.tag == "h1" else one.select_one("h1"):
                return [one if _is_prose(one) else headline, *reversed(lead)]
            if one.tag == "p" and _is_prose(one):
                lead.append(one)
    return []


def _name(element: Element) -> str:
    return next(iter((element.attr("class") or "").split()), "")


def _is_prose(element: Element, least: float = 0) -> bool:
    linked = sum(len(link.text) for link in element.select("a"))
    return len(element.text.strip()) - linked >= max(PROSE, linked, least)
