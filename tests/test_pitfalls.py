"""Things that real sites do, and that collectors commonly get wrong."""

import gzip
import os
import re
from pathlib import Path

import pytest
from crawling import crawl, fetched, page, prose
from fakeweb import CLOSE, pdf, reply, text
from ingesting import URL, people, region, sent, table
from scraping import LINKS, definition, scrape

import gleanery
from gleanery.page.document import Page
from gleanery.page.replay.rewrite import rewrite_html
from gleanery.store import leases
from gleanery.workspace.folder import Workspace


def test_a_crawl_asks_for_just_what_a_browser_would(web, cli):
    links = {
        "entities": {
            "/find?town=Ely&amp;year=3": "/find?town=Ely&year=3",
            "/find?town=Ely&#x26;year=4": "/find?town=Ely&year=4",
            "/find?n=5&times=2&notes=all&para=9": "/find?n=5&times=2&notes=all&para=9",
        },
        "spellings": {
            "/Maps/Ely": "/Maps/Ely",
            "/maps/ely": "/maps/ely",
            "/maps/ely/": "/maps/ely/",
            "hTTp://Spellings.Test:80/x/../Maps/./Ely#key": None,
            "http://spellings.test": None,
        },
        "escapes": {
            path: path
            for path in ("/up/7%25", "/flat%234", "/in%2Fout", "/in/out", "/x%3By", "/l?raw&z=1&k=2")
        },
        "typos": {
            "http://[domain]/": None,
            "http://typos.test]/": None,
            "//typos.test:8o/": None,
            "/on": "/on",
        },
    }
    for name, targets in links.items():
        web[f"http://{name}.test/"] = page("ca", name, targets)
    web["http://legacy.test/"] = reply(
        page("en", links=["/köln?ort=köln"]).encode("cp1252"), kind="text/html; charset=latin1"
    )
    head = (
        f"<!--<base href=/gone/>--><script>{' ' * 9000}</script><base target=x><base href=a/><base href=/b/>"
    )
    web["http://based.test/"] = page("ca", links=["list"], head=head)
    web["http://mapped.test/robots.txt"] = text("Sitemap: http://mapped.test/map.xml.gz")
    web["http://mapped.test/"] = page("ca")
    web["http://mapped.test/map.xml.gz"] = reply(
        gzip.compress(b"<urlset><url><loc>http://mapped.test/listed</loc></url></urlset>"),
        kind="text/xml",
        headers=["Content-Encoding: gzip"],
    )
    expected = {name: list(filter(None, targets.values())) for name, targets in links.items()} | {
        "legacy": ["/k%C3%B6ln?ort=k%F6ln"],
        "based": ["/a/list"],
        "mapped": ["/map.xml.gz", "/listed"],
    }
    assert crawl(*(f"http://{name}.test" for name in expected)).ok
    assert {name: sorted(fetched(web, f"{name}.test")) for name in expected} == {
        name: sorted(["/", *paths]) for name, paths in expected.items()
    }
    assert "skipped as no URLs: 'http://[domain]/'" in cli("why", "output", "http://typos.test/").stdout


def test_neither_a_trap_nor_markup_hides_the_text_of_a_site(web):
    def answer(hit):
        if hit.host == "loop.test":
            return page("ca", hit.path == "/qui", ["shop.example/cart/", "/qui"])
        if hit.path.startswith("/agenda"):
            week = int(hit.path.partition("=")[2])
            return f"<h2>{week}</h2><p>Nothing planned</p><a href=/agenda?week={week + 1}>later</a>"
        return page("ca", hit.path, ["/agenda?week=1", *(f"/acta/{n}" for n in range(4))])

    code = f"<script>/* {prose('en', sentences=200)} */</script>"
    web["http://code.test/"] = f"<html lang=en>{code}<nav>Sign in</nav><p>{prose('ca', 7)}&#2;"
    web.other = answer
    report = crawl("http://loop.test/", "http://diary.test/", "http://code.test/", accepted_tlds=["example"])
    found = {document["url"].removeprefix("http://"): document for document in report.documents()}
    assert {"loop.test/qui", *(f"diary.test/acta/{n}" for n in range(4))} <= set(found)
    assert "shop.example" not in {hit.host for hit in web.hits}
    assert (found["code.test/"]["language"], found["code.test/"]["declared_language"]) == ("ca", "en")


def test_a_download_is_saved_only_if_it_is_whole_and_whatever_its_label(web):
    def stalled(hit):
        yield pdf("x" * 99)[:-108]
        web.closing.wait(60)

    answers = {
        "/minutes": reply("a,b", kind="text/csv"),
        "/minutes/may.pdf": reply("%PDF-1.7 may", kind="application/octet-stream"),
        "/cut.pdf": [pdf("x" * 99)[:-40], CLOSE],
        "/stalled.pdf": stalled,
    }
    web.routes = {f"http://a.test{path}": answer for path, answer in answers.items()}
    web["http://a.test/"] = "".join(f"<a href={path}></a>" for path in answers) + "<embed src=/send>"
    web["http://a.test/send"] = pdf("named", "Content-Disposition: attachment; filename=theirs.pdf")
    named = {"selector": "//embed", "attribute": "src", "download": {"rename": "ours.pdf"}}
    found = definition(files=LINKS, named=named)
    (result,) = scrape("http://a.test/", found, numbered=True, attempts=1, timeout=1).values()
    assert [error.partition(": ")[0] for error in result.errors] == [
        "http://a.test/cut.pdf",
        "http://a.test/stalled.pdf",
    ]
    assert {path.name: path.read_text() for path in Path("output/1").iterdir() if path.suffix != ".json"} == {
        "minutes.csv": "a,b",
        "may.pdf": "%PDF-1.7 may",
        "ours.pdf": "%PDF-1.4\nnamed",
    }


def test_a_form_goes_by_the_base_and_what_yaml_could_misread_is_sent_as_written(web):
    web[URL] = "<base href=/court/><form action=list><input name=a><input name=b><input name=c></form>"
    web.other = table(["Id"], ["0042"])
    region(f"""
        pages:
          start: {{url: '{URL}', follow: {{list: {{click: //form, fill: {{a: NO, b: 9:45, c: 0071}}}}}}}}
          list: {{record: {{each: {{rows: Id}}, person_id: {{column: Id}}}}}}
    """)
    assert people()[0]["person_id"] == "0042"
    assert web.hits[-1].path.startswith("/court/list?")
    assert sent(web.hits[-1]) == {"a": "NO", "b": "9:45", "c": "0071"}


def test_no_text_is_lost_under_tags_that_never_close_and_xpath_adds_no_spaces():
    lines = [f"entry {n}" for n in range(700)]
    elements = {
        "text": {"selector": "//div", "attribute": "innerText"},
        "plain": {"selector": "string(//h1)"},
    }
    content = "<h1>up<br>hill</h1><div>" + "".join(f"<span class=n>{line}<br>" for line in lines)
    found = gleanery.extract(definition(**elements), content)
    assert (found["text"][0].splitlines(), found["plain"]) == (lines, ["uphill"])


def test_replay_rewrites_each_url_of_a_srcset_and_keeps_its_sizes():
    source = Page("<img srcset='/c_fit,h_90/p.jpg 1x,/c_fit,h_180/p.jpg 2x'>", url="http://a.test/")
    shown = Page(rewrite_html(source, lambda url, use: f"/kept/{url}")).root.select_one("img").attr("srcset")
    assert re.split(r"(?<=x),\s*", shown) == [
        "/kept/http://a.test/c_fit,h_90/p.jpg 1x",
        "/kept/http://a.test/c_fit,h_180/p.jpg 2x",
    ]


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="it reads the worker's memory in /proc")
def test_a_worker_keeps_nothing_of_the_pages_that_it_has_read(web):
    def answer(hit):
        number = int(hit.path[1:] or 0) if "well-known" not in hit.path else 0
        if number in (200, 700):
            with Workspace(Path("output")) as workspace, workspace.store.read() as db:
                (worker,) = leases.all_workers(db)
            pages = int(Path(f"/proc/{worker.process}/statm").read_text().split()[1])
            resident.append(pages * os.sysconf("SC_PAGE_SIZE"))
        return page("ca", number, range(number + 1, min(number + 30, 701))) + f"<p><b>{number}</b>" * 400

    web.other, resident = answer, []
    assert crawl(site_files=False, max_jobs=1).harvest.pages == 701
    assert resident[1] - resident[0] < 30_000_000  # a page's tree takes over 100 kB
