"""The options of an export that change the text: Markdown, languages and repeated lines."""

import base64
import csv
import gzip
import io
import json
import shutil
import tarfile
from pathlib import Path

import pyarrow.parquet
import pytest
from crawling import crawl, page, prose, write_model
from fakeweb import Web, reply
from paths import RELEASED

import gleanery
from gleanery.jobs import exports
from gleanery.jobs.crawl import archived_text
from gleanery.page.document import Page
from gleanery.page.text.extractors import extract
from gleanery.page.text.paragraphs import as_markdown, of_text
from gleanery.workspace.folder import Workspace

EBOOK = "Descarregueu el llibre, que és gratuït per a tothom."


def html(*lines):
    return "<main>" + "".join(f"<p>{line}</p>" for line in lines) + "</main>"


def written(form="jsonl", folder="output", **options):
    with Workspace(Path(folder)) as workspace:
        exports.export(workspace, None, None, form, file := Path(f"exported-{form}"), **options)
    return file


def exported(folder="output", **options):
    records = map(json.loads, written("jsonl", folder, **options).read_text().splitlines())
    return {record["url"][14:]: record for record in records}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """Crawl one site for all the tests."""
    pages = {
        "1": html(prose("ca", 1), EBOOK),
        "2": html(prose("ca", 2), EBOOK),
        "mostly": html(prose("ca", 3), prose("en", 3, 3), EBOOK),
        "partly": html(prose("en", 4, 16), prose("ca", 4), EBOOK),
        "copy": html(prose("ca", 1), EBOOK, prose("es", 5, 4)),
        "english": html(prose("en", 6)),
        "reserved": "<meta name=robots content=noai>" + html(prose("en", 7, 16), prose("ca", 7)),
    }
    with Web() as web, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("site"))
        patch.setenv("http_proxy", web.url)
        web.routes = {f"http://a.test/{name}": body for name, body in pages.items()}
        return crawl(*web.routes, output_dir=str(folder / "output")), folder / "output"


@pytest.fixture
def site(crawled):
    """Give a test its own copy of the workspace, which it may damage."""
    shutil.copytree(crawled[1], "output")
    return crawled[0]


def test_a_page_reports_the_share_of_each_language(site, caplog):
    caplog.set_level("INFO")
    records = exported()
    assert sorted(records) == ["1", "2", "copy", "mostly"]
    assert "left out 1 page with only a part in ca. --language ca adds" in caplog.text
    assert records["1"]["languages"] == [{"language": "ca", "share": 1.0}]
    shares = {one["language"]: one["share"] for one in records["mostly"]["languages"]}
    assert shares == pytest.approx({"ca": 0.75, "en": 0.25}, abs=0.04)
    assert (records["1"]["author"], records["1"]["published"]) == ("", "")
    every = [record["languages"] for record in records.values()]
    assert pyarrow.parquet.read_table(written("parquet"))["languages"].to_pylist() == every
    rows = csv.DictReader(io.StringIO(written("csv").read_text()))
    assert [json.loads(row["languages"]) for row in rows] == every


def test_only_the_wanted_paragraphs_are_kept_and_the_fields_follow(site):
    records = exported(language=["cat"])
    assert {name: record["text"] for name, record in records.items()} == {
        name: f"{prose('ca', seed)}\n{EBOOK}"
        for name, seed in {"1": 1, "2": 2, "mostly": 3, "partly": 4, "copy": 1}.items()
    }
    for record in records.values():
        assert (record["language"], record["languages"]) == ("ca", [{"language": "ca", "share": 1.0}])
        assert (record["words"], record["language_score"] > 0.9) == (len(record["text"].split()), True)
    assert (records["copy"]["duplicate"], records["copy"]["duplicate_of"]) == ("exact", records["1"]["id"])
    assert "reserved" in exported(language=["ca"], include_reserved=True)
    assert sorted(exported(language=["en"])) == ["english", "mostly", "partly"]


def test_the_options_combine_in_every_format(site, cli):
    flags = ("--language", "ca", "--markdown", "--drop-repeated-lines", "--drop-duplicates")
    done = cli("export", "output", *flags)
    texts = [as_markdown(of_text(prose("ca", seed))) for seed in (1, 2, 3, 4)]
    assert [json.loads(line)["text"] for line in done.stdout.splitlines()] == texts
    assert "dropped 5 repeated lines from 5 pages." in done.stderr
    options = {"language": ["ca"], "markdown": True, "drop_repeated_lines": True, "drop_duplicates": True}
    assert pyarrow.parquet.read_table(written("parquet", **options))["text"].to_pylist() == texts
    assert [
        row["text"] for row in csv.DictReader(io.StringIO(written("csv", **options).read_text()))
    ] == texts
    lines = gzip.decompress((written("warc2text", **options) / "ca/text.gz").read_bytes()).splitlines()
    assert [base64.b64decode(line).decode() for line in lines] == texts


def test_a_download_takes_the_options_and_tells_what_went_wrong(site, app):
    route = "/api/runs/1/export?language=ca&markdown=true&drop_repeated_lines=true&drop_duplicates=true"
    whole = app.start().send("GET", route)
    assert (len(whole.text.splitlines()), EBOOK in whole.text) == (4, False)
    assert "Gleanery-Warnings" not in whole.headers
    assert app.send("GET", route.replace("=ca&", "=Catalan&")).text == whole.text
    assert "Elvish" in app("runs/1/export?language=Elvish", status=422)["error"]
    shutil.rmtree("output/warc")
    assert "5 pages could not be read" in json.loads(app.send("GET", route).headers["Gleanery-Warnings"])[-1]


def test_markdown_comes_from_the_archived_page(web, monkeypatch):
    monkeypatch.setattr(archived_text, "cores", lambda: 2)
    bodies = [f"<main><h2>Núm. {n}</h2><p>{prose('ca', n)}<ul><li>pa<li>vi</ul></main>" for n in range(12)]
    for number, body in enumerate(bodies):
        web[f"http://a.test/{number}"] = reply(body.encode("cp1252"), kind="text/html; charset=windows-1252")
    crawl(*web.routes, text_extractor="fast")
    plain, marked = exported(), exported(markdown=True)
    assert list(marked) == list(plain)
    monkeypatch.setattr(archived_text, "FIRST_PAGES", 1)
    assert list(exported(markdown=True).items()) == list(marked.items())
    for name, record in marked.items():
        parsed = Page(bodies[int(name)].encode(), record["url"], "text/html", "utf-8")
        paragraphs = extract(parsed, "fast", with_markdown=True).main
        assert record == plain[name] | {"text": as_markdown(paragraphs)}
        assert record["text"] != plain[name]["text"]


def test_pdfs_and_plain_text_take_the_options(web):
    pdf = Path(gleanery.__file__).parent / "demo/web/fieldnotes.example/articles/hedgerows.pdf"
    web["http://a.test/a.pdf"] = reply(pdf.read_bytes(), kind="application/pdf")
    web["http://a.test/a.txt"] = reply(f"{prose('es', 1, 16)}\n\n{prose('en', 1)}", kind="text/plain")
    web["http://a.test/page"] = page("en")
    crawl(*web.routes, langs_of_interest=["en"], accepted_content="text/plain|pdf")
    records = exported(markdown=True, language=["en"], drop_repeated_lines=True)
    assert {name: record["text"] for name, record in records.items()} == {
        "a.pdf": as_markdown(of_text(exported()["a.pdf"]["text"])),
        "a.txt": as_markdown(of_text(prose("en", 1))),
    }


def test_a_page_is_not_rejected_for_what_its_rough_text_leaves_out(web):
    forms = {
        "letter": "<pre>{}</pre>",
        "box": "<div><aside><p>{}</aside></div>",
        "lead": "<header>{}</header>",
    }
    for name, form in forms.items():
        web[f"http://a.test/{name}"] = (
            form.format(prose("ca", name, 20)) + f"<div><p>{prose('en', 1, 2)}</div>"
        )
    crawl(*web.routes)
    assert sorted(exported()) == sorted(forms)


def test_a_page_that_cannot_be_read_again_is_reported_and_keeps_its_text(site, caplog):
    before = exported()
    cited = before["2"]["captures"][0]
    with Path("output", cited["warc"]).open("r+b") as segment:
        segment.seek(cited["offset"] + cited["length"] // 2)
        segment.write(b"damage")
    records = exported(markdown=True, drop_repeated_lines=True)
    assert records["2"]["text"] == as_markdown(of_text(before["2"]["text"]))
    assert "http://a.test/2 cannot be read again" in caplog.text
    assert "1 page could not be read again" in caplog.text


def test_a_workspace_of_the_first_release_takes_the_options():
    with tarfile.open(RELEASED / "format-1.tar.xz") as packed:
        packed.extractall(filter="data")
    plain = exported("crawl")
    marked = exported("crawl", markdown=True, language=["ca"], drop_repeated_lines=True)
    assert list(plain) == list(marked) != []
    for name, record in marked.items():
        assert record["text"] == as_markdown(of_text(plain[name]["text"]))
        assert record["languages"] == plain[name]["languages"] == [{"language": "ca", "share": 1.0}]


def test_a_fasttext_model_is_needed_only_to_choose_languages(web):
    write_model("model.bin", {"falamos": "ast_Latn", "hello": "eng_Latn"})
    web["http://a.test/"] = html("hello there, " * 40, "equí falamos " * 20)
    web["http://a.test/all"] = html("equí falamos " * 20)
    crawl(*web.routes, langs_of_interest=["ast"], custom_fasttext_langid="model.bin")
    assert [record["words"] for record in exported(language=["ast"]).values()] == [40, 40]
    Path("model.bin").unlink()
    assert list(exported(markdown=True)) == ["all"]
    with pytest.raises(gleanery.InputError, match=r"needs the crawl's detector: .*model\.bin"):
        exported(language=["ast"])


def test_a_language_that_gives_nothing_is_refused_or_warned_of(site, caplog):
    for wrong in ("zz", ","):
        with pytest.raises(gleanery.InputError, match="ISO 639"):
            exported(language=[wrong])
    assert exported(language=["fr"]) == {}
    assert "0 pages with text in fr" in caplog.text


def test_a_report_takes_the_options(site):
    documents = site.documents(markdown=True, languages="ca", repeated_lines=False, duplicates=False)
    expected = exported(markdown=True, language=["ca"], drop_repeated_lines=True, drop_duplicates=True)
    assert list(documents) == list(expected.values()) != []


@pytest.mark.parametrize("wanted", [["ca"], ["es", "ca"]])
def test_the_scout_keeps_a_site_of_bilingual_pages(web, cli, wanted):
    for n in range(8):
        web[f"http://a.test/{n}"] = (
            html(prose("es", n, 12), prose("ca", n, 6)) + f"<a href={(n + 1) % 8}></a>"
        )
    crawl("http://a.test/0", langs_of_interest=wanted, mandatory_lang="ca", scout_steps=4)
    assert len(exported(language=["ca"])) == 8
    assert ("--language ca gives" in cli("why", "output", "http://a.test/1").stdout) == (wanted == ["ca"])
