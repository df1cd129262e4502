"""Blocks written as GitHub's Markdown, with formulas as TeX between dollar signs."""

import dataclasses
import itertools
import re

from gleanery.page.text.blocks import CODE, FORMULA, MARK, Block, Container, unmarked
from gleanery.page.text.formulas import DELIMITED
from gleanery.page.text.paragraphs import Kind, Paragraph, escaped

MAX_NESTING = 10  # lists and quotations within each other. Deeper ones are indented no further

_LANGUAGE = re.compile(r"\b(?:language|lang|highlight(?:-source)?)-(?!default|none|text\b)([\w+#]+)")
_BACKTICKS = re.compile("`+")
_CLOSING_HASHES = re.compile(r"(?<![^ ])#+$")  # which Markdown would take for the end of a heading's markup
_TEX_SIGN = re.compile(r"\\[a-zA-Z]{2}|\w[_^][{\w]")


def paragraphs(blocks: list[Block]) -> list[Paragraph]:
    """Return each block as a paragraph, within the lists and quotations that hold it."""
    writer = _Nesting()
    written = []
    for block in _with_tex_marked(blocks):
        first, rest, starts_item = writer.prefixes(block.owner)
        markdown = _block(block, kind := block.kind)
        nested = first + markdown.replace("\n", f"\n{rest}") if first else markdown
        written.append(Paragraph(block.text, nested, "item" if starts_item and kind == "prose" else kind))
    return written


def _with_tex_marked(blocks: list[Block]) -> list[Block]:
    """Mark the formulas that a page leaves in its prose for a script to typeset, if any is clearly TeX."""
    prose = [block.kind == "prose" for block in blocks]
    texts = (text for block in itertools.compress(blocks, prose) for text in block.marked.split(MARK)[::2])
    if not any(_TEX_SIGN.search(found[0]) for text in texts for found in DELIMITED.finditer(text)):
        return blocks
    return [
        dataclasses.replace(block, marked=_tex_marked(block.marked)) if is_prose else block
        for block, is_prose in zip(blocks, prose, strict=True)
    ]


def _tex_marked(marked: str) -> str:
    def formula(found: re.Match[str]) -> str:
        return f"{MARK}{FORMULA}{' '.join(found[found.lastindex or 0].split())}{MARK}"

    parts = marked.split(MARK)
    parts[::2] = [DELIMITED.sub(formula, text) for text in parts[::2]]
    return MARK.join(parts)


class _Nesting:
    """Numbers the items of lists, and gives the text that goes before each line within them."""

    def __init__(self) -> None:
        self._enclosing: dict[Container | None, tuple[Container, ...]] = {None: ()}
        self._indents: dict[Container, str] = {}  # for each item that has had its marker
        self._numbers: dict[Container, int] = {}  # the last number of each list
        self._delimiters: dict[Container | None, str] = {}  # what follows the numbers of each list
        self._previous: tuple[Container, ...] = ()  # the items and quotations around the last block

    def prefixes(self, container: Container) -> tuple[str, str, bool]:
        """Return the prefix of a block's first line and of its others, and whether it starts an item.

        An item that needs a blank line before it does not count as one.
        """
        first, rest, starts_item = "", "", False
        enclosing = self._items_and_quotations(container)
        for depth, outer in enumerate(enclosing):
            if outer.tag == "blockquote":
                marker = indent = "> "
            elif outer in self._indents:
                marker = indent = self._indents[outer]
            else:
                is_first = outer.parent not in self._numbers
                marker = self._marker(outer, self._previous[depth] if depth < len(self._previous) else None)
                # Within an item's paragraph, only the number 1 can start a list.
                starts_item = not (depth and is_first and marker[:-2] not in ("", "1"))
                indent = self._indents[outer] = " " * len(marker)
            first, rest = first + marker, rest + indent
        self._previous = enclosing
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

    def _marker(self, item: Container, previous: Container | None) -> str:
        if not (numbered := item.parent) or numbered.tag != "ol":
            return "- "
        if numbered not in self._delimiters:  # Two lists in a row would merge, if they had the same one.
            follows_list = previous is not None and self._delimiters.get(previous.parent) == "."
            self._delimiters[numbered] = ")" if follows_list else "."
        start = None if numbered in self._numbers else numbered.element.attr("start")
        given = item.element.attr("value") or start or ""
        is_given = given.isdecimal() and len(given) < 9
        self._numbers[numbered] = int(given) if is_given else self._numbers.get(numbered, 0) + 1
        return f"{self._numbers[numbered]}{self._delimiters[numbered]} "


def _block(block: Block, kind: Kind) -> str:
    if block.rows:
        return _table(block.rows)
    if kind == "code":
        fence = _backticks(block.text, 3)
        return f"{fence}{_language(block.owner)}\n{block.text}\n{fence}"
    if kind == "formula":
        return f"$$\n{unmarked(block.marked)}\n$$"
    if kind == "heading":
        text = _CLOSING_HASHES.sub(r"\\\g<0>", _inline(block.marked).replace("\n", " "))
        return f"{'#' * block.heading_level} {text}"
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
    lines[0] += [""] * (width - len(lines[0]))  # A reader pads the other rows by itself.
    lines.insert(1, ["---"] * width)
    return "\n".join([f"| {' | '.join(cells)} |" for cells in lines])
