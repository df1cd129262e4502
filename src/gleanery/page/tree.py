"""A page as a tree, with all else that one XPath expression may compare it with.

That is data such as JSON, pieces of text, and parts of earlier pages. XPath works within one document, so
these are made as nodes of the page's document, detached from its root. Each knows the capture that it came
from and, in a PDF or a spreadsheet, its place there.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from turbohtml import CData, Comment, Element, Text

from gleanery.model.errors import ContentError
from gleanery.page.document import Node, Page
from gleanery.page.text.innertext import inner_text

MAX_DEPTH = 200
MAX_KEY = 1000  # characters. Every row and every item of a list repeats its key
TOO_DEEP = f"it is nested over {MAX_DEPTH} deep"

KEY = "key"  # the attribute of a data element that has its name as it was written
PLACE = "gleanery-place"  # the attribute that says where in a file an element stands
PRINTED = "gleanery-printed"  # the attribute of a PDF's root, pages and lines
_DOUBTS = "gleanery-doubts"
_NUMBER = "gleanery-number"
_CAPTURE = "gleanery-capture"
_ROOT = "gleanery-root"
_NOT_IN_NAMES = re.compile(r"[^\w.:-]+")
_UNSTORABLE = re.compile("[\ud800-\udfff]")
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")

Match = Node | str
Packed = str | list[Any]  # text, or [tag, attributes, *children]


class Number(str):
    """The text of a number that a file stores as a number, so that its point is decimal in any locale."""

    __slots__ = ()


class Origin(NamedTuple):
    """Where a text came from."""

    capture: str
    place: str = ""  # like "sheet Permits, row 7" or "page 3"
    number: str = ""  # the text, if it was stored as a number and some locales would read it as thousands


class Tree:
    """The nodes of one capture, and those that are made while it is read. `capture` is the capture's id."""

    def __init__(self, capture: str, page: Page) -> None:
        self.capture, self.page = capture, page
        self.root: Node = page.root
        self.memo: dict[tuple[str, Node], Any] = {}  # what look-ups have worked out about a node
        self.originals: dict[Node, Element] = {}  # the element that each copy in a section was made from
        self.gaps: list[str] = []  # what could not be read of a file, or not for certain. See `doubt`
        self._doubts: dict[str, list[str]] = {}
        self.full_headings: dict[str, str] = {}  # each heading of two tiers, by its lower tier
        assert page.root.root
        page.root.root.append(holder := Element("holder"))
        self._holder = holder.extract()

    def new_root(self, capture: str) -> Element:
        """Return a new root, from which the absolute paths of the nodes under it start."""
        root = Element(_ROOT, {_CAPTURE: capture, KEY: ""})
        self._holder.append(root)
        return root

    def data(self, value: Any, capture: str) -> Element:
        """Return a new root that holds parsed JSON.

        A key is an element, a list repeats its key's element, a scalar is text, and a null is left out.
        """
        _fill(root := self.new_root(capture), value, 0)
        return root

    def items(self, values: list[Any], origin: str | Origin) -> list[Element]:
        """Return an element for each JSON value. Absolute paths from there start at the page's root."""
        self._holder.append(group := Element("pieces", _origin_attributes(origin)))
        _fill(group, values, 0)
        return elements(group)

    def add_child(self, parent: Element, name: str, value: Any) -> Element:
        """Add a JSON value to a parent as a child with this name, and return the child."""
        parent.append(child := Element(tag_of(name), {KEY: name}))
        _fill(child, value, 0)
        return child

    def pieces(self, texts: Iterable[tuple[str, str | Origin]]) -> list[Element]:
        """Return an element for each text, which is given with its capture or its whole origin.

        Absolute paths from there start at the page's root.
        """
        self._holder.append(group := Element("pieces"))
        pieces = [
            Element("piece", {KEY: ""} | _origin_attributes(origin, text), [Text(text)])
            for text, origin in texts
        ]
        group.extend(pieces)
        return pieces

    def unpack(self, parts: Iterable[tuple[Packed, str]]) -> list[Element]:
        """Return elements for the nodes that `pack` made in other documents, each given with its capture."""
        unpacked: list[Element] = []
        for packed, capture in parts:
            if isinstance(packed, str):
                unpacked += self.pieces([(packed, capture)])
            elif packed[0] == _ROOT:
                unpacked.append(root := self.new_root(capture))
                for child in packed[2:]:
                    _unpack(root, child)
            else:
                _unpack(root := self.new_root(capture), packed)
                unpacked += elements(root)
        return unpacked

    def sections(self, heads: Sequence[Element]) -> list[Element]:
        """Return for each head an element with copies of it and its later siblings, up to the next head."""
        starts = set(heads)
        sections = []
        for head in heads:
            self._holder.append(section := Element("section", _origin_attributes(self.origin(head))))
            self.originals[section] = head
            if is_printed(head):
                section.attrs[PRINTED] = ""
            for node in (head, *itertools.takewhile(lambda node: node not in starts, _following(head))):
                if isinstance(node, Element):
                    self.originals[_unpack(section, pack(node))] = node
                elif isinstance(node, Text):
                    section.append(Text(node.data))
            sections.append(section)
        return sections

    def source(self, node: Node) -> str:
        """Return the id of the capture that a node came from."""
        marked = node.closest(f"[{_CAPTURE}]") if isinstance(node, Element) else None
        return (marked.attr(_CAPTURE) if marked is not None else None) or self.capture

    def origin(self, node: Node) -> Origin:
        """Return the capture that a node came from, with its place there."""
        if not isinstance(node, Element):
            return Origin(self.capture)
        placed = node.closest(f"[{PLACE}]")
        place = placed.attr(PLACE) if placed is not None else None
        if self._doubts and placed is not None:
            self.gaps += self._doubts.pop(placed.attr(_DOUBTS) or "", [])
        return Origin(self.source(node), place or "", node.attr(_NUMBER) or "")

    def doubt(self, rows: Iterable[Element], doubts: list[str]) -> None:
        """Add these doubts to `gaps` once a text is taken from any of the rows.

        Until then they do not matter, as when a form that is read by its labels looks like a table.
        """
        self._doubts[key := str(len(self._doubts))] = doubts
        for row in rows:
            row.attrs[_DOUBTS] = key

    def mark(self, element: Element, origin: Origin) -> None:
        """Note where an element, and all that is in it, came from."""
        element.attrs[_CAPTURE], element.attrs[PLACE] = origin.capture, origin.place

    def top(self, node: Node) -> list[Element]:
        """Return the first child of the root above a node, since no variable can hold a document itself."""
        root = node.closest(_ROOT) if isinstance(node, Element) else None
        return cast(list[Element], (self.root if root is None else root).xpath("*[1]"))


def elements(node: Node) -> list[Element]:
    """Return the children of a node that are elements."""
    return [child for child in node.children if isinstance(child, Element)]


def is_data(node: Node) -> bool:
    """Return whether a node was made from data, such as JSON or a CSV row, and not from HTML."""
    return isinstance(node, Element) and node.attr(KEY) is not None


def is_printed(node: Node) -> bool:
    """Return whether a node is a PDF, or a part of its text."""
    return isinstance(node, Element) and node.attr(PRINTED) is not None


def pages_of(match: Match) -> list[Element]:
    """Return the pages of a PDF's root. Any other node has none."""
    is_root = isinstance(match, Element) and match.tag == _ROOT and is_printed(match)
    return cast(list[Element], match.xpath("page")) if is_root and isinstance(match, Element) else []


def looks_like_thousands(text: str) -> bool:
    """Return whether a number's decimal point, as in 1.234, would group thousands in some locales."""
    return _LIKE_THOUSANDS.fullmatch(text) is not None


def holds_number(node: Node, text: str) -> bool:
    """Return whether a text that looks like thousands is stored as a number in this node or under it."""
    return looks_like_thousands(text) and bool(node.xpath(f"descendant-or-self::*[@{_NUMBER} = '{text}']"))


def attribute_of(match: Match, attribute: str) -> str | None:
    """Return a match's attribute, or None if it lacks it. "text", "html" and "innerText" give its content."""
    if isinstance(match, str):  # the selector itself named an attribute or a text
        return match
    if isinstance(match, Comment):
        return match.data
    match attribute:
        case "text":
            return match.text
        case "html":
            return match.inner_html
        case "innerText":
            return inner_text(match)
        case name:
            return match.attr(name) if isinstance(match, Element) else None


def text_of(match: Match, attribute: str = "") -> str:
    """Return a match's attribute, or by default the text that a reader sees, with its line breaks."""
    if not attribute and (pages := pages_of(match)):  # its rows repeat what its pages say
        return "".join(page.text for page in pages)
    if not attribute:
        attribute = "text" if isinstance(match, str) or is_data(match) else "innerText"
    return attribute_of(match, attribute) or ""


def line_of(match: Match) -> str:
    """Return the text that a reader sees of a match, on one line with single spaces."""
    if not isinstance(match, str):
        is_plain = isinstance(match, Element) and match.select_one("*") is None
        match = match.text if is_plain else text_of(match)
    return " ".join(match.split())


def is_blank(match: Match) -> bool:
    """Return whether a match has nothing to read or to click."""
    if isinstance(match, Element) and match.xpath("descendant-or-self::*[@href or @value or @src or @name]"):
        return False
    return not (match if isinstance(match, str) else match.text).strip()


def storable(text: str) -> str:
    """Return a text without lone surrogates, or the NULs with which fixed-width exports pad their values."""
    return _UNSTORABLE.sub("\ufffd", text.replace("\0", ""))


def pack(node: Node, depth: int = 0, *, as_data: bool = False) -> Packed:
    """Return a node as JSON, for `Tree.unpack`. With `as_data`, its elements will count as data."""
    if isinstance(node, Text | CData):
        return node.data
    if isinstance(node, Element) and node.tag == "piece":
        return ["piece", {KEY: "", _NUMBER: node.text}, node.text] if node.attr(_NUMBER) else node.text
    _check_depth(depth)
    kept = (child for child in node.children if isinstance(child, Element | Text | CData))
    children = [pack(child, depth + 1, as_data=as_data) for child in kept]
    if not isinstance(node, Element):
        return [_ROOT, {}, *children]
    attributes = {name: node.attr(name) or "" for name in node.attrs if not _NOT_IN_NAMES.search(name)}
    return [node.tag, {KEY: node.tag} | attributes if as_data else attributes, *children]


@functools.lru_cache(maxsize=10_000)
def tag_of(key: str) -> str:
    """Return the name by which XPath knows a key or a heading: "Booking #" is `booking_`."""
    name = _NOT_IN_NAMES.sub("_", key.strip()).lower()
    return name if name[:1].isalpha() or name[:1] == "_" else f"_{name}"


def _origin_attributes(origin: str | Origin, text: str = "") -> dict[str, str]:
    """Return the attributes that record an origin. A number that was reshaped is a text like any other."""
    if isinstance(origin, str):
        return {_CAPTURE: origin}
    marks = {_CAPTURE: origin.capture, PLACE: origin.place, _NUMBER: text if text == origin.number else ""}
    return {name: mark for name, mark in marks.items() if mark}


def _following(head: Element) -> Iterator[Node]:
    """Yield an element's later siblings. The lines of a PDF go on over its later pages."""
    yield from head.next_siblings
    if head.tag == "line" and is_printed(head) and head.parent is not None:
        for page in head.parent.next_siblings:
            yield from page.children if is_printed(page) else ()


def _unpack(parent: Element, packed: Packed) -> Node:
    if isinstance(packed, str):
        parent.append(text := Text(packed))
        return text
    tag, attributes, *children = packed
    parent.append(element := Element(tag_of(tag), attributes))
    for child in children:
        _unpack(element, child)
    return element


def _fill(element: Element, value: Any, depth: int) -> None:
    _check_depth(depth)
    if isinstance(value, list):  # at the top, or within another list
        value = {"item": value}
    if isinstance(value, dict):
        for key, entries in value.items():
            if len(key := storable(str(key))) > MAX_KEY:
                raise ContentError(f"it has a key or a heading of over {MAX_KEY:,} characters")
            for entry in entries if isinstance(entries, list) else [entries]:
                if entry is not None or isinstance(entries, list):  # in a list it keeps its place
                    element.append(child := Element(tag_of(key), {KEY: key}))
                    _fill(child, entry, depth + 1)
    elif value is not None:
        if isinstance(value, Number | float) and looks_like_thousands(str(value)):
            element.attrs[_NUMBER] = str(value)
        element.append(Text(str(value).lower() if isinstance(value, bool) else storable(str(value))))


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ContentError(TOO_DEEP)
