"""Lines that repeat across a site."""

import contextlib

from crawling import prose

from gleanery.jobs.crawl.repeated_lines import RepeatedLines
from gleanery.page.text.paragraphs import Paragraph, as_text, of_text

EBOOK = "Download the ebook"


def own(number):
    return " ".join(f"word{number}x{n}" for n in range(30))


def without_repeats(pages, sites=None, titles=()):
    """Return each page's text, and the number of lines that went."""
    pages = [of_text(page) if isinstance(page, str) else page for page in pages]
    sites, titles = sites or ["a.test"] * len(pages), dict(enumerate(titles))
    with contextlib.closing(RepeatedLines()) as repeated:
        for site, page in zip(sites, pages, strict=True):
            repeated.count(site, page)
        texts = [as_text(repeated.drop(sites[n], titles.get(n, ""), page)) for n, page in enumerate(pages)]
        return texts, repeated.dropped


def test_a_line_goes_from_three_pages_of_a_small_site_or_ten_of_a_large_one():
    for showing, total, dropped in [(2, 2, 0), (3, 3, 3), (3, 12, 3), (3, 13, 0), (9, 200, 0), (10, 200, 10)]:
        pages = [own(n) + f"\n{EBOOK}" * (n < showing) for n in range(total)]
        assert without_repeats(pages)[1] == dropped


def test_a_line_is_counted_once_on_a_page_and_within_its_site():
    assert without_repeats([f"{own(0)}\n" + f"{EBOOK}\n" * 20])[1] == 0
    assert without_repeats([f"{own(n)}\n{EBOOK}" for n in range(4)], ["a", "a", "b", "b"])[1] == 0


def test_a_mirror_loses_the_same_lines():
    pages = [f"{own(n)}\n{EBOOK}" for n in range(3)]
    assert without_repeats(pages * 2, list("aaabbb"))[0] == [own(n) for n in range(3)] * 2


def test_code_and_tables_stay_and_a_paragraph_loses_only_its_line():
    fixed = [Paragraph("import os", "```", False), Paragraph(f"Day\tHour\n{EBOOK}", "|", False)]
    pages = [[Paragraph(*[f"{own(n)}\n{EBOOK}"] * 2), *fixed] for n in range(5)]
    assert without_repeats(pages) == ([f"{own(n)}\n{as_text(fixed)}" for n in range(5)], 5)


def test_duplicates_keep_their_text():
    article = "\n".join(prose("ca", n) for n in range(9))
    copies = [article] * 30 + [f"{article}\nVisites: {n}" for n in range(30)]
    assert without_repeats(copies) == (copies, 0)


def test_a_post_keeps_the_text_that_listings_show():
    post = f"{own('post')}\n{own('end')}"
    listings = [f"{post}\n" + "\n".join(own(f"{n}.{m}") for m in range(4)) for n in range(4)]
    pages = [post, f"{post}\n{own('comment')}", *listings, *map(own, range(10))]
    texts, _ = without_repeats([f"{page}\n{EBOOK}" for page in pages])
    assert texts[:2] == pages[:2]
    assert "post" not in texts[2]


def test_a_long_notice_goes_from_short_pages():
    pages = [f"{own(n)[:120]}\n{own('notice')}" for n in range(5)]
    assert without_repeats(pages)[0] == [own(n)[:120] for n in range(5)]


def test_a_page_keeps_its_title_though_teasers_repeat_it():
    texts, _ = without_repeats([f"The fair\n{own(n)}" for n in range(4)], titles=["The fair"])
    assert texts == [f"The fair\n{own(0)}", own(1), own(2), own(3)]
