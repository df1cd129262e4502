"""The extension points, and outside services played by local servers that follow their documentation."""

import json
import time
from pathlib import Path

import pytest
from archive_services import HERITAGE, URLS, ZENODO
from archiving import HOME, archive, as_json
from fakeweb import reply

from gleanery import InputError

HOOKS = """
import gleanery

def propose(url, html): return f"title={html}\\ntype=Event\\n{url}\\n{url}skip"
def queue(spec): return [spec.resources[0], "Extra: http://extra.test/"]
def keep(url): return gleanery.Memento(url, "20300101", f"http://vault.test/{url}")
def analyze(spec, pages): return {"texts": dict(pages)}
def view(url, timestamp): return f"http://view.test/{timestamp[:2]}/{url}"
def persist(spec, wacz): return f"http://kept.test/{wacz.read_bytes()[:2].decode()}"
def find(url, timestamp): return gleanery.Memento(url, timestamp)
"""


@pytest.fixture(autouse=True)
def _keys_and_page(monkeypatch, web):
    monkeypatch.setenv("GLEANERY_SPN_KEYS", "key:hush")
    monkeypatch.setenv("GLEANERY_ZENODO_TOKEN", "hush")
    web[HOME] = "Fair"


def test_a_file_replaces_all_seven_points(web, cli):
    Path("own").mkdir()
    Path("own/hooks.py").write_text(HOOKS)
    Path("own/archive.yaml").write_text(
        "per_minute: 60000\nspec_proxy: hooks.py:propose\ncrawl_queue: hooks.py:queue\n"
        "archiving_services: [{service: own, match: tool}, {service: 'hooks.py:keep', match: extra}]\n"
        "meta_services: hooks.py:find\nanalyzers: {event: 'hooks.py:analyze'}\nviewer: hooks.py:view\n"
        "persistence_provider: hooks.py:persist\n"
    )
    assert "http://kept.test/PK" in cli("archive", HOME, "-c", "own/archive.yaml").stderr
    assert [(one["url"], one["state"], one["view"]) for one in cli.export()] == [
        (HOME, "archived", f"http://view.test/20/{HOME}"),
        (f"{HOME}skip", "skipped", None),
        ("http://extra.test/", "archived", "http://view.test/20/http://extra.test/"),
    ]
    assert cli.export("output", "-f", "analysis") == [{"texts": {HOME: "Fair"}}]
    assert archive(f"@2017\n{HOME}", config="own/archive.yaml").distances == {HOME: 0}
    assert {hit.host for hit in web.hits} == {"tool.test"}


def test_an_entry_point_replaces_a_default(monkeypatch, tmp_path):
    Path("plugin.py").write_text(HOOKS)
    Path("plugin-1.dist-info").mkdir()
    Path("plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1\n")
    Path("plugin-1.dist-info/entry_points.txt").write_text(
        "[gleanery.archive]\nanalyzer.general = plugin:analyze\nvault = plugin:persist\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    report = archive(f"{HOME}\n", persistence_provider="vault")
    assert (report.analysis, report.url) == ({"texts": {HOME: "Fair"}}, "http://kept.test/PK")


def test_a_broken_function_loses_no_capture(cli):
    report = archive(
        f"{HOME}\n", analyzers={"general": lambda spec, pages: 1 / 0}, viewer="http://v.test/{url}"
    )
    assert (report.ok, "ZeroDivisionError" in report.problems[0]) == (False, True)
    assert cli.export()[0]["view"] == f"http://v.test/{HOME}"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"viewer": "http://v.test/{time}"}, "must hold {url}"),
        ({"meta_services": "waybak"}, 'Did you mean "wayback"'),
        ({"save_page_now": "("}, "no regular expression"),
        ({"save_page_now": "a{99999999999}"}, "no regular expression"),
        ({"spec_proxy": "json:nothing"}, "cannot be loaded"),
        ({"persistence_provider": "zenodo"}, "needs a creator"),
        ({"base_url": "me.example"}, "not a web address"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(web, options, said):
    with pytest.raises(InputError, match=said):
        archive(f"{HOME}\n", **options)
    assert web.hits == []


SWHID = "swh:1:snp:" + "a" * 40
ACCEPTED = {"id": 7, "save_request_status": "accepted", "save_task_status": "scheduled"}


@pytest.mark.parametrize(
    ("first", "last", "said"),
    [
        (ACCEPTED, {"save_task_status": "succeeded", "snapshot_swhid": SWHID}, f"{HERITAGE}/{SWHID}"),
        (ACCEPTED, {"save_task_status": "failed", "visit_status": "not_found"}, "could not load"),
        (ACCEPTED, {}, "has not loaded it yet"),
        (ACCEPTED | {"save_request_status": "pending"}, {}, "holds it for review"),
        (ACCEPTED | {"save_request_status": "rejected", "note": "No."}, {}, "rejected it: No"),
        (None, {}, "has reached its limit"),
    ],
)
def test_software_heritage(web, cli, first, last, said):
    web["http://github.test/o/q/tree/main"] = "Code"
    limited = as_json({}, 429, f"X-RateLimit-Reset: {int(time.time()) + 3000}")
    web[f"{HERITAGE}/api/1/origin/save/git/url/http://github.test/o/q/"] = (
        as_json(first) if first else limited
    )
    web[f"{HERITAGE}/api/1/origin/save/7/"] = as_json(ACCEPTED | last)
    archive("http://github.test/o/q/tree/main\n", software_heritage="github", **URLS)
    assert said in json.dumps(cli.export())


def test_a_token_follows_no_link_to_another_site(web):
    web[f"{ZENODO}/api/deposit/depositions"] = as_json(
        {"id": 9, "links": {"bucket": "http://else.test/b"}}, 201
    )
    report = archive(f"author=Lum, Ob\n{HOME}", persistence_provider="zenodo", **URLS)
    assert ("another site" in report.problems[0], web.paths("else.test")) == (True, [])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"save_page_now": "."}, "HTTP 404 Not Found"),
        ({"archiving_services": "save-page-now"}, "Save Page Now is still capturing it"),
    ],
)
def test_a_promise_is_no_capture(web, options, reason):
    web[HOME], web.other = reply("", 404), lambda hit: as_json({"job_id": "1", "status": "pending"})
    report = archive(f"{HOME}\n", **options, **URLS)
    assert (report.failed, report.spec.resources[0].meta, report.distances) == ({HOME: reason}, [], {})


def test_a_repository_is_sent_once_and_whole(web):
    home = "http://gitlab.test/group/subgroup/project"
    web.other = lambda hit: as_json(ACCEPTED | {"save_task_status": "succeeded", "snapshot_swhid": SWHID})
    assert archive(f"{home}\n{home}/-/issues\n{home}/tree/main", software_heritage=".", **URLS).ok
    assert web.paths("heritage.test") == [f"/api/1/origin/save/git/url/{home}/"]


def test_a_broken_viewer_loses_no_version(cli):
    report = archive(f"{HOME}\n{HOME}", viewer=lambda url, timestamp: 1 / 0)
    assert cli.export()[0]["view"].startswith(f"{report.url}files/")
    assert cli("archives", "output").stdout.split()[-4:] == ["1", "0", "tool.test", HOME]


@pytest.mark.parametrize("is_enriched", [True, False])
def test_a_known_version_takes_a_new_base_and_viewer(cli, is_enriched):
    spec = archive(f"{HOME}\n", base_url="https://old.example/").spec
    known = archive(given := spec if is_enriched else f"@2017\n{HOME}")
    moved = archive(given, base_url="https://new.example/", viewer="http://v.test/{url}")
    assert moved.url == archive(given).url == f"https://new.example/{known.id}/"
    (resource,) = cli.export("output", "--archive", known.id)
    assert (resource["archive_url"], resource["view"]) == (moved.url, f"http://v.test/{HOME}")


def test_standard_input_must_be_utf_8(cli):
    assert (
        "not UTF-8" in cli("archive", "-", input=f"title=café\n{HOME}", encoding="latin-1", status=2).stderr
    )
