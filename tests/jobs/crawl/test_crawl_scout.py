"""The most wanted text for the fewest requests."""

import os
import signal
import threading

import pytest
from crawling import configure, crawl, fetched, kept, page
from fakeweb import in_turn, reply, text, until

from gleanery.jobs.crawl import scout
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.frontier_policy import CrawlPolicy
from gleanery.jobs.crawl.handler import CrawlHandler
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure
from gleanery.model.request import Request
from gleanery.page.text.languages import Languages


def site(web, languages, host="a.test"):
    """The home page links to every path, in order."""
    web[f"http://{host}/"] = "".join(f"<a href='{path}'></a>" for path in languages)
    for path, language in languages.items():
        web[f"http://{host}{path}"] = page(language, host + path)


def requests_until(web, languages, share=0.9):
    places = [place for place, path in enumerate(fetched(web), 1) if languages.get(path) == "ca"]
    return places[int(len(places) * share) - 1]


@pytest.mark.parametrize(
    ("sample", "options", "cause"),
    [
        ({"ca": 20, "en": 180}, {"mandatory_lang": "ca"}, ""),
        ({"ca": 19, "en": 181}, {"mandatory_lang": "ca"}, "under 10% ca"),
        ({"es": 200}, {"mandatory_lang": "ca"}, "no ca"),
        ({"es": 1, "en": 199}, {}, ""),
        ({"en": 200}, {}, "no wanted language"),
        ({"ca": 200}, {"min_langs_in_site": 2}, "fewer than 2 wanted languages"),
    ],
)
def test_the_rule(sample, options, cause):
    assert (
        scout.shortfall(sample, Config("bot", ["ca", "es"], "out", **{"min_langs_in_site": 1} | options))
        == cause
    )


def test_a_barren_site_is_dropped_at_once_and_the_verdict_lasts(web, cli):
    site(web, {f"/{n}": "en" for n in range(100)})
    site(web, {f"/{n}": "ca" for n in range(30)}, "b.test")
    seeds = ("http://a.test/", "http://b.test/")
    shown = cli("crawl", configure(*seeds, scout_steps=20)).stderr
    assert all(part in shown for part in ("language", "best sites", "b.test", "no wanted language"))
    assert [len(fetched(web, host)) for host in ("a.test", "b.test")] == [20, 31]
    cli("crawl", configure(*seeds, scout_steps=20, resume_crawling=True))
    assert len(fetched(web)) == 51
    assert (
        "dropped it: no wanted language in 20 pages (en 19, und 1)"
        in cli("why", "output", "http://a.test/99").stdout
    )
    assert "the scout kept it" in cli("why", "output", "http://b.test/").stdout
    assert crawl(*seeds, scout_steps=50, resume_crawling=True).harvest.dropped == {"no wanted language": 1}
    assert len(fetched(web, "a.test")) == 50


def test_wanting_another_language_drops_no_site_that_was_kept(web, cli):
    site(web, {f"/{n}": "ca" for n in range(40)})
    crawl(scout_steps=5, max_pages=10)
    more = configure(scout_steps=5, langs_of_interest=["ca", "oc"], resume_crawling=True)
    assert "set min_langs_in_site: 1" in cli("crawl", more).stderr
    assert len(fetched(web)) == 41
    assert "the scout kept it" in cli("why", "output", "a.test").stdout


def test_a_site_counts_as_dropped_once():
    config = Config("bot", ["ca"], "out", ["http://a.test/"], scout_steps=1)
    handler = CrawlHandler(config, Languages({}, {}, {}), CrawlPolicy(config))
    state, dropped = {"sample": {"en": 1}}, []
    for _ in range(2):
        failed = Capture("http://a.test/", failure=Failure.of_status(404))
        dropped += handler(Request(failed.url, lane="none    "), failed, state).counters
    assert dropped == ["dropped:no wanted language"]


@pytest.mark.parametrize("form", ["/{part}/{n}.html", "/docs/{part}/{n}", "/index.php?id={n}&v={part}"])
def test_what_pays_is_learned_where_names_say_nothing(web, form):
    sizes = {"k1": ("en", 300), "k2": ("es", 100), "k3": ("ca", 60), "k4": ("en", 40)}
    languages = {
        form.format(part=part, n=n): language for part, (language, size) in sizes.items() for n in range(size)
    }
    site(web, languages)
    crawl(scout_steps=999, max_pages=150)
    assert sum(languages.get(path) == "ca" for path in fetched(web)) == 60
    assert requests_until(web, languages) <= 90


def test_a_big_foreign_folder_does_not_hide_a_small_wanted_one(web):
    site(web, {f"/big/{n // 3}/{n}": "en" for n in range(600)} | {f"/small/{n}": "ca" for n in range(8)})
    report = crawl(scout_steps=25, mandatory_lang="ca", max_pages=40)
    assert (report.harvest.documents, report.harvest.dropped) == (8, {})


def test_the_sample_comes_from_all_over_a_long_list(web):
    site(web, {f"/{n}": "ca" if 150 <= n < 250 else "es" for n in range(300)})
    assert crawl(scout_steps=30, mandatory_lang="ca", max_pages=40).harvest.dropped == {}


def test_one_broken_part_does_not_park_a_site(web):
    site(web, {f"/{n}": "ca" for n in range(100)})
    web.routes |= {f"http://a.test/{n}": reply("", 500) for n in range(5, 45)}
    assert crawl(max_attempts=1).harvest.documents == 60


def test_a_promising_folder_that_is_broken_does_not_keep_the_rest_from_being_read(web):
    site(web, {f"/ca/{n}": "ca" for n in range(60)} | {f"/news/{n}": "ca" for n in range(20)})
    web.routes |= {f"http://a.test/ca/{n}": reply("", 500) for n in range(60)}
    assert crawl().harvest.documents == 20


def test_the_language_that_pays_does_not_hide_a_second_that_the_rule_asks_for(web):
    site(
        web,
        {
            f"/{part}/{n}": language
            for part, language in (("x", "ca"), ("y", "en"), ("a", "es"))
            for n in range(99)
        },
    )
    assert crawl(langs_of_interest=["ca", "es"], scout_steps=20, max_pages=30).harvest.dropped == {}


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/99 hreflang=ca-ES></a>",
        "<a href=/99>Català</a>",
        "<a href=/99><img alt=CAT></a>",
        "<a href=/99>Les notícies del nostre poble i dels seus veïns</a>",
    ],
)
def test_what_a_link_says_is_heeded(web, link):
    web["http://a.test/"] = page("en", links=range(50)) + link
    web.other = lambda hit: page("en", hit.path)
    crawl(max_pages=5)
    assert fetched(web)[1] == "/99"


def test_the_parents_language_leads_where_urls_are_flat(web):
    def answer(hit):
        number = int(hit.path[1:])
        return page(
            "ca" if number % 4 == 3 else "en",
            number,
            [3 * number + 4 - number % 4 * 2 + 4 * n for n in range(3)],
        )

    web["http://a.test/"], web.other = (
        page("en", links=range(4)),
        lambda hit: reply("", 404) if "." in hit.path else answer(hit),
    )
    assert crawl(max_pages=100, scout_steps=999).harvest.documents >= 80


@pytest.mark.parametrize("resumed", [False, True])
def test_a_sitemap_does_not_drown_out_what_links_say(web, resumed):
    def answer(hit):
        number = int(hit.path[6:]) if hit.path.startswith("/node/") else 1
        link = f"<a hreflang=ca href=/node/{(number // 20 + 1) * 20 % 1000}></a>"
        return page("es" if number % 20 else "ca", number) + link * (hit.path != "/")

    web["http://a.test/robots.txt"] = text("Sitemap: http://a.test/map")
    web["http://a.test/map"] = text("".join(f"http://a.test/node/{n}\n" for n in range(1000)))
    web.other = answer
    if resumed:
        crawl(max_pages=3)
    assert crawl(max_pages=60, resume_crawling=True).harvest.documents >= 40


@pytest.mark.parametrize("name", ["/p.html.ca", "/ca_p.html", "/p.ca.html", "/p?lang=ca"])
def test_a_code_in_a_url_is_heeded(web, name):
    web["http://a.test/"], web.other = page("en", links=[*range(50), name]), page("en")
    crawl(max_pages=2)
    assert fetched(web) == ["/", name]


def test_a_sitemap_that_names_the_language_goes_first(web):
    maps = [*(f"/es/{n}.xml" for n in range(30)), "/sitemap-ca.xml"]
    web["http://a.test/robots.txt"] = text("".join(f"Sitemap: http://a.test{path}\n" for path in maps))
    web.other = text("")
    crawl()
    assert next(path for path in fetched(web) if path in maps) == "/sitemap-ca.xml"


def test_a_query_key_that_never_pays_is_learned(web):
    def answer(hit):
        number = int(hit.path[1:].partition("?")[0].strip("/") or 0)
        quotes = [f"/{number}?quote={number}{n:020}" for n in range(5)]
        return page("ca", number, [*quotes, *(f"/{3 * number + n}" for n in (1, 2, 3))])

    web.other = lambda hit: reply("", 404) if "." in hit.path else answer(hit)
    assert len(kept(crawl(max_pages=100), duplicates=False)) >= 80


def test_a_shared_home_page_does_not_make_two_hosts_one(web):
    web["http://a.test/"] = web["http://www.a.test/"] = page("ca", links=["http://www.a.test/", "/1"])
    web["http://www.a.test/1"] = page("ca", 1)
    assert "http://www.a.test/1" in [document["url"] for document in crawl().documents()]


@pytest.mark.parametrize("link", ["<a hreflang=ca href=/x></a>", "<a href=/x>Català</a>"])
def test_a_waiting_url_moves_up_when_a_link_names_its_language(web, link):
    web["http://a.test/"] = page("en", links=[*range(18), "/x"])
    web.other = lambda hit: page("en", hit.path) + link
    crawl()
    assert fetched(web).index("/x") < 5


def test_productive_sites_go_first_when_slots_are_few(web):
    site(web, {f"/{n}": "en" for n in range(100)})
    site(web, {f"/{n}": "ca" for n in range(100)}, "b.test")
    crawl("http://a.test/", "http://b.test/", max_connections=1, max_pages=120)
    assert len(fetched(web, "b.test")) == 101


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_budget_of_pages_holds_over_commands_and_processes(web, jobs):
    for n in range(6):
        site(web, {f"/{n}": "ca" for n in range(30)}, f"s{n}.test")
    seeds = [f"http://s{n}.test/" for n in range(6)]
    for budget in (50, 50, 80):
        report = crawl(*seeds, max_pages=budget, max_jobs=jobs, resume_crawling=True)
        assert (len(fetched(web)), report.ok, report.reason) == (budget, True, "it reached max_pages")


@pytest.mark.parametrize(
    ("budget", "reason", "dropped"),
    [
        ({"max_size": 0.005}, "it reached max_size", {}),
        ({"max_time": 4}, "it reached max_time", {}),
        ({"max_size_per_site": 0.005}, "", {"max_size_per_site": 1}),
        ({"max_time_per_site": 1}, "", {"max_time_per_site": 1}),
    ],
)
def test_the_other_budgets(web, budget, reason, dropped):
    web.other = lambda hit: page("ca", hit.path, [len(web.hits)])
    report = crawl(crawl_delay=0.1, **budget)
    assert (report.ok, report.reason, report.harvest.dropped) == (True, reason, dropped)
    before = len(web.hits)
    crawl(crawl_delay=0.1, resume_crawling=True, **budget)
    assert len(web.hits) == before
    crawl(crawl_delay=0.1, resume_crawling=True, **{name: 3 * limit for name, limit in budget.items()})
    assert len(web.hits) > before


@pytest.mark.parametrize("interrupted_at", ["/robots.txt", "/.well-known/tdmrep.json"])
def test_a_site_that_is_blacklisted_midway_gets_no_request_until_that_is_undone(web, cli, interrupted_at):
    options = {"accepted_tlds": ["test"], "resume_crawling": True, "prefix_filter": [r".*\.(txt|json)"]}
    web["http://a.test/"], web["http://b.test/"] = page("ca", 1, ["http://b.test/"]), page("ca", 2)
    answers = threading.Event()
    web[f"http://b.test{interrupted_at}"] = lambda hit: answers.wait(150) and ""

    def asked():
        return [hit.path for hit in web.hits if hit.host == "b.test"]

    first = cli.start("crawl", configure(**options))
    until(lambda: interrupted_at in asked())
    os.killpg(first.pid, signal.SIGINT)
    first.wait()
    answers.set()

    before = asked()
    assert kept(crawl(url_blacklist=["b.test"], **options)) == ["a.test/"]
    assert asked() == before
    assert kept(crawl(**options)) == ["a.test/", "b.test/"]
    assert interrupted_at in asked()[len(before) :]


def test_a_seed_on_a_blacklisted_site_is_fetched_by_its_rules(web):
    web["http://a.test/"] = page("ca", 1, ["/more"])
    assert kept(crawl(url_blacklist=["a.test"])) == ["a.test/"]
    assert [hit.path for hit in web.hits] == ["/robots.txt", "/.well-known/tdmrep.json", "/"]


def test_seeds_on_many_hosts_of_one_site_cost_no_rules_beyond_the_budget(web):
    web.other = lambda hit: page("ca", hit.url)
    crawl(*(f"http://b{n}.blogs.test/" for n in range(50)), max_pages=3)
    assert len(web.hits) <= 9


def test_a_site_that_keeps_failing_is_parked_and_a_short_failure_is_not(web, cli):
    site(web, {f"/{n}": "ca" for n in range(40)})
    web.routes |= {f"http://a.test/{n}": reply("", 500) for n in range(40)}
    web["http://b.test/"] = in_turn(reply("", 502), page("ca"))
    web["http://c.test/robots.txt"] = web["http://d.test/"] = reply("", 503)
    options = {"max_attempts": 2, "resume_crawling": True}
    seeds = [f"http://{name}.test/" for name in "abcd"]
    report = crawl(*seeds, **options)
    assert (report.ok, report.reason) == (True, "only parked work is left, on 3 sites")
    assert (sorted(report.parked), len(fetched(web, "a.test"))) == (["a.test", "c.test", "d.test"], 11)
    web.routes.clear()
    web.other = lambda hit: page("ca", hit.url)
    report = crawl(*seeds, **options)
    assert (report.parked, report.harvest.documents) == ({}, 43)


def test_seeds_that_failed_are_named_and_asked_again_only_under_another_name(web, cli):
    web.other = lambda hit: page("ca", hit.url)
    web["http://b.test/"] = lambda hit: (
        reply("", 403) if "owlbot" in hit.headers["user-agent"] else page("ca")
    )
    seeds = ("http://a.test/", "http://b.test/")
    assert "failed: http://b.test/: HTTP 403" in cli("crawl", configure(*seeds)).stderr
    assert list(crawl(*seeds, resume_crawling=True).failed_seeds) == ["http://b.test/"]
    assert fetched(web, "b.test") == ["/"]
    report = crawl(*seeds, resume_crawling=True, user_agent="elkbot")
    assert (report.failed_seeds, report.harvest.documents) == ({}, 2)


def test_a_crawl_that_fetched_nothing_tries_its_seeds_again(web):
    web["http://a.test/"] = in_turn(reply("", 404), page("ca"))
    assert [crawl(resume_crawling=True).ok for _ in range(2)] == [False, True]


def test_a_crawl_that_fetched_nothing_exits_1_and_one_that_would_overwrite_exits_2(web, cli):
    assert "No page was fetched" in cli("crawl", configure(), status=1).stderr
    assert "resume_crawling: true" in cli("crawl", "crawl.yaml", status=2).stderr
    web.other = page("ca")
    assert "http://a.test/: ca," in cli("crawl", configure(verbose=True), "--new-run").stderr
