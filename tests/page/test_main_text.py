"""What of a page is its main text."""

import gc

import pytest
from crawling import prose

from gleanery.page.document import Page
from gleanery.page.text import blocks, extractors
from gleanery.page.text.paragraphs import as_text

CHROME = (
    "<nav>News / Events</nav><script>// count each visit to the gallery</script>{}<footer>All rights</footer>"
)
A, B, C = (prose("ca", n, 4) for n in range(3))
LONG = prose("es", 0, 30)


@pytest.fixture(params=["builtin", "fast"])
def main_text(request):
    return lambda body: as_text(extractors.extract(Page(CHROME.format(body)), request.param).main)


by_rules = pytest.mark.parametrize("main_text", ["fast"], indirect=True)  # where the model weighs more signs


def test_a_page_is_freed_without_the_garbage_collector_which_does_not_see_its_size(main_text):
    def containers():
        return sum(type(one) is blocks.Container for one in gc.get_objects())

    gc.disable()
    try:
        before = containers()
        assert main_text(f"<article><p>{A}<p>{B}</article>") == f"{A}\n{B}"
        assert containers() == before
    finally:
        gc.enable()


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
def test_main_text(main_text, body, expected):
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
def test_what_is_no_content_is_left_out(main_text, other):
    assert main_text(f"<div><p>{A}</p>{other}</div>") == A


@by_rules
def test_nothing_outside_main_can_outweigh_it(main_text):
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
    ],
    ids=lambda form: form[:45],
)
def test_content_is_kept_whatever_wraps_it(main_text, form):
    assert main_text(form.format(A, B, C)) == f"{A}\n{B}\n{C}"


@by_rules
def test_a_heading_outside_the_article_is_not_its_headline(main_text):
    about = f"<div><h1>About me</h1><p>{prose('en', 0, 1)}</div>"
    assert main_text(f"{about}<div class=post><p>{A}<p>{B}<p>{C}</div>") == f"{A}\n{B}\n{C}"


def test_a_long_manual_is_kept_to_its_end(main_text):
    texts = [f"{n}. {prose('ca', n, 1 + n % 5)}" for n in range(300)]
    paragraph = "<div class=para>{}</div>"
    boxes = (paragraph, paragraph, f"<div class=sidebar>{paragraph}</div>", paragraph, paragraph)
    sections = (
        "".join(box.format(text) for box, text in zip(boxes, texts[n : n + 5], strict=True))
        for n in range(0, 300, 5)
    )
    assert main_text("".join(f"<div class=section>{one}</div>" for one in sections)) == "\n".join(texts)


def test_an_article_comes_with_its_headline_and_lead(main_text):
    head = f"<header><h1>Títol</h1><div class=lead>{A}</div></header><div><a href=/s>Share</a></div>"
    assert main_text(f"<article>{head}<div class=body><p>{LONG}</div></article>") == f"Títol\n{A}\n{LONG}"


@by_rules
def test_a_short_article_is_found_among_many_links(main_text):
    links = "".join(f"<li><a href=/{n}>{prose('es', n, 1)}</a>" for n in range(60))
    assert main_text(f"<ul>{links}</ul><div><p>{A}</div>") == A


@pytest.mark.parametrize(
    "part",
    [
        "<section id=cookies><h2>Cookies</h2><p>{}</section>",
        "<div class=sect id=the-file-menu><h2>3. The file menu</h2><p>{}</div>",
        "<aside class=footnote><p>{}</aside>",
        "<div class=sidebar><p>{}</div>",
        "<p class=menu>{}</p>",
        "<form><p>{}</form>",
        "<h2><button aria-expanded=true>{}</button></h2>",
        f"<blockquote><p>{B}<footer>{{}}</footer></blockquote>",
        "<div role=tabpanel hidden><p>{}</div>",
        "<button aria-expanded=false>Més</button><div hidden><p>{}</div>",
        "<details><summary>Més</summary><p>{}</details>",
        "<p class='hidden md:block'>{}</p>",
        "<div style='font-size: 0'><p style='font-size: 9pt'>{}</div>",
        "<div id=cookie-bars><p>{}</div>",
        "<h2 id=cookie-notice>{}</h2>",
    ],
    ids=lambda part: part[:30],
)
def test_content_is_not_removed_for_its_tag_or_name(main_text, part):
    inner = prose("ca", 9, 1)
    assert inner in main_text(f"<main><h1>Títol</h1><p>{A}</p>{part.format(inner)}<p>{B}</p><p>{C}</main>")


@pytest.mark.parametrize(
    "part",
    [
        "<p style='display: none'>{}</p>",
        "<p style='color: red; visibility: hidden'>{}</p>",
        "<span hidden>{}</span>",
        "<p class=d-none>{}</p>",
        "<span class=sr-only>{}</span>",
        "<template><p>{}</p></template>",
        "<noscript><p>{}</p></noscript>",
        "<object><p>{}</p></object>",
        "<canvas>{}</canvas>",
        "<p style='position: absolute; left: -9999px'>{}</p>",
        "<p style='font-size: 0'>{}</p>",
        "<p style='visibility: collapse'>{}</p>",
        "<p class='hidden print:block'>{}</p>",
        "<p class=is-hidden>{}</p>",
        "<div popover>{}</div>",
        "<div class='modal fade' aria-labelledby=name aria-hidden=true><p>{}</div>",
        "<noframes>{}</noframes>",
    ],
    ids=lambda part: part[:30],
)
def test_what_a_browser_does_not_show_stays_out(main_text, part):
    assert main_text(f"<main><p>{A}</p>{part.format(LONG)}<p>{B}</main>") == f"{A}\n{B}"


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (
            "<div>Trieu <span class=guimenu>Fitxer</span> i <button>Desa</button>.</div>",
            "Trieu Fitxer i Desa.",
        ),
        ("<dl><dt id=tk.menu>menu()<a href=#tk.menu>¶</a><dd>En fa un.</dl>", "menu()\nEn fa un."),
        (
            "<table><tr><th>A<th>B<tr><td class=menu><a href=/>1</a><td>2<tr class=footer><td>3<td>4</table>",
            "A\tB\n1\t2\n3\t4",
        ),
        ("<table><tr><td>A<td>B<tr><td class=menu><a href=/>1</a><td>2</table>", "A\tB\n\t2"),
        (f"<div>{C}<nav><a href=/>Inici</a></nav>{LONG}</div>", f"{C}\n{LONG}"),
    ],
    ids=["words", "term", "cells", "place", "apart"],
)
def test_a_name_takes_nothing_out_of_a_line_or_a_table(main_text, part, text):
    assert main_text(f"<main><p>{A}</p>{part}<p>{B}</main>") == f"{A}\n{text}\n{B}"


def test_the_prose_around_a_long_listing_is_kept(main_text):
    listing = "\n".join(f"línia {n}: el paquet s'ha instal·lat, i res no ha fallat" for n in range(40))
    short = [prose("ca", n, 1) for n in range(3)]
    inner = f"<div class=section><div class=para>{short[2]}</div><div><pre>{listing}</pre></div></div>"
    body = f"<div class=section><div class=para>{short[0]}</div><div class=para>{short[1]}</div>{inner}</div>"
    assert main_text(body) == "\n".join([*short, listing])


@pytest.mark.parametrize("extractor", ["builtin", "fast"])
@pytest.mark.parametrize("markup", ["", "<frameset></frameset>", "<p>\u200b", "<script>go()</script>"])
def test_a_page_without_text_has_none(markup, extractor):
    assert extractors.extract(Page(markup), extractor).main == []


def test_deep_nesting_is_read(main_text):
    assert main_text("<div><span>" * 2000 + A).startswith(A)
