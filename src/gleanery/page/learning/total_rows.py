"""The totals among a table's rows, and XPaths that leave them out on every page."""

import re
from collections.abc import Collection, Sequence

from gleanery.inputs.cell_texts import names_total
from gleanery.inputs.totals import Verdict, judge_rows
from gleanery.page.document import Element, Page
from gleanery.page.learning.candidate_paths import PathMaker
from gleanery.page.learning.headings import column_headings
from gleanery.page.learning.value_places import TextIndex
from gleanery.page.learning.xpath_steps import normalized, quoted
from gleanery.page.selectors.selector import XPathSelector
from gleanery.page.tables.html_grid import cells_of
from gleanery.page.tree import line_of

MAX_PATHS = 60


def doubtful_rows(rows: Sequence[Element]) -> dict[Element, Verdict]:
    """Return the rows of a table that are, or may be, totals or notes, with the verdict on each."""
    if not rows or any(row.tag != "tr" for row in rows):
        return {}
    texts = [[line_of(cell) for cell in cells_of(row)] for row in rows]
    bold = {n for n, row in enumerate(rows) if row.matches("[class*=total i], :has(b, strong, th)")}
    verdicts = judge_rows(column_headings(rows[0]), texts, bold)
    return {row: one for row, one in zip(rows, verdicts, strict=True) if one is not Verdict.RECORD}


def against_totals(rows: Sequence[Element], kept: Collection[Element] = ()) -> str:
    """Return XPath predicates that refuse the totals among some rows, but for those in `kept`.

    They go by a total's caption and not by its place, since another page may end with a record.
    """
    doubtful = doubtful_rows(rows)
    totals = [row for row in doubtful if doubtful[row] is Verdict.NO_RECORD and row not in kept]
    records = [row for row in rows if row not in totals]
    tests = []
    for cell in (cell for row in totals for cell in cells_of(row) if names_total(line_of(cell))):
        caption = normalized(cell.text)
        words = re.split(r"\d", caption)[0]
        start = f"starts-with(normalize-space(), {quoted(words)})"
        tests.append(f"*[normalize-space()={quoted(caption)}]" if words in (caption, "") else f"*[{start}]")
    safe = (test for test in dict.fromkeys(tests) if not any(row.xpath(test) for row in records))
    return "".join(f"[not({test})]" for test in safe)


def path_without_totals(page: Page, rows: Sequence[Element]) -> str | None:
    """Return an XPath for these rows less their totals, or None if they have none or no path fits."""
    if not (predicates := against_totals(rows)):
        return None
    wide = f"[*[{min(len(cells_of(row)) for row in rows)}]]"
    tests = ("", "[td]", f"[td]{wide}", "[position()>1]", f"[position()>1]{wide}")
    paths = sorted(set(PathMaker(TextIndex(page), page.root).by_names(rows[0])))[:MAX_PATHS]
    fitting = (
        path.xpath + test
        for path in paths
        for test in tests
        if XPathSelector(path.xpath + test).select(page, page.root) == list(rows)
    )
    return next((path + predicates for path in fitting), None)
