"""Use the web app in Chromium, by the words that its user sees."""

import csv

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)


def press(tab, *names):
    """Click each button or link in turn."""
    for name in names:
        tab.get_by_role("button", name=name, exact=True).or_(
            tab.get_by_role("link", name=name, exact=True)
        ).first.click()


def send(tab):
    """Send the form that has the focus, by the keyboard."""
    tab.wait_for_load_state()
    tab.keyboard.press("Control+Enter")


def shows(tab, text):
    expect(tab.locator("main")).to_contain_text(text)


def is_in(tab, state):
    expect(tab.locator("strong[role=status]")).to_have_text(state)
    tab.wait_for_load_state()


def downloaded(tab, name):
    with tab.expect_download() as download:
        press(tab, name)
    return download.value.path().read_text()


def downloaded_rows(tab, name="CSV"):
    return list(csv.reader(downloaded(tab, name).splitlines(keepends=True)))


def grid(tab):
    """Return the texts of the cells of the page's table, row by row."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return tab.locator(".grid tbody tr").evaluate_all(cells)


def marked(tab):
    """Return the element that the page of evidence has marked, once it is in view."""
    expect(tab.locator("#finding")).to_contain_text("is marked.")
    mark = tab.frame_locator("iframe").locator("[data-gleanery-mark]")
    expect(mark).to_be_in_viewport()
    return mark
