"""Choose the rows of a table that are records."""

import itertools
import re
from collections.abc import Iterator

from gleanery.inputs.cell_texts import is_total_caption
from gleanery.inputs.totals import UNSURE_RECORD, Verdict, judge_rows
from gleanery.page.document import Element
from gleanery.page.labels.label_signs import look_of, reads_as_data, reads_as_field, signs_of
from gleanery.page.tables.footer_rows import is_empty_note, is_pager
from gleanery.page.tables.html_grid import MAX_COLUMNS, Grid, cells_of, span
from gleanery.page.tree import PLACE, Tree, is_blank

_TOTAL_CLASS = re.compile(r"(?i)total|summary|footer")


def records_under(tree: Tree, grid: Grid, label: str) -> list[Element]:
    """Return the rows under a heading, without totals, footers, notes, pagers and other headings."""
    starts = [heading.row for heading in grid.headings(label)]
    # Headings are repeated on long tables, and a total at the end covers all of the parts.
    places = [
        (start, place)
        for start, end in itertools.pairwise([*starts, len(grid.rows)])
        for place in _body(grid, start, end)
    ]
    if not places:
        return []
    emphasised = {n for n, (start, place) in enumerate(places) if _stands_out(grid, place, start)}
    verdicts = judge_rows(grid.texts(starts[0]), [grid.texts(place) for _, place in places], emphasised)
    judged = {place: verdict for (_, place), verdict in zip(places, verdicts, strict=True)}
    for place, verdict in judged.items():
        if verdict is Verdict.UNSURE:
            doubt_row(tree, grid.rows[place], f"table row {place + 1}")
    return [grid.rows[place] for place, verdict in judged.items() if verdict is not Verdict.NO_RECORD]


def doubt_row(tree: Tree, row: Element, place: str) -> None:
    """Note that a row may be no record. That counts once a text is taken from the row."""
    if row.attr(PLACE) is None:
        row.attrs[PLACE] = place
        tree.doubt([row], [f"{place}: {UNSURE_RECORD}"])


def _body(grid: Grid, start: int, end: int) -> Iterator[int]:
    """Yield the rows after the headings at `start` that are records or totals."""
    is_in_headings = True
    for place in range(start + 1, end):
        row = grid.rows[place]
        if is_blank(row) or row.matches("tfoot > *") or _is_note(grid, place, start):
            continue
        if not _has_other_headings(grid, place, start):
            is_in_headings = False
            yield place
        elif not (is_in_headings and _has_tiers(grid, start, place)):
            return


def _has_other_headings(grid: Grid, place: int, start: int) -> bool:
    """Return whether a row has headings, and is not a record or a total in bold."""
    row, texts = grid.rows[place], [text for text in grid.texts(place) if text]
    if len(cells_of(row)) < 2 or any(map(reads_as_data, texts)) or not grid.is_heading_row(row):
        return row.matches("thead > :not(:has(> td))")
    if any(map(is_total_caption, texts)) and len(texts) == 1:
        return False
    if all(cell.tag == "th" for cell in cells_of(row)):
        return True
    return _has_tiers(grid, start, place) or sum(map(reads_as_field, texts)) >= max(len(texts) / 2, 2)


def _has_tiers(grid: Grid, start: int, place: int) -> bool:
    """Return whether a row continues the headings above it, as First and Last do under Name."""
    spans = any(span(cell, "colspan") * span(cell, "rowspan") > 1 for cell in cells_of(grid.rows[start]))
    is_divided = (
        place == start + 1
        and spans
        and len(set(grid.slots[place].values())) > len(cells_of(grid.rows[start]))
    )
    return (
        is_divided
        or grid.rows[place].matches("thead > *")
        or grid.rows[place].select_one("select") is not None
    )


def _is_note(grid: Grid, place: int, start: int) -> bool:
    """Return whether a row is a title, a remark or a pager, and so has no cells under the headings."""
    row, headings = grid.rows[place], grid.slots[start]
    cells = list(dict.fromkeys(grid.slots[place].values()))  # with those that span down into it
    filled = [cell for cell in cells if grid.text(cell)]
    texts = [grid.text(cell) for cell in filled]
    width = len(set(headings.values()))
    if is_empty_note(texts) or (texts and is_pager(row, texts, is_short=len(cells) < width)):
        return True
    if not filled and all(cell.tag == "th" for cell in cells):  # boxes that filter the columns
        return True
    if len(cells) == 1 and cells[0].tag == "th" and cells[0].attr("scope") != "row":
        return True
    if len(filled) != 1 and len(cells) != 1:
        return False
    only = (filled or cells)[0]
    column = grid.origins[only].column
    covered = {headings.get(n) for n in range(column, column + min(span(only, "colspan"), MAX_COLUMNS))}
    is_alone = len(cells) == 1 or only.tag == "th" or (column > 0 and len(cells) == 2)
    return len(covered - {None}) > 1 and is_alone


def _stands_out(grid: Grid, place: int, start: int) -> bool:
    """Return whether a row's first filled cell is bold or spans headings, or the row is called a total."""
    row = grid.rows[place]
    first = next((cell for cell in cells_of(row) if grid.text(cell)), None)
    if first is None:
        return False
    column, headings = grid.origins[first].column, grid.slots[start]
    spans = headings.get(column) != headings.get(column + span(first, "colspan") - 1)
    is_named = _TOTAL_CLASS.search(row.attr("class") or "") is not None
    return spans or is_named or bool(signs_of(row).marks | look_of(first).marks)
