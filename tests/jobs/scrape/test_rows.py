import csv
import json
from pathlib import Path

import pytest
from fakeweb import pdf, redirect, reply, text
from scraping import FAST, inputs, read_json, scrape

import gleanery
from gleanery.jobs.scrape import definition, listing
from gleanery.jobs.scrape.results import newest
from gleanery.jobs.scrape.rows import rows_of
from gleanery.model.errors import ContentError, DefinitionError
from gleanery.page.selectors.data import Reply
from gleanery.workspace.folder import Workspace

SHOP = "http://shop.test/"
LIST = {"url": ".", "rows": {"css": "li"}, "next": {"css": ".on"}, "elements": {"title": {"css": "a"}}}
DETAILS = LIST | {
    "followables": {"page": {"css": "a", "attribute": "href"}},
    "elements": {"title": {"css": "a"}, "isbn": {"css": "b", "follow": "page"}},
}


def page(titles, onward=""):
    cards = "".join(f"<li><a href=/{title.lower()}>\n {title} </a>" for title in titles)
    return reply(f"<ul>{cards}</ul>" + (f"<a class=on href='{onward}'>Next</a>" if onward else ""))


def stored_rows():
    with Workspace(Path("output")) as workspace:
        with workspace.store.read() as db:
            (scope,) = newest(db)
        return list(rows_of(workspace, scope))


def titles(result):
    return "".join(row["title"][0] for row in result.values["rows"])


def rows(content, selector, **elements):
    return gleanery.extract({"url": ".", "rows": selector, "elements": elements}, content)["rows"]


def test_rows_keep_their_order_and_their_own_details_and_a_second_command_fills_the_gap(web, cli):
    web[SHOP], web[f"{SHOP}2"] = page("AB", "/2"), page("aC", "/")
    web[f"{SHOP}a"], web[f"{SHOP}c"] = reply("<b> 1 </b>"), reply("<p>none")
    command = (*inputs([SHOP], DETAILS), "-n", *FAST)
    done = cli(*command, status=1)
    assert "4 of 4" in done.stderr
    found = stored_rows()
    assert [(row.url, row.values["isbn"], row.errors) for row in found] == [
        (SHOP, ["1"], []),
        (SHOP, [], [f"{SHOP}b: HTTP 404 Not Found"]),
        (f"{SHOP}2", ["1"], []),
        (f"{SHOP}2", [], []),
    ]
    assert found[0].evidence["isbn"] == found[2].evidence["isbn"] != found[0].evidence["title"]

    web[f"{SHOP}b"] = reply("<b>2</b>")
    assert "3 of 4" in cli(*command).stderr
    assert read_json("output/1/results.json")["rows"]["value"][1] == {"title": ["B"], "isbn": ["2"]}


def test_a_cap_and_an_error_page_keep_the_rows_and_the_same_call_goes_on(web):
    web[SHOP], web[f"{SHOP}2"], web[f"{SHOP}3"] = page("A", "/2"), page("B", "/3"), reply("<p>Busy")
    result = scrape(SHOP, LIST, max_pages=2)[SHOP]
    assert (titles(result), result.errors) == (
        "AB",
        ["--max-pages was reached after page 2, and there are more"],
    )
    assert f"page 3 ({SHOP}3): it has no rows" in scrape(SHOP, LIST, max_pages=2)[SHOP].errors[0]
    web[f"{SHOP}3"], web[f"{SHOP}4"] = page("C", "/4"), page("")
    result = scrape(SHOP, LIST, max_pages=2)[SHOP]
    assert (titles(result), result.errors) == ("ABC", [])


def test_the_summary_counts_rows_and_pages_and_puts_a_lost_page_first(web, cli):
    web[SHOP], web[f"{SHOP}2"] = page("AB", "/2"), page("C", "/3")
    web[f"{SHOP}a"], web[f"{SHOP}b"] = "<b>1</b>", pdf("B")
    command = (*inputs([SHOP], DETAILS), *FAST)
    said = cli(*command, "--max-pages", 1, status=1).stderr
    assert "2 rows from 1 page, in output. The rows so far are kept. The same command reads on." in said
    said = cli(*command, status=1).stderr
    assert f"failed: {SHOP}: page 3 ({SHOP}3): HTTP 404" in said
    assert "3 rows from 2 pages, in output. The rows so far are kept. The same command retries." in said

    web[f"{SHOP}3"], web[f"{SHOP}c"] = page("A"), "<b>3</b>"
    said = cli(*command).stderr
    assert f"note: {SHOP}b: it is not a page but application/pdf" in said
    assert "Done: 4 rows from 3 pages, in output.\n" in said


def test_an_interrupted_listing_exports_its_rows_so_far(web, cli):
    web[SHOP], web[f"{SHOP}2"] = page("AB", "/2"), page("C")
    web[f"{SHOP}robots.txt"] = text("")
    for _ in gleanery.Stream(gleanery.scrape, SHOP, LIST, per_minute=40):
        break
    exported = cli("export", "output", "-f", "csv", "--include-failed")
    *kept, last = csv.DictReader(exported.stdout.splitlines())
    assert [row["title"] for row in kept] == ["A", "B"]
    assert "unfinished" in last["errors"]
    assert "only the rows so far are written for 1 unfinished listing" in exported.stderr


def test_the_summary_notes_spanning_cells_and_an_empty_page_between_others(web, cli):
    web[SHOP] = "<table><tr><td rowspan=2>A<td>1<tr><td>2</table><a class=on href=/2>Next</a>"
    web[f"{SHOP}2"] = "<p>Busy <a class=on href=/3>Next</a>"
    web[f"{SHOP}3"] = "<table><tr><td>B<td>3</table>"
    table = LIST | {"rows": {"css": "tr"}, "elements": {"year": {"selector": "td[2]"}}}
    said = cli(*inputs([SHOP], table), *FAST).stderr
    assert "some cells span rows" in said
    assert f"{SHOP}2 has no rows, though later pages have" in said
    from_the_end = table | {"elements": {"year": {"selector": "td[last()]"}}}
    assert "span rows" not in cli(*inputs([SHOP], from_the_end), *FAST).stderr


def test_listings_that_loop_post_or_are_json_or_empty(web):
    for number, title in enumerate("ABCDE", 1):
        web[f"http://loop.test/{number}"] = page(title, f"/{number + 1 if number < 5 else 3}")
    shown = iter("ABCC")
    form = "<form method=post action=/go><button class=on>Next</button></form>"
    web["http://form.test/"] = lambda hit: reply(f"<li><a>{next(shown)}</a></li>{form}")
    web["http://form.test/go"] = redirect("/")
    web["http://api.test/"] = reply('{"books": [{"name": "A"}, {"name": "B"}], "next": "?p=2"}')
    web["http://api.test/?p=2"] = reply('{"books": [{"name": "C"}], "next": null}')
    web["http://empty.test/"] = reply("<p>Nothing")
    web["http://story.test/"], web["http://story.test/2"] = page("A", "/2"), page("B")
    api = {
        "url": "api",
        "rows": {"data": "books"},
        "next": {"data": "next"},
        "elements": {"title": {"data": "name"}},
    }
    story = {"url": "story", "next": {"css": ".on"}, "elements": {"title": {"css": "li a"}}}
    urls = ["http://loop.test/1", *(f"http://{name}.test/" for name in ("form", "api", "empty", "story"))]
    *listings, empty, parts = scrape(urls, [LIST, api, story]).values()
    assert [(titles(result), result.errors) for result in listings] == [
        ("ABCDE", []),
        ("ABC", []),
        ("ABC", []),
    ]
    assert empty.errors == ["it has no rows: the selector matches nothing"]
    assert parts.values == {"title": ["\n A ", "\n B "]}


@pytest.mark.parametrize(
    ("html", "sent"),
    [
        ("<a href=2><i class=on></i></a>", ("2", b"")),
        ("<link class=on rel=next href=2>", ("2", b"")),
        ("<li class=on><a href=2>Next</a>", ("2", b"")),
        ("<form><input class=on type=submit name=p value=2>", ("?p=2", b"")),
        (
            "<form method=post><a class=on href=\"javascript:__doPostBack('g','2')\">",
            ("", b"__EVENTTARGET=g&__EVENTARGUMENT=2"),
        ),
        ("<span class=on>Next</span>", None),
        ("<li class=disabled><a class=on href=2>", None),
    ],
)
def test_what_next_may_select(html, sent):
    click = listing.next_click(definition.parse(LIST, "list"), Reply(html, SHOP))
    assert (click and (click.url.removeprefix(SHOP), click.body)) == sent


@pytest.mark.parametrize("html", ["<button class=on type=button>", "<a class=on href=#>Next</a>"])
def test_a_next_that_needs_a_script_is_no_last_page(html):
    with pytest.raises(ContentError, match="actions"):
        listing.next_click(definition.parse(LIST, "list"), Reply(html, SHOP))


def test_selectors_stay_within_their_row():
    html = "<h1>Shelf</h1><table><tr><th>Name<tr><td>A <i hidden>x</i>\n b<td><b>1</b><tr><td>C"
    found = rows(html, {"css": "tr"}, name={"selector": "td[1]"}, year={"selector": "//b"})
    assert found == [{"name": ["A b"], "year": ["1"]}, {"name": ["C"], "year": []}]
    assert rows(html, {"css": "td > b"}, it={"css": "b"}, on={"selector": "//h1"}) == [
        {"it": ["1"], "on": ["Shelf"]}
    ]


def test_a_mistake_in_rows_stops_the_command():
    with pytest.raises(DefinitionError, match=r"rows\.selector is not valid XPath"):
        definition.parse(LIST | {"rows": {"selector": ".card"}}, "list")


def test_json_keeps_its_digits_its_markup_and_its_objects():
    content = (
        '\ufeff[{"ID": 12345678901234567890, "p": 1.50, "t": "<b>é</b>", "by": {"n": ["x"]}}, {"p": null}]'
    )
    elements = {name: {"data": name} for name in ("id", "p", "t", "by")}
    assert rows(content.encode(), {"data": "item"}, **elements) == [
        {"id": ["12345678901234567890"], "p": ["1.50"], "t": ["<b>é</b>"], "by": [{"n": ["x"]}]},
        {"id": [], "p": [], "t": [], "by": []},
    ]
    with pytest.raises(ContentError, match="not valid JSON"):
        rows('{"a": [1', {"data": "a"}, it={"data": "."})


def test_json_ld_and_microdata_are_read_by_type():
    book = {
        "@type": "Book",
        "name": "Soils",
        "author": {"@id": "#a"},
        "related": {"@type": "Book", "isbn": "9"},
    }
    graph = json.dumps({"@graph": [book, {"@type": "Person", "@id": "#a", "name": "Ann"}]})
    html = f"""<script type=application/ld+json>{{broken</script>
        <script type=application/ld+json>{graph}</script>
        <li itemscope itemtype=https://schema.org/Book>
        <b itemprop=name>Other</b><meta itemprop=pages content=7>"""
    elements = {name: {"data": f"Book/{name}"} for name in ("name", "author/name", "pages", "isbn")}
    found = gleanery.extract({"url": ".", "elements": elements}, html)
    assert found == {"name": ["Soils"], "author/name": ["Ann"], "pages": ["7"], "isbn": []}
    assert rows(html, {"css": "li"}, it={"data": "Book/name"}) == [{"it": ["Other"]}]
