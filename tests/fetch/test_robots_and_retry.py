"""robots.txt and Retry-After as sites write them."""

import pytest
from fakeweb import reply

from gleanery.fetch.retry import retry_after
from gleanery.fetch.robots import RobotsRules
from gleanery.model.capture import Capture, Head
from gleanery.model.outcome import RobotsFile


@pytest.mark.parametrize(
    ("lines", "is_obeyed"),
    [
        ("User-agent owlbot", True),
        ("user agent\tOwlBot/2.0  # that one", True),
        ("User-agent *", True),
        ("\xa0User-agent :\xa0owlbot", True),
        ("User-agent: * and the rest", True),
        ("User-agent: *#all", True),
        ("User-agent owlbot\nCrawl-delay 5\nUser-agent elkbot", True),
        ("User-agent: *bot", False),
        ("User-agent *bot", False),
        ("User-agent us", False),
        ("User-agent owl", False),
        ("User-agent: *\nAllow: /a\nUser-agent elkbot", False),
        ("# User-agent: owlbot", False),
    ],
)
def test_whose_group_it_is(lines, is_obeyed):
    rules = RobotsRules(RobotsFile("http://a.test", f"{lines}\nDisallow /shop", None, 0), "owlbot")
    assert bool(rules.refusal("http://a.test/shop")) == is_obeyed


@pytest.mark.parametrize("now", ["Sun, 04 May 2042 09:41:58 GMT", "Sun May  4 09:41:58 2042"])
@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("Sun, 04 May 2042 09:42:08 GMT", 10),
        ("Sunday, 04-May-42 09:42:08 GMT", 10),
        ("Sun May  4 09:42:08 2042", 10),
        ("Sun, 04 May 2042 11:42:08 +0200", 10),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 0),
        ("Sun, 04 May 99999999999 09:42:08 GMT", 0),
        ("soon", 0),
        ("7", 7),
    ],
)
def test_retry_after_takes_every_form_of_date(now, value, seconds):
    head = Head(reply("", 503, headers=[f"Date: {now}", f"Retry-After: {value}"]))
    assert retry_after(Capture("http://a.test/", head)) == seconds
