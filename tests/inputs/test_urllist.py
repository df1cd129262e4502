from pathlib import Path

import pytest

from gleanery import InputError
from gleanery.inputs.urllist import read_urls

A, B = "http://a.test/caf%C3%A9", "http://b.test/x?ids=1,2;3"


def read(content, name="urls.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_urls(Path(name))


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff\r\n  {A} \r\n\r\n# later\r\n{B}  # mine\r\n",
        f"HTTP://A.TEST/café\r{B}#top\r".encode("utf-16"),
        f'URL\n<{A}>\n"{B}"\n',
        f'Articles to read\n\nid,URL,title\n1,{A},"One,\nand more"\n,,\n2,"{B}",Two\n',
        f'url;year\n{A};2020\n"{B}";2021\n',
        f'sep=;\nHome page;Link\nhttp://c.test/;{A}\nhttp://d.test/;"{B}"\n',
        f"One\t{A}\nTwo\t{B}\n",
        f'1,{A}\n2,"{B}"\n',
    ],
)
@pytest.mark.parametrize("name", ["urls.txt", "URLS.CSV"])
def test_a_list_as_people_save_it(content, name):
    found = read(content, name)
    assert (found.entries, found.bad) == ([A, B], {})


@pytest.mark.parametrize(
    ("content", "places"),
    [
        (f"url,title,year\n{A},One\n{A},Two,2020\n", [A, A]),
        (f"{A}\n{B}\tread this first\n", [A, B]),
        (f"htp:/a.test/1\n{A}\n", [None, A]),
        (f"title,url\nOne,\nTwo,{A}\n", [None, A]),
        (f'url,title\n{A},"B "x" y"\n{A},"never closed\n{A},{"x" * 200_000}\n{A},Four\n', [A] * 4),
    ],
    ids=range(5),
)
def test_an_odd_row_costs_no_other(content, places):
    assert read(content).entries == places


def test_a_comma_in_a_plain_list_is_part_of_its_url():
    assert read(f"{B}\n{A}\n").entries == read(f"url\n{B}\n{A}\n", "urls.csv").entries == [B, A]


def test_a_doi_stands_for_its_resolver():
    assert read("doi\n10.5555/a<1>#b\ndoi:10.5555/c\n").entries == [
        "https://doi.org/10.5555/a%3C1%3E%23b",
        "https://doi.org/10.5555/c",
    ]


def test_a_bad_line_keeps_its_place_and_gets_its_fix():
    found = read(f"www.a.test/x\n{A}\n\nhttp://me:hunter2@a.test/\nhttp://a.test:port/\n{A} {B}\n{B}\n")
    assert found.entries == [None, A, None, None, None, B]
    assert [place.split()[-1] for place in found.bad] == ["1", "4", "5", "6"]
    said = " ".join(found.problems)
    assert all(
        fix in said for fix in ("must start with https://", "holds a password", "its port", "more than one")
    )
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "holds no URL"),
        (b"http://a.test/\nhttp://a.test/caf\xe9\n", "line 2: is not UTF-8"),
        (b"PK\x03\x04", "Save it as CSV"),
        (f"page,pdf\n{A},{A}\n", "columns 1 and 2 hold URLs"),
        (f"DOI,Journal site\n10.5555/1,{A}\n", "columns 1 and 2 hold URLs"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
