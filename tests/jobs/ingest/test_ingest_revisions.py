"""A night is written in many transactions, lets other writers in between them, and counts all at once."""

import contextlib
import itertools
import multiprocessing
import os
import re
import signal
from pathlib import Path

import pytest
import sqlalchemy as sa
from fakeweb import reply
from ingesting import URL, ingest, name_of, pick, start
from staged_nights import County, Row

from gleanery.cli.reports.ingest import describe
from gleanery.jobs.ingest import finalize, phases, startup
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.fetch import csv_pages
from gleanery.jobs.ingest.fetch.handler import IngestHandler, IngestPolicy
from gleanery.jobs.ingest.records import erasure, night_writer
from gleanery.model.capture import Capture, Head
from gleanery.model.outcome import Outcome
from gleanery.model.request import Request
from gleanery.store import next_revision, nights, profiles, records, region_health, reviews, runs, spool
from gleanery.store.tables import ingest as tables
from gleanery.workspace.folder import Workspace

FIRST = [Row(f"P{n}", name_of(n), f"1/{n + 1}/1980", f"B{n}", "Theft") for n in range(5)]
# One is gone, one has another charge, one has another booking, one is new, and one is held for its old id.
SECOND = [
    FIRST[1]._replace(charge="Arson"),
    FIRST[2]._replace(booking_id="C2"),
    FIRST[3],
    Row("P7", name_of(77), "7/7/1977", "B7", "Theft"),
    Row("P4", name_of(88), "8/8/1988", "B8", "Theft"),
]


class KilledError(Exception):
    pass


@pytest.fixture(autouse=True)
def _smallest_steps(monkeypatch):
    """Make a transaction of each step, and report after each."""
    for module, name, value in (
        (night_writer, "TURN", 0),
        (night_writer, "PAUSE", 0),
        (phases, "INTERVAL", 0),
        (next_revision, "STEP_ROWS", 3),
        (spool, "_IN_MEMORY", 2),
    ):
        monkeypatch.setattr(module, name, value)


@pytest.fixture
def county(either_store):
    """Write the first night, and stage the second."""
    with County() as county:
        county.night(*FIRST)
        with county.workspace.store.write() as db:
            county.staged = county.stage(db, SECOND)
            nights.save(db, county.staged)
        yield county


def end_night(workspace, night, show=None):
    with workspace.store.read() as db:
        run = runs.get(db, night.run)
    finalize.end_night(workspace, run, night, show=show)


def what_counts(county):
    with county.workspace.store.read() as db:
        found = list(records.of_region(db, "county"))
        return (
            nights.get(db, 2, "county").state,
            found,
            [records.history(db, record.id) for record in found],
            sorted(profiles.by_id(db, profiles.changed_since(db, "county", 0))),
            list(reviews.of_region(db, "county")),
            region_health.head_counts(db),
            region_health.record_ids(db, "county"),
        )


def assert_second_night_is_stored_once(county):
    second = county.nights()[-1]
    assert (second.state, second.added, second.changed, second.gone, second.held) == ("complete", 1, 2, 1, 1)
    found = {record["person_id"]: (record["last_seen"], record["gone"]) for record in county.records()}
    listed = dict.fromkeys(("P1", "P2", "P3", "P7"), ("2026-03-02", None))
    assert found == listed | {"P0": ("2026-03-01", "2026-03-02"), "P4": ("2026-03-01", None)}
    with county.workspace.store.read() as db:
        stored = (tables.records, tables.versions, tables.profiles, tables.settled_listings)
        assert [db.scalar(sa.select(sa.func.count()).select_from(one)) for one in stored] == [6, 9, 7, 1]


def test_others_can_write_in_each_phase_and_see_none_of_the_night_or_all(county):
    before, seen, shown = what_counts(county), [], []

    def show(text):
        with Workspace(Path("output")) as other, other.store.write():  # which would wait for a held lock
            shown.append(text.split()[1])
        seen.append(what_counts(county))

    end_night(county.workspace, county.staged, show)
    assert [state for state, _ in itertools.groupby(seen)] == [before, what_counts(county)]
    assert list(dict.fromkeys(shown)) == "loading comparing converting looking updating writing".split()
    assert_second_night_is_stored_once(county)


def test_a_night_that_is_stopped_after_any_transaction_leaves_nothing(county):
    before = what_counts(county)
    for turns in itertools.count():
        left = itertools.count(turns, -1)

        def show(text, left=left):
            if "writing" in text and not next(left):
                raise KilledError

        with contextlib.suppress(KilledError):
            end_night(county.workspace, county.staged, show)
        if what_counts(county) != before:
            break
    assert turns > 10
    night_writer.tidy(county.workspace.store, "county")
    assert_second_night_is_stored_once(county)


def test_a_night_that_is_killed_within_a_transaction_is_written_by_the_next_command(county):
    def write_until_killed():
        next_revision._index = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        with Workspace(Path("output")) as workspace:
            end_night(workspace, county.staged)

    before = what_counts(county)
    (process := multiprocessing.get_context("fork").Process(target=write_until_killed)).start()
    process.join()
    assert (process.exitcode, what_counts(county)) == (-signal.SIGKILL, before)
    end_night(county.workspace, county.staged)
    assert_second_night_is_stored_once(county)


def once_half_is_written(action):
    """Return a `show` that calls the action once, when some records and versions have been written."""
    pending = [action]

    def show(text):
        if (found := re.search(r"writing (\d+) of (\d+)", text)) and 2 * int(found[1]) > int(found[2]):
            while pending:
                pending.pop()()

    return show


def test_a_night_that_two_processes_write_is_stored_once(county):
    show = once_half_is_written(lambda: end_night(county.workspace, county.staged))
    end_night(county.workspace, county.staged, show)
    assert_second_night_is_stored_once(county)


def test_someone_who_is_erased_while_a_night_is_written_stays_erased(county, monkeypatch):
    monkeypatch.setattr(erasure._Eraser, "run", lambda _: 0)  # these nights have no archive to search
    with county.workspace.store.read() as db:
        (target,) = (record for record in records.of_region(db, "county") if "'P1'" in repr(record))
    show = once_half_is_written(lambda: erasure.erase(county.workspace, [target]))
    end_night(county.workspace, county.staged, show)
    assert sorted(pick(county.records(), "person_id")) == ["P0", "P2", "P3", "P4", "P7"]
    with county.workspace.store.read() as db:
        assert not nights.get(db, 2, "county").swept
        assert db.scalars(sa.select(tables.records.c.state).filter_by(id=target.id)).all() == ["erased"]
        assert db.scalars(sa.select(tables.versions.c.run).filter_by(record=target.id)).all() == []


REGISTER = "Id\n" + "\n".join(map(str, range(1000, 1450)))
ROWS = "record: {each: {rows: Id}, person_id: {column: Id}}"


def test_the_phases_of_a_night_reach_the_progress_lines(web, monkeypatch):
    monkeypatch.setattr(next_revision, "STEP_ROWS", 1000)
    start(ROWS)
    web[URL], lines = reply(REGISTER, kind="text/csv"), []
    assert ingest(progress=lambda progress: lines.extend(describe(progress))).ok
    assert {"county: converting 0 of 450 rows", "county: matching 0 of 450 rows"} <= set(lines)
    assert not [*Path("output/.gleanery").glob("*.phase")]


def test_a_worker_reports_downloading_and_reading_through_a_file(monkeypatch):
    start(ROWS)
    (region,) = startup.load(Project.open(Path("project")), [])
    files, request = phases.PhaseFiles(Path(), 1), Request(URL, profile="county", context={"page": "start"})
    (policy := IngestPolicy(progress=files)).on_body(request, 3_500_000)
    assert list(files.read()) == ["county: downloading 3 MB"]
    policy.on_end(request, None, Outcome(), {})
    assert list(files.read()) == []

    shown, capture = [], Capture(URL, Head(b"HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\n\r\n"))
    capture.content = REGISTER.encode()
    monkeypatch.setattr(csv_pages, "PART", 200)
    monkeypatch.setattr(files, "end", lambda code: shown.extend(files.read()))
    IngestHandler({"county": region}, progress=files)(request, capture, {})
    assert shown == ["county: reading 400 of 450 rows"]
    files.clear()
    assert list(files.read()) == []
