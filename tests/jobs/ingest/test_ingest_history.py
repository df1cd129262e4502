"""What a night may conclude, and who is who from one night to the next."""

import re

import pytest
from fakeweb import reply
from ingesting import ROSTER, URL, Jail, charges, ingest, night, people, pick, region, start, table, write

RUN = ("ingest", "-p", "project", "-o", "output")
SAMPLES = """
    record:
      each: {rows: Name}
      person_id: {column: Id}
      full_name: {column: Name}
      age: {column: Age}
      booking: {charge: {each: {column: Items, split: ","}, name: .}}
"""


def gone(records):
    return [one["person_id"] for one in records if one["gone"]]


def samples(*rows):
    return table(["Id", "Name", "Age", "Items"], *rows)


def test_only_a_complete_night_closes_a_record(web):
    jail = Jail(web)
    first = people()
    jail.release(3)
    jail.people[1]["Bail"] = "$5"
    jail.broken = {"/?page=2": reply("", 500)}
    found, records = night("incomplete")
    assert found.reasons == (
        "missed 1 start page: HTTP 500 Internal Server Error",
        "saw 5 of the 11 person records that the site counts",
    )
    assert (gone(records), records[0]["booking"][0]["total_bond_amount"]) == ([], 5)

    for path in ("/", "/person/2"):
        jail.broken = {path: "<h2>The roster is being updated</h2>"}
        assert gone(night("incomplete")[1]) == []

    jail.broken = {}
    found, records = night()
    assert (gone(records), found.gone, pick(records, "id")) == (["003"], 1, pick(first, "id"))
    (booking,) = records[2]["booking"]
    assert (booking["custody_status"], booking["release_date"]) == ("INFERRED_RELEASE", found.date)
    assert {"custody_status", "release_date"} <= set(booking["inferred"])


def test_a_record_that_returns_is_the_same_one(web):
    jail = Jail(web, 4)
    first = people()
    jail.release(1, 2)
    assert gone(people()) == ["001", "002"]
    jail.admit(1, 2)
    jail.people[2]["Booking"] = "B99"
    one, two, *_ = records = people()
    assert (pick(records, "id"), gone(records)) == (pick(first, "id"), [])
    assert one["booking"] == first[0]["booking"]
    assert [bool(booking["release_date"]) for booking in two["booking"]] == [True, False]


def test_a_rolling_window_closes_nothing(web):
    jail = Jail(web, 8, more="rolling: true")
    people()
    jail.release(*range(1, 8))
    assert gone(people()) == []


def test_children_keep_their_ids_when_they_change_or_move(web):
    jail = Jail(web, 1)
    jail.people[1]["charges"] = ["Theft", "Theft", "Fraud"]
    before = pick(charges(people()[0]), "id")
    jail.people[1]["charges"] = ["Arson", "FRAUD", "Theft"]
    after = charges(people()[0])
    assert pick(after, "id")[:3] == before
    assert sorted((c["name"], c["status"] == "INFERRED_DROPPED") for c in after) == [
        ("Arson", False),
        ("FRAUD", False),
        ("Theft", False),
        ("Theft", True),
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda jail: jail.release(*range(1, 8)), "the head count fell from 12 to 5"),
        (lambda jail: jail.admit(*range(20, 35)), "15 of 27 records are new, where there were 12"),
        (
            lambda jail: setattr(jail, "heading", "Offence"),
            "charge is filled in 0% of records, down from 100%",
        ),
    ],
)
def test_a_night_in_doubt_writes_nothing_until_it_is_accepted(web, cli, change, reason):
    jail = Jail(web)
    first = people()
    change(jail)
    found, records = night("doubtful")
    assert (found.reasons, records) == ((reason,), first)
    cli("accept", "output", "county")
    accepted = cli.export()
    assert sorted(accepted, key=lambda one: one["person_id"]) != first
    found, _ = night()
    assert (found.added, found.changed, found.gone) == (0, 0, 0)
    assert "nothing to accept" in cli("accept", "output", "county", status=2).stderr


def test_an_empty_list_is_in_doubt(web):
    web[URL] = samples()
    start(SAMPLES)
    assert night("doubtful")[0].reasons == ("saw no record at all",)


def test_a_rejected_record_is_seen_if_its_key_is_known(web):
    start(SAMPLES)
    web[URL] = samples([1, "Lum, Ob", 30, ""], [2, "Zed, Tu", 40, ""])
    people()
    web[URL] = samples([1, "Lum, Ob", 30, ""], [1, "Quax, Ib", 50, ""], [2, "Zed, Tu", 40, ""])
    found, records = night()
    assert (found.rejected, gone(records), records[0]["full_name"]) == (1, [], "Lum, Ob")
    assert "Quax" not in " ".join(found.warnings)
    web[URL] = samples(["", "Lum, Ob", "", ""], [2, "Zed, Tu", 40, ""])
    found, records = night("incomplete")
    assert (found.reasons[0].startswith("no key is filled in 1 record"), gone(records)) == (True, [])


def test_identity_outlasts_birthdays_returns_and_look_alikes(web, cli):
    start(SAMPLES)
    web[URL] = samples(["", "VRIPLO, EN", 57, "Theft,Fraud,Theft"], [204, "KNADWI, UL", 26, ""])
    first, numbered = people()
    web[URL] = samples(a := ["", "Vriplo, En", 58, "Theft,Theft,Fraud"])
    people()
    web[URL] = samples(a, *(known := [[number, "KNADWI, UL", 26, ""] for number in (204, 204, 317)]))
    records = people()
    assert pick(records, "person_id", "id")[:2] == [(None, first["id"]), ("204", numbered["id"])]
    assert (len(records), charges(records[0]), gone(records)) == (3, charges(first), [])

    web[URL] = samples(a, known[0], ["", "Knadwi, Ul", 26, "Arson"], [450, "Smegru, Ot", 63, ""])
    found, held = night()
    assert (found.held, found.added, gone(held)) == (1, 1, [])
    listed = cli("review", "output").stdout
    match, namesake = re.match(r"\w+", listed)[0], records[2]["id"]
    assert namesake in listed
    assert "not a candidate" in cli("review", "output", match, "--same-as", first["id"], status=2).stderr
    cli("review", "output", match, "--same-as", namesake)
    assert [pick(charges(one), "name") for one in cli.export() if one["id"] == namesake] == [["Arson"]]
    found, after = night()
    assert (found.held, found.changed, set(pick(after, "id"))) == (0, 0, set(pick(held, "id")))


def test_a_held_record_can_be_declared_new(web, cli):
    start(SAMPLES)
    web[URL] = samples(*(rows := [[204, "Lum, Ob", 26, ""], [317, "Lum, Ob", 26, ""]]))
    people()
    web[URL] = samples(*rows, ["", "Lum, Ob", 26, ""])
    night()
    cli("review", "output", re.match(r"\w+", cli("review", "output").stdout)[0], "--new")
    found, records = night()
    assert (found.held, found.added, len(records)) == (0, 0, 3)


def test_one_regions_failure_does_not_touch_another(web, cli):
    Jail(web, 3, name="east", host="east.test")
    Jail(web, 3, name="west", host="west.test").broken["/"] = reply("", 503)
    said = cli(*RUN, status=1).stderr
    assert "west: missed 1 start page: HTTP 503" in said
    assert pick(cli.export(), "region") == ["east"] * 3
    assert re.search(r"east +1 +\S+ +complete +3", cli("nights", "output").stdout)
    assert pick(cli.export("output", "--region", "west"), "id") == []
    assert [one.region for one in ingest("EAST").nights] == ["east"]


def test_a_fixed_definition_is_tested_and_run_again_from_the_archive(web, cli):
    jail = Jail(web)
    first = people()
    jail.heading, jail.people[1]["charges"] = "Offence", ["Theft", "Arson"]
    jail.admit(13)
    night("doubtful")
    asked = len(web.hits)
    offline = ("-p", "project", "-o", "output")
    assert "the same as run 2" in cli("test", *offline).stdout
    assert "charge.name" in cli("try", "county", "--offline", *offline).stdout

    region("extends: roster\nvars: {site: 'http://jail.test/'}\nlabels: {Charge: [Charge, Offence]}")
    assert "the same as run 1" in cli("test", *offline, "--run", 1).stdout
    assert "charge.name differs in 13 records" in cli("test", *offline, status=1).stdout
    cli("redo", *offline)
    redone = sorted(cli.export(), key=lambda one: one["person_id"])
    assert (pick(redone, "id")[:12], pick(charges(redone[0]), "name")) == (
        pick(first, "id"),
        ["Theft", "Arson"],
    )
    cli("redo", *offline, "--from-run", 1)
    assert sorted(cli.export(), key=lambda one: one["person_id"]) == redone
    assert len(web.hits) == asked


def test_a_redo_that_needs_pages_never_fetched_changes_nothing(web, cli):
    Jail(web, 3)
    people()
    before = cli.export()
    region("extends: roster\nvars: {site: 'http://jail.test/other'}")
    assert "never fetched" in cli("redo", "-p", "project", status=1).stderr
    assert "no finished night since run 9" in cli("redo", "-p", "project", "--from-run", 9, status=1).stderr
    assert cli.export() == before


def test_a_stand_in_for_an_id_merges_nobody(web):
    jail = Jail(web, 4)
    jail.people[1]["Number"] = jail.people[2]["Number"] = "N/A"
    first = people()
    assert pick(first, "person_id") == [None, None, "003", "004"]
    for names in (("Lum, Ob", "Zed, Tu"), ("Lum, Ob", "Lum, Tu")):
        jail.admit(5, 6)
        jail.people[5] |= {"Number": "0", "Name": names[0]}
        jail.people[6] |= {"Number": "0", "Name": names[1]}
        found, records = night("incomplete")
        (warning,) = found.warnings
        assert warning.startswith(
            "rejected 1 person: one key stands for more than one person, as their birth"
        )
        assert pick(records, "id") == pick(first, "id")


def test_a_record_that_two_pages_show_with_different_keys_counts_once(web):
    jail = Jail(
        web, 4, more="pages: {start: {record: {each: {rows: Name}, full_name: td/a, birthdate: td/i}}}"
    )
    rows = [[f"<a href=/person/{n}>{one['Name']}</a> <i>{one['Born']}</i>"] for n, one in jail.people.items()]
    web[URL] = "<p>4 people</p>" + table(["Name"], *rows)
    found, first = night()
    assert (found.seen, len(first)) == (4, 4)
    web[URL] = "<p>4 people</p>" + table(["Name"], *rows[:3])
    assert night("incomplete")[0].reasons == ("saw 3 of the 4 person records that the site counts",)
    web[URL] = "<p>4 people</p>" + table(["Name"], *rows)
    jail.people[1]["BAIL"] = "$5"  # a second one, which rejects the person's own page
    found, records = night()
    assert (found.seen, found.rejected, records) == (4, 1, first)


def test_an_incomplete_nights_head_count_guards_the_next(web):
    jail = Jail(web)
    jail.broken = {"/person/2": reply("", 404)}
    night("incomplete")
    jail.release(*range(2, 12))
    assert night("doubtful")[0].reasons == ("the head count fell from 11 to 2",)


def test_ids_outlast_a_redo_by_a_broken_definition(web, cli):
    Jail(web, 3).people[1]["charges"] = ["Theft", "Theft"]
    first = people()
    write("vendors/roster.yaml", ROSTER.replace("{label: Name}", "//dd"))
    cli("redo", "-p", "project", status=1)
    write("vendors/roster.yaml", ROSTER)
    cli("redo", "-p", "project")
    assert people() == first
    assert len(set(pick(charges(first[0]), "id"))) == 2


def test_a_row_without_its_link_releases_nobody(web):
    Jail(web, 2, more="pages: {start: {total: null}}")
    people()
    web[URL] = table(["Name"], ["<a href=/person/1>Lum</a>"], ["Zed (no details)"])
    found, records = night("incomplete")
    assert ("has nothing to click" in found.reasons[0], gone(records)) == (True, [])


def test_a_warning_does_not_quote_a_name_from_another_field(web):
    person = Jail(web, 1).people[1]
    person["Bail"] = f"Ask {person['Name']}"
    assert night()[0].warnings == (
        "booking.total_bond_amount is left empty 1 time, as its text is not an amount",
    )


def test_an_id_that_is_given_to_someone_else_is_held(web, cli):
    jail = Jail(web, 1)
    first = people()
    jail.people[1] |= {"Name": "Zed, Tu", "Born": "5/5/1955", "Booking": "B77"}
    found, records = night("incomplete")
    assert (found.held, records) == (1, first)
    assert found.reasons == ("wrote nobody, as every record was rejected or held",)
    cli("review", "output", re.match(r"\w+", cli("review", "output").stdout)[0], "--new")
    assert [(one["full_name"], bool(one["gone"])) for one in people()] == [
        (first[0]["full_name"], True),
        ("Zed, Tu", False),
    ]


def test_a_schema_may_not_drop_every_key_that_records_are_known_by(web, cli):
    Jail(web, 2)
    people()
    Jail(web, 2, more="entities: {person: {keys: [full_name]}}")
    assert "known by person_id" in cli(*RUN, status=2).stderr
