"""A slow document holds up no other site, and a busy machine loses none."""

import asyncio
import gzip
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from fakeweb import pdf, reply, until
from scraping import run_engine
from slow_handlers import obey

from gleanery.fetch.http import Fetcher
from gleanery.model.failure import Kind
from gleanery.model.request import Request
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings

HUGE = b"x" * 2_000_000


def run(*orders, **settings):
    return run_engine([Request(f"http://a.test/{order}") for order in orders], obey, **settings)


@pytest.mark.parametrize(
    ("document", "size"),
    [
        (pdf(), 9),
        (reply(HUGE), len(HUGE)),
        (reply(gzip.compress(HUGE), headers=["Content-Encoding: gzip"]), len(HUGE)),
    ],
    ids=["PDF", "huge", "huge once decoded"],
)
def test_another_site_is_crawled_while_a_document_is_read(web, document, size):
    def chain(hit):
        """The document's reading has begun before the first link is given, and ends after the last."""
        until(Path("begun").exists)
        if (number := int(hit.path[1:])) < 5:
            return f"href=http://b.test/{number + 1}"
        Path("go on").touch()
        return "end"

    web["http://a.test/wait"], web["http://a.test/next"], web.other = document, "page", chain
    seeds = ["http://a.test/wait", "http://a.test/next", "http://b.test/0"]
    ran = run_engine([Request(url) for url in seeds], obey)
    assert [path for path in web.paths() if path != "/wait"] == [*(f"/{n}" for n in range(6)), "/next"]
    items = {item["order"]: item for item in ran.items}
    assert (items["wait"]["size"], items["next"]["seen"], ran.failures) == (size, 2, {})
    assert items["wait"]["process"] != items["next"]["process"] == items["0"]["process"]
    assert not Path(f"/proc/{items['wait']['process']}").exists()


def test_a_crash_or_a_hang_in_a_reader_costs_that_document_alone(web):
    web.other = pdf()
    ran = run("before", "crash", "spin", "block", "after", handler_timeout=0.2)
    assert [item["order"] for item in ran.items] == ["before", "after"]
    assert {url[14:]: failure.kind for url, failure in ran.failures.items()} == {
        "crash": Kind.HANDLER,
        "spin": Kind.HANDLER_TIMEOUT,
        "block": Kind.HANDLER_TIMEOUT,
    }
    assert len(web.paths()) == 5


def test_a_site_whose_small_page_was_slow_is_read_apart_from_then_on(web):
    web.other = "page"
    first, slow, after = (item["process"] for item in run("first", "work", "after").items)
    assert first == slow != after


@pytest.mark.parametrize("document", ["page", pdf()], ids=["worker", "reader"])
def test_a_process_that_is_stopped_past_the_time_limit_loses_nothing(web, document):
    def wake():
        until(lambda: list(Path().glob("stopped *")))
        time.sleep(0.7)
        os.kill(int(next(Path().glob("stopped *")).name.split()[1]), signal.SIGCONT)

    web.other = document
    threading.Thread(target=wake, daemon=True).start()
    ran = run("stop", handler_timeout=0.3)
    assert (len(ran.items), ran.failures, web.paths()) == (1, {}, ["/stop"])


def test_a_stall_of_our_own_is_no_timeout_of_the_sites(direct):
    stalled = threading.Event()

    def in_two_parts(hit):
        yield reply("x" * 99)[:-50]
        stalled.wait(60)
        yield b"x" * 50

    async def fetch():
        settings = Settings(private=["127.0.0.1"], connect_timeout=1, idle_timeout=1, page_timeout=1.2)
        fetcher = Fetcher(settings, Secrets(), Path(), 10)
        task = asyncio.create_task(fetcher.fetch(Request(f"{direct.url}/"), lambda *_: ""))
        while not direct.hits:
            await asyncio.sleep(0)
        time.sleep(1.5)
        await asyncio.sleep(0.01)
        stalled.set()
        return await task

    direct.other = in_two_parts
    capture = asyncio.run(fetch())
    assert (capture.failure, capture.body.size) == (None, 99)
