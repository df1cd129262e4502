"""What `label` finds in each layout, with each of its values filled and blank."""

import itertools

import pytest

from gleanery.page.document import Page
from gleanery.page.formats import readers
from gleanery.page.labels import label_lookup
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import Tree, text_of

FACTS = {"Name": "Ob Lum", "Housing Unit": "North", "Booked": "1/2/2020 10:30", "Status": "In custody"}


def read(tree, label):
    tree = Tree("", Page(tree)) if isinstance(tree, str) else tree
    found = label_lookup.values_of(tree, tree.root, [normalize_label(label)])
    return "|".join(filter(None, (text_of(one).strip() for one in found)))


def each(pair, around="{}"):
    """A layout that repeats one pair."""
    return lambda facts: around.format("".join(pair.format(*fact) for fact in facts.items()))


def apart(label, value, around, between=""):
    """A layout with all the labels first, and then all the values."""
    return lambda facts: around.format(
        between.join(map(label.format, facts)), between.join(map(value.format, facts.values()))
    )


def two_a_row(pair):
    def layout(facts):
        cells = [pair.format(*fact) for fact in facts.items()]
        return "<table><tr>{}{}<tr>{}{}</table>".format(*cells)

    return layout


TABLE, ROWS, CELLS = "<table>{}</table>", "<table><tr>{}<tr>{}</table>", "<table><tr><td>{}<td>{}</table>"
LAYOUTS = {
    "label and span": each("<li><label>{}</label> <span>{}</span></li>", "<ul>{}</ul>"),
    "label and text": each("<li><label>{}</label> {}</li>", "<ul>{}</ul>"),
    "labels in a run": each("<label>{}</label><span>{}</span>", "<div>{}</div>"),
    "labels as values": each("<div><label>{}:</label><label>{}</label></div>"),
    "dl": each("<dt>{}<dd>{}", "<dl>{}</dl>"),
    "dl with divs": each("<div><dt>{}<dd>{}</div>", "<dl>{}</dl>"),
    "th and td": each("<tr><th>{}<td>{}", TABLE),
    "td and td": each("<tr><td>{}<td>{}", TABLE),
    "colons": each("<tr><td>{}:<td>{}&nbsp;", TABLE),
    "a cell for the colon": each("<tr><td>{}<td>:<td>{}", TABLE),
    "a colon before the value": each("<tr><td>{}<td>: {}", TABLE),
    "a spacer cell": each("<tr><td>{}:<td width=5>&nbsp;<td>{}", TABLE),
    "bold cells": each("<tr><td><font><b>{}</b></font><td><font>{}</font>", TABLE),
    "bold values": each("<tr><td>{}:<td><b>{}</b>", TABLE),
    "all bold": each("<tr><td><b>{}:</b><td><b>{}</b>", TABLE),
    "a photo": each("<tr><td>{}:<td>{}", "<table><tr><td rowspan=5><img src=a><th colspan=2>Name{}</table>"),
    "wide values": each("<tr><th>{}<td colspan=3>{}", TABLE),
    "two th a row": two_a_row("<th>{}<td>{}"),
    "two plain a row": two_a_row("<td>{}<td>{}"),
    "two strong a row": two_a_row("<td><strong>{}</strong><td>{}"),
    "two styled a row": two_a_row("<td style='font-weight: 700'>{}<td>{}"),
    "two named a row": two_a_row("<td class=fieldLabel>{}<td>{}"),
    "two classed a row": two_a_row("<td class=c1>{}<td class=c2>{}"),
    "pairs in cells": two_a_row("<td><b>{}:</b> {}"),
    "plain pairs in cells": two_a_row("<td>{}: {}"),
    "pairs in rows": each("<tr><td>{}: {}", TABLE),
    "label over value in a cell": two_a_row("<td><b>{}</b><br>{}"),
    "label over value in rows": each("<tr><td><b>{}</b><tr><td>{}", TABLE),
    "columns": each("<div class=row><div class=col-4>{}</div><div class=col-8>{}</div></div>"),
    "equal columns": each("<div class=row><div class=col>{}</div><div class=col>{}</div></div>"),
    "bold columns": each("<div class='col fw-bold'>{}</div><div class=col>{}</div>", "<div>{}</div>"),
    "form groups": each("<div><div><label>{}</label></div><div><p>{}</p></div></div>"),
    "classed spans": each("<span class=a>{}</span><span class=b>{}</span>", "<p>{}</p>"),
    "plain spans": each("<p><span>{}</span> <span>{}</span></p>"),
    "icons": each("<p><i class=icon></i><b>{}</b><i class=icon></i> {}</p>"),
    "small headings": each("<h5>{}</h5><p>{}</p>", "<div>{}</div>"),
    "values as headings": each("<div><small>{}</small><h4>{}</h4></div>"),
    "lines": each("{}: {}<br>", "<p>{}</p>"),
    "bold lines": each("<b>{}:</b> {}<br>", "<p>{}</p>"),
    "bold lines without colons": each("<b>{}</b> {}<br>", "<p>{}</p>"),
    "a colon after the bold": each("<b>{}</b>: {}<br>", "<p>{}</p>"),
    "bold values in lines": each("{}: <b>{}</b><br>", "<p>{}</p>"),
    "paragraphs": each("<p>{}: {}</p>"),
    "bold paragraphs": each("<p><strong>{}:</strong> {}</p>"),
    "one bold line": each("<b>{}:</b> {} ", "<p>{}</p>"),
    "one line with gaps": each("{}: {} &nbsp; ", "<p>{}</p>"),
    "one line with bars": each("{}: {} | ", "<p>{}</p>"),
    "preformatted": each("{}: {}\n", "<pre>{}</pre>"),
    "inputs": each(
        "<label>{}</label><input type=hidden value=x><input readonly value='{}'>", "<form>{}</form>"
    ),
    "inputs in cells": each("<tr><td>{}<td><input type=TEXT value='{}'>", TABLE),
    "inputs in labels": each("<label>{} <input value='{}'></label>"),
    "text areas": each("<div><label>{}</label><textarea>{}</textarea></div>"),
    "nested tables": each("<tr><td><table><tr><td>{}:</table><td><table><tr><td>{}</table>", TABLE),
    "th headings": apart("<th>{}", "<td>{}", ROWS),
    "bold headings": apart("<td><b>{}</b>", "<td>{}", ROWS),
    "classed headings": apart("<td class=c1>{}", "<td class=c2>{}", ROWS),
    "plain headings": apart("<td>{}", "<td>{}", ROWS),
    "thead": apart("<td>{}", "<td>{}", "<table><thead><tr>{}<tbody><tr>{}</table>"),
    "headings over a rule": apart("<th>{}", "<td>{}", "<table><tr>{}<tr><td colspan=4><hr><tr>{}</table>"),
    "headings in divs": apart("<div><b>{}</b></div>", "<div>{}</div>", "<div>{}</div><div>{}</div>"),
    "stacks": apart("{}:", "{}", CELLS, "<br>"),
    "plain stacks": apart("{}", "{}", CELLS, "<br>"),
    "bold stacks": apart("<b>{}</b><br>", "{}<br>", CELLS),
    "stacks in one bold": apart("{}", "{}", "<table><tr><td><b>{}</b><td><font>{}</font></table>", "<br>\n"),
    "stacks in th": apart("{}", "{}", "<table><tr><th>{}<td>{}</table>", "<br>"),
    "stacks with blank lines": apart("{}:", "{}", CELLS, "<br><br>"),
    "stacks of divs": apart("<div>{}:</div>", "<div>{}</div>", CELLS),
    "stacks of paragraphs": apart("<p>{}:</p>", "<p>{}</p>", "<div>{}</div><div>{}</div>"),
    "stacks of rows": apart("<tr><td>{}:", "<tr><td>{}", CELLS.format(TABLE, TABLE)),
}
SURROUNDINGS = [
    "<h2>Details</h2>{}<h2>Charges</h2><p>Theft</p>",
    "<table><tr><td>Menu<td>{}<tr><td colspan=2>Printed tonight</table>",
]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_label_has_its_own_value_or_none(layout):
    cases = [
        *itertools.product([(), *itertools.combinations(FACTS, 1)], SURROUNDINGS),
        *itertools.product(itertools.combinations(FACTS, 2), ["{}"]),
    ]
    for blank, around in cases:
        facts = FACTS | dict.fromkeys(blank, "")
        tree = Tree("", Page(html := around.format(layout(facts))))
        assert {label: read(tree, label) for label in facts} == facts, html


@pytest.mark.parametrize(
    "html",
    [
        "<p><b>Home:</b></p><h3>Charges</h3><p>Theft</p>",
        "<p><b>Home:</b><br><b>Charges</b><br>Theft</p>",
        "<p>Home:<br><b>Charges</b><br>Theft</p>",
        "<p>Home:<br><br>Printed tonight</p>",
        "<p>Id: 7</p><p>Home:</p><p>Printed tonight</p>",
        "<p><b>Home:</b></p><p>Sex: F</p>",
        "<p><b>Home:</b> <b>Booking #</b> 12</p>",
        "<p>Home: Eye Color: Blue</p>",
        "<p>Home: FBI Number: 12</p>",
        "<p>Home: 1 Mill Lane City: Oxby</p>",
        "<p>Former Home: Oxby</p>",
        "<div><label>Home</label><span></span><div>Printed tonight</div></div>",
        "<div><label>Home</label><span hidden>Oxby</span><button>Edit</button></div>",
        "<div><b>Home:</b><hr>Printed tonight</div>",
        "<ul><li><a href=/>Home</a><li><a href=/a>About</a></ul>",
        "<h3>Home</h3><table><tr><td>Street<td>Mill Lane</table>",
        "<p><u>Home</u><br><u>Sex</u> F</p>",
        "<p><b>Home:</b> Sex: F</p>",
        "<p>Home: Theft - Petty Bond: $5</p>",
        "<div><div><span>Home</span></div><div><span>Sex</span><span>F</span></div></div>",
        "<div><label>Home</label><div class=section-title>Charges</div><div>Theft</div></div>",
        "<fieldset><legend>Home</legend><label>Street</label><span>Mill Lane</span></fieldset>",
        "<table><tr><td>Home:<td><b>Sex</b><td>F</table>",
        "<table><tr><td><b>Sex</b><td>F<tr><td><b>Home</b><td><b>Bond</b></table>",
        "<dl><dt>Home<dt>Sex<dd>F</dl>",
        "<table><tr><td>Home:<td>Sex:<td>F</table>",
        "<table><tr><td>Home:<tr><td>Sex:<td>F</table>",
        "<table><tr><th colspan=2>Home<tr><td>Street<td>Mill Lane</table>",
        "<table><tr><td><b>Home</b><td><b>Sex</b></table>",
        "<table><tr><th>Home<th>Sex<tr><td colspan=2>No records</table>",
        "<table><tr><th>Home<tr><td>No records found</table>",
        "<table><tr><th colspan=2>Home<th>Sex<tr><th>Street<th>Town<th><tr><td>Mill<td>Oxby<td>F</table>",
        "<table><tr><td>Page<td>Home<td>Sex<td>F</table>",
        "<table><tr><td>Home<td>Wing<td>Bunk<tr><td>Oxby<td>North<td>Top</table>",
        CELLS.format("Name:<br>Home:<br>Sex:", "Ob<br>F"),
        CELLS.format("Name:<br>Home:<br>Sex:<br>", "Ob<br>F<br>"),
        CELLS.format("Name:<br>Home:<br>Sex:", "Ob<br>Lum<br>Oxby<br>F"),
        CELLS.format("Home:<br>Sex:", "Name: Ob<br>Age: 3"),
        CELLS.format("Home<br>Wing", "Oxby<br>North"),
    ],
)
def test_a_blank_or_doubtful_value_is_not_borrowed(html):
    assert read(html, "Home") == ""


@pytest.mark.parametrize(
    ("html", "value"),
    [
        ("<table><tr><td><b>Note</b><td><b>Held</b><tr><td><b>Sex</b><td>F</table>", "Held"),
        ("<table><tr><td><b>Sex</b><td>F<tr><td><b>Note</b><td><b>Held</b></table>", "Held"),
        ("<table><tr><td><b>Note</b><td><b>$50</b></table>", "$50"),
        ("<table><tr><td>Note:<td>Held for:<tr><td>Sex:<td>F</table>", "Held for:"),
        ("<table><tr><td>Note:<td>DUI: Second<tr><td>Sex:<td>F</table>", "DUI: Second"),
        ("<table><tr><th>Note<td>Held for:</table>", "Held for:"),
        ("<table><tr><td>Kind<td>Note<tr><td>Note<td>Name</table>", "Name"),
        ("<table><tr><td>Kind:<td>Note<td>Note:<td>Note</table>", "Note"),
        (
            "<table><tr><td><b>Note</b><td><b>Pod</b><td><b>Sex</b><tr><td><b>Held</b><td>3C<td>F</table>",
            "Held",
        ),
        (
            "<table><tr><th rowspan=2>Note<th colspan=2>Name<tr><th>A<th>B<tr><td>Held<td>c<td>d</table>",
            "Held",
        ),
        ("<table><tr><th colspan=2>Name<th>Note<tr><td>Ob<td>Lum<td>Held</table>", "Held"),
        ("<table><tr><th>Id<th>Note<th>Sex<tr><th scope=row>7<td>Held<td>F</table>", "Held"),
        ("<table><tr><td rowspan=2>Note:<td>Held<tr><td>Moved<tr><td>Sex:<td>F</table>", "Held|Moved"),
        ("<table><tr><td colspan=2><b>Note</b><tr><td>Sex<td>F<tr><td>Note<td>Held</table>", "Held"),
        ("<table><tr><th>Field<th>Value<tr><td>Note<td>Held<tr><td>Sex<td>F</table>", "Held"),
        ("<table><tr><td>No<i>te</i>:<td>Held</table>", "Held"),
        ("<dl><dt>Note<dd>Held for:<dd><b>Sex</b><dt>Sex<dd>F</dl>", "Held for:|Sex"),
        ("<h2>Note</h2><p>See below</p><p><span>Note</span> <span>Held</span></p>", "Held"),
        ("<p><b>Note:</b> <b>Held</b><br><b>Sex:</b> F</p>", "Held"),
        ("<p><b>Note:</b> DUI: Second<br><b>Sex:</b> F</p>", "DUI: Second"),
        (
            "<p><b>Note:</b> Held <i>without</i> bond<br>since May<br><b>Sex:</b> F",
            "Held without bond\nsince May",
        ),
        ("<p><b>Note:</b><br>Held<br>Moved<br><b>Sex:</b> F</p>", "Held\nMoved"),
        ("<p><b>Note:</b> <span>Ob</span> <span>Lum</span> <a href=e>Edit</a></p>", "Ob Lum"),
        ("<p><label>Note</label><span class='label label-info'>Held</span></p>", "Held"),
        ("<p><label>Note</label><select><option>Out<option selected>Held</select></p>", "Held"),
        ("<p>Id: 7</p><p>Note:</p><ul><li>Held<li>Moved</ul>", "Held\nMoved"),
        ("<p>Note:</p><p>Held</p><p>Sex:</p><p>F</p>", "Held"),
        ("<p>Note: DUI: first offence</p>", "DUI: first offence"),
        ("<p>Note: see http://a.test/ at 10:30</p>", "see http://a.test/ at 10:30"),
        ("<p>Id: 7 Note: ROE, ANN Date of Birth: 1/2/80</p>", "ROE, ANN"),
        ("<p>Name: Ob Lum, Note: Held, Sex: F</p>", "Held"),
        ("<p>Note: Held Sex: Male</p>", "Held"),
        ("<p>Note: THEFT - PETTY Bond: $5</p>", "THEFT - PETTY"),
        ("<div><div><span>Note:</span> <a href=#help></a></div><div>Held</div></div>", "Held"),
        ("<table><tr style='font-weight:bold'><td>Note<td>Held<tr><td>Sex<td>F</table>", "Held"),
        (
            "<table><tr><td>#<td><b>Note</b><td><b>2020</b><td><b>A<br>B</b><tr><td>1<td>Held<td>2<td>3",
            "Held",
        ),
        ("<p>Note：保留</p>", "保留"),
        (CELLS.format("Id:<br>Note:<br><br>Sex:", "7<br>Held<br>Moved<br>F"), "Held\nMoved"),
        (CELLS.format("Id:<br>Note:<br>Sex:", "<b>7</b><br>Held for:<br>F<br><br>"), "Held for:"),
        ("<table><tr><td>Id:<br>Sex:<td>7<br>F<td>Age:<br>Note:<td>30<br>Held</table>", "Held"),
        ("<table><tr><td>Id<br>Note<td>:<br>:<td>7<br>Held</table>", "Held"),
    ],
)
def test_a_value_that_the_layout_makes_clear_is_read(html, value):
    assert read(html, "Note") == value


@pytest.mark.parametrize(
    ("html", "value", "is_unsure"),
    [
        ("<p>Id: 1<br>Home:<br>Booking # 2026-1<br>Sex: F</p>", "", False),
        ("<p><b>Home:</b></p><p>Bond Amount $500</p>", "", False),
        ("<div><b>Home:</b></div><div class=footer>Alder County</div>", "", False),
        ("<p>Id:<br>1<br>Home:<br>Page generated 1/9/2026</p>", "", False),
        ("<p>Id: 1<br>Home:<br>Oxby<br>Sex: F</p>", "", True),
        ("<p><b>Id:</b> 1<br><b>Home:</b><br><a href=/>Back to list</a></p>", "", True),
        ("<p><b>Id:</b> 1</p><p><b>Home:</b></p><p>Oxby</p>", "", True),
        ("<p><b>Home:</b></p><p>No warrants are on file for this person.</p>", "", True),
        ("<p>Id:<br>1<br>Home:<br>Unit #3<br>Sex:<br>F</p>", "Unit #3", False),
        ("<p><b>Id:</b> 1</p><p><b>Home:</b><br>Oxby</p>", "Oxby", False),
    ],
)
def test_the_line_under_a_label_is_its_value_only_if_other_labels_have_theirs_so(html, value, is_unsure):
    tree = Tree("", Page(html))
    gap = "nothing shows whether 'Home' is blank or has its value under it"
    assert (read(tree, "Home"), tree.gaps) == (value, [gap] * is_unsure)


@pytest.mark.parametrize(
    ("html", "value"),
    [
        (
            "<input id=a value=Roe><label for=a>Last</label><input id=b value=Ann><label for=b>First</label>",
            "Roe",
        ),
        ("<input id=a><label for=a>Last</label><input id=b value=Ann><label for=b>First</label>", ""),
        ("<div><input id=a value=Roe><label for=a><b>Last:</b></label></div>", "Roe"),
        ("<table><tr><td><input id=a value=Roe><td><label for=a>Last</label><td>Ann</table>", "Roe"),
        ("<label>Last</label><input id=b value=Ann><label for=b>First</label>", ""),
        ("<label for=gone>Last</label> <span>Roe</span>", "Roe"),
        ("<label for=a>First</label><input id=a value=Ann><label for=a>Last</label><input value=Roe>", "Roe"),
    ],
)
def test_a_label_that_names_its_field_reads_that_field(html, value):
    assert read(html, "Last") == value


def test_a_text_file_is_read_line_by_line():
    tree = Tree("", Page(""))
    tree.root = readers.embed(
        tree, "Roster\r\nName: Ob Lum   Sex: F\r\nHome:\r\nAge: 30\r\n\r\nEnd", "text", ""
    )
    assert [read(tree, label) for label in ("Name", "Sex", "Home", "Age")] == ["Ob Lum", "F", "", "30"]


def test_a_value_keeps_its_element_so_that_its_link_can_be_read():
    tree = Tree("", Page("<p><b>Sheet:</b> <a href=/a>open</a><br><b>Photo:</b> <img src=/b></p>"))
    (link,), (photo,) = (label_lookup.values_of(tree, tree.root, [label]) for label in ("sheet", "photo"))
    assert (link.attr("href"), photo.attr("src")) == ("/a", "/b")
