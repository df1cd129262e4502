"""One value of a definition: find it, read it, shape it."""

from dataclasses import dataclass

from gleanery.page.document import Node, Page
from gleanery.page.regex import Groups, Regex
from gleanery.page.selector import Selector
from gleanery.page.tree import attribute_of


@dataclass(frozen=True, slots=True)
class Extractor:
    selector: Selector
    attribute: str = "text"
    regex: Regex | None = None

    def texts(self, page: Page, node: Node) -> list[str]:
        """The attribute of each match. A match that lacks it is left out."""
        return [text for match in self.selector.select(page, node) if (text := self.read(match)) is not None]

    def read(self, match: Node | str) -> str | None:
        return attribute_of(match, self.attribute)

    def shape(self, text: str) -> str | Groups | list[Groups]:
        return self.regex.capture(text) if self.regex else text
