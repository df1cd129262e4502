"""An erasure that is interrupted or held up, and the search for names that are known only by their hashes."""

import base64
import functools
import gzip
import html
import itertools
import json
import multiprocessing
import os
import random
import re
import shlex
import sys
import time
import unicodedata
import zlib
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote_plus

import pytest
import typer
from fakeweb import reply
from ingesting import URL, Jail, people, pick, start, table

from gleanery.cli import terminal
from gleanery.cli.erase import erase as erase_command
from gleanery.jobs.ingest.records import erasure, name_search
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.model.errors import InputError
from gleanery.store import erasures, nights, records, sqlite, tables, tombstones
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

FOLDER = Path("output")
ROWS = "record: {each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}}"


@pytest.fixture
def jail(web):
    """Two nights of three people, of whom the second is to be erased."""
    jail = Jail(web, 3)
    jail.people[2]["Name"] = "Quaxley, Ibrin"
    people()
    jail.ids = pick(people(), "id")
    return jail


@pytest.fixture
def erase(monkeypatch):
    """The command, in this process. It returns what it said last, and whether it succeeded."""

    def run(*arguments):
        said = []
        monkeypatch.setattr(terminal, "say", lambda _, text: said.append(text))
        try:
            erase_command(FOLDER, list(arguments))
        except typer.Exit as stop:
            return stop.exit_code, " ".join(said)
        return 0, " ".join(said)

    return run


def problems():
    with Workspace(FOLDER) as workspace:
        return verify(workspace).problems


def holds(word):
    """Whether any file of the workspace has the word, or any page's drafts."""
    with Workspace(FOLDER) as workspace, workspace.store.read() as db:
        drafts = [zlib.decompress(row.data) for row in db.execute(tables.output.items.select())]
    files = [path for path in FOLDER.rglob("*") if path.is_file()]
    contents = [gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files]
    return word.lower().encode() in b"".join(drafts + contents).lower()


def die_at(owner, name, call, work):
    """Do the work in a process that ends without any clean-up at the nth call of a function."""

    def doomed():
        calls, real = itertools.count(1), getattr(owner, name)
        setattr(owner, name, lambda *a, **k: os._exit(9) if next(calls) == call else real(*a, **k))
        work()

    (process := multiprocessing.get_context("fork").Process(target=doomed)).start()
    process.join()
    assert process.exitcode == 9


def as_format_1_left_it():
    """Drop all that the first release did not store about an erasure."""
    with Workspace(FOLDER) as workspace, workspace.store.write() as db:
        db.execute(tables.output.facts.delete().where(tables.output.facts.c.name.startswith("erasure")))
        erased = records.by_id(db, records.ids(db, "county", records.State.ERASED)).values()
        records.save(db, [record._replace(data={"traces": record.data["traces"]}) for record in erased])


def test_an_erasure_that_dies_at_every_step_is_reported_until_it_is_finished(either_store, jail, erase):
    arguments = "full_name=ibrin quaxley", "booking_id=B3", jail.ids[2]
    with Workspace(FOLDER) as workspace:
        store = type(workspace.store)
    for step, left in (
        ((erasure, "NightSearch", 1), "has yet to cover 2 nights of county"),
        ((erasure, "NightSearch", 2), "has yet to cover 1 night of county"),
        ((tombstones, "move", 1), "still holds erased pages"),
        (
            (Workspace, "retire_worker", 2),
            "is yet to be deleted",
        ),  # the first call clears up after the last death
        ((store, "shred", 1), "may hold old copies"),
    ):
        die_at(*step, lambda: erase(*arguments))
        *found, advice = problems()
        assert left in " ".join(found)
        assert advice.endswith(f"Finish it with: gleanery erase output {' '.join(sorted(jail.ids[1:]))}")
    with pytest.raises(InputError, match=r"no such record.* Finish it with: gleanery erase output"):
        erase("full_name=Nobody, Atall")

    status, said = erase(*arguments)
    assert (status, said.partition(".")[0]) == (0, f"Finished erasing {jail.ids[1]}, {jail.ids[2]}")
    assert (problems(), holds("Quaxley"), holds("B3<"), holds("Braclo")) == ([], False, False, True)
    assert erase(*arguments)[1].startswith("Already erased")
    with pytest.raises(InputError, match="no such record"):
        erase("booking_id=B4")


@pytest.mark.parametrize(
    ("step", "argument"),
    [
        ((erasure, "NightSearch", 1), "person_id=002"),
        ((Workspace, "retire_worker", 1), "full_name=QUAXLEY, Ibrin"),
    ],
)
def test_what_the_first_release_left_half_erased_is_reported_and_finished(web, erase, step, argument):
    web[URL] = table(["Id", "Name"], ["001", "Lum, Ob"], ["002", "Quaxley, Ibrin"])
    start(ROWS)
    goes = people()[1]["id"]
    die_at(*step, lambda: erase(argument))
    as_format_1_left_it()
    assert holds("Quaxley")
    assert problems()[-1].endswith(f"gleanery erase output {goes}")
    with pytest.raises(InputError, match="no such record"):
        erase("person_id=003")
    assert erase(argument)[1].startswith(f"Finished erasing {goes}")
    assert (problems(), holds("Quaxley")) == ([], False)


def test_the_command_that_verify_names_finishes_the_erasure(jail, erase, cli):
    die_at(tombstones, "mark", 1, lambda: erase("person_id=002"))
    command = re.search("with: gleanery (.*)", cli("verify", "output", status=1).stdout)[1]
    assert f"Finished erasing {jail.ids[1]} and 4 more captures." in cli(*shlex.split(command)).stderr
    assert problems() == []


@pytest.mark.usefixtures("either_store")
def test_the_next_ingest_finishes_an_erasure_and_a_repeat_spares_a_namesake(jail, erase):
    die_at(erasure, "NightSearch", 1, lambda: erase("full_name=Quaxley, Ibrin"))
    people()
    assert (problems(), holds("Quaxley")) == ([], False)
    jail.admit(4)
    jail.people[4]["Name"] = "Quaxley, Ibrin"
    namesake = people()[-1]["id"]
    with pytest.raises(InputError, match=f"{jail.ids[1]} was erased by that full_name, and now {namesake}"):
        erase("full_name=Quaxley, Ibrin")
    jail.admit(5)
    jail.people[5]["Name"] = "Quaxley, Ibrin"
    people()
    with pytest.raises(InputError, match="2 records have that full_name"):
        erase("full_name=Quaxley, Ibrin")


@pytest.mark.usefixtures("either_store")
def test_a_segment_that_was_missing_is_searched_once_it_is_back(web, erase, caplog):
    start(ROWS)
    web[URL] = reply(table(["Id", "Name"], [1, "Lum, Ob"]) + "<p>Visitor: Ibrin Quaxley")
    people()
    (first,) = (FOLDER / "warc").iterdir()
    web[URL] = table(["Id", "Name"], [1, "Lum, Ob"], [2, "Quaxley, Ibrin"])
    people()
    first.rename("away")
    status, said = erase("person_id=2")
    assert (status, "Erased" in said, "is unfinished" in said) == (1, False, True)
    assert f"{first}: is missing, so it was not searched" in caplog.text
    Path("away").rename(first)
    assert problems()[0] == f"{first}: was missing, and is yet to be searched."
    people()
    assert (problems(), holds("Quaxley")) == ([], False)


@pytest.mark.usefixtures("either_store")
def test_an_erasure_is_unfinished_while_something_else_keeps_the_pages(web, erase, caplog, monkeypatch):
    web[URL] = table(["Id", "Name"], [1, "Lum, Ob"], [2, "Quaxley, Ibrin"])
    start(ROWS)
    people()

    def is_held_up(cause):
        caplog.clear()
        return erase("person_id=2")[0] == 1 and cause in caplog.text and cause in problems()[0]

    with Workspace(FOLDER) as workspace:
        writer = "job-" + next((FOLDER / "warc").iterdir()).name.split("-")[1]
        with workspace.locked_file(writer):
            with workspace.store.write() as db:
                workspace.register_worker(db, writer, 0, time.time() + 600)
                db.execute(tables.output.segments.update().values(writer=writer))
            assert is_held_up("is still being written by a job")
        (workspace.scratch / writer).touch()  # a job that is killed leaves its file, with no lock on it
        with workspace.store.write() as db:
            db.execute(tables.ingest.nights.update().values(state=nights.State.RUNNING))
        assert is_held_up("run 1 is unfinished")
        with workspace.store.write() as db:
            db.execute(tables.ingest.nights.update().values(state=nights.State.COMPLETE))
        if not workspace.is_postgres:  # a reader keeps SQLite from emptying its log
            monkeypatch.setattr(sqlite, "LOCK_WAIT", 0)
            with workspace.store.read() as db:
                assert erasures.nights_to_search(db)
                assert is_held_up("may hold old copies")
    assert (erase("person_id=2")[0], problems(), holds("Quaxley")) == (0, [], False)


@pytest.mark.parametrize(
    ("encoding", "label"), [("windows-1251", "windows-1251"), ("utf-16", None), ("utf-8", "iso-8859-1")]
)
def test_a_name_is_found_in_a_page_of_another_encoding(web, erase, encoding, label):
    web[URL] = (
        table(["Id", "Name"], [1, "Lum, Ob"], [2, "&#1046;&#1091;&#1082;, Ian"]) + "<a href=/2>Next</a>"
    )
    page = f"<meta charset={label}>" * bool(label) + table(["Id", "Name"], [3, "Zed, Tu"]) + "<p>Ian ЖУК"
    web[f"{URL}2"] = reply(page.encode(encoding), kind="text/html")
    start(f"next: //a\n{ROWS}")
    people()
    assert " and 2 captures." in erase("person_id=2")[1]


# The search, against a plain and slow statement of what it must find. Stored traces were made by this.

HASHER = Hasher(b"key")
NAMES = [
    "Quaxley, Ibrin",
    "Núñez-O'Hara, José María",
    "Weiß, Jürgen",
    "İşık, Ǆemal",
    "Жуков, Пётр",
    "Παππάς, Ἰωσήφ",
    "Nguyễn Thị Ái",
    "محمد بن علي",
    "शर्मा, प्रिया",
    "김 민준",
    "山田太郎",
    "Ｌｉ, ﬁon 3½",
]
GAPS = [
    *" ,+_-<>&%\\\0\xa0\u0301\u200b\ufffd\ud800™é",
    *"</b><td> <br/> &nbsp; &amp; &lt;i&gt; %20 %2C+ %3Cb%3E %C3 %2f".split(),
    *"\\n \\u0020 \\ud83d &#x20 &last= ?a.b=".split(),
    *('", "given name": "', '","é":"', '<a title="x">', "<a <b>", " and ", "\r\n"),
]


def plain_words(text):
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", bare.casefold())


def plainly_occurs(name, text):
    text = re.sub(r"\\u([0-9a-fA-F]{4})|\\[nrt]", lambda m: chr(int(m[1], 16)) if m[1] else " ", text)
    text = html.unescape(text)
    readings = [plain := unquote_plus(text), re.sub(r'<[^<>]*>|"[\w -]+"\s*:|[?&][\w$%.]+=', " ", plain)]
    for run in re.findall("[A-Za-z0-9+/]{40,}", re.sub("(?i)%2[bf]", lambda m: unquote_plus(m[0]), text)):
        readings.append(base64.b64decode(run + "A" * (-len(run) % 4)).decode(errors="replace"))
    wanted = sorted(plain_words(name))
    return any(
        sorted(words[at : at + len(wanted)]) == wanted
        for words in map(plain_words, readings)
        for at in range(len(words))
    )


def disguise(chance, name):
    """Return a text with the name in some form, or with something that is nearly the name."""

    def in_base64(text):
        data = chance.randbytes(chance.randrange(30)) + b"\5" + text.encode(errors="replace") + b"\0" * 12
        return f'value="{base64.b64encode(data).decode()}"'

    spellings = [str, str.upper, str.casefold, lambda word: unicodedata.normalize("NFD", word)]
    spellings += [lambda word: " ".join(plain_words(word))] * 2 + [lambda word: word[chance.random() < 0.5 :]]
    codings = [str, str, html.escape, json.dumps, in_base64]
    codings += [
        lambda text: quote(text, safe="", errors="replace"),
        lambda text: quote_plus(text, encoding=chance.choice(["utf-8", "latin-1"]), errors="replace"),
        lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    ]
    words = chance.sample(own := name.replace(",", "").split(), len(own))
    text = chance.choice(GAPS) + "".join(
        chance.choice(spellings)(word) + chance.choice(GAPS) for word in words
    )
    for coding in chance.choices(codings, k=chance.randrange(3)):
        text = chance.choice(GAPS) + coding(text) + chance.choice(GAPS)
    return text


def test_the_search_finds_exactly_what_its_plain_statement_finds():
    @functools.cache  # since a search remembers what it has read
    def search(sought, known):
        return name_search.NameSearch(name_search.of_names(sought, HASHER), HASHER, known)

    chance, found = random.Random(1), 0
    for _ in range(2000):
        sought = tuple(chance.sample(NAMES, 2))
        text = disguise(chance, sought[0])
        expected = any(plainly_occurs(name, text) for name in sought)
        for known in ((), sought[1:], sought):
            assert search(sought, known).finds(text) == expected, (sought, known, text)
        found += expected
    assert 600 < found < 1400


def test_traces_are_those_that_are_already_stored():
    letters = "".join(map(chr, range(0, sys.maxunicode, 211)))
    for name in (*NAMES, letters):
        words = plain_words(name)
        hint = sum(zlib.crc32(word.encode()) for word in words) % 1024
        stored = name_search.NameHash(len(words), hint, HASHER.number(f"name {' '.join(sorted(words))}"))
        assert name_search.of_names([name], HASHER) == {stored}
        assert name_search.NameSearch([stored], HASHER).finds(" ".join(["by", *words]))
