"""What a definition takes from a page."""

import json

import pytest
from fakeweb import reply
from ingesting import URL, charges, night, people, pick, region, start, table, write


def as_json(value):
    return reply(json.dumps(value), kind="application/json")


def test_labels_in_every_common_layout(web):
    layouts = [
        "<table><tr><td>Id:<td>{0}<tr><td>Name:<td>Lum, Ob<tr><td>Home:<td>&nbsp;<tr><td>Sex:<td>F</table>",
        "<table><tr><td><b>ID</b><td>{0}<td><b>Home</b><td>"
        "<td><b>Name</b><td>Lum, Ob<td><b>Sex</b><td>F</table>",
        "<table><tr><th>Id<th>Home<th>Name<th>Sex<tr><td>{0}<td><td>Lum, Ob<td>F</table>",
        "<dl><dt>Id<dd>{0}<dt>Home<dt>Name<dd>Lum, Ob<dt>Sex<dd>F</dl>",
        "<p><b>Id:</b> {0}<br><b>Home:</b><br><b>Name:</b> Lum, Ob <b>Sex:</b> F</p>",
        "<p>Id: {0}<br>Home:<br>Name: Lum, Ob<br>Sex: F</p>",
        "<div><label>Id</label><span>{0}</span><label>Home</label><label>Name</label><div>Lum, Ob</div>"
        "<label>Sex</label><input value=F></div>",
    ]
    web[URL] = "".join(f"<article>{layout.format(n)}</article>" for n, layout in enumerate(layouts))
    start("""
        record:
          each: //article
          person_id: {label: Id}
          full_name: {label: Name}
          place_of_residence: {label: Home}
          gender: {label: Sex}
    """)
    found = pick(people(), "person_id", "full_name", "place_of_residence", "gender")
    assert found == [(str(n), "Lum, Ob", None, "FEMALE") for n in range(len(layouts))]


def test_a_missing_cell_shifts_nothing_and_a_repeated_heading_is_no_record(web):
    web[URL] = """<table><tr><td colspan=3>Tonight's list<tr><th>Ref<th>Sheet<th>Sex
        <tr><td>51<td><a href=/sheets/ka>open</a><td rowspan=2>M<tr><td>52<td>sealed
        <tr><th>Ref<th>Sex<th>Sheet<tr><td>53<td>F<td><a href=/sheets/mo>open</a>
        <tr><td>54<tr><td colspan=3>Page 1 of 1</table>"""
    start("""
        record:
          each: {rows: Ref}
          let: {file: {column: Sheet}}
          person_id: {column: Ref}
          gender: {column: Sex}
          place_of_residence: $file/a/@href
    """)
    assert pick(people(), "person_id", "place_of_residence", "gender") == [
        ("51", "/sheets/ka", "MALE"),
        ("52", None, "MALE"),
        ("53", "/sheets/mo", "FEMALE"),
        ("54", None, None),
    ]


def test_rows_with_one_key_are_one_person(web):
    web[URL] = table(["Id", "Charge"], [1, "Theft"], [2, "Fraud"], [1, "Theft"], [1, "Arson"])
    start("record: {each: {rows: Id}, person_id: {column: Id}, booking: {charge: {name: {column: Charge}}}}")
    assert [pick(charges(one), "name") for one in people()] == [["Theft", "Theft", "Arson"], ["Fraud"]]


def test_the_rows_after_a_person_are_their_section(web):
    web[URL] = """<table><tr class=who><td>1<tr><td>Theft<tr><td>Fraud<tr class=who><td>2
        <tr class=who><td>3<tr><td>Arson</table>"""
    start("""
        record:
          each: {css: tr.who}
          section: true
          person_id: tr[1]
          booking: {charge: {each: "tr[position() > 1]", name: .}}
    """)
    assert [pick(charges(one), "name") for one in people()] == [["Theft", "Fraud"], [], ["Arson"]]


def test_text_is_cut_joined_and_paired_by_position(web):
    web[URL] = """<h1>Lum</h1><h2>Ob Tu</h2><i>W/M 7</i><p>Theft (shop, night), Fraud (card (gold, old))</p>
        <ul><li>$100<li>$250</ul><address>1 Mill Lane<br>Oxby</address>"""
    start("""
        record:
          person_id: {selector: //i, regex: '\\d+'}
          race: {selector: //i, regex: '(\\w)/'}
          full_name: {value: "{//h1}, {//h2}"}
          place_of_residence: {selector: //address, split: "\\n", join: "; "}
          booking:
            charge:
              each: {selector: //p, split: {at: ",", outside: "()"}}
              name: {regex: '^[^(]+'}
              charge_notes: {regex: '\\((.*)\\)'}
              bond: {amount: "(//li)[$n]"}
    """)
    (person,) = people()
    assert pick([person], "person_id", "race", "surname", "given_names", "middle_names") == [
        ("7", "WHITE", "Lum", "Ob", "Tu")
    ]
    assert person["place_of_residence"] == "1 Mill Lane; Oxby"
    assert [(c["name"], c["charge_notes"], c["bond"][0]["amount"]) for c in charges(person)] == [
        ("Theft", "shop, night", 100),
        ("Fraud", "card (gold, old)", 250),
    ]


def test_json_lists_are_joined_by_key_and_charges_share_a_bond(web):
    web[URL] = as_json(
        {
            "Id": 12345678901234567890,
            "Cases": [{"No": "a", "Bail": 500.5}, {"No": "b", "Bail": 500.5}],
            "Charges": [{"Text": t, "Case": c} for t, c in zip(["X", "Y", "Z", "W"], "abac", strict=True)],
        }
    )
    start("""
        record:
          person_id: Id
          booking:
            charge:
              each: Charges
              let: {case: Case}
              name: Text
              bond: {each: "/Cases[No = $case]", amount: Bail}
    """)
    (person,) = people()
    x, y, z, w = (charge["bond"] for charge in charges(person))
    assert (person["person_id"], x[0]["amount"], w) == ("12345678901234567890", 500.5, [])
    assert x == z
    assert x[0]["id"] != y[0]["id"]


def test_html_and_json_inside_json(web):
    web[URL] = as_json(
        {"d": json.dumps([{"id": 1, "card": "<b>Name:</b> Lum, Ob"}, {"id": 2, "card": None}])}
    )
    start("""
        let: {list: {selector: d, parse: json}}
        record:
          each: $list/item
          let: {card: {selector: card, parse: html}}
          person_id: id
          booking: {each: $card, facility: {label: Name}}
    """)
    assert [one["booking"][0]["facility"] for one in people()] == ["Lum, Ob", None]


def test_xml_with_a_namespace_and_its_own_encoding(web):
    page = """<?xml version="1.0" encoding="ISO-8859-1"?><Roster xmlns="urn:x"><Inmate No="1">
        <Name><![CDATA[Muñ & Co, Ob]]></Name><Link>A</Link></Inmate>
        <Inmate No="2"><Name/></Inmate></Roster>"""
    web[URL] = reply(page.encode("latin-1"), kind="text/xml")
    start("record: {each: //Inmate, person_id: '@No', full_name: Name, place_of_residence: Link}")
    found = pick(people(), "person_id", "full_name", "place_of_residence")
    assert found == [("1", "Muñ & Co, Ob", "A"), ("2", None, None)]


@pytest.mark.parametrize(
    "body",
    [
        'Id,Full Name,Sex\n01,"Muñ, Ob",F\n'.encode(),
        '\ufeffRoster of tonight,,\r\n\r\nID,FULL NAME,Sex\r\n01,"Muñ, Ob",F\r\n,,\r\n'.encode(),
        "Id\tFull Name\tSex\r\n01\tMuñ, Ob\tF".encode("utf-16"),
        "sep=;\nId;Full Name;Sex\n01;Muñ, Ob;F\n".encode(),
    ],
)
def test_csv_as_sites_send_it(web, body):
    web[URL] = reply(body, kind="text/csv")
    start("record: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Full Name}}")
    assert pick(people(), "person_id", "full_name") == [("01", "Muñ, Ob")]


def test_rules_move_values_and_make_holds(web):
    web[URL] = table(
        ["Id", "Race", "Charge", "Bail"],
        [1, "Hispanic", "HOLD FOR OXBY", ""],
        [1, "Hispanic", "Felony theft", "No Bond"],
        [2, "W", "Harm to a MOTHER", "$0"],
    )
    region(f"""
        pages:
          start:
            url: {URL}
            record:
              each: {{rows: Id}}
              person_id: {{column: Id}}
              race: {{column: Race}}
              booking: {{charge: {{name: {{column: Charge}}, bond: {{amount: {{column: Bail}}}}}}}}
        rules:
          - in: charge
            when: matches(name, '^hold for')
            set: {{../+hold/jurisdiction_name: {{selector: name, regex: 'FOR (.*)'}}, name: null}}
    """)
    one, two = people()
    assert pick([one, two], "race", "ethnicity") == [(None, "HISPANIC"), ("WHITE", None)]
    assert pick(one["booking"][0]["hold"], "jurisdiction_name") == ["OXBY"]
    assert pick(charges(one) + charges(two), "charge_class") == ["FELONY", None]
    bonds = [charge["bond"][0] for charge in charges(one) + charges(two)]
    assert pick(bonds, "amount", "bond_type") == [(None, "NO_BOND"), (0, None)]


def test_python_is_the_escape_hatch(web):
    web[URL] = "<h1>7</h1><p>2x theft+1x fraud</p>"
    write(
        "hooks.py", "def parts(text):\n    return [dict(zip('nw', p.split('x '))) for p in text.split('+')]"
    )
    start("""
        record:
          person_id: //h1
          booking: {charge: {each: {selector: //p, python: "hooks.py:parts"}, name: w, number_of_counts: n}}
    """)
    assert pick(charges(people()[0]), "name", "number_of_counts") == [("theft", 2), ("fraud", 1)]


def test_a_region_changes_only_what_differs_from_its_vendor(web):
    web[URL] = table(["No.", "Sex", "Unit"], [1, "Lady", "North"], [2, "?", "South"])
    write(
        "vendors/grid.yaml",
        f"""
        pages:
          start:
            url: {URL}
            record: {{each: {{rows: Id}}, person_id: {{column: Id}}, gender: {{label: Gender}}}}
        """,
    )
    region("""
        extends: Grid
        labels: {Id: No.}
        enums: {Gender: {FEMALE: [Lady], ignore: ["?"]}}
        entities: {person: {fields: {unit: text}}}
        pages: {start: {record: {gender: {column: Sex}, unit: {column: Unit}}}}
    """)
    assert pick(people(), "gender", "unit") == [("FEMALE", "North"), (None, "South")]


def test_text_that_cannot_be_read_is_kept_and_reported_unless_it_is_private(web):
    web[URL] = table(["Id", "Born", "Sex", "Court"], [1, "31/31/1977", "Q", "20-22 October"])
    start("""
        record:
          each: {rows: Id}
          person_id: {column: Id}
          birthdate: {column: Born}
          gender: {column: Sex}
          booking: {charge: {name: {value: Theft}, next_court_date: {column: Court}}}
    """)
    found, (person,) = night()
    assert (person["birthdate"], person["raw"]) == (None, {"birthdate": "31/31/1977", "gender": "Q"})
    assert charges(person)[0]["raw"] == {"next_court_date": "20-22 October"}
    said = " ".join(found.warnings)
    assert ("'20-22 October'" in said, "'Q'" in said, "person.birthdate" in said, "1977" in said) == (
        1,
        1,
        1,
        0,
    )


def test_a_schema_of_the_users_own(web):
    web[URL] = table(["Boat", "Length", "Port"], ["Auk", "1.204,5", "Kiel"], ["Tern", "9", "Emden"])
    write(
        "schemas/boats.yaml",
        """
        entities:
          boat:
            fields: {name: {required: true}, length: number, port: Port}
            keys: [name]
        enums: {Port: [KIEL, EMDEN]}
        """,
    )
    region(f"""
        schema: boats
        locale: de-DE
        pages:
          start:
            url: {URL}
            record: {{each: {{rows: Boat}}, name: "td[1]", length: {{column: Length}}, port: "td[3]"}}
    """)
    assert sorted(pick(people(), "name", "length", "port")) == [("Auk", 1204.5, "KIEL"), ("Tern", 9, "EMDEN")]


def test_a_csv_row_with_shifted_cells_is_not_read(web):
    web[URL] = reply("Id,Name,Unit\n1,Ob Lum,A\n2,Zed, Tu,B\n3,Al Vox,C\n", kind="text/csv")
    start("record: {each: row, person_id: id, full_name: name, booking: {facility: unit}}")
    found, records = night("incomplete")
    assert (found.reasons[0].endswith("row 2 has more cells than there are headings"), records) == (True, [])
