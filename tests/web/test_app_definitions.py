"""Saved definitions, repeated runs and a region's records through the API, on each store."""

import csv

from app_client import crawl_of, scrape_of
from crawling import page
from fakeweb import in_turn, reply
from ingesting import URL, Jail, name_of, table
from scraping import scrape

REGION = f"""
schema: licences
rate: 600000
pages:
  start:
    url: {URL}
    record: {{each: {{rows: Number}}, number: {{column: Number}}, holder: {{column: Holder}}}}
"""


def region_of(text=REGION):
    return {"job": "ingest", "regions": ["town"], "definition": text, "contact": "desk@paper.example"}


def test_a_definition_has_versions_which_its_runs_and_schedules_follow(either_store, web, app):
    web.other = lambda hit: f"<h1>{hit.host}</h1>"
    app.start()("definitions", {"name": "News", "order": scrape_of("a.test")}, 201)
    assert (
        "exists already" in app("definitions", {"name": "News", "order": scrape_of("a.test")}, 409)["error"]
    )
    assert "no slash" in app("definitions", {"name": "a/b", "order": scrape_of("a.test")}, 422)["error"]
    app("schedules", {"name": "Daily", "definition": "News"}, 201)
    first = app.wait(app("definitions/News/runs", {}, 201)["id"])
    assert (first["title"], first["definition"]) == ("News", {"name": "News", "version": 1})

    change = {"order": scrape_of("b.test"), "version": 1, "name": "Papers", "note": "It moved"}
    assert app("definitions/News", change, method="PUT")["version"] == 2
    assert "meanwhile" in app("definitions/Papers", change, 409, "PUT")["error"]
    assert "of the job scrape" in app("definitions/Papers", {"order": crawl_of(URL)}, 422, "PUT")["error"]
    for path in ("runs/1/repeat", "schedules/Daily/runs"):
        number = app.wait(app(path, {}, 201)["id"])["id"]
        assert app(f"runs/{number}/table")["rows"][0]["values"]["title"][0]["text"] == "b.test"
    (series,) = app("recurring")
    assert (series["name"], series["schedules"], len(series["runs"])) == ("Papers", ["Daily"], 3)

    restored = app("definitions/Papers", {"restore": 1}, method="PUT")
    assert [one["note"] for one in restored["versions"]] == ["Back to version 1", "It moved", ""]
    assert app("schedules/Daily")["order"]["urls"] == ["a.test"]
    assert "job scrape" in app("schedules", {"name": "Daily", "order": crawl_of(URL)}, 409)["error"]
    assert "Remove that schedule first" in app("definitions/Papers", None, 409, "DELETE")["error"]
    for path in ("schedules/Daily", "definitions/Papers"):
        app(path, None, 204, "DELETE")
    assert (app("definitions"), app("runs/1")["definition"]) == ([], None)


def test_a_pasted_region_is_started_by_its_name_mended_and_searched(either_store, web, app):
    rows = [[f"L{n}", name_of(n)] for n in range(60)] + [["L-70", "O'BRIEN, Una"]]
    web[URL] = table(["Number", "Holder"], *rows)
    assert app.start().run(region_of())["state"] == "done"
    web[URL] = table(["Number", "Licensee"], *rows)
    assert app.run({"job": "ingest", "regions": ["Town"]})["state"] == "incomplete"
    (mending,) = app("regions/town/mending")
    values = mending["values"]["licence.holder"]
    assert (values["broken"], values["mended"]) == ([], values["before"])
    saved = app("runs/2/definition", {"files": {mending["file"]: mending["text"]}, "start": True})
    assert (saved["version"], app.wait(saved["run"])["state"]) == (2, "done")
    rekeyed = "entities: {licence: {fields: {number: id, holder: text}, keys: [holder]}}"
    change = {"order": region_of(REGION.replace("schema: licences", rekeyed))}
    assert "are known by number" in app(f"definitions/{saved['name']}", change, 422, "PUT")["error"]
    assert "is defined by" in app("definitions", {"name": "Twin", "order": region_of()}, 409)["error"]

    def found(query):
        reply = app(f"regions/town/table?{query}")
        return reply["total"], [row["cells"][0][0]["text"] for row in reply["rows"][:2]]

    assert found("q=obrien") == found("q=BRIE+un") == found("where=licence.number:l70") == (1, ["L-70"])
    assert found("q=ton&sort=licence.number&descending=true") == (60, ["L59", "L58"])
    assert found("sort=licence.number&offset=9") == (61, ["L9", "L10"])
    assert found("state=gone") == (0, [])
    assert "licence.number" in app("regions/town/table?sort=licence.numbr", status=422)["error"]
    assert app.send("GET", "/api/regions/town/records?q=ton").headers["Gleanery-Total"] == "60"
    assert len(list(csv.reader(app.send("GET", "/api/regions/town/export").text.splitlines()))) == 62
    assert app("regions/town")["records"] == app("regions")["regions"][0]["records"] == 61

    cookie = app.send("GET", f"/signin?token={app.token}", token="").headers["Set-Cookie"].partition(";")[0]
    record = app("regions/town/table")["rows"][0]["id"]
    for path in (
        "",
        "runs/3",
        "regions",
        "regions/town",
        "regions/town/records",
        f"records/{record}",
        "reviews",
    ):
        assert app.send("GET", f"/{path}", token="", cookie=cookie).status == 200, path


def test_what_failed_is_tried_again_and_nothing_else(web, app):
    Jail(web, 2, name="east", host="east.test", more="start: never")
    west = Jail(web, 2, name="west", host="west.test", more="start: never")
    west.broken["/"] = reply("", 503)
    web["http://a.test/"] = page("ca", links=["/1"])
    web["http://a.test/1"] = in_turn(reply("", 404), page("ca", 1))
    app.start("--project", "project")
    assert 'value="desk@paper.example"' in app.send("GET", "/runs/new?job=ingest").text
    assert {row["state"] for row in app("regions")["regions"]} == {"new"}

    assert app.run(crawl_of("http://a.test/"))["may_retry"]
    assert "http://a.test/1,HTTP 404" in app.send("GET", "/api/runs/1/failures").text
    harvest = app.wait(app("runs/1/retry", {})["id"])["harvest"]
    assert (harvest["documents"], harvest["lost"], web.paths("a.test").count("/")) == (2, {}, 1)
    assert len(app.send("GET", "/api/runs/1/export?language=Catalan").text.splitlines()) == 2
    assert "no failure to retry" in app("runs/1/retry", {}, 422)["error"]
    assert app.wait(app("runs/1/repeat", {}, 201)["id"])["harvest"]["documents"] == 2

    app("definitions", {"name": "Both", "order": {"job": "ingest"}}, 201)
    number = app.wait(app("definitions/Both/runs", {}, 201)["id"])["id"]
    west.broken.clear()
    nights = app.wait(app(f"runs/{number}/retry", {})["id"])["nights"]
    assert [(night["region"], night["state"]) for night in nights] == [("west", "complete")]

    first = app.run({"job": "archive", "spec": "headless=false\na.test/1"})
    second = app.wait(app(f"runs/{first['id']}/repeat", {}, 201)["id"])
    assert app(f"archives/{second['archive']}")["number"] == 2


def test_a_table_is_judged_by_its_own_runs_and_its_schedule_shows_that(web, app):
    def save(name, rows):
        listing = {"url": ".", "rows": {"css": rows}, "elements": {"word": {"css": "b"}}}
        app("definitions", {"name": name, "order": scrape_of("a.test", "b.test", definitions=listing)}, 201)
        return app.wait(app(f"definitions/{name}/runs", {}, 201)["id"])

    web["http://a.test/"] = "<p><b>One</b>" + "<li><b>Two</b>" * 6
    app.start()
    assert save("Long", "li")["warnings"] == save("Short", "p")["warnings"] == []
    assert '6 rows <span class="soft">and 1 failure<' in app.send("GET", "/runs/1").text

    app("schedules", {"name": "Daily", "definition": "Long"}, 201)
    web["http://a.test/"] = "<li><i>Two</i>" * 6
    broken = app.wait(app("runs/1/repeat", {}, 201)["id"])["id"]
    for path in ("/schedules", "/schedules/Daily"):
        assert "Word is filled on 0% of rows" in app.send("GET", path).text
    app("definitions/Long", {"order": scrape_of("a.test")}, method="PUT")
    assert "would undo the later changes" in app.send("GET", f"/runs/{broken}/mend").text


def test_a_run_that_had_credentials_is_left_to_its_own_command(web, app):
    web["http://a.test/"] = "<h1>Moths</h1>"
    scrape(["http://a.test/"], proxy=web.url)
    assert "only by its own command, since it was given" in app.start()("runs/1/repeat", {}, 422)["error"]
    assert "Run again" not in app.send("GET", "/runs/1").text


def test_a_cited_time_with_no_capture_is_explained_without_a_command(web, app):
    app.start().run({"job": "archive", "spec": "@2017\nhttp://a.test/"})
    shown = app.send("GET", "/runs/1").text
    assert "No capture of it was found. Under “More options” of its form, ask the Wayback Machine" in shown
    assert "@2017" in app.send("GET", "/runs/new?run=1").text
    assert web.hits == []
