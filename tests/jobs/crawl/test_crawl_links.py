"""What a crawl follows, and what it leaves."""

import gzip
import json
import secrets
import time

import pytest
from crawling import crawl, fetched, kept, page, prose
from fakeweb import in_turn, pdf, redirect, reply, text, until

from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.page.navigation.links import directives


def test_links_come_from_all_that_a_person_can_navigate_by(web):
    web["http://a.test/"] = page("en") + (
        "<base href=/v/><a href=1></a><map><area href=2></map><iframe src=3></iframe><link rel=next href=4>"
        "<link rel=alternate hreflang=ca href=5><select><option value=/v/6><option value=large></select>"
        "<button onclick=\"location.href='7'\"></button><meta http-equiv=refresh content='9; url=8'>"
        "<a href=\"JavaScript:open('10')\"></a><b onclick=\"s.replace('no'); x.open('no')\"></b>"
        "<link rel=stylesheet href=no><img src=no><a href='http://[typo]/'></a><a href=mailto:a@a.test></a>"
    )
    web["http://a.test/v/1"] = "<frameset><frame src=9></frameset>"
    web.other = page("en")
    crawl()
    assert sorted(fetched(web)) == sorted(["/", *(f"/v/{n}" for n in range(1, 11))])


def test_sitemaps_however_they_are_packed(web):
    def urlset(n):
        return f"<urlset><url><loc><![CDATA[http://a.test/p?a={n}&b]]></loc><image:loc>/no</image:loc></url></urlset>"

    maps = {
        "1.xml.gz": reply(gzip.compress(urlset(1).encode()), kind="application/gzip"),
        "2.xml.gz": reply(
            gzip.compress(gzip.compress(urlset(2).encode())), headers=["Content-Encoding: gzip"]
        ),
        "3.xml": reply("<urlset><url><loc>\n http://a.test/p?a=3&amp;b&reg=uk </loc>", kind="text/xml"),
        "4.txt": text("http://a.test/p?a=4\r\n"),
        "5.rss": text("<rss><channel><item><link>http://a.test/p?a=5&amp;b</link></item></channel></rss>"),
        "6.atom": text("<feed><entry><link rel='alternate' href='/p?a=6'/></entry></feed>"),
    }
    web.routes = {f"http://a.test/{name}": answer for name, answer in maps.items()}
    web["http://a.test/robots.txt"] = text("Sitemap: http://a.test/index")
    web["http://a.test/index"] = "<sitemapindex>" + "".join(
        f"<sitemap><loc>/{name}</loc></sitemap>" for name in maps
    )
    web.other = lambda hit: page("ca", hit.path)
    assert kept(crawl()) == [
        f"a.test/{path}" for path in ("", "p?a=1&b", "p?a=2&b", "p?a=3&b&reg=uk", "p?a=4", "p?a=5&b", "p?a=6")
    ]


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("/cart;jsessionid=9C0E.worker7?step=3", "/cart?step=3"),
        ("/forum?PHPSESSID=c7&topic=8&utm_source=x&fbclid=y", "/forum?topic=8"),
        ("/(S(abc123))/c.aspx?gclid=1", "/c.aspx"),
        (f"/d?sid={'f' * 32}", "/d"),
        ("/e?sid=17&print&to=9&from=4", "/e?sid=17&print&to=9&from=4"),
        ("/post/?replytocom=12", "/post/"),
        ("/f(1);v=2", "/f(1);v=2"),
    ],
)
def test_visit_ids_and_tracking_are_no_part_of_a_url(url, plain):
    assert urls.plain(f"http://a.test{url}") == f"http://a.test{plain}"


def test_sites_that_hand_out_visit_ids_or_want_a_cookie(web, cli):
    def with_ids(hit):
        if "jsessionid" not in hit.path:
            return redirect(f"{hit.path};jsessionid={secrets.token_hex(16)}")
        return page("ca", hit.path[:2], [f"/{name};jsessionid={secrets.token_hex(16)}" for name in "ab"])

    def gated(hit):
        if hit.path.startswith("/set"):
            return redirect(hit.headers["cookie"].partition("=")[2], "Set-Cookie: in=1")
        is_in = "in=1" in hit.headers.get("cookie", "")
        return page("ca", hit.path, "ab") if is_in else redirect("/set", f"Set-Cookie: back={hit.path}")

    web.other = lambda hit: (
        reply("", 404) if "well-known" in hit.path else (with_ids if hit.host == "ids.test" else gated)(hit)
    )
    assert len(kept(crawl("http://ids.test/", "http://gate.test/"))) == 6
    assert [len(fetched(web, host)) for host in ("ids.test", "gate.test")] == [4, 5]
    assert "kept" in cli("why", "output", "http://ids.test/a?utm_source=x").stdout


def test_a_seed_that_moved_takes_the_crawl_along_and_no_other_redirect_does(web, cli):
    web["http://a.test/"] = redirect("http://new.test/")
    web["http://new.test/"] = page(
        "ca", links=["/hours", "/partner", "http://far.test/ad", "http://near.example/"]
    )
    web["http://new.test/partner"] = redirect("http://far.test/landing")
    web.other = lambda hit: page("ca", hit.url)
    assert kept(crawl(accepted_tlds=["example"])) == ["near.example/", "new.test/", "new.test/hours"]
    assert "far.test" not in {hit.host for hit in web.hits}
    assert "skipped: it is outside accepted_tlds" in cli("why", "output", "http://far.test/landing").stdout
    assert len(kept(crawl(accepted_tlds=["example", "test"], resume_crawling=True))) == 5


@pytest.mark.parametrize(
    "door",
    [
        "<meta http-equiv=refresh content='0; url=/;jsessionid=7F'>",
        "<script>var location = 'Vic'; if (old) location = '/no'; window.location.href = '/in';</script>",
        "<noscript><meta http-equiv=refresh content='0; url=/in'></noscript>",
        reply(
            "<html><head><title/><script src='a.js'/></head><audio/><a href='in'/></html>",
            kind="application/xhtml+xml",
        ),
    ],
    ids=["visit id", "script", "noscript", "xhtml"],
)
def test_a_front_door_is_no_dead_end(web, door):
    web["http://a.test/"], web["http://a.test/no"], web.other = door, reply("", 404), page("ca")
    assert crawl().harvest.documents == 1


def test_pages_that_refresh_in_a_circle_are_each_kept_once(web):
    ring = {
        "http://a.test/": "/1",
        "http://a.test/1": "/2",
        "http://b.test/": "http://c.test/",
        "http://c.test/": "http://b.test/",
    }
    for url, target in ring.items():
        web[url] = page("ca", url, head=f"<meta http-equiv=refresh content='3; url={target}'>")
    web["http://a.test/2"] = redirect("/")
    assert kept(crawl("http://a.test/", "http://b.test/")) == ["a.test/", "a.test/1", "b.test/", "c.test/"]


def test_traps_end_and_a_long_listing_is_read_to_its_end(web):
    def answer(hit):
        number = int(hit.path.partition("=")[2] or 0) if "=" in hit.path else 0
        return {
            "grows.test": page("ca", links=["www.elm.test/tickets/", "/staff"]),
            "years.test": f"<h3>Season {number}</h3>No fixtures<a href=/games?in={number + 1}>on</a>",
            "days.test": f"<p>Nothing</p><a href=/month?m={number + 1}></a><a href=/day?d={number + 1}></a>",
            "list.test": page("ca", number, [f"/list?page={min(number + 1, 200)}"]),
            "index.test": page("ca", hit.path)
            if "doc" in hit.path
            else f"Page {number} <a href=/doc/{number}></a><a href=?p={min(number + 1, 80)}></a>",
        }[hit.host]

    web.other = answer
    report = crawl(
        *(f"http://{name}.test/" for name in ("grows", "years", "days", "list", "index")), scout_steps=999
    )
    counts = {name: len(fetched(web, f"{name}.test")) for name in ("grows", "years", "days", "list", "index")}
    assert (counts["list"], counts["index"]) == (201, 162)
    assert counts["grows"] <= 10
    assert counts["years"] <= 55
    assert counts["days"] <= 120
    assert {"years.test/games?in=N", "grows.test/.../www.elm.test/..."} <= set(report.traps)


@pytest.mark.parametrize(
    "detail",
    [
        lambda n: f"<a href='http://share.test/?u=http%3A%2F%2Fa.test%2F{n}'>Share</a>",
        lambda n: f"<p>Request {n * 0x9E3779B97F4A7C15:x}</p>",
    ],
    ids=["share", "id"],
)
def test_an_empty_calendar_ends_though_a_detail_changes(web, detail):
    def answer(hit):
        number = int(hit.path.partition("=")[2] or 0)
        return f"<article>{page('ca', links=[f'/?m={number + 1}'])}</article>{detail(number)}"

    web.other = lambda hit: answer(hit) if hit.host == "a.test" else reply("", 404)
    assert crawl(accepted_tlds=["test"], max_pages=100).traps == ["a.test/?m=N"]


def test_a_directory_of_other_sites_is_no_trap(web):
    def answer(hit):
        number = int(hit.path.partition("=")[2] or 0)
        return page("ca", links=[f"/?p={min(number + 1, 60)}", f"http://s{number}.test/"])

    web.other = lambda hit: answer(hit) if hit.host == "a.test" else reply("", 404)
    assert (crawl(accepted_tlds=["test"]).traps, len(fetched(web, "a.test"))) == ([], 61)


@pytest.mark.parametrize("row", ["<li>{}", "<li><a href=/>{}</a>"])
def test_rows_that_lead_to_nothing_new_still_make_a_listing(web, row):
    def answer(hit):
        number = int(hit.path.partition("=")[2] or 0)
        onward = [f"/?p={min(number + 1, 60)}"]
        return f"<article>{page('ca', links=onward)}</article>" + row.format(prose("ca", number, 2))

    web.other = answer
    assert (crawl().traps, len(fetched(web))) == ([], 61)


def test_a_listing_under_a_fixed_text_is_no_trap_and_a_year_of_days_is(web):
    def answer(hit):
        number = int(hit.path.partition("=")[2] or 0)
        onward = f"<a href=/?p={min(number + 1, 70)}>next</a>"
        if hit.path.endswith(".pdf"):
            return pdf()
        if hit.host == "year.test":
            return (
                f"<h1>{number}</h1>"
                + "".join(f"<td>{day % 31}" for day in range(number, number + 365))
                + onward
            )
        return f"<article>{page('ca')}</article><a href=/{number}.pdf>{prose('en', number, 2)}</a>{onward}"

    web.other = answer
    assert crawl("http://year.test/", "http://list.test/").traps == ["year.test/?p=N"]
    assert len(fetched(web, "list.test")) == 71 + 3


def test_a_moved_seed_is_crawled_though_a_link_to_its_new_site_was_skipped(web):
    web["http://a.test/"] = page("ca", links=["http://new.example/", "http://new.example/more"])
    web["http://old.test/"] = lambda hit: (
        until(lambda: fetched(web, "a.test")) or time.sleep(0.5) or redirect("http://new.example/")
    )
    web.other = lambda hit: page("ca", hit.url, ["/more"])
    assert kept(crawl("http://a.test/", "http://old.test/")) == [
        "a.test/",
        "new.example/",
        "new.example/more",
    ]


def test_sitemap_indexes_do_not_nest_for_ever(web):
    web["http://a.test/robots.txt"] = text("Sitemap: http://a.test/map")
    web.other = lambda hit: f"<sitemapindex><loc>/map{min(len(web.hits), 50)}</loc>"
    crawl()
    assert len(fetched(web)) == 5


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("noindex;nofollow", {"noindex", "nofollow"}),
        ("max-snippet:-1 noindex, max-image-preview: none", {"noindex"}),
        ("unavailable_after: Sunday, 25 Jun 2030 15:00:00 PST, nofollow", {"nofollow"}),
        ("elkbot: noindex, nofollow, OwlBot: noai", {"noai"}),
    ],
)
def test_directives_as_sites_write_them(content, expected):
    assert directives(None, Head(reply(headers=[f"X-Robots-Tag: {content}"])), "owlbot") == expected


@pytest.mark.parametrize(
    "first", [reply("", 503), redirect("/static/tdmrep.json"), redirect("http://www.a.test/t.json")]
)
def test_no_page_is_fetched_until_its_sites_reservations_are_known(web, first):
    answers = in_turn(first, text('[{"location": "/", "tdm-reservation": 1}]'))
    web.other = lambda hit: answers(hit) if hit.path.endswith(".json") else page("ca", hit.url, "ab")
    harvest = crawl().harvest
    assert (harvest.documents, harvest.reserved) == (0, 3)


def test_reservations_that_could_not_be_had_are_asked_for_on_resuming(web):
    rules = text('[{"location": "/", "tdm-reservation": 1}]')
    web["http://a.test/.well-known/tdmrep.json"] = in_turn(reply("", 503), rules)
    web.other = lambda hit: page("ca", hit.url, "ab")
    crawl(max_attempts=1, max_pages=1)
    assert crawl(resume_crawling=True).harvest.reserved == 2


def test_a_type_that_is_admitted_later_is_fetched_then(web):
    web["http://a.test/"] = page("ca", links=["a", "b"])
    web["http://a.test/a"], web["http://a.test/b"] = text(prose("ca", 1)), reply("GIF", kind="image/gif")
    crawl()
    assert kept(crawl(accepted_content="text/html|text/plain", resume_crawling=True)) == [
        "a.test/",
        "a.test/a",
    ]
    assert fetched(web).count("/b") == 1


def test_robots_tags_are_obeyed_and_reservations_are_recorded(web):
    meta = "<meta name={} content='{}'>".format
    pages = {
        "noindex": (meta("ROBOTS", "NoIndex"), []),
        "nofollow": (meta("owlbot", "index, nofollow"), []),
        "none": ("", ["X-Robots-Tag: none"]),
        "others": (
            meta("elkbot", "none"),
            ["X-Robots-Tag: elkbot: noindex, nofollow", "X-Robots-Tag: max-image-preview:none"],
        ),
        "noai": (meta("robots", "noai"), []),
        "header": ("", ["tdm-reservation: 1"]),
        "paid/a": ("", []),
        "paid/open": ("", []),
        "paid/freed": (meta("tdm-reservation", "0"), []),
    }
    for name, (head, headers) in pages.items():
        web[f"http://a.test/{name}"] = reply(page("ca", name, [f"/from/{name}"], head), headers=headers)
    rules = [{"location": "/paid/open$", "tdm-reservation": 0}, {"location": "/pa*d/", "tdm-reservation": 1}]
    web["http://a.test/.well-known/tdmrep.json"] = text(json.dumps(rules))
    report = crawl(*(f"http://a.test/{name}" for name in pages))
    assert {path[6:] for path in fetched(web) if path.startswith("/from/")} == set(pages) - {
        "nofollow",
        "none",
    }
    assert kept(report) == [f"a.test/{name}" for name in ("nofollow", "others", "paid/freed", "paid/open")]
    reserved = {document["url"][14:]: document["reserved"] for document in report.documents(reserved=True)}
    assert {name: why for name, why in reserved.items() if why} == {
        "noai": "noai",
        "header": "tdm",
        "paid/a": "tdm",
    }


def test_a_body_that_is_not_wanted_is_not_waited_for(web, cli):
    def radio(hit):
        yield b"HTTP/1.1 200 OK\r\nContent-Type: audio/ogg\r\n\r\n"
        for _ in range(600):
            sent.append(time.sleep(0.1))
            yield bytes(1024)

    web["http://a.test/"], web["http://a.test/onair"], sent = page("ca", links=["onair"]), radio, []
    crawl()
    assert (fetched(web), len(sent) < 100) == (["/", "/onair"], True)
    assert "accepted_content does not admit audio/ogg" in cli("why", "output", "http://a.test/onair").stdout


def test_robots_txt_is_read_though_it_has_moved_to_a_dropped_site(web):
    web.other = lambda hit: page("en" if hit.host == "b.test" else "ca", hit.url, ["http://c.test/"])
    web["http://c.test/robots.txt"] = redirect("http://b.test/rules")
    web["http://b.test/rules"] = text("User-agent: *\nAllow: /")
    assert kept(crawl("http://b.test/", accepted_tlds=["test"], scout_steps=1)) == ["c.test/"]
