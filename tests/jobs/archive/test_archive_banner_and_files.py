"""What a reader is told about a copy, and how its files are saved."""

import hashlib
from pathlib import Path
from urllib.parse import unquote

import pytest
from archiving import HOME, archive, get
from fakeweb import pdf, reply

from gleanery.jobs.archive.exports import names
from gleanery.jobs.archive.version import VersionCapture

LAYOUT = """() => [document.body.innerText, document.body.childElementCount,
    document.documentElement.scrollHeight, ...[...document.body.children].map(
        e => [e.getBoundingClientRect().toJSON(), getComputedStyle(e).color])]"""


def addresses(cli, app, browser):
    """Return the URL of the first page in an exported site, in the app, and as the app's memento."""
    cli("export", "output", "site", "-f", "site")
    path = "/".join(cli.export()[0]["view"].split("/")[-3:])
    app.start().sign_in(browser)
    return Path("site", path).resolve().as_uri(), f"{app.url}/archives/{path}", f"{app.url}/web/2020/{HOME}"


def test_a_copy_says_what_it_is_and_the_page_stays_as_it_was(web, browser, cli, app):
    web[HOME] = """<!doctype html><style>html { box-sizing: border-box } * { box-sizing: inherit }
        body { display: grid; grid-template-columns: 1fr 1fr; gap: 9px; transform: scale(1) }
        aside, a { display: none }
        body > :first-child, body > :last-child { color: red; width: 99px; padding: 9px }</style>
        <p>Pears</p><iframe src=listed></iframe><iframe src=part></iframe><p slot=end>Plums</p>"""
    web[f"{HOME}listed"], web[f"{HOME}part"] = "Listed", "Part"
    browser.goto(HOME)
    live = browser.evaluate(LAYOUT)
    report = archive(f"title=Fruit\n{HOME}\n{HOME}listed\n")
    stamp = report.spec.resources[0].meta[1]
    for url in addresses(cli, app, browser):
        browser.goto(url)
        assert browser.evaluate(LAYOUT) == live
        banner = browser.get_by_label("About this copy")
        assert f"Archived copy, captured {stamp[:4]}-{stamp[4:6]}-{stamp[6:8]}" in banner.inner_text()
        assert [frame.locator("aside").is_visible() for frame in browser.frames] == [True, False, False]
        browser.get_by_label("Hide this notice").click()
        assert not banner.is_visible()
        browser.goto("about:blank")
        browser.goto(url)
        browser.get_by_role("link", name="Report").click()
        assert browser.locator("h1").inner_text() == "Fruit"


def test_linked_files_are_saved_under_their_own_names(web, browser, cli, app):
    files = {
        "Årsbok 2026.pdf": ("%C3%85rsbok%202026.pdf", pdf("pears")),
        "tool-1.2.zip": ("tool-1.2.zip", reply(b"PK\x03\x04", kind="application/zip")),
        "yield #1.csv": (
            "get?id=7",
            reply(
                "a,b", kind="text/csv", headers=['Content-Disposition: inline; filename="../yield #1.csv"']
            ),
        ),
    }
    web[HOME] = "".join(f"<p><a href='{path}'>{name}</a>" for name, (path, _) in files.items())
    for path, content in files.values():
        web[HOME + path] = content
    report = archive(f"{HOME}\ndepth=1\n")
    exported, *served = addresses(cli, app, browser)
    for url in served:
        browser.goto(url)
        for name in files:
            with browser.expect_download() as saving:
                browser.get_by_text(name).click()
            assert (saving.value.suggested_filename, saving.value.path().stat().st_size > 2) == (name, True)
    browser.goto(exported)
    links = browser.locator("p a").evaluate_all("links => links.map(a => a.href)")
    saved = [Path(unquote(link.removeprefix("file://"))) for link in links]
    assert [path.name for path in saved] == list(files)

    # A file has always been at a name made from its capture's id, which citations may hold.
    replay = cli.serve("replay", "output")
    for capture, path in zip(cli.export()[0]["captures"][1:], saved, strict=True):
        cited = f"{report.id}/files/{hashlib.sha256(capture['id'].encode()).hexdigest()[:16]}{path.suffix}"
        assert Path("site", cited).read_bytes() == get(replay + cited).content == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "mime", "published"),
    [
        ("tool-1.2.tar.gz", "application/gzip", "tool-1.2.tar.gz"),
        ("Table.XLS", "application/vnd.ms-excel", "Table.XLS"),
        ("shell.php.zip", "application/zip", "shell_php.zip"),
        ("page.html", "text/plain", "page_html.txt"),
        ("run.php", "application/octet-stream", "run_php.bin"),
        ("zip", "text/plain", "zip.txt"),
    ],
)
def test_no_published_name_makes_a_host_run_a_file(name, mime, published):
    capture = VersionCapture("id", "file", HOME, "", 0, 200, mime, 0, "", "")
    assert names.named_path(capture, name).partition("/")[2] == published
