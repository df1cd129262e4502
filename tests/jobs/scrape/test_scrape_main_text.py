"""A scrape with no definition, which gives each URL's main text."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
from crawling import prose
from fakeweb import in_turn, redirect, reply
from reportlab.pdfgen.canvas import Canvas
from scraping import FAST, definition, read_json
from warcs import record

import gleanery
from gleanery.jobs import exports
from gleanery.jobs.scrape.main_text import MainTextHandler
from gleanery.model.capture import Capture, Head
from gleanery.model.request import Request
from gleanery.page.text import extractors
from gleanery.workspace.folder import Workspace

CA, ES, EN = (prose(code) for code in ("ca", "es", "en"))
URL, LIST = "http://a.test/", "/.well-known/tdmrep.json"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
ARTICLE = f"""<!doctype html><title>The old market | Village News</title>
<meta name=author content="Ann Reed and Bo Lund"><meta property=article:published_time content=2026-03-04>
<nav><a href=/>Home</a> <a href=/about>About</a></nav>
<article><h1>The old market</h1><p>{EN}</p><h2>Stalls</h2><p>{prose("en", 1)}</p></article>
<footer>All rights reserved</footer>"""
TEXT = f"The old market\n{EN}\nStalls\n{prose('en', 1)}"
MARKDOWN = f"# The old market\n\n{EN}\n\n## Stalls\n\n{prose('en', 1)}"


def pdf_of(*lines):
    canvas = Canvas(file := io.BytesIO())
    canvas.setTitle("The ferry")
    canvas.setAuthor("Cy Hart")
    for number, line in enumerate(lines):
        canvas.drawString(72, 720 - 14 * number, line)
    canvas.showPage()
    canvas.save()
    return file.getvalue()


def read(content, kind="text/html", headless=False):
    body = content.encode() if isinstance(content, str) else content
    capture = Capture(URL, Head(reply("", kind=kind)), content=body)
    return MainTextHandler("gleanery/1", headless, False)(Request(URL), capture, {})


def scrape(urls, **options):
    report = gleanery.scrape(urls, per_minute=600_000, **options)
    return {result.url: result for result in report.results()}


def exported(folder="output"):
    with Workspace(Path(folder)) as workspace:
        exports.export(workspace, None, None, None, file := Path(f"{folder}.jsonl"))
    return [json.loads(line) for line in file.read_text().splitlines()]


def site_list(*rules):
    entries = [{"location": location, "tdm-reservation": value} for location, value in rules]
    return reply(json.dumps(entries), kind="application/json")


def test_a_page_gives_its_text_metadata_and_language():
    assert read(ARTICLE).items[0].data["values"] == {
        "title": ["The old market"],
        "author": ["Ann Reed", "Bo Lund"],
        "published": ["2026-03-04"],
        "language": ["en"],
        "languages": [{"language": "en", "share": 1.0}],
        "reserved": [],
        "text": [TEXT],
    }


def test_a_bilingual_page_gives_each_share():
    values = read(f"<p>{CA}<p>{prose('ca', 1)}<p>{ES}").items[0].data["values"]
    shares = {one["language"]: one["share"] for one in values["languages"]}
    assert (values["language"], shares) == (["ca"], pytest.approx({"ca": 0.67, "es": 0.33}, abs=0.03))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (CA, "text/plain; charset=utf-8"),
        (CA.encode("utf-16"), "text/plain"),
        (f"<html><p>{CA}", "text/plain"),
        (f"<html><p>{CA}", "application/octet-stream"),
        (f"<html><head><script src='a.js'/></head><body><p>{CA}</p></body></html>", "application/xhtml+xml"),
        (f"<?xml version='1.0'?><html><head><script/></head><body><p>{CA}</p></body></html>", "text/xml"),
    ],
)
def test_the_bytes_decide_how_a_response_is_read(content, kind):
    assert read(content, kind).items[0].data["values"]["text"] == [CA]


@pytest.mark.parametrize(
    ("content", "kind", "reason"),
    [
        (PNG, "image/png", "plain text, but image/png"),
        (PNG, "text/html", "but a binary file"),
        (PNG, "text/plain", "but a binary file"),
        ('{"a": 1}', "application/json", "but application/json"),
        ("", "text/html", "it has no text"),
        (" \n", "text/plain", "it has no text"),
        ("<title>Map</title><img src=map.png>", "text/html", "it has no text"),
        ("<div id=app></div><script src=app.js></script>", "text/html", "add --headless"),
        ("<body><noscript>Please enable scripts.</noscript><script></script>", "text/html", "add --headless"),
        ("<nav><a href=/>Home</a> <a href=/a>About</a></nav><img src=a.png>", "text/html", "it has no text"),
        ("<frameset><frame src=a.html></frameset>", "text/html", "It has frames"),
        (pdf_of(), "application/pdf", "it has no text. It may be a scan"),
        (b"%PDF-1.4\nbroken", "application/pdf", "PDF"),
    ],
)
def test_what_has_no_text_fails_with_the_reason(content, kind, reason):
    outcome = read(content, kind)
    assert reason in outcome.failure.reason
    assert not outcome.items


def test_a_placeholder_is_pointed_out():
    data = read("<p>Loading, please wait</p><script src=app.js></script>").items[0].data
    assert data["hints"]["text"] == "it has only 3 words. If its scripts write the text, add --headless"


def test_a_whole_text_in_noscript_is_kept():
    data = read(f"<body><noscript><p>{EN}</p></noscript><script src=app.js></script>").items[0].data
    assert data["values"]["text"] == [EN]
    assert "what it shows without scripts" in data["hints"]["text"]


def test_a_list_gives_folders_and_every_export(web, cli):
    web[URL] = redirect("http://a.test/market")
    web["http://a.test/market"] = ARTICLE
    web["http://a.test/ferry"] = reply(pdf_of("The ferry stays in the harbour."), kind="application/pdf")
    web["http://a.test/map"] = reply(PNG, kind="image/png")
    Path("urls.txt").write_text(f"{URL}\nhttp://a.test/ferry\nhttp://a.test/map\n")
    said = cli("scrape", "-r", "urls.txt", "-n", *FAST, status=1).stderr
    assert "no definition was given" in said
    assert "http://a.test/ferry: it has only 6 words" in said
    assert "failed: http://a.test/map: it is not a page, a PDF or plain text, but image/png" in said
    assert web.paths().count(LIST) == 1
    assert read_json("output/1/results.json")["text"] == {"value": [TEXT]}
    assert Path("output/1/text.txt").read_text() == TEXT + "\n"

    page, file = exported()
    assert page["evidence"]["text"] == [capture["id"] for capture in page["captures"]]
    assert (file["values"]["title"], file["values"]["author"]) == (["The ferry"], ["Cy Hart"])
    assert cli.export("output", "--markdown")[0]["values"] == page["values"] | {"text": [MARKDOWN]}
    with Workspace(Path("output")) as workspace:
        for name in ("t.csv", "t.xlsx", "t.parquet", "t.bibjson"):
            exports.export(workspace, None, None, None, Path(name), markdown=True)
    row = next(csv.DictReader(io.StringIO(Path("t.csv").read_text())))
    assert (row["text"], row["author"]) == (MARKDOWN, "Ann Reed\nBo Lund")
    assert json.loads(row["languages"]) == page["values"]["languages"]
    assert pyarrow.parquet.read_table("t.parquet").to_pylist()[0] == row
    assert MARKDOWN in [cell.value for cell in openpyxl.load_workbook("t.xlsx").active[2]]
    cited = read_json("t.bibjson")["records"][0]
    assert (cited["year"], cited["text"], cited["author"][1]) == ("2026", MARKDOWN, {"name": "Bo Lund"})

    web.hits.clear()
    Path("output/1/text.md").unlink()
    cli("scrape", "-r", "urls.txt", "-n", *FAST, status=1)
    assert Path("output/1/text.md").read_text() == MARKDOWN + "\n"
    assert web.paths() == ["/map"]
    cli("verify", "output")


def test_python_streams_results_and_gives_markdown(web):
    web[URL] = ARTICLE
    stream = gleanery.Stream(gleanery.scrape, [URL, "http://a.test/gone"], per_minute=600_000)
    results = {result.url: result for result in stream}
    assert results[URL].values["text"] == [TEXT]
    assert results["http://a.test/gone"].errors
    assert stream.body(results[URL]) == ARTICLE.encode()
    assert next(stream.report.results(markdown=True)).values["text"] == [MARKDOWN]
    assert [row["text"] for row in stream.report.rows(markdown=True)] == [MARKDOWN]


def test_reservations_are_marked_with_their_evidence_and_also_in_an_archive(web, cli):
    page = f"<p>{EN}"
    web["http://a.test" + LIST] = site_list(("/free", 0), ("/", 1))
    web["http://b.test" + LIST] = redirect("http://b.test/home")
    pages = {
        "http://a.test/1": (page, ["tdm"]),
        "http://a.test/2": (f"<meta name=robots content=noai>{page}", ["tdm", "noai"]),
        "http://a.test/free": (page, []),
        "http://a.test/waived": (f"<meta name=tdm-reservation content=0>{page}", []),
        "http://b.test/1": (reply(page, headers=["X-Robots-Tag: none"]), ["noindex"]),
        "http://b.test/2": (reply(page, headers=["TDM-Reservation: 1"]), ["tdm"]),
    }
    for url, (route, _) in pages.items():
        web[url] = route
    said = cli("scrape", *(f"-u{url}" for url in pages), *FAST).stderr
    assert "reserved: 4 URLs (tdm 3, noai 1, noindex 1)" in said
    assert web.paths().count(LIST) == 2
    assert "/home" not in web.paths()
    cli("scrape", "--from-warc", "output", "-o", "again")
    for folder in ("output", "again"):
        found = {line["url"]: line for line in exported(folder)}
        assert {url: line["values"]["reserved"] for url, line in found.items()} == {
            url: signals for url, (_, signals) in pages.items()
        }
        line = found["http://a.test/2"]
        sources = {capture["id"]: capture["url"] for capture in line["captures"]}
        assert [sources[key] for key in line["evidence"]["reserved"]] == ["http://a.test" + LIST, line["url"]]


def test_a_list_that_cannot_be_read_is_reported_and_costs_no_text(web, cli):
    web.other = f"<p>{EN}"
    web["http://a.test" + LIST] = reply("", 500)
    web["http://b.test/robots.txt"] = reply("User-agent: *\nDisallow: /.well-known", kind="text/plain")
    said = cli("scrape", "-u", URL, "-u", URL + "2", "-u", "http://b.test/", "--attempts", 1, *FAST).stderr
    assert "a reservation may be missing for 2 URLs" in said
    assert "could not be read: robots.txt forbids it" in said
    assert web.paths().count(LIST) == 1


def test_an_archive_gives_its_pages_and_files():
    replies = {
        "http://a.test/robots.txt": reply("User-agent: *", kind="text/plain"),
        URL: reply(ARTICLE),
        "http://a.test/notes": reply(CA, kind="text/plain"),
        "http://a.test/f.pdf": reply(pdf_of("The ferry stays."), kind="application/octet-stream"),
        "http://a.test/map": reply(PNG, kind="image/png"),
    }
    written = (record("response", *pair, number) for number, pair in enumerate(replies.items(), 1))
    Path("theirs.warc").write_bytes(b"".join(written))
    found = scrape(None, from_warc="theirs.warc")
    assert [result.values["text"] for result in found.values()] == [[TEXT], [CA], ["The ferry stays."]]
    assert "it is not in the archive" in found[URL].hints["reserved"]


def test_headless_gives_what_scripts_write_and_keeps_the_headers_word(web, chromium):
    script = f"<div id=app></div><script>app.innerHTML = '<p>' + {json.dumps(ES)} + location.hash</script>"
    web[URL] = reply(script, headers=["X-Robots-Tag: noai"])
    url = URL + "#/end"
    assert "add --headless" in scrape(url)[url].errors[0]
    for options in ({}, {"from_warc": "output", "output": "again"}):
        values = scrape(url, headless=True, **options)[url].values
        assert (values["text"], values["language"], values["reserved"]) == ([ES + "#/end"], ["es"], ["noai"])


def test_a_definition_that_is_wrong_or_forgotten_does_not_give_the_main_text(web, cli):
    web[URL] = ARTICLE
    for wrong in ([], {}, "", "nowhere.json"):
        with pytest.raises(gleanery.DefinitionError):
            gleanery.scrape(URL, wrong)
    unmatched = scrape(URL, definitions=definition("elsewhere"))[URL]
    assert (unmatched.values, unmatched.errors) == ({}, [f"no definition's url matches {URL}"])
    assert scrape(URL)[URL].values["text"] == [TEXT]

    assert scrape(URL, definitions=definition())[URL].values == {"title": ["The old market"]}
    assert "only with no definition" in cli("export", "output", "--markdown", status=2).stderr
    with pytest.raises(gleanery.InputError, match="a definition was used there for 1 URL"):
        scrape(URL)
    assert scrape(URL, new_run=True)[URL].values["text"] == [TEXT]


def test_a_new_extractor_reads_the_archived_pages_again(web, monkeypatch, caplog):
    web[URL] = in_turn(ARTICLE, "<p>Changed")
    scrape(URL)
    monkeypatch.setattr(extractors, "VERSION", extractors.VERSION + 1)
    with caplog.at_level("INFO", "gleanery"):
        assert scrape(URL)[URL].values["text"] == [TEXT]
    assert "1 URL will be read again" in caplog.text
    assert web.paths() == ["/", LIST]
