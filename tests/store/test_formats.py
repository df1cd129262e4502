"""What a release stored opens, whole, in every later one.

Run as a script, this file keeps a workspace of each job in the newest format. What is kept never changes.
"""

import json
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import pytest

if __name__ == "__main__":  # under pytest, pyproject.toml adds this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from archiving import archive
from crawling import crawl, fetched, kept, page
from fakeweb import Web, pdf
from ingesting import Jail
from paths import RELEASED
from scraping import LINKS, TITLE, definition, scrape

import gleanery
from gleanery.jobs import exports
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.store.database import FORMAT
from gleanery.workspace import move
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

KEPT = RELEASED
JOBS = ("scrape", "crawl", "ingest", "archive")


def serve(web):
    web["http://journal.test/"] = "<h1>Moths</h1><a href=moths.pdf></a>"
    web["http://journal.test/moths.pdf"] = pdf("moths")
    web["http://tool.test/"] = "<title>Tool</title><link rel=stylesheet href=look.css><p>A tool"
    for number in range(4):
        web[f"http://a.test/{number}"] = page("ca", number, [f"/{(number + 1) % 4}"])
    return Jail(web, 3)


def run_each(**crawling):
    return (
        scrape("http://journal.test/", definition(title=TITLE, files=LINKS), output="scrape"),
        crawl("http://a.test/0", output_dir="crawl", resume_crawling=True, **crawling),
        gleanery.ingest("project", "ingest"),
        archive("http://tool.test/", output="archive"),
    )


def exported(job):
    with Workspace(Path(job)) as workspace:
        exports.export(workspace, job, None, None, file := Path("exported"))
    return [json.loads(line) for line in file.read_text().splitlines()]


def sizes(job):
    with closing(sqlite3.connect(f"{job}/gleanery.sqlite")) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_workspace_opens_whole_and_its_work_goes_on(number, either_store, web):
    with tarfile.open(KEPT / f"format-{number}.tar.xz") as packed:
        packed.extractall(filter="data")
    then = json.loads(Path("then.json").read_text())
    for job in JOBS:
        records = exported(job)
        assert len(records) == len(then[job]["records"]) > 0
        assert all(new | old == new for new, old in zip(records, then[job]["records"], strict=True))
        assert sizes(job).items() >= then[job]["sizes"].items()
        if either_store == "postgres":
            move.move_to_postgres(Path(job))
        with Workspace(Path(job)) as workspace:
            assert verify(workspace).problems == []

    serve(web).release(2)
    scraped, crawled, ingested, _ = run_each()
    assert (scraped["http://journal.test/"].values["title"], web.paths("journal.test")) == (["Moths"], [])
    assert (fetched(web, "a.test"), len(kept(crawled))) == (["/2", "/3"], 4)
    assert {one["id"] for one in ingested.records()} == {one["id"] for one in then["ingest"]["records"]}
    with Workspace(Path("archive")) as workspace:
        assert [entry.number for entry in VersionStore(workspace).entries()] == [1, 2]


def keep():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Web() as web:
        os.environ["http_proxy"] = os.environ["https_proxy"] = web.url
        serve(web)
        run_each(max_pages=2)
        Path("then.json").write_text(
            json.dumps({job: {"records": exported(job), "sizes": sizes(job)} for job in JOBS})
        )
        with tarfile.open(KEPT / f"format-{FORMAT}.tar.xz", "x:xz") as packed:
            for name in (*JOBS, "then.json"):
                packed.add(name, filter=lambda one: one.replace(uid=0, gid=0, uname="", gname="", deep=False))


if __name__ == "__main__":
    keep()
