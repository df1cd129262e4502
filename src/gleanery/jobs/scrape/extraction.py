"""The extraction of a definition's values from one page."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gleanery.jobs.scrape import downloads
from gleanery.jobs.scrape.definition import Definition, Element, load
from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.model.errors import DefinitionError
from gleanery.page import document
from gleanery.page.document import Node, Page
from gleanery.page.selectors.data import Reply, value_of
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.hints import hint
from gleanery.page.selectors.selector import CssSelector, Selector
from gleanery.page.tree import Match, is_data, text_of

ROWS = "rows"  # the one name in the values of a definition with `rows`


class Link(NamedTuple):
    """A link that an element asks to download."""

    element: str
    url: str
    rename: str
    expected: str  # the extension of the kind of file that it should be, if that is known


@dataclass
class Extraction:
    """What a definition found on one page, or in one row. Its item stores the fields under these names."""

    values: dict[str, list[Any]] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)  # why each empty element may be empty
    follows: dict[str, list[str]] = field(default_factory=dict)  # the links of each element that is followed
    downloads: list[Link] = field(default_factory=list)


def extract(
    definition: str | os.PathLike[str] | Mapping[str, Any],
    content: bytes | str,
    *,
    url: str = "",
    content_type: str = "text/html",
) -> dict[str, list[Any]]:
    """Apply one definition to a page that you already have, and return each element's values.

    Nothing is fetched, so elements that follow a link are empty. `url` makes download links absolute.
    A definition with `rows` gives `{"rows": [...]}`, with such values for each row.
    """
    loaded, *others = load(definition)
    if others:
        raise DefinitionError(f"{definition}: holds several definitions. Name one file.")
    if loaded.faults:
        raise DefinitionError("\n".join(loaded.faults))
    head = Head.of_type(content_type)
    page = Reply(content, url, head.mime, head.charset)
    names = [element.name for element in loaded.elements if element.is_shown]
    rows = [{name: row.values.get(name, []) for name in names} for row in read_rows(loaded, page)]
    return {ROWS: rows} if loaded.rows else rows[0]


def read(definition: Definition, page: Page, followed: str = "") -> Extraction:
    """Extract the elements that follow the element named `followed`, or by default those that follow none.

    With `rows`, the values of all the page's rows are put together. `read_rows` keeps them apart.
    """
    if definition.rows and not followed:
        return combine(definition, page, read_rows(definition, page))
    return _Reader(definition, page).read(page.root, followed)


def read_rows(definition: Definition, page: Page) -> list[Extraction]:
    """Extract each row of a page, less what follows a link. Without `rows`, the page is one row."""
    if not definition.rows:
        return [read(definition, page)]
    nodes = row_nodes(definition, page)
    reader = _Reader(definition, page, nodes)
    rows = [(node, reader.read(node, "")) for node in nodes]
    return [row for node, row in rows if is_filled([row.values, row.follows]) or not _is_heading(node)]


def row_nodes(definition: Definition, page: Page) -> list[Node]:
    """Return the matches of a definition's `rows` on a page."""
    matches = definition.rows.select(page, page.root) if definition.rows else []
    return [match for match in matches if isinstance(match, document.Element)]


def combine(definition: Definition, page: Page, rows: list[Extraction]) -> Extraction:
    """Return the values, links and hints of a page's rows as one, with a hint if there is no row."""
    whole = Extraction()
    for row in rows:
        for name, values in row.values.items():
            whole.values.setdefault(name, []).extend(values)
        for name, links in row.follows.items():
            whole.follows.setdefault(name, []).extend(links)
        whole.downloads += row.downloads
        whole.hints |= row.hints
    whole.follows = {name: list(dict.fromkeys(links)) for name, links in whole.follows.items()}
    if definition.rows and not rows:
        if definition.rows.select(page, page.root):
            whole.hints[ROWS] = "the selector matches only headings, texts or attributes"
        else:
            whole.hints[ROWS] = hint(Extractor(definition.rows), page, page.root)
    return whole


def is_filled(value: Any) -> bool:
    """Return whether a value holds a number or any text but whitespace, however deeply it is nested."""
    if isinstance(value, dict | list):
        return any(map(is_filled, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) or bool(value and value.strip())


def _is_heading(row: Node) -> bool:
    return row.matches("tr:has(> th):not(:has(> td))")


class _Reader:
    """Reads one page, as a whole or a row at a time. `rows` has the page's rows in the second case."""

    def __init__(self, definition: Definition, page: Page, rows: list[Node] | None = None) -> None:
        self._definition, self._page, self._rows = definition, page, rows
        self._followed = {element.follow for element in definition.elements}
        self._filled: set[str] = set()
        self._hinted: set[str] = set()  # A hint is slow to work out, so only the first empty row gets one.
        self._in_rows: dict[Selector, Selector | list[Match]] = {}
        self.extraction = Extraction()

    def read(self, node: Node, followed: str) -> Extraction:
        """Return what the elements that follow `followed` find within a node."""
        self.extraction = Extraction()
        for element in self._definition.elements:
            if element.follow == followed:
                values = self.values(element, node, element.name)
                if element.is_shown:
                    self.extraction.values[element.name] = values
        return self.extraction

    def values(self, element: Element, node: Node, path: str) -> list[Any]:
        """Return an element's values within a node, and note a hint under `path` if it has none."""
        hints = self.extraction.hints
        if element.fault:
            hints[path] = element.fault
            return []
        try:
            values = (self._records if element.children else self._leaves)(element, node, path)
        except DefinitionError as error:
            hints[path] = f"the selector {error}"
            return []
        if values if element.children else is_filled(values):
            self._filled.add(path)
            hints.pop(path, None)
        elif (
            element.extractor and path not in hints and path not in self._filled and path not in self._hinted
        ):
            self._hinted.add(path)
            within = self._in_rows.get(selector := element.extractor.selector, selector)
            used = replace(element.extractor, selector=selector if isinstance(within, list) else within)
            hints[path] = hint(used, self._page, node)
        return values

    def _records(self, element: Element, node: Node, path: str) -> list[Any]:
        """Return a record for each match, so that a missing cell cannot shift values between records."""
        matches = self._select(element.extractor.selector, node) if element.extractor else [node]
        return [
            {child.name: self.values(child, match, f"{path}.{child.name}") for child in element.children}
            for match in matches
            if not isinstance(match, str)
        ]

    def _leaves(self, element: Element, node: Node, path: str) -> list[Any]:
        """Return the values of an element without children, and note the links to follow or download."""
        extractor = element.extractor
        assert extractor
        matches = self._select(extractor.selector, node)
        is_plain = not (extractor.regex or element.download or path in self._followed)
        if is_plain and self._definition.reads_data and any(map(_is_object, matches)):
            return list(map(value_of, matches))
        texts = [text for match in matches if (text := self._text(extractor, match)) is not None]
        if element.download or path in self._followed:
            links = [(self._page.resolve(text) or text) if text.strip() else "" for text in texts]
            if path in self._followed:
                self.extraction.follows[path] = list(dict.fromkeys(filter(None, map(urls.fetchable, links))))
            if element.download:
                for link in filter(None, links):
                    url = urls.fetchable(link) or link
                    expected = downloads.expected(element.name, element.rename, url)
                    self.extraction.downloads.append(Link(path, url, element.rename, expected))
                if not extractor.regex:
                    return links
        return [extractor.shape(text) for text in texts]

    def _text(self, extractor: Extractor, match: Match) -> str | None:
        """Return a match's attribute, which a definition with `rows` trims as a browser shows it."""
        text = extractor.read(match)
        if text is None or not self._definition.rows:
            return text
        if not isinstance(match, document.Element):  # Blanks between tags are no values.
            return " ".join(text.split()) or None
        if extractor.attribute in ("href", "src", "data-src") and text.strip() and not extractor.regex:
            return self._page.resolve(text) or text.strip()  # A relative link is of no use in a table.
        is_shown = extractor.attribute == "text" and not self._page.is_xml
        return (text_of(match) if is_shown else text).strip()

    def _select(self, selector: Selector, node: Node) -> list[Match]:
        if self._rows is None:
            return selector.select(self._page, node)
        if selector not in self._in_rows:
            self._in_rows[selector] = self._for_rows(selector, self._rows)
        if isinstance(within := self._in_rows[selector], list):
            return within
        matches = within.select(self._page, node)
        is_itself = not matches and isinstance(within, CssSelector) and node.matches(within.source)
        return [node] if is_itself else matches

    def _for_rows(self, selector: Selector, rows: list[Node]) -> Selector | list[Match]:
        """Return a selector that stays within a row, or the matches of one that lies outside all rows."""
        if isinstance(selector, CssSelector) or not selector.source.startswith("//"):
            return selector
        for start in (".//", "descendant-or-self::"):
            with contextlib.suppress(DefinitionError):
                within = type(selector)(start + selector.source[2:])
                if any(within.select(self._page, row) for row in rows):
                    return within
        matches = selector.select(self._page, self._page.root)
        inside = set(rows)
        if any(not isinstance(match, str) and not inside.isdisjoint(match.ancestors) for match in matches):
            raise DefinitionError("starts above the rows. Start it within one, like .//a")
        return matches


def _is_object(match: Match) -> bool:
    return not isinstance(match, str) and is_data(match) and match.select_one("*") is not None
