"""Run scrapes and the bare engine, and read the WARC files that they write."""

import ctypes
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

import fastwarc.cli
import pytest
import warcio.cli
from warcio.archiveiterator import ArchiveIterator

import gleanery
from gleanery.engine import frontier, run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.model.outcome import Item, Outcome
from gleanery.model.settings import Settings
from gleanery.runners import local
from gleanery.store import requests, runs, scopes
from gleanery.workspace.folder import Workspace

TITLE = {"selector": "//h1"}
LINKS = {"selector": "//a", "attribute": "href", "download": True}
FAST = ("-i", 600_000)


def definition(url=".", /, **elements):
    return {"url": url, "elements": elements or {"title": TITLE}}


def scrape(urls, definitions=None, **options):
    """Scrape the URLs with no delay to speak of, and return the results by URL."""
    report = gleanery.scrape(urls, definitions or definition(), **{"per_minute": 600_000} | options)
    return {result.url: result for result in report.results()}


def inputs(urls, found=None, name="urls.txt"):
    """Write a list and a definition, and return the arguments that scrape them."""
    Path(name).write_text("".join(f"{url}\n" for url in urls))
    Path("site.json").write_text(json.dumps(found or definition()))
    return "scrape", "-r", name, "-s", "site.json"


def read_json(path):
    return json.loads(Path(path).read_bytes())


def segments(folder="output"):
    return sorted(Path(folder, "warc").glob("*.warc.gz"))


def records(folder="output"):
    """Yield each WARC record's fields and block, as warcio reads them."""
    for path in segments(folder):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                yield dict(record.rec_headers.headers), record.raw_stream.read()


def validate(folder="output"):
    """Assert that the check commands of warcio and FastWARC accept every segment."""
    assert segments(folder)
    for path in segments(folder):
        for main, options in ((warcio.cli.main, []), (fastwarc.cli.main, ["-p", "-q"])):
            with pytest.raises(SystemExit) as ending:
                main(["check", *options, str(path)])
            assert not ending.value.code, path


@dataclass
class Ran:
    run: runs.Run
    items: list
    failures: dict


def dawdle(request, capture, state):
    time.sleep(60)


def run_engine(seeds, handler, *, deadline=None, processes=1, **settings):
    """Run the bare engine, as a job would."""
    with Workspace(Path("output"), create=True) as workspace:
        with workspace.store.write() as db:
            number = runs.create(db, "test", "test", Settings(**{"delay": 0} | settings), {}, deadline)
            frontier.seed(db, runs.get(db, number), seeds)
        local.run_workers(workspace, WorkerConfig(workspace.folder, number, handler), lambda: None, processes)
        with workspace.store.write() as db:
            found = scopes.items_in(db, number, {"", *(seed.scope for seed in seeds)})
            failures = {e.request.url: e.failure for e in requests.not_done(db, number)}
            return Ran(run_status.conclude(db, number, ""), [item.data for item in found], failures)


def follow(request, capture, state):
    """Note each page with its context and its queue's count, and follow its links."""
    page = capture.content.decode()
    if page == "crash":
        ctypes.string_at(0)
    if page == "hang":
        re.match(r"(a+)+$", "a" * 60 + "b")
    if page == "raise":
        raise KeyError("no such thing")
    seen = state.get("seen", 0) + 1
    links = [request.child(url, context={"from": request.url}) for url in re.findall(r"href=(\S+)", page)]
    item = Item("page", {"url": request.url, "text": page, "seen": seen} | request.context)
    return Outcome(links, [] if capture.failure else [item], state={"seen": seen})
