"""The editing of a scraperJSON definition by pointing at its pages."""

from gleanery.inputs.jsonfile import parse_json
from gleanery.jobs.editing import PREVIEW_ROWS, Edit, Preview, PreviewColumn, PreviewPage, no_such_column
from gleanery.jobs.scrape import definition, extraction, table
from gleanery.jobs.scrape.learning import from_url, printing
from gleanery.jobs.scrape.learning.preview import NOT_FETCHED, preview
from gleanery.jobs.scrape.learning.sampler import Learned, Sample, Sampler
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.page.document import Element, Node, is_markup
from gleanery.page.learning import data_lists, naming, next_page, pointing
from gleanery.page.learning.columns import find_columns, matches

MAX_NAME = 100  # characters

_FILE = "the definition"
_SHEETS = ("text/csv", "text/tab-separated-values")


class TableEditor:
    """The editor of a definition for the page at a URL, and for the pages that its rows link to."""

    def __init__(self, url: str, sampler: Sampler) -> None:
        self._url, self._sampler = url, sampler
        self._sample = sampler.fetch_one(url)
        mime = self._sample.capture.head.mime
        if mime in _SHEETS or not is_markup(mime, self._sample.capture.content):
            raise InputError(
                f"{url} is a file and no page. If it is a CSV file, a spreadsheet or a PDF, "
                "choose “Follow a public register” to get its rows."
            )
        self._page = self._sample.page

    def propose(self) -> tuple[str, list[str]]:
        learned = from_url.learn(self._url, self._sampler)
        if self._sampler.options.get("headless"):
            learned.definition["headless"] = True
        return printing.as_text(learned.definition), learned.warnings

    def apply(self, text: str, edit: Edit) -> str:
        data = self._compile(text).data
        elements: Json = data["elements"]
        if edit.action in ("replace", "rename", "remove") and edit.column not in elements:
            raise no_such_column(edit.column)
        match edit.action:
            case "add" | "replace":
                name, spec = self._column_at(data, edit)
                taken = [*elements, *data.get("followables", ())]
                elements[edit.column if edit.action == "replace" else naming.unique(name, taken)] = spec
            case "rows":
                listing = pointing.list_at(self._page, self._element_at(edit))
                data["rows"] = from_url.rows_selector(self._page, listing)
                data["elements"] = {one.name: one.spec for one in find_columns(self._page, listing.rows)}
                data.pop("followables", None)
            case "next":
                self._page_by(data, self._element_at(edit))
            case "no_next":
                data.pop("next", None)
                if self._presses_for_more(data):
                    del data["actions"]
            case "rename":
                _rename(data, edit.column, " ".join(edit.value.split()))
            case "remove":
                _remove(data, edit.column)
            case _:
                raise InputError(f"{edit.action} is only for a region of a register.")
        return printing.as_text(data)

    def preview(self, text: str) -> Preview:
        compiled = self._compile(text)
        _, details = self._details(compiled.data)
        rows = preview(Learned(compiled.data, [self._url]), self._sampler)
        names = [element.name for element in compiled.elements if element.is_shown]
        is_listing = compiled.rows is not None
        cells = [
            [
                None if row[name] == NOT_FETCHED else table.cell(row[name], is_listing=is_listing)
                for name in names
            ]
            for row in rows[:PREVIEW_ROWS]
        ]
        onward = next_page.targets(compiled.data["next"], self._page) - {""} if compiled.next else set()
        pages = [self._shown(compiled, self._sample, self._rows(compiled.data) or [self._page.root], False)]
        pages += [self._shown(compiled, sample, [sample.page.root], True) for sample in details[:1]]
        return Preview(
            [PreviewColumn(name, name) for name in names],
            cells,
            len(rows),
            pages,
            follows_next=compiled.next is not None,
            next_url=next((url for url in onward if url.startswith("http")), ""),
            added=table.added_titles(is_listing=is_listing),
            warnings=self._warnings(compiled),
            presses_for_more=self._presses_for_more(compiled.data),
        )

    def _compile(self, text: str) -> definition.Definition:
        compiled = definition.parse(parse_json(text, _FILE), _FILE)
        if compiled.faults:
            raise InputError("\n".join(compiled.faults))
        return compiled

    def _warnings(self, compiled: definition.Definition) -> list[str]:
        found = from_url.totals_left(compiled.data["rows"], [self._page]) if compiled.rows else []
        if compiled.fit(self._page.url) is None:
            found.append("the definition's url does not match this page, so a run would give nothing.")
        if (compiled.actions and not self._presses_for_more(compiled.data)) or compiled.login:
            found.append("a run also does the definition's actions or login, which this preview does not.")
        return found

    def _page_by(self, data: Json, element: Element) -> None:
        """Have a definition go on by what was pointed at: a link, or a button that loads more rows."""
        button = next_page.find_more_button(self._page)
        if button and not {element, *element.ancestors}.isdisjoint(
            matches(button, self._page, self._page.root)
        ):
            data["actions"] = from_url.presses_of(button)
            return
        onward = pointing.next_page_at(self._page, element)
        second = self._fetch([onward.url])
        data["next"] = next_page.best_selector(onward, second[0].page if second else None)

    def _presses_for_more(self, data: Json) -> bool:
        button = next_page.find_more_button(self._page) if "actions" in data else None
        return button is not None and data["actions"] == from_url.presses_of(button)

    def _element_at(self, edit: Edit) -> Element:
        if edit.page:
            raise InputError("choose the rows and the next page on the list, and not on a row's own page.")
        return pointing.element_at(self._page, edit.place, edit.words)

    def _column_at(self, data: Json, edit: Edit) -> tuple[str, Json]:
        """Return a name and the definition's element for what was pointed at."""
        if edit.page:
            link, details = self._details(data)
            if not details:
                raise InputError("no column holds a link to each row's own page. Add one first.")
            pages, rows, follow = [sample.page for sample in details], [], {"follow": link}
            if edit.column == link:
                raise InputError(f"{link} leads to this page, so it cannot be read from it.")
        else:
            pages, follow = [self._page], {}
            rows = [row for row in self._rows(data) if isinstance(row, Element)]
        element = pointing.element_at(pages[0], edit.place, edit.words)
        column = pointing.column_at(pages, rows, element, as_link=edit.link)
        return column.name, column.spec | follow

    def _rows(self, data: Json) -> list[Node]:
        return extraction.row_nodes(definition.parse(data, _FILE), self._page)

    def _details(self, data: Json) -> tuple[str, list[Sample]]:
        """Return the element whose links lead to the rows' own pages, and the first few of those pages."""
        own = {name: spec for name, spec in _all_elements(data).items() if "follow" not in spec}
        followed = [spec["follow"] for spec in _all_elements(data).values() if spec.get("follow") in own]
        linking = [name for name, spec in own.items() if spec.get("attribute") == "href" and "rows" in data]
        for name in [*followed, *linking][:1]:
            # An element's links are worked out only if another follows it.
            asking = data | {"elements": {name: own[name], f"{name} ": {"css": "*", "follow": name}}}
            compiled = definition.parse(asking | {"followables": {}}, _FILE)
            links = extraction.read(compiled, self._page).follows.get(name, [])
            return name, self._fetch(from_url.pages_among(self._page, links))
        return "", []

    def _fetch(self, links: list[str]) -> list[Sample]:
        here = urls.authority(self._page.url)
        return list(self._sampler.fetch(url for url in links if url and urls.authority(url) == here).values())

    def _shown(
        self, compiled: definition.Definition, sample: Sample, scopes: list[Node], is_followed: bool
    ) -> PreviewPage:
        if data_lists.is_data_reply(sample.page):
            return PreviewPage(sample.capture.url, sample.capture.id, [], is_page=False)
        specs = [
            compiled.data["elements"][element.name]
            for element in compiled.elements
            if element.is_shown and element.extractor and bool(element.follow) == is_followed
        ]
        found = (
            one
            for spec in specs
            for scope in scopes[:PREVIEW_ROWS]
            for one in matches(spec, sample.page, scope)
        )
        return PreviewPage(sample.capture.url, sample.capture.id, pointing.places_of(sample.page, found))


def _all_elements(data: Json) -> Json:
    """Return a definition's elements and its followables, without its comments."""
    every = (data["elements"] | (data.get("followables") or {})).items()
    return {name: spec for name, spec in every if isinstance(spec, dict)}


def _rename(data: Json, old: str, new: str) -> None:
    if not new or len(new) > MAX_NAME:
        raise InputError(f"give the column a name of up to {MAX_NAME} characters.")
    if new != old and new in _all_elements(data):
        raise InputError(f"another column is named {new}. Choose another name.")
    data["elements"] = {new if name == old else name: spec for name, spec in data["elements"].items()}
    for spec in _all_elements(data).values():
        if spec.get("follow") == old:
            spec["follow"] = new


def _remove(data: Json, name: str) -> None:
    """Take a column out of the table. If other columns follow its links, it stays as a followable."""
    spec = data["elements"].pop(name)
    if not any(isinstance(other, dict) for other in data["elements"].values()):
        raise InputError("a table needs one column at least. Add another first.")
    followed = {other.get("follow") for other in _all_elements(data).values()}
    every = (data.get("followables") or {}) | {name: spec}
    data["followables"] = {link: one for link, one in every.items() if link in followed}
    if not data["followables"]:
        del data["followables"]
