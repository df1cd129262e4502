import asyncio
import json
import shutil
from pathlib import Path

import pytest
from fakeweb import pdf, redirect, reply
from scraping import FAST, LINKS, TITLE, definition, inputs, read_json, scrape

import gleanery


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def titles():
    return {p.parent.name: read_json(p)["title"]["value"][0] for p in Path("output").glob("*/results.json")}


def test_a_download_with_a_regex_and_a_new_name_through_two_dois(web, cli):
    example = {
        "selector": "//link[@type='application/pdf']",
        "attribute": "href",
        "download": {"rename": "paper.pdf"},
        "regex": {"source": "([a-z]+)", "flags": ["m", "g"]},
    }
    Path("scrapers").mkdir()
    Path("scrapers/any.json").write_text(json.dumps(definition(r"\w+\.\w+")))
    Path("scrapers/journal.json").write_text(
        json.dumps(definition(r"journal\.test", pdf=example, bad={"selector": "//["}))
    )
    web["http://doi.test/1"] = web["http://doi.test/2"] = redirect(
        "http://journal.test/vol9/", "Set-Cookie: a=1"
    )
    web["http://journal.test/vol9/"] = reply(
        "<link type=application/pdf href=moths.pdf>", headers=["Set-Cookie: b=2"]
    )
    web["http://journal.test/vol9/moths.pdf"] = pdf("on moths")
    done = cli(
        "scrape",
        "--url",
        "http://doi.test/1",
        "--url",
        "http://doi.test/2",
        "--scraperdir",
        "scrapers",
        *FAST,
    )

    assert "journal.json: elements.bad.selector is not valid XPath" in done.stderr
    assert "pdf         2 of 2" in done.stderr
    for folder in ("output/http_doi.test_1", "output/http_doi.test_2"):
        assert read_json(f"{folder}/results.json") == {
            "pdf": {"value": [[["moths"], ["pdf"]]]},
            "bad": {"value": []},
        }
        assert Path(folder, "paper.pdf").read_bytes() == b"%PDF-1.4\non moths"
    assert (web.hits[-1].headers["cookie"], web.hits[-1].headers["referer"]) == (
        "b=2",
        "http://journal.test/vol9/",
    )


def test_follows_chain_and_keep_the_order_of_their_links(web):
    found = definition(
        caption={"selector": "//p", "follow": "figures"},
        large=LINKS | {"follow": "zoom"},
        lost=TITLE | {"follow": "nothing"},
    )
    found["followables"] = {
        "figures": {"selector": "//a/@href"},
        "zoom": {"selector": "//a/@href", "follow": "figures"},
        "nothing": {"selector": "//video/@src"},
    }
    web["http://a.test/"] = "<a href=/slow></a><a href=http://b.test/2></a><a href=/slow#again></a>"
    web["http://a.test/slow"] = redirect("/1")
    web["http://a.test/1"] = "<p>first</p><a href=zoom></a>"
    web["http://b.test/2"] = "<p>second</p>"
    web["http://a.test/zoom"] = "<a href=big.png></a>"
    web["http://a.test/big.png"] = reply(b"\x89PNG", kind="image/png")
    result = scrape("http://a.test/", found)["http://a.test/"]
    assert result.values == {"caption": ["first", "second"], "large": ["http://a.test/big.png"], "lost": []}
    assert result.hints["lost"] == "no page was followed for it"
    assert {capture["url"].rpartition("/")[2] for capture in result.captures} == {
        "",
        "1",
        "2",
        "zoom",
        "big.png",
    }


def test_downloads_get_safe_and_distinct_names(web):
    long, large = "/" + "%E6%B8%AF" * 120 + ".pdf", bytes(range(256)) * 12_000
    files = {
        "/chart?day=mon": (reply("1", kind="image/png"), "chart.png"),
        "/CHART?day=tue": (reply("2", kind="image/png"), "CHART-2.png"),
        long: (pdf(), "港" * 65 + ".pdf"),
        "/serve.aspx?doc=4": (
            pdf("", "Content-Disposition: attachment; filename=a.pdf; filename*=utf-8''%C3%A5r%20to.pdf"),
            "år to.pdf",
        ),
        "/serve.aspx?doc=5": (
            pdf("", 'Content-Disposition: attachment; filename="../../.bashrc"'),
            "bashrc.pdf",
        ),
        "/serve.aspx?doc=6": (reply("%PDF-1.4", kind="text/html"), "serve.pdf"),
        "/odd.pdf": (pdf("", "Content-Disposition: attachment; filename*0=a; filename*=b"), "odd.pdf"),
        "/results.json": (reply("{}", kind="application/json"), "results-2.json"),
        "/a%0A%3Cb%3E.csv": (reply("a,b", kind="text/html"), "a_b_.csv"),
        "/large.bin": (reply(large, kind="application/octet-stream"), "large.bin"),
    }
    web.routes = {f"http://a.test{path}": answer for path, (answer, _) in files.items()}
    web["http://a.test/page"] = "".join(
        f"<a href='{path}'></a>" for path in [*files, long, "mailto:x@a.test", "page"]
    )
    result = scrape("http://a.test/page", definition(files=LINKS), numbered=True)["http://a.test/page"]
    listed = {
        download["url"]: download["file"] for download in read_json("output/1/manifest.json")["downloads"]
    }
    expected = {f"http://a.test{path}": name for path, (_, name) in files.items()} | {
        "http://a.test/page": "page.html"
    }
    assert listed == expected | {"mailto:x@a.test": None}
    assert names("output/1") == sorted([*expected.values(), "manifest.json", "results.json"])
    assert Path("output/1/large.bin").read_bytes() == large
    assert not result.errors
    assert len(web.paths()) == len(files) + 1


@pytest.mark.parametrize(
    ("name", "element", "path"),
    [
        ("a", LINKS, "/f.pdf"),
        ("a", LINKS | {"download": {"rename": "a.zip"}}, "/f"),
        ("fulltext_pdf", LINKS, "/f"),
    ],
)
def test_a_page_in_place_of_a_document_is_a_failure_and_leaves_no_file(web, name, element, path):
    web["http://a.test/"], web.other = f"<a href={path}></a>", "\n<!-- gate --><h1>Subscribers only</h1>"
    result = scrape("http://a.test/", definition(**{name: element}), numbered=True)["http://a.test/"]
    assert "a web page came in place of" in result.errors[0]
    assert names("output/1") == ["manifest.json", "results.json"]


def test_failures_stop_nothing_and_only_they_are_tried_again(web, cli):
    web.other = lambda hit: (
        pdf() if hit.path.endswith("pdf") else f"<h1>{hit.path}</h1><a href={hit.path}.pdf></a>"
    )
    web["http://a.test/1.pdf"] = web["http://a.test/2"] = reply("", 404)
    urls = [
        "http://a.test/1",
        "http://a.test/2",
        "htp://typo",
        "http://other.test/4",
        "http://a.test/5",
        "http://a.test/5",
    ]
    command = (*inputs(urls, definition(r"a\.test", title=TITLE, files=LINKS)), "-n", *FAST)
    said = cli(*command, status=1).stderr
    for part in (
        "1.pdf: HTTP 404",
        "2: HTTP 404",
        "urls.txt, line 3",
        "no definition's url matches",
        "1 URL scraped, 4 failed",
    ):
        assert part in said
    assert titles() == {"1": "/1", "5": "/5", "6": "/5"}
    assert len(cli("why", "output").stdout.splitlines()) == 3

    web.routes.clear()
    web.hits.clear()
    cli(*command, status=1)
    assert sorted(web.paths()) == ["/1.pdf", "/2", "/2.pdf", "/4"]
    assert [(record["url"], record["errors"]) for record in cli.export()] == [
        (urls[n], []) for n in (0, 1, 4)
    ]


def test_a_changed_definition_is_applied_from_the_archive(web):
    web["http://a.test/"] = redirect("/page")
    web["http://a.test/page"] = reply("<h1>T</h1><a href=f.pdf></a>", headers=["Set-Cookie: s=1"])
    web["http://a.test/f.pdf"] = lambda hit: pdf() if hit.headers.get("cookie") == "s=1" else reply("", 403)
    url, both = "http://a.test/", definition(title=TITLE, files=LINKS)
    scrape(url)
    assert scrape(url, both, download=False)[url].values == {"title": ["T"], "files": ["http://a.test/f.pdf"]}
    assert web.paths() == ["/", "/page"]
    assert scrape(url, both)[url].downloads[0].file == "f.pdf"
    shutil.rmtree("output/http_a.test_")
    scrape(url, both, bibjson=True)
    assert names("output/http_a.test_") == ["bib.json", "f.pdf", "manifest.json", "results.json"]
    assert web.paths() == ["/", "/page", "/f.pdf"]
    scrape(url, both, new_run=True)
    assert web.paths() == ["/", "/page", "/f.pdf"] * 2


def test_a_command_works_on_its_own_list_alone(web, cli):
    web.other = "<h1>first</h1><h2>second</h2>"
    urls, other = [f"http://a.test/{n}" for n in range(30)], definition(title={"selector": "//h2"})
    process = cli.start(*inputs(urls), "-i", 120)
    web.wait_for(3)
    process.terminate()
    process.wait(30)
    before = web.paths()
    assert scrape(urls[0], other)[urls[0]].values == {"title": ["second"]}
    scrape("http://b.test/x")
    assert web.paths() == [*before, "/x"]
    assert "no longer in the list" in cli("why", "output", urls[-1]).stdout
    cli(*inputs(urls), *FAST)
    assert list(titles().values()) == ["first"] * 31
    assert len(web.paths()) == 31


def test_another_command_does_not_take_over_a_live_run(web, cli):
    web.other = lambda hit: f"<h1>{hit.headers.get('cookie')}</h1>"
    command = (*inputs(f"http://a.test/{n}" for n in range(40)), "-i", 200, "-H", "Cookie: in=1")
    process = cli.start(*command)
    web.wait_for(3)
    cli("scrape", "-u", "http://a.test/0", "-s", "site.json", *FAST)
    assert process.wait(60) == 0
    assert [hit.path for hit in web.hits if "cookie" not in hit.headers] == ["/robots.txt", "/0"]
    cli(*command)
    assert [*titles().values(), *(record["values"]["title"][0] for record in cli.export())] == ["in=1"] * 80
    assert len(web.paths()) == 41


def test_what_only_looks_like_success_is_a_failure(web):
    web["http://a.test/challenge"] = reply("", 202)
    web["http://a.test/ftp"] = "<a href=ftp://a.test/data></a>"
    found = scrape(web.routes, definition(files=LINKS))
    assert [result.errors for result in found.values()] == [
        ["HTTP 202 Accepted came in place of it"],
        ["ftp://a.test/data: only http and https links can be fetched"],
    ]


def test_files_of_an_earlier_run_stay_and_are_marked(web):
    web["http://a.test/"], web.other = "<a href=f.pdf></a>", pdf()
    scrape("http://a.test/", definition(files=LINKS), numbered=True)
    web["http://a.test/"] = reply("", 404)
    scrape("http://a.test/", definition(files=LINKS), numbered=True, new_run=True)
    assert read_json("output/1/manifest.json")["older_files"] == ["f.pdf", "results.json"]


def test_numbers_follow_an_edited_list_and_another_list_starts_after_them(web):
    web.other = lambda hit: (
        pdf() if hit.path.endswith("pdf") else f"<h1>{hit.path[1:]}</h1><a href={hit.path}.pdf></a>"
    )

    def run(letters):
        scrape(
            [f"http://a.test/{letter}" for letter in letters],
            definition(title=TITLE, files=LINKS),
            numbered=True,
        )

    run("abc")
    Path("output/1/notes.txt").write_text("mine")
    run("xac")
    assert titles() == {"1": "x", "2": "a", "3": "c", "http_a.test_b": "b"}
    assert names("output/1") == ["manifest.json", "notes.txt", "results.json", "x.pdf"]
    run("yz")
    run("yz")
    assert titles() == {"1": "x", "2": "a", "3": "c", "4": "y", "5": "z", "http_a.test_b": "b"}
    assert len(web.paths()) == 12


def test_folders_named_by_url_are_distinct_and_fit(web):
    web.other = lambda hit: f"<h1>{hit.path}</h1>"
    paths = ["/a/b", "/a_b", "/A/B", "/" + "x" * 400, "/" + "x" * 401]
    scrape(f"http://a.test{path}" for path in paths)
    assert sorted(titles().values()) == sorted(paths)
    assert len({name.lower() for name in titles()}) == 5


def test_a_file_that_is_not_ours_is_never_replaced(web):
    web.other = "<h1>T</h1>"
    Path("output/1").mkdir(parents=True)
    Path("output/1/results.json").write_text("mine")
    assert "is not ours" in scrape("http://a.test/", numbered=True)["http://a.test/"].errors[0]
    assert Path("output/1/results.json").read_text() == "mine"
    Path("output/1/results.json").unlink()
    assert not scrape("http://a.test/", numbered=True)["http://a.test/"].errors
    assert (titles(), web.paths()) == ({"1": "T"}, ["/"])


def test_it_runs_inside_an_event_loop(web):
    async def cell():
        return gleanery.scrape("http://a.test/", definition(), per_minute=6000, progress=seen.append)

    web.other, seen = "<h1>T</h1>", []
    report = asyncio.run(cell())
    assert (report.ok, report.state, report.done, seen[-1].done, seen[-1].requests) == (True, "done", 1, 1, 2)
    assert [result.values for result in report.results()] == [{"title": ["T"]}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-s site.json", "nothing to scrape"),
        ("-r urls.txt -s site.json -d .", "give either a definition"),
        ("-r urls.txt --env PASSWORD", "Give the definition with --scraper"),
        ("-r urls.txt -s nowhere.json", "nowhere.json: there is no such file"),
        ("-r urls.txt -s urls.txt", "urls.txt, line 1, column 1: is not JSON"),
        ("-u a.test -s site.json", "must start with https://"),
        ("-r urls.txt -s site.json -i 0", "--ratelimit is 0"),
        ("-r urls.txt -s site.json -f xml", "is not one of 'bibjson'"),
        ("-r urls.txt -s site.json -o urls.txt", "is a file"),
        ("-r urls.txt -s site.json --from-warc site.json", "site.json: damaged at offset 0"),
    ],
)
def test_bad_usage_exits_2_before_any_request(web, cli, arguments, message):
    inputs(["http://a.test/"])
    assert message in cli("scrape", *arguments.split(), status=2).stderr
    assert not web.hits
    assert not Path("output").exists()
