"""A page's main list or table, and a selector for its rows.

Elements that have the same tags above them, and share a class or a parent, may be the rows of a list. The
main list is the one with the most text in the most regular rows, outside the page's menus and margins.
"""

import functools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gleanery.page.document import Element, Page
from gleanery.page.learning import css_steps as css
from gleanery.page.learning.headings import heading_row
from gleanery.page.learning.row_parts import first_parts, parts_of
from gleanery.page.learning.row_selector import selector_for
from gleanery.page.tables.html_grid import cells_of
from gleanery.page.text.innertext import BLOCKS, is_seen
from gleanery.page.tree import elements, line_of

MAX_DEPTH = 60
MIN_LIKENESS = 0.4  # the share of its parts that a row has in common with the usual row
SAMPLED_ROWS = 30  # a longer list is judged by this many

_NO_ROWS = frozenset("br hr option select button input label svg img th dd b i em strong font span".split())
_MARGIN_TAGS = frozenset({"nav", "footer", "aside", "header", "select", "dialog"})
_MARGIN_NAMES = re.compile(
    r"\b(\w*nav|navbar|navigation|\w*menu|foot(er)?|side(bar)?|header|masthead|widget|breadcrumbs?|pagination|pager"
    r"|tags|\w*cloud|social|share|cookies?|related|filters?|facets?|dropdown|carousel|slider|slides|banner|modal"
    r"|contentinfo|complementary|consent|gdpr)\b"
)
_ADDITION_NAMES = re.compile(r"\b(comments?|commentlist|reviews?|similar|recommend\w*|upsell)\b")
_MARGIN_WEIGHT = 0.05
_MIN_DEFINITION = 40  # characters after a term, from which the terms are taken for a glossary


@dataclass(frozen=True, slots=True)
class Listing:
    """A list's rows and their CSS selector. `is_main` says whether the list is what the page is for."""

    rows: list[Element]
    selector: str
    is_main: bool


def find_list(page: Page, holding: Element | None = None) -> Listing | None:
    """Return the page's most prominent list, or None if it has only menus and prose.

    With `holding`, only the lists count in one of whose rows that element stands.
    """
    survey = _Survey(page)
    above = {holding, *holding.ancestors} if holding is not None else None
    groups = (rows for rows in survey.groups() if above is None or not above.isdisjoint(rows))
    scored = [(survey.score(rows), rows) for rows in groups]
    best = sorted((pair for pair in scored if pair[0] > 0), key=lambda pair: -pair[0])[:10]
    for _, rows in best:
        # A few odd rows, such as pinned posts, lower a group's score. They must not be left out for that.
        wider = [other for _, other in best if set(rows) <= set(other) and survey.are_like(other, rows)]
        found = max(wider, key=len, default=rows)
        if selector := selector_for(page, first_parts(found) or found):
            rows = page.root.select(selector)
            return Listing(rows, selector, survey.is_main(rows))
    return None


class _Survey:
    """The visible elements of a page, with the measures by which groups of them are compared."""

    def __init__(self, page: Page) -> None:
        self._top = page.root.select_one("body") or page.root.select_one("*")
        self.length = functools.cache(lambda element: len(line_of(element)))
        self._is_margin = functools.cache(self._is_named_as_margin)
        self._shape = functools.cache(_shape)
        self._headings = functools.cache(_heading_text)

    def groups(self) -> Iterator[list[Element]]:
        """Yield each set of like elements once, in the page's order."""
        alike: dict[object, list[Element]] = defaultdict(list)
        stack = [(self._top, "", 0)] if self._top is not None else []
        while stack:
            element, path, depth = stack.pop()
            if depth and element.tag not in _NO_ROWS:
                for key in dict.fromkeys(self._kinds(element)):
                    alike[path, key].append(element)
            if depth < MAX_DEPTH and element.tag != "svg":
                shown = [child for child in elements(element) if is_seen(child)]
                stack += [(child, f"{path}/{child.tag}", depth + 1) for child in reversed(shown)]
        for group in dict.fromkeys(map(tuple, alike.values())):
            if len(rows := _records(list(group))) > 1:
                yield rows

    def score(self, rows: list[Element]) -> float:
        """Return how much a group looks like the main list. It is 0 for what cannot be a list."""
        sample = rows[:: max(1, len(rows) // SAMPLED_ROWS)]
        if len({row.text for row in sample}) < max(2, len(sample) / 2) or _are_labelled_values(sample):
            return 0
        usual = self._usual_parts(sample)
        likeness = [self._likeness(row, usual) for row in sample]
        regularity = statistics.mean(likeness) * (0.8 if min(likeness) < MIN_LIKENESS else 1)
        is_linked = all(row.select_one("a[href]") is not None for row in sample) and rows[0].tag != "p"
        if re.fullmatch("p|h[1-6]", rows[0].tag) and len(usual) < 3 and not is_linked:  # prose
            return 0
        length = statistics.median_low(map(self.length, sample))
        score = min(len(rows), 60) ** 0.8 * min(length, 300) ** 0.6 * min(len(usual), 6) * regularity**2
        score *= 1 + min(len(rows), 1000) / 1000
        score *= 0.4 if len(rows) == 2 else 1
        score *= 1.5 if any(re.search(r"\bh[1-4]\b", part) for part in usual) else 1
        score *= 0.3 if rows[0].tag not in BLOCKS and len(usual) < 2 else 1  # words in a line, such as tags
        score *= 0.2 if all(map(_holds_a_list, sample[:-1][:3])) else 1
        in_margin = self._in_margin(rows[0])
        if in_margin and (len(usual) < 3 or rows[0].matches("li:has(li > a)")):
            return 0
        return float(score * (_MARGIN_WEIGHT if in_margin else 1))

    def are_like(self, others: list[Element], rows: list[Element]) -> bool:
        """Return whether each of the others that is not among the rows has about the same parts as they."""
        usual = self._usual_parts(rows[:SAMPLED_ROWS])
        return all(self._likeness(other, usual) >= MIN_LIKENESS for other in set(others) - set(rows))

    def _usual_parts(self, rows: list[Element]) -> set[str]:
        counts = Counter(part for row in rows for part in self._shape(row))
        return {part for part, times in counts.items() if times > len(rows) * 0.6}

    def _likeness(self, row: Element, usual: set[str]) -> float:
        return len(self._shape(row) & usual) / (len(self._shape(row) | usual) or 1)

    def is_main(self, rows: list[Element]) -> bool:
        """Return whether a list is more than an addition to its page, as are an article's comments."""
        if len(rows) < 5 and any(self._likeness(row, self._usual_parts(rows)) < MIN_LIKENESS for row in rows):
            return False  # the sections of a page
        if self._in_margin(rows[0]):
            return len(rows) >= 10 and len(self._shape(rows[0])) > 2
        later = [sum(map(self.length, parts)) for parts in parts_of(rows).values()]
        if later and statistics.median(later) < _MIN_DEFINITION and rows[0].select_one("a[href]") is None:
            later = []  # labels and their values
        share = (sum(map(self.length, rows)) + sum(later)) / self._content_length()
        if any(_ADDITION_NAMES.search(css.names_of(one)) for one in (rows[0], *css.ancestors(rows[0])[:3])):
            return share > 0.8
        if rows[0].tag == "tr" and len(rows) >= 8 and self._headings(rows[0].closest("table")):
            return share > 0.1
        return share > (0.6 if len(rows) < 4 else 0.25)

    def _kinds(self, element: Element) -> list[object]:
        """Return the keys that an element shares with the other rows of its list, if it is a row."""
        parent = element.parent
        assert isinstance(parent, Element)
        keys: list[object] = [parent, *css.named_steps(element), tuple(css.named_steps(parent)[:1]) or parent]
        if element.tag == "tr" and (headings := self._headings(element.closest("table"))):
            keys.append(headings)  # A long table may be cut into several, each with the same headings.
        return keys

    def _in_margin(self, row: Element) -> bool:
        return any(map(self._is_margin, (row, *css.ancestors(row))))

    def _content_length(self) -> int:
        """Return the length of the page's text outside its margins, or 1 if it has none."""
        if self._top is None:
            return 1
        length, stack = self.length(self._top), elements(self._top)
        while stack:
            if is_seen(element := stack.pop()):
                if self._is_margin(element):
                    length -= self.length(element)
                else:
                    stack += elements(element)
        return max(length, 1)

    def _is_named_as_margin(self, element: Element) -> bool:
        if element.tag in ("body", "html") or element.select_one("main, [role=main]") is not None:
            return False
        if element.tag in _MARGIN_TAGS or element.attr("role") in ("dialog", "alertdialog"):
            return True
        # A wrapper of the whole page may have a class such as "has-sidebar".
        is_named = _MARGIN_NAMES.search(f"{css.names_of(element)} {element.attr('role') or ''}")
        is_row = element.tag == "article" or element.has_class("hentry")  # whose classes name its tags
        if not is_named or is_row:
            return False
        return element.tag == "ul" or self.length(element) < 0.6 * self.length(self._top)


def _heading_text(table: Element | None) -> str:
    headings = heading_row(table) if table is not None else None
    return line_of(headings) if headings is not None else ""


def _records(group: list[Element]) -> list[Element]:
    """Return a group without its blank rows and, in a table, without headings and rows that span it."""
    rows = [row for row in group if row.text.strip()] if len(group) > 1 else []
    if not rows or rows[0].tag != "tr":
        return rows
    headings = {heading_row(table) for table in {row.closest("table") for row in rows} if table is not None}
    rows = [row for row in rows if row not in headings and not row.matches("thead > *, tfoot > *")]
    width = statistics.mode([len(cells_of(row)) for row in rows] or [0])
    return [row for row in rows if len(cells_of(row)) > width / 2 and row.select_one("td") is not None]


def _shape(row: Element) -> frozenset[str]:
    """Return a name for each kind of place in a row that holds a text or a picture."""
    parts = set()
    for element in (row, *row.select("*")[:150]):
        if element.tag == "img" or css.own_text(element):
            parent = element.parent
            outer = parent.tag if isinstance(parent, Element) and row not in (element, parent) else ""
            inner = css.position(element) if element.tag == "td" else element.tag
            parts.add(f"{outer} {inner} {css.classes(element)[:1]}" if element != row else "")
    return frozenset(parts)


def _holds_a_list(row: Element) -> bool:
    """Return whether most of a row's text is in like blocks side by side, as in a line of a grid."""
    series: dict[object, list[Element]] = defaultdict(list)
    for block in row.select("li, tr, article, div[class]")[:200]:
        if len(block.select("*")) > 2:
            series[block.parent, block.tag, *css.all_classes(block)[:1]].append(block)
    return any(
        len(blocks) > 1
        and sum(len(line_of(block)) for block in blocks) > 0.7 * len(line_of(row))
        and len(_shape(blocks[0]) & _shape(blocks[1])) > 0.6 * len(_shape(blocks[0]) | _shape(blocks[1]))
        for blocks in series.values()
    )


def _are_labelled_values(rows: list[Element]) -> bool:
    """Return whether rows are the facts about one thing, each with a label of its own."""
    if all(row.tag == "tr" and len(cells_of(row)) == 2 for row in rows):
        table = rows[0].closest("table")
        if table is not None and heading_row(table) is None and not all(row.select("a") for row in rows):
            return True
    labels = {label[0] for row in rows if (label := re.match(r"\s*[^\d:]{2,30}:\s", row.text))}
    return len(labels) > 0.7 * len(rows) or all(
        len(row.select("dt, label")) == 1 == len(elements(row)) - 1 for row in rows
    )
