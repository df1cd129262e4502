"""Specs as people write them, the links that carry them, and those made from a page."""

from pathlib import Path
from urllib.parse import quote

import pytest
from archiving import archive
from hypothesis import given
from hypothesis import strategies as st

import gleanery
from gleanery import DefinitionError, InputError, Resource, Spec
from gleanery.jobs.archive import analyzers
from gleanery.jobs.archive.specs import from_page, links
from gleanery.jobs.archive.specs.spec import as_text, time_of, timestamp_of
from gleanery.jobs.archive.startup import read_request

WHOLE = """@20171025120000
# about it
title=Quince: a solver
author=Lum, Ob
author=Zed, Tu

Home: http://a.test/ test,a)/ 20171025120001 http://a.test/ text/html 200 ABC 12
note=a=b
# the last one
http://b.test/?q=1#part
"""
PACKED = "C4S2BsFMF4AIGEBOALgtpWgeDcAr7AoAEgPboBcsAFsMAA4kD0d1kAhogHTCQDOwjLiAfiatoARiA"  # by lz-string


def test_a_spec_is_read_and_written_whole():
    spec = Spec.parse(WHOLE)
    assert (spec.timestamp, spec.get("Title"), spec.all("author")) == (
        "20171025120000",
        "Quince: a solver",
        ["Lum, Ob", "Zed, Tu"],
    )
    assert (spec.resources[0].meta[1], spec.resources[0].get("note")) == ("20171025120001", "a=b")
    assert str(spec) == WHOLE
    assert Spec.parse("\ufeff" + WHOLE.replace("\n", "  \r\n")) == spec


@pytest.mark.parametrize(
    ("line", "label", "url", "meta"),
    [
        ("http://a.test/?q=1 test,a)/?q=1 2017", "", "http://a.test/?q=1", ["test,a)/?q=1", "2017"]),
        ("Docs: v2: http://a.test/", "Docs: v2", "http://a.test/", []),
        ("Home:http://a.test/", "Home", "http://a.test/", []),
        ("E=mc2:   HTTP://A.test", "E=mc2", "HTTP://A.test", []),
        ("Home page\thttp://a.test/ # note", "Home page", "http://a.test/", []),
        ("- http://a.test/?u=http://b.test/", "", "http://a.test/?u=http://b.test/", []),
        ("Paper: doi:10.5555/1", "Paper", "doi:10.5555/1", []),
        ("doi:10.5555/1", "", "doi:10.5555/1", []),
    ],
)
def test_a_line_means_what_its_writer_meant(line, label, url, meta):
    (found,) = Spec.parse(f"# top\n\n @2017\ntitle=See: http://c.test/\n{line}").resources
    assert (found.label, found.url, found.meta) == (label, url, meta)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("hello world", "Start a comment with #"),
        ("=v", "key=value"),
        ("Home: www.a.test", "must start with https://"),
        ("Title: Quince", "write title=Quince"),
        ("@2018", "first line"),
        ("http://a.test/ http://b.test/", "a line of its own"),
        ("http://me:hush@a.test/", "password"),
        ("depth=deep", "depth=1"),
    ],
)
def test_a_senseless_line_gets_its_number_and_fix(line, fix):
    with pytest.raises(DefinitionError, match=f"s.txt, line 3: .*{fix}"):
        Spec.parse(f"http://a.test/\n\n{line}", "s.txt")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2017", "20170601000000"),
        ("2017102512", "20171025120000"),
        ("2017-10-25T14:00+02:00", "20171025120000"),
    ],
)
def test_timestamps(written, meant):
    assert timestamp_of(time_of(Spec.parse(f"@{written}\nhttp://a.test/").timestamp)) == meant
    with pytest.raises(DefinitionError, match=r"line 1: .* is not a time"):
        Spec.parse("@20171345\nhttp://a.test/")


PIECES = st.sampled_from(
    ["http://a.test/", "?q=1", " ", ": ", ":", "=", "#", "@", "2017", "é", "title", "\n", ",", "-"]
)


@given(st.lists(PIECES, max_size=14).map("".join))
def test_whatever_is_read_is_read_back_the_same(text):
    try:
        spec = Spec.parse(f"{text}\nhttp://z.test/")
    except DefinitionError:
        return
    assert Spec.parse(str(spec)) == spec


@given(st.lists(PIECES | st.text(), max_size=8).map("".join))
def test_words_from_the_web_stay_a_label_or_a_value(words):
    spec = Spec([Resource("http://z.test/", as_text(words))], properties=[("note", as_text(words))])
    assert Spec.parse(str(spec)) == spec


def test_links_carry_a_spec_or_a_seed():
    text, home = "title=Crème 🍐\nHome: http://pear.test/pear?pear=1\n", "http://old.test/micrawler/?"
    for value in (PACKED, PACKED.replace("+", "%20"), quote(text)):
        order = read_request(f"{home}spec={value}&time=2017", new_run=False)
        assert (order.text, order.timestamp) == (text, "2017")
    assert (
        read_request(f"{home}spec=http://a.test/?b=1&c=2", new_run=False).source == "http://a.test/?b=1&c=2"
    )
    assert read_request("http://shop.test/?spec=12", new_run=False).source == "http://shop.test/?spec=12"
    with pytest.raises(InputError, match="cut short"):
        links.decompress(PACKED[:-9])


def test_a_spec_from_any_page_has_its_content_links(web, cli):
    web["http://a.test/"] = """<title>A: b=c</title><nav><a href=/menu>Menu</a></nav><p><a href=/docs#x>The
        docs</a> <a href=/docs>again</a> <a href=mailto:a@a.test>mail</a> <a href=http://s.test/share?u=1>Share</a>
        <img src=/big.png>"""
    expected = "title=A: b＝c\nhttp://a.test/\nThe docs: http://a.test/docs\n"
    assert cli("spec", "http://a.test/").stdout == expected
    assert (web.paths(), Path("output").exists()) == (["/"], False)
    web["http://a.test/docs"] = "Docs"
    assert list(archive("http://a.test/").distances) == ["http://a.test/", "http://a.test/docs"]
    assert web.paths().count("/") == 2
    assert "HTTP 404" in cli("spec", "http://a.test/dead", status=1).stderr
    with pytest.raises(gleanery.GleaneryError, match="it is empty"):
        archive("Home: http://a.test/", crawl_queue=lambda spec: [])


@pytest.mark.parametrize(
    ("url", "html", "spec"),
    [
        (
            "http://en.wikipedia.test/wiki/Quince",
            """<h1 id=firstHeading>Quince</h1><li id=t-permalink><a href="/w/?oldid=7">Link</a></li>
            <div id=mw-content-text><table class=infobox><tr><th>Stable release<td>2.1
            <tr><th>Website<td><a class=external href=http://q.test/>q.test</a></table>
            <a href=/wiki/Pear>Pear</a>
            <ol class=references><li><a class=external href=http://news.test/>News</a></ol>
            <ul><li><a class=external href=http://d.test/>Manual</a></ul></div>""",
            "title=Quince|type=software|URL|This revision: http://en.wikipedia.test/w/?oldid=7"
            "|q.test: http://q.test/|Manual: http://d.test/",
        ),
        (
            "http://pypi.test/project/quince/",
            """<h1>quince 2.1</h1><p><strong>License:</strong> MIT</p><a href=http://github.test/o/q>Source</a>
            <a href=http://badge.test/>Badge</a><footer><a href=http://host.test/>Documentation</a></footer>""",
            "title=quince 2.1|type=software|version=2.1|license=MIT|URL"
            "|This release: http://pypi.test/project/quince/2.1/|Source: http://github.test/o/q",
        ),
        (
            "http://github.test/o/quince",
            """<a href=/o/quince/stargazers>9</a><a href=/o/quince/blob/main/LICENSE>MIT</a>
            <a href=/o/quince/releases/tag/v2.1>v2.1</a>
            <article><a href=http://d.test/>Documentation</a></article>""",
            "title=quince|type=software|repository=URL|URL|Licence: URL/blob/main/LICENSE"
            "|Latest release: URL/releases/tag/v2.1|Documentation: http://d.test/",
        ),
    ],
)
def test_better_specs(url, html, spec):
    assert str(from_page.spec_proxy(url, html)).splitlines() == spec.replace("URL", url).split("|")


def test_the_software_analyzer_prefers_what_is_stated():
    pages = {
        "http://q.test/": "<title>1.1. Intro</title><p>Version 1.0 is out, under the MIT License. "
        "<a href=http://github.test/x/theme>Theme</a> <a href=http://github.test/o/q/tree/main>Source</a>",
        "http://d.test/": '<script type=application/ld+json>{"@graph": [{"@type": "SoftwareSourceCode", '
        '"name": "Quince", "version": "2.1"}]}</script>',
    }
    found = analyzers.software(Spec(), pages.items())
    sources = found.pop("sources")
    assert found == {
        "name": "Quince",
        "version": "2.1",
        "licence": "MIT",
        "repository": "http://github.test/o/q",
    }
    assert (sources["version"], sources["licence"]) == ("http://d.test/", "http://q.test/")
    assert analyzers.software(Spec(properties=[("version", "3")]), pages.items())["version"] == "3"


def test_the_person_analyzer_leaves_out_coauthors():
    pages = {
        "http://lum.test/": "<div class=h-card><b class=p-name>Ob Lum</b><a rel=me href=http://toot.test/@lum>"
        "</a><a href=http://orcid.test/0000-0000-0000-001X>ORCID</a></div>",
        "http://lum.test/papers": "<a href=http://viaf.test/viaf/1>Zed</a><a href=http://viaf.test/viaf/2>Vox</a>",
    }
    found = analyzers.person(Spec.parse("http://github.test/lum"), pages.items())
    assert (found["names"], found["identifiers"]) == (["Ob Lum"], {"orcid": "0000-0000-0000-001X"})
    assert found["profiles"][:2] == ["http://github.test/lum", "http://toot.test/@lum"]


def test_check_reads_specs_and_configurations(cli):
    Path("spec.txt").write_bytes(WHOLE.replace("\n", "\r\n").encode("utf-16"))
    Path("archive.yaml").write_text("base_url: https://me.example/a\nviewr: x\n")
    assert "A spec with 2 URLs" in cli("check", "spec.txt").stdout
    assert "line 2: viewr is not an option" in cli("check", "archive.yaml", status=2).stderr
