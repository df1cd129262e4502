"""Paging, forms and JSON trees, used on pages in memory with no job."""

import json
from urllib.parse import parse_qsl

import pytest

from gleanery.model.capture import Capture, Head
from gleanery.model.request import Request
from gleanery.page.formats import readers
from gleanery.page.navigation import forms
from gleanery.page.navigation.paging import Paging
from gleanery.page.navigation.request_builder import RequestBuilder, passwords_of
from gleanery.page.selectors.xpath import Query
from gleanery.page.tree import line_of

START = Request("https://shop.test/books", scope="books")


def read(request, content):
    return readers.read(request, Capture(request.url, Head.of_type("text/html"), content=content.encode()))


def select(tree, xpath):
    return Query(xpath).evaluate(tree, tree.root, {})


def click(request, content, xpath, fill=None):
    tree = read(request, content)
    return RequestBuilder(request, 1).build(forms.click(tree, select(tree, xpath)[0], fill or {}))


@pytest.mark.parametrize(
    ("following", "pages", "went_back"),
    [
        ([2, 3, 3], [1, 2, 3, 3], False),
        ([2, 3, 1], [1, 2, 3, 1], True),
        ([2, 3, 4, 5, 3], [1, 2, 3, 4, 5, 3, 4], True),
    ],
)
def test_paging_through_json_ends_at_a_loop(following, pages, went_back):
    request, seen = Request(f"{START.url}?p=1"), []
    for _ in range(20):
        seen.append(number := int(request.url[-1]))
        tree = read(request, json.dumps({"Books": [f"Book {number}"], "next": f"?p={following[number - 1]}"}))
        paging = Paging(request.context, map(line_of, select(tree, "books")))
        if paging.is_repeat:
            break
        link = forms.click(tree, select(tree, "next")[0], {})
        request = RequestBuilder(request, number).build(link, context=paging.next_context())
    assert (seen, paging.number, paging.went_back) == (pages, len(pages), went_back)


def test_a_postback_submits_its_form():
    page = """<form method=post><input type=hidden name=__VIEWSTATE value=one>
        <a href="javascript:__doPostBack('grid','Page$2')">Next</a></form>"""
    request = click(START, page, "//a")
    assert (request.method, request.url, request.referrer) == ("POST", START.url, START.url)
    assert (request.headers, request.scope) == ((("Content-Type", forms.URLENCODED),), "books")
    assert request.body == b"__VIEWSTATE=one&__EVENTTARGET=grid&__EVENTARGUMENT=Page%242"


def test_a_button_is_not_sent_again_after_a_partial_update():
    page = "<form method=post><input type=hidden name=q value=pears><input type=submit name=search></form>"
    searched = click(START, page, "//input[@name = 'search']")
    panel = "<button name=more value=2>"
    request = click(searched, f"{len(panel)}|updatePanel|list|{panel}|", "//button")
    assert (searched.body, request.body) == (b"q=pears&search=Submit", b"q=pears&more=2")


def test_a_password_is_kept_out_of_the_request():
    page = "<form method=post action=/in><input name=user><input type=password name=pw></form>"
    request = click(START, page, "//form", {"user": ["desk"], "pw": ["quince"]})
    assert dict(parse_qsl(request.body.decode()))["user"] == "desk"
    assert "quince" not in repr(request)
    (grant,) = request.grants
    assert (grant.origin, passwords_of([request])) == ("https://shop.test", {grant: "quince"})


def test_a_multipart_body_with_a_password_has_the_boundary_of_its_header():
    page = "<form method=post enctype=multipart/form-data><input type=password name=pw></form>"
    request = click(START, page, "//form", {"pw": ["quince"]})
    boundary = dict(request.headers)["Content-Type"].partition("boundary=")[2]
    assert request.body.endswith(f"--{boundary}--\r\n".encode())
