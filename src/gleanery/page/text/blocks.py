"""A page cut into blocks: the runs of text that a browser sets on lines of their own."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.text import data_tables, formulas, inline, listings
from gleanery.page.text.inline import BREAKING
from gleanery.page.text.innertext import PREFORMATTED
from gleanery.page.text.paragraphs import Kind
from gleanery.page.text.plain_text import single_spaced

MAX_DEPTH = 600  # below this, an element's text is taken as a whole. The parser itself nests only 512 deep

# Inline code and formulas stand in a block's `marked` text between two MARKs, with their kind first.
# The parser leaves no NUL in text.
MARK, CODE, FORMULA = "\0", "c", "f"
_LINE_BREAK = "\0n\0"
_EMPTY_LINE = re.compile(f"{_LINE_BREAK}(?: ?{_LINE_BREAK})+")
_INVISIBLE = "\u200b\ufeff "

HEADINGS = {f"h{level}": level for level in range(1, 7)}
_CODE = frozenset(("code", "kbd", "samp", "tt"))
_SPECIAL = _CODE | PREFORMATTED | {"br", "sup", "sub", "table"}
_TEXTLESS = frozenset(("img", "input", "link", "meta", "source", "wbr"))
_CONTROLS = frozenset(("button", "label"))
_CLASSES = ", ".join(f".{name}" for name in (*formulas.CLASSES, *listings.CLASSES))
_FORMULA_OR_LISTING = f"{formulas.TAGS}, {listings.STYLED}, [class]:is({_CLASSES})"


class Container:
    """An element that holds text. Its blocks are those from `start` up to `end`, in the page's list."""

    __slots__ = ("classes", "depth", "element", "end", "parent", "role", "size", "start", "tag", "wider")

    # An `Outline` sets these, and the range of blocks.
    classes: str
    role: str
    size: float  # of all its text
    wider: "Container | None"  # its group. A root that named itself would keep its whole page in memory

    def __init__(self, element: Element, tag: str, parent: "Container | None") -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.start = self.end = 0

    @property
    def group(self) -> "Container":
        """The nearest container around it that has more blocks, or else the root."""
        return self.wider or self


@dataclass(slots=True)
class Block:
    """A paragraph, a heading, an item, a whole listing of code or a whole table of data."""

    text: str
    marked: str  # the text, with its inline code and formulas marked
    owner: Container  # the nearest element that breaks the line
    innermost: Container  # the smallest element that holds all of the text
    linked: int = 0  # how many characters are in links
    in_controls: int = 0  # how many characters are in buttons and labels
    rows: list[list[str]] | None = None  # the marked text of a table's cells

    @property
    def kind(self) -> Kind:
        """What sort of paragraph it is."""
        if self.rows:
            return "table"
        if self.owner.tag in PREFORMATTED:
            return "code"
        if (
            self.marked[-1] == MARK
            and self.marked.startswith(MARK + FORMULA)
            and self.marked.count(MARK) == 2
        ):
            return "formula"
        return "heading" if self.heading_level else "prose"

    @property
    def heading_level(self) -> int:
        """The level of the heading that it is, or that it stands directly in, or 0."""
        outer = self.owner.parent or self.owner
        return HEADINGS.get(self.owner.tag) or HEADINGS.get(outer.tag, 0)


def read(roots: Iterable[Node]) -> list[Block]:
    """Return the blocks of some parts of a page, from which what is hidden has been removed."""
    reader = _BlockReader()
    for root in roots:
        if isinstance(root, Element):
            reader.candidates.update(root.select(_FORMULA_OR_LISTING))
            reader.read(root, None)
    return reader.blocks


def unmarked(marked: str) -> str:
    """Return a block's marked text as plain text."""
    if MARK not in marked:
        return marked
    return "".join([part[n % 2 :] for n, part in enumerate(marked.split(MARK))])


class _BlockReader:
    """Walks a tree, and gathers its text until an element breaks the line."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.candidates: set[Element] = set()  # that may be a formula or a listing
        self._pieces: list[str] = []
        self._first: Container | None = None  # the elements of the first and the last piece that is not blank
        self._last: Container | None = None
        self._linked = self._in_controls = 0

    def read(self, root: Element, parent: Container | None) -> None:
        """Add the blocks of an element, as if it broke the line."""
        container = Container(root, root.tag, parent)
        if root.tag not in _SPECIAL or not self._read_special(container, container, container):
            self._read_children(container, container, False, False)
        self._end_block(container)

    def _read_children(self, parent: Container, owner: Container, in_link: bool, in_control: bool) -> None:
        pieces, candidates = self._pieces, self.candidates
        for node in parent.element:
            if type(node) is Text:
                if (text := node.data).isspace():
                    if pieces:  # Most white space stands between blocks, where it means nothing.
                        pieces.append(" ")
                    continue
                pieces.append(text)
                self._first, self._last = self._first or parent, parent
                if in_link:
                    self._linked += len(text.strip())
                if in_control:
                    self._in_controls += len(text.strip())
            elif type(node) is Element:
                tag, is_candidate = node.tag, candidates and node in candidates
                if tag in _TEXTLESS and not is_candidate:
                    continue
                container = Container(node, tag, parent)
                if is_candidate and self._read_candidate(container, owner):
                    continue
                if tag in _SPECIAL and self._read_special(container, parent, owner):
                    if in_link and tag in _CODE:
                        self._linked += len(node.text)
                elif container.depth > MAX_DEPTH:
                    self._add(node.text, container)
                elif tag in BREAKING:
                    if pieces:
                        self._end_block(owner)
                    self._read_children(container, container, in_link, in_control)
                    if pieces:
                        self._end_block(container)
                elif tag == "a" or tag in _CONTROLS:
                    self._read_link_or_control(container, owner, in_link, in_control)
                else:
                    if (last := self._last) and last.parent is parent and pieces[-1][-1:].islower():
                        pieces.append(inline.gap(last.element, node))
                    self._read_children(container, owner, in_link, in_control)

    def _read_link_or_control(
        self, container: Container, owner: Container, in_link: bool, in_control: bool
    ) -> None:
        element = container.element
        href = element.attr("href")
        if href and href[0] == "#" and inline.is_permalink(element):
            return
        if (last := self._last) and last.tag == container.tag and last.parent is container.parent:
            is_one_link = href is not None and href == last.element.attr("href")
            self._pieces.append("" if is_one_link else " ")  # A style sheet sets such neighbours apart.
        elif container.tag == "button":
            self._pieces.append(" ")
        self._read_children(container, owner, in_link or href is not None, in_control or container.tag != "a")

    def _read_candidate(self, container: Container, owner: Container) -> bool:
        """Read a formula or a listing. Return False if the element turns out to be neither."""
        if not container.element.matches(formulas.SELECTOR):
            return listings.is_listing(container.element) and self._read_listing(container, owner)
        if tex := formulas.tex_of(container.element):
            self._add(f"{MARK}{FORMULA}{tex}{MARK}", container)
        return tex is not None

    def _read_special(self, container: Container, parent: Container, owner: Container) -> bool:
        """Read an element that is taken as a whole. Return False if this one must be walked after all."""
        element, tag = container.element, container.tag
        if tag == "br":
            self._pieces.append(_LINE_BREAK)
        elif tag in ("sup", "sub"):
            self._add(formulas.shifted(element), container)
        elif tag in _CODE:
            if element.select_one("pre"):
                return False
            if tag == "code" and listings.is_listing(element):
                return self._read_listing(container, owner)
            if element.select_one("br, div, p"):
                return False
            self._add(_marked_as_code(formulas.text_with_shifts(element)), container)
        elif tag == "table":
            return self._read_table(container, owner)
        else:
            return self._read_listing(container, owner)
        return True

    def _read_listing(self, container: Container, owner: Container) -> bool:
        self._end_block(owner)
        container.tag = "pre"
        if code := listings.text_of(container.element):
            self.blocks.append(Block(code, code, container, container))
        return True

    def _read_table(self, container: Container, owner: Container) -> bool:
        if (cells := data_tables.rows_of(container.element)) is None:
            return False
        self._end_block(owner)
        if caption := container.element.select_one("caption"):
            self.read(caption, container)
        reader = _BlockReader()
        reader.candidates = self.candidates
        rows = [[reader.read_cell(cell) if cell is not None else "" for cell in row] for row in cells]
        if reader.blocks:
            rows = [row for row in rows if any(row)]
            text = "\n".join([unmarked("\t".join(row)).rstrip("\t") for row in rows])
            linked = sum([block.linked for block in reader.blocks])
            self.blocks.append(Block(text, text, container, container, linked, rows=rows))
        return True

    def read_cell(self, cell: Element) -> str:
        """Add a cell's blocks, and return their marked text on one line, or the words for its picture."""
        start = len(self.blocks)
        self.read(cell, None)
        if len(self.blocks) == start and (picture := cell.select_one("img[alt]")):
            return " ".join((picture.attr("alt") or "").split())  # such as the "Yes" of a tick
        return " ".join(" ".join([block.marked for block in self.blocks[start:]]).split())

    def _add(self, text: str, container: Container) -> None:
        self._pieces.append(text)
        if text.strip():
            self._first, self._last = self._first or container, container

    def _end_block(self, owner: Container) -> None:
        """Make blocks of the gathered text."""
        first, last = self._first, self._last
        if first and last:
            innermost = first if first is last else _common_ancestor(first, last)
            if innermost.depth < owner.depth:
                innermost = owner
            gathered = single_spaced("".join(self._pieces).replace("\xad", ""))
            if MARK not in gathered:
                if gathered.strip(_INVISIBLE):
                    self.blocks.append(
                        Block(gathered, gathered, owner, innermost, self._linked, self._in_controls)
                    )
            else:
                self._add_marked(gathered, owner, innermost)
            self._first = self._last = None
            self._linked = self._in_controls = 0
        self._pieces.clear()

    def _add_marked(self, gathered: str, owner: Container, innermost: Container) -> None:
        """Make blocks of text that has code, formulas or line breaks, two of which end a paragraph."""
        for marked in _paragraphs(gathered) if _LINE_BREAK in gathered else (gathered,):
            if (text := unmarked(marked)).strip(_INVISIBLE):
                share = len(marked) / len(gathered)
                counts = round(self._linked * share), round(self._in_controls * share)
                self.blocks.append(Block(text, marked, owner, innermost, *counts))


def _paragraphs(gathered: str) -> list[str]:
    return [
        "\n".join(filter(None, map(str.strip, paragraph.split(_LINE_BREAK))))
        for paragraph in _EMPTY_LINE.split(gathered)
    ]


def _common_ancestor(one: Container, other: Container) -> Container:
    while one is not other:
        if one.depth < other.depth:
            one, other = other, one
        assert one.parent
        one = one.parent
    return one


def _marked_as_code(text: str) -> str:
    """Return inline code between marks, with the spaces at its ends left outside them."""
    if not (code := text.strip()):
        return text
    return f"{' ' * text[0].isspace()}{MARK}{CODE}{code}{MARK}{' ' * text[-1].isspace()}"
