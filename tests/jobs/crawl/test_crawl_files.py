"""Each site's files, across stops and kills, and linguacrawl's own."""

import base64
import gzip
import os
import pickle
import random
import resource
import signal
import time
from pathlib import Path

import pytest
from crawling import archived, configure, crawl, fetched, page, prose
from fakeweb import until
from scraping import read_json, validate

from gleanery.jobs.crawl import site_files


def files():
    return sorted(path.name for path in Path("output").glob("*.test*"))


def chain(web, length):
    def answer(hit):
        number = int(hit.path[1:]) if hit.path[1:].isdecimal() else 0
        return page("ca" if number % 5 else "en", hit.url, range(number + 1, min(number + 6, length)))

    web.other = answer


def test_the_files_are_numbered_on_resuming(web):
    chain(web, 10)
    crawl(max_pages=4)
    first = Path("output/a.test.warc.gz").read_bytes()
    crawl(resume_crawling=True)
    crawl(resume_crawling=True)
    assert files() == sorted(f"a.test{part}{suffix}" for part in ("", ".1") for suffix in site_files.SUFFIXES)
    assert Path("output/a.test.warc.gz").read_bytes() == first
    assert [len(archived(f"output/a.test{part}.warc.gz")) for part in ("", ".1")] == [4, 6]
    lines = gzip.decompress(Path("output/a.test.bitextor.gz").read_bytes()).decode().splitlines()
    url, language, html, text = lines[0].split("\t")
    assert (len(lines), language, base64.b64decode(text).decode()) == (3, "ca", prose("ca", url))
    assert base64.b64decode(html).decode().startswith(page("ca", url))
    assert read_json("output/a.test.1.state")["languages"] == {"ca": 8, "en": 2}


def test_the_files_can_be_turned_off(web):
    chain(web, 3)
    assert crawl(site_files=False).harvest.pages == 3
    assert files() == []


def test_a_crash_while_a_part_is_written_repeats_that_part(web, monkeypatch):
    def crash(*arguments):
        write(*arguments)
        raise MemoryError

    chain(web, 10)
    write = site_files._write_part
    with monkeypatch.context() as patch:
        patch.setattr(site_files, "_write_part", crash)
        with pytest.raises(MemoryError):
            crawl(max_pages=4)
    crawl(resume_crawling=True)
    assert [len(archived(path)) for path in sorted(Path("output").glob("*.warc.gz"))] == [6, 4]


def test_a_page_stands_in_one_part_whatever_was_killed_when(web, cli):
    chain(web, 150)
    seeds, chance = [f"http://s{n}.test/" for n in range(6)], random.Random(2)
    for life, stop in enumerate([signal.SIGKILL, signal.SIGINT] * 3):
        command = configure(*seeds, resume_crawling=True, max_jobs=1 + life % 2, crawl_delay=0.05)
        process, before = cli.start("crawl", command), len(web.hits)
        web.wait_for(before + chance.randrange(20, 100))
        os.killpg(process.pid, stop)
        time.sleep(chance.uniform(0, 0.5))
        if life == 3:
            os.killpg(process.pid, signal.SIGKILL)
        assert process.wait(30) in (130, -signal.SIGKILL)
    cli("crawl", command)
    every = [f"{seed}{n or ''}" for seed in seeds for n in range(150)]
    assert sorted(url for path in Path("output").glob("*.warc.gz") for url in archived(path)) == sorted(every)
    assert len(cli.export()) == 6 * 120
    assert min(gap for n in range(6) for gap in web.gaps(f"s{n}.test")) >= 0.05
    cli("verify", "output")
    validate()


def test_a_paused_crawl_resumes_from_the_store_alone(web, cli):
    chain(web, 60)
    process = cli.start("crawl", configure(crawl_delay=0.1))
    until(lambda: fetched(web))
    cli("runs", "output", "pause")
    assert process.wait(30) == 1
    Path("crawl.yaml").unlink()
    cli("runs", "output", "resume")
    assert len(fetched(web)) == 60


def test_more_sites_than_open_files(web, cli):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    web.other = lambda hit: time.sleep(0.02) or page("ca", hit.url)
    cli("crawl", configure(*(f"http://s{n}.test/" for n in range(400))), preexec_fn=few_files)
    assert len(cli.export()) == len(files()) / 3 == 400


class Harmful:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("protocol", [2, 4])
def test_an_old_crawl_is_taken_over_and_no_code_in_it_runs(web, cli, protocol):
    visited = {"http://a.test", "http://a.test/1", "http://a.test/dir", "http://b.test/passed-on"}
    old = {
        "a.test.state": pickle.dumps(
            {"visited": visited, "pendingurls": ["http://a.test/2"], "attempts": {}}, protocol
        ),
        "a.test.warc.gz": b"theirs",
        "c.test.state": pickle.dumps({"visited": Harmful(), "pendingurls": []}, protocol),
        "d.test.state": b"",
    }
    Path("output").mkdir()
    for name, content in old.items():
        Path("output", name).write_bytes(content)
    web.other = lambda hit: page("ca", hit.url, ["/", "/1", "/dir/", "/3"] if hit.host == "a.test" else [])
    cli("crawl", configure(accepted_tlds=["test"]), status=2)
    said = cli("crawl", configure(accepted_tlds=["test"], resume_crawling=True)).stderr
    assert all(part in said for part in ("c.test.state: is not", "asks to run", "d.test.state: is not"))
    assert not Path("ran").exists()
    assert sorted(fetched(web)) == ["/2", "/3", "/passed-on"]
    assert {name: Path("output", name).read_bytes() for name in old} == old
    assert archived("output/a.test.1.warc.gz") == ["http://a.test/2", "http://a.test/3"]
