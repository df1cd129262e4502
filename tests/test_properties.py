"""What holds for every input. The examples are drawn from a fixed seed."""

import gzip
import io
import itertools
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import pytest
from fakeweb import CLOSE, Web, redirect, reply, text
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scraping import follow, run_engine
from warcio.archiveiterator import ArchiveIterator

from gleanery.jobs.archive.specs.links import read_link
from gleanery.jobs.archive.specs.spec import Resource, Spec
from gleanery.jobs.crawl.frontier_policy import link
from gleanery.jobs.ingest.definitions import region
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.fetch.page_reader import RECORDS
from gleanery.jobs.ingest.records import matching, profiles, traits
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.model import urls
from gleanery.model.capture import Body, Capture, Head, new_id
from gleanery.model.errors import WorkspaceError
from gleanery.model.request import Request
from gleanery.store.scopes import StoredItem
from gleanery.warc import reader, records
from gleanery.workspace.folder import Workspace

WORDS = st.text("abé文7_", min_size=1, max_size=5)
QUERIES = st.lists(st.tuples(WORDS, WORDS).map("=".join), max_size=3)
NOISE = st.sampled_from(["utm_source=x", "fbclid=1", "PHPSESSID=ab", ""])


def key(written):
    return link(urls.fetchable(written), "").key(1)


@given(st.lists(WORDS, max_size=3), QUERIES, NOISE, st.data())
def test_every_spelling_of_a_url_has_one_key(folders, query, noise, data):
    def any_of(*choices):
        return data.draw(st.sampled_from(choices))

    plain = f"http://xn--caf-dma.test/{'/'.join([*folders, 'p'])}" + f"?{'&'.join(query)}" * bool(query)
    query.insert(any_of(*range(len(query) + 1)), noise)
    spelled = any_of("http://", " HTTP:\\\\", "http://me@") + any_of("café.test", "CAFE\u0301.TEST")
    spelled += any_of("/", ":80/") + "".join(any_of(f, quote(f), f"./x/../{f}") + "/" for f in folders)
    spelled += any_of("p", "p;jsessionid=1") + f"?{'&'.join(query)}" + any_of("", "#top")
    assert key(spelled) == key(plain)


_URLS = st.text("aA/?&=", max_size=3).map("http://a.test/{}".format)
_PARTS = st.sampled_from(["", "1", "GET"])


@given(
    st.sets(st.tuples(st.integers(1, 2), _URLS, _PARTS, _PARTS, _PARTS, st.binary(max_size=1)), max_size=30)
)
def test_requests_that_differ_have_different_keys_whatever_else_they_carry(different):
    keys = set()
    for run, url, scope, tag, method, body in different:
        keys.add((request := Request(url, method, body, scope=scope, tag=tag)).key(run))
        assert replace(request, referrer=url, priority=1, lane="a", via=("x",)).key(run) == request.key(run)
    assert len(keys) == len(different)


PHRASES = st.lists(WORDS | st.sampled_from(["a&b", "1+1", "50%"]), min_size=1, max_size=3).map(" ".join)
PROPERTIES = st.lists(st.tuples(WORDS, PHRASES) | st.just(("#", "# a note")), max_size=2)
RESOURCES = st.builds(
    Resource,
    QUERIES.map(lambda query: f"http://a.test/?{'&'.join(query)}"),
    st.just("") | PHRASES,
    st.lists(WORDS, max_size=2),
    properties=PROPERTIES,
)


@given(st.lists(RESOURCES, min_size=1, max_size=3), st.sampled_from(["", "2017"]), PROPERTIES)
def test_a_spec_comes_back_from_its_text_and_from_a_link(resources, timestamp, properties):
    spec = Spec(resources, timestamp, properties=properties)
    assert Spec.parse(str(spec).replace("\n", "\r\n")) == spec
    if "\n" in str(spec).strip():  # one URL alone is a page to make a spec from
        assert Spec.parse(read_link(f"http://old.test/?spec={quote(str(spec))}").value) == spec


BODIES = st.lists(st.binary(max_size=9) | st.sampled_from([b"\r\n\r\n", b"WARC/1.1\r\n", b"1\r\na\r\n0\r\n"]))
FIELDS = st.sampled_from(
    [b"Transfer-Encoding: chunked", b"Content-Length: 3", b"X-Name: \xe9\xff", b"X-Fold: a\r\n b", b"X-None:"]
)


@st.composite
def captures(draw):
    lines = [b"HTTP/1.1 200 OK", *draw(st.lists(FIELDS, max_size=3)), b"", b""]
    head = Head(draw(st.sampled_from([b"\r\n", b"\n"])).join(lines))
    url = urls.fetchable(f"http://a.test/{draw(WORDS)}")
    return Capture(url, head, Body(draw(BODIES)), id=str(draw(st.uuids())), time=1e9)


def members(written):
    return [b"".join(records.response(one, str(records.Digest(rest=one.body)))) for one in written]


@given(st.lists(captures(), min_size=1, max_size=3))
def test_a_record_is_read_back_at_its_offset_and_by_another_library(written):
    Path("a.warc.gz").write_bytes(whole := b"".join(packed := members(written)))
    theirs = ArchiveIterator(io.BytesIO(whole), check_digests="raise")
    offsets = itertools.accumulate(map(len, packed[:-1]), initial=0)
    for one, offset, member, record in zip(written, offsets, packed, theirs, strict=True):
        ours, body = reader.read(Path("a.warc.gz"), offset), b"".join(one.body)
        assert (ours.id, ours.url, ours.time) == (one.id, one.url, one.time)
        assert all(ours.head.get(name) == one.head.get(name) for name in ("x-name", "x-fold"))
        assert b"".join(ours.body) == reader.decoded_body(member) == record.content_stream().read() == body
        assert gzip.decompress(member).endswith(body + b"\r\n\r\n")


@given(st.lists(captures(), min_size=1, max_size=3), st.data())
def test_a_cut_file_gives_its_whole_records_and_never_a_part_of_one(written, data):
    whole = b"".join(packed := members(written))
    Path("a.warc.gz").write_bytes(whole[: (cut := data.draw(st.integers(0, len(whole))))])
    found = []
    try:
        for record in reader.scan(Path("a.warc.gz")):
            found.append(b"".join(record.capture(None).body))
    except WorkspaceError:
        assert cut < len(whole)
    assert found == [b"".join(one.body) for one in written[: len(found)]]
    assert len(found) >= sum(end <= cut for end in itertools.accumulate(map(len, packed)))


JAIL = "schema: jail\npages: {start: {url: 'http://a.test/', record: {person_id: a}}}"
NAMES = [("Lum, Ob", "OB LUM", "lum,ob"), ("Muñ, Tu", "Tu Mun")]
# Few names and birthdays, so that people often share both.
PEOPLE = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from(["1980-01-31", "1991-12-13"])), max_size=6
)


@pytest.fixture
def night():
    """Matches a night's rows with nobody, and says which of those profiles other rows then fit."""
    jail = region.load(Project(Path(), {"regions/a.yaml": JAIL}), "a")

    def stage(rows):
        drafts = [{"fields": {name: [value, capture] for name, value in row.items()}} for row in rows]
        return StagedNight(
            jail, Hasher(b"key"), [StoredItem(1, "", RECORDS, capture, {"records": drafts}, b"")]
        )

    def match(rows, later=()):
        with stage(rows) as first, stage(later) as second:
            batches = list(matching.match(db, first, 1, SettledListings(first)))
            listings = sorted(second.listings(), key=lambda listing: min(listing.drafts))
        matched = [pair for batch in batches for pair in batch.strangers] + [
            (listing, batch.profiles[record])
            for batch in batches
            for record, found in batch.listings_by_record.items()
            for listing in found
        ]
        matched.sort(key=lambda pair: min(pair[0].drafts))
        known, fields = [profile for _, profile in matched], traits.key_fields(jail.root)
        return {profile.id: listing.signature for listing, profile in matched}, [
            {
                one.id
                for one in known
                if any(map(one.has, seen.keys))
                and profiles.compare(seen, one, fields, None).likeness is profiles.Likeness.SAME
            }
            for seen in listings
        ]

    capture = new_id()
    with Workspace(Path("output"), create=True) as workspace, workspace.store.read() as db:
        yield match


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(people=PEOPLE, data=st.data())
def test_matching_keeps_people_apart_finds_them_again_and_guesses_nothing(night, people, data):
    rows = [
        {"person_id": str(number), "full_name": names[0], "birthdate": born}
        for number, (names, born) in enumerate(people)
    ]
    first, _ = night(rows)
    assert len(first) == len(people)
    assert night(data.draw(st.permutations(rows + rows[:2])))[0] == first

    ids = list(first)
    for number, (names, born) in enumerate(people):
        nameless, respelled = {"person_id": str(number)}, data.draw(st.sampled_from(names))
        unnumbered = {"full_name": respelled, "birthdate": born}
        alike = {record for record, person in zip(ids, people, strict=True) if person == (names, born)}
        fits = night(rows, [nameless, unnumbered, unnumbered | {"person_id": "new"}])[1]
        assert fits == [{ids[number]}, alike, set()]


HOSTS = ["a.test", "www.a.test", "b.test", "c.test"]
DELAY, CRAWL_DELAY = 0.03, 0.08


def slowly(hit):
    yield reply("ok")[:-1]
    time.sleep(2 * DELAY)
    yield b"k"


ANSWERS = [
    "ok",
    slowly,
    reply("", 404),
    [reply("cut short")[:-3], CLOSE],
    reply("", 429, headers=["Retry-After: 0.1"]),
    *(redirect(f"http://{host}/moved") for host in HOSTS),
    *(f"href=http://{host}/linked" for host in HOSTS),
]


@settings(max_examples=5, phases=[Phase.generate])
@given(st.integers().map(random.Random), st.sampled_from([2, 1]))
def test_a_site_gets_one_request_at_a_time_and_its_rest_after_each(chance, processes):
    with Web() as web, pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir=".") as folder:
        patch.setenv("http_proxy", web.url)
        patch.chdir(folder)
        web.other = "ok"
        web.routes = {f"http://{chance.choice(HOSTS)}/{n}": chance.choice(ANSWERS) for n in range(20)}
        seeds = [Request(url) for url in web.routes]
        web["http://c.test/robots.txt"] = text(f"User-agent: *\nCrawl-delay: {CRAWL_DELAY}\nDisallow: /1")
        run_engine(seeds, follow, delay=DELAY, attempts=1, processes=processes)

    forbidden = {seed.url for seed in seeds if seed.url.startswith("http://c.test/1")}
    assert {hit.url for hit in web.hits} & {seed.url for seed in seeds} == {s.url for s in seeds} - forbidden
    for site, delay in {"a.test": DELAY, "b.test": DELAY, "c.test": CRAWL_DELAY}.items():
        hits = sorted((hit for hit in web.hits if hit.host.endswith(site)), key=lambda hit: hit.start)
        for before, after in itertools.pairwise(hits):
            assert after.start - before.end >= (0.1 if web.routes.get(before.url) is ANSWERS[4] else delay)
