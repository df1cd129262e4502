"""One element of a scraperJSON definition: a selector, an attribute and a regex."""

from dataclasses import dataclass

from gleanery.page.document import Node, Page
from gleanery.page.selectors.regex import Groups, Regex
from gleanery.page.selectors.selector import Selector
from gleanery.page.tree import attribute_of


@dataclass(frozen=True, slots=True)
class Extractor:
    """Finds nodes by a selector, reads an attribute of each, and applies a regex to the text."""

    selector: Selector
    attribute: str = "text"
    regex: Regex | None = None

    def texts(self, page: Page, node: Node) -> list[str]:
        """Return the attribute of each match within a node. A match that lacks it is left out."""
        return [text for match in self.selector.select(page, node) if (text := self.read(match)) is not None]

    def read(self, match: Node | str) -> str | None:
        """Return the attribute of one match, or None if the match lacks it."""
        return attribute_of(match, self.attribute)

    def shape(self, text: str) -> str | Groups | list[Groups]:
        """Return what the regex captures of a text, or the text itself if there is no regex."""
        return self.regex.capture(text) if self.regex else text
