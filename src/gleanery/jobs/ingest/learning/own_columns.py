"""The learning of a region that has no schema. Its fields are the columns of its list, kept as text."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.schema import is_field_name
from gleanery.jobs.ingest.learning import field_words, finders, list_pages
from gleanery.jobs.ingest.learning.draft_region import ENTRY, DraftRegion
from gleanery.jobs.ingest.learning.finders import Spec
from gleanery.jobs.ingest.learning.region_text import Block, literal
from gleanery.model.errors import GleaneryError
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.page.document import Element
from gleanery.page.learning import naming
from gleanery.page.learning.columns import find_columns
from gleanery.page.tree import is_data

MAX_ROWS = 200  # by whose texts the key is chosen


def learn(url: str, draft: DraftRegion, each: Spec | None = None) -> None:
    """Add the entity and the page that read a URL's main list, or else the rows that `each` finds."""
    if (page := draft.read([url]).get(url)) is None:
        raise GleaneryError(f"{url}: {draft.sampler.failures[url]}.")
    each = each or list_pages.main_list(page)
    every = finders.rows(each, page) if each else []
    if not (specs := _columns(every[:MAX_ROWS]) if every else {}):
        raise GleaneryError(f"{url}: has no list. If it is a search form, give the address of its results.")
    filled = [row for row in every if _has_values(row, specs.values())]
    if is_data(page.node) and (left_out := len(every) - len(filled)):
        draft.warnings.append(
            f"it leaves out {count(left_out, 'row')} with other columns, as on another sheet."
        )
    rows = filled[:MAX_ROWS]
    texts = {name: ["\n".join(finders.texts(spec, row)) for row in rows] for name, spec in specs.items()}
    key = _key(texts)
    is_code = len(key) == 1 and all(re.fullmatch(r"\S*\d\S*", text) for text in texts[key[0]])
    fields = Block({name: "id" if is_code and name in key else "text" for name in specs})
    draft.head["entities"] = Block({ENTRY: Block(fields=fields, keys=[key])})
    start = draft.pages["start"] = Block(url=literal(url))
    list_pages.add_paging(draft, start, page, each)
    start["record"] = Block({"each": each} | specs)


def field_name(words: str, taken: Collection[str]) -> str:
    """Return some words as a name that a schema allows, and that is not taken."""
    name = naming.as_name(words) or "text"
    allowed = next(filter(is_field_name, (name, f"{ENTRY}_{name}", f"{ENTRY}_{name}_text")), "text")
    return naming.unique(allowed, [*taken, ENTRY])


def as_value(element: Json) -> Spec:
    """Return an element of scraperJSON as a region's value, which reads text as a browser does unasked."""
    return {key: value for key, value in element.items() if (key, value) != ("attribute", "innerText")}


def joined(spec: Spec, rows: Sequence[Context]) -> Spec:
    """Return a value that joins its texts if a row may give several, which would have its record rejected.

    In a page, a selector may do so on any later row, as one for tags does.
    """
    full = spec if isinstance(spec, dict) else {"selector": spec}
    is_one_cell = is_data(rows[0].node) or "column" in full or "label" in full
    if is_one_cell and all(len(finders.texts(spec, row)) < 2 for row in rows[:MAX_ROWS]):
        return spec
    return full | {"join": "; "}


def _has_values(row: Context, specs: Iterable[Spec]) -> bool:
    return any(finders.texts(spec, row) for spec in specs)


def _columns(rows: Sequence[Context]) -> dict[str, Spec]:
    specs = finders.distinct(spec for row in rows[: finders.MAX_SOURCES] for spec in finders.columns(row))
    alike = (row for row in rows if is_data(row.node) and _has_values(row, specs))  # JSON may omit a key
    specs = finders.distinct([*specs, *(spec for row in alike for spec in finders.columns(row))])
    found = [(finders.heading_of(spec, rows), spec) for spec in specs]
    if not found:
        elements = [row.node for row in rows if isinstance(row.node, Element)]
        found = [(one.name, as_value(one.spec)) for one in find_columns(rows[0].tree.page, elements)]
    named: dict[str, Spec] = {}
    for words, spec in found:
        if not _counts_rows(["".join(finders.texts(spec, row)) for row in rows], words):
            named[field_name(words, named)] = joined(spec, rows)
    return named


def _counts_rows(texts: Sequence[str], heading: str) -> bool:
    """Return whether a column only numbers the rows, so that its values shift when one row goes."""
    is_plain = heading.strip(" .").lower() in ("", "#", "no", "nr", "row")
    return is_plain and [text.rstrip(".") for text in texts] == [str(n + 1) for n in range(len(texts))]


def _key(texts: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the columns that best tell the rows apart: a number, or else a link, or else the first ones."""
    filled = [name for name, values in texts.items() if all(values)] or list(texts)
    unique = [name for name in filled if len(set(texts[name])) == len(texts[name])]
    numbered = [
        name for name in unique if field_words.words(name) & {"id", "code", "ref", "reference", "licence"}
    ]
    if best := numbered or [name for name in unique if name == "link"]:
        return best[:1]
    for length in range(1, len(filled)):
        rows = list(zip(*(texts[name] for name in filled[:length]), strict=True))
        if len(set(rows)) == len(rows):
            return filled[:length]
    return filled
