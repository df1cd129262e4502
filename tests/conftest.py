import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import forkserver
import preload
import pytest
from app_client import App, stop_every_run
from fakeweb import Web
from hypothesis import settings
from paths import ROOT

from gleanery.fetch.browser import find_chromium
from gleanery.model.errors import MissingExtraError
from gleanery.runners.process import cores

pytest_plugins = ["services"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Run every test with PostgreSQL as the store.")


def pytest_xdist_auto_num_workers():
    """Return twice the number of cores, since many tests wait out delays and leases."""
    return 2 * cores()


def pytest_collection_modifyitems(items):
    """Put the tests with the longest time limits first, so that the others run while those wait."""
    items.sort(key=lambda item: -mark.args[0] if (mark := item.get_closest_marker("timeout")) else 0)


@pytest.fixture(autouse=True)
def _own_folder_and_no_proxy(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name in [
        name
        for name in os.environ
        if name.lower().endswith("_proxy") or re.match("GLEANERY_(?!BROWSER)|AWS_|TEMPORAL_|PG", name)
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv(
        "AWS_EC2_METADATA_DISABLED", "true"
    )  # or missing credentials would be looked for there
    if request.config.getoption("--postgres"):
        request.getfixturevalue("on_postgres")


@pytest.fixture
def web(monkeypatch):
    """Start a server that gets every request of the test, whatever its host."""
    with Web() as server:
        monkeypatch.setenv("http_proxy", server.url)
        monkeypatch.setenv("https_proxy", server.url)
        yield server


@pytest.fixture
def direct():
    """Start a server that is reached by its own address, with no proxy."""
    with Web() as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    """Return Chromium's path. Without one the test is skipped, but in CI it fails."""
    try:
        return find_chromium()
    except MissingExtraError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="module")
def running_chromium(chromium):
    """Launch Chromium for one module only, since Playwright keeps an event loop running meanwhile."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def browser(running_chromium):
    """Open a tab with no cookies or cache. Its `asked` lists every URL that it requests."""
    proxy = (
        {"server": os.environ["http_proxy"], "bypass": "127.0.0.1"} if "http_proxy" in os.environ else None
    )
    with running_chromium.new_context(proxy=proxy) as context:
        tab = context.new_page()
        tab.asked = []
        tab.on("request", lambda request: tab.asked.append(request.url))
        yield tab


@pytest.fixture
def oracles():
    """Return the folder of pywb's and wacz's commands."""
    if not (folder := ROOT / ".venv/oracles/bin").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pywb and wacz are missing. Run make oracles.")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _forked_processes():
    """Start processes from the forkserver, and return what that replaces."""
    preload.schemas()
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in forkserver.patches()]
    with pytest.MonkeyPatch.context() as patch:
        for replacement in forkserver.patches():
            patch.setattr(*replacement)
        yield originals


@pytest.fixture
def real_interpreters(_forked_processes, monkeypatch):
    """Start every process of the test as it starts for a user, without the forkserver."""
    for original in _forked_processes:
        monkeypatch.setattr(*original)


class Command:
    """Runs gleanery's commands. Calling it waits for the command, and checks its exit status."""

    def __init__(self):
        self.started = []

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(self._line(arguments), capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def serve(self, *arguments):
        """Start a server on a free port, and return the first URL that it prints."""
        process = self.start(*arguments, "--port", 0, stdout=subprocess.PIPE)
        found = re.search(r"http://\S+", process.stdout.readline())
        assert found, process.stderr.read()
        return found[0]

    def start(self, *arguments, **options):
        """Start a command in a process group of its own, as a shell would, and return its process."""
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True} | options
        process = subprocess.Popen(self._line(arguments), **options)
        self.started.append(process)
        return process

    def export(self, folder="output", *arguments):
        return [json.loads(line) for line in self("export", folder, *arguments).stdout.splitlines()]

    def _line(self, arguments):
        return [sys.executable, "-m", "gleanery", *map(str, arguments)]


@pytest.fixture
def cli():
    command = Command()
    yield command
    for process in command.started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.fixture
def app(cli):
    """Return the web app, which the test has to start."""
    yield App(cli)
    stop_every_run()
