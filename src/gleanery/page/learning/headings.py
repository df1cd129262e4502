"""The headings of a table's columns."""

from typing import cast

from gleanery.model.errors import ContentError
from gleanery.page.document import Element
from gleanery.page.labels.label_signs import is_field_name
from gleanery.page.tables.html_grid import Grid, cells_of
from gleanery.page.tree import line_of

MAX_TITLE_ROWS = 4  # rows at a table's top that may hold its title and its headings


def heading_row(table: Element) -> Element | None:
    """Return the lowest row of headings at a table's top, or None if it has none."""
    rows = cast(list[Element], table.xpath("tr | */tr"))[: MAX_TITLE_ROWS + 1]
    wide = [row for row in rows if len(cells_of(row)) > 1]
    if declared := [row for row in wide if row.matches("thead > :has(th), :not(:has(td))")]:
        return declared[-1]
    if len(wide) > 1 and _looks_like_headings(wide[0]) and not _looks_like_headings(wide[1]):
        return wide[0]
    return None


def _looks_like_headings(row: Element) -> bool:
    cells = [cell for cell in cells_of(row) if cell.text.strip()]
    return bool(cells) and (
        row.matches("thead > *, [class*=head i]")
        or all(cell.matches("th, [class*=head i], :has(b, strong)") for cell in cells)
        or all(is_field_name(line_of(cell)) for cell in cells)
    )


def column_headings(row: Element) -> list[str]:
    """Return the heading above each cell of a row, or "" where it has none. Two tiers are joined."""
    table = row.closest("table")
    if table is None or (lowest := heading_row(table)) is None:
        return [""] * len(cells_of(row))
    try:
        grid = Grid(table)
    except ContentError:
        return [""] * len(cells_of(row))
    place = grid.places[lowest]
    tiers = [slots for slots in grid.slots[max(place - 1, 0) : place + 1] if len(set(slots.values())) > 1]
    columns = (grid.origins[cell].column for cell in cells_of(row))
    return [" ".join(dict.fromkeys(line_of(tier[at]) for tier in tiers if at in tier)) for at in columns]
