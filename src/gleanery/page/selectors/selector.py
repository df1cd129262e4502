"""The kinds of selector that a definition may use: XPath, CSS and a path into data."""

from gleanery.model.errors import DefinitionError
from gleanery.page.document import Node, Page
from gleanery.page.selectors.data import DataSelector
from gleanery.page.selectors.xpath import EMPTY_DOCUMENT, Dialect, Query, as_text


class XPathSelector:
    """An XPath selector for HTML and XML pages. Raises DefinitionError if the source is not valid."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._html, self._xml = Query(source, Dialect.HTML), Query(source, Dialect.XML)
        self._html.run(EMPTY_DOCUMENT, {})  # some mistakes show only in evaluation

    def select(self, page: Page, node: Node) -> list[Node | str]:
        """Return the matches in document order. A number or a truth value is returned as text."""
        result = (self._xml if page.is_xml else self._html).run(node, {})
        if isinstance(result, list):
            return result
        return [as_text(result)] if result != "" else []


class CssSelector:
    """A CSS selector. Raises DefinitionError if the source is not valid."""

    def __init__(self, source: str) -> None:
        self.source = source
        try:
            EMPTY_DOCUMENT.select(source)
        except ValueError as error:
            raise DefinitionError(f"is not a valid CSS selector: {str(error).rpartition(': ')[2]}") from None

    def select(self, page: Page, node: Node) -> list[Node | str]:
        """Return the matches within a node, in document order."""
        return list(node.select(self.source))


Selector = XPathSelector | CssSelector | DataSelector
