"""Deposits at Zenodo and at its sandbox."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from archive_services import SANDBOX, URLS, ZENODO, CdxServer, ZenodoServer
from archiving import HOME, archive
from fakeweb import in_turn, reply
from paths import RELEASED

from gleanery.jobs.archive.version_store import VersionStore
from gleanery.workspace.folder import Workspace

SPEC = f"title=Tool\ncreator=Lum, Ob\n{HOME}"
DOI, TEST_DOI = "https://doi.org/10.5281/zenodo.9", "https://doi.org/10.5072/zenodo.9"
BASE = "https://me.example/a/"


@pytest.fixture(autouse=True)
def zenodo(monkeypatch, web):
    monkeypatch.setenv("GLEANERY_ZENODO_TOKEN", "hush")
    web[HOME] = "Fair"
    ZenodoServer(web, SANDBOX)
    return ZenodoServer(web)


def deposit(spec=SPEC, **options):
    return archive(spec, **URLS | {"persistence_provider": "zenodo"} | options)


def test_there_is_one_doi_though_its_answer_is_lost(web, cli, zenodo):
    create = web.routes[url := f"{ZENODO}/api/deposit/depositions"]
    limited = in_turn(reply("", 429, headers=["Retry-After: 0.1"]), None)
    web[url], zenodo.loses_answer = lambda hit: limited(hit) or create(hit), True
    report = deposit()
    assert (report.ok, "gleanery deposit" in report.problems[0]) == (False, True)
    again = deposit()
    assert (again.id, again.url) == (report.id, DOI)
    Path("z.yaml").write_text(f"zenodo_url: {ZENODO}\nservice_delay: 0")
    assert cli("deposit", "output", "--zenodo", "-c", "z.yaml").stdout == f"{DOI}\n"
    assert sum(path.endswith("/publish") for path in web.paths()) == 1
    assert "doi = {10.5281/zenodo.9}" in cli("export", "output", "-f", "bibtex").stdout


def test_a_test_doi_is_never_cited_and_a_real_one_stays(caplog):
    tried = deposit(base_url=BASE, zenodo_url=SANDBOX)
    assert (tried.ok, tried.url) == (True, f"{BASE}{tried.id}/")
    assert "10.5072/zenodo.9 is a test DOI" in caplog.text
    assert f"{SANDBOX}/records/9" in caplog.text
    assert archive(tried.spec, base_url="https://new.example").url == f"https://new.example/{tried.id}/"
    assert deposit(tried.spec).url == DOI
    assert archive(tried.spec, base_url=BASE, persistence_provider=lambda *_: "http://kept.test/").url == DOI


def test_the_sandbox_does_not_replace_a_real_doi():
    assert deposit(deposit().spec, zenodo_url=SANDBOX).url == DOI


def test_the_record_has_the_names_and_the_days_of_the_captures(web, zenodo):
    today = archive(SPEC).spec.resources[0].meta[1]
    today = f"{today[:4]}-{today[4:6]}-{today[6:8]}"
    web.other = index = CdxServer()
    index.add("http://old.test/?a&b", "20090203040506")
    names = "King, Jr., Martin; Ada Lovelace; Ludwig van Beethoven; {Salt, Pepper}; Plato; 山田 太郎"
    assert deposit(f"@2017\nauthor={names}\n{HOME}\nhttp://old.test/?a&b", wayback=True).url == DOI
    metadata = zenodo.records[9]["metadata"]
    assert metadata["publication_date"] == today
    assert metadata["dates"] == [{"type": "Collected", "start": "2009-02-03", "end": today}]
    assert f"captured from 2009-02-03 to {today}." in metadata["description"]
    assert "?a&amp;b (captured at 2009-02-03T04:05:06Z, and kept not in this file" in metadata["description"]
    assert zenodo.records[9]["people"] == [
        ["King Jr.", "Martin"],
        ["Lovelace", "Ada"],
        ["van Beethoven", "Ludwig"],
        ["Salt Pepper"],
        ["Plato"],
        ["山田", "太郎"],
    ]


@pytest.mark.parametrize(
    ("deposits", "has_options", "cited"),
    [
        ([DOI, TEST_DOI], True, DOI),
        ([DOI, "https://kept.example/1"], True, DOI),
        (["https://kept.example/1", TEST_DOI], True, "https://kept.example/1"),
        ([TEST_DOI], True, BASE + "{}/"),
        ([TEST_DOI], False, "http://127.0.0.1:8080/archives/{}/"),
    ],
)
def test_a_released_workspace_gets_back_the_address_that_a_deposit_replaced(
    deposits, has_options, cited, monkeypatch
):
    monkeypatch.delenv("GLEANERY_STORE", raising=False)  # the released workspace is in SQLite
    with tarfile.open(RELEASED / "format-1.tar.xz") as packed:
        packed.extractall(filter="data")
    links = {"url": deposits[-1], "views": {}, "owed": ""} | {f"provider {url}": url for url in deposits}
    with closing(sqlite3.connect("archive/gleanery.sqlite")) as db, db:
        config = json.loads(db.execute("SELECT config FROM runs").fetchone()[0])
        config["options"]["values"]["base_url"] = BASE
        config["options"] = config["options"] if has_options else None
        db.execute("UPDATE runs SET config = ?", [json.dumps(config)])
        db.execute("UPDATE archives SET links = ?", [json.dumps(links)])
    with Workspace(Path("archive")) as workspace:
        (entry,) = (versions := VersionStore(workspace)).entries()
        spec = versions.version(entry.id).spec
    assert entry.links["url"] == cited.format(entry.id)
    moved = archive(spec, output="archive", base_url="https://new.example").url
    assert moved == (f"https://new.example/{entry.id}/" if deposits == [TEST_DOI] else cited)
