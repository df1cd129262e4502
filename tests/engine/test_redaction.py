"""Secrets put into requests and taken out of responses, in memory."""

import base64
import gzip
import html
import json
from dataclasses import replace
from urllib.parse import parse_qs, quote, quote_plus, unquote

import brotli
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gleanery.engine.commit import FetchResult
from gleanery.engine.redaction import Redactor, for_storage
from gleanery.fetch import secret_search
from gleanery.fetch.secret_substitution import Substitution
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.failure import Kind
from gleanery.model.request import QueuedRequest, Request
from gleanery.model.secret_references import Grant, reference
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings
from gleanery.page.navigation import forms, postback
from gleanery.store.requests import RequestUpdate, State

SECRET = "k7/é &\"<x>+=%'\\q"
GRANT = Grant("KEY", "0f" * 16, "https://a.test")
KEY = reference("KEY", GRANT.token)
ASKED = Request("https://a.test/", grants=(GRANT,))


def redacted(body, *fields, secret=SECRET, request=ASKED):
    """The capture as a handler sees it, and as it is stored."""
    head = Head("\r\n".join(["HTTP/1.1 200 OK", *fields, "", ""]).encode())
    capture = Capture(request.url, head, Body([body if isinstance(body, bytes) else body.encode()]))
    _, seen = Redactor(Settings(), Secrets(variables={"": {"KEY": secret}})).redact(request, capture)
    return seen, for_storage(
        FetchResult(QueuedRequest(1, request), RequestUpdate(State.DONE, "", 1), seen)
    ).capture


def text(capture):
    return b"".join(capture.body).decode()


def wire(secret=SECRET, **fields):
    return Substitution(replace(ASKED, **fields), {GRANT: secret}).for_the_wire()


@pytest.mark.parametrize(
    "spelled",
    [
        SECRET,
        SECRET.encode("cp1252"),
        html.escape(SECRET),
        html.escape(html.escape(SECRET)).replace("é", "&eacute;"),
        "".join(f"&#x{ord(one):X};" for one in SECRET),
        json.dumps(SECRET)[1:-1].replace("/", "\\/").replace("<", "\\u003C"),
        json.dumps(html.escape(SECRET))[1:-1].replace("&", "\\u0026"),
        quote(SECRET),
        quote_plus(SECRET, encoding="cp1252").lower(),
        quote(quote_plus(SECRET)),
        "".join(f"%{byte:02x}" for byte in SECRET.encode()),
        quote(json.dumps(SECRET)[1:-1]),
        SECRET.encode().hex(),
    ],
)
def test_an_echo_is_found_however_it_is_spelled(spelled):
    _, stored = redacted(b"<p>(%b)</p>" % (spelled if isinstance(spelled, bytes) else spelled.encode()))
    assert unquote(unquote(text(stored))) == "<p>([redacted-KEY])</p>"
    assert stored.head.get("content-length") == str(stored.body.size)


def test_a_secret_is_found_in_the_base64_of_utf_16():
    echo = base64.b64encode(f"id={SECRET}".encode("utf-16-le"))
    assert list(secret_search.find(echo, SECRET, ("utf-8",)))


@settings(max_examples=5)
@given(
    st.text(st.characters(codec="utf-8", categories="LNPS"), min_size=8, max_size=10), st.binary(max_size=5)
)
def test_view_state_is_stored_without_the_secret_and_sent_back_whole(secret, before):
    assume(not secret_search.is_ordinary(secret))
    state = base64.b64encode(before + secret.encode() + b"\xff\x01").decode()
    seen, stored = redacted(state.replace("+", "&#x2B;"), secret=secret)
    assert "[redacted-KEY]" in text(stored)
    assert len(html.unescape(text(stored))) < len("[redacted-KEY]") + 16
    body = forms.urlencode([("state", html.unescape(text(seen)))]).encode()
    assert parse_qs(wire(secret, body=body).body.decode()) == {"state": [state]}


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
@pytest.mark.parametrize("times", [1, 2])
def test_a_link_is_followed_as_the_site_wrote_it(charset, times):
    key = quote_plus(SECRET, encoding=charset)
    link = f"https://a.test/?key={key if times == 1 else quote(key)}"
    assert wire(url=text(redacted(link)[0])).url == link


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("br", brotli.compress)])
def test_a_compressed_body_is_unpacked_only_if_it_holds_the_secret(coding, compress):
    _, stored = redacted(compress(f"({SECRET})".encode()), f"Content-Encoding: {coding}")
    assert b"".join(stored.decoded(100)) == b"([redacted-KEY])"
    _, stored = redacted(packed := compress(b"nothing"), f"Content-Encoding: {coding}")
    assert (b"".join(stored.body), stored.echoed) == (packed, ())


def test_a_body_that_cannot_be_searched_is_not_kept():
    _, stored = redacted(gzip.compress(SECRET.encode())[:-4], "Content-Encoding: gzip")
    assert (stored.body.size, stored.failure.kind, stored.truncated) == (0, Kind.CONTENT, "unspecified")


def test_utf_16_and_partial_postbacks_stay_readable():
    _, stored = redacted(f"<p>{SECRET}".encode("utf-16"))
    assert b"".join(stored.body).decode("utf-16") == "<p>[redacted-KEY]"
    for capture in redacted(f"{len(SECRET)}|hiddenField|a|{SECRET}|2|updatePanel|b|ok|"):
        assert '<div id="b">ok</div>' in postback.whole_page(text(capture), Request(""))
        assert "[redacted-KEY" in text(capture)


def test_the_password_within_ready_made_basic_credentials_is_a_secret_too():
    _, stored = redacted("desk, plum-42-tree", secret=base64.b64encode(b"desk:plum-42-tree").decode())
    assert text(stored) == "desk, [redacted-KEY]"


def test_an_ordinary_secret_fails_a_page_that_it_would_change():
    _, stored = redacted("<td>Booking 4711</td>", secret="4711")
    assert "too short or ordinary" in stored.failure.reason
    assert (stored.body.size, stored.truncated) == (0, "unspecified")
    _, stored = redacted("B47110 <a href='?a=1&amp;pin=4711'>", "Content-Length: 4711", secret="4711")
    assert (text(stored), stored.failure) == ("B47110 <a href='?a=1&amp;pin=[redacted-KEY]'>", None)
    _, stored = redacted("Booking 4711", secret="4711", request=Request(ASKED.url))  # it was not sent yet
    assert (text(stored), stored.failure) == ("Booking 4711", None)


def test_a_secret_is_sent_in_the_encoding_of_its_place():
    def body(content, kind):
        return wire(body=content.encode(), headers=(("Content-Type", kind),)).body

    assert wire(url=f"https://a.test/{quote(KEY)}/").url == f"https://a.test/{quote(SECRET, safe='')}/"
    assert json.loads(body(json.dumps([KEY]), "application/json")) == [SECRET]
    in_xml = body(KEY, "text/xml").decode()
    assert ("<" in in_xml, html.unescape(in_xml)) == (False, SECRET)
    for charset in ("utf-8", "windows-1252", "shift_jis"):
        sent = body(forms.urlencode([("a", KEY)], charset), forms.URLENCODED)
        assert sent.decode() == forms.urlencode([("a", SECRET)], charset)
    basic = base64.b64encode(f"desk:{SECRET}".encode()).decode()
    sent = wire(headers=(("X-Key", KEY), ("Authorization", f"Basic desk:{KEY}")))
    assert dict(sent.headers) == {"X-Key": SECRET, "Authorization": f"Basic {basic}"}


@pytest.mark.parametrize("site", ["https://b.test", "http://a.test"])
def test_a_secret_goes_to_no_other_site_and_never_in_clear(site):
    sent = wire(url=f"{site}/?key={KEY}", headers=(("X-Key", KEY),))
    assert (sent.url, sent.headers) == (f"{site}/?key=[redacted-KEY]", ())
    posted = replace(ASKED, url=f"{site}/", body=KEY.encode())
    assert f"it would send KEY to {site}" in Substitution(posted, {GRANT: SECRET}).refusal().reason


@pytest.mark.parametrize("written", ["[redacted-KEY]", reference("KEY", "1e" * 16)])
def test_a_reference_without_the_token_is_only_text(written):
    assert wire(url=f"https://a.test/?q={written}").url == "https://a.test/?q=[redacted-KEY]"
