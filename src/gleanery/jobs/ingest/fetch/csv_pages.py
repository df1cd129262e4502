"""The reading of a CSV file in parts, so that a whole register never lies in memory as one tree.

That is possible if the definition reads each row by itself. If its fields are plain columns, most parts
need no tree at all.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import PageSpec, RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Value
from gleanery.jobs.ingest.fetch import drafts, navigation, packed_drafts, row_locality
from gleanery.jobs.ingest.fetch.page_reader import MATCHED, RECORDS, PageReader, unexpected
from gleanery.jobs.ingest.fetch.row_locality import is_plain
from gleanery.jobs.ingest.phases import Phases
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request
from gleanery.page.document import Page
from gleanery.page.formats import readers
from gleanery.page.formats.csv_file import CsvFile
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import MAX_KEY, Tree, storable

PART = 1000  # rows
_MAX_UNTOUCHED = 100_000


def is_read_in_parts(region: Region, page: PageSpec, request: Request, capture: Capture) -> bool:
    """Return whether a reply is CSV, and all that its page does is to read a record from each row."""
    needs_whole = (
        *(page.let, page.total, page.capped, page.follows, page.next, page.expired or region.expired),
        page.expect and not is_plain(page.expect, "rows"),
        request.context.keys() & {"number", "capped"},  # it is compared with the pages before it
    )
    if any(needs_whole) or len(page.records) != 1:
        return False
    (spec,) = page.records
    has_rows = is_plain(spec.repeat.each, "rows") and not spec.repeat.section
    return has_rows and row_locality.stays_in_row(spec) and readers.is_csv(capture, page.format)


def is_quick(region: Region, page: PageSpec, request: Request, capture: Capture) -> bool:
    """Return whether a reply is read as plain columns."""
    try:
        return is_read_in_parts(region, page, request, capture) and row_locality.has_plain_columns(
            page.records[0]
        )
    except ContentError:
        return False


def read(region: Region, page: PageSpec, request: Request, capture: Capture, phases: Phases) -> Outcome:
    """Return the items of a reply that `is_read_in_parts`. Raises ContentError."""

    def report(done: int, total: int) -> None:
        phases.report("checking" if total else "parsing", done, total)

    file, (spec,) = readers.read_csv(capture, page.encoding, report), page.records

    def tree_of(indexes: range) -> Tree:
        tree = Tree(capture.id, Page("", capture.url))
        tree.root = file.embed(tree, capture.id, indexes)
        return tree

    def context_of(indexes: range) -> Context:
        return navigation.context_of(
            region, tree_of(indexes), capture.time, capture.head.status, request.context
        )

    if page.expect and not any(page.expect.holds(context_of(part)) for part, _ in file.parts(10)):
        raise unexpected(page, "page")
    columns = (
        _Columns(region, spec, file, context_of(range(0))) if row_locality.has_plain_columns(spec) else None
    )
    items, matched, rest = list[Item](), set[str](), replace(page, expect=None)
    for indexes, rows in file.parts(PART):
        phases.report("reading", indexes.start, len(file))
        if columns and columns.fit(rows) and file.are_records(indexes):
            if lines := columns.lines(rows, context_of(range(0)), matched):
                items.append(Item(RECORDS, packed_drafts.of_lines(lines, columns.template)))
            continue
        for item in PageReader(region, rest, request, capture, None, None, tree_of(indexes)).outcome().items:
            if item.kind == MATCHED:
                matched.update(item.data["fields"])
            elif item.kind == RECORDS:
                lines = [packed_drafts.line_of(draft, capture.id) for draft in item.data["records"]]
                items.append(Item(RECORDS, packed_drafts.of_lines(lines)))
            else:
                items.append(item)
    return Outcome(items=[*items, Item(MATCHED, {"page": page.name, "fields": sorted(matched)})])


class _Columns:
    """The columns of one file that a record's fields name."""

    def __init__(self, region: Region, spec: RecordSpec, file: CsvFile, context: Context) -> None:
        self._region, self._tested = region, row_locality.fields_that_rules_test(region)
        self._headings = [normalize_label(storable(heading)) for heading in file.headings]
        self._context = context
        self._labels: list[str] = []  # of the fields that have a column, like `booking.booking_id`
        self._numbers: list[int] = []  # of their columns
        self._is_decisive: list[bool] = []  # whether a rule or an enum's pattern looks at each field's text
        self._untouched: set[tuple[object, ...]] = set()  # what was decisive in rows to which no rule applied
        assert spec.repeat.each
        self._is_usable = bool(self._find(spec.repeat.each)) and max(map(len, file.headings)) <= MAX_KEY
        self.template = self._add(spec)

    def fit(self, rows: Sequence[Sequence[str]]) -> bool:
        """Return whether each of these rows has one cell for each field that has a column."""
        is_usable = self._is_usable and bool(self._numbers and rows)
        return is_usable and min(map(len, rows)) >= len(self._headings)

    def lines(self, rows: Sequence[Sequence[str]], context: Context, matched: set[str]) -> list[str]:
        """Return the lines with the drafts of these rows, and add the fields that they fill to `matched`."""
        columns = [_tidied(list(map(operator.itemgetter(number), rows))) for number in self._numbers]
        matched.update(label for label, texts in zip(self._labels, columns, strict=True) if any(texts))
        # Of other fields, a rule can only tell that their entity is there.
        decisive = (
            texts if is_decisive else map(bool, texts)
            for texts, is_decisive in zip(columns, self._is_decisive, strict=True)
        )
        if len(self._untouched) > _MAX_UNTOUCHED:
            self._untouched.clear()
        return [
            "\t".join(texts) if case in self._untouched else self._after_rules(texts, case, context)
            for texts, case in zip(zip(*columns, strict=True), zip(*decisive, strict=True), strict=True)
            if any(texts)
        ]

    def _after_rules(self, texts: Sequence[str], case: tuple[object, ...], context: Context) -> str:
        draft = packed_drafts.filled(self.template, texts, context.tree.capture)
        if drafts.apply_rules(draft, self._region, context):
            return packed_drafts.line_of(draft, context.tree.capture)
        self._untouched.add(case)
        return "\t".join(texts)

    def _add(self, spec: RecordSpec) -> Json:
        fields = {}
        for name, value in spec.fields.items():
            numbers = self._find(value)
            self._is_usable &= len(numbers) < 2  # several texts make a list, or a fault
            if numbers:
                fields[name] = len(self._numbers)
                self._numbers.append(numbers[0])
                self._labels.append(f"{spec.type.name}.{name}")
                enum = self._region.conventions.enums.get(spec.type.fields[name].type)
                self._is_decisive.append(name in self._tested or bool(enum and enum.patterns))
        return {
            "fields": fields,
            "children": [[child.type.name, self._add(child)] for child in spec.children],
        }

    def _find(self, value: Value) -> list[int]:
        labels = value.wanted_labels(self._context)
        return [number for number, heading in enumerate(self._headings) if heading in labels]


def _tidied(texts: list[str]) -> list[str]:
    """Return stripped texts as a tree would give them: storable, and on one line with single spaces."""
    whole = "".join(texts)
    if whole.isprintable() and "  " not in whole:
        return texts
    return [" ".join(storable(text).split()) for text in texts]
