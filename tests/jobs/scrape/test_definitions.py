import json
from pathlib import Path

import jsonschema
import pytest
from scraping import TITLE, definition

from gleanery import DefinitionError
from gleanery.jobs.scrape.definition import SCHEMA, choose, load, parse

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))

GOOD = [
    definition(),
    definition(["a", "b"]) | {"comment": "x", "name": "y", "generic": True, "headless": True, "$schema": "z"},
    definition(comment="a remark", description=TITLE | {"comment": "why", "download": False}),
    definition(a={"css": "a", "regex": "(x)", "download": {"rename": "a.pdf", "follow": "a"}}),
    definition(a=TITLE | {"follow": "more"}) | {"followables": {"more": TITLE}},
    definition(group={"elements": {"a": TITLE}}, other={"a": TITLE}),
]
MISSHAPEN = [
    ([], "the definition must be like"),
    ({"elements": {"a": TITLE}}, "url must be a regular expression"),
    ({"url": "a"}, "elements must name what to scrape"),
    ({"url": "a", "element": {}}, 'element is not a known key. Did you mean "elements"?'),
    (definition() | {"headless": "yes"}, "headless must be true or false"),
    (definition(a="//h1"), "elements.a must be like"),
    (definition(a={"attribute": "href"}), 'elements.a needs a "selector"'),
    (definition(a={"Selector": "//a"}), 'elements.a.Selector is not a known key. Did you mean "selector"?'),
    (definition(a=TITLE | {"css": "h1"}), "has both"),
    (definition(a=TITLE | {"attribute": 3}), "elements.a.attribute must be text"),
    (definition(a=TITLE | {"regex": {"flags": ["g"]}}), 'elements.a.regex needs a "source"'),
    (definition(a=TITLE | {"regex": {"source": "a", "flags": ["x"]}}), "unknown flag 'x'"),
    (
        definition(a=TITLE | {"download": {"rename": "../a.pdf"}}),
        "rename must be a file name without a folder",
    ),
    (definition(a=TITLE | {"download": "true"}), "elements.a.download must be like true"),
]
SENSELESS = [
    (definition("(a"), "url is not a JavaScript regular expression"),
    (definition(a=TITLE | {"regex": "(?P<n>a)"}), "elements.a.regex is not a JavaScript"),
    (definition(title=TITLE, a=TITLE | {"follow": "titel"}), 'Did you mean "title"?'),
    (definition(a=TITLE | {"follow": "b"}, b=TITLE | {"follow": "a"}), "leads in a circle (a > b > a)"),
]


@pytest.mark.parametrize("data", GOOD)
def test_the_schema_and_the_parser_accept_the_same(data):
    VALIDATOR.validate(data)
    assert parse(data, "site.json").elements


@pytest.mark.parametrize(("data", "message"), MISSHAPEN + SENSELESS)
def test_a_broken_definition_gets_file_key_and_fix(data, message):
    with pytest.raises(DefinitionError, match=r"^site\.json: ") as caught:
        parse(data, "site.json")
    assert message in str(caught.value)
    assert VALIDATOR.is_valid(data) == ((data, message) in SENSELESS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"url": "a\\.b"}', "line 2, column 10: is not JSON. Write each backslash twice"),
        ('{"url": "a",\n}', "Remove the comma"),
        ('{// why\n"url": "a"}', 'use a "comment" key'),
        ("{'url': 'a'}", "straight double quotes"),
        ("", "The file is empty"),
        ("[" * 100_000, "nested over 100 deep"),
    ],
    ids=range(6),
)
def test_a_slip_in_json_is_named(content, message):
    Path("site.json").write_text(content)
    with pytest.raises(DefinitionError) as caught:
        load("site.json")
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_definition_saved_on_windows(encoding):
    data = definition(títol=TITLE)
    Path("SITE.JSON").write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert [found.data for found in load(".")] == [data]


def test_a_dict_may_hold_tuples_and_is_told_of_a_lost_backslash():
    (found,) = load(definition(("a", "b")) | {"actions": ({"wait": 1},)})
    assert (len(found.patterns), len(found.actions)) == (2, 1)
    with pytest.raises(DefinitionError, match=r"\['regex'\]: has an escape"):
        load(definition(year=TITLE | {"regex": "\b[0-9]+"}))


def test_the_most_specific_definition_wins():
    patterns = [r"\w+\.\w+", r"journal\.test", r"journal\.test/letters/", r"mirror\.test"]
    known = [parse(definition(pattern), pattern) for pattern in patterns]
    assert choose(known, "http://journal.test/letters/1").name == patterns[2]
    assert choose(known, "http://journal.test/2").name == patterns[1]
    assert choose(known, "http://search.test/?q=mirror.test").name == patterns[0]
    assert choose(known[1:], "http://other.test/") is None


def test_check_reports_every_problem(cli):
    Path("good.json").write_text(json.dumps(definition()))
    assert "no problems" in cli("check", ".").stdout
    Path("selector.json").write_text(json.dumps(definition(a={"selector": "//a[contains(@b, 'c']"}, b=TITLE)))
    assert "selector.json: elements.a.selector is not valid XPath" in cli("check", ".", status=1).stderr
    Path("one.json").write_text("{")
    Path("two.json").write_text("{}")
    said = cli("check", ".", status=2).stderr
    assert "one.json, line 1" in said
    assert "two.json: url must be" in said
    assert json.loads(cli("schema").stdout) == VALIDATOR.schema
