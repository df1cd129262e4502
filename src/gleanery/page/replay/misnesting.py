"""Changing a tree that a script built, so that HTML's parser builds it again from its markup.

The parser ends a paragraph at a list, a link at another link, and moves a `div` out of a table. Two things
stop it. An element whose look is easy to state gets a stand-in, with a name that the parser does not know
and that style sheets are made to match too. Any other gets a boundary around it, which has no box of its
own.
"""

from typing import NamedTuple

from turbohtml import Element, Node, Text

from gleanery.page.replay.selectors import IMPLIED_BODY, STAND_IN, STATE

_CELL = "display:table-cell;padding:1px;vertical-align:inherit"
# How browsers show each element that may get a stand-in, and its role.
_STAND_INS = {
    "p": ("display:block;margin-block:1em", "paragraph"),
    "form": ("display:block", "form"),
    "table": ("display:table;box-sizing:border-box;border-spacing:2px;text-indent:0", "table"),
    "caption": ("display:table-caption;text-align:center", "caption"),
    "colgroup": ("display:table-column-group", "none"),
    "col": ("display:table-column", "none"),
    "thead": ("display:table-header-group;vertical-align:middle", "rowgroup"),
    "tbody": ("display:table-row-group;vertical-align:middle", "rowgroup"),
    "tfoot": ("display:table-footer-group;vertical-align:middle", "rowgroup"),
    "tr": ("display:table-row;vertical-align:inherit", "row"),
    "td": (_CELL, "cell"),
    "th": (f"{_CELL};font-weight:bold;text-align:center", "columnheader"),
}
REPLACED_TAGS = frozenset({*_STAND_INS, "canvas"})

_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_ITEMS = {"li": "li", "dd": "dd", "dt": "dd"}  # those with the same value end each other
_END_A_PARAGRAPH = _HEADINGS | {
    *(
        "address",
        "article",
        "aside",
        "blockquote",
        "center",
        "dd",
        "details",
        "dialog",
        "dir",
        "div",
        "dl",
        "dt",
    ),
    *(
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "header",
        "hgroup",
        "hr",
        "li",
        "listing",
        "main",
    ),
    *("menu", "nav", "ol", "p", "pre", "search", "section", "summary", "table", "ul"),
}
_BOUNDARY = "applet"  # the parser looks no further up than this, and browsers give it no other meaning
_SCOPES = frozenset({_BOUNDARY, "caption", "marquee", "object", "table", "td", "template", "th"})
_SECTIONS = frozenset({"thead", "tbody", "tfoot"})
_TABLE_CHILDREN = {
    "table": _SECTIONS | {"caption", "colgroup", "tr"},
    "colgroup": {"col"},
    "tr": {"td", "th"},
    **{section: {"tr"} for section in _SECTIONS},
}
_TABLE_PARTS = frozenset().union(*_TABLE_CHILDREN.values())
_ALLOWED_ANYWHERE = ("style", "template")
_METADATA = ("link", "meta", "title", *_ALLOWED_ANYWHERE)


class _Open(NamedTuple):
    """The ancestors of an element that its start tag could end."""

    paragraph: Element | None = None
    tags: frozenset[str] = frozenset()  # of links, buttons and list items
    has_form: bool = False


def preserve(html: Element) -> set[str]:
    """Change the tree below a page's root where its markup would be misread.

    Return the tags that style sheets must now find under another name, or in another place.
    """
    replaced: dict[Element, str] = {}
    waiting: list[tuple[Node, _Open]] = [(html, _Open())]
    while waiting:
        parent, around = waiting.pop()
        if isinstance(parent, Element) and parent.tag == "head":  # anything else would start the body
            for child in parent.children:
                if (
                    child.text.strip()
                    if isinstance(child, Text)
                    else getattr(child, "tag", "") not in _METADATA
                ):
                    child.extract()
        for child in parent.children:
            if isinstance(child, Element):
                waiting.append((child, _place(child, around, replaced)))
            elif not isinstance(child, Text):  # the content of a template
                waiting.append((child, _Open()))
    _add_default_styles(replaced)
    marked = {"tr": IMPLIED_BODY, "canvas": f"img[{STATE}~=canvas]"}
    return {*replaced.values(), *(tag for tag, selector in marked.items() if html.select_one(selector))}


def _place(element: Element, around: _Open, replaced: dict[Element, str]) -> _Open:
    """See to it that the parser leaves an element where it is, and return what is open within it."""
    tag, parent = element.tag, element.parent
    parent_tag = parent.tag if isinstance(parent, Element) else "template"
    if element.namespace.value != "html":
        return _Open(has_form=around.has_form)
    is_stray = (
        tag in _TABLE_PARTS and parent_tag != "template" and tag not in _TABLE_CHILDREN.get(parent_tag, ())
    )
    if is_stray or (tag == "form" and around.has_form) or (tag == "table" and not _is_sound_table(element)):
        _replace(element, replaced)
        return around
    if tag == "table":
        _wrap_rows(element)
    if tag in _END_A_PARAGRAPH and around.paragraph is not None:
        _replace(around.paragraph, replaced)
    if _ITEMS.get(tag, tag) in around.tags or (tag in _HEADINGS and parent_tag in _HEADINGS):
        element.wrap(Element(_BOUNDARY, {"style": "display:contents"}))
    if tag in _SCOPES:
        return _Open(has_form=around.has_form)
    tags = around.tags
    if tag in _END_A_PARAGRAPH and tag not in ("address", "div", "p"):
        tags -= {"li", "dd"}
    if tag in ("a", "button", "nobr", *_ITEMS):
        tags |= {_ITEMS.get(tag, tag)}
    paragraph = element if tag == "p" else None if tag == "button" else around.paragraph
    return _Open(paragraph, tags, around.has_form or tag == "form")


def _is_sound_table(element: Element) -> bool:
    """Return whether a table, or a part of one, holds nothing that the parser would move out of it."""
    allowed = _TABLE_CHILDREN.get(element.tag)
    return allowed is None or all(
        _is_sound_table(child) if child.tag in allowed else _stays_in_a_table(child)
        for child in element.children
        if isinstance(child, Element)
    )


def _stays_in_a_table(element: Element) -> bool:
    """Return whether an element is one that the parser itself leaves between the parts of a table."""
    is_empty_form = element.tag == "form" and not element.children
    return is_empty_form or element.tag in _ALLOWED_ANYWHERE or element.matches("input[type=hidden i]")


def _wrap_rows(table: Element) -> None:
    body = None
    for child in table.children:
        if isinstance(child, Element) and child.tag == "tr":
            if body is None:
                child.insert_before(body := Element("tbody", {STATE: "implied"}))
            body.append(child.extract())
        elif isinstance(child, Element):
            body = None


def _replace(element: Element, replaced: dict[Element, str]) -> None:
    if element not in replaced:
        replaced[element] = tag = element.tag
        element.tag = STAND_IN + tag
        element.attrs["role"] = element.attr("role") or _STAND_INS[tag][1]


def _add_default_styles(replaced: dict[Element, str]) -> None:
    """Give stand-ins the look of their originals, in the page and in each shadow root that has any."""
    rules = "".join(
        f":where({STAND_IN}{tag}:not([hidden])){{{style}}}" for tag, (style, _) in _STAND_INS.items()
    )
    for root in {element.closest("template, html") or element for element in replaced}:
        holder = root.children[0] if root.tag == "template" else root.select_one("head") or root
        # The first layer yields to every rule of the page.
        style = Element("style", children=[Text(f"@layer {{{rules}}}")])
        if holder.children:
            holder.children[0].insert_before(style)
        elif isinstance(holder, Element):
            holder.append(style)
