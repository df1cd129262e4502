"""A WACZ file as other people's tools read it: ReplayWeb.page, pywb and surt."""

import gzip
import itertools
import json
import os
import random
import socket
import subprocess
import time
import zipfile
import zlib
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import brotli
import pytest
from archiving import HOME, archive
from fakeweb import redirect, reply, text, until
from paths import ROOT

from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.services import memento
from gleanery.model.content_encoding import zstd

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)

SESSION = "0123456789abcdefABCDEF0123456789"
FORM, JSON = "application/x-www-form-urlencoded", "application/json"
PACKERS = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress, "deflate": zlib.compress}
# Each has a twin that it might be taken for.
POSTS = [
    *((JSON, json.dumps({"q": word, "empty": "", "ids": [1, 2.0]})) for word in ("crème 5%", "crème 6%")),
    *((JSON, json.dumps([number])) for number in (1, 2)),
    *((FORM, f"q=100%25+a%26{letter}") for letter in "bc"),
    *(("application/xml", markup) for markup in ("<a>?</a>", "<a>??></a>")),
    *((JSON, json.dumps({"query": "x" * 5000, "page": page})) for page in (1, 2)),
    ("text/plain", "no JSON"),
]
GETS = [f"/data?b=1&PHPSESSID={SESSION}&a=2", "/old-data", *(f"/packed/{name}" for name in PACKERS)]
APP = f"""<meta charset=utf-8><title>Stock</title><ol id=list></ol><script>
const form = (value) => {{ const data = new FormData(); data.set("pear", value); return data; }};
const post = (body, headers) => fetch("/api", {{method: "POST", body, headers}});
Promise.all([
  ...{json.dumps(GETS)}.map(url => fetch(url)),
  ...{json.dumps(POSTS)}.map(([type, body]) => post(body, {{"Content-Type": type}})),
  post(form("first")), post(form("second")),
].map(asked => asked.then(reply => reply.json()).catch(String))).then(replies => {{
  list.innerHTML = replies.map(reply => `<li>${{reply.shown ?? reply}}`).join("");
}});
</script>"""
SHOWN = ["quinces", "medlars", *PACKERS, *(f"post {n}" for n in range(len(POSTS))), "first", "second"]


def shown(words, coding=None):
    body = json.dumps({"shown": words}).encode()
    headers = [f"Content-Encoding: {coding}"] if coding else []
    return reply(PACKERS[coding](body) if coding else body, kind=JSON, headers=headers)


def stock_site(web):
    def api(hit):
        if hit.headers["content-type"].startswith("multipart/"):
            return shown("first" if b"first" in hit.body else "second")
        return shown(f"post {POSTS.index((hit.headers['content-type'], hit.body.decode()))}")

    web[f"{HOME}start"], web[f"{HOME}app"], web[f"{HOME}api"] = redirect("/app"), APP, api
    web[HOME + GETS[0][1:]], web[f"{HOME}old-data"] = shown("quinces"), redirect("/new-data")
    web[f"{HOME}new-data"] = shown("medlars")
    for coding in PACKERS:
        web[f"{HOME}packed/{coding}"] = shown(coding, coding)
    page = zstd.compress(b"<title>Notes</title><p>Damsons keep badly. <a href=/start>Go</a>")
    web[f"{HOME}notes"] = reply(page, headers=["Content-Encoding: zstd"])
    # So much text that ReplayWeb.page would not read past it, were the list of pages not compressed.
    web[f"{HOME}long.txt"] = text("The same old line.\n" * 70_000)
    return f"title=Orchard stock\n{HOME}long.txt\n{HOME}start\n{HOME}notes\n"


@pytest.fixture
def replaywebpage(direct):
    """Serve ReplayWeb.page from an origin of its own, and return its URL."""
    if not (folder := ROOT / ".venv/replaywebpage/package").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "ReplayWeb.page is missing. Run make replaywebpage."
        )
    files = {
        f"/{name}": reply((folder / name).read_bytes(), kind="text/javascript") for name in ("ui.js", "sw.js")
    }
    files["/"] = (folder / "index.html").read_text()
    direct.other = lambda hit: files.get(hit.path.partition("?")[0], reply("", 404))
    return f"{direct.url}/"


def test_replaywebpage_and_pywb_replay_a_page_with_its_scripts(
    web, chromium, oracles, replaywebpage, cli, app, request
):
    spec = stock_site(web)
    first, second = archive(spec), archive(spec)
    assert (first.ok, second.ok, second.warnings) == (True, True, [])
    assert any(
        b"WARC-Type: revisit" in gzip.decompress(path.read_bytes()) for path in Path().glob("*/warc/*")
    )
    asked = len(web.hits)
    tab = request.getfixturevalue("browser")

    def open_list(source):
        tab.goto(f"{replaywebpage}?source={quote(source, safe='')}")
        expect(tab.locator("wr-page-entry")).to_have_count(3)

    def find(words, title):
        tab.get_by_placeholder("Search by Page URL, Title, or Text").fill(words)
        expect(tab.locator("wr-page-entry")).to_have_count(1)
        expect(tab.locator("wr-page-entry")).to_contain_text(title)

    open_list(f"{cli.serve('replay', 'output')}{second.id}/archive.wacz")
    expect(tab.get_by_text("Orchard stock").first).to_be_visible()
    find("medlars", "Stock")  # only the rendered page has that word
    find("damsons", "Notes")
    tab.locator("wr-page-entry a").first.click()
    page = tab.frame_locator("wr-coll-replay iframe")
    page.get_by_role("link", name="Go").click()
    expect(page.locator("li")).to_have_count(len(SHOWN))
    assert page.locator("li").all_inner_texts() == SHOWN

    app.start().sign_in(tab).goto(f"{app.url}/archives/{first.id}/")
    open_list(tab.locator("details", has_text="ReplayWeb.page").first.locator("pre").text_content())
    later = f"{app.url}/archives/{second.id}/archive.wacz"
    attempt = "([url, options]) => fetch(url, options).then(reply => reply.status, () => 'refused')"
    for options in ({}, {"credentials": "include"}, {"headers": {"Range": "bytes=-9"}}):
        assert tab.evaluate(attempt, [later, options]) == "refused"
    app(f"archives/{second.id}", {"published": True})
    assert tab.evaluate(attempt, [later, {"headers": {"Range": "bytes=-9"}}]) == 206

    cli("export", "output", "a.wacz")
    cli("verify", "a.wacz")
    subprocess.run([oracles / "wacz", "validate", "-f", "a.wacz"], capture_output=True, check=True)
    zipfile.ZipFile("a.wacz").extractall("collections/c")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("config.yaml").write_text("framed_replay: false\n")
    command = [oracles / "wayback", "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, env={"no_proxy": "*"}) as pywb:
        try:
            until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            tab.goto(f"http://127.0.0.1:{port}/c/{second.spec.timestamp}/{HOME}start")
            items = tab.locator("li")
            expect(items).to_have_count(len(SHOWN))
            # pywb's keys cannot tell apart bare lists, or bodies that differ only after 4,096 characters.
            twins = {"post 3": "post 2", "post 9": "post 8"}
            assert [twins.get(one, one) for one in items.all_inner_texts()] == [
                twins.get(one, one) for one in SHOWN
            ]
        finally:
            pywb.terminate()
    assert [hit.url for hit in web.hits[asked:] if ".test" in hit.host] == []


def test_only_a_published_or_ticketed_wacz_is_open_to_other_origins(web, app):
    web[HOME] = "<p>Words"
    path = f"/archives/{(version := archive(HOME).id)}/archive.wacz"
    report = app.start().send("GET", f"/archives/{version}/").text
    ticketed = report.partition(f"<pre>{app.url}")[2].partition("<")[0]

    def preflight(target):
        asks = {"Access_Control_Request_Method": "GET", "Access_Control_Request_Headers": "range"}
        return app.send("OPTIONS", target, token="", Origin="http://reader.test", **asks)

    def is_open(target):
        return preflight(target).getheader("access-control-allow-origin") == "*"

    assert (is_open(ticketed), is_open(path)) == (True, False)
    app(f"archives/{version}", {"published": True})
    assert preflight(path).getheader("access-control-allow-headers") == "Range, If-Range"
    assert preflight(path).getheader("access-control-allow-credentials") is None
    assert not any(map(is_open, ("/api/archives", f"/archives/{version}/", f"/timemap/link/{HOME}")))
    size = int(app.send("HEAD", path, token="").getheader("content-length"))
    end = app.send("GET", path, token="", Range="bytes=-22")
    assert (end.status, end.content[:4]) == (206, b"PK\x05\x06")
    assert end.getheader("content-range") == f"bytes {size - 22}-{size - 1}/{size}"
    assert {"Accept-Ranges", "Content-Range"} < set(
        end.getheader("access-control-expose-headers").split(", ")
    )
    app(f"archives/{version}", {"published": False})
    assert (is_open(ticketed), is_open(path)) == (False, False)


def test_keys_are_those_of_surt(oracles):
    token = "abcdefghijKLMNOPqrstuvwx"
    hosts = ["a.test", "WWW2.A.test.", "www.www.a.test:443", "a..test:8080", "u:p@xn--bcher-kva.example"]
    hosts += ["192.0.2.7:80", "[2001:db8::1]:81"]
    steps = ["", "A", "é", "a%20b", "%2541", "%2F", "%252e%252e", "%3F", "%23", "%", "%ff", "x.aspx", "a;b=C"]
    steps += [f"({token})", f"(S({token})F({token}))", f"x;jsessionid={SESSION}", "~'|"]
    pairs = ["", "a", "a=", "B=2", "a=1", "a-b=1", "q=é+%26%3D", "a=%0A", "CFID=1", "CFTOKEN=2", "x=/?"]
    pairs += [f"{name}={SESSION}" for name in ("jsessionid", "PHPSESSID", "sid", "osCsid")]
    pairs += ["sid=short", f"sid={SESSION}0", f"ASPSESSIONIDabcdEFGH={token}", "cfid=1&cftoken=2"]
    pick = random.Random(1)
    given = [
        f"{scheme}://{host}/{'/'.join(pick.choices(steps, k=pick.randrange(5)))}"
        + pick.choice(["", "?"] + [f"?{'&'.join(pick.choices(pairs, k=pick.randrange(1, 5)))}"] * 4)
        + pick.choice(["", "#Part"])
        for scheme, host, _ in itertools.product(("http", "https", "urn:view:http"), hosts, range(500))
    ]
    program = "import json, sys, surt; json.dump(list(map(surt.surt, json.load(sys.stdin))), sys.stdout)"
    keys = subprocess.check_output([oracles / "python", "-c", program], input=json.dumps(given).encode())
    compared = zip(given, map(memento.surt_key, given), json.loads(keys), strict=True)
    assert [row for row in compared if row[1] != row[2]][:5] == []


def test_a_spec_with_an_earlier_form_of_key_still_gives_its_version(web, cli, monkeypatch):
    web.other = lambda hit: "<p>Words"
    with monkeypatch.context() as patch:
        patch.setattr(memento, "surt_key", lambda url: f"test,tool)/?sid={SESSION.lower()}")
        old = archive(f"{HOME}?sid={SESSION}\n")
    assert SESSION.lower() in str(old.spec)
    assert archive(str(old.spec)).id == old.id
    assert archive(str(old.spec), new_run=True).spec.resources[0].meta[0] == "test,tool)/"
    cli("verify", "output")


def test_a_look_up_is_dated_by_when_it_was_made(web, cli):
    web[HOME] = "<title>Home</title><p>Words<p hidden>in a tab"
    start = time.time() - 1
    archive(f"{HOME}\n")
    archive(f"@20171025120000\n{HOME}\n")
    cli("export", "output", "a.wacz")
    package = zipfile.ZipFile("a.wacz")
    described = json.loads(package.read("datapackage.json"))
    assert start < datetime.fromisoformat(described["created"]).timestamp() < time.time()
    warcinfo = gzip.decompress(package.read("archive/data.warc.gz"))[:200].decode()
    assert f"WARC-Date: {described['created'][:-1]}" in warcinfo
    assert json.loads(package.read("pages/pages.jsonl").splitlines()[1])["text"] == "Home\nWords\nin a tab"


def test_a_decoded_record_must_match_its_original(web, cli):
    web[HOME] = reply(zstd.compress(b"<p>True"), headers=["Content-Encoding: zstd"])
    archive(f"{HOME}\n")
    cli("export", "output", "a.wacz")
    assert wacz.check(Path("a.wacz"))[1] == []
    with zipfile.ZipFile("a.wacz") as honest, zipfile.ZipFile("b.wacz", "w") as changed:
        for name in honest.namelist():
            data = honest.read(name)
            if name.endswith(".gz"):
                records = gzip.decompress(data).replace(b"\r\n\r\n<p>True", b"\r\n\r\n<p>Fake")
                data = b"".join(gzip.compress(b"WARC/1.1" + one) for one in records.split(b"WARC/1.1")[1:])
            changed.writestr(name, data)
    assert f"the record of {HOME} is not the one that the manifest lists." in wacz.check(Path("b.wacz"))[1]


def test_an_export_says_when_replaywebpage_will_search_only_a_part(web, cli):
    web[HOME] = text(random.Random(1).randbytes(1_500_000).hex(" ", 4))
    archive(f"{HOME}\n")
    assert "searches only about the first" in cli("export", "output", "a.wacz").stderr
