"""An element's content as a reader meets it: a list of parts, each with its text, its look and its line."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Sequence

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.labels.inline_labels import phrases
from gleanery.page.labels.label_signs import MAX_LABEL_LENGTH, Look, Mark, look_of
from gleanery.page.text.innertext import BLOCKS, PREFORMATTED, is_seen
from gleanery.page.tree import Match, Tree, is_data, line_of, text_of

COLONS = ":："
BOXES = BLOCKS | {"p", "td", "th", "thead", "tbody", "tfoot"}

_CONTROLS = "input, select, textarea"
_NO_VALUE = frozenset("hidden submit button reset image password".split())
_LAST_SEPARATOR = re.compile(r"(?:[,;|•·]| [-–—])$")  # between a value and the next label
_ICON_TAGS = frozenset("a i img sup svg wbr".split())
_ICON = re.compile(r"icon|\bfa\b|clear|spacer|help|tooltip|required")


@dataclasses.dataclass(eq=False)
class Part:
    """A child element, or one label or value within a child text."""

    node: Node
    container: Node
    index: int  # among the container's parts
    line: int  # how many line breaks precede it in the container
    raw: str = ""  # for a part of a text, its characters with their spaces
    colon_follows: bool = False
    space_precedes: bool = False

    @functools.cached_property
    def tag(self) -> str:
        """Its element's tag, or "" for a part of a text."""
        return self.node.tag if isinstance(self.node, Element) else ""

    @property
    def is_box(self) -> bool:
        """Whether it is a block or a cell, as opposed to a part of a line."""
        return self.tag in BOXES

    @functools.cached_property
    def text(self) -> str:
        """Its visible text, on one line."""
        if not self.tag:
            return " ".join(self.raw.split())
        whole = self.node.text  # too long for a label, it need not be read with care
        return " ".join(whole.split()) if len(whole) > 50 * MAX_LABEL_LENGTH else line_of(self.node)

    @functools.cached_property
    def look(self) -> Look:
        """The appearance of the text with which it begins."""
        return look_of(self.node) if isinstance(self.node, Element) else Look(opening=self.text)

    @property
    def marks(self) -> Mark:
        """The ways in which markup sets its text apart."""
        return self.look.marks

    @functools.cached_property
    def has_colon(self) -> bool:
        """Whether it is a label with a colon, or begins with one."""
        if self.colon_follows or not self.tag:
            return self.colon_follows
        start = self.text[: len(self.look.opening) + 2] if self.marks else self.text[: MAX_LABEL_LENGTH + 2]
        if not self.marks and not self.ends_in_colon and "\n" in text_of(self.node).strip():
            # A colon on a later line says nothing of the first.
            start = text_of(self.node).strip().partition("\n")[0]
        return any(phrase.is_label for phrase in phrases(start)[:1])

    @property
    def ends_in_colon(self) -> bool:
        """Whether a colon closes it, or stands right after it."""
        return self.colon_follows or self.text.endswith(tuple(COLONS))

    @functools.cached_property
    def is_pair(self) -> bool:
        """Whether it begins like a label and goes on, so that it may hold its own value."""
        if self.has_colon:
            return not self.ends_in_colon or sum(map(self.text.count, COLONS)) > 1
        return bool(self.marks) and self.goes_on

    @property
    def goes_on(self) -> bool:
        """Whether it has more words than those with which it opens."""
        return sum(map(str.isalnum, self.look.opening)) < sum(map(str.isalnum, self.text))

    @functools.cached_property
    def control(self) -> Element | None:
        """The field of a form that it is, or that is all it holds."""
        if not isinstance(self.node, Element):
            return None
        controls = [self.node] if self.node.matches(_CONTROLS) else self.node.select(_CONTROLS)
        controls = [control for control in controls if _is_shown(control)]
        is_alone = len(controls) == 1 and controls[0].text.strip() == self.node.text.strip()
        return controls[0] if is_alone else None

    @property
    def is_blank(self) -> bool:
        """Whether it shows no text and is no field of a form."""
        return not self.text and self.control is None

    @property
    def is_decoration(self) -> bool:
        """Whether it is an icon or the star of a required field, as opposed to an empty place for a value."""
        if self.text == "*":
            return not self.is_box
        if not isinstance(self.node, Element) or not self.is_blank:
            return False
        return self.tag in _ICON_TAGS or _ICON.search(self.node.attr("class") or "") is not None

    @property
    def has_address(self) -> bool:
        """Whether it holds a link or a picture, which can be a value without any text."""
        return bool(self.tag and self.node.xpath("descendant-or-self::*[@href or @src]"))

    def value(self) -> Match:
        """Return it as a result: the element itself where possible, so that its attributes can be read."""
        if self.control is not None:
            return _shown_in(self.control)
        if not self.tag:
            return f"{self.text}:" if self.colon_follows else self.text
        if self.text.startswith(tuple(COLONS)):
            return text_of(self.node).strip().lstrip(COLONS).strip()
        return self.node


def parts_of(tree: Tree, container: Node) -> list[Part]:
    """Return the visible parts of a node. A colon that stands alone is counted to the part before it."""
    return _content(tree, container)[0]


def parts_from(tree: Tree, node: Node) -> list[Part]:
    """Return the parts that a node makes within its parent. Only a text can make several."""
    return _content(tree, node.parent)[1].get(node, []) if node.parent is not None else []


def after(tree: Tree, part: Part) -> Iterator[Part]:
    """Yield the parts that follow this one in its container."""
    parts = parts_of(tree, part.container)
    return (parts[index] for index in range(part.index + 1, len(parts)))


def neighbour(tree: Tree, part: Part, step: int) -> Part | None:
    """Return the part that lies `step` places after this one, or None if there is no such part."""
    parts = parts_of(tree, part.container)
    return parts[part.index + step] if 0 <= part.index + step < len(parts) else None


def innermost(tree: Tree, container: Node) -> Node:
    """Return the node that holds a container's content, below any wrappers such as <font>."""
    while len(parts := parts_of(tree, container)) == 1 and parts[0].tag and parts[0].control is None:
        container = parts[0].node
    return container


def entries_of(tree: Tree, container: Node) -> list[list[Part]]:
    """Return a container as a list: its lines if it has line breaks, and otherwise its parts."""
    parts, _, breaks = _content(tree, container)
    if not breaks:
        return [[part] for part in parts] if all(part.tag for part in parts) else [parts]
    lines: list[list[Part]] = [[] for _ in range(breaks + 1)]
    for part in parts:
        lines[part.line].append(part)
    return lines


def joined(parts: Sequence[Part]) -> Match:
    """Return consecutive parts as one value, with their line breaks."""
    if len(parts) == 1 and parts[0].tag:
        return parts[0].value()
    pieces = []
    for previous, part in itertools.pairwise([*parts[:1], *parts]):
        pieces.append("\n" * (part.line - previous.line) or (" " if part.space_precedes else ""))
        pieces.append(text_of(part.value()))
    return _LAST_SEPARATOR.sub("", "".join(pieces).strip()).strip()


def keeps_line_breaks(container: Node) -> bool:
    """Return whether the line breaks of a node's text are shown, as in <pre> or a text file."""
    return is_data(container) or (
        isinstance(container, Element) and container.closest(", ".join(PREFORMATTED)) is not None
    )


def _content(tree: Tree, container: Node) -> tuple[list[Part], dict[Node, list[Part]], int]:
    if ("parts", container) not in tree.memo:
        tree.memo["parts", container] = _read(container)
    cached: tuple[list[Part], dict[Node, list[Part]], int] = tree.memo["parts", container]
    return cached


def _read(container: Node) -> tuple[list[Part], dict[Node, list[Part]], int]:
    """Return a container's parts, the same by the child that makes them, and its count of line breaks."""
    parts: list[Part] = []
    by_child: dict[Node, list[Part]] = {}
    line, has_space = 0, False
    for node, raw, is_label in _pieces(container):
        if raw is None:
            line += 1
            continue
        shown = raw.strip()
        if shown.startswith(tuple(COLONS)) and parts and parts[-1].line == line:
            parts[-1].colon_follows = True
            raw = shown = shown[1:]
            if isinstance(node, Element):
                continue
        if shown.strip() or isinstance(node, Element):
            has_space = has_space or raw[:1].isspace()
            parts.append(Part(node, container, len(parts), line, raw, is_label, has_space))
            by_child.setdefault(node, []).append(parts[-1])
            has_space = False
        edge = node.text if isinstance(node, Element) and node.tag not in BOXES else raw
        has_space = has_space or edge[-1:].isspace()
    return parts, by_child, line


def _pieces(container: Node) -> Iterator[tuple[Node, str | None, bool]]:
    """Yield each child with its characters and whether they are a label. None stands for a line break."""
    is_preformatted = keeps_line_breaks(container)
    for node in container.children:
        if isinstance(node, Text):
            for number, line in enumerate(node.data.split("\n") if is_preformatted else [node.data]):
                if number:
                    yield node, None, False
                yield from ((node, *phrase) for phrase in phrases(line))
        elif isinstance(node, Element) and node.tag == "br":
            yield node, None, False
        elif isinstance(node, Element) and _is_shown(node):
            is_colon = len(node) == 1 and node.text.strip() in tuple(COLONS)
            yield node, ":" if is_colon else "", False


def _is_shown(element: Element) -> bool:
    if element.tag == "input" and (element.attr("type") or "").lower() in _NO_VALUE:
        return False
    return element.tag == "textarea" or (element.tag != "button" and is_seen(element))


def _shown_in(control: Element) -> str:
    """Return what a field of a form displays."""
    if control.tag == "select":
        options = control.select("option[selected]") or control.select("option:only-child")
        return "\n".join(option.text for option in options)
    if (control.attr("type") or "").lower() in ("checkbox", "radio") and control.attr("checked") is None:
        return ""
    return control.text if control.tag == "textarea" else control.attr("value") or ""
