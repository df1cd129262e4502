"""A definition applied to bytes."""

import pytest
from scraping import definition

import gleanery
from gleanery.jobs.scrape import definition as definitions
from gleanery.jobs.scrape.extraction import read
from gleanery.page.document import Page

TABLE = "<!DOCTYPE html><table class=plain id=crop>"
TABLE += "<tr><td><em>Fruit<td><em>Crates<tr><td>Quince<td>12<tr><td>Sloe<td>30</table>"


def values(element, content, **options):
    element = {"selector": element} if isinstance(element, str) else element
    return gleanery.extract(definition(it=element), content, **options)["it"]


@pytest.mark.parametrize(
    ("charset", "content", "expected"),
    [
        ("iso-8859-2", b"\xef\xbb\xbf<p>t\xc3\xb8rv", "tørv"),
        ("x-sjis", b"<p>\x87\x8a\x8e\x52\x93\x63", "㈱山田"),
        ("gb2312", b"<p>\xcc\xd5\x86\xb4", "陶喆"),
        ('"iso-8859-1"', b"<p>\x8cuvre\x99 \x97 9\x89", "Œuvre™ — 9‰"),
        ("", b"<meta content='text/html;charset=Unicode' http-equiv=content-type><p>\xc5\xbeito", "žito"),
        ("latin1_swedish_ci", b"<meta charset=koi8-r><p>\xd2\xcf\xd6\xd8", "рожь"),
        ("utf-8", b"<meta charset=koi8-r><p>\xc3\xa9pi", "épi"),
    ],
)
def test_encodings(charset, content, expected):
    assert values("//p", content, content_type=f"text/html; charset={charset}") == [expected]


@pytest.mark.parametrize(
    ("element", "content", "expected"),
    [
        ("//p", "<p> a <b>b</b>\n</p><p></p>", [" a b\n", ""]),
        (
            {"selector": "//p", "attribute": "html"},
            "<p><wbr>oats &amp; <u>rye</u>",
            ["<wbr>oats &amp; <u>rye</u>"],
        ),
        ({"selector": "//a", "attribute": "class"}, "<a class='x  y'></a><a></a>", ["x  y"]),
        ({"selector": "//a/@href", "attribute": "href"}, "<a href=1></a><a href=2></a>", ["1", "2"]),
        ("//table/tbody/tr[position() > 1]/td/text()", TABLE, ["Quince", "12", "Sloe", "30"]),
        ("count(//tr) div 2", TABLE, ["1.5"]),
        ("count(//tr) * count(//tr)", TABLE, ["9"]),
        ("string(//tr[1]/td[last()])", TABLE, ["Crates"]),
        ("//TABLE[@ID='crop']//TR[3]/TD[. = 'Sloe' or . = 'TD']", TABLE, ["Sloe"]),
        ("//linearGradient/@viewBox", "<svg><linearGradient viewBox=1 /></svg>", ["1"]),
        ("//o:p", "<o:p>Word</o:p>", ["Word"]),
        ("//a/@href", "<font color=navy>verse<br>" * 400 + "<a href=/colophon>", ["/colophon"]),
        ({"css": "tr:last-child > td"}, TABLE, ["Sloe", "30"]),
    ],
)
def test_selectors_and_attributes(element, content, expected):
    assert values(element, content) == expected


def test_xml_is_read_as_xml():
    feed = '<?xml version="1.0" encoding="koi8-r"?>'
    feed += '<feed xmlns="urn:x"><link>мир</link><pubDate>1</pubDate></feed>'
    assert values("//link | /feed/pubDate", feed.encode("koi8-r"), content_type="application/xml") == [
        "мир",
        "1",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<em>Ada Quill</em><br>12 Har<u>bour</u>\n  Lane ", "Ada Quill\n12 Harbour Lane"),
        (
            "sow<h2>reap</h2><script>track()</script>thresh<i hidden>no</i><i style='display: none'>no</i>",
            "sow\nreap\nthresh",
        ),
        ("<p>a</p> <p>b</p><pre> c\n  d</pre>", "a\n\nb\n\n c\n  d"),
        ("<table><tr><td>a <td> b<tr><td>c<td>d</table>", "a\tb\nc\td"),
        ("<b>" * 5000 + "deep", "deep"),
    ],
    ids=range(5),
)
def test_inner_text(content, expected):
    assert values({"selector": "//div", "attribute": "innerText"}, f"<div>{content}</div>") == [expected]


@pytest.mark.parametrize(
    ("regex", "expected"),
    [
        (r"(\w)(\d)", [["a", "1"]]),
        ({"source": r"(\w)(\d)", "flags": ["g"]}, [[["a", "1"], ["B", "2"]]]),
        ({"source": r"(?<letter>b)[(]?(x)?(?:\d)", "flags": "i"}, [["B", None]]),
        ({"source": r"(?<=é )(\d+|\w+)"}, [["a1"]]),
        ({"source": "(z)"}, [[]]),
        ({"source": "(z)", "flags": ["g"]}, [[]]),
        ({"source": r"(\D)", "flags": ["g", "y"]}, [[["é"], [" "], ["a"]]]),
    ],
)
def test_regex_shapes(regex, expected):
    assert values({"selector": "//p", "regex": regex}, "<p>é a1 B2") == expected


def test_a_download_is_its_absolute_url():
    link = {"selector": "//a", "attribute": "href", "download": True}
    page = "<!-- <base href=/was/> --><base href=/en/><a href=' f.pdf#page=2 '></a><a href=//cdn.test/g></a>"
    assert values(link, page, url="https://a.test/x/") == [
        "https://a.test/en/f.pdf#page=2",
        "https://cdn.test/g",
    ]


@pytest.mark.parametrize("inline", [False, True])
def test_nested_elements_keep_each_row_together(inline):
    children = {"id": {"selector": "td[1]"}, "name": {"css": "a", "attribute": "href"}}
    rows = {"selector": "//tr[td]"} | (children if inline else {"elements": children})
    page = "<table><tr><th>Lot<tr><td>40<td><a href=elm></a><tr><td>41<td>sold<tr><td>42<td><a href=ash></a>"
    expected = [{"id": ["40"], "name": ["elm"]}, {"id": ["41"], "name": []}, {"id": ["42"], "name": ["ash"]}]
    assert values(rows, page) == expected


@pytest.mark.parametrize(
    ("element", "hint"),
    [
        ({"selector": "//table/tr"}, "Try //table/tbody/tr"),
        ({"selector": "//table[id='crop']"}, "Try //table[@id='crop']"),
        ({"selector": "//td[5]"}, "Try (//td)[5]"),
        ({"selector": "table.plain"}, 'Write "css"'),
        ({"selector": "td > b"}, "is a comparison in XPath"),
        ({"selector": "//meta"}, 'Try "attribute": "content"'),
        ({"selector": "//td", "regex": "(z)"}, "the regex does not match 'Fruit'"),
        ({"selector": "//td", "regex": "Fruit"}, "has no group"),
        ({"selector": "//video"}, "matches nothing"),
        ({"selector": "//td[nonsense(.)]"}, "unknown function"),
    ],
)
def test_hints(element, hint):
    page = Page("<meta name=a content=b>" + TABLE)
    assert hint in read(definitions.parse(definition(it=element), "site.json"), page).hints["it"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("//p, 1.5, 2.6", ["234"]),
        ("//p/text(), '0', //i", ["12"]),
        ("12345, -42, 1 div 0", ["12345"]),
        ("//p, 4", ["45"]),
        ("//p, 2, //missing", []),
        ("//p, -1 div 0, 1 div 0", []),
    ],
)
def test_substring_is_xpaths_also_where_a_length_is_no_number(arguments, expected):
    found = {"url": ".", "elements": {"a": {"selector": f"substring({arguments})"}}}
    assert gleanery.extract(found, "<p>12345</p><i> 3 </i>") == {"a": expected}
