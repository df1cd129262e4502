"""History as it is analysed: the log of events, the nights, the spells, and the manual's queries."""

import contextlib
import csv
import json
import random
import re
import sqlite3
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow.parquet
import pytest
from ingesting import URL, ingest, pick, region, start, table
from msgspec import structs
from paths import ROOT

from gleanery.jobs import exports
from gleanery.jobs.ingest.definitions.conversions import Conventions
from gleanery.jobs.ingest.records import entity_names, events
from gleanery.jobs.ingest.records.changes import differences, in_words
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.jobs.ingest.records.layouts import Layout
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.records.spells import RecordHistory, Timeline
from gleanery.model.errors import InputError
from gleanery.store import nights, records, runs
from gleanery.store.nights import Night, State
from gleanery.store.records import Record, Version
from gleanery.workspace.folder import Workspace

MANUAL = (ROOT / "docs/ingest-exports.md").read_text()

PAGE = """
total: {selector: //p, regex: '(\\d+) people'}
record:
  each: {rows: Id}
  person_id: {column: Id}
  full_name: {column: Name}
  booking: {booking_id: {column: Booking}, charge: {name: {column: Charge}}}
"""


def roster(*numbers, total=None):
    rows = ([f"70{n}", f"Quax{'abcdefgh'[n]}, Ib", f"B{n}", "Theft"] for n in numbers)
    return f"<p>{total or len(numbers)} people</p>" + table(["Id", "Name", "Booking", "Charge"], *rows)


def export(name="out.jsonl", run=None, form=None, **choices):
    with Workspace(Path("output")) as workspace:
        exports.export(workspace, None, run, form, Path(name), **choices)
    return Path(name)


def lines(**choices):
    return [json.loads(line) for line in export(**choices).read_text().splitlines()]


def query(sql, **choices):
    with contextlib.closing(sqlite3.connect(export("out.sqlite", **choices))) as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        found = db.execute(sql)
        return [tuple(column[0] for column in found.description), *found]


def printed(text):
    """The cells of a table that has been printed in columns."""
    starts = [heading.start() for heading in re.finditer(r"\S+", text.splitlines()[0])]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return [[line[first:last].strip() for first, last in spans] for line in text.splitlines()]


def test_a_week_with_a_broken_night(web, monkeypatch, cli):
    start(PAGE)
    week = [
        (1, roster(1, 2, 3)),
        (2, roster(1, 2, 3, 4)),
        (3, roster(1, 5, total=5)),
        (5, roster(1, 3, 5)),
        (6, roster(1, 2, 3, 5)),
        (6, roster(1, 2, 5)),
    ]
    for day, web[URL] in week:
        monkeypatch.setattr(Conventions, "day", lambda self, time, day=day: date(2026, 3, day))
        ingest()

    examples = re.findall(r"(?s)```sql\n(.*?)```\s+```text\n(.*?)```", MANUAL)
    assert len(examples) == 2
    for sql, shown in examples:
        assert [["" if cell is None else str(cell) for cell in row] for row in query(sql)] == printed(shown)

    log = lines(since="1")
    assert pick(
        [one for one in log if one["entity"] == "person" and not one["field"]], "run", "change", "label"
    ) == [
        (2, "added", "B4"),
        (3, "added", "B5"),
        (4, "gone", "B2"),
        (4, "gone", "B4"),
        (5, "returned", "B2"),
        (6, "gone", "B3"),
    ]
    assert pick(lines(run=5, changes=True), "date", "entity", "change", "name", "within") == [
        ("2026-03-06", "person", "returned", "B2", None),
        ("2026-03-06", "booking", "returned", "B2", None),
        ("2026-03-06", "charge", "returned", "Theft", "booking B2"),
    ]
    assert lines(since="2026-03-01") == log == [one for one in lines(since="0") if one["run"] > 1]
    assert lines(since="1", as_of="2026-03-04") == lines(since="1", run=3) == [e for e in log if e["run"] < 4]
    assert set(pick(lines(since="1", present=True), "label")) == {"B2", "B5"}
    assert query("SELECT count(*) FROM changes JOIN nights USING (region, run)", since="1")[1] == (len(log),)
    assert "Quax" not in json.dumps(log)
    with pytest.raises(InputError, match="the last run is 6"):
        export(since="2026")
    assert re.search(
        r"charge \w+ returned: Theft \(in booking B2\)", cli("history", "output", "person_id=702").stdout
    )

    assert sorted(pick(lines(run=4), "person_id", "last_seen", "gone")) == [
        ("701", "2026-03-05", None),
        ("702", "2026-03-02", "2026-03-05"),
        ("703", "2026-03-05", None),
        ("704", "2026-03-02", "2026-03-05"),
        ("705", "2026-03-05", None),
    ]
    assert lines(run=6, as_of="2026-03-05") == lines(run=4)
    assert lines(run=6) == lines()
    assert query("SELECT max(run) FROM nights", run=4)[1] == (4,)
    assert query("SELECT count(*), count(gone) FROM spells WHERE entity = 'person'", present=True)[1] == (
        3,
        0,
    )
    assert pick(lines(entity="nights", private="drop"), "reasons") == [None] * 6
    assert "saw 2 of the 5" in lines(entity="nights")[2]["reasons"][0]
    links = query("""SELECT "from", "table" FROM pragma_foreign_key_list('charge')""")[1:]
    assert set(links) == {
        ("record", "person"),
        ("booking", "booking"),
        ("bond", "bond"),
        ("sentence", "sentence"),
    }
    assert "USING INDEX" in query("EXPLAIN QUERY PLAN SELECT * FROM charge WHERE booking = 'b'")[1][-1]

    web[URL] = roster()
    assert ingest().nights[0].state != "complete"
    assert lines(changes=True) == []


def test_a_run_holds_only_its_regions_and_a_rolling_one_has_no_population(web):
    start(PAGE)
    region(Path("project/regions/county.yaml").read_text() + "rolling: true\n", "latest")
    web[URL] = roster(1, 2)
    ingest()
    ingest("latest")
    assert pick(lines(run=2), "region") == ["latest"] * 2
    assert all(pick(lines(run=1), "last_seen"))
    with pytest.raises(InputError, match="run 2 has no region 'county'"):
        export(run=2, region=["county"])
    with pytest.raises(InputError, match="holds no run 3"):
        export(run=3)
    population = query(re.search(r"(?s)```sql\n(.*?)```", MANUAL)[1])
    assert {(row[0], row[2]) for row in population[1:]} == {("county", 2), ("latest", None)}


def simulate(chance):
    """Store one person with one booking over made-up nights, and keep what the site really listed."""
    every, versions, truth, stored, last_seen, day = [], [], [], None, "", 1
    is_listed = has_booking = False
    for run in range(1, 13):
        day += chance.choice([0, 1, 1, 2])
        today = f"2026-03-{day:02}"
        is_listed ^= chance.random() < 0.3
        has_booking ^= chance.random() < 0.3
        truth.append((run, today, {"p": is_listed, "b": is_listed and has_booking}))
        state = chance.choice([State.COMPLETE] * 3 + [State.INCOMPLETE, State.DOUBTFUL])
        is_full = state is State.COMPLETE
        is_met = is_listed and (is_full or (state is State.INCOMPLETE and chance.random() < 0.5))
        is_rejected = is_met and chance.random() < 0.25
        summary = {"rejected": int(is_rejected or chance.random() < 0.2)}
        if chance.random() < 0.5:
            summary["unwritten"] = ["p"] if is_rejected and stored else []
        every.append(Night(run, "county", 0, today, {}, "", state, summary=summary))
        old = stored
        booking = old.children["booking"] if old else []
        closed = [structs.replace(one, gone=one.gone or today) for one in booking]
        if is_met and not is_rejected:
            if has_booking and (is_full or chance.random() < 0.5):
                booking = [Entity("b", first_seen=booking[0].first_seen if booking else today)]
            elif is_full:
                booking = closed
            stored, last_seen = Entity("p", {}, {"booking": booking}, old.first_seen if old else today), today
        elif old and is_full and not is_met:
            stored = structs.replace(old, children={"booking": closed}, gone=old.gone or today)
        if stored != old:
            versions.append(Version("p", run, today, stored.encode()))
    return RecordHistory(
        Timeline(every, ()), "person", Record("p", "county", "", 1, last_seen, None), versions
    ), truth


def test_no_bound_contradicts_what_the_site_listed():
    bounded = 0
    for seed in range(400):
        history, truth = simulate(random.Random(seed))
        for until in (6, 12):
            for spell in history.spells(until):
                last = spell.gone_run - 1 if spell.gone_run else until
                during = {
                    day for run, day, listed in truth if listed[spell.id] and spell.first_run <= run <= last
                }
                assert {spell.first_seen, spell.last_seen} <= during, seed
                without = {
                    day for run, day, listed in truth if not listed[spell.id] and run < spell.first_run
                }
                assert spell.appeared_after in {None, *without}, seed
                bounded += bool(spell.appeared_after and spell.gone)
    assert bounded > 400


@pytest.mark.parametrize(
    ("second", "rolling", "newcomer_after", "last_seen"),
    [
        ({}, (), "02", "02"),
        ({"state": State.INCOMPLETE}, (), "01", "01"),
        ({"state": State.DOUBTFUL}, (), "01", "01"),
        ({}, (2,), "01", "01"),
        ({"summary": {"held": 1}}, (), "01", "01"),
        ({"summary": {"rejected": 1, "unwritten": ["p"]}}, (), "01", "01"),
        ({"summary": {"rejected": 1, "unwritten": ["other"]}}, (), "01", "02"),
    ],
)
def test_a_bound_is_the_nearest_night_that_is_certain(second, rolling, newcomer_after, last_seen):
    every = [Night(run, "county", 0, f"0{run}", {}, "", State.COMPLETE) for run in (1, 2, 3)]
    every[1] = replace(every[1], **second)

    def spell(first, until):
        versions = [Version("p", first, f"0{first}", Entity("p", first_seen=f"0{first}").encode())]
        record = Record("p", "county", "present", first, "03", None)
        return RecordHistory(Timeline(every, rolling), "person", record, versions).spells(until)[0]

    assert (spell(3, 3).appeared_after, spell(1, 2).last_seen) == (newcomer_after, last_seen)
    assert (spell(1, 3).appeared_after, spell(1, 3).last_seen) == (None, "03")


def test_a_return_is_compared_with_what_the_site_last_showed():
    def licence(status, **more):
        return Entity("l", {"status": status}, **more)

    active, gone = licence(Cell("ACTIVE")), licence(Cell("UNLISTED", basis=Basis.ABSENCE), gone="2026-03-02")
    assert [one.change for one in differences("licence", gone, active, [active])] == ["returned"]
    found = differences("licence", gone, licence(Cell("SUSPENDED")), [gone, active])
    assert [(one.change, one.old.value, one.new.value) for one in found] == [
        ("returned", None, None),
        ("changed", "ACTIVE", "SUSPENDED"),
    ]


def test_names_tell_siblings_apart_without_private_values():
    fields = {"victim": "text", "case": "id", "name": "text"}
    layouts = {
        "person": Layout(None, False, {"name": "name"}, {"name"}),
        "charge": Layout("person", False, fields, {"victim"}, key_fields={"victim", "case"}),
        "bond": Layout("charge", True, {"amount": "money"}),
    }
    theft = {"victim": Cell("Vox"), "name": Cell("Theft")}
    charges = [
        Entity("a", theft),
        Entity("b", theft, {"bond": [Entity("d", {"amount": Cell(500)})]}),
        Entity("c", theft | {"case": Cell("CR-9")}),
    ]
    assert entity_names.names(
        layouts, "person", Entity("p", {"name": Cell("Quax")}, {"charge": charges})
    ) == {
        "p": ("CR-9", ""),
        "a": ("Theft #1", ""),
        "b": ("Theft #2", ""),
        "c": ("CR-9, Theft", ""),
        "d": ("amount 500", "charge Theft #2"),
    }


@pytest.fixture
def permits(web):
    """A stored record with a value of each type, under names that the export has too."""
    start(PAGE)
    web[URL] = roster(1)
    ingest()
    fields = {
        "tags": "text",
        "owners": "name",
        "visits": "date",
        "built": "partial_date",
        "filed": "datetime",
    }
    layout = {
        "nights": {
            "parent": None,
            "single": False,
            "fields": fields | {"places": "int", "built_precision": "text"},
            "private": ["owners"],
            "lists": ["tags", "owners", "visits"],
        },
        "spells": {"parent": "nights", "single": False, "fields": {"kind": "text"}, "private": []},
    }
    cells = {
        "tags": Cell(["café", "bar"], place="page 3"),
        "owners": Cell(["Quax, Ib", "Vox, Al"]),
        "visits": Cell(["2026-01-02"]),
        "built": Cell("1981-03", place="sheet Ib Quax, row 7"),
        "filed": Cell("2026-03-04T21:30:00-06:00"),
        "places": Cell(40),
    }
    with Workspace(Path("output")) as workspace, workspace.store.write() as db:
        night = nights.get(db, runs.list_all(db)[0].id, "county")
        nights.save_files(db, [text := json.dumps(layout)])
        nights.save(db, replace(night, region="town", layout=nights.digest_of(text)))
        child = Entity("s1", {"kind": Cell("dry")}, first_seen=night.day)
        data = Entity("n1", cells, {"spells": [child]}, night.day).encode()
        records.save(
            db, [Record("n1", "town", "present", 1, night.day, data)], [Version("n1", 1, night.day, data)]
        )


def test_lists_times_partial_dates_and_places_in_every_format(permits):
    town = {"region": ["town"]}
    (line,) = lines(**town)
    assert (line["tags"], line["places"], list(line)[-1]) == (["café", "bar"], 40, "_places")
    assert line["_places"] == {"tags": "page 3", "built": "sheet Ib Quax, row 7"}

    (row,) = csv.DictReader(export("nights.csv", **town).read_text().splitlines())
    assert (row["tags"], row["built"], row["_built_precision"]) == ('["café", "bar"]', "1981-03", "month")
    assert (row["filed"], json.loads(row["_places"])) == (line["filed"], line["_places"])
    assert "places" not in export("person.csv", region=["county"]).read_text()

    folder = export("tables", form="parquet", **town)
    assert {path.stem for path in folder.iterdir()} == {"nights", "spells", "captures", "_nights", "_spells"}
    (row,) = pyarrow.parquet.read_table(folder / "nights.parquet").to_pylist()
    assert (row["visits"], row["built"]) == ([date(2026, 1, 2)], "1981-03")
    assert row["filed"] == datetime(2026, 3, 5, 3, 30, tzinfo=UTC)

    assert query("SELECT value, built FROM nights, json_each(tags)")[1:] == [
        ("café", "1981-03"),
        ("bar", "1981-03"),
    ]
    assert query("SELECT kind, spell FROM spells JOIN _spells USING (id)")[1:] == [("dry", 1)]
    changes = query("SELECT field, new, label, place FROM changes", changes=True, **town)
    assert ("tags", '["café", "bar"]', "café; bar", "page 3") in changes
    assert ("built", "1981-03", "café; bar", "sheet (private), row 7") in changes

    (masked,) = lines(private="pseudonymise", **town)
    assert len(set(masked["owners"])) == 2
    for private in ("drop", "pseudonymise"):
        assert b"Quax" not in export("out.sqlite", private=private).read_bytes()

    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        shelf = RecordReader(workspace, db)
        for name in (
            "tags=bar",
            "owners=al vox",
            "built=1981-03",
            "filed=2026-03-04",
            "filed=2026-03-05T03:30Z",
        ):
            assert shelf.find(name).id == "n1"
        for name in ("built=1981-03-01", "visits=2026-02-01", "filed=2026-03-05"):
            with pytest.raises(InputError, match="no such record"):
                shelf.find(name)
        ((_, happened),) = events.history(shelf, shelf.find("n1"))
    assert ("café; bar", "page 3") in pick(map(events.in_history, happened), "new", "place")
    assert in_words(Cell(["a", "b"], "a, b"), False) == 'a; b ("a, b")'
