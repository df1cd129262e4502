"""What every job can count on."""

import base64
import hashlib
import time
from pathlib import Path

import pytest
from fakeweb import reply
from hypothesis import given
from hypothesis import strategies as st
from scraping import dawdle, follow, records, run_engine

from gleanery import WorkspaceError
from gleanery.model.request import Request
from gleanery.warc.records import Digest
from gleanery.workspace.folder import Workspace


@pytest.mark.usefixtures("either_store")
def test_cookies_context_and_state_pass_on_and_a_request_is_made_once(web):
    web["http://a.test/"] = reply("href=http://a.test/1 href=http://a.test/1", headers=["Set-Cookie: s=1"])
    web["http://a.test/1"] = "href=http://a.test/2 href=http://a.test/"
    web["http://a.test/2"] = "end"
    ran = run_engine([Request("http://a.test/")], follow)
    assert [(item.get("from"), item["seen"]) for item in ran.items] == [
        (None, 1),
        ("http://a.test/", 2),
        ("http://a.test/1", 3),
    ]
    assert [hit.headers.get("cookie") for hit in web.hits[1:]] == [None, "s=1", "s=1"]
    assert ran.run.state == "done"


@pytest.mark.usefixtures("either_store")
def test_the_highest_priority_goes_first(web):
    web.other = "page"
    run_engine([Request(f"http://a.test/{n}", priority=n % 3) for n in range(6)], follow)
    assert web.paths() == ["/2", "/5", "/1", "/4", "/0", "/3"]


def test_a_deadline_leaves_a_run_incomplete(web):
    web.other = "page"
    ran = run_engine(
        [Request(f"http://a.test/{n}") for n in range(99)], follow, delay=1, deadline=time.time() + 3
    )
    assert (ran.run.state, ran.run.reason) == ("incomplete", "its deadline passed")
    assert len(ran.items) + len(ran.failures) == 99
    assert len(ran.failures) > 90


@pytest.mark.usefixtures("either_store")
def test_several_processes_share_the_work(web):
    web.other = lambda hit: f"href=http://s{int(hit.host[1:-5]) % 20 + 1}.test/ href=http://{hit.host}/more"
    ran = run_engine([Request("http://s1.test/")], follow, processes=2)
    assert len(ran.items) == len({item["url"] for item in ran.items}) == len(web.paths()) == 40
    assert len(list(Path("output/warc").iterdir())) == 2


def test_a_page_that_kills_or_hangs_its_worker_is_set_aside_and_archived(web):
    web.other = lambda hit: hit.path[1:]
    names = ["before", "crash", "hang", "raise", "after"]
    ran = run_engine([Request(f"http://a.test/{name}") for name in names], follow, handler_timeout=1)
    assert [item["text"] for item in ran.items] == ["before", "after"]
    reasons = [ran.failures[f"http://a.test/{name}"].reason for name in names[1:4]]
    assert [reason.partition(":")[0] for reason in reasons] == [
        *["set aside after 2 tries"] * 2,
        "reading it failed",
    ]
    kept = [fields["WARC-Target-URI"] for fields, _ in records() if fields["WARC-Type"] == "response"]
    assert kept[1:] == [f"http://a.test/{name}" for name in names]


def test_a_damaged_store_is_named():
    Path("gleanery.sqlite").write_text("not a database, though it is long enough to have been one" * 9)
    with pytest.raises(WorkspaceError, match="The store is damaged"):
        Workspace(Path())


@given(st.binary(max_size=200))
def test_a_digest_is_sha1_in_base_32(data):
    assert str(Digest(data)) == "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def test_a_reply_is_hung_up_on_once_its_lease_has_run_out(web, monkeypatch):
    monkeypatch.setenv("GLEANERY_LEASE", "3")
    cut = []

    def endless(hit):
        """The store is locked all the while, so the worker cannot renew."""
        with Workspace(Path("output")) as workspace, workspace.store.write():
            try:
                yield b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n"
                for _ in range(200):
                    time.sleep(0.1)
                    yield b"."
            except GeneratorExit:
                cut.append(hit.url)

    replies = iter([endless, lambda hit: "whole"])
    web["http://a.test/"] = lambda hit: next(replies)(hit)
    assert [item["text"] for item in run_engine([Request("http://a.test/")], follow).items] == ["whole"]
    assert cut == ["http://a.test/"]


def test_a_page_that_takes_too_long_is_set_aside_with_that_cause(web):
    web["http://a.test/"] = "page"
    ran = run_engine([Request("http://a.test/")], dawdle, handler_timeout=0.3)
    assert ran.failures["http://a.test/"].reason.startswith("set aside after 2 tries: reading it took over")
