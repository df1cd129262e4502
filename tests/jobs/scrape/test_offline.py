"""--from-warc, over our archives and other tools'."""

import gzip
from pathlib import Path

import pytest
from fakeweb import pdf, redirect, reply
from scraping import LINKS, TITLE, definition, records, scrape, segments, validate
from warcs import record

from gleanery import InputError
from gleanery.model.request import Request
from gleanery.warc.url_index import WarcIndex


def test_our_archive_answers_with_no_network(web, cli):
    web["http://handle.test/1"] = redirect("http://a.test/")
    web["http://a.test/"] = "<h1>T</h1><a href=f.pdf></a>"
    web["http://a.test/f.pdf"] = pdf()
    found, url = definition(title=TITLE, files=LINKS), "http://handle.test/1"
    live = scrape(url, found)[url]
    web.hits.clear()
    before = [path.stat().st_size for path in segments()]

    assert scrape(url, found, from_warc="output")[url] == live
    assert [path.stat().st_size for path in segments()] == before
    copied = scrape([url, "http://a.test/other"], found, from_warc="output", output="copy")
    assert (copied[url].values, copied[url].captures[0]["date"]) == (live.values, live.captures[0]["date"])
    assert copied["http://a.test/other"].errors == ["it is not in the archive"]
    assert list(scrape(None, definition(r"a\.test"), from_warc="output/warc", output="all")) == [
        "http://a.test/"
    ]
    assert not web.hits
    assert len(cli.export()) == 1
    cli("verify", "copy")
    validate("copy")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_other_tools_records(web, pack, cli):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    written = [
        record("resource", "http://a.test/tide table", b"<h1>ok</h1>", 1, "Content-Type: text/html"),
        record("response", "http://a.test/chunks", chunked + b"4\r\n<h1>\r\n2\r\nok\r\n0\r\n\r\n", 2),
        record("response", "http://a.test/joined", chunked + b"<h1>ok</h1>", 3),
        record("response", "http://a.test/twice", reply("<h1>old</h1>"), 4),
        record("response", "http://a.test/twice", reply("<h1>ok</h1>"), 5, "WARC-Payload-Digest: sha1:A"),
        record("response", "http://a.test/twice", reply("", 500), 6),
        record("response", "http://a.test/twice", reply("<h1>posted</h1>"), 7),
        record(
            "request",
            "http://a.test/twice",
            b"POST /twice HTTP/1.1\r\n\r\nrow=5",
            8,
            "WARC-Concurrent-To: <urn:x:7>",
        ),
        record("revisit", "http://a.test/same", reply(""), 9, "WARC-Payload-Digest: sha1:A"),
        record("revisit", "http://a.test/chunks", reply("", 304), 10),
    ]
    Path("theirs.warc").write_bytes(b"".join(map(pack, written)))
    urls = [f"http://a.test/{name}" for name in ("tide%20table", "chunks", "joined", "twice", "same")]
    assert [result.values for result in scrape(urls, from_warc="theirs.warc").values()] == [
        {"title": ["ok"]}
    ] * 5
    archive = WarcIndex(Path("theirs.warc"))
    assert b"".join(archive.find(Request("http://a.test/twice", "POST", b"row=5")).body) == b"<h1>posted</h1>"
    assert archive.find(Request("http://a.test/twice", "POST", b"row=6")) is None
    assert not web.hits
    cli("verify", "output")
    validate()


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)])
def test_a_cut_file_is_reported_with_its_offset_and_its_whole_records_are_used(pack):
    first, second = (pack(record("response", f"http://a.test/{n}", reply("x" * 99), n)) for n in (1, 2))
    Path("cut.warc").write_bytes(first + second[:-40])
    archive = WarcIndex(Path("cut.warc"))
    assert archive.problems == [f"cut.warc: damaged at offset {len(first)}: the record is cut short."]
    assert list(archive.pages()) == ["http://a.test/1"]


def test_a_file_that_was_gzipped_as_a_whole():
    Path("whole.warc.gz").write_bytes(
        gzip.compress(record("warcinfo", "", b"") + record("response", "http://a.test/", reply()))
    )
    with pytest.raises(InputError, match="Unpack it with gunzip"):
        WarcIndex(Path("whole.warc.gz"))


def test_a_large_archive_is_read_by_several_processes_which_copy_a_shared_file_once(monkeypatch):
    monkeypatch.setattr("gleanery.jobs.scrape.job.cores", lambda: 2)
    pages = {f"http://a.test/{n}": f"<h1>{n}</h1><a href={n // 5}.pdf></a>" for n in range(250)}
    bodies = pages | {f"http://a.test/{n}.pdf": pdf(str(n)) for n in range(50)}
    Path("in.warc").write_bytes(
        b"".join(
            record("response", url, reply(body) if url in pages else body) for url, body in bodies.items()
        )
    )
    found = scrape(None, definition(title=TITLE, files=LINKS), from_warc="in.warc")
    assert [found[url].values["title"] for url in pages] == [[str(n)] for n in range(250)]
    assert len(segments()) == 2
    assert sum(fields["WARC-Type"] == "response" for fields, _ in records()) == len(bodies)
