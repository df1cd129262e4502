"""Find the value that a page prints for a label. When the layout leaves a doubt, there is no value.

A label is looked up by its words, and widened to the largest element that holds nothing else. Its value
is then in one of three places: below it in a row of headings, at the same height in the stack next to its
own stack of labels, or after it. `label_pairs` tells values from other labels. A label that names its field
with `for` needs none of this.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.labels import label_pairs, layout
from gleanery.page.labels.inline_labels import phrases
from gleanery.page.labels.label_pairs import Below, Series
from gleanery.page.labels.label_signs import MAX_LABEL_LENGTH, Mark, is_field_name
from gleanery.page.labels.layout import Part
from gleanery.page.tables import table_lookup
from gleanery.page.tables.footer_rows import is_empty_note
from gleanery.page.tables.html_grid import Grid
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import KEY, Match, Tree, is_data

_NEVER_LABELS = frozenset(("script", "style", "title", "option", "textarea"))
_MAY_BE_SPLIT = frozenset("b div dt font label span strong td th".split())
_MAX_PARTS = 400  # of one value, so that a page of many labels takes no quadratic time
_MAX_ICONS = 5  # beside one label

_Lines = list[list[Part]]
_Index = dict[str, dict[Node, str]]  # by its wording: each node that has a text, and its spelling there


def values_of(tree: Tree, node: Node, labels: Sequence[str]) -> list[Match]:
    """Return the values of the first of these normalized labels that occurs within a node."""
    index = _index(tree, node)
    label = next((label for label in labels if label in index), None)
    if label is None:
        return []
    keyed = [found for found in index[label] if isinstance(found, Element) and found.attr(KEY)]
    if keyed:
        return list(keyed)
    reader = _Reader(tree, node)
    places = dict.fromkeys(place for found in index[label] for place in reader.places(found, label))
    # A value may have a label's words, so only the places that look most like a label count.
    for _, equals in itertools.groupby(sorted(places, key=_rank, reverse=True), _rank):
        results = [values for place in equals if (values := reader.values(place)) is not None]
        if results:
            return list(itertools.chain.from_iterable(results))
    return []


def candidates(tree: Tree, node: Node) -> list[str]:
    """Return the texts within a node that may be labels or headings, for a hint."""
    return [next(iter(spellings.values())) for spellings in _index(tree, node).values()]


def _index(tree: Tree, context: Node) -> _Index:
    if ("labels", context) not in tree.memo:
        index: _Index = defaultdict(dict)
        for node, text in _short_texts(context):
            if label := normalize_label(text):
                index[label][node] = " ".join(text.split()).strip(": ")
        tree.memo["labels", context] = index
    cached: _Index = tree.memo["labels", context]
    return cached


def _short_texts(context: Node) -> Iterator[tuple[Node, str]]:
    for node in context.descendants:
        if isinstance(node, Element):
            if key := node.attr(KEY):
                yield node, key
            elif node.tag in _MAY_BE_SPLIT and 1 < len(node) < 8:  # like "Date of <i>birth</i>"
                texts = list(itertools.islice(node.stripped_strings, 8))
                if (
                    sum(map(bool, map(normalize_label, texts))) > 1
                    and len(text := " ".join(texts)) < MAX_LABEL_LENGTH
                ):
                    yield node, text
        elif isinstance(node, Text) and node.data.strip() and (parent := node.parent) is not None:
            if isinstance(parent, Element) and parent.tag in _NEVER_LABELS:
                continue
            has_lines = "\n" in node.data.strip() and layout.keeps_line_breaks(parent)
            for line in node.data.split("\n") if has_lines else [node.data]:
                found = phrases(line)
                for text, is_label in found:
                    if is_label or (len(found) == 1 and len(text.strip()) < MAX_LABEL_LENGTH):
                        yield node, text


def _targets(tree: Tree, context: Node) -> dict[str, Element]:
    """Return the elements that labels name with `for`, by id. An id that is used twice proves nothing."""
    if ("targets", context) not in tree.memo:
        named = Counter(label.attr("for") for label in context.select("label[for]"))
        candidates = (
            [element for element in context.select("[id]") if named[element.attr("id")] == 1] if named else []
        )
        ids = Counter(element.attr("id") for element in candidates)
        tree.memo["targets", context] = {
            element.attr("id"): element for element in candidates if ids[element.attr("id")] == 1
        }
    targets: dict[str, Element] = tree.memo["targets", context]
    return targets


def _rank(label: Part) -> int:
    """Return how much a text looks like a label: most with a colon, and least as a heading."""
    if label.has_colon:
        return 3
    return 0 if Mark.HEADING in label.marks else 2 if label.marks else 1


class _Reader:
    """Reads values within one node of a page."""

    def __init__(self, tree: Tree, context: Node) -> None:
        self.tree, self.context = tree, context
        self._stacks: dict[Node, dict[Part, list[Match]]] = {}
        self._series: dict[Node, Series] = {}

    def places(self, node: Node, label: str) -> Iterator[Part]:
        """Yield each occurrence of the label in a node, as the largest part that holds nothing else."""
        parts = layout.parts_from(self.tree, node)
        for part in parts:
            if normalize_label(part.text) == label and (
                part.tag or part.has_colon or len(parts) == 1 or part.line
            ):
                yield self._widened(part)

    def values(self, label: Part) -> list[Match] | None:
        """Return a label's values, or None if the text proves to be no label, but a value or a title."""
        if is_data(label.node):  # a pair such as {"Field": "Age", "Value": 30}
            return [part.node for part in itertools.islice(layout.after(self.tree, label), 1)]
        if (target := self._target(label)) is not None:
            return [target.value()]
        if label.tag == "dt":
            following = layout.after(self.tree, label)
            if descriptions := list(itertools.takewhile(lambda part: part.tag == "dd", following)):
                return [part.value() for part in descriptions]
        if label.tag in ("td", "th") and (table := label.node.closest("table")) is not None:
            grid = table_lookup.grid(self.tree, table)
            if label.container in grid.places:
                return self._in_table(label, grid)
        if (values := self._stack(label.container).get(label)) is not None:
            return values
        return None if self._is_itself_a_value(label) else self._after(label)

    def _target(self, label: Part) -> Part | None:
        """Return the visible field that a label names with `for`."""
        around = label.node if label.tag else label.container
        if not isinstance(around, Element) or not (targets := _targets(self.tree, self.context)):
            return None
        element = around.closest("label[for]") or (around.select_one("label[for]") if label.tag else None)
        target = targets.get(element.attr("for") or "") if element is not None else None
        if target is None or target in around.ancestors:
            return None
        return next(iter(layout.parts_from(self.tree, target)), None)

    def _widened(self, part: Part) -> Part:
        """Return the largest part around this one that shows nothing else, and has no place for its value."""
        while part.container != self.context and not is_data(part.node):
            if part.tag == "dt" or (part.tag in ("td", "th") and self._has_other_rows(part)):
                break
            siblings = layout.parts_of(self.tree, part.container)
            if len(siblings) > _MAX_ICONS or not (outer := layout.parts_from(self.tree, part.container)):
                break
            others = [other for other in siblings if other is not part and not other.is_decoration]
            if not all(other.is_blank for other in others):
                break
            is_all_label = outer[0].tag in ("td", "th", "dt") or outer[0].marks != part.marks
            if any(other.index > part.index for other in others) and not is_all_label:
                break
            part = outer[0]
        return part

    def _has_other_rows(self, cell: Part) -> bool:
        table = cell.node.closest("table")
        return table is not None and len(table_lookup.grid(self.tree, table).rows) > 1

    def _in_table(self, label: Part, grid: Grid) -> list[Match] | None:
        if len(layout.parts_of(self.tree, label.container)) == 1:
            return self._alone_in_row(label, grid)
        match self._series_of_row(label, grid):
            case Series.LABELS:
                return [part.value() for part in self._below(label, grid)]
            case Series.UNCLEAR:
                return []
            case _:
                return None if self._is_itself_a_value(label) else self._to_the_right(label, grid)

    def _alone_in_row(self, label: Part, grid: Grid) -> list[Match] | None:
        """Return the value of a row's only cell. It is a title unless the next row has one cell too."""
        for row in layout.parts_from(self.tree, label.container):
            if (values := self._stack(row.container).get(row)) is not None:
                return values  # a table of labels stands beside a table of values
        below = self._below(label, grid)
        if not below or len(layout.parts_of(self.tree, below[0].container)) > 1:
            return None
        if label_pairs.is_label(self.tree, below[0], label) or self._is_among_pairs(label, grid):
            return []
        return [below[0].value()]

    def _below(self, label: Part, grid: Grid) -> list[Part]:
        parts = (part for cell in grid.below(label.node) for part in layout.parts_from(self.tree, cell))
        return [
            part
            for part in parts
            if not grid.is_declared_heading_row(part.container)
            and not is_empty_note([part.text])
            and not (part.marks and (part.ends_in_colon or is_field_name(part.text)))
        ]

    def _to_the_right(self, label: Part, grid: Grid) -> list[Match]:
        first = layout.neighbour(self.tree, label, 1)
        if first and first.is_blank and grid.is_spacer(first.node):
            second, third = (layout.neighbour(self.tree, first, step) for step in (1, 2))
            if second and (third is None or third.is_blank or third.has_colon or third.marks):
                first = second
        if first is None or not label_pairs.is_value(self.tree, first, label):
            return []
        more = [part for cell in grid.also_beside(label.node) for part in layout.parts_from(self.tree, cell)]
        if more and layout.neighbour(self.tree, first, 1):  # it is the title of several pairs
            return []
        return [part.value() for part in (first, *more) if label_pairs.is_value(self.tree, part, label)]

    def _is_among_pairs(self, label: Part, grid: Grid) -> bool:
        """Return whether the row above a label has both a label and its value in one cell."""
        place = grid.places[label.container]
        above = layout.parts_of(self.tree, grid.rows[place - 1]) if place else []
        return len(above) == 1 and above[0].is_pair and above[0].look.style == label.look.style

    def _series_of_row(self, label: Part, grid: Grid) -> Series:
        row = label.container
        if row not in self._series:
            entries = self._entries(row)
            below = grid.row_below(row)
            if grid.is_declared_heading_row(row):
                self._series[row] = Series.LABELS
            elif below is None:
                self._series[row] = Series.PAIRS
            else:
                self._series[row] = label_pairs.series_of(self.tree, entries, self._entries(below))
        return self._series[row]

    def _entries(self, row: Node) -> list[Part | None]:
        return [None if part.is_blank else part for part in layout.parts_of(self.tree, row)]

    def _stack(self, container: Node) -> dict[Part, list[Match]]:
        """Return the values of each label if the container is a stack of labels, and otherwise nothing."""
        if container not in self._stacks:
            self._stacks[container] = self._read_stack(container)
        return self._stacks[container]

    def _read_stack(self, container: Node) -> dict[Part, list[Match]]:
        labels = layout.entries_of(self.tree, container)
        if len(labels) < 2 or any(sum(not part.is_blank for part in line) > 1 for line in labels):
            return {}
        if container == self.context or not (outer := layout.parts_from(self.tree, container)):
            return {}
        box = self._widened(outer[0])
        nearby = itertools.islice(layout.after(self.tree, box), 3)
        if (other := next(itertools.filterfalse(_is_divider, nearby), None)) is None or not other.tag:
            return {}
        values = layout.entries_of(self.tree, layout.innermost(self.tree, other.node))
        labels, values = _without_blank_ends(labels, values if len(values) > 1 else [[other]])
        entries = [_first_filled(line) for line in labels]
        series = label_pairs.series_of(self.tree, entries, [_first_filled(line) for line in values])
        if box.marks and not other.marks and _are_plain(entries):
            series = Series.LABELS  # the marks are around the whole stack
        if series is Series.PAIRS:
            return {}
        by_label: dict[Part, list[Match]] = {label: [] for label in entries if label}
        # With a line too few or too many, nothing shows which value is missing or runs over.
        if series is Series.LABELS and len(values) == len(entries):
            starts = [index for index, label in enumerate(entries) if label]
            ranges = itertools.pairwise([*starts, len(entries)])
            for label, (start, end) in zip(by_label, ranges, strict=True):
                # The lines beside blank lines of the stack continue the value.
                parts = [part for line in values[start:end] for part in line if not part.is_blank]
                by_label[label] = [layout.joined(parts)] if parts else []
        return by_label

    def _is_itself_a_value(self, part: Part) -> bool:
        """Return whether a text that has the words of a label stands where a value belongs."""
        if part.has_colon or part.tag in ("th", "dt"):
            return False
        previous = layout.neighbour(self.tree, part, -1)
        if part.tag == "dd":
            return True
        if previous is None or previous.is_blank or previous.is_pair or previous.line != part.line:
            return False
        if previous.has_colon or (previous.marks & ~Mark.HEADING):
            return not part.marks
        siblings = layout.parts_of(self.tree, part.container)
        alike = not part.marks and previous.look.style == part.look.style == siblings[0].look.style
        return alike and part.index % 2 == 1 and len(siblings) % 2 == 0 and not siblings[0].is_blank

    def _after(self, label: Part) -> list[Match]:
        """Return the box that follows a label, or else the text up to the next label or box."""
        value: list[Part] = []
        has_empty_place = False
        for part in itertools.islice(layout.after(self.tree, label), _MAX_PARTS):
            last_line = value[-1].line if value else label.line
            starts_below = bool(value) and value[0].line > label.line
            if part.is_decoration and (value or not part.has_address or not self._is_last(part, label)):
                continue
            if part.line > last_line + 1 and not starts_below:  # a blank line
                break
            if has_empty_place and not value and (part.is_box or part.line > label.line):
                break
            if part.control is not None and part.control.attr("id") in _targets(self.tree, self.context):
                break  # it is another label's field
            if not value and self._is_stray(part, label):
                break
            if not label_pairs.is_value(self.tree, part, label):
                break
            if part.is_box:
                is_table = part.tag in ("table", "dl") and part.node.select_one("td + td, dt") is not None
                return [layout.joined(value)] if value else [] if is_table else [part.value()]
            if part.is_blank and not part.has_address:
                has_empty_place = True
            elif value and all(earlier.tag for earlier in value) and _is_whole_value(value[-1], part):
                break
            else:
                value.append(part)
        return [layout.joined(value)] if value else []

    def _is_stray(self, part: Part, label: Part) -> bool:
        """Return whether a text under a label cannot be taken for its value, and report one that may be."""
        if (
            not part.text
            or not label_pairs.is_below(part, label)
            or label_pairs.is_label(self.tree, part, label)
        ):
            return False
        verdict = label_pairs.judge_below(self.tree, part, label)
        gap = f"nothing shows whether {label.text.rstrip(' :：')!r} is blank or has its value under it"
        if verdict is Below.UNCLEAR and gap not in self.tree.gaps:
            self.tree.gaps.append(gap)
        return verdict is not Below.VALUE

    def _is_last(self, part: Part, label: Part) -> bool:
        """Return whether nothing that could be the label's value follows a part."""
        following = layout.neighbour(self.tree, part, 1)
        return following is None or not label_pairs.is_value(self.tree, following, label)


def _is_whole_value(first: Part, following: Part) -> bool:
    """Return whether an element is a value by itself, and what follows it something else, like a link."""
    if not first.tag or (not following.tag and following.line == first.line and first.control is None):
        return False
    return following.line > first.line or following.tag != first.tag or first.tag in ("a", "input")


def _is_divider(part: Part) -> bool:
    """Return whether a part only separates two stacks: it has colons alone, or is an empty cell."""
    if part.is_blank:
        return part.tag == "td" and part.node.select_one("*") is None
    return bool(part.text) and not part.text.strip(": ")


def _without_blank_ends(labels: _Lines, values: _Lines) -> tuple[_Lines, _Lines]:
    """Return two stacks without the blank lines at their ends that stand for no label."""
    labels, values = list(labels), list(values)
    while labels and not labels[-1]:  # a <br> that ends the last line makes no line of its own
        labels.pop()
        if values and not values[-1]:
            values.pop()
    while len(values) > len(labels) and not _first_filled(values[-1]):
        values.pop()
    return labels, values


def _first_filled(line: Sequence[Part]) -> Part | None:
    return next((part for part in line if not part.is_blank), None)


def _are_plain(parts: Sequence[Part | None]) -> bool:
    filled = [part for part in parts if part]
    return len(filled) > 1 and not any(part.marks or part.has_colon for part in filled)
