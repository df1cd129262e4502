"""Find rows and cells by their headings, in a page's tables or in data such as a CSV file."""

from collections.abc import Sequence
from typing import cast

from gleanery.page.document import Element, Node
from gleanery.page.labels.label_signs import normalize_label
from gleanery.page.tables.html_grid import Grid
from gleanery.page.tables.record_rows import records_under
from gleanery.page.tree import KEY, Tree, elements, is_data

__all__ = ["Grid", "column", "grid", "has_heading", "normalize_label", "rows"]


def grid(tree: Tree, table: Element) -> Grid:
    """Return a table's grid, which is worked out once for each page."""
    if ("grid", table) not in tree.memo:
        tree.memo["grid", table] = Grid(table)
    cached: Grid = tree.memo["grid", table]
    return cached


def column(tree: Tree, node: Node, labels: Sequence[str]) -> list[Element]:
    """Return a row's cell under one of these headings, or outside a row, the cells of all records."""
    node = tree.originals.get(node, node)
    if is_data(node):
        return _keyed(node, labels) or [cell for row in elements(node) for cell in _keyed(row, labels)]
    row = node.closest("tr") if isinstance(node, Element) else None
    if (
        row is not None
        and (table := row.closest("table")) is not None
        and row in (layout := grid(tree, table)).places
    ):
        for label in labels:
            if layout.headings(label):
                return layout.cell(row, label)
    return [
        cell
        for layout, label in _grids(tree, node, labels)
        for row in records_under(tree, layout, label)
        for cell in layout.cell(row, label)
    ]


def rows(tree: Tree, node: Node, labels: Sequence[str]) -> list[Element]:
    """Return the records of each table within a node that has one of these headings."""
    if is_data(node):
        return [row for row in elements(node) if _keyed(row, labels)]
    return [row for layout, label in _grids(tree, node, labels) for row in records_under(tree, layout, label)]


def has_heading(tree: Tree, node: Node, labels: Sequence[str]) -> bool:
    """Return whether a table within a node has one of these headings, even with no rows under it."""
    return bool(rows(tree, node, labels) if is_data(node) else _grids(tree, node, labels))


def _grids(tree: Tree, node: Node, labels: Sequence[str]) -> list[tuple[Grid, str]]:
    """Return the tables with such a heading. A plain cell counts only if no heading row has the words."""
    tables = cast(list[Element], node.xpath("descendant-or-self::table"))
    for label in labels:
        found = [layout for table in tables if (layout := grid(tree, table)).headings(label)]
        marked = [
            layout for layout in found if layout.is_heading_row(layout.rows[layout.headings(label)[0].row])
        ]
        if found:
            return [(layout, label) for layout in marked or found]
    return []


def _keyed(node: Node, labels: Sequence[str]) -> list[Element]:
    return [child for child in elements(node) if normalize_label(child.attr(KEY) or "") in labels]
