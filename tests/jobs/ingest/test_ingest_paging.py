"""How a definition gets from page to page."""

import itertools
import json
import string
import time

import pytest
from fakeweb import in_turn, redirect, reply, text
from ingesting import SETTINGS, URL, charges, night, people, pick, region, sent, start, table, write

ROWS = "record: {each: {rows: Id}, person_id: {column: Id}}"
CONTROLS = """<form action=/lookup method=POST><input type=checkbox name=held checked>
<input name=surname><select name=wing><option>Old Block<option value=ax>Annex</select>
<input disabled name=clerk value=none><input name=freed type=checkbox>
<button name=act value=seek>Look up</button><input type=image name=lens src=lens.gif>
<input name=undo type=submit value="Start over"></form>"""


def listing(*ids):
    return table(["Id"], *([one] for one in ids))


def ids():
    return pick(people(), "person_id")


def search(follow, results=""):
    region(
        f"pages:\n  start: {{url: '{URL}', follow: {{results: {follow}}}}}\n  results:\n    {ROWS}\n{results}"
    )


@pytest.mark.parametrize(
    ("follow", "body"),
    [
        ("{click: //button, fill: {surname: Lum}}", "held=on&surname=Lum&wing=Old+Block&act=seek"),
        (
            "{click: \"//input[@name='lens']\", fill: {surname: Lum}}",
            "held=on&surname=Lum&wing=Old+Block&lens.x=0&lens.y=0",
        ),
        (
            "{click: //form, fill: {wing: annex, freed: true, held: false}}",
            "surname=&wing=ax&freed=on&act=seek",
        ),
    ],
)
def test_a_form_is_submitted_as_a_browser_would(web, follow, body):
    web[URL], web[f"{URL}lookup"] = CONTROLS, listing(1)
    search(follow)
    assert ids() == ["1"]
    assert (web.hits[-1].method, web.hits[-1].body.decode()) == ("POST", body)


def test_a_get_form_replaces_the_query_and_uses_the_pages_encoding(web):
    web[URL] = redirect("/roll?from=menu&sheet=4")
    form = '<form action=""><input name=sheet value=5 type=hidden><input name=q value="é"></form>'
    web[f"{URL}roll?from=menu&sheet=4"] = reply(form.encode("cp1252"), kind="text/html; charset=iso-8859-1")
    web[f"{URL}roll?sheet=5&q=%E9"] = listing(1)
    search("//form")
    assert ids() == ["1"]


def test_postbacks_carry_each_pages_state_also_through_partial_updates(web):
    def link(page):
        return f'<a href="javascript:__doPostBack(&#39;body$gvHeld&#39;,&#39;Page${page}&#39;)">Next</a>'

    def form(state, content):
        return f"""<form action=. method=post><input name=__VIEWSTATE type=hidden value="{state}">
            <input name=__EVENTTARGET type=hidden><input name=__EVENTARGUMENT type=hidden>
            {content}<input name=btnShow type=submit value=Show></form>"""

    panel = listing("12|B") + link(4)
    replies = {
        None: form("/wEP+Dw==", listing("10") + link(2)),
        "/wEP+Dw==": form("second", listing("11") + link(3)),
        "second": text(f"{len(panel)}|updatePanel|pnlHeld|{panel}|5|hiddenField|__VIEWSTATE|third|"),
        "third": form("fourth", listing("13")),
    }
    web[URL] = lambda hit: replies.get(sent(hit).get("__VIEWSTATE"), reply("", 500))
    start(f"next: //a\n{ROWS}")
    assert ids() == ["10", "11", "12|B", "13"]
    assert web.hits[2].body.split(b"&") == [
        b"__VIEWSTATE=%2FwEP%2BDw%3D%3D",
        b"__EVENTTARGET=body%24gvHeld",
        b"__EVENTARGUMENT=Page%242",
    ]


@pytest.mark.parametrize("last", [[64, 65], []])
def test_an_offset_advances_by_the_rows_that_came(web, last):
    rows = {"0": [61, 62, 63], "3": last}
    web.other = lambda hit: json.dumps({"hits": [{"ref": n} for n in rows[sent(hit)["skip"]]], "found": 5})
    start("""
        query: {take: 50, skip: "{$offset}"}
        total: found
        next: {offset: hits}
        record: {each: hits, person_id: ref}
    """)
    found, records = night("complete" if last else "incomplete")
    assert web.paths() == ["/?take=50&skip=0", "/?take=50&skip=3"]
    assert len(records) == 3 + len(last)
    assert found.reasons == (() if last else ("saw 3 of the 5 person records that the site counts",))


def test_a_last_page_that_repeats_ends_the_paging(web, cli):
    sheets = [["71", "72"], ["73", "74"], ["75"]]

    def page(hit):
        number = int(sent(hit).get("sheet", 0))
        return listing(*sheets[min(number, 2)]) + f"<a rel=next href='?sheet={number + 1}'>more</a>"

    web.other = page
    start(f"next: //a[@rel = 'next']\n{ROWS}")
    assert ids() == ["71", "72", "73", "74", "75"]
    assert web.paths() == ["/", "/?sheet=1", "/?sheet=2", "/?sheet=3"]
    assert "page repeated" in cli("why", "output", f"{URL}?sheet=3").stdout


@pytest.mark.parametrize("lost_at", [1, 3])
def test_paging_that_falls_back_to_its_first_page_closes_nothing(web, lost_at):
    sheets, lost = [range(20), [20], [21], [22]], []

    def page(hit):
        number = int(sent(hit).get("sheet", 0))
        number *= number not in lost
        return listing(*sheets[number]) + f"<a href='?sheet={number + 1}&n={len(web.hits)}'>more</a>" * (
            number < 3
        )

    web.other = page
    start(f"next: //a\n{ROWS}")
    assert len(ids()) == 23
    lost.append(lost_at)
    found, records = night("incomplete")
    assert ("may have lost its place" in found.reasons[0], pick(records, "gone")) == (True, [None] * 23)


@pytest.mark.parametrize("told", ["total: //b", "expired: false()"])
def test_paging_may_wrap_around_where_the_definition_can_tell(web, told):
    def page(hit):
        number = int(sent(hit).get("sheet", 0))
        return f"<b>2</b>{listing(number % 2)}<a href='?sheet={number + 1}'>more</a>"

    web.other = page
    start(f"{told}\nnext: //a\n{ROWS}")
    assert ids() == ["0", "1"]


NAMES = ["AB", "ABA", "ABB", "ABC", "AC", "B", "CA", "CB"]
CAPPED = """
    vars: {prefix: ""}
    pages:
      start:
        url: http://jail.test/
        query: {last: "{$prefix}"}
        capped: count(//td) >= 3
        narrow: {each: {range: A-C}, let: {prefix: {value: "{$prefix}{.}"}}}
        record: {each: {rows: Id}, person_id: {column: Id}}
"""


def test_a_capped_search_is_narrowed(web):
    web.other = lambda hit: listing(*[name for name in NAMES if name.startswith(sent(hit)["last"])][:3])
    region(CAPPED)
    assert ids() == NAMES
    assert len(web.paths()) == 10


@pytest.mark.parametrize("names", [["A1", "A2", "A3", "A4"], None], ids=["one surname", "search ignored"])
def test_a_cap_that_cannot_be_narrowed_leaves_the_night_incomplete(web, names):
    web.other = lambda hit: listing(
        *[n for n in names or NAMES if not names or n.startswith(sent(hit)["last"])][:3]
    )
    region(CAPPED)
    assert "cut" in " ".join(night("incomplete")[0].reasons)
    assert len(web.paths()) < 100


def test_searches_fan_out_over_letters_options_and_name_lists(web):
    web[URL] = "<form action=/s><input name=q></form><select><option>x<option>y</select>"
    web.other = lambda hit: listing(sent(hit)["q"])
    write("names.csv", '\ufeffLast,First\r\nO\'Lum & Co,Ob\r\n\r\n"Zed, Jr",Tu\r\n')
    write("names.txt", "Surname\nQuax\n")
    each = {"{range: A-Z}": ".", "{range: 08..10}": ".", "//option": ".", "{list: names.txt}": "."}
    each["{list: names.csv}"] = "Last"
    ways = (f"{{each: {found}, click: //form, fill: {{q: '{{{word}}}'}}}}" for found, word in each.items())
    search(f"[{', '.join(ways)}]")
    assert set(ids()) == {
        *string.ascii_uppercase,
        "08",
        "09",
        "10",
        "x",
        "y",
        "Quax",
        "O'Lum & Co",
        "Zed, Jr",
    }


def test_tokens_cookies_and_values_are_carried_and_stay_text(web):
    web[URL] = reply("<script>var key = 'a/b?c';</script>", headers=["Set-Cookie: sid=s1"])
    web[f"{URL}api/a%2Fb%3Fc/list"] = json.dumps([{"no": 'x"&=', "name": "Lum, Ob"}])
    web.other = lambda hit: json.dumps({"charges": ["Theft", "Fraud"]})
    region("""
        pages:
          start:
            url: http://jail.test/
            let: {key: {selector: //script, regex: "'(.*)'"}}
            follow: list
          list:
            url: /api/{$key}/list
            follow: {charges: {each: item, let: {who: .}}}
          charges:
            url: /charges
            query: {_: "{$now}", day: "{date($today, '%m/%d/%Y', -1)}"}
            headers: {X-Key: "{$key}"}
            json: {no: "{$who/no}", page: "{$page}", all: true}
            record:
              person_id: $who/no
              full_name: $who/name
              booking: {charge: {each: charges, name: .}}
    """)
    (person,), hit = people(), web.hits[-1]
    assert json.loads(hit.body) == {"no": 'x"&=', "page": 1, "all": True}
    assert (hit.headers["cookie"], hit.headers["x-key"]) == ("sid=s1", "a/b?c")
    assert int(sent(hit)["_"]) / 1000 == pytest.approx(time.time(), abs=300)
    assert sent(hit)["day"].count("/") == 2
    source = {capture["id"]: capture["url"] for capture in person["captures"]}
    assert source[person["evidence"]["full_name"]].endswith("/list")
    assert source[charges(person)[0]["evidence"]["name"]] == hit.url


def test_an_error_sent_as_200_is_tried_again(web):
    web[URL] = in_turn('{"error": "slow down"}', '{"error": "", "rows": [{"id": 1}]}')
    write("project.yaml", SETTINGS.replace("attempts: 1", "attempts: 2"))
    start("expect: error = ''\nrecord: {each: rows, person_id: id}")
    assert ids() == ["1"]


@pytest.mark.parametrize("life", [4, 0])
def test_an_expired_session_is_started_again_where_it_ended(web, life):
    sessions, left = itertools.count(), {}

    def site(hit):
        if hit.path == "/":
            left[cookie := f"sid={next(sessions)}"] = life
            links = "".join(f"<a href=/p/{n}>{n}</a>" for n in range(10))
            return reply(links, headers=[f"Set-Cookie: {cookie}"])
        left[hit.headers["cookie"]] -= 1
        return listing(hit.path[3:]) if left[hit.headers["cookie"]] >= 0 else "<h1>Session ended</h1>"

    web.other = site
    search("//a", "expired: //h1[. = 'Session ended']")
    found, records = night("complete" if life else "incomplete")
    assert (len(records), len(left)) == ((10, 3) if life else (0, 3))
    assert len(web.paths()) == (15 if life else 6)
    assert life or "its session expired" in found.reasons[0]


def test_a_site_that_shows_the_last_selection_is_walked_in_order(web):
    chosen = []
    web[URL] = "".join(f"<a href=/pick/{n}>View</a>" for n in range(5))
    web[f"{URL}person"] = lambda hit: listing(chosen[-1])
    web.other = lambda hit: chosen.append(hit.path[-1]) or redirect("/person")
    search("//a")
    assert ids() == list("01234")
