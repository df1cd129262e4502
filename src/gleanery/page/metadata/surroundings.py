"""The text around a page's heading, where a byline and a date stand, and what belongs to other documents."""

import functools
import itertools
import re
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

from turbohtml import Text

from gleanery.page.document import Element, Node, Page
from gleanery.page.metadata.roles import Role, role_of
from gleanery.page.metadata.wording import one_line
from gleanery.page.text import inline
from gleanery.page.text.innertext import BLOCKS
from gleanery.page.text.plain_text import split_words

MAX_NODES_AFTER, MAX_NODES_BEFORE = 500, 100
NEAR_LINES, LINES_ABOVE, MAX_LINES = 10, 4, 30
MAX_DEPTH = 60
MAX_CANDIDATES = 12  # for each selector that is tried on the whole page
PROSE = 140  # the characters from which a line is a paragraph
MAX_PROSE = 700  # the characters of paragraphs after which the search ends


class Piece(NamedTuple):
    """A text node, with the innermost role among the elements around it."""

    text: str
    element: Element
    role: Role


Line = list[Piece]

_UNSEEN = frozenset("script style svg template noscript select textarea iframe head dialog".split())
_SKIPPED = _UNSEEN | {"nav", "button", "pre", "figcaption", "blockquote"}
_BREAKS = BLOCKS | {"br", "p", "td", "th"}
_HIDING = re.compile(r"display\s*:\s*none")
_OTHER_ITEM = re.compile(r"/(?:Comment|Answer|Review|Product)$")


def is_hidden(element: Element) -> bool:
    """Return whether an element's own attributes hide it."""
    return element.attr("hidden") is not None or bool(_HIDING.search(element.attr("style") or ""))


def shown_text(element: Element) -> str:
    """Return the start of an element's text on one line, without scripts, icons and hidden parts."""
    if element.select_one("*") is None:
        return one_line(element.text)
    parts: list[str] = []
    waiting: list[Node | None] = [element]
    for _ in range(MAX_NODES_AFTER):
        if not waiting:
            break
        if isinstance(node := waiting.pop(), Element):
            if node is element or not _is_beside_the_text(node):
                if node is not element and isinstance(before := node.previous_sibling, Element):
                    parts.append(inline.gap(before, node))
                edge = [None] * (node.tag in _BREAKS)
                waiting += [*edge, *reversed(list(itertools.islice(node, MAX_NODES_AFTER))), *edge]
        else:
            parts.append(node.data if isinstance(node, Text) else " " * (node is None))
    return one_line("".join(parts))


def _is_beside_the_text(element: Element) -> bool:
    is_control = (
        element.tag == "button" or inline.is_permalink(element) or element.has_class("mw-editsection")
    )
    return is_control or element.tag in _UNSEEN or is_hidden(element)


class Surroundings:
    """The parts of a page that may tell of its own author and date."""

    def __init__(self, page: Page, heading: Element | None) -> None:
        self.page = page
        self._heading = heading
        self._start = heading or page.root.select_one("article, main") or page.root.select_one("body")
        self._around = {self._start, *self._start.ancestors} if self._start else set()
        self._foreign: dict[Element, bool] = {}
        self._read: list[Line] = []
        self._unread = self._short_lines()

    def close(self) -> None:
        """Stop reading lines. The paused reader refers to this object, and would keep the page in memory."""
        self._unread.close()

    def lines(self, limit: int = MAX_LINES) -> Iterator[Line]:
        """Yield the short lines around the heading, roughly the nearest first. They are read on demand."""
        for number in range(limit):
            if number == len(self._read):
                if (line := next(self._unread, None)) is None:
                    return
                self._read.append(line)
            yield self._read[number]

    def _short_lines(self) -> Generator[Line]:
        if self._start is None:
            return
        below = self._lines_below(self._start)
        yield from itertools.islice(below, NEAR_LINES)
        if self._heading:
            above = list(itertools.islice(self._lines(self._start, is_forward=False), LINES_ABOVE))
            yield []  # so that no line is taken for the label of one that does not follow it
            yield from (line[::-1] for line in reversed(above) if _length(line) < PROSE)
            yield []
        yield from below

    def _lines_below(self, start: Element) -> Iterator[Line]:
        prose = 0
        for line in self._lines(start, is_forward=True):
            if _length(line) < PROSE or any(piece.role for piece in line):
                yield line
            elif (prose := prose + _length(line)) > MAX_PROSE:
                return

    def microdata(self, *names: str) -> Iterator[Element]:
        """Yield the page's own first few elements that have one of these `itemprop` names."""
        return self._own(item for item, given in self._properties if not given.isdisjoint(names))

    @functools.cached_property
    def _properties(self) -> list[tuple[Element, set[str]]]:
        items = self.page.root.select("[itemprop]")[:MAX_NODES_AFTER]
        return [(item, set((item.attr("itemprop") or "").split())) for item in items]

    def select(self, selector: str) -> Iterator[Element]:
        """Yield the page's own first few elements that match a selector within the container."""
        return self._own(self.container.select(selector))

    @functools.cached_property
    def container(self) -> Node:
        """The page's main part if it marks one around the heading, and otherwise its body."""
        return (self._start and self._start.closest("main, body")) or self.page.root

    @functools.cached_property
    def text(self) -> str:
        """All the text of the container."""
        return self.container.text

    def starting_with(self, phrase: str) -> Iterator[Element]:
        """Yield the container's own first few elements with a text that starts with a phrase."""
        query = f"descendant::text()[starts-with(normalize-space(), '{phrase}')]"
        texts = self.container.xpath(query) if phrase in self.text else []
        parents = (text.parent for text in texts if isinstance(text, Text)) if isinstance(texts, list) else ()
        return self._own(parent for parent in parents if isinstance(parent, Element))

    def _own(self, elements: Iterable[Element]) -> Iterator[Element]:
        inner = (element for element in elements if element not in self._around)
        return filter(self.is_own, itertools.islice(inner, MAX_CANDIDATES))

    def is_own(self, element: Element) -> bool:
        """Return whether an element is outside comments, the teasers of other pages, and the like."""
        for depth, node in enumerate(itertools.chain([element], element.ancestors)):
            if node in self._around or not isinstance(node, Element):
                break
            if depth > MAX_DEPTH:
                return False
            if node not in self._foreign:
                self._foreign[node] = _is_foreign(node)
            if self._foreign[node]:
                return False
        return True

    def _lines(self, start: Element, *, is_forward: bool) -> Iterator[Line]:
        line: Line = []
        for piece in self._pieces(start, is_forward=is_forward):
            if piece:
                line.append(piece)
            elif line:
                yield line
                line = []
        if line:
            yield line

    def _pieces(self, start: Element, *, is_forward: bool) -> Iterator[Piece | None]:
        """Yield the texts on one side of an element, the nearest first, with None at each end of a line."""
        beside = _beside(start, is_forward=is_forward) if self._heading else iter(start)
        stack: list[tuple[Iterator[Node], Role, bool]] = [(beside, Role.NONE, True)]
        for _ in range(MAX_NODES_AFTER if is_forward else MAX_NODES_BEFORE):
            nodes, role, is_block = stack[-1]
            if (node := next(nodes, None)) is None:
                stack.pop()
                if not stack:
                    return
                if is_block:
                    yield None
            elif isinstance(node, Text):
                if not node.data.isspace() and isinstance(parent := node.parent, Element):
                    yield Piece(one_line(node.data), parent, role)
            elif isinstance(node, Element) and (tag := node.tag) not in _SKIPPED:
                if (own := role_of(node)) is Role.FOREIGN:
                    continue
                if is_block := tag in _BREAKS:
                    yield None
                if tag == "time" and not node.text.strip():
                    yield Piece("", node, own or Role.DATE)
                if own is None or (own is Role.DATE and role in (Role.PUBLISHED, Role.MODIFIED)):
                    own = role
                stack.append((iter(node) if is_forward else reversed(node.children), own, is_block))


def _length(line: Line) -> int:
    return sum(len(piece.text) for piece in line)


def _is_foreign(element: Element) -> bool:
    if element.tag in ("nav", "blockquote") or role_of(element) is Role.FOREIGN:
        return True
    if element.tag == "footer" and element.closest("article, main") is None:
        return True
    return bool(_OTHER_ITEM.search(element.attr("itemtype") or "")) or _is_teaser(element)


def _is_teaser(element: Element) -> bool:
    """Return whether an element has little text, and a heading that leads to another page."""
    heading = element.select_one("h1, h2, h3, h4, h5")
    link = heading and (heading.select_one("a[href]") or heading.closest("a[href]"))
    if link is None or "#" in (link.attr("href") or "") or role_of(link) in (Role.NAME, Role.AUTHOR):
        return False
    if heading is None or len(split_words(shown_text(heading))) < 4:  # a shorter one may be the author's name
        return False
    return element.tag in ("article", "li") or len(element.text[:20_000].split()) < 120


def _beside(start: Element, *, is_forward: bool) -> Iterator[Node]:
    """Yield the siblings of an element on one side, and then those of each of its ancestors."""
    for node in itertools.chain([start], start.ancestors):
        yield from node.next_siblings if is_forward else node.previous_siblings
