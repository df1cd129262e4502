"""The places on a page where a copied value stands: in a text or an attribute, or in a part of one."""

import bisect
import difflib
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import CData, Text

from gleanery.page.document import Element, Node, Page

LINK_ATTRIBUTES = ("href", "src")
MAX_OCCURRENCES = 2000  # of one value on one page

_NOT_TEXT = frozenset(("script", "style", "template", "noscript"))
_NOT_VALUES = frozenset("class style id name width height type rel target property itemprop".split())
# Word processors and spreadsheets change quotes and dashes, and copying loses invisible marks.
_PLAIN = str.maketrans("‘’“”–—−‐", "''\"\"----", "\u00ad\u200b\u200e\u200f\ufeff")


def key_of(text: str) -> str:
    """Return what two texts must share to be the same value. Spaces, case and quotes may differ."""
    return "".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def shape_of(text: str) -> str:
    """Return what values of one kind share: "£9" for a price in pounds, and "a" for any run of words."""
    key = key_of(text)
    digits = sum(map(str.isdigit, key))
    if not digits or sum(map(str.isalpha, key)) > 3 * digits + 6:
        return "a"
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d(?:[\d.,]*\d)?", "9", key))


class Place(NamedTuple):
    """A node that holds a value, in its text or else in `attribute`."""

    node: Node
    attribute: str = ""
    around: tuple[str, str] | None = None  # the texts before and after it, if it is only a part


class TextIndex:
    """A page's text nodes in order, in which a value is found however its markup divides it."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.texts: list[Text | CData] = []
        self.keys: list[str] = []
        self.spans: dict[Node, range] = {}  # the indexes in `texts` that each node covers
        self._attributes: dict[str, list[Place]] = defaultdict(list)
        self._places: dict[str, list[Place]] = {}
        self._read()
        self._joined = "".join(self.keys)
        self._starts = [0]
        for key in self.keys:
            self._starts.append(self._starts[-1] + len(key))

    def _read(self) -> None:
        stack: list[tuple[Node, int | None]] = [(self.page.root, None)]
        while stack:
            node, start = stack.pop()
            if start is not None:
                self.spans[node] = range(start, len(self.texts))
            elif isinstance(node, Text | CData):
                if key := key_of(node.data):
                    self.spans[node] = range(len(self.texts), len(self.texts) + 1)
                    self.texts.append(node)
                    self.keys.append(key)
            elif not isinstance(node, Element) or node.tag not in _NOT_TEXT:
                stack.append((node, len(self.texts)))
                stack += [(child, None) for child in reversed(node.children)]
                for name in node.attrs if isinstance(node, Element) else ():
                    if name not in _NOT_VALUES and isinstance(node, Element) and (text := node.attr(name)):
                        self._attributes[self.key(text, name)].append(Place(node, name))

    def key(self, text: str, attribute: str = "") -> str:
        """Return a text's key. That of a link is made from its absolute URL, which is what a user copies."""
        is_link = attribute in LINK_ATTRIBUTES and text.strip()
        return key_of((self.page.resolve(text) or text) if is_link else text)

    def places(self, value: str) -> list[Place]:
        """Return where a value stands: first as a whole text, then as an attribute, and then as a part."""
        if value not in self._places:
            self._places[value] = self._find(value)
        return self._places[value]

    def _find(self, value: str) -> list[Place]:
        found = list(dict.fromkeys(self._in_text(value)))
        in_attributes = self._attributes.get(key_of(value), [])
        if not in_attributes and not re.search(r"\s", value.strip()):
            links = self._attributes.get(self.key(value, "href"), [])
            in_attributes = [place for place in links if place.attribute in LINK_ATTRIBUTES]
        whole = [place for place in found if not place.around]
        parts = sorted((place for place in found if place.around), key=lambda place: len(str(place.around)))
        return [*whole, *in_attributes, *parts] or list(self._in_parts_of_attributes(value))

    def nearest(self, value: str, scope: Node) -> str:
        """Return the text within a node that is most like a value, or "" if none is much like it."""
        texts = [self.texts[at] for at in self.spans[scope]]
        nodes: list[Node] = [*texts, *(text.parent for text in texts if text.parent is not None)]
        short = (node for node in nodes if len(self.spans[node]) <= 8)
        lines = {key_of(node.text): " ".join(node.text.split()) for node in short}
        closest = difflib.get_close_matches(key_of(value)[:300], lines, n=1, cutoff=0.5)
        return lines[closest[0]] if closest else ""

    def _in_text(self, value: str) -> Iterator[Place]:
        key, start = key_of(value), -1
        for _ in range(MAX_OCCURRENCES if key else 0):
            if (start := self._joined.find(key, start + 1)) < 0:
                return
            first = bisect.bisect_right(self._starts, start) - 1
            last = bisect.bisect_left(self._starts, start + len(key)) - 1
            node: Node = self.texts[first]
            while last not in self.spans[node] and node.parent is not None:
                node = node.parent
            span = self.spans[node]
            if self._starts[span.stop] - self._starts[span.start] == len(key):
                yield Place(node)
            elif len(span) <= last - first + 6 and (around := _around(node.text, value)):
                yield Place(node, "", around)

    def _in_parts_of_attributes(self, value: str) -> Iterator[Place]:
        key = key_of(value)
        for whole, places in self._attributes.items():
            for node, name, _ in places if key and key in whole else ():
                if isinstance(node, Element) and (around := _around(node.attr(name) or "", value)):
                    yield Place(node, name, around)


def is_within(node: Node, outer: Node) -> bool:
    """Return whether a node is another, or stands inside it."""
    return any(outer == one for one in itertools.chain([node], node.ancestors))


def _around(text: str, value: str) -> tuple[str, str] | None:
    """Return the texts before and after a value, unless it stands only inside longer words or numbers."""
    text, value = " ".join(text.split()), " ".join(value.split())
    plain = text.translate(_PLAIN)
    text = text if len(plain) == len(text) else plain
    before = r"(?<!\d)(?<!\d[.,])" if value[0].isdigit() else "(?<![a-z])" if value[0].isalpha() else ""
    after = r"(?![.,]?\d)" if value[-1].isdigit() else "(?![a-z])" if value[-1].isalpha() else ""
    words = " ?".join(map(re.escape, value.translate(_PLAIN).split()))
    match = re.search(before + words + after, plain, re.IGNORECASE)
    return (text[: match.start()], text[match.end() :]) if match else None
