"""Why a value came out empty, found by trying the usual mistakes against the page."""

import re
from collections.abc import Iterator

from turbohtml import Element

from gleanery.model.errors import DefinitionError
from gleanery.model.units import count
from gleanery.page.document import Node, Page
from gleanery.page.selectors.data import DataSelector, Reply, data_of
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.selector import CssSelector, Selector, XPathSelector
from gleanery.page.tree import elements, is_data

NO_MATCH = "the selector matches nothing"

_ATTRIBUTES = "alt|class|content|href|id|name|property|rel|src|title|type|value"
_REPAIRS = [
    (r"(?i)(table(?:\[[^\]]*\])*)/tr\b", r"\1/tbody/tr", "a browser puts rows inside tbody"),
    (rf"([\[(]\s*|\b(?:and|or)\s+)({_ATTRIBUTES})(\s*[=,])", r"\1@\2\3", "an attribute needs an @"),
    (r"^(//.*)(\[\d+\])$", r"(\1)\2", "a position counts within one parent unless the path is in brackets"),
    (r"@class\s*=\s*('[^']*'|\"[^\"]*\")", r"contains(@class, \1)", "the element has more classes"),
    (r"text\(\)\s*=", "normalize-space() =", "the text has spaces or tags in it"),
    (r"^(?=[a-zA-Z*])", ".//", "a path without // finds only direct children"),
]


def hint(extractor: Extractor, page: Page, node: Node) -> str:
    """Return why an extractor finds nothing within a node and, where it can be told, what to try."""
    matches = extractor.selector.select(page, node)
    if not matches:
        return next(_repairs(extractor, page, node), NO_MATCH)
    texts = [text for match in matches if (text := extractor.read(match))]
    if extractor.regex and not extractor.regex.groups:
        return "the regex has no group, so it captures nothing. Put ( ) around the part to keep"
    if extractor.regex and texts:
        return f"the regex does not match {texts[0].strip()[:60]!r}"
    first = matches[0]
    if not isinstance(first, Element) or is_data(first):
        return "what the selector matches is empty"
    options = [*(["text"] if first.text.strip() else []), *(name for name in first.attrs if first.attr(name))]
    problem = (
        f"the selector matches {count(len(matches), f'<{first.tag}> element')} with no {extractor.attribute}"
    )
    if not options:
        return problem
    best = next((name for name in ("content", "text", "href", "src", "value") if name in options), options[0])
    return f'{problem}. Try "attribute": "{best}"'


def _repairs(extractor: Extractor, page: Page, node: Node) -> Iterator[str]:
    source = extractor.selector.source
    if isinstance(extractor.selector, DataSelector):
        repaired = re.sub(r"\[\*?\]", "", source.removeprefix("$.")).replace(".", "/").replace("@", "_")
        if _matches(DataSelector, repaired, page, node):
            yield f"{NO_MATCH}. Try {repaired}"
        keys = dict.fromkeys(child.tag for root in data_of(page, node)[1] for child in elements(root))
        yield f"{NO_MATCH}: " + (f"the data has {', '.join([*keys][:12])}" if keys else "there is no data")
    elif isinstance(page, Reply) and page.json is not None:
        yield f'{NO_MATCH}: the reply is JSON. Select its keys with "data"'
    elif isinstance(extractor.selector, XPathSelector):
        for pattern, replacement, cause in _REPAIRS:
            repaired = re.sub(pattern, replacement, source)
            if repaired != source and _matches(XPathSelector, repaired, page, node):
                yield f"{NO_MATCH}: {cause}. Try {repaired}"
        if _matches(CssSelector, source, page, node):
            yield f'{NO_MATCH} as XPath, but does as CSS. Write "css" in place of "selector"'


def _matches(kind: type[Selector], source: str, page: Page, node: Node) -> bool:
    try:
        return bool(kind(source).select(page, node))
    except DefinitionError:
        return False
