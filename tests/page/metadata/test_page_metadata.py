"""The title, author and date of HTML pages."""

import json

import pytest

from gleanery.page.document import Page
from gleanery.page.metadata import Metadata, dates, names, of_page

PROSE = f"<p>{'The river rose in the night and the ferry stayed at its mooring. ' * 14}</p>"
HEADING = "<h1>The ferry stays</h1>"
SITE = '<meta property="og:site_name" content="Alder Post">'


def read(body, head="<title>The ferry stays | Alder Post</title>", lang="en", url="http://news.test/a"):
    return of_page(Page(f'<html lang="{lang}"><head>{head}</head><body>{body}</body></html>', url))


def under_heading(line, **options):
    return read(f"<article>{HEADING}<div>{line}</div>{PROSE}</article>", **options)


def script(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return f'<script type="application/ld+json">{text}</script>'


def test_a_page_gives_all_three_and_is_not_changed():
    page = Page(f"<title>The ferry stays - Post</title>{HEADING}<p>By Ann Reed, March 4, 2020</p>{PROSE}")
    before = page.root.html
    assert of_page(page) == Metadata("The ferry stays", "Ann Reed", "2020-03-04")
    assert page.root.html == before


@pytest.mark.parametrize(
    ("head", "body", "title"),
    [
        ("<title>The ferry stays | Alder Post</title>", "", "The ferry stays"),
        (f"<title>Alder Post - The ferry stays</title>{SITE}", "", "The ferry stays"),
        (f"<title>Ferries - a history - Alder Post</title>{SITE}", "", "Ferries - a history"),
        (f"<title>The ferry stays - Alder Post</title>{SITE}", "<h1>Alder Post</h1>", "The ferry stays"),
        ("<title>Alder Post</title>", HEADING, "The ferry stays"),
        (
            "<title>The ferry stays - The Alder Evening Post</title>",
            "<header><h1>The Alder Evening Post</h1></header><h2>The ferry stays</h2>",
            "The ferry stays",
        ),
        (
            "",
            '<h1>The ferry<br>stays<a href="#a">¶</a><svg><title>Link</title></svg></h1>',
            "The ferry stays",
        ),
        ('<meta property="og:title" content="Fish &amp;amp; chips">', "", "Fish & chips"),
        ("<title>渡轮停航_桤木日报</title><meta property='og:site_name' content='桤木日报'>", "", "渡轮停航"),
        ("<title>Untitled Document</title>", "<svg><title>Menu</title></svg>", ""),
    ],
)
def test_the_title_is_the_documents_own(head, body, title):
    assert read(body, head).title == title


@pytest.mark.parametrize(
    ("lang", "line", "author", "published"),
    [
        ("en", "By <a>Ann Reed</a> and <a>Bo Lund</a> on 4th March 2020", "Ann Reed; Bo Lund", "2020-03-04"),
        ("en", "Posted on Sept. 4, 2020 by Ann Reed, Senior Editor", "Ann Reed", "2020-09-04"),
        ("de", "Von Jörg Weiß und Eva Roth | 4. März 2020", "Jörg Weiß; Eva Roth", "2020-03-04"),
        ("de-AT", "Autorin: Eva Roth, 4. Jänner 2020", "Eva Roth", "2020-01-04"),
        ("fr", "Publié le 1er février 2020 par Léa de Vries", "Léa de Vries", "2020-02-01"),
        ("es", "Por José Ortega y Gasset · 4 de marzo de 2020", "José Ortega y Gasset", "2020-03-04"),
        ("ca", "Per Núria Puig | 4 d’abril de 2020", "Núria Puig", "2020-04-04"),
        ("it", "di Luca Neri - 4 marzo 2020", "Luca Neri", "2020-03-04"),
        ("pl", "Autor: Jan Kos | 4 listopada 2020", "Jan Kos", "2020-11-04"),
        ("hr", "Piše: Ivo Kos | 4. listopada 2020.", "Ivo Kos", "2020-10-04"),
        ("fi", "Teksti: Aino Aho | 4. maaliskuuta 2020", "Aino Aho", "2020-03-04"),
        ("hu", "Szerző: Kis Éva | 2020. március 4.", "Kis Éva", "2020-03-04"),
        ("tr", "Yazar: Ali Işık | 4 Mayıs 2020", "Ali Işık", "2020-05-04"),
        ("ru", "Автор: Иван Петров, 4 марта 2020 г.", "Иван Петров", "2020-03-04"),
        ("ar", "بقلم سارة حداد | ٤ مارس ٢٠٢٠", "سارة حداد", "2020-03-04"),
        ("he", "מאת דנה לוי | 4 במרץ 2020", "דנה לוי", "2020-03-04"),
        ("hi", "लेखक: राम शर्मा | 4 मार्च 2020", "राम शर्मा", "2020-03-04"),
        ("th", "โดย สมชาย ใจดี | 4 มีนาคม 2563", "สมชาย ใจดี", "2020-03-04"),
        ("vi", "Tác giả: Lê Văn An | 4 tháng 3, 2020", "Lê Văn An", "2020-03-04"),
        ("zh", "作者：张三、李四 发布时间：2020年3月4日", "张三; 李四", "2020-03-04"),
        ("ko", "작성자: 김민수 | 2020. 3. 4.", "김민수", "2020-03-04"),
        ("", "Von Eva Roth, 4. Oktober 2020", "Eva Roth", "2020-10-04"),
    ],
)
def test_bylines_are_read_in_many_languages(lang, line, author, published):
    assert under_heading(line, lang=lang)[1:] == (author, published)


@pytest.mark.parametrize(
    ("lang", "line", "published"),
    [
        ("en-US", "03/04/2020", "2020-03-04"),
        ("en-GB", "03/04/2020", "2020-04-03"),
        ("de", "03.04.20", "2020-04-03"),
        ("en", "03/04/2020", ""),
        ("", "03/04/2020", ""),
        ("en", "23/04/2020", "2020-04-23"),
        ("en", "Published March 2020", "2020-03"),
        ("en", "Published 30 February 2020", ""),
        ("en", '<time datetime="2020-03-04T23:30:00-08:00">yesterday</time>', "2020-03-04"),
        ("en", '<time datetime="2020-03-05T07:30:00Z">March 4, 2020</time>', "2020-03-04"),
        ("en", "Updated May 6, 2021. Published March 4, 2020", "2020-03-04"),
        ("en", "<div>Last updated</div><div>May 6, 2021</div>", ""),
        ("en", '<time class="updated" datetime="2021-05-06">May 6</time>', ""),
        ("de", "Aktualisiert am 6. Mai 2021", "2021-05-06"),
        ("en", "© 2020 Alder Post", ""),
        ("en", "Version 1.2.10", ""),
        ("en", "The bridge was opened on 4 March 2020 by the mayor.", ""),
    ],
)
def test_a_shown_date_has_one_reading_and_is_the_publications(lang, line, published):
    assert under_heading(line, lang=lang).published == published


@pytest.mark.parametrize(
    ("value", "day"),
    [
        ("2020-03-04T23:30:00-08:00", "2020-03-04"),
        ("Wed, 04 Mar 2020 23:30:00 GMT", "2020-03-04"),
        ("Wed Mar 04 23:30:00 PST 2020", "2020-03-04"),
        ("20200304", "2020-03-04"),
        ("2020/3", "2020-03"),
        ("1905", "1905"),
        ("1970-01-01T00:00:00Z", ""),
        ("0001-01-01", ""),
        ("2020-13-01", ""),
        ("2999-01-01", ""),
    ],
)
def test_a_declared_date_is_as_exact_as_it_is_given(value, day):
    assert dates.of_declared(value) == day


@pytest.mark.parametrize(
    ("byline", "found"),
    [
        ("Reed, Ann", ["Reed, Ann"]),
        ("van der Berg, Jan Willem", ["van der Berg, Jan Willem"]),
        ("Ann Reed, Bo Lund, and Cy Hart", ["Ann Reed", "Bo Lund", "Cy Hart"]),
        ("Tom Reed, Jr.", ["Tom Reed, Jr."]),
        ("Ann Reed, PhD", ["Ann Reed"]),
        ("Ann Marsh 4 May 2020", ["Ann Marsh"]),
        ("Ursula le Guin", ["Ursula le Guin"]),
        ("ann@news.test (Ann Reed)", ["Ann Reed"]),
        ("https://social.test/ann", []),
        ("{{ author }}", []),
        ("admin", []),
    ],
)
def test_a_byline_is_split_into_names(byline, found):
    assert names.of_byline(byline) == found


@pytest.mark.parametrize(
    "other",
    [
        '<div id="comments"><p class="author">By Cy Hart</p><time datetime="2021-05-06">May 6</time></div>',
        '<div class="related-posts"><p>By Cy Hart, May 6, 2021</p></div>',
        '<ul><li><h3><a href="/b">The bridge is to be built</a></h3><p>By Cy Hart, May 6, 2021</p></li></ul>',
        '<footer><a rel="author">Cy Hart</a> <time datetime="2021-05-06">2021</time></footer>',
        "<p>Photo by Cy Hart</p><p>Reviewed by <a href='/authors/cy'>Cy Hart</a></p>",
        "<h2>By Train</h2><p>By the way, it rained.</p><p>Author Guidelines</p>",
        f'{SITE}<meta name="author" content="Alder Post">',
        '<meta property="article:modified_time" content="2021-05-06">',
        script({"@type": "Product", "review": {"author": "Cy Hart", "datePublished": "2021-05-06"}}),
        script([{"@type": "Article", "headline": name, "author": "Cy Hart"} for name in ("One", "Two")]),
    ],
)
def test_what_is_not_the_documents_is_left_out(other):
    assert read(f"{HEADING}{other}{PROSE}") == Metadata("The ferry stays")


def test_json_ld_is_followed_to_the_people_it_refers_to():
    article = {"@type": "NewsArticle", "author": [{"@id": "#a"}, "Bo Lund"], "datePublished": "2020-03-04"}
    graph = [article, {"@type": "Person", "@id": "#a", "givenName": "Ann", "familyName": "Reed"}]
    assert read(HEADING + script({"@graph": graph}))[1:] == ("Ann Reed; Bo Lund", "2020-03-04")


def test_a_site_may_be_named_after_its_author():
    site = '<meta property="og:site_name" content="Ann Reed">'
    for kind, author in (("Person", "Ann Reed"), ("Organization", "")):
        post = script({"@type": "BlogPosting", "author": {"@type": kind, "name": "Ann Reed"}})
        assert read(HEADING, site + post).author == author


def test_what_the_page_shows_corrects_an_account_and_the_day_of_a_rebuild():
    post = script({"@type": "BlogPosting", "author": "webteam2", "datePublished": "2024-01-09"})
    assert under_heading("By Ann Reed | March 4, 2020", head=post)[1:] == ("Ann Reed", "2020-03-04")


def test_the_day_that_is_shown_comes_before_the_day_in_utc():
    tag = '<meta property="article:published_time" content="2020-03-05T03:05:00+00:00">'
    assert under_heading("March 4, 2020", head=tag).published == "2020-03-04"


def test_a_thread_is_its_first_posters():
    post = (
        '<div><a href="/members/{0}">{0}</a><p>Joined: May 6, 2011</p><time datetime="{1}"></time>{2}</div>'
    )
    posts = post.format("otter", "2020-03-04", PROSE) + post.format("heron", "2020-03-09", PROSE)
    assert read(HEADING + posts)[1:] == ("otter", "2020-03-04")


@pytest.mark.parametrize(
    "text",
    [
        '//<![CDATA[\n{"@type": "Article", "author": "Ann Reed",};\n//]]>',
        '{"@type": "Article", "text": "a\nb", "author": "Ann\\u0000 Reed\\ud800"}',
        "{&quot;@type&quot;: &quot;Article&quot;, &quot;author&quot;: &quot;Ann Reed&quot;}",
    ],
)
def test_json_ld_with_a_common_fault_is_read(text):
    assert read(HEADING + script(text)).author == "Ann Reed"


HOSTILE = {
    "deep JSON": script("[" * 100_000),
    "deep author": script('{"@type": "Article", "author": ' + "[" * 900 + "]" * 900 + "}"),
    "long number": script('{"@type": "Article", "datePublished": ' + "9" * 9_000 + "}"),
    "wrong types": script(
        {"@type": [{}, "Article"], "@id": [], "author": [None, 7, {"@id": {}}], "name": {}}
    ),
    "circle": script({"@type": "Article", "@id": "#a", "author": {"@id": "#a"}, "publisher": "#a"}),
    "wide names": script(
        {"@type": "Article", "author": ["#a"] * 200, "@graph": {"@id": "#a", "url": "", "name": [1] * 99_999}}
    ),
    "deep page": '<div class="author date">' * 20_000,
    "long line": "<b>by</b> " * 50_000,
    "many tags": '<meta name="author" content="1"><time></time>' * 20_000,
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_page_gives_only_its_title(kind):
    assert read(HEADING + HOSTILE[kind], lang="../x-1") == Metadata("The ferry stays")


@pytest.mark.parametrize(
    "heading",
    [
        "The ferry Stays<span><a href=#a>#</a></span>",
        "The ferry Stays<a class=headerlink href=#a>\uf0c1</a>",
        "<span class=kicker>The ferry</span><span class=headline>Stays</span>",
    ],
)
def test_a_title_is_as_its_heading_looks(heading):
    assert read(f"<h1>{heading}</h1>{PROSE}").title == "The ferry Stays"


def test_the_facts_of_a_wiki_are_about_its_subject():
    facts = "<table class=infobox><tr><th>Author<td>Bo Lund<tr><th>Published<td>4 May 1951</table>"
    assert under_heading(facts) == Metadata("The ferry stays")
