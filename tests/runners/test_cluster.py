"""Workers under Temporal, and all that can go wrong around them."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from app_client import scrape_of
from crawling import archived, configure, page
from fakeweb import until
from ingesting import SETTINGS, Jail, region, table, write
from paths import ROOT
from scraping import FAST, inputs, read_json
from services import SECRET, sql

from gleanery.engine import run_status
from gleanery.server import server_snapshot
from gleanery.store import nights, requests, runs
from gleanery.workspace.folder import Workspace

DELAY, LEASE = 0.5, 6
SITES = [f"s{n}.test" for n in range(6)]
COUNTIES = {
    "a.test": "vendor",
    "b.test": "vendor",
    "c.test": "c.test",
    "d.test": "d.test",
}  # and their queues


@pytest.fixture
def join(on_postgres, temporal, cli, monkeypatch):
    """Start a worker, with a disk of its own."""
    monkeypatch.setenv("GLEANERY_LEASE", str(LEASE))

    def start():
        (disk := Path(f"machine{len(cli.started)}").resolve()).mkdir()
        with Path("workers.log").open("a") as log:
            worker = cli.start("worker", cwd=disk, env=os.environ | {"TMPDIR": str(disk)}, stderr=log)
        worker.disk = disk
        return worker

    return start


def standings(folder="output"):
    with Workspace(Path(folder)) as workspace:
        return run_status.statuses(workspace)


def said():
    return Path("workers.log").read_text()


def diagnosis(folder):
    """Describe each run, night, unfinished request and open transaction, and quote the workers' log."""
    lines = [
        f"run {one.run.id} ({one.run.job}) is {one.state} {one.run.reason or ''}, "
        f"with {one.waiting} waiting and these workers: {one.workers}"
        for one in standings(folder)
    ]
    with Workspace(Path(folder)) as workspace, workspace.store.read() as db:
        for run in runs.list_all(db):
            lines += (f"night of {one.region} is {one.state} {one.gaps}" for one in nights.of_run(db, run.id))
            lines += (
                f"{one.request.url} is {one.state}: {one.failure}" for one in requests.not_done(db, run.id)
            )
    busy = (
        "SELECT state, wait_event, (now() - xact_start)::text, left(query, 100) FROM pg_stat_activity "
        "WHERE application_name = 'gleanery' AND xact_start IS NOT NULL ORDER BY xact_start"
    )
    lines += (f"open transaction: {row}" for row in sql(os.environ["GLEANERY_STORE"], busy))
    return "\n".join([*lines, "The workers' log ends:", said()[-4000:]])


def leave(*workers):
    for worker in workers:
        os.killpg(worker.pid, signal.SIGINT)
    assert [worker.wait(60) for worker in workers] == [0] * len(workers)
    assert "Traceback" not in said(), said()


class Endless:
    """Sites and rosters in which each page leads to another, until they are told to end."""

    def __init__(self):
        self.goes_on, self.leads_on = True, {}

    def __call__(self, hit):
        number = int(hit.path[1:]) if hit.path[1:].isdigit() else 0
        if hit.path.startswith("/."):
            return ""
        onward = [f"/{number + 1}"] * self.leads_on.setdefault((hit.host, number), self.goes_on)
        if hit.host in COUNTIES:
            return table(["Id", "Name"], [number, f"Quax{number}, Ib"]) + "".join(
                f"<a href={to}>Next</a>" for to in onward
            )
        return page("ca", hit.url, [*onward, *(f"http://{site}/" for site in SITES)])


@pytest.mark.timeout(1200)
def test_a_crawl_and_an_ingest_come_through_every_fault(web, cli, join, objects, postgres, temporal):
    web.other = sites = Endless()
    # A fault can cut a request short, and a roster has only one page to go on from.
    write("project.yaml", SETTINGS.replace("attempts: 1", "attempts: 10"))
    record = "{each: {rows: Id}, person_id: {column: Id}, full_name: {column: Name}}"
    for host, queue in COUNTIES.items():
        start = f"{{url: 'http://{host}/', next: //a, record: {record}}}"
        region(
            f"rate: {60 / DELAY}\n{'queue: vendor' * (queue == 'vendor')}\npages: {{start: {start}}}", host[0]
        )
    crawl = configure("http://s0.test/", crawl_delay=DELAY, accepted_tlds=["test"], resume_crawling=True)
    for number, command in enumerate([("crawl", crawl), ("ingest", "-p", "project")]):
        submitter = cli.start(*command, "--cluster")
        until(
            lambda n=number: (
                Path("output/gleanery.json").exists() and [s.run.placed for s in standings()][n:] == [True]
            ),
            pause=0.2,
        )
        os.killpg(submitter.pid, signal.SIGINT)
        assert "goes on in the cluster" in submitter.communicate()[1]
    Path("output").rename("laptop")  # no worker has it, nor the definitions
    shutil.rmtree("project")

    def all_go_on():
        """Wait for three more requests in each queue, so that they were not merely under way."""
        since, deadline = len(web.hits), time.monotonic() + 300
        while True:
            seen = Counter(COUNTIES.get(hit.host, hit.host) for hit in web.hits[since:])
            silent = {queue: seen[queue] for queue in (*SITES, *COUNTIES.values()) if seen[queue] < 3}
            if not silent:
                return
            assert time.monotonic() < deadline, f"Too few requests in {silent}\n{diagnosis('laptop')}"
            time.sleep(0.2)

    def crew():
        return [hand for hand in standings("laptop")[0].workers if hand.buckets]

    workers = [join()]
    all_go_on()
    workers += [join(), join()]
    until(lambda: len(held := crew()) == 3 and max(hand.buckets for hand in held) <= 4, 300, 0.5)
    # Shares keep changing hands, so at any one moment a worker may hold none.
    until(lambda: len(re.findall(r"(?m)^ +1 +\S+ +\d+ +\d+$", cli("runs", "laptop").stdout)) == 3, 300)

    os.killpg((lost := workers.pop(0)).pid, signal.SIGKILL)
    shutil.rmtree(lost.disk)
    workers.append(join())
    all_go_on()

    os.killpg(workers[0].pid, signal.SIGSTOP)
    all_go_on()
    os.killpg(workers[0].pid, signal.SIGCONT)
    woken = time.monotonic()
    all_go_on()

    def stop_until_missed(service, name, how=None):
        known = len(said())
        service.stop(how)
        until(lambda: re.search(f"{name}.* is away", said()[known:]), pause=0.2)

    stop_until_missed(postgres, "postgresql://gleanery@", signal.SIGQUIT)
    postgres.start()
    all_go_on()

    # The object store is slow to start, so Temporal has its own restart meanwhile.
    stop_until_missed(objects, "s3://shelf/ours")
    objects.start()
    shares_end = time.monotonic() + LEASE  # those that are under way need no Temporal
    stop_until_missed(temporal, "Temporal")
    temporal.start()
    time.sleep(max(shares_end - time.monotonic(), 0))
    all_go_on()

    temporal.stop()
    shares_end = time.monotonic() + LEASE
    for path in temporal.folder.glob("temporal.db*"):
        path.unlink()
    temporal.start()
    time.sleep(max(shares_end - time.monotonic(), 0))
    all_go_on()

    sites.goes_on = False
    until(lambda: all(one.run.ended for one in standings("laptop")), 300, 0.5)
    assert [one.state for one in standings("laptop")] == ["done", "done"]
    leave(*workers)
    assert "Temporal is back" in said()
    assert SECRET not in said()
    assert (
        postgres.url.split(":")[2].partition("@")[0] not in said() + Path("laptop/gleanery.json").read_text()
    )

    pages = sorted(f"http://{host}/{number or ''}" for host, number in sites.leads_on if host in SITES)
    people = sorted((host[0], str(number)) for host, number in sites.leads_on if host in COUNTIES)
    assert sorted(one["url"] for one in cli.export("laptop", "--job", "crawl")) == pages
    assert (
        sorted((one["region"], one["person_id"]) for one in cli.export("laptop", "--job", "ingest")) == people
    )
    cli("verify", "laptop")
    for queue in {*SITES, *COUNTIES.values()}:
        hits = sorted((h for h in web.hits if COUNTIES.get(h.host, h.host) == queue), key=lambda h: h.start)
        early = [b.start for a, b in itertools.pairwise(hits) if b.start - a.end < DELAY]
        # One that was about to leave as its worker froze can be too soon, and make the next one so.
        assert all(abs(moment - woken) < 5 for moment in early), queue
        assert len(early) <= 2, queue

    Path("laptop").rename("output")
    cli("crawl", crawl)
    assert len(archived("output/s0.test.warc.gz")) == sum(host == "s0.test" for host, _ in sites.leads_on)


def test_each_job_is_submitted_by_a_flag_by_the_app_or_by_the_schedule(web, cli, join, app):
    worker, hour = join(), datetime.now(UTC).hour
    web["http://a.test/"] = "<h1>Moths</h1>"
    submitted = [
        cli.start(*command, "--cluster", *FAST)
        for command in ((*inputs(["http://a.test/"]), "-n"), ("archive", "http://a.test/"))
    ]
    assert [command.wait(120) for command in submitted] == [0, 0]
    assert read_json("output/1/results.json") == {"title": {"value": ["Moths"]}}
    assert (
        "cannot reach workers"
        in cli(*inputs(["http://b.test/"]), "--cluster", "--header", "X-Key: 1", status=2).stderr
    )

    # The same command with another pace reaches a worker that is at work already.
    web.other, begun = Endless(), len(web.hits)
    for delay in (0.05, 1):
        crawl = configure("http://s0.test/", crawl_delay=delay, resume_crawling=True, output_dir="corpus")
        submitter = cli.start("crawl", crawl, "--cluster")
        until(lambda: len(web.hits) > begun + 5)
        until(lambda delay=delay: min(web.gaps("s0.test")[-2:]) >= delay)
        os.killpg(submitter.pid, signal.SIGINT)
    cli("runs", "corpus", "stop", 1)

    jail = Jail(web, 2, more="start: never")
    app.start("--cluster", "--project", "project")
    assert app.run(scrape_of("http://a.test/"))["state"] == "done"
    leave(worker)

    def snapshot():
        with Workspace(Path("output")) as workspace, workspace.store.read() as db:
            return server_snapshot.read(db)

    until(snapshot, pause=0.2)
    before = snapshot()
    Jail(web, 2, more=f"start: {(hour - 2) % 24}\nstop: {(hour + 3) % 24}")
    until(lambda: snapshot() != before, pause=0.2)
    os.killpg(app.process.pid, signal.SIGKILL)
    shutil.rmtree("project")
    assert not web.paths(jail.host)
    assert standings()[-1].run.job == "scrape"  # the server hands the edit over, and opens nothing itself
    join()
    until(lambda: (last := standings()[-1]).run.job == "ingest" and last.state == "done", 300, 0.5)
    assert len(cli.export("output", "--job", "ingest")) == 2
    assert not Path("output/logs").exists()


def test_a_workflow_of_the_first_release_goes_on_and_takes_up_a_longer_lease(join, monkeypatch):
    monkeypatch.setenv("GLEANERY_LEASE", "300")
    script = [sys.executable, ROOT / "tests/support/released_workflow.py"]
    with subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as release:
        try:
            assert release.stdout.readline() == "left\n"
            join()
            assert release.stdout.readline() == "150.0\n"
        finally:
            release.kill()


def test_one_command_starts_a_cluster(web, cli, postgres, temporal, real_interpreters):
    web["http://a.test/"] = "<h1>Moths</h1>"
    folder = temporal.folder / "trial"
    started = cli.start("cluster", folder, "--workers", 1, "--port", 0, stdout=subprocess.PIPE)
    try:
        assert str(folder / "settings.sh") in started.stdout.readline()
        settings = dict(re.findall(r"export (\w+)=(.*)", (folder / "settings.sh").read_text()))
        cli(*inputs(["http://a.test/"]), *FAST, "--cluster", env=os.environ | settings)
        port = re.search(r":(\d+)/", settings["GLEANERY_STORE"])[1]
        assert f"port {port} is taken" in cli("cluster", folder, "--port", port, status=2).stderr
    finally:
        os.killpg(started.pid, signal.SIGHUP)
        started.communicate(timeout=60)
    assert started.returncode == 130
    assert not (folder / "postgres/data/postmaster.pid").exists()
