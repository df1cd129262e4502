"""Test cases that are kept in a project, and what `try` says of a value that found nothing."""

import json
import shutil
from pathlib import Path

import pytest
from fakeweb import redirect, reply
from ingesting import URL, Jail, ingest, region, sent, start, table, write
from paths import ROOT

from gleanery.jobs.ingest import corrections, dry_run
from gleanery.jobs.ingest.cases import runner, saver
from gleanery.jobs.ingest.cases.case import new_folder
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import load
from gleanery.jobs.ingest.fetch.navigation import context_of
from gleanery.jobs.ingest.hints import hint
from gleanery.page.document import Page
from gleanery.page.tree import Tree
from gleanery.workspace.folder import Workspace

CASE = Path("project/tests/county/first")
ONE_PAGE = "date: 2026-03-02\npages:\n  - {url: /, file: page.html}\n"
ROWS = """
record:
  each: {rows: Id}
  person_id: {column: Id}
  full_name: {column: Name}
  booking: {charge: {each: {column: Charges, split: ";"}, name: .}}
"""


def county():
    return load(Project.open(Path("project")), "county")


def verdicts(**options):
    return list(runner.run_cases(Project.open(Path("project")), [], **options))


def outcome():
    (only,) = verdicts()
    return only.status, only.details


def save(limit=None, *wanted):
    with Workspace(Path("output")) as workspace:
        with workspace.store.read() as db:
            night = corrections.find_night(db, "county", None)
        project = Project.open(Path("project"))
        folder = new_folder(project.folder, "county", "first")
        return saver.save_case(workspace, night, project, county(), folder, limit, wanted)


def expected():
    return json.loads((CASE / "expected.json").read_text())


def by_hand(page, records=None, case=ONE_PAGE):
    write("tests/county/first/case.yaml", case)
    write("tests/county/first/page.html", page)
    if records is not None:
        write("tests/county/first/expected.json", json.dumps(records))


def roster(*rows):
    return table(["Id", "Name", "Charges"], *rows)


def test_a_saved_case_is_run_and_accepted_without_a_workspace_or_a_site(web, cli):
    Jail(web, 40)
    assert "nothing was tested" in cli("test", "-p", "project", status=2).stderr
    done = cli("try", "county", "-p", "project", "--save", "first")
    assert "Saved 6 pages and 4 records in project/tests/county/first." in done.stdout
    assert "personal data" in done.stderr
    web.hits.clear()
    assert cli("test", "-p", "project").stdout == "1 case passed, with 4 records.\n"

    page = CASE / "pages/03-person.html"
    page.write_text(page.read_text().replace("$2,000", "$2,500"))
    assert cli("test", "-p", "project", status=1).stdout.splitlines() == [
        "county/first: failed",
        '  person person_id="002" > booking booking_id="B2": total_bond_amount: expected 2000, got 2500',
        "0 cases passed, with 0 records; 1 failed.",
    ]
    cli("test", "-p", "project", "--accept")
    region("extends: roster\nvars: {site: 'http://other.test/'}", "other")
    assert cli("test", "-p", "project", status=1).stdout.splitlines() == [
        "other: untested, as it has no test case.",
        "1 case passed, with 4 records; 1 region untested.",
    ]
    assert (web.hits, Path("output").exists()) == ([], False)


def test_one_page_of_a_night_is_saved_with_the_way_to_it(web, cli):
    Jail(web)
    ingest()
    cli("test", "-p", "project", "--save", "first", "--page", f"{URL}person/12")
    assert [one["person_id"] for one in expected()["records"]] == ["012"]
    assert len(list(CASE.glob("pages/*"))) == 4
    assert cli("test", "-p", "project").stdout.splitlines() == [
        "1 case passed, with 1 record.",
        "county: 12 records, the same as run 1.",
    ]
    assert cli("test", "-p", "project", "-o", "output").stdout == "county: 12 records, the same as run 1.\n"


def test_forms_redirects_paging_and_data_are_replayed(web):
    region(f"""
        pages:
          start:
            url: {URL}?t={{$now}}
            follow:
              results: {{each: {{value: [É, B]}}, click: //form, fill: {{last: "{{.}}"}}}}
          results:
            next: //button
            follow: {{person: {{each: //li, let: {{id: .}}}}}}
          person:
            url: /person?t={{$now}}
            json: {{id: "{{$id}}"}}
            let: {{name: name}}
            follow: charges
          charges:
            url: /charges.csv
            record: {{person_id: $id, full_name: $name, booking: {{charge: {{each: row, name: charge}}}}}}
    """)
    session = {}

    def site(hit):
        enctype = "multipart/form-data" if hit.path == "/results" else "application/x-www-form-urlencoded"
        form = f"<form method=post action=/find enctype={enctype}><input type=hidden name=state value="
        if hit.path == "/find":
            is_next = b"next" in hit.body
            session.update(number=session.get("number", 0) + 1, is_last=is_next)
            return redirect("/results")
        if hit.path == "/results":  # the forms for "next" differ only in a field that is too long to be kept
            button = "" if session["is_last"] else "<button name=next>Next</button>"
            return f"<li>{session['number']}</li>{form}{str(session['number']) * 300}>{button}</form>"
        if hit.path.startswith("/person"):
            session["id"] = json.loads(hit.body)["id"]
            return reply(json.dumps({"name": f"Doe, No{session['id']}"}), kind="application/json")
        if hit.path == "/charges.csv":
            return reply(
                f"charge\r\nDélit {session['id']}\r\n".encode("cp1252"), kind="text/csv; charset=cp1252"
            )
        return f"{form}0><input name=last></form>" if "t" in sent(hit) else reply("", 404)

    web.other = site
    assert ingest().ok
    assert save()[1:] == (13, 4, [])
    shutil.rmtree("output")
    assert outcome() == ("passed", [])
    assert [(one["full_name"], one["booking"]) for one in expected()["records"]] == [
        (f"Doe, No{n}", [{"charge": [{"name": f"Délit {n}"}]}]) for n in range(1, 5)
    ]
    assert "1" * 300 not in (CASE / "case.yaml").read_text()


def test_a_broken_night_is_saved_with_its_failures(web):
    jail = Jail(web, 4)
    jail.broken = {"/person/2": reply("Down", 503), "/person/3": redirect("/person/4"), "/person/4": b"?"}
    ingest()
    assert save().warnings[0] == "missed 1 person page: HTTP 503 Service Unavailable"
    assert (expected()["complete"], len(expected()["records"])) == (False, 1)
    assert outcome() == ("passed", [])


def test_differences_are_told_by_record_and_field():
    start(ROWS)
    by_hand(roster([1, "Ash, Al", "Theft;Arson"], [2, "Birch, Bo", "Fraud"], [3, "Cedar, Cy", ""]))
    assert [one.status for one in verdicts(accept=True)] == ["accepted"]
    by_hand(roster([3, "Cedar, Cy", ""], [2, "Birch, Bo", "Fraud"], [1, "Ash, Al", "Arson;Theft"]))
    assert outcome() == ("passed", [])

    by_hand(roster([1, "Ash, Al", "Theft;Riot"], [22, "Birch, Bo", "Fraud"], [4, "Elm, Ed", ""]))
    assert [line.partition(": {")[0] for line in outcome()[1]] == [
        'person person_id="1" > booking > charge name="Arson": name: expected "Arson", got "Riot"',
        'person person_id="2": person_id: expected "2", got "22"',
        'person person_id="3" is missing',
        'person person_id="4" was not expected',
    ]


def test_invisible_differences_pass_and_a_comment_outlives_accepting():
    start("record: {person_id: //b}")
    by_hand("<b>Zoé 1</b>", {"comment": "An accent", "records": [{"person_id": " Zoe\u0301\xa01"}]})
    assert outcome() == ("passed", [])
    by_hand("<b>2</b>")
    verdicts(accept=True)
    assert (expected()["comment"], expected()["records"]) == ("An accent", [{"person_id": "2"}])


def test_the_date_of_a_case_stands_for_today():
    start("record: {person_id: //b, age: //i, booking: {admission_date: $today}}")
    person = {"Person_ID": "7", "age": 30, "birthdate": "1971-01-01", "gender": None}
    case = ONE_PAGE.replace("2026-03-02", "2001-02-03")
    by_hand("<b>7</b><i>30</i>", [person | {"booking": {"admission_date": "2001-02-03"}}], case)
    assert outcome() == ("passed", [])


def test_a_page_that_is_not_saved_fails_and_cannot_be_accepted():
    start("next: //a\nrecord: {person_id: //b}")
    by_hand("<b>7</b><a href=/?page=2>Next</a>", [{"person_id": "7"}])
    (verdict,) = verdicts(accept=True)
    assert verdict.status == "failed"
    assert f"asks for GET {URL}?page=2, and no page is saved" in verdict.details[0]
    write("tests/county/first/case.yaml", f"{ONE_PAGE}partial: yes")
    assert outcome() == ("passed", [])


def test_cases_that_test_nothing_do_not_pass():
    start(ROWS)
    by_hand("<p>Closed", [])
    shutil.copytree(CASE, "project/tests/conty/first")
    assert [(one.name, one.status) for one in verdicts()] == [
        ("county/first", "passed"),
        ("county", "untested"),
        ("conty", "broken"),
    ]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("case.yaml", ONE_PAGE.replace("date", "day"), "line 1: day is not a key of a test case"),
        ("case.yaml", ONE_PAGE.replace("2026-03-02", "3/2/2026"), "line 1: date is not a date"),
        ("case.yaml", ONE_PAGE.partition("\n")[2], "has no date"),
        ("case.yaml", ONE_PAGE.replace("page.html", "gone.html"), "line 3: file names gone.html"),
        ("case.yaml", ONE_PAGE.replace("page.html", "../../../../outside.html"), "outside the project"),
        ("case.yaml", ONE_PAGE.replace(", file: page.html", ""), "has a page with no answer"),
        ("expected.json", '{"record": []}', 'Did you mean "records"?'),
        ("expected.json", "[1]", "must hold a list of records"),
        ("expected.json", "[{},]", "line 1"),
    ],
)
def test_a_mistake_in_a_case_is_named(file, text, message):
    start(ROWS)
    by_hand(roster(), [])
    Path("outside.html").touch()
    (CASE / file).write_text(text)
    status, (detail,) = outcome()
    assert status == "broken"
    assert detail.startswith(str(CASE / file))
    assert message in detail


def test_the_cases_of_the_example_project_pass():
    project = Project.open(ROOT / "examples/rosters")
    assert [(one.status, one.records) for one in runner.run_cases(project, [])] == [
        ("passed", n) for n in (2, 1, 1, 2)
    ]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("//u", "nothing matches"),
        ("{selector: //i, regex: '(\\d+)'}", "the selector matches, and its text is blank"),
        ("{label: Bail, regex: '(\\d+)'}", 'its regex /(\\d+)/ captures nothing in "none, yet"'),
        ("{label: Bail, split: ',', regex: '(\\d+)'}", 'captures nothing in "none", "yet"'),
        ("{label: Bail, regex: ', (.*)', is: date}", "'is: date' does not accept \"yet\""),
        ("{selector: //b, split: ';'}", "splitting at ';' leaves nothing of \";\""),
        ("{selector: //b, attribute: title}", "the attribute title is missing or blank"),
        ("{selector: //b, when: {label: Bail, regex: (x)}}", "'when' does not hold: its regex /(x)/"),
        ("{selector: //b, when: \"//dd = 'x'\"}", "//dd = 'x' is false where //dd is \"none, yet\""),
        ("{label: Bails}", 'no such label. Did you mean "Bail"?'),
        ("[//u, {label: Bail, regex: (x)}]", '(2) its regex /(x)/ captures nothing in "none, yet"'),
    ],
)
def test_a_hint_names_the_step_that_failed_and_the_text_that_it_saw(value, said):
    start(f"record: {{person_id: {value}}}")
    page = Page("<dl><dt>Bail<dd>none, yet</dl><p><i> </i><b>;</b>", URL)
    context = context_of(county(), Tree("", page), 0, 200, {})
    assert said in hint(county().pages["start"].records[0].fields["person_id"], context)


def test_a_trial_shows_what_checks_follows_and_regexes_saw(web):
    region(f"""
        pages:
          start:
            url: {URL}
            follow: {{more: //a, other: {{each: //li, click: .//form}}}}
            record:
              person_id: {{selector: //li, regex: '(\\d+)'}}
              booking: {{each: //li, when: . = 'Booked', booking_id: .}}
          more: {{total: {{selector: //p, regex: '(\\d+) people'}}}}
          other: {{}}
    """)
    web[URL], web[f"{URL}more"] = "<li>No. 7</li><a href=/more>More</a>", "<p>12 inmates"
    ingest()
    with Workspace(Path("output")) as workspace:
        with workspace.store.read() as db:
            night = corrections.find_night(db, "county", None)
        tried = dry_run.try_out(workspace, night, county())
    assert (tried.fields["person.person_id"].unshaped, tried.fields["person.person_id"].text) == (
        "No. 7",
        "7",
    )
    assert (
        "'when' never holds: . = 'Booked' is false for \"No. 7\"" in tried.fields["booking.booking_id"].hint
    )
    total, follow = tried.notes
    assert (
        total == f"'total' fails on {URL}more: its regex /(\\d+) people/ captures nothing in \"12 inmates\""
    )
    assert follow.startswith(f"{URL} leads to no other page: 'click' finds nothing")
