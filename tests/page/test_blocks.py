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
    paragraphs = markdown.paragraphs(blocks.read([visibility.shown_body(Page(markup))]))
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
    ],
)
def test_plain_text(markup, text):
    assert written(markup)[0] == text


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        (MATHML, "\\alpha"),
        (f"<span class=katex><span>{MATHML}</span><span aria-hidden=true>α</span></span>", "\\alpha"),
        (f"<span style='display: none'>{MATHML}</span><img alt=α>", "\\alpha"),
        ("<script type='math/tex'>a_1</script>", "a_1"),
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
