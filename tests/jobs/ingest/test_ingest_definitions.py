"""Help for the person who writes a definition."""

from pathlib import Path

import pytest
from ingesting import ROSTER, Jail, ingest, people, region, write
from paths import ROOT

import gleanery
from gleanery.jobs.ingest.definitions.project import name_list

REGION = "extends: roster\nvars: {site: 'http://jail.test/'}\n"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "expect:",
            "expects:",
            r"roster.yaml, line 5: expects is not a key of a page. Did you mean .expect",
        ),
        ("full_name", "fullname", r"line 13: fullname is not a field .* mean .full_name"),
        ("  person: {each", "  persons: {each", r"line 9: persons is not a page. .* mean .person"),
        ("{label: Born}", "$sight", r"line 14: birthdate uses \$sight, which is not set. .* mean .site"),
        ("{label: Born}", "{lable: Born}", r"line 14: lable .* mean .label"),
        ("{label: Born}", "'//td['", r"line 14: birthdate is not valid XPath"),
        ("{label: Born}", "lower(.)", r"line 14: .*unknown function"),
        ("'(\\d+) people'", "'(\\d+'", r"line 6: regex"),
        ("//a[. = 'Next']", "Next", r"line 7: next must be an XPath, like"),
        ('"{$site}"', "{$site}", r"line 4: url .* in quotes"),
        ("  start:", "  begin:", "no page called start"),
        ("    total", "   total", r"roster.yaml, line 6"),
    ],
)
def test_a_vendors_mistake_gets_its_line_and_fix_before_any_request(web, old, new, said):
    region(REGION)
    write("vendors/roster.yaml", ROSTER.replace(old, new))
    with pytest.raises(gleanery.InputError, match=said):
        ingest()
    assert (web.hits, Path("output").exists()) == ([], False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("extends: rooster", r"county.yaml, line 1: .* mean .roster"),
        ("extends: roster", r"county.yaml: must set site"),
        (f"{REGION}timezone: Chicago", r"line 3: .* America/Chicago"),
        (f"{REGION}rate: fast", r"line 3: rate must be a number"),
        (f"{REGION}proxy: http://me:hush@proxy.test", r"line 3: proxy holds a password"),
        (f"{REGION}proxy: $NO_SUCH_PROXY_HERE", r"line 3: .* holds no proxy"),
        (f"{REGION}enums: {{Gender: {{FEMAIL: [L]}}}}", r"line 3: .* mean .FEMALE"),
        (f"{REGION}rules: [{{in: charge, set: {{name: statue}}}}]", r"line 3: .* mean .statute"),
        (
            f"{REGION}pages: {{start: {{follow: {{person: {{each: {{list: ../x}}}}}}}}}}",
            "outside the project",
        ),
    ],
)
def test_a_regions_mistake(web, text, said):
    write("vendors/roster.yaml", ROSTER)
    region(text)
    with pytest.raises(gleanery.InputError, match=said):
        ingest()
    assert web.hits == []


def test_a_contact_is_required(web, cli):
    write("project.yaml", "schema: jail")
    Jail(web)
    assert "contact: you@example.org" in cli("ingest", "-p", "project", status=2).stderr


def test_files_as_windows_saves_them(web):
    Jail(web, 2)
    for path in list(Path("project").rglob("*.yaml")):
        text = path.read_text().replace("\n", "\r\n").replace("pages:", "Pages:")
        path.unlink()
        path.with_name(f"{path.stem.title()}.YML").write_bytes(text.encode("utf-16"))
    assert len(people()) == 2


def test_try_shows_what_each_field_matched_on_a_few_pages(web, cli):
    jail = Jail(web, 40)
    for person in jail.people.values():
        person["Bail amount"] = person.pop("Bail")
    shown = cli("try", "county", "-p", "project").stdout
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in shown.splitlines()}
    assert lines["person.birthdate"] == "4 of 4 1/2/1980 1980-01-02"
    assert (
        lines["booking.total_bond_amount"] == '0 of 4 the page has no such label. Did you mean "Bail amount"?'
    )
    assert (len(web.paths()), Path("output").exists()) == (6, False)


@pytest.mark.parametrize("schema", ["jail", "licences"])
def test_a_new_project_is_valid(cli, schema):
    cli("new", "project", "north", "--schema", schema, "--contact", "desk@paper.example")
    assert "1 region: no problems" in cli("check", "project").stdout
    assert "there already" in cli("new", "project", "north", status=2).stderr


def test_a_new_region_of_a_vendor_lists_what_it_must_set(cli):
    region(REGION)
    write("vendors/roster.yaml", ROSTER)
    cli("new", "project", "south", "--vendor", "roster")
    assert "south.yaml: must set site" in cli("check", "project", status=2).stderr
    cli("check", "project/regions/county.yaml")


def test_the_example_project_is_valid(cli):
    assert "4 regions: no problems" in cli("check", ROOT / "examples/rosters").stdout


def test_a_list_of_one_column_keeps_names_with_commas():
    assert name_list('Name\nLum, Ob\n"Zed, Tu"\n', "names.csv") == ["Lum, Ob", "Zed, Tu"]
    assert name_list("Names\nLast,First\nLum,Ob\n", "names.csv") == [{"Last": "Lum", "First": "Ob"}]
