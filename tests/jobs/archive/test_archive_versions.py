"""Which archive a version joins, how versions are moved, removed and purged, and how two are compared."""

import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from archiving import HOME, archive, get, picture
from fakeweb import redirect, reply
from paths import RELEASED

from gleanery.cli.reports import archive as archive_report
from gleanery.cli.reports import archive_corrections, archive_versions
from gleanery.jobs.archive import corrections, diff, purging, text_diff
from gleanery.jobs.archive.identity import Match, Traits, match
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.store import archives, runs, tombstones
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify


def spec(urls, title="", file="", seed="", own=False):
    """Return the traits of a spec with a letter for each URL. `own` says that its page has the title."""
    return Traits(seed, file, title, own or bool(seed), urls[0], frozenset(urls))


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        (spec("a", "home", seed="a"), spec("b", "home", seed="b"), None),
        (spec("ab", "home", seed="a"), spec("ba", "home", seed="b"), None),
        (spec("axyz", "home", own=True), spec("bxyz", "home", own=True), None),
        (spec("axy", "home", "f", own=True), spec("bxy", "home", "f", own=True), None),
        (spec("ab", "home", own=True), spec("b", "home", own=True), None),
        (spec("a", "notes"), spec("b", "notes"), None),
        (spec("ax"), spec("bx"), None),
        (spec("xa"), spec("xb"), None),
        (spec("xa", "pears", "f"), spec("xb", "boats", "f"), None),
        (spec("ax", file="f"), spec("bx", file="f"), None),
        (spec("a", file="f"), spec("ab", file="g"), None),
        (spec("a", "pears"), spec("a", "boats"), None),
        (spec("a", seed="a"), spec("ab", "boats"), None),
        (spec("ab", "old", seed="a"), spec("acd", "new", seed="a"), Match.SEED),
        (spec("a", file="f"), spec("abcd", file="f"), Match.FILE),
        (spec("ab", "tool", "f"), spec("cd", "tool", "f"), Match.FILE),
        (spec("abc", "old", "f"), spec("abd", "new", "f"), Match.FILE),
        (spec("ab", "tool 2.0", "f"), spec("ac", "tool 2.1", "f"), Match.FILE),
        (spec("ab", "tool", "f", own=True), spec("cab", "tool", "f", own=True), Match.FILE),
        (spec("ab", "tool", "f"), spec("ba", "the tool", "g"), Match.URLS),
        (spec("ab", "home", seed="a"), spec("ab", "home", "f", own=True), Match.URLS),
        (spec("abc", "tool"), spec("cde", "tool"), Match.TITLE),
        (spec("abc", "home", own=True), spec("ade", "home", own=True), Match.TITLE),
        (spec("a"), spec("ab"), Match.MANY_URLS),
        (spec("abc"), spec("bc", "named now"), Match.MANY_URLS),
    ],
)
def test_what_makes_two_versions_one_archive(one, other, reason):
    assert match(one, other) == match(other, one) == reason


@pytest.mark.parametrize(
    ("source", "title", "name"),
    [
        ("https://www.a.test/b/", "Home", "a.test-b"),
        ("/specs/a.txt", "Tool", "tool-3"),
        (
            "",
            "Windfall, a planner for orchards and for all their keepers",
            "windfall-a-planner-for-orchards-and-for",
        ),
        ("", "Смородина", "смородина"),
        ("", "!?", "archive"),
    ],
)
def test_a_new_archive_gets_an_unused_name(source, title, name):
    assert archives.new_name(source, title, ["Tool", "tool-2"]) == name


@pytest.fixture
def versions():
    with Workspace(Path("output"), create=True) as workspace:
        yield VersionStore(workspace)


def places(versions):
    return [(entry.name, entry.number) for entry in versions.entries()]


def compared(versions, *ids):
    old, new = diff.choose_versions(versions, *(*ids, None, None)[:2])
    changes = diff.changes(versions, old, new)
    return [f"{one.change} {one.url} {one.detail}".replace(HOME, "/").strip() for one in changes]


def test_the_report_says_which_archive_a_version_joined_and_why(web, capsys, versions):
    web.other = lambda hit: f"<title>Home</title><p>{hit.path}"
    archive(f"{HOME}a/")
    archive_report.show(archive(f"{HOME}b/"))
    said = capsys.readouterr().err
    assert "It starts the archive tool.test-b: no other archive" in said
    archive_report.show(archive(f"{HOME}a/"))
    said = capsys.readouterr().err
    assert "It joins the archive tool.test-a: it was made from the same URL.\nIf it does not belong" in said
    look_up = archive(f"@2017\n{HOME}b/\n")
    archive(f"{HOME}c/", into=" Tool.Test-A ")
    assert places(versions)[3:] == [("tool.test-b", 2), ("tool.test-a", 3)]
    assert [entry.number for entry in diff.choose_versions(versions, look_up.id, None)] == [2, 1]
    for name in ("", "x" * 81, "a\x1bb"):
        with pytest.raises(InputError, match="no name for an archive"):
            archive(HOME, into=name)


def test_a_move_renumbers_both_archives_and_steers_the_next_version(either_store, web, versions):
    web.other = lambda hit: f"<title>Home</title><p>{hit.path}"
    ids = [archive(f"{HOME}{name}", into="mixed").id for name in "baa"]
    plan = corrections.move(versions, [ids[0][:8]], None, dry_run=True)
    assert plan.effects[1] == "In mixed, version 2 becomes version 1, and so on for 1 later version."
    assert places(versions) == [("mixed", 1), ("mixed", 2), ("mixed", 3)]
    assert corrections.move(versions, ids[:1], None) == plan
    archive(f"{HOME}b")
    assert places(versions) == [("tool.test-b", 1), ("mixed", 1), ("mixed", 2), ("tool.test-b", 2)]
    assert [entry.series for entry in versions.entries()] == [ids[0], ids[1], ids[1], ids[0]]
    assert compared(versions) == compared(versions, ids[2]) == []
    assert corrections.move(versions, ids[1:], "Pears").effects[-1] == "No version is left in mixed."
    for chosen, into in ((ids[1:], None), (ids[1:], "PEARS"), ([" "], "x")):
        with pytest.raises(InputError):
            corrections.move(versions, chosen, into)


def test_a_purge_frees_only_what_no_other_version_needs(either_store, web, cli, capsys, versions):
    web[f"{HOME}a.png"], reports = picture("red"), []
    for word in ("One", "Two", "Three"):
        web[HOME] = f"<p>{word}<img src=a.png>"
        reports.append(archive(f"{HOME}\n"))
    first, second, third = (report.id for report in reports)
    look_up = archive(f"@2017\n{HOME}\n").id  # it lists the first version's captures
    assert "frees 1 capture," in corrections.remove(versions, [first]).effects[-1]  # its robots.txt
    versions.link(
        versions.find(second), {"published": True, "deposited": True, "url": "https://doi.org/10.5555/1"}
    )
    archive_versions.show_entries(versions.entries())
    assert re.search(r" 1 .* published, https://doi.org/10.5555/1\n", capsys.readouterr().out)

    refused = cli("remove", "output", second[:8], look_up[:8], input="", status=2).stderr
    assert re.search("is published.*\n.*has the DOI https://doi.org/10.5555/1(.|\n)*give --yes", refused)
    cli("remove", "output", second, input="n\n", status=1)
    assert len(versions.entries()) == 3
    assert "frees 5 captures" in cli("remove", "output", second, look_up, input="y\n").stderr
    assert [(entry.id, entry.series, entry.number) for entry in versions.entries()] == [(third, third, 1)]

    def stored():
        return sum(path.stat().st_size for path in Path("output/warc").iterdir())

    before = stored()
    assert "Freed 5 captures" in cli("purge", "output", "--yes").stderr
    assert stored() < before
    # The picture's body lies in the first run's record, to which the third version's revisit refers.
    assert (list(versions.problems()), verify(versions.workspace).problems) == ([], [])
    assert archive(f"{HOME}\n").number == 2
    assert list(versions.problems()) == []


def test_a_purge_waits_for_runs_and_can_be_finished(web, capsys, versions):
    web[HOME] = "One"
    corrections.remove(versions, [archive(f"{HOME}\n").id])
    store = versions.workspace.store
    with store.write() as db:
        runs.set_state(db, 1, runs.State.PAUSED)
    with pytest.raises(InputError, match="run 1 is unfinished"):
        purging.purge(versions.workspace)
    with store.write() as db:
        runs.set_state(db, 1, runs.State.DONE)
        tombstones.mark_unused(db, purging.unused_captures(db))
    assert verify(versions.workspace).problems[-1].endswith("gleanery purge output")
    archive_corrections.purge(versions.workspace, yes=False)
    assert "Finished an earlier purge" in capsys.readouterr().err
    assert verify(versions.workspace).problems == []


def test_archives_that_the_release_mixed_up_can_be_put_right(web, cli, monkeypatch):
    monkeypatch.delenv("GLEANERY_STORE", raising=False)  # the released workspace is in SQLite
    with tarfile.open(RELEASED / "format-1.tar.xz") as packed:
        packed.extractall(filter="data")
    web["http://boats.test/"] = "<title>Tool</title><p>Boats"
    with closing(sqlite3.connect("archive/gleanery.sqlite")) as db:
        ((first,),) = db.execute("SELECT id FROM archives")
    stray = archive("http://boats.test/", output="archive", into="tool.test").id
    with closing(sqlite3.connect("archive/gleanery.sqlite")) as db, db:
        db.execute("UPDATE archives SET reason = ''")  # as it is for all that the release made
    assert re.search(r" 2 .* tool.test +Tool, from http://boats.test/", cli("archives", "archive").stdout)
    assert "do not look like one archive" in cli("diff", "archive").stderr
    assert "version 1 of a new archive, boats.test" in cli("regroup", "archive", stray[:8], "-y").stderr
    assert "no earlier version" in cli("diff", "archive", first, status=2).stderr


def test_a_moved_page_is_reported_once(web, versions):
    def site(*names):
        web[HOME] = "".join(f"<a href={name}></a>" for name in names)
        web.other = lambda hit: f"<p>{hit.path}"

    site("redirected", "relinked", "renamed", "dies", "dropped", "back")
    web[f"{HOME}back"], web[f"{HOME}listed"] = redirect("/away"), redirect("/final")
    archive(f"title=T\n{HOME}\ndepth=1\n{HOME}listed\n")
    site("redirected", "relinked2", "renamed", "renamed2", "dies", "fresh", "back")
    web[f"{HOME}redirected"], web[f"{HOME}target"] = redirect("/target"), "<p>/redirected"
    web[f"{HOME}relinked2"], web[f"{HOME}renamed2"], web[f"{HOME}back"] = (
        "<p>/relinked",
        "<p>/renamed",
        "<p>/away",
    )
    web[f"{HOME}dies"] = web[f"{HOME}renamed"] = reply("", 404)
    archive(f"title=T\n{HOME}\ndepth=1\n{HOME}final\n")
    assert sorted(compared(versions)) == [
        "added /fresh",
        "changed / in its markup only",
        "died /dies HTTP 404 Not Found",
        "moved /back to /back",
        "moved /listed to /final",
        "moved /redirected to /target",
        "moved /relinked to /relinked2",
        "moved /renamed to /renamed2, and the old URL failed: HTTP 404 Not Found",
        "removed /dropped",
    ]


def test_a_page_beyond_the_cap_has_not_died_and_the_last_line_tells_of_the_cap(web, cli, versions):
    web[HOME], web.other = "<a href=a></a><a href=b></a>", lambda hit: hit.path
    Path("spec.txt").write_text(f"{HOME}\ndepth=1")
    archive("spec.txt")
    said = cli("archive", "spec.txt", "--max-pages", 2, "-i", 600_000).stderr
    assert said.endswith(
        "It stopped at the cap: 2 pages kept, and 1 skipped. To raise it, give --max-pages.\n"
    )
    assert compared(versions) == ["removed /b max_pages, 2, was reached"]
    assert "max_pages must be" in cli("archive", "spec.txt", "--max-pages", 0, status=2).stderr


def test_no_change_passes_for_none_or_for_mere_markup(web, capsys, versions):
    documents = {
        "latin": ("text/csv", b"Le caf\xe9 est pr\xeat", b"Le caf\xe8 est pr\xeat"),
        "broken": ("text/html; charset=utf-8", b"<p>caf\xe9", b"<p>caf\xe8"),
        "indent": ("text/plain", b"if a:\n  b", b"if a:\nb"),
        "ends": ("text/plain", b"a\nb", b"a\r\nb"),
        "title": ("text/html", b"<title>Old</title>Same", b"<title>New</title>Same"),
        "binary": ("application/zip", b"\0a", b"\0b"),
    }
    for side in (0, 1):
        for name, (kind, *bodies) in documents.items():
            web[HOME + name] = reply(bodies[side], kind=kind)
        archive("".join(f"{HOME}{name}\n" for name in [*documents, "dead"]))
    found = {one.url.removeprefix(HOME): one[2:4] for one in diff.changes(versions, *versions.entries())}
    assert found.pop("latin")[1][0].startswith("-Le café")
    assert found == {
        "broken": ("in bytes that are no text in its encoding", ()),
        "indent": ("in its text", ("-  b", "+b")),
        "ends": ("in its line ends only", ()),
        "title": ("in its text", ("-Title: Old", "+Title: New")),
        "binary": ("in its bytes, still 2 B", ()),
    }
    archive_versions.show_diff(versions, None, None)
    shown, said = capsys.readouterr()
    assert ("0 resources unchanged" in shown, f"{HOME}dead is not compared" in said) == (True, True)


def test_no_changed_line_of_a_long_text_is_left_out():
    lines = [f"line {number}" for number in range(3 * text_diff.MAX_ALIGNED)]
    assert text_diff.changed_lines(lines, [*lines[:-1], "end"]) == ("in its text", (f"-{lines[-1]}", "+end"))
    detail, changed = text_diff.changed_lines(lines, ["start", *lines[1:], lines[5]])
    assert (changed, "changed places" in detail) == (("-line 0", "+start", "+line 5"), True)
    assert text_diff.changed_lines(["a", "a"], ["a"]) == ("in its text", ("-a",))


def test_the_terminal_says_what_it_leaves_out_and_links_to_both_copies(web, cli, capsys, versions):
    web[HOME] = "<a href=a></a>"
    for word in ("Old", "New"):
        web[f"{HOME}a"] = "".join(f"<p>{word} {number}" for number in range(30))
        archive(f"{HOME}\ndepth=1")
    archive_versions.show_diff(versions, None, None, with_links=True)
    shown = capsys.readouterr().out
    assert ("40 more lines, which --all shows" in shown, "0 resources unchanged" in shown) == (True, True)
    assert "+ New 29" in cli("diff", "output", "--all").stdout
    server = cli.serve("replay", "output").removesuffix("/archives/")
    for word, path in zip(("Old", "New"), re.findall(r"copy: http://[^/]+(\S+)", shown), strict=True):
        assert f"{word} 29" in get(server + path).text
