import pytest

from gleanery.model import cookies

NOW = 1_700_000_000


def sent(lines, to, set_at="http://www.a.test/dir/page", later=0):
    jar = cookies.merge((), filter(None, (cookies.parse(line, set_at, NOW) for line in lines)), NOW)
    return "; ".join(cookie.pair for cookie in cookies.for_url(jar, to, NOW + later))


def test_values_go_back_as_they_came_and_in_order():
    lines = [
        "token=Zm9+/w==; Path=/",
        'motto="onward"; Path=/',
        "basket=figs=2&oats=5; Partitioned; Path=/",
    ]
    assert sent(lines, "http://www.a.test/till") == 'token=Zm9+/w==; motto="onward"; basket=figs=2&oats=5'


@pytest.mark.parametrize(
    ("line", "to", "goes"),
    [
        ("a=1", "http://www.a.test/dir/other", True),
        ("a=1", "http://www.a.test/directory", False),
        ("a=1; Path=/", "http://cdn.a.test/", False),
        ("a=1; path=/; DOMAIN=.A.test", "http://cdn.a.test/", True),
        ("a=1; Path=/; Domain=a.test", "http://nota.test/", False),
        ("a=1; Path=/; Domain=test", "http://b.test/", False),
        ("a=1; Path=/; Domain=b.test", "http://b.test/", False),
        ("a=1; Path=/; Secure", "http://www.a.test/", False),
        ("a=1; Path=/; Secure", "https://www.a.test/", True),
        ("a=1; Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "http://www.a.test/", False),
        ("a=1; Path=/; Expires=Mon, 01 Jan 1900 00:00:00 GMT", "http://www.a.test/", False),
        ("a=1; Path=/; Expires=whenever", "http://www.a.test/", True),
        ("a=1; Path=/; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT", "http://www.a.test/", True),
    ],
)
def test_where_a_cookie_goes(line, to, goes):
    assert sent([line], to) == ("a=1" if goes else "")


@pytest.mark.parametrize(
    ("date", "expires"),
    [
        ("Thu, 01-Jan-70 00:00:01 GMT", 1),
        ("Friday, 31-Dec-99 23:59:59 GMT", 946_684_799),
        ("Tue, 01-Jan-69 00:00:00 GMT", 3_124_224_000),
        ("Sun Nov  6 08:49:37 1994", 784_111_777),
        ("8:49:37pm 1994 november 6th +0900", 784_111_777),
        ("Wed, 31 Dec 1969 23:59:59 GMT", -1),
        ("01 Jan 1970 00:00:05 GMT; Expires=never", 5),
        ("01 Jan 1600 00:00:00 GMT", None),
        ("30 Feb 2031 00:00:00 GMT", None),
        ("01 Jan 2031 24:00:00 GMT", None),
        ("01 Jan 2031", None),
        ("01 Jan 20310 00:00:00 GMT", None),
    ],
)
def test_dates_are_read_as_rfc_6265_says(date, expires):
    assert cookies.parse(f"a=1; Expires={date}", "http://a.test/", NOW).expires == expires


def test_a_cookie_is_replaced_removed_and_expires():
    assert sent(["a=1", "b=2", "c=3", "a=4", "c=; Max-Age=0"], "http://www.a.test/dir/") == "a=4; b=2"
    assert sent(["a=1; Max-Age=60"], "http://www.a.test/dir/", later=61) == ""
