"""Nothing is lost or doubled, however a command ends."""

import os
import random
import resource
import signal
import time
from collections import Counter
from pathlib import Path

from fakeweb import pdf, reply, until
from scraping import FAST, LINKS, TITLE, definition, inputs, read_json, records, segments, validate

from gleanery.inputs import cluster
from gleanery.store import leases
from gleanery.workspace.folder import Workspace


def articles(web, count, sites=1):
    web.other = lambda hit: (
        pdf(hit.url) if hit.path.endswith(".pdf") else f"<h1>{hit.url}</h1><a href=f.pdf></a>"
    )
    urls = [f"http://s{n % sites}.test/{n}/" for n in range(count)]
    return urls, (*inputs(urls, definition(title=TITLE, files=LINKS)), "-n")


def assert_whole(cli, urls):
    assert [record["values"]["title"] for record in cli.export()] == [[url] for url in urls]
    for place, url in enumerate(urls, 1):
        assert sorted(path.name for path in Path(f"output/{place}").iterdir()) == [
            "f.pdf",
            "manifest.json",
            "results.json",
        ]
        assert read_json(f"output/{place}/results.json")["title"]["value"] == [url]
        assert Path(f"output/{place}/f.pdf").read_text().endswith(f"{url}f.pdf")
    kept = Counter(fields["WARC-Target-URI"] for fields, _ in records() if fields["WARC-Type"] == "response")
    assert {count for url, count in kept.items() if not url.endswith("/robots.txt")} == {1}
    cli("verify", "output")
    validate()


def test_sigkill_at_any_moment(web, cli):
    urls, command = articles(web, 200, sites=4)
    chance = random.Random(1)
    for life in range(7):
        old = set(segments())
        process, before = cli.start(*command, "-i", 1200), len(web.hits)
        if life:
            web.wait_for(before + chance.randrange(1, 45))
        if life == 4:  # a sealed segment is never written to, so one of this life's own must be torn
            until(lambda old=old: set(segments()) - old)
        time.sleep(chance.uniform(0, 0.1 if life else 0.8))
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        if life == 4:  # as if it had died in the middle of a record
            with max(set(segments()) - old).open("ab") as file:
                file.write(b"\x1f\x8b\x08 torn")
            cli("verify", "output")
    cli(*command, "-i", 1200)
    assert_whole(cli, urls)
    assert len(web.paths()) < 400 + 6 * 100
    assert min(gap for n in range(4) for gap in web.gaps(f"s{n}.test")) >= 0.05


def test_after_a_kill_only_what_was_not_committed_is_fetched_and_the_site_gets_its_rest(web, cli):
    def stall(hit):
        yield reply("x" * 99)[:-50]
        web.closing.wait(60)

    web.other, web["http://a.test/2"] = "<h1>ok</h1>", stall
    command = (*inputs(f"http://a.test/{n}" for n in (1, 2)), "-n")
    process = cli.start(*command, "-i", 40)
    web.wait_for(3)
    until(Path("output/1/results.json").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "interrupted" in cli("runs", "output").stdout
    web["http://a.test/2"], began = "<h1>ok</h1>", time.monotonic()
    cli(*command, *FAST)
    assert web.paths() == ["/1", "/2", "/2"]
    assert 1.5 <= web.hits[-1].start - began < cluster.lease() - 5


def test_ctrl_c_stops_cleanly_and_nothing_is_fetched_twice(web, cli):
    urls, command = articles(web, 40)
    process = cli.start(*command, "-i", 1200)
    web.wait_for(15)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in said, "the same command resumes" in said) == (130, False, True)
    assert "is interrupted" in cli("export", "output").stderr
    cli(*command, *FAST)
    assert len(web.paths()) == 80
    assert_whole(cli, urls)


def test_a_worker_stops_when_its_parent_dies(web, cli):
    urls, command = articles(web, 40)
    process = cli.start(*command, "-i", 600)
    web.wait_for(5)
    process.kill()
    process.communicate(timeout=30)  # the worker holds the same pipe
    assert len(web.paths()) < 80
    cli(*command, *FAST)
    assert_whole(cli, urls)


def test_a_frozen_worker_that_lost_its_lease_commits_nothing(web, cli):
    urls, command = articles(web, 30)
    frozen = cli.start(*command, "-i", 600)
    web.wait_for(10)
    with (
        Workspace(Path("output")) as workspace,
        workspace.store.write() as db,
    ):  # so it freezes outside a commit
        os.killpg(frozen.pid, signal.SIGSTOP)
        (worker,) = leases.all_workers(db)
        leases.renew(db, worker.id, time.time() - 1)
    cli(*command, "-i", 600)
    os.killpg(frozen.pid, signal.SIGCONT)
    assert frozen.wait(60) == 0
    assert_whole(cli, urls)


def test_a_full_disk_stops_the_run_and_loses_nothing(web, cli):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, resource.RLIM_INFINITY))

    web.other = lambda hit: f"<h1>ok</h1>{random.Random(hit.url).randbytes(300_000).hex()}"
    command = (*inputs(f"http://a.test/{n}" for n in range(20)), "-i", 1200)
    assert "Check the disk's free space" in cli(*command, status=1, preexec_fn=small_files).stderr
    cli("verify", "output")
    assert 0 < len(cli.export()) < 20
    cli(*command)
    assert len(cli.export()) == 20
    validate()


def test_a_run_is_paused_resumed_and_stopped_from_outside(web, cli):
    urls, command = articles(web, 50)
    process = cli.start(*command, "-i", 200)
    web.wait_for(3)
    cli("runs", "output", "pause")
    assert "Paused" in process.communicate(timeout=30)[1]
    assert process.returncode == 1
    assert "the run is paused" in cli("why", "output", urls[-1]).stdout

    process, before = cli.start("runs", "output", "resume", 1), len(web.hits)
    until(lambda: len(web.hits) > before)
    assert "running" in cli("runs", "output").stdout
    cli("runs", "output", "stop", 1)
    assert process.wait(30) == 1
    assert "no unfinished run" in cli("runs", "output", "resume", status=2).stderr
    cli(*command, *FAST)
    assert_whole(cli, urls)
