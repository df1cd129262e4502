"""Each reader gives the clean file's result for a file as people save it, or names what is wrong."""

import json
from pathlib import Path

import pytest

from gleanery import InputError
from gleanery.fetch import robots
from gleanery.inputs.access import Access
from gleanery.inputs.text import read_text
from gleanery.inputs.urllist import read_urls
from gleanery.jobs.archive import config
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.crawl import config_loader, sitemaps
from gleanery.jobs.ingest.definitions.project import Project, name_list
from gleanery.jobs.scrape import definition
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.request import Request
from gleanery.page.formats import readers
from gleanery.page.tree import elements

CRAWL = "user_agent: bot\nlangs_of_interest: ca\noutput_dir: out\n"
SEEDS = ["http://a.test/", "http://xn--caf-dma.test/x"]


def served(content, kind="text/csv"):
    capture = Capture("http://a.test/", Head.of_type(kind), content=content)
    rows = elements(readers.read(Request(capture.url), capture).root)
    return [[cell.text for cell in elements(row)] for row in rows]


def saved(content, name):
    (path := Path("Mes données (2)", name)).parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


# For each file: its text, its reader, and the result.
READERS = {
    "urls.txt": ("http://a.test/\nhttp://café.test/x", lambda path: read_urls(path).entries, SEEDS),
    "names.csv": ("Surname\nMuñ\nZed", lambda path: name_list(read_text(path), path.name), ["Muñ", "Zed"]),
    "site.json": (
        '{"url": ".",\n"elements": {"títol": {"css": "h1"}}}',
        lambda path: definition.load(path.parent)[0].elements[0].name,
        "títol",
    ),
    "crawl.yaml": (
        f"{CRAWL}Seed_URLs:\n- a.test\n- café.test/x",
        lambda path: config_loader.load(path).config.seed_urls,
        SEEDS,
    ),
    "archive.yaml": ("Wayback: Yes\n# é", lambda path: config.load(path, {}).config.wayback, True),
    "region.yaml": (
        "Name: Añasco\nrate: 5",
        lambda path: Project(path.parent).yaml(path.name).fields(["name", "rate"])["name"].text(),
        "Añasco",
    ),
    "spec.txt": (
        "Title=Crème\nhttp://a.test/",
        lambda path: Spec.parse(read_text(path)).get("title"),
        "Crème",
    ),
    "cookies.txt": (
        "a.test\tFALSE\t/\tFALSE\t0\ta\tb\nA.TEST\ttrue\t/\tfalse\t0\tc\t",
        lambda path: [(one.domain, one.pair) for one in Access(cookies=path).read().cookies],
        [("a.test", "a=b"), ("a.test", "c=")],
    ),
    "headers.txt": (
        "A.test X-Key: a\nb.test X-Key: b",
        lambda path: [tuple(one) for one in Access([f"@{path}"]).read().headers],
        [("a.test", "X-Key", "a"), ("b.test", "X-Key", "b")],
    ),
    "served.csv": ("Id,Name\n01,Muñ", lambda path: served(path.read_bytes()), [["01", "Muñ"]]),
    "served.json": (
        '[{"id": "01",\n"name": "Muñ"}]',
        lambda path: served(path.read_bytes(), "text/html"),
        [["01", "Muñ"]],
    ),
    "robots.txt": (
        "User-agent: *\nCrawl-delay: 7",
        lambda path: (
            robots.RobotsRules(
                robots.from_capture("", Capture("", content=path.read_bytes()), None), "us"
            ).delay
        ),
        7,
    ),
    "sitemap.txt": (
        "\n".join(SEEDS),
        lambda path: sitemaps.read(Capture("", body=Body([path.read_bytes()])))[0],
        SEEDS,
    ),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_with_a_mark_windows_line_ends_blank_lines_and_capitals(name, encoding):
    text, read, expected = READERS[name]
    content = "\ufeff" + f"\n{text}\n\n".replace("\n", "\r\n\r\n")
    assert read(saved(content.encode(encoding), name.upper())) == expected


@pytest.mark.parametrize(
    "content",
    [
        "Name,Site\nOne,a.test\nTwo,café.test/x\n",
        "Domain;Notes\nA.TEST;one\ncafe\u0301.test/x;two\n",
        "a.test,One\ncafé.test/x,Two\n",
        "a.test  # ours\n<café.test/x>\n",
        "b.test,http://a.test/\nc.test,http://café.test/x\n",
    ],
)
def test_seeds_without_a_scheme_in_a_spreadsheet(content):
    assert read_urls(saved(content, "seeds.csv"), hosts=True).entries == SEEDS


def test_a_crawl_says_which_row_has_no_seed():
    saved("Our sites\nName,Site\nOne,a.test:8080\nTotal,\n", "seeds.csv")
    loaded = config_loader.load(saved(f"{CRAWL}seed_urls_from_file: seeds.csv", "crawl.yaml"))
    assert loaded.config.seed_urls == ["http://a.test:8080/"]
    assert [warning.partition("seeds.csv")[2] for warning in loaded.warnings] == [
        ", line 4: has no URL. Give it one, or remove it."
    ]


def test_a_name_list_with_only_headings_is_refused():
    with pytest.raises(InputError, match="holds no name"):
        name_list("Last,First\n", "names.csv")


@pytest.mark.parametrize(
    ("last", "is_kept"),
    [
        ("Total,,300", False),
        (',GRAND TOTAL:,"$1,200"', False),
        ("Total records: 2", False),
        ("Total,Oil Street,300", True),
        ("Total,12,300", True),
        ("Total,,none", True),
        ("Total Wine,,300", True),
    ],
)
def test_a_row_of_totals_is_no_record_and_a_firm_of_that_name_is(last, is_kept):
    assert len(served(f"Firm,Street,Fee\nAuk,Bay Road,100\nTern,Hill,200\n{last}\n".encode())) == 2 + is_kept


def test_the_padding_of_a_fixed_width_export_is_dropped():
    assert served(b"Id,Name\n1\0\0,Ob\0\n") == [["1", "Ob"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r'output_dir: "C:\Users\me"', "line 1: .* single quotes around a value with backslashes"),
        (r'url_blacklist: "\bads\b"', "line 1: .* single quotes around a value with backslashes"),
        (r'a: "\0"', "gives no letter"),
        (r'a: "\ud800"', "gives no letter"),
        (r'a: "\U99999999"', "is no character"),
        ("%YAML 1.3\n---\na: b", "is not valid YAML"),
        (f"{CRAWL}seed_urls_from_file: ~seeds.txt", "line 4: .* no such user"),
        (f"{CRAWL}seed_urls_from_file: {'a' * 300}", "line 4: .* no such file"),
    ],
    ids=range(8),
)
def test_a_slip_in_yaml_is_named(line, message):
    with pytest.raises(InputError, match=message):
        config_loader.load(saved(line, "crawl.yaml"))


@pytest.mark.filterwarnings("error")
def test_yaml_may_be_json_and_may_use_an_anchor_twice():
    text = f"a: &x {json.dumps('🍐')}\nb: &x é\nc: *x"
    path = saved(text, "a.yaml")
    found = Project(path.parent).yaml(path.name).mapping()
    assert [node.text() for node in found.values()] == ["🍐", "é", "é"]


def test_a_word_boundary_that_json_reads_as_a_backspace_is_named():
    with pytest.raises(InputError, match=r"url has \\b, which JSON reads as a backspace"):
        definition.load(saved(r'{"url": "\bjournal", "elements": {"a": {"css": "a"}}}', "site.json"))
