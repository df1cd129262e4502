import pytest

from gleanery.page.document import Page
from gleanery.page.learning.example_rows import learn_rows, locate_rows
from gleanery.page.learning.from_examples import Example, Rule, Verdict, learn_value, values_of
from gleanery.page.learning.redesigns import Pair, State, Versions, relearn_value
from gleanery.page.learning.value_places import TextIndex
from gleanery.page.selectors.xpath import Query

NAMES = ["Moths", "Ferns", "Tides", "Owls", "Slate"]


def example(html, *values):
    return Example(TextIndex(Page(html, "http://shop.test/books/")), values)


@pytest.mark.parametrize(
    ("layout", "value"),
    [
        ("<title>{0} | Shop</title><h1>{0}</h1>", "{0}"),
        ("<table>{2}<tr><th>Title<td>{0}<tr><th>Shelf<td>4</table>", "{0}"),
        ("<p><b>Shelf:</b> 4<br><b>Title:</b> {0}<br><b>Floor:</b> 2", "{0}"),
        ("<p class=cost>Only £{1}.50 (with tax)", "{1}.50"),
        ("<p class=by>Written by {0} in 199{1}", "{0}"),
        ("<a href=/>Home</a><a class=pdf href='{0}.pdf'>Download</a>", "http://shop.test/books/{0}.pdf"),
        ("<meta name=author content='{0}'><p>Hello", "{0}"),
        ('<p><b>Owner\'s "name":</b> <i>{0}</i>', "{0}"),
        ("<div id=at>{0} Lane<br>Leeds {1}</div>", "{0} Lane Leeds {1}"),
        ("<ul class=tags><li>{0}<li>Old {0}</ul><ul><li>Help</ul>", "{0}\nOld {0}"),
        ("<p class=tags>{0}, Old {0}, Maps</p>", "{0}\nOld {0}\nMaps"),
    ],
)
def test_a_rule_from_three_pages_holds_on_others(layout, value):
    fills = [(name, n, "<tr><th>Note<td>-" * n) for n, name in enumerate(NAMES, 1)]
    examples = [example(layout.format(*fill), *value.format(*fill).split("\n")) for fill in fills]
    fit = learn_value(examples[:3])
    assert fit.agreed == 3
    Query(fit.rule.selector)  # An ingest accepts it too.
    for unseen in examples[3:]:
        wanted = [one.removeprefix("http://shop.test/books/") for one in unseen.values]
        assert values_of(fit.rule.extractor(), unseen) == wanted


def test_a_wrong_example_is_outvoted_and_a_blank_one_rules_out_a_position():
    pages = [example(f"<h1>{name}</h1><h2>Sale</h2>", name) for name in NAMES[:3]]
    fit = learn_value([*pages, example("<h1>Owls</h1><h2>Sale</h2>", "Sale")])
    assert (fit.rule, fit.agreed, fit.verdicts[3]) == (Rule("//h1"), 3, Verdict.OTHER)
    with_blank = [example("<p>a<p>by<p class=x1>Ann", "Ann"), example("<p>a<p>by<p>Advert")]
    assert learn_value(with_blank).verdicts == [Verdict.SAME] * 2
    assert learn_value([example("<p>Moths", "Ferns")]) is None


@pytest.mark.parametrize(
    ("outer", "row"),
    [
        ("<ul><li><a href=/>Home</a></ul><ul class=all>{}</ul>", "<li><div><a href=x>{}</a><i>{}</i></div>"),
        ("<table><tr><th>Title<th>Price{}</table>", "<tr><td>{}<td>{}"),
        ("<dl>{}</dl>", "<dt>{}<dd>{}"),
    ],
)
def test_two_rows_give_all_the_rows_of_a_listing(outer, row):
    page = example(outer.format("".join(row.format(name, f"£{n}") for n, name in enumerate(NAMES))))
    rows = [page._replace(values=["Moths", "£0"]), page._replace(values=["Tides", "£2"])]
    located = locate_rows(rows)
    fit = learn_value(
        [page._replace(values=r.values[1:], row=at) for r, at in zip(rows, located, strict=True)]
    )
    found = learn_rows(rows, located).extractor().selector.select(page.index.page, page.scope)
    assert [values_of(fit.rule.extractor(), page._replace(row=at)) for at in found] == [
        [f"£{n}"] for n in range(5)
    ]


OLD = "<h1>{0}</h1><p>Price: <b class=price>£{1}</b><p>Post: <b>£1{1}</b>"


@pytest.mark.parametrize(
    ("new", "state", "price"),
    [
        (OLD.replace("£{1}", "£7{1}"), State.SOUND, "£70"),
        ("<h1>{0}</h1><p>Price: <s>£{1}</s> <b class=price>£7{1}</b>", State.SOUND, "£70"),
        ("<h1>{0}</h1><p>Post: <b class=price>£1{1}</b><p>Price: <b>£{1}</b>", State.MENDED, "£0"),
        ("<h1>{0}</h1><p>Post: <i>£1{1}</i><p>Price: <i>£7{1}</i><p>Was: <s>£{1}</s>", State.MENDED, "£70"),
        ("<h1>{0}</h1><p><i class=cost>£7{1}</i><p>Post: <b>£1{1}</b>", State.UNSURE, "£70"),
        ("<h1>{0}</h1><p>Sign in to see prices", State.LOST, None),
    ],
)
def test_a_changed_value_is_told_from_a_broken_selector(new, state, price):
    pairs = [
        Pair(Versions(example(OLD.format(name, n)).index, example(new.format(name, n)).index))
        for n, name in enumerate(NAMES)
    ]
    rule = Rule("//b[@class='price']")
    finding = relearn_value(pairs, rule.extractor())
    assert finding.state is state
    assert values_of((finding.rule or rule).extractor(), pairs[0].new) == ([price] if price else [])
