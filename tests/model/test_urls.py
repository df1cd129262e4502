import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanery.fetch.routing import Routes, is_private
from gleanery.model import urls


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("\t /news/atom\n\n ", "http://a.test/news/atom"),
        ("/annual\n_report", "http://a.test/annual_report"),
        ("bus times.ods", "http://a.test/dir/bus%20times.ods"),
        ("Http://A.Test:80/old/../Parks/./eastGate#map", "http://a.test/Parks/eastGate"),
        ("/tag/tcp%2Fip?print&to=9&from=4", "http://a.test/tag/tcp%2Fip?print&to=9&from=4"),
        ("//cdn.test/f.pdf", "http://cdn.test/f.pdf"),
        ("http://me:secret@b.test/x@y", "http://b.test/x@y"),
        ("http://bücher.test/ü", "http://xn--bcher-kva.test/%C3%BC"),
        ("http://[hostname]/shop", None),
        ("http://a.test:eighty/", None),
        pytest.param(f"//{'a' * 248}.test.:81", f"http://{'a' * 248}.test.:81/", id="the longest host"),
        pytest.param(f"//{'a' * 249}.test", None, id="a longer host"),
        ("file:///etc/hosts", None),
        ("javascript:go()", None),
    ],
)
def test_links_are_read_as_a_browser_reads_them(link, expected):
    assert urls.fetchable(link, "http://a.test/dir/page") == expected


def test_a_query_takes_the_encoding_of_its_page():
    found = urls.fetchable("/søk?ord=søk&by=港", "http://a.test/", "windows-1252")
    assert found == "http://a.test/s%C3%B8k?ord=s%F8k&by=%26%2328207%3B"


@given(st.text(st.sampled_from("ab/.%2F?#&=@:; \\é\t")))
def test_a_url_is_its_own_normal_form(link):
    if url := urls.fetchable(link, "http://a.test/x/y"):
        assert urls.fetchable(url) == url == urls.origin(url) + urls.target(url)


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("http://www.example.co.uk/", "example.co.uk"),
        ("https://a.b.journal.test:8443/", "journal.test"),
        ("http://one.github.io/", "one.github.io"),
        ("http://journal.test./", "journal.test"),
        ("http://127.0.0.1:8000/", "127.0.0.1"),
        ("http://[::1]:8000/", "[::1]"),
        ("http://localhost/", "localhost"),
    ],
)
def test_sites(url, site):
    assert urls.site(url) == site


@pytest.mark.parametrize(
    "address", ["127.0.0.2", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"]
)
def test_a_private_address_is_known_in_any_wrapper(address):
    assert is_private(ipaddress.ip_address(address))


def test_only_what_the_user_named_may_be_private():
    routes = Routes(["127.0.0.1:8000", "wiki.test", "127.0.5.0/24"], None)
    assert not routes.refuses("http://127.0.0.1:8000/")
    assert not routes.refuses("https://wiki.test/", "127.0.0.9")
    assert not routes.refuses("http://other.test/", "127.0.5.7")
    assert not routes.refuses("http://other.test/")
    assert routes.refuses("http://other.test/", "127.0.0.9")
    assert routes.refuses("http://127.0.0.1:8001/")
    assert routes.refuses("http://app.localhost/")
    assert routes.refuses(urls.fetchable("http://0x7f.1/"))


def test_proxies_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://plain.test:1")
    monkeypatch.setenv("HTTPS_PROXY", "socks5://socks.test:1")
    monkeypatch.setenv("no_proxy", ".inside.test, 127.0.0.0/8")
    routes = Routes([], None)
    assert routes.proxy("http://notinside.test/") == "http://plain.test:1"
    assert routes.proxy("https://a.test/") == "socks5h://socks.test:1"
    assert routes.proxy("http://www.inside.test/") == routes.proxy("http://127.0.0.3:81/") == ""
    assert Routes([], "http://own.test:1").proxy("http://inside.test/") == "http://own.test:1"
