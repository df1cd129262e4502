"""Pairs of translations that only their URLs connect, and what an export with no pairs says."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from crawling import crawl, page, prose

from gleanery.jobs.crawl import pairs
from gleanery.jobs.crawl.corpus import Document
from gleanery.workspace.folder import Workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("pairs"), create=True) as opened:
        yield opened


def run_for(languages):
    return SimpleNamespace(id=1, config={"options": {"langs_of_interest": languages}})


def document(language, url, text=None, **links):
    url = url if "://" in url else f"http://a.test{url}"
    record = {"url": url, "language": language, "text": text or prose(language), "duplicate": ""}
    return Document(record, {"translations": {f"http://a.test{path}": True for path in links.values()}}, None)


def paired(workspace, *documents):
    found = pairs.find(workspace, run_for(["ca", "en", "es"]), documents, duplicates=True)
    return sorted(
        tuple(pair[side]["url"].removeprefix("http://a.test") for side in ("source", "target"))
        for pair in found
    )


@pytest.mark.parametrize(
    "urls",
    """
    /ca/news.html /en/news.html
    /docs/CA/1 /docs/EN/1
    /ca-ES/news /en_US/news
    /cat/news /eng/news
    /ca/ /en/index.html
    /ca /
    /ca/news /news
    /news /en/news/
    /es/ca/news /es/en/news
    /catal%C3%A0/news /english/news
    /web/catala/news /web/angles/news
    http://ca.a.test/news http://en.a.test/news
    https://ca.a.test/news http://www.a.test/news
    /news?id=3&lang=ca /news?lang=en&id=3
    /news?hl=ca&utm_source=x /news
    /?idioma=catalan /?idioma=english
    /index.php?id=3&L=1 /index.php?id=3&L=2
    /news.ca.html /news.en.html
    /news.html.ca /news.html.en
    /index.ca.html /
    /news_ca /news_en
    /news.html /news_en.html
    /news-ca/ /news-en-gb/
    /ca_news.html /en_news.html
    /about/ca.html /about/en.html
    /ca/report_ca.pdf /en/report_en.pdf
    /report-catalan.pdf /report-english.pdf
    /ca/learn_english /en/learn_english
    """.strip().splitlines(),
)
def test_urls_that_differ_only_in_their_language_are_a_pair(workspace, urls):
    catalan, english = urls.split()
    both = [document("ca", catalan), document("en", english)]
    assert paired(workspace, *both) == paired(workspace, *both[::-1]) == [(catalan, english)]


@pytest.mark.parametrize(
    "urls",
    """
    /a/1.html /b/1.html
    /ca/1 /en/2
    /ca/news?id=1 /en/news?id=2
    /en/news /ca/news
    /ca/news /us/news
    /ca/Ab /en/aB
    /ca/news http://b.test/en/news
    http://ca.test/news http://en.test/news
    http://www.a.test/news /news
    /news?state=ca /news?state=en
    /search?q=catalan /search?q=english
    /courses/catalan /courses/english
    /learn-catalan /learn-english
    /route /en-route
    /news_ca_123.html /news_en_456.html
    /pizzeca /pizzeen
    """.strip().splitlines(),
)
def test_urls_that_only_share_a_shape_are_no_pair(workspace, urls):
    catalan, english = urls.split()
    assert paired(workspace, document("ca", catalan), document("en", english)) == []


def test_a_page_without_a_marker_gives_way_to_one_with_it(workspace):
    pages = [document("en", "/"), document("ca", "/ca/"), document("en", "/en/"), document("es", "/es/")]
    assert paired(workspace, *pages) == [("/ca/", "/en/"), ("/ca/", "/es/"), ("/en/", "/es/")]


def test_links_go_before_urls(workspace):
    crossed = [document("ca", "/ca/1", en="/en/2"), document("en", "/en/1"), document("en", "/en/2")]
    assert paired(workspace, *crossed, document("ca", "/ca/2")) == [("/ca/1", "/en/2")]
    assert paired(workspace, *crossed[:2]) == []
    twins = [("/ca/1", "/en/1")]
    assert paired(workspace, document("ca", "/ca/1", en="/en/1"), document("en", "/en/1")) == twins
    assert paired(workspace, document("ca", "/ca/1", en="/en/"), document("en", "/en/1")) == twins


def test_texts_that_cannot_be_translations_are_no_pair(workspace, caplog):
    assert paired(workspace, document("ca", "/ca/1"), document("en", "/en/1", "Not yet translated.")) == []
    dated = document("ca", "/ca/1", f"{prose('ca')} 12 1990 45 300")
    assert paired(workspace, dated, document("en", "/en/1", f"{prose('en')} 13 2024 77 500")) == []
    assert "do not agree in length or numbers (1 pair)" in caplog.text
    assert paired(workspace, dated, document("en", "/en/1", f"{prose('en')} 12 1990 45 301"))


def test_an_export_pairs_by_url_and_says_why_it_has_no_pairs(web, cli):
    web.routes = {f"http://a.test/{path}": page(path[:2], path) for path in ("ca/1", "en/1", "en/2")}
    crawl(*web.routes)
    said = " ".join(cli("export", "output", "pairs.jsonl", "-f", "pairs").stderr.split())
    assert "has 1 document (ca 1). The crawl wants only ca. Name two with --language" in said
    assert not Path("pairs.jsonl").read_text()
    found = cli.export("output", "-f", "pairs", "--language", "ca,en")
    assert [pair["linked_by"] for pair in found] == ["url"]


def test_documents_that_nothing_connects_are_counted(workspace, caplog):
    assert paired(workspace, document("ca", "/ca/1"), document("en", "/en/2")) == []
    assert "of 2 documents (ca 1, en 1), 0 link to a translation" in caplog.text
