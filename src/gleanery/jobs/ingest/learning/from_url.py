"""The learning of a region from one URL, by the words of its headings and labels."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.learning import field_words, finders, list_pages, other_parties
from gleanery.jobs.ingest.learning.draft_region import DraftRegion
from gleanery.jobs.ingest.learning.field_words import Target
from gleanery.jobs.ingest.learning.finders import Spec
from gleanery.jobs.ingest.learning.region_text import Block, inline, literal
from gleanery.model.errors import GleaneryError
from gleanery.page.document import Element
from gleanery.page.labels import label_lookup
from gleanery.page.labels.label_signs import is_field_name
from gleanery.page.learning.labelled_values import labelled_values
from gleanery.page.tree import is_data

MAX_ROWS = 100  # by whose texts a column is judged

_UNDER = "it stands under"


class Match(NamedTuple):
    """A value of a page, and the fields that it may be. Without a doubt, it is the first of them."""

    spec: Spec
    texts: list[str]
    targets: list[Target]
    doubt: str


def learn(url: str, draft: DraftRegion) -> None:
    """Add the pages that read a URL's list and its rows' own pages, or else its one record."""
    if (page := draft.read([url]).get(url)) is None:
        raise GleaneryError(f"{url}: {draft.sampler.failures[url]}.")
    record, root = Block(), draft.root
    start = draft.pages["start"] = Block(url=literal(url))
    each = list_pages.main_list(page)
    rows = finders.rows(each, page)[:MAX_ROWS] if each else []
    listed = _matches(draft, rows, _values_in(rows), root)
    own = _matches(draft, [page], _values_in([page]), root)
    if not rows or _certain(own) > _certain(listed):
        start["record"] = record
        _read_details(draft, record, [page])
    else:
        list_pages.add_paging(draft, start, page, each)
        click, details = list_pages.details(draft, rows)
        details = _own_pages(draft, listed, details)
        if details and _read_details(draft, record, details):
            carried = [match for match in listed if not any(map(draft.has, match.targets))]
            let = {f"{m.targets[0].entity.name}_{m.targets[0].field}": m.spec for m in carried if not m.doubt}
            names = {repr(spec): f"${name}" for name, spec in let.items()}
            _add(draft, record, [m._replace(spec=names[repr(m.spec)]) for m in carried if not m.doubt])
            _note_unused(start, [match for match in carried if match.doubt])
            way = {"each": each, "click": click} | ({"let": let} if let else {})
            start["follow"] = Block({root.name: way})
            draft.pages[root.name] = Block(record=record)
        else:
            record = start["record"] = Block(each=each)
            _read_details(draft, record, rows)
    if not any(map(draft.has, field_words.targets(root))):
        seen = ", ".join(finders.words_of(match.spec) for match in (listed or own)[:12])
        raise GleaneryError(
            f"{url}: no heading or label is plainly a field of the schema{seen and f' (it has {seen})'}. "
            "Give learn a CSV file of examples or, if this is a search form, the URL of its results."
        )


def _own_pages(draft: DraftRegion, listed: Sequence[Match], pages: list[Context]) -> list[Context]:
    """Return the pages that rows link to, or none if they show other names or numbers than the list does."""

    def parts(texts: Sequence[str]) -> set[str]:
        return {part for text in texts for part in re.findall(r"[^\W\d_]{2,}|\d+", text.casefold())}

    rows = {m.targets[0]: m for m in listed if not m.doubt and m.targets[0].kind in ("name", "id")}
    for match in _matches(draft, pages, _values_in(pages), draft.root):
        row = None if match.doubt else rows.get(match.targets[0])
        if row and not parts(row.texts) & parts(match.texts):
            draft.fall_short(
                f'the list has "{row.texts[0]}" as {row.targets[0].label}, but the linked page has '
                f'"{match.texts[0]}", so no field comes from those pages. '
                "To read them, give learn a CSV file of examples."
            )
            return []
    return pages


def _certain(matches: Sequence[Match]) -> int:
    return sum(not match.doubt for match in matches)


def _read_details(draft: DraftRegion, record: Block, pages: Sequence[Context]) -> bool:
    """Add what the pages or rows of single records show, and return whether any field was filled."""
    arrays = tuple(
        f"{table[0]}/" for page in pages for table in finders.tables(page) if _is_array(table[0], page)
    )
    specs = [spec for spec in _values_in(pages) if not str(spec).startswith(arrays)]
    matches = _matches(draft, pages, specs, draft.root)
    _add(draft, record, matches)
    for table in finders.distinct(table for page in pages for table in finders.tables(page)):
        rows = [row for page in pages for row in finders.rows(table[0], page)]
        specs = _values_in(rows)
        said = {word for spec in (*table, *specs) for word in field_words.words(finders.words_of(spec))}
        options = {
            entity: _matches(draft, rows, specs, entity)
            for entity in draft.root.walk()
            if entity.parent and not entity.is_single and entity.name in said
        }
        entity = max(options, key=lambda one: (_certain(options[one]), not one.required), default=None)
        if entity and _certain(options[entity]) and not any(map(draft.has, field_words.targets(entity))):
            first = next(match.spec for match in options[entity] if not match.doubt)
            each = {"rows": first["column"]} if isinstance(first, dict) else table[0]
            draft.block_of(record, entity)["each"] = each
            _add(draft, record, options[entity], entity)
        elif entity and any(match.doubt.startswith(_UNDER) for match in options[entity]):
            _add(draft, record, [match for match in options[entity] if match.doubt])
        elif rows:
            _note_unused(record, [Match(spec, [], [], "") for spec in specs])
    return any(map(draft.has, field_words.targets(draft.root)))


def _is_array(each: Spec, place: Context) -> bool:
    return isinstance(each, str) and len(finders.rows(each, place)) > 1


def _values_in(places: Sequence[Context]) -> list[Spec]:
    """Return a value for each column, key or label of some rows or pages."""
    specs: list[Spec] = []
    for place in places[: finders.MAX_SOURCES]:
        specs += (own := finders.columns(place))
        top = place.node if isinstance(place.node, Element) else place.node.select_one("*")
        if not own and not is_data(place.node) and top is not None:
            marked = {one.label for one in labelled_values(top)}
            headings = {finders.words_of(spec) for table in finders.tables(place) for spec in table}
            for text in label_lookup.candidates(place.tree, place.node):
                if text in marked or (is_field_name(text) and text not in headings):
                    specs.append({"label": literal(text)})
    return finders.distinct(specs)


def _matches(
    draft: DraftRegion, places: Sequence[Context], specs: list[Spec], top: EntityType
) -> list[Match]:
    """Return what each value that gives any text may be, in places that each show one `top`."""
    matches = []
    for spec in specs:
        given = [finders.texts(spec, place) for place in places]
        if not (texts := [text for some in given for text in some]):
            continue
        targets, is_certain = field_words.named(heading := finders.heading_of(spec, places), top)
        fitting = [target for target in targets if draft.converts(target, texts)]
        doubt = "" if is_certain else "its words leave a doubt"
        if is_certain and not fitting:
            doubt, fitting = f"its texts do not read as {targets[0].kind}", targets
        elif (
            is_certain and max(map(len, given)) > 1 and not targets[0].entity.fields[targets[0].field].is_list
        ):
            doubt = "it gives several texts"
        elif is_certain:
            doubt = _doubt_of_place(spec, heading, targets[0], places, top)
        matches.append(Match(spec, texts, fitting, doubt))
    claims = Counter(match.targets[0] for match in matches if not match.doubt)
    return [
        match._replace(doubt="another value has as good a claim")
        if not match.doubt and claims[match.targets[0]] > 1
        else match
        for match in matches
    ]


def _doubt_of_place(
    spec: Spec, heading: str, target: Target, places: Sequence[Context], top: EntityType
) -> str:
    """Return why a value with a field's own words may still be another fact, or an empty text."""
    for place in places:
        if title := other_parties.title_over(heading, target, place):
            return f'{_UNDER} "{title}"'
    if finders.columns(places[0]).count(spec) > 1:
        return "two columns have that heading"
    if field_words.list_of(target.entity) is not top and any(_has_lines(spec, place) for place in places):
        return f"a cell has several lines, and each may be another {field_words.list_of(target.entity).name}"
    return ""


def _has_lines(spec: Spec, place: Context) -> bool:
    """Return whether a value's text is broken into lines."""
    nodes = finders.value_in(spec, place).nodes(place)
    return any(
        node.select_one("br, li, p, div") is not None and len(list(node.stripped_strings)) > 1
        for node in nodes
    )


def _add(draft: DraftRegion, record: Block, matches: Sequence[Match], top: EntityType | None = None) -> None:
    """Fill the fields that are certain, and leave the others as comments in the block of `top`."""
    for match in matches:
        if not match.doubt:
            draft.fill(record, match.targets[0], match.spec, match.texts)
    block, unused = draft.block_of(record, top or draft.root), []
    for match in (match for match in matches if match.doubt):
        if names := " or ".join([target.label for target in match.targets if not draft.has(target)][:3]):
            block[f"# {inline(match.spec)} may be {names}, but {match.doubt}."] = None
            draft.warnings.append(
                f"{inline(match.spec)} may be {names}, but {match.doubt}. It is left as a comment."
            )
        else:
            unused.append(match)
    _note_unused(block, unused)


def _note_unused(block: Block, matches: Sequence[Match]) -> None:
    names = ", ".join(inline(finders.words_of(match.spec)) for match in matches)
    for line in textwrap.wrap(f"Not used: {names}", 90) if names else ():
        block[f"# {line}"] = None
