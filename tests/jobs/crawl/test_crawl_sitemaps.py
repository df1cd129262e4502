"""Sitemaps and lists of reservations, as sites write them."""

import gzip
from datetime import datetime

import pytest
from crawling import crawl, kept, page
from fakeweb import CLOSE, reply, text

from gleanery.jobs.crawl import sitemaps
from gleanery.model.capture import Body, Capture
from gleanery.model.errors import ContentError
from gleanery.page import tdmrep

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"


def read(content):
    data = content.encode() if isinstance(content, str) else content
    return sitemaps.read(Capture("http://a.test/map", body=Body([data])))


def urlset(count):
    return (
        "<urlset>" + "".join(f"<url><loc>http://a.test/{n}</loc></url>" for n in range(count)) + "</urlset>"
    )


@pytest.mark.parametrize(
    "inside",
    [
        "<!-- <url><loc>/no</loc></url> --><url><loc>/a?b&amp;c</loc></url>",
        "<url><loc>/a<!-- <loc>/no</loc> -->?b<![CDATA[&]]>&#x63;</loc></url>",
        "<url id='1>0'><loc xml:lang=\"ca\" note='/>' >\n /a?b&c </loc ></url>",
        "<url><note><![CDATA[</note><loc>/no</loc>]]></note><?php <loc>/no ?><loc>/a?b&c</loc></url>",
        "<url><pic:image><pic:loc>/no</pic:loc></pic:image><img:loc>/no</img:loc><loc>/a?b&c</loc></url>",
        "<url><image xmlns='urn:x'><loc>/no</loc></image><loc xmlns='urn:x'>/no</loc><loc>/a?b&c</loc></url>",
        "<map:url><map:loc>/a?b&c</map:loc></map:url>",
        "<url><priority>1<xhtml:link href='/no'><loc>/a?b&c<lastmod>2020</url>",
        "<url><news:title>it's 1 < 2<url><loc/><loc>/a?b&c</loc></url>",
    ],
)
def test_only_the_sitemaps_own_locations_count(inside):
    start = "Warning: old call<br><?xml version='1.0'?><!-- no <sitemapindex> or <rss> -->"
    sitemap = read(f"{start}<urlset xmlns:map='{NAMESPACE}'>{inside}</urlset>")
    assert (sitemap.links, sitemap.is_index, sitemap.damage) == (["/a?b&c"], False, "")


def test_an_index_is_known_after_a_long_comment_and_its_encoding_is_obeyed():
    start = f"<?xml version='1.0' encoding='ISO-8859-1'?><!--{' ' * 9000}-->"
    index = f"{start}<s:sitemapindex><s:sitemap><s:loc>/è</s:loc></s:sitemap></s:sitemapindex>"
    assert read(index.encode("latin-1")) == (["/è"], True, {}, "")


def test_entities_are_not_expanded():
    declared = "<!DOCTYPE urlset [<!ENTITY a '<url><loc>/no</loc></url>'><!ENTITY b '&a;&a;'>]>"
    assert read(f"{declared}<urlset>&b;<url><loc>/&b;</loc></url></urlset>").links == ["/&b;"]


@pytest.mark.parametrize(
    "piece", ["<", "<a '", '<a b="', "<!", "<!'", "<?", "<!--", "<![CDATA[", "<a:", "&#"]
)
def test_what_is_left_open_is_not_searched_again_and_again(piece):
    assert read(urlset(1) + piece * 100_000).links == ["http://a.test/0"]


def test_one_that_is_cut_off_gives_its_whole_links_and_says_so():
    whole = urlset(3000)
    links = read(whole).links
    assert read(whole[: whole.index("2999") + 2]) == (links[:-1], False, {}, "it is cut off before </urlset>")
    for content in (whole, "\n".join(links)):
        sitemap = read(gzip.compress(content.encode())[:-500])
        assert 2000 < len(sitemap.links) < 3000
        assert (sitemap.links, "not a whole gzip" in sitemap.damage) == (links[: len(sitemap.links)], True)
    with pytest.raises(ContentError, match="not a sitemap"):
        read("<html><body>Not found")


@pytest.mark.parametrize(
    ("lastmod", "latest"),
    [
        ("2024-05-01T10:00:30+02:00", "2024-05-01T08:00:30Z"),
        ("2024-05-01T10:00:30.25Z", "2024-05-01T10:00:30Z"),
        ("2024-05-01T10:00Z", "2024-05-01T10:00:59Z"),
        ("2024-05-01", "2024-05-02T11:59:59Z"),
        ("2024-02", "2024-03-01T11:59:59Z"),
        ("2024", "2025-01-01T11:59:59Z"),
        ("2024-13", None),
        ("0000-00-00", None),
        ("yesterday", None),
    ],
)
def test_each_link_has_its_own_lastmod(lastmod, latest):
    date = f"<lastmod> {lastmod} </lastmod>"
    entries = f"<url><loc>a</loc>{date}</url><url><loc>b</loc></url><url>{date}<loc>c</loc></url>"
    expected = dict.fromkeys("ac", datetime.fromisoformat(latest).timestamp()) if latest else {}
    assert read(f"<urlset>{entries}</urlset>").lastmod == expected


def test_a_sitemap_whose_reply_breaks_off_is_followed_and_counted(web):
    web["http://a.test/robots.txt"] = text("Sitemap: http://a.test/map")
    web["http://a.test/map"] = [reply(urlset(3))[:-25], CLOSE]
    web.other = lambda hit: page("ca", hit.path)
    report = crawl(max_attempts=1)
    assert (kept(report), report.harvest.lost) == (["a.test/", "a.test/0", "a.test/1"], {"failed sitemap": 1})


@pytest.mark.parametrize(
    ("location", "path", "is_reserved"),
    [
        ("/~ann/", "/%7eann/x", True),
        ("/%7E%61nn/", "/~ann/x", True),
        ("/my docs/", "/my%20docs/y", True),
        ("/cafè/", "/caf%c3%a8/", True),
        ("/a%2fb", "/a%2Fb", True),
        ("/a%2Fb", "/a/b", False),
        ("/a|b", "/a%7Cb", True),
        ("/50%", "/50%25", True),
        ("/%2541", "/A", False),
        ("/price-%24", "/price-$5", True),
        ("/price-%24", "/price-", False),
        ("/a$", "/a$b", False),
        ("/%2A", "/*", True),
        ("/%2A", "/a", False),
        ("/*.pdf$", "/a.pdf/b%2Epdf", True),
        ("/Ann", "/ann", False),
    ],
)
def test_reserved_paths_are_compared_in_one_spelling(location, path, is_reserved):
    assert tdmrep.is_reserved([(location, True)], f"http://a.test{path}") == is_reserved
