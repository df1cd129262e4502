"""Politeness, as the server's log shows it."""

import time
from pathlib import Path

from fakeweb import CLOSE, in_turn, redirect, reply, text, until
from scraping import FAST, definition, follow, inputs, run_engine, scrape

from gleanery.fetch.robots import RobotsRules, product_token
from gleanery.model.outcome import RobotsFile
from gleanery.model.request import Request
from gleanery.store import queues, robots
from gleanery.workspace.folder import Workspace

GROUPS = """User-agent: owlbot/3.1\rUser-agent: elkbot\rDisallow: /maps/\rAllow: /maps/free/\r
User-agent: owl\nDisallow: /shop\n\nUser-agent: *\nDisallow: /\n
User-agent: OWLBOT\nCrawl-delay: 0.5\nUser-agent: third\nDisallow: /*.tiff$\nDisallow: /*colour=\n"""


def test_groups_wildcards_and_the_longest_match():
    rules = RobotsRules(
        RobotsFile("http://a.test", GROUPS, None, 0), product_token("Mozilla/5.0 (compatible; OwlBot/2; +x)")
    )
    paths = ["/", "/maps/free/ely", "/shop?size=9", "/scan.tiff?half"]
    paths += ["/maps/ely", "/shop?size=9&colour=red", "/scan.tiff"]
    assert [path for path in paths if not rules.refusal(f"http://a.test{path}")] == paths[:4]
    assert rules.delay == 0.5


def test_what_each_answer_to_robots_txt_allows(web):
    answers = {
        "bom": (text(b"\xef\xbb\xbfuser-agent:*\r\ndisallow:/pa\r\n"), "robots.txt forbids it"),
        "ours": (text("User-agent: gleanery\nDisallow: /page"), "robots.txt forbids it"),
        "moved": (redirect("http://rules.test/all"), "robots.txt forbids it"),
        "down": (reply("Upgrading", 503), "robots.txt cannot be read: HTTP 503"),
        "busy": (reply("", 429), "robots.txt cannot be read: HTTP 429"),
        "closed": ([CLOSE], "robots.txt cannot be read: the connection"),
        "passing": (in_turn(reply("", 500), text("")), None),
        "forbidden": (reply("", 403), None),
        "loop": (redirect("/robots.txt"), None),
    }
    web.routes = {f"http://{name}.test/robots.txt": answer for name, (answer, _) in answers.items()}
    web["http://rules.test/all"] = text("User-agent: *\nDisallow: /")
    web.other = "<h1>ok</h1>"
    found = scrape([f"http://{name}.test/page" for name in answers], attempts=2)
    for name, (_, reason) in answers.items():
        assert web.paths(f"{name}.test") == ([] if reason else ["/page"]), name
        assert "".join(found[f"http://{name}.test/page"].errors).startswith(reason or ""), name

    web["http://down.test/robots.txt"] = text("")
    assert scrape("http://down.test/page")["http://down.test/page"].values == {"title": ["ok"]}


def test_each_hop_of_a_redirect_is_checked(web):
    web["http://a.test/"] = redirect("http://b.test/staff/rota")
    web["http://b.test/robots.txt"] = text("User-agent: *\nDisallow: /staff/")
    assert scrape("http://a.test/")["http://a.test/"].errors == [
        "robots.txt forbids it (at http://b.test/staff/rota)"
    ]
    assert web.paths() == ["/"]


def test_the_delay_counts_from_the_end_of_a_reply_across_a_site(web):
    web.other = lambda hit: time.sleep(0.2) or "<h1>ok</h1>"
    scrape([f"http://{host}.a.test/{n}" for n in range(3) for host in ("www", "data")], per_minute=300)
    hits = web.hits
    assert len(hits) == 8
    assert min(after.start - before.end for before, after in zip(hits, hits[1:], strict=False)) >= 0.2  # noqa: RUF007


def test_the_wait_on_one_site_is_spent_on_others(web):
    web["http://snail.test/robots.txt"] = text("User-agent: *\nCrawl-delay: 1.5")
    web.other = "<h1>ok</h1>"
    scrape([f"http://{host}.test/{n}" for host in ("snail", "hare") for n in range(3)], per_minute=1200)
    assert min(web.gaps("snail.test")) >= 1.5
    assert [hit.host for hit in web.hits[-2:]] == ["snail.test"] * 2


def test_a_refusal_holds_the_whole_queue(web):
    date = ["Date: Sat, 17 May 2042 09:41:58 GMT", "Retry-After: Sat, 17 May 2042 09:42:01 GMT"]
    refusals = {
        "seconds": [reply("", 429, headers=["Retry-After: 3"])],
        "date": [reply("", 503, headers=date)],
        "bare": [reply("", 429)] * 2,
    }
    answers = {f"{name}.test": in_turn(*replies, "<h1>ok</h1>") for name, replies in refusals.items()}
    web.other = lambda hit: answers[hit.host](hit)
    found = scrape([f"http://{host}/{n}" for host in answers for n in range(3)])
    assert not any(result.errors for result in found.values())
    assert web.gaps("seconds.test")[1] >= 3
    assert web.gaps("date.test")[1] >= 3
    assert web.gaps("bare.test")[1] >= 1
    assert web.gaps("bare.test")[2] >= 2


def test_a_site_that_keeps_refusing_is_parked_until_the_next_command(web, cli):
    web.other = reply("", 429, headers=["Retry-After: 0.01"])
    command = (*inputs(f"http://a.test/{n}" for n in range(15)), *FAST)
    assert "a.test was parked" in cli(*command, status=1).stderr
    assert len(web.paths()) == 10
    assert "its queue is parked" in cli("why", "output", "http://a.test/14").stdout
    web.other = "<h1>ok</h1>"
    cli(*command)


def test_an_answer_on_robots_txt_outlasts_the_wait_that_came_with_it(web, cli):
    web["http://a.test/robots.txt"] = reply("", 503, headers=["Retry-After: 900"])
    process = cli.start(*inputs(["http://a.test/"]), "--attempts", 1)
    web.wait_for(1)
    until(lambda: "has asked to be left alone for 15 min" in cli("why", "output", "http://a.test/").stdout)
    process.terminate()
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        assert robots.get(db, 1, "http://a.test").expires > queues.next_due(db, 1).until + 200


def test_robots_txt_that_redirects_into_a_parked_site_is_unreachable(web):
    web.other = reply("", 429, headers=["Retry-After: 0.01"])
    web["http://c.test/robots.txt"] = lambda hit: (
        until(lambda: len(web.paths()) > 9) or redirect("http://b.test/r")
    )
    found = scrape([*(f"http://b.test/{n}" for n in range(12)), "http://c.test/"])
    assert found["http://c.test/"].errors == [
        "robots.txt cannot be read: it redirects to b.test, which is parked"
    ]


def test_a_named_queue_is_one_limit_for_several_sites(web):
    web.other = "page"
    seeds = [Request(f"http://county{n}.test/", queue="vendor") for n in range(3)]
    run_engine(seeds, follow, delay=0.2, processes=2)
    starts = [hit.start for hit in web.hits]
    assert len(starts) == 6
    assert all(starts[n + 1] - starts[n] >= 0.2 for n in range(5))


def test_commands_share_a_site_and_never_raise_its_rate(web, cli):
    web.other = "<h1>ok</h1>"
    long = cli.start(*inputs((f"http://a.test/long/{n}" for n in range(900)), name="long.txt"), "-i", 600)
    web.wait_for(3)
    # The first outlasts a time slice. The second has another definition, and so a run of its own.
    for name, count, found in (("same", 25, None), ("other", 5, definition("test"))):
        cli(*inputs((f"http://a.test/{name}/{n}" for n in range(count)), found, f"{name}.txt"), "-i", 600)
    assert long.poll() is None
    before = len(web.hits)
    web.wait_for(before + 3)
    assert min(web.gaps("a.test")) >= 0.1
    assert len(set(web.paths())) == len(web.paths())


def test_the_same_command_twice_at_once_does_the_work_once(web, cli):
    web.other = "<h1>ok</h1>"
    command = (*inputs(f"http://s{n % 2}.test/{n}" for n in range(60)), "-i", 600)
    assert [process.wait(120) for process in (cli.start(*command), cli.start(*command))] == [0, 0]
    assert len(web.paths()) == len(cli.export()) == 60
    assert min(web.gaps("s0.test") + web.gaps("s1.test")) >= 0.1


def test_the_user_agent_names_us_and_the_contact(web, cli):
    web.other = "<h1>ok</h1>"
    cli(*inputs(["http://a.test/"]), *FAST, "--contact", "desk@news.example")
    assert {hit.headers["user-agent"].partition("/")[0] for hit in web.hits} == {"gleanery"}
    assert web.hits[0].headers["user-agent"].endswith("(+mailto:desk@news.example)")
