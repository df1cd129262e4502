"""The editing of a region by pointing at its pages."""

import contextlib
import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from gleanery.jobs.editing import PREVIEW_ROWS, Edit, Preview, PreviewColumn, PreviewPage, no_such_column
from gleanery.jobs.ingest import dry_run
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.conversions import TEXTS
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.diagnosis import Diagnosis
from gleanery.jobs.ingest.learning import field_words, finders, from_url, list_pages, own_columns
from gleanery.jobs.ingest.learning.draft_region import DraftRegion, Sampler, contexts_of, replay_samples
from gleanery.jobs.ingest.learning.field_words import Target
from gleanery.jobs.ingest.learning.finders import Spec
from gleanery.jobs.ingest.learning.region_text import on_one_line
from gleanery.jobs.ingest.learning.simple_region import SimpleRegion, compile_text
from gleanery.jobs.ingest.records import record_table, wording
from gleanery.model import urls
from gleanery.model.errors import ContentError, InputError
from gleanery.page.document import Element, Node
from gleanery.page.learning import next_page, pointing
from gleanery.page.replay.value_marks import squeezed
from gleanery.page.tree import is_data, line_of


class RegionEditor:
    """The editor of a region whose first page is at a URL. Without a schema, it has columns of its own.

    `stored` names the fields of the records that the region has already. These keep their names and keys.
    """

    def __init__(
        self, url: str, sampler: Sampler, schema: str | None, rate: float | None, stored: Collection[str] = ()
    ) -> None:
        self._url, self._sampler, self._schema, self._rate = url, sampler, schema, rate
        self._stored = stored

    def propose(self, each: Spec | None = None) -> tuple[str, list[str]]:
        draft = DraftRegion(self._schema, None, self._sampler)
        if self._rate:
            draft.head["rate"] = self._rate
        if self._schema:
            from_url.learn(self._url, draft)
            draft.finish()
        else:
            own_columns.learn(self._url, draft, each)
        return draft.text, draft.warnings

    def apply(self, text: str, edit: Edit) -> str:
        simple = SimpleRegion(text)
        match edit.action:
            case "add" | "replace":
                self._fill(simple, edit)
            case "rows":
                page = self._first_page(simple.region)
                each = {"css": pointing.list_at(page.tree.page, self._element_at(page, edit)).selector}
                if simple.own_entity is not None:
                    return self.propose(each)[0]
                simple.start["expect"] = on_one_line(each)
                (simple.follow or simple.record)["each"] = on_one_line(each)
            case "next":
                page = self._first_page(simple.region)
                onward = pointing.next_page_at(page.tree.page, self._element_at(page, edit))
                second = next(iter(self._read(simple.region, [onward.url])), None)
                selector = next_page.best_selector(onward, second.tree.page if second else None)
                simple.start["next"] = on_one_line(list_pages.as_link(selector))
            case "no_next":
                simple.start.pop("next", None)
            case "locale":
                simple.top.pop("locale", None)
                simple.top.insert(0, "locale", edit.value)
            case _:
                target = _target(simple, edit.column)
                self._check_stored(simple, target, edit)
                _change_column(simple, target, edit)
        return str(simple)

    def preview(self, text: str) -> Preview:
        region = compile_text(text)
        page = self._first_page(region)
        first = PreviewPage(page.tree.page.url, page.tree.capture, [], is_page=not is_data(page.node))
        shown = Preview([], [], 0, [first], follows_next=False)
        filled = None
        with contextlib.suppress(InputError):  # a region with more steps has a preview too, but no controls
            filled = self._add_controls(shown, SimpleRegion(text), page)
        replayed = replay_samples(region, self._sampler, Diagnosis(region))
        found = dry_run.extract(region, replayed, is_sample=True)
        root, records = region.root.name, found.records[:PREVIEW_ROWS]
        if filled is None:
            names = {
                (kind, name) for one in records for kind, part, _ in one.walk(root) for name in part.cells
            }
            filled = [
                one for one in field_words.targets(region.root) if (one.entity.name, one.field) in names
            ]
            shown.columns = [
                PreviewColumn(one.label, _heading(one, root), may_rename=False) for one in filled
            ]
        columns = [record_table.Column(one.entity.name, one.field, one.kind, "") for one in filled]
        shown.rows = [
            list(map(record_table.text_of, record_table.cells_of(record, root, columns), columns))
            for record in records
        ]
        shown.total, shown.added = len(found.records), list(record_table.ADDED_HEADINGS)
        shown.warnings = [*found.gaps, *found.warnings]
        if not records:
            shown.warnings.insert(0, "no record can be kept yet" if shown.warnings else "no record was found")
        return shown

    def _add_controls(self, shown: Preview, simple: SimpleRegion, page: Context) -> list[Target]:
        """Add to a preview what can be changed by pointing, and return the fields that have values."""
        values, root, is_own = dict(simple.filled()), simple.root, simple.own_entity is not None
        in_keys = {path[0] for key in root.keys for path in key}
        for target in field_words.targets(root):
            column = PreviewColumn(
                target.label, _heading(target, root.name), is_own and target.field not in self._stored
            )
            if is_own:
                is_private = root.fields[target.field].private
                column = column._replace(is_key=target.field in in_keys, is_private=is_private)
            (shown.columns if target in values else shown.unfilled).append(column)
        shown.follows_next = "next" in simple.start
        if any(target.kind not in TEXTS for target in values):
            shown.locale = str(simple.top.get("locale", ""))
        rows = _rows(simple, page)[:PREVIEW_ROWS]
        on_list = (simple.follow.get("let") or {}) if simple.follow else values
        shown.pages[0].taken.extend(_taken(page, rows, list(on_list.values())))
        for detail in self._details(simple, page)[1][:1]:
            taken = _taken(detail, [detail], list(values.values()) if simple.follow else [])
            shown.pages.append(PreviewPage(detail.tree.page.url, detail.tree.capture, taken))
        return list(values)

    def _check_stored(self, simple: SimpleRegion, target: Target, edit: Edit) -> None:
        """Raise InputError for an edit after which the stored records would not be recognised."""
        is_key = any(path[0] == target.field for path in simple.root.keys[0])
        if self._stored and (edit.action == "identify" or (edit.action == "remove" and is_key)):
            raise InputError(
                "this register has records, so the columns that identify them stay as they are. "
                "To choose others, follow it anew under another name."
            )
        if edit.action == "rename" and target.field in self._stored:
            raise InputError("this register has records with that column, so it keeps its name.")

    def _fill(self, simple: SimpleRegion, edit: Edit) -> None:
        """Give a new or a named field the value that reads what was pointed at."""
        page = self._first_page(simple.region)
        if edit.page:
            click, pages = self._details(simple, page)
            if not pages:
                raise InputError("the rows have no links to pages of their own.")
            if simple.follow is None:
                simple.follow_links(click)
            places = pages[:1]
        else:
            pages, places = [page], _rows(simple, page)
        target = _target(simple, edit.column) if edit.action == "replace" else None
        if target and (edit.page or simple.follow is None):
            places = list(_within_children(simple, target, places))
        if is_data(page.node):
            words, spec = _column_with(places, edit.words)
        else:
            words, spec = _value_at(pages, places, self._element_at(pages[0], edit), as_link=edit.link)
        if simple.own_entity is not None and places:
            spec = own_columns.joined(spec, places)
        if target is None:
            if simple.own_entity is None:
                raise InputError("a schema has its own fields. Choose the one that the click fills.")
            target = Target(simple.root, own_columns.field_name(words, simple.root.fields))
            simple.own_entity["fields"][target.field] = "text"
        simple.fill(target, spec, is_on_list=not edit.page)

    def _first_page(self, region: Region) -> Context:
        if not (pages := contexts_of(region, self._sampler.fetch([self._url]))):
            raise InputError(f"{self._url}: {self._sampler.failures[self._url]}.")
        return pages[self._url]

    def _read(self, region: Region, links: Sequence[str]) -> list[Context]:
        here = urls.authority(self._sampler.samples[self._url].capture.url)
        wanted = [link for link in links if link and urls.authority(link) == here]
        return list(contexts_of(region, self._sampler.fetch(wanted[: list_pages.DETAIL_PAGES])).values())

    def _details(self, simple: SimpleRegion, page: Context) -> tuple[Spec, list[Context]]:
        """Return the link from the rows to their own pages, and the first few of those pages."""
        rows = _rows(simple, page)[:PREVIEW_ROWS] if simple.each and not is_data(page.node) else []
        click = _plain(simple.follow.get("click")) if simple.follow else list_pages.link_in(rows)
        links = (
            urls.fetchable(url) or "" for row in rows if click for url in list_pages.addresses(click, row)
        )
        return click, self._read(simple.region, list(dict.fromkeys(links)))

    def _element_at(self, page: Context, edit: Edit) -> Element:
        if is_data(page.node):
            raise InputError("this is a file of data, which has no other list and no link to click.")
        if edit.page and edit.action in ("rows", "next"):
            raise InputError("choose the rows and the next page on the list, and not on a row's own page.")
        return pointing.element_at(page.tree.page, edit.place, edit.words)


def _plain(value: Any) -> Spec:
    """Return a value of an EditableText as plain dicts and texts."""
    return json.loads(json.dumps(value, default=str))


def _heading(target: Target, root: str) -> str:
    return wording.heading(root, target.entity.name, target.field)


def _target(simple: SimpleRegion, label: str) -> Target:
    if target := next((one for one in field_words.targets(simple.root) if one.label == label), None):
        return target
    raise no_such_column(label)


def _rows(simple: SimpleRegion, page: Context) -> list[Context]:
    return finders.rows(_plain(simple.each), page) if simple.each else [page]


def _within_children(simple: SimpleRegion, target: Target, places: Sequence[Context]) -> Iterator[Context]:
    """Yield the places in which a field is read, if its entity or one above that has an `each`."""
    chain = [entity for entity in simple.root.walk() if entity.parent and target.entity in entity.walk()]
    for entity in chain:
        if each := simple.block_of(entity, create=False).get("each"):
            places = [row for place in places for row in finders.rows(_plain(each), place)]
    yield from places


def _nodes(spec: Spec, place: Context) -> list[Node]:
    try:
        return list(finders.value_in(_plain(spec), place).nodes(place))
    except (ContentError, InputError, KeyError):  # such as a value with a variable that only a run sets
        return []


def _taken(page: Context, places: Sequence[Context], specs: Sequence[Spec]) -> list[int]:
    found = (node for spec in specs for place in places for node in _nodes(spec, place))
    return [] if is_data(page.node) else pointing.places_of(page.tree.page, found)


def _column_with(rows: Sequence[Context], words: str) -> tuple[str, Spec]:
    """Return the heading and the value of the column of data that has this heading, or else this text."""
    rows, wanted = rows[:PREVIEW_ROWS], squeezed(words)
    specs = finders.distinct(spec for row in rows for spec in finders.columns(row))
    columns = [(finders.heading_of(spec, rows), spec) for spec in specs]
    found = [column for column in columns if squeezed(column[0]) == wanted] or [
        (heading, spec)
        for heading, spec in columns
        if any(squeezed(text) == wanted for row in rows for text in finders.texts(spec, row))
    ]
    if not found:
        headings = ", ".join(heading for heading, _ in columns[:20])
        raise InputError(f"no column has that heading or value. The file's columns are: {headings}.")
    return found[0]


def _value_at(
    pages: Sequence[Context], places: Sequence[Context], element: Element, *, as_link: bool
) -> tuple[str, Spec]:
    """Return the words and the value for an element. A heading or a label goes before a selector."""
    above = {element, *element.ancestors}
    place = next((place for place in places if place.node in above), None)
    if place is None:
        raise InputError("that is outside the rows of the list. Click within one.")
    for spec in () if as_link else finders.candidates(place):
        is_same_text = finders.texts(spec, place) == [line_of(element)]
        nodes = _nodes(spec, place) if is_same_text else []
        # A value that follows its label within one element is a text of its own, and not a node of the page.
        if is_same_text and ("label" in spec or not above.isdisjoint(nodes)):
            return finders.words_of(spec), spec
    rows = [one.node for one in places if isinstance(one.node, Element)]
    column = pointing.column_at([page.tree.page for page in pages], rows, element, as_link=as_link)
    return column.name, own_columns.as_value(column.spec)


def _change_column(simple: SimpleRegion, target: Target, edit: Edit) -> None:
    """Remove or rename a field, or set whether it is a key or private."""
    entity, name = simple.own_entity, target.field
    if entity is None:
        if edit.action != "remove":
            raise InputError(
                "a schema has its own names, keys and private fields. They cannot be changed here."
            )
        simple.empty(target)
        return
    fields, field = entity["fields"], simple.root.fields[name]
    key = [path[0] for path in simple.root.keys[0]]
    match edit.action:
        case "remove":
            key = [part for part in key if part != name]
            simple.empty(target)
            del fields[name]
        case "rename":
            new = own_columns.field_name(edit.value, set(fields) - {name}) if edit.value.strip() else name
            key = [new if part == name else part for part in key]
            for block in (fields, simple.record):
                block.insert(list(block).index(name), new, block.pop(name))
        case "identify":
            key = [part for part in fields if (edit.checked if part == name else part in key)]
        case _:
            private = {"type": field.type, "private": True}
            fields[name] = on_one_line(private) if edit.checked else field.type
    if not key:
        raise InputError("one column at least must tell the records apart. Tick another first.")
    entity["keys"] = on_one_line([key, *_plain(entity["keys"])[1:]])
