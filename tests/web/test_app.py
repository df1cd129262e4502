"""Each area of the web app, in Chromium."""

import json
import re
import subprocess
from urllib.parse import quote

import pytest
from archiving import HOME, rich_site
from crawling import page
from fakeweb import reply
from ingesting import URL, Jail, ingest, table
from ingesting import start as one_page
from scraping import definition, scrape

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=120_000)


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).or_(
        tab.get_by_role("link", name=name, exact=True)
    ).first.click()


def shows(tab, text):
    expect(tab.locator("main")).to_contain_text(text)


def is_in(tab, state):
    expect(tab.get_by_role("status")).to_have_text(state)


def test_a_librarian_archives_cites_and_publishes(web, app, browser):
    rich_site(web)
    tab = app.start().sign_in(browser)
    shows(tab, "Nothing is archived yet")
    tab.get_by_label("A URL, or a spec").fill(HOME)
    press(tab, "Suggest a spec from this URL")
    expect(tab.get_by_label("A URL, or a spec")).to_have_value(re.compile("title=Tool"))
    tab.get_by_label("A URL, or a spec").fill(spec := f"title=A <b>tool\nHome: {HOME}\nNews: {HOME}news")
    web[f"{HOME}news"] = "<p>Version 1"
    tab.keyboard.press("Control+Enter")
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
    expect(tab.get_by_label("A URL, or a spec")).to_have_value(f"{spec}\n")
    for name in ("Archive it", "Open the report", "What changed?"):
        press(tab, name)
    expect(tab.locator("ins")).to_have_text("+ Version 2")

    old, runs = app("archives")[-1], len(app("runs"))
    tab.goto(f"{app.url}/?spec={quote(spec)}&time={old['timestamp']}")
    assert tab.url == first
    tab.goto(f"{app.url}/?spec={quote('http://other.test/')}&time=2017")
    expect(tab.get_by_label("A URL, or a spec")).to_have_value("@2017\nhttp://other.test/")
    assert len(app("runs")) == runs

    tab.goto(first)
    press(tab, "Publish")
    expect(tab.get_by_role("button", name="Withdraw")).to_be_visible()
    press(tab, "Sign out")
    tab.goto(first)
    press(tab, "Home")
    expect(tab.locator("h1")).to_have_css("color", "rgb(0, 128, 0)")


def test_a_crawl_is_started_steered_and_explained(web, app, browser):
    web["http://a.test/"] = page("ca", links=["http://b.test/", "/1"])
    web.other = lambda hit: page("ca" if hit.host == "a.test" else "en", hit.url, [f"/{len(web.hits)}"])
    tab = app.start().sign_in(browser)
    for name in ("Runs", "New crawl"):
        press(tab, name)
    config = "user_agent: owlbot/1.0\nlangs_of_interest: [ca]\nseed_urls: [http://a.test/]\nscout_steps: 3\n"
    tab.get_by_label("Configuration").fill(f"{config}crawl_delay: soon")
    press(tab, "Start the crawl")
    expect(tab.get_by_role("alert")).to_contain_text("line 5: crawl_delay")
    tab.get_by_label("Configuration").fill(f"{config}crawl_delay: 0.2\naccepted_tlds: [test]")
    press(tab, "Start the crawl")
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
    with tab.expect_download() as download:
        press(tab, "JSON Lines")
    assert json.loads(download.value.path().read_text().splitlines()[0])["url"] == "http://a.test/"

    tab.get_by_label("A URL").fill("http://b.test/")
    tab.keyboard.press("Enter")
    shows(tab, "It was reached from http://a.test/")
    tab.go_back()
    for name in ("a.test", "http://a.test/"):
        press(tab, name)
    expect(tab.frame_locator("iframe").locator("p")).to_contain_text(page("ca")[3:40])


def test_a_newsroom_sees_what_broke_and_settles_a_match(web, app, browser):
    Jail(web, 3, name="east", host="east.test")
    west = Jail(web, 7, name="west", host="west.test")
    one_page(
        "record: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}, age: {column: Age}}"
    )
    web[URL] = table(["Id", "Name", "Age"], *(rows := [[1, "Lum, Ob", 30], [2, "Lum, Ob", 30]]))
    ingest()
    west.broken["/?page=2"] = reply("", 503)
    web[URL] = table(["Id", "Name", "Age"], *rows, ["", "Lum, Ob", 30])
    ingest()
    tab = app.start().sign_in(browser)
    expect(tab.get_by_role("row").nth(1)).to_contain_text(
        re.compile(r"west\s+incomplete.*HTTP 503", re.DOTALL)
    )
    press(tab, "west")
    assert [text[12:] for text in tab.locator("rect title").all_text_contents()] == [
        "complete, 7",
        "incomplete, 5",
    ]
    expect(tab.locator(".bars")).to_contain_text(re.compile(r"person.full_name\s+100%"))
    tab.get_by_label("Words in a record").fill("bracloton")
    tab.keyboard.press("Enter")
    expect(tab.locator("td code")).to_have_count(1)
    tab.locator("td code").click()
    press(tab, "B1")
    expect(tab.frame_locator("iframe").locator("dl")).to_contain_text("$1,000")

    for name in ("Health", "1 held", "It is a new record"):
        press(tab, name)
    shows(tab, "Nothing waits")
    assert len(app("regions/county/records")) == 3


def test_a_value_leads_to_its_page_and_on_to_the_workbench(web, app, browser):
    web["http://a.test/"] = "<h1>Moths &lt;i></h1><p class=by>Ib Quax</p><a href=/more>More</a><p>1999</p>"
    web["http://a.test/more"] = "<h2>Wings</h2>"
    found = definition(title={"css": "h1"}, part={"css": "h2", "follow": "more"})
    scrape(["http://a.test/"], found | {"followables": {"more": {"css": "a", "attribute": "href"}}})
    tab, hits = app.start().sign_in(browser), len(web.hits)
    for name in ("1 scrape", "Wings"):
        press(tab, name)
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
    editor.fill(editor.input_value().replace('"h1"', '"h1["'))
    expect(values).not_to_contain_text("Moths")
    editor.fill("{")
    expect(values.get_by_role("alert")).to_contain_text("line 1")
    assert len(web.hits) == hits


def test_the_workbench_reads_a_regions_page_by_its_labels(web, app, browser):
    Jail(web, 1)
    ingest()
    tab, hits = app.start().sign_in(browser), len(web.hits)
    for name in ("Workbench", f"{URL}person/1"):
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
    for name in ("Runs", "New scrape"):
        press(tab, name)
    tab.get_by_label("URLs or DOIs").fill("http://a.test/")
    tab.get_by_text("Repeat it on a schedule").click()
    tab.get_by_label("Name", exact=True).fill("Ib's list, #2?")
    tab.get_by_label("Every so many days").fill("7")
    press(tab, "Save the schedule")
    shows(tab, "Every 7 days at 21:00")
    press(tab, "Remove")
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
    assert tab.get_by_role("link", name="New scrape").count() == 0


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
        for found in browser.eval_on_selector_all(
            "a[href]:not([download], .skip)", "all => all.map(a => a.href)"
        ):
            kind = re.sub(r"[\w-]{14,}|(?<=url=).*", "", found)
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
