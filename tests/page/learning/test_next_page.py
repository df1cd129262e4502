"""The link to the next page, learned on one page and tried on the others."""

import pytest

from gleanery.page.document import Page
from gleanery.page.learning.next_page import best_selector, find_more_button, find_next, targets

LAST = 4


def url(number):
    return f"http://shop.test/books?page={number}"


def numbers(current, mark, wrap="{}"):
    shown = (mark.format(n) if n == current else f'<a href="{url(n)}">{n}</a>' for n in range(1, LAST + 1))
    return " ".join(map(wrap.format, shown))


def onward(layout):
    return lambda n: f'<a href="{url(n - 1)}">«</a>' * (n > 1) + layout.format(url(n + 1), n + 1) * (n < LAST)


PAGERS = {
    "rel": onward('<a rel="next nofollow" href="{}">go</a>'),
    "head": onward('<link rel=next href="{}">'),
    "class of the wrapper": onward('<li class="pager-next"><a href="{}"></a></li>'),
    "Polish": onward('<a href="{}">Następna</a>'),
    "Chinese": onward('<a href="{}">下一页</a>'),
    "label with a number": onward('<a href="{}" aria-label="Next, page {}"></a>'),
    "quote in the label": onward("""<a href="{}">l'"x" suivant</a>"""),
    "picture": onward('<a href="{}"><img alt="Weiter"></a>'),
    "arrow": onward('<a href="{}">›</a>'),
    "bold number": lambda n: numbers(n, "<b>{}</b>"),
    "bare number": lambda n: numbers(n, "[{}]"),
    "marked item": lambda n: f"<ul class=pages>{numbers(n, '<a class=active href=#>{}</a>', '<li>{}')}</ul>",
    "arrow to the last page": lambda n: (
        numbers(n, "<span>{}</span>") + f'<a href="{url(LAST)}">»</a>' * (n < 2)
    ),
}


@pytest.mark.parametrize("pager", PAGERS.values(), ids=PAGERS)
def test_next_holds_on_later_pages_and_matches_nothing_on_the_last(pager):
    pages = [
        Page(f"<a href=/news/7>Next year's fair</a><div>{pager(n)}</div>", url(n)) for n in range(1, LAST + 1)
    ]
    selector = best_selector(find_next(pages[0]), None)
    assert [targets(selector, page) for page in pages] == [{url(2)}, {url(3)}, {url(4)}, set()]


@pytest.mark.parametrize(
    "html",
    [
        '<a rel=next class=next href="/how-to-prune">Next</a>',
        '<a href="?month=5">Next month</a>',
        '<a class=next href="#">Next</a>',
        '<a href="/t/1?page=1">1</a> <a href="/t/1?page=2">2</a>',
        '<a rel=next href="http://other.test/?page=2">Next</a>',
    ],
)
def test_other_links_are_no_next_page(html):
    assert find_next(Page(html, "http://shop.test/how-to-sow")) is None


def test_the_second_page_rules_out_a_class_that_it_also_gives_to_the_way_back():
    first = Page(f'<a class=nextprev href="{url(2)}">Next</a>', url(1))
    second = Page(
        f'<a class=nextprev href="{url(1)}">Back</a><a class=nextprev href="{url(3)}">Next</a>', url(2)
    )
    assert targets(best_selector(find_next(first), second), second) == {url(3)}


def test_a_button_that_loads_more_is_told_from_one_that_does_not():
    assert find_more_button(Page("<button>Buy</button><button id=go>Load more</button>")) == {"css": "#go"}
