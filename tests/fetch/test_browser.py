import time

import pytest
from fakeweb import Web, in_turn, redirect, reply, text
from scraping import FAST, TITLE, definition, inputs, records, scrape, validate

APP = """
document.cookie = "made=here";
setTimeout(async () => {
  const query = `_=${Date.now()}&r=${Math.random()}`;
  const answer = await fetch(`/api?${query}`, {method: "POST", body: location.pathname});
  document.querySelector("h1").textContent = await answer.text();
}, 1500);
"""


def script(source):
    return reply(source, kind="text/javascript")


def test_a_page_is_rendered_under_the_same_manners_and_archived(web, chromium):
    page = "<h1>Loading</h1><img src=/photo.png>"
    page += "<script src=/staff/spy.js></script><script src=/old.js></script>"
    web["http://a.test/robots.txt"] = text("User-agent: *\nDisallow: /staff/")
    web["http://a.test/1"] = web["http://a.test/2"] = reply(page, headers=["Set-Cookie: s=1"])
    web["http://a.test/old.js"] = redirect("/app.js")
    web["http://a.test/app.js"] = script(APP)
    web.other = lambda hit: text(f"{hit.body.decode()} {sorted(hit.headers['cookie'].split('; '))}")
    urls, rendered = ["http://a.test/1", "http://a.test/2"], definition() | {"headless": True}
    found = scrape(urls, rendered, per_minute=600)

    expected = [{"title": [f"/{n} ['made=here', 's=1']"]} for n in (1, 2)]
    assert [result.values for result in found.values()] == expected
    assert found[urls[0]].hints == {"(part) http://a.test/staff/spy.js": "robots.txt forbids it"}
    assert sorted(path.partition("?")[0] for path in web.paths()) == [
        "/1",
        "/2",
        "/api",
        "/api",
        "/app.js",
        "/old.js",
    ]
    assert min(web.gaps("a.test")) >= 0.1
    assert {hit.headers["user-agent"].partition("/")[0] for hit in web.hits} == {"gleanery"}
    kinds = {fields["WARC-Record-ID"]: fields["WARC-Type"] for fields, _ in records()}
    assert kinds[f"<urn:uuid:{found[urls[0]].captures[0]['id']}>"] == "conversion"
    validate()
    assert [
        result.values for result in scrape(urls, rendered, from_warc="output", output="again").values()
    ] == expected
    assert scrape(urls[0], rendered, headless=False)[urls[0]].values == {"title": ["Loading"]}


def test_pages_that_wait_for_one_script_at_the_same_time_share_its_request(web, chromium):
    urls = [f"http://a.test/{n}" for n in range(4)]
    for url in urls:
        web[url] = "<h1>Loading</h1><script src=/app.js></script>"
    source = script("document.querySelector('h1').textContent = location.pathname")
    web["http://a.test/app.js"] = lambda hit: time.sleep(2) or source
    found = scrape(urls, definition() | {"headless": True})

    assert [result.values["title"] for result in found.values()] == [[f"/{n}"] for n in range(4)]
    assert web.paths().count("/app.js") == 1


def test_a_script_can_move_the_page_but_reach_nothing_by_itself(direct, chromium):
    with Web() as other:
        direct[f"{direct.url}/"] = "<script>location.href = '/next'</script>"
        direct[f"{direct.url}/next"] = f"""<h1>There</h1><iframe src={other.url}/frame></iframe><script>
            fetch("{other.url}/fetch"); new WebSocket("ws://127.0.0.1:{other.port}/");
            open("{other.url}/popup")</script>"""
        result = scrape(direct.url, headless=True)[f"{direct.url}/"]
        assert (result.final_url, result.values) == (f"{direct.url}/next", {"title": ["There"]})
        assert not other.hits


def test_a_route_in_the_fragment_reaches_the_page(web, chromium, cli):
    web["http://a.test/"] = "<h1></h1><script>document.querySelector('h1').innerText = location.hash</script>"
    urls = ["http://a.test/#/article/1", "http://a.test/#/article/2"]
    for options in ({}, {"from_warc": "output"}):
        found = scrape(urls, headless=True, **options)
        assert [result.values["title"] for result in found.values()] == [["#/article/1"], ["#/article/2"]]
    cli("verify", "output")


def test_a_page_whose_data_failed_is_a_failure_until_it_is_retried(web, chromium):
    web["http://a.test/"] = f"<h1>Loading</h1><script>{APP}</script>"
    web.other = in_turn(reply("", 503), text("whole"))
    assert "the page needs" in scrape("http://a.test/", headless=True, attempts=1)["http://a.test/"].errors[0]
    result = scrape("http://a.test/", headless=True)["http://a.test/"]
    assert (result.values, result.errors) == ({"title": ["whole"]}, [])


@pytest.mark.parametrize(("flags", "status"), [(["--headless"], 2), ([], 1)])
def test_a_missing_browser_is_named(web, cli, monkeypatch, flags, status):
    monkeypatch.setenv("GLEANERY_BROWSER", "nowhere")
    web.other = "<h1>T</h1>"
    command = inputs(["http://a.test/"], definition(title=TITLE) | {"headless": True})
    assert "rendering needs" in cli(*command, *FAST, *flags, status=status).stderr


def test_a_form_and_values_that_differ_in_each_rendering_are_sent_once(web, chromium):
    web["http://a.test/"] = """<h1></h1><script>
        const worker = new Worker(URL.createObjectURL(new Blob(["postMessage(Math.random())"])));
        const body = new FormData();
        body.append("q", "pears");
        worker.onmessage = async ({data}) => {
          const answer = await fetch(`/find?r=${data}`, {method: "POST", body});
          document.querySelector("h1").textContent = await answer.text();
        }</script>"""
    web.other = text("Found")
    assert scrape("http://a.test/", headless=True)["http://a.test/"].values == {"title": ["Found"]}
    (post,) = (hit for hit in web.hits if hit.body)
    boundary = post.headers["content-type"].partition("boundary=")[2]
    assert post.body.decode().endswith(f"pears\r\n--{boundary}--\r\n")


def test_a_tree_that_markup_cannot_say_is_read_as_it_was(web, chromium):
    web["http://a.test/"] = """<!doctype html><p>Topics</p><table></table><script>
        const add = (parent, tag, text = "") =>
          parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
        add(add(document.querySelector("p"), "ul"), "li", "Soils & bees");
        add(add(document.querySelector("table"), "tr"), "td", "7");
        add(document.head, "script").type = "text/plain";
        document.head.lastChild.textContent = "<" + "/script><h1>Out</h1>";
        </script>"""
    found = definition(item={"css": "p > ul > li"}, cell={"selector": "//table/tr/td"}, title=TITLE)
    for options in ({}, {"from_warc": "output", "output": "again"}):
        result = scrape("http://a.test/", found, headless=True, **options)["http://a.test/"]
        assert result.values == {"item": ["Soils & bees"], "cell": ["7"], "title": []}
