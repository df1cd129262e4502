import asyncio

import pytest
from fakeweb import in_turn, redirect, reply, text
from scraping import definition, scrape, validate

from gleanery.fetch.browser import Browser
from gleanery.jobs.scrape.actions import parse
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.rendering_note import RenderingNote
from gleanery.model.request import QueuedRequest, Request
from gleanery.model.settings import Settings
from gleanery.page.document import Page

URL = "http://a.test/"
MORE = {"click": {"css": "#more"}, "repeat": True}
LISTING = """<ul><li>0</ul><button id=more>More</button><script>
let n = 0;
const list = document.querySelector("ul");
const add = (item) => list.insertAdjacentHTML("beforeend", `<li style="height: 900px">${item}`);
%s</script>"""
LOADS = """more.onclick = async () => {
  const body = new FormData();
  body.append("at", Date.now() + Math.random());
  const answer = await fetch(`/more/${++n}`, {method: "POST", body});
  if (answer.ok) add(await answer.text());
  if (n == %d) more.remove();
}"""


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    """These pages ask at once for what they need, so a tab need not wait long to see that it is idle."""
    monkeypatch.setattr("gleanery.fetch.rendering.tab._IDLE_SECONDS", 0.03)


def items(*actions):
    return definition(item={"css": "li"}) | {"actions": list(actions)}


def numbers(count):
    return [str(number) for number in range(count)]


def test_a_button_is_pressed_until_it_is_gone_and_again_from_the_archive(web, chromium, cli):
    web[URL] = LISTING % (LOADS % 14)
    web.other = lambda hit: text(hit.path.rpartition("/")[2])
    result = scrape(URL, items(MORE), per_minute=600)[URL]
    assert (result.values["item"], result.errors) == (numbers(15), [])
    assert web.paths() == ["/", *(f"/more/{number}" for number in range(1, 15))]
    assert min(web.gaps("a.test")) >= 0.1
    validate()

    assert scrape(URL, items(MORE), from_warc="output", output="same")[URL].values == result.values
    capped = scrape(URL, items(MORE | {"max": 2}), from_warc="output", output="capped")[URL]
    assert capped.values["item"] == numbers(3)
    assert capped.errors == [
        'action 1 (click #more): it was stopped after 2 times. For more, raise its "max"'
    ]
    assert (
        scrape(URL, items(MORE | {"max": 2}), from_warc="capped", output="still")[URL].errors == capped.errors
    )
    assert len(web.paths()) == 15
    cli("verify", "capped")


def test_a_failed_step_keeps_what_was_loaded_until_it_is_retried(web, chromium):
    web[URL] = LISTING % (LOADS % 2).replace('`/more/${++n}`, {method: "POST", body}', "(++n, '/more')")
    web[f"{URL}more"] = in_turn(text("1"), reply("", 503), text("2"))
    result = scrape(URL, items(MORE), attempts=1)[URL]
    assert result.values["item"] == numbers(2)
    assert "/more, which failed: HTTP 503" in result.errors[0]
    result = scrape(URL, items(MORE))[URL]
    assert (result.values["item"], result.errors) == (numbers(3), [])
    assert web.paths() == ["/", "/more", "/more", "/more"]


def test_a_form_leads_to_another_page_where_the_actions_go_on(web, chromium):
    web[URL] = """<form method=post action=/find target=_blank><input name=q>
        <select name=year><option>Any<option value=26>2026</select><button>Find</button></form>"""
    web[f"{URL}find"] = redirect("/found/", "Set-Cookie: search=7")
    web[f"{URL}found/"] = LISTING % "more.onclick = () => add(location.pathname + document.cookie)"
    found = items(
        {"fill": {"css": "select"}, "value": "2026"},
        {"fill": {"selector": "//input"}, "value": "a&b", "enter": True},
        {"click": {"css": "#more"}},
    ) | {"url": r"a\.test/$"}
    for options in ({}, {"from_warc": "output", "output": "again"}):
        result = scrape(URL, found, **options)[URL]
        assert (result.values["item"], result.errors) == (["0", "/found/search=7"], [])
        assert result.final_url == f"{URL}found/"
    assert [hit.body for hit in web.hits if hit.body] == [b"q=a%26b&year=26"]


def html(markup, url=URL):
    return Capture(url, Head.of_type("text/html"), Body([markup.encode()]), content=markup.encode())


async def act(browser, script, *actions, closes_tabs=False):
    """Render a listing with no engine, and return its items and the shortfall of its actions."""
    source, archive = html(LISTING % script), {}
    queued = QueuedRequest(1, Request(URL).rendering(source.id, parse(list(actions))))

    async def lookup(request):
        return archive.get(request.key(1), request)

    while (rendering := await browser.render(queued, source, lookup)).missing:
        archive |= {part.key(1): html(part.url.rpartition("/")[2], part.url) for part in rendering.missing}
        queued.attempts += 1
        if closes_tabs:
            await browser._close_tabs(keep=0)
    assert rendering.capture.failure is None
    content = b"".join(rendering.capture.body)
    return [item.text for item in Page(content).root.select("li")], RenderingNote.of(content).shortfall


def run_all(*cases, **options):
    """Render the cases side by side in one browser, since each spends most of its time waiting."""

    async def run():
        browser = Browser(Settings())
        try:
            await browser._started()
            return await asyncio.gather(*(act(browser, *case, **options) for case in cases))
        finally:
            await browser.close()

    return asyncio.run(run())


def test_a_repeat_ends_when_the_page_has_no_more(chromium):
    ends = ("more.hidden = true", "more.disabled = true", "more.onclick = null")
    slow = """more.onclick = () => {
        more.disabled = true; setTimeout(() => { add(++n); more.disabled = n == 2 }, 3000) }"""
    watcher = "new IntersectionObserver(([end]) => end.isIntersecting && n < 2 && add(++n)).observe(more)"
    results = run_all(
        *((f"more.onclick = () => {{ add(++n); if (n == 2) {end} }}", MORE) for end in ends),
        (slow, MORE | {"max": 2}),
        (watcher, {"scroll": True, "repeat": True}),
    )
    assert results == [(numbers(3), "")] * 5


def test_a_page_whose_tab_is_lost_goes_on_from_the_archive(chromium):
    assert run_all((LOADS % 2, MORE), closes_tabs=True) == [(numbers(3), "")]


def test_a_wait_runs_the_page_s_clock(chromium):
    late = "setTimeout(() => add(1), 12000)"
    cases = (late, {"wait": 8}), (late, {"wait": {"selector": "//li[2]"}})
    assert run_all(*cases) == [(numbers(2), "")] * 2


def test_an_action_that_falls_short_says_why(chromium):
    pages = """more.onclick = () => {
        list.innerHTML = ''; if (++n == 3) more.remove(); [...'abcd'].map(x => add(x + n)) }"""
    missing, optional, replaced, no_field = run_all(
        ("", {"click": {"css": "#gone"}, "repeat": True}),
        ("", {"click": {"css": "#gone"}, "optional": True}),
        (pages, MORE),
        ("", {"fill": {"css": "ul"}, "value": "x"}),
    )
    assert missing[1].startswith("action 1 (click #gone): nothing matches")
    assert optional == (["0"], "")
    assert "replaces what the page shows" in replaced[1]
    assert no_field[1] == "action 1 (fill ul): <ul> is not a field"
