"""A job that gleanery has never heard of runs, resumes, exports and shows in the app."""

import os
import threading
from pathlib import Path

import pytest
import title_job
from fakeweb import until

URLS = ["http://a.test/1", "http://a.test/2"]


@pytest.fixture
def installed(monkeypatch, real_interpreters):
    """Install the job as a package would, by an entry point."""
    (package := Path("site/title_job-1.dist-info")).mkdir(parents=True)
    (package / "METADATA").write_text("Name: title_job\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[gleanery.jobs]\ntitles = title_job:TitleJob\n")
    folders = [package.parent.resolve(), Path(title_job.__file__).parent]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)


def test_a_fifth_job_needs_no_change_elsewhere(installed, web, app, cli):
    may_answer = threading.Event()
    web[URLS[0]] = "<title>Owls</title>"
    web[URLS[1]] = lambda hit: may_answer.wait(60) and "<title>Larks</title>"

    number = app.start()("runs", {"job": "titles", "urls": URLS}, 201)["id"]
    until(lambda: "/2" in web.paths())
    app(f"runs/{number}/pause", {})
    until(lambda: not app(f"runs/{number}")["workers"], pause=0.2)
    assert app(f"runs/{number}")["titles"] == 1
    may_answer.set()
    assert f"Done: run {number}, in output." in cli("runs", "output", "resume").stderr
    assert web.paths().count("/1") == 1

    assert [row["title"] for row in cli.export("output", "--job", "titles")] == ["Owls", "Larks"]
    assert "is not an option for this titles" in cli("export", "output", "--changes", status=2).stderr
    assert f"{URLS[1]},Larks" in app.send("GET", f"/api/runs/{number}/export?format=csv").text
    assert f"Run {number}, started" in app.send("GET", f"/runs/{number}").text
    assert f"titles, run {number}" in app.send("GET", "/runs").text
    assert 'gleanery_runs{job="titles",state="done"} 1' in app.send("GET", "/metrics").text
