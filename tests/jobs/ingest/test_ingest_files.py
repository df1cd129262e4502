"""Spreadsheets and PDFs are read as rows and labels, and what is not certain is said."""

import csv
import io
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pypdf
import pytest
from fakeweb import reply
from ingesting import URL, night, pick, region, start, table, workbook, write
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import load
from gleanery.jobs.ingest.fetch import drafts, navigation
from gleanery.model.capture import Capture, Head
from gleanery.model.errors import ContentError
from gleanery.model.request import Request
from gleanery.page.formats import binary_files, readers
from gleanery.page.formats.spreadsheets import markup
from gleanery.page.tables import table_lookup
from gleanery.page.tree import elements, line_of

HEADINGS = ["Permit", "Holder", "Work", "Fee"]
WORKS = ["Roof", "", "New windows for the garage and a fence at the rear of the shed", "Pool"]
PERMITS = [
    [f"P-{n}", f"Oak, {'Ann Bo Cy'.split()[n % 3]}", WORKS[n % 4], f"{n**3:,}.00"] for n in range(1, 25)
]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def register(style=(), *, repeats=True, rows=PERMITS):
    """A PDF of several pages, with a title, a header, a footer, a total and a note."""

    def margins(canvas, document):
        canvas.drawString(40, 370, "Town of Alder")
        canvas.drawRightString(460, 370, "Printed 03/04/2026")
        canvas.drawCentredString(250, 25, f"Page {document.page}")

    plain = ParagraphStyle("plain")
    cells = [[*row[:2], Paragraph(row[2], plain), row[3]] for row in rows]
    style = [("ALIGN", (3, 1), (3, -1), "RIGHT"), *style]
    table = Table(
        [HEADINGS, *cells, ["Total", "", "", "9.00"]],
        [60, 70, 130, 90],
        None,
        style,
        int(repeats),
        splitInRow=len(rows) < 9,
    )
    story = [
        Paragraph("Register of building permits", plain),
        table,
        Paragraph("Source: the town's clerk", plain),
    ]
    SimpleDocTemplate(file := io.BytesIO(), pagesize=(500, 400)).build(story, margins, margins)
    return file.getvalue()


def printed(*pages):
    """A PDF from lines in which | moves on to the next column, and * starts bold text. None is a scan."""
    canvas = Canvas(file := io.BytesIO())
    for lines in pages:
        if lines is None:
            canvas.drawImage(ImageReader(Image.new("L", (20, 30))), 0, 0, 595, 842)
        for row, line in enumerate(lines or ()):
            for column, text in enumerate(line.split("|")):
                canvas.setFont("Helvetica-Bold" if text.startswith("*") else "Helvetica", 10)
                canvas.drawString(50 + 130 * column, 780 - 12 * row, text.lstrip("*"))
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def typed(*pages):
    """A PDF from lines of a fixed-width report."""
    canvas = Canvas(file := io.BytesIO())
    for lines in pages:
        canvas.setFont("Courier", 9)
        for row, line in enumerate(lines):
            canvas.drawString(40, 780 - 11 * row, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def rewritten(content, change):
    change(writer := pypdf.PdfWriter(clone_from=io.BytesIO(content)))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def tree_of(content, form="", **parts):
    capture = Capture(URL, Head.of_type("text/html"), content=content)
    return readers.read(Request(URL), capture, form, parts=binary_files.Parts(**parts))


def rows_of(content, gaps=(), **parts):
    tree = tree_of(content, **parts)
    rows = tree.root.xpath("row")
    assert all(tree.origin(row).place for row in rows)
    assert tree.gaps == list(gaps)
    return [{cell.attr("key"): line_of(cell) for cell in elements(row)} for row in rows]


def drafts_of(content, record, more=""):
    """The drafts that a region of licences makes of some bytes."""
    region(f"schema: licences\n{more}\npages: {{start: {{url: '{URL}', record: {record}}}}}")
    own = load(Project.open(Path("project")), "county")
    page = navigation.context_of(own, tree_of(content), 0, 200, {})
    (spec,) = own.pages["start"].records
    found = [drafts.read(spec, context) for context in spec.repeat.contexts(page)]
    for draft in found:
        drafts.apply_rules(draft, own, page)
    return found


def texts(draft):
    return {name: text for name, (text, _) in draft.get("fields", {}).items()}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234.0, "1234"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (date(2026, 3, 4), "2026-03-04"),
        (datetime.fromisoformat("2026-03-04T09:30"), "2026-03-04T09:30:00"),
        (time(9, 30), "09:30:00"),
        (True, "true"),
        ("#DIV/0!", ""),
    ],
)
def test_a_cell_is_a_text_that_reads_alike_everywhere(value, text):
    assert rows_of(workbook(["Id", "Value"], ["a", value])) == [{"Id": "a", "Value": text}]


def test_an_id_keeps_the_zeros_that_it_is_shown_with():
    def pad(book):
        book.active["B2"].number_format = "00000"

    assert rows_of(workbook([None, "Zip"], [None, 2134], change=pad)) == [{"Zip": "02134"}]


@pytest.mark.parametrize("merged", ["A1:D1 A4:A5 B4:C4 D4:D5", ""])
def test_titles_totals_notes_and_a_second_table_are_told_from_rows(merged):
    content = workbook(
        *(["Register"], ["Printed:", date(2026, 3, 4)], []),
        *(["No", "Holder", None, "Fee"], [None, "Name", "Town"]),
        *([1, "Ann", "Kiel", 5], ["Subtotal", None, None, 5], [2, "Bo", "Ulm", 6], ["Total", None, None, 11]),
        *([], ["Source: the clerk"], [], ["Sanctions"], ["Case", "Fine"], ["C-1", 9]),
        merged=merged,
    )
    assert rows_of(content) == [
        {"No": "1", "Holder Name": "Ann", "Holder Town": "Kiel", "Fee": "5"},
        {"No": "2", "Holder Name": "Bo", "Holder Town": "Ulm", "Fee": "6"},
        {"Case": "C-1", "Fine": "9"},
    ]
    found = drafts_of(content, "{each: {rows: No}, holder: {column: Holder Name}, address: {column: Town}}")
    assert texts(found[1]) == {"holder": "Bo", "address": "Ulm"}


def csv_of(rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue().encode()


WRITERS = {
    "html": lambda rows: table(*rows).encode(),
    "csv": csv_of,
    "xlsx": lambda rows: workbook(*rows),
    "pdf": lambda rows: printed(["*" + "|*".join(rows[0]), *map("|".join, rows[1:])]),
}
BY_ID = ["No|Holder|Town|Fee", "P-1|Ann|Kiel|10", "P-2|Bo|Ulm|20"]
BY_NAME = ["Holder|Town|Fee", "Ann|Kiel|10", "Bo|Ulm|20"]
MORE = [f"P-{n}|Cy|Ulm|5" for n in range(3, 21)]
TWENTY = " ".join(f"P-{n}" for n in range(1, 21))
UNSURE = "a row may be a record, or a total, a heading or a note"


def first_cells(form, lines):
    """The first cell of each record of a table in some format, and the gaps once they are read."""
    rows = [line.split("|") for line in lines]
    tree = tree_of(WRITERS[form]([row + [""] * (len(rows[0]) - len(row)) for row in rows]), form)
    found = table_lookup.rows(tree, tree.root, ["holder"])
    for row in found:
        tree.origin(row)
    return [line_of(elements(row)[0]) for row in found], tree.gaps


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ([*BY_ID, "Grand Total|||30", "Prepared by:|J. Clerk", "* provisional"], "P-1 P-2"),
        ([*BY_ID, "Total for North: 2", "P-3|Cy|Ulm|5", "Permits listed:|3"], "P-1 P-2 P-3"),
        ([*BY_ID, "Count:|2"], "P-1 P-2"),
        ([*BY_ID, *MORE, "Permits listed|20"], TWENTY),
        ([*BY_ID, "Run by|JSMITH|Run date|3/4/2026"], "P-1 P-2"),
        ([*BY_ID, "|||30"], "P-1 P-2"),
        ([BY_ID[0], "Alder", *BY_ID[1:], "Alder Total|||30", "Ward 3", *MORE], TWENTY),
        ([BY_NAME[0], "Alder", *BY_NAME[1:], "Alder Total||30", "Cy|Ulm|5", "Grand Total||35"], "Ann Bo Cy"),
        ([*BY_NAME, "Ulm Total||30", "Count:|2"], "Ann Bo"),
    ],
)
def test_every_format_leaves_out_totals_group_headings_and_footers(form, lines, kept):
    assert first_cells(form, lines) == (kept.split(), [])


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("lines", "is_unsure"),
    [
        ([*BY_ID, "P-3|Total Wine||30"], False),
        ([*BY_ID, "P-3|Total|Ulm|7"], False),
        ([*BY_ID, "SUM-3|||30.00"], False),
        ([*BY_ID, "P-3"], False),
        ([*BY_ID, "Pending|Cy||30"], False),
        ([*BY_NAME, "Total Wine|Ulm|30"], False),
        ([*BY_NAME, "Total Wine||7"], False),
        ([*BY_NAME, "Printed On Demand||7"], False),
        ([*BY_NAME, "Total Wine||30"], True),
        ([*BY_NAME, "Total|12|30"], True),
        ([*BY_NAME, "Alder Total||7"], True),
        ([*BY_NAME, "Held for:|Ulm"], True),
        ([*BY_ID, "Average|||15"], True),
    ],
)
def test_every_format_keeps_what_may_be_a_record_and_names_a_doubt(form, lines, is_unsure):
    found, gaps = first_cells(form, lines)
    assert found == [line.partition("|")[0] for line in lines[1:]]
    assert [gap.partition(": ")[2] for gap in gaps] == [UNSURE] * is_unsure


@pytest.mark.parametrize(
    ("form", "place"), [("html", "table row 2"), ("xlsx", "sheet Permits, row 2 and 1 more")]
)
def test_a_row_that_may_be_a_group_heading_is_a_doubt_only_if_it_is_read(form, place):
    lines = [BY_NAME[0], "Alder", BY_NAME[1], "Birch", BY_NAME[2]]
    assert first_cells(form, lines)[1][0] == f"{place}: {UNSURE}"
    tree = tree_of(WRITERS[form]([line.split("|") for line in lines]))
    for row in table_lookup.rows(tree, tree.root, ["holder"])[1::2]:
        tree.origin(row)
    assert tree.gaps == []


@pytest.mark.parametrize(
    "parameters",
    [
        ["Agency:|Alder|Status:|Active", "From:|1/1/2026|To:|2/1/2026", ""],
        ["Agency:|Alder|Status:|Active"],
        ["Agency:||Status:|Active"],
        ["Agency: Alder||Status: Active"],
        ["A1:|a|B1:|b|C1:|c|D1:|d|E1:|e"],
    ],
)
@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_the_parameters_of_a_report_are_not_its_headings(parameters, form):
    content = WRITERS[form]([line.split("|") for line in (*parameters, *BY_ID)])
    assert [line_of(cell) for cell in tree_of(content, form).root.xpath("row/holder")] == ["Ann", "Bo"]


def test_parameters_without_colons_and_headings_with_them_are_told_apart():
    content = workbook(["Agency", "Alder", "Status", "Active"], [], *(line.split("|") for line in BY_ID))
    assert pick(rows_of(content), "Holder") == ["Ann", "Bo"]
    assert rows_of(workbook(["No:", "Name"], [1, "Ann"])) == [{"No:": "1", "Name": "Ann"}]
    assert rows_of(workbook(["Name:", "Town:"], ["Ann", "Ulm"])) == [{"Name:": "Ann", "Town:": "Ulm"}]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("mmm yyyy", "1981-03"),
        ("mmm-yy", "1981-03"),
        ('[$-de-DE]mmmm "des Jahres" yyyy;@', "1981-03"),
        ("YYYY", "1981"),
        ("d mmm yy", "1981-03-01"),
    ],
)
def test_a_date_is_as_exact_as_it_is_shown(code, text):
    def show(book):
        book.active["B2"].number_format = code

    assert pick(rows_of(workbook(["No", "Born"], [1, date(1981, 3, 1)], change=show)), "Born") == [text]


def open_document(*rows):
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<document><table:table table:name="A">{table}</table:table></document>',
    }
    return zipped(members)


def test_an_open_document_date_is_as_exact_as_it_is_shown():
    cell = '<table:table-cell office:value-type="{}" {}><text:p>{}</text:p></table:table-cell>'
    shown = {"Mar 1981": "1981-03", "03/81": "1981-03", "1981": "1981", "1 Mar 81": "1981-03-01"}
    dates = [cell.format("date", 'office:date-value="1981-03-01"', text) for text in shown]
    assert pick(rows_of(open_document(cell.format("string", "", "Born"), *dates)), "Born") == [
        *shown.values()
    ]


def test_a_merged_cell_counts_in_each_of_its_rows():
    content = workbook(["No", "Name"], ["North"], [1, "Ann"], [2], merged="A2:B2 B3:B4")
    assert rows_of(content) == [{"No": "1", "Name": "Ann"}, {"No": "2", "Name": "Ann"}]


def test_a_hidden_sheet_is_read_only_by_name():
    def add(book):
        book.create_sheet("Empty")
        (old := book.create_sheet("Old")).sheet_state = "hidden"
        old["A1"], old["A2"] = "Name", "Zed"

    content = workbook(["Name"], ["Ann"], change=add)
    assert (rows_of(content), rows_of(content, sheets=["old"])) == ([{"Name": "Ann"}], [{"Name": "Zed"}])
    assert "Zed" in binary_files.all_text(content)
    assert binary_files.all_text(b"<p>Zed") is None
    with pytest.raises(ContentError, match=r"no sheet called New\. Its sheets are: Permits, Empty, Old"):
        tree_of(content, sheets=["New"])


def test_a_formula_without_a_result_is_named():
    gap = "sheet Permits, row 2: a formula was saved without its result, so its cell is blank"
    assert rows_of(workbook(["No", "Fee"], [1, "=2+2"]), [gap]) == [{"No": "1", "Fee": ""}]


def test_an_open_document_sheet_has_its_merges():
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [cell("No") + cell("Name"), cell(1) + cell("Ann", 'table:number-rows-spanned="2"'), cell(2)]
    assert [row["Name"] for row in rows_of(open_document(*rows))] == ["Ann", "Ann"]


def test_a_file_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(ContentError, match="reaches over 1,048,576 rows and 16,384 columns"):
        tree_of(workbook(["No"], change=lambda book: book.active.cell(1_048_576, 16_384, 1)))
    monkeypatch.setattr(markup, "MAX_UNZIPPED", 1000)
    with pytest.raises(ContentError, match="once it is unzipped"):
        tree_of(workbook(["No"]))


@pytest.mark.parametrize(
    ("make", "form", "said"),
    [
        (lambda: printed(["a"]), "csv", "it is PDF, not CSV"),
        (lambda: workbook(["a"]), "xls", "it is XLSX, not XLS. .* 'format: xlsx'"),
        (lambda: b"<html>Sign in", "pdf", "it is HTML, not PDF"),
        (lambda: workbook(["a"])[:900], "", "damaged or cut short"),
        (lambda: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), "", "damaged XLS"),
        (lambda: zipped({"word/document.xml": ""}), "", "a text document"),
        (lambda: printed(["a"])[:600], "", "cut short"),
        (lambda: rewritten(printed(["a"]), lambda pdf: pdf.encrypt("x")), "", "encrypted with a password"),
        (lambda: printed(None), "", "no text to read: it is a scan"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(make, form, said):
    with pytest.raises(ContentError, match=said):
        tree_of(make(), form)


ALL = (0, 0), (-1, -1)
STYLES = {
    "grid": [("GRID", *ALL, 0.5, "black"), ("VALIGN", *ALL, "MIDDLE")],
    "rules": [("LINEBELOW", *ALL, 0.5, "black")],
    "shades": [("ROWBACKGROUNDS", *ALL, ["lightgrey", "white"]), ("VALIGN", *ALL, "TOP")],
    "aligned": [("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold"), ("VALIGN", *ALL, "MIDDLE")],
}


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("style", STYLES)
def test_a_table_is_read_over_pages(style, repeats):
    expected = [dict(zip(HEADINGS, row, strict=True)) for row in PERMITS]
    assert rows_of(register(STYLES[style], repeats=repeats)) == expected


def test_a_turned_page_reads_the_same():
    def turn(pdf):
        for page in pdf.pages:
            page.rotate(90).transfer_rotation_to_content()

    assert rows_of(rewritten(register(), turn)) == rows_of(register())


def test_a_cell_goes_on_over_page_breaks():
    rows = [PERMITS[0], ["P-2", "Li, Di", "word " * 250 + "end", "5.00"], PERMITS[2]]
    content = register([("GRID", *ALL, 0.5, "black"), ("VALIGN", *ALL, "TOP")], rows=rows)
    assert [list(row.values()) for row in rows_of(content)] == rows
    assert "word " * 250 + "end" in binary_files.all_text(content)


def test_a_line_that_may_belong_to_either_row_is_named():
    lines = ["*No|*Name|*Town", "1|Featherstonehaugh, Ann|Kiel", "2|Li|Ulm", "|Bo|", "3|Cy|Ulm"]
    assert len(rows_of(printed(lines), ["page 1: a line may be a row of its own, or part of another"])) == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["Town register"], ["Page 1 of 2"]),
        (["County: Alder|Date: 1/2/2026"], ["End of report"]),
        ([], ["Total permits: 2"]),
    ],
)
@pytest.mark.parametrize("repeats", [True, False])
def test_text_that_is_set_close_to_a_table_is_no_row(before, after, repeats):
    head = ["Name|No|Town"]
    pages = (
        [*before, *head, "Ann|1|", "Bo|2|Ulm"],
        [*before, *head * repeats, "Re: Cy|3|Kiel", "|4|Ulm", "", *after],
    )
    rows = [["Ann", "1", ""], ["Bo", "2", "Ulm"], ["Re: Cy", "3", "Kiel"], ["", "4", "Ulm"]]
    assert [list(row.values()) for row in rows_of(printed(*pages))] == rows


@pytest.mark.parametrize(
    "pages",
    [
        [["*No|*Charge|*Bond", "1|THEFT|5.00", "2|DUI|1.00", "|TRESPASS", "3|FRAUD|2.00"]],
        [["*No|*Name|*Charge", "1|Ann|THEFT", "2|Bo|DUI", "||TRESPASS", "3|Cy|FRAUD"]],
        [["*No|*Charge|*Bond", "1|THEFT|5.00", "2|DUI|1.00"], ["|TRESPASS", "3|FRAUD|2.00"]],
    ],
)
def test_a_word_that_would_have_fitted_on_the_line_above_is_no_wrap(pages):
    rows_of(printed(*pages), [f"page {len(pages)}: a line may be a row of its own, or part of another"])


def test_a_word_that_would_not_have_fitted_is_a_wrap():
    lines = ["*No|*Charge|*Bond", "1|THEFT|5.00", "2|DRIVING WHILE|1.00", "|SUSPENDED", "3|FRAUD|2.00"]
    assert pick(rows_of(printed(lines)), "Charge") == ["THEFT", "DRIVING WHILE SUSPENDED", "FRAUD"]


FIXED = [
    ["26-0001", "ROE, ANN", "THEFT", "50.00"],
    ["26-0002", "VANDERHOOVEN, MAXIMI", "DRIVING SUSPENDED", "1500.00"],
    ["26-0003", "POE, AL", "DRIVING SUSPENDED", "1500.00"],
    ["26-0004", "VANDERHOOVEN, MAXIMA", "DRIVING SUSPENDED", "2500.00"],
    ["26-0005", "DOE, JO", "FRAUD", "50.00"],
]


@pytest.mark.parametrize("first_page", [3, 5])
@pytest.mark.parametrize(
    ("first", "rule"), [("ID", []), ("BOOKING", [f"{'-' * 7} {'-' * 20} {'-' * 17} {'-' * 7}"])]
)
def test_a_fixed_width_row_that_fills_its_columns_is_cut_at_their_edges(first, rule, first_page):
    head, *rows = (
        "{:7} {:20} {:17} {:>7}".format(*row) for row in ([first, "NAME", "CHARGE", "BOND"], *FIXED)
    )
    content = typed([head, *rule, *rows[:first_page]], [*rows[first_page:], "", "*** END OF REPORT ***"])
    assert [list(row.values()) for row in rows_of(content)] == FIXED


@pytest.mark.parametrize("page", [1, 2])
def test_a_line_that_is_left_out_and_starts_like_a_row_is_named(page):
    rest = ["P-3 Featherstonehaugh-Cholmondeley, Annabelle, of Kiel", "P-4|Di|Ulm|5"]
    content = printed([*BY_ID, *rest]) if page == 1 else printed(BY_ID, rest)
    rows_of(content, [f"page {page}: a line outside the table looks like one of its rows"])


def test_a_row_of_words_that_starts_a_page_is_kept_and_named():
    content = printed(["No|Name|Town", "1|Ann|Kiel", "2|Bo|Ulm"], ["Pending|Cy|Ulm", "4|Di|Ulm"])
    found = rows_of(content, ["page 2: a row may be a record, or the headings of another table"])
    assert pick(found, "Name") == ["Ann", "Bo", "Cy", "Di"]


def test_a_scan_among_pages_of_text_is_named_unless_it_is_skipped():
    content = printed(["No|Name", "1|Ann"], None)
    gap = "page 2 is a scan or a picture, and has no text to read. "
    gap += "If it holds no records, write 'skip_pages: [2]'"
    assert rows_of(content, [gap]) == rows_of(content, skipped_pages={-1}) == [{"No": "1", "Name": "Ann"}]


FORM = [
    "Permit No.: P-17|Issued: 03/04/2026 9:30",
    "Holder:|Status: Active",
    "*Address:|12 Main Street|*Fee:|$5",
    "|Springfield",
    "Owner: Bo Li Booking Date: 01/02/2026",
    "",
    "*Inspector|*Result",
    "Ann Oak|Pass",
]


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Permit No.", "P-17"),
        ("Issued", "03/04/2026 9:30"),
        ("Holder", None),
        ("Address", "12 Main Street Springfield"),
        ("Booking Date", "01/02/2026"),
        ("Inspector", "Ann Oak"),
        ("Result", "Pass"),
    ],
)
def test_a_form_is_read_by_its_labels(label, text):
    (draft,) = drafts_of(printed(FORM), f"{{kind: {{label: {label}}}}}")
    assert texts(draft).get("kind") == text


def test_a_value_that_runs_into_the_next_label_is_not_guessed():
    with pytest.raises(ContentError, match="on page 1, nothing shows where the value of 'Owner' ends"):
        drafts_of(printed(FORM), "{kind: {label: Owner}}")


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["*Id:|1", "*Kind:", "This report is not proof of guilt."], None),
        (["*Id:|1", "*Kind:", "Printed 03/04/2026"], None),
        (["*Id:", "1", "*Kind:", "Page 1 of 1"], None),
        (["*Id:", "1", "*Kind:", "Roof"], "Roof"),
    ],
)
def test_a_blank_label_takes_no_footer(lines, text):
    (draft,) = drafts_of(printed(lines), "{kind: {label: Kind}}")
    assert texts(draft).get("kind") == text


def test_a_text_under_a_label_is_not_guessed_where_other_values_stand_beside_theirs():
    with pytest.raises(ContentError, match="on page 1, nothing shows whether 'Kind' is blank"):
        drafts_of(printed(["*Id:|1", "*Kind:", "Town of Alder"]), "{kind: {label: Kind}}")


def test_a_text_is_traced_to_its_page():
    content = printed(["Permit: 1", "Kind: Roof", "Permit: 2"], ["Kind: Pool", "It costs $5."])
    (draft,) = drafts_of(content, "{fee: {regex: 'costs (.\\d)'}}")
    assert (texts(draft), draft["places"]) == ({"fee": "$5"}, {"fee": "page 2"})
    each = """each: "//line[starts-with(., 'Permit')]", section: true"""
    last = drafts_of(content, f"{{{each}, number: {{label: Permit}}, kind: {{label: Kind}}}}")[1]
    assert (texts(last), last["places"]) == (
        {"number": "2", "kind": "Pool"},
        {"number": "page 1", "kind": "page 2"},
    )


def test_a_place_outlasts_shapers_variables_and_rules():
    record = "{each: row, let: {who: name}, number: {column: No, regex: '\\d'}, holder: {value: 'Dr {$who}'}}"
    rules = "rules: [{in: licence, set: {business: holder, holder: null}}]"
    (draft,) = drafts_of(workbook([], ["No", "Name"], ["P-1", "Ann"]), record, rules)
    assert draft["places"] == dict.fromkeys(["number", "business"], "sheet Permits, row 3")


@pytest.mark.parametrize(
    ("content", "fee", "amount"),
    [
        (workbook(["No", "Fee"], [1.234, 1.234]), "fee", 1.234),
        (workbook(["No", "Fee"], [1.234, "1.234"]), "fee", 1234),
        (b'{"row": [{"no": 1.234, "fee": 1.234}]}', "{value: '{fee}'}", 1.234),
        (b'{"row": [{"no": 1.234, "fee": 1234}]}', "fee div 1000", 1.234),
    ],
    ids=["number", "text", "template", "sum"],
)
def test_a_stored_number_has_a_decimal_point_in_any_locale(web, content, fee, amount):
    web.other = lambda hit: reply(content)
    write("schemas/fees.yaml", "entities: {fee: {fields: {number: id, sum: number}, keys: [number]}}")
    record = f"{{each: row, number: 'no', sum: {fee}}}"
    region(f"schema: fees\nlocale: de-DE\npages: {{start: {{url: '{URL}', record: {record}}}}}")
    assert pick(night()[1], "number", "sum") == [("1.234", amount)]


@pytest.mark.parametrize("split", ['"<br>"', '"<BR />"', '"\\n"', "'\\n'"])
@pytest.mark.parametrize("finder", ["selector: //td", "label: Cases"])
def test_a_line_break_can_be_split_on(finder, split):
    content = b"<table><tr><th>Cases<td>A\n 1<br>B 2<br/></table>"
    found = drafts_of(content, f"{{each: {{{finder}, split: {split}}}, number: .}}")
    assert [texts(draft)["number"] for draft in found] == ["A 1", "B 2"]


def test_a_line_break_can_be_split_on_within_json():
    found = drafts_of(b'{"cases": "A<br />B"}', "{each: {selector: cases, split: <br>}, number: .}")
    assert [texts(draft)["number"] for draft in found] == ["A", "B"]


def test_a_doubt_about_a_file_leaves_the_night_incomplete_until_its_page_is_skipped(web):
    web[URL] = reply(printed(["No|Name", "1|Ann"], None))
    record = "record: {each: row, person_id: {column: No}}"
    start(record)
    ((reason, sources),) = night("incomplete")[0].sources.items()
    assert (reason.startswith("in a start page, page 2 is a scan"), sources) == (True, [URL])
    start(f"skip_pages: [2]\n{record}")
    assert pick(night()[1], "person_id") == ["1"]


def test_a_new_schema_comes_with_regions_that_fit_it(cli):
    cli("new", "project", "north", "--schema", "permits", "--contact", "desk@paper.example")
    cli("new", "project", "south", "--schema", "boats")
    cli("new", "project", "west")
    assert "3 regions: no problems" in cli("check", "project").stdout
    assert "  permit:" in Path("project/schemas/permits.yaml").read_text()
    assert "schema: boats" in Path("project/regions/south.yaml").read_text()
    assert "fee: {column: Fee}" in Path("project/regions/west.yaml").read_text()
    assert 'Did you mean "licences"?' in cli("new", "other", "--schema", "licenses", status=2).stderr
