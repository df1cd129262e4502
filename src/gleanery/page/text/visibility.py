"""Removing from a page the text that a browser does not show, as far as its markup tells."""

import re

from turbohtml import Text

from gleanery.page.document import Element, Node, Page
from gleanery.page.text.inline import BREAKING
from gleanery.page.text.plain_text import single_spaced

MIN_SHOWN = 200  # characters outside links. A page that shows fewer is waiting for its scripts to reveal more

# Code, form controls, fallbacks, a wiki's links to edit a section, and a listing's column of line numbers.
_NEVER_TEXT = (
    "script:not([type^='math/tex']), style, template, svg, iframe, video, audio, canvas, object, noembed, "
    "noframes, select, datalist, textarea, title, rp, rt, span.mw-editsection, td:is(.linenos, .gutter, "
    ".rouge-gutter)"
)
_FOR_SCREEN_READERS = "sr-only visually-hidden visuallyhidden screen-reader-text element-invisible".split()
_HIDING_CLASSES = frozenset(["hidden", "d-none", "is-hidden", *_FOR_SCREEN_READERS])
_ARTICLE = "main, article, h1"
_DIALOG = "dialog, [role$=dialog], [popover], .modal[aria-hidden=true]"
_MAYBE_HIDDEN = (
    "noscript, dialog:not([open]), [role$=dialog], [hidden], [popover], "
    "[style]:is([style*=none i], [style*=hidden i], [style*=collapse i], [style*='00px'], [style*='999'], "
    "[style*='font-size:0'], [style*='font-size: 0']), "
    f"[class]:is(.modal, {', '.join(f'.{name}' for name in sorted(_HIDING_CLASSES))})"
)
_HIDING_STYLE = re.compile(
    r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:left|top|text-indent)\s*:\s*-(?:999|\d{4,})(?:px|em))"
)
_NO_FONT_SIZE = re.compile(r"font-size: ?0(?:px|pt|em)?\s*(?:;|!|$)")
_SHOWING_CLASS = re.compile(
    r"(?<!print)(?<!hover)(?<!focus):(?:block|flex|grid|inline|table|contents)|\bd-(?:sm|md|lg|x+l)-(?!none)"
)
# React sends late parts of a page hidden, and then moves them into place.
_STREAMED = re.compile(r"S:[0-9a-f]+")
_PANEL_NAME = re.compile(r"(?i)\btabs?(?:\b|_)|tab_?(?:pane|content)|accordion|collaps|answer|faq|spoiler")


def body_of(page: Page) -> Node:
    """Remove from a page the elements that never hold text, in place, and return its body."""
    return (page.root.select_one("body") or page.root).remove(_NEVER_TEXT)


def remove_hidden(body: Node) -> None:
    """Remove what a reader cannot see from the result of `body_of`.

    Tabs and answers that open on a click stay. So does a hidden article on a page that shows little else,
    since the page's scripts would reveal it.
    """
    hidden = [element for element in body.select(_MAYBE_HIDDEN) if _is_hidden(element)]
    placeholders = [(element, _set_aside(element)) for element in hidden]
    if long := [pair for pair in placeholders if _may_be_content(pair[0])]:
        shown = unlinked_length(body)
        for element, placeholder in long:
            if shown < MIN_SHOWN or (element.select_one(_ARTICLE) and unlinked_length(element) > shown):
                placeholder.replace_with(element)


def take_out(element: Element) -> None:
    """Remove an element that takes up room, so that the words and the cells beside it stay apart."""
    if element.tag in ("td", "th"):
        element.clear()
    else:
        element.replace_with(Element("div") if element.tag in BREAKING else Text(" "))


def unlinked_length(node: Node) -> int:
    """Return the number of characters in a node's text that are outside links, with single spaces."""
    return len(single_spaced(node.text)) - linked_length(node)


def linked_length(node: Node) -> int:
    """Return the number of characters in a node's links, with single spaces."""
    return len(single_spaced(" ".join([link.text for link in node.select("a")])))


def _is_hidden(element: Element) -> bool:
    if element.tag == "noscript" or element.matches(_DIALOG):
        return True
    if _STREAMED.fullmatch(element.attr("id") or ""):
        return False
    classes, style = element.attr("class") or "", element.attr("style") or ""
    is_marked = (
        element.attr("hidden") is not None
        or _HIDING_STYLE.search(style)
        or (_NO_FONT_SIZE.search(style) and not element.select_one("*"))  # Children may have their own.
        or not (_HIDING_CLASSES.isdisjoint(classes.split()) or _SHOWING_CLASS.search(classes))
    )
    return bool(is_marked) and not _opens_on_a_click(element) and not _is_formula_source(element)


def _opens_on_a_click(element: Element) -> bool:
    if element.attr("hidden") == "until-found" or element.attr("role") in ("tabpanel", "region"):
        return True
    if element.attr("aria-labelledby") and element.attr("role") is None:  # by the button that opens it
        return not element.has_class("modal")
    opener = next((node for node in element.previous_siblings if isinstance(node, Element)), None)
    if opener and opener.tag != "a" and opener.attr("aria-expanded") is not None:
        return True
    return bool(_PANEL_NAME.search(f"{element.attr('class') or ''} {element.attr('id') or ''}"))


def _is_formula_source(element: Element) -> bool:
    """Return whether an element holds only the MathML of a formula that is shown as a picture."""
    return (
        (element.tag == "span" or "mathml" in (element.attr("class") or ""))
        and (math := element.select_one("math")) is not None
        and (math.text.strip() == element.text.strip())
    )


def _set_aside(element: Element) -> Element:
    """Replace an element by an empty one, and return that. An invisible cell or block keeps its room."""
    style, placeholder = element.attr("style") or "", Element("span")
    if "visibility" in style and "none" not in style:
        if element.tag in ("td", "th"):
            placeholder = Element("td", {name: element.attr(name) or "1" for name in ("colspan", "rowspan")})
        elif element.tag in BREAKING:
            placeholder = Element("div")
    element.replace_with(placeholder)
    return placeholder


def _may_be_content(hidden: Element) -> bool:
    """Return whether a hidden element could be the page's content, which its scripts will reveal."""
    if len(hidden.text) < MIN_SHOWN or (hidden.matches(_DIALOG) and not hidden.select_one(_ARTICLE)):
        return False
    return unlinked_length(hidden) >= MIN_SHOWN
