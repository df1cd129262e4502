"""Definitions, shortcuts and handlers that several test files share."""

import ctypes
import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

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
    """The results by URL."""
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
    """Each record's fields and block, as another library reads them."""
    for path in segments(folder):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                yield dict(record.rec_headers.headers), record.raw_stream.read()


def validate(folder="output"):
    tools = Path(sys.executable).parent
    assert segments(folder)
    for path in segments(folder):
        for command in (["warcio", "check", path], ["fastwarc", "check", "-p", "-q", path]):
            done = subprocess.run([tools / command[0], *command[1:]], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr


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
            found = scopes.found_in(db, number, {"", *(seed.scope for seed in seeds)})
            failures = {e.request.url: e.failure for e in requests.unfetched(db, number)}
            return Ran(run_status.conclude(db, number, ""), [item.data for item in found], failures)


def follow(request, capture, state):
    """A small crawl: note each page with its context and its queue's count, and follow its links."""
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
