"""The main array of a JSON or XML reply, its columns, and its link to the next page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gleanery.model.request import Json
from gleanery.page.document import Element, Node
from gleanery.page.learning import naming
from gleanery.page.learning.columns import SAMPLED_ROWS, Column, text_in, with_distinct_names
from gleanery.page.selectors.data import Reply, data_of
from gleanery.page.tree import KEY, elements

MAX_DEPTH = 6  # of the array in the reply
MAX_COLUMN_DEPTH = 3  # of a value in its row
MAX_COLUMNS = 40

_NEXT_KEY = re.compile(r"(?i)(?:^|[/_])next(?:_?page)?(?:_?(?:url|uri|link|href))?(?:/(?:href|url))?$")
_MORE_KEY = re.compile(r"(?i)next|cursor|has_?more|total_?pages|page_?count|last_?page|continu")


@dataclass(frozen=True, slots=True)
class DataTable:
    """What a reply holds. Without `rows`, the columns are those of the reply as one record."""

    rows: Json | None
    columns: list[Column]
    next: Json | None
    sign_of_more: str  # a key that speaks of further pages without giving their URL
    left_out: int  # the number of columns beyond `MAX_COLUMNS`


def is_data_reply(page: Reply) -> bool:
    """Return whether a reply is JSON, or XML other than XHTML."""
    return page.json is not None or (page.is_xml and page.root.select_one("html:root") is None)


def find_table(page: Reply) -> DataTable:
    """Return the reply's largest array of records. Raises ContentError if it is not valid JSON."""
    key, root = ("selector", page.root) if page.is_xml else ("data", data_of(page, page.root)[1][0])
    places: dict[str, list[Element]] = defaultdict(list)
    for path, element in _paths(root, MAX_DEPTH):
        places[path].append(element)
    # Only the outermost arrays count, since those within their records are columns.
    arrays = {
        path: found for path, found in places.items() if len(found) > 1 == len({one.parent for one in found})
    }
    records = {path: found for path, found in arrays.items() if elements(found[0]) or path == "item"}
    path = max(records, key=lambda path: sum(1 + len(elements(one)) for one in records[path]), default="")
    outside = {
        other: found[0].text.strip()
        for other, found in places.items()
        if not f"{other}/".startswith(f"{path}/")
    }
    if (
        len(records.get(path, ())) * 2 < sum("/" not in other for other in outside) > 8
    ):  # one record with a short array
        path = ""
    rows: list[Node] = [*records[path][:: max(1, len(records[path]) // SAMPLED_ROWS)]] if path else [root]
    columns = _columns(page, rows, key)
    onward = next(
        (
            other
            for other, text in outside.items()
            if _NEXT_KEY.search(other)
            and re.match(r"https?://|[/?]", text)
            and not elements(places[other][0])
        ),
        "",
    )
    more = next(
        (
            other
            for other, text in outside.items()
            if _MORE_KEY.search(other) and text not in ("", "false", "0", "1")
        ),
        "",
    )
    if page.is_xml and root.xpath("/*/*[@rel='next']/@href"):
        onward = "/*/*[@rel='next']/@href"
    return DataTable(
        {key: path} if path else None,
        columns[:MAX_COLUMNS],
        {key: onward} if onward else None,
        "" if onward else more,
        max(0, len(columns) - MAX_COLUMNS),
    )


def _columns(page: Reply, rows: list[Node], key: str) -> list[Column]:
    names: dict[str, str] = {}
    for row in rows:
        for path, element in _paths(row, MAX_COLUMN_DEPTH):
            if not elements(element):
                is_link = page.is_xml and element.attr("href") and not element.text.strip()
                own = naming.as_name(element.attr(KEY) or element.tag)
                name = "_".join(filter(None, (naming.as_name(path.rpartition("/")[0]), own)))
                names.setdefault(f"{path}/@href" if is_link else path, name or "value")
    columns = [
        Column(name, {key: path}, [text_in({key: path}, page, row) for row in rows])
        for path, name in (names or {".": "value"}).items()
    ]
    return with_distinct_names(columns)


def _paths(node: Node, depth: int, above: str = "") -> Iterator[tuple[str, Element]]:
    """Yield each element under a node, down to a depth, with its path from there."""
    for child in elements(node) if depth else ():
        yield above + child.tag, child
        yield from _paths(child, depth - 1, f"{above}{child.tag}/")
