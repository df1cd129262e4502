"""The columns of a list: what its rows have in common, each with a name and a selector within the row."""

import functools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from gleanery.model.request import Json
from gleanery.page.document import Element, Node, Page
from gleanery.page.learning import css_steps as css
from gleanery.page.learning import naming
from gleanery.page.learning.headings import column_headings
from gleanery.page.learning.labelled_values import labelled_values
from gleanery.page.learning.row_parts import parts_of, step_to
from gleanery.page.learning.xpath_steps import named_step, node_test, place_of
from gleanery.page.selectors.data import DataSelector
from gleanery.page.selectors.selector import CssSelector, Selector, XPathSelector
from gleanery.page.tables.html_grid import cells_of
from gleanery.page.text.innertext import BLOCKS, is_seen
from gleanery.page.tree import attribute_of, elements, line_of

MAX_COLUMNS = 12  # of a list. A table keeps all of its own
MIN_FILLED = 0.25  # the share of rows that must have a value
SAMPLED_ROWS = 40

_SELECTORS: dict[str, type[Selector]] = {"css": CssSelector, "selector": XPathSelector, "data": DataSelector}
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_VAGUE = ("text", "summary", "number")
_OFTEN_THE_SAME = re.compile("price|date|availability|stock|status|author|category|location")


@dataclass(slots=True)
class Column:
    """A name, the element of a definition that reads the column, and its text in each sampled row."""

    name: str
    spec: Json
    values: list[str]

    @property
    def filled(self) -> float:
        """The share of the rows that have a value."""
        return sum(map(bool, self.values)) / len(self.values)


@functools.lru_cache(maxsize=1000)
def _compiled(key: str, source: str) -> Selector:
    return _SELECTORS[key](source)


def matches(spec: Json, page: Page, node: Node) -> list[Node | str]:
    """Return what the selector of a definition's element matches within a node."""
    key = next(key for key in _SELECTORS if key in spec)
    return _compiled(key, spec[key]).select(page, node)


def text_in(spec: Json, page: Page, node: Node) -> str:
    """Return what a definition's element reads within a node, with each match on a line."""
    attribute = spec.get("attribute", "text" if "data" in spec or page.is_xml else "innerText")
    texts = (attribute_of(match, attribute) or "" for match in matches(spec, page, node))
    return "\n".join(filter(None, map(line_of, texts)))


def find_columns(page: Page, rows: Sequence[Element]) -> list[Column]:
    """Return the columns of these rows, with distinct names. The link to a row's own page is named "link"."""
    finder = _Finder(page, list(rows[:: max(1, len(rows) // SAMPLED_ROWS)]))
    columns = finder.of_table() if rows[0].tag == "tr" else []
    columns = columns or finder.of_blocks()
    columns += finder.of_parts(parts_of(rows), columns)
    link = finder.link()
    if rows[0].tag == "dt" and not link:
        for column, name in zip(columns, ("term", "definition"), strict=False):
            column.name = name if column.name in _VAGUE else column.name
    if link and not any(column.name in ("title", "name") for column in columns):
        label = finder.column("title", {key: value for key, value in link.spec.items() if key != "attribute"})
        same = [column for column in columns if column.values == label.values]
        if same and same[0].name in _VAGUE:
            same[0].name = "title"
        elif not same and rows[0].tag == "tr" and statistics.mean(map(len, label.values)) > 15:
            columns.insert(0, label)
    pointers = [column for column in (link, finder.picture()) if column]
    return with_distinct_names(columns, [column.name for column in pointers]) + pointers


def column_of(page: Page, rows: Sequence[Element], element: Element, attribute: str = "") -> Column | None:
    """Return the column that an element of one of the rows belongs to, or None if it is in no row.

    The column reads the element's text, or else the named attribute.
    """
    above, parts = {element, *element.ancestors}, parts_of(rows)
    row = next((row for row in rows if not above.isdisjoint((row, *parts.get(row, ())))), None)
    if row is None:
        return None
    finder = _Finder(page, list(dict.fromkeys([row, *rows[:: max(1, len(rows) // SAMPLED_ROWS)]])))
    if not attribute:
        for column in (finder.of_table() if row.tag == "tr" else []) or finder.of_blocks():
            if column.values[0] == line_of(element) and not above.isdisjoint(matches(column.spec, page, row)):
                return column
    if part := next((part for part in parts.get(row, ()) if part in above), None):
        spec = {"selector": step_to(part, row) + _path(element, part)}
    else:
        spec = finder.spec(element, row, many=not attribute) or {"selector": f".{_path(element, row)}"}
    column = finder.column("", spec | ({"attribute": attribute} if attribute else {}))
    column.name = naming.name_for(element, row, column.values)
    return column


def with_distinct_names(columns: list[Column], taken: Iterable[str] = ()) -> list[Column]:
    """Number the names that repeat or are taken, and return the columns."""
    names = set(taken)
    for column in columns:
        column.name = naming.unique(column.name, names)
        names.add(column.name)
    return columns


class _Finder:
    """Proposes columns from the elements of some rows, and keeps those that hold in enough of them."""

    def __init__(self, page: Page, rows: list[Element]) -> None:
        self._page, self.rows = page, rows
        self._matches = functools.cache(lambda selector: [row.select(selector) for row in rows])

    def of_table(self) -> list[Column]:
        """Return a column for each cell, or none if the table has no headings and only lays out blocks."""
        width = statistics.mode(len(cells_of(row)) for row in self.rows)
        row = next(row for row in self.rows if len(cells_of(row)) == width)
        headings = column_headings(row)
        if not any(headings) and any(len(list(_texts(cell))) > 2 for cell in cells_of(row)):
            return []
        scope = ":scope > " * any(one.select_one("table") is not None for one in self.rows)
        columns = []
        for place, (cell, heading) in enumerate(zip(cells_of(row), headings, strict=True), 1):
            column = self.column("", {"css": f"{scope}{cell.tag}:nth-child({place})"})
            column.name = naming.as_name(heading) or naming.name_for(cell, row, column.values)
            if column.filled or (headings.count(heading) == 1 and heading and not elements(cell)):
                columns.append(column)
        return columns

    def of_blocks(self) -> list[Column]:
        """Return a column for each labelled value and each text that most rows have in the same place."""
        columns: list[Column] = []
        taken: set[Node | str] = set()

        def keep(column: Column, nodes: Sequence[Node | str]) -> None:
            if self._adds_to(columns, column):
                columns.append(column)
                taken.update(nodes)

        labelled = [one for row in self.rows for one in labelled_values(row, ".//")]
        for selector, one in {one.spec["selector"]: one for one in labelled}.items():
            nodes = [node for other in labelled if other.spec["selector"] == selector for node in other.nodes]
            if len(nodes) > len(one.nodes):
                keep(self.column(naming.as_name(one.label) or "text", one.spec), nodes)
        by_label, labels = len(columns), set(taken)
        for row in sorted(self.rows, key=lambda row: -len(list(_texts(row))))[:8]:
            for element in (one for one in _texts(row) if labels.isdisjoint(elements(one))):
                if taken.isdisjoint((element, *css.ancestors(element, row))) and (
                    spec := self.spec(element, row)
                ):
                    column = self.column("", spec)
                    column.name = naming.name_for(element, row, column.values)
                    if column.name == "number":
                        column.name = self._unit(spec) or column.name
                    self._prefer_attribute(column, element)
                    is_whole = "text()" not in spec.get("selector", "")
                    keep(
                        column,
                        [node for one in self.rows for node in matches(spec, self._page, one) if is_whole],
                    )
        columns = columns[by_label:] + columns[:by_label]
        for column in columns[::-1]:
            others = [other for other in columns if other is not column]
            is_numbered = any(other.name == column.name for other in columns[: columns.index(column)])
            is_wording = is_numbered and len(self.rows) > 4 and len(set(column.values) - {""}) == 1
            if is_wording or ((is_numbered or column.name in _VAGUE) and _is_made_of(column, others)):
                columns.remove(column)
        best = sorted(columns, key=lambda column: (column.name == "text", -column.filled))[:MAX_COLUMNS]
        return sorted((one for one in columns if one in best), key=lambda column: column.name != "title")

    def of_parts(self, parts: dict[Element, list[Element]], earlier: list[Column]) -> list[Column]:
        """Return a column for each text that most rows have in their later parts."""
        columns: list[Column] = []
        for row in self.rows[:4]:
            for part in parts.get(row, ()):
                for element in _texts(part):
                    column = self.column("", {"selector": step_to(part, row) + _path(element, part)})
                    column.name = naming.name_for(element, row if element == part else part, column.values)
                    if len(columns) < MAX_COLUMNS and self._adds_to([*earlier, *columns], column):
                        columns.append(column)
        return columns

    def _adds_to(self, columns: Sequence[Column], column: Column) -> bool:
        """Return whether a column is filled often enough, with more than the page's wording or a repeat."""
        values = set(filter(None, column.values))
        if column.filled < MIN_FILLED or any(repeats(column, earlier) for earlier in columns):
            return False
        if all(value.startswith("{{") for value in values):  # a template that a script fills in
            return False
        if column.name == "text" and all(len(value) == 1 for value in values):  # initials or signs
            return False
        if len(values) > 1 or len(self.rows) <= 2:
            return True
        is_figure = column.name not in ("price", "date") or re.search(r"\d", "".join(values)) is not None
        is_taken = any(column.name == earlier.name for earlier in columns)
        return _OFTEN_THE_SAME.fullmatch(column.name) is not None and is_figure and not is_taken

    def link(self) -> Column | None:
        """Return the column of links that lead to each row's own page."""
        ranked = []
        for row in self.rows[:3]:
            for link in [row] * row.matches("a[href]") + row.select("a[href]")[:12]:
                if spec := self.spec(link, row, many=False):
                    column = self.column("link", spec | {"attribute": "href"})
                    own = {
                        url.partition("#")[0]
                        for url in column.values
                        if not re.match(r"(?i)mailto:|tel:|javas", url)
                    }
                    if (distinct := len(own - {""}) / len(self.rows)) > 0.6:
                        is_title = (
                            link.closest(_HEADINGS) is not None or link.select_one(_HEADINGS) is not None
                        )
                        length = statistics.mean(len(text_in(spec, self._page, one)) for one in self.rows)
                        ranked.append(((round(distinct, 1) + is_title, length), column))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def picture(self) -> Column | None:
        """Return the column of pictures, if most rows have one of their own."""
        for row in self.rows[:3]:
            for image in row.select("img")[:4]:
                attribute = next((name for name in ("data-src", "data-original") if image.attr(name)), "src")
                if spec := self.spec(image, row, many=False):
                    column = self.column("image", spec | {"attribute": attribute})
                    if len({url for url in column.values if url and not url.startswith("data:")}) > 0.6 * len(
                        self.rows
                    ):
                        return column
        return None

    def column(self, name: str, spec: Json) -> Column:
        """Return the column that a definition's element reads."""
        return Column(name, spec, [text_in(spec, self._page, row) for row in self.rows])

    def _unit(self, spec: Json) -> str:
        """Return the word that follows a number in every row, as "reviews" may, or else ""."""
        numbers = (one for row in self.rows for one in matches(spec, self._page, row))
        after = (
            one.xpath("following-sibling::node()[normalize-space()][1]")
            for one in numbers
            if isinstance(one, Element)
        )
        units = {
            naming.as_name(node if isinstance(node, str) else node.text)
            for found in after
            for node in cast(list[Node | str], found)
        }
        return unit if len(units) == 1 and (unit := units.pop()).isalpha() else ""

    def _prefer_attribute(self, column: Column, element: Element) -> None:
        """Read a time's exact form, and the whole of a title that the page shows cut short."""
        is_cut = any(value.endswith(("...", "…")) for value in column.values) and column.name == "title"
        if attribute := "datetime" if element.tag == "time" else "title" if is_cut else "":
            other = self.column(column.name, column.spec | {"attribute": attribute})
            if other.filled >= column.filled:
                column.spec, column.values = other.spec, other.values

    def spec(self, element: Element, row: Element, *, many: bool = True) -> Json | None:
        """Return the plainest selector that finds an element in its row, and one like it in the others.

        With `many`, a series such as a post's tags counts as one.
        """
        if element == row:
            has_blocks = many and any(child.tag in BLOCKS for child in elements(row))
            return {"selector": "text()[normalize-space()]" if has_blocks else "."}
        index, fitting = self.rows.index(row), []
        for selector in _candidates(element, row):
            found = self._matches(selector)
            if element not in found[index]:
                continue
            is_single = len(found[index]) == 1 and sum(len(one) > 1 for one in found) <= len(found) / 10
            if is_single or (many and "nth-" not in selector and _is_series(found)):
                fitting.append((sum(map(bool, found)), selector))
        if not fitting:
            return None
        # A class says more than a place does, even where it is missing from many rows.
        filled, selector = fitting[0]
        if filled < MIN_FILLED * len(self.rows) and not css.classes(element):
            selector = max(fitting, key=lambda pair: pair[0])[1]
        return {"css": selector}


def _texts(row: Element) -> Iterator[Element]:
    """Yield the elements of a row that each hold one value, in order."""
    stack = [row]
    while stack:
        element = stack.pop()
        shown = [
            child
            for child in elements(element)
            if is_seen(child) and not child.matches("button, select, svg")
        ]
        own = css.own_text(element)
        # A few words around a name or a date, as in "by <a>Ann</a>", are not part of it.
        parts = [
            child
            for child in shown
            if child.text.strip() and (child.tag in BLOCKS or child.matches("a, time, [class]"))
        ]
        is_wording = bool(parts) and len(own) < 25 and not re.search(r"\d", own) and element != row
        is_excerpt = len(shown) > 1 and all(child.tag == "p" and not css.classes(child) for child in shown)
        is_phrase = (
            len(shown) > 1 and not parts and element.matches(f"a, {_HEADINGS}") and element.text.strip()
        )
        if (
            (own and not is_wording)
            or is_phrase
            or (is_excerpt and element != row and len(element.text) > 300)
        ):
            if element == row or not any(child.matches(f"{_HEADINGS}, :has({_HEADINGS})") for child in shown):
                yield element
            if element != row and not any(child.tag in BLOCKS and child.tag != "p" for child in parts):
                continue
        stack += reversed(shown)


def _candidates(element: Element, row: Element) -> Iterator[str]:
    """Yield selectors for an element within its row, the sturdiest first."""
    tag, named, above = css.tag(element), css.named_steps(element), css.ancestors(element, row)
    outer = [step for up in above[:3] for step in css.named_steps(up)[:2] + [up.tag] * up.matches(_HEADINGS)]
    named.sort(key=lambda step: not naming.field_in(naming.as_name(step)))
    yield from named
    yield from (f"{tag}{step}" for step in named)
    yield from (f"{anchor} {step}" for anchor in outer for step in (*named[:1], tag))
    yield tag
    yield from (f"{anchor} > {tag}" for anchor in outer)
    yield f"{css.tag(above[0]) if above else ':scope'} > {tag}"
    path = css.position(element)
    for up in above[:2]:
        for anchor in css.named_steps(up)[:1]:
            yield f"{anchor} > {path}"
        yield f"{css.position(up)} {tag}"
        path = f"{css.position(up)} > {path}"
    if len(above) <= 2:
        yield f":scope > {path}"


def _path(element: Element, top: Element) -> str:
    """Return the XPath down from `top` to an element: by its name if that is enough, or else by its place."""
    if element == top:
        return ""
    if top.xpath(f".//{named_step(element)}") == [element]:
        return f"//{named_step(element)}"
    chain = reversed([element, *css.ancestors(element, top)])
    return "".join(f"/{node_test(inner)}[{place_of(inner)}]" for inner in chain)


def _is_made_of(column: Column, others: Sequence[Column]) -> bool:
    """Return whether a column has only what others have, and the same few words around that in each row."""
    rests = set()
    for at, value in enumerate(column.values):
        rest = " ".join(value.split())
        for known in sorted((" ".join(other.values[at].split()) for other in others), key=len, reverse=True):
            rest = rest.replace(known, "", 1) if len(known) > 3 else rest
        rests.add(rest.strip())
    return len(rests - {""}) <= 1 and not rests.intersection(filter(None, column.values))


def _is_series(found: list[list[Element]]) -> bool:
    """Return whether the matches in each row are a list of like things, which is long or varies in length."""
    lengths = {len(matched) for matched in found if matched}
    return (len(lengths) > 1 or max(lengths) > 4) and all(
        len({(one.tag, one.attr("class"), *css.ancestors(one)[1:2]) for one in matched}) <= 1
        for matched in found
    )


def repeats(column: Column, earlier: Column) -> bool:
    """Return whether an earlier column already has nearly all of a column's values."""
    pairs = [(new, old) for new, old in zip(column.values, earlier.values, strict=True) if new]
    same = sum(new == old or (len(new) > 15 and new in old) for new, old in pairs)
    return same >= 0.9 * len(pairs)
