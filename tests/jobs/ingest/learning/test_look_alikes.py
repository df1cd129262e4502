"""Pages on which another person's value, or another list, looks like the record's own."""

import pytest
from fakeweb import reply
from ingesting import URL, Jail, ingest, name_of, night, pick, region, start, table
from learned_regions import changes, learned, mended

FLAT = """
record:
  each: {rows: Id}
  person_id: {column: Id}
  booking: {admission_date: {column: Booked}, release_date: {column: Released}}
"""


def roster(web, page, row=lambda n: [f"<a href=/{n}>{name_of(n)}</a>", f"B{n}"], more=()):
    web[URL] = reply(table(["Name", "Booking #", *more], *map(row, range(1, 5))))
    for n in range(1, 5):
        web[f"{URL}{n}"] = reply(page(n))


def flat(web, *headings, released=(2, 5), after=""):
    rows = ([f"P{n}", f"1/{n}/2020", f"2/{n}/2020" * (n in released)] for n in range(1, 13))
    web[URL] = reply(table(["Id", *headings], *rows) + after)


def officer(n):
    return f"<dl><dt>Name<dd>{name_of(n + 44)}<dt>Gender<dd>F</dl>"


def test_an_officers_facts_are_not_the_persons(web):
    roster(web, lambda n: f"<dl><dt>DOB<dd>1/2{n}/1980</dl><h2>Arresting officer</h2>{officer(n)}")
    draft = learned()
    assert 'may be gender, but it stands under "Arresting officer"' in draft.text
    region(draft.text)
    found = sorted(pick(night()[1], "birthdate", "full_name", "gender"))
    assert found == [(f"1980-01-2{n}", name_of(n), None) for n in range(1, 5)]


def test_earlier_charges_are_not_taken_for_the_bookings(web):
    earlier, now = table(["Offense", "Statute"], ["Arson", "1"]), table(["Charge", "Level"], ["Theft", "2"])
    roster(web, lambda n: f"<h2>Prior charges</h2>{earlier}<h2>Charges</h2>{now}")
    assert "each: {rows: Charge}" in learned().text


def test_pages_that_show_other_names_than_the_list_are_not_used(web):
    roster(web, lambda n: f"<dl><dt>Name<dd>Roe, Ann{'abcde'[n]}<dt>Gender<dd>F</dl>")
    draft = learned()
    assert "follow" not in draft.text
    assert "but the linked page has" in draft.warnings[0]
    assert not draft.is_complete


def test_the_link_in_an_officers_column_is_not_followed(web):
    roster(web, officer, lambda n: [name_of(n), f"B{n}", f"<a href=/{n}>Roe {n}</a>"], ["Officer"])
    assert "follow" not in learned().text


def test_a_repeated_heading_and_a_cell_of_several_charges_are_left_to_the_user(web):
    roster(web, str, lambda n: [name_of(n), f"B{n}", "Theft<br>Arson", "Roe, Ann"], ["Charges", "Name"])
    text = learned().text
    assert "may be full_name, but two columns have that heading" in text
    assert "may be charge.name, but a cell has several lines" in text


def test_a_list_that_stood_beside_the_broken_one_is_not_taken_for_it(web):
    def publish(heading):
        both = table(["Prior"], ["Theft"], ["Arson"]) + (table([heading], ["Theft"]) if heading else "")
        roster(web, lambda n: f"<dl><dt>Id<dd>P{n}<dt>Name<dd>{name_of(n)}</dl>{both}")
        ingest()

    record = "{person_id: {label: Id}, booking: {charge: {each: {rows: Charge}, name: {column: Charge}}}}"
    way = "{own: {each: {rows: Name}, click: .//a}}"
    region(f"pages: {{start: {{url: '{URL}', follow: {way}}}, own: {{record: {record}}}}}")
    publish("Charge")
    publish("Offence")
    assert changes(mended())["own.record.booking.charge.each"] == ("{rows: Offence}", "mended")
    publish("")
    assert changes(mended()) == {"own.record.booking.charge.each": ("", "lost")}


def test_a_rare_field_is_mended_after_nights_that_were_complete_without_it(web):
    start(FLAT)
    for heading in ("Released", "Out", "Out"):
        flat(web, "Booked", heading)
        night()
    mending = mended()
    assert changes(mending) == {"start.record.booking.release_date": ("{column: Out}", "mended")}
    assert mending.runs == (2, 3)


def test_a_field_that_never_had_a_value_is_named(web):
    start(FLAT)
    for headings in (("Booked", "Released"), ("In", "Out")):
        flat(web, *headings, released=())
        ingest()
    assert "booking.release_date matched nothing on either night" in mended().notes[0]


def test_a_rows_link_is_mended_by_its_old_address(web):
    jail = Jail(web, 4, more="pages: {start: {follow: {person: {click: './/a[not(@class)]'}}}}")
    night()
    rows = (
        [f"<a class=a href=/pay/{n}>Pay {n}</a>", f"<a class=b href=/person/{n}>{name_of(n)}</a>"]
        for n in jail.people
    )
    jail.broken["/"] = "<p>4 people</p>" + table(["Account", "Name"], *rows)
    night("incomplete")
    region(mended().text)
    assert pick(night()[1], "person_id") == ["001", "002", "003", "004"]


@pytest.mark.parametrize(("words", "state"), [("Next page", "unsure"), ("7", "lost")])
def test_a_renamed_next_link_is_reported(web, words, state):
    start(f"next: //a[. = 'Next']{FLAT}")
    web[f"{URL}x"] = reply(table(["Id", "Booked", "Released"], ["P20", "1/1/2020", ""]))
    for link in ("Next", words):
        flat(web, "Booked", "Released", after=f"<a href=/x>{link}</a>")
        ingest()
    assert changes(mended())["start.next"][1] == state
