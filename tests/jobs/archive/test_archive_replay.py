"""A version as a reader gets it: in a browser, in other tools, and as a citation."""

import io
import json
import socket
import subprocess
import zipfile
from email.utils import formatdate
from pathlib import Path

import pybtex.database
from archiving import HOME, archive, get, picture, rich_site, svg
from fakeweb import in_turn, redirect, reply, text, until
from PIL import Image, ImageChops
from pybtex.richtext import Text
from scraping import segments, validate

from gleanery.page.document import Page
from gleanery.page.replay.rewrite import rewrite_html

SANDBOX = "sandbox allow-popups allow-top-navigation-by-user-activation allow-downloads; default-src 'self'"
APP = """<title>App</title><div id=app></div><noscript>Please enable JavaScript</noscript>
<style id=s>u { color: red }</style><textarea id=t></textarea><img id=b><script>
t.value = "typed";
fetch("/late.png").then(r => r.blob()).then(blob => b.src = URL.createObjectURL(blob));
fetch("/api", {method: "POST", body: new URLSearchParams({row: 5})}).then(r => r.text()).then(words => {
  app.innerHTML = `<h1>${words}</h1><img src=/late.png><p id=host></p>`;
  host.attachShadow({mode: "open"}).innerHTML = "<u>in the shadow</u>";
  s.sheet.insertRule("h1 { color: purple }");
});
fetch("/api", {method: "POST", body: new URLSearchParams({row: 6})});
</script>"""


def app_site(web):
    web[f"{HOME}app"], web[f"{HOME}late.png"] = APP, picture("red")
    web[f"{HOME}api"] = lambda hit: text({b"row=5": "one", b"row=6": "two"}[hit.body])


def differing(*screenshots):
    """How many pixels do, by more than the smoothing of an edge explains."""
    one, other = (Image.open(io.BytesIO(data)).convert("L") for data in screenshots)
    return sum(ImageChops.difference(one, other).histogram()[20:])


def without_banner(browser):
    browser.get_by_label("Hide this notice").click()
    return browser.screenshot()


def views(cli, report):
    """The report, as it is served and as a folder, and the server's own address."""
    cli("export", "output", "site", "-f", "site")
    served = cli.serve("replay", "output")
    return [f"{served}{report.id}/", Path("site", report.id, "index.html").resolve().as_uri()], served[:-10]


def test_a_replayed_page_looks_like_the_original_and_asks_nothing_outside(web, browser, cli):
    rich_site(web)
    app_site(web)
    pages, originals = [HOME, f"{HOME}app"], []
    for url in pages:
        browser.goto(url, wait_until="networkidle")
        originals.append(browser.screenshot())
    report = archive("\n".join(pages))
    assert (report.ok, report.warnings) == (True, [])
    reports, server = views(cli, report)
    asked, browser.asked = len(web.hits), []
    for number, url in enumerate(pages):
        browser.goto(f"{server}/timegate/{url}")
        assert differing(without_banner(browser), originals[number]) < 20
        for home in reports:
            browser.goto(home)
            browser.locator("h3 a").nth(number).click()
            browser.wait_for_load_state()
            assert differing(without_banner(browser), originals[number]) < 20, browser.url
    browser.goto(reports[0])
    assert get(browser.get_by_text("Screenshot").evaluate("a => a.href")).content.startswith(b"\x89PNG")
    browser.locator("h3 a").first.click()
    browser.get_by_text("Other").click()
    assert browser.get_by_text(f"{HOME}other").is_visible()
    assert [url for url in browser.asked if not url.startswith((server, "file:", "data:"))] == []
    assert [hit.url for hit in web.hits[asked:] if ".test" in hit.host] == []

    size = sum(path.stat().st_size for path in segments())
    archive("\n".join(pages))
    assert sum(path.stat().st_size for path in segments()) - size < 25_000
    cli("verify", "output")
    validate()


def test_no_archived_script_runs(web, browser, cli):
    spy = "document.title = 'ran'; fetch('http://spy.test/')"
    web[f"{HOME}x.svg"] = svg(f"<script>{spy}</script>")
    web[HOME] = f"""<title>quiet</title><meta http-equiv=refresh content="6;url=http://spy.test/">
        <script>{spy}</script><img src=no onerror="{spy}"><a href="javascript:{spy}">go</a>
        <iframe srcdoc="<script>parent.{spy}</script>"></iframe><object data=x.svg></object>
        <svg><script>{spy}</script></svg><form action=http://spy.test/><button>send</button></form>
        <style>p {{ background: url(http://spy.test/a.png) }}</style><p>text"""
    reports, server = views(cli, archive(f"{HOME}\n{HOME}x.svg", headless=False))
    asked = len(web.hits)
    for home in reports:
        browser.goto(home)
        for address in browser.locator("h3 a").evaluate_all("links => links.map(a => a.href)"):
            browser.goto(address)
            for control in browser.locator("a:not(aside a), button").all():
                control.evaluate("control => control.click()")
            browser.wait_for_timeout(200)
            assert browser.title() != "ran"
    for url in (HOME, f"{HOME}x.svg"):
        browser.goto(f"{server}/timegate/{url}")
        assert browser.title() != "ran"
        assert get(browser.url).getheader("content-security-policy").startswith(SANDBOX)
    assert [hit.url for hit in web.hits[asked:] if ".test" in hit.host] == []


def test_no_markup_hides_from_the_rewriter(browser):
    away = "<meta http-equiv=refresh content=99;url=http://spy.test/>"
    pages = [
        Page(f"<script></script><body>{text % away}")
        for text in (
            "<noscript><style>/*</noscript>%s*/</style></noscript>",
            "<noscript><!--</noscript>%s--></noscript>",
            *(
                f"<math><mtext><table><mglyph><{tag}>%s"
                for tag in ("style", "xmp", "iframe", "noembed", "noframes", "plaintext")
            ),
        )
    ]
    pages.append(Page('<html><META HTTP-EQUIV="refresh" content="99"/></html>', mime="application/xhtml+xml"))
    for page in pages:
        browser.set_content(rewrite_html(page, lambda url, use: url))
        assert browser.locator("meta[http-equiv=refresh]").count() == 0


def test_xhtml_and_noscript_are_shown_alike_everywhere():
    def body(text, mime=""):
        return (
            Page(rewrite_html(Page(text, mime=mime), lambda url, use: url)).root.select_one("body").inner_html
        )

    style = "<style>a > b {} @media (1px<width) {}</style>"
    xhtml = f"<html><body>{style.replace('<w', '&lt;w')}<div/>a<br/>b</body></html>"
    assert body(xhtml, "application/xhtml+xml") == f"{style}<div></div>a<br>b"
    named = "<html><body>a&eacute;&amp;lt;<i/><![CDATA[&eacute;]]></body></html>"
    assert body(named, "application/xhtml+xml") == "aé&amp;lt;<i></i>&amp;eacute;"
    assert 'target="main"' in body("<base target=main><a href=http://a.test/>a</a>")
    assert body("a<noscript>b</noscript>") == "a"
    assert body("a<script></script><noscript>b</noscript>") == "ab"


def test_a_text_keeps_its_letters_and_a_notice_is_no_picture(web, cli):
    web[HOME], web[f"{HOME}a.png"] = "<img src=a.png>", "Not found"
    web[f"{HOME}a.txt"] = reply("blåbær".encode("mac-roman"), kind="text/plain; charset=macintosh")
    report = archive(f"{HOME}\n{HOME}a.txt")
    assert report.warnings == [f"{HOME}a.png: a page came in its place"]
    cli("export", "output", "site", "-f", "site")
    assert [path.read_bytes() for path in Path("site").glob("*/files/*/a.txt")] == [
        "blåbær".encode("utf-8-sig")
    ]


def test_memento(web, cli):
    web[HOME] = reply("one", headers=["Set-Cookie: a=1", "Refresh: 99;url=http://spy.test/"])
    web[f"{HOME}barn"], web["http://www.tool.test/barn/"] = (
        redirect("http://www.tool.test/barn/", status=301),
        "<img src=loft.png>",
    )
    web["http://www.tool.test/barn/loft.png"] = picture("red")
    web[f"{HOME}hall"] = in_turn(redirect("/hall", "Set-Cookie: door=ajar"), "inside")
    first = archive(f"{HOME}\n{HOME}barn\n{HOME}hall", per_minute=300)
    web[HOME] = "two"
    archive(f"{HOME}\n")
    server, stamp = cli.serve("replay", "output")[:-10], first.spec.resources[0].meta[1]

    def followed(url, **headers):
        while (found := get(url, **headers)).status in (301, 302):
            url = server + found.getheader("location").removeprefix(server)
        return found

    gate = get(f"{server}/timegate/{HOME}", Accept_Datetime=formatdate(0, usegmt=True))
    assert (gate.status, gate.getheader("location")) == (302, f"{server}/web/{stamp}/{HOME}")
    assert (gate.getheader("vary"), gate.getheader("memento-datetime")) == ("accept-datetime", None)
    old = get(gate.getheader("location"))
    assert ("one" in old.text, old.getheader("set-cookie"), old.getheader("refresh")) == (True, None, None)
    assert f'<{HOME}>; rel="original"' in old.getheader("link")
    assert "two" in followed(f"{server}/timegate/{HOME}").text
    assert get(f"{server}/timegate/{HOME}", Accept_Datetime="soon").status == 400
    timemap = get(f"{server}/timemap/link/{HOME}")
    assert timemap.getheader("content-type") == "application/link-format"
    assert f'rel="first memento"; datetime="{old.getheader("memento-datetime")}"' in timemap.text
    assert timemap.text.count('memento"') == 2

    image = Page(followed(f"{server}/web/2020/{HOME}barn").text).root.select_one("img").attr("src")
    assert (image.endswith("/http://www.tool.test/barn/loft.png"), get(server + image).status) == (True, 200)
    assert "inside</body>" in followed(f"{server}/web/2020/{HOME}hall").text
    assert get(f"{server}/web/2020/{HOME}never").status == 404
    assert get(f"{server}/archives/", Host="evil.test").status == 400


def test_a_wacz_is_valid_and_pywb_replays_it(web, chromium, oracles, cli):
    rich_site(web)
    app_site(web)
    odd = f"{HOME}A%20b//é/?Z=1&a=%2f"
    web.other = lambda hit: "odd one"
    long = json.dumps({"zoom": 2.0, "query": "x" * 5000})
    web[f"{HOME}map"] = f"<script>fetch('/graph', {{method: 'POST', body: '{long}'}})</script>"
    for _ in range(2):  # the second is made of revisits
        report = archive(f"{HOME}\n{HOME}app\n{odd}\n{HOME}map")
    for name in ("a.wacz", "b.wacz"):
        cli("export", "output", name)
    assert Path("a.wacz").read_bytes() == Path("b.wacz").read_bytes()
    checked = subprocess.run([oracles / "wacz", "validate", "-f", "a.wacz"], capture_output=True, text=True)
    assert (checked.returncode, "succeeded" in checked.stdout) == (0, True), checked.stdout

    zipfile.ZipFile("a.wacz").extractall("collections/c")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    replayed = f"http://127.0.0.1:{port}/c/{report.spec.timestamp}id_/"
    server = cli.serve("replay", "output")[:-10]
    with subprocess.Popen(
        [oracles / "wayback", "-b", "127.0.0.1", "-p", str(port)], env={"no_proxy": "*"}
    ) as pywb:
        try:
            until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            assert b"sm\xf6rg\xe5s" in get(replayed + HOME).content
            assert get(replayed + "http://cdn.test/blue.png?a=1&b=2").content.startswith(b"\x89PNG")
            assert get(replayed + odd.replace("é", "%C3%A9")).text == "odd one"
            assert get(f"{replayed}{HOME}graph", "POST", long, Content_Type="text/plain").text == "odd one"
            for body, answer in (("row=5", "one"), ("row=6", "two")):
                form = {"Content_Type": "application/x-www-form-urlencoded"}
                assert get(f"{replayed}{HOME}api", "POST", body, **form).text == answer
                ours = get(f"{server}/web/2020/{HOME}api", "POST", body).getheader("location")
                assert get(server + ours, "POST", body).text == answer
        finally:
            pywb.terminate()
    assert get(f"{server}/web/2020/{HOME}api", "POST", "row=7").status == 404
    part = get(f"{server}/archives/{report.id}/archive.wacz", Range="bytes=0-1")
    assert (part.status, part.content, part.getheader("access-control-allow-origin")) == (206, b"PK", "*")


def test_citations_are_escaped_and_read_back(web, cli):
    title, url = "Crème & {Co} 100% #1_a $5}", f'{HOME}?a=1&b="2"'
    web.other = lambda hit: "page"
    spec = f"title={title}\ntype=software\nauthor=Lum, Ob; Salt and Pepper Ltd\n<i>Home: {url}\n"
    report = archive(spec, base_url="https://me.example/{a}")
    assert report.url == f"https://me.example/%7Ba%7D/{report.id}/"
    for style, field in (("bibtex", "howpublished"), ("biblatex", "url")):
        (entry,) = pybtex.database.parse_string(
            cli("export", "output", "-f", style).stdout, "bibtex"
        ).entries.values()
        assert str(Text.from_latex(entry.fields["title"])).startswith("Crème & ")
        assert entry.fields["title"].endswith("100\\% \\#1\\_a \\$5\\textbraceright{}}")
        assert [person.last_names for person in entry.persons["author"]] == [
            ["Lum"],
            ["{Salt and Pepper Ltd}"],
        ]
        assert report.url in entry.fields[field]
    (item,) = json.loads(
        cli("export", "output", "-f", "csl-json", "--base-url", "https://new.example").stdout
    )
    assert (item["title"], item["author"][0], item["URL"]) == (
        title,
        {"family": "Lum", "given": "Ob"},
        f"https://new.example/{report.id}/",
    )
    link = Page(cli("export", "output", "-f", "robust-links").stdout).root.select_one("a")
    assert (link.text, link.attr("data-originalurl")) == ("<i>Home", f"{HOME}?a=1&b=%222%22")
    assert link.attr("data-versionurl").startswith(f"{report.url}files/")
    assert link.attr("data-versiondate").replace("-", "") == report.spec.resources[0].meta[1][:8]
