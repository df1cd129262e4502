"""Short CSS selectors for elements, made only of the names that a site is likely to keep."""

import itertools
import re
from collections.abc import Iterator

from turbohtml import CData, Text

from gleanery.page.document import Element, Node

MAX_ANCHORS = 6  # ancestors that are tried, to tell an element from its likes

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")
# Build tools make names such as css-1x2y3z, sc-bdVaJa and Card_title__aB3xZ, and templates number theirs.
_GENERATED = re.compile(
    r"\d{2}|\d[A-Za-z]+\d|[a-z]\d[a-z]{2}|^(css|sc|jsx|svelte|emotion|ng|jss|astro)-|^_|[-_]\d+$"
    r"|__(?=[\w-]{5}$).*[A-Z\d]|^(?=[A-Za-z]{5,7}$)(?:[a-z]*[A-Z]){2}(?![a-z]{3})"
)
# These say how an element looks or where it stands, which differs between rows and between pages.
_PRESENTATION = re.compile(
    r"(?i)(odd|even|first|last|alt\d?|\w*(row|bg)\d|clear\w*|cf|left|right|center|bold|small|large|hidden|block"
    r"|flex|grid|relative|absolute|truncate|rounded|shadow|border|container|group|inline|active|selected|current"
    r"|sticky|new|unread|read|featured|(col|pull|float|d|[mp][trblxyse]?|[wh]|bg|font|is|has|align|justify|items"
    r"|flex|gap|tag|category|format|status|border|rounded|hidden|visible|fa|u)-(?!(name|title|list|links?)$).*"
    r"|text-(xs|sm|base|lg|\d?xl|left|right|center|muted|white|black|gr[ae]y.*)|(col|span|grid)\d+"
    r"|align\w+|(leading|tracking|line-clamp)-\w+|[\w-]*nowrap"
    r"|attachment-.*|(\w+-)?(size|colou?r|font|icon|gradient)(-.*|small|medium|large))"
)


def is_stable(name: str) -> bool:
    """Return whether a class or an id looks as if a person chose it, and needs no escape in a selector."""
    return _NAME.fullmatch(name) is not None and not _GENERATED.search(name)


def is_presentation(name: str) -> bool:
    """Return whether a class says only how an element looks or where it stands."""
    return _PRESENTATION.fullmatch(name) is not None


def all_classes(element: Element) -> list[str]:
    """Return an element's classes as they are written."""
    return (element.attr("class") or "").split()


def classes(element: Element) -> list[str]:
    """Return the classes that say what an element is, and not how it looks."""
    return [name for name in all_classes(element) if is_stable(name) and not is_presentation(name)]


def names_of(element: Element) -> str:
    """Return the words of an element's classes and id in lower case, with spaces between them."""
    names = f"{element.attr('class') or ''} {element.attr('id') or ''}"
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", names).lower().strip()


def tag(element: Element) -> str:
    """Return an element's tag as a selector."""
    return re.sub(r"([^\w-])", r"\\\1", element.tag)


def named_steps(element: Element) -> list[str]:
    """Return the selectors that name an element by a class, by its id or by an attribute made for that."""
    steps = [f".{name}" for name in classes(element)[:4]]
    if is_stable(name := element.attr("id") or ""):
        steps.append(f"#{name}")
    for attribute in ("itemprop", "data-testid", "data-test", "role"):
        if is_stable(value := element.attr(attribute) or ""):
            steps.insert(0 if attribute == "itemprop" else len(steps), f"[{attribute}={value}]")
    for name in all_classes(element):  # CSS Modules keep the author's name before their hash
        if not is_stable(name) and (module := re.fullmatch(r"([A-Za-z][A-Za-z_-]+?__)[\w-]{5,8}", name)):
            steps.append(f"[class*={module[1]}]")
    return steps


def ancestors(element: Element, top: Node | None = None) -> list[Element]:
    """Return the elements above one, nearest first, up to but without `top`."""
    above = itertools.takewhile(lambda node: node != top, element.ancestors)
    return [node for node in above if isinstance(node, Element)]


def anchors(element: Element, top: Node | None = None) -> Iterator[str]:
    """Yield selectors for the nearest ancestors that have a name, or a tag with a meaning."""
    steps = (
        step
        for above in ancestors(element, top)
        if above.tag not in ("body", "html")
        for step in named_steps(above)[:2] + [above.tag] * (above.tag in ("main", "article", "nav"))
    )
    yield from itertools.islice(steps, 2 * MAX_ANCHORS)


def position(element: Element) -> str:
    """Return a selector for an element by its place among the siblings with its tag."""
    earlier = sum(isinstance(node, Element) and node.tag == element.tag for node in element.previous_siblings)
    return f"{tag(element)}:nth-of-type({earlier + 1})"


def own_text(element: Element) -> str:
    """Return the text that stands directly in an element, or "" if that has no letter or digit."""
    text = " ".join(
        " ".join(node.data for node in element.children if isinstance(node, Text | CData)).split()
    )
    return text if re.search(r"\w", text) and element.tag not in ("script", "style", "noscript") else ""
