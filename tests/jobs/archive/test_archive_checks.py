"""The check of each copy against its live page: what it finds, what it lets pass, and what it costs."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from archiving import HOME, archive, css, picture
from fakeweb import reply, text
from PIL import Image

from gleanery.fetch.copy_browser import CopyBrowser
from gleanery.jobs.archive.checks import comparison
from gleanery.jobs.archive.checks.parts import Parts
from gleanery.jobs.archive.checks.result import NO_SCRIPTS
from gleanery.model import png
from gleanery.model.survey import Passage, Picture, Survey
from gleanery.store import copy_checks, runs
from gleanery.workspace.folder import Workspace

PROSE = "".join(f"<p>Row {n} of the orchard has {n * 7} trees, which ripen late." for n in range(30))
START = "<!doctype html><script>0</script>"


def passages(*texts):
    return [Passage(words, "") for words in texts]


def image(source="", size=(40, 30), box=(0, 0, 40, 30), kind="image", has_choices=False):
    return Picture(kind, source, box, size, has_choices)


def encoded(shown, form="PNG", **options):
    shown.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


@pytest.fixture
def opened(monkeypatch):
    """Return the list of the copies that the check opens."""
    paths, original = [], CopyBrowser.open
    monkeypatch.setattr(
        CopyBrowser, "open", lambda self, path, live: paths.append(path) or original(self, path, live)
    )
    return paths


def test_text_is_lost_only_if_the_copy_shows_it_less_often():
    live = passages("Pears", "ripen late", "More", "More", "梨は秋に熟す")
    moved = passages("A closed tab", "梨は秋に", "熟す", "More", "Pears ripen late", "More")
    assert comparison.compare_text(live, moved) == (1, [])
    found = comparison.compare_text(live, passages("Pears", "ripen late", "More", "梨は"))
    assert (found.lost, found.percent) == (["the text “梨は秋に熟す”", "the text “More”"], 64)
    many = comparison.compare_text(passages("a" * 99_999, *map(str, range(10, 40))), passages("a" * 99_999))
    assert (many.percent, len(many.lost), many.lost[-1]) == (99, 11, "20 more passages")


def test_a_picture_is_told_by_its_file_or_else_by_its_size():
    red, canvas = image("red"), image(kind="canvas", size=(300, 150))
    assert comparison.lost_pictures([red, canvas], [image(size=(300, 150)), image("blue"), red]) == []
    assert comparison.lost_pictures([red, red], [red, image("blue")]) == [red]
    assert comparison.lost_pictures([red], [image("red", size=(0, 0))]) == [red]
    assert comparison.lost_pictures([canvas], [canvas]) == [canvas]  # no script draws on a copy's
    small, large = image("small", has_choices=True), image("large", (80, 60), has_choices=True)
    assert comparison.lost_pictures([small], [large]) == []


def test_a_screenshot_carries_its_survey_and_stays_a_picture():
    whole = Image.linear_gradient("L").convert("RGB")
    survey = Survey(passages("blåbær \ud800"), [image("red")], [], [], [], [0, 0], "1")
    carrying = survey.added_to(bare := encoded(whole))
    assert (Survey.split(carrying), Survey.split(bare)) == ((survey, bare), (None, bare))
    assert Image.open(io.BytesIO(carrying)).tobytes() == whole.tobytes()
    top = whole.crop((0, 0, 256, 100))
    assert png.starts_with(carrying, encoded(top))
    assert not png.starts_with(encoded(top), bare)
    top.putpixel((255, 99), (255, 0, 0))
    assert not png.starts_with(carrying, encoded(top))


def test_a_copy_that_loses_anything_fails_and_one_that_moves_or_shows_more_passes(web, chromium, monkeypatch):
    # Replay is made to change the copies, so that these faults stay whatever it learns to keep.
    changes = {
        b"<p>Frost warning</p>": b"",
        b'class="dropped" src=': b"data-gone=",
        b"color: teal": b"",
        b"background: gold": b"",
        b' hidden=""': b"",
        b'class="drawing"': b'style="filter: opacity(0)"',
    }
    original = Parts.file

    def changed(self, path):
        kind, content = original(self, path) or ("image/png", b"")
        for old, new in changes.items():
            content = content.replace(old, new)
        return kind, content

    monkeypatch.setattr(Parts, "file", changed)
    frames = [Image.effect_noise((600, 400), 90 + n) for n in range(9)]
    web[f"{HOME}film"] = reply(
        encoded(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=20, loop=0),
        kind="image/gif",
    )
    web[f"{HOME}red.png"], web[f"{HOME}frame"] = picture("red"), "<p>Frost warning</p>"
    web[f"{HOME}down.png"] = web[f"{HOME}down.css"] = web[f"{HOME}down.js"] = reply("", 403)
    web[f"{HOME}robots.txt"] = text("User-agent: *\nDisallow: /own")
    web[f"{HOME}teal.css"] = css("p { color: teal }")
    pages = {
        "text": f"{PROSE}<p>Frost warning</p><iframe src=frame></iframe>",
        "picture": "<img src=red.png><img class=dropped src=red.png?2>",
        "styles": f"<link rel=stylesheet href=teal.css>{PROSE}",
        "look": f"<style>p {{ background: gold }}</style>{PROSE}",
        "canvas": f"""{PROSE}<canvas class=drawing id=c width=90 height=60></canvas>
            <script>for (let y = 0; y < 60; y += 4) c.getContext("2d").fillRect(0, y, 90, 2)</script>""",
        "unfetched": """<link rel=stylesheet href=down.css><script src=own.js></script>
            <script src=down.js></script>
            <img src=own.png><img src=own.gif width=1 height=1><p style="background: url(down.png)">Pears""",
        "moving": """<style>@keyframes blink { from { opacity: 0 } 99% { opacity: 0 } }
            @keyframes enter { from { opacity: 0; translate: 300px } }</style><img src=film>
            <h1 style="animation: blink 9s infinite">New</h1><h1 style="animation: enter 99s">Soon</h1>
            <marquee><h1>Pears and quinces</h1></marquee>""",
        "tabs": f"<h1>Trees</h1><div hidden>{PROSE.replace('Row', 'Tab')}<img src=red.png></div>{PROSE}",
    }
    web[f"{HOME}red.png?2"] = picture("blue")
    for name, page in pages.items():
        web[HOME + name] = START + page
    report = archive("\n".join(HOME + name for name in pages))
    checks = {check.url.removeprefix(HOME): check for check in report.checks}
    assert (report.state, report.ok, report.failed, report.number) == ("incomplete", False, {}, 1)
    assert {name for name, check in checks.items() if check.state == "passed"} == {"moving", "tabs"}
    assert min(checks["moving"].score, checks["tabs"].score) > 95
    assert [check.score for check in report.checks] == sorted(check.score for check in report.checks)
    assert checks["text"].lost == ["the text “Frost warning”"]
    assert (checks["picture"].lost, checks["picture"].scores["pictures"]) == (
        [f"the picture {HOME}red.png?2"],
        50,
    )
    assert checks["styles"].lost[0] == "the font or the colour of 100% of the text"
    assert (checks["look"].scores["styles"], checks["look"].score < 20) == (100, True)
    assert checks["canvas"].lost[0].startswith("a canvas of 90 by 60 pixels")
    assert [loss.replace(HOME, "/").partition(" (")[0] for loss in checks["unfetched"].lost] == [
        "the script or data /own.js",
        "the picture /own.png",
        "the picture /down.png",
        "the style sheet /down.css",
    ]
    assert checks["unfetched"].lost[-1].endswith("(HTTP 403 Forbidden)")


def test_a_loss_or_a_failed_rendering_is_in_every_report(web, chromium, cli, app):
    web[HOME] = f"{START}<title>Whole</title><p>Pears"
    web[f"{HOME}lost"] = f"{START}<title>&lt;b>Lost</title><img src=gone.png><p>Plums"
    web[f"{HOME}stuck"] = "<form method=post></form><script>document.forms[0].submit()</script>"
    Path("spec.txt").write_text(f"{HOME}\n{HOME}lost\n{HOME}stuck\n")
    said = cli("archive", "spec.txt", "-i", 600_000, status=1).stderr
    summary = "1 page failed to render; 1 page lost content"
    assert f"Incomplete: 3 of 3 resources archived, as version 1, in output. {summary}." in said
    assert summary in said.splitlines()[-1]
    assert f"{HOME}lost scores 0% and lacks the picture {HOME}gone.png (HTTP 404 Not Found)" in said
    assert f"{HOME}stuck failed to render: the page submits a form" in said

    rows = cli.export()
    checks = [row["checks"][0] for row in rows]
    assert [check["state"] for check in checks] == ["passed", "lost", "unrendered"]
    cli("export", "output", "site", "-f", "site")
    folder = Path("site", rows[0]["archive"])
    shown = (folder / "index.html").read_text().partition('id="checks"')[2]
    assert shown.index("/stuck") < shown.index("&lt;b&gt;Lost") < shown.index("Whole")
    for check in checks[:2]:
        for name in ("live_screenshot", "copy_screenshot"):
            assert (Image.open(folder / check[name]).width, f'src="{check[name]}"' in shown) == (1280, True)
    cli("verify", "site")
    manifest = json.loads(zipfile.ZipFile(folder / "archive.wacz").read("gleanery/manifest.json"))
    assert list(manifest) == ["format", "spec", "analysis", "resources", "captures"]

    run = app.start()("runs/1")
    assert (run["state"], run["reason"]) == ("incomplete", "1 page failed to render; 1 page lost content")
    assert "It lacks the picture" in app.send("GET", "/runs/1").text
    cli("remove", "output", rows[0]["archive"], "--yes")
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        assert list(copy_checks.of_run(db, 1)) == []


def test_a_copy_is_opened_once_until_it_changes(web, chromium, opened, monkeypatch):
    web[HOME] = f"{START}<a href=styled>Pears</a><a href=third>Figs</a>"
    web[f"{HOME}a.css"] = css("@import 'b.css';")
    web[f"{HOME}styled"] = f"{START}<link rel=stylesheet href=a.css><p>Plums"
    web[f"{HOME}b.css"] = css("q { color: red }")
    spec, original = f"{HOME}\ndepth=1\n", copy_checks.put

    def put_and_pause(db, run, rows):
        original(db, run, rows)
        runs.set_state(db, run, runs.State.PAUSED)

    with monkeypatch.context() as patch:
        patch.setattr(copy_checks, "put", put_and_pause)
        assert (archive(spec, max_pages=2).state, len(opened)) == ("paused", 1)
    first = archive(spec, max_pages=2)
    assert (first.run, first.ok, len(opened)) == (1, True, 2)
    web[f"{HOME}b.css"] = css("q { color: blue }")  # which changes neither the markup nor the screenshot
    second = archive(spec, max_pages=2)
    assert [(check.state, check.score) for check in second.checks] == [("passed", 100)] * 2
    assert [path.partition("#")[0] for path in opened[2:]] == [second.checks[1].copy]


def test_what_no_browser_compared_is_unchecked(web, chromium, cli, monkeypatch):
    web[HOME] = f"{START}<p>Pears"

    def reason(**options):
        report = archive(f"{HOME}\n", **options)
        (check,) = report.checks
        assert (report.ok, check.state, check.score) == (True, "unchecked", None)
        return check.reason

    assert reason(headless=False) == "it has scripts, and was not rendered"
    Path("spec.txt").write_text(HOME)
    said = cli("archive", "spec.txt", "-i", 600_000, "--no-check").stderr
    assert "Done: 1 of 1 resource archived, as version 2, in output. 1 page went unchecked." in said
    assert cli.export()[0]["checks"][0]["reason"] == "the check was turned off"
    monkeypatch.setattr("gleanery.jobs.archive.checks.checker.find_chromium", lambda: "/bin/false")
    assert reason().startswith("the browser failed")
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        copy_checks.remove(db, 3)
    assert cli.export()[0]["checks"][0]["reason"] == "its version was made before copies were checked"


def test_a_page_without_scripts_has_only_its_files_looked_up(web, opened):
    web[HOME], web[f"{HOME}a.png"] = "<link rel=icon href=no.ico><img src=a.png>", picture("red")
    web[f"{HOME}refused"] = "<img src=gone.png><img src=count.gif width=1>"
    web[f"{HOME}bare"], web[f"{HOME}a.css"] = "<link rel=stylesheet href=a.css>", css("@import 'b.css';")
    web[f"{HOME}b.css"] = reply("", 503)
    report = archive(f"{HOME}\n{HOME}refused\n")
    assert [(check.state, check.reason, check.lost) for check in report.checks] == [
        ("unchecked", NO_SCRIPTS, [f"the picture {HOME}gone.png (HTTP 404 Not Found)"]),
        ("unchecked", NO_SCRIPTS, []),
    ]
    failed = archive(f"{HOME}bare\n")
    assert (report.state, failed.state, opened) == ("done", "incomplete", [])
    assert failed.checks[0].lost == [f"the style sheet {HOME}b.css (HTTP 503 Service Unavailable)"]


def test_a_menu_that_a_script_has_scrolled_is_compared_where_it_stood(web, chromium):
    web[HOME] = f"""{START}<nav style="height: 200px; overflow: auto">{PROSE}<h2>{PROSE}</h2></nav>
        <script>document.querySelector("nav").scrollTop = 1500</script>"""
    assert [(check.state, check.score) for check in archive(f"{HOME}\n").checks] == [("passed", 100)]
