"""From a site's text to a value, on the day of the capture."""

import random
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import babel.dates
import babel.numbers
import pytest

from gleanery.inputs import yaml_loader
from gleanery.jobs.ingest.definitions import conversions, schema
from gleanery.jobs.ingest.records import converter, merger
from gleanery.model.errors import DefinitionError

CHICAGO = ZoneInfo("America/Chicago")
TODAY = date(2026, 8, 17)


def read(kind, text, locale="en-US", today=TODAY):
    kind, _, tense = kind.partition(" ")
    conventions = conversions.Conventions(CHICAGO, conversions.locale(locale), {})
    return conventions.read(kind, text, today, tense, refuses_placeholders=True)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("date past", "10/07/58", "1958-10-07"),
        ("date past", "02/11/27", "1927-02-11"),
        ("date", "02/11/27", "2027-02-11"),
        ("date future", "10/07/58", "2058-10-07"),
        *(
            ("date", text, "2026-03-04")
            for text in (
                "3-4-2026 11:45 PM",
                "2026-03-04T23:45:00-06:00",
                "MAR 4, 2026",
                "Wednesday, 4th of March 2026 at 09:00",
                "04-Mar-26",
                "20260304",
                "/Date(1772682300000)/",
            )
        ),
        ("date", "N/A", None),
        ("date", "00/00/0000", None),
        ("money", "$1,250.75", 1250.75),
        ("money", "USD 1,250.00", 1250),
        ("money", "($30)", -30),
        ("money", "$0", 0),
        ("money", "1.25E7", 12_500_000),
        ("money", "$", None),
        ("duration", "30", 30),
        ("duration", "2 years, 6 months and 3 days", 918),
        ("duration", "1Y 0M 2D", 367),
        ("int", "1,204", 1204),
        ("bool", "No", False),
        ("id", "007", "007"),
    ],
)
def test_values(kind, text, value):
    assert read(kind, text) == value


@pytest.mark.parametrize(
    ("kind", "text", "locale", "value"),
    [
        ("date", "03/04/2026", "en-GB", "2026-04-03"),
        ("date", "4. März 2026", "de-DE", "2026-03-04"),
        ("date", "13/04/2026", "", "2026-04-13"),
        ("money", "1.250,75 €", "de-DE", 1250.75),
    ],
)
def test_other_locales(kind, text, locale, value):
    assert read(kind, text, locale) == value


@pytest.mark.parametrize(
    ("kind", "text", "locale", "cause"),
    [
        ("date", "20-22 October", "en-US", "whole date"),
        ("date", "March 2026", "en-US", "whole date"),
        ("date", "02/30/2026", "en-US", "calendar"),
        ("date past", "01/01/2061", "en-US", "future"),
        ("date", "03/04/2026", "", "locale"),
        ("money", "1.250", "", "locale"),
        ("money", "1,25", "en-US", "amount"),
        ("money", "$500 or 10%", "en-US", "amount"),
        ("duration", "life", "en-US", "length of time"),
        ("duration", "22222 years", "en-US", "^is out of range$"),
        ("int", "2.5", "en-US", "whole number"),
    ],
)
def test_nothing_is_guessed(kind, text, locale, cause):
    with pytest.raises(ValueError, match=cause):
        read(kind, text, locale)


def test_the_day_of_the_capture_decides():
    assert read("date past", "02/11/27", today=date(2027, 2, 12)) == "2027-02-11"
    assert read("duration", "1 year", today=date(2027, 6, 1)) == 366


@pytest.mark.parametrize(
    ("locale", "text", "time"),
    [
        ("en-US", "03/04/2026 9 AM", "09:00:00-06:00"),
        ("en-US", "March 4, 2026 at noon", "12:00:00-06:00"),
        ("en-US", "2:30 p.m. EST on Wednesday, March 4, 2026", "14:30:00-05:00"),
        ("en-US", "03/04/2026 1430 hrs", "14:30:00-06:00"),
        ("en-US", "202603041430", "14:30:00-06:00"),
        ("en-US", "2026-03-04T14:30:05.123Z", "14:30:05+00:00"),
        ("en-US", "Wed Mar 04 2026 14:30:05 GMT+0530 (India Standard Time)", "14:30:05+05:30"),
        ("en-US", "/Date(1772682300000)/", "21:45:00-06:00"),
        ("de-DE", "Mi., 4.3.2026 um 9.30 Uhr MEZ", "09:30:00+01:00"),
        ("de-DE", "12:30 am 4. März 2026", "12:30:00-06:00"),
        ("fr-FR", "le 4 MARS 2026 à 14h30", "14:30:00-06:00"),
        ("ja-JP", "２０２６年３月４日（水）午後２時３０分", "14:30:00-06:00"),
        ("ar-EG", "٢:٣٠ م ٤\u200f/٣\u200f/٢٠٢٦", "14:30:00-06:00"),
        # These name a day, and no one instant.
        ("en-US", "03/04/2026\u200b", None),
        ("en-US", "2026-03-04+01:00", None),
        ("en-US", "03/04/2026 1:00pm to 2:30pm", None),
        ("en-US", "03/04/2026 9:00-11:00", None),
        ("en-US", "03/04/2026 0900-1100", None),
        ("en-US", "3/4/2026 9:00 to 3/4/2026 17:00", None),
        ("en-US", "March 4, 2026 at midnight", None),
        ("en-US", "March 4, 2026 at 2", None),
        ("en-US", "03/04/2026 14:30 XYZ", None),
        ("en-US", "03/04/2026 13:00 AM", None),
        ("de-DE", "4.3.2026 von 9 bis 11 Uhr", None),
    ],
)
def test_a_date_takes_any_time_and_a_datetime_needs_a_certain_one(locale, text, time):
    assert read("date", text, locale) == "2026-03-04"
    if time:
        assert read("datetime", text, locale) == f"2026-03-04T{time}"
    else:
        with pytest.raises(ValueError, match="time"):
            read("datetime", text, locale)


@pytest.mark.parametrize(
    ("kind", "text", "locale", "value"),
    [
        ("date", "mar 14 apr 2026", "it-IT", "2026-04-14"),
        ("date", "mar 3 mar 2026", "it-IT", "2026-03-03"),
        ("date", "14 mar 2026", "it-IT", "2026-03-14"),
        ("date past", "1970-01-01", "en-US", "1970-01-01"),
        ("date past", "/Date(0)/", "en-US", "1970-01-01"),
        ("date past", "12/31/1969", "en-US", "1969-12-31"),
        ("date past", "01/02/1900", "en-US", "1900-01-02"),
        ("datetime", "11/1/2026 1:30 CDT", "en-US", "2026-11-01T01:30:00-05:00"),
        ("datetime", "7/4/2026 24:00", "en-US", "2026-07-05T00:00:00-05:00"),
        ("partial_date", "1900", "en-US", "1900"),
        ("partial_date", "00/00/1981", "en-US", "1981"),
        ("partial_date", "1981-03-XX", "en-US", "1981-03"),
        ("partial_date", "März 1981", "de-DE", "1981-03"),
        ("partial_date", "4.3.1981", "de-DE", "1981-03-04"),
        ("money", "₹१२,३४,५६७.५०", "hi-IN", 1234567.5),
        ("money", "Rs. 500", "en-IN", 500),
        ("money", "Fr. 1'230.–", "de-CH", 1230),
        ("number", "١٬٢٣٤٫٥", "ar-EG", 1234.5),
        ("number", "1’234’567.5", "de-CH", 1234567.5),
        ("number", "1.234", "de-DE", 1234),
        ("number", "1.2340", "de-DE", 1.234),
        ("number", "0.234", "de-DE", 0.234),
    ],
)
def test_values_that_are_easily_misread(kind, text, locale, value):
    assert read(kind, text, locale) == value


@pytest.mark.parametrize(
    ("kind", "locale", "cause", "texts"),
    [
        (
            "date",
            "en-US",
            "whole date",
            "3/4/2026 - 3/5/2026|March 14th-15th|14, 15 March|3-4/2026|< 3/4/2026",
        ),
        ("date", "en-US", "whole date", "3/4/2026 9:00 - 3/5/2026 17:00|3/4/2026 + 48 hours|from 3/4/2026"),
        ("date", "fi-FI", "whole date", "04.03.26 - 05.03.26|04.03 - 05.03.2026|2026-03-04 – 03-05"),
        ("date", "en-US", "weekday", "Tuesday, March 4, 2026"),
        ("date", "en-CA", "year first", "04/03/26"),
        ("date", "th-TH", "another calendar", "4 มี.ค. 2569"),
        ("date past", "en-US", "placeholder", "01/01/1900|12/31/9999|1753-01-01|12/30/1899|1/0/1900"),
        ("date", "en-US", "placeholder", "1/1/0001 12:00:00 AM|12/31/2099|12/31/1969 6:00 PM"),
        ("datetime", "en-US", "placeholder", "1900-01-01T00:00:00|1970-01-01T00:00:00Z"),
        ("datetime", "en-US", "skipped or showed twice", "3/8/2026 2:30|11/1/2026 1:30"),
        ("datetime", "en-US", "not certain", "7/4/2026 2:30 PM CST"),
        ("partial_date", "en-US", "placeholder", "9999|1900-01-01"),
        ("partial_date", "en-US", "date|month", "March 26|c. 1981|1981?|1980s|1981-|1981-1982|2011/12"),
        ("number", "en-US", "not a number", "1,23,456|0,234|1,234 567|30-|65+|(30"),
        ("number", "fr-FR", "decimals or thousands", "1.234"),
        ("money", "en-US", "not an amount", "5K|50¢|1$50|USD.50"),
    ],
)
def test_a_text_with_no_certain_value_is_refused(kind, locale, cause, texts):
    for text in texts.split("|"):
        with pytest.raises(ValueError, match=cause):
            read(kind, text, locale)


@pytest.mark.parametrize(
    "name",
    "en_US fr_CA de_AT es_MX it_IT pt_BR fi_FI hu_HU ru_RU ar_EG fa_IR hi_IN vi_VN ko_KR zh_TW".split(),
)
def test_what_babel_writes_is_read_back(name):
    chance, locale = random.Random(name), babel.Locale.parse(name)
    own_digits = {"ar_EG": "٠١٢٣٤٥٦٧٨٩", "fa_IR": "۰۱۲۳۴۵۶۷۸۹", "hi_IN": "०१२३४५६७८९"}
    digits = str.maketrans("0123456789", own_digits.get(name, "0123456789"))
    for month in range(1, 13):
        day, hour = chance.randint(15, 28), chance.choice([0, 12, chance.randrange(24)])
        moment = datetime(2026, month, day, hour, chance.randrange(60), tzinfo=CHICAGO)
        for style in ("short", "medium", "long", "full"):
            text = babel.dates.format_datetime(moment, style, locale=locale).translate(digits)
            assert read("datetime", text, name) == moment.isoformat(), text
            text = babel.dates.format_date(moment, style, locale).translate(digits)
            assert read("date", text, name) == moment.date().isoformat(), text
        text = babel.dates.format_skeleton("yMMM", moment, locale=locale)
        assert read("partial_date", text, name) == f"2026-{month:02}", text
        amount = Decimal(chance.randrange(-(10**month), 10**month)) / 100
        options = {"locale": locale, "numbering_system": "default"}
        text = babel.numbers.format_decimal(amount, **options).translate(digits)
        assert read("number", text, name) == float(amount), text
        text = babel.numbers.format_currency(amount, "EUR", format_type="accounting", **options)
        assert read("money", text.translate(digits), name) == float(amount), text


ENUMS = """
Race: {BLACK: ['Black, not Hispanic'], WHITE: [{regex: '^white'}], ASIAN: [A, Asian/Pacific Islander]}
"""


def compiled(*layers, enums=ENUMS):
    """Return a schema's root and a converter for it, from the YAML of its entities."""
    known = conversions.enums((yaml_loader.parse(enums, "enums.yaml"),), ())
    nodes = tuple(yaml_loader.parse(text, f"{number}.yaml") for number, text in enumerate(layers))
    conventions = conversions.Conventions(CHICAGO, conversions.locale("en-US"), known)
    return schema.compile_entities(nodes, tuple(known)), converter.Converter(conventions, lambda _: TODAY)


def thing(fields, more=""):
    return f"thing: {{fields: {{number: id, {fields}}}, keys: [number], {more}}}"


def draft(capture="page", **texts):
    return {"fields": {name: [text, capture] for name, text in texts.items()}}


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("list", "b, a; b\nOver $1,000 (petty, first)", ["b", "a", "Over $1,000 (petty, first)"]),
        ('{type: list, separator: "\\n"}', "a, b\nc", ["a, b", "c"]),
        (
            "{type: Race, list: true}",
            "White, Black, not Hispanic, Asian/Pacific Islander",
            "WHITE BLACK ASIAN".split(),
        ),
        ("{type: Race, list: true, separator: /}", "Asian/Pacific Islander / White", ["ASIAN", "WHITE"]),
        ("{type: Race, list: true, separator: /}", "N/A", None),
        ("{type: name, list: true}", "DOE, JANE; ROE, RICK", ["DOE, JANE", "ROE, RICK"]),
        ("{type: date, list: true}", "March 4, 2026, Thu, March 5, 2026", ["2026-03-04", "2026-03-05"]),
        ("{type: int, list: true}", "1,200, 0, 3", [1200, 0, 3]),
        ("{type: int, list: true, separator: [',', ' and ']}", "101,102 and 7", [101, 102, 7]),
    ],
)
def test_a_list_has_each_item_once_in_the_order_of_the_site(field, text, value):
    root, converter = compiled(thing(f"tags: {field}"))
    cell = converter.record(root, draft(tags=text), "", "", []).cells["tags"]
    assert (cell.value, cell.raw, converter.unread) == (value, text, {})


def test_an_unread_item_gives_a_warning_with_its_first_capture():
    root, converter = compiled(thing("races: {type: Race, list: true}"))
    for capture in ("first", "second"):
        assert converter.record(root, draft(capture, races="A, Teal"), "", "", []).value("races") == ["ASIAN"]
    ((problem, times),) = converter.unread.items()
    assert (problem[0], times) == ("an item of thing.races", 2)
    assert (converter.samples[problem], converter.captures[problem]) == (["Teal"], "first")


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ("thing: {fields: {tags: list}, keys: [tags]}", "names tags, which is a list"),
        (thing("tags: {type: list, default: x}"), "fixed value to a list"),
        (thing("tags: {separator: ';'}"), "Add 'list: true'"),
        (thing("tags: {type: list, separator: ''}"), "separator is empty"),
        (thing("born: {type: date, list: true, from_age: age}, age: int"), "cannot fill a list"),
        (thing("end: {type: date, not_before: strat}, start: date"), "not another field.*start"),
        (thing("end: {type: date, not_before: number}"), "number is not one"),
    ],
)
def test_a_schema_that_makes_no_sense_is_refused(entities, message):
    with pytest.raises(DefinitionError, match=f"0.yaml, line 1: .*{message}"):
        compiled(entities)


def test_an_enum_may_have_the_name_of_a_type():
    root, converter = compiled(thing("a: list, b: DateTime"), enums="{List: [RED], DateTime: [SOON]}")
    record = converter.record(root, draft(a="red", b="soon"), "", "", [])
    assert (record.value("a"), record.value("b")) == ("RED", "SOON")


def test_a_schema_may_give_a_placeholder_as_a_constant():
    conventions = conversions.Conventions(CHICAGO, conversions.locale(""), {})
    assert conventions.read("date", "9999-12-31", TODAY) == "9999-12-31"


@pytest.mark.parametrize("change", ["start: null", "start: text", "end: {type: text}"])
def test_a_file_that_changes_an_inherited_date_drops_its_rule(change):
    base = thing("start: date, end: {type: date, not_before: start}")
    root, _ = compiled(base, f"thing: {{fields: {{{change}}}}}")
    assert not root.fields["end"].not_before


@pytest.mark.parametrize(
    ("kinds", "start", "end", "is_kept"),
    [
        ("date date", "3/4/2026", "3/3/2026", False),
        ("date date", "3/4/2026", "3/4/2026", True),
        ("date date", "N/A", "3/3/1990", True),  # the start is then guessed from the age
        ("datetime date", "3/4/2026 9:00", "3/4/2026", True),
        ("datetime datetime", "3/4/2026 9:00", "3/4/2026 9:30 EST", False),
        ("date partial_date", "3/4/2026", "2026", True),
        ("date partial_date", "3/4/2026", "February 2026", False),
    ],
)
def test_a_date_before_its_bound_is_emptied_with_one_warning(kinds, start, end, is_kept):
    first, second = kinds.split()
    guess = ", from_age: age" * (first == "date")
    root, converter = compiled(
        thing(f"age: int, start: {{type: {first}{guess}}}, end: {{type: {second}, not_before: start}}")
    )
    pages = [draft("list", start=start, age="20"), draft("detail", end=end)]
    entities = [converter.record(root, page, "", "", []) for page in pages]
    for _ in range(2):
        record = merger.merge(root, entities, [])
        converter.empty_early_dates(root, record, [1])
        assert (record.value("end") is not None, record.cells["end"].raw) == (is_kept, end)
    problem = ("thing.end", "lies before thing.start")
    assert (converter.unread, converter.captures) == (
        ({}, {}) if is_kept else ({problem: 1}, {problem: "detail"})
    )


def test_a_cell_and_those_derived_from_it_keep_its_place():
    fields = (
        "name: {parts: [last, first]}, last: text, first: text, age: int, born: {type: date, from_age: age}"
    )
    root, converter = compiled(thing(fields))
    given = draft(number="7", name="Doe, Jane", age="40") | {"places": {"name": "page 1", "age": "page 2"}}
    places = {name: cell.place for name, cell in converter.record(root, given, "", "", []).cells.items()}
    assert places == {"number": ""} | dict.fromkeys(("name", "last", "first"), "page 1") | dict.fromkeys(
        ("age", "born"), "page 2"
    )
    given = draft(last="Doe") | {"places": {"last": "page 3"}}
    assert converter.record(root, given, "", "", []).cells["name"].place == "page 3"
