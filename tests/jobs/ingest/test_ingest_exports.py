"""Records as they leave the workspace, and a person's way out of it."""

import csv
import io
import json
import os
import signal
import sqlite3
from datetime import date
from pathlib import Path

import pyarrow.parquet
import pytest
from fakeweb import redirect, reply, until
from ingesting import URL, Jail, everything, name_of, night, people, pick, region, start, table, write
from scraping import validate


@pytest.fixture
def days(web):
    """Two nights on two dates: one person leaves, one comes, a bail rises and a name is corrected."""
    jail = Jail(web, 4, more="timezone: Etc/GMT+12")
    jail.people[4]["charges"] = ["=1+1"]
    first, _ = night()
    jail.release(1)
    jail.admit(5)
    jail.people[2] |= {"Bail": "$9.50", "Name": "Quax, Dwina"}
    region("extends: roster\nvars: {site: 'http://jail.test/'}\ntimezone: Pacific/Kiritimati")
    return first.date, night()[0].date


def test_records_now_then_and_as_changes(days, cli):
    def bails(*options):
        return {
            one["person_id"]: one["booking"][0]["total_bond_amount"] for one in cli.export("output", *options)
        }

    assert bails("--as-of", days[0]) == bails("--run", 1) == {f"00{n}": n * 1000 for n in (1, 2, 3, 4)}
    assert bails("--present") == {"002": 9.5, "003": 3000, "004": 4000, "005": 5000}
    assert bails("--as-of", "2020-01-01") == {}
    changes = cli.export("output", "--changes")
    assert changes == cli.export("output", "--since", days[0]) == cli.export("output", "--since", 1)
    said = pick(changes, "entity", "change", "field", "old", "new")
    assert {
        ("person", "gone", None, None, None),
        ("person", "added", None, None, None),
        ("person", "changed", "full_name", None, None),
        ("booking", "changed", "total_bond_amount", 2000, 9.5),
        ("booking", "changed", "release_date", None, days[1]),
    } <= set(said)
    assert set(pick(changes, "label")) == {"B1", "B2", "B5"}
    assert "not a date" in cli("export", "output", "--as-of", "1/2/26", status=2).stderr
    assert cli.export("output", "--since", days[0].replace("-", "")) == changes


def test_a_history_shows_evidence_and_no_private_value(days, cli):
    shown = cli("history", "output", "full_name=dwina quax").stdout
    assert 'total_bond_amount: 2000 ("$2,000") → 9.5 ("$9.50") [1]' in shown
    assert f"[1] {URL}person/2 at " in shown
    assert not any(private in shown for private in ("Quax", name_of(2), "1980"))


def test_a_table_for_each_entity(days, cli):
    cli("export", "output", "tables", "--format", "csv")
    cli("export", "output", "tables", "--format", "parquet")
    cli("export", "output", "all.sqlite")
    names = {
        "person",
        "booking",
        "arrest",
        "charge",
        "hold",
        "bond",
        "sentence",
        "captures",
        "nights",
        "spells",
    }
    assert {path.name for path in Path("tables").iterdir()} == {
        f"{n}.{f}" for n in names for f in ("csv", "parquet")
    }
    assert "'=1+1" in pick(
        csv.DictReader(io.StringIO(Path("tables/charge.csv").read_text("utf-8-sig"))), "name"
    )
    stored = pyarrow.parquet.read_table("tables/person.parquet").to_pylist()
    assert ("001", date(1980, 1, 2)) in pick(stored, "person_id", "birthdate")
    query = """SELECT person_id, total_bond_amount, url FROM person JOIN booking ON booking.person = person.id
        JOIN captures ON captures.id = json_extract(booking.evidence, '$.total_bond_amount') ORDER BY 1"""
    assert sqlite3.connect("all.sqlite").execute(query).fetchall()[1] == ("002", 9.5, f"{URL}person/2")
    assert len(cli("export", "output", "-f", "csv", "--entity", "Booking").stdout.splitlines()) == 6


def test_private_fields_are_dropped_or_pseudonymised(days, cli):
    dropped, masked = (cli.export("output", "--private", how) for how in ("drop", "pseudonymise"))
    assert "full_name" not in dropped[0]
    assert len(set(pick(masked, "full_name"))) == 5
    assert masked == cli.export("output", "--private", "pseudonymize")
    assert not any(private in json.dumps([dropped, masked]) for private in ("Quax", "/1980", "/person/"))


def test_an_erased_person_is_counted_and_never_stored_again(web, cli):
    jail = Jail(web)
    jail.people[2]["Name"] = "Quaxley, Ibrin"
    people()
    jail.people[2]["Bail"] = "$77"
    before = people()
    assert b"Quaxley" in everything()
    cli("erase", "output", before[1]["id"])
    for _ in range(2):
        assert b"Quaxley" not in everything()
        cli("verify", "output")
        validate()
        found, records = night()
        assert pick(records, "id") == pick(before[:1] + before[2:], "id")
        assert (found.seen, found.added, found.changed, found.gone) == (12, 0, 0, 0)
    assert "was erased" in cli("history", "output", before[1]["id"], status=2).stderr
    cli("redo", "-p", "project", "--from-run", 1)
    assert set(pick(cli.export(), "id")) == set(pick(records, "id"))
    assert b"Quaxley" not in everything()


def test_others_on_an_erased_page_show_that_their_evidence_is_erased(web, cli):
    rows = table(["Id", "Name"], [1, "Lum, Ob"], [2, "Quaxl&eacute;y, Ibrin"])
    web[URL] = f"{rows}<a href=/2>Next</a>"
    web[f"{URL}2"] = reply(table(["Id", "Name"], [3, "Zed, Tu"]) + "<a href=/3>Next</a>")
    web[f"{URL}3"] = table(["Id", "Name"], [4, "Vox, Al"]) + "<p>Booked with IBRIN <b>QUAXLÉY</b>"
    start("next: //a\nrecord: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}}")
    people()
    cli("erase", "output", "person_id=2")
    notes = {one["person_id"]: one["captures"][0].get("note") for one in cli.export()}
    assert notes == {"1": "evidence erased", "3": None, "4": "evidence erased"}
    assert "evidence erased" in cli("history", "output", "person_id=1").stdout
    assert b"quaxl" not in everything().lower()
    cli("verify", "output")

    write("schemas/jail.yaml", "entities: {person: {fields: {person_id: id}, keys: [person_id]}}")
    start("next: //a\nrecord: {each: {rows: Id}, person_id: {column: Id}}")
    cli("redo", "-p", "project")
    assert sorted(pick(cli.export(), "person_id")) == ["1", "3", "4"]


def test_erasing_one_candidate_of_a_held_match_does_not_release_the_other(web, cli):
    start(
        "record: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}, age: {column: Age}}"
    )
    web[URL] = table(
        ["Id", "Name", "Age"], [1, "Lum, Ob", 30], [2, "Lum, Ob", 30], other := [3, "Zed, Tu", 40]
    )
    people()
    web[URL] = table(["Id", "Name", "Age"], ["", "Lum, Ob", 30], other)
    assert night()[0].held == 1
    cli("erase", "output", "person_id=1")
    assert pick(people(), "person_id", "gone") == [("2", None), ("3", None)]
    cli("redo", "-p", "project", "--from-run", 1)
    assert pick(cli.export(), "gone") == [None, None]


def test_a_url_with_a_private_value_is_cut_short(web, cli):
    jail = Jail(web, 2)
    jail.people[1]["Number"] = "1"
    jail.broken = {"/person/2": redirect("ftp://jail.test/Quax?name=Ib")}
    found, _ = night("incomplete")
    shown = cli("history", "output", "person_id=1").stdout + cli("export", "output", "--changes").stdout
    assert (f"{URL}(private)" in shown, "/person/" in shown) == (True, False)
    assert "redirects to 'ftp://jail.test/…'," in found.reasons[0]


def test_erasing_says_that_an_unfinished_run_keeps_its_pages(web, cli):
    jail = Jail(web, 2)
    jail.people[1]["Name"] = "Quaxley, Ibrin"
    people()
    jail.broken["/person/2"] = iter(web.closing.wait, True)  # it never answers
    process = cli.start("ingest", "-p", "project")
    until(lambda: web.paths().count("/person/2") == 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert "run 2 is unfinished" in cli("erase", "output", "person_id=001", status=1).stderr
    jail.broken = {}
    found, records = night()
    assert (found.run, found.seen, len(records), b"Quaxley" in everything()) == (2, 2, 1, False)
