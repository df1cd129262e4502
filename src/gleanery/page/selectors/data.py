"""Paths into data: a JSON reply, or the JSON-LD and the microdata that a page declares."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from gleanery.model.errors import ContentError
from gleanery.page.document import Element, Node, Page
from gleanery.page.formats import readers
from gleanery.page.selectors.xpath import Query, as_text
from gleanery.page.tree import KEY, TOO_DEEP, Tree, elements, is_data

Thing = dict[str, Any]  # an object of JSON-LD, or an item of microdata in the same form

_WRAPPING = re.compile(r"\A\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)")


class Reply(Page):
    """A page that keeps its content, so that it can be read as JSON too."""

    def __init__(self, content: bytes | str, url: str = "", mime: str = "", charset: str | None = None):
        super().__init__(content, url, mime, charset)
        self.json = content if readers.is_json(content, mime) else None
        self.charset = charset


class DataSelector:
    """A path of keys such as `offers/price`, read as an ingest's XPath. Raises DefinitionError if not valid.

    In a JSON reply it starts at the top. In a page it starts with a declared type, as in `Product/name`.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self._query = Query(source)

    def select(self, page: Page, node: Node) -> list[Node | str]:
        """Return the matches within a node. Raises ContentError if a reply is not valid JSON."""
        tree, roots = data_of(page, node)
        for root in roots:
            result = self._query.evaluate(tree, root, {})
            if result not in ("", []):
                return result if isinstance(result, list) else [as_text(result)]
        return []


def data_of(page: Page, node: Node) -> tuple[Tree, list[Node]]:
    """Return the roots of the data within a node, in the order in which a path tries them, and their tree."""
    tree = _tree_of(page)
    if is_data(node):
        return tree, [node]
    if ("data", node) not in tree.memo:
        tree.memo["data", node] = _roots(tree, page, node)
    return tree, tree.memo["data", node]


def value_of(match: Node | str) -> Any:
    """Return the text of a match or, if it is an object, a list of values for each of its keys."""
    if isinstance(match, str) or not (children := elements(match)):
        return match if isinstance(match, str) else match.text
    record: dict[str, list[Any]] = {}
    for child in children:
        record.setdefault(child.attr(KEY) or "", []).append(value_of(child))
    return record


@functools.lru_cache(maxsize=1)  # The selectors of a definition read one page after another.
def _tree_of(page: Page) -> Tree:
    return Tree("", Page("", page.url))


def _roots(tree: Tree, page: Page, node: Node) -> list[Node]:
    if isinstance(page, Reply) and page.json is not None:
        text = page.json if isinstance(page.json, str) else readers.decode_json(page.json, page.charset)
        return [readers.embed(tree, text.removeprefix("\ufeff"), "json", "")]
    try:
        declared = [_json_ld(node), _microdata(page, node)]
        outermost = [_by_type(things) for things in declared]
        # A related product within a product must not stand in for what the product itself lacks.
        taken = {name for group in outermost for name in group}
        nested = [
            {name: found for name, found in _by_type(list(_within(things))).items() if name not in taken}
            for things in declared
        ]
    except RecursionError:
        raise ContentError(TOO_DEEP) from None
    return [tree.data(group, "") for group in (*outermost, *nested) if group]


def _json_ld(node: Node) -> list[Thing]:
    things: list[Any] = []
    for script in node.select('script[type^="application/ld+json" i]'):
        with contextlib.suppress(ValueError):  # One broken block does not cost the others.
            decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
            for block in _as_list(decoder.raw_decode(_WRAPPING.sub("", script.text).lstrip())[0]):
                things += [block, *_as_list(block.get("@graph", []))] if isinstance(block, dict) else []
    things = [thing for thing in things if isinstance(thing, dict) and "@type" in thing]
    named = {str(thing["@id"]): thing for thing in things if "@id" in thing}

    def resolve(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(resolve, value))
        is_reference = isinstance(value, dict) and value.keys() <= {"@id", "@type"}
        return named.get(str(value.get("@id")), value) if is_reference else value

    return [{key: resolve(value) for key, value in thing.items()} for thing in things]


def _microdata(page: Page, node: Node) -> list[Thing]:
    def thing(item: Any) -> Thing:
        properties = {
            name: [" ".join(value.split()) if isinstance(value, str) else thing(value) for value in values]
            for name, values in item.properties.items()
        }
        return {"@type": (item.type or "").split(), "@id": item.id} | properties

    document = page.root
    if isinstance(node, Element):  # Only a document gives its items, so the element is made into one.
        document = Page(f"<table>{node.html}" if node.tag in ("tr", "td", "tbody") else node.html).root
        for outermost in document.select("[itemscope]:not([itemscope] *)"):
            outermost.attrs.pop("itemprop", None)
    return [thing(item) for item in document.microdata(page.base or None)]


def _within(value: Any) -> Iterator[Thing]:
    for entry in _as_list(value):
        if isinstance(entry, dict):
            yield entry
            for inner in entry.values():
                yield from _within(inner)


def _by_type(things: list[Thing]) -> dict[str, list[Thing]]:
    """Return things by the last word of each of their types, so that schema.org's Book is "Book"."""
    grouped: dict[str, list[Thing]] = {}
    for thing in things:
        for name in _as_list(thing.get("@type", [])):
            grouped.setdefault(re.split("[/#:]", str(name).rstrip("/"))[-1], []).append(thing)
    return grouped


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
