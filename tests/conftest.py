import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile

import forkserver
import pytest
from appkit import App, stop_every_run
from fakeweb import Web
from hypothesis import settings
from paths import ROOT

from gleanery.fetch.browser import find_program
from gleanery.model.errors import MissingExtraError
from gleanery.runners.process import Process, cores

pytest_plugins = ["services"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Run every test with PostgreSQL as the store.")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait out delays and leases."""
    return cores() + 1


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
    """Every request of the test comes here, whatever its host."""
    with Web() as server:
        monkeypatch.setenv("http_proxy", server.url)
        monkeypatch.setenv("https_proxy", server.url)
        yield server


@pytest.fixture
def direct():
    """A server to be reached by its own address, with no proxy."""
    with Web() as server:
        yield server


@pytest.fixture
def chromium():
    try:
        find_program()
    except MissingExtraError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def browser(chromium):
    """A tab in Chromium. Its `asked` lists every URL that it requests."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        proxy = (
            {"server": os.environ["http_proxy"], "bypass": "127.0.0.1"}
            if "http_proxy" in os.environ
            else None
        )
        tab = driver.chromium.launch(executable_path=find_program(), proxy=proxy).new_page()
        tab.asked = []
        tab.on("request", lambda request: tab.asked.append(request.url))
        yield tab


@pytest.fixture
def oracles():
    """The folder of pywb's and wacz's commands."""
    if not (folder := ROOT / ".venv/oracles/bin").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pywb and wacz are missing. Run make oracles.")
    return folder


@pytest.fixture(autouse=True)
def _forked_workers(monkeypatch):
    def spawn(process, line):
        return forkserver.spawn("gleanery.runners.worker_main", [], [line, process._file.fileno(), 2])

    if forkserver.WORKS:
        monkeypatch.setattr(Process, "_spawn", spawn)


def _forked(line, **options):
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
        made = forkserver.spawn("gleanery.cli", line[3:], [file.fileno() for file in files], **options)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(made, 0)[1])
        except BaseException:  # the test's time is up
            os.kill(made, signal.SIGKILL)
            raise
        for file in files:
            file.seek(0)
        return subprocess.CompletedProcess(line, status, files[1].read(), files[2].read())


class Command:
    """What is started has an interpreter of its own, and what is called comes from the forkserver."""

    def __init__(self):
        self.started = []

    def __call__(self, *arguments, status=0, **options):
        line = self._line(arguments)
        if forkserver.WORKS and options.keys() <= {"env", "cwd"}:
            done = _forked(line, **options)
        else:
            done = subprocess.run(line, capture_output=True, text=True, timeout=300, **options)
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
        """In a process group of its own, as a shell would."""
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
    """The web app, which the test starts."""
    yield App(cli)
    stop_every_run()
