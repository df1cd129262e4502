"""A run's manners, and its life from start to stop."""

import itertools
import os
import random
import signal
import time
from datetime import timedelta

from fakeweb import Web, text
from ingesting import URL, Jail, ingest, night, people, pick, write
from scraping import validate

RUN = ("ingest", "-p", "project", "-o", "output")


def test_a_vendors_regions_share_one_limit_and_say_who_asks(web):
    for name, more in (("a", "queue: Acme\nrate: 1200"), ("b", "queue: acme"), ("c", "")):
        Jail(web, 4, name=name, host=f"{name}.test", more=more)
    assert ingest().ok
    shared = [hit for hit in web.hits if hit.host != "c.test"]
    assert min(after.start - before.end for before, after in itertools.pairwise(shared)) >= 0.05
    assert all("(+mailto:desk@paper.example)" in hit.headers["user-agent"] for hit in web.hits)


def test_the_default_is_five_requests_a_minute_and_a_deadline_ends_the_run(web):
    write("project.yaml", "contact: desk@paper.example\nschema: jail\nlocale: en-US\n")
    Jail(web)
    found, _ = night("incomplete", deadline=timedelta(seconds=4))
    assert (found.reasons, web.paths()) == (("missed 1 start page: the deadline passed",), [])


def test_robots_txt_is_obeyed(web):
    Jail(web, 3)
    web[f"{URL}robots.txt"] = text("User-agent: *\nDisallow: /person/2")
    assert "robots.txt" in night("incomplete")[0].reasons[0]
    assert "/person/2" not in web.paths()


def test_changed_terms_and_robots_txt_are_reported(web):
    Jail(web, 1, more=f"terms: {{url: {URL}terms, reviewed: 2020-01-31}}")
    web[f"{URL}terms"], web[f"{URL}robots.txt"] = "<p>Be kind.<footer>Monday</footer>", text("# old")
    people()
    web[f"{URL}terms"], web[f"{URL}robots.txt"] = "<p>Be  kind.<footer>Tuesday</footer>", text("# new")
    people()
    web[f"{URL}terms"], web[f"{URL}robots.txt"] = "<p>No robots.", text("User-agent: *\nDisallow: /x")
    for _ in range(2):  # until they are reviewed
        assert [said.split()[0] for said in night()[0].warnings] == [f"{URL}robots.txt", f"{URL}terms"]
    Jail(web, 1, more=f"terms: {{url: {URL}terms, reviewed: 2099-01-31}}")
    people()


def test_a_region_has_its_own_proxy(web, monkeypatch):
    with Web() as other:
        monkeypatch.setenv("WEST_PROXY", other.url.replace("//", "//me:hush@"))
        Jail(web, 1, name="east", host="east.test")
        Jail(other, 1, name="west", host="west.test", more="proxy: $WEST_PROXY")
        assert ingest().ok
    assert [{hit.host for hit in one.hits} for one in (web, other)] == [{"east.test"}, {"west.test"}]
    assert not any(b"hush" in path.read_bytes() for path in ingest("east").output.glob("*.sqlite*"))


def test_pause_resume_and_stop(web, cli):
    Jail(web, 60, more="rate: 120")
    process = cli.start(*RUN)
    web.wait_for(4)
    assert "being ingested by run 1" in cli(*RUN, "county", status=2).stderr
    cli("runs", "output", "pause")
    assert (process.wait(), cli.export()) == (1, [])
    process, before = cli.start("runs", "output", "resume"), len(web.hits)
    web.wait_for(before + 2)
    cli("runs", "output", "stop")
    assert process.wait() == 1
    assert "the run was stopped" in process.stderr.read()
    assert len(set(web.paths())) == len(web.paths())
    assert 0 < len(cli.export()) < 60
    Jail(web, 60)
    found, records = night()
    assert (found.run, len(records)) == (2, 60)


def test_sigkill_at_any_moment_loses_and_doubles_nothing(web, cli):
    jails = [Jail(web, 30, name=f"r{n}", host=f"r{n}.test", more=f"rate: {600 * 2**n}") for n in range(3)]
    chance = random.Random(4)
    for _ in range(4):
        process, before = cli.start(*RUN), len(web.hits)
        web.wait_for(before + chance.randrange(1, 4))
        time.sleep(chance.uniform(0, 0.4))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    report = ingest()
    assert (report.run, report.ok) == (1, True)
    expected = [(f"r{n}", f"{number:03}") for n, jail in enumerate(jails) for number in jail.people]
    assert sorted(pick(report.records(), "region", "person_id")) == expected
    cli("verify", "output")
    validate()
