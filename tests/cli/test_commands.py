"""export, why, verify and demo."""

import csv
import gzip
import io
import json
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from app_client import crawl_of
from fakeweb import in_turn, redirect, reply
from paths import ROOT
from scraping import FAST, TITLE, definition, inputs, scrape, segments

from gleanery.cli import demo_steps
from gleanery.demo import site
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.results import Result


def test_each_record_points_to_the_bytes_that_it_came_from(web, cli):
    web.other = "<h1>T\u2028</h1>"
    scrape("http://a.test/")
    (record,) = cli.export("output", "--format", "jsonl")
    assert (record["url"], record["scraper"], record["values"]) == (
        "http://a.test/",
        "definition 1",
        {"title": ["T\u2028"]},
    )
    (capture,) = record["captures"]
    stored = gzip.decompress(
        Path("output", capture["warc"]).read_bytes()[capture["offset"] :][: capture["length"]]
    )
    assert capture["id"].encode() in stored
    assert stored.endswith(reply(web.other) + b"\r\n\r\n")


def test_a_cell_never_becomes_a_formula(web, cli):
    cells = ["=1+1", " @SUM(A1)", "+1", "-2+3", "\tx", "-5", 'say "é",\nplease']
    web.other = lambda hit: f"<h1>{cells[int(hit.path[1:])]}</h1><p>1<p>2"
    scrape((f"http://a.test/{n}" for n in range(7)), definition(**{"=name": TITLE, "url": {"css": "p"}}))
    cli("export", "output", "table.csv")
    rows = list(csv.DictReader(io.StringIO(Path("table.csv").read_text(encoding="utf-8"))))
    assert [row["'=name"] for row in rows] == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert (rows[0]["url"], rows[0]["values.url"]) == ("http://a.test/0", "1\n2")


def test_export_gives_the_newest_result_unless_a_run_is_named(web, cli):
    web.other = in_turn("<h1>old</h1>", "<h1>new</h1>")
    scrape("http://a.test/")
    scrape("http://a.test/", new_run=True)
    assert [record["values"]["title"] for record in cli.export() + cli.export("output", "--run", 1)] == [
        ["new"],
        ["old"],
    ]
    assert json.loads(cli("export", "output", "-f", "bibjson").stdout)["records"][0]["title"] == "new"
    assert 'Did you mean "jsonl"' in cli("export", "output", "-f", "json", status=2).stderr
    assert "holds no run 3" in cli("export", "output", "--run", 3, status=2).stderr
    assert "part of the workspace" in cli("export", "output", "output/gleanery.sqlite", status=2).stderr
    assert "is not a workspace" in cli("export", ".", status=2).stderr


@pytest.mark.parametrize(
    ("given", "date"),
    [
        ("2014/04/02", "2014-04-02"),
        ("April 2, 2014", "2014-04-02"),
        ("May 2014", "2014-05"),
        ("01/02/2014", "01/02/2014"),
    ],
)
def test_bibjson(given, date):
    values = {
        "title": [" T "],
        "authors": ["A", "B"],
        "author_institution": ["X"],
        "date": [[given]],
        "doi": ["10.5555/1"],
    }
    record = bibjson(
        Result("http://a.test/", "1", values=values | {"journal": ["J"]}, captures=[{"date": "then"}])
    )
    assert record.pop("log")[0]["date"] == "then"
    assert record == {
        "title": "T",
        "author": [{"name": "A"}, {"name": "B"}],
        "year": "2014",
        "date": {"published": date},
        "journal": {"name": "J"},
        "identifier": [{"type": "doi", "id": "10.5555/1"}],
        "link": [],
        "sections": {},
    }


def test_why_tells_the_whole_way(web, cli):
    web["http://doi.test/1"] = redirect("http://a.test/")
    web["http://a.test/"] = in_turn(reply("", 500, "text/\x1b[2Jhtml"), "<h1>T</h1>")
    scrape("http://doi.test/1")
    told = cli("why", "output", "HTTP://DOI.TEST/1").stdout
    places = [
        told.index(part)
        for part in ("HTTP 302", "redirects to http://a.test/", "HTTP 500", "HTTP 200", "was read with")
    ]
    assert places == sorted(places)
    assert "\x1b" not in told
    assert "redirected from http://doi.test/1" in cli("why", "output", "http://a.test/").stdout
    assert "No run here has met" in cli("why", "output", "http://b.test/", status=1).stdout


@pytest.mark.parametrize(
    ("last", "cause"), [(reply("", 403), "HTTP 403"), ("<h1>Sign in</h1>", "PDF")], ids=["refused", "page"]
)
def test_why_says_that_a_redirected_download_failed(web, cli, last, cause):
    web["http://a.test/"] = "<a href=a.pdf>PDF</a>"
    web["http://a.test/a.pdf"] = redirect("http://b.test/hop")
    web["http://b.test/hop"] = redirect("http://b.test/gate")
    web["http://b.test/gate"] = last
    scrape("http://a.test/", definition(file={"css": "a", "attribute": "href", "download": True}))
    verdict = cli("why", "output", "http://a.test/a.pdf").stdout.splitlines()[-1].strip()
    assert verdict.startswith("failed: it redirects to http://b.test/gate, which failed: ")
    assert cause in verdict


@pytest.mark.parametrize(
    ("name", "text", "status", "said"),
    [
        ("urls.txt", "# a=b\nhttp://a.test/?b=c\ndoi:10.5555/1\n", 0, "A list of 2 URLs: no problems."),
        ("urls.csv", "title,url\nx=y,http://a.test/\n", 0, "A list of 1 URL: no problems."),
        ("urls.txt", "http://a.test/\nhtp:/b.test\n", 1, "urls.txt, line 2: "),
        ("seeds.txt", "a.test\nb.test\n", 0, "only a crawl takes a host"),
        ("crawl.json", crawl_of("http://a.test/", output_dir="out")["config"], 0, "A crawl for ca"),
        ("notes.txt", "Buy milk\n", 2, "holds no URL"),
        ("spec.txt", "Home: http://a.test/\n", 0, "A spec with 1 URL"),
        ("spec.txt", "title=Tool\nhttp://a.test/\nnonsense\n", 2, "spec.txt, line 3: "),
    ],
)
def test_check_tells_a_list_from_a_spec(cli, name, text, status, said):
    Path(name).write_text(text)
    done = cli("check", name, status=status)
    assert said in done.stdout + done.stderr


def test_a_choice_is_read_in_any_case_and_a_wrong_one_gets_the_others(cli):
    assert cli("tokens", "output", "NEW").stdout
    assert "revoke" in cli("tokens", "output", "delete", status=2).stderr


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data[:-700] + bytes([data[-700] ^ 1]) + data[-699:], "offset"),
        (lambda data: data[:-700], "shorter than what was committed"),
        (lambda data: data + b"more", "has grown"),
        (
            lambda data: gzip.compress(gzip.decompress(data).replace(b"<h1>T", b"<h1>X"), 0),
            "does not match|gzipped as a whole",
        ),
        (None, "is missing"),
    ],
)
def test_verify_finds_harm(web, cli, harm, message):
    web.other = "<h1>T</h1>"
    scrape("http://a.test/")
    assert "2 captures in 1 segment" in cli("verify", "output").stdout
    (path,) = segments()
    if harm:
        path.write_bytes(harm(path.read_bytes()))
    else:
        path.unlink()
    said = cli("verify", "output", status=1).stdout
    assert any(part in said for part in message.split("|"))


def test_verify_finds_a_record_that_was_forged_with_its_own_digests(web, cli):
    web.other = in_turn("<h1>A</h1>", "<h1>B</h1>")
    scrape("http://a.test/")
    scrape("http://a.test/", output="other")
    segments()[0].write_bytes(segments("other")[0].read_bytes())
    assert "problem" in cli("verify", "output", status=1).stdout


def test_progress_is_live_on_a_terminal(web):
    web.other = "<h1>T</h1>"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gleanery", *inputs(["http://a.test/"]), *map(str, FAST)]
    subprocess.run(command, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"})
    shown = os.read(screen, 1 << 20).decode(errors="replace")
    assert "\x1b[2K" in shown
    assert "of 1 URL" in shown


def test_the_demo_and_what_it_suggests(cli):
    shown = cli("demo").stdout
    assert re.search(r"(?s)\ALearning.*Reading the Tide +Coasts +£14.00 +264 +2020.*Scraping", shown)
    readme = (ROOT / "README.md").read_text()
    assert re.search(r"(?s)```json\n(.*?)```", readme)[1] == Path("gleanery-demo/books.json").read_text()
    assert re.search(r"(?s)gleanery demo\n…\n(.*?)…", readme)[1] in shown
    assert "Hedgerows as corridors for beetles" in shown
    assert "Its pages say: version 2.1, licence MIT" in shown
    assert "La biblioteca obre els dissabtes" in shown
    assert Path("gleanery-demo/scrape/1/fulltext.pdf").read_bytes().startswith(b"%PDF-")
    suggested = [
        shlex.split(line) for line in shown.partition("Try next")[2].splitlines() if "#" not in line and line
    ]
    assert len(suggested) >= 4
    for words in suggested:
        if "--app" not in words:  # test_app has it
            (cli.serve if "replay" in words else cli)(*words[3 if "-m" in words else 1 :])
    cli("demo")


def test_the_demo_goes_on_without_a_language_detector(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    monkeypatch.setattr(demo_steps, "_table", lambda *_: {})
    monkeypatch.setattr(demo_steps, "_scrape", lambda *_: {})
    monkeypatch.setattr(demo_steps, "_ingest", lambda *_: {})
    monkeypatch.setattr(demo_steps, "_archive", lambda *_: {"Cite": "export the-last-job"})
    demo_steps.run(Path("demo"))
    shown = capsys.readouterr().out
    assert "Skipped: " in shown
    assert "pip install '.[cld2]'" in shown
    assert "the-last-job" in shown


def test_a_trial_does_not_wait_for_retries(web, cli):
    web.other = reply("", 503)
    site.copy_inputs(Path())
    Path("project/project.yaml").write_text("contact: me@a.test\nschema: licences\nrate: 1200\n")
    assert "503" in cli("try", "millrace", "-p", "project", status=1).stdout
    assert web.paths() == ["/"]
