"""Each shortcut of a big night gives what the long way gives."""

import itertools
import random
import textwrap
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from fakeweb import reply
from ingesting import URL, everything, name_of, night, people, pick, start
from staged_nights import ANYTHING_GOES, County

from gleanery.inputs import packed_rows, totals
from gleanery.inputs.table import read_rows
from gleanery.jobs.ingest import startup
from gleanery.jobs.ingest.definitions import conversions, dates, numbers
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.fetch import csv_pages, packed_drafts
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.fetch.page_reader import RECORDS
from gleanery.jobs.ingest.records import column_blocks, staging
from gleanery.jobs.ingest.records.first_night import FirstNight
from gleanery.jobs.ingest.records.links import Links
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.model.capture import Capture, Head
from gleanery.model.request import Request
from gleanery.store import nights, profiles, records, reviews, workspace_metadata
from gleanery.store.tables.ingest import record_keys
from gleanery.workspace.folder import Workspace

# Rows that have not changed


class Texts(dict):
    """What a page shows of one person, by entity and field."""

    def draft(self, capture):
        def entity(name, **children):
            own = {label.partition(".")[2]: text for label, text in self.items() if label.startswith(name)}
            fields = {field: [text, capture] for field, text in own.items() if text}
            below = {kind: kept for kind, some in children.items() if (kept := list(filter(None, some)))}
            return {"fields": fields, "children": below} if fields or below else {}

        first = entity("charge", sentence=[entity("sentence")], bond=[entity("bond")])
        second = entity("second_charge", bond=[entity("second_bond")])
        charges = [charge | {"listed": True} for charge in (first, second) if charge]
        holds = [entity("hold"), entity("second_hold")]
        return entity("person", booking=[entity("booking", hold=holds, charge=charges)])


class DatedCounty(County):
    """Its nights are 47 days apart, and its ids and hashes are the same in every workspace."""

    def __enter__(self):
        with super().__enter__().workspace.store.write() as db:
            workspace_metadata.put(db, "secret", "ab" * 32)
        return self

    def day_of(self, run):
        return str(date(2026, 1, 1) + timedelta(47 * run))

    def page(self, run, number):
        noon = datetime.fromisoformat(f"{self.day_of(run)} 12:00").replace(tzinfo=UTC).timestamp()
        text = f"{int(noon * 1000):012x}"
        return Capture(f"{URL}{number}", id=f"{text[:8]}-{text[8:]}-7000-8000-{number:012}", time=noon)

    def stored(self):
        with self.workspace.store.read() as db:
            found = list(records.of_region(db, "county"))
            return {
                "nights": [(one.state, one.summary) for one in nights.of_region(db, "county")],
                "records": found,
                "versions": [records.history(db, record.id) for record in found],
                "profiles": sorted(profiles.by_id(db, profiles.changed_since(db, "county", 0))),
                "reviews": sorted(reviews.of_region(db, "county")),
            }


def some_texts(chance, number):
    """Return the texts that a site might show of the person with this number, some of them another's."""
    other = chance.randrange(30)
    return {
        "person.person_id": [f"P{number}"] * 6 + ["", f"P{other}"],
        "person.full_name": [name_of(number)] * 6 + ["", name_of(other), f"{name_of(number)} M"],
        "person.birthdate": [f"1/{number % 28 + 1}/1980"] * 4 + ["", "", "soon", "9/9/26", "2026-08-01"],
        "person.age": ["", "", "46", "47"],
        "person.gender": ["F"] * 4 + ["", "M"],
        "booking.booking_id": [f"B{number}"] * 4 + ["", f"C{number}", f"B{other}"],
        "booking.admission_date": ["", "2/3/2025", "2/3/2025", "7/1/46"],
        "booking.release_date": ["", "", "", "", "1/1/2020", "1/1/2026"],
        "charge.name": ["Theft", "Arson", ""],
        "sentence.max_length": ["", "6 months", "30"],
        "bond.amount": ["", "$500", "$900"],
        "bond.bond_id": ["", "", "7"],
        "second_charge.name": ["", "", "Theft"],
        "second_charge.level": ["", "", "2"],
        "second_bond.bond_id": ["", "", "", "7", "8"],
        "hold.status": ["", "", "Active"],
        "hold.jurisdiction_name": ["", "State"],
        "second_hold.hold_id": ["", "", "H1"],
    }


def story(seed):
    """Yield the rows and the gaps of each night, from one of which to the next most rows stay the same."""
    chance, rows, numbers = random.Random(seed), [], itertools.count()
    for _ in range(8):
        while len(rows) < 24:
            number = chance.choice(rows)[0] if rows and chance.random() < 0.15 else next(numbers)
            texts = some_texts(chance, number).items()
            rows.append((number, Texts({label: chance.choice(some) for label, some in texts})))
        is_cut = chance.random() < 0.25
        shown = [texts for _, texts in rows if not (is_cut and chance.random() < 0.3)]
        is_keyed = chance.random() < 0.85  # a row with no key leaves the night incomplete
        keyed = [texts for texts in shown if texts["person.person_id"] or texts["booking.booking_id"]]
        yield (keyed if is_keyed else shown), ["a page failed"] * is_cut
        for index in chance.sample(range(len(rows)), 3):
            number, texts = rows[index]
            label, some = chance.choice(list(some_texts(chance, number).items()))
            rows[index] = number, Texts(texts | {label: chance.choice(some)})
        rows.insert(chance.randrange(len(rows)), rows.pop())
        del rows[chance.randrange(len(rows))]


def live_through(county, seed):
    chance = random.Random(seed)
    for rows, gaps in story(seed):
        county.night(*rows, gaps=gaps)
        if chance.random() < 0.2 and (held := county.held()):
            county.decide(min(held, key=lambda case: case.review.id))
    return county.stored()


def one_group(links, groups=Links.groups):
    """Yield all drafts as one group that leads to a profile, so that each is compared with all."""
    yield [number for numbers, _ in groups(links) for number in numbers], True


@pytest.fixture
def converted(monkeypatch):
    """List the numbers of the drafts that are converted one by one."""
    found, convert = [], staging.StagedNight._convert

    def convert_and_note(staged, number, *draft):
        found.append(number)
        convert(staged, number, *draft)

    monkeypatch.setattr(staging.StagedNight, "_convert", convert_and_note)
    return found


CHECKS = "checks: {max_rejected: 90%, booking.admission_date: {min: 1900-01-01}}\n"


@pytest.mark.parametrize(("seed", "more"), [(1, ""), (2, CHECKS), (3, "rolling: true\n"), (4, CHECKS)])
def test_passing_over_unchanged_rows_stores_what_matching_all_of_them_together_does(
    monkeypatch, converted, seed, more
):
    settings = more if "rolling" in more else ANYTHING_GOES + more
    monkeypatch.setattr(staging, "BATCH", 3)
    with DatedCounty(settings, "short") as county:
        short, work = live_through(county, seed), len(converted)

    monkeypatch.setattr(SettledListings, "recall", lambda *_: None)
    monkeypatch.setattr(Links, "groups", one_group)
    with DatedCounty(settings, "long") as county:
        long = live_through(county, seed)
    for name in long:
        assert short[name] == long[name], name
    assert work < len(converted) - work


def test_only_changed_rows_and_those_that_share_a_key_with_them_are_converted(converted):
    rows = [Texts({"person.person_id": f"P{n}", "sentence.max_length": "6 months"}) for n in range(9)]
    with DatedCounty() as county:
        county.night(*rows)
        converted.clear()
        rows[2] = Texts(rows[2] | {"charge.name": "Theft"})
        second = county.night(*rows[1:], Texts({"person.person_id": "P5", "person.gender": "F"}))
        assert (second.state, second.changed, second.gone) == ("complete", 2, 1)
        assert converted == [1, 8, 4]
        last_seen = {record["person_id"]: record["last_seen"] for record in county.records()}
        assert last_seen == {f"P{n}": county.day_of(2 if n else 1) for n in range(9)}


def test_a_child_with_no_key_stays_the_same_although_its_months_have_other_lengths(monkeypatch):
    monkeypatch.setattr(SettledListings, "recall", lambda *_: None)
    row = Texts({"person.person_id": "P1", "charge.level": "2", "sentence.max_length": "1 month"})
    other = Texts(row | {"sentence.max_length": "2 months"})
    with DatedCounty() as county:
        county.night(row, other)
        assert [county.night(row, other).changed for _ in range(3)] == [0, 0, 0]


# CSV files

CSV_HEAD = Head(b"HTTP/1.1 200 OK\r\nContent-Type: text/csv; charset=utf-8\r\n\r\n")
START = Request(URL, profile="county", context={"page": "start", "id": 1})
COLUMNS = """
record:
  each: {rows: Id}
  person_id: {column: Id}
  full_name: {column: Name}
  race: {column: [Race, Origin]}
  place_of_residence: {column: Town}
  booking:
    booking_id: {column: Booking}
    charge: {name: {column: Charge}, bond: {amount: {column: Bail}}}
"""
CELLS = {
    "Name": ['"Roe, Ann"', "Bo  Li", '"Doe,\nJo"', "Al\u00a0Ng", "", "Zo\u00eb\x0b\x01", '"a ""b"""', "A\tB"],
    "Race": ["W", "Hispanic", "U", ""],
    "Booking": ["B1", "-", ""],
    "Charge": ["Theft", "Felony theft", "Total loss", ""],
    "Bail": ["$500", "No bail", "Denied", "1.234", ""],
}


def a_register(seed):
    chance = random.Random(seed)
    headings = ["Id", *CELLS, *chance.choice([[], [], ["Origin"], ["Name"], [""]])]
    lines = [
        ",".join([str(1000 + n), *(chance.choice(CELLS.get(name, ["x"])) for name in headings[1:])])
        for n in range(40)
    ]
    for odd in chance.sample(
        ["Total,40", "1999,Short", "North wing", ",".join(headings), ",,", "Note: x"], 2
    ):
        lines.insert(chance.randrange(len(lines) + 1), odd)
    return "\n".join([*["Daily list"] * (seed % 2), ",".join(headings), *lines])


def read_page(region, text):
    """Return the drafts of a CSV reply, its other items, and any failure."""
    capture = Capture(URL, CSV_HEAD, id="01900000-0000-7000-8000-000000000000")
    capture.content = text.encode()
    outcome = IngestHandler({"county": region})(START, capture, {})
    unpacked = (packed_drafts.unpack(item.data, capture.id) for item in outcome.items if item.kind == RECORDS)
    others = sorted(repr((item.kind, item.data)) for item in outcome.items if item.kind != RECORDS)
    return list(itertools.chain.from_iterable(unpacked)), others, outcome.failure


@pytest.mark.parametrize(
    ("page", "is_in_parts"),
    [
        (COLUMNS, True),
        (f"expect: {{rows: Id}}{COLUMNS}", True),
        (f"expect: {{rows: Number}}{COLUMNS}", True),
        (COLUMNS.replace("{rows: Id}", "{rows: Number}"), True),
        (COLUMNS.replace("{column: Name}", "{column: Name, regex: '\\w+'}"), True),
        (COLUMNS.replace("{column: Id}", "{column: Id}\n  when: race = 'W'"), True),
        (COLUMNS.replace("{column: Town}", "preceding-sibling::row[1]/name"), False),
        (COLUMNS.replace("{column: Town}", "string($n)"), False),
    ],
    ids=range(8),
)
def test_a_csv_file_gives_the_same_drafts_in_parts_as_whole(monkeypatch, page, is_in_parts):
    start(page)
    with Path("project/regions/county.yaml").open("a") as file:
        file.write("""rules: [{in: booking, when: "booking_id = '-'", set: {facility: "'Annex'"}}]\n""")
    (region,) = startup.load(Project.open(Path("project")), [])
    texts = [*map(a_register, range(8)), "", "Id,Name\n", "Id,Name\n1,a\n2,b\n3,c,d\n", 'Id,Name\n1,"a\n']
    calls, read = [], csv_pages.read
    monkeypatch.setattr(csv_pages, "read", lambda *given: calls.append(1) or read(*given))
    monkeypatch.setattr(csv_pages, "PART", 7)
    in_parts = [read_page(region, text) for text in texts]
    assert bool(calls) == is_in_parts
    monkeypatch.setattr(csv_pages, "is_read_in_parts", lambda *_: False)
    for text, found in zip(texts, in_parts, strict=True):
        assert found == read_page(region, text), text
    assert "Number" in page or all(drafts for drafts, _, _ in in_parts[:8])


JAIL = """
record:
  each: {rows: Id}
  person_id: {column: Id}
  full_name: {column: Name}
  birthdate: {column: Born}
  age: {column: Age}
  gender: {column: Sex}
  booking:
    booking_id: {column: Booking}
    admission_date: {column: In}
    release_date: {column: Out}
    charge: {name: {column: Charge}, bond: {amount: {column: Bail}}, sentence: {max_length: {column: Term}}}
"""
NAME_IN_PARTS = "surname: {column: Charge}\n  given_names: {column: Booking}"
LICENCES = """
record:
  each: {rows: Id}
  number: {column: Id}
  holder: {column: Name}
  issued: {column: In}
  expires: {column: Out}
  sanction: {fine: {column: Bail}, suspension: {column: Term}}
"""


def a_roster(seed):
    """Return a CSV text whose rows take a few shapes, and now and then have an odd text or another's key."""
    chance, lines = random.Random(seed), ["Id,Name,Born,Age,Sex,Booking,In,Out,Charge,Bail,Term"]
    shapes = [[chance.random() < 0.7 for _ in range(11)] for _ in range(5)]
    for n in range(80):
        usual = [n, f'"{name_of(n)}"', f"3/{n % 28 + 1}/1980", 20 + n, "F", f"B{n}", "2/3/2025", "4/5/2025"]
        odd = [n - 1, f'"{name_of(n)} Jo Jr"', "9/9/26", 200, "U", "N/A", "7/1/46", "1/1/2020"]
        odder = ["none", chance.choice(["Ann Roe", "?", f'"{name_of(n - 1)}"']), "soon", 19 + n, "Q", "B1"]
        usual += ["Theft", f"${n}", "6 months"]
        odd += ["Felony theft", "No bail", "life"]
        choices = itertools.zip_longest(usual, odd, odder, fillvalue="redacted-password")
        texts = [str(chance.choices(some, [30, 1, 1])[0]) for some in choices]
        lines.append(",".join(text * keeps for text, keeps in zip(texts, chance.choice(shapes), strict=True)))
    return "\n".join(lines)


class CsvCounty(DatedCounty):
    def items_of(self, text, capture):
        capture.head, capture.content = CSV_HEAD, text.encode()
        return IngestHandler({"county": self.region})(START, capture, {}).items


@pytest.mark.parametrize(
    ("seed", "page", "more"),
    [
        (1, JAIL, ""),
        (2, JAIL, "checks: {person.age: {max: 60}, person.birthdate: {min: 1970-01-01}}"),
        (3, JAIL.replace("full_name: {column: Name}", NAME_IN_PARTS), ""),
        (4, JAIL.replace("person_id: {column: Id}", ""), ""),
        (5, LICENCES, "schema: licences"),
    ],
    ids=range(5),
)
def test_a_first_night_stores_the_same_by_columns_as_by_rows(monkeypatch, converted, seed, page, more):
    pages = f"pages:\n  start:\n    url: {URL}{textwrap.indent(page, '    ')}"

    def two_nights(folder):
        with CsvCounty(f"{ANYTHING_GOES}{more}\n", folder, pages) as county:
            if county.night(a_roster(seed)).state == "doubtful":
                county.accept(1)
            work = len(converted)
            county.night(a_roster(seed))
            with county.workspace.store.read() as db:
                index = db.execute(record_keys.select().order_by(*record_keys.c)).all()
            return work, county.stored() | {"index": index}

    monkeypatch.setattr(column_blocks, "MIN_ROWS", 1)
    work, by_columns = two_nights("columns")
    converted.clear()
    monkeypatch.setattr(FirstNight, "add_rows", lambda _: 0)
    all_the_work, by_rows = two_nights("rows")
    for name in by_rows:
        assert by_columns[name] == by_rows[name], name
    assert by_rows["records"]
    assert work < all_the_work


@pytest.mark.parametrize("seed", range(8))
def test_packed_rows_and_blocks_of_them_are_judged_as_single_rows_are(monkeypatch, seed):
    text = a_register(seed)
    headings, rows = read_rows(text)
    expected = list(rows), totals.judge_rows(headings, list(rows))  # no block can be passed at once
    monkeypatch.setattr(packed_rows, "_CHUNK", 4)
    monkeypatch.setattr(packed_rows, "_UNPACKED", 1)
    monkeypatch.setattr(totals, "_BLOCK", 2)
    headings, rows = read_rows(text)
    assert (list(rows), totals.judge_rows(headings, rows)) == expected
    assert (rows[-1], rows[3:9]) == (expected[0][-1], expected[0][3:9])


def test_an_erased_person_leaves_a_register_whose_other_rows_are_passed_over(web, cli):
    start(COLUMNS)
    rows = [f'{n},"{name_of(n)}",Theft' for n in range(10, 16)]

    def serve(*more):
        web[URL] = reply("\n".join(["Id,Name,Charge", *rows, *more]), kind="text/csv")

    serve('77,"Quaxley, Ibrin",Theft')
    people()
    cli("erase", "output", "person_id=77")
    for _ in range(2):
        found, shown = night()
        assert (found.seen, found.added, found.changed, found.gone) == (7, 0, 0, 0)
        assert pick(shown, "person_id") == [str(n) for n in range(10, 16)]
        assert b"uaxley" not in everything() + repr(staged_items()).encode()


def staged_items():
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        return [list(staging.items_of(db, one)) for one in nights.of_region(db, "county")]


# Values

LOCALES = ["", "en-US", "en-GB", "de-DE", "fr-CH", "ja-JP", "th-TH", "ar-SA", "fa-IR", "hu-HU", "hi-IN"]


def outcome_of(locale, kind, text, tense=""):
    conventions = conversions.Conventions(UTC, conversions.locale(locale), {})
    try:
        return repr(conventions.read(kind, text, date(2026, 8, 17), tense, refuses_placeholders=True))
    except ValueError as error:
        return str(error)


def test_plain_dates_and_numbers_are_read_as_any_others_are(monkeypatch):
    days = itertools.product((1, 12, 13, 31), (1, 2, 12, 31), (1, 1444, 1900, 1901, 1969, 1970, 2030, 2079))
    forms = ("{}/{}/{:04}", "{:02}.{:02}.{:04}", "{2:04}-{0:02}-{1:02}")
    cases = [("date", form.format(*day), tense) for day in days for form in forms for tense in ("past", "")]
    amounts = ("0", "007", "12.50", "$12.50", "$3", "1234.00", "9" * 16, "0.00")
    cases += [(kind, text) for kind in ("int", "number", "money") for text in amounts]
    quick = {(locale, *case): outcome_of(locale, *case) for locale in LOCALES for case in cases}
    monkeypatch.setattr(dates, "read_plain", lambda *_: None)
    for pattern in ("_PLAIN", "_PLAIN_MONEY"):
        monkeypatch.setattr(numbers, pattern, numbers.re.compile("(?!)"))
    assert {case: found for case, found in quick.items() if found != outcome_of(*case)} == {}
