"""The comparison of each value of a region on two nights, and the learning again of those that broke."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.definitions.value_parser import FINDERS
from gleanery.jobs.ingest.learning import finders, list_pages
from gleanery.jobs.ingest.learning.finders import Case, Spec
from gleanery.jobs.ingest.learning.pairing import pair
from gleanery.jobs.ingest.learning.region_text import KeyPath, inline, node_at, plain
from gleanery.jobs.mending import Change
from gleanery.page.learning.next_page import find_next
from gleanery.page.learning.redesigns import CONVINCING, Finding, State
from gleanery.page.tree import is_data

MAX_CASES = 200  # records on which a field is compared
MAX_EXAMPLE_ROWS = 12


class Group(NamedTuple):
    """Places of the two nights within which records are paired: all pages of a kind, or one record."""

    old: Sequence[Context]
    new: Sequence[Context]


class Mender:
    """Mends the definition of the new night. `old` and `new` are each night's whole definition."""

    def __init__(self, old: Yaml, new: Yaml, root: EntityType) -> None:
        self._old, self._new, self._root = old, new, root
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self.edits: dict[KeyPath, Spec] = {}

    def mend_page(self, name: str, pages: Group) -> None:
        """Judge all values of one kind of page."""
        path: KeyPath = ("pages", name)
        groups = self._bind(path, [pages])
        for record in self._entries((*path, "record")):
            self._record(record, self._root, groups)
        for follow in self._entries((*path, "follow")):
            for target in self._keys(follow):
                for way in self._entries((*follow, target)):
                    self._way(way, groups)
        self._expect((*path, "expect"), groups[0])
        self._next((*path, "next"), groups[0])
        self._value((*path, "total"), [Group(groups[0].old[:1], groups[0].new[:1])], "int", may_vary=True)

    def _entries(self, path: KeyPath) -> Iterator[KeyPath]:
        if node := node_at(self._new, path):
            yield from (
                [(*path, at) for at in range(len(node.value))] if isinstance(node.value, list) else [path]
            )

    def _keys(self, path: KeyPath) -> list[str]:
        node = node_at(self._new, path)
        return list(node.lowercase_mapping()) if node and isinstance(node.value, dict) else []

    def _specs(self, path: KeyPath) -> tuple[Spec, Spec] | None:
        """Return the value at a path on the old night and now, or None if the definition now has none."""
        if (new := node_at(self._new, path)) is None:
            return None
        return plain(node_at(self._old, path) or new), self.edits.get(path, plain(new))

    def _record(self, path: KeyPath, entity: EntityType, groups: list[Group]) -> None:
        groups = self._repeat(path, groups)
        for name, field in entity.fields.items():
            self._value((*path, name), groups, field.type)
        records = [Group([old], [new]) for old, new in _pairs(groups)]
        for name, child in entity.children.items():
            for entry in self._entries((*path, name)):
                self._record(entry, child, records or groups)

    def _way(self, path: KeyPath, groups: list[Group]) -> None:
        groups = self._repeat(path, groups)
        click = (*path, "click") if self._keys(path) else path
        if (specs := self._specs(click)) is None:
            return
        has_rows = "each" in self._keys(path)
        pairs = _pairs(groups) if has_rows else []
        known = [(now, urls) for then, now in pairs if len(urls := list_pages.addresses(specs[0], then)) == 1]
        kept = sum(list_pages.addresses(specs[1], now) == urls for now, urls in known)
        same, agreed = list_pages.link_to(known)
        if 2 * kept <= len(known) < 2 * agreed:
            doubt = "" if agreed >= CONVINCING * len(known) else "too few of the old addresses came back"
            self._report(click, same, Finding(State.MENDED, None, len(known), agreed, doubt=doubt), "row")
        elif _has_stopped(specs, groups):
            rows = [place for group in groups for place in group.new]
            link = list_pages.link_in(rows) if has_rows else None
            self._report(
                click, link, Finding(State.UNSURE, None, len(rows), doubt="the link was not followed")
            )

    def _repeat(self, path: KeyPath, groups: list[Group]) -> list[Group]:
        """Return the places that a record's or a link's `each`, `let` and `when` admit."""
        if self._specs(each := (*path, "each")):
            self._rows(each, groups)
            old, new = self._specs(each) or (None, None)
            is_section = node_at(self._new, (*path, "section"))
            sections = bool(is_section and is_section.boolean())
            groups = [Group(_all_rows(old, g.old, sections), _all_rows(new, g.new, sections)) for g in groups]
        groups = self._bind(path, groups)
        if (specs := self._specs(when := (*path, "when"))) is None:
            return groups
        if _has_stopped(specs, groups):
            self._report(when, None, Finding(State.LOST, None, sum(len(group.old) for group in groups)))
        return [
            Group(*([p for p in side if _holds(s, p)] for s, side in zip(specs, g, strict=True)))
            for g in groups
        ]

    def _bind(self, path: KeyPath, groups: list[Group]) -> list[Group]:
        let = node_at(self._new, (*path, "let"))
        for name in let.mapping() if let else ():
            self._value(at := (*path, "let", name.lower()), groups, "text", may_vary=True)
            if specs := self._specs(at):
                groups = [
                    Group(
                        *([_bound(p, name, spec) for p in side] for spec, side in zip(specs, g, strict=True))
                    )
                    for g in groups
                ]
        return groups

    def _rows(self, path: KeyPath, groups: list[Group]) -> None:
        """Learn an `each` again if it found rows and now finds next to none."""
        specs = self._specs(path)
        if not specs or not _has_stopped(specs, groups):
            return
        known = [(rows, group.new) for group in groups if (rows := _all_rows(specs[0], group.old))]
        places = [place for _, new in known for place in new][: finders.MAX_SOURCES]

        def agreed(spec: Spec) -> tuple[int, int]:
            pairs = [both for rows, new in known for both in pair(rows, _all_rows(spec, new))]
            return len(pairs), sum(_under(specs[0], old) == _under(spec, new) for old, new in pairs)

        options = finders.distinct(
            spec for place in places for table in finders.tables(place) for spec in table
        )
        if not any(agreed(spec)[0] for spec in options):
            cases = (
                Case(new[0], list(row.node.stripped_strings)) for rows, new in known if new for row in rows
            )
            options = finders.rows_by_xpath(list(cases)[:MAX_EXAMPLE_ROWS])
        # A list that the old pages had too is another list, such as that of earlier charges.
        rows_before = {row.node for rows, _ in known for row in rows}
        olds = [place for group in groups for place in group.old]

        def is_another(spec: Spec) -> bool:
            theirs = _all_rows(spec, olds)
            return bool(theirs) and not any(row.node in rows_before for row in theirs)

        fresh = [spec for spec in options if not is_another(spec) and agreed(spec)[0]]
        best = max(fresh or options, key=agreed, default=None)
        found = agreed(best)[0] if best else 0
        if not found or (not fresh and isinstance(best, dict)):
            self._report(path, None, Finding(State.LOST, None, sum(len(rows) for rows, _ in known)), "row")
            return
        compared = sum(min(len(rows), len(_all_rows(best, new)) or len(rows)) for rows, new in known)
        doubt = "too few of the old rows came back" if found < max(compared / 2, 2) else ""
        doubt = doubt if fresh else "the old pages had this too, so it may be another list"
        self._report(path, best, Finding(State.MENDED, None, compared, found, doubt=doubt), "row")

    def _value(self, path: KeyPath, groups: list[Group], kind: str, *, may_vary: bool = False) -> None:
        """Learn a value again if it is now mostly empty or, unless it `may_vary`, gives other texts."""
        if (specs := self._specs(path)) is None:
            return
        old, new = specs
        pairs, has_stopped = _pairs(groups), _has_stopped(specs, groups)
        cases = [Case(now, finders.texts(old, then)) for then, now in pairs]
        if not (known := [case for case in cases if case.wanted]) or (may_vary and not has_stopped):
            if has_stopped:
                self._report(path, None, Finding(State.LOST, None, sum(len(group.old) for group in groups)))
            return
        key = finders.comparer(known[0].context, kind)
        given = [finders.texts(new, case.context) for case in known]
        agreed = sum({*map(key, a)} == {*map(key, case.wanted)} for a, case in zip(given, known, strict=True))
        is_rare = len(known) < min(3, len(cases) / 2)
        if 2 * agreed > len(known) or (is_rare and agreed):
            return
        is_empty = 2 * sum(map(bool, given)) < len(known)
        if is_rare and is_empty and any(finders.texts(new, case.context) for case in cases):
            return  # It still works, and only other records have it now.
        shapers = {k: v for k, v in new.items() if k.lower() not in FINDERS} if isinstance(new, dict) else {}
        choice = finders.choose(cases, str(path[-1]), key, shapers)
        unit = "page" if pairs[0][1].node == pairs[0][1].tree.root else "row"
        if choice is None or choice.agreed <= (agreed if is_empty else len(known) / 2):
            if is_empty:
                self._report(path, None, Finding(State.LOST, None, len(known)), unit)
            return
        # What the old pages had too is another fact, which may only happen to agree.
        options = [choice.spec, *choice.rivals]
        fresh = [spec for spec in options if not any(finders.texts(spec, then) for then, _ in pairs)]
        best, *rivals = fresh or options
        changed = sum(bool(finders.texts(best, case.context)) for case in known) - choice.agreed
        doubt = ""
        if rivals:
            doubt = f"{inline(rivals[0])} fits as well"
        elif (is_empty or is_rare) and not fresh:
            doubt = "the old pages had this too, so it may be another fact"
        elif choice.agreed + changed < CONVINCING * len(known) or choice.agreed < max(
            len(known) * 0.6, 2 - may_vary
        ):
            doubt = "too few of the old values came back"
        self._report(path, best, Finding(State.MENDED, None, len(known), choice.agreed, changed, doubt), unit)

    def _expect(self, path: KeyPath, pages: Group) -> None:
        """Mend an `expect` only if the old rows or texts are there, since it may fail for a good reason."""
        if not (specs := self._specs(path)) or not _has_stopped(specs, [pages]):
            return
        for other, spec in list(self.edits.items()):
            if other[:2] == path[:2] and (node := node_at(self._new, other)) and plain(node) == specs[1]:
                change = next(change for change in self.changes if change.name == _name(other))
                self._report(path, spec, change.finding, change.unit)
                return
        if isinstance(specs[1], dict) and "rows" in specs[1]:
            self._rows(path, [pages])
        else:
            self._value(path, [pages], "text", may_vary=True)

    def _next(self, path: KeyPath, pages: Group) -> None:
        """Mend a `next` that finds nothing where a page shows such a link. A list may also have shrunk."""
        click = (*path, "click") if self._keys(path) else path
        specs, last = self._specs(click), pages.new[-1]
        if not specs or isinstance(specs[1], list) or is_data(last.node):
            return
        was_paged = any(_holds(specs[0], page) for page in pages.old)
        has_stopped = was_paged and not any(_holds(specs[1], page) for page in pages.new)
        if not has_stopped:
            return
        before = {url for page in pages.old for url in list_pages.addresses(specs[0], page)}
        if onward := find_next(last.tree.page):
            link = onward.selectors[0] if self._keys(path) else list_pages.as_link(onward.selectors[0])
            finding = Finding(
                State.UNSURE, None, 1, int(onward.url in before), doubt="the link was not followed"
            )
            self._report(click, link, finding)
        elif before & list_pages.addresses("//a", last):
            finding = Finding(State.UNSURE, None, 1, 1, doubt="the link was not followed")
            self._report(click, list_pages.link_by_words(last, before), finding)
        else:
            self.notes.append(
                f"{_name(click)} finds no link now. Check that the list has shrunk to one page."
            )

    def _report(self, path: KeyPath, spec: Spec | None, finding: Finding, unit: str = "page") -> None:
        state = State.LOST if spec is None else State.UNSURE if finding.doubt else State.MENDED
        before = inline((self._specs(path) or (None, None))[1])
        if spec is not None:
            self.edits[path] = spec
        after = "" if spec is None else inline(spec)
        self.changes.append(Change(_name(path), before, after, replace(finding, state=state), unit))


def _name(path: KeyPath) -> str:
    return ".".join(str(step + 1 if isinstance(step, int) else step) for step in path[1:])


def _pairs(groups: Sequence[Group]) -> list[tuple[Context, Context]]:
    """Return the places that show the same record on both nights. A group of one record is paired already."""
    found = ([(old[0], new[0])] if len(old) == len(new) == 1 else pair(old, new) for old, new in groups)
    return [both for pairs in found for both in pairs][:MAX_CASES]


def _holds(spec: Spec, place: Context) -> bool:
    return finders.value_in(spec, place).holds(place)


def _has_stopped(specs: tuple[Spec, Spec], groups: Sequence[Group]) -> bool:
    """Return whether a value held in many old places, and holds in less than half as many of the new."""
    old = [_holds(specs[0], place) for group in groups for place in group.old[:MAX_CASES]]
    new = [_holds(specs[1], place) for group in groups for place in group.new[:MAX_CASES]]
    return bool(new) and sum(old) >= min(3, len(old) / 2) and 2 * sum(new) * len(old) < sum(old) * len(new)


def _all_rows(spec: Spec, places: Sequence[Context], section: bool = False) -> list[Context]:
    return [row for place in places for row in finders.rows(spec, place, section=section)]


def _under(each: Spec, row: Context) -> list[str]:
    """Return a row's text under the heading by which it was found."""
    return finders.texts({"column": each["rows"]}, row) if isinstance(each, dict) and "rows" in each else []


def _bound(place: Context, name: str, spec: Spec) -> Context:
    return place.with_variables({name: finders.value_in(spec, place).find(place)})
