from pathlib import Path
from urllib.parse import parse_qs

import pytest
from fakeweb import pdf, redirect, reply
from scraping import LINKS, definition, records, scrape

from gleanery.model.errors import InputError

SITE, SECRET = "http://club.test/", "k7&Qz 91-xW4é"
URLS = [f"{SITE}a", f"{SITE}b"]
LOGIN = {"url": f"{SITE}login", "fill": {"user": "ann", "pw": {"env": "CLUB_PASSWORD"}}}
CLUB = definition("club") | {"login": LOGIN}
FORM = """<meta charset=utf-8><form><input name=q></form><h1>Sign in</h1><form method=post action=/session>
    <input type=hidden name=token value=t><input name=user><input type=password name=pw></form>"""


@pytest.fixture
def sessions(web, monkeypatch):
    """Serve a site for members, and return the cookies of its open sessions."""
    monkeypatch.setenv("CLUB_PASSWORD", SECRET)
    opened = []

    def sign_in(hit):
        if parse_qs(hit.body.decode()) != {"token": ["t"], "user": ["ann"], "pw": [SECRET]}:
            return reply(FORM)
        opened.append(f"id={len(web.hits)}")
        return redirect("/home", f"Set-Cookie: {opened[-1]}")

    def page(hit):
        is_member = hit.headers.get("cookie") in opened
        return reply(f"<h1>Members</h1>{SECRET}") if is_member else redirect("/login?then=here")

    web[f"{SITE}login"] = web[f"{SITE}login?then=here"] = reply(FORM)
    web[f"{SITE}session"] = sign_in
    for url in (*URLS, f"{SITE}home"):
        web[url] = page
    return opened


def outcomes(found=CLUB, **options):
    results = scrape(URLS, found, **options).values()
    return [result.errors or result.values["title"] for result in results]


def test_a_failed_sign_in_fails_every_url_and_a_good_one_serves_them_all(web, sessions, monkeypatch):
    monkeypatch.setenv("CLUB_PASSWORD", "not-it-4711-x")
    reason = (
        f"signing in at {SITE}login failed: the site shows its form again. Check the name and the password"
    )
    assert outcomes(env=["CLUB_PASSWORD"]) == [[reason]] * 2

    monkeypatch.setenv("CLUB_PASSWORD", SECRET)
    replies = iter([reply("", 503), reply(FORM)])
    web[f"{SITE}login"] = lambda hit: next(replies)
    assert outcomes(env=["CLUB_PASSWORD"]) == [["Members"]] * 2
    assert outcomes(env=["CLUB_PASSWORD"]) == [["Members"]] * 2
    assert len(sessions) == 1
    kept = [block for _, block in records()] + [
        p.read_bytes() for p in Path("output").rglob("*") if p.is_file()
    ]
    assert not any(b"91-xW4" in data for data in kept)


def test_a_session_that_ends_fails_its_pages_until_the_next_command(web, sessions):
    web[URLS[0]] = lambda hit: sessions.clear() or reply("<h1>Members</h1>")
    assert outcomes(env=["CLUB_PASSWORD"]) == [["Members"], ["the site asks to sign in again"]]
    assert outcomes(env=["CLUB_PASSWORD"]) == [["Members"]] * 2


def test_a_definition_gets_only_a_named_variable_and_only_for_a_listed_site(web, sessions):
    with pytest.raises(InputError, match="add --env CLUB_PASSWORD"):
        outcomes()
    elsewhere = CLUB | {"login": LOGIN | {"url": "http://other.test/login"}}
    assert "needs a URL of that site" in outcomes(elsewhere, env=["CLUB_PASSWORD"])[0][0]
    web[f"{SITE}login"] = reply(FORM.replace("/session", "http://other.test/session"))
    assert "goes to http://other.test" in outcomes(env=["CLUB_PASSWORD"])[0][0]
    assert not any(hit.body for hit in web.hits)


def test_new_cookies_or_headers_fetch_again_and_the_same_ones_do_not(web, sessions):
    sessions.append("id=7")
    Path("cookies.txt").write_text("club.test\tFALSE\t/\tFALSE\t0\tid\t6\n")
    assert outcomes(definition(), cookies="cookies.txt") == [["Sign in"]] * 2
    assert outcomes(definition(), headers=["Cookie: id=7"]) == [["Members"]] * 2
    sessions.clear()
    assert outcomes(definition(), headers=["Cookie: id=7"]) == [["Members"]] * 2


def test_a_download_is_followed_through_pages_that_only_lead_to_it(web):
    web[SITE] = reply("<a href=/wait>PDF</a>")
    web[f"{SITE}wait"] = reply("<meta http-equiv=refresh content='10; url=header'>One moment")
    web[f"{SITE}header"] = reply("", headers=["Refresh: 0; url=/script"])
    web[f"{SITE}script"] = reply("<script>location.href = '/7.pdf'</script>")
    web[f"{SITE}7.pdf"] = pdf("seven")
    result = scrape(SITE, definition(pdf=LINKS))[SITE]
    assert Path("output", result.folder, "7.pdf").read_bytes().endswith(b"seven")
