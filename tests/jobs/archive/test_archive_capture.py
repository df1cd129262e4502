"""What is captured, and how versions follow each other."""

import gzip
import hashlib
import os
import random
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

from archiving import HOME, archive, css, picture, rich_site
from fakeweb import redirect, reply, text
from scraping import records, segments, validate

from gleanery.jobs.archive.capture.captured_resources import CapturedResources
from gleanery.workspace.folder import Workspace


def kinds():
    return [
        (fields["WARC-Type"], fields.get("WARC-Profile", "").rpartition("/")[2]) for fields, _ in records()
    ]


def test_every_part_is_fetched_once_and_politely(web):
    rich_site(web)
    web[f"{HOME}two"] = "<link rel=stylesheet href=assets/a.css>"
    report = archive(f"{HOME}\n{HOME}two\n", per_minute=3000)
    assert (report.ok, report.warnings) == (True, [])
    assert sorted(hit.url for hit in web.hits if hit.path != "/robots.txt") == sorted(web.routes)
    assert min(web.gaps("tool.test")) >= 0.02
    key, stamp, url, mime, status, *_ = report.spec.resources[0].meta
    assert (key, url, mime, status, stamp >= report.spec.timestamp) == (
        "test,tool)/",
        HOME,
        "text/html",
        "200",
        True,
    )
    assert report.analysis["pages"][0]["title"] == "Tool"


def test_a_failed_resource_fails_the_command_and_a_missing_part_warns(web, cli):
    web[HOME], web[f"{HOME}robots.txt"] = (
        "<img src=gone.png><img src=/own/x.png>",
        text("User-agent: *\nDisallow: /own"),
    )
    Path("spec.txt").write_text(f"{HOME}\n")
    command = ("archive", "spec.txt", "-i", 600_000, "--base-url", "https://me.example/a")
    done = cli(*command)
    assert done.stdout.startswith("@20")
    for said in ("gone.png is missing: HTTP 404", "x.png is missing: robots.txt", "https://me.example/a/"):
        assert said in done.stderr
    Path("spec.txt").write_text(f"{HOME}\n<b>Dead</b>: {HOME}dead\n")
    assert f"failed: {HOME}dead: HTTP 404" in cli(*command, status=1).stderr
    assert [one["state"] for one in cli.export()] == ["archived", "failed"]
    cli("export", "output", "site", "-f", "site")
    report = next(Path("site").glob("*/index.html")).read_text()
    assert ("Failed: HTTP 404" in report, "&lt;b&gt;Dead" in report, "<b>Dead" in report) == (
        True,
        True,
        False,
    )


def test_a_depth_or_a_prefix_adds_pages(web):
    web.other = lambda hit: (
        f"<a href={hit.path}x/>on</a><a href=/else/>else</a><a href=http://far.test/>far</a>"
    )
    report = archive(
        f"http://a.test/\ndepth=1\nhttp://b.test/d/\nprefix=http://b.test/d/\n{HOME}", max_pages=3
    )
    assert (web.paths("a.test"), web.paths("tool.test")) == (["/", "/x/", "/else/"], ["/"])
    assert (web.paths("b.test"), web.paths("far.test")) == (["/d/", "/d/x/", "/d/x/x/"], [])
    assert report.warnings == ["http://b.test/d/x/x/x/ is missing: max_pages, 3, was reached"]
    assert (report.pages, report.pages_over_cap) == (7, 1)


def test_the_summary_counts_the_pages_skipped_at_the_cap_and_tells_how_to_raise_it(web, cli):
    # More pages are skipped than a manifest keeps warnings for.
    web[HOME] = "".join(f"<a href={n}>{n}</a>" for n in range(64))
    web.other = lambda hit: "<p>A page"
    Path("spec.txt").write_text(f"{HOME}\ndepth=1\n")

    def summary(cap):
        Path("archive.yaml").write_text(f"max_pages: {cap}\n")
        done = cli("archive", "spec.txt", "-i", 600_000, "--config", "archive.yaml")
        return done.stderr.splitlines()[-1]

    assert summary(5) == "It stopped at the cap: 5 pages kept, and 60 skipped. To raise it, give --max-pages."
    assert len(web.paths()) == 5
    assert "cap" not in summary(65)
    assert len(web.paths()) == 5 + 65


def test_a_version_is_added_and_what_is_unchanged_is_stored_once(web, cli):
    noise = random.Random(1).randbytes(300_000)
    web[HOME], web[f"{HOME}big"] = "<p>One<img src=big><img src=tagged>", reply(noise, kind="image/png")
    web[f"{HOME}tagged"] = lambda hit: (
        reply("", 304)
        if hit.headers.get("if-none-match") == '"5e-a0"'
        else reply("steady", headers=['ETag: "5e-a0"'])
    )
    first = archive(f"{HOME}\n")
    cli("export", "output", "one.wacz")
    web[HOME] = "<p>Two<img src=big><img src=tagged>"
    second = archive(f"{HOME}\n")
    assert (second.number, sum(path.stat().st_size for path in segments()) < 320_000) == (2, True)
    assert {("revisit", "identical-payload-digest"), ("revisit", "server-not-modified")} < set(kinds())
    tagged = (
        fields
        for fields, _ in records()
        if fields.get("WARC-Target-URI") == f"{HOME}tagged" and fields["WARC-Type"] != "request"
    )
    original, unchanged = sorted(tagged, key=lambda fields: fields["WARC-Date"])
    for name in ("Target-URI", "Date"):
        assert unchanged[f"WARC-Refers-To-{name}"] == original[f"WARC-{name}"]
    assert unchanged.get("WARC-Payload-Digest") in (None, original["WARC-Payload-Digest"])
    validate()
    cli("verify", "output")
    cli("export", "output", "two.wacz")
    cli("export", "output", "again.wacz", "--archive", first.id[:8])
    for name, report in (("one", first), ("again", first), ("two", second)):
        assert (
            hashlib.sha256(zipfile.ZipFile(f"{name}.wacz").read("gleanery/manifest.json")).hexdigest()
            == report.id
        )
        assert Path(f"{name}.wacz").stat().st_size > len(noise)
    packed = gzip.decompress(zipfile.ZipFile("two.wacz").read("archive/data.warc.gz"))
    assert (b"\r\n\r\nsteady" in packed, b"HTTP/1.1 304" in packed) == (True, False)
    assert second.id in cli("verify", "two.wacz").stdout

    for path in segments():
        path.unlink()
    assert archive(f"{HOME}\n").ok
    assert "if-none-match" not in web.hits[-1].headers
    assert "revisit" not in dict(kinds())
    assert "is missing or changed" in cli("verify", "output", status=1).stdout


def test_a_changed_export_fails_its_check(web, cli):
    for word in ("True", "Fake"):
        web[HOME] = word
        archive(f"{HOME}\n", output=word)
        cli("export", word, f"{word}.wacz")
    with zipfile.ZipFile("Fake.wacz") as fake, zipfile.ZipFile("mixed.wacz", "w") as mixed:
        for name in fake.namelist():
            mixed.writestr(
                name, (zipfile.ZipFile("True.wacz") if name == "gleanery/manifest.json" else fake).read(name)
            )
    assert "is not the one that the manifest lists" in cli("verify", "mixed.wacz", status=1).stdout


def test_a_diff_shows_what_changed_moved_or_died(web, cli):
    names = ["same", "text", "moved", "died", "styled", "dropped"]
    web.other = lambda hit: (
        "<p>Old words<p>Kept" + "<link rel=stylesheet href=a.css>" * (hit.path == "/styled")
    )
    web[f"{HOME}a.css"] = css("a {}")
    archive("title=Tool\n" + "".join(f"{HOME}{name}\n" for name in names))
    web[f"{HOME}text"], web[f"{HOME}moved"] = "<p>New words<p>Kept", redirect("/new", status=301)
    web[f"{HOME}died"], web[f"{HOME}a.css"] = reply("", 410), css("b {}")
    archive("title=Tool\n" + "".join(f"{HOME}{name}\n" for name in [*names[:-1], "added"]))
    assert [
        " ".join(line.replace(HOME, "/").split())
        for line in cli("diff", "output").stdout.splitlines()[1:]
        if " copy: " not in line
    ] == [
        "changed /text in its text",
        "- Old words",
        "+ New words",
        "moved /moved to /new",
        "died /died HTTP 410 Gone",
        "changed /styled in 1 part, such as /a.css",
        "removed /dropped",
        "added /added",
        "1 resource unchanged.",
    ]


def test_a_diff_shows_a_change_that_the_eye_would_miss(web, cli):
    for source in ("x = 1", "x\xa0= 1"):
        web[f"{HOME}a.txt"] = reply(source, kind="text/plain; charset=utf-8")
        archive(f"title=Tool\n{HOME}a.txt\n")
    assert "- x = 1" in cli("diff", "output").stdout


def test_an_anchored_spec_is_looked_up_and_not_captured(web, cli):
    web[HOME], web[f"{HOME}a.png"], web[f"{HOME}other"] = "<img src=a.png>", picture("red"), "Other"
    first = archive(f"{HOME}\n{HOME}other\n")
    asked = len(web.hits)
    assert archive(first.spec).id == first.id
    old = archive(f"@2017\n{HOME}\n{HOME}never\n")
    assert (old.distances[HOME] > 8 * 365 * 86_400, list(old.failed)) == (True, [f"{HOME}never"])
    assert [capture["url"] for capture in cli.export()[0]["captures"]] == [HOME, f"{HOME}a.png"]
    nothing = archive(f"@2017\n{HOME}never\n")
    assert (nothing.id, "--wayback" in nothing.failed[f"{HOME}never"], len(web.hits)) == ("", True, asked)
    assert archive(first.spec, new_run=True).number == 2
    assert len(web.hits) > asked


def test_a_killed_or_paused_run_resumes(web, cli):
    web.other = lambda hit: picture("red")
    web[HOME] = "".join(f"<img src={n}.png>" for n in range(60))
    Path("spec.txt").write_text(HOME)
    process = cli.start("archive", "spec.txt", "-i", 600)
    web.wait_for(8)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    process, before = cli.start("runs", "output", "resume"), len(web.hits)
    web.wait_for(before + 1)
    cli("runs", "output", "pause")
    assert process.wait() == 1
    report = archive("spec.txt")
    assert (report.run, report.number, len(cli.export()[0]["captures"])) == (1, 1, 61)
    assert len(web.paths()) < 75
    cli("verify", "output")


def test_a_depth_stays_on_its_site_after_a_redirect(web):
    web[HOME], web[f"{HOME}out"] = "<a href=out>Out</a>", redirect("http://else.test/")
    web["http://else.test/"] = f"<a href=more>More</a><a href={HOME}back>Back</a>"
    archive(f"{HOME}\ndepth=3")
    assert (web.paths("else.test"), web.paths("tool.test")) == (["/"], ["/", "/out", "/back"])


def test_an_onload_is_a_script(web, chromium):
    web[HOME], web[f"{HOME}new"] = """<body onload="location = '/new'">Wait""", "Here"
    assert archive(f"{HOME}\n").spec.resources[0].meta[2] == f"{HOME}new"


def test_data_that_pages_share_is_needed_by_each_of_them(web, chromium):
    web[HOME] = web[f"{HOME}two"] = "<h1>Page</h1><script>fetch('/index.json')</script>"
    web[f"{HOME}index.json"] = text("[]")
    run = archive(f"{HOME}\n{HOME}two\n").run
    assert web.paths().count("/index.json") == 1
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        for _, needed in map(CapturedResources(workspace, db, run).gather, (HOME, f"{HOME}two")):
            assert f"{HOME}index.json" in [capture.url for capture in needed]


def test_a_page_waits_for_its_pictures_and_is_rendered_in_one_round(web, chromium):
    web[HOME] = "<img src=a.png><img src=b.png><script></script>"
    web.other = picture("red")
    archive(f"{HOME}\n", per_minute=120)
    with closing(sqlite3.connect("output/gleanery.sqlite")) as db:
        assert db.execute("SELECT attempts FROM requests WHERE queue = '(browser)'").fetchall() == [(1,)]
