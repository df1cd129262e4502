"""Who may use the server, and what they can make it do."""

import re
import time
from pathlib import Path

import pytest
from app_client import crawl_of, scrape_of
from archiving import HOME, archive, rich_site
from fakeweb import Web, redirect
from ingesting import ROSTER, URL, Jail, ingest, write
from scraping import definition, scrape

import gleanery
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.runners.helper_process import HelperProcess
from gleanery.server import workbench
from gleanery.store import tokens
from gleanery.web import access_control, api, pages, replay
from gleanery.workspace.folder import Workspace


def every_route(archive_id):
    """Each method and path that the app answers, with its blanks filled."""
    routes = [*api.router.routes, *pages.router.routes, *replay.routes(VersionStore(None)).routes]
    blanks = {
        "archive": archive_id,
        "path": "manifest.json",
        "url": HOME,
        "timestamp": "2030",
        "action": "stop",
    }
    paths = [
        (route.methods, re.sub(r"\{(\w+).*?\}", lambda m: blanks.get(m[1], "1"), route.path))
        for route in routes
    ]
    return [("GET", "/api/openapi.json"), *((method, path) for methods, path in paths for method in methods)]


def cookie_of(app):
    return app.send("GET", f"/signin?token={app.token}", token="").headers["Set-Cookie"]


def test_every_route_is_denied_unless_it_is_meant_to_be_open(web, app, cli):
    web[HOME] = "<h1>Tool</h1>"
    made, reader = archive(HOME).id, cli("tokens", "output", "new", "desk", "--read-only").stdout.strip()
    app.start()
    routes = [*every_route(made), ("GET", "/unknown"), ("GET", "//api/runs"), ("GET", "/health/../api/runs")]
    assert len(routes) > 60
    assert {path for path in app("openapi.json")["paths"] if "{" not in path} <= {path for _, path in routes}

    def opened(token):
        return {
            (method, path)
            for method, path in routes
            if app.send(method, path, token=token).status not in (401, 403)
        }

    always = {("GET", "/health"), ("HEAD", "/health"), ("GET", "/signin")}
    assert opened("") == always
    assert opened(app.token[:-1] + "x") == always | {("POST", "/signin")}
    assert {path for method, path in opened(reader) if method not in ("GET", "HEAD") or "tokens" in path} == {
        *("/signin", "/signout", f"/web/2030/{HOME}", "/api/workbench/1/values", "/api/workbench/1/selectors")
    }
    app(f"archives/{made}", {"published": True})
    own = f"/archives/{made}/"
    assert opened("") - always == {
        ("GET", own),
        ("GET", own[:-1]),
        ("GET", f"{own}manifest.json"),
        ("HEAD", f"{own}manifest.json"),
        ("GET", f"{own}search"),
        ("OPTIONS", f"{own}archive.wacz"),
    }
    assert app.send("GET", own[:-1], token="").headers["Location"] == own
    assert "Sign out" not in app.send("GET", own, token="").text
    app(f"archives/{made}", {"published": False})
    assert opened("") == always


def test_tokens_are_hashed_and_can_be_revoked(app, cli):
    app.start()
    assert app.url.startswith("http://127.0.0.1:")
    made = app("tokens", {"name": "cron"}, 201)
    assert app("runs", token=made["token"]) == []
    stored = b"".join(path.read_bytes() for path in Path("output").glob("gleanery.sqlite*"))
    assert [secret.partition("_")[2].encode() in stored for secret in (made["token"], app.token)] == [
        False
    ] * 2
    assert re.search(rf"{made['id']} +full .* cron", cli("tokens", "output").stdout)
    cli("tokens", "output", "revoke", made["id"])
    app("runs", token=made["token"], status=401)
    assert "no such token" in cli("tokens", "output", "revoke", made["id"], status=2).stderr
    assert "token=" not in app.start().greeting


def test_a_cookie_works_only_from_our_own_pages(app):
    cookie = cookie_of(app.start())
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    ours = {"token": "", "cookie": cookie.partition(";")[0]}
    for foreign in (
        {},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec_fetch_site": "same-site"},
    ):
        assert "another site" in app("tokens", {"name": "x"}, 403, **ours, **foreign)["error"]
    app("tokens", {"name": "x"}, 201, **ours, origin=app.url)
    for onward in ("//evil.test/", "/%5Cevil.test", "http://evil.test/"):
        assert app.send("GET", f"/signin?token={app.token}&next={onward}").headers["Location"] == "/"


def test_a_session_is_no_token_and_ends_on_the_server(app):
    cookie = cookie_of(app.start()).partition(";")[0]
    name, _, session = cookie.partition("=")
    assert app("runs", token="", cookie=cookie) == []
    app("runs", token=session, status=401)
    app("runs", token="", cookie=f"{name}={app.token}", status=401)
    other = cookie_of(app).partition(";")[0]
    assert app.send("POST", "/signout", token="", cookie=cookie, origin=app.url).status == 303
    app("runs", token="", cookie=cookie, status=401)
    assert app("runs", token="", cookie=other) == []


def test_a_ticket_opens_one_archive_for_a_while(web, app):
    rich_site(web)
    first, second = archive(HOME).id, archive(HOME).id
    cookie = cookie_of(app.start()).partition(";")[0]
    path = (
        f"/archives/{first}/" + re.search(r"files/\w+\.html", app.send("GET", f"/archives/{first}/").text)[0]
    )
    ticketed = app.send("GET", path, token="", cookie=cookie).headers["Location"]
    ticket = ticketed.removesuffix(path)
    assert app.send("GET", ticketed, token="").headers["Content-Security-Policy"].startswith("sandbox ")
    for other in (f"/archives/{second}/manifest.json", "/api/runs", f"/web/2030/{HOME}", "/"):
        assert app.send("GET", ticket + other, token="").status == 401
    with Workspace(Path("output")) as workspace, workspace.store.read() as db:
        stale = access_control._ticket(tokens.authenticate(db, app.token), path, int(time.time()) - 1)
    assert app.send("GET", stale + path, token="").headers["Location"] == path
    app(f"tokens/{app.token.partition('_')[0]}", method="DELETE", status=204)
    assert app.send("GET", ticketed, token="").status == 401


def test_size_and_rate_have_limits(app):
    app.start()
    assert "limit of 20 MB" in app("runs", b"", 413, content_length="20000001")["error"]
    assert app.send("POST", "/signin", b"x" * 10_001, token="", origin=app.url).status == 413
    for body in (b"{", b"[" * 100_000, b'{"job": "scrape", "urls": "\\ud800"}', b"\xff", b'{"job": "x"}'):
        assert app.send("POST", "/api/runs", body).status in (400, 422)
    replies = (app.send("GET", "/health", token="") for _ in range(20_000))
    assert next(one for one in replies if one.status == 429).headers["Retry-After"] == "1"
    assert app("runs") == []


def test_what_is_submitted_runs_no_python_and_reads_no_file(web, app, tmp_path):
    hook = "import pathlib\npathlib.Path('ran').touch()\ndef f(text): return text"
    for path in ("hook.py", "output/hook.py"):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(hook)
    Path("secret.txt").write_text("http://secret.test/\n")
    app.start("--contact", "desk@paper.example")

    def region(page, more="", name="x"):
        text = f"schema: jail\n{more}\npages:\n  start: {{url: '{URL}', {page}}}"
        return app.refusal({"job": "ingest", "regions": [name], "definition": text})

    plain = "record: {full_name: {css: p}}"
    assert "may name Python" in region("record: {full_name: {css: p, python: 'hook.py:f'}}")
    assert "secret.txt" in region(f"{plain}, follow: {{start: {{each: {{list: secret.txt}}}}}}")
    assert "server's disk" in region(plain, "proxy: $HOME")
    for key in ("seed_urls_from_file", "custom_fasttext_langid"):
        assert "command line" in app.refusal(crawl_of("http://a.test/", **{key: "secret.txt"}))
        assert "command line" in app.refusal(crawl_of("http://a.test/", **{key.upper(): "secret.txt"}))
    assert app.refusal({"job": "crawl", "config": "a: !!python/object/apply:os.mkdir [ran]"})
    for name in ("secret.txt", str(tmp_path / "secret.txt"), f"file://{tmp_path}/secret.txt"):
        assert "secret.test" not in app.refusal({"job": "archive", "spec": name.removesuffix(".txt")})
        assert app.refusal(scrape_of("http://a.test/", definitions=name))
    assert "config" in app.refusal({"job": "archive", "spec": HOME, "config": "archive.yaml"})

    web[HOME] = "<p>Home"
    escaping = definition(file={"css": "a", "attribute": "href", "download": {"rename": "../../escaped"}})
    assert "without a folder" in app.refusal(scrape_of(HOME, definitions=[escaping]))
    app.run(crawl_of(HOME, output_dir="elsewhere"))
    made = {path.name for path in tmp_path.iterdir()}
    assert made == {"hook.py", "secret.txt", "archive.yaml", "output"}
    assert web.paths("secret.test") == []


def test_the_workbench_names_no_new_python_and_cannot_hang_the_server(web):
    Jail(web, 1)
    write("hooks.py", "def other(text): raise SystemExit")
    capture = next(ingest().records())["captures"][0]["id"]
    roster = (
        Path("project/vendors/roster.yaml").read_text().replace("Name}", "Name, python: 'hooks.py:other'}")
    )
    for edited in ({"vendors/roster.yaml": roster}, {"hooks.py": ""}):
        with pytest.raises(gleanery.InputError, match=r"Python|not one of|python"):
            workbench.evaluate(Path("output"), capture, edited)
    keyed = ROSTER.replace('"{$site}"', "\"{$site}?key={env('HOME')}\"")
    with pytest.raises(gleanery.InputError, match=r"uses env\(\)"):
        workbench.evaluate(Path("output"), capture, {"vendors/roster.yaml": keyed})
    helper = HelperProcess()
    with pytest.raises(gleanery.InputError, match="took over"):
        helper.call(0.3, re.match, "(a+)+$", "a" * 60 + "b")
    assert helper.call(30, len, "abc") == 3
    helper.close()


def test_private_addresses_are_reached_only_if_the_operator_allows_them(direct, app, chromium):
    with Web() as inner:
        inner.other = lambda hit: "<h1>Inner</h1>"
        direct[f"{direct.url}/moved"] = redirect(f"{inner.url}/")
        direct[f"{direct.url}/"] = (
            f"<h1>Open</h1><img src={inner.url}/i><script>fetch('{inner.url}/f')</script>"
        )
        app.start("--allow-private", f"127.0.0.1:{direct.port}", "--contact", "desk@paper.example")
        region = f"schema: jail\npages:\n  start: {{url: '{inner.url}/', record: {{full_name: {{css: h1}}}}}}"
        urls = (f"{inner.url}/", f"http://localhost:{inner.port}/", f"{direct.url}/moved", f"{direct.url}/")
        orders = [
            scrape_of(*urls, headless=True),
            {"job": "archive", "spec": "\n".join(urls)},
            crawl_of(f"{inner.url}/"),
            {"job": "ingest", "regions": ["x"], "definition": region},
        ]
        for number in [app("runs", order, 201)["id"] for order in orders]:
            app.wait(number)
        assert "private address" in app("specs", {"spec": f"{inner.url}/"}, 502)["error"]
        assert "private address" in app("drafts", {"url": f"{inner.url}/"}, 422)["error"]
        assert "command line" in app.refusal(crawl_of(f"{inner.url}/", allow_private=["127.0.0.1"]))
        assert [one["values"].get("title") for one in app("runs/1/results")] == [None, None, None, ["Open"]]
        assert {one["run"] for one in app(f"why?url={inner.url}/") if "private" in one["reason"]} == {
            1,
            2,
            3,
            4,
        }
        assert inner.hits == []
    assert scrape([f"{direct.url}/"])  # the command line's own seeds are the operator's


def test_an_order_cannot_take_a_projects_region_or_break_a_list(web, app):
    Jail(web, 1, more="start: never")
    app.start("--project", "project")
    text = f"schema: jail\npages:\n  start: {{url: '{URL}', record: {{full_name: {{css: p}}}}}}"
    order = {"job": "ingest", "definition": text, "contact": "desk@paper.example"}
    assert "server's project" in app.refusal(order | {"regions": ["County"]})
    assert "plain name" in app.refusal(order | {"regions": ["x/county"]})
    assert "has passed" in app.refusal({"job": "ingest", "deadline": "0001-01-01"})
    assert "ten years" in app.refusal({"job": "ingest", "deadline": "9999-12-31T23:59-23:00"})
    halved = scrape_of(URL, definitions=definition() | {"name": "\ud800"})
    assert "surrogate" in app("schedules", {"name": "n", "order": halved}, 422)["error"]
    assert (app("runs"), [one["name"] for one in app("schedules")]) == ([], ["nightly"])
    assert app.run(scrape_of(URL, definitions=definition()))["state"] == "done"


def test_nothing_shows_an_erased_person(web, app, cli):
    Jail(web, 2)
    person = next(one for one in ingest().records() if one["surname"] == "Bracloton")
    app.start()
    captures = [
        one["tries"][0]["capture"] for url in (URL, f"{URL}person/1") for one in app(f"why?url={url}")
    ]
    paths = ["/regions/county", f"/records/{person['id']}", "/api/runs/1/export"]
    paths += [f"/evidence/{capture}/{view}" for capture in captures for view in ("page", "body")]

    def showing():
        replies = [app.send("GET", path) for path in paths]
        replies += [app.send("POST", f"/api/workbench/{one}/selectors", {"place": 0}) for one in captures]
        assert all(one.status in (200, 404) for one in replies)
        return ["Bracloton" in one.text for one in replies]

    assert all(showing())
    cli("erase", "output", person["id"])
    assert not any(showing())
    assert "Evidence erased" in app.send("GET", f"/evidence/{captures[0]}").text
