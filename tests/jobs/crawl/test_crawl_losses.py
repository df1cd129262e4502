"""A crawl loses no page for its URL's ending, and counts all that it does lose."""

import gzip
from collections import Counter
from pathlib import Path

import pytest
from app_client import crawl_of
from crawling import configure, crawl, fetched, kept, page, prose
from fakeweb import CLOSE, pdf, redirect, reply, text

from gleanery.jobs.crawl import endings
from gleanery.jobs.crawl.report import harvest_of
from gleanery.store import runs
from gleanery.workspace.folder import Workspace

PICTURE = reply("PNG", kind="image/png")


def test_an_ending_is_a_hint_and_the_replies_decide(web, cli):
    pictures = [f"/{folder}/{n}.png" for folder in ("img", "wiki") for n in range(40)]
    moved, missing = ([f"/{folder}/{n}.jpg" for n in range(40)] for folder in ("cdn", "gone"))
    pages = ["/wiki/Node.js", "/user/anna.zip", *(f"/wiki/File:Map{n}.png" for n in range(20))]
    web.other = lambda hit: page("ca", hit.path, [f"/img/of{len(hit.path)}.png"])
    web["http://a.test/"] = page("ca", links=[*pictures, *moved, *missing, *pages])
    answers = dict.fromkeys([*pictures, *(f"/img/of{n}.png" for n in range(30))], PICTURE)
    answers |= dict.fromkeys(moved, redirect("http://far.test/a.jpg")) | dict.fromkeys(
        missing, reply("", 404)
    )
    web.routes |= {f"http://a.test{path}": answer for path, answer in answers.items()}
    assert kept(report := crawl()) == sorted(f"a.test{path}" for path in ["/", *pages])
    tried = Counter(path.split("/")[1] for path in fetched(web) if path in answers)
    assert tried == {"img": 3, "wiki": 3, "cdn": 9, "gone": 9}
    linked = {*pictures, *moved, *missing, *(f"/img/of{len(path)}.png" for path in pages)}
    assert report.skipped_for_endings == len(linked) - tried.total()
    skipped = next(path for path in pictures if path not in fetched(web))
    assert "does not admit .png files" in cli("why", "output", f"http://a.test{skipped}").stdout


def test_a_site_with_a_folder_for_each_album_is_not_asked_for_each():
    learned, state, tried = endings.Endings(accepts_pdf=False), {}, 0
    for url in (
        f"http://a.test/{a}{b}/{n}.JPG" for a in "abcdefghijklmnop" for b in "qrstuvwxyz" for n in "1234"
    ):
        if not learned.refusal(url, state):
            learned.learn(url, endings.FILE, state)
            tried += 1
    assert (tried, len(state["endings"])) == (81, endings.MAX_GROUPS + 1)
    assert not learned.refusal("http://a.test/wiki/File:Map.jpg", state)
    assert [learned.of(f"http://a.zip/{path}") for path in ("", "a.pdf?b.c", "a?b.zip")] == ["", "pdf", ""]


@pytest.mark.usefixtures("either_store")
def test_every_url_is_kept_or_counted_under_one_cause_and_can_be_listed(web, cli):
    answers = {
        "other language": page("en"),
        "language unknown": "<p>12 34</p>",
        "noindex": page("ca", 1, head="<meta name=robots content=noindex>"),
        "noarchive": page("ca", 2, head="<meta name=robots content=noarchive>"),
        "rights reserved": page("ca", 3, head="<meta name=robots content=noai>"),
        "unwanted type": reply("Ogg", kind="audio/ogg"),
        "HTTP 404": reply("", 404),
        "HTTP 503": reply("", 503),
        "no connection": [CLOSE],
        "too large": "x" * 20_000,
        "unreadable": pdf(),
        "broken redirect": redirect("mailto:a@a.test"),
        "forbidden by robots.txt": "",
    }
    paths = {cause: "/" + cause.replace(" ", "-") for cause in answers}
    web.routes = {f"http://a.test{paths[cause]}": answer for cause, answer in answers.items()}
    web["http://a.test/"] = page("ca", links=[*paths.values(), "/bomb", "/untyped", "/moved"])
    web["http://a.test/bomb"] = reply(gzip.compress(bytes(20_000)), headers=["Content-Encoding: gzip"])
    web["http://a.test/untyped"] = reply("Ogg", kind="application/octet-stream")
    web["http://a.test/moved"] = redirect("/HTTP-404")
    web["http://a.test/robots.txt"] = text("User-agent: *\nDisallow: /forbidden")
    web["http://down.test/"] = reply("", 503)
    options = {"max_attempts": 1, "max_page_size": 0.01, "accepted_content": "html|pdf"}
    said = cli("crawl", configure("http://a.test/", "http://down.test/", **options)).stderr
    assert (
        "Of 17 URLs, 1 kept, 6 not kept and 10 lost. List the last two with: gleanery why output --lost"
        in said
    )
    assert ["too", "large", "2"] in [line.split() for line in said.splitlines()]

    harvest = crawl("http://a.test/", "http://down.test/", resume_crawling=True, **options).harvest
    assert harvest.not_kept == dict.fromkeys(list(answers)[:6], 1)
    assert harvest.lost == dict.fromkeys(list(answers)[5:], 1) | {"too large": 2, "parked": 1}
    lines = [line.split("\t") for line in cli("why", "output", "--lost").stdout.splitlines()]
    assert Counter(line[1] for line in lines) == Counter(harvest.not_kept) + Counter(harvest.lost)
    assert [
        "1",
        "other language",
        "http://a.test/other-language",
        "not kept (other language): it is in en",
    ] in lines

    web["http://down.test/"] = f"<p>{prose('ca', 9)}"
    assert "parked" not in crawl("http://down.test/", resume_crawling=True, **options).harvest.lost


def test_the_runs_page_shows_the_losses(web, app):
    web["http://a.test/"], web["http://a.test/en"] = page("ca", links=["en", "gone", "lost"]), page("en")
    assert app.start().run(crawl_of("http://a.test/"))["harvest"]["lost"] == {"HTTP 404": 2}
    shown = app.send("GET", "/runs/1").text
    for part in ("Of 4 URLs, 1 kept, 1 not kept and 2 lost", "other language", "<td>HTTP 404<"):
        assert part in shown
    assert "2 URLs could not be read, and a download lacks them" in shown


def test_other_counters_of_losses_are_shown_and_so_are_pages_that_have_none():
    with Workspace(Path("output"), create=True) as workspace, workspace.store.write() as db:
        runs.increment(db, 1, {"pages": 9, "documents": 2, "not kept:noindex": 3, "lost:no HTTP response": 5})
        harvest = harvest_of(db, 1)
    assert (harvest.not_kept, harvest.lost) == (
        {"cause not recorded": 4, "noindex": 3},
        {"no HTTP response": 5},
    )


def test_a_failure_that_is_tried_again_is_counted_once_or_no_more(web):
    web["http://a.test/"], web["http://a.test/notes"] = page("ca", links=["notes"]), text(prose("ca", 1))
    web["http://b.test/"] = web["http://c.test/"] = reply("", 403)
    seeds = [f"http://{name}.test/" for name in "abc"]
    assert crawl(*seeds).harvest.lost == {"HTTP 403": 2, "unwanted type": 1}
    web["http://b.test/"] = page("ca", 2)
    harvest = crawl(*seeds, resume_crawling=True, user_agent="elkbot", accepted_content="text/").harvest
    assert (harvest.documents, harvest.lost) == (3, {"HTTP 403": 1})
