"""`gleanery why` on URLs that a run did not request."""

from pathlib import Path

import scraping
from fakeweb import redirect, reply
from ingesting import URL, Jail, ingest, region, table

from gleanery.server import link_search, run_details
from gleanery.workspace.folder import Workspace

PAGE_2, PAGE_3 = f"{URL}?page=2", f"{URL}?page=3"


def why(url):
    with Workspace(Path("output")) as workspace:
        return run_details.why(workspace, url)


def outline(url):
    return [(one["run"], one["state"], one["stopped_at"]) for one in why(url)]


def test_a_broken_night_names_the_page_that_failed(web, cli, app):
    jail = Jail(web)
    ingest()
    jail.release(1)
    jail.broken = {"/?page=2": redirect("/down"), "/down": reply("", 503), "/person/2": reply("", 404)}
    ingest()

    lines = cli("why", "output", f"{URL}person/12").stdout.splitlines()
    assert lines[:3] == [
        "Run 2 (ingest county)",
        f"  not reached: the way to it leads through {PAGE_2}, which failed: it redirects to {URL}down, "
        "which failed: HTTP 503 Service Unavailable",
        "Run 1 (ingest county)",
    ]
    assert outline(PAGE_2) == [(2, "failed", f"{URL}down"), (1, "done", None)]
    # This one may have moved to the second page, but cannot lie behind another person's.
    assert outline(f"{URL}person/1") == [(2, "not reached", f"{URL}down"), (1, "done", None)]
    assert outline(f"{URL}person/99") == [(2, "not reached", f"{URL}down")]
    absent, met = app.start()(f"why?url={URL}person/12")
    assert absent.keys() == met.keys()
    shown = app.send("GET", f"/why?url={URL}person/12").text
    assert "not reached" in shown
    assert f'">{PAGE_2}</a>' in shown

    jail.broken = {}
    ingest()
    assert outline(f"{URL}person/12") == [(3, "done", None), (2, "not reached", PAGE_2), (1, "done", None)]
    assert outline(f"{URL}person/1") == [(3, "not seen", None), (1, "done", None)]
    assert why(f"{URL}person/99") == []


def test_a_link_that_is_not_followed_differs_from_a_url_that_was_never_seen(web, cli, monkeypatch):
    jail = Jail(web, 3)
    jail.broken["/person/2"] = "<dl><dt>Number<dd>2</dl><base href=/files/><a href='w.pdf#top'>Warrant</a>"
    jail.broken["/person/3"] = "<dl><dt>Number<dd>3</dl><img src=//photos.test/3.jpg>"
    ingest()

    told = cli("why", "output", f"{URL}files/w.pdf", status=1).stdout
    assert f"not followed: {URL}person/2 links to it, and the definition does not follow that link" in told
    assert why("http://photos.test/3.jpg")[0]["found_on"] == f"{URL}person/3"
    assert why(f"{URL}w.pdf") == []

    monkeypatch.setattr(link_search, "MAX_PAGES", 2)
    (unsure,) = why(f"{URL}w.pdf")
    assert (unsure["state"], unsure["search_cut_short"]) == ("not seen", True)
    assert "cut short after 2 pages" in unsure["reason"]


def test_the_search_that_failed_is_told_from_others_to_the_same_url(web):
    region(f"""
        pages:
          start:
            url: {URL}
            follow:
              results: {{each: {{range: A-B}}, click: //form, fill: {{last: "{{.}}"}}}}
          results:
            follow: {{person: //a}}
          person:
            record: {{person_id: //h1}}
    """)
    asked, down = [], []
    web[URL] = "<form method=post action=/find><input name=last></form>"
    web[f"{URL}find"] = lambda hit: asked.append(hit.body[-1:].decode()) or redirect("/shown", status=307)
    web[f"{URL}shown"] = lambda hit: (
        reply("", 500) if asked[-1] in down else table(["Name"], [f"<a href=/{asked[-1]}>View</a>"])
    )
    web.other = lambda hit: f"<h1>{hit.path[1:]}</h1>"
    ingest()
    down.append("B")
    ingest()
    assert outline(f"{URL}A")[0] == (2, "done", None)
    assert f"POST {URL}find (results page), which failed: it redirects" in why(f"{URL}B")[0]["reason"]


def test_a_scrape_tells_of_files_that_it_did_not_reach_or_did_not_want(web):
    web["http://a.test/"] = "<a class=pdf href=/paper.txt>Paper</a><a href=/about>About</a>"
    web["http://a.test/paper.txt"] = reply("words", kind="text/plain")
    definition = scraping.definition(file=scraping.LINKS | {"selector": "//a[@class]"})
    scraping.scrape(["http://a.test/"], definition)
    assert "no definition follows or downloads" in why("http://a.test/about")[0]["reason"]

    web["http://a.test/"] = reply("", 404)
    scraping.scrape(["http://a.test/"], definition, new_run=True)
    assert outline("http://a.test/paper.txt") == [(2, "not reached", "http://a.test/"), (1, "done", None)]
