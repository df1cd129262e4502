"""A scrape's table is the same in every format, in Python, and in a stream."""

import codecs
import json
import threading
from pathlib import Path

import pandas
import pytest
from app_client import App
from fakeweb import reply
from scraping import definition

import gleanery
from gleanery.jobs import exports
from gleanery.page.document import Page
from gleanery.workspace.folder import Workspace

FAST = {"per_minute": 600_000, "attempts": 1}
BOOKS = {
    "url": ".",
    "rows": {"css": "li"},
    "next": {"css": "a.on"},
    "followables": {"page": {"css": "a", "attribute": "href"}},
    "elements": {
        "title": {"css": "a"},
        "isbn": {"css": "b", "follow": "page"},
        "captures": {"css": "i"},
    },
}


def export(name, **options):
    with Workspace(Path("output")) as workspace:
        exports.export(workspace, None, None, None, Path(name), **options)
    return Path(name)


def read_csv(path):
    return pandas.read_csv(path, dtype=str, keep_default_na=False)


def test_a_listing_comes_page_by_page_and_exports_flat(web):
    release = threading.Event()
    first = "<li><a href=/1>Émile</a><i>x</i><i>y</i><li><a href=/2>Two</a></li><a class=on href=/p2>On</a>"
    web["http://a.test/"] = first
    web["http://a.test/p2"] = "<li><a href=http://b.test/3>Three</a></li><a class=on href=/p3>On</a>"
    web["http://a.test/1"] = "<b>007</b>"
    web["http://b.test/3"] = lambda hit: release.wait(20) and "<b>003</b>"
    stream = gleanery.Stream(gleanery.scrape, ["http://a.test/", "http://c.test/"], BOOKS, **FAST)
    streamed = []
    for row in stream:
        assert release.is_set() or (stream.report, stream.body(row)) == (None, first.encode())
        streamed.append(row)
        release.set()

    frame = pandas.DataFrame(stream.report.rows())
    assert streamed == frame.to_dict("records")
    assert list(frame) == ["title", "isbn", "captures", "page_url", "page_date", "captures_", "errors"]
    assert frame[["title", "isbn", "captures", "page_url"]].values.tolist() == [
        ["Émile", "007", "x\ny", "http://a.test/"],
        ["Two", "", "", "http://a.test/"],
        ["Three", "003", "", "http://a.test/p2"],
    ]
    assert "404" in frame.errors[1]
    assert stream.body(frame.captures_[0].split()[1]) == b"<b>007</b>"
    assert frame.equals(read_csv(export("books.csv")))
    assert frame.equals(
        pandas.read_excel(export("books.xlsx"), engine="openpyxl", dtype=str, keep_default_na=False)
    )
    assert frame.equals(pandas.read_parquet(export("books.parquet")))
    lines = [json.loads(line) for line in export("books.jsonl").read_text().splitlines()]
    assert [(line["values"]["isbn"], len(line["captures"])) for line in lines] == [
        (["007"], 2),
        ([], 1),
        (["003"], 2),
    ]

    assert export("marked.csv", bom=True).read_bytes() == codecs.BOM_UTF8 + Path("books.csv").read_bytes()
    failed = read_csv(export("all.csv", include_failed=True))[3:]
    assert list(failed.page_url) == ["http://a.test/", "http://c.test/"]
    assert failed.errors[3].startswith("page 3 (http://a.test/p3)")
    with pytest.raises(gleanery.InputError, match="--bom is for CSV"):
        export("books.xlsx", bom=True)


def test_a_definition_without_rows_has_a_row_for_each_url(web):
    web["http://a.test/"], web["http://b.test/"] = "<h1>01</h1><h1>02</h1>", reply("", 404)
    report = gleanery.scrape(["http://a.test/", "http://b.test/"], definition(), **FAST)
    frame = pandas.DataFrame(report.rows())
    assert list(frame) == ["url", "scraper", "title", "folder", "captures", "errors"]
    assert list(frame.title) == ["01\n02"]
    assert frame.equals(read_csv(export("out.csv")))
    assert frame.equals(pandas.read_parquet(export("out.parquet")))
    everything = pandas.DataFrame(report.rows(include_failed=True))
    assert everything.equals(
        pandas.read_excel(export("out.xlsx", include_failed=True), engine="openpyxl", dtype=str).fillna("")
    )
    assert "404" in everything.errors[1]


def test_a_run_s_page_shows_rows_as_a_table(web, cli):
    web["http://a.test/"] = "<li><b>A &lt;i&gt;</b><li>"
    gleanery.scrape("http://a.test/", definition(name={"css": "b"}) | {"rows": {"css": "li"}}, **FAST)
    shown = Page(App(cli).start().send("GET", "/runs/1").text.encode()).root.select("#results tr")
    cells = [[cell.text.strip() for cell in row.select("th, td")] for row in shown]
    assert cells == [["name", "Page"], ["A <i>", "http://a.test/"], ["", "http://a.test/"]]


def test_a_server_gives_the_same_files(web, cli):
    web["http://a.test/"] = "<h1>Émile</h1>"
    gleanery.scrape(["http://a.test/", "http://b.test/"], definition(), **FAST)
    app = App(cli).start()
    marked = app.send("GET", "/api/runs/1/export?format=csv&bom=true&include_failed=true")
    assert marked.text == export("out.csv", bom=True, include_failed=True).read_bytes().decode()
    workbook = app.send("GET", "/api/runs/1/export?format=xlsx")
    assert (workbook.status, workbook.text[:2]) == (200, "PK")
