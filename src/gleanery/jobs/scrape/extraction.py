"""The extraction of a definition's values from one page."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gleanery.jobs.scrape import downloads
from gleanery.jobs.scrape.definition import Definition, Element, load
from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.model.errors import DefinitionError
from gleanery.page.document import Node, Page
from gleanery.page.selectors.hints import hint


class Link(NamedTuple):
    """A link that an element asks to download."""

    element: str
    url: str
    rename: str
    expected: str  # the extension of the kind of file that it should be, if that is known


@dataclass
class Extraction:
    """What a definition found on one page. Its fields are stored under these names in the page's item."""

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
    """
    loaded, *others = load(definition)
    if others:
        raise DefinitionError(f"{definition}: holds several definitions. Name one file.")
    if loaded.faults:
        raise DefinitionError("\n".join(loaded.faults))
    head = Head.of_type(content_type)
    values = read(loaded, Page(content, url, head.mime, head.charset)).values
    return {element.name: values.get(element.name, []) for element in loaded.elements if element.is_shown}


def read(definition: Definition, page: Page, followed: str = "") -> Extraction:
    """Extract the elements that follow the element named `followed`, or by default those that follow none."""
    reader = _Reader(page, {element.follow for element in definition.elements})
    for element in definition.elements:
        if element.follow == followed:
            values = reader.values(element, page.root, element.name)
            if element.is_shown:
                reader.extraction.values[element.name] = values
    return reader.extraction


def is_filled(value: Any) -> bool:
    """Return whether a value holds any text but whitespace, however deeply it is nested."""
    if isinstance(value, dict | list):
        return any(map(is_filled, value.values() if isinstance(value, dict) else value))
    return bool(value and value.strip())


class _Reader:
    def __init__(self, page: Page, followed: set[str]) -> None:
        self._page, self._followed = page, followed
        self._filled: set[str] = set()
        self.extraction = Extraction()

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
        elif element.extractor and path not in hints and path not in self._filled:
            hints[path] = hint(element.extractor, self._page, node)
        return values

    def _records(self, element: Element, node: Node, path: str) -> list[Any]:
        """Return a record for each match, so that a missing cell cannot shift values between records."""
        matches = element.extractor.selector.select(self._page, node) if element.extractor else [node]
        return [
            {child.name: self.values(child, match, f"{path}.{child.name}") for child in element.children}
            for match in matches
            if not isinstance(match, str)
        ]

    def _leaves(self, element: Element, node: Node, path: str) -> list[Any]:
        """Return the values of an element without children, and note the links to follow or download."""
        extractor = element.extractor
        assert extractor
        texts = extractor.texts(self._page, node)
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
