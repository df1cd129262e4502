"""A site's pages: how each is requested, what it leads to, and the records that it shows."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import webencodings

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.definitions.templates import Template
from gleanery.jobs.ingest.definitions.value_parser import REPEAT_KEYS, ValueParser
from gleanery.jobs.ingest.definitions.values import Repeat, Value
from gleanery.page.formats import binary_files, readers

START = "start"

_PAGE_KEYS = """url query data json headers method format encoding sheet skip_pages let expired expect
    total total_of capped narrow next follow record""".split()
_FOLLOW_KEYS = ("click", "fill", *REPEAT_KEYS)
_RESERVED_HEADERS = (
    "user-agent host content-length accept-encoding cookie transfer-encoding connection".split()
)

Fields = Mapping[str, tuple[Template, ...]]  # a name may be sent several times


@dataclass(frozen=True, slots=True)
class RecordSpec:
    """Where a page shows a record or a child, and the value of each of its fields."""

    type: EntityType
    repeat: Repeat
    fields: Mapping[str, Value]
    children: "tuple[RecordSpec, ...]"

    def labels(self) -> Iterator[str]:
        """Yield a name like `booking.admission_date` for each field here and in the children."""
        yield from (f"{self.type.name}.{name}" for name in self.fields)
        for child in self.children:
            yield from child.labels()


@dataclass(frozen=True, slots=True)
class Follow:
    """A way from one page to another, as given under `follow`, `next` or `narrow`."""

    page: str  # the name of the page that it leads to
    node: Yaml
    repeat: Repeat
    click: Value | None
    fill: Fields
    offset: Value | None  # the rows by which $offset advances
    bound: frozenset[str]  # the variables that are set along this way


@dataclass(frozen=True, slots=True)
class Address:
    """How a page is requested when no click leads to it.

    Its templates are filled in on the page that leads to it.
    """

    url: Template
    query: Fields
    data: Fields | Template | None
    json: Any  # with templates for its texts
    method: str


@dataclass(slots=True)
class PageSpec:
    """One compiled entry of `pages`. Most attributes are named after their YAML keys."""

    name: str
    address: Address | None
    headers: Fields
    format: str
    encoding: str | None
    parts: binary_files.Parts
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
    needs: dict[str, Yaml]  # the variables that must be carried to it, each with its first use
    # The variables that its request uses, by whether a click leads to it.
    request_needs: dict[bool, dict[str, Yaml]]


@dataclass(frozen=True, slots=True)
class CompiledPages:
    """All the pages of a definition, with the variables that they set and need."""

    pages: Mapping[str, PageSpec]
    needs: Mapping[str, Yaml]  # the variables that a region must set
    bound: frozenset[str]  # the variables that some page or way sets
    parser: ValueParser  # has noted the lists, hooks and secrets that the pages use


@functools.lru_cache(maxsize=256)
def compile_pages(node: Yaml, root: EntityType, types: tuple[str, ...]) -> CompiledPages:
    """Compile a definition's `pages`. Raise DefinitionError for a mistake in them.

    `types` are the names of the types and enums that `is` may use.
    """
    nodes = {name.strip().lower(): page for name, page in node.mapping().items() if page.value is not None}
    if START not in nodes:
        raise node.error(f"has no page called {START}. A run begins there.")
    parser = ValueParser(types)
    pages = {name: _page(name, page, nodes, root, replace(parser, free={})) for name, page in nodes.items()}
    if pages[START].address is None:
        raise nodes[START].error("has no url. A run begins there.")
    ways = [(page, way) for page in pages.values() for way in (*page.follows, *page.next, *page.narrow)]
    for _, way in ways:
        if not way.click and pages[way.page].address is None:
            raise way.node.error(
                f"has nothing to click, and the page {way.page} has no url. Give one of them."
            )
    reached = {START}
    for _ in pages:  # each pass carries a needed variable one page further back
        for page, way in ways:
            if page.name in reached:
                reached.add(way.page)
            target = pages[way.page]
            for name, use in list((target.needs | target.request_needs[bool(way.click)]).items()):
                if name not in way.bound:
                    page.needs.setdefault(name, use)
    if not any(pages[name].records for name in reached):
        raise node.error(f"has no 'record' on a page that {START} leads to. Check each 'follow'.")
    bound = frozenset(name for _, way in ways for name in way.bound).union(
        *(page.let for page in pages.values())
    )
    return CompiledPages(pages, pages[START].needs | pages[START].request_needs[False], bound, parser)


def _page(name: str, node: Yaml, known: Mapping[str, Yaml], root: EntityType, outer: ValueParser) -> PageSpec:
    keys = node.fields(_PAGE_KEYS, "a key of a page")
    request_parser = replace(outer, free={})
    headers = _fields(keys.get("headers"), request_parser)
    for header in headers:
        if header.lower() in _RESERVED_HEADERS:
            raise keys["headers"].mapping()[header].error("is set by gleanery itself. Remove it.")
    request_needs = {True: dict(request_parser.free), False: request_parser.free}
    address = _address(keys, request_parser)
    if "narrow" in keys and "capped" not in keys:
        raise keys["narrow"].error("needs 'capped', which says when the site has cut its results short.")
    encoding = keys["encoding"].text() if "encoding" in keys else None
    if encoding and not webencodings.lookup(encoding):
        raise keys["encoding"].error("is not an encoding. Name one like utf-8 or windows-1252.")
    let, parser = outer.let(keys.get("let"))
    entities = [entity.name for entity in root.walk()]
    return PageSpec(
        name,
        address,
        headers,
        keys["format"].choice((*readers.FORMATS, *binary_files.FORMATS), "a format")
        if "format" in keys
        else "",
        encoding,
        _parts(keys),
        let,
        outer.optional(keys, "expired"),
        parser.optional(keys, "expect"),
        parser.optional(keys, "total"),
        keys["total_of"].choice(entities, "an entity") if "total_of" in keys else root.name,
        parser.optional(keys, "capped"),
        [_follow(name, way, parser) for way in _entries(keys, "narrow")],
        [_follow(name, way, parser, is_next=True) for way in _entries(keys, "next")],
        [_follow(page, way, parser) for page, way in _targets(keys, known)],
        [_record(entry, root, parser) for entry in _entries(keys, "record")],
        outer.free,
        request_needs,
    )


def _parts(keys: dict[str, Yaml]) -> binary_files.Parts:
    """Return the sheets of a spreadsheet that a page chooses, and the pages of a PDF that it skips."""
    for number in (skipped := _entries(keys, "skip_pages")):
        if not re.fullmatch(r"-?[1-9]\d{0,5}", number.text()):
            raise number.error("must be the numbers of pages, like [1, 2]. The last page is -1.")
    sheets = tuple(sheet.text() for sheet in _entries(keys, "sheet"))
    return binary_files.Parts(sheets, frozenset(int(number.text()) for number in skipped))


def _address(keys: dict[str, Yaml], parser: ValueParser) -> Address | None:
    if "url" not in keys:
        if stray := next((keys[key] for key in ("query", "data", "json", "method") if key in keys), None):
            raise stray.error("needs a url on its page. To set a form's fields, use 'fill' beside 'click'.")
        return None
    if "data" in keys and "json" in keys:
        raise keys["json"].error("cannot be sent together with data. Keep one.")
    body, fields = keys.get("data"), functools.partial(_fields, parser=parser)
    method = "POST" if body or "json" in keys else "GET"
    return Address(
        parser.template(keys["url"]),
        fields(keys.get("query")),
        None if body is None else (parser.template if isinstance(body.value, str) else fields)(body),
        _json(keys["json"], parser) if "json" in keys else None,
        keys["method"].choice(("GET", "POST", "PUT"), "a method").upper() if "method" in keys else method,
    )


def _json(node: Yaml, parser: ValueParser) -> Any:
    if isinstance(node.value, dict):
        return {key: _json(child, parser) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_json(child, parser) for child in node.value]
    return parser.template(node) if isinstance(literal := node.literal(), str) else literal


def _fields(node: Yaml | None, parser: ValueParser) -> Fields:
    return {
        name: tuple(map(parser.template, given.value if isinstance(given.value, list) else [given]))
        for name, given in (node.mapping().items() if node else ())
    }


def _targets(keys: dict[str, Yaml], known: Mapping[str, Yaml]) -> list[tuple[str, Yaml]]:
    """Return each page that `follow` names, with the way that leads there."""
    targets = []
    for entry in _entries(keys, "follow"):
        if isinstance(entry.value, str):
            targets.append((entry.choice(known, "a page"), replace(entry, value={})))
        else:
            targets += [
                (page, way) for page, ways in entry.fields(known, "a page").items() for way in ways.items()
            ]
    return targets


def _follow(page: str, node: Yaml, outer: ValueParser, *, is_next: bool = False) -> Follow:
    known = (*_FOLLOW_KEYS, "offset") if is_next else _FOLLOW_KEYS
    keys = node.fields(known, "a key of a follow") if isinstance(node.value, dict) else {"click": node}
    if "fill" in keys and "click" not in keys:
        raise keys["fill"].error("needs a 'click' that finds the form or its button.")
    if (
        isinstance(node.value, str)
        and re.fullmatch(r"[^\W\d][\w ]*[>»]*", node.value)
        and node.value[0].isupper()
    ):
        raise node.error(f"must be an XPath, like //a[normalize-space() = '{node.value}'].")
    repeat, parser = outer.repeat(keys)
    click, fill = parser.optional(keys, "click"), _fields(keys.get("fill"), parser)
    return Follow(page, node, repeat, click, fill, outer.optional(keys, "offset"), parser.bound)


def _record(node: Yaml, entity: EntityType, outer: ValueParser) -> RecordSpec:
    keys = node.fields(
        (*entity.fields, *entity.children, *REPEAT_KEYS), f"a field or a child of {entity.name}"
    )
    repeat, parser = outer.repeat(keys)
    fields = {name: parser.value(given) for name, given in keys.items() if name in entity.fields}
    children = (
        _record(entry, child, parser)
        for name, child in entity.children.items()
        for entry in _entries(keys, name)
    )
    return RecordSpec(entity, repeat, fields, tuple(children))


def _entries(keys: dict[str, Yaml], key: str) -> list[Yaml]:
    return keys[key].items() if key in keys else []
