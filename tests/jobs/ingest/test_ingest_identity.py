"""When two listings are one person, when they are held, and what a decision binds."""

import re
import tarfile

import pytest
from ingesting import URL, ingest, pick, start, table
from paths import RELEASED
from staged_nights import ANYTHING_GOES, County, Row, charges_of, day_of

from gleanery.jobs.ingest.records import erasure
from gleanery.model.errors import InputError
from gleanery.store import records

ANN = Row("7", "ROE, ANN", "1/2/1980", "B1", "Theft", "F")
BOB = Row("8", "LUM, BOB", "3/4/1970", "B2", "Fraud", "M")
ZOE = Row("7", "QUAX, ZOE", "5/6/1990", "B3", "Arson", "F")  # with Ann's id
TED = Row("8", "YARR, TED", "7/8/1960", "B4", "Forgery", "M")  # with Bob's
STAYS = Row("1", "KEEP, PAT", "9/9/1959", "B0", "Trespass", "F")

MIXED_UP = RELEASED / "format-1-mixed-up.tar.xz"


@pytest.fixture
def county():
    with County() as opened:
        yield opened


def who(records):
    """Each record's name with its charges, and whether it is gone."""
    found = ((one["full_name"], *charges_of(one), bool(one["gone"])) for one in records)
    return sorted(one for one in found if one[0] != STAYS.full_name)


def id_of(county, name):
    (found,) = (one["id"] for one in county.records() if one["full_name"] == name)
    return found


def erase(county, name):
    with county.workspace.store.read() as db:
        chosen = list(records.by_id(db, [id_of(county, name)]).values())
    erasure.erase(county.workspace, chosen)


@pytest.mark.parametrize(
    "later",
    [
        {"full_name": "Ann Roe", "booking_id": "B9"},
        {"full_name": "ROE, ANN MARIE", "booking_id": "B9"},
        {"full_name": "ROE, A.", "booking_id": "B9"},
        {"full_name": "ROWE, ANN", "booking_id": "B9"},
        {"gender": "M", "booking_id": "B9"},
        {"gender": "Unknown", "full_name": "ROE, ANNA"},
        {"birthdate": "", "age": "46", "booking_id": "B9"},
        {"full_name": "ROE, ANNA"},
        {"birthdate": "2/1/1980"},
        {"person_id": "70"},
    ],
    ids=str,
)
def test_a_fuller_or_corrected_value_is_the_same_person(county, later):
    county.night(ANN, STAYS)
    night = county.night(ANN._replace(**later), STAYS)
    assert (night.held, night.added, night.gone) == (0, 0, 0)


@pytest.mark.parametrize(
    ("later", "reason", "differences"),
    [
        (ZOE, "someone else", "full_name birthdate booking.booking_id"),
        (ZOE._replace(birthdate="", booking_id="B1"), "someone else", "full_name birthdate"),
        (ANN._replace(full_name="ROE, AMY", booking_id="B9"), "someone else", "full_name booking.booking_id"),
        (ANN._replace(birthdate="1/2/1955", booking_id="B9"), "someone else", "birthdate booking.booking_id"),
        (ANN._replace(full_name="ROE, EVE"), "someone else", "full_name"),
        (ANN._replace(birthdate="5/6/2001"), "someone else", "birthdate"),
        (
            Row("7", booking_id="B9", charge="Arson"),
            "someone else",
            "full_name birthdate gender booking.booking_id",
        ),
        (ANN._replace(full_name="ROE, BEN", gender="M"), "someone else", "full_name gender"),
        (ANN._replace(person_id="70", booking_id=""), "another id", "person_id booking.booking_id"),
    ],
)
def test_what_may_be_another_person_is_held_with_its_reason(county, later, reason, differences):
    county.night(ANN, STAYS)
    before = who(county.records())
    assert county.night(later, STAYS).held == 1
    (case,) = county.held()
    assert reason in case.reason
    assert " ".join(one.field for one in case.candidates[0].differences) == differences
    assert who(county.records()) == before


@pytest.mark.parametrize(
    ("first", "later", "held"),
    [
        ("KING, AL", "KING, AL JR", 1),
        ("KING, AL I", "KING, AL II", 1),
        ("KING, AL SR", "KING JR, AL", 1),
        ("KING, AL JR", "Al King Jr.", 0),
    ],
)
def test_a_name_with_another_suffix_may_be_a_son(county, first, later, held):
    county.night(Row("7", first, booking_id="B1"), STAYS)
    assert county.night(Row("7", later, booking_id="B2"), STAYS).held == held


def test_a_listing_that_was_held_while_blank_is_shown_once_the_site_names_it(county):
    for row in (ANN, Row("7", booking_id="B3", charge="Arson"), ZOE):
        county.night(row, STAYS)
    (case,) = county.held()
    assert case.entity.value("full_name") == ZOE.full_name
    county.decide(case)
    assert who(county.records()) == [("QUAX, ZOE", "Arson", False), ("ROE, ANN", "Theft", True)]


def test_a_corrected_birthdate_releases_nobody_on_a_site_without_ids(county):
    county.night(first := ANN._replace(person_id="", booking_id="", admission_date="2/1/2026"), STAYS)
    night = county.night(first._replace(birthdate="1/3/1980"), STAYS)
    assert (night.held, night.gone) == (1, 0)


def test_a_night_that_showed_little_lets_nobody_else_in(county):
    for row in (ANN, ANN._replace(full_name="ROE, A", birthdate="")):
        county.night(row, STAYS)
    assert county.night(ANN._replace(full_name="ROE, AMY", booking_id="B9"), STAYS).held == 1


@pytest.mark.parametrize(
    ("other", "fields"),
    [
        ({"full_name": "ROE, AMY"}, "full_name differs"),
        ({"full_name": "ROE, MARY ANN"}, "full_name differs"),
        ({"full_name": "MARY ANN ROE"}, "full_name differs"),
        ({"full_name": "ROE, ANN JR", "booking_id": "B9"}, "full_name differs"),
        ({"gender": "M"}, "gender differs"),
        ({"birthdate": "1/2/1981"}, "birthdate differs"),
        ({"birthdate": "", "age": "20", "gender": "M"}, "birthdate and gender differ"),
    ],
)
def test_pages_with_one_key_that_contradict_each_other_are_rejected(county, other, fields):
    county.night(ANN, STAYS)
    night = county.night(ANN, ANN._replace(charge="Arson", **other), STAYS)
    assert (night.rejected, night.reasons) == (1, ("1 of 2 records was rejected",))
    assert f"as their {fields}." in night.warnings[0]
    assert night.sources[night.warnings[0]] == ["http://jail.test/0", "http://jail.test/1"]
    assert who(county.records()) == [("ROE, ANN", "Theft", False)]


def test_pages_that_share_a_weaker_key_and_contradict_each_other_are_held(county):
    night = county.night(ANN, ANN._replace(person_id="", full_name="ROE, AMY", charge="Arson"))
    assert (night.held, who(county.records())) == (1, [("ROE, ANN", "Theft", False)])


def test_someone_under_a_neighbours_id_is_not_gone(county):
    county.night(ANN, BOB, STAYS)
    night = county.night(BOB._replace(person_id="7"), ANN, STAYS)
    assert (night.rejected, night.gone) == (1, 0)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_decisions_give_the_same_records_in_any_order(county, order):
    for rows in ((ANN, BOB), (ZOE, BOB), (ZOE, TED)):
        county.night(*rows, STAYS)
    cases = county.held()
    for place in order:
        county.decide(cases[place])
    assert who(county.records()) == [
        ("LUM, BOB", "Fraud", True),
        ("QUAX, ZOE", "Arson", False),
        ("ROE, ANN", "Theft", True),
        ("YARR, TED", "Forgery", False),
    ]
    assert sorted(filter(None, pick(county.records(), "gone"))) == [day_of(2), day_of(3)]


def test_an_id_returns_to_its_first_holder(county):
    county.night(ANN, STAYS)
    county.night(ZOE, STAYS)
    county.decide(*county.held())
    assert county.night(ANN, STAYS).held == 0
    assert who(county.records()) == [("QUAX, ZOE", "Arson", True), ("ROE, ANN", "Theft", False)]


def test_a_held_match_can_be_the_same_as_another_that_is_held(county):
    for row in (ANN, ZOE, ZOE._replace(full_name="QUAX, ZOEY", booking_id="B5", charge="Fraud")):
        county.night(row, STAYS)
    first, second = county.held()
    assert county.decide(second, first.review.id).is_held
    county.decide(first)
    assert who(county.records()) == [("QUAX, ZOEY", "Arson", "Fraud", False), ("ROE, ANN", "Theft", True)]


def test_undoing_a_wrong_decision_restores_the_record(county):
    for row in (ANN, ANN, ZOE):
        county.night(row, STAYS)
    before, (case,) = county.records(), county.held()
    county.decide(case, id_of(county, "ROE, ANN"))
    assert who(county.records()) == [("QUAX, ZOE", "Arson", "Theft", False)]
    with pytest.raises(InputError, match="decided already"):
        county.decide(case)
    county.undo(case.review.id)
    assert (county.records(), county.held()) == (before, [case])
    with pytest.raises(InputError, match="no decision to undo"):
        county.undo(case.review.id)


def test_a_decision_holds_when_an_accepted_night_shows_the_person_first():
    with County(f"{ANYTHING_GOES}checks: {{head_count: {{min: 3}}}}") as county:
        assert county.night(ZOE, STAYS).state == "doubtful"
        county.night(ANN, BOB, STAYS)
        county.night(ZOE, BOB, STAYS)
        county.decide(*county.held())
        ids = {one["full_name"]: one["id"] for one in county.records()}
        county.accept(1)
        assert (county.held(), {one["full_name"]: one["id"] for one in county.records()}) == ([], ids)
        county.redo(1)
        assert county.nights()[0].state == "complete"


def test_a_stranger_with_an_erased_persons_id_is_kept(county):
    county.night(ANN, STAYS)
    erase(county, "ROE, ANN")
    assert county.night(ANN._replace(full_name="ROE, ANNA", booking_id="B9"), STAYS).held == 0
    assert county.night(ZOE, STAYS).held == 1
    county.decide(*county.held())
    county.redo(1)
    assert who(county.records()) == [("QUAX, ZOE", "Arson", False)]


def test_erasing_leaves_no_held_listing_that_may_be_them(county):
    county.night(ANN, STAYS)
    county.night(ANN._replace(full_name="ROE, ANNA", booking_id="B9"), STAYS)
    erase(county, "ROE, ANN")
    with county.workspace.store.read() as db:
        assert "ANNA" not in repr(db.exec_driver_sql("SELECT * FROM reviews").all())
    assert county.held() == []


ROSTER = """
    record:
      each: {rows: Id}
      person_id: {column: Id}
      full_name: {column: Name}
      birthdate: {column: Born}
      booking: {booking_id: {column: Booking}, charge: {name: {column: Charge}}}
"""


def show(web, *rows):
    start(ROSTER)
    web[URL] = table(["Id", "Name", "Born", "Booking", "Charge"], *(row[:5] for row in (*rows, STAYS)))


def test_a_match_is_explained_decided_and_undone_from_the_command_line(web, cli):
    for row in (ANN, ZOE):
        show(web, row)
        ingest()
    listed = cli("review", "output").stdout
    assert "held since run 2: the site has shown its id with other details" in listed
    assert "differs in full_name: ROE, ANN → QUAX, ZOE" in listed
    cli("review", "output", match := re.match(r"\w+", listed)[0], "--new")
    start(ROSTER.replace("{column: Born}", "null"))  # which changes how both are described
    cli("redo", "-p", "project", "--from-run", 1)
    assert who(cli.export()) == [("QUAX, ZOE", "Arson", False), ("ROE, ANN", "Theft", True)]
    assert f"{match} in county, from run 2, is a new record" in cli("review", "output", "--decided").stdout
    cli("review", "output", match, "--undo")
    assert who(cli.export()) == [("ROE, ANN", "Theft", False)]


@pytest.mark.parametrize("command", ["redo", "ingest"])
def test_a_workspace_that_format_1_mixed_up_comes_right(command, web, cli):
    """The first release made it, from the four nights below.

    Ann and Bob; Zoe and Bob; Zoe and Ted, after which Ted and then Zoe were decided to be new; Ann and Ted.
    """
    with tarfile.open(MIXED_UP) as packed:
        packed.extractall(filter="data")
    before = cli.export()
    assert ("YARR, TED", "Forgery", "Fraud", False) in who(before)
    show(web, ANN, TED)
    cli(command, "-p", "project")
    assert who(after := cli.export()) == [
        ("LUM, BOB", "Fraud", True),
        ("QUAX, ZOE", "Arson", True),
        ("ROE, ANN", "Theft", False),
        ("YARR, TED", "Forgery", False),
    ]
    assert set(pick(after, "id")) == set(pick(before, "id"))
    assert cli("review", "output").stdout == ""
