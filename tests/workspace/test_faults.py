"""Disks, segments and clocks that fail: nothing committed is lost, and the message says what to do."""

import contextlib
import ctypes
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from archiving import archive
from crawling import archived, configure, crawl, fetched, kept, page
from fakeweb import Web, in_turn, reply
from ingesting import URL, Jail, night, people, pick, start, table, write
from paths import RELEASED
from scraping import FAST, inputs, scrape, segments

import gleanery
from gleanery import InputError, WorkspaceError
from gleanery.engine import frontier
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.jobs.exports import export as export_results
from gleanery.jobs.ingest.records import erasure, record_reader
from gleanery.jobs.submission import ServerConfig
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.server import run_process, supervisor
from gleanery.store import captures, leases, queues, requests, runs
from gleanery.store.database import now
from gleanery.warc.storage import FolderStorage
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

FOLDER = Path("output")
NOISE = random.Random(1).randbytes(1_200_000)  # more than a body keeps in memory
JOBS = {
    "scrape": lambda: scrape("http://a.test/"),
    "crawl": lambda: crawl("http://b.test/", resume_crawling=True),
    "ingest": night,
    "archive": lambda: archive("http://c.test/\n"),
}


@pytest.fixture(autouse=True)
def _in_sqlite(_own_folder_and_no_proxy, monkeypatch):
    monkeypatch.delenv("GLEANERY_STORE", raising=False)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Web() as web, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("jobs"))
        for name in [name for name in os.environ if re.search("(?i)_proxy$|^GLEANERY_", name)]:
            patch.delenv(name)
        patch.setenv("http_proxy", web.url)
        web.other = lambda hit: page("ca", hit.url, head="<h1>T</h1><img src=/large>")
        web["http://c.test/large"] = reply(NOISE, kind="image/png")
        Jail(web, 3)
        for job in JOBS.values():
            job()
    return folder


@pytest.fixture
def four_jobs(original, web):
    """A workspace with a run of each job, and a segment for each run."""
    shutil.copytree(original, ".", dirs_exist_ok=True)


def export(job, form="jsonl", name="exported"):
    with Workspace(FOLDER) as workspace:
        export_results(workspace, job, None, form, Path(name))
    return Path(name).read_bytes()


def exports():
    """Each job's records, and what a WACZ file holds."""
    export("archive", "wacz", "a.wacz")
    return [export(job) for job in JOBS], wacz.check(Path("a.wacz"))


def problems():
    with Workspace(FOLDER) as workspace:
        return [*verify(workspace).problems, *VersionStore(workspace).problems()]


def stored(url):
    with Workspace(FOLDER) as workspace, workspace.store.read() as db:
        return next(one for one in captures.in_file_order(db) if one.url == url)


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], timeout=150).returncode


@contextlib.contextmanager
def room_for(size):
    """No file grows past this, here or in a worker."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextlib.contextmanager
def read_only(folder):
    """Root ignores permissions, so this thread lays its privileges down meanwhile."""
    with contextlib.ExitStack() as undo:
        for path in (folder, *folder.rglob("*")):
            undo.callback(path.chmod, mode := path.stat().st_mode)
            path.chmod(mode & ~0o222)
        if os.geteuid() == 0:
            libc, head, held = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)()
            assert libc.capget(head, held) == 0
            undo.callback(libc.capset, head, held)
            assert libc.capset(head, (ctypes.c_uint32 * 6)(0, *held[1:])) == 0
        yield


# Disks


@pytest.mark.parametrize("job", ["crawl", "ingest", "archive"])  # test_crashes has scrape
def test_a_job_that_fills_the_disk_says_so_and_resumes(web, job):
    filler = f"<!--{NOISE.hex()}-->"
    web.other = lambda hit: page("ca", 1, ["2"], "<iframe src=2></iframe>")
    web["http://b.test/2"] = web["http://c.test/2"] = page("ca", 2) + filler
    Jail(web, 1).broken["/person/1"] = f"<dl><dt>Number<dd>1<dt>Name<dd>Lum, Ob</dl>{filler}"
    with room_for(2_000_000), pytest.raises(WorkspaceError, match="Check the disk's free space"):
        JOBS[job]()
    assert problems() == []
    JOBS[job]()
    with Workspace(FOLDER) as workspace, workspace.store.read() as db:
        assert [run.state for run in runs.list_all(db)] == ["done"]
    assert (web.paths().count("/"), len(export(job).splitlines()), problems()) == (
        1,
        1 + (job == "crawl"),
        [],
    )


def test_a_read_only_workspace_is_exported_and_verified_and_no_job_starts(four_jobs, web):
    before = exports()
    with read_only(FOLDER):
        assert (exports(), problems()) == (before, [])
        for job in JOBS.values():
            with pytest.raises(WorkspaceError, match="the folder's permissions"):
                job()
        with pytest.raises(InputError, match="a folder that you can write to"):
            export("scrape", name="output/a.jsonl")
        with pytest.raises(WorkspaceError, match="the folder's permissions"):
            scrape("http://a.test/", output="output/new")
    assert not web.hits


def test_an_older_format_is_read_from_a_read_only_disk():
    with tarfile.open(RELEASED / "format-1-mixed-up.tar.xz") as packed:
        packed.extractall(filter="data")
    before = (FOLDER / "gleanery.sqlite").read_bytes()
    with read_only(FOLDER):
        assert (export("ingest").count(b"\n"), problems()) == (5, [])
    assert (FOLDER / "gleanery.sqlite").read_bytes() == before


def test_a_reader_without_locks_notices_a_writer(four_jobs):
    with read_only(FOLDER):
        reader = Workspace(FOLDER)
    with reader, Workspace(FOLDER) as writer:
        with writer.store.write() as db:
            runs.set_state(db, 1, runs.State.STOPPED)
        with pytest.raises(WorkspaceError, match="changed while it was read"), reader.store.read():
            pass


def test_a_full_disk_can_be_exported_from_and_an_export_to_it_keeps_the_old_file(four_jobs):
    before, names = export("scrape"), set(Path().iterdir())
    with room_for(3000):  # too little for the files that SQLite makes beside a store
        assert export("scrape") == before
        with pytest.raises(WorkspaceError, match=r"exported: cannot be written.* free space"):
            export("ingest")
    assert (Path("exported").read_bytes(), set(Path().iterdir())) == (before, names)


# Segments


def test_no_changed_bit_of_a_record_passes_for_the_page(four_jobs):
    one = stored("http://a.test/")
    with Workspace(FOLDER) as workspace, (FOLDER / "warc" / one.segment).open("r+b", buffering=0) as file:
        whole = workspace.load(one)
        for at in range(one.offset, one.offset + one.length):
            (byte,) = os.pread(file.fileno(), 1, at)
            os.pwrite(file.fileno(), bytes([byte ^ 1 << at % 8]), at)
            with contextlib.suppress(WorkspaceError):
                found = workspace.load(one)
                assert (found.head.raw, list(found.body)) == (whole.head.raw, list(whole.body))
            os.pwrite(file.fileno(), bytes([byte]), at)


@pytest.mark.parametrize("harm", ["damaged at offset", "is missing"])
def test_lost_segments_cost_only_what_is_copied_from_them(four_jobs, harm):
    before = [export(job) for job in JOBS]
    for path in segments():
        path.unlink() if harm == "is missing" else path.write_bytes(path.read_bytes()[:400].ljust(9000))
    assert [export(job) for job in JOBS] == before
    for job, form in (("archive", "wacz"), ("archive", "site"), ("crawl", "warc2text")):
        with pytest.raises(WorkspaceError, match=rf"warc\.gz: {harm}.* Restore it from a copy"):
            export(job, form, form)
    assert not [path for name in ("site", "warc2text") for path in Path(name).rglob("*") if path.is_file()]


def test_a_segment_that_is_deleted_under_its_writer_stops_it():
    home = FolderStorage(Path("warc"))
    with home.create("a.warc.gz") as file:
        Path("warc/a.warc.gz").unlink()
        with pytest.raises(WorkspaceError, match="deleted while it was being written"):
            home.persist("a.warc.gz", file)


@pytest.mark.parametrize("harm", ["is missing", "is cut short"])
def test_a_lost_segment_holds_up_no_erasure(four_jobs, caplog, harm):
    path = FOLDER / "warc" / (own := stored(f"{URL}person/2")).segment
    whole = path.read_bytes()
    path.unlink() if harm == "is missing" else path.write_bytes(whole[:-900])
    with Workspace(FOLDER) as workspace:
        with workspace.store.read() as db:
            person = record_reader.RecordReader(workspace, db).find("person_id=002")
        erasure.erase(workspace, [person])
        assert f"{path}: {harm}" in caplog.text
        assert sorted(pick(map(json.loads, export("ingest").splitlines()), "person_id")) == ["001", "003"]
        assert erasure.finish_erasures(workspace) == 0  # as every later night does

        path.write_bytes(whole)
        erasure.finish_erasures(workspace)
        with workspace.store.read() as db:
            assert captures.by_id(db, [own.id])[own.id].segment is None
    assert (path.exists(), problems()) == (False, [])


# Clocks


@pytest.mark.parametrize("step", [-86_400, 86_400])
def test_waits_and_leases_keep_their_length_when_the_clock_is_set(monkeypatch, caplog, step):
    def left(workspace):
        with workspace.store.write() as db:
            (worker,), (entry,) = leases.all_workers(db), requests.for_url(db, URL)
            ends = (
                queues.get_status(db, 1, "jail.test").next_at,
                queues.next_due(db, 1).until,
                entry.not_before,
            )
            return [end - now(db) for end in (*ends, worker.expires)]

    with Workspace(FOLDER, create=True) as one, Workspace(FOLDER) as other:
        with one.store.write() as db:
            run = runs.get(db, runs.create(db, "test", "test", Settings(), {}))
            frontier.seed(db, run, [Request(URL)])
            retry = requests.RequestUpdate(requests.State.WAITING, "jail.test", 1, now(db) + 2000)
            requests.update_many(db, [(1, retry)])
            queues.save_timings(db, [queues.QueueTiming("jail.test", 0, now(db) + 1000, 3, 0)])
            frontier.refresh(db, run, ["jail.test"])
            one.register_worker(db, "worker", 1, now(db) + 3000)
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + step)
        for workspace in (one, other, one):  # each sees the step, and only the first acts on it
            assert left(workspace) == pytest.approx([1000, 2000, 2000, 3000], abs=100)
    assert caplog.text.count("the clock is 24 h behind") == (step < 0)


def test_jobs_go_on_in_order_after_a_clock_that_was_ahead_is_put_right(web, cli):
    ahead = (
        "import time; time.time = lambda real=time.time: real() + 1e6; from gleanery.cli import main; main()"
    )
    web["http://a.test/"], web["http://c.test/"] = in_turn("<h1>old</h1>", "<h1>new</h1>"), "page"
    commands = [(*inputs(["http://a.test/"]), "--new-run", *FAST), ("archive", "http://c.test/", *FAST)]
    assert [python(ahead, *command) for command in commands] == [0, 0]
    assert "the clock is 12 days behind" in cli(*commands[0]).stderr
    assert json.loads(export("scrape"))["values"] == {"title": ["new"]}
    assert "as version 2" in cli(*commands[1]).stderr


# Processes


def test_the_same_crawl_or_archive_twice_at_once_keeps_one_pace_and_doubles_no_record(web):
    web.other = lambda hit: page("ca", hit.url, range(12), "<img src=a><img src=b>")
    config = configure("http://b.test/", resume_crawling=True, crawl_delay=0.05)
    with ThreadPoolExecutor(4) as pool:
        crawls = [pool.submit(gleanery.crawl, config) for _ in range(2)]
        archives = [pool.submit(archive, "http://c.test/\n", per_minute=1200) for _ in range(2)]
    assert [one.result().ok for one in crawls + archives] == [True] * 4
    assert len(kept(crawls[0].result())) == len(fetched(web, "b.test")) == 13
    assert sum(len(archived(path)) for path in FOLDER.glob("b.test*.warc.gz")) == 13
    assert sorted(one.result().number for one in archives) == [1, 2]
    assert (min(web.gaps("b.test") + web.gaps("c.test")) >= 0.05, problems()) == (True, [])


def test_a_page_that_crashes_its_reader_releases_nobody(web):
    write(
        "hooks.py", "import ctypes\ndef read(text):\n    return ctypes.string_at(0) if text == '!' else text"
    )
    start("next: //a\nrecord: {each: {rows: Id}, person_id: {column: Id, python: 'hooks.py:read'}}")
    web[URL] = table(["Id"], [1]) + "<a href=/2>Next</a>"
    web[f"{URL}2"] = in_turn(table(["Id"], [2]), table(["Id"], ["!"]))
    people()
    found, records = night("incomplete")
    assert "reading it crashed its worker" in found.reasons[0]
    assert pick(records, "person_id", "gone") == [("1", None), ("2", None)]


def test_a_killed_export_leaves_the_old_file_and_the_next_clears_up(four_jobs):
    Path("sent").mkdir()
    Path("sent/a.wacz").write_text("old")
    dies = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); from gleanery.cli import main; main()"
    assert python(dies, "export", FOLDER, "sent/a.wacz", "--job", "archive") == -signal.SIGKILL
    assert (Path("sent/a.wacz").read_text(), len(list(Path("sent").iterdir()))) == ("old", 2)
    assert export("archive", "wacz", "sent/a.wacz").startswith(b"PK")
    assert list(Path("sent").iterdir()) == [Path("sent/a.wacz")]


KILLED_MIGRATION = """
import os, pathlib
from alembic.migration import MigrationContext
from alembic.operations import Operations
from gleanery.store import sqlite

def migrate(db):
    db.exec_driver_sql("PRAGMA cache_size = 1")  # so that its changes reach the disk
    Operations(MigrationContext.configure(db)).drop_table("captures")
    db.exec_driver_sql("UPDATE alembic_version SET version_num = version_num + 1")
    os.kill(os.getpid(), 9)

sqlite.FORMAT, sqlite.migrate = sqlite.FORMAT + 1, migrate
sqlite.SqliteStore(pathlib.Path("output/gleanery.sqlite"))
"""


def test_a_killed_migration_leaves_the_old_format_whole(four_jobs):
    before = exports()
    assert python(KILLED_MIGRATION) == -signal.SIGKILL
    assert (exports(), problems()) == (before, [])


def test_a_server_pauses_a_run_whose_process_keeps_dying(monkeypatch):
    def launch(workspace, run):
        launched.append(process := subprocess.Popen(["sh", "-c", f"exit {next(statuses)}"]))
        process.wait()
        return process

    # A process that ends well starts the count again.
    deaths = [1] * (supervisor.MAX_DEATHS - 1) + [0] + [1] * supervisor.MAX_DEATHS
    launched, statuses = [], iter(deaths)
    monkeypatch.setattr(run_process, "start_detached", launch)
    monkeypatch.setattr(supervisor, "RELAUNCH_AFTER", -1)
    with Workspace(FOLDER, create=True) as workspace:
        with workspace.store.write() as db:
            runs.set_managed(db, runs.create(db, "scrape", "test", Settings(), {}), Settings())
        server = supervisor.Supervisor(workspace, ServerConfig(FOLDER, "http://desk.test"), {})
        for _ in range(len(deaths) + 3):
            server.launch()
        with workspace.store.read() as db:
            run = runs.get(db, 1)
    assert (len(launched), run.state) == (len(deaths), "paused")
    assert run.reason == "its process keeps dying. See logs/run-1.log"
