"""Start the web app on the test's workspace, and call its API."""

import json
import subprocess
from pathlib import Path

from archiving import get
from fakeweb import until
from scraping import definition

from gleanery.store import runs
from gleanery.workspace.folder import Workspace


def scrape_of(*urls, **more):
    return {"job": "scrape", "urls": urls, "definitions": [definition()], "per_minute": 600_000} | more


def crawl_of(seed, **more):
    given = {"user_agent": "owlbot/1.0", "langs_of_interest": ["ca"], "crawl_delay": 0, "seed_urls": [seed]}
    return {"job": "crawl", "config": json.dumps(given | more)}


def stop_every_run():
    """Stop the workspace's unfinished runs, which would otherwise outlive the test."""
    with Workspace(Path("output"), create=True) as workspace:
        with workspace.store.write() as db:
            for run in runs.unfinished(db):
                runs.set_state(db, run.id, runs.State.STOPPED)
        until(lambda: not workspace.locked_runs())


class App:
    def __init__(self, cli):
        self._cli, self.token = cli, None
        Path("archive.yaml").write_text("per_minute: 600000\nattempts: 1\n")

    def start(self, *arguments):
        arguments = ("--port", 0, "--archive-config", "archive.yaml", *arguments)
        self.process = self._cli.start("serve", "output", *arguments, stdout=subprocess.PIPE)
        self.greeting = self.process.stdout.readline()
        assert self.greeting, self.process.stderr.read()
        link, _, token = self.greeting.split()[-1].partition("/signin?token=")
        self.url, self.token = link.rstrip("/"), token or self.token
        return self

    def send(self, method, path, body=None, token=None, **headers):
        """Send a request with our token, unless another is given. An empty token is not sent."""
        token = self.token if token is None else token
        headers |= {"authorization": f"Bearer {token}"} if token else {}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        return get(self.url + path, method, data, **{"content_type": "application/json"} | headers)

    def __call__(self, path, body=None, status=200, method=None, **options):
        reply = self.send(method or ("GET" if body is None else "POST"), f"/api/{path}", body, **options)
        assert reply.status == status, reply.text
        return json.loads(reply.text or "null")

    def refusal(self, order):
        return self("runs", order, 422)["error"]

    def wait(self, number):
        until(lambda: self(f"runs/{number}")["state"] != "running", pause=0.1)
        return self(f"runs/{number}")

    def run(self, order):
        return self.wait(self("runs", order, 201)["id"])

    def sign_in(self, tab):
        tab.questions = []
        tab.on("dialog", lambda dialog: tab.questions.append(dialog.message) or dialog.accept())
        tab.goto(f"{self.url}/signin?token={self.token}")
        return tab
