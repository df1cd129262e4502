"""`env()` and password fields, from a definition to the site and to the workspace's files."""

import base64
import gzip
import json
import re
from html import escape
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from fakeweb import redirect, reply, until
from ingesting import URL, ingest, night, pick, region, sent
from scraping import records, validate

from gleanery import InputError
from gleanery.jobs.ingest import startup
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.submission import ServerConfig
from gleanery.model.capture import Capture, Head
from gleanery.model.settings import Settings
from gleanery.server import submissions
from gleanery.store import requests, runs
from gleanery.workspace.folder import Workspace

PASSWORD, KEY = "quince 7&é/harrow", "medlar+42/key"
FORM = "<form method=post action=/in {}><input name=user><input type=password name=pw {}></form>"
SIGN_IN = """
pages:
  start:
    url: http://jail.test/
    follow: {list: {click: //form, fill: {%s}}}
  list:
    %s
    next: //a
    record: {person_id: {label: ID}, full_name: {label: Name}}
"""


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    monkeypatch.setenv("API_KEY", KEY)


def stored():
    """Every file of the workspace, unpacked, with the bodies of its requests."""
    files = [path for path in Path("output").rglob("*") if path.is_file()]
    data = b"".join((gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in files)
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        entries = [requests.get(db, number) for number in range(1, 30)]
    return data + b"".join(entry.request.body for entry in entries if entry)


def load(text):
    return startup.load(Project(Path(), {"regions/a.yaml": f"schema: jail\n{text}"}), ["a"])[0]


def read(one, page):
    first = navigation.first_request(one, 0)
    return IngestHandler({"a": one})(first, Capture(first.url, Head.of_type("text/html"), content=page), {})


def test_a_visit_with_secrets_works_and_stores_none(web, cli, monkeypatch):
    state = base64.b64encode(f"\x01{PASSWORD}\x02".encode()).decode()
    first = f"<p>ID: 1</p><p>Name: ROE, {escape(KEY)}</p><!-- {state} -->"
    first += f"<a href='/two?key={quote_plus(KEY)}&q=[redacted-SITE_PASSWORD]'>"
    web[URL] = FORM.format("", "")
    web[f"{URL}in"] = redirect(f"/one?key={quote_plus(KEY)}", f"Set-Cookie: pw={quote(PASSWORD, safe='')}")
    web[f"{URL}one?key={quote_plus(KEY)}"] = reply(
        gzip.compress(first.encode()), headers=["Content-Encoding: gzip"]
    )
    web.other = lambda hit: (
        redirect(f"http://cdn.test/?key={KEY}") if hit.host == "jail.test" else "<p>ID: 2</p>"
    )
    region(SIGN_IN % ("user: desk, pw: \"{env('SITE_PASSWORD')}\"", "headers: {X-Key: \"{env('API_KEY')}\"}"))
    _, people = night()

    assert pick(people, "person_id", "full_name") == [("1", None), ("2", None)]
    _, signed_in, one, two, elsewhere = (hit for hit in web.hits if hit.path != "/robots.txt")
    assert sent(signed_in) == {"user": "desk", "pw": PASSWORD}
    assert (one.headers["x-key"], one.headers["cookie"]) == (KEY, f"pw={quote(PASSWORD, safe='')}")
    assert (sent(two), two.headers["referer"]) == ({"key": KEY, "q": "[redacted-SITE_PASSWORD]"}, one.url)
    assert not re.search(b"(?i)x-key|medlar|quince", elsewhere.head)
    assert not re.search(f"quince|medlar|{state[4:12]}".encode(), stored())
    archived = b"".join(json.dumps(fields).encode() + block for fields, block in records())
    assert b"pw=%5Bredacted-SITE_PASSWORD%5D" in archived
    assert not re.search(rb"redacted-\w+\.", archived + b"".join(hit.head + hit.body for hit in web.hits))
    validate()
    cli("verify", "output")
    assert "200" in cli("why", "output", f"{URL}one?key=%5Bredacted-API_KEY%5D").stdout

    monkeypatch.delenv("SITE_PASSWORD")
    monkeypatch.setenv("API_KEY", "")
    assert "2 records, the same as run 1" in cli("test", "-p", "project").stdout
    cli("redo", "-p", "project")
    tried = cli("try", "county", "-p", "project", "-o", "output", "--offline", status=1)
    assert "holds the secret API_KEY" in tried.stdout + tried.stderr
    web.hits.clear()
    said = cli("check", "project", status=2).stderr
    assert "county.yaml, line 4: pw needs the environment variable SITE_PASSWORD, which is not set" in said
    with pytest.raises(InputError, match=r"line 6: X-Key needs the .* API_KEY, which is empty"):
        ingest()
    assert not web.hits


@pytest.mark.parametrize(
    ("fill", "attributes", "visits"),
    [("pw: \"{env('SITE_PASSWORD')}\"", "", 1), ("user: desk", f"value='{escape(PASSWORD)}'", 2)],
    ids=["from the environment", "from the page"],
)
def test_a_killed_run_signs_in_when_it_is_resumed(web, cli, fill, attributes, visits):
    web[URL] = FORM.format("enctype=multipart/form-data", attributes)
    web[f"{URL}in"] = lambda hit: web.closing.wait(60) and ""
    region(SIGN_IN % (fill, ""))
    process = cli.start("ingest", "-p", "project")
    until(lambda: "/in" in web.paths())
    process.kill()
    process.communicate()
    web[f"{URL}in"] = lambda hit: f"<p>ID: 7</p>{PASSWORD}" * (f"\r\n{PASSWORD}\r\n".encode() in hit.body)
    assert pick(night()[1], "person_id") == ["7"]
    assert web.paths().count("/") == visits
    assert b"quince" not in stored()
    assert "1 record, the same as run 1" in cli("test", "-p", "project").stdout


def test_a_password_in_a_definition_is_stored_only_there(web, caplog):
    web[URL] = FORM.format("", "")
    web[f"{URL}in"] = lambda hit: f"<p>ID: 7</p>{hit.body.decode()}" * (sent(hit)["pw"] == "damson-9-x")
    region(SIGN_IN % ("pw: 'damson-{$n9}'", "") + "vars: {n9: 9-x}")
    assert pick(night()[1], "person_id") == ["7"]
    assert b"damson-9-x" not in stored()
    assert "county.yaml, line 4: pw looks like a password" in caplog.text


def test_forms_that_differ_only_in_a_password_are_all_sent():
    one = load(SIGN_IN.replace("click:", "each: //li, click:") % ("pw: '{.}'", ""))
    first, second = read(one, b"<li>1111<li>2222" + FORM.format("", "").encode()).requests
    assert first.key(1) != second.key(1)
    assert b"1111" not in first.body


def test_a_record_is_not_made_of_a_redacted_password_field():
    one = load(SIGN_IN % ("pw: CR-2026-17", ""))
    (request,) = read(one, FORM.format("", "").encode()).requests
    page = Capture(request.url, Head.of_type("text/html"), content=b"<p>ID: [redacted-password-field]</p>")
    assert "sent in a password field" in IngestHandler({"a": one})(request, page, {}).failure.reason


def test_a_password_field_of_a_released_workspace_is_found_again():
    (request,) = read(load(SIGN_IN % ("pw: guest", "")), FORM.format("", "").encode()).requests
    clear = request.unredacted.request
    assert (clear.body, clear.tag.count(" ")) == (b"user=&pw=guest", 2)
    with Workspace(Path("output"), create=True) as workspace, workspace.store.write() as db:
        number = runs.create(db, "ingest", "a", Settings(), {}, None)
        requests.add(db, [requests.to_row(number, clear)])
        assert requests.find(db, number, request).request.body == clear.body


def test_a_page_cannot_choose_the_site_that_gets_a_secret():
    page = b"<form method=post action=https://login.test/><input name=pw></form>"
    refused = read(load(SIGN_IN % ("pw: \"{env('SITE_PASSWORD')}\"", "")), page)
    assert (
        "write env('SITE_PASSWORD', 'https://login.test') (regions/a.yaml, line 6)" in refused.failure.reason
    )
    (allowed,) = read(load(SIGN_IN % ("pw: \"{env('SITE_PASSWORD', 'login.test')}\"", "")), page).requests
    assert pick([grant._asdict() for grant in allowed.grants], "origin") == ["https://login.test"]
    (bare,) = read(load(SIGN_IN % ("pw: a", "headers: {X-Key: \"{env('API_KEY')}\"}")), page).requests
    assert bare.grants == ()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("record: {person_id: \"env('A')\"}", "could end up in a record"),
        ("record: {person_id: {value: \"{env('A')}\"}}", "could end up in a record"),
        ("let: {a: \"ENV ('A')\"}", "could end up in a record"),
        ("query: {a: \"{substring(env('A'), 1, 1)}\"}", "alone in braces"),
        ("query: {a: '{env(//p)}'}", "alone in braces"),
        ("query: {a: \"{env('pa55-word')}\"}", "the name of an environment variable"),
        ("url: \"{env('A')}\"", "only in the path or the query"),
        ("url: \"http://me:{env('A')}@a.test/\"", "only in the path or the query"),
    ],
)
def test_env_is_refused_outside_a_request(keys, message):
    page = {"url": "http://a.test/", "record": "{person_id: //p}"} | dict([keys.split(": ", 1)])
    with pytest.raises(InputError, match=message) as caught:
        load("pages:\n  start:\n" + "".join(f"    {key}: {value}\n" for key, value in page.items()))
    assert "regions/a.yaml, line " in str(caught.value)


def test_env_is_refused_in_a_variable():
    with pytest.raises(InputError, match=r"key uses env\(\), but a variable could end up in a record"):
        load(SIGN_IN % ("pw: '{$key}'", "") + "vars: {key: \"{env('A')}\"}")


@pytest.mark.parametrize("call", ["env('API_KEY')", " ENV ( 'API_KEY' ) ", "\\x65nv('API_KEY', 'b.test')"])
def test_only_the_servers_own_project_may_use_env(call, monkeypatch):
    text = SIGN_IN % (f'pw: "{{{call}}}"', "")
    region(text)
    policy = ServerConfig(Path("output"), "http://server.test", Path("project"), contact="desk@paper.example")
    with Workspace(policy.folder, create=True):
        submissions.check(policy, Ingest(job="ingest"))
    monkeypatch.delenv("API_KEY")  # the answer must not tell whether it is set
    pasted = Ingest(job="ingest", regions=["mine"], definition=f"schema: jail{text}")
    with pytest.raises(
        InputError, match=r"line 5: pw uses env\(\), which only a project on the server's disk"
    ):
        submissions.check(policy, pasted)
