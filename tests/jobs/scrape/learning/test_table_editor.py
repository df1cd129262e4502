"""Changing a table by pointing at its pages."""

import json

import pytest
from fakeweb import reply
from shop import TITLES, URL, Shop

import gleanery
from gleanery import InputError
from gleanery.jobs.editing import Edit
from gleanery.jobs.scrape.learning.editor import TableEditor
from gleanery.jobs.scrape.learning.sampler import Sampler


class Table:
    def __init__(self, url, sampler):
        self._editor = TableEditor(url, sampler)
        self.text, _ = self._editor.propose()

    def __call__(self, action, **keys):
        self.text = self._editor.apply(self.text, Edit(action=action, **keys))

    @property
    def preview(self):
        return self._editor.preview(self.text)

    @property
    def first_row(self):
        return dict(zip((column.name for column in self.preview.columns), self.preview.rows[0], strict=True))


@pytest.fixture
def sampler():
    with Sampler(per_minute=600_000) as opened:
        yield opened


def test_each_edit_shows_in_the_preview_as_a_run_then_gives_it(web, sampler):
    Shop(web)
    table = Table(URL, sampler)
    table("add", words="Nature")
    table("add", words="Harbour", page=1)
    table("rename", column="link", value=" Its   page ")
    table("replace", column="price", words="Paperback")
    table("remove", column="Its page")
    table("remove", column="pages")
    previewed = table.first_row
    assert list(previewed.values()) == ["Salt Marsh", "Paperback", "978-0", "Nature", "Harbour Street"]
    rows = list(gleanery.scrape([URL], json.loads(table.text), per_minute=600_000).rows())
    assert ({name: rows[0][name] for name in previewed}, len(rows)) == (previewed, len(TITLES))

    table("no_next")
    assert not table.preview.follows_next
    table("next", words="Next")
    assert table.preview.next_url == f"{URL}?page=2"
    table("add", words="Winter Bees", link=True)
    assert table.first_row["link"] == "http://www.shop.test/book/0"


def test_another_list_is_chosen_by_one_of_its_rows(web, sampler):
    books = "".join(
        f"<li><b>{title}</b> <i>A long review of {title}, with many words</i>" for title in TITLES
    )
    shops = "".join(f"<tr><td>Shop {n}<td>Town {n}" for n in range(3))
    web[URL] = f"<main><ul>{books}</ul><table><tr><th>Name<th>Town{shops}</table></main>"
    table = Table(URL, sampler)
    table("rows", words="Low Tide")
    assert table.preview.total == len(TITLES)
    table("rows", words="Town 1")
    assert (table.first_row, table.preview.total) == ({"name": "Shop 0", "town": "Town 0"}, 3)


def test_a_button_that_loads_more_rows_is_chosen_as_a_next_link_is(web, sampler):
    books = "".join(f"<li><b>{title}</b> <i>A long review, with many words</i>" for title in TITLES[4:])
    web[URL] = f"<main><ul>{books}</ul><button id=more><b>Load more</b></button></main>"
    table = Table(URL, sampler)
    table("next", words="Load more")
    assert json.loads(table.text)["actions"] == [{"click": {"css": "#more"}, "repeat": True}]
    assert (table.preview.presses_for_more, table.preview.warnings) == (True, [])
    table("no_next")
    assert "actions" not in table.text


def test_a_file_is_sent_to_the_form_for_registers(web, sampler):
    web[URL] = reply("Title,Price\r\nRain,9\r\n", kind="text/csv")
    with pytest.raises(InputError, match="Follow a public register"):
        Table(URL, sampler)


def test_an_edit_that_cannot_be_made_says_why(web, sampler):
    Shop(web)
    table = Table(URL, sampler)
    row = [element.tag for element in sampler.samples[URL].page.root.iter_elements()].index("article")
    for words, action, keys in (
        ("does not show that", "add", {"words": "Zebra"}),
        ("does not show that", "add", {"place": 10**6}),
        ("just one", "add", {"place": row}),
        ("no link", "add", {"words": "Paperback", "link": True}),
        ("no column 'cost'", "remove", {"column": "cost"}),
        ("another column is named title", "rename", {"column": "price", "value": "title"}),
        ("give the column a name", "rename", {"column": "price", "value": "  "}),
        ("does not lead to a next page", "next", {"words": "Paperback"}),
        ("on the list", "rows", {"words": "Harbour", "page": 1}),
        ("leads to this page", "replace", {"column": "link", "words": "Harbour", "page": 1}),
        ("only for a region", "identify", {"column": "title"}),
    ):
        with pytest.raises(InputError, match=words):
            table(action, **keys)
    for name in ("pages", "isbn", "link", "price"):
        table("remove", column=name)
    with pytest.raises(InputError, match="one column at least"):
        table("remove", column="title")
