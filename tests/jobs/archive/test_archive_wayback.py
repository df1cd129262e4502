"""The Internet Archive: looking a capture up in its index, and asking Save Page Now for a new one."""

import time
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from archive_services import URLS, WAYBACK, CdxServer
from archiving import HOME, archive, as_json
from fakeweb import in_turn, reply
from hypothesis import given
from hypothesis import strategies as st

from gleanery.fetch.api_client import ApiClient, Reply
from gleanery.jobs.archive.services import cdx, save_page_now
from gleanery.jobs.archive.services.memento import RemoteJob
from gleanery.jobs.archive.specs.spec import time_of, timestamp_of
from gleanery.model.errors import ServiceError

ANCHOR, HOUR = "20171025120000", 3600


class InMemory(ApiClient):
    """A client that asks a CDX server with no socket between them."""

    def __init__(self, server):
        super().__init__("It", WAYBACK, 0, "test", None)
        self._server = server

    def call(self, method, path):
        head, _, body = self._server.answer(path).decode().partition("\r\n\r\n")
        return Reply(int(head.split()[1]), body)


def look_up(*captures, block=3000):
    """Return the nearest of these captures, each given by its hours from the anchor, status and digest."""
    server = CdxServer(block)
    for hours, *columns in captures:
        server.add(HOME, timestamp_of(time_of(ANCHOR) + hours * HOUR), *columns)
    found = cdx.nearest(InMemory(server), HOME, ANCHOR)
    hours = found and (time_of(found.timestamp) - time_of(ANCHOR)) / HOUR
    return found and (hours, found.status, found.note), len(server.queries)


@pytest.mark.parametrize("block", [20, 3000])
@pytest.mark.parametrize(
    "run", [("404",), ("503",), ("301",), ("-", "GONE"), ("-", "MOVED"), ("-", "ELSEWHERE")], ids=str
)
def test_a_page_is_found_before_a_long_run_of_other_captures(run, block):
    originals = [(-9, "404", "GONE"), (-8, "301", "MOVED"), (-20, "200"), (5000, "200")]
    found, queries = look_up(*originals, *((step / 100, *run) for step in range(-300, 300)), block=block)
    assert (found, queries < 10) == ((-20, "200", ""), True)


def test_a_revisit_has_the_status_of_its_original():
    assert look_up((-900, "200", "A"), (1, "-", "A"), (-3, "200"))[0] == (1, "200", "")
    assert look_up((-900, "404", "A"), (1, "-", "A"))[0] is None
    assert look_up((-900, "302", "A"), (1, "-", "A"), (90, "200"))[0] == (1, "302", "")
    assert "may be of an error page" in look_up((1, "-", "A"))[0][2]


def test_the_usual_look_up_takes_one_call():
    assert look_up((-5, "200"), (2, "200"), (1, "404")) == ((2, "200", ""), 1)


def test_a_search_that_is_given_up_says_so():
    errors = [row for at in range(1, 13) for row in ((at, "-", f"E{at}"), (-at - 50, "404", f"E{at}"))]
    assert "may have a nearer capture" in look_up(*errors, (900, "200"))[0][2]
    with pytest.raises(ServiceError, match="given up"):
        look_up(*errors)


CONTENTS = {"PAGE": "200", "OTHER": "200", "MOVED": "301", "GONE": "404", "BROKEN": "500"}


@given(
    st.dictionaries(st.integers(-80, 80), st.tuples(st.sampled_from(list(CONTENTS)), st.booleans())),
    st.integers(1, 9),
)
def test_the_look_up_agrees_with_a_reading_of_the_whole_index(history, block):
    captures, seen, distances = [], set(), {}
    for hours, (digest, is_revisit) in sorted(history.items()):
        captures.append((hours, "-" if is_revisit and digest in seen else CONTENTS[digest], digest))
        seen.add(digest)
        if CONTENTS[digest] < "400":
            distances[hours] = abs(hours) + (24 if digest == "MOVED" else 0)
    found, _ = look_up(*captures, block=block)
    assert (found and distances[found[0]]) == min(distances.values(), default=None)


def test_a_spec_is_looked_up_only_on_request(web):
    web.other = index = CdxServer()
    index.add(url := "http://a.test/?x=1&y=2", "20171025000001", "301")
    row = index.add(url, "20171025030000")
    index.add("http://b.test/", "20171025000000", "-")
    spec = f"@20171025\n{url}\nhttp://b.test/\nhttp://empty.test/\nhttp://a.test/*\nhttp://closed.test/"
    assert (archive(spec, **URLS).id, web.hits) == ("", [])
    report = archive(spec, wayback=True, **URLS)
    assert (report.spec.resources[0].meta[1:], report.distances[url]) == (row[1:], 10_800)
    assert ["may be of an error page" in warning for warning in report.warnings] == [True]
    assert list(report.failed.values()) == [
        *["no capture of it was found"] * 2,
        "The Wayback Machine has excluded this site",
    ]


def refusal(code):
    return as_json({"status": "error", "status_ext": f"error:{code}", "message": f"No: {code}."})


def accepted(job, **more):
    return as_json({"url": HOME, "job_id": job} | more)


@pytest.fixture
def spn(web, monkeypatch):
    """Play Save Page Now, whose jobs end as their ids say, and return the index beside it."""
    monkeypatch.setenv("GLEANERY_SPN_KEYS", "key:hush")
    index, user = CdxServer(), as_json({"available": 3, "daily_captures": 0, "daily_captures_limit": 5})
    web[HOME], web.other = "Fair", lambda hit: index(hit) if hit.path.startswith("/cdx/") else user
    done = {"status": "success", "timestamp": "20300101000000", "original_url": HOME}
    web[f"{WAYBACK}/save/status/done"] = in_turn(
        reply("", 502), as_json({"status": "pending"}), as_json(done)
    )
    web[f"{WAYBACK}/save/status/forgotten"] = as_json({"status": "error", "message": "Job not found."})
    for code in ("blocked-url", "browsing-timeout", "bad-gateway"):
        web[f"{WAYBACK}/save/status/{code}"] = refusal(code)
    return index


def save(web, *answers):
    """Return the capture or the error that these answers to a POST lead to, once all were asked for."""
    web[f"{WAYBACK}/save"] = in_turn(*answers)
    try:
        return save_page_now.save(ApiClient("It", WAYBACK, 0, "test", None), HOME, RemoteJob("", str))
    except ServiceError as error:
        return str(error)
    finally:
        assert web.paths().count("/save") == len(answers)


@pytest.mark.parametrize(
    "first",
    [
        refusal("user-session-limit"),
        refusal("no-browsers-available"),
        reply("", 429),
        reply("<h1>502 Bad Gateway</h1>", 502),
        accepted("browsing-timeout"),
        accepted("bad-gateway"),
    ],
)
def test_passing_trouble_is_tried_again(web, spn, first):
    assert save(web, first, accepted("done")).link == f"{WAYBACK}/web/20300101000000/{HOME}"


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ([accepted("browsing-timeout")] * 4, "refused it: No: browsing-timeout"),
        ([reply("", 502)] * 4, "failed: HTTP 502"),
        ([refusal("too-many-daily-captures")], "refused it: No: too-many-daily-captures"),
        ([accepted("blocked-url")], "refused it: No: blocked-url"),
        ([reply("", 401)], "does not accept your keys"),
    ],
)
def test_lasting_trouble_is_a_failure(web, spn, answers, said):
    assert said in save(web, *answers)


SAME = "The same snapshot had been made 1 hour, 12 minutes ago. You can make new capture after 24 hours."


@pytest.mark.parametrize("job", [None, "forgotten", "browsing-timeout"])
def test_a_snapshot_that_was_made_already_is_found_in_the_index(web, spn, job):
    spn.add(HOME, "20171025120000")
    row = spn.add(HOME, timestamp_of(time.time() - 72.5 * 60))
    found = save(web, accepted(job, message=SAME))
    assert (found.timestamp, found.note) == (row[1], "")


def test_a_snapshot_that_the_index_lacks_has_a_rough_time(web, spn):
    spn.add(HOME, "20171025120000")
    found = save(web, accepted(None, message=SAME))
    assert abs(time.time() - 72 * 60 - time_of(found.timestamp)) < 600
    assert "its time is rough" in found.note


def test_a_repeated_job_is_believed_over_the_message(web, spn):
    answers = accepted("browsing-timeout", message=SAME), accepted("done", message=SAME)
    assert save(web, *answers).timestamp == "20300101000000"


def test_only_what_matches_is_sent_and_no_key_is_stored(web, spn):
    web[f"{WAYBACK}/save"], web[f"{HOME}not"] = accepted(None, message=SAME), "Not sent"
    assert archive(f"{HOME}\n{HOME}not", save_page_now="/$", **URLS).ok
    (post,) = [hit for hit in web.hits if hit.method == "POST"]
    assert (dict(parse_qsl(post.body.decode())), post.headers["authorization"]) == (
        {"url": HOME},
        "LOW key:hush",
    )
    assert not any(b"hush" in path.read_bytes() for path in Path("output").glob("*.sqlite*"))


def test_the_limits_of_the_account_are_kept(web):
    user = {"daily_captures": 4, "daily_captures_limit": 5}
    web.other = in_turn(as_json(user | {"available": 0}), as_json(user | {"daily_captures": 5}))
    with pytest.raises(ServiceError, match="has made the 5 captures"):
        save_page_now.save(ApiClient("It", WAYBACK, 0, "test", None), HOME, RemoteJob("", str))
    assert [hit.method for hit in web.hits] == ["GET", "GET"]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_an_interrupted_run_sends_again_only_what_was_forgotten(web, spn, monkeypatch, is_forgotten):
    def interrupted(service, method, path, *rest, **options):
        if path.endswith(("/done", "/forgotten")):
            raise KeyboardInterrupt
        return call(service, method, path, *rest, **options)

    web[f"{WAYBACK}/save"] = in_turn(*[accepted("forgotten")] * is_forgotten, accepted("done"))
    call = ApiClient.call
    monkeypatch.setattr(ApiClient, "call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        archive(f"{HOME}\n", save_page_now=".", **URLS)
    monkeypatch.setattr(ApiClient, "call", call)
    assert archive(f"{HOME}\n", save_page_now=".", **URLS).ok
    assert web.paths("wayback.test").count("/save") == 1 + is_forgotten
