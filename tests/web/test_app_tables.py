"""From a URL to a table that keeps coming, in Chromium."""

import re

from browsing import downloaded_rows, expect, grid, is_in, marked, press, shows
from shop import TITLES, Shop


def headings(tab):
    return tab.locator(".grid th input[data-edit=rename]")


def has_columns(tab, *names):
    expect(tab.locator(".draft")).not_to_have_attribute("aria-busy", "true")
    expect(headings(tab)).to_have_count(len(names))
    for heading, name in zip(headings(tab).all(), names, strict=True):
        expect(heading).to_have_attribute("value", name)


def test_a_table_is_made_by_clicking_scheduled_and_mended(web, app, browser):
    shop, tab = Shop(web), app.start().sign_in(browser)
    page = tab.frame_locator("iframe")
    tab.get_by_label("Paste the address").fill("   ")
    tab.keyboard.press("Enter")
    expect(tab.locator("#url:invalid")).to_be_focused()
    press(tab, "More options")
    tab.get_by_label("The address of the page").fill("www.shop.test/books")
    tab.get_by_text("More options").click()
    tab.get_by_label("Requests a minute").fill("600000")
    press(tab, "Show the table")
    has_columns(tab, "title", "price", "link", "pages", "isbn")
    shows(tab, "A run goes on to the next page, http://www.shop.test/books?page=2")
    expect(page.locator(".book").first).to_have_css("border-top-color", "rgb(1, 2, 3)")

    page.get_by_text("Paperback").first.click()
    has_columns(tab, "title", "price", "link", "pages", "isbn", "binding")
    tab.get_by_label("Name of the column link").fill("address")
    tab.keyboard.press("Enter")
    has_columns(tab, "title", "price", "address", "pages", "isbn", "binding")
    press(tab, "Remove pages", "Replace binding", "The page of one row")
    has_columns(tab, "title", "price", "address", "isbn", "binding")
    press(tab, "Replace binding")
    tab.get_by_role("link", name="Skip the page's links").press("Enter")
    tab.keyboard.type("harbour")
    tab.keyboard.press("Enter")
    expect(tab.locator(".grid")).to_contain_text("Harbour Street")
    press(tab, "Undo")
    expect(tab.locator(".grid")).to_contain_text("Paperback")
    previewed = grid(tab)
    assert [row[3] for row in previewed] == ["978-0", "978-1", "978-2", "not fetched yet", "not fetched yet"]

    shop.broken = {"/book/7"}
    tab.get_by_label("Name", exact=True).fill("Ib's books, #2?")
    press(tab, "Save and get all rows")
    is_in(tab, "incomplete")
    shows(tab, "1 of 1 URL failed, wholly or in part")
    titles, *rows = downloaded_rows(tab)
    expect(tab.locator("#download")).to_contain_text("Run 1 is incomplete: 1 URL failed.")
    assert titles == [
        "title",
        "price",
        "address",
        "isbn",
        "binding",
        "page_url",
        "page_date",
        "captures",
        "errors",
    ]
    assert [row[:5] for row in rows[:3]] == previewed[:3]
    assert ([row[0] for row in rows], "404" in rows[7][-1]) == (TITLES, True)
    shop.broken, hits = set(), len(web.hits)
    press(tab, "Retry what failed")
    is_in(tab, "done")
    assert [hit.path for hit in web.hits[hits:]] == ["/robots.txt", "/book/7"]
    press(tab, "978-3")
    expect(marked(tab)).to_have_text("978-3")
    tab.go_back()

    press(tab, "Schedule")
    tab.get_by_label("Every so many days").fill("7")
    press(tab, "Save the schedule")
    shows(tab, "Every 7 days at 21:00")
    shop.price_class = "cost"
    press(tab, "Run now")
    is_in(tab, "broken")
    expect(tab.get_by_role("columnheader", name="price has emptied")).to_be_visible()
    for name in ("Runs", "Definitions", "Schedules", "Health", "Start"):
        press(tab, name)
        expect(tab.get_by_role("row", name="Ib's books").first).to_contain_text(
            re.compile(r"(?=.*broken).*Price is filled on 0% of rows", re.DOTALL)
        )
    press(tab, "Mend it")
    expect(tab.get_by_role("row", name="price")).to_contain_text(
        re.compile(r"£9\.50.*empty.*£9\.50", re.DOTALL)
    )
    press(tab, "Only save it")
    shows(tab, "Version 2: Mended after run 2")
    press(tab, "Schedules", "Run now")
    is_in(tab, "done")
    assert [row[1] for row in grid(tab)[:2]] == ["£9.50", "£10.50"]
    press(tab, "Start")
    expect(tab.get_by_role("heading", name="What do you want to do?")).to_be_visible()
    assert tab.get_by_text("Needs attention").count() == 0
