import json
from pathlib import Path

import pytest
from fakeweb import reply
from scraping import FAST, definition, inputs

import gleanery
from gleanery.jobs.scrape.learning.examples_file import read_examples
from gleanery.jobs.scrape.learning.mend import mend
from gleanery.model.errors import InputError
from gleanery.workspace.folder import Workspace

SHOP = "http://shop.test/"
NAMES = ["Moths", "Ferns", "Tides", "Owls", "Slate", "Reeds", "Kelp", "Wrens"]
URLS = [SHOP + name for name in NAMES]
BOOK = definition(title={"selector": "//h1"}, price={"css": ".price", "regex": "£(.+)", "comment": "pounds"})
OLD = "<h1>{0}</h1><p>Price: <b class=price>£{1}</b>"
NEW = "<h1>{0}</h1><dl><dt>Post<dd>£3<dt>Price<dd>£{1}</dl>"


def publish(web, layout, prices=range(10, 18)):
    for name, price in zip(NAMES, prices, strict=True):
        web[SHOP + name] = reply(layout.format(name, price))


def publish_listing(web, row, onward, names=NAMES):
    rows = [row.format(name, len(name)) for name in names]
    web[SHOP] = reply(f"<a href=/>Home</a><main>{''.join(rows[:4])}</main>{onward}")
    web[f"{SHOP}?page=2"] = reply(f"<a href=/>Home</a><main>{''.join(rows[4:])}</main>")


def run(urls, found=BOOK, **options):
    return gleanery.scrape(urls, found, **{"per_minute": 600_000, "new_run": True} | options)


def mended():
    with Workspace(Path("output")) as workspace:
        return mend(workspace)


def test_examples_are_read_as_a_spreadsheet_saves_them():
    Path("x.csv").write_bytes(
        b'\xef\xbb\xbfMy books\r\n\r\nTitle;URL\r\n"A\r\nB";http://shop.test/a\r\nC;\r\n'
    )
    assert read_examples(Path("x.csv")) == [
        (4, f"{SHOP}a", {"Title": ["A", "B"]}),
        (5, f"{SHOP}a", {"Title": ["C"]}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("page,title\nhttp://a.test/,A", 'no column named "url"'),
        ("url,title\nhttp://a.test/,", "no value to learn from"),
        ("url,a,a\nhttp://a.test/,A,B", 'row 1: two columns are named "a"'),
        ("url,title\nhttp://a.test/,Roe, Ann", 'row 2: "Ann" stands in a column with no name'),
        ("url,title\n,A", "row 2, column url"),
        ('url,title\nhttp://a.test/,"A', "not valid CSV"),
    ],
)
def test_a_mistake_in_the_examples_is_placed(text, message):
    Path("x.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_examples(Path("x.csv"))


def test_learn_names_the_value_that_it_cannot_find_and_the_nearest(web, cli):
    publish(web, OLD)
    Path("x.csv").write_text(
        f"url,title,price\n{URLS[0]},Moths,£10\n{URLS[1]},Fenrs,£11\n{URLS[2]},Tides,£12"
    )
    done = cli("learn", "x.csv", *FAST, status=1)
    assert 'row 3, column title: "Fenrs" is not on the page. The nearest text is "Ferns"' in done.stderr
    assert gleanery.extract(json.loads(done.stdout), OLD.format("Yew", 9)) == {
        "title": ["Yew"],
        "price": ["£9"],
    }


def test_a_break_is_told_each_time_until_it_is_mended_though_prices_have_changed(web, cli):
    publish(web, OLD)
    command = (*inputs(URLS, BOOK), "--new-run", *FAST)
    cli(*command)
    publish(web, NEW, [10, 11, 12, 13, 14, 25, 26, 27])
    assert "gleanery mend output" in cli(*command, status=1).stderr
    again = run(URLS, "site.json")
    assert (again.ok, again.state) == (False, "incomplete")
    assert again.drops == ["price in site.json is filled on 0% of pages, down from 100%"]
    asked = len(web.hits)
    done = cli("mend", "output")
    assert "price: the values agree on 5 of 8 pages, and have changed on 3" in done.stderr
    assert len(web.hits) == asked
    found = json.loads(done.stdout)
    assert (found["elements"]["title"], found["elements"]["price"]["comment"]) == (
        {"selector": "//h1"},
        "pounds",
    )
    assert gleanery.extract(found, NEW.format("Yew", 9))["price"] == [["9"]]
    assert run(URLS, found).ok
    assert [(one.changes, json.loads(one.text)) for one in mended()] == [([], found)]


def test_a_few_pages_that_lack_a_value_are_no_break_but_many_new_ones_are(web):
    publish(web, OLD)
    more = [f"{SHOP}{n}" for n in range(6)]
    run(URLS)
    assert [(one.is_sure, one.changes) for one in mended()] == [(True, [])]
    publish(web, "<h1>{0}</h1>")
    assert run(URLS[:2]).ok
    for url in more:
        web[url] = reply("<h1>New</h1>")
    assert run(more[:2]).ok
    assert not run(more, new_run=False).ok


def test_a_listing_is_learned_from_two_rows_and_mended_when_it_has_new_ones(web, cli):
    row = "<div class=book><a href=/{0}>{0}</a><i>£{1}</i></div>"
    publish_listing(web, row, "<a class=next href='?page=2'>Next</a>")
    Path("x.csv").write_text(f"url,title,price\n{SHOP},Moths,£5\n{SHOP},Owls,£4\n")
    found = json.loads(cli("learn", "x.csv", *FAST).stdout)
    assert [len(result.values["rows"]) for result in run([SHOP], found).results()] == [8]
    names = ["Yew", *NAMES]
    row = "<article><h2>{0}</h2><p>In stock</p><span class=cost>£{1}</span></article>"
    publish_listing(web, row, "<nav><a rel=next href='?page=2'>Older</a></nav>", names)
    assert "gleanery mend" in run([SHOP], found).reason
    (mending,) = mended()
    assert mending.is_sure
    (result,) = run([SHOP], json.loads(mending.text)).results()
    assert result.values["rows"] == [{"title": [name], "price": [f"£{len(name)}"]} for name in names]


def test_a_broken_next_and_a_broken_link_to_the_details_are_told_and_mended(web, cli):
    found = definition(title={"css": "b"}, price={"css": ".price", "follow": "page"}) | {
        "rows": {"css": "p"},
        "next": {"css": ".on"},
        "followables": {"page": {"css": ".more", "attribute": "href"}},
    }
    publish(web, OLD)
    publish_listing(
        web, "<p><b>{0}</b><a class=more href=/{0}>More</a>", "<a class=on href='?page=2'>Next</a>"
    )
    assert run([SHOP], found).ok
    publish_listing(web, "<p><b>{0}</b><a href=/{0}>More</a>", "<a href='?page=2'>Next</a>")
    assert [sentence.split()[0] for sentence in run([SHOP], found).drops] == ["next", "price"]
    (mending,) = mended()
    assert [change.name for change in mending.changes] == ["page", "next"]
    assert "price could not be checked" in mending.notes[0]
    assert "Partly mended" in cli("mend", "output", status=1).stderr
    (result,) = run([SHOP], json.loads(mending.text)).results()
    assert [row["price"] for row in result.values["rows"]] == [[f"£{n}"] for n in range(10, 18)]
    assert [(one.is_sure, one.changes) for one in mended()] == [(True, [])]


def test_of_several_broken_definitions_one_is_named_and_a_lost_value_ends_with_status_1(web, cli):
    both = [BOOK | {"url": "Moths|Ferns|Tides"}, BOOK]
    publish(web, OLD)
    run(URLS, both)
    publish(web, "<h1>{0}</h1><p>Ask us")
    run(URLS, both)
    assert "gleanery mend output 'definition 2'" in cli("mend", "output", status=2).stderr
    done = cli("mend", "output", "definition 2", status=1)
    assert "price: not mended" in done.stderr
    assert json.loads(done.stdout) == BOOK
