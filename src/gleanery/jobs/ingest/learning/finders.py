"""The values of a definition that could read a place, and the choice of the one that gives known texts.

Headings and labels are tried first, since they outlive most changes of markup. XPath is the last resort.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gleanery.inputs import yaml_loader
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.conversions import TYPES
from gleanery.jobs.ingest.definitions.value_parser import ValueParser
from gleanery.jobs.ingest.definitions.values import Repeat, Value
from gleanery.jobs.ingest.learning.region_text import inline, literal
from gleanery.model.errors import ContentError
from gleanery.model.request import Json
from gleanery.page.document import Element, Node
from gleanery.page.labels import label_lookup
from gleanery.page.labels.label_signs import normalize_label, reads_as_data
from gleanery.page.learning.example_rows import learn_rows, locate_rows
from gleanery.page.learning.from_examples import Example, learn_value
from gleanery.page.learning.headings import heading_row
from gleanery.page.learning.value_places import TextIndex, key_of
from gleanery.page.tables.html_grid import cells_of
from gleanery.page.tree import KEY, elements, is_data, line_of

MAX_SOURCES = 5  # places from which candidates are made. All places judge them.
MAX_LABELS = 300  # of one place
MAX_DEPTH = 4  # of a key in data

Spec = Any  # a value as a definition writes it: an XPath, or a mapping


class Case(NamedTuple):
    """A page or a row, and the texts that a value should give there."""

    context: Context
    wanted: Sequence[str]


class Choice(NamedTuple):
    """A value, the number of cases in which it gives the wanted texts, and others that do as well."""

    spec: Spec
    agreed: int
    rivals: Sequence[Spec] = ()


@functools.lru_cache(maxsize=4096)
def _compiled(text: str, types: tuple[str, ...]) -> Value:
    return ValueParser(types).value(
        yaml_loader.parse(f"value: {inline(json.loads(text))}", "").mapping()["value"]
    )


def value_in(spec: Spec, context: Context) -> Value:
    """Return a value in compiled form, with the types of the context's region."""
    return _compiled(json.dumps(spec), (*TYPES, *context.locals.conventions.enums))


def texts(spec: Spec, context: Context) -> list[str]:
    """Return the different texts that a value gives."""
    try:
        return list(dict.fromkeys(text for text, _ in value_in(spec, context).texts(context)))
    except ContentError:
        return []


def rows(spec: Spec, context: Context, *, section: bool = False) -> list[Context]:
    """Return the context of each match of an `each`."""
    try:
        return list(Repeat(value_in(spec, context), section).matches(context))
    except ContentError:
        return []


def words_of(spec: Spec) -> str:
    """Return the label, the heading or the path by which a value finds its text."""
    return str(next(iter(spec.values())) if isinstance(spec, dict) else spec)


def heading_of(spec: Spec, places: Sequence[Context]) -> str:
    """Return a value's label or heading or, for a path in data, its last key as the site spells it."""
    if isinstance(spec, dict):
        return words_of(spec)
    nodes = (node for place in places for node in value_in(spec, place).nodes(place))
    return next((key for node in nodes if (key := node.attr(KEY))), spec.rpartition("/")[2])


def distinct(specs: Iterable[Spec]) -> list[Spec]:
    """Return values without their repeats."""
    return list({repr(spec): spec for spec in specs}.values())


def headings(table: Element | None) -> list[str]:
    """Return the headings of a table's columns, as templates."""
    row = None if table is None else heading_row(table)
    if row is None and table is not None and len(marked := table.select("th")) == 1:
        row = marked[0].parent if isinstance(marked[0].parent, Element) else None
    cells = [] if row is None else map(line_of, cells_of(row))
    return [literal(text) for text in cells if normalize_label(text)]


def columns(context: Context) -> list[Spec]:
    """Return a value for each column of a table's row, or for each key of a record in data."""
    node = context.node
    if is_data(node):
        return [path for path, element in _paths(node) if not elements(element)]
    is_row = isinstance(node, Element) and node.tag == "tr"
    return [{"column": text} for text in headings(node.closest("table"))] if is_row else []


def tables(context: Context) -> list[list[Spec]]:
    """Return, for each table or array within a place, the values that find its rows."""
    if is_data(context.node):
        return [[path] for path in distinct(path for path, one in _paths(context.node) if elements(one))]
    found = ([{"rows": text} for text in headings(table)] for table in context.node.select("table"))
    return list(filter(None, found))


def choose(
    cases: Sequence[Case], name: str, key: Callable[[str], object] = key_of, shapers: Json | None = None
) -> Choice | None:
    """Return the value that best gives the cases' texts, or None if none gives any.

    Two texts agree if they have the same `key`. Each finder is tried with `shapers`, and then alone.
    """
    known = [case for case in cases if case.wanted]

    def agreed(spec: Spec) -> int:
        return sum({*map(key, texts(spec, at))} == {*map(key, wanted)} for at, wanted in known)

    finders = distinct(spec for case in known[:MAX_SOURCES] for spec in candidates(case.context))
    best = None
    for extra in distinct([shapers or {}, {}]):
        scored = [(agreed(spec := _shaped(finder, extra)), spec) for finder in finders]
        if (most := max((score for score, _ in scored), default=0)) > (best.agreed if best else 0):
            first, *others = (spec for score, spec in scored if score == most)
            best = Choice(first, most, [spec for spec in others if words_of(spec) != words_of(first)])
    if (best and best.agreed >= 0.8 * len(known)) or not known or is_data(known[0].context.node):
        return best
    if fit := learn_value([example(*case) for case in cases[:20]], name):
        spec = fit.rule.as_json() | (
            {"regex": {"source": fit.rule.regex, "flags": "g"}} if fit.rule.flags else {}
        )
        if spec.get("attribute") == "innerText":
            del spec["attribute"]
        spec = spec if len(spec) > 1 else spec["selector"]
        if (score := agreed(spec)) > (best.agreed if best else 0):
            return Choice(spec, score, [rule.selector for rule in fit.rivals[:1]])
    return best


def rows_by_xpath(cases: Sequence[Case]) -> list[Spec]:
    """Return the XPath of a list, if one is found from cases that each have all the texts of one row."""
    wanted = [example(*case) for case in cases if case.wanted and not is_data(case.context.node)]
    rule = learn_rows(wanted, locate_rows(wanted)) if wanted else None
    return [rule.selector] if rule else []


def example(context: Context, wanted: Sequence[str]) -> Example:
    """Return a case in the form that the learners of XPath take."""
    tree = context.tree
    if ("texts", tree.root) not in tree.memo:
        tree.memo["texts", tree.root] = TextIndex(tree.page)
    return Example(tree.memo["texts", tree.root], wanted, None if context.node == tree.root else context.node)


def comparer(context: Context, kind: str) -> Callable[[str], object]:
    """Return a key by which two ways to write one value of a type are equal."""

    def key(text: str) -> object:
        try:
            value = context.locals.conventions.read(kind, text, context.today)
        except ValueError:
            value = None
        return key_of(text if value is None else value).casefold() if isinstance(value, str | None) else value

    return functools.cache(key)


def candidates(context: Context) -> Iterator[Spec]:
    """Yield a value for each column, key and label of a place."""
    yield from (own := columns(context))
    if is_data(context.node):
        for name, nodes in context.variables.items():
            if name != "item" and isinstance(nodes, list) and nodes:
                yield from (f"${name}/{path}" for path, one in _paths(nodes[0]) if not elements(one))
    elif not own:
        labels = (
            text for text in label_lookup.candidates(context.tree, context.node) if not reads_as_data(text)
        )
        yield from ({"label": literal(text)} for text in itertools.islice(labels, MAX_LABELS))
        yield from ({"column": words_of(spec)} for table in tables(context) for spec in table)


def _shaped(finder: Spec, shapers: Json) -> Spec:
    return (finder if isinstance(finder, dict) else {"selector": finder}) | shapers if shapers else finder


def _paths(node: Node, depth: int = MAX_DEPTH) -> Iterator[tuple[str, Element]]:
    """Yield the path of each key below a node. Of an array's items, only the first is looked into."""
    for tag, child in reversed({child.tag: child for child in reversed(elements(node))}.items()):
        yield tag, child
        if depth > 1:
            yield from ((f"{tag}/{path}", inner) for path, inner in _paths(child, depth - 1))
