"""A page cut into blocks: the runs of text that a browser sets on lines of their own."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from turbohtml import Text

from gleanery.model.errors import ContentError
from gleanery.page.document import Element, Node
from gleanery.page.tables.html_grid import Grid
from gleanery.page.text import formulas
from gleanery.page.text.innertext import BLOCKS, PREFORMATTED, inner_text
from gleanery.page.text.paragraphs import Kind

MAX_DEPTH = 600  # below this, an element's text is taken as a whole. The parser itself nests only 512 deep
MAX_CELL = 1000  # characters. A table with a longer cell lays a page out, and holds no data

# Inline code and formulas stand in a block's `marked` text between two MARKs, with their kind first.
# The parser leaves no NUL in text.
MARK, CODE, FORMULA = "\0", "c", "f"
_LINE_BREAK = "\0n\0"
_EMPTY_LINE = re.compile(f"{_LINE_BREAK}(?: ?{_LINE_BREAK})+")

HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKING = BLOCKS | {"p", "td", "th", "noscript"}
_CODE = frozenset(("code", "kbd", "samp", "tt"))
_SPECIAL = _CODE | PREFORMATTED | {"br", "sup", "sub", "table"}
_CONTROLS = frozenset(("button", "label"))


class Container:
    """An element that holds text. Its blocks are those from `start` up to `end`, in the page's list."""

    __slots__ = ("depth", "element", "end", "parent", "start", "tag")

    def __init__(self, element: Element, tag: str, parent: "Container | None") -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.start = self.end = 0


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
            self.marked.startswith(MARK + FORMULA)
            and self.marked.count(MARK) == 2
            and self.marked[-1] == MARK
        ):
            return "formula"
        return "heading" if self.heading_level else "prose"

    @property
    def heading_level(self) -> int:
        """The level of the heading that it is, or that it stands directly in, or 0."""
        outer = self.owner.parent or self.owner
        return HEADINGS.get(self.owner.tag) or HEADINGS.get(outer.tag, 0)


def read(roots: Iterable[Node]) -> list[Block]:
    """Return the blocks of some parts of a page, from which `visibility.shown_body` has taken the rest."""
    reader = _BlockReader()
    for root in roots:
        if isinstance(root, Element):
            reader.formulas.update(root.select(formulas.SELECTOR))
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
        self.formulas: set[Element] = set()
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
        for node in parent.element:
            if type(node) is Text:
                self._pieces.append(text := node.data)
                if not text.isspace():
                    self._first, self._last = self._first or parent, parent
                    if in_link:
                        self._linked += len(text.strip())
                    if in_control:
                        self._in_controls += len(text.strip())
            elif type(node) is Element:
                container = Container(node, tag := node.tag, parent)
                if self.formulas and node in self.formulas and self._read_formula(container):
                    continue
                if tag in _SPECIAL and self._read_special(container, parent, owner):
                    if in_link and tag in _CODE:
                        self._linked += len(node.text)
                elif container.depth > MAX_DEPTH:
                    self._add(node.text, container)
                elif tag in _BREAKING:
                    if self._pieces:
                        self._end_block(owner)
                    self._read_children(container, container, in_link, in_control)
                    if self._pieces:
                        self._end_block(container)
                elif tag == "a" or tag in _CONTROLS:
                    self._read_link_or_control(container, owner, in_link, in_control)
                else:
                    self._read_children(container, owner, in_link, in_control)

    def _read_link_or_control(
        self, container: Container, owner: Container, in_link: bool, in_control: bool
    ) -> None:
        element = container.element
        href = element.attr("href")
        if href and href[0] == "#" and element.text.strip(" \n\u200b") in ("¶", "#", "§", "🔗"):
            return  # the sign by which a heading links to itself
        if self._last and self._last.tag == container.tag and self._last.parent is container.parent:
            self._pieces.append(" ")  # A style sheet sets such neighbours apart.
        self._read_children(container, owner, in_link or href is not None, in_control or container.tag != "a")

    def _read_formula(self, container: Container) -> bool:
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
            if element.select_one("br, div, p, pre"):
                return False
            self._add(_marked_as_code(element.text), container)
        elif tag == "table":
            return self._read_table(container, owner)
        else:
            self._end_block(owner)
            if code := _listing(element):
                self.blocks.append(Block(code, code, container, container))
        return True

    def _read_table(self, container: Container, owner: Container) -> bool:
        if (grid := _grid_of_data(container.element)) is None:
            return False
        self._end_block(owner)
        if caption := container.element.select_one("caption"):
            self.read(caption, container)
        cell_reader = _BlockReader()
        cell_reader.formulas = self.formulas
        rows = [[""] * (max(slots, default=-1) + 1) for slots in grid.slots]
        linked = 0
        for cell, (row, column) in grid.origins.items():
            assert isinstance(cell, Element)
            cell_reader.read(cell, None)
            rows[row][column] = " ".join([block.marked for block in cell_reader.blocks]).replace("\n", " ")
            linked += sum(block.linked for block in cell_reader.blocks)
            cell_reader.blocks.clear()
        if rows := [row for row in rows if any(row)]:
            text = "\n".join([unmarked("\t".join(row)).rstrip("\t") for row in rows])
            self.blocks.append(Block(text, text, container, container, linked, rows=rows))
        return True

    def _add(self, text: str, container: Container) -> None:
        self._pieces.append(text)
        if text.strip():
            self._first, self._last = self._first or container, container

    def _end_block(self, owner: Container) -> None:
        """Make blocks of the gathered text. Two line breaks in a row end a paragraph too."""
        first, last = self._first, self._last
        if first and last:
            innermost = first if first is last else _common_ancestor(first, last)
            if innermost.depth < owner.depth:
                innermost = owner
            gathered = " ".join("".join(self._pieces).replace("\xad", "").split())
            for marked in _paragraphs(gathered) if _LINE_BREAK in gathered else (gathered,):
                if (text := unmarked(marked)).strip("\u200b\ufeff "):
                    share = len(marked) / len(gathered)
                    counts = round(self._linked * share), round(self._in_controls * share)
                    self.blocks.append(Block(text, marked, owner, innermost, *counts))
            self._first = self._last = None
            self._linked = self._in_controls = 0
        self._pieces.clear()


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


def _listing(element: Element) -> str:
    """Return preformatted text with its indentation, and without blank lines at its ends."""
    text = inner_text(element) if element.select_one("br, div, p, li") else element.text
    return "\n".join([line.rstrip() for line in text.replace("\xa0", " ").split("\n")]).strip("\n")


def _grid_of_data(table: Element) -> Grid | None:
    """Return the cells of a table, or None if it only lays out other content."""
    if table.attr("role") == "presentation" or table.select_one("table, pre, h1, h2, h3, form, article"):
        return None
    try:
        grid = Grid(table)
    except ContentError:  # Its spans are too large to lay out, so its cells are read one by one.
        return None
    is_two_dimensional = len(grid.rows) > 1 and any(column for _, column in grid.origins.values())
    is_short = all(len(cell.text.strip()) <= MAX_CELL for cell in grid.origins)
    return grid if is_two_dimensional and is_short else None
