"""The values of a definition, which find something on a page and then shape it."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.templates import Template
from gleanery.model.errors import ContentError
from gleanery.page.document import Element
from gleanery.page.formats import readers
from gleanery.page.formats.pdf import fields
from gleanery.page.labels import label_lookup
from gleanery.page.selectors.regex import Regex
from gleanery.page.selectors.selector import CssSelector
from gleanery.page.selectors.xpath import Query, as_text
from gleanery.page.tables import table_lookup
from gleanery.page.tree import (
    Match,
    Origin,
    elements,
    holds_number,
    is_blank,
    is_printed,
    line_of,
    pages_of,
    text_of,
)

MAX_RANGE = 1_000_000

Found = list[Element] | float | bool
Piece = tuple[str, str]  # a text, and the capture that it stood in

_BREAK = re.compile(r"(?i)</?br\s*/?>")
_RANGE = re.compile(
    r"\s*(?:(-?\d{1,30})\s*(?:\.\.|-|to)\s*(-?\d{1,30})|([^\W\d])\s*(?:\.\.|-|to)\s*([^\W\d]))\s*"
)


@dataclass(frozen=True, slots=True)
class Value:
    """A compiled value: one finder, such as `selector` or `label`, and any shapers, such as `regex`."""

    where: str  # the file and the line
    finder: str = "selector"
    query: Query | None = None  # without one, the current node
    css: CssSelector | None = None
    templates: tuple[Template, ...] = ()  # labels, fixed texts, or a range
    file: str = ""  # of a `list`
    options: "tuple[Value, ...]" = ()  # alternatives, of which the first that is not blank counts
    when: "Value | None" = None
    attribute: str = ""
    split: str = ""
    brackets: str = ""  # within which `split` does not cut
    regex: Regex | None = None
    join: str | None = None
    reads_as: str = ""  # the type that `is` names
    python: str = ""
    parse: str = ""
    _has_shapers: bool = field(init=False)

    def __post_init__(self) -> None:
        shapers = (self.attribute, self.split, self.regex, self.reads_as, self.python, self.parse)
        object.__setattr__(self, "_has_shapers", any(shapers) or self.join is not None)

    def holds(self, context: Context) -> bool:
        """Return whether the value finds something. For `rows`, the heading of an empty table is enough."""
        if self.finder == "rows" and not (self._has_shapers or self.when):
            return table_lookup.has_heading(context.tree, context.node, self.wanted_labels(context))
        found = self.find(context)
        if self.finder == "column" and isinstance(found, list):
            return not all(map(is_blank, found))
        return bool(found) and found == found  # NaN is false

    def nodes(self, context: Context) -> list[Element]:
        """Return what the value finds as elements. A number or a boolean becomes an element with its text."""
        found = self.find(context)
        return found if isinstance(found, list) else self._computed(context, found)

    def texts(self, context: Context) -> list[Piece]:
        """Return each text that is not blank, on one line and with the id of its capture."""
        return [(text, origin.capture) for text, origin in self.evidence(context)]

    def evidence(self, context: Context) -> list[tuple[str, Origin]]:
        """Return the same texts as `texts`, each with its whole origin."""
        pieces = ((line_of(node), node) for node in self.nodes(context))
        return [(text, context.tree.origin(node)) for text, node in pieces if text]

    def find(self, context: Context) -> Found:
        """Return the shaped matches, or the number or boolean that an XPath computes."""
        if self.when and not self.when.holds(context):
            return []
        found = self._first_option(context) if self.options else self._match(context)
        if not self._has_shapers:
            return found
        return self._shape(context, found if isinstance(found, list) else self._computed(context, found))

    def wanted_labels(self, context: Context) -> list[str]:
        """Return the labels or headings to look for, in this region's words."""
        given = (table_lookup.normalize_label(template.text(context)) for template in self.templates)
        words = [word for label in given for word in context.locals.labels.get(label, (label,))]
        return words + [full for word in words if (full := context.tree.full_headings.get(word))]

    def _computed(self, context: Context, result: float | bool) -> list[Element]:
        text = as_text(result)
        return context.tree.pieces([(text, context.origin()._replace(number=text))])

    def _first_option(self, context: Context) -> Found:
        for option in self.options:
            found = option.find(context)
            if isinstance(found, list):
                if not all(map(is_blank, found)):
                    return found
            elif found or option is self.options[-1]:
                return found
        return []

    def _match(self, context: Context) -> Found:
        tree, node = context.tree, context.node
        found: Sequence[Match] | str | float | bool
        match self.finder:
            case "selector":
                found = context.run(self.query) if self.query else [node]
            case "css":
                found = node.select(self.css.source) if self.css else []
            case "label" if is_printed(node):
                found = fields.labelled(node, self.wanted_labels(context))
            case "label":
                found = [
                    match
                    for match in label_lookup.values_of(tree, node, self.wanted_labels(context))
                    if not is_blank(match)
                ]
            case "column":
                found = table_lookup.column(tree, node, self.wanted_labels(context))
            case "rows":
                found = table_lookup.rows(tree, node, self.wanted_labels(context))
            case "list":
                return tree.items(context.locals.lists[self.file], tree.capture)
            case "range":
                found = [text for template in self.templates for text in spell_out(template.text(context))]
            case _:
                found = [template.text(context) for template in self.templates]
        if isinstance(found, float | bool):
            return found
        return self._as_elements(context, [found] if isinstance(found, str) else found)

    def _as_elements(self, context: Context, matches: Sequence[Match]) -> list[Element]:
        found: list[Element] = []
        texts = [
            text_of(match)
            for match in matches
            if not isinstance(match, Element) and match != context.tree.page.root
        ]
        if texts:
            queries = (
                [self.query] if self.query else [q for template in self.templates for q in template.queries]
            )
            origin = context.origin(queries)
            found += context.tree.pieces(
                (text, origin._replace(number=text) if holds_number(context.node, text) else origin)
                for text in texts
                if text
            )
        if context.tree.page.root in matches:
            found += elements(context.tree.page.root)
        return [match for match in matches if isinstance(match, Element)] + found

    def _shape(self, context: Context, nodes: list[Element]) -> list[Element]:
        tree = context.tree
        pieces = [piece for node in nodes for piece in self._pieces(context, node)]
        if self.join is not None and pieces:
            pieces = [(self.join.join(text for text, _ in pieces), pieces[0][1])]
        if self.python:
            return [node for text, origin in pieces for node in self._call_hook(context, text, origin)]
        if self.parse:
            roots = [readers.embed(tree, text, self.parse, origin.capture) for text, origin in pieces]
            for root, (_, origin) in zip(roots, pieces, strict=True):
                if origin.place:
                    tree.mark(root, origin)
            return roots
        return tree.pieces(pieces)

    def _pieces(self, context: Context, node: Element) -> list[tuple[str, Origin]]:
        """Return the texts that are cut from a node. A text from a whole PDF is traced to its page."""
        whole = context.tree.origin(node)
        on_pages: dict[str, deque[Origin]] = defaultdict(deque)
        for page in pages_of(node):
            for text in self._cut(context, page):
                on_pages[text].append(context.tree.origin(page))
        texts = self._cut(context, node)
        return [(text, on_pages[text].popleft() if on_pages.get(text) else whole) for text in texts]

    def _cut(self, context: Context, node: Element) -> list[str]:
        texts = [text := text_of(node, self.attribute)]
        if self.split:
            mark = self.split
            if _BREAK.fullmatch(mark):  # markup has the tag itself, and visible text has a new line for it
                mark = "<br>" if self.attribute == "html" or _BREAK.search(text) else "\n"
                text = _BREAK.sub(mark, text)
            texts = _split(text, mark, self.brackets)
        if not self.parse:
            texts = [" ".join(text.split()) for text in texts]
        if self.regex:
            texts = [group.strip() for text in texts for group in _groups(self.regex, text)]
        return [text for text in texts if text.strip() and self._is_readable(context, text)]

    def _is_readable(self, context: Context, text: str) -> bool:
        try:
            return (
                not self.reads_as
                or context.locals.conventions.read(self.reads_as, text, context.today) is not None
            )
        except ValueError:
            return False

    def _call_hook(self, context: Context, text: str, origin: Origin) -> list[Element]:
        try:
            result = context.locals.hooks[self.python](text)
            items = list(result) if isinstance(result, list | tuple | Iterator) else [result]
        except Exception as error:  # its message may repeat a private value
            raise ContentError(f"{self.python} raised {type(error).__name__} ({self.where})") from None
        return context.tree.items([item for item in items if item is not None], origin)


@dataclass(frozen=True, slots=True)
class Repeat:
    """The `each`, `section`, `let` and `when` of a record or a way, which apply in that order."""

    each: Value | None = None
    section: bool = False
    let: Mapping[str, Value] = field(default_factory=dict)
    when: Value | None = None

    def matches(self, outer: Context) -> Iterator[Context]:
        """Yield a context for each match of `each`, or only the outer context if there is no `each`."""
        if not self.each:
            return iter([outer])
        items = self.each.nodes(outer)
        items = outer.tree.sections(items) if self.section else items
        return (
            outer.with_variables({"item": [item], "n": float(n)}, item) for n, item in enumerate(items, 1)
        )

    def admit(self, match: Context) -> Context | None:
        """Return a match's context with the variables of `let`, or None if `when` does not hold there."""
        context = bind(self.let, match)
        return context if not self.when or self.when.holds(context) else None

    def contexts(self, outer: Context) -> Iterator[Context]:
        """Yield the context of each match for which `when` holds."""
        return filter(None, map(self.admit, self.matches(outer)))


def bind(names: Mapping[str, Value], context: Context) -> Context:
    """Return the context with these variables added. Each value sees the variables before it."""
    for name, value in names.items():
        context = context.with_variables({name: value.find(context)})
    return context


def spell_out(span: str) -> list[str]:
    """Return each number or letter of a range like A-Z. Raise ContentError if it is no range, or too long."""
    if not (ends := _RANGE.fullmatch(span)):
        raise ContentError("the range is not like A-Z or 1..20")
    first, last = (int(ends[1]), int(ends[2])) if ends[1] else (ord(ends[3]), ord(ends[4]))
    if last - first >= MAX_RANGE:
        raise ContentError(f"the range has over {MAX_RANGE:,} steps")
    width = len(ends[1]) if ends[1] and ends[1].startswith("0") else 0
    return [f"{n:0{width}}" if ends[1] else chr(n) for n in range(first, last + 1)]


def _groups(regex: Regex, text: str) -> list[str]:
    found = regex.capture(text)
    matches: list[Any] = found if "g" in regex.flags else [found]
    return [group for groups in matches for group in groups if group]


def _split(text: str, mark: str, brackets: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for found in re.finditer("|".join(map(re.escape, (mark, *brackets))), text):
        if found[0] != mark:
            depth = max(depth + (-1 if brackets.index(found[0]) % 2 else 1), 0)
        elif not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]
