"""The values of a page about one thing: its heading, and what it labels, declares or names by a class."""

import re
from collections.abc import Iterator, Sequence

from gleanery.inputs.cell_texts import is_footer
from gleanery.model.request import Json
from gleanery.page.document import Element, Page
from gleanery.page.learning import css_steps as css
from gleanery.page.learning import naming
from gleanery.page.learning.columns import Column, matches, repeats, text_in
from gleanery.page.learning.labelled_values import MARGINS, labelled_values
from gleanery.page.learning.row_parts import parts_of
from gleanery.page.selectors.data import data_of
from gleanery.page.tree import KEY, elements, line_of

MAX_PROPOSALS = 150  # of one page
MAX_INNER_ROWS = 15  # of a list that may be only a part of a page with labelled values

_SITE_TYPES = frozenset(
    "website webpage breadcrumblist itemlist listitem searchaction imageobject entrypoint"
    " sitenavigationelement wpheader wpfooter wpsidebar collectionpage".split()
)
_OWNER_TYPES = ("organization", "person")  # often the site's owner, and not the page's subject
_SUBJECT_TYPES = frozenset(
    "product productgroup book movie recipe jobposting event vehicle car course dataset"
    " softwareapplication scholarlyarticle".split()
)
_SKIPPED_KEYS = frozenset(
    "mainentityofpage ispartof potentialaction publisher review comment"
    " breadcrumb articlebody url logo".split()
)
_INNER_KEYS = re.compile(
    r"name|(low)?price(currency)?|availability|ratingvalue|streetaddress|addresslocality|postalcode"
)
_VAGUE = ("title", "name", "comments", "time")
_META = re.compile(
    r"(?i)(?:citation_|dc\.|dcterms\.|article:|product:|og:(?=description|image$)|(?=(?:description|author)$))([\w.:-]+)"
)


def find_values(pages: Sequence[Page]) -> list[Column]:
    """Return the values that at least half of these like pages have, the most telling first."""
    columns: dict[str, Column] = {}
    tried = set()
    for page in pages:
        for _, (name, spec) in zip(range(MAX_PROPOSALS), _proposals(page), strict=False):
            if name and name not in columns and repr(spec) not in tried:
                tried.add(repr(spec))
                column = Column(name, spec, [text_in(spec, one, one.root) for one in pages])
                is_repeated = any(repeats(column, other) for other in columns.values())
                # Short values such as 0 or "yes" are often equal by chance.
                if column.filled >= 0.5 and (not is_repeated or max(map(len, column.values)) < 4):
                    columns[name] = column
    return list(columns.values())


def is_about_one_thing(page: Page, rows: Sequence[Element]) -> bool:
    """Return whether a page's list is only a part of its account of one thing, such as a product's sizes."""
    things = [thing.tag for root in data_of(page, page.root)[1] for thing in elements(root)]
    if sum(tag in _SUBJECT_TYPES for tag in things) == 1 and "dataset" not in things:
        return len(rows) <= 2 * MAX_INNER_ROWS
    body = page.root.select_one("body")
    if body is None or len(rows) > MAX_INNER_ROWS or page.root.select_one("h1") is None:
        return False
    listed = {*rows, *(part for parts in parts_of(rows).values() for part in parts)}
    labelled = [one.nodes[0] for one in labelled_values(body) if not is_footer(f"{one.label}:")]
    facts = [*labelled, *page.root.select(".price, #price")[:1]]
    return sum(listed.isdisjoint((fact, *fact.ancestors)) for fact in facts) >= 3


def _proposals(page: Page) -> Iterator[tuple[str, Json]]:
    for selector in ("h1", "main h1", "article h1"):
        if len(page.root.select(selector)) == 1:
            yield "title", {"css": selector}
    yield from _declared(page)
    body = page.root.select_one("body")
    for labelled in labelled_values(body) if body is not None else ():
        if len(matches(labelled.spec, page, page.root)) == 1:
            yield naming.as_name(labelled.label), labelled.spec
    yield from _named(page)
    for meta in page.root.select("meta[content]"):
        attribute = "name" if meta.attr("name") else "property"
        if (found := _META.fullmatch(written := meta.attr(attribute) or "")) and "reference" not in written:
            yield naming.as_name(found[1]), {"css": f"meta[{attribute}='{written}']", "attribute": "content"}
    yield "title", {"css": "head > title"}


def _declared(page: Page) -> Iterator[tuple[str, Json]]:
    """Yield the properties of the main thing in the page's JSON-LD or microdata."""
    things = [thing for root in data_of(page, page.root)[1] for thing in elements(root)]
    single = [
        thing
        for thing in things
        if thing.tag not in _SITE_TYPES
        and sum(other.tag == thing.tag and other.parent == thing.parent for other in things) == 1
    ]
    if not single:
        return
    thing = max(
        single, key=lambda one: (one.tag in _SUBJECT_TYPES, one.tag not in _OWNER_TYPES, len(elements(one)))
    )
    for child in elements(thing):
        key = child.attr(KEY) or ""
        if key.isalnum() and child.tag not in _SKIPPED_KEYS and (thing.attr(KEY) or "").isalnum():
            path = f"{thing.attr(KEY)}/{key}"
            if not elements(child):
                yield naming.as_name(key), {"data": path}
            for inner in elements(child):
                if _INNER_KEYS.fullmatch(inner.tag) and not elements(inner):
                    name = key if inner.tag == "name" else inner.attr(KEY) or ""
                    yield naming.as_name(name), {"data": f"{path}/{inner.attr(KEY)}"}


def _named(page: Page) -> Iterator[tuple[str, Json]]:
    """Yield the elements whose class or id is the name of a field, and occurs once."""
    for element in page.root.select("body [class], body [id]"):
        for step in css.named_steps(element):
            words = naming.as_name(step).split("_")
            if (
                len(words) <= 2
                and (name := naming.field_in(words[-1] if words else ""))
                and name not in _VAGUE
            ):
                is_plain = len(element.select("*")) < 8 and element.closest(f"{MARGINS}, form") is None
                if is_plain and line_of(element).casefold() != name and len(page.root.select(step)) == 1:
                    yield name, {"css": step}


def is_built_by_scripts(page: Page) -> bool:
    """Return whether a page has scripts and so little text that they must be what fills it."""
    body = page.root.select_one("body")
    scripts = page.root.select("script:not([type*=ld])")
    if body is None or not scripts:
        return False
    length = len(line_of(body))
    holders = page.root.select("#root, #app, #__next, #__nuxt, app-root, main, tbody, #results, #list")
    return length < 60 or (length < 1500 and any(not holder.text.strip() for holder in holders))
