"""Definitions that are learned from one URL, judged by the rows that they give."""

import csv
import json
from pathlib import Path

import pytest
from fakeweb import reply
from scraping import FAST

from gleanery.jobs.scrape.learning import from_examples, from_url, printing
from gleanery.jobs.scrape.learning.preview import preview
from gleanery.jobs.scrape.learning.sampler import Sample, Sampler
from gleanery.model.capture import Capture, Head
from gleanery.model.errors import GleaneryError
from gleanery.page.document import Page
from gleanery.page.learning.columns import matches

SHOP = "http://shop.test/"
TITLES = ["Pears", "Quinces", "Medlars", "Sloes"]
MENU = "<nav><ul>" + "".join(f"<li><a href=/s{n}>Section number {n}</a>" for n in range(30)) + "</ul></nav>"
CLOUD = "<div>" + "".join(f"<a href=/tag/{n}>tag{n}</a> " for n in range(40)) + "</div>"


class Prepared(Sampler):
    """Answers from the pages that it was given, and notes what it is asked for."""

    def __init__(self, pages, mime):
        super().__init__()
        self.pages, self.head = pages, Head.of_type(f"{mime}; charset=utf-8")

    def fetch(self, urls):
        urls = list(urls)
        for url in urls:
            if url in self.pages:
                self.samples[url] = Sample(Capture(url, self.head, content=self.pages[url].encode()))
            else:
                self.failures[url] = "HTTP 404 Not Found"
        return super().fetch(urls)


def learn(content, others=None, mime="text/html", examples=""):
    with Prepared({SHOP: content} | (others or {}), mime) as sampler:
        Path("examples.csv").write_text(examples)
        learned = (
            from_examples.learn(Path("examples.csv"), sampler) if examples else from_url.learn(SHOP, sampler)
        )
        assert json.loads(printing.as_text(learned.definition)) == learned.definition
        rows = [{name: "|".join(values) for name, values in row.items()} for row in preview(learned, sampler)]
    return learned, rows, sampler


def cards(titles, host=""):
    return "".join(
        f'<div class="css-1x9zq card {"odd" * (n % 2)}"><h3><a href="{host}/{title}">{title}</a></h3>'
        f'<span class="sc-bdVaJa">£{n}.50</span><p><b>Grower:</b> Farm {title}</p><button>Buy</button></div>'
        for n, title in enumerate(titles)
    )


def detail(title):
    return f"<h1>{title}</h1><dl><dt>Code<dd>{title[:3]}-1<dt>Shipping<dd>Free</dl>"


def test_cards_win_over_a_menu_and_a_tag_cloud_and_gain_what_their_own_pages_add():
    learned, rows, _ = learn(MENU + cards(TITLES) + CLOUD, {SHOP + title: detail(title) for title in TITLES})
    assert rows[1].pop("link").endswith("/Quinces")
    assert rows[1] == {"title": "Quinces", "price": "£1.50", "grower": "Farm Quinces", "code": "Qui-1"}
    assert learned.definition["rows"] == {"css": "div.card"}
    assert "css-" not in str(learned.definition)


def test_a_dialog_of_cookie_purposes_is_not_the_list():
    purposes = "".join(
        f"<div><h4>Purpose {n}</h4><p>We store data for reason {n}.</p></div>" for n in range(20)
    )
    _, rows, _ = learn(f"{MENU}{cards(TITLES)}<div role=dialog>{purposes}</div>")
    assert [row["title"] for row in rows] == TITLES


def test_links_to_another_host_are_not_sampled():
    _, rows, sampler = learn(cards(TITLES, "http://other.test"))
    assert (len(rows), sampler.failures) == (4, {})


def test_pages_that_fail_leave_the_list_and_its_next():
    learned, rows, _ = learn(cards(TITLES) + "<a href=?page=2>Next</a>")
    assert (len(rows), "next" in learned.definition) == (4, True)
    assert sum("404" in warning for warning in learned.warnings) == 2


@pytest.mark.parametrize("heading", ["<th>{}", "<td><b>{}</b>"])
def test_a_table_is_named_by_its_headings_and_an_empty_cell_shifts_nothing(heading):
    top = "".join(map(heading.format, ["Fruit", "Note", "Yield (%)"]))
    body = "".join(f"<tr><td>{title}<td>{'ripe' * (n == 1)}<td>{n}" for n, title in enumerate(TITLES))
    _, rows, _ = learn(f"<table><tr>{top}{body}<tr><td colspan=3>Page 1 of 1</table>")
    assert [row["fruit"] for row in rows] == TITLES
    assert rows[2] == {"fruit": "Medlars", "note": "", "yield_percent": "2"}


def harvest(last):
    body = "".join(f"<tr><td>{title}<td>Kent<td>{n}0" for n, title in enumerate(TITLES, 1))
    return f"<table><tr><th>Fruit<th>County<th>Tonnes{body}<tr>{last}</table>"


@pytest.mark.parametrize("examples", ["", f"url,fruit,tonnes\n{SHOP},Pears,10\n{SHOP},Sloes,40"])
@pytest.mark.parametrize("caption", ["Total", "<b>Gesamt</b>", "Total: 4"])
def test_a_total_is_left_out_by_its_caption_so_another_page_keeps_its_last_row(caption, examples):
    learned, rows, _ = learn(harvest(f"<td>{caption}<td><td>100"), examples=examples)
    assert ([row["fruit"] for row in rows], learned.warnings) == (TITLES, [])
    other = Page(harvest("<td>Total Fruit Ltd<td>Kent<td>7"), SHOP)
    assert len(matches(learned.definition["rows"], other, other.root)) == 5


def test_a_total_with_no_caption_is_pointed_out():
    learned, _, _ = learn(harvest("<td><td><td>100"))
    assert 'the row "100"' in learned.warnings[0]


@pytest.mark.parametrize("examples", ["", f"url,title,author\n{SHOP},Pears,Ann 0\n{SHOP},Quinces,Ann 1"])
@pytest.mark.parametrize(
    ("outer", "first", "second"),
    [
        ("dl", "<dt>{}</dt>", "<dd>{}</dd>"),
        ("main", "<h3>{}</h3>", "<div>{}</div>"),
        ("table", "<tr class=hit><td>•<td class=title>{}", "<tr><td><td>{}<tr class=gap>"),
        ("table", "<tr><td>•<td class=title>{}", "<tr><td colspan=2>{}"),
    ],
)
def test_a_record_is_read_over_its_siblings_and_a_missing_one_shifts_nothing(outer, first, second, examples):
    more = "<span class=author>Ann {}</span><p>All about {}, and how they are grown and kept.</p>"
    records = (
        first.format(f"<a href=/{title}>{title}</a>") + second.format(more.format(n, title)) * (n != 2)
        for n, title in enumerate([*TITLES, "Figs"])
    )
    _, rows, _ = learn(f"<{outer}>{''.join(records)}</{outer}>", examples=examples)
    assert [row["title"] for row in rows] == [*TITLES, "Figs"]
    assert [row["author"] for row in rows] == ["Ann 0", "Ann 1", "", "Ann 3", "Ann 4"]


def test_a_glossary_is_a_list_of_terms():
    meaning = "{} are a fruit that ripens late in the autumn."
    _, rows, _ = learn("<dl>" + "".join(f"<dt>{title}<dd>{meaning.format(title)}" for title in TITLES))
    assert rows[3] == {"term": "Sloes", "definition": meaning.format("Sloes")}


def test_wording_and_initials_are_no_columns_and_a_count_is_named_by_its_unit():
    card = (
        "<div class=card><h3>{0}</h3><div><i>{0[0]}</i></div><p>{1}1 reviews</p>"
        "<div><span>Sold as {0}</span></div><u>{{{{ item.badge }}}}</u></div>"
    )
    _, rows, _ = learn("".join(card.format(title, n) for n, title in enumerate(TITLES, 1)))
    assert rows[0] == {"title": "Pears", "reviews": "11 reviews"}


def test_a_title_with_a_word_for_next_is_not_the_next_page():
    links = (f"<li><a href=?id={n}>{title}</a>" for n, title in enumerate([*TITLES, "The Next Harvest"]))
    assert "next" not in learn(f"<ul>{''.join(links)}</ul>")[0].definition


@pytest.mark.parametrize(
    "facts",
    [
        "<p class=price>£4<dl><dt>Code<dd>P-1<dt>Grower<dd>Ann</dl>",
        '<script type=application/ld+json>{"@type": "Product", "sku": "P-1"}</script>',
    ],
)
def test_a_products_own_values_win_over_a_table_on_its_page(facts):
    learned, (row,), _ = learn(f"<h1>\n  Pears\n</h1>{facts}{harvest('')}")
    assert (row["title"], "P-1" in row.values()) == ("Pears", True)
    assert "its list of 4 rows" in learned.warnings[0]


def test_one_example_row_gives_the_whole_listing_and_a_column_from_elsewhere_gets_advice():
    _, rows, _ = learn(cards(TITLES), examples=f"url,title,price\n{SHOP},Quinces,£1.50")
    assert [row["title"] for row in rows] == TITLES
    learned, _, _ = learn(cards(TITLES), examples=f"url,title,code\n{SHOP},Pears,X77\n{SHOP},Sloes,X88")
    assert "give learn the listing's URL" in learned.warnings[0]


def test_a_json_reply_gives_its_main_array_and_its_next():
    books = [{"bookTitle": title, "by": {"name": "Ann"}, "tags": ["a", "b"]} for title in TITLES]
    content = json.dumps({"links": {"next": "/?page=2"}, "data": {"books": books}})
    learned, rows, _ = learn(content, mime="application/json")
    assert rows[0] == {"book_title": "Pears", "by_name": "Ann", "tags": "a|b"}
    assert learned.definition["next"] == {"data": "links/next"}


def test_a_cursor_is_pointed_out():
    learned, rows, _ = learn('{"cursor": "xyz", "hits": [{"id": 1}, {"id": 2}]}', mime="application/json")
    assert rows == [{"id": "1"}, {"id": "2"}]
    assert "cursor suggests more pages" in learned.warnings[0]


def test_a_feed_gives_its_items():
    items = "".join(f"<item><title>{title}</title><pubDate>today</pubDate></item>" for title in TITLES)
    _, rows, _ = learn(
        f"<rss><channel><title>Shop</title>{items}</channel></rss>", mime="application/rss+xml"
    )
    assert rows[3] == {"title": "Sloes", "pub_date": "today"}


def test_a_page_without_a_list_gives_its_labelled_and_declared_values():
    declared = {"@type": "Product", "name": "Pears", "offers": {"@type": "Offer", "price": 4.25}}
    learned, rows, _ = learn(
        f"<script type=application/ld+json>{json.dumps(declared)}</script>"
        "<meta name=description content=Sweet>"
        f"{MENU}<h1>Pears</h1>"
        "<table><tr><th>Weight<td>2 kg<tr><th>Origin<td>Kent<tr><th>Class<td>First</table>"
        "<p>Picked: last Monday</p>"
    )
    facts = {"weight": "2 kg", "origin": "Kent", "class": "First", "picked": "last Monday"}
    assert rows == [{"title": "Pears", "price": "4.25", **facts, "description": "Sweet"}]
    assert "rows" not in learned.definition


def test_a_page_that_scripts_build_is_noticed():
    learned, _, _ = learn("<title>Shop</title><div id=root></div><script src=app.js></script>")
    assert not learned.is_complete
    assert "--headless" in learned.warnings[0]


@pytest.mark.parametrize(
    ("content", "mime"), [("", "text/html"), ("[]", "application/json"), ('{"a', "application/json")]
)
def test_a_reply_with_nothing_to_learn_is_an_error(content, mime):
    with pytest.raises(GleaneryError, match=SHOP):
        learn(content, mime=mime)


def test_from_a_url_to_a_table(web, cli):
    web[SHOP] = reply(MENU + cards(TITLES) + "<a href=/?page=2>Next</a>")
    web[f"{SHOP}?page=2"] = reply(MENU + cards(["Figs"]))
    for title in [*TITLES, "Figs"]:
        web[SHOP + title] = reply(detail(title))
    done = cli("learn", SHOP, *FAST)
    assert "Qui-1" in done.stderr
    Path("fruit.json").write_text(done.stdout)
    cli("scrape", "-u", SHOP, "-s", "fruit.json", *FAST)
    cli("export", "output", "fruit.csv")
    rows = csv.DictReader(Path("fruit.csv").read_text().splitlines())
    assert [row["code"] for row in rows] == ["Pea-1", "Qui-1", "Med-1", "Slo-1", "Fig-1"]
    assert cli("learn", SHOP, "--from-warc", "output").stdout == done.stdout


def test_with_headless_the_list_is_learned_from_the_rendering(web, cli, chromium):
    web[SHOP] = reply(f"<div id=root></div><script>root.innerHTML = {json.dumps(cards(TITLES))}</script>")
    definition = json.loads(cli("learn", SHOP, "--headless", *FAST).stdout)
    assert (definition["headless"], definition["rows"]) == (True, {"css": "div.card"})
