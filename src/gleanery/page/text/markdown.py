"""Blocks written as GitHub's Markdown, with formulas as TeX between dollar signs."""

import re

from gleanery.page.text.blocks import CODE, MARK, Block, Container
from gleanery.page.text.paragraphs import Kind, Paragraph, escaped

MAX_NESTING = 10  # lists and quotations within each other. Deeper ones are indented no further

_LANGUAGE = re.compile(r"\b(?:language|lang|highlight(?:-source)?)-(?!default|none|text\b)([\w+#]+)")
_BACKTICKS = re.compile("`+")


def paragraphs(blocks: list[Block]) -> list[Paragraph]:
    """Return each block as a paragraph, within the lists and quotations that hold it."""
    writer = _Nesting()
    written = []
    for block in blocks:
        first, rest, starts_item = writer.prefixes(block.owner)
        markdown = _block(block, kind := block.kind)
        nested = first + markdown.replace("\n", f"\n{rest}") if first else markdown
        written.append(Paragraph(block.text, nested, "item" if starts_item and kind == "prose" else kind))
    return written


class _Nesting:
    """Numbers the items of lists, and gives the text that goes before each line within them."""

    def __init__(self) -> None:
        self._enclosing: dict[Container | None, tuple[Container, ...]] = {None: ()}
        self._indents: dict[Container, str] = {}  # for each item that has had its marker
        self._numbers: dict[Container, int] = {}  # the last number of each list

    def prefixes(self, container: Container) -> tuple[str, str, bool]:
        """Return the prefix of a block's first line and of its others, and whether it starts an item."""
        first, rest, starts_item = "", "", False
        for outer in self._items_and_quotations(container):
            if outer.tag == "blockquote":
                marker = indent = "> "
            elif outer in self._indents:
                marker = indent = self._indents[outer]
            else:
                marker, starts_item = self._marker(outer), True
                indent = self._indents[outer] = " " * len(marker)
            first, rest = first + marker, rest + indent
        return first, rest, starts_item

    def _items_and_quotations(self, innermost: Container) -> tuple[Container, ...]:
        """Return the items and quotations around a container, the outermost first."""
        unknown: list[Container] = []
        container: Container | None = innermost
        while container and container not in self._enclosing:
            unknown.append(container)
            container = container.parent
        enclosing = self._enclosing[container]
        for container in reversed(unknown):
            if container.tag in ("li", "blockquote") and len(enclosing) < MAX_NESTING:
                enclosing = (*enclosing, container)
            self._enclosing[container] = enclosing
        return enclosing

    def _marker(self, item: Container) -> str:
        if not (numbered := item.parent) or numbered.tag != "ol":
            return "- "
        start = None if numbered in self._numbers else numbered.element.attr("start")
        given = item.element.attr("value") or start or ""
        is_given = given.isdecimal() and len(given) < 9
        self._numbers[numbered] = int(given) if is_given else self._numbers.get(numbered, 0) + 1
        return f"{self._numbers[numbered]}. "


def _block(block: Block, kind: Kind) -> str:
    if block.rows:
        return _table(block.rows)
    if kind == "code":
        fence = _backticks(block.text, 3)
        return f"{fence}{_language(block.owner)}\n{block.text}\n{fence}"
    if kind == "formula":
        return f"$$\n{block.text}\n$$"
    if kind == "heading":
        return "#" * block.heading_level + " " + _inline(block.marked).replace("\n", " ")
    return _inline(block.marked).replace("\n", "  \n")


def _inline(marked: str) -> str:
    if MARK not in marked:
        return escaped(marked)
    # Two pieces of code that touch become one, since their backticks would run together.
    parts = marked.split(MARK)
    written: list[str] = []
    code = ""
    for n, part in enumerate(parts):
        if n % 2 and part[0] == CODE:
            code += part[1:]
        elif part or n == len(parts) - 1:
            written += [_code(code), f"${part[1:]}$" if n % 2 else escaped(part, starts_line=not n)]
            code = ""
    return "".join(written)


def _code(code: str) -> str:
    ticks, padding = _backticks(code, 1), " " * ("`" in code)
    return code and f"{ticks}{padding}{code}{padding}{ticks}"


def _backticks(text: str, least: int) -> str:
    """Return a run of backticks that is longer than any in a text."""
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _language(listing: Container) -> str:
    """Return the programming language that the classes on or around a listing name, or ""."""
    outer = listing.parent
    near = (listing.element.select_one("code"), listing.element, outer and outer.element)
    around = outer and outer.parent and outer.parent.element
    named = _LANGUAGE.search(
        " ".join([element.attr("class") or "" for element in (*near, around) if element])
    )
    return named[1] if named else ""


def _table(rows: list[list[str]]) -> str:
    """Return a table whose first row is its header, as Markdown has no table without one."""
    width = max(map(len, rows))
    lines = [[_inline(cell).replace("|", "\\|") for cell in row] for row in rows]
    lines[0] += [""] * (width - len(lines[0]))  # a reader pads the other rows by itself
    lines.insert(1, ["---"] * width)
    return "\n".join([f"| {' | '.join(cells)} |" for cells in lines])
