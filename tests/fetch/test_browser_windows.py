"""What pages share in the browser, what they never do, and the limit on each one's time."""

import asyncio
import io
import itertools
import mimetypes
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from gleanery.fetch.browser import Browser
from gleanery.model import processes
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.errors import WorkspaceError
from gleanery.model.request import QueuedRequest, Request
from gleanery.model.settings import Settings
from gleanery.page.document import Page

A, B = "http://a.test/", "http://b.test/"
STORES = """
const store = async () => {
  document.cookie = "c=1; max-age=9999"; localStorage.l = sessionStorage.s = 1; name = "n";
  history.pushState(0, "", "#on");
  onpagehide = () => { localStorage.late = 1; document.cookie = "late=1" };
  await new Promise((done) => (indexedDB.open("d").onsuccess = done));
};
const stored = async () => [document.cookie, ...Object.keys({...localStorage, ...sessionStorage}), name,
  ...(await indexedDB.databases()).map((one) => one.name)].join("") || "nothing";
"""


class Site:
    """Renders pages in one browser with no engine, and answers their requests from `files`."""

    def __init__(self):
        self.browser, self.runner = Browser(Settings(whole_pages=True)), asyncio.Runner()
        self.files, self.asked, self._numbers = {}, [], itertools.count()

    async def lookup(self, request):
        self.asked.append(request.url)
        found = self.files.get(request.url, "")
        found = found() if callable(found) else found
        return found if isinstance(found, Capture) else response(request.url, found)

    def render(self, markup, url=A):
        source = response(url, f"<!doctype html><h1>Page</h1>{markup}")
        queued = QueuedRequest(next(self._numbers), Request(url).rendering(source.id))
        return self.runner.run(self.browser.render(queued, source, self.lookup)).capture

    def says(self, expression, markup="", url=A):
        script = f"(async () => {{ document.querySelector('h1').textContent = {expression} }})()"
        capture = self.render(f"{markup}<script>{script}</script>", url)
        assert capture.failure is None
        return Page(b"".join(capture.body)).root.select("h1")[0].text

    def limit(self, seconds):
        self.says("1")  # so that the browser has started
        self.browser._settings = replace(self.browser._settings, handler_timeout=seconds)

    def signal(self, number, command=""):
        for process in self.browser._windows.chromium.processes():
            if command in process.command:
                os.kill(process.pid, number)


def response(url, text, fields=""):
    kind = mimetypes.guess_type(url)[0] or "text/html"
    head = Head(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n{fields}\r\n".encode())
    return Capture(url, head, Body([text.encode()]), content=text.encode())


@pytest.fixture(scope="module")
def shared_site(chromium):
    site = Site()
    with site.runner:
        yield site
        site.runner.run(site.browser.close())


@pytest.fixture
def site(shared_site, monkeypatch):
    monkeypatch.setattr("gleanery.fetch.rendering.tab._IDLE_SECONDS", 0.03)
    shared_site.browser._settings = Settings(whole_pages=True)
    shared_site.files, shared_site.asked = {}, []
    return shared_site


def test_pages_share_their_scripts_and_each_is_known_to_need_them(site):
    site.files = {
        f"{A}shared.js": response(f"{A}shared.js", "document.title = 'ran'", "Cache-Control: no-store\r\n"),
        f"{A}cookie.js": response(f"{A}cookie.js", "", "Set-Cookie: k=1\r\n"),
    }
    markup = """<script src=cookie.js></script><script>fetch("data.json");
        document.head.append(Object.assign(document.createElement("script"), {src: "shared.js"}))</script>"""
    for _ in range(2):
        capture = site.render(markup)
        assert capture.used == (f"{A}cookie.js", f"{A}data.json", f"{A}shared.js")
        assert b"<title>ran" in b"".join(capture.body)
    assert [site.asked.count(url) for url in capture.used] == [2, 2, 1]
    assert site.render("").used == ()


def test_a_page_finds_nothing_that_an_earlier_one_stored(site):
    script = f"<script>{STORES}</script>"
    site.files[f"{A}stores.js"] = "setInterval(() => indexedDB.open('worker'), 5)"
    forbids = """<meta http-equiv=Content-Security-Policy content="require-trusted-types-for 'script'">"""
    for markup, address in ((forbids, "other"), ("", "#again")):  # either way of leaving a page
        assert site.says("await store().then(stored)", markup + script) == "c=1lsnd"
        assert site.says("await stored() + history.length", script, A + address) == "nothing2"
    site.render("<script>new Worker('stores.js')</script>")
    assert site.says("await stored()", script) == "nothing"
    assert [idle.pages > 5 for idle in site.browser._windows._idle] == [True]
    site.asked.clear()

    other = "http://other.a.test/"
    site.files[f"{other}frame"] = f"{script}<script>stored().then((s) => fetch(s)).then(store)</script>"
    for _ in range(2):
        site.render(f"<iframe src={other}frame></iframe>")
    assert site.asked == [f"{other}frame", f"{other}nothing"] * 2


def test_the_limit_on_requests_does_not_depend_on_what_is_cached(site, monkeypatch):
    for module in ("network", "tab"):
        monkeypatch.setattr(f"gleanery.fetch.rendering.{module}.MAX_PARTS", 3)
    site.files = {f"{A}{n}.js": "window.ran = (window.ran ?? 0) + 1" for n in range(5)}
    tags = [f"<script src={n}.js></script>" for n in range(5)]
    assert site.says("ran", "".join(tags[:3])) == "3"
    assert site.says("ran", "".join(tags)) == "3"


def test_each_page_has_a_clock_of_its_own_which_its_frames_share(site):
    site.files[f"{B}frame"] = "<script>setTimeout(() => fetch('late'), 2000)</script>"
    timers = """await new Promise((done) => {
        const start = Date.now(), seen = [], note = (what) => () => seen.push(what + (new Date() - start));
        setTimeout(() => { throw Error("which stops no other timer") }, 1);
        clearTimeout(setTimeout(note("never"), 5));
        const repeated = setInterval(note("i"), 700);
        setTimeout(() => clearInterval(repeated), 1500);
        requestAnimationFrame(note("f"));
        AbortSignal.timeout(3000).onabort = note("a");
        const spin = () => setTimeout(spin, Date.now() - start < 20 ? 0 : 1e6); spin();
        setTimeout(() => done([...seen, performance.now(), new Date(0) instanceof Date].join(" ")), 4000);
    })"""
    for markup in ("", f"<iframe src={B}frame></iframe>"):
        assert site.says(timers, markup) == "f8 i700 i1400 a3000 5000 true"
    assert f"{B}late" in site.asked


def test_a_page_that_a_request_holds_up_has_it_fetched(site, monkeypatch):
    monkeypatch.setattr("gleanery.fetch.rendering.tab._BLOCKED_SECONDS", 0.05)
    script = """setTimeout(() => { const request = new XMLHttpRequest();
        request.open("GET", "word", false); request.send(); document.title = request.response }, 100)"""
    source, archive = response(A, f"<script>{script}</script>"), {}
    queued = QueuedRequest(-1, Request(A).rendering(source.id))

    async def lookup(request):
        return archive.get(request.url, request)

    (missing,) = site.runner.run(site.browser.render(queued, source, lookup)).missing
    archive[missing.url] = response(missing.url, "Quinces")
    assert b"Quinces" in b"".join(site.runner.run(site.browser.render(queued, source, lookup)).capture.body)


def test_a_page_gets_its_workers_and_data_but_no_stream_of_events(site):
    site.files = {f"{A}worker.js": "importScripts('more.js')", f"{A}more.js": "postMessage('worked')"}
    site.files[f"{B}data"] = " and read"
    markup = "<link rel=icon href=icon.png><script>alert(1); new EventSource('events')</script>"
    worker = "(await new Promise((done) => (new Worker('worker.js').onmessage = done))).data"
    data = f"await (await fetch('{B}data', {{headers: {{'X-Key': 1}}}})).text()"
    assert site.says(f"{worker} + {data} + ' ' + outerWidth", markup) == "worked and read 1280"
    assert site.asked == [f"{A}worker.js", f"{A}more.js", f"{B}data"]


@pytest.mark.parametrize("fragment", ["", "#end"])
def test_a_screenshot_has_the_whole_page_which_never_sees_its_window_change(site, fragment):
    blocks = (f"<div style='height: 2000px; background: {name}'></div>" for name in ("red", "lime", "blue"))
    watcher = "<p id=end><script>onresize = () => (document.title = 'resized')</script>"
    capture = site.render("".join(blocks) + watcher, A + fragment)
    picture = Image.open(io.BytesIO(b"".join(capture.screenshot.body))).convert("RGB")
    assert [picture.getpixel((600, y)) for y in (1000, 3000, 5000)] == [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    assert b"<title>" not in b"".join(capture.body)


def test_an_endless_loop_and_an_endless_wait_end_and_cost_no_other_page(site):
    site.limit(2)
    assert site.render("<script>for (;;);</script>").failure.reason == "the page's scripts ran for over 2 s"
    site.browser._settings = Settings(whole_pages=True)
    site.limit(2)
    waits = "<script>Object.defineProperty(document, 'readyState', {value: 'loading'})</script>"
    assert site.render(waits).failure.reason == "the page kept the browser waiting for over 2 s"
    site.browser._settings = Settings(whole_pages=True)
    assert site.says("'next'") == "next"


def test_a_browser_that_is_stopped_for_longer_than_the_limit_loses_no_page(site):
    def stop():
        site.signal(signal.SIGSTOP)
        asyncio.get_running_loop().call_later(3, site.signal, signal.SIGCONT)
        return "var word = 'whole'"

    site.limit(2)
    site.files[f"{A}stops.js"] = stop
    assert site.says("word", "<script src=stops.js></script>") == "whole"


def test_a_renderer_or_a_browser_that_died_between_pages_costs_none(site):
    site.says("1")
    site.signal(signal.SIGKILL, "--type=renderer")
    assert site.says("2") == "2"
    profile = Path(site.browser._windows.chromium._profile)
    site.browser._windows.chromium.kill()
    assert site.says("3") == "3"
    assert not profile.exists()


def test_a_store_that_fails_is_not_taken_for_a_fault_of_the_page(site):
    def fail():
        raise WorkspaceError("the disk failed")

    site.files[f"{A}lost.js"] = fail
    with pytest.raises(WorkspaceError):
        site.render("<script src=lost.js></script>")


def test_a_browser_that_cannot_start_says_why(tmp_path, monkeypatch):
    (program := tmp_path / "browser").write_text("#!/bin/sh\necho 'no libnss3' >&2")
    program.chmod(0o755)
    monkeypatch.setenv("GLEANERY_BROWSER", str(program))
    site = Site()
    with site.runner:
        assert site.render("").failure.reason == "the browser failed: it has exited: no libnss3"
        site.runner.run(site.browser.close())


def test_a_group_s_processes_are_found_with_ps_too(monkeypatch):
    found = processes.in_group(os.getpgrp())
    monkeypatch.setattr(sys, "platform", "darwin")
    for listed in (found, processes.in_group(os.getpgrp())):
        (own,) = (process for process in listed if process.pid == os.getpid())
        assert own.cpu == pytest.approx(sum(os.times()[:2]), abs=2)
