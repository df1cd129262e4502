"""A corpus from archives: other tools' files, our workspaces, and the advice to extract again."""

import gzip
import json
import os
import re
import shlex
import signal
import time
import zipfile
from pathlib import Path

import brotli
import pytest
from crawling import archived, configure, crawl, kept, page, prose, write_model
from fakeweb import redirect, reply
from warcs import record

import gleanery
from gleanery import InputError
from gleanery.jobs.crawl.from_warc.lister import Lister
from gleanery.model.content_encoding import zstd
from gleanery.store import runs
from gleanery.workspace.folder import Workspace

OPTIONS = {"user_agent": "owlbot/1.0", "langs_of_interest": ["ca"], "output_dir": "output"}
TDM_LIST = reply('[{"location": "/closed", "tdm-reservation": 1}]', kind="application/json")


def response(path, block=None, number=1, *fields):
    url = path if "://" in path else f"http://a.test/{path}"
    return record("response", url, block or reply(page("ca", path)), number, *fields)


def save(name, *records):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(b"".join(map(gzip.compress if name.endswith(".gz") else bytes, records)))
    return name


def read(archives, progress=None, **options):
    return gleanery.crawl(OPTIONS | options, from_warc=archives, progress=progress)


def counted(prefix, run=1):
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        return runs.largest_counters(db, run, prefix)


def test_every_page_of_other_tools_is_read_once_and_the_rest_is_counted(web, cli, either_store):
    def sent(path, body, *headers):
        head = "\r\n".join(("HTTP/1.1 200 OK", "Content-Type: text/html", *headers, "", ""))
        return response(path, head.encode() + body)

    def html(path):
        return page("ca", path).encode()

    chunked = "Transfer-Encoding: chunked"
    whole = [
        sent("gzip", gzip.compress(html("gzip")), "Content-Encoding: gzip"),
        sent("br", brotli.compress(html("br")), "Content-Encoding: br"),
        sent("decoded", html("decoded"), "Content-Encoding: gzip", "Content-Length: 99", chunked),
        sent("decoded-br", html("decoded-br"), "Content-Encoding: br"),
        sent("masked", html("masked"), "X-Crawler-Content-Encoding: gzip"),
        sent("chunks", b"%x\r\n%b\r\n0\r\n\r\n" % (len(html("chunks")), html("chunks")), chunked),
        response("interim", b"HTTP/1.1 100 Continue\r\n\r\n" + reply(html("interim"))),
        record("resource", "http://a.test/resource", html("resource"), 1, "Content-Type: text/html"),
        response("again?utm_source=x", reply(html("old")), 2),
        response("again", None, 3),
        response("again", reply("", 500), 4),
        response("again", reply(html("cut")), 5, "WARC-Truncated: length"),
        response("again", reply(html("posted")), 6),
        record(
            "request", "http://a.test/again", b"POST / HTTP/1.1\r\n\r\n", 7, "WARC-Concurrent-To: <urn:x:6>"
        ),
        record("revisit", "http://a.test/same", reply(""), 8, "WARC-Payload-Digest: sha1:A"),
        record("revisit", "http://a.test/gzip", reply("", 304), 9),
    ]
    lost = [
        response("marked", None, 1, "WARC-Truncated: length"),
        sent("unmarked", html("unmarked"), "Content-Length: 90000"),
        sent("half-a-chunk", b"ffff\r\n" + html("half"), chunked),
        record("revisit", "http://a.test/orphan", reply(""), 1, "WARC-Payload-Digest: sha1:B"),
        sent("large", b"x" * 20_000),
        response("headless", b"<p>no head"),
    ]
    others = [
        record("response", "dns:a.test", b"20170923\na.test. 60 IN A 192.0.2.1"),
        record("metadata", "http://a.test/gzip", b"outlink: http://a.test/br"),
        record("resource", "urn:view:http://a.test/", b"png", 1, "Content-Type: text/html"),
        response("robots.txt", reply(prose("ca"), kind="text/plain")),
        response("logo", reply("png", kind="image/png")),
        response("gone", reply(html("gone"), 404)),
        response("moved", redirect("/gzip")),
        response("english", reply(page("en"))),
    ]
    save("in/1.warc.gz", *whole, *lost, *others)
    save("in/2.warc", response("http://b.test/same", reply(html("same")), 1, "WARC-Payload-Digest: sha1:A"))

    report = read("in", max_page_size=0.01, site_files=True, accepted_content="text/html|text/plain")
    documents = {document["url"].partition("//")[2]: document for document in report.documents()}
    names = "gzip br decoded decoded-br masked chunks interim resource again same".split()
    expected = {f"a.test/{name}": prose("ca", name) for name in names} | {"b.test/same": prose("ca", "same")}
    assert {url: document["text"] for url, document in documents.items()} == expected
    assert documents["a.test/again"]["date"] == "2017-09-23T14:05:03Z"
    assert (report.state, report.harvest.pages, report.harvest.sites, web.hits) == ("done", 12, 2, [])
    assert counted("lost") == {
        "truncated in the archive": 3,
        "revisit without its original": 1,
        "over max_page_size": 1,
        "no HTTP response": 1,
    }
    assert sorted(archived("output/a.test.warc.gz")) == sorted(f"http://a.test/{name}" for name in names)
    copied = {url for path in Path("output/warc").iterdir() for url in archived(path)}
    assert copied == {f"http://{url}" for url in [*expected, "a.test/moved"]}
    cited = documents["a.test/decoded"]["captures"][0]
    member = Path("output", cited["warc"]).read_bytes()[cited["offset"] :][: cited["length"]]
    assert b"Gleanery-Copied-From: urn:x:1\r\n" in gzip.decompress(member)
    cli("verify", "output")
    assert "1\trevisit without its original\thttp://a.test/orphan\t" in cli("why", "output", "--lost").stdout


def test_a_bilingual_page_stays_for_exports_and_a_broken_one_is_lost(cli):
    mixed = reply(f"<p>{prose('en', sentences=12)}</p><p>{prose('ca', sentences=6)}</p>")
    broken = reply(gzip.compress(page("ca").encode())[:-40], headers=["Content-Encoding: gzip"])
    report = read(save("a.warc", response("mixed", mixed), response("broken", broken)))
    assert (kept(report), [one["language"] for one in cli.export("output", "--language", "ca")]) == (
        [],
        ["ca"],
    )
    assert "kept no page for its text in en" in cli("export", "output", "--language", "en").stderr
    assert (report.harvest.not_kept, report.harvest.lost) == ({"other language": 1}, {"unreadable": 1})


def test_opt_outs_count_wherever_they_stand_and_also_in_the_copy():
    pages = [
        *map(
            response, ("open", "closed", "http://b.test/closed", "http://c.test/closed", "http://d.test/open")
        ),
        response("closed/waived", reply(page("ca"), headers=["tdm-reservation: 0"])),
        response("header", reply(page("ca"), headers=["tdm-reservation: 1"])),
        response("noai", reply(page("ca", head="<meta name=robots content=noai>"))),
        response("noindex", reply(page("ca"), headers=["X-Robots-Tag: owlbot: noindex"])),
    ]
    lists = [
        response("http://b.test/rights.json", TDM_LIST),
        response("http://b.test/.well-known/tdmrep.json", redirect("/rights.json")),
        response("http://d.test/.well-known/tdmrep.json", TDM_LIST, 1, "WARC-Truncated: time"),
        response(".well-known/tdmrep.json", TDM_LIST),
    ]
    report = read([save("a.warc", *pages), save("z.warc", *lists)])
    assert kept(report) == ["a.test/closed/waived", "a.test/open", "c.test/closed", "d.test/open"]
    assert report.reason == "of the archives, 1 TDM list could not be read"
    assert (report.harvest.reserved, len(kept(report, reserved=True))) == (4, 8)
    assert kept(read("output", output_dir="copy")) == kept(report)


def test_filters_and_max_pages_apply_and_the_scout_does_not():
    urls = [f"http://{host}/" for host in ("a.test", "b.test", "c.example", "new.example", "a.test/private")]
    english = [response(f"en/{n}", reply(page("en", n))) for n in range(5)]
    save(
        "a.warc",
        *english,
        *map(response, urls),
        response("http://old.example/", redirect("http://new.example/")),
    )
    assert len(kept(read("a.warc", seed_urls=["a.test"], scout_steps=1, max_size_per_site=0.0001))) == 5

    filters = {
        "accepted_tlds": ["test"],
        "url_blacklist": ["b.test", "/private"],
        "seed_urls": ["old.example"],
    }
    first = read("a.warc", max_pages=2, **filters)
    assert (first.run, first.harvest.pages, first.reason) == (2, 2, "it reached max_pages")
    rest = read("a.warc", **filters)
    assert (rest.run, rest.harvest.pages, kept(rest)) == (2, 7, ["a.test/", "new.example/"])
    assert counted("passed", 2) == {"left out by the filters on URLs": 3}


def test_packed_and_damaged_files_in_a_folder(caplog):
    a, b, c = (gzip.compress(response(name)) for name in "abc")
    save("in/text.warc.wet.gz", record("conversion", "http://a.test/", b"text"))
    Path("in/hurt.warc.gz").write_bytes(a + b[:99] + c + b[:99])
    Path("in/whole.warc.gz").write_bytes(gzip.compress(response("d") + response("e")))
    Path("in/whole.warc.zst").write_bytes(zstd.compress(response("f") + response("g")))
    with zipfile.ZipFile("in/site.wacz", "w") as package:
        package.writestr("archive/1.warc.gz", gzip.compress(response("h")))
        package.writestr("archive/empty.warc.gz", b"")
        package.writestr("archive/2.warc.gz", gzip.compress(response("i")), zipfile.ZIP_DEFLATED)
    report = read("in")
    assert kept(report) == [f"a.test/{name}" for name in "acdefghi"]
    assert report.reason == "of the archives, 2 damaged places and 1 file could not be read"
    assert (report.state, report.harvest.lost) == ("incomplete", {})
    assert f"in/hurt.warc.gz: damaged at offset {len(a)}" in caplog.text
    assert not list(Path("output/.gleanery").glob("run-*"))
    again = read("in")
    assert (again.run, again.reason, again.harvest) == (1, report.reason, report.harvest)
    save("in/more.warc", response("j"))
    assert (read("in").run, len(kept(report))) == (2, 8)


def test_a_file_that_goes_away_after_its_listing_leaves_the_run_incomplete(monkeypatch):
    def list_and_rename(self, warc):
        yield from add_file(self, warc)
        if warc.name.endswith(".open"):
            warc.path.rename("away")

    save("in/a.warc", response("a")), save("in/b.warc.open", response("b"))
    add_file = Lister.add_file
    with monkeypatch.context() as patch:
        patch.setattr(Lister, "add_file", list_and_rename)
        report = read("in")
    assert (report.state, report.reason) == ("incomplete", "of the archives, 1 page could not be read")
    Path("away").rename("in/b.warc.open")
    assert kept(read("in")) == ["a.test/a", "a.test/b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.warc.wet.gz", record("conversion", "http://a.test/", b"text"), "as a WET file does"),
        ("a.warc.wat.gz", record("metadata", "http://a.test/", b"{}"), "as a WAT file does"),
        ("a.warc.gz", b"<h1>Forbidden</h1>", "is not a WARC file"),
        ("a.warc", b"", "is not a WARC file"),
        ("in/notes.txt", b"", "holds no workspace"),
    ],
)
def test_a_wrong_source_is_refused_before_a_run_is_opened(name, content, message):
    with pytest.raises(InputError, match=message):
        read(Path(save(name, content)).parts[0])
    assert not Path("output").exists()


def test_a_changed_crawl_gives_the_command_that_extracts_it_again(web, cli):
    web["http://a.test/"] = page("ca", links=["/es", "/closed"])
    web["http://a.test/es"], web["http://a.test/closed"] = page("es"), page("es", 1)
    web["http://a.test/.well-known/tdmrep.json"] = TDM_LIST
    [before] = crawl().documents()
    assert "--from-warc" not in cli("crawl", configure(resume_crawling=True)).stderr
    segments = {path: path.stat().st_size for path in Path("output/warc").iterdir()}
    web.hits.clear()

    said = cli("crawl", configure(resume_crawling=True, langs_of_interest=["ca", "es"])).stderr
    assert "langs_of_interest has changed from [ca] to [ca, es]" in said
    cli(*shlex.split(re.search("with no request: gleanery (.*)", said)[1]))
    after = {document["url"]: document for document in cli.export()}
    assert (sorted(after), after["http://a.test/"]) == (["http://a.test/", "http://a.test/es"], before)
    assert ({path: path.stat().st_size for path in Path("output/warc").iterdir()}, web.hits) == (segments, [])
    assert "exports give run 2, which was read from an archive" in cli("crawl", "crawl.yaml").stderr
    assert not web.hits


def test_a_new_extractor_version_or_model_is_noticed(web, caplog):
    def advice(**options):
        caplog.clear()
        gleanery.crawl(OPTIONS | {"seed_urls": ["a.test"], "crawl_delay": 0} | options)
        return caplog.text

    web["http://a.test/"] = page("ca")
    write_model("model.bin", {"biblioteca": "cat_Latn", "library": "eng_Latn"})
    model = {"custom_fasttext_langid": "model.bin"}
    assert advice(**model) + advice(**model) == ""
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        stored = runs.get(db, 1).config
    write_model("model.bin", {"poble": "cat_Latn", "library": "eng_Latn"})
    assert "the model that tells languages has changed" in advice(**model)
    assert "text_extractor has changed from builtin to fast" in advice(text_extractor="fast")

    with (
        Workspace(Path("output")) as workspace,
        workspace.store.write() as db,
    ):  # as the first release left it
        runs.set_config(db, 1, {key: stored[key] for key in ("options", "languages", "access")})
    for _ in range(2):
        assert "the extractor has changed with gleanery's version. The pages" in (said := advice(**model))
        assert "gleanery.crawl(config, from_warc='output')" in said


def test_an_interrupted_listing_is_resumed_by_the_runs_command(cli, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    archives = [save("a.warc", response("a"), b"junk"), save("b.warc", response("b"))]
    monkeypatch.setattr("gleanery.jobs.crawl.from_warc.seeder.Seeder._request", interrupt)
    with pytest.raises(KeyboardInterrupt):
        read(archives)
    assert "a.warc: damaged at offset" in cli("runs", "output", "resume", status=1).stderr
    assert (len(cli.export()), counted("gap")) == (2, {"damaged place": 1})


def test_one_sites_pages_go_to_several_processes_and_survive_a_kill(cli):
    save("a.warc.gz", *(response(str(n)) for n in range(900)))
    Path("crawl.yaml").write_text(json.dumps(OPTIONS | {"max_jobs": 2, "site_files": True}))
    process = cli.start("crawl", "crawl.yaml", "--from-warc", "a.warc.gz")
    while len(list(Path("output").glob("warc/*"))) < 2 or not counted("words"):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert (
        "900 of 900 pages kept, from 1 site" in cli("crawl", "crawl.yaml", "--from-warc", "a.warc.gz").stderr
    )
    assert len(urls := archived("output/a.test.warc.gz")) == len(set(urls)) == 900
    assert sum(len(archived(path)) for path in Path("output/warc").iterdir()) == 900
