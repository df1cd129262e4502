"""How markup is written as plain text and as Markdown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gleanery.page.document import Page
from gleanery.page.text import blocks, markdown, visibility
from gleanery.page.text.paragraphs import as_markdown, as_text, escaped

MATHML = """<math><semantics><mrow><mi>α</mi></mrow>
    <annotation encoding="application/x-tex">\\alpha</annotation></semantics></math>"""


def written(markup):
    visibility.remove_hidden(body := visibility.body_of(Page(markup)))
    paragraphs = markdown.paragraphs(blocks.read([body]))
    return as_text(paragraphs), as_markdown(paragraphs)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>2</sup> m<sup>-1</sup> H<sub>2</sub>O", "10² m⁻¹ H₂O"),
        ("2<sup>n</sup> 2<sup>n + 1</sup> x<sub>i</sub>", "2^n 2^(n + 1) x_i"),
        ("1<sup>st</sup> XIX<sup>e</sup> Pear<sup>™</sup>", "1st XIXe Pear™"),
        ("in 1990<sup><a href=#n>3</a></sup> and 1991<sup>[4]</sup>", "in 1990[3] and 1991[4]"),
        ("<h2>Sums<a href=#sums>¶</a></h2>", "Sums"),
        ("<a href=/a>One</a><a href=/b>Two</a> <b>un</b><i>cut</i>", "One Two uncut"),
        ("a<br>b<br> <br>c&nbsp;d&shy;e", "a\nb\nc de"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        ("<pre>\nif a:\n\tb()  \n\n  c</pre>", "if a:\n\tb()\n\n  c"),
        ("<pre><span class=linenos>1</span>if a:<br>  b()<button>Copy</button></pre>", "if a:\n  b()"),
        ("<table><tr><td><h1>Name</h1><td>Menu<tr><td>Text</table>", "Name\nMenu\nText"),
        ("10<sup>–3</sup> e<sup>-x</sup> 10<sup>.5</sup> 5<sup>±1</sup>", "10⁻³ e^(-x) 10^(.5) 5^(±1)"),
        ("2<sup>2<sup>n</sup></sup> 2<sup>(n+1)</sup> 2<sup>n</sup>x", "2^(2^n) 2^(n+1) 2^(n)x"),
        ("x<sup>a</sup> 1.<sup>a</sup> 10<sup>2 </sup>cats", "x^a 1.a 10² cats"),
        ("<code>2<sup>32</sup></code><pre>10<sup>2</sup></pre>", "2³²\n10²"),
        ("<a href=#air>CO<sub>2</sub></a> in 1990<a href=#n><sup>3</sup></a>", "CO₂ in 1990[3]"),
        ("<h2>Use<a href=#use>\uf0c1</a><span class=mw-editsection>[edit]</span></h2>", "Use"),
        ("<span class=kicker>Travel</span><span class=title>Ferry</span>", "Travel Ferry"),
        ("<b class=a>Java</b><b class=a>Script</b> <a href=/a>Hel</a><a href=/a>lo</a>", "JavaScript Hello"),
        ("Begin here.<button>Tour</button>", "Begin here. Tour"),
        ("one<p style='visibility: hidden'>x</p>two", "one\ntwo"),
        ("<div><b>Run</b> <code>git\n  pull</code> <i>now</i></div>", "Run git pull now"),
    ],
)
def test_plain_text(markup, text):
    assert written(markup)[0] == text


@pytest.mark.parametrize(
    "listing",
    [
        "<pre><div>if a:</div><div><br></div><div>  b()</div></pre>",
        "<pre><span class=line>if a:</span><span class=line><br></span><span class=line>  b()</span></pre>",
        "<pre><i class=line>if a:</i>\n<i class=line></i>\n<i class=line><i class=ln>3</i>  b()</i></pre>",
        "<div><code>if a:\n\n  b()</code></div>",
        "<p><code>if a:<br>\n<br>\n&nbsp;&nbsp;b()</code></p>",
        "<div style='font-family: monospace; white-space: pre'><div>if a:</div><br><div>  b()</div></div>",
        "<table class=js-file-line-container>\n<tr>\n<td class=blob-num></td> <td>if a:</td>\n</tr>\n"
        "<tr><td class=blob-num><td>\n</td></tr><tr><td class=blob-num><td>  b()</td></tr></table>",
        "<table class=syntaxhighlighter><tr><td class=gutter>1<td class=code>\n<div>if a:</div>\n"
        "<div>&nbsp;</div>\n<div><code>&nbsp;&nbsp;</code>b()</div></table>",
    ],
)
def test_code_keeps_its_lines_however_it_is_marked_up(listing):
    assert written(listing) == ("if a:\n\n  b()", "```\nif a:\n\n  b()\n```")


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        (MATHML, "\\alpha"),
        (f"<span class=katex><span>{MATHML}</span><span aria-hidden=true>α</span></span>", "\\alpha"),
        (f"<span style='display: none'>{MATHML}</span><img alt=α>", "\\alpha"),
        ("<script type='math/tex'>a_1</script>", "a_1"),
        (f"<span class=MathJax>α{MATHML}</span><script type='math/tex'>a_1</script>", "a_1"),
        ("<img class=latex alt=a_1>", "a_1"),
        ("<span class=arithmatex>\\(a_1\\)</span>", "a_1"),
        ("<span class=math><span class=eqno>(1)</span>\\[a_1\\]</span>", "a_1"),
        ("<span class=math>\\(a_1\\)</span>", "a_1"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "\\frac{1}{{x}^{2}}"),
    ],
)
def test_a_formula_stands_once(formula, tex):
    assert written(f"<p>If {formula} holds.") == (f"If {tex} holds.", f"If ${tex}$ holds.")
    assert written(f"<p>So:<div>{formula}</div>")[1] == f"So:\n\n$$\n{tex}\n$$"


def test_cells_stay_in_their_columns():
    table = """<table><caption>Hours</caption><tr><th>Day<th>Early<th>Late
        <tr><td rowspan=2>Monday<td><td>16|17<tr><td><code>9</code><br>10<td>18
        <tr><td colspan=2>Sunday<td>20</table>"""
    assert written(table) == (
        "Hours\nDay\tEarly\tLate\nMonday\t\t16|17\n\t9 10\t18\nSunday\t\t20",
        "Hours\n\n| Day | Early | Late |\n| --- | --- | --- |\n| Monday |  | 16\\|17 |\n|  | `9` 10 | 18 |\n"
        "| Sunday |  | 20 |",
    )


def test_tex_that_a_page_leaves_in_its_prose_is_a_formula_in_markdown():
    assert (
        written(r"<p>If \(x\) costs $5:<p>$$\frac{a}{b}$$")[1] == "If $x$ costs \\$5:\n\n$$\n\\frac{a}{b}\n$$"
    )
    assert written(r"<p>Write \(a\) in sed.")[1] == r"Write \\(a\\) in sed."


def test_a_displayed_formula_of_a_wiki_is_kept():
    assert written(f"<div class=mwe-math-mathml-display style='display: none'>{MATHML}</div>")[0] == "\\alpha"


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("<tr><td style='visibility: hidden'>x<td>2", "\t2"),
        ("<tr><td><img alt=No><td><img alt=Yes>", "No\tYes"),
        ("<tr><td><td><pre>x = 1</pre><tr><th><h3>C</h3><td>3", "\tx = 1\nC\t3"),
        (f"<tr><td><td>{'a' * 1001}", f"\t{'a' * 1001}"),
        ("<tfoot><tr><td>Sum<td>3<tbody><tr><td>1<td>2", "1\t2\nSum\t3"),
        ("<tr><td colspan=99>All<td>2", "All\t\t2"),
    ],
    ids=["invisible", "ticks", "markup", "long", "footer", "wide"],
)
def test_a_table_with_headings_keeps_its_columns(rows, text):
    assert written(f"<table><tr><th>A<th>B{rows}</table>")[0] == f"A\tB\n{text}"


def test_spans_cannot_make_a_text_larger_than_its_page():
    markup = "<table>" + "<tr><td colspan=1000>x<td>y" * 100
    assert max(map(len, written(markup))) < len(markup)


def test_markdown_makes_up_no_structure_and_loses_none():
    markup = """<h2>C #</h2><p>a | b<br>:-- | --:<p>3~5 or 6~8<ol><li>a</ol><ol><li>b</ol>
        <ul><li>c<ol start=4><li>d</ol></ul>"""
    root = Page(MarkdownIt().enable("table").render(text := written(markup)[1])).root
    assert (root.select_one("h2").text, root.select("table"), "3\\~5" in text) == ("C #", [], True)
    assert [(one.attr("start"), one.text.strip()) for one in root.select("ol")] == [
        (None, "a"),
        (None, "b"),
        ("4", "d"),
    ]


def test_markdown_reads_back_as_the_same_structure():
    markup = """<h2>Steps</h2><ol start=3><li>Run <code>a`b</code><ul><li>once<li>twice</ul>
        <li><p>Then:<pre class=language-sh>echo ```\n  done</pre></ol>
        <blockquote><p>One<br>two</blockquote>"""
    root = Page(MarkdownIt().render(written(markup)[1])).root
    found = {
        "h2": ["Steps"],
        "ol[start='3'] > li > p > code": ["a`b"],
        "ol > li > ul > li": ["once", "twice"],
        "ol > li:nth-child(2) > pre > code.language-sh": ["echo ```\n  done\n"],
        "blockquote > p:has(br)": ["One\ntwo"],
    }
    assert {selector: [one.text for one in root.select(selector)] for selector in found} == found


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*"\\`*_~<>&[]()!#+-=|.:;$ a1/", "&amp;", "---"]), min_size=1, max_size=8))
def test_text_stays_text_in_markdown(pieces):
    text = " ".join("".join(pieces).split())
    body = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(escaped(text))).root
    assert body.text.strip() == text
    assert {element.tag for element in body.select("body *")} <= {"p"}
