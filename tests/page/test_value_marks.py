"""Marking a value in the page, the data or the file that it was read from."""

import html
import json
import re

import pytest
from ingesting import table, workbook

from gleanery.model.capture import Capture, Head
from gleanery.page.document import Page
from gleanery.page.formats import binary_files
from gleanery.page.replay import excerpts, value_marks
from gleanery.page.replay.value_marks import MARK, Wanted


def marked(markup, *wanted):
    page = Page(markup, "http://a.test/")
    value_marks.mark(page, Wanted(*wanted))
    return page.root.select(f"[{MARK}]")


def marked_rows(excerpt):
    """Return the text of each row of an excerpt that has a mark, with the mark in brackets."""
    rows = (re.sub(r"<mark[^>]*>(.*?)</mark>", r"[\1]", row) for row in excerpt.split("<tr>") if MARK in row)
    return [" ".join(html.unescape(re.sub("<.*?>", " ", row)).split()) for row in rows]


def test_equal_values_are_told_apart_by_a_neighbour():
    markup = table(["Name", "Fee"], ["Una", "$5"], ["Ib", "$50"], ["Ob", "$5"])
    assert [one.parent.text for one in marked(markup, "$5")] == ["Una$5", "Ob$5"]
    assert [one.parent.text for one in marked(markup, "$5", "Ob")] == ["Ob$5"]


@pytest.mark.parametrize(
    ("markup", "value", "tag"),
    [
        ("<p>Born <b>1</b> May,\n 1980</p>", "born 1 may, 1980", "p"),
        ("<p>Bail: $1,000 in cash</p>", "$1,000", "mark"),
        ("<script>Moths</script><h1>Moths</h1>", "Moths", "h1"),
        ("<a href=/more>More</a>", "http://a.test/more", "a"),
        ("<time datetime=2020-01-02>Then</time>", "2020-01-02", "time"),
    ],
)
def test_the_smallest_element_that_shows_a_value_is_marked(markup, value, tag):
    assert [one.tag for one in marked(f"<body>{markup}", value)] == [tag]


def test_a_collapsed_part_is_opened_and_an_absent_value_marks_nothing():
    markup = "<details><summary>More</summary><details><p>978-0</details></details>"
    (found,) = marked(markup, "978-0")
    assert "open" in found.parent.attrs
    assert "open" in found.parent.parent.attrs
    assert marked(markup, "979") == marked(markup, " ") == []


def test_a_value_is_marked_in_json_as_a_definition_reads_it():
    rows = [{"name": f"Núñez <{n}>", "fee": 1.5} for n in range(400)]
    excerpt = excerpts.of_json(json.dumps(rows).replace("1.5", "1.50"), Wanted("1.50", "Núñez <399>"))
    assert marked_rows(excerpt) == ['1600 "fee": [1.50]']
    assert "Núñez &lt;399&gt;" in excerpt
    assert "These are some of its 1,602 lines" in excerpt


def test_a_value_is_marked_in_its_own_row_and_cell_of_a_sheet():
    content = workbook(["Holder", "Fee", "Paid"], ["Una", "15", "5"], ["Ib", "15", "5"], ["Ob", "5", "0"])
    capture = Capture("http://a.test/", Head.of_type("application/octet-stream"), content=content)
    tree = binary_files.read(capture, binary_files.format_of(content))
    excerpt = excerpts.of_file(tree, Wanted("5", place="sheet Permits, row 3"))
    assert marked_rows(excerpt) == ["sheet Permits, row 3 Ib 15 [5]"]


def test_a_long_line_is_cut_around_its_value():
    excerpt = excerpts.of_lines(["x" * 10**6 + "Moths" + "y" * 10**6], Wanted("moths"))
    assert len(excerpt) < 10_000
    assert "x[Moths]y" in marked_rows(excerpt)[0]
