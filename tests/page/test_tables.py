"""Which rows of a table `rows` takes for records, and what `column` finds in them."""

import pytest

from gleanery.page.document import Page
from gleanery.page.tables import table_lookup
from gleanery.page.tree import Tree, line_of

HEADINGS = {
    "th": "<tr><th>Name<th>Kind<th>Bond",
    "bold": "<tr><td><b>Name</b><td><strong>Kind</strong><td style='font-weight:bold'>Bond",
    "plain": "<tr><td>Name<td>Kind<td>Bond",
}
FIRST, SECOND = "<tr><td>Ash<td>Cash<td>$5.00", "<tr><td>Elm<td>Surety<td>$1,000.00"


def names(rows):
    tree = Tree("", Page(f"<table>{rows}</table>"))
    found = table_lookup.rows(tree, tree.root, ["name"])
    return ["".join(map(line_of, table_lookup.column(tree, row, ["name"]))) for row in found]


@pytest.mark.parametrize(
    "row",
    [
        "<tr><td>Total<td><td>$1,005.00",
        "<tr><td>TOTAL:<td><td>$7",
        "<tr><td><td>Total<td>$5",
        "<tr><td>Total Bond<td><td>$7",
        "<tr><td><b>Total</b><td>2 charges<td>$7",
        "<tr><th>Total<th><th>$7",
        "<tr><th>Totals<th><th>",
        "<tr><td colspan=2>Total<td>$7",
        "<tr><td>Sub-total<td><td>$7",
        "<tr><td>Grand Total<td>-<td>USD 7",
        "<tr><td>Total for Ward 3<td><td>$7",
        "<tr><td>Total outstanding:<td><td>$7",
        "<tr><td>Total: $7<td><td>",
        "<tr><td>Total records: 2",
        "<tr><td>Prepared by:<td>J. Clerk<td>",
        "<tr><td>Summe<td><td>1.005,00 €",
        "<tr><td>Total général<td><td>1\xa0005,00 €",
        "<tr><td>Итого:<td><td>7",
        "<tr><td>合計<td><td>¥7",
        "<tr><td colspan=3>Bonds may change",
        "<tr><td><td colspan=2>Held for another county",
        "<tr><td>No records found.<td><td>",
        "<tr><td colspan=3><table><tr><td>1<td><a href=2>2</a></table>",
        "<tr><td><a href=1>Previous</a><td>Page 2 of 3<td><a href=3>Next</a>",
        "<tr><td>1 <a href=2>2</a> <a href=3>3</a>",
        "<tr><td><a href=2>Next</a>",
        "<tr><td>&nbsp;<td><td>",
        "<tr><td>NAME<td>KIND<td>BOND",
        "<tfoot><tr><td>Both<td>All<td>$7<tbody>",
    ],
)
def test_a_row_that_is_no_record_is_left_out_and_ends_nothing(row):
    for headings in HEADINGS.values():
        assert names(headings + FIRST + SECOND + row) == ["Ash", "Elm"]
        assert names(headings + FIRST + row + SECOND) == ["Ash", "Elm"]


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("<td>Total Wine<td>Cash<td>$1,005.00", "Total Wine"),
        ("<td>Total Wine<td><td>$7", "Total Wine"),
        ("<td><b>Total Wine</b><td><td>$7", "Total Wine"),
        ("<td>Total disregard for safety<td><td>", "Total disregard for safety"),
        ("<td>Total<td>Cash<td>$7", "Total"),
        ("<td>Oak<td>Total<td>$1,005.00", "Oak"),
        ("<td>Summa, Ob<td><td>$7", "Summa, Ob"),
        ("<td>No Insurance<td><td>", "No Insurance"),
        ("<td><a href=n>Next</a><td><td>7", "Next"),
        ("<td>Page<td><td>7", "Page"),
        ("<td><b>Oak</b><td><b>Cash</b><td><b>None</b>", "Oak"),
        ("<th>Oak<td>Cash<td>$7", "Oak"),
        ("<td>Oak<td colspan=2>Sealed", "Oak"),
        ("<td>Oak", "Oak"),
    ],
)
def test_a_record_is_kept_wherever_it_stands(row, name):
    for headings in HEADINGS.values():
        assert names(f"{headings}{FIRST}{SECOND}<tr>{row}") == ["Ash", "Elm", name]
        assert names(f"{headings}<tr>{row}{FIRST}{SECOND}") == [name, "Ash", "Elm"]
        assert names(f"{headings}<tr>{row}") == [name]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>Name<tr><td>Ash<tr><td>Total", ["Ash", "Total"]),
        ("<tr><th>Name<tr><td>Ash<tr><td>Total: 1", ["Ash"]),
        ("<tr><th>Name<tr><td>Ash<tr><td>Elm<tr><td>Count: 2", ["Ash", "Elm"]),
        (
            "<tr><th>Name<th>Value<tr><td>Age:<td>30<tr><td>Updated:<td>May<tr><td>Pod:<td>2",
            ["Age:", "Updated:", "Pod:"],
        ),
        ("<tr><td><b>Name</b><tr><td><b>Ash</b><tr><td><b>Total</b>", ["Ash", "Total"]),
        ("<tr><th>Name<tr><td>No charges on file", []),
        ("<tr><th>Name<th>Bond<tr><td>Total<td>$0.00", []),
        ("<tr><th>Name<th>Bond<tr><td>Ash<td>5<tr><td>Elm<td>6<tr><td>Total<td>11", ["Ash", "Elm"]),
        ("<tr><th>Name<th>Bond<tr><td>Ash<td>5<tr><td>Elm<td>6<tr><td><td><b>11</b>", ["Ash", "Elm"]),
        ("<tr><th>Name<th>Licence<tr><td>Ash<td>51<tr><td>Total<td>52", ["Ash", "Total"]),
        ("<tr><th>Name<th>Licence<tr><td>Total<td>1", ["Total"]),
        ("<tr><th>No<th>Name<tr><td>1<td>Ash<tr><td>2<td>Elm<tr><td>3<td>Total", ["Ash", "Elm", "Total"]),
        ("<tr><th>Name<th>A<th>B<tr><td rowspan=2>Ash<td>a<td>b<tr><td colspan=2>c", ["Ash", "Ash"]),
        ("<tr><th rowspan=2>Name<th colspan=2>Bond<tr><th>Kind<th>Sum<tr><td>Ash<td>a<td>5", ["Ash"]),
        ("<tr><th>Name<th>Bond<tr><th><input name=a><th><input name=b><tr><td>Ash<td>5", ["Ash"]),
        ("<tr><th>Name<th>Bond<tr><td>Ash<td>5<tr><th>Court<th>Day<tr><td>North<td>Friday", ["Ash"]),
        (f"{HEADINGS['bold']}{FIRST}<tr><td><b>Court</b><td><b>Date</b><tr><td>North<td>Friday", ["Ash"]),
        (f"<tr><td>Name<td>Ob Lum{HEADINGS['bold']}{FIRST}", ["Ash"]),
        (f"{HEADINGS['bold']}{FIRST}<tr><td><b>Kind</b><td><b>Name</b><tr><td>Cash<td>Elm", ["Ash", "Elm"]),
    ],
)
def test_small_and_uneven_tables(rows, expected):
    assert names(rows) == expected
