"""What of a page is its main text."""

import pytest
from crawling import prose

from gleanery.page.document import Page
from gleanery.page.text import maintext

CHROME = (
    "<nav>News / Events</nav><script>// count each visit to the gallery</script>{}<footer>All rights</footer>"
)
A, B, C = (prose("ca", n, 4) for n in range(3))
LONG = prose("es", 0, 30)


def main_text(body):
    parsed = Page(CHROME.format(body))
    return maintext.main_text(parsed, maintext.remove_boilerplate(parsed))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            f"<div class=ads>Buy</div><article><h1>Títol</h1><p>{prose('ca')}</p></article>",
            f"Títol\n{prose('ca')}",
        ),
        (
            "<div class=top-menu><a href=/>Start</a></div><div>Tancat avui   per festa</div>",
            "Tancat avui per festa",
        ),
        (
            "".join(f"<section><div><div><p>{prose('ca', n)}</section>" for n in range(3)),
            "\n".join(prose("ca", n) for n in range(3)),
        ),
        (
            "".join(f"<div class='post n{n}'><p>{prose('ca', n, 2 if n else 20)}</div>" for n in range(9)),
            "\n".join(prose("ca", n, 2 if n else 20) for n in range(9)),
        ),
        (
            f"<div id=cookie-banner><p>{prose('es', 0, 9)}</div><div class=navarra><p>{prose('ca', 0, 2)}",
            prose("ca", 0, 2),
        ),
    ],
    ids=["article", "notice", "sections", "posts", "banner"],
)
def test_main_text(body, expected):
    assert main_text(body) == expected


@pytest.mark.parametrize(
    "other",
    [
        f"<div class=cky-consent-container><p>{LONG}</div>",
        f"<div role=alertdialog><p>{LONG}</div>",
        f"<dialog><p>{LONG}</dialog>",
        f"<div hidden><p>{LONG}</div>",
        "<noscript>Turn your scripts on</noscript><div style='DISPLAY: none'>Sent!</div>",
        "<svg><text>1</text></svg><textarea>Write</textarea><iframe>No frames</iframe><video>None</video>",
    ],
    ids=["consent", "role", "dialog", "hidden", "unseen", "fallbacks"],
)
def test_what_is_no_content_is_left_out(other):
    assert main_text(f"<div><p>{A}</p>{other}</div>") == A


def test_nothing_outside_main_can_outweigh_it():
    assert main_text(f"<main><p>{A}</main><div><p>{LONG}</div>") == A
    assert main_text(f"<main><p>{prose('ca', 0, 1)}</main><div><p>{LONG}</div>") == LONG
    assert main_text(f"<main hidden><p>{A}</main><main><p>{LONG}</main>") == LONG


@pytest.mark.parametrize(
    "form",
    [
        "<main><article class='post tag-cookies'><p>{}<p>{}<p>{}</article></main>",
        "<div class='site cookies-not-set'><p>{}<p>{}<p>{}</div>",
        "<div class='b no-sidebar'><p>{}</div>" * 3,
        "<main><div class=post><p>{}</div><div class='post tag-menu'><p>{}</div><div class=post><p>{}</div>",
        "<main><div><p>{}</div><div><p>{}</div><div><p>{}</div></main>",
        "<div hidden><article><p>{}<p>{}<p>{}</article></div>",
        "<noscript><article><p>{}<p>{}<p>{}</article></noscript>",
        "<div style='display:none'><p>{}<p>{}<p>{}</div>",
        "<div class=content-sidebar-wrap><div><p>{}<p>{}<p>{}</div><div><a href=/>Start</a></div></div>",
        "<div class=tab style='display:none'><p>{}</div>" * 3,
        "<section id=informed-consent><p>{}<p>{}<p>{}</section>",
        "<div role=dialog><article><p>{}<p>{}<p>{}</article></div>",
        f"<div><h1>About me</h1><p>{prose('en', 0, 1)}</div>" + "<div class=post><p>{}<p>{}<p>{}</div>",
    ],
    ids=lambda form: form[:45],
)
def test_content_is_kept_whatever_wraps_it(form):
    assert main_text(form.format(A, B, C)) == f"{A}\n{B}\n{C}"


def test_an_article_comes_with_its_headline_and_lead():
    head = f"<header><h1>Títol</h1><div class=lead>{A}</div></header><div><a href=/s>Share</a></div>"
    assert main_text(f"<article>{head}<div class=body><p>{LONG}</div></article>") == f"Títol\n{A}\n{LONG}"


def test_a_short_article_is_found_among_many_links():
    links = "".join(f"<li><a href=/{n}>{prose('es', n, 1)}</a>" for n in range(60))
    assert main_text(f"<ul>{links}</ul><div><p>{A}</div>") == A
