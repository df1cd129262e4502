"""Removing what stands around a page's content, such as menus, footers and banners, by simple rules."""

import itertools
import re
import string

from turbohtml import Text

from gleanery.page.document import Element, Node, Page
from gleanery.page.text import data_tables, visibility
from gleanery.page.text.blocks import HEADINGS
from gleanery.page.text.inline import BREAKING
from gleanery.page.text.plain_text import letters

MIN_PROSE = 40  # characters outside links, from which a block counts as content


def _named(*words: str) -> str:
    """Return the selector of the elements that have one of these words in their classes or their id."""
    return ", ".join(
        f"[{name}]:is({', '.join(f'[{name}*={word} i]' for word in words)})" for name in ("class", "id")
    )


_ANY_HEADING = ", ".join(HEADINGS)
_NAVIGATION = "nav, footer, body > header, [role]:is([role=navigation], [role=search], [role=contentinfo])"
_MENU_OR_CONSENT = _named("nav", "menu", "cookie", "consent")
_NAMED = _named("nav", "menu", "footer", "sidebar", "cookie")
# A heading or a question may be a button that opens its section.
_BUTTONS = f"button:not(:is({_ANY_HEADING}, dt, p) *, :has({_ANY_HEADING}))"
_LANDMARKS = f"{_NAVIGATION}, aside, [role=banner]"
_CONSENT_BANNER = re.compile(
    r"(?i)(?:cookie|consent)s?[-_]?(?:banner|bar(?!s)|consent|container|law|manager|modal|notice|popup|sdk)"
)
_BOILERPLATE_NAME = re.compile(r"(?i)cookie|(?:nav(?:bar|igation|header)?|menu|footer|sidebar)(?![a-z])")
_MENU_NAME = re.compile(r"(?i)nav(?:bar|igation|header|footer)?(?![a-z])|menu(?![a-z])")
# Classes that tell a post's topic or a page's state, and not what the element is.
_STATE_CLASS = re.compile(r"(?<!\S)(?:(?:tag|category|has|no|with|without)[-_]\S+|cookies-\S*(?:set|ed)\b)")
_NEIGHBOURS = 3  # elements with text on each side of a box, among which a paragraph is looked for
_MAX_SIBLINGS = 30  # nodes on each side, with text or without, among which those are looked for


def remove(page: Page) -> str:
    """Remove the boilerplate and the hidden parts from a page, in place, and return the text that is left."""
    return remove_from(pruned_body(page))


def remove_from(body: Node) -> str:
    """Do the rest of what `remove` does to a body that `pruned_body` gave."""
    for button in body.select(_BUTTONS):
        if not _is_within_a_line(button):
            button.extract()
    half = len(body.text) / 2
    for element in body.select(f"{_LANDMARKS}, {_NAMED}"):
        if not element.closest("body"):
            continue
        if _is_boilerplate(element, is_large=len(element.text) >= half):
            visibility.take_out(element)
        else:  # Its names would make the search for the main content pass over all that it holds.
            element.attrs["id"] = ""
            classes = (element.attr("class") or "").split()
            element.attrs["class"] = " ".join(itertools.filterfalse(_BOILERPLATE_NAME.search, classes))
    return body.text


def pruned_body(page: Page) -> Node:
    """Remove from a page what is surely no content, in place, and return its body.

    That is hidden text, consent banners, navigation and footers without prose, and menus that are all links.
    """
    body = visibility.body_of(page)
    # These are quick to find and hold a large part of a page, which the dearer searches can then skip.
    _prune(body, "nav, footer")
    visibility.remove_hidden(body)
    _prune(body, f"{_NAVIGATION}, {_MENU_OR_CONSENT}")
    return body


def _prune(body: Node, selector: str) -> None:
    for element in body.select(selector):
        is_left = element.closest("body") is not None  # It may have gone with an earlier one.
        if is_left and _is_surely_boilerplate(element):
            visibility.take_out(element)


def is_prose(element: Element, min_length: float = 0) -> bool:
    """Return whether an element has a sentence's worth of text, and most of its text is outside links."""
    if (length := len(element.text.strip())) < MIN_PROSE:
        return False
    linked = sum([len(link.text) for link in element.select("a")])
    return length - linked >= max(MIN_PROSE, linked, min_length)


def is_paragraph(node: Node) -> bool:
    """Return whether a node is one paragraph of prose, whatever its tag."""
    if not isinstance(node, Element) or node.tag not in ("p", "div"):
        return False
    has_own_text = node.tag == "p" or any(isinstance(child, Text) and child.data.strip() for child in node)
    return has_own_text and is_prose(node)


def _is_surely_boilerplate(element: Element) -> bool:
    if element.tag == "main" or element.select_one("main, article, h1"):
        return False
    if element.matches(_NAVIGATION):
        return not is_prose(element) and not element.closest("blockquote")
    if _CONSENT_BANNER.search(name := _name(element)):
        return not (_is_section(element) or _is_in_content(element))
    if not _MENU_NAME.search(name) or element.select_one("a") is None or element.closest("p, pre"):
        return False
    return visibility.unlinked_length(element) < MIN_PROSE and not _is_in_content(element)


def _is_boilerplate(element: Element, is_large: bool) -> bool:
    """Return whether an element with a suspect tag or name is boilerplate by its content and place too."""
    name, is_landmark = _name(element), element.matches(_LANDMARKS)
    if element.tag == "main" or element.select_one("main" if is_landmark else "main, article, h1"):
        return False
    if not (is_landmark or _BOILERPLATE_NAME.search(name)):
        return False
    if is_large and not is_landmark and not ("cookie" in name.lower() and element.select_one("button")):
        return False
    return not _is_part_of_text(element)


def _is_part_of_text(element: Element) -> bool:
    """Return whether an element is a heading, a paragraph, a section or a box among the text's paragraphs."""
    if _is_in_content(element):
        return True
    if element.closest("p, pre, blockquote"):
        return element.tag != "p" or is_prose(element)
    if not is_prose(element) or (element.matches(_NAVIGATION) and not element.closest("main, article")):
        return False
    for side in (element.previous_siblings, element.next_siblings):
        with_text = (node for node in itertools.islice(side, _MAX_SIBLINGS) if node.text.strip())
        if any(map(is_paragraph, itertools.islice(with_text, _NEIGHBOURS))):
            return True
    return _is_section(element)


def _is_in_content(element: Element) -> bool:
    """Return whether an element is a heading, a defined term, some words of a line, or part of a table."""
    if element.tag in HEADINGS or (element.tag == "dt" and element.attr("id")) or _is_within_a_line(element):
        return True
    table = element.closest("table")
    return table is not None and table != element and data_tables.has_headings(table)


def _is_within_a_line(element: Element) -> bool:
    beside = (element.previous_sibling, element.next_sibling)
    return element.tag not in BREAKING and any(
        isinstance(node, Text) and any(map(str.isalpha, node.data)) for node in beside
    )


def _name(element: Element) -> str:
    return _STATE_CLASS.sub("", f"{element.attr('class', '')} {element.attr('id', '')}")


def _is_section(element: Element) -> bool:
    """Return whether an element's id is made from its heading, but for its number, as in a manual."""
    if not (name := letters(element.attr("id") or "").strip(string.digits)):
        return False
    heading = element.select_one(_ANY_HEADING)
    return heading is not None and name == letters(heading.text).strip(string.digits)
