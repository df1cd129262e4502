"""What a citation says: its authors, the days of its captures, and its address."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pybtex.database
import pytest
from archiving import HOME, archive, get
from hypothesis import given
from hypothesis import strategies as st

from gleanery import Memento, Resource, Spec
from gleanery.cli.reports import archive as archive_report
from gleanery.jobs import exports
from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.exports import citations
from gleanery.jobs.archive.specs.names import names_in
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.version import ResourceResult, Version, VersionCapture, request_key
from gleanery.model.request import fingerprint
from gleanery.workspace.folder import Workspace

OLD, NEW = "https://old.example/", "https://new.example/"


def cited(*timestamps, author=""):
    """Return a version with the anchor 2017, whose resources another archive captured at these times."""
    results = [ResourceResult(HOME, copies={"It": Memento(HOME, timestamp)}) for timestamp in timestamps]
    results = results or [ResourceResult(HOME, failure="HTTP 404")]
    properties = [("title", "Tool"), ("author", author)]
    spec = Spec([Resource(HOME)] * len(results), "20171025120000", properties=properties)
    return citations.Cited(Version(spec, results, [], {}), NEW, {})


def entry_of(text):
    (entry,) = pybtex.database.parse_string(text, "bibtex").entries.values()
    return entry


def person(family, given, suffix="", **particles):
    parts = {"family": family, "given": given, "suffix": suffix}
    parts |= {f"{kind.replace('_', '-')}-particle": text for kind, text in particles.items()}
    return {key: value for key, value in parts.items() if value}


KING = person("King", "Martin", "Jr."), "King, Jr., Martin", "King, Martin, Jr."


@pytest.mark.parametrize(
    ("written", "csl", "bibtex", "text"),
    [
        *((form, *KING) for form in ("King, Jr., Martin", "King, Martin, Jr.", "King Jr., Martin")),
        *((form, *KING) for form in ("Martin King, Jr.", "Martin King Jr.", "King, Martin Jr.")),
        ("Ada  Lovelace", person("Lovelace", "Ada"), "Lovelace, Ada", "Lovelace, Ada"),
        ("J. R. R. Tolkien", person("Tolkien", "J. R. R."), "Tolkien, J. R. R.", "Tolkien, J. R. R."),
        ("Service, Robert", person("Service", "Robert"), "Service, Robert", "Service, Robert"),
        ("Лев Толстой", person("Толстой", "Лев"), "Толстой, Лев", "Толстой, Лев"),
        (
            "Ludwig van Beethoven",
            person("Beethoven", "Ludwig", non_dropping="van"),
            "van Beethoven, Ludwig",
            "van Beethoven, Ludwig",
        ),
        (
            "Beethoven, Ludwig van",
            person("Beethoven", "Ludwig", dropping="van"),
            "van Beethoven, Ludwig",
            "Beethoven, Ludwig van",
        ),
        ("Robert De Niro", person("De Niro", "Robert"), "De Niro, Robert", "De Niro, Robert"),
        ("Eva {Álvarez Cruz}", person("Álvarez Cruz", "Eva"), "{Álvarez Cruz}, Eva", "Álvarez Cruz, Eva"),
        ("José Ortega y Gasset", person("Ortega y Gasset", "José"), "{Ortega y Gasset}, José", "Ortega y"),
        ("山田 太郎", person("山田", "太郎"), "{山田 太郎}", "山田 太郎"),
        ("김, 민수", person("김", "민수"), "{김 민수}", "김 민수"),
    ],
)
def test_a_person_is_named_rightly_in_every_style(written, csl, bibtex, text):
    citation = cited("2020", author=written)
    assert json.loads(citations.csl_json(citation))[0]["author"] == [csl]
    for write in (citations.bibtex, citations.biblatex):
        assert list(map(str, entry_of(write(citation)).persons["author"])) == [bibtex]
    assert citations.plain_text(citation).startswith(text)


@pytest.mark.parametrize(
    "written",
    [
        *("{World Health Organization}", "World Health Organization", "{Red Hat}", "{Salt; Pepper, Lime}"),
        *("University of California, Berkeley", "Acme, Inc.", "Salt and Pepper", "Al Bo, Cy Do, Ed Fo"),
        *("Plato", "others", "bell hooks", "毛泽东", "エイダ ラブレス"),
    ],
)
def test_any_other_name_stays_whole(written):
    citation, name = cited("2020", author=written), written.strip("{}")
    assert json.loads(citations.csl_json(citation))[0]["author"] == [{"literal": name}]
    assert [one.last_names for one in entry_of(citations.bibtex(citation)).persons["author"]] == [
        [f"{{{name}}}"]
    ]
    assert citations.plain_text(citation).startswith(f"{name} (2020). ")


@pytest.mark.parametrize(
    ("author", "hint"),
    [
        ("Red Hat", 'Cited as a person: "Red Hat" (family name Hat). In a spec, an organization goes in'),
        ("Ada Lovelace, Alan Turing", '"Ada Lovelace, Alan Turing" is cited as one person'),
        ("{Red Hat}; Plato; Lovelace, Ada; García Márquez, Gabriel; Martin King Jr.; The Team", ""),
    ],
)
def test_a_guess_at_a_name_is_told(author, hint):
    told = cited("2020", author=author).guessed_names
    assert told.startswith(hint) if hint else not told


PIECES = st.sampled_from(["Ab", "van", "and", "AND", "Jr.", "y", "山", *"{},; \\~%\0", " ", ", "])


@given(st.lists(PIECES, max_size=10).map("".join))
def test_no_name_breaks_an_entry(author):
    citation = cited("2020", author=author)
    people = entry_of(citations.bibtex(citation)).persons.get("author", [])
    assert len(people) == len(names_in(citation.version.spec, "author"))


@pytest.mark.parametrize(
    ("timestamps", "words", "days"),
    [
        (["20200304235959", "20200304000000"], "on 2020-03-04", ["2020-03-04"]),
        (["20200304", "20090102", "2012"], "from 2009-01-02 to 2020-03-04", ["2009-01-02", "2020-03-04"]),
    ],
)
def test_a_citation_has_the_days_of_its_captures_and_not_the_anchor(timestamps, words, days):
    citation = cited(*timestamps, author="Ada Lovelace; Plato")
    assert citations.plain_text(citation) == (
        f"Lovelace, Ada; Plato (2020). Tool [Web archive]. Captured {words}. {NEW}\n"
    )
    (item,) = json.loads(citations.csl_json(citation))
    assert item["issued"]["date-parts"] == [list(map(int, day.split("-"))) for day in days]
    assert entry_of(citations.biblatex(citation)).fields["date"] == "/".join(days)
    fields = entry_of(citations.bibtex(citation)).fields
    assert (fields["year"], fields["note"]) == ("2020", f"Archived with gleanery. Captured {words}")
    for _, _, write in citations.STYLES.values():
        assert "2017" not in write(citation).replace(citation.version.id[:8], "")


def test_linked_pages_count_and_promises_do_not():
    version, linked = cited("20200304", "20300101").version, f"{HOME}more"
    version.results[0].pages = [linked]
    version.results[1].copies["It"] = Memento(HOME, "20300101000000", status="pending")
    key, time = request_key(fingerprint(linked)), time_of("20200305")
    version = replace(version, captures=[VersionCapture("1", "page", linked, key, time, 200, "", 0, "", "")])
    assert citations.Cited(version, NEW, {}).captured == "Captured from 2020-03-04 to 2020-03-05"


def test_a_version_without_captures_has_no_date():
    assert citations.plain_text(cited()) == f"Tool [Web archive] (n.d.). No page could be captured. {NEW}\n"
    assert "issued" not in citations.csl_json(cited())
    assert "date" not in entry_of(citations.biblatex(cited())).fields


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "127.9", "LOCALHOST.", "a.localhost", "[::1]", "0.0.0.0"])
def test_loopback_addresses(host):
    assert addresses.is_loopback(f"http://{host}/a/")
    assert not addresses.is_loopback(f"http://localhost.example/{host}")


def export(form, file="exported", **options):
    with Workspace(Path("output")) as workspace:
        exports.export(workspace, None, None, form, Path(file), **options)
    return Path(file).is_file() and Path(file).read_text()


def test_a_loopback_address_and_a_guessed_name_are_warned_of(web, cli, caplog, capsys):
    web[HOME] = "Fair"
    archive_report.show(archive(f"author=Red Hat\n{HOME}\n"))
    done = cli("export", "output", "-f", "text")
    assert ("like {Red Hat}" in capsys.readouterr().err, "like {Red Hat}" in done.stderr) == (True, True)
    assert ("[Web archive]" in done.stdout, "opens only on the machine" in done.stderr) == (True, True)
    archive(f"{HOME}\n", base_url=NEW, viewer="http://localhost:8090/{url}")
    assert (NEW in export("bibtex"), caplog.text.count("opens only")) == (True, 0)
    export("robust-links")
    assert "the Robust Links lead to http://localhost:8090" in caplog.text


def test_citations_follow_a_site_to_its_new_base_url(web, caplog):
    web[HOME] = "Fair"
    first = archive(f"{HOME}\n", base_url=OLD).id
    export("site", "public")
    second = archive(f"{HOME}\n", base_url=NEW).id
    export("site", "public")
    assert "holds versions for several base URLs" in caplog.text
    assert NEW in export("text", archive=first, base_url=NEW)
    export("site", "preview", archive=first, base_url="http://localhost:8000/")
    assert export("text", archive=first).endswith(f" {OLD}{first}/\n")
    export("site", "public", base_url=NEW)
    for version in (first, second):
        assert export("text", archive=version).endswith(f" {NEW}{version}/\n")
        assert f"{NEW}{version}/files/" in Path("public", version, "robust-links.txt").read_text()
        assert OLD not in Path("public", version, "index.html").read_text()


def test_a_deposit_outranks_the_stored_base_url(web):
    web[HOME], kept = "Fair", "https://kept.example/1"
    version = archive(f"{HOME}\n", base_url=OLD, persistence_provider=lambda spec, wacz: kept).id
    export("site", "public")
    assert Path("public", version, "citation.txt").read_text().endswith(f" {kept}\n")


def test_a_doi_stays_and_its_site_shows_the_copies(web):
    web[HOME], doi = "Fair", "https://doi.org/10.5555/1"
    version = archive(f"{HOME}\n", persistence_provider=lambda spec, wacz: doi).id
    export("site", "public", base_url=NEW)
    assert export("text", base_url=NEW).endswith(f" {doi}\n")
    assert f"{NEW}{version}/files/" in Path("public", version, "robust-links.txt").read_text()


def test_the_report_of_a_look_up_has_the_day_of_the_capture(web, cli):
    web[HOME] = "Fair"
    archive(f"{HOME}\n")
    report = archive(f"?spec={HOME}&time=20171025120000")
    day = re.sub(r"(....)(..)(..).*", r"\1-\2-\3", report.spec.resources[0].meta[1])
    page = get(url := f"{cli.serve('replay', 'output')}{report.id}/").text
    assert f"captured on {day}</title>" in page
    assert f"[Web archive] ({day[:4]}). Captured on {day}. {url}" in page
    assert re.findall(r"(\w+ \w+) 2017-10-25", page) == ["anchor is"]
    assert "opens only on the machine" in page


def test_citations_follow_the_app(web, app):
    web[HOME] = "Fair"
    own = archive(f"title=Own\n{HOME}", base_url="https://me.example/").id
    made = app.start().run({"job": "archive", "spec": f"title=Made\n{HOME}"})["archive"]
    plain = archive(f"title=Plain\n{HOME}").id
    assert app(f"archives/{plain}")["url"] == f"{app.url}/archives/{plain}/"
    assert app(f"archives/{own}", {"published": True})["url"] == f"https://me.example/{own}/"
    app.process.terminate()
    app.process.wait()

    Path("archive.yaml").write_text(f"base_url: {NEW}")
    app.start()
    assert app.send("GET", f"/archives/{own}/citation.txt", token="").text.endswith(f" {NEW}{own}/\n")
    for version in (made, plain):
        assert export("text", archive=version).endswith(f" {NEW}{version}/\n")
        assert "opens only" not in app.send("GET", f"/archives/{version}/").text
    assert app(f"archives/{own}", {"published": False})["url"] == f"https://me.example/{own}/"
