"""Past a limit there is a clear refusal, and below it the cost is in line with the input.

Each case runs in a child whose memory and processor time are capped. The inputs are so large that
quadratic work would pass the cap many times over.
"""

import gzip
import json
import multiprocessing
import resource
from pathlib import Path

import crawling
import ingesting
import pytest
from fakeweb import redirect, text
from scraping import definition, follow, run_engine

import gleanery
from gleanery.export import file_names
from gleanery.inputs import yaml_loader
from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.options_file import Options
from gleanery.inputs.text import read_text
from gleanery.inputs.urllist import parse_urls
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.crawl import sitemaps
from gleanery.jobs.scrape import bibjson
from gleanery.model import content_encoding
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.errors import GleaneryError
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.model.units import MB
from gleanery.page.document import Page
from gleanery.page.formats import readers
from gleanery.page.labels import label_lookup
from gleanery.page.navigation import postback
from gleanery.page.replay import styles
from gleanery.page.selectors.regex import Regex
from gleanery.page.tables import table_lookup

MEMORY, SECONDS = 400 * MB, 15
URL = "http://a.test/"


def capped(work):
    """What it returns, or the message of its refusal."""

    def child():
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
        try:
            sender.send(work())
        except GleaneryError as error:
            sender.send(str(error))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    return receiver.recv()


def served(text, form):
    return readers.read(Request(URL), Capture(URL, content=text.encode()), form)


def sitemap(content):
    return sitemaps.read(Capture(URL, body=Body([content])))[0]


def decoded(content, coding="gzip"):
    return sum(map(len, content_encoding.decode([content], coding, 50 * MB)))


def gigabyte():
    return gzip.compress(bytes(MB)) * 1000


def large_file():
    with Path("a").open("wb") as file:
        file.truncate(1000 * MB)
    return read_text(Path("a"))


def follows(length):
    chain = {f"e{n}": {"css": "a", "follow": f"e{n + 1}"} for n in range(length)}
    return list(gleanery.extract(definition(**chain, **{f"e{length}": {"css": "a"}}), ""))


def nested(depth):
    element = {"css": "b"}
    for _ in range(depth - 1):
        element = {"elements": {"a": element}}
    return list(gleanery.extract(definition(a=element), ""))


def beside(html, label):
    tree = served(html, "html")
    return len(label_lookup.values_of(tree, tree.root, [label]))


def disposition(value):
    return file_names.offered_name(Capture(URL, Head(b"HTTP/1.1 200 OK\r\nContent-Disposition: " + value)))


LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 9}">' for n in range(12))

PAST = {
    "a file": (large_file, "over the limit of 10 MB"),
    "a decoded body": (lambda: decoded(gigabyte()), "over the limit of 50 MB once decoded"),
    "codings": (lambda: decoded(b"", "gzip," * 5), "more than 4 times over"),
    "empty members": (lambda: decoded(gzip.compress(b"") * 2_000_000), "over 50,000 gzip streams"),
    "a sitemap": (lambda: sitemap(gigabyte()), "over the limit of 52.4 MB"),
    "served JSON": (lambda: served("[" * 300 + "]" * 300, "json"), "nested over 200 deep"),
    "served JSON, far": (lambda: served("[" * MB, "json"), "nested over 200 deep"),
    "XML": (lambda: served("<n>" * 100_000 + "</n>" * 100_000, "xml"), "nested over 200 deep"),
    "entities": (
        lambda: served(f'<!DOCTYPE r [<!ENTITY a0 "x">{ENTITIES}]><r>&a12;</r>', "xml"),
        "not well-formed XML",
    ),
    "a key": (lambda: served(json.dumps({"k" * 50_000: [1] * 50_000}), "json"), "over 1,000 characters"),
    "a heading": (lambda: served("k" * 50_000 + ",b" + "\n1,2" * 50_000, "csv"), "over 1,000 characters"),
    "YAML": (lambda: Options(Path("f"), "a:\n" + "- " * MB), "f, line 2: is nested over 30 deep"),
    "YAML in brackets": (
        lambda: yaml_loader.parse("a: " + "[" * MB, "f"),
        "f, line 1: is nested over 30 deep",
    ),
    "aliases": (lambda: Options(Path("f"), LAUGHS), "has aliases that add over 2 MB"),
    "aliases of a long text": (
        lambda: yaml_loader.parse(f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 50}]", "f"),
        "f, line 2: b has aliases that add over 2 MB",
    ),
    "a comment in a definition": (lambda: parse_json("[" * 900 + "]" * 900, "f"), "nested over 100 deep"),
    "elements": (lambda: nested(11), "nested over 10 deep"),
    "follows": (lambda: follows(5000), "leads through over 10 pages"),
    "an XPath": (
        lambda: gleanery.extract(definition(a={"selector": "(" * 50_000}), ""),
        "nested too deeply",
    ),
    "spans": (
        lambda: table_lookup.Grid(
            Page("<table>" + "<tr><td rowspan=9999 colspan=999>" * 9999).root.select_one("table")
        ),
        "span over 2,000,000 places",
    ),
    "a number in CSS": (lambda: styles.rewrite("9" * 5000, print), "endless number"),
    "a postback": (lambda: postback.whole_page(f"1|#||4|{'9' * 5000}|a|b|", Request(URL)), "cut short"),
    "a regex": (lambda: Regex("a|" * 100_000), "over 10,000 characters"),
    "a spec": (lambda: Spec.parse(f"{URL}\n" * 500_000), "has over 10,000 URLs"),
    "a line of a spec": (lambda: Spec.parse(f"{'a.' * 45_000} b"), "is neither a URL"),
}

WITHIN = {
    "HTML is flattened": (
        lambda: len(list(Page("<i>" * 100_000 + "<p>").root.select_one("p").ancestors)),
        512,
    ),
    "served JSON": (lambda: served("[" * 199 + "7" + "]" * 199, "json").root.text, "7"),
    "elements": (lambda: nested(10), ["a"]),
    "follows": (lambda: len(follows(10)), 11),
    "a regex": (lambda: Regex("a|" * 4999 + "b").start("b"), 0),
    "aliases": (
        lambda: len(Options(Path("f"), f"a: &a [{'x, ' * 100}]\nb: [{'*a, ' * 500}]").values["b"]),
        500,
    ),
    "members": (lambda: decoded(gzip.compress(b"a") * 50_000), 50_000),
    "a sitemap": (lambda: len(sitemap(b"<urlset>" + f"<loc>{URL}</loc>".encode() * 50_000)), 50_000),
    "broken quotes": (
        lambda: len(parse_urls("url,t\n" + f'{URL},a","b\n' * 30_000, Path("f")).entries),
        30_000,
    ),
    "labels": (lambda: beside("<div>" + "<b>Name</b> Ob<br>" * 40_000 + "<b>Age</b> 3", "age"), 1),
    "spaces in a spec": (lambda: len(Spec.parse(f"{URL}{' ' * 90_000}a\n" * 10).resources), 10),
    "a file name": (lambda: disposition(b'a; filename=b.pdf; c="' + b";" * MB), "b.pdf"),
    "a date": (lambda: len(bibjson._date("1" * 2 * MB)), 2 * MB),
}


@pytest.mark.parametrize(("work", "message"), PAST.values(), ids=PAST)
def test_past_a_limit_there_is_a_refusal(work, message):
    assert message in capped(work)


@pytest.mark.parametrize(("work", "result"), WITHIN.values(), ids=WITHIN)
def test_within_the_limits_a_large_input_is_read(work, result):
    assert capped(work) == result


def test_twenty_redirects_are_followed_and_no_more(web):
    web.other = lambda hit: redirect(f"/{left - 1}") if (left := int(hit.path[1:])) else "end"
    ran = run_engine([Request("http://a.test/20"), Request("http://b.test/21")], follow)
    assert [item["url"] for item in ran.items] == ["http://a.test/0"]
    assert ["20" in failure.reason for failure in ran.failures.values()] == [True]


ENDLESS, BAIT = "(a+)+b", "a" * 60


@pytest.fixture
def impatient(monkeypatch):
    make = Settings.__init__
    monkeypatch.setattr(
        Settings, "__init__", lambda own, **given: make(own, **given | {"handler_timeout": 0.5})
    )


def test_a_crawls_filter_that_never_ends_costs_one_request(web, impatient):
    web[f"{URL}robots.txt"] = text(f"Sitemap: {URL}{BAIT}")
    web[URL] = crawling.page("ca", links=["/moved", "/2"])
    web[f"{URL}moved"], web[f"{URL}2"] = redirect(f"/{BAIT}"), crawling.page("ca", 2)
    assert crawling.kept(crawling.crawl(url_blacklist=[ENDLESS])) == ["a.test/", "a.test/2"]


def test_an_enums_pattern_that_never_ends_leaves_the_night_incomplete(web, impatient):
    web[URL] = f"<p>1</p><i>{BAIT}</i>"
    pages = f"pages: {{start: {{url: '{URL}', record: {{person_id: //p, gender: //i}}}}}}"
    ingesting.region(f"{pages}\nenums: {{Gender: {{MALE: {{regex: '{ENDLESS}'}}}}}}")
    assert "set aside" in ingesting.night("incomplete")[0].reasons[0]


def test_links_past_the_limit_are_said_to_be_left(web, cli):
    web[URL] = crawling.page("ca", links=(f"mailto:{n}" for n in range(50_001)))
    crawling.crawl()
    assert "after the first 50,000" in " ".join(cli("why", "output", URL).stdout.split())
