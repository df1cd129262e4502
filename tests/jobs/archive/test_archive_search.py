"""Searching the words of a version."""

import io
from pathlib import Path

import pytest
from archiving import HOME, archive, get, picture
from fakeweb import redirect, reply
from hypothesis import given, strategies
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from gleanery.cli.reports.archive_versions import open_versions
from gleanery.jobs.archive import corrections
from gleanery.jobs.archive.search import query, results, snippets, texts
from gleanery.jobs.archive.search.folding import fold
from gleanery.model.errors import InputError
from gleanery.page.document import Page
from gleanery.page.text import searchable


def passages(markup, asked, title=""):
    words = searchable.of_page(Page(markup))
    text, terms = texts.Text(words, fold(words), ""), query.parse(asked)
    return (
        snippets.of_text(text, terms, title) if all(one.pattern.search(text.folded) for one in terms) else []
    )


def marked(markup, asked):
    return [piece.text for snippet in passages(markup, asked) for piece in snippet if piece.match]


def search(asked):
    with open_versions(Path("output")) as versions:
        return results.search(versions, versions.version(versions.find().id), asked, 0, None)


def pdf_with_a_scan():
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 720, "Notes on the prun-")
    canvas.drawString(72, 706, "ing of quinces")
    canvas.showPage()
    canvas.drawImage(ImageReader(Image.new("L", (60, 80))), 0, 0, 595, 842)
    canvas.save()
    return file.getvalue()


@pytest.mark.parametrize(
    ("markup", "asked", "expected"),
    [
        ("A late, hard frost", "FROST late", ["late", "frost"]),
        ("A late frost", "frost early", []),
        ("A late, hard frost", '"late frost"', []),
        ("Too late.\n Frost came", "“late frost”", ["late. Frost"]),
        ("A late frost", '"late frost', ["late frost"]),
        ("The party's art", "art", ["art"]),
        ("Pruning and prunes, unpruned", "prun*", ["Pruning", "prunes"]),
        ("Crème and cre\u0300me, cafe\u0301", "CREME café", ["Crème", "cre\u0300me", "cafe\u0301"]),
        ("Straße İzmir Łódź", "strasse izmir lodz", ["Straße", "İzmir", "Łódź"]),
        ("ΟΔΟΣ ещё", "οδός ЕЩЕ", ["ΟΔΟΣ", "ещё"]),
        ("كَتَبَ שָׁלוֹם", "كتب שלום", ["كَتَبَ", "שָׁלוֹם"]),
        ("कमल कमला", "कमल", ["कमल"]),
        ("oﬃce Acme™ gar&shy;den", "office acme garden", ["oﬃce", "Acme", "garden"]),
        ("don’t set max_pages to 2.1", "don't max_pages 2.1", ["don’t", "max_pages", "2.1"]),
        ("C, C# and C++", "c++", ["C++"]),
        ("a (b) [c]", "(b) [c .*", ["b", "c"]),
        ("私は東京都に住む", "東京", ["東京"]),
        ("関東。京都", "東京", []),
        ("東\n京でPythonを", "東京 python", ["東 京", "Python"]),
        ("ｶﾞｲﾄﾞ", "ガイド", ["ｶﾞｲﾄﾞ"]),
        ("かぎ", "かき", []),
        ("서울에서 한국", "서울", ["서울"]),
        ("한국", "하", []),
        ("ภาษาไทยง่าย", "ไทย", ["ไทย"]),
        ("<ruby>漢<rt>かん</rt>字<rt>じ</rt></ruby>", "漢字 かんじ", ["漢字", "かんじ"]),
        ("<b>W</b>ord<sup>1</sup>", "word", ["Word"]),
        ("<span>Linux</span><span>Mac</span>", "mac", ["Mac"]),
        ("<table><td>sea<td>son</table><p>sea<p>son", "season", []),
        ("<p hidden>one<p style='display:none'>two<details>three", "one two three", ["one", "two", "three"]),
        ("<p><template shadowrootmode=open>shade</template>", "shade", ["shade"]),
        ("<iframe srcdoc='<p>framed'></iframe>", "framed", ["framed"]),
        ("<script>a</script><style>a</style><template>a</template><!--a--><p class=a>", "a", []),
    ],
)
def test_what_matches(markup, asked, expected):
    assert marked(markup, asked) == expected


@given(strategies.text(max_size=30), strategies.text(max_size=10))
def test_a_match_is_traced_back_through_any_text(before, after):
    words = f"{before * 60} Quïnce {after}"
    found = snippets.of_text(texts.Text(words, fold(words), ""), query.parse("quince"), "")
    assert "Quïnce" in [piece.text for snippet in found for piece in snippet if piece.match]


def test_snippets_show_each_term_and_leave_out_the_title():
    markup = f"<title>Pears</title>{'pears and so on ' * 200} quince {'and so on ' * 50}"
    found = ["".join(piece.text for piece in one) for one in passages(markup, "pears quince", "Pears")]
    assert found[0].startswith("pears and so on")
    assert (found[-1][0], "quince" in found[-1], found[-1][-1]) == ("…", True, "…")
    assert marked("<title>Pears</title>Nothing", "pears") == ["Pears"]


@pytest.mark.parametrize("asked", ["", '""', "* ...", "word " * 100])
def test_a_query_without_words_or_with_too_many_is_refused(asked):
    with pytest.raises(InputError, match="the query has"):
        query.parse(asked)


def test_every_kind_of_document_is_searched_or_named(web, cli):
    web[HOME] = "<title>Quinces</title><p>All about quinces\x1b[2J<iframe src=frame></iframe><img src=a.png>"
    web[f"{HOME}frame"], web[f"{HOME}old"] = "Quinces, quinces in a frame", redirect("/")
    web[f"{HOME}a.txt"] = reply("Quinces à gogo".encode("mac-roman"), kind="text/plain; charset=macintosh")
    web[f"{HOME}a.pdf"] = reply(pdf_with_a_scan(), kind="application/octet-stream")
    web[f"{HOME}cut.pdf"] = reply(b"%PDF-1.4 quinces", kind="application/pdf")
    web[f"{HOME}a.png"] = web[f"{HOME}b.png"] = picture("red")
    paths = ("a.txt", "a.pdf", "", "old", "cut.pdf", "b.png", "gone")
    version = archive("".join(f"{HOME}{path}\n" for path in paths)).id
    found = search("quinces")
    assert [hit.url.removeprefix(HOME) for hit in found.hits] == ["", "frame", "a.txt", "a.pdf"]
    assert {one.url.removeprefix(HOME): one.reason for one in found.unsearched} == {
        "gone": "it was not captured",
        "a.pdf": "page 2 is a scan or a picture",
        "cut.pdf": "it is a PDF that is cut short",
        "b.png": "files of the type image/png are not read",
    }
    assert (search("pruning").total, search('"a gogo"').total) == (1, 1)
    server = cli.serve("replay", "output")[:-10]
    assert [get(server + hit.view).status for hit in found.hits] == [200] * 4
    assert 'role="search"' in get(f"{server}/archives/{version}/").text
    assert "<mark>à</mark>" in get(f"{server}/archives/{version}/search?q=a+gogo").text

    done = cli("search", "output", "ABOUT quinces")
    assert "All «about quinces» [2J" in done.stdout
    assert '1 of 4 pages has "ABOUT quinces".' in done.stdout
    assert f"{HOME}a.pdf was not searched in full: page 2 is a scan" in done.stderr
    assert "None of 4 pages has" in cli("search", "output", "quinces about").stdout
    assert "the query has no word" in cli("search", "output", "?", status=2).stderr


def test_texts_are_kept_mended_and_removed_with_their_version(web):
    web[HOME], web[f"{HOME}b"] = "<p>Quinces", "<p>More quinces"
    version = archive(f"{HOME}\n{HOME}b").id
    assert search("quinces").total == 2
    kept = min(Path("output/.gleanery/texts", version).iterdir())
    kept.write_bytes(kept.read_bytes()[:-3])
    Path("output/warc").rename("away")
    found = search("quinces")
    assert (found.total, [one.reason[-18:] for one in found.unsearched]) == (1, ["damaged or missing"])
    Path("away").rename("output/warc")
    assert search("quinces").total == 2
    with open_versions(Path("output")) as versions:
        corrections.remove(versions, [version])
    assert not kept.parent.exists()


def test_a_reader_searches_a_published_version_and_no_other(web, app, cli, browser):
    hostile = "&lt;img src=x onerror=alert(1)&gt;"
    web.other = lambda hit: f"<title>{hostile} {hit.path}</title><p>Quinces {hostile}"
    public = archive("".join(f"{HOME}{number}\n" for number in range(25))).id
    web[HOME] = "<p>Secret quinces"
    private = archive(f"{HOME}\n").id
    app.start()(f"archives/{public}", {"published": True})

    browser.goto(f"{app.url}/archives/{public}/")
    browser.get_by_role("searchbox").fill('quinces "<img src"')
    browser.get_by_role("button", name="Search").click()
    assert "25 of 25 pages have" in browser.get_by_role("status").inner_text()
    assert (browser.locator("li").count(), browser.locator("img").count()) == (20, 0)
    browser.get_by_role("link", name="Next").click()
    assert "These are 21 to 25" in browser.get_by_role("status").inner_text()
    browser.locator("h3 a").first.click()
    browser.get_by_text("Quinces <img").wait_for()
    assert "None of 25" in app.send("GET", f"/archives/{public}/search?q=secret", token="").text
    for path in (f"/archives/{private}/search", f"/api/archives/{private}/search"):
        assert app.send("GET", f"{path}?q=secret", token="").status == 401

    app.sign_in(browser).goto(f"{app.url}/archives/{private}/search?q=secret")
    assert browser.locator("mark").all_inner_texts() == ["Secret"]
    found = app(f"archives/{public[:8]}/search?q=quinces&offset=23&limit=5")
    assert (found["total"], len(found["hits"])) == (25, 2)
    assert found["hits"][0]["snippets"][0][0] == {"text": "Quinces", "match": True}
    assert "has no word" in app(f"archives/{public}/search?q=-", status=422)["error"]
    assert "--all shows the other 5" in cli("search", "output", "quinces", "--archive", public).stdout
    assert cli("search", "output", "quinces", "--archive", public, "--all").stdout.count("copy: ") == 25
