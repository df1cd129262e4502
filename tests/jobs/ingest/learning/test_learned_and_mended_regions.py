import json
import shlex
from pathlib import Path

import pytest
from fakeweb import reply
from ingesting import SETTINGS, URL, Jail, charges, name_of, night, pick, region, table, write
from learned_regions import changes, learned, mended

from gleanery.model.errors import InputError


def rename(jail, **labels):
    for number, person in jail.people.items():
        jail.people[number] = {labels.get(label, label): text for label, text in person.items()}


def test_a_region_learned_from_a_url_is_run_as_it_is(web, cli):
    rename(Jail(web), Booking="Booking #", Bail="Total Bond")
    done = cli("learn", URL, "--schema", "jail", "--project", "project", "--ratelimit", 600_000)
    assert "# {label: Number} may be" in done.stdout
    assert "3 records from 5 pages" in done.stderr
    assert "unfilled, so records are matched by the others: person_id" in done.stderr
    region(done.stdout)
    _, people = night()
    assert sorted(pick(people, "full_name")) == sorted(map(name_of, range(1, 13)))
    assert {charge["name"] for person in people for charge in charges(person)} == {"Theft"}


def test_doubtful_columns_and_an_unknown_locale_are_left_to_the_user(web):
    rows = ([name_of(n), f"1/{n}/1980", "soon", "Open", "M", "F"] for n in range(1, 6))
    web[URL] = reply(table(["Name", "DOB", "Booked", "Status", "Sex", "Gender"], *rows))
    draft = learned()
    fields = [line.split(":")[0].strip() for line in draft.text.splitlines() if "#" not in line]
    assert fields[fields.index("each") + 1 :] == ["full_name", "birthdate"]
    assert "do not read as date" in draft.text
    assert "# locale:" in draft.text
    assert not draft.is_complete


def test_examples_from_single_pages_are_reached_through_their_list(web):
    jail = Jail(web, 15)
    jail.people[1]["charges"] = ["Fraud", "Arson"]
    draft = learned(
        f"url,full_name,booking.booking_id,charge.name\n{URL}\n"
        f'{URL}person/1,"{name_of(1)}",B1,"Fraud\nArson"\n{URL}person/2,"{name_of(2)}",B2,Theft\n'
    )
    assert draft.is_complete
    assert "booking_id: {label: Booking}" in draft.text
    region(draft.text)
    assert sum(len(charges(person)) for person in night()[1]) == 16


def test_examples_without_a_list_give_a_region_of_their_own_pages(web):
    Jail(web)
    draft = learned(f"url,person_id,full_name\n{URL}person/1,001,Nobody\n{URL}person/2,002,\n")
    assert 'row 2, column full_name: "Nobody" is not on the page' in "".join(draft.warnings)
    region(draft.text)
    assert pick(night()[1], "person_id") == ["001", "002"]


def test_examples_from_a_list_without_headings(web):
    cards = (f"<div class=card><h3>{name_of(n)}</h3><i class=no>L-{n}</i></div>" for n in range(6))
    web[URL] = reply(f"<main>{''.join(cards)}</main>")
    draft = learned(f'url,number,holder\n{URL},L-1,"{name_of(1)}"\n,L-2,"{name_of(2)}"\n', "licences")
    region(draft.text)
    assert sorted(pick(night()[1], "number", "holder")) == [(f"L-{n}", name_of(n)) for n in range(6)]


def test_several_values_under_one_label_become_children(web):
    web[URL] = reply("<dl><dt>Name<dd>Roe, Ann<dt>Case<dd>7<dt>Held for<dd>Theft<dd>Arson</dl>")
    region(learned(f'url,person_id,charge.name\n{URL},7,"Theft\nArson"\n').text)
    assert sorted(pick(charges(night()[1][0]), "name")) == ["Arson", "Theft"]


def test_json_is_learned_by_its_keys(web):
    held = [{"description": "Theft"}, {"description": "Arson"}]
    web[URL] = reply(json.dumps({"data": [{"inmateId": n, "charges": held} for n in (1, 2, 3)]}))
    region(learned().text)
    assert [(one["person_id"], len(charges(one))) for one in night()[1]] == [("1", 2), ("2", 2), ("3", 2)]


def test_a_column_that_is_no_field_is_refused():
    with pytest.raises(InputError, match='Did you mean "full_name"'):
        learned(f"url,fullname\n{URL},x\n")


def test_a_broken_night_is_mended_and_redone(web, cli):
    jail = Jail(web, more="# Ask the sheriff.\nname: 'County'  # as on the door\n")
    night()
    jail.release(2, 3)
    jail.admit(20, 21)
    jail.people[5]["Bail"] = "$1"
    rename(jail, Bail="Bond due")
    jail.heading = "Offence"
    assert "gleanery mend output county" in cli("ingest", "--project", "project", status=1).stderr
    before = Path("project/regions/county.yaml").read_text()
    done = cli("mend", "output")
    assert done.stdout.startswith(before)
    assert "agree on 9 of 10 pages, and have changed on 1" in done.stderr
    assert Path("project/regions/county.yaml").read_text() == before
    region(done.stdout)
    cli(*shlex.split(done.stderr.splitlines()[-1])[1:])
    assert mended().is_sure


def test_a_list_that_is_not_found_leaves_its_rows_pages_unchecked(web):
    jail = Jail(web, 5)
    night()
    rows = ([n, f"<a href=/person/{n}>{name_of(n)}</a>"] for n in range(1, 6))
    jail.broken["/"] = "<p>5 people</p>" + table(["Bed", "Inmate"], *rows)
    night("incomplete")
    mending = mended()
    new = ("{rows: Inmate}", "mended")
    assert changes(mending) == {"start.follow.person.each": new, "start.expect": new}
    assert mending.lacks_pages
    assert not mending.is_sure


def test_a_value_that_is_gone_is_not_replaced_by_another(web):
    jail = Jail(web, 6)
    night()
    for person in jail.people.values():
        del person["Born"]
        person["Seen"] = "2/2/2020"
    night("doubtful")
    assert changes(mended("county")) == {"person.record.birthdate": ("", "lost")}


def test_renamed_keys_of_json_are_mended_in_the_regions_own_text(web):
    def publish(array, name):
        people = [{"id": n, name: name_of(n), "town": f"Town {n}"} for n in range(8)]
        web[URL] = reply(json.dumps({array: people}))

    record = "      each: data  # all\n      person_id: id\n      full_name: name"
    text = f"pages:\n  start:\n    url: {URL}\n    record:\n{record}"
    write("project.yaml", SETTINGS)
    region(text)
    publish("data", "name")
    night()
    publish("items", "inmate")
    night("doubtful")
    mending = mended()
    assert mending.text == text.replace("data  #", "items #").replace(": name", ": inmate")
    assert mending.is_sure


def test_a_column_that_the_rows_pages_lack_is_carried_to_them(web):
    rows = ([f"<a href=/{n}>L-{n}</a>", "Active"] for n in range(4))
    web[URL] = reply(table(["Licence No.", "Status"], *rows))
    for n in range(4):
        web[f"{URL}{n}"] = reply(f"<p><b>Business name:</b> Cafe {n}<p><b>Issued:</b> 2{n}/03/2020")
    region(learned(schema="licences").text)
    found = sorted(pick(night()[1], "number", "status", "business", "issued"))
    assert found == [(f"L-{n}", "ACTIVE", f"Cafe {n}", f"2020-03-2{n}") for n in range(4)]


def test_a_table_that_became_cards_is_mended_with_xpath(web):
    people = [(f"P{n}", name_of(n), f"1/{n}/1980") for n in range(1, 10)]
    fields = "person_id: {column: Id}, full_name: {column: Name, regex: '(.+)'}, birthdate: {column: Born}"
    write(
        "vendors/list.yaml", f"pages: {{start: {{url: '{URL}', record: [{{each: {{rows: Id}}, {fields}}}]}}}}"
    )
    region("extends: list")
    web[URL] = reply(table(["Id", "Name", "Born"], *people[:8]))
    night()
    card = "<div class=card><h3>{1}</h3><span class=id>{0}</span> <span class=dob>{2}</span></div>"
    web[URL] = reply(f"<main>{''.join(card.format(*person) for person in people[1:])}</main>")
    night("doubtful")
    mending = mended()
    assert mending.is_sure
    region(mending.text)
    assert pick(night()[1], "person_id", "full_name") == [person[:2] for person in people]
