"""Telling a table of data from one that lays a page out, and putting its cells in their columns."""

from gleanery.model.errors import ContentError
from gleanery.page.document import Element
from gleanery.page.tables.html_grid import Grid, span

MAX_CELL = 1000  # characters. A table with a longer cell lays a page out, unless its columns have headings
MAX_SPAN = 50  # places for each cell, on average. So a table's cost stays in proportion to its markup

Rows = list[list[Element | None]]  # with None for a place that no cell starts in


def rows_of(table: Element) -> Rows | None:
    """Return a table's cells as a browser places them, or None if it only lays out other content."""
    if _is_layout(table) or _spans_too_much(table):
        return None
    try:
        grid = Grid(table)
    except ContentError:
        return None
    starts = sorted({column for _, column in grid.origins.values()})
    if len(grid.rows) < 2 or len(starts) < 2:
        return None
    long_cells = [cell for cell in grid.origins if len(cell.text.strip()) > MAX_CELL]
    if long_cells and (
        not has_headings(table) or any(cell.select_one("div, br, p + *") for cell in long_cells)
    ):
        return None
    columns = {start: number for number, start in enumerate(starts)}  # `colspan=99` adds no columns
    rows: Rows = [[] for _ in grid.rows]
    for row, start in grid.origins.values():
        rows[row] += [*[None] * (columns[start] - len(rows[row])), grid.slots[row][start]]
    is_footer = [row.matches("tfoot > *") for row in grid.rows]  # HTML 4 has it before the body
    return [rows[row] for row in sorted(range(len(rows)), key=is_footer.__getitem__)]


def has_headings(table: Element) -> bool:
    """Return whether a table's first row has headings for its columns."""
    first = table.select_one("tr")
    return first is not None and first.select_one("th + th") is not None


def _is_layout(table: Element) -> bool:
    if table.attr("role") == "presentation" or table.select_one("table, h1, form, article, td :is(h2, h3)"):
        return True
    listings = table.select("pre")  # One that has several lines would lose them in a cell.
    return bool(listings) and (
        not has_headings(table)
        or any("\n" in pre.text.strip() or pre.select_one("br, div") for pre in listings)
    )


def _spans_too_much(table: Element) -> bool:
    if not (spanning := table.select("[colspan], [rowspan]")):
        return False
    height = len(table.select("tr"))
    places = sum([span(cell, "colspan") * min(span(cell, "rowspan"), height) for cell in spanning])
    return places > MAX_SPAN * len(table.select("td, th"))
