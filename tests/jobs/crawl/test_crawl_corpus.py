"""The text, and the forms that it comes out in."""

import base64
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from crawling import crawl, kept, page, prose, write_model
from fakeweb import redirect, reply

import gleanery
from gleanery.page.text import plain_text
from gleanery.page.text.language import Detector

CHROME = (
    "<nav>News / Events</nav><script>// count each visit to the gallery</script>{}<footer>All rights</footer>"
)


def test_language_comes_from_the_text():
    assert Detector().detect(prose("es") + "\x01")[0] == "es"
    assert Detector().detect("907 5.18") == ("und", 0)
    assert Detector().detect(prose("en", sentences=3) + prose("ca", sentences=99))[0] == "ca"
    assert plain_text.count_words("図書館は毎朝開いています。無料の講座もあります。") > 20


def test_plain_text_and_pdf_are_read_when_they_are_admitted(web):
    sample = Path(gleanery.__file__).parent / "demo/web/fieldnotes.example/articles/hedgerows.pdf"
    web["http://a.test/"] = page("ca", links=["a.txt", "a.pdf", "get", "broken.pdf"])
    web["http://a.test/a.txt"] = reply(prose("ca", 1).encode("cp1252"), kind="text/plain")
    web["http://a.test/a.pdf"] = reply(sample.read_bytes(), kind="application/pdf")
    web["http://a.test/get"] = reply(sample.read_bytes(), kind="application/octet-stream")
    web["http://a.test/broken.pdf"] = reply("%PDF-1.4 and no more", kind="application/pdf")
    assert kept(crawl()) == ["a.test/"]
    report = crawl(
        output_dir="more", langs_of_interest=["ca", "en"], accepted_content="text/plain|application/pdf"
    )
    texts = {document["url"][14:]: document["text"] for document in report.documents()}
    assert (sorted(texts), texts["a.txt"]) == (["a.pdf", "a.txt", "get"], prose("ca", 1))
    assert texts["a.pdf"].startswith("Hedgerows as corridors for beetles\n")


def test_a_file_is_read_though_its_type_is_misspelled_or_wrong(web):
    pdf = (Path(gleanery.__file__).parent / "demo/web/fieldnotes.example/articles/hedgerows.pdf").read_bytes()
    files = {
        "binary/octet-stream": pdf,
        "application/x-pdf": pdf,
        "application/force-download": b"\n" + pdf,
        "text/html, text/html": page("en"),
        "text/html charset=utf-8": page("en"),
        "text/plain": "<!DOCTYPE html>" + page("en"),
    }
    web.routes = {
        f"http://a.test/{n}": reply(body, kind=kind) for n, (kind, body) in enumerate(files.items())
    }
    report = crawl(*web.routes, langs_of_interest=["en"], accepted_content="text/html|text/plain|pdf")
    assert ["<" in document["text"] for document in report.documents()] == [False] * len(files)


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
@pytest.mark.parametrize("kind", ["text/html", "text/html; charset=win-1251", "text/plain; charset=win-1251"])
def test_an_encoding_that_is_not_declared_is_detected(web, kind, encoding):
    said = "Сельская библиотека открыла сегодня утром выставку про нашу реку, чтобы все могли прийти."
    web["http://a.test/"] = reply(said.encode(encoding), kind=kind)
    report = crawl(langs_of_interest=["ru"], accepted_content="text/html|text/plain")
    assert [document["text"] for document in report.documents()] == [said]


def test_plain_text_may_start_with_a_tag(web):
    web["http://a.test/"] = reply(f"<p align=center>{prose('en', 1)}", kind="text/plain")
    assert len(list(crawl(langs_of_interest=["en"], accepted_content="text/plain").documents())) == 1


@pytest.mark.parametrize(
    ("wrapped", "joined"),
    [
        ("obrir fins que\r\narribi l'es\xad\ntiu.\xa0 Hi sou", "obrir fins que arribi l'estiu. Hi sou"),
        ("obrir\n\nfins aviat\nper a tots", "obrir\nfins aviat\nper a tots"),
        ("fer això:\na) obrir", "fer això:\na) obrir"),
        ("dir:\nახალი აბზაცი", "dir:\nახალი აბზაცი"),
        ("donar-\nnos temps", "donar-nos temps"),
        ("una ca-\nsa. Casa i {}l'activi-\ntat", "una casa. Casa i {}l'activitat"),
        ("una ca-\nsa. Casa, fer-ho i {}fer-\nho", "una casa. Casa, fer-ho i {}fer-ho"),
        ("una ca-\nsa. Casa i {}vint-i-\nquatre", "una casa. Casa i {}vint-i-quatre"),
        ("una ca-\nsa. Casa i {}a.test/la-\nmeva", "una casa. Casa i {}a.test/la-meva"),
    ],
)
def test_wrapped_lines_are_joined(wrapped, joined):
    start = "la biblioteca del poble ha decidit "
    assert plain_text.of_plain((start + wrapped.format(start)).encode(), "utf-8") == start + joined.format(
        start
    )


def test_trafilatura_and_a_fasttext_model(web):
    write_model("model.bin", {"falamos": "ast_Latn", "hello": "eng_Latn"})
    web["http://a.test/"] = CHROME.format(
        f"<article><p>{'Equí falamos asturianu. ' * 20}</p><a href=en></a></article>"
    )
    web["http://a.test/en"] = "<p>hello hello</p>"
    report = crawl(
        langs_of_interest=["ast"], custom_fasttext_langid="model.bin", text_extractor="trafilatura"
    )
    (document,) = report.documents()
    assert (document["language"], document["language_score"] > 0.9, "Contact" in document["text"]) == (
        "ast",
        True,
        False,
    )


@pytest.fixture
def corpus(web):
    long = prose("ca", "long", 60)
    pages = {
        "original": f"<html lang=en><title>T</title><p>{long}",
        "exact": f"<nav>other</nav><p>{long}",
        "near": f"<p>{long} Actualitzat avui.",
        "ca": page("ca", 1, head="<link rel=alternate hreflang=es href=es>"),
        "es": page("es", 1),
        "ca2": page("ca", 2) + "<a href=es2>Español</a>",
        "es2": page("es", 2) + "<a href=ca2>català</a>",
        "ca3": page("ca", 3) + "<a href=es2>ES</a>",
        "en": page("en"),
    }
    web.routes = {f"http://a.test/{name}": html for name, html in pages.items()}
    web["http://a.test/ca3"] = reply(pages["ca3"].encode("cp1252"), kind="text/html; charset=windows-1252")
    crawl(*web.routes, langs_of_interest=["cat", "spa"])
    return pages


def test_duplicates_are_marked_and_can_be_dropped(corpus, cli):
    records = {record["url"][14:]: record for record in cli.export()}
    assert set(records) == set(corpus) - {"en"}
    original = records["original"]
    marked = {name: (r["duplicate"], r["duplicate_of"]) for name, r in records.items() if r["duplicate"]}
    assert marked == {"exact": ("exact", original["id"]), "near": ("near", original["id"])}
    assert (original["language"], original["declared_language"], original["title"]) == ("ca", "en", "T")
    assert original["captures"][0]["id"] == original["id"]
    cli("export", "output", "rest.jsonl.gz", "--drop-duplicates")
    assert len(gzip.decompress(Path("rest.jsonl.gz").read_bytes()).splitlines()) == 6


def test_translations_come_as_pairs(corpus, cli):
    pairs = [
        (p["source"]["url"][14:], p["target"]["url"][14:], p["linked_by"])
        for p in cli.export("output", "-f", "pairs")
    ]
    assert sorted(pairs) == [("ca", "es", "hreflang"), ("ca2", "es2", "language links")]


def test_only_what_is_linked_as_a_translation_is_paired(web, cli):
    alternate = "<link rel=alternate hreflang={} href={}>".format
    pages = {
        "ca/": alternate("es", "/es/"),
        "es/": alternate("ca", "/ca/"),
        "ca/menu": "<a hreflang=es href=/es/5>Español</a>",
        "es/5": "",
        "ca/fallback": alternate("es", "/es/"),
        "ca/1": "<a href=/es/1>Castellano</a>",
        "es/1": "<a href=/ca/1>Valencià</a>",
        "ca/2/": alternate("es", "/es/2"),
        "es/2/": "",
        "ca/3": alternate("es-ES", "/es/3") + alternate("x-default", "/es/3") + "<a hreflang=es href=/es/3>",
        "es/3": "",
    }
    web.routes = {f"http://a.test/{path}": page(path[:2], path) + html for path, html in pages.items()}
    seeds = list(web.routes)
    web["http://a.test/es/2"] = redirect("/es/2/")
    crawl(*seeds, langs_of_interest=["ca", "es"])
    pairs = {(p["source"]["url"][14:], p["target"]["url"][14:]) for p in cli.export("output", "-f", "pairs")}
    assert pairs == {("ca/", "es/"), ("ca/1", "es/1"), ("ca/2/", "es/2/"), ("ca/3", "es/3")}


def test_an_export_is_never_silently_other_than_it_seems(corpus, cli):
    assert "written as jsonl" in cli("export", "output", "all.tsv").stderr
    assert "Name it .gz" in cli("export", "output", "all.jsonl.zst", status=2).stderr
    Path("texts/fr").mkdir(parents=True)
    Path("texts/fr/url.gz").touch()
    assert "still holds fr from" in cli("export", "output", "texts", "-f", "warc2text").stderr


def test_warc2texts_layout(corpus, cli):
    cli("export", "output", "texts", "--format", "warc2text")
    assert sorted(os.listdir("texts")) == ["ca", "es"]  # noqa: PTH208
    lines = {
        path.name[:-3]: gzip.decompress(path.read_bytes()).splitlines() for path in Path("texts/ca").iterdir()
    }
    assert {name: len(found) for name, found in lines.items()} == dict.fromkeys(
        ("url", "mime", "date", "file", "html", "text"), 6
    )
    place = lines["url"].index(b"http://a.test/ca3")
    assert base64.b64decode(lines["html"][place]).decode() == corpus["ca3"]
    assert base64.b64decode(lines["text"][place]).decode().startswith(prose("ca", 3))
    path, offset, length = lines["file"][place].decode().rsplit(":", 2)
    assert b"a.test/ca3" in gzip.decompress(Path(path).read_bytes()[int(offset) :][: int(length)])


LOAD = """
import json, datasets
from datatrove.pipeline.readers import JsonlReader, ParquetReader
tables = [datasets.Dataset.from_parquet("corpus/all.parquet"), datasets.Dataset.from_json("corpus/all.jsonl")]
found = [[[row["text"], row["languages"], row["author"]] for row in table] for table in tables]
for reader, name in ((ParquetReader, "*.parquet"), (JsonlReader, "*.jsonl")):
    documents = reader("corpus", glob_pattern=name)()
    found += [[[d.text, d.metadata["languages"], d.metadata["author"]] for d in documents if len(d.id) == 36]]
print(json.dumps(found))
"""


def test_datasets_and_datatrove_load_the_exports(corpus, cli):
    Path("corpus").mkdir()
    for name in ("all.parquet", "all.jsonl"):
        cli("export", "output", f"corpus/{name}")
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(Path("cache").absolute())}
    done = subprocess.run(
        [sys.executable, "-c", LOAD], env=os.environ | offline, stdout=subprocess.PIPE, check=True
    )
    assert json.loads(done.stdout) == [[[r["text"], r["languages"], ""] for r in cli.export()]] * 4
