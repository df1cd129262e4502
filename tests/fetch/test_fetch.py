"""HTTP as servers really speak it."""

import asyncio
import base64
import gzip
import hashlib
import socket
import ssl
import threading
import time
from pathlib import Path

import brotli
import pytest
import trustme
from fakeweb import CLOSE, Web, in_turn, redirect, reply
from scraping import LINKS, definition, follow, records, run_engine, scrape, validate

from gleanery.fetch.http import Fetcher
from gleanery.model.content_encoding import zstd
from gleanery.model.failure import Kind
from gleanery.model.request import Request
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings

OK = b"<h1>ok</h1>"
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"


def coded(name, body, status=200):
    return reply(body, status, headers=[f"Content-Encoding: {name}"])


def test_every_framing_and_coding_gives_the_page_and_a_valid_record(web):
    replies = {
        "gzip": coded("gzip", gzip.compress(OK)),
        "br": coded("br", brotli.compress(OK)),
        "zstd": coded("zstd", zstd.compress(OK)),
        "chunked": CHUNKED + b"4\r\n<h1>\r\n7\r\nok</h1>\r\n0\r\nTrailer: x\r\n\r\n",
        "early-hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + reply(OK),
        "long-header": reply(
            OK, headers=["Link: " + "</font.woff2>; rel=preload, " * 600, "X-Motto: Reap \xe2\x80\x94 sow"]
        ),
        "until-close": [b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + OK, CLOSE],
    }
    web.routes = {f"http://{name}.test/": answer for name, answer in replies.items()}
    assert [result.values for result in scrape(web.routes).values()] == [{"title": ["ok"]}] * len(replies)
    validate()
    blocks = {
        fields["WARC-Target-URI"]: block for fields, block in records() if fields["WARC-Type"] == "response"
    }
    assert blocks["http://gzip.test/"] == replies["gzip"]
    assert blocks["http://chunked.test/"].endswith(
        b"Orig-Transfer-Encoding: chunked\r\nContent-Length: 11\r\n\r\n" + OK
    )
    digests = {fields.get("WARC-Payload-Digest") for fields, _ in records()}
    for payload in (OK, replies["gzip"].partition(b"\r\n\r\n")[2]):  # unchunked, and still compressed
        assert "sha1:" + base64.b32encode(hashlib.sha1(payload).digest()).decode() in digests


def test_each_fault_is_named_and_what_came_is_archived(web):
    def endless(piece, pause):
        yield b"HTTP/1.1 200 OK\r\nContent-Type: video/mp2t\r\n\r\n"
        for _ in range(300):
            yield piece
            time.sleep(pause)

    cases = {
        "short": ([reply("x" * 500)[:-480], CLOSE], Kind.CUT_SHORT, "disconnect"),
        "short-chunks": ([CHUNKED + b"8\r\n<p>Half \r\n", CLOSE], Kind.CUT_SHORT, "disconnect"),
        "large": (lambda hit: endless(bytes(9000), 0), Kind.TOO_LARGE, "length"),
        "slow": (lambda hit: endless(b"drip", 0.1), Kind.TOO_SLOW, "time"),
        "bomb": (coded("gzip", gzip.compress(bytes(10**6))), Kind.TOO_LARGE, None),
        "mislabelled": (coded("gzip", b"<h1>No, not for you</h1>", 403), Kind.STATUS, None),
        "nothing": ([CLOSE], Kind.CONNECTION, None),
        "no-colon": (reply(OK, headers=["Cache-Control no-store"]), Kind.PROTOCOL, None),
        "to-a-file": (redirect("file:///etc/hosts"), Kind.REDIRECT, None),
        "loop": (redirect("/"), Kind.REDIRECT, None),
    }
    web.routes = {f"http://{name}.test/": case[0] for name, case in cases.items()}
    ran = run_engine(
        [Request(url) for url in web.routes], follow, attempts=1, max_page=20_000, page_timeout=3
    )
    cut = {
        fields["WARC-Target-URI"]: fields["WARC-Truncated"]
        for fields, _ in records()
        if "WARC-Truncated" in fields
    }
    assert {url: (ran.failures[url].kind, cut.get(url)) for url in web.routes} == {
        f"http://{name}.test/": case[1:] for name, case in cases.items()
    }
    assert ran.failures["http://mislabelled.test/"].reason.startswith(
        "HTTP 403 Forbidden, and the body is labelled gzip"
    )
    assert cases["mislabelled"][0] in [block for _, block in records()]
    assert len(web.paths("loop.test")) == 21
    assert not ran.items
    validate()


def test_a_silent_server_is_given_up_on(web):
    def silent(hit):
        yield reply("x" * 99)[:-99]
        web.closing.wait(60)

    web["http://a.test/"] = silent
    failure = run_engine([Request("http://a.test/")], follow, attempts=1, idle_timeout=1).failures[
        "http://a.test/"
    ]
    assert failure.reason == "the server was silent for 1 s"


def test_what_may_pass_is_retried_with_growing_waits(web):
    web["http://a.test/"] = in_turn(reply("", 500), [reply(OK)[:-3], CLOSE], reply(OK))
    web["http://b.test/"] = reply("", 503)
    web["http://c.test/"] = reply("", 404)
    found = scrape(web.routes)
    assert [result.errors for result in found.values()] == [
        [],
        ["HTTP 503 Service Unavailable"],
        ["HTTP 404 Not Found"],
    ]
    assert [len(web.paths(f"{name}.test")) for name in "abc"] == [3, 3, 1]
    assert web.gaps("a.test")[1] >= 1
    assert web.gaps("a.test")[2] >= 2


def test_redirects_keep_their_bytes_and_their_cookies(web):
    targets = {
        "/dl?mac=Qk%2F7%3d&as=R%26D%3Bv2": "/dl?mac=Qk%2F7%3d&as=R%26D%3Bv2",
        "/bl\xc3\xa5": "/bl%C3%A5",
        "/bl\xe5": "/bl%E5",
    }
    for number, (location, target) in enumerate(targets.items()):
        web[f"http://a.test/{number}"] = redirect(location)
        web[f"http://a.test{target}"] = OK.decode()
    gate = redirect("/", "Set-Cookie: door=ajar")
    web["http://gate.test/"] = lambda hit: reply(OK) if hit.headers.get("cookie") == "door=ajar" else gate
    web["http://meta.test/"] = "<base href=/site/><meta content=\"0 ; Url='lobby'\" http-equiv=REFRESH>"
    web["http://meta.test/site/lobby"] = (
        "<noscript><meta http-equiv=refresh content='1;url=/plain'></noscript><h1>ok</h1>"
    )
    web["http://header.test/"] = reply("", headers=["Refresh: 1; url=http://meta.test/"])
    starts = [
        *(f"http://a.test/{n}" for n in range(3)),
        "http://gate.test/",
        "http://meta.test/",
        "http://header.test/",
    ]
    assert [result.values for result in scrape(starts).values()] == [{"title": ["ok"]}] * 6


def test_a_request_record_is_what_the_server_got_over_one_connection(direct):
    direct[f"{direct.url}/form"] = redirect("/again", "Set-Cookie: s=1", status=307)
    direct[f"{direct.url}/again"] = redirect("/done?a=%7e|", status=303)
    direct.other = "done"
    headers = (("Content-Type", "application/x-www-form-urlencoded"), ("X-Token", "a\r\nInjected: 1"))
    seeds = [
        Request(f"{direct.url}/form", "POST", b"q=1\0", headers),
        Request(f"{direct.url}/empty", "POST", priority=-1),
    ]
    run_engine(seeds, follow, private=[f"127.0.0.1:{direct.port}"])
    sent = [block for fields, block in records() if fields["WARC-Type"] == "request"]
    assert sent == [hit.head + hit.body for hit in direct.hits]
    assert {(hit.method, hit.path, hit.body, hit.headers.get("cookie")) for hit in direct.hits[1:]} == {
        ("POST", "/form", b"q=1\0", None),
        ("POST", "/again", b"q=1\0", "s=1"),
        ("GET", "/done?a=%7e|", b"", "s=1"),
        ("POST", "/empty", b"", None),
    }
    assert not any("injected" in hit.headers for hit in direct.hits)
    assert len({hit.connection for hit in direct.hits}) == 1


def test_a_link_cannot_lead_to_a_private_address_that_the_user_did_not_name(direct):
    with Web() as other:
        other.other = "secret"
        direct.other = f"<a href={other.url}/a></a><a href=http://localhost:{other.port}/b></a>"
        errors = scrape(direct.url, definition(files=LINKS))[f"{direct.url}/"].errors
        assert len(errors) == 2
        assert all("is a private address" in error for error in errors)
        assert not other.hits
        assert not scrape(direct.url, definition(files=LINKS), allow_private=["127.0.0.0/8"])[
            f"{direct.url}/"
        ].errors
        assert sorted(other.paths()) == ["/a", "/b"]


@pytest.fixture
def secure(monkeypatch):
    """A server whose issuer the trusted root has signed, and that does not send the issuer."""
    root = trustme.CA()
    issuer = root.create_child_ca()
    leaf = issuer.issue_cert("127.0.0.1")
    Path("leaf.pem").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    root.cert_pem.write_to_path("root.pem")
    issuer.cert_pem.write_to_path("issuer.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("root.pem").absolute()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("leaf.pem")
    with Web(context) as server:
        server.other = OK.decode()
        yield server


def test_a_missing_intermediate_can_be_given_for_one_host(secure):
    url, misnamed = f"{secure.url}/", f"https://localhost:{secure.port}/"
    assert (
        "probably omits an intermediate" in scrape(url, certificates=["other.test issuer.pem"])[url].errors[0]
    )
    assert not secure.hits
    found = scrape([url, misnamed], certificates=["127.0.0.1 issuer.pem", "localhost issuer.pem"])
    assert found[url].values == {"title": ["ok"]}
    assert "the certificate of localhost is not trusted" in found[misnamed].errors[0]


def test_a_proxy_that_refuses_a_tunnel_is_named(web):
    assert "the proxy answered HTTP 403" in scrape("https://a.test/")["https://a.test/"].errors[0]


def test_names_that_take_long_hold_up_no_other(direct, monkeypatch):
    """And the address that is dialled is the one that was looked up."""
    direct.other, done = "here", threading.Event()

    def look_up(host, *arguments, **options):
        if host != b"well.test":
            done.wait(60)
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]

    async def fetch():
        fetcher = Fetcher(Settings(private=["127.0.0.1"]), Secrets(), Path(), 100)
        *slow, well = (
            asyncio.create_task(fetcher.fetch(Request(f"http://{name}.test:{direct.port}/"), lambda *_: ""))
            for name in (*(f"dead{n}" for n in range(50)), "well")
        )
        assert b"".join((await well).body) == b"here"
        assert not any(task.done() for task in slow)
        done.set()
        return [capture.failure.reason for capture in await asyncio.gather(*slow)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert asyncio.run(fetch()) == [f"the name dead{n}.test cannot be found" for n in range(50)]
