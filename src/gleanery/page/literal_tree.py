"""A reader for markup that a browser wrote, which puts each element where its tags stand.

A script can build a tree that HTML's parser never would, such as a list in a paragraph, a link in a link, or
a row with no `tbody`. A browser writes every tag of such a tree, so the markup still describes it.
"""

import contextlib
import html
import re
from typing import cast

import turbohtml

MAX_DEPTH = 512  # as in a browser's parser. Deeper elements become siblings

_VOID = re.compile(
    "area|base|basefont|bgsound|br|col|embed|frame|hr|img|input|keygen|link|meta|param|source|track|wbr"
)
_RAW_TEXT = ("iframe", "noembed", "noframes", "script", "style", "xmp")
# HTML's parser reads these, since only it gives them their namespace or their separate content.
_PARSED = ("math", "noscript", "svg", "template")
_ATTRIBUTE = re.compile(r' ([^\s>][^\s=>]*+)="([^"]*+)"')
_TOKEN = re.compile(
    r"(?P<text>[^<]+)|<!--(?P<comment>.*?)(?:-->|\Z)|</(?P<end>[^\s<>]+)>"
    rf"|<(?P<start>[a-zA-Z][^\s/<>]*+)(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)>",
    re.DOTALL,
)


def rebuild(root: turbohtml.Element, markup: str) -> None:
    """Replace the content of a page's `html` element by what the page's markup says when read literally."""
    root.clear()
    ancestors: list[turbohtml.Element | turbohtml.DocumentFragment] = [root]
    position = max(markup.find("<html"), 0)
    while token := _TOKEN.search(markup, position):
        position, parent = token.end(), ancestors[min(len(ancestors), MAX_DEPTH) - 1]
        tag = (token["start"] or token["end"] or "").lower()
        if token["text"]:
            parent.append(turbohtml.Text(html.unescape(token["text"])))
        elif not tag:
            parent.append(turbohtml.Comment(token["comment"]))
        elif token["end"]:
            if len(ancestors) == 1:
                return
            ancestors.pop()
        elif tag == "template" and " shadowrootmode=" in token["attributes"]:  # a script built this tree too
            (template,) = turbohtml.parse_fragment(token[0]).children
            parent.append(template)
            ancestors.append(cast(turbohtml.DocumentFragment, template.children[0]))
        elif tag in _PARSED:
            position = _end_of(tag, markup, position)
            for node in turbohtml.parse_fragment(markup[token.start() : position]).children:
                parent.append(node)
        elif tag != "html" or root.children:
            parent.append(element := _element(tag, token["attributes"]))
            if not _VOID.fullmatch(tag):
                ancestors.append(element)
            if tag in _RAW_TEXT:
                end = markup.find(f"</{tag}>", position)
                position = end if end >= 0 else len(markup)
                element.set_text(markup[token.end() : position])


def _element(tag: str, attributes: str) -> turbohtml.Element:
    """Return an empty element. Names that only broken markup can give are left out."""
    try:
        element = turbohtml.Element(tag)
    except ValueError:
        element = turbohtml.Element("span")
    for name, value in _ATTRIBUTE.findall(attributes):
        with contextlib.suppress(ValueError):
            element.attrs[name.lower()] = html.unescape(value)
    return element


def _end_of(tag: str, markup: str, position: int) -> int:
    """Return the position after the end tag of the element whose content starts at `position`."""
    depth = 1
    for found in re.compile(rf"<{tag}[ >]|(</{tag}>)").finditer(markup, position):
        depth += -1 if found[1] else 1
        if not depth:
            return found.end()
    return len(markup)
