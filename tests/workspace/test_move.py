"""A workspace moves from SQLite to PostgreSQL, whole or not at all."""

import contextlib
import shutil
import threading
from pathlib import Path

import pytest
from archiving import archive
from crawling import crawl, kept, page
from ingesting import Jail, night
from scraping import scrape, segments
from services import sql

from gleanery import InputError
from gleanery.jobs import exports
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.store import queues, tables, tokens, workspaces
from gleanery.store.database import now
from gleanery.workspace import location, move
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

FOLDER = Path("output")


@contextlib.contextmanager
def in_sqlite():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("GLEANERY_STORE", "GLEANERY_SEGMENTS"):
            patch.delenv(name, raising=False)
        yield


def exported(job):
    with Workspace(FOLDER) as workspace:
        exports.export(workspace, job, None, None, file := Path("exported"))
    return file.read_bytes()


def rows():
    with Workspace(FOLDER) as workspace, workspace.store.read() as db:
        return {
            name: db.execute(table.select().order_by(*table.primary_key)).all()
            for name, table in tables.metadata.tables.items()
            if table not in tables.frontier.SHARED or table is tables.frontier.queues
        }


def problems():
    with Workspace(FOLDER) as workspace:
        verdict = verify(workspace)
        return [*verdict.problems, *verdict.notes, *VersionStore(workspace).problems()]


def schemas(url):
    return [name for (name,) in sql(url, "SELECT nspname FROM pg_namespace WHERE nspname ~ '^gleanery_'")]


def test_four_jobs_are_the_same_after_a_move_and_go_on(on_postgres, web, cli):
    web.other = lambda hit: page("ca", hit.url, head="<h1>T</h1>")
    jail = Jail(web, 3)
    with in_sqlite():
        scrape("http://a.test/")
        crawl("http://b.test/")
        night()
        archive("http://c.test/")
        with Workspace(FOLDER) as workspace, workspace.store.write() as db:
            tokens.create(db, "desk", may_write=True)
        before = rows(), [exported(job) for job in ("scrape", "crawl", "ingest", "archive")]
        said = cli("move", FOLDER, "--store", on_postgres).stderr
    assert f"Moved {sum(map(len, before[0].values()))} rows" in said
    assert [path.name for path in sorted(FOLDER.glob("gleanery.*"))] == [
        location.LOCATION_FILE,
        move.MOVED_STORE_FILE,
    ]
    assert (
        on_postgres.split(":")[2].partition("@")[0]
        not in (FOLDER / location.LOCATION_FILE).read_text() + said
    )
    assert (rows(), [exported(job) for job in ("scrape", "crawl", "ingest", "archive")]) == before
    with pytest.raises(InputError, match="in PostgreSQL already"):
        move.move_to_postgres(FOLDER)

    jail.admit(4)  # a night adds to every table that numbers its rows
    found, _ = night()
    assert (found.run, found.seen, found.added, found.changed) == (5, 4, 1, 0)
    assert kept(crawl("http://b.test/", "http://d.test/", resume_crawling=True)) == ["b.test/", "d.test/"]
    assert (web.paths("b.test").count("/"), problems()) == (1, [])


def test_segments_move_to_s3_and_an_interrupted_move_leaves_nothing(on_postgres, objects, web, monkeypatch):
    def keys():
        return [one["Key"] for one in objects.client.list_objects_v2(Bucket="shelf").get("Contents", [])]

    def interrupt(*arguments):
        assert keys()
        raise KeyboardInterrupt

    web.other = "<h1>T</h1>"
    with in_sqlite():
        scrape("http://a.test/")
    before, held, (segment,) = exported("scrape"), rows(), segments()
    for owner, step in ((workspaces, "add"), (location.StoreLocation, "save")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, step, interrupt)
            with pytest.raises(KeyboardInterrupt):
                move.move_to_postgres(FOLDER)
        assert (location.find(FOLDER), rows(), schemas(on_postgres), keys()) == (None, held, [], [])
        assert sql(on_postgres, "SELECT * FROM gleanery.workspaces") == []

    with monkeypatch.context() as patch:  # as if it were killed
        patch.setattr(workspaces, "add", interrupt)
        patch.setattr(move, "_discard", interrupt)
        with pytest.raises(KeyboardInterrupt):
            move.move_to_postgres(FOLDER)
    move.move_to_postgres(FOLDER)
    ours = location.find(FOLDER).id
    assert (schemas(on_postgres), keys()) == ([f"gleanery_{ours}"], [f"ours/{ours}/{segment.name}"])
    shutil.rmtree(FOLDER / "warc")
    assert exported("scrape") == before.replace(b'"warc/', f'"s3://shelf/ours/{ours}/'.encode()) != before
    assert len(scrape(["http://a.test/", "http://a.test/new"])) == 2
    assert (web.paths(), problems(), segments()) == (["/", "/new"], [], [])


def set_next_times(db, times):
    queues.add_backlogs(db, 1, times)
    for name, time in times.items():
        queues.save_timings(db, [queues.QueueTiming(name, queues.bucket_of(name), time, 1, 0)])


def test_a_workspace_in_use_is_refused_and_a_command_that_waited_follows_it(on_postgres, monkeypatch):
    with Workspace(Path("other"), create=True) as other, other.store.write() as db:
        soon, late = now(db) + 100, now(db) + 200
        set_next_times(db, {"a.test": soon, "b.test": late})
    with in_sqlite():
        with Workspace(Path("backup"), create=True):
            pass
        workspace = Workspace(FOLDER, create=True)
    with workspace:
        with workspace.store.write() as db:
            set_next_times(db, {"a.test": late, "b.test": soon})
        with pytest.raises(InputError, match="is in use"):
            move.move_to_postgres(FOLDER)
        assert len(schemas(on_postgres)) == 1

    opened, looked, copy, find = [], threading.Event(), workspaces.copy, location.find

    def command():
        with Workspace(FOLDER) as workspace:
            opened.append(workspace.id)

    def copy_while_a_command_starts(*arguments):
        shutil.copy(FOLDER / move.MOVE_NOTE_FILE, "backup")
        monkeypatch.setattr(location, "find", lambda folder: (find(folder), looked.set())[0])
        thread.start()
        looked.wait()
        return copy(*arguments)

    thread = threading.Thread(target=command)
    with monkeypatch.context() as patch:
        patch.setattr(workspaces, "copy", copy_while_a_command_starts)
        move.move_to_postgres(FOLDER)
    thread.join()
    assert opened == [location.find(FOLDER).id]
    assert not (FOLDER / location.STORE_FILE).exists()

    move.move_to_postgres(Path("backup"))  # whose note of a move names a workspace that is now in use
    assert len(schemas(on_postgres)) == 3
    assert sql(on_postgres, "SELECT next_at FROM gleanery.queues") == [(late,), (late,)]
