"""An archive's versions in the app and its API: comparing, publishing, moving and removing them."""

import re

from archiving import HOME, archive
from browsing import expect


def test_versions_are_compared_moved_and_removed_in_the_app(web, app, browser):
    ids = []
    for word in ("Old", "New"):
        web[HOME] = "<title>Home</title>" + "".join(f"<p>{word} {number}" for number in range(150))
        ids.append(archive(HOME, into="<b>tool").id)
    tab = app.start().sign_in(browser)
    app(f"archives/{ids[0]}", {"published": True})
    tab.goto(f"{app.url}/archives")
    expect(tab.get_by_role("row", name="<b>tool")).to_contain_text("published: version 1")

    tab.goto(f"{app.url}/diff/{ids[1]}")
    tab.get_by_text("260 more lines").click()
    expect(tab.get_by_text("+ New 149")).to_be_visible()
    tab.get_by_role("link", name="Old copy").click()
    expect(tab.get_by_text("Old 149")).to_be_visible()

    web[f"{HOME}other"] = "Other"
    tab.goto(f"{app.url}/archives?again={ids[1]}")
    tab.get_by_role("textbox", name="Pages").first.fill(f"{HOME}other")
    tab.get_by_role("button", name="Start").click()
    tab.get_by_role("link", name="Open the report").click()
    expect(tab.locator("main")).to_contain_text("In the archive <b>tool: that archive was asked for by name.")
    tab.get_by_role("link", name="Move or remove").click()
    tab.get_by_role("button", name="Move…", exact=True).click()
    tab.get_by_role("button", name="Yes, move it").click()
    expect(tab.locator("main")).to_contain_text("In the archive home: it was moved there.")

    tab.goto(f"{app.url}/versions/{ids[0]}")
    tab.get_by_role("button", name="Remove…").click()
    expect(tab.get_by_role("alert")).to_contain_text("is published. Links to it will break.")
    assert len(app("archives")) == 3
    tab.get_by_role("button", name="Yes, remove it").click()
    expect(tab.get_by_role("row", name="<b>tool")).to_contain_text("private")
    assert [(one["name"], one["number"]) for one in app("archives")] == [
        ("home", 1),
        ("<b>tool", 1),
    ]
    assert app("runs/1")["archive"] is None


def test_a_withdrawal_ends_tickets_and_the_api_guards_a_removal(web, app):
    web[HOME] = "<p>Words"
    first, second = archive(HOME).id, archive(HOME).id
    cookie = app.start().send("GET", f"/signin?token={app.token}").headers["Set-Cookie"].partition(";")[0]
    pages = [
        f"/archives/{one}/" + re.search(r"files/[^\"]+\.html", app.send("GET", f"/archives/{one}/").text)[0]
        for one in (first, second)
    ]
    paths = [*pages, f"/timemap/link/{HOME}"]

    def tickets():
        return [app.send("GET", path, token="", cookie=cookie).headers["Location"] for path in paths]

    def statuses(targets):
        return [app.send("GET", target, token="").status for target in targets]

    old = tickets()
    app(f"archives/{first}", {"published": True})
    assert statuses(old) == [200, 200, 200]
    assert "add force=true" in app(f"archives/{first}", method="DELETE", status=422)["error"]
    assert app(f"archives/{first}?dry_run=true", method="DELETE")["warnings"]
    app(f"archives/{first}", {"published": False})
    assert (statuses(old), statuses(paths), statuses(tickets())) == ([307, 200, 307], [401] * 3, [200] * 3)

    reader = app("tokens", {"name": "reader", "read_only": True}, 201)["token"]
    app(f"archives/{first}", method="DELETE", token=reader, status=403)
    app("archives/%20", method="DELETE", status=422)
    assert app(f"archives/{second}/move", {"into": "New", "dry_run": True})["name"] == "tool.test"
    assert app(f"archives/{second}/move", {"into": "New"})["name"] == "New"
    old = tickets()
    app(f"archives/{first}", method="DELETE")
    assert statuses(old) == [404, 200, 200]
