"""What a night says about fields that never matched, about rejected records, and by a region's checks."""

import pytest
from ingesting import URL, ingest, night, start, table
from staged_nights import ANYTHING_GOES, County, Row

from gleanery.model.errors import DefinitionError

RUN = ("ingest", "-p", "project", "-o", "output")


def rows(count, rejected=0):
    """So many people, of whom the first few are shown twice with different birthdates."""
    people = [Row(str(n), f"ROE{n}, ANN", "1/2/1980", f"B{n}", "Theft") for n in range(count)]
    return [*people, *(one._replace(birthdate="3/4/1990") for one in people[:rejected])]


def test_each_field_that_never_matches_is_named_on_the_first_night(web):
    web[URL] = table(["Id", "Booked on", "Race"], [1, "3/4/2015", "H"], [2, "3/5/2015", ""])
    start("""
    record:
      each: {rows: Id}
      person_id: {column: Id}
      race: {column: Race}
      booking:
        admission_date: {column: Booking Date}
        charge: {each: .//li, name: ., statute: .}
    """)
    (night,) = ingest().nights
    fix = "See what the page has with 'gleanery try county'"
    assert night.warnings == (
        "booking.admission_date matched nothing on any page (regions/county.yaml, line 9), "
        f"so each new booking gets the night's date in its place, marked as inferred. {fix}",
        f"no charge was found on any page (regions/county.yaml, line 10). {fix}",
    )
    assert list(night.sources.values()) == [[URL], [URL]]


@pytest.mark.parametrize(
    ("last", "state"),
    [
        ("<h1>Sorry, an error occurred</h1>", "incomplete"),
        ("<p>No records found.", "complete"),
        (table(["Id"]), "complete"),
    ],
)
def test_a_next_page_that_lists_nothing_must_say_so(web, last, state):
    start("next: //a\nrecord: {each: {rows: Id}, person_id: {column: Id}}")
    web[URL], web[f"{URL}2"] = table(["Id"], [1]) + "<a href=2>Next</a>", last
    assert list(night(state)[0].sources.values()) == [[f"{URL}2"]] * (state == "incomplete")


def test_a_rolling_region_that_reads_nothing_is_in_doubt():
    with County("rolling: true") as county:
        assert "give the start page an 'expect'" in county.night().reasons[0]


def test_a_listed_record_that_loses_all_its_charges_is_named():
    with County() as county:
        first, *others = rows(8)
        county.night(first, *others)
        found = county.night(first._replace(charge=""), *others)
    assert found.warnings[0].startswith("every charge is gone from 1 record that the site still lists")
    assert found.sources == {found.warnings[0]: ["http://jail.test/0"]}


def test_each_rejected_record_is_named_with_its_url_and_the_fix(web, cli):
    page = [f"<div><p>Id: {n}<p>Sex: M{'<p>Sex: F' * (n % 3 == 0)}</div>" for n in range(1, 22)]
    web[URL] = "".join(page)
    start("record: {each: //div, person_id: {label: Id}, gender: {label: Sex}}")
    said = cli(*RUN, status=1).stderr
    assert "rejected 7 persons: person.gender matches 2 different texts. Make its value pick one" in said
    assert f"  {URL} (record 3)\n" in said
    assert "and 2 more. List them with: gleanery nights output county" in said
    assert f"  {URL} (record 21)\n" in cli("nights", "output", "county").stdout
    assert len(cli.export()) == 14


@pytest.mark.parametrize(
    ("count", "rejected", "checks", "state", "reasons"),
    [
        (40, 1, "", "complete", ["1 of 40 records was rejected"]),
        (12, 4, "", "incomplete", ["4 of 12 records were rejected"]),
        (12, 7, "", "doubtful", ["7 of 12 records were rejected"]),
        (2, 2, "", "incomplete", ["2 of 2 records were rejected", "wrote nobody"]),
        (12, 4, "max_rejected: 4", "complete", []),
        (12, 4, "max_rejected: 30%", "doubtful", ["4 of 12 records were rejected, which is more than"]),
        (12, 1, "max_rejected: 0", "doubtful", ["1 of 12 records was rejected, which is more than"]),
        (3, 0, "head_count: {min: 3, max: 3}", "complete", []),
        (
            3,
            0,
            "head_count: {min: 4}",
            "doubtful",
            ["the head count is 3, and its check asks for at least 4"],
        ),
        (3, 0, "Person.Birthdate: {min_fill: 100%, min: 1980, max: today}", "complete", []),
        (3, 0, "person.birthdate: {max: 1/1/1980}", "doubtful", ["person.birthdate has 3 values outside"]),
        (3, 0, "person.birthdate: {min: today}", "doubtful", ["person.birthdate has 3 values outside"]),
        (
            3,
            0,
            "booking.admission_date: {min_fill: 90}",
            "doubtful",
            ["booking.admission_date is filled in 0"],
        ),
        (3, 0, "hold: {min_fill: 10%}", "doubtful", ["hold is filled in 0 of 3 records"]),
    ],
)
def test_how_a_night_ends(count, rejected, checks, state, reasons):
    with County(f"{ANYTHING_GOES}checks: {{{checks}}}") as county:
        night = county.night(*rows(count, rejected))
    assert night.state == state
    assert [said[: len(start)] for said, start in zip(night.reasons, reasons, strict=True)] == reasons


def test_a_number_outside_its_range_is_shown_with_its_page():
    with County("checks: {person.age: {min: 16, max: 99}}") as county:
        night = county.night(
            *(Row(str(age), "ROE, ANN", age=str(age), charge="Theft") for age in (16, 99, 125))
        )
    (reason,) = night.reasons
    assert reason.startswith("person.age has 1 value outside its check's range, which is from 16 to 99")
    assert night.sources[reason] == ["http://jail.test/2"]


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ("person.birthday: {min_fill: 5%}", "person.birthdate"),
        ("person.age: {min_fill: 0.9}", "Write 90% or 0.9%"),
        ("person.surname: {min: A}", "only numbers and dates"),
        ("person.age: {min: 99, max: 16}", "Swap them"),
        ("person.age: {max: many}", "is not a number"),
        ("max_rejected: 0.05", "or a percentage"),
        ("head_count: 12", "must hold keys"),
    ],
)
def test_a_mistake_in_a_check_is_named_with_its_line(checks, message):
    with pytest.raises(DefinitionError, match=f"county.yaml, line 2: .*{message}"):
        County(f"checks: {{{checks}}}")
