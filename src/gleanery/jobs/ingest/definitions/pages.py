"""A site's pages: how each is requested, what it leads to, and the records that it shows."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import webencodings

from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.definitions.templates import Template
from gleanery.jobs.ingest.definitions.value_parser import REPEAT_KEYS, ValueParser
from gleanery.jobs.ingest.definitions.values import Repeat, Value
from gleanery.page import data, files

START = "start"

_PAGE_KEYS = """url query data json headers method format encoding sheet skip_pages let expired expect
    total total_of capped narrow next follow record""".split()
_FOLLOW_KEYS = ("click", "fill", *REPEAT_KEYS)
_OURS = (
    "user-agent",
    "host",
    "content-length",
    "accept-encoding",
    "cookie",
    "transfer-encoding",
    "connection",
)

Fields = Mapping[str, tuple[Template, ...]]  # a name may be sent several times


@dataclass(frozen=True, slots=True)
class RecordSpec:
    type: EntityType
    repeat: Repeat
    fields: Mapping[str, Value]
    children: "tuple[RecordSpec, ...]"


@dataclass(frozen=True, slots=True)
class Follow:
    page: str
    node: Yaml
    repeat: Repeat
    click: Value | None
    fill: Fields
    offset: Value | None  # the rows by which $offset advances
    bound: frozenset[str]


@dataclass(frozen=True, slots=True)
class Address:
    """How a page is requested, unless a click leads to it. It is filled in where it is followed from."""

    url: Template
    query: Fields
    data: Fields | Template | None
    json: Any  # with templates for its texts
    method: str


@dataclass(slots=True)
class PageSpec:
    name: str
    address: Address | None
    headers: Fields
    format: str
    encoding: str | None
    parts: files.Parts
    let: Mapping[str, Value]
    expired: Value | None
    expect: Value | None
    total: Value | None
    total_of: str
    capped: Value | None
    narrow: list[Follow]
    next: list[Follow]
    follows: list[Follow]
    records: list[RecordSpec]
    needs: dict[str, Yaml]  # the variables that must be carried to it, each with a use
    asks: dict[bool, dict[str, Yaml]] = field(default_factory=dict)  # those for its request, by "is clicked"


@dataclass(frozen=True, slots=True)
class Site:
    pages: Mapping[str, PageSpec]
    needs: Mapping[str, Yaml]  # the variables that a region must set
    names: frozenset[str]  # all that some `let` sets
    grammar: ValueParser


@functools.lru_cache(maxsize=256)
def compile_pages(node: Yaml, root: EntityType, types: tuple[str, ...]) -> Site:
    nodes = {name.strip().lower(): page for name, page in node.mapping().items() if page.value is not None}
    if START not in nodes:
        raise node.error(f"has no page called {START}. A run begins there.")
    grammar = ValueParser(types)
    pages = {name: _page(name, page, nodes, root, replace(grammar, free={})) for name, page in nodes.items()}
    if pages[START].address is None:
        raise nodes[START].error("has no url. A run begins there.")
    ways = [(page, way) for page in pages.values() for way in (*page.follows, *page.next, *page.narrow)]
    for _, way in ways:
        if not way.click and pages[way.page].address is None:
            raise way.node.error(
                f"has nothing to click, and the page {way.page} has no url. Give one of them."
            )
    reached = {START}
    for _ in pages:  # a need passes back by one page each time
        for page, way in ways:
            reached |= {way.page} if page.name in reached else set()
            target = pages[way.page]
            for name, use in list((target.needs | target.asks[bool(way.click)]).items()):
                if name not in way.bound:
                    page.needs.setdefault(name, use)
    if not any(pages[name].records for name in reached):
        raise node.error(f"has no 'record' on a page that {START} leads to. Check each 'follow'.")
    names = frozenset(name for _, way in ways for name in way.bound).union(
        *(page.let for page in pages.values())
    )
    return Site(pages, pages[START].needs | pages[START].asks[False], names, grammar)


def _page(name: str, node: Yaml, known: Mapping[str, Yaml], root: EntityType, outer: ValueParser) -> PageSpec:
    keys = node.fields(_PAGE_KEYS, "a key of a page")
    asking = replace(outer, free={})
    headers = _fields(keys.get("headers"), asking)
    for header in headers:
        if header.lower() in _OURS:
            raise keys["headers"].mapping()[header].error("is set by gleanery itself. Remove it.")
    asks = {True: dict(asking.free), False: asking.free}
    address = _address(keys, asking)
    if "narrow" in keys and "capped" not in keys:
        raise keys["narrow"].error("needs 'capped', which says when the site has cut its results short.")
    if (encoding := keys["encoding"].text() if "encoding" in keys else None) and not webencodings.lookup(
        encoding
    ):
        raise keys["encoding"].error("is not an encoding. Name one like utf-8 or windows-1252.")
    names, grammar = outer.let(keys.get("let"))
    entities = [own.name for own in root.walk()]
    return PageSpec(
        name,
        address,
        headers,
        keys["format"].word((*data.FORMATS, *files.FORMATS), "a format") if "format" in keys else "",
        encoding,
        _parts(keys),
        names,
        outer.optional(keys, "expired"),
        grammar.optional(keys, "expect"),
        grammar.optional(keys, "total"),
        keys["total_of"].word(entities, "an entity") if "total_of" in keys else root.name,
        grammar.optional(keys, "capped"),
        [_follow(name, way, grammar) for way in _each(keys, "narrow")],
        [_follow(name, way, grammar, is_next=True) for way in _each(keys, "next")],
        [_follow(page, way, grammar) for page, way in _targets(keys, known)],
        [_record(one, root, grammar) for one in _each(keys, "record")],
        outer.free,
        asks,
    )


def _parts(keys: dict[str, Yaml]) -> files.Parts:
    """Return the sheets of a spreadsheet that a page chooses, and the pages of a PDF that it skips."""
    for number in (skipped := _each(keys, "skip_pages")):
        if not re.fullmatch(r"-?[1-9]\d{0,5}", number.text()):
            raise number.error("must be the numbers of pages, like [1, 2]. The last page is -1.")
    sheets = tuple(sheet.text() for sheet in _each(keys, "sheet"))
    return files.Parts(sheets, frozenset(int(number.text()) for number in skipped))


def _address(keys: dict[str, Yaml], grammar: ValueParser) -> Address | None:
    if "url" not in keys:
        if stray := next((keys[key] for key in ("query", "data", "json", "method") if key in keys), None):
            raise stray.error("needs a url on its page. To set a form's fields, use 'fill' beside 'click'.")
        return None
    if "data" in keys and "json" in keys:
        raise keys["json"].error("cannot be sent together with data. Keep one.")
    body, fields = keys.get("data"), functools.partial(_fields, grammar=grammar)
    method = "POST" if body or "json" in keys else "GET"
    return Address(
        grammar.template(keys["url"]),
        fields(keys.get("query")),
        None if body is None else (grammar.template if isinstance(body.value, str) else fields)(body),
        _json(keys["json"], grammar) if "json" in keys else None,
        keys["method"].word(("GET", "POST", "PUT"), "a method").upper() if "method" in keys else method,
    )


def _json(node: Yaml, grammar: ValueParser) -> Any:
    if isinstance(node.value, dict):
        return {key: _json(child, grammar) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_json(child, grammar) for child in node.value]
    return grammar.template(node) if isinstance(literal := node.literal(), str) else literal


def _fields(node: Yaml | None, grammar: ValueParser) -> Fields:
    return {
        name: tuple(map(grammar.template, given.value if isinstance(given.value, list) else [given]))
        for name, given in (node.mapping().items() if node else ())
    }


def _targets(keys: dict[str, Yaml], known: Mapping[str, Yaml]) -> list[tuple[str, Yaml]]:
    """`follow` names a page, or maps pages to the ways there."""
    found = []
    for entry in _each(keys, "follow"):
        if isinstance(entry.value, str):
            found.append((entry.word(known, "a page"), replace(entry, value={})))
        else:
            found += [
                (page, way) for page, ways in entry.fields(known, "a page").items() for way in ways.items()
            ]
    return found


def _follow(page: str, node: Yaml, outer: ValueParser, *, is_next: bool = False) -> Follow:
    known = (*_FOLLOW_KEYS, *["offset"] * is_next)
    keys = node.fields(known, "a key of a follow") if isinstance(node.value, dict) else {"click": node}
    if "fill" in keys and "click" not in keys:
        raise keys["fill"].error("needs a 'click' that finds the form or its button.")
    if (
        isinstance(node.value, str)
        and re.fullmatch(r"[^\W\d][\w ]*[>»]*", node.value)
        and node.value[0].isupper()
    ):
        raise node.error(f"must be an XPath, like //a[normalize-space() = '{node.value}'].")
    repeat, grammar = outer.repeat(keys)
    click, fill = grammar.optional(keys, "click"), _fields(keys.get("fill"), grammar)
    return Follow(page, node, repeat, click, fill, outer.optional(keys, "offset"), grammar.bound)


def _record(node: Yaml, own: EntityType, outer: ValueParser) -> RecordSpec:
    keys = node.fields((*own.fields, *own.children, *REPEAT_KEYS), f"a field or a child of {own.name}")
    repeat, grammar = outer.repeat(keys)
    fields = {name: grammar.value(given) for name, given in keys.items() if name in own.fields}
    children = (
        _record(one, child, grammar) for name, child in own.children.items() for one in _each(keys, name)
    )
    return RecordSpec(own, repeat, fields, tuple(children))


def _each(keys: dict[str, Yaml], key: str) -> list[Yaml]:
    return keys[key].items() if key in keys else []
