"""Runs through the API: they outlive servers, and say when something is wrong."""

import email
import email.policy
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from app_client import scrape_of
from archiving import HOME, archive
from fakeweb import in_turn, pdf, redirect, reply, until
from ingesting import Jail, ingest
from prometheus_client.parser import text_string_to_metric_families
from scraping import scrape

from gleanery import InputError
from gleanery.jobs.ingest import corrections
from gleanery.model.progress import REQUESTS
from gleanery.server import alerts
from gleanery.store import runs
from gleanery.workspace.folder import Workspace

HOOK = "http://chat.test/hook"


def attendants():
    """By their process groups, since a worker is a fork with the same arguments."""
    listed = subprocess.run(["ps", "-A", "-ww", "-o", "pgid=,args="], capture_output=True, text=True).stdout
    mark = f"server.run_process {Path('output').resolve()} "
    return {int(line.split()[0]) for line in listed.splitlines() if mark in line}


def told(web):
    """The run and the event of every alert so far."""
    web[HOOK] = "ok"
    with Workspace(Path("output")) as workspace:
        alerts.Alerter(workspace, "http://app.test", alerts.channels(HOOK, None)).tick(time.time())
    posted = (json.loads(hit.body) for hit in web.hits if hit.url == HOOK)
    return sorted((one["run"], one["event"]) for one in posted)


def test_a_run_outlives_its_server_and_its_own_process(web, app, real_interpreters):
    web.other = lambda hit: f"<h1>{hit.path}</h1>"
    urls = [f"http://a.test/{n}" for n in range(150)]
    number = app.start()("runs", scrape_of(*urls, per_minute=1200), 201)["id"]
    web.wait_for(3)
    os.killpg(app.process.pid, signal.SIGKILL)
    web.wait_for(len(web.hits) + 10)
    (own,) = attendants()
    os.killpg(own, signal.SIGKILL)
    assert len(web.hits) < len(urls)
    assert app.start().wait(number)["state"] == "done"
    rows = app.send("GET", f"/api/runs/{number}/export").text.splitlines()
    assert sorted(json.loads(row)["url"] for row in rows) == sorted(urls)
    assert app(f"runs/{number}/pause", {}, 422)["error"] == "the workspace has no unfinished run 1."
    assert "no run 9" in app("runs/9", status=404)["error"]


def test_a_command_lines_run_is_paused_and_resumed_from_the_api(web, app, cli):
    jail = Jail(web, 30, more="rate: 600")
    command = cli.start("ingest", "-p", "project")
    app.start()
    web.wait_for(3)
    assert app("runs/1/pause", {})["state"] == "paused"
    assert command.wait(60) == 1
    assert "gleanery_region_records{" not in app.send("GET", "/metrics").text
    app("runs/1/resume", {})
    assert [(one["state"], one["seen"]) for one in app.wait(1)["nights"]] == [("complete", len(jail.people))]
    assert "entity=" in app("runs/1/export?format=csv", status=422)["error"]
    assert len(app.send("GET", "/api/runs/1/export?format=csv&entity=person").text.splitlines()) == 31


def test_an_incomplete_night_is_posted_mailed_and_counted(web, app, monkeypatch):
    Jail(web, 3, name="east", host="east.test", more="start: never")
    Jail(web, 3, name="west", host="west.test", more="start: never").broken["/"] = reply("", 503)
    web[HOOK], letters = "ok", []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        mail = Controller(Mailbox(), "127.0.0.1", free.getsockname()[1], server_hostname="mail.test")
    mail.start()
    try:
        monkeypatch.setenv("GLEANERY_SMTP", f"smtp://127.0.0.1:{mail.port}")
        app.start("--project", "project", "--webhook", HOOK, "--email", "desk@paper.example")
        assert app.run({"job": "ingest"})["state"] == "incomplete"
        until(lambda: letters and web.paths("chat.test"))
    finally:
        mail.stop()
    (posted,) = (json.loads(hit.body) for hit in web.hits if hit.url == HOOK)
    assert (posted["event"], posted["url"]) == ("incomplete", f"{app.url}/runs/1")
    assert posted["details"][0].startswith("west is ")
    assert "HTTP 503" in letters[0].get_content()
    assert letters[0]["To"] == "desk@paper.example"

    families = text_string_to_metric_families(app.send("GET", "/metrics").text)
    figures = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert figures["gleanery_runs", "ingest", "incomplete"] == 1
    assert figures["gleanery_runs", "ingest", "paused"] == figures["gleanery_bytes_total", "crawl"] == 0
    assert figures["gleanery_region_records", "east"] == 3
    assert figures["gleanery_requests_total", "ingest"] == len(web.hits) - 1


def test_a_definition_that_stops_matching_is_told_once_even_if_the_webhook_is_away(web):
    web["http://a.test/"] = in_turn("<h1>Moths</h1>", "<h2>Moths</h2>")
    web[HOOK] = in_turn(reply("", 400), "ok")
    jail = Jail(web, 25)
    for _ in range(2):
        scrape(["http://a.test/"], new_run=True)
        ingest()
        jail.heading = "Offence"
    with Workspace(Path("output")) as workspace:
        servers = [
            alerts.Alerter(workspace, "http://app.test", alerts.channels(HOOK, None)) for _ in range(2)
        ]
        for later in (0, 30, 61, 4000):
            for server in servers:
                server.tick(time.time() + later)
    posted = [json.loads(hit.body) for hit in web.hits if hit.url == HOOK]
    assert sorted(Counter(one["run"] for one in posted).values()) == [1, 2]
    by_job = {one["job"]: one for one in posted}
    assert by_job["scrape"]["event"] == "stopped-matching"
    assert "is filled on 0% of pages, down from 100%" in by_job["scrape"]["details"][0]
    assert "charge" in by_job["ingest"]["details"][0]


def test_bad_options_are_refused_before_it_listens(cli, direct):
    for arguments, words in (
        (("--port", direct.port), "Choose another"),
        (("--port", 0, "--url", "http://a.test/path"), "no path"),
        (("--port", 0, "--webhook", "ftp://a.test/"), "web address"),
        (("--port", 0, "--email", "desk@paper.example"), "GLEANERY_SMTP"),
        (("--port", 0, "--project", "absent"), "absent"),
    ):
        assert words in cli("serve", "output", *arguments, status=2).stderr
    assert not Path("output").exists()


def test_accepting_a_night_does_not_tell_of_its_run_again(web):
    east = Jail(web, 6, name="east", host="east.test")
    west = Jail(web, 1, name="west", host="west.test")
    ingest()
    east.release(1, 2, 3, 4, 5)
    west.broken["/"] = reply("", 503)
    ingest()
    assert told(web) == [(2, "incomplete")]
    with Workspace(Path("output")) as workspace:
        corrections.accept(workspace, ["east"], 2)
    assert told(web) == [(2, "incomplete")]


def test_a_run_that_went_on_and_meets_the_same_error_is_told_of_again(web):
    web["http://a.test/"] = "<h1>Moths</h1>"
    scrape(["http://a.test/"])
    for requests, alerted in ((0, 1), (0, 1), (500, 2)):
        with Workspace(Path("output")) as workspace, workspace.store.write() as db:
            runs.increment(db, 1, {REQUESTS: requests})
            runs.set_state(db, 1, runs.State.PAUSED, "the disk is full")
        assert len(told(web)) == alerted


def test_a_scrape_is_compared_with_its_own_list_and_across_an_outage(web):
    web["http://a.test/"] = in_turn("<h1>Moths</h1>", reply("", 404), "<h2>Moths</h2>")
    web["http://b.test/"] = "<p>It never had a title"
    for host in "bababa":
        scrape([f"http://{host}.test/"], new_run=True)
    assert told(web) == [(4, "incomplete"), (6, "stopped-matching")]


def test_a_slow_site_in_a_suggestion_keeps_no_run_from_starting(web, app):
    started, waits = threading.Event(), []
    web["http://slow.test/"] = lambda hit: waits.append(started.wait(25)) or "<title>Slow</title>"
    app.start()
    with ThreadPoolExecutor(1) as pool:
        suggested = pool.submit(app, "specs", {"spec": "http://slow.test/"})
        until(lambda: "/" in web.paths("slow.test"))
        app("runs", scrape_of("http://a.test/"), 201)
        started.set()
    assert (waits[0], "title=Slow" in suggested.result()["spec"]) == (True, True)


def test_evidence_is_downloaded_under_its_name(web, app):
    web["http://a.test/r%C3%A9sum%C3%A9"] = pdf("Moths")
    web["http://a.test/bad"] = reply("plain", headers=["Content-Encoding: gzip"])
    urls = ["http://a.test/r%C3%A9sum%C3%A9", "http://a.test/bad"]
    scrape(urls)
    app.start()
    captures = (app(f"why?url={url}")[0]["tries"][0]["capture"] for url in urls)
    good, bad = (app.send("GET", f"/evidence/{capture}/body") for capture in captures)
    assert good.headers["Content-Disposition"].endswith("''r%C3%A9sum%C3%A9.pdf")
    assert (good.text[:5], "Moths" in good.text) == ("%PDF-", True)
    assert (bad.status, "labelled gzip" in bad.text) == (422, True)


def test_a_run_says_when_a_site_keeps_it_waiting(web, app):
    web["http://a.test/"] = reply("", 429, headers=["Retry-After: 7200"])
    app.start()("runs", scrape_of("http://a.test/"), 201)
    until(lambda: app("runs/1")["waits_for"], pause=0.1)
    assert "Its next request to a.test must wait until" in app.send("GET", "/runs/1").text
    assert app("runs/1/stop", {})["waits_for"] is None


def test_a_sites_words_mention_nobody_in_a_chat(web):
    web[HOOK] = "ok"
    alerts.channels(HOOK, None)["webhook"]({"text": "<!here> & @channel, me@a.test, http://a.test/@me"})
    assert json.loads(web.hits[0].body) == {
        "text": "&lt;!here&gt; &amp; @\u200bchannel, me@a.test, http://a.test/@me"
    }


@pytest.mark.parametrize("rest", ["me:hunter/2@mail.test", "me:25#hunter@mail.test", "mail.test:hunter"])
def test_a_mail_server_that_cannot_work_is_refused_and_not_shown(monkeypatch, rest):
    monkeypatch.setenv("GLEANERY_SMTP", f"smtp://{rest}")
    with pytest.raises(InputError, match="%2F") as refused:
        alerts.channels(None, "desk@paper.example")
    assert "hunter" not in str(refused.value)
    monkeypatch.setenv("GLEANERY_SMTP", "smtps://me:hunter%2F2@[::1]:465")
    assert list(alerts.channels(None, "desk@paper.example")) == ["email"]


def test_the_api_answers_as_it_is_described(web, app):
    web[HOME] = "<h1>Tool</h1>"
    scrape([HOME])
    described = app.start()("openapi.json")
    for methods in described["paths"].values():
        for one in methods.values():
            assert {status for status in one["responses"] if status[0] != "2"} == {"4XX", "5XX"}
    replies = described["paths"]["/api/runs/{run}/export"]["get"]["responses"]
    name = replies["4XX"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    assert (
        app("runs/1/export?format=x", status=422).keys()
        == described["components"]["schemas"][name]["properties"].keys()
    )
    sent = [
        app.send("GET", f"/api/runs/1/export?format={form}").headers
        for form in ("jsonl", "csv", "xlsx", "parquet")
    ]
    assert [one.get_content_type() for one in sent] == list(replies["200"]["content"])
    assert app.send("DELETE", "/api/why").headers["Allow"] == "GET"
    assert "either same_as or new" in app("reviews/1", {}, 422)["error"]


def test_mementos_keep_their_status_and_link_to_the_servers_own_address(web, app):
    web[HOME], web[f"{HOME}new"] = redirect("/new", status=308), "<h1>Tool</h1>"
    archive(f"{HOME}\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    app.start("--port", port, "--url", "https://shelf.example").url = f"http://127.0.0.1:{port}"
    near = app.send("GET", f"/web/2020/{HOME}")
    assert f'<{HOME}>; rel="original"' in near.headers["Link"]
    assert "Memento-Datetime" not in near.headers
    assert app.send("GET", near.headers["Location"]).status == 308
    gate = app.send("GET", f"/timegate/{HOME}")
    assert gate.headers["Location"] == f"https://shelf.example{near.headers['Location']}"
    assert "127.0.0.1" not in app.send("GET", f"/timemap/link/{HOME}").text
