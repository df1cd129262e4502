"""The check of each part of a definition on old and new pages, and the replacing of the broken ones."""

import contextlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gleanery.jobs.mending import Change
from gleanery.jobs.scrape import definition, extraction, listing
from gleanery.jobs.scrape.definition import Definition, Element
from gleanery.jobs.scrape.extraction import ROWS, is_filled
from gleanery.model.errors import ContentError, DefinitionError
from gleanery.model.request import Json
from gleanery.page.document import Page
from gleanery.page.learning.from_examples import Example, values_of
from gleanery.page.learning.next_page import find_next
from gleanery.page.learning.redesigns import Finding, Pair, State, Versions, relearn_rows, relearn_value
from gleanery.page.selectors.data import DataSelector, Reply
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.selector import CssSelector, Selector, XPathSelector

MAX_ROWS = 40  # from which a listing's elements are learned
_FINDING_KEYS = ("selector", "css", "data", "attribute", "regex")


class Mender:
    """Mends the definition `data` in place, by what the definition `old` read on the old pages.

    `versions` has the pages by the element that led to them, or else by "". A part in `settled` has been
    judged on later evidence, so it is changed only if the new rule is sure.
    """

    def __init__(self, old: Json, data: Json, versions: dict[str, list[Versions]], settled: Collection[str]):
        self._old, self._new = definition.parse(old, "old"), definition.parse(data, "new")
        self._data, self._settled = data, settled
        self._pages = {followed: [Pair(one) for one in found] for followed, found in versions.items()}
        self.changes: list[Change] = []
        self.judged: set[str] = set()
        self.unchecked: list[str] = []

    def run(self) -> None:
        """Judge `rows`, `next`, the followables and the elements."""
        old, new, pages = self._old, self._new, self._pages[""]
        is_json = any(isinstance(page := p.versions.new.page, Reply) and page.json is not None for p in pages)
        if not is_json and not isinstance(old.rows, DataSelector) and bool(old.rows) == bool(new.rows):
            within = pages
            if old.rows and new.rows:
                fields = [element for element in old.elements if not element.follow]
                within = self._rows(ROWS, self._data[ROWS], pages, (old.rows, new.rows), fields)
            for before, element in _same_names(old.elements, new.elements):
                spec = self._data["elements" if element.is_shown else "followables"][element.name]
                pairs = self._pages.get(element.follow, []) if element.follow else within
                self._element(element.name, spec, pairs, before, element)
        if old.next and new.next:
            self._next(pages)
        self._verify()

    def _element(self, name: str, spec: Json, pairs: list[Pair], old: Element, new: Element) -> None:
        if not pairs:
            self.unchecked.append(name)
        elif new.children:
            if old.extractor and new.extractor:
                selectors = old.extractor.selector, new.extractor.selector
                if isinstance(selectors[0], DataSelector):
                    return
                pairs = self._rows(name, spec, pairs, selectors, old.children)
            for before, child in _same_names(old.children, new.children):
                inner = spec.get("elements", {}).get(child.name) or spec[child.name]
                self._element(f"{name}.{child.name}", inner, pairs, before, child)
        elif old.extractor and new.extractor:
            before_in_row = self._in_rows(old.extractor, [pair.old for pair in pairs])
            if before_in_row is None:  # It reads the page around the rows.
                pairs = self._pages[""]
            current = self._in_rows(new.extractor, [pair.new for pair in pairs]) or new.extractor
            if _source(old.extractor) != _source(new.extractor) and _is_working(current, pairs):
                self.judged.add(name)  # Someone has edited it, and may have meant it to give other values.
                return
            with contextlib.suppress(DefinitionError):  # A selector that fails has been told by the scrape.
                finding = relearn_value(pairs, before_in_row or old.extractor, name, current)
                self._apply(name, spec, finding, "page" if pairs[0].old_row is None else "row")

    def _rows(
        self,
        name: str,
        spec: Json,
        pairs: list[Pair],
        selectors: tuple[Selector, Selector],
        fields: Sequence[Element],
    ) -> list[Pair]:
        """Judge a selector of rows or of nested records, and return those in both versions."""
        rows = [
            pair.old._replace(row=row)
            for pair in pairs
            for row in selectors[0].select(pair.versions.old.page, pair.old.scope)
            if not isinstance(row, str)
        ]
        extractors = (field.extractor for field in fields if field.extractor and not field.children)
        inner = [found for extractor in extractors if (found := self._in_rows(extractor, rows))]
        finding, paired = relearn_rows(pairs, selectors[0], inner, selectors[1])
        self._apply(name, spec, finding, "row")
        return paired[:MAX_ROWS]

    def _in_rows(self, extractor: Extractor, rows: Sequence[Example]) -> Extractor | None:
        """Return an extractor as a scrape reads it within `rows`, or None if it reads the whole page."""
        selector, nodes = extractor.selector, [row.row for row in rows if row.row is not None]
        if not self._old.rows or not nodes:
            return extractor
        if isinstance(selector, CssSelector):
            is_itself = all(
                node.matches(selector.source) and not node.select(selector.source) for node in nodes
            )
            return replace(extractor, selector=XPathSelector(".")) if is_itself else extractor
        if isinstance(selector, DataSelector) or not selector.source.startswith("//"):
            return extractor
        for start in (".//", "descendant-or-self::"):
            with contextlib.suppress(DefinitionError):
                within = replace(extractor, selector=XPathSelector(start + selector.source[2:]))
                if any(values_of(within, row) for row in rows):
                    return within
        return None

    def _next(self, pages: list[Pair]) -> None:
        led = [(pair, url) for pair in pages if (url := _next_url(self._old, pair.versions.old.page))]
        stuck = [(pair, url) for pair, url in led if _next_url(self._new, pair.versions.new.page) != url]
        self.judged.update(["next"] * bool(led))
        if 2 * len(stuck) <= len(led):
            return
        leads_on = any(_next_url(self._new, pair.versions.new.page) for pair, _ in stuck)
        found = next((one for pair, _ in stuck if (one := find_next(pair.versions.new.page))), None)
        if found is None:
            now = definition.parse(self._data, "new")
            sizes = ((self._old, pair.versions.old.page, pair.versions.new.page) for pair, _ in stuck)
            is_full = all(
                len(extraction.row_nodes(now, b)) >= len(extraction.row_nodes(d, a)) for d, a, b in sizes
            )
            if is_full and not leads_on:  # Otherwise the listing has become shorter.
                self._record("next", self._data["next"], None, Finding(State.LOST, compared=len(led)))
            return
        mended = definition.parse(self._data | {"next": found.selectors[0]}, "new")
        given = [(_next_url(mended, pair.versions.new.page), url) for pair, url in led]
        agreed = sum(new == old for new, old in given)
        changed = sum(bool(new) for new, _ in given) - agreed
        if agreed or not leads_on:
            doubt = "" if agreed else "it leads to another URL than before"
            finding = Finding(State.UNSURE if doubt else State.MENDED, None, len(led), agreed, changed, doubt)
            self._record("next", self._data["next"], found.selectors[0], finding)

    def _verify(self) -> None:
        """Read the new pages as a scrape would, and report each once filled element that is still empty."""
        mended = definition.parse(self._data, "new")
        told = {c.name for c in self.changes if c.finding.state is State.LOST} | {
            *self.unchecked,
            *self._settled,
        }
        for followed, pairs in self._pages.items():
            before = [extraction.read(self._old, pair.versions.old.page, followed).values for pair in pairs]
            after = [extraction.read(mended, pair.versions.new.page, followed).values for pair in pairs]
            for name, spec in self._data["elements"].items():
                filled = sum(is_filled(values.get(name)) for values in before)
                if (
                    name not in told
                    and 2 * filled > len(pairs)
                    and not any(is_filled(v.get(name)) for v in after)
                ):
                    self.changes = [change for change in self.changes if change.name != name]
                    self._record(name, spec, None, Finding(State.LOST, compared=filled))

    def _apply(self, name: str, spec: Json, finding: Finding, unit: str) -> None:
        if finding.compared:
            self.judged.add(name)
        if finding.state is not State.SOUND:
            self._record(name, spec, finding.rule and finding.rule.as_json(), finding, unit)

    def _record(self, name: str, spec: Json, new: Json | None, finding: Finding, unit: str = "page") -> None:
        """Note a change, and put the new keys into the definition. Its other keys stay."""
        if name in self._settled and finding.state is not State.MENDED:
            return
        self.judged.add(name)
        old = {key: value for key, value in spec.items() if key in _FINDING_KEYS}
        self.changes.append(Change(name, _text(old), _text(new) if new else "", finding, unit))
        if new:
            kept = {key: value for key, value in spec.items() if key not in _FINDING_KEYS}
            spec.clear()
            spec.update(new | kept)


def _same_names(old: Sequence[Element], new: Sequence[Element]) -> Iterator[tuple[Element, Element]]:
    before = {(element.name, element.follow): element for element in old}
    return ((before[e.name, e.follow], e) for e in new if (e.name, e.follow) in before)


def _source(extractor: Extractor) -> tuple[str, str, str]:
    return extractor.selector.source, extractor.attribute, extractor.regex.source if extractor.regex else ""


def _is_working(extractor: Extractor, pairs: Sequence[Pair]) -> bool:
    return any(values_of(extractor, pair.new) for pair in pairs)


def _next_url(compiled: Definition, page: Page) -> str:
    with contextlib.suppress(ContentError):
        if click := listing.next_click(compiled, page):
            return click.url
    return ""


def _text(keys: Json) -> str:
    return json.dumps(keys, ensure_ascii=False)
