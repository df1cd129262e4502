"""Registers in Chromium: making one by clicking, reading its records, and settling its doubts."""

import re

from browsing import downloaded_rows, expect, grid, is_in, marked, press, shows
from fakeweb import reply
from ingesting import URL, Jail, ingest, table
from ingesting import start as one_page

PERMITS = [["P-9", "O'BRIEN, Una", "$900"], ["P-10", "Núñez, Ib", "$1,200"], ["P-11", "Quax, Ob", "$85"]]


def test_a_register_is_made_by_clicking_and_its_records_are_searched(web, app, browser):
    def publish(permits):
        rows = ([f"<a href=/{number}>{number}</a>", *rest] for number, *rest in permits)
        web["http://town.test/"] = f"<h1>Permits</h1>{table(['Permit', 'Holder', 'Fee'], *rows)}"

    publish(PERMITS)
    web.other = lambda hit: f"<dl><dt>Street<dd>{hit.path[3:]} Quay Road<dt>Use<dd>Stall</dl>"
    tab = app.start("--contact", "desk@paper.example").sign_in(browser)
    tab.get_by_role("link", name="Follow a public register").click()
    tab.get_by_label("The address of the list").fill("town.test")
    tab.get_by_text("More options").click()
    tab.get_by_label("Requests a minute").fill("600000")
    press(tab, "Show the records")
    expect(tab.get_by_label("Permit identifies a record")).to_be_checked()
    tab.get_by_label("Fee is private").check()
    expect(tab.locator("#text")).to_have_value(re.compile("private: true"))
    tab.get_by_label("Fee is private").uncheck()
    expect(tab.locator("#text")).not_to_have_value(re.compile("private: true"))
    press(tab, "The page of one record")
    tab.frame_locator("iframe").get_by_text("Quay Road").click()
    tab.get_by_label("Holder is private").check()
    expect(tab.locator(".grid")).to_contain_text("11 Quay Road")
    expect(tab.locator("#text")).to_have_value(re.compile("private: true"))
    previewed = grid(tab)
    tab.get_by_label("Name", exact=True).fill("Town permits")
    press(tab, "Save and get all records", "See the records")
    titles, *rows = downloaded_rows(tab)
    assert titles[:5] == ["Permit", "Holder", "Fee", "Street", "On the site"]
    assert sorted(row[:4] for row in rows) == sorted(previewed)

    publish([["P-9", "O'BRIEN, Oona", "$950"], *PERMITS[1:]])
    press(tab, "Run now")
    is_in(tab, "done")
    press(tab, "town-permits")
    expect(tab.get_by_role("row", name="O'BRIEN")).to_contain_text(re.compile(r"Fee: from \$900 to \$950"))
    press(tab, "Records", "Fee")
    expect(tab.locator("[aria-sort=ascending]")).to_contain_text("Fee")
    assert [row[-2] for row in grid(tab)] == ["$85", "$950", "$1,200"]
    tab.get_by_label("Filter by Holder").fill("nunez")
    tab.keyboard.press("Enter")
    shows(tab, "1 record found")
    assert [row[0] for row in downloaded_rows(tab)[1:]] == ["P-10"]
    press(tab, "Show all")
    tab.get_by_label("Words in a record").fill("obri")
    tab.keyboard.press("Enter")
    shows(tab, "1 record found")
    press(tab, "O'BRIEN, Oona")
    expect(tab).to_have_title("O'BRIEN, Oona · gleanery")
    shows(tab, "The history keeps that it changed, and not what it was")
    assert "Una" not in tab.locator("main").inner_text()
    press(tab, "$950")
    expect(marked(tab)).to_have_text("$950")


def test_a_newsroom_sees_what_broke_and_settles_its_doubts(web, app, browser):
    east, west = Jail(web, 6, name="east", host="east.test"), Jail(web, 7, name="west", host="west.test")
    one_page(
        "record: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}, age: {column: Age}}"
    )
    web[URL] = table(["Id", "Name", "Age"], *(rows := [[1, "Lum, Ob", 30], [2, "Lum, Ob", 30]]))
    ingest()
    east.release(1, 2, 3, 4, 5)
    west.broken["/?page=2"] = reply("", 503)
    web[URL] = table(["Id", "Name", "Age"], *rows, ["", "Lum, Ob", 30])
    ingest()
    tab = app.start().sign_in(browser)
    expect(tab.get_by_role("row", name="west").first).to_contain_text(
        re.compile(r"incomplete.*HTTP 503", re.DOTALL)
    )
    press(tab, "Health")
    expect(tab.get_by_role("row", name="west").get_by_role("cell", name="7", exact=True)).to_be_visible()
    press(tab, "west")
    is_in(tab, "incomplete")
    expect(tab.get_by_role("link", name="7 records")).to_be_visible()
    assert [text[12:] for text in tab.locator("rect title").all_text_contents()] == [
        "complete, 7",
        "incomplete, 5",
    ]
    expect(tab.locator(".bars")).to_contain_text(re.compile(r"Full name\s+100%"))
    press(tab, "Records", "Bracloton, Clona")
    expect(tab.locator("dl").nth(1)).to_contain_text(re.compile(r"Custody status\s*Unknown found in source"))
    press(tab, "1,000.00")
    expect(marked(tab)).to_have_text("$1,000")

    press(tab, "Start", "east", "Dismiss it")
    is_in(tab, "dismissed")
    assert [(one["region"], one["records"]) for one in app("attention")["regions"]] == [("west", 7)]
    assert app("runs/2")["nights"][1]["state"] == "dismissed"
    press(tab, "Undo the dismissal")
    is_in(tab, "doubtful")

    press(tab, "Health", "1 held")
    shows(tab, "It is held because it shows too little")
    expect(tab.locator(".differs").first).to_contain_text(re.compile(r"Person ID differs\s*not given\s*[12]"))
    press(tab, "No, it is a new record")
    shows(tab, "Nothing waits")
    assert tab.questions == ["Keep “Lum, Ob” as a record of its own? You can undo this."]
    assert len(app("regions/county/records")) == 3
    press(tab, "Undo")
    shows(tab, "It is held because")
