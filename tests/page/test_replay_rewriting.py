"""What a copy needs beyond new URLs: its tree, and styles that still find their elements."""

import pytest

from gleanery.engine import safe_display
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.rendering_note import RenderingNote
from gleanery.page.document import Page
from gleanery.page.replay.rewrite import rewrite_css, rewrite_html

STATE = "data-gleanery-state"


def unchanged(url, use):
    return url


def copy_of(body, head=""):
    markup = f"<html><head>{head}</head><body>{body}</body></html>{RenderingNote(literal=True).comment()}"
    return Page(markup), Page(rewrite_html(Page(markup), unchanged))


def ancestry(page):
    return {
        element.attr("id"): [
            one.attr("id") for one in element.ancestors if getattr(one, "attrs", {}).get("id")
        ]
        for element in page.root.select("[id]")
    }


@pytest.mark.parametrize(
    "body",
    [
        '<p id="a"><b id="b"><ul id="c"><li id="d"><p id="e"></p></li></ul></b><i id="f"></i></p>',
        '<a id="a"><div id="b"><a id="c"></a><i id="d"></i></div></a>',
        '<button id="a"><span id="b"><button id="c"></button></span><i id="d"></i></button>',
        '<ul id="a"><li id="b"><div id="c"><li id="d"></li></div></li></ul><dt id="e"><dd id="f"></dd></dt>',
        '<h1 id="a"><h2 id="b"></h2><i id="c"></i></h1>',
        '<form id="a"><div id="b"><form id="c"><input id="d"></form></div><i id="e"></i></form>',
        '<table id="a"><tbody id="b"><x-row id="c"><tr id="d"><td id="e"></td></tr></x-row></tbody></table>',
        '<table id="a"><tr id="b"><td id="c"></td></tr></table><div id="d"><td id="e"></td></div>',
        '<x-a id="a"><template shadowrootmode="open"><svg></svg><p id="b"><hr id="c"></p></template></x-a>',
    ],
)
def test_a_copy_is_parsed_into_the_rendered_tree(body):
    rendered, copy = copy_of(body)
    assert ancestry(copy) == ancestry(rendered)
    assert len(ancestry(copy)) == body.count(" id=")


def test_a_tree_that_markup_can_say_is_left_alone():
    body = (
        "<ul><li><ul><li><p><button><p>a</p></button></p></li></ul></li></ul><p><svg><a><a></a></a></svg></p>"
        '<a><table><form></form><input type="hidden"><tbody><tr><td><a>b</a></td></tr></tbody></table></a>'
    )
    assert copy_of(body)[1].root.select_one("body").inner_html == body


def test_a_listing_keeps_its_first_empty_line():
    assert copy_of("<pre>\na</pre>")[1].root.select_one("pre").text == "\na"


def test_what_a_script_put_in_the_head_stays_unseen():
    assert copy_of("body", "<div>hidden</div><title>T</title>")[1].root.select_one("body").text == "body"


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        (":not(:defined){}", f':not(:not([{STATE}~="undefined"])){{}}'),
        ("a{color:red;&:modal{}}", f'a{{color:red;&:is(:modal,[{STATE}~="modal"]){{}}}}'),
        (":host(:state(on)){}", f':host([{STATE}~="state-on"]){{}}'),
        ("p>.p,#p,[a=p]{b:p}", ":is(p,gleanery-p)>.p,#p,[a=p]{b:p}"),
        ("@media (scripting){}", "@media (min-width:0px){}"),
        ("@media print and (not (scripting: none)){}", "@media print and (not (min-resolution:9999dppx)){}"),
        ("a::part(b):state(c){--d:{p:defined}}", None),
        ('a{content:":defined";display:table}@keyframes p{to{top:0}}', None),
    ],
)
def test_selectors_read_the_state_that_scripts_left(css, expected):
    assert rewrite_css(css, "", unchanged) == (expected or css)


def test_rules_for_rows_hold_in_a_table_without_a_body():
    _, copy = copy_of("<table><tr><td>a</td></tr></table>", "<style>table > tr td{}</style>")
    assert copy.root.select_one(copy.root.select_one("style").text.removesuffix("{}")).text == "a"


def test_tabs_that_no_rendering_has_opened_are_all_shown():
    tabs = "<b role=tab aria-controls=a aria-selected=true></b><b role=tab aria-controls=b></b>"
    tabs += "<label role=tab aria-controls=c></label><p id=a>a<p id=b hidden>b<p id=c hidden>c"
    for script, shown in (("<script></script>", ["b"]), ("", [])):
        copy = Page(rewrite_html(Page(script + tabs), unchanged))
        assert [panel.text for panel in copy.root.select("[style*=block]")] == shown


def test_a_link_does_not_take_the_clicks_of_a_label():
    labels = '<label for="a"><a href="#a">Tab</a></label><label for="b">See <a href="#t">terms</a></label>'
    links = copy_of(f"<script></script>{labels}")[1].root.select("label > a[href]")  # as a theme selects them
    assert [link.attr("style") for link in links] == ["pointer-events:none!important", None]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Городская библиотека открыта каждое утро для всех жителей.", "windows-1251"),
        ("町の図書館は毎朝開いていて、だれでも無料で使えます。", "shift_jis"),
        ("La bibliothèque est ouverte à tous, même l'été.", "windows-1252"),
        ("Bokhandeln är öppen.", "utf-8"),
    ],
)
def test_an_undeclared_encoding_is_guessed(text, encoding):
    capture = Capture("http://a.test/", Head.of_type("text/html"), Body([f"<p>{text}".encode(encoding)]))
    assert safe_display.page_of(capture).root.text == text
