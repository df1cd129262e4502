"""Each area of the web app, in Chromium."""

import json
import os
import re
import signal
import subprocess
from urllib.parse import quote

from app_client import scrape_of
from archiving import HOME, rich_site
from browsing import downloaded, expect, is_in, marked, press, send, shows
from crawling import page
from fakeweb import reply
from ingesting import URL, Jail, ingest
from scraping import definition, scrape


def test_a_librarian_archives_cites_and_publishes(web, app, browser):
    rich_site(web)
    tab = app.start().sign_in(browser)
    tab.get_by_role("link", name="Archive pages to cite them").click()
    tab.get_by_role("textbox", name="Pages").first.fill(HOME.removeprefix("http://"))
    press(tab, "Suggest pages and a title from one address")
    expect(tab.get_by_role("textbox", name="Title")).to_have_value("Tool")
    press(tab, "Edit its spec as text")
    expect(tab.get_by_role("textbox", name="Spec")).to_have_value(re.compile("title=Tool"))
    tab.get_by_role("textbox", name="Spec").fill(spec := f"title=A <b>tool\nHome: {HOME}\nNews: {HOME}news")
    web[f"{HOME}news"] = "<p>Version 1"
    send(tab)
    expect(tab.get_by_role("row", name="Home")).to_contain_text("done")
    press(tab, "Open the report")
    shows(tab, "A <b>tool")
    expect(tab.locator("pre", has_text="@misc").first).to_contain_text(first := tab.url)

    hits, tab.asked[:] = len(web.hits), []
    press(tab, "Home")
    expect(tab.locator("h1")).to_have_css("color", "rgb(0, 128, 0)")
    assert tab.evaluate("document.querySelector('img').naturalWidth") > 0
    assert (len(web.hits), {url.startswith((app.url, "data:")) for url in tab.asked}) == (hits, {True})

    web[f"{HOME}news"] = "<p>Version 2"
    tab.goto(first)
    press(tab, "Archive again")
    expect(tab.get_by_role("textbox", name="Title")).to_have_value("A <b>tool")
    tab.get_by_role("textbox", name="Title").press("Enter")
    press(tab, "Open the report", "What changed?")
    expect(tab.locator("ins")).to_have_text("+ Version 2")

    old, runs = app("archives")[-1], len(app("runs"))
    tab.goto(f"{app.url}/?spec={quote(spec)}&time={old['timestamp']}&utm_source=paper")
    assert tab.url == first
    tab.goto(f"{app.url}/?spec={quote('http://other.test/')}&time=2017")
    expect(tab.get_by_role("textbox", name="Spec")).to_have_value("@2017\nhttp://other.test/")
    shows(tab, "no such version is kept here")
    assert len(app("runs")) == runs

    tab.goto(first)
    press(tab, "Publish")
    expect(tab.get_by_role("button", name="Withdraw")).to_be_visible()
    press(tab, "Sign out")
    tab.goto(first)
    press(tab, "Home")
    expect(tab.locator("h1")).to_have_css("color", "rgb(0, 128, 0)")
    app(f"archives/{old['id']}", {"published": False})
    tab.goto(first)
    shows(tab, "That copy has been withdrawn")
    assert (tab.locator("input, code").count(), tab.url) == (0, first)


def test_a_crawl_is_started_steered_and_explained(web, app, browser):
    web["http://a.test/"] = page("ca", links=["http://b.test/", "/1"])
    web.other = lambda hit: page("ca" if hit.host == "a.test" else "en", hit.url, [f"/{len(web.hits)}"])
    tab = app.start().sign_in(browser)
    tab.get_by_role("link", name="Collect text in a language").click()
    for label, text in {
        "Sites": "a.test",
        "Languages": "Catlan",
        "end in": "test",
        "Seconds": "0.2",
        "e-mail": "desk@paper.example",
    }.items():
        tab.get_by_label(label).first.fill(text)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("The list of languages.*Catlan"))
    tab.get_by_label("Languages").first.fill("Catalan")
    press(tab, "Edit its configuration as text")
    config = tab.get_by_label("Configuration").input_value()
    tab.get_by_label("Configuration").fill(f"{config}scout_steps: soon")
    send(tab)
    expect(tab.get_by_role("alert")).to_contain_text("line 8: scout_steps")
    tab.get_by_label("Configuration").fill(f"{config}scout_steps: 3")
    send(tab)
    expect(tab.get_by_role("row", name="b.test")).to_contain_text("no wanted language in 3 pages")
    shows(tab, "Words by language")
    expect(tab.get_by_role("img", name="requests over time")).to_be_visible()

    press(tab, "Pause")
    is_in(tab, "paused")
    press(tab, "Resume")
    is_in(tab, "running")
    web.wait_for(len(web.hits) + 2)
    press(tab, "Stop")
    is_in(tab, "stopped")
    tab.get_by_label("Leave duplicates out").check()
    assert json.loads(downloaded(tab, "JSON Lines").splitlines()[0])["url"] == "http://a.test/"
    assert any("drop_duplicates=true" in url for url in tab.asked)

    tab.get_by_label("A URL").fill("http://b.test/")
    tab.keyboard.press("Enter")
    shows(tab, "It was reached from http://a.test/")
    tab.go_back()
    for name in ("a.test", "http://a.test/"):
        press(tab, name)
    expect(tab.frame_locator("iframe").locator("p")).to_contain_text(page("ca")[3:40])


def test_a_page_claims_no_state_that_it_cannot_know(web, app, browser):
    web.other = lambda hit: reply("", 429, headers=["Retry-After: 7200"])
    app.start()("runs", scrape_of("http://a.test/"), 201)
    tab, banner = app.sign_in(browser), browser.locator("#connection")
    tab.goto(f"{app.url}/runs/1")
    is_in(tab, "running")
    app("runs/1/stop", {})
    tab.route("**/api/runs/1/pause", lambda route: route.abort())
    tab.evaluate("document.querySelector('[data-api$=pause]')?.requestSubmit()")
    is_in(tab, "stopped")

    press(tab, "Run again")
    is_in(tab, "running")
    os.killpg(app.process.pid, signal.SIGKILL)
    expect(banner).to_contain_text("The server does not answer")
    is_in(tab, "unknown")
    app.process.wait()
    app.start("--port", app.url.rpartition(":")[2])
    is_in(tab, "running")
    expect(banner).to_be_empty()

    other = tab.context.new_page()
    other.on("dialog", lambda dialog: tab.questions.append(dialog.message) or dialog.accept())
    other.goto(f"{app.url}/tokens")
    press(other, "Revoke")
    expect(other.get_by_label("Your token")).to_be_visible()
    assert "This is the last token that may make changes" in tab.questions[0]
    expect(banner).to_contain_text("You are signed out")
    is_in(tab, "unknown")


def test_a_value_leads_to_its_page_and_on_to_the_workbench(web, app, browser):
    web["http://a.test/"] = "<h1>Moths &lt;i></h1><p class=by>Ib Quax</p><a href=/more>More</a><p>1999</p>"
    web["http://a.test/more"] = "<h2>Wings</h2>"
    found = definition(title={"css": "h1"}, part={"css": "h2", "follow": "more"})
    scrape(["http://a.test/"], found | {"followables": {"more": {"css": "a", "attribute": "href"}}})
    tab, hits = app.start().sign_in(browser), len(web.hits)
    press(tab, "title, part from a.test", "Wings")
    expect(marked(tab)).to_have_text("Wings")
    expect(tab.locator("h1")).to_have_text("http://a.test/more")
    tab.go_back()
    for name in ("Moths <i>", "Open in the workbench"):
        press(tab, name)
    values, editor = tab.locator("#values"), tab.locator("textarea")
    expect(values).to_contain_text("Moths <i>")

    tab.frame_locator("iframe").get_by_text("Ib Quax").click()
    tab.get_by_role("button", name="css: p.by").click()
    expect(values).to_contain_text("Ib Quax")
    tab.get_by_label("Text on the page").fill("1999")
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="selector: /html/body/p[2]").press("Enter")
    expect(values).to_contain_text("1999")
    text = editor.input_value()
    editor.fill(text.replace('"h1"', '"h1["'))
    expect(values).not_to_contain_text("Moths")
    editor.fill("{")
    expect(values.get_by_role("alert")).to_contain_text("line 1")
    editor.fill(text)
    tab.get_by_label("Name", exact=True).fill("Moths")
    press(tab, "Save as a definition")
    shows(tab, "Version 2")
    assert list(app("definitions/Moths")["order"]["definitions"]["elements"]) == [
        "title",
        "part",
        "value1",
        "value2",
    ]
    assert len(web.hits) == hits


def test_the_workbench_reads_a_regions_page_by_its_labels(web, app, browser):
    Jail(web, 1)
    ingest()
    tab, hits = app.start().sign_in(browser), len(web.hits)
    for name in ("Evidence", "the workbench", f"{URL}person/1"):
        press(tab, name)
    expect(tab.locator("#values")).to_contain_text("person.full_nameBracloton, Clona")
    editor = tab.get_by_label("vendors/roster.yaml")
    editor.fill(editor.input_value().replace("label: Bail", "label: Bale"))
    expect(tab.locator("#values .warn", has_text="Bail")).to_be_visible()
    tab.frame_locator("iframe").get_by_text("$1,000").click()
    expect(tab.locator("#picked button").first).to_contain_text("label: Bail")
    assert len(web.hits) == hits


def test_a_scrape_is_scheduled_and_a_token_is_given_out(web, app, browser):
    tab = app.start().sign_in(browser)
    app("schedules", {"name": "News", "order": {"job": "archive", "spec": HOME}}, 201)
    tab.get_by_role("link", name="Read a list of pages").click()
    tab.get_by_role("textbox", name="Pages").fill("www.a.test")
    tab.get_by_role("textbox", name="Name").fill("News")
    press(tab, "Save and schedule", "Save the schedule")
    shows(tab, "It starts the newest version of News")
    assert tab.questions == [
        "A schedule named News exists already, and starts a run of the job archive. Replace that schedule?"
    ]
    tab.get_by_label("Name").fill("Ib's list, #2?")
    tab.get_by_label("Time zone").fill("Asia/Tokyo")
    press(tab, "Save the changes")
    shows(tab, re.compile(r"at 21:00, next on \w+ [\d-]+ 21:00 \(Asia/Tokyo\)"))
    press(tab, "News", "Edit")
    tab.get_by_role("textbox", name="Pages").fill("www.b.test")
    send(tab)
    shows(tab, "Version 2")
    assert app("schedules")[0]["order"]["urls"] == "www.b.test"
    press(tab, "Ib's list, #2?", "Remove")
    shows(tab, "Nothing is scheduled")

    press(tab, "Access")
    tab.get_by_label("Whom or what").fill("the desk")
    tab.get_by_label("It may only read").check()
    press(tab, "Make a token")
    expect(shown := tab.get_by_label("The new sign-in link")).to_be_visible()
    link = shown.input_value()
    press(tab, "Sign out")
    tab.goto(f"{app.url}/runs")
    tab.get_by_label("Your token").fill(link)
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("Runs")
    assert tab.get_by_role("link", name="Start something new").count() == 0
    for path in ("tokens", "runs/new", "drafts/new", "definitions/News/schedule"):
        assert tab.goto(f"{app.url}/{path}").status == 403
        expect(tab.locator("h1")).to_have_text("You may only read")


def test_an_archived_page_cannot_act_on_the_app(web, app, browser):
    app.start()
    web[HOME] = f"""<h1>Bait</h1><img src="{app.url}/api/tokens" onerror="document.title = 'ran'">
        <script>fetch("/api/tokens", {{method: "POST", body: '{{"name": "x"}}'}})</script>
        <form method=post action="{app.url}/signout"><button>Go</button></form>"""
    archive = app.run({"job": "archive", "spec": f"headless=false\nHome: {HOME}"})["archive"]
    capture = app(f"why?url={HOME}")[0]["tries"][0]["capture"]
    tab = app.sign_in(browser)
    for path in (f"/archives/{archive}/", f"/web/2030/{HOME}", f"/evidence/{capture}/page"):
        tab.goto(app.url + path)
        if "archives" in path:
            press(tab, "Home")
        expect(tab.locator("h1")).to_have_text("Bait")
        press(tab, "Go")
        assert tab.title() != "ran"
    assert not [url for url in tab.asked if url.endswith(("/api/tokens", "/signout")) and "/web/" not in url]
    assert len(app("tokens")) == 1


def test_the_demo_ends_in_the_app_and_every_page_fits_a_phone(cli, browser):
    server = cli.start("demo", "--app", "--port", 0, stdout=subprocess.PIPE)
    link = next(line for line in server.stdout if line.startswith("Sign in at")).split()[-1]
    base, errors = link.partition("/signin")[0], []
    browser.on("pageerror", lambda error: errors.append(error))
    browser.set_viewport_size({"width": 360, "height": 700})
    browser.goto(link)
    shows(browser, "Windfall, a planner for orchards")
    waiting, seen = [browser.url], set()
    while waiting:
        assert browser.goto(url := waiting.pop()).status == 200, url
        assert browser.evaluate("document.documentElement.scrollWidth") <= 360, url
        assert browser.locator(".stack").evaluate_all(
            "all => all.every(one => one.scrollWidth <= one.clientWidth)"
        ), url
        for found in browser.eval_on_selector_all(
            "a[href]:not([download], .skip)", "all => all.map(a => a.href)"
        ):
            kind = re.sub(r"[\w-]{14,}|(?<=url=).*|(?<=sort=).*|\?value=.*", "", found)
            if (
                found.startswith(base)
                and kind not in seen
                and not re.search(r"\.(wacz|txt|json)$|/files/", found)
            ):
                seen.add(kind)
                waiting.append(found)
    assert {
        f"{base}/{path}" for path in ("records/", "evidence/", "diff/", "workbench?capture=", "runs/8")
    } <= seen
    assert errors == []
    assert all(url.startswith((base, "data:")) for url in browser.asked)
