"""Every job takes a dict, and yields its results as they are committed."""

import asyncio
import threading
from pathlib import Path

import pytest
from crawling import page
from fakeweb import reply
from ingesting import table
from scraping import definition

import gleanery
from gleanery import Stream
from gleanery.workspace.folder import Workspace

FAST = {"per_minute": 600_000, "attempts": 1}
CRAWL = {
    "user_agent": "owlbot/1.0",
    "langs_of_interest": ("ca",),
    "output_dir": Path("output"),
    "crawl_delay": 0,
    "seed_urls": ["http://a.test/"],
}


def region(host):
    record = {"each": {"rows": "Name"}, "person_id": {"column": "Number"}, "full_name": {"column": "Name"}}
    return {"terms": "none", "pages": {"start": {"url": f"http://{host}/", "record": record}}}


def project(**regions):
    settings = {"contact": "desk@paper.example", "schema": "jail", "rate": 600_000, "attempts": 1}
    return settings | {"regions": regions}


def held(web, url, content):
    """Serve a page only once the returned event is set."""
    release = threading.Event()
    web[url] = lambda hit: release.wait(30) and content
    return release


def is_locked():
    with Workspace(Path("output")) as workspace:
        return bool(workspace.locked_runs())


def test_a_scrape_yields_before_it_ends_and_says_that_it_is_incomplete(web, caplog):
    release = held(web, "http://b.test/", reply("", 404))
    web["http://a.test/"] = "<h1>Àlpha</h1>"
    stream = Stream(gleanery.scrape, ["http://b.test/", "http://a.test/"], definition(), **FAST)
    found = []
    for result in stream:
        found.append(result)
        if not release.is_set():
            assert (stream.report, stream.body(result)) == (None, "<h1>Àlpha</h1>".encode())
            release.set()
    assert [result.values for result in found] == [{"title": ["Àlpha"]}, {}]
    assert (stream.report.state, stream.report.done) == ("incomplete", 1)
    assert "run 1 is incomplete: 1 URL failed" in caplog.text
    assert stream.body(found[0].evidence["title"][0]) == "<h1>Àlpha</h1>".encode()
    with pytest.raises(gleanery.InputError, match="no page for this result"):
        stream.body(found[1])
    with pytest.raises(gleanery.InputError, match="serves one loop"):
        list(stream)


def test_a_crawl_that_is_left_resumes_with_nothing_lost(web, either_store):
    web["http://a.test/"] = page("ca", 0, ["/1"])
    web["http://a.test/1"] = page("ca", 1)
    stream = Stream(gleanery.crawl, CRAWL | {"crawl_delay": 0.7})
    for document in stream:
        assert stream.body(document).decode() == page("ca", 0, ["/1"])
        break
    assert (stream.report, is_locked()) == (None, False)
    again = Stream(gleanery.crawl, CRAWL)
    documents = list(again)
    assert (documents, len(documents), again.report.run) == (list(again.report.documents()), 2, 1)
    assert web.paths().count("/") == 1


def test_an_ingest_yields_each_night_and_resumes_after_a_cancelled_task(web):
    release = held(web, "http://a.test/", table(["Number", "Name"], ["007", "Doe, Jane"]))
    web["http://b.test/"] = table(["Number", "Name"], ["008", "Roe, Rick"])
    given = project(alder={"extends": "roster"}, birch=region("b.test") | {"rate": 20})
    given["vendors"] = {"roster": region("a.test")}

    async def read(first):
        async for record in (stream := Stream(gleanery.ingest, given)):
            first.set_result((record["person_id"], b"Doe, Jane" in stream.body(record)))

    async def main():
        task = asyncio.create_task(read(first := asyncio.Future()))
        await asyncio.sleep(0)  # The task now waits for the page, which only this loop can release.
        release.set()
        await first
        task.cancel()
        await asyncio.wait([task])
        assert (first.result(), task.cancelled(), is_locked()) == (("007", True), True, False)
        stream = Stream(gleanery.ingest, given)
        return [record async for record in stream], stream.report

    records, report = asyncio.run(main())
    assert (records, len(records), report.run, report.ok) == (list(report.records()), 2, 1, True)
    assert web.paths("a.test").count("/") == 1


def test_an_archive_yields_a_resource_before_the_version_is_saved(web):
    web["http://a.test/"] = "<title>A</title>"
    release = held(web, "http://b.test/", "<title>B</title>")
    spec = {"title": "Two", "resources": ["http://b.test/", {"url": "http://a.test/", "label": "Home"}]}

    async def main():
        found = []
        async with Stream(gleanery.archive, spec, config=FAST) as stream:
            async for resource in stream:
                found.append((resource["label"], resource["state"], stream.body(resource)))
                release.set()
        return found, stream.report

    found, report = asyncio.run(main())
    assert found == [("Home", "archived", b"<title>A</title>"), ("", "archived", b"<title>B</title>")]
    assert report.spec.get("title") == "Two"
    saved = Stream(gleanery.archive, report.spec)
    assert [saved.body(resource) for resource in saved] == [b"<title>B</title>", b"<title>A</title>"]


def test_an_error_in_an_async_loop_stops_the_run_for_the_next_stream(web):
    web["http://a.test/"] = web["http://a.test/1"] = "<title>A</title>"
    spec = {"resources": ["http://a.test/", "http://a.test/1"]}

    async def fail():
        async for resource in Stream(gleanery.archive, spec, per_minute=60):
            raise KeyError(resource["url"])

    async def main():
        with pytest.raises(KeyError):
            await fail()
        stream = Stream(gleanery.archive, spec, **FAST)
        return len([resource async for resource in stream]), stream.report.run

    assert asyncio.run(main()) == (2, 1)


def test_an_error_of_a_running_job_is_raised_in_the_loop(web):
    def fail(progress):
        raise OverflowError

    with pytest.raises(OverflowError):
        list(Stream(gleanery.scrape, "http://a.test/", definition(), progress=fail, **FAST))


@pytest.mark.parametrize(
    ("job", "given", "message"),
    [
        ("crawl", CRAWL | {"crawl_dealy": 1}, "config: crawl_dealy is not an option. Did you mean"),
        ("crawl", CRAWL | {"max_pages": "ten"}, "config: max_pages must be a whole number"),
        ("crawl", CRAWL | {"seed_urls": [len]}, "config['seed_urls'][0]: is of type builtin_function"),
        ("crawl", CRAWL | {"prefix_filter": "\bx"}, "config['prefix_filter']: has an escape"),
        ("crawl", {}, "config: user_agent is missing"),
        ("ingest", {"region": {}}, "project: region is not a key of a project. Did you mean"),
        ("ingest", project(), "project: has no regions"),
        ("ingest", project(a=[]), "project: regions must be a dict like"),
        ("ingest", project(a={}), "project['regions']['a']: has no pages"),
        ("ingest", project(a=region("a.test")) | {"contact": None}, "project: gives no contact"),
        ("ingest", project(a=region("a.test")) | {"attempts": 0}, "project: attempts must be a number"),
        (
            "ingest",
            project(a={"pages": {"start": {"ulr": "x"}}}),
            "project['regions']['a']['pages']['start']: ulr is not",
        ),
        ("archive", {"urls": ["http://a.test/"]}, "spec: has no resources"),
        ("archive", {"resources": [{"label": "A"}]}, "spec['resources'][0]: has no URL"),
        ("archive", {"resources": "http://a.test/", "depth": "far"}, "spec['depth']: depth must be a number"),
        ("archive", {"resources": "http://a.test/", "a=b": "c"}, "spec['a=b']: a spec cannot hold"),
    ],
)
def test_a_mistake_in_a_dict_names_its_key(job, given, message):
    with pytest.raises(gleanery.InputError) as raised:
        list(Stream(getattr(gleanery, job), given))
    assert str(raised.value).startswith(message)
    assert not Path("output").exists()
