"""A refresh visits a finished crawl again, and its changes turn the last export into the next."""

import csv
import gzip
import json
import os
import signal
import tarfile
import threading
import zlib
from dataclasses import astuple
from pathlib import Path

import pyarrow.parquet
import pytest
from app_client import crawl_of
from crawling import archived, configure, crawl, fetched, kept, page, prose
from fakeweb import redirect, reply, text, until
from paths import RELEASED
from warcio.archiveiterator import ArchiveIterator

import gleanery
from gleanery import InputError
from gleanery.jobs import exports
from gleanery.jobs.crawl.refresh import seeder
from gleanery.model.outcome import Item
from gleanery.store import captures, runs, scopes
from gleanery.workspace import move
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

A = "http://a.test"
NOINDEX = "<meta name=robots content=noindex>"


def tagged(body, *headers):
    tag = f'"{zlib.crc32(body.encode())}"'
    whole = reply(body, headers=[f"ETag: {tag}", *headers])
    return lambda hit: reply("", 304) if hit.headers.get("if-none-match") == tag else whole


def site(web, names, host=A, wrap=str):
    web[f"{host}/"] = wrap(page("ca", host, [f"/{name}" for name in names]))
    for name in names:
        web[f"{host}/{name}"] = wrap(page("ca", f"{host}{name}"))


def refresh(web, *seeds, **options):
    web.hits.clear()
    return gleanery.crawl(configure(*seeds, **options), refresh=True)


def tally(report):
    """The documents that are new, changed, unchanged, gone and not checked."""
    changes = report.harvest.changes
    assert changes.documents == len(kept(report))
    return astuple(changes)[2:7]


def changes(report, **options):
    documents = report.documents(changes=True, **options)
    return {one["url"].removeprefix(A): one["reason"] or one["change"] for one in documents}


def export(form="jsonl", name="exported", run=None, **options):
    with Workspace(Path("output")) as workspace:
        exports.export(workspace, None, run, form, Path(name), **options)
    return (
        [json.loads(line) for line in Path(name).read_text().splitlines()]
        if form in ("jsonl", "pairs")
        else name
    )


def assert_changes_lead_to_the_export(before, after, **options):
    corpus = {one["url"]: one["text"] for one in export(run=before, **options)}
    for one in export(run=after, since=str(before), **options):
        assert (one["url"] in corpus) == (one["change"] != "new")
        corpus[one["url"]] = one["text"]
        if one["change"] == "gone":
            assert corpus.pop(one["url"]) == ""
    now = [(one["url"], one["text"]) for one in export(run=after, **options)]
    assert sorted(corpus.items()) == sorted(now)


def assert_responses_are_cited(report):
    for document in report.documents():
        (cited,) = document["captures"]
        with Path("output", cited["warc"]).open("rb") as file:
            file.seek(cited["offset"])
            record = next(ArchiveIterator(file))
            assert record.rec_type == "response"
            assert document["text"][-40:].encode() in record.content_stream().read()


def sitemap(web, lastmod, names):
    entries = "".join(f"<url><loc>{A}/{name}</loc><lastmod>{lastmod(name)}</lastmod></url>" for name in names)
    web[f"{A}/robots.txt"] = text(f"Sitemap: {A}/index.xml")
    web[f"{A}/index.xml"] = f"<sitemapindex><sitemap><loc>{A}/map.xml</loc></sitemap></sitemapindex>"
    web[f"{A}/map.xml"] = f"<urlset>{entries}</urlset>"


def pages_asked(web):
    return sorted(path for path in fetched(web) if not path.endswith(".xml"))


def test_a_month_later_each_page_has_its_fate(web, cli, either_store):
    names = (
        "same plain chrome edited 404 410 moved noindex noai robots tdm english catalan 503 403 video".split()
    )
    site(web, names, wrap=tagged)
    web[f"{A}/plain"], web[f"{A}/catalan"] = page("ca", "plain"), page("en")
    web[f"{A}/chrome"] = f"<nav><a href=/>Monday</a></nav><main>{page('ca', 'chrome')}</main>"
    web[f"{A}/same"] = tagged(page("ca", "same", ["/late"]))
    before = {one["url"]: one for one in crawl(max_attempts=1).documents()}

    answers = {
        "chrome": f"<nav><a href=/>Friday</a></nav><main>{page('ca', 'chrome')}</main>",
        "edited": page("ca", "edit", ["/new"]),
        "new": page("ca", "new"),
        "late": page("ca", "late"),
        "moved": redirect("/target", status=301),
        "target": page("ca", f"{A}moved"),
        "noindex": page("ca", f"{A}noindex", head=NOINDEX),
        "noai": page("ca", f"{A}noai", head="<meta name=robots content=noai>"),
        "robots.txt": text("User-agent: *\nDisallow: /robots$"),
        ".well-known/tdmrep.json": text('[{"location": "/tdm", "tdm-reservation": 1}]'),
        "english": page("en", 1),
        "catalan": page("ca", "catalan"),
        "video": reply("MP4", kind="video/mp4"),
    } | {str(status): reply("", status) for status in (403, 404, 410, 503)}
    web.routes |= {f"{A}/{name}": answer for name, answer in answers.items()}
    report = refresh(web, max_attempts=1, verbose=True)

    assert changes(report) == {
        **dict.fromkeys(("/new", "/late", "/target", "/catalan"), "new"),
        "/edited": "changed",
        "/404": "HTTP 404 Not Found",
        "/410": "HTTP 410 Gone",
        "/moved": f"it redirects to {A}/target",
        "/noindex": "it says noindex to robots",
        "/noai": "its rights are reserved (noai)",
        "/tdm": "its rights are reserved (tdm)",
        "/robots": "robots.txt forbids it",
        "/english": "it is in en",
        "/video": "accepted_content does not admit video/mp4, or it cannot be read",
    }
    assert (report.ok, tally(report), len(fetched(web))) == (True, (4, 1, 4, 9, 2), len(set(fetched(web))))
    after = {one["url"]: one for one in report.documents()}
    assert all(
        after[url] == before[url]
        for url in (f"{A}/{name}" for name in ("", "same", "plain", "chrome", "503"))
    )
    assert_responses_are_cited(report)
    # No option of an export depends on the store, so each is tried with one.
    tried = {
        "sqlite": ({}, {"drop_duplicates": True}),
        "postgres": ({"include_reserved": True}, {"language": ["ca,en"]}),
    }
    for options in tried[either_store]:
        assert_changes_lead_to_the_export(1, 2, **options)
    with Workspace(Path("output")) as workspace:
        assert verify(workspace).problems == []
        with workspace.store.read() as db:
            revisits = {one.url for one in captures.in_file_order(db) if one.original}
    assert revisits == {f"{A}/{name}" for name in ("", "same", "plain", "tdm")}
    in_part = {url.removeprefix(f"{A}/") for url in archived("output/a.test.1.warc.gz")}
    assert in_part == {"edited", "new", "late", "target", "english", "catalan"}
    assert "it is unchanged since the last visit" in cli("why", "output", f"{A}/same").stdout

    # Extracting the text again brings no page back.
    assert kept(gleanery.crawl(configure(output_dir="copy"), from_warc="output")) == kept(report)

    # The next month, only what has changed since counts.
    del web.routes[f"{A}/.well-known/tdmrep.json"], web.routes[f"{A}/robots.txt"]
    web[f"{A}/404"] = page("ca", f"{A}404")
    web[f"{A}/new"] = page("ca", "newer")
    report = refresh(web, max_attempts=1)
    assert changes(report) == {"/tdm": "new", "/robots": "new", "/404": "new", "/new": "changed"}
    assert tally(report) == (3, 1, 8, 0, 2)
    assert_responses_are_cited(report)
    assert_changes_lead_to_the_export(1, 3)
    assert {"a.test/404", "a.test/robots"} < set(kept(gleanery.crawl(configure(), from_warc="output")))


def test_lastmod_spares_a_request_twice_and_no_rule_is_spared(web, cli):
    site(web, "abcd")
    web[f"{A}/a"] = page("ca", "a", ["/behind"])
    sitemap(web, lambda name: "2100" if name == "b" else "2020-01-01", ["", *"abcd"])
    crawl()
    web[f"{A}/behind"], web[f"{A}/c"] = page("ca", "behind"), page("ca", "changed in secret")
    web[f"{A}/.well-known/tdmrep.json"] = text('[{"location": "/d", "tdm-reservation": 1}]')
    report = refresh(web)
    assert (pages_asked(web), report.harvest.changes.spared) == (["/", "/b", "/behind"], 3)
    assert changes(report) == {"/behind": "new", "/d": "its rights are reserved (tdm)"}
    assert "it was not requested, as a sitemap's lastmod" in cli("why", "output", f"{A}/a").stdout
    assert (changes(refresh(web)), pages_asked(web)) == ({}, ["/", "/b", "/behind"])
    assert changes(refresh(web)) == {"/c": "changed"}
    # The site has now been caught, so the next refresh asks for everything.
    assert (changes(refresh(web)), len(pages_asked(web))) == ({}, 6)


def test_a_spot_check_finds_that_a_sites_lastmod_is_wrong(web):
    names = [f"p{number}" for number in range(30)]
    site(web, names)
    sitemap(web, lambda name: "2020-01-01", names)
    crawl()
    web.routes |= {f"{A}/{name}": page("ca", f"{name} again") for name in names}
    found = refresh(web).harvest.changes
    assert (found.changed, found.spared, found.wrong_lastmod) == (11, 19, ["a.test"])
    assert tally(refresh(web)) == (0, 19, 12, 0, 0)


def test_an_opt_out_in_a_header_outlasts_later_304s(web):
    site(web, "a", wrap=tagged)
    crawl()
    body = page("ca", f"{A}a")
    web[f"{A}/a"] = reply(body, headers=["X-Robots-Tag: noindex", f'ETag: "{zlib.crc32(body.encode())}"'])
    assert changes(refresh(web)) == {"/a": "it says noindex to robots"}
    web[f"{A}/a"] = tagged(body, "X-Robots-Tag: noindex")
    assert [kept(refresh(web)) for _ in range(2)] == [["a.test/"]] * 2


def test_a_redirect_ends_a_page_only_when_its_target_shows_it(web):
    site(web, ["own", "down", "notice1", "notice2", "login", "cookie"])
    crawl()
    web[f"{A}/own"], web[f"{A}/own2"] = redirect("/own2"), page("ca", "own")
    web[f"{A}/down"], web[f"{A}/down2"] = redirect("/down2", status=301), reply("", 503)
    web[f"{A}/notice1"] = web[f"{A}/notice2"] = redirect("/")
    web[f"{A}/login"], web[f"{A}/signin"] = redirect("/signin"), page("en")
    bounce = redirect("/cookie", "Set-Cookie: seen=1")
    web[f"{A}/cookie"] = lambda hit: page("ca", f"{A}cookie") if "cookie" in hit.headers else bounce
    report = refresh(web, max_attempts=1)
    assert (changes(report), tally(report)) == (
        {"/own": f"it redirects to {A}/own2", "/own2": "new"},
        (1, 0, 2, 1, 4),
    )
    assert set(changes(refresh(web, max_attempts=1))) == {"/notice1", "/notice2", "/login"}


def test_a_site_that_is_down_loses_nothing_and_the_refresh_resumes(web, cli):
    seeds = f"{A}/", "http://b.test/"
    site(web, "ab")
    site(web, "ab", "http://b.test")
    corpus = list(crawl(*seeds).documents())
    web["http://b.test/robots.txt"] = web[f"{A}/a"] = reply("", 503)
    said = cli("crawl", configure(*seeds, max_attempts=1), "--refresh").stderr
    assert "Since run 1: 0 new, 0 changed, 2 unchanged, 0 gone and 4 not checked." in said
    done = cli("export", "output")
    assert list(map(json.loads, done.stdout.splitlines())) == corpus
    assert "run 2 has not checked 4 documents" in done.stderr
    del web.routes["http://b.test/robots.txt"]
    web[f"{A}/a"] = page("ca", "back")
    report = crawl(*seeds, resume_crawling=True)
    assert (report.run, tally(report), report.harvest.lost) == (2, (0, 1, 5, 0, 0), {})


def test_a_host_that_answers_alike_everywhere_is_believed_only_the_second_time(web, cli):
    outages = {
        "lost": lambda hit: reply("", 404),
        "notice": lambda hit: page("ca", "tancat") + f"<p>Ref. {len(web.hits)}",
        "english": lambda hit: page("en", "closed"),
        "noindex": lambda hit: page("ca", "tancat", head=NOINDEX),
        "back": lambda hit: page("ca", "tancat"),
    }
    sure = {
        "closed": lambda hit: reply("", 410),
        "private": lambda hit: page("ca", hit.url, head=NOINDEX),
        "twins": lambda hit: page("ca", "new twin"),
    }
    for name in outages | sure:
        site(web, "a", f"http://{name}.test")
    web["http://twins.test/"] = web["http://twins.test/a"] = page("ca", "twin", ["/a"])
    site(web, "abcdefghij", "http://most.test")
    seeds = [f"http://{name}.test/" for name in (*outages, *sure, "most")]
    healthy, corpus = dict(web.routes), {one["url"]: one["text"] for one in crawl(*seeds).documents()}

    answers = outages | sure | {"most": outages["lost"]}
    web.routes = {"http://most.test/": healthy["http://most.test/"]}
    web.other = lambda hit: answers[hit.url.split("/")[2].removesuffix(".test")](hit)
    said = cli("crawl", configure(*seeds), "--refresh").stderr
    assert "Since run 1: 0 new, 2 changed, 1 unchanged, 4 gone and 20 not checked." in said
    assert "may be down: most.test: 10 pages answered 404" in said
    assert said.endswith("6 hosts may be down.\n")
    assert {one["url"].split("/")[2] for one in export(changes=True)} == {f"{name}.test" for name in sure}
    assert "that is not believed yet" in cli("why", "output", "http://notice.test/a").stdout
    corpus = {
        url: text for url, text in corpus.items() if not url.startswith(("http://closed", "http://priv"))
    }
    corpus |= dict.fromkeys(("http://twins.test/", "http://twins.test/a"), prose("ca", "new twin"))
    again = gleanery.crawl(configure(*seeds, output_dir="copy"), from_warc="output")
    for documents in (export(), again.documents()):
        assert {one["url"]: one["text"] for one in documents} == corpus

    web.routes |= {url: answer for url, answer in healthy.items() if "back.test" in url}
    report = refresh(web, *seeds)
    assert (tally(report), report.harvest.changes.doubted, report.reason) == ((0, 2, 5, 16, 0), {}, "")


def test_a_budget_cuts_other_pages_each_time_and_a_raised_one_resumes(web):
    site(web, "abcde")
    crawl()
    assert tally(refresh(web, max_pages=3)) == (0, 0, 3, 0, 3)
    first = set(fetched(web))
    assert (refresh(web, max_pages=3).run, first & set(fetched(web))) == (3, {"/"})
    report = refresh(web)
    assert (report.run, tally(report), len(fetched(web))) == (3, (0, 0, 6, 0, 0), 3)


def test_a_killed_refresh_resumes(web, cli):
    names = [f"p{number}" for number in range(12)]
    site(web, names)
    crawl()
    reached, released = threading.Event(), threading.Event()
    web.routes |= {f"{A}/{name}": page("ca", f"{name} again") for name in names}
    web[f"{A}/p8"] = lambda hit: reached.set() or (released.wait(100) and reply("", 410))
    process = cli.start("crawl", configure(), "--refresh")
    until(lambda: reached.is_set() and export(changes=True))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    released.set()
    assert len(export()) == 13
    report = refresh(web)
    assert (report.run, tally(report)) == (2, (0, 11, 1, 1, 0))
    assert_changes_lead_to_the_export(1, 2)


def test_seeding_that_is_interrupted_starts_again(web, monkeypatch):
    site(web, "abcde")
    crawl()
    monkeypatch.setattr(seeder, "_BATCH", 2)
    with monkeypatch.context() as patch:
        patch.setattr(seeder.frontier, "seed", lambda *arguments: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            refresh(web)
    assert (web.hits, len(export())) == ([], 6)
    report = refresh(web)
    assert (report.run, tally(report), report.harvest.waiting) == (2, (0, 0, 6, 0, 0), 0)


def test_of_a_dropped_site_only_the_documents_are_checked(web, cli):
    seeds, options = (
        (f"{A}/", "http://b.test/"),
        {"scout_steps": 4, "mandatory_lang": "ca", "min_percent_mandatory_lang": 50},
    )
    web.other = lambda hit: page("en", hit.url, [f"/{number}" for number in range(9)])
    web[f"{A}/"] = page("ca", links=["/1", "/2", "/3", "/4", "/5"])
    dropped = crawl(*seeds, **options).harvest.dropped
    web[f"{A}/"] = page("ca", 1, ["/1", "/6", "http://b.test/new"])
    for _ in range(2):
        report = refresh(web, *seeds, **options)
        assert (fetched(web), web.paths("b.test"), report.harvest.dropped) == (["/"], [], dropped)
    assert tally(report) == (0, 0, 1, 0, 0)
    assert "the scout dropped it" in cli("why", "output", f"{A}/6").stdout
    refresh(web, *seeds, **options | {"min_percent_mandatory_lang": 1})
    assert "/6" in fetched(web)


def test_a_small_site_is_not_judged_by_the_same_pages_again(web):
    web[f"{A}/"], web[f"{A}/a"] = page("en", links=["/a"]), page("en", 1)
    crawl(scout_steps=3)
    assert refresh(web, scout_steps=3).harvest.dropped == {}


def test_another_extractor_gives_its_text_and_changes_no_page(web):
    def article(seed, day):
        return (
            f"<nav><a href=/>{day}</a></nav><main><h1>Títol</h1>{page('ca', seed)}<p>{prose('ca', 9)}</main>"
        )

    site(web, "abc")
    web.routes |= {f"{A}/{name}": article(name, "Monday") for name in "abc"}
    crawl()
    # This is what the extractor of an earlier version might have stored.
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        items = scopes.items_after(db, 1, 0, 9)
        scopes.delete_items(db, 1, ["a.test"])
        old = (Item(one.kind, one.data, b"Menu\n" + one.text) for one in items)
        scopes.add_items(
            db,
            [scopes.item_row(1, "a.test", one.capture, item) for one, item in zip(items, old, strict=True)],
        )
    web[f"{A}/b"], web[f"{A}/c"] = article("b", "Friday"), article("other", "Monday")
    report = refresh(web, text_extractor="fast")
    assert (changes(report), tally(report)) == ({"/c": "changed"}, (0, 1, 3, 0, 0))
    assert not any("Menu" in one["text"] for one in report.documents())
    assert_responses_are_cited(report)


def test_a_page_whose_response_is_lost_is_archived_again(web):
    site(web, "a", wrap=tagged)
    crawl()
    for segment in Path("output/warc").iterdir():
        segment.unlink()
    report = refresh(web)
    assert (changes(report), tally(report)) == ({}, (0, 0, 2, 0, 0))
    assert_responses_are_cited(report)


def test_changes_come_in_every_format_and_with_every_text_option(web):
    def twin(language, name, seed=0):
        other = "en" if language == "ca" else "ca"
        head = f"<link rel=alternate hreflang={other} href=/{other}/{name}>"
        web[f"{A}/{language}/{name}"] = (
            page(language, f"{name}{seed}", head=head) + f"<p>{prose(language, 7, 2)}"
        )

    options = {"langs_of_interest": ["ca", "en"]}
    web[f"{A}/"] = page("ca", links=[f"/{code}/{name}" for code in ("ca", "en") for name in "abcd"])
    for name in "abc":
        twin("ca", name), twin("en", name)
    crawl(**options)
    twin("ca", "a", 1), twin("ca", "d"), twin("en", "d")
    del web.routes[f"{A}/en/b"]
    refresh(web, **options)
    expected = {f"{A}/ca/a": "changed", f"{A}/ca/d": "new", f"{A}/en/d": "new", f"{A}/en/b": "gone"}

    records = export(changes=True)
    assert [one["status"] for one in records[-1]["captures"]] == [200, 404]
    rows = csv.DictReader(Path(export("csv", changes=True)).read_text().splitlines(keepends=True))
    for table in (
        records,
        rows,
        pyarrow.parquet.read_table(export("parquet", "p", changes=True)).to_pylist(),
    ):
        assert {one["url"]: one["change"] for one in table} == expected
    pairs = {one["source"]["url"][-1]: one["change"] for one in export("pairs", changes=True)}
    assert (pairs, len(export("pairs"))) == ({"a": "changed", "d": "new", "b": "gone"}, 3)
    folder = Path(export("warc2text", "folder", changes=True))
    assert gzip.decompress((folder / "en/url.gz").read_bytes()).decode() == f"{A}/en/d\n"
    assert (folder / "gone.txt").read_text() == f"{A}/en/b\n"
    for options in ({"markdown": True}, {"language": ["en"]}, {"drop_repeated_lines": True}):
        assert_changes_lead_to_the_export(1, 2, **options)
    assert prose("ca", 7, 2) not in export(changes=True, drop_repeated_lines=True)[0]["text"]


def test_a_stream_gives_the_whole_corpus_once(web):
    site(web, "abc")
    crawl()
    web[f"{A}/a"], web[f"{A}/b"] = page("ca", "again"), reply("", 404)
    stream = gleanery.Stream(gleanery.crawl, configure(), refresh=True)
    assert [one["url"] for one in stream] == [f"{A}/a", f"{A}/", f"{A}/c"]


def test_what_cannot_be_refreshed_is_refused_with_the_fix(web):
    def refusal(**flags):
        with pytest.raises(InputError) as raised:
            gleanery.crawl(configure(), refresh=True, **flags)
        return str(raised.value)

    assert "leave --refresh out the first time" in refusal()
    assert not Path("output").exists()
    assert "--new-run starts afresh" in refusal(new_run=True)
    assert "--from-warc makes no request" in refusal(from_warc="output")
    crawl()
    assert "run 1 fetched no page" in refusal()
    site(web, "a")
    crawl(resume_crawling=True)
    with pytest.raises(InputError, match="run 1 is not a refresh"):
        export(changes=True)
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        runs.set_state(db, 1, runs.State.PAUSED)
    assert "Finish it with: gleanery runs output resume 1" in refusal()
    crawl(resume_crawling=True), refresh(web)
    with pytest.raises(InputError, match="Choose from: 1"):
        export(since="2030-01-01")


def test_a_crawl_by_the_first_release_is_refreshed(web, either_store):
    with tarfile.open(RELEASED / "format-1.tar.xz") as packed:
        packed.extractall(filter="data")
    Path("crawl").rename("output")
    if either_store == "postgres":
        move.move_to_postgres(Path("output"))
    web.routes |= {f"{A}/{n}": page("ca", n, [f"/{(n + 1) % 4}"]) for n in range(4)}
    report = refresh(web, f"{A}/0")
    assert (changes(report), tally(report)) == ({"/2": "new", "/3": "new"}, (2, 0, 2, 0, 0))


def test_a_server_refreshes_the_crawl_with_the_same_seed(web, app):
    site(web, "a")
    site(web, "a", "http://b.test")
    order = crawl_of(f"{A}/") | {"refresh": True}
    assert app.start().run(order)["harvest"]["changes"] is None
    app.run(crawl_of("http://b.test/"))
    web[f"{A}/a"] = page("ca", "again")
    assert app.run(order)["harvest"]["changes"].items() >= {"since": 1, "changed": 1, "documents": 2}.items()
    assert json.loads(app.send("GET", "/api/runs/3/export?changes=true").text)["url"] == f"{A}/a"
    assert "0 new, 1 changed, 1 unchanged" in app.send("GET", "/runs/3").text
