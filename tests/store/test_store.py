"""What holds for a store, in SQLite and in PostgreSQL alike."""

import os
import random
import threading
import time
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from crawling import crawl, kept, page
from fakeweb import reply, text, until
from ingesting import URL, people, pick, start, table
from scraping import scrape, segments
from services import sql

from gleanery import InputError
from gleanery.engine import frontier
from gleanery.jobs.ingest.records.erasure import erase
from gleanery.model.errors import UnavailableError
from gleanery.model.progress import WAITING
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.store import leases, queues, rates, records, requests, runs, scopes, tables
from gleanery.store.database import FORMAT, migrate, now
from gleanery.store.requests import RequestUpdate, State
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

SITE = "http://a.test/"


@pytest.fixture
def workspace(either_store):
    with Workspace(Path("output"), create=True) as opened:
        assert bool(opened.id) == (either_store == "postgres")
        yield opened


def new_run(db):
    return runs.get(db, runs.create(db, "test", "test", Settings(delay=0), {}))


def noise(length):
    """Letters that do not compress, as PostgreSQL would try for an index."""
    return "".join(random.Random(length).choices("abcdefghijklmnopqrstuvwxyz", k=length))


def definitions(db):
    """Of the tables in reach, with what Alembic does not compare, such as an index's condition."""
    found = sa.inspect(db)
    return {
        name: (
            [(c["name"], c["type"].compile(db.dialect), c["default"]) for c in found.get_columns(name)],
            found.get_pk_constraint(name)["constrained_columns"],
            {i["name"]: [*map(str, i.get("dialect_options", {}).values())] for i in found.get_indexes(name)},
        )
        for name in tables.metadata.tables
    }


def test_the_migrations_make_what_a_new_store_has(workspace):
    with workspace.store.write() as db:
        migrate(db)  # which has nothing to do
        made = definitions(db)
        tables.metadata.drop_all(db)
        db.exec_driver_sql("DROP TABLE alembic_version")
        migrate(db)
        context = MigrationContext.configure(db)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == str(FORMAT)
        assert definitions(db) == made


def test_the_counts_and_due_queues_of_format_1_are_kept(workspace):
    with workspace.store.write() as db:
        tables.metadata.drop_all(db)
        db.exec_driver_sql("DROP TABLE alembic_version")
        settings = config.Config(attributes={"connection": db})
        settings.set_main_option("script_location", "gleanery.store:migrations")
        command.upgrade(settings, "1")
        for rows in (
            "tallies (run, name, value) VALUES (1, 'pages', 7)",
            "rates (run, time, requests, errors) VALUES (1, 5, 3, 2)",
            "queues (name, bucket, next_at, delay) VALUES ('a.test', 200, 9, 1)",
            "backlogs (run, queue, due) VALUES (1, 'a.test', 9)",
        ):
            db.exec_driver_sql(f"INSERT INTO {rows}")
        migrate(db)
    with workspace.store.write_concurrently() as db:
        runs.increment(db, 1, {"pages": 1})
        assert runs.counter_values(db, 1, ["pages"]) == {"pages": 8}
        assert rates.spans(db, 1, 9) == [(5, 5, 3, 2)]
        assert queues.due(db, 1, 9, [200], 9) == [(9, "a.test", 200, 2)]


def test_a_newer_format_is_refused_untouched(workspace):
    with workspace.store.write() as db:
        db.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{FORMAT + 1}'")
        db.exec_driver_sql("DROP TABLE runs")
    for create in (False, True):
        with pytest.raises(InputError, match=f"has format {FORMAT + 1}.*Install a newer gleanery"):
            Workspace(Path("output"), create=create)
    with workspace.store.read() as db:
        assert db.exec_driver_sql("SELECT * FROM alembic_version").all() == [(str(FORMAT + 1),)]
        assert not sa.inspect(db).has_table("runs")


def test_a_write_is_all_or_nothing_and_a_read_is_one_view(workspace):
    def fail():
        with workspace.store.write() as db:
            new_run(db)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with workspace.store.read() as view:
        assert runs.list_all(view) == []
        with workspace.store.write() as db:
            assert new_run(db).id == 1
        assert runs.list_all(view) == []


def test_identity_is_run_scope_method_url_and_body(workspace):
    distinct = [
        Request(SITE, "POST", b"\0\xff"),
        Request(SITE),
        Request(SITE, scope="other"),
        Request(SITE, "POST", b"2"),
        Request(SITE).redirect(SITE),
    ]
    same = [Request(SITE, priority=9, context={"later": True}), Request(f"{SITE}?utm_id=1", alias=SITE)]
    with workspace.store.write() as db:
        for run in (new_run(db), new_run(db)):
            frontier.seed(db, run, [*distinct[:2], *same, *distinct])
            frontier.seed(db, run, [*same, *distinct])
            assert [
                task.request for task in requests.next_ready(db, run.id, "a.test", "", now(db), 99)
            ] == distinct
            assert runs.counter_values(db, run.id, [WAITING]) == {WAITING: len(distinct)}


def test_a_skipped_link_waits_once_it_is_wanted_unless_it_was_tried(workspace):
    def rows(names, state=State.WAITING, reason=None, **fields):
        return [requests.to_row(1, Request(SITE + name, **fields), None, state, reason) for name in names]

    with workspace.store.write() as db:
        assert requests.add(db, rows("ab"), rows("bcde", State.SKIPPED, "unwanted")) == 2
        tried = requests.find(db, 1, Request(f"{SITE}d"))
        requests.update_many(
            db, [(tried.id, RequestUpdate(State.SKIPPED, "a.test", 1, capture="1", note="too large"))]
        )
        wanted = rows("accdf", lane="new", context={"depth": 1})
        assert requests.add(db, wanted, rows("ae", State.SKIPPED, "again")) == 2
        found = [(e.request.url[-1], e.state, e.note, e.request.lane) for e in requests.not_done(db, 1)]
        assert found == [
            ("a", "waiting", "", ""),
            ("b", "waiting", "", ""),
            ("c", "waiting", "", "new"),
            ("d", "skipped", "too large", ""),
            ("e", "skipped", "unwanted", ""),
            ("f", "waiting", "", "new"),
        ]
        assert requests.find(db, 1, Request(f"{SITE}c")).request.context == {"depth": 1}


def test_lanes_and_names_sort_by_their_bytes(workspace):
    names = ["", "B", "a", "a b", "a-a", "ab", "é"]
    with workspace.store.write() as db:
        seeds = [Request(SITE, tag=name, lane=name) for name in reversed(names)]
        frontier.seed(db, new_run(db), [*seeds, Request("http://b.test/", lane="b")])
        found = requests.waiting_lanes(db, 1, ["a.test", "b.test", "c.test"])
        assert found == {"a.test": names, "b.test": ["b"], "c.test": []}
        runs.increment(db, 1, {"site:a": 2**40, "site:B": 2**40, "sites": 1, "site-:a": 1})
        assert list(runs.largest_counters(db, 1, "site").items()) == [("B", 2**40), ("a", 2**40)]


def test_a_number_past_any_run_finds_none(workspace):
    with workspace.store.write() as db:
        run = new_run(db)
        for number in (2**31, 2**63):
            assert (runs.find(db, number), runs.newest(db, 9, before=number)) == (None, [run])


def test_a_queue_whose_first_turn_sent_nothing_goes_before_those_that_had_none(workspace):
    with workspace.store.write() as db:
        frontier.seed(db, new_run(db), [Request(f"http://{name}.test/") for name in "abc"])
        later = now(db) + 60
        queues.prepare_to_serve(db, 1, ["b.test"], later, 3)
        queues.reschedule(db, 1, ["b.test"], later)
        due = queues.due(db, 1, later, range(queues.BUCKETS), 10)
    assert [one.queue for one in sorted(due)] == ["b.test", "a.test", "c.test"]


def test_a_lease_changes_hands_only_with_its_epoch(workspace):
    with workspace.locked_file("one"), workspace.locked_file("two"), workspace.store.write() as db:
        for worker in ("one", "two"):
            workspace.register_worker(db, worker, 1, now(db) + 60)
        queues.add_backlogs(db, 1, ["a.test"])
        queues.prepare_to_serve(db, 1, ["a.test"], 0, 100)
        ours, other = queues.bucket_of("a.test"), queues.bucket_of("b.test")
        leases.claim(db, "one", [ours, other])
        leases.claim(db, "two", [ours])
        leases.wait_for(db, "two", [ours])
        leases.wait_for(db, "three", [ours])
        workspace.recover(db)
        assert leases.held(db) == {ours: (1, "one", "two"), other: (1, "one", None)}

        assert leases.renew(db, "one", now(db) - 1)  # it froze
        workspace.recover(db)
        assert leases.held(db) == {ours: (2, "two", None)}
        assert queues.get_status(db, 1, "a.test").next_at > now(db) + 90
        assert [worker.id for worker in leases.live_workers(db, workspace.id, 1)] == ["two"]
        assert leases.renew(db, "one", now(db) + 60)
        leases.claim(db, "one", [ours, other])
        assert leases.held(db) == {ours: (2, "two", None), other: (3, "one", None)}

        (workspace.scratch / "two").unlink()
        (workspace.scratch / "two").touch()  # it died, which leaves its file with no lock
        workspace.recover(db)
        assert leases.held(db) == {other: (3, "one", None)}
        assert not leases.renew(db, "two", now(db) + 60)


def test_nothing_that_a_site_sends_is_too_much_for_the_store(workspace, web):
    long = f"/{noise(3000)}/{noise(3001)}/?{noise(3002)}={noise(20_000)}"
    hosts = [f"http://{noise(3000)}.test/", f"http://{noise(3000)}.a.test/"]
    web[f"{SITE}robots.txt"] = text(f"User-agent: *\n#\0\nDisallow: /no\0\nSitemap: {hosts[0]}map.xml")
    web[SITE] = page("ca", 0, [long, "/odd", "/broken", *hosts], head="<title>a\0b</title>")
    web[SITE + long[1:]] = page("ca", 1)
    web[f"{SITE}odd"] = reply("\0", kind="text/\0odd")
    web[f"{SITE}broken"] = b"HTTP/1.1 404 No\0ne\r\nContent-Length: 0\r\n\r\n"
    report = crawl(accepted_tlds=["test"], max_attempts=1)
    assert (report.ok, kept(report)) == (True, ["a.test/", f"a.test{long}"])
    assert {hit.host for hit in web.hits} == {"a.test"}
    assert verify(workspace).problems == []
    with workspace.store.write() as db:
        assert f"skipped as no URLs: '{hosts[0][:100]}'" in requests.for_url(db, SITE)[0].note
        request = Request(f"{SITE}nul", context={"text": "a\0b\\u0000"})
        requests.add(db, [], [requests.to_row(1, request, None, State.SKIPPED, "a\0b\\u0000")])
        found = requests.find(db, 1, request)
        assert (found.request, found.note.replace("\ufffd", "\0")) == (request, "a\0b\\u0000")


def test_an_erased_person_leaves_the_files_of_the_store_and_verify_finds_harm(workspace, web):
    def stored():
        if not workspace.is_postgres:
            return b"".join(path.read_bytes() for path in Path("output").glob("gleanery.sqlite*"))
        sql(url := os.environ["GLEANERY_STORE"], "CHECKPOINT")
        files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class WHERE oid > 16383"
        return b"".join(data or b"" for (data,) in sql(url, files))

    web[URL] = table(["Id", "Name"], [1, "Lum, Ob"]) + "<a href=/?from=Ibrin+Quaxley>Next</a>"
    web[f"{URL}?from=Ibrin+Quaxley"] = table(["Id", "Name"], [2, "Quaxley, Ibrin"])
    start("next: //a\nrecord: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}}")
    stays, goes = pick(people(), "id")
    assert b"Quaxley" in stored()
    with workspace.store.read() as db:
        chosen = records.by_id(db, [goes])[goes]
    assert erase(workspace, [chosen]) == 2
    assert b"Quaxley" not in stored()
    assert (verify(workspace).problems, verify(workspace).notes) == ([], [])
    with workspace.store.write() as db:
        assert [record.id for record in records.of_region(db, "county")] == [stays]
        assert records.history(db, goes) == []
        db.execute(tables.output.items.update().values(capture="lost"))
    segments()[0].unlink()
    assert {problem.split()[-1] for problem in verify(workspace).problems} == {"store", "--new-run."}


def test_two_workspaces_in_one_postgresql_keep_one_delay_and_their_own_rows(on_postgres, web):
    web.other = lambda hit: time.sleep(0.02) or f"<h1>{hit.path}</h1>"
    found = {}

    def work(name):
        found[name] = scrape([f"{SITE}{name}{n}" for n in range(4)], output=name, per_minute=600)

    threads = [threading.Thread(target=work, args=[name]) for name in "xy"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for name in "xy":
        assert [r.values["title"] for r in found[name].values()] == [[f"/{name}{n}"] for n in range(4)]
    assert len(web.hits) == 10
    assert min(web.gaps("a.test")) >= 0.1


@pytest.mark.parametrize("kind", ["write", "write_concurrently"])
def test_a_writer_that_freezes_after_a_batch_of_statements_loses_its_locks(on_postgres, monkeypatch, kind):
    monkeypatch.setenv("GLEANERY_LEASE", "3")
    locks = """SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
        WHERE locktype = 'advisory' AND datname = current_database()"""

    def freeze(store):
        with getattr(store, kind)() as db:
            new_run(db)
            # The driver sends a Flush only if it has to wait for the results.
            db.exec_driver_sql("SELECT pg_sleep(%s)", [(0.1,), (0.1,)])
            assert sql(on_postgres, locks)
            until(lambda: store.end_frozen_writers() or not sql(on_postgres, locks), 30, 0.2)

    with Workspace(Path("output"), create=True) as workspace:
        with pytest.raises(UnavailableError):
            freeze(workspace.store)
        with workspace.store.write() as db:
            assert runs.list_all(db) == []


def test_a_listed_url_that_postgresql_cannot_index_is_refused_before_any_work(on_postgres, web):
    with pytest.raises(InputError, match="too long for PostgreSQL"):
        scrape([SITE, SITE + noise(3000)])
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        assert (runs.list_all(db), web.hits) == ([], [])
        frontier.seed(db, new_run(db), [Request(SITE, scope=noise(2600))])  # as the message promises
        assert scopes.counts(db, 1)["open"] == 1
